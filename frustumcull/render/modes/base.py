"""The one interface behind which every culling mode sits."""

from abc import ABC, abstractmethod

import moderngl

from frustumcull.render.context import Owner
from frustumcull.render.frame import Result
from frustumcull.render.painter import Painter
from frustumcull.render.stage import Stage
from frustumcull.render.view import View


class Mode(Owner, ABC):
    """Decides what to draw, and hands it to its own `painter`."""

    # How many earlier frames a frame's work depends on. Its picture depends on none.
    settling = 0

    def __init__(self, stage: Stage) -> None:
        super().__init__()
        self.stage = stage
        self.painter = self.own(Painter(stage))

    @property
    def remembers(self) -> bool:
        return self.settling > 0

    @staticmethod
    def lacks(ctx: moderngl.Context) -> str | None:
        """What this mode needs and `ctx` does not have, if anything."""
        return None

    @abstractmethod
    def draw(self, view: View) -> Result:
        """Cull and draw, between the painter's `begin` and `finish`."""
