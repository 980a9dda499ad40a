"""Numbers for each pixel, painted over the renderer's picture: overdraw, depth and wrong pixels."""

import numpy as np

import frustumcull as fc

from ..ui import palette
from ..ui.arrays import F32, F64, Mask
from .diagnostics import PyramidLevel
from .hud.cards import HOTTEST

_Ramp = list[palette.Rgba]
_HEAT: _Ramp = [palette.rgba(color) for color in palette.HEAT]
_DEPTH: _Ramp = [palette.rgba(color) for color in palette.DEPTH[::-1]]
_WRONG: _Ramp = [palette.rgba(palette.WRONG, stop / 5) for stop in range(6)]


class Heatmaps(fc.ResourceOwner):
    def __init__(self, canvas: fc.Canvas) -> None:
        super().__init__()
        self._canvas = canvas
        self._values = self.own(canvas.ctx.texture((1, 1), 1, dtype="f4"))

    def overdraw(self, frame: fc.Frame) -> float:
        """Show how many fragments the frame's draws put on each pixel, and return the mean."""
        counts = frame.pixels.overdraw()
        self._paint(counts, _HEAT, HOTTEST)
        return float(counts.mean())

    def pyramid(self, frame: fc.Frame, number: int) -> PyramidLevel | None:
        """Show that level, or the last, of the pyramid that the frame was tested against."""
        finest = frame.pixels.pyramid_level(0)
        level = frame.pixels.pyramid_level(number) if number else finest
        if finest is None or level is None:
            return None
        (distances, texel_pixels, levels), far = level, frame.view.far
        nearest = min(max(float(finest[0].min()), frame.view.near), far / 2)
        beyond = distances.clip(nearest, far) / nearest - 1
        self._paint(beyond, _DEPTH, far / nearest - 1, texel_pixels)
        rows, columns = distances.shape
        number = min(number, levels - 1)
        return PyramidLevel(number, levels, (columns, rows), texel_pixels, nearest, far)

    def wrong(self, mask: Mask) -> None:
        """Paint the pixels of a mask magenta."""
        self._paint(mask, _WRONG, 1)

    def _paint(self, values: F32 | F64 | Mask, ramp: _Ramp, top: float, cell: int = 1) -> None:
        """`values` has the top row first, and each covers `cell` pixels each way."""
        rows, columns = values.shape
        if self._values.size != (columns, rows):
            self.disown(self._values)
            self._values = self.own(self._canvas.ctx.texture((columns, rows), 1, dtype="f4"))
        self._values.write(np.ascontiguousarray(values[::-1], np.float32))
        self._canvas.fill(
            "heatmap.frag", self._values, blend=ramp is _WRONG, cell=cell, top=top, ramp=ramp
        )
