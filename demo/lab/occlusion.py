"""The lesson on occlusion: a wall and a box from above, the depth pyramid, and the comparison."""

import math

import numpy as np
from slimgui import imgui

from frustumcull.measure.occlusion_lab import BOX_HALF_SIDE, VIEW, OcclusionReading

from ..ui import palette
from ..ui.arrays import F64
from ..ui.palette import Color, rgba
from .draw_area import DrawArea
from .state import OcclusionState

_SQUARE = np.array([(-1.0, -1), (1, -1), (1, 1), (-1, 1)])
# The part of the x–z plane that is shown, and so where things can be dragged.
_LOW, _HIGH = np.array([-8.0, -VIEW.far - 0.5]), np.array([8.0, 0.8])
_LARGE = 22.0


class PlanView:
    """From above. A drag moves whichever of the wall and the box is nearer to where it began."""

    def __init__(self) -> None:
        self.area = DrawArea("plan")
        self._scale = float((self.area.size / (_HIGH - _LOW)).min())

    def _placed(self, points: F64) -> F64:
        return np.asarray(self.area.middle + (points - (_LOW + _HIGH) / 2) * self._scale)

    def take_input(self, state: OcclusionState) -> None:
        area = self.area
        place = ((area.mouse - area.middle) / self._scale + (_LOW + _HIGH) / 2).clip(_LOW, _HIGH)
        if area.pressed:
            along = np.clip(place[0] - state.wall[0], -state.half_width, state.half_width)
            to_wall = math.dist(place, (state.wall[0] + along, state.wall[1]))
            state.holding_wall = to_wall < math.dist(place, state.box) - BOX_HALF_SIDE
            state.grip = np.subtract(state.wall, place) if state.holding_wall else np.zeros(2)
        if area.held:
            x, z = (place + state.grip).round(2).tolist()
            state.wall, state.box = (
                ((x, z), state.box) if state.holding_wall else (state.wall, (x, z))
            )

    def draw(self, state: OcclusionState, reading: OcclusionReading) -> None:
        assert VIEW.camera is not None
        frustum = VIEW.camera.corners(VIEW.aspect)[[0, 1, 5, 4], ::2]
        color = palette.GOOD if reading.visible else palette.BAD
        with self.area as area:
            area.fill(self._placed(frustum), palette.INSIDE, 0.1)
            area.outline(self._placed(frustum), palette.MUTED, 0.8)
            if (reading.wall[:, 1] < -VIEW.near).all():
                behind = reading.wall[::-1] * (-VIEW.far / reading.wall[::-1, 1:])
                area.fill(self._placed(np.vstack([reading.wall, behind])), palette.PANEL, 0.75)
            left, right = self._placed(reading.wall)
            area.line(left, right, palette.ACCENT, 1, 6)
            area.label(left - (8, 0), "wall", palette.ACCENT, anchor=(1, 0.5))
            box = self._placed(_SQUARE * BOX_HALF_SIDE + state.box)
            area.fill(box, color, 0.3)
            area.outline(box, color, 1, 2)
            area.label(box[:2].mean(axis=0) - (0, 6), "box", color, anchor=(0.5, 1))
            eye = self._placed(np.zeros(2))
            area.disc(eye, 4, palette.TEXT)
            area.label(eye + np.array([10, 0]), "eye", anchor=(0, 0.5))


def pyramid_view(state: OcclusionState, reading: OcclusionReading) -> None:
    """One level's texels, the box's rectangle, and the texels under it that could let it show."""
    texels, span = reading.levels[state.level], 1 << state.level
    with DrawArea("pyramid") as area:
        pixel = float((area.size / VIEW.size).min())
        origin = area.middle - np.array(VIEW.size) * pixel / 2

        def square(left: float, right: float, top: float, bottom: float, inset: float = 0) -> F64:
            low, high = (
                np.array([left, top]) * pixel + inset,
                np.array([right, bottom]) * pixel - inset,
            )
            return np.asarray(origin + np.where(_SQUARE < 0, low, high))

        area.fill(square(0, VIEW.size[0], 0, VIEW.size[1]), palette.DEPTH[0], 1)
        left, right, top, bottom = reading.rectangle or (0, -1, 0, -1)
        for (row, column), depth in np.ndenumerate(texels):
            x, y = column * span, row * span
            tested = x <= right and x + span > left and y <= bottom and y + span > top
            if depth == np.inf and not (tested or state.level):
                continue
            cell = square(x, x + span, y, y + span, 0.5)
            area.fill(cell, _shade(depth), 1)
            if tested and depth >= reading.nearest:
                area.fill(cell, palette.GOOD, 0.55)
            if span * pixel > 30 and (tested or depth < np.inf):
                area.label(cell.mean(axis=0), _distance(depth), palette.TEXT)
        if reading.rectangle is not None:
            area.outline(square(left, right + 1, top, bottom + 1), palette.PICKED, 1, 2)


def controls(state: OcclusionState, levels: int) -> None:
    imgui.push_item_width(-110)
    _, width = imgui.slider_float("wall's width", 2 * state.half_width, 0.5, 8, "%.1f")
    _, level = imgui.slider_int("pyramid level", state.level, 0, levels - 1)
    imgui.pop_item_width()
    state.half_width, state.level = min(max(width, 0.5), 8) / 2, min(max(level, 0), levels - 1)
    imgui.text_wrapped(
        "Each texel holds the farthest depth of the four below it. The test starts at a coarse "
        "level, and looks closer only at the green texels, which are not nearer than the box."
    )


def comparison(bold: imgui.Font, reading: OcclusionReading) -> None:
    verdict = "VISIBLE" if reading.visible else "OCCLUDED" if reading.in_frustum else "OUTSIDE"
    imgui.push_font(bold, _LARGE)
    imgui.text_colored(rgba(palette.GOOD if reading.visible else palette.BAD), verdict)
    if reading.rectangle is not None:
        imgui.same_line(170)
        sign = "≥" if reading.visible else "<"
        imgui.text(f"{_distance(reading.farthest)}  {sign}  {_distance(reading.nearest)}")
    imgui.pop_font()
    if reading.rectangle is not None:
        imgui.text_disabled(
            "The farthest depth in the rectangle, against the box's nearest corner."
        )
    imgui.text_wrapped(reading.sentence)


def _distance(depth: float) -> str:
    return "∞" if depth == np.inf else f"{depth:.2f}"


def _shade(depth: float) -> Color:
    if depth == np.inf:
        return palette.CONTROL
    return palette.mixed(palette.DEPTH[4], palette.DEPTH[1], min(depth / VIEW.far, 1))
