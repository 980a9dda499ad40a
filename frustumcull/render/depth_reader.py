"""Reading a target's depth back into a pyramid."""

import moderngl

from frustumcull.culling.pyramid import Pyramid, empty_pyramid, level
from frustumcull.render.context import Owner
from frustumcull.render.layout import IMAGE_UNIT
from frustumcull.render.programs import Programs
from frustumcull.render.target import Target


class DepthReader(Owner):
    """Fills level 0 of `pyramid` for pictures of one size.

    With a `shift`, the GPU first takes the farthest of each block of 2**shift pixels each way.
    """

    def __init__(self, programs: Programs, size: tuple[int, int], shift: int) -> None:
        super().__init__()
        self.size, self._programs = size, programs
        self.pyramid: Pyramid = empty_pyramid(*size, shift)
        self._small: moderngl.Framebuffer | None = None
        if shift:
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
        self._programs.fill("reduce.frag", f"READ_BACK_SHIFT {self.pyramid.shift}")
        self._small.read_into(level(self.pyramid, 0), components=1, dtype="u4")
