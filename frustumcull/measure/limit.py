"""The frame of a perfect, free object culler: the mark that real modes are held against."""

import numpy as np

from frustumcull.culling.objects import INSIDE
from frustumcull.render.batch import Batch
from frustumcull.render.batching import plan_opaque
from frustumcull.render.frame import Frame, Result
from frustumcull.render.modes.base import Mode
from frustumcull.render.modes.frustum import by_sphere
from frustumcull.render.probe import Probe
from frustumcull.render.stage import Stage
from frustumcull.render.view import View


class Limit(Mode):
    """Draws, whole, only the objects that gave colour to a pixel of the frame given to `learn`."""

    def __init__(self, stage: Stage) -> None:
        super().__init__(stage)
        self._batch = self.own(Batch(stage))

    def learn(self, probe: Probe, frame: Frame) -> None:
        stage, objects = self.stage, probe.contributors(frame)
        self._decisions = by_sphere(stage, objects, np.full(len(objects), INSIDE, np.uint8))
        opaque, self._blended = self.painter.split(self._decisions.items)
        self._batch.load(plan_opaque(stage.pool, stage.objects, opaque, frame.view.eye))

    def draw(self, view: View) -> Result:
        self.painter.issue(self._batch)
        self.painter.defer(self._blended)
        decisions = self._decisions
        return Result(lambda: decisions)
