"""Frames as pictures, with or without the overlay."""

from typing import Any

import moderngl
from PIL import Image

from frustumcull.render.context import Owner
from frustumcull.render.frame import Frame
from frustumcull.render.renderer import Renderer
from frustumcull.render.target import check_size, read_picture


class Canvas(Owner):
    """A framebuffer that stands in for a window's."""

    def __init__(self, ctx: moderngl.Context, size: tuple[int, int]) -> None:
        super().__init__()
        check_size(ctx, size)
        color, depth = self.own(ctx.texture(size, 4)), self.own(ctx.depth_renderbuffer(size))
        self.framebuffer = self.own(ctx.framebuffer([color], depth))

    def picture(self) -> Image.Image:
        return Image.fromarray(read_picture(self.framebuffer))


class Photographer(Owner):
    """Takes pictures of one size along the scene's tour."""

    def __init__(
        self, renderer: Renderer, size: tuple[int, int], *, overlay: bool, fault: str | None = None
    ) -> None:
        super().__init__()
        self._renderer, self._size = renderer, size
        self._canvas = self.own(Canvas(renderer.ctx, size))
        self._overlay = None
        if overlay:
            from ..overlay import Overlay

            self._overlay = self.own(Overlay(renderer, fault=fault, refresh_every=1))

    def take(self, moment: float) -> tuple[Frame, Image.Image]:
        """The settled frame at that moment, and its picture."""
        frame = settled(self._renderer, moment, self._size)
        return frame, self._developed(frame)

    def fly_to(self, moment: float) -> Image.Image:
        """The picture of the frame that follows the last, as the viewer would draw it."""
        scene = self._renderer.scene
        scene.set_time(moment)
        return self._developed(self._renderer.draw(scene.camera_at(moment), self._size))

    def _developed(self, frame: Frame) -> Image.Image:
        renderer, framebuffer = self._renderer, self._canvas.framebuffer
        renderer.target.present(framebuffer, antialias=renderer.antialias)
        if self._overlay is not None:
            self._overlay.draw(frame, framebuffer, live=False)
        return self._canvas.picture()


def settled(renderer: Renderer, moment: float, size: tuple[int, int]) -> Frame:
    """Draw that moment of the scene's tour, for a camera that has been there a while."""
    renderer.scene.set_time(moment)
    return renderer.settle(renderer.scene.camera_at(moment), size)


def frame_json(frame: Frame) -> dict[str, Any]:
    counts = frame.counts
    verdicts = () if frame.mode == "off" else ("inside", "partial", "outside", "occluded")
    return {
        "mode": frame.mode,
        "size": list(frame.size),
        "objects": {key: getattr(counts, key) for key in ("total", "drawn", "culled", *verdicts)},
        "triangles": {"total": counts.triangles_total, "drawn": counts.triangles_drawn},
        "draw_calls": counts.draw_calls,
    }
