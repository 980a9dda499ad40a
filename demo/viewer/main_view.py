"""The main picture: culled, drawn and questioned, then repainted and marked up as asked."""

from dataclasses import replace

import numpy as np

from frustumcull.measure.explain import ObjectReport, report
from frustumcull.measure.verify import Comparison, check_frame
from frustumcull.render.context import Owner
from frustumcull.render.frame import Frame
from frustumcull.render.probe import NOTHING
from frustumcull.render.renderer import Renderer
from frustumcull.render.view import View
from frustumcull.scene.scene import Scene

from ..actions import set_lens
from ..findings import Check, Findings
from ..observer import picking
from ..observer.cast import studio
from ..observer.marks import Marks
from ..observer.observer import FULL, Observer
from ..observer.survey import DOT, Survey
from ..state import Guide, Picture, State
from .charts import Charts
from .paints import by_cluster, by_verdict

# Finding what covers the picked object costs a frame, so it is done once in this many.
_LOOK_EVERY = 8
_NAMED_MISSING = 3
# From outside a frozen frustum, its far end is further off than the lens would reach.
_FROZEN_REACH = 4.0


class MainView(Owner):
    """Draws into the renderer's own target. It borrows the `observer`'s means of drawing."""

    frame: Frame

    def __init__(self, renderer: Renderer, observer: Observer) -> None:
        super().__init__()
        self._renderer, self._observer = renderer, observer
        self._charts = self.own(Charts(renderer))
        self._frozen_as: object = None
        self._looked: ObjectReport | None = None
        self._looked_at: object = None
        self._frames_since_look = 0
        self._outside: View | None = None

    def forget(self) -> None:
        """Something else has drawn with the renderer, so the frozen frame is no longer good."""
        self._frozen_as = None

    def draw(self, state: State, size: tuple[int, int], scale: float) -> Findings:
        findings = Findings()
        comparison = self._cull(state, size)
        if state.picked is not None:
            findings.report = self._explain(state, state.picked)
        findings.view = self._repaint(state, findings)
        if comparison is not None:
            findings.check = self._show_check(comparison)
        self._mark(state, findings, findings.view, scale)
        return findings

    def pick(self, x: float, y: float, scale: float) -> int | None:
        """The object at those shares of the last picture, from its top left."""
        renderer, frame, view = self._renderer, self.frame, self._outside
        if view is None:
            identities = renderer.probe(frame).identities(frame, blended=True)
            row, column = (np.array([y, x]) * identities.shape).astype(int)
            found = identities[tuple(np.clip((row, column), 0, np.subtract(identities.shape, 1)))]
            return None if found == NOTHING else int(found)
        # What was kept is solid and comes first. Failing that, the click is on an outline.
        survey = self._survey(view)
        solid = survey.survivors()
        found = picking.pick(renderer.stage, solid, view, x, y, scale)
        if found is None or solid.floors[solid.objects == found].any():
            return picking.pick(renderer.stage, survey, view, x, y, scale)
        return int(found)

    def _cull(self, state: State, size: tuple[int, int]) -> Comparison | None:
        renderer, mode = self._renderer, state.mode
        camera = renderer.scene.fit(state.culling_camera, size[0] / size[1])
        set_lens(state, near=camera.near, far=camera.far)
        frozen_as = (camera, mode, size, state.fault) if state.frozen else None
        was, self._frozen_as = self._frozen_as, frozen_as
        if state.checking:
            comparison = check_frame(renderer, camera, size, [mode])[mode]
            self.frame = comparison.frame
            return comparison
        if frozen_as is None:
            self.frame = renderer.draw(camera, size, mode=mode)
        elif frozen_as != was:
            self.frame = renderer.settle(camera, size, mode=mode)
        return None

    def _explain(self, state: State, index: int) -> ObjectReport:
        frame, looked = self.frame, self._looked
        fresh = report(self._renderer, frame, index, look=False)
        sight = frame.camera, frame.size, state.time
        self._frames_since_look += 1
        if (
            looked is None
            or (looked.index, looked.mode, looked.outcome) != (index, fresh.mode, fresh.outcome)
            or (sight != self._looked_at and self._frames_since_look >= _LOOK_EVERY)
        ):
            self._looked = looked = report(self._renderer, frame, index)
            self._looked_at, self._frames_since_look = sight, 0
        return replace(fresh, pixels=looked.pixels)

    def _repaint(self, state: State, findings: Findings) -> View:
        """Replace the shaded picture with the one asked for, and return the view that it is of."""
        renderer, frame, picture = self._renderer, self.frame, state.picture
        target, view = renderer.target, frame.view
        findings.in_place = (
            state.checking
            or picture is Picture.OVERDRAW
            or (picture is Picture.PYRAMID and frame.pyramid is not None)
        )
        self._outside = None
        if state.frozen and not findings.in_place:
            self._outside = view = _roaming(renderer.scene, state, target.size)

        if picture in (Picture.VERDICTS, Picture.CLUSTERS):
            lit = View(view.scene, view.camera, view.size, sky=studio(view.sky, view.camera))
            painted = picture is Picture.VERDICTS
            layers = by_verdict(frame) if painted else by_cluster(renderer.stage, frame, view.eye)
            renderer.sketch(layers, lit, target)
        elif state.frozen and not state.checking:
            renderer.redraw(frame, view, target)
        if picture is Picture.OVERDRAW:
            findings.overdraw = self._charts.overdraw(frame)
        elif picture is Picture.PYRAMID:
            findings.pyramid = self._charts.pyramid(frame, state.pyramid_level)
            if findings.pyramid is not None:
                state.pyramid_level = findings.pyramid.number
        return view

    def _show_check(self, comparison: Comparison) -> Check:
        if comparison.wrong_pixels:
            self._charts.wrong(comparison.wrong)
        names = list(map(self._renderer.scene.name_of, comparison.missing[:_NAMED_MISSING]))
        return Check(
            comparison.wrong_pixels, comparison.tied_pixels, len(comparison.missing), names
        )

    def _mark(self, state: State, findings: Findings, view: View, scale: float) -> None:
        outside, ink = self._outside is not None, self._observer.ink
        # Seen from its own eye, a frustum is only the picture's border.
        apart = outside and view.camera != state.frozen
        guides = state.guides - (set() if apart else {Guide.NORMALS})
        if not (apart or guides or findings.report):
            return
        marks = Marks(self._renderer, ink, self.frame, view, bright=True)
        with ink.on(view, self._renderer.target, scale):
            if apart or guides:
                survey = self._survey(view)
            if apart:
                marks.dropped(survey)
                marks.frustum()
            if findings.report is not None:
                marks.picked(findings.report, with_plane=apart)
            if guides:
                solid = (survey.forms != DOT) & ~survey.floors
                marks.guides(replace(state, guides=guides), survey, solid & (survey.drawn | apart))
        findings.labels = marks.labels

    def _survey(self, view: View) -> Survey:
        return self._observer.surveyor.survey(self.frame, view, view.eye, FULL)


def _roaming(scene: Scene, state: State, size: tuple[int, int]) -> View:
    """The view of a frozen frame. Once the camera has left, it has a lens that suits that."""
    camera, frozen = state.camera, state.culling_camera
    if (camera.eye, camera.target) == (frozen.eye, frozen.target):
        return View(scene, frozen, size)
    camera = scene.fit(replace(camera, ortho_height=None), size[0] / size[1])
    far = max(camera.far, frozen.far) * _FROZEN_REACH
    sky = replace(scene.sky, fog=scene.sky.fog and far)
    return View(scene, camera.clipped(float(min(camera.near, frozen.near)), far), size, sky=sky)
