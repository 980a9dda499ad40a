"""The observer's picture: it stands back, chooses stand-ins, draws them and marks them up."""

from dataclasses import replace

import numpy as np

from frustumcull.culling.objects import Outcome
from frustumcull.measure.explain import ObjectReport
from frustumcull.render.context import Owner
from frustumcull.render.frame import Frame
from frustumcull.render.renderer import Renderer
from frustumcull.render.target import EMPTY_DEPTH, Target
from frustumcull.render.view import View
from frustumcull.scene.material import Sky

from .. import palette
from ..state import State
from . import framing, picking
from .cast import Cast, studio
from .ink import Ink, paint
from .marks import Label, Marks
from .survey import Budget, Survey, Surveyor

INSET = Budget(triangles=16_384, boxes=2300, dots=2500, leaves=900)
FULL = Budget(triangles=65_536, boxes=6000, dots=9000, leaves=1600)
# In square points. Any closer, and dots run together.
_ROOM_FOR_A_DOT = 40


class Observer(Owner):
    """After `draw`, `target` holds the picture, `view` its camera and `labels` its captions."""

    view: View

    def __init__(self, renderer: Renderer) -> None:
        super().__init__()
        self._renderer = renderer
        self.ink = self.own(Ink(renderer.stage))
        self.surveyor, self.cast = Surveyor(renderer.scene), Cast(renderer, self.ink)
        self.target = self.own(Target(renderer.stage.programs, (1, 1)))
        self.survey: Survey | None = None
        self.labels: list[Label] = []
        backdrop = paint(palette.BACKDROP)[:3]
        self._sky = Sky(zenith=backdrop, horizon=backdrop, nadir=backdrop)
        self._scale = 1.0

    def draw(
        self,
        frame: Frame,
        state: State,
        report: ObjectReport | None,
        size: tuple[int, int],
        scale: float,
    ) -> None:
        """Show `frame` in a picture of `size` pixels, `scale` of them to a point."""
        if self.target.size != size:
            self.disown(self.target)
            self.target = self.own(Target(self._renderer.stage.programs, size))
        budget, self._scale = FULL if state.observed else INSET, scale
        room = size[0] * size[1] / scale**2 / _ROOM_FOR_A_DOT
        budget = budget._replace(dots=min(budget.dots, int(room)))
        self.view = view = self._stand_back(frame, state, report)
        self.survey = self.surveyor.survey(frame, view, np.array(view.camera.target), budget)
        self.target.framebuffer.clear(*palette.BACKDROP, 1.0, depth=EMPTY_DEPTH)
        self.cast.draw(frame, self.survey, view, self.target, budget.triangles, scale)

        marks = Marks(self._renderer, self.ink, frame, view)
        with self.ink.on(view, self.target, scale):
            marks.frustum()
            if report is not None:
                marks.picked(report, with_plane=True)
            if state.guides:
                marks.guides(state, self.survey, ~self.survey.floors)
        self.labels = marks.labels + (self._names(self.survey, state) if state.observed else [])

    def pick(self, x: float, y: float) -> int | None:
        """The object at those shares of the last picture, from its top left."""
        if self.survey is None:
            return None
        return picking.pick(self._renderer.stage, self.survey, self.view, x, y, self._scale)

    def _stand_back(self, frame: Frame, state: State, report: ObjectReport | None) -> View:
        scene, size = self._renderer.scene, self.target.size
        points = framing.subjects(scene, frame.camera, frame.view.aspect)
        if report is not None:
            points = np.vstack([points, report.center])
        anchor = framing.anchor_of(scene, frame.camera, state.orbit)
        camera = framing.frame_points(points, anchor, frame.camera, state.orbit, size[0] / size[1])
        return View(scene, camera, size, sky=studio(replace(self._sky, fog=camera.far), camera))

    def _names(self, survey: Survey, state: State) -> list[Label]:
        scene = self._renderer.scene
        if not 1 < len(scene) <= framing.FEW:
            return []
        rows = np.flatnonzero(~survey.floors & (survey.objects != state.picked))
        tops = scene.centers[survey.objects[rows]]
        tops[:, 1] = scene.boxes(survey.objects[rows])[1][:, 1]
        labels = []
        for top, index, number in zip(
            tops, survey.objects[rows], survey.outcomes[rows], strict=True
        ):
            outcome = Outcome(number)
            text = f"{scene.name_of(index)}: {outcome.name.lower()}"
            labels.append(Label(top, text, palette.readable(outcome)))
        return labels
