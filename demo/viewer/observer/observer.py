"""The observer's picture: its camera is placed, and proxies are chosen, drawn and annotated."""

from dataclasses import replace

import numpy as np

import frustumcull as fc
from frustumcull.measure.explain import ObjectReport

from ...ui import palette
from ...ui.debug_draw import DebugDraw
from ...ui.palette import linear
from ..state import ViewerState
from . import framing, picking
from .annotations import Annotations, Label
from .proxies import Budget, Proxies, ProxySelector
from .proxy_pass import ProxyPass, neutral_light

INSET = Budget(triangles=16_384, boxes=2300, dots=2500, leaves=900)
FULL = Budget(triangles=65_536, boxes=6000, dots=9000, leaves=1600)
# In square points. Any closer, and dots run together.
_ROOM_FOR_A_DOT = 40


class Observer(fc.ResourceOwner):
    """After `draw`, `canvas` holds the picture, `view` its camera and `labels` its captions."""

    view: fc.View

    def __init__(self, renderer: fc.Renderer) -> None:
        super().__init__()
        self._renderer = renderer
        self.debug = self.own(DebugDraw(renderer.ctx))
        self.canvas = self.own(fc.Canvas(renderer.ctx))
        self.selector = ProxySelector(renderer.scene)
        self._proxy_pass = ProxyPass(renderer, self.debug, self.canvas)
        self.proxies: Proxies | None = None
        self.labels: list[Label] = []
        backdrop = linear(palette.BACKDROP)[:3]
        self._sky = fc.Sky(zenith=backdrop, horizon=backdrop, nadir=backdrop)
        self._scale = 1.0

    def draw(
        self,
        frame: fc.Frame,
        state: ViewerState,
        report: ObjectReport | None,
        size: tuple[int, int],
        scale: float,
    ) -> None:
        """Show `frame` in a picture of `size` pixels, `scale` of them to a point."""
        self.canvas.resize(size)
        budget, self._scale = FULL if state.observed else INSET, scale
        room = size[0] * size[1] / scale**2 / _ROOM_FOR_A_DOT
        budget = budget._replace(dots=min(budget.dots, int(room)))
        camera = self._camera(frame, state, report)
        self.view = view = fc.View(camera, size)
        sky = neutral_light(replace(self._sky, fog=camera.far), view)
        self.proxies = self.selector.select(frame, view, np.array(camera.target), budget)
        self.canvas.clear(palette.rgba(palette.BACKDROP))
        self._proxy_pass.draw(frame, self.proxies, view, sky, budget.triangles, scale)

        annotations = Annotations(self.debug, frame, view)
        with self.debug.on(self.canvas, view, sky, scale):
            annotations.frustum()
            if report is not None:
                annotations.picked(report, with_plane=True)
            if state.guides:
                annotations.guides(state, self.proxies, ~self.proxies.floors)
        self.labels = annotations.labels + (
            self._names(self.proxies, state) if state.observed else []
        )

    def pick(self, x: float, y: float) -> int | None:
        """The object at those shares of the last picture, from its top left."""
        if self.proxies is None:
            return None
        return picking.pick(self._renderer.scene, self.proxies, self.view, x, y, self._scale)

    def _camera(
        self, frame: fc.Frame, state: ViewerState, report: ObjectReport | None
    ) -> fc.Camera:
        scene, size = self._renderer.scene, self.canvas.size
        points = framing.subjects(scene, frame.camera, frame.view.aspect)
        if report is not None:
            points = np.vstack([points, report.center])
        anchor = framing.anchor_of(scene, frame.camera, state.orbit)
        return framing.frame_points(points, anchor, frame.camera, state.orbit, size[0] / size[1])

    def _names(self, proxies: Proxies, state: ViewerState) -> list[Label]:
        scene = self._renderer.scene
        if not 1 < len(scene) <= framing.FEW:
            return []
        rows = np.flatnonzero(~proxies.floors & (proxies.objects != state.picked))
        tops = scene.centers[proxies.objects[rows]]
        tops[:, 1] = scene.boxes(proxies.objects[rows])[1][:, 1]
        labels = []
        for top, index, number in zip(
            tops, proxies.objects[rows], proxies.outcomes[rows], strict=True
        ):
            outcome = fc.Outcome(number)
            text = f"{scene.name_of(index)}: {outcome.name.lower()}"
            labels.append(Label(top, text, palette.readable(outcome)))
        return labels
