"""Numbers for each pixel, painted over the renderer's picture: overdraw, depth and wrong pixels."""

import moderngl
import numpy as np

from frustumcull.arrays import F32, F64, U32, Mask
from frustumcull.culling import pyramid as pyramids
from frustumcull.render.context import Owner
from frustumcull.render.frame import Frame
from frustumcull.render.layout import IMAGE_UNIT
from frustumcull.render.renderer import Renderer
from frustumcull.render.stage import OVER
from frustumcull.render.view import View

from .. import palette
from ..findings import PyramidLevel
from ..hud.cards import HOTTEST

_Ramp = list[tuple[float, float, float, float]]
_HEAT: _Ramp = [palette.rgba(color) for color in palette.HEAT]
_DEPTH: _Ramp = [palette.rgba(color) for color in palette.DEPTH[::-1]]
_WRONG: _Ramp = [palette.rgba(palette.WRONG, stop / 5) for stop in range(6)]


class Charts(Owner):
    def __init__(self, renderer: Renderer) -> None:
        super().__init__()
        self._renderer = renderer
        self._values = self.own(renderer.ctx.texture((1, 1), 1, dtype="f4"))

    def overdraw(self, frame: Frame) -> float:
        """Show how many fragments the frame's draws put on each pixel, and return the mean."""
        texture = self._renderer.probe(frame).overdraw(frame)
        self._paint(texture, _HEAT, HOTTEST)
        return float(np.frombuffer(texture.read(), np.float32)[:: texture.components].mean())

    def pyramid(self, frame: Frame, number: int) -> PyramidLevel | None:
        """Show that level, or the last, of the pyramid that the frame was tested against."""
        pyramid = frame.pyramid
        if pyramid is None:
            return None
        number = min(number, len(pyramid.levels) - 1)
        camera, texels = frame.camera, pyramids.level(pyramid, number)
        least = _distances(frame.view, pyramids.level(pyramid, 0).min(keepdims=True)).item()
        nearest = min(max(least, camera.near), camera.far / 2)
        beyond = _distances(frame.view, texels).clip(nearest, camera.far) / nearest - 1
        shift, top = number + pyramid.shift, camera.far / nearest - 1
        self._paint(self._upload(beyond.astype(np.float32)), _DEPTH, top, shift)
        rows, columns = texels.shape
        levels = len(pyramid.levels)
        return PyramidLevel(number, levels, (columns, rows), 1 << shift, nearest, camera.far)

    def wrong(self, mask: Mask) -> None:
        """Paint the pixels of a (height, width) mask magenta, whose rows run from the top."""
        self._paint(self._upload(mask[::-1].astype(np.float32)), _WRONG, 1)

    def _upload(self, values: F32) -> moderngl.Texture:
        rows, columns = values.shape
        if self._values.size != (columns, rows):
            self.disown(self._values)
            self._values = self.own(self._renderer.ctx.texture((columns, rows), 1, dtype="f4"))
        self._values.write(np.ascontiguousarray(values))
        return self._values

    def _paint(self, values: moderngl.Texture, ramp: _Ramp, top: float, shift: int = 0) -> None:
        renderer = self._renderer
        renderer.target.framebuffer.use()
        renderer.ctx.enable_only(moderngl.BLEND if ramp is _WRONG else moderngl.NOTHING)
        renderer.ctx.blend_func = OVER
        values.use(IMAGE_UNIT)
        renderer.stage.programs.fill("chart.frag", shift=shift, top=top, ramp=ramp)
        renderer.ctx.enable_only(moderngl.NOTHING)


def _distances(view: View, texels: U32) -> F64:
    """How far ahead of the eye each stored depth lies."""
    ahead, eye = view.window @ (*view.camera.forward, 0), view.window[:, 3]
    depths = texels / pyramids.FARTHEST
    with np.errstate(divide="ignore"):
        return np.asarray(np.abs((eye[2] - depths * eye[3]) / (depths * ahead[3] - ahead[2])))
