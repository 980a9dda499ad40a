"""The single-sample colour and depth buffers that a frame is drawn into."""

from numbers import Integral

import moderngl
import numpy as np

from frustumcull.arrays import U8, U32
from frustumcull.errors import InputError
from frustumcull.limits import MAX_IMAGE_SIDE
from frustumcull.render.context import Owner, reset_state
from frustumcull.render.layout import IMAGE_UNIT, SRGB8_ALPHA8
from frustumcull.render.programs import Programs

# The depth buffer holds 1 at the near plane and 0 far away. A sliver whose area rounds to zero gets
# a depth of NaN from a software rasteriser, which stores that as 0: this way round, it never shows.
NEARER, AS_NEAR, FARTHER = ">", ">=", "<"
EMPTY_DEPTH = 0.0


def check_size(ctx: moderngl.Context, size: tuple[int, int]) -> tuple[int, int]:
    """`size` as a tuple of ints, if a picture can have it."""
    longest = min(MAX_IMAGE_SIDE, ctx.info["GL_MAX_TEXTURE_SIZE"])
    match size:
        case (Integral() as width, Integral() as height) if 1 <= min(size) <= max(size) <= longest:
            return int(width), int(height)
    raise InputError(f"a picture's size must be two whole numbers from 1 to {longest}, not {size}")


class Target(Owner):
    """Resolved multisample depth is not safe to cull against, so edges are smoothed afterwards."""

    def __init__(self, programs: Programs, size: tuple[int, int]) -> None:
        super().__init__()
        ctx = programs.ctx
        check_size(ctx, size)
        self._programs, self.size = programs, size
        self.color = self.own(ctx.texture(size, 4, internal_format=SRGB8_ALPHA8))
        self.color.repeat_x = self.color.repeat_y = False
        self.depth = self.own(ctx.depth_texture(size))
        self.depth.repeat_x = self.depth.repeat_y = False
        self.depth.compare_func = ""
        self.depth.filter = (moderngl.NEAREST, moderngl.NEAREST)
        self.framebuffer = self.own(ctx.framebuffer([self.color], self.depth))

    def present(self, framebuffer: moderngl.Framebuffer, *, antialias: bool = False) -> None:
        """Stretch the picture over the viewport of `framebuffer`, as sRGB, and leave it bound."""
        framebuffer.use()
        reset_state(self._programs.ctx)
        self.color.use(IMAGE_UNIT)
        self._programs.fill("present.frag", *(["ANTIALIAS"] if antialias else []))

    def read_color(self) -> U8:
        """(height, width, 3) sRGB, top row first."""
        return read_picture(self.framebuffer)

    def read_depth(self, into: U32 | None = None) -> U32:
        """(height, width), bottom row first, where 2³² − 1 is the farthest."""
        depth = np.empty(self.size[::-1], np.uint32) if into is None else into
        self.framebuffer.read_into(depth, components=1, attachment=-1, dtype="u4")
        return np.invert(depth, out=depth)


def read_picture(framebuffer: moderngl.Framebuffer) -> U8:
    """The viewport of any framebuffer as (height, width, 3) bytes, top row first."""
    viewport = framebuffer.viewport
    pixels = np.frombuffer(framebuffer.read(viewport, components=4), np.uint8)
    return pixels.reshape(viewport[3], viewport[2], 4)[::-1, :, :3].copy()
