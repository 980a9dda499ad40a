"""Reading a target's depth back into a pyramid."""

import moderngl

from frustumcull.culling.pyramid import Pyramid, empty_pyramid, level
from frustumcull.render.context import Owner
from frustumcull.render.layout import IMAGE_UNIT, READ_BACK_SHIFT
from frustumcull.render.programs import Programs
from frustumcull.render.target import Target


class DepthReader(Owner):
    """Fills level 0 of `pyramid` for pictures of one size.

    With `reduced`, the GPU first takes the farthest of each block of pixels, so that little crosses
    the bus. A software rasteriser's depth is in memory already, and is cheaper to read whole.
    """

    def __init__(self, programs: Programs, size: tuple[int, int], *, reduced: bool) -> None:
        super().__init__()
        self.size, self._programs = size, programs
        self.pyramid: Pyramid = empty_pyramid(*size, READ_BACK_SHIFT if reduced else 0)
        self._small: moderngl.Framebuffer | None = None
        if reduced:
            rows, columns = level(self.pyramid, 0).shape
            blocks = self.own(programs.ctx.renderbuffer((columns, rows), 1, dtype="u4"))
            self._small = self.own(programs.ctx.framebuffer([blocks]))

    def read(self, target: Target) -> None:
        if self._small is None:
            target.read_depth(level(self.pyramid, 0))
            return
        self._small.use()
        self._programs.ctx.enable_only(moderngl.NOTHING)
        target.depth.use(IMAGE_UNIT)
        self._programs.fill("reduce.frag")
        self._small.read_into(level(self.pyramid, 0), components=1, dtype="u4")
