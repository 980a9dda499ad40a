"""The frustum and the sphere in three dimensions, in parallel projection."""

import math

import numpy as np
from numpy.typing import ArrayLike
from slimgui import imgui

from frustumcull.measure.lab import CAMERA, Reading

from ..ui import palette
from ..ui.arrays import F64
from .draw_area import DrawArea
from .state import LabState

_CORNERS = CAMERA.corners(1.0)
_FACES = {
    "near": [0, 1, 2, 3],
    "far": [4, 5, 6, 7],
    "left": [0, 3, 7, 4],
    "right": [1, 2, 6, 5],
    "top": [3, 2, 6, 7],
    "bottom": [0, 1, 5, 4],
}
# A spot on each face, clear of the plane y = 0, where the sphere mostly is.
_LABELS = {
    "near": (0, -0.55, -1),
    "far": (0, 2.6, -4),
    "left": (-3.2, 2.2, -3.2),
    "right": (3.2, -1.6, -3.2),
    "top": (0, 2.6, -2.6),
    "bottom": (0, -2.9, -2.9),
}
_INTERIOR = _CORNERS.mean(axis=0)
_FOCUS = np.array([0, 0, -2.9])
# The width and height that the picture must hold, in the lab's units.
_FRAMED = (13.0, 11.2)
_FLOOR_X, _FLOOR_Z = np.arange(-6.0, 7), np.arange(-6.0, 2)
_DEGREES_PER_POINT = 0.4
_STEEPEST = 89.0
_GRAB, _AXIS = 14.0, 32.0
# The cosine below which a face is too nearly edge-on to hold its name.
_FACING = 0.2


class SolidView:
    """Make one each frame, take its input, and then draw it."""

    def __init__(self, state: LabState) -> None:
        self.area = DrawArea("solid view")
        self._zoom = float((self.area.size / _FRAMED).min())
        turn, tilt = math.radians(state.turn), math.radians(state.tilt)
        right = np.array([math.cos(turn), 0, -math.sin(turn)])
        self._backward = np.array([math.sin(turn), math.tan(tilt), math.cos(turn)]) * math.cos(tilt)
        # Its columns are the screen's right and down.
        self._axes = np.column_stack([right, np.cross(right, self._backward)])

    def at(self, points: ArrayLike) -> F64:
        """Where points, (..., 3), are on the screen."""
        return np.asarray(
            self.area.middle + (np.asarray(points) - _FOCUS) @ self._axes * self._zoom
        )

    def take_input(self, state: LabState) -> None:
        """Dragging the sphere slides it across the screen. Dragging elsewhere turns the view."""
        area = self.area
        if area.pressed:
            reach = max(state.radius * self._zoom, _GRAB)
            hit = math.dist(area.mouse, self.at(state.point)) <= reach
            state.grabbed_at = state.point if hit else None
        elif area.held and state.grabbed_at is not None:
            moved = np.array(imgui.get_mouse_drag_delta(lock_threshold=0)) / self._zoom
            state.set(**dict(zip("xyz", state.grabbed_at + self._axes @ moved, strict=True)))
        elif area.held:
            across, down = np.array(imgui.get_io().mouse_delta) * _DEGREES_PER_POINT
            state.turn -= across
            state.tilt = min(max(state.tilt + down, -_STEEPEST), _STEEPEST)

    def draw(self, reading: Reading) -> None:
        # A face is in front of the sphere when its plane is between the centre and the viewer.
        in_front = {name: self._hides(name, reading.point) for name in _FACES}
        with self.area as area:
            self._floor()
            for name in _FACES:
                if not in_front[name]:
                    self._face(name, reading)
            self._body(reading)
            for name in _FACES:
                if in_front[name]:
                    self._face(name, reading)
            self._labels(reading)
            area.subject(self.at(reading.point), 0, reading.visible)

    def _outward(self, name: str) -> F64:
        a, b, c, _ = _CORNERS[_FACES[name]]
        normal = np.cross(b - a, c - a)
        return np.asarray(normal / np.linalg.norm(normal) * np.sign(normal @ (a - _INTERIOR)))

    def _hides(self, name: str, point: F64) -> bool:
        outward = self._outward(name)
        return bool((point - _CORNERS[_FACES[name][0]]) @ outward * (outward @ self._backward) < 0)

    def _floor(self) -> None:
        """The plane y = 0 with the frustum's wedge on it, and the lines from the eye."""
        area = self.area
        lines = [[(x, 0, _FLOOR_Z[0]), (x, 0, _FLOOR_Z[-1])] for x in _FLOOR_X]
        lines += [[(_FLOOR_X[0], 0, z), (_FLOOR_X[-1], 0, z)] for z in _FLOOR_Z]
        for a, b in self.at(lines):
            area.line(a, b, palette.MUTED, 0.13)
        for corner in self.at(_CORNERS[:4]):
            area.line(self.at((0, 0, 0)), corner, palette.ACCENT, 0.4)
        wedge = self.at(_CORNERS[_FACES["bottom"]] * (1, 0, 1))
        area.fill(wedge, palette.INSIDE, 0.16)
        area.outline(wedge, palette.ACCENT, 0.3)

    def _face(self, name: str, reading: Reading) -> None:
        corners = self.at(_CORNERS[_FACES[name]])
        if name == reading.plane:
            self.area.fill(corners, palette.BAD, 0.2)
            return
        facing = self._outward(name) @ self._backward > 0
        self.area.fill(corners, palette.INSIDE, 0.1 if facing else 0.05)
        self.area.outline(corners, palette.ACCENT, 0.9 if facing else 0.2, 1.6 if facing else 1)

    def _body(self, reading: Reading) -> None:
        """A lit ball with its equator, on a stalk from the plane y = 0."""
        area, center = self.area, self.at(reading.point)
        color = palette.GOOD if reading.visible else palette.BAD
        foot = self.at(reading.point * (1, 0, 1))
        area.line(foot, center, palette.TEXT, 0.7, 1.2)
        area.disc(foot, 2.5, palette.TEXT, 0.7)
        radius = reading.radius * self._zoom
        if radius and area.can_draw(center, radius):
            area.disc(center, radius, palette.mixed(palette.PANEL, color, 0.4), 0.8)
            for share in np.linspace(0.04, 0.9, 14):
                light = palette.mixed(color, palette.TEXT, share / 2)
                area.disc(center - radius * share * 0.42, radius * (1 - share), light, 0.07)
            angles = np.linspace(0, 2 * math.pi, 48, endpoint=False)
            circle = np.column_stack([np.cos(angles), 0 * angles, np.sin(angles)])
            area.outline(self.at(reading.point + circle * reading.radius), palette.TEXT, 0.35)
            area.ring(center, radius, color, 1.5)

    def _labels(self, reading: Reading) -> None:
        area = self.area
        if reading.plane is not None:
            area.outline(self.at(_CORNERS[_FACES[reading.plane]]), palette.BAD, 1, 2.5)
        for name, spot in _LABELS.items():
            # A face that is turned away is named only if it matters, or it would seem another's.
            if name == reading.plane or self._outward(name) @ self._backward > _FACING:
                color = palette.BAD if name == reading.plane else palette.ACCENT
                area.label(self.at(spot), name, color)
        area.disc(self.at((0, 0, 0)), 4, palette.TEXT)
        area.label(self.at((0, 0, 0.7)), "eye", palette.TEXT)
        corner = np.array([area.low[0] + 1.5 * _AXIS, area.high[1] - 1.5 * _AXIS])
        for name, axis in zip("xyz", self._axes * _AXIS, strict=True):
            area.arrow(corner, corner + axis, palette.MUTED)
            area.label(corner + axis * 1.3, name, backed=False)
