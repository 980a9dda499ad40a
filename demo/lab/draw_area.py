"""Shapes and labels on one of the lab's pictures. Positions are in points, from the top left."""

import math
from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from slimgui import imgui

from ..ui import palette
from ..ui.arrays import F64
from ..ui.palette import Color, packed

SMALL = 13.0
# ImGui works in float32, and cuts a larger circle into too few sides to be of use.
_FARTHEST = 1e4
_ARROW_HEAD = 6.0


def _xy(point: ArrayLike) -> tuple[float, float]:
    x, y = np.asarray(point, np.float64).tolist()
    return min(max(x, -_FARTHEST), _FARTHEST), min(max(y, -_FARTHEST), _FARTHEST)


class DrawArea:
    """Takes up the rest of the current window, and takes the mouse there."""

    def __init__(self, name: str) -> None:
        self.low = np.array(imgui.get_cursor_screen_pos())
        self.size = np.maximum(imgui.get_content_region_avail(), 1.0)
        self.high, self.middle = self.low + self.size, self.low + self.size / 2
        imgui.invisible_button(name, _xy(self.size))
        self.pressed, self.held = imgui.is_item_activated(), imgui.is_item_active()
        self.hovered = imgui.is_item_hovered()
        self.mouse = np.array(imgui.get_mouse_pos())
        self._list = imgui.get_window_draw_list()

    def __enter__(self) -> Self:
        self._list.push_clip_rect(_xy(self.low), _xy(self.high), True)
        return self

    def __exit__(self, *_: object) -> None:
        self._list.pop_clip_rect()

    def can_draw(self, center: F64, radius: float) -> bool:
        return bool(max(radius, *np.abs(center)) < _FARTHEST)

    def line(
        self, a: ArrayLike, b: ArrayLike, color: Color, alpha: float, width: float = 1
    ) -> None:
        self._list.add_line(_xy(a), _xy(b), packed(color, alpha), width)

    def outline(self, points: F64, color: Color, alpha: float, width: float = 1) -> None:
        # A polyline would grow spikes at the sharp corners of a face that is nearly edge-on.
        for a, b in zip(points, np.roll(points, 1, axis=0), strict=True):
            self.line(a, b, color, alpha, width)

    def fill(self, points: F64, color: Color, alpha: float) -> None:
        """A convex polygon, wound either way."""
        x, y = points.T
        # ImGui smooths the edges of clockwise polygons only.
        clockwise = points if x @ np.roll(y, -1) >= y @ np.roll(x, -1) else points[::-1]
        self._list.add_convex_poly_filled(list(map(_xy, clockwise)), packed(color, alpha))

    def disc(self, center: ArrayLike, radius: float, color: Color, alpha: float = 1) -> None:
        self._list.add_circle_filled(_xy(center), radius, packed(color, alpha))

    def ring(self, center: ArrayLike, radius: float, color: Color, width: float = 2) -> None:
        self._list.add_circle(_xy(center), radius, packed(color), 0, width)

    def markers(
        self, centers: Iterable[ArrayLike], visible: bool, size: float, alpha: float
    ) -> None:
        """Green dots for what is visible, or red crosses for what is culled."""
        color = packed(palette.GOOD if visible else palette.BAD, alpha)
        for x, y in map(_xy, centers):
            if visible:
                self._list.add_circle_filled((x, y), size, color)
            else:
                # ImGui moves a line by half a point, to land it on a pixel's middle.
                left, right, top, bottom = x - size - 0.5, x + size - 0.5, y - size, y + size
                self._list.add_line((left, top - 0.5), (right, bottom - 0.5), color, size / 2)
                self._list.add_line((left, bottom - 0.5), (right, top - 0.5), color, size / 2)

    def arrow(self, tail: F64, tip: F64, color: Color) -> None:
        if (length := math.dist(tail, tip)) < _ARROW_HEAD:
            return
        along = (tip - tail) / length * _ARROW_HEAD
        across = np.array([-along[1], along[0]]) * 0.6
        self.line(tail - 0.5, tip - along - 0.5, color, 1, 1.8)
        self.fill(np.array([tip, tip - along * 1.3 + across, tip - along * 1.3 - across]), color, 1)

    def label(
        self,
        at: ArrayLike,
        text: str,
        color: Color = palette.MUTED,
        *,
        anchor: tuple[float, float] = (0.5, 0.5),
        backed: bool = True,
    ) -> float:
        """Text whose `anchor`, a share of its box, is at `at`, kept in view. Returns its width."""
        imgui.push_font(None, SMALL)
        size = np.array(imgui.calc_text_size(text))
        corner = np.clip(np.array(_xy(at)) - size * anchor, self.low + 2, self.high - size - 2)
        if backed:
            back = packed(palette.PANEL, 0.85)
            self._list.add_rect_filled(_xy(corner - (3, 1)), _xy(corner + size + (3, 1)), back, 3)
        self._list.add_text(_xy(corner), packed(color), text)
        imgui.pop_font()
        return float(size[0])

    def subject(self, center: F64, radius: float, visible: bool) -> None:
        """The point or sphere under test. One that is out of view is pointed to from the edge."""
        color = palette.GOOD if visible else palette.BAD
        if radius and self.can_draw(center, radius):
            self.disc(center, radius, color, 0.22)
            self.ring(center, radius, color)
        shown = np.clip(center, self.low + 12, self.high - 12)
        self.disc(shown, 10, palette.PANEL, 0.8)
        self.ring(shown, 10, palette.TEXT)
        self.markers([shown], visible, 4.5 if visible else 4, 1)
        if math.dist(shown, center) > 12:
            inward = 1 if shown[1] < self.middle[1] else -1
            self.label(shown + np.array([0, 22 * inward]), "beyond the picture", palette.TEXT)
