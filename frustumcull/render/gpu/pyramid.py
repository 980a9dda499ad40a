"""The depth pyramid, built and kept on the GPU."""

from typing import Any

import numpy as np

from frustumcull.culling.pyramid import FARTHEST, OFFSET, Pyramid, empty_pyramid, level_table
from frustumcull.errors import CapabilityError
from frustumcull.render import layout
from frustumcull.render.canvas import Canvas
from frustumcull.render.context import ResourceOwner, largest_storage_block
from frustumcull.render.programs import Programs


class GpuPyramid(ResourceOwner):
    def __init__(self, programs: Programs) -> None:
        super().__init__()
        self._ctx = programs.ctx
        self._from_depth = self.own(programs.compute("pyramid.comp", "FROM_DEPTH"))
        self._from_level = self.own(programs.compute("pyramid.comp"))
        self._level: Any = self._from_level["level"]
        self._texels = self.own(self._ctx.buffer(reserve=4))
        self._size = (1, 1)
        self.levels = level_table(*self._size, layout.COMPUTE_SHIFT)

    def resize(self, size: tuple[int, int]) -> None:
        if size != self._size:
            levels = level_table(*size, layout.COMPUTE_SHIFT)
            needed = 4 * int(levels[-1, OFFSET] + 1)
            if needed > largest_storage_block(self._ctx):
                raise CapabilityError("this picture is too large for mode gpu on this driver")
            self._size, self.levels = size, levels
            self._texels.orphan(needed)

    def build(self, canvas: Canvas) -> None:
        """Reduce the canvas's depth, and leave the pyramid bound. The parameters must be set."""
        self._texels.bind_to_storage_buffer(layout.Storage.PYRAMID)
        canvas.depth.use(layout.IMAGE_UNIT)
        for number, (_, columns, rows) in enumerate(self.levels.tolist()):
            shader = self._from_level if number else self._from_depth
            if number:
                self._level.value = number
            shader.run(-(-columns // layout.TILE_SIZE), -(-rows // layout.TILE_SIZE))
            self._ctx.memory_barrier(layout.STORAGE_BARRIER)

    def read(self) -> Pyramid:
        pyramid = empty_pyramid(*self._size, layout.COMPUTE_SHIFT)
        depths = np.frombuffer(self._texels.read(), np.float32)
        pyramid.texels[:] = depths.astype(np.float64) * FARTHEST
        return pyramid
