"""The x–z slice through the sphere's centre, seen from above. The camera looks up the page."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

import frustumcull as fc
from frustumcull.measure.lab import CAMERA, Reading, lab_test

from ..ui import palette
from ..ui.arrays import F64, Mask
from . import wording
from .draw_area import DrawArea
from .state import RANGES, LabState

_SAMPLE_STEP, _REGION_STEP = 0.5, 0.05
# The samples fall between the whole numbers, and so never on the near or far plane.
_SAMPLE_SHIFT = (0.0, 0.25)
_NORMAL_LENGTH = 0.6
_LEGEND_HEIGHT = 24.0
_NEAR, _FAR = CAMERA.near, CAMERA.far
_MIDDLE = (_NEAR + _FAR) / 2
# The middle of each plane's edge of the wedge, and the way to step from there to its label.
_EDGES = {
    "near": ((0, -_NEAR), (0, 0.3)),
    "far": ((0, -_FAR), (0, -0.3)),
    "left": ((-_MIDDLE, -_MIDDLE), (-1.6, -0.9)),
    "right": ((_MIDDLE, -_MIDDLE), (1.7, -0.9)),
}


class TopView:
    """Make one each frame, take its input, and then draw it."""

    def __init__(self) -> None:
        self.area = area = DrawArea("top view")
        low, high = np.array([RANGES["x"], RANGES["z"]]).T
        room = area.size - (0, _LEGEND_HEIGHT)
        self._zoom = float(max(((room - 10) / (high - low)).min(), 1))
        self._origin = area.low + room / 2 - (low + high) / 2 * self._zoom

    def at(self, xz: ArrayLike) -> F64:
        """Where points of the slice, (..., 2), are on the screen."""
        return np.asarray(self._origin + np.asarray(xz) * self._zoom)

    def take_input(self, state: LabState) -> None:
        if self.area.held:
            x, z = (self.area.mouse - self._origin) / self._zoom
            state.set(x=x, z=z)

    def draw(self, state: LabState, reading: Reading) -> None:
        with self.area as area:
            height = float(reading.point[1])
            region = _kept_region(height, reading.radius, state.fault)
            if reading.radius and len(region):
                area.fill(self.at(region), palette.GOOD, 0.09)
            self._wedge(height, reading.plane)
            spots = _grid(_SAMPLE_STEP)[:-1].reshape(-1, 2) + _SAMPLE_SHIFT
            visible = _kept(spots, height, 0, state.fault)
            size = min(self._zoom / 17, 3.2)
            area.markers(self.at(spots[~visible]), False, size * 0.9, 0.5)
            area.markers(self.at(spots[visible]), True, size * 1.1, 0.95)
            self._planes(reading)
            self._measure(reading)
            area.subject(self.at(reading.point[::2]), reading.radius * self._zoom, reading.visible)
            self._legend(reading.radius)

    def _wedge(self, height: float, failing: str | None) -> None:
        """The frustum's outline from above, filled where it reaches the slice's height."""
        area, corners = self.area, self.at(_trapezoid(_NEAR))
        if abs(height) < _FAR:
            area.fill(self.at(_trapezoid(max(_NEAR, abs(height)))), palette.INSIDE, 0.2)
        for name, a, b in zip(
            ("near", "right", "far", "left"), corners, np.roll(corners, -1, axis=0), strict=True
        ):
            # A plane does not stop at the frustum's edge, which is why a corner can fool the test.
            reach = (b - a) / np.linalg.norm(b - a) * float(area.size.sum())
            color = palette.BAD if name == failing else palette.ACCENT
            area.line(a - reach, b + reach, color, 0.5 if name == failing else 0.16)
            area.line(a, b, color, 1, 3 if name == failing else 2)

    def _planes(self, reading: Reading) -> None:
        """Each live normal as an arrow, as long as it really is."""
        for name, (middle, step) in _EDGES.items():
            normal = reading.planes[fc.PLANE_NAMES.index(name), :3:2]
            color = palette.BAD if name == reading.plane else palette.ACCENT
            self.area.label(self.at(np.add(middle, step)), name, color)
            self.area.arrow(self.at(middle), self.at(middle + normal * _NORMAL_LENGTH), color)
        self.area.disc(self.at((0, 0)), 4, palette.TEXT)
        self.area.label(self.at((0, 0.4)), "eye", palette.TEXT)

    def _measure(self, reading: Reading) -> None:
        """A line from the centre to the plane that it is farthest outside, with the distance."""
        row = int(reading.distances.argmin())
        row = row if reading.plane is None else fc.PLANE_NAMES.index(reading.plane)
        normal, distance = reading.planes[row, :3], reading.distances[row]
        if distance > -1e-9 or fc.PLANE_NAMES[row] not in _EDGES or distance < -20:
            return
        center = self.at(reading.point[::2])
        foot = self.at((reading.point - normal * distance / (normal @ normal))[::2])
        self.area.line(center, foot, palette.TEXT, 1, 1.5)
        self.area.disc(foot, 2.5, palette.TEXT)
        side = -1 if reading.point[2] < -_FAR else 1
        clear = center + np.array([0, side * (max(reading.radius * self._zoom, 10) + 12)])
        self.area.label(clear, f"{fc.PLANE_NAMES[row]} {wording.number(distance, 2)}", palette.TEXT)

    def _legend(self, radius: float) -> None:
        area = self.area
        x, y = area.low[0] + 8, area.high[1] - _LEGEND_HEIGHT / 2 + 2
        box = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float64)
        area.fill(area.high - box * (area.size[0], _LEGEND_HEIGHT - 3), palette.PANEL, 1)
        for visible, text in ((True, "visible point"), (False, "culled point")):
            area.markers([(x, y)], visible, 3.4 if visible else 3, 1)
            x += area.label((x + 9, y), text, anchor=(0, 0.5), backed=False) + 26
        area.arrow(np.array([x - 6, y]), np.array([x + 10, y]), palette.ACCENT)
        x += area.label((x + 15, y), "normal", anchor=(0, 0.5), backed=False) + 32
        if radius:
            area.fill((x - 6, y - 6) + box * 12, palette.GOOD, 0.25)
            area.label((x + 11, y), "centres kept at this radius", anchor=(0, 0.5), backed=False)


def _trapezoid(nearest: float) -> F64:
    return np.array([(-nearest, -nearest), (nearest, -nearest), (_FAR, -_FAR), (-_FAR, -_FAR)])


def _grid(step: float) -> F64:
    """(rows of z, columns of x, 2), over the sliders' ranges."""
    x, z = (np.arange(low, high + step / 2, step) for low, high in (RANGES["x"], RANGES["z"]))
    return np.stack(np.meshgrid(x, z), axis=-1)


def _kept(xz: F64, height: float, radius: float, fault: str | None) -> Mask:
    centers = np.insert(xz, 1, height, axis=1)
    return np.asarray(
        lab_test(fault).classify(centers, np.full(len(xz), radius)) != fc.Verdict.OUTSIDE
    )


@lru_cache(maxsize=1)
def _kept_region(height: float, radius: float, fault: str | None) -> F64:
    """The outline, (K, 2), of the centres that the live test keeps. Half-spaces make it convex."""
    grid = _grid(_REGION_STEP)
    kept = _kept(grid.reshape(-1, 2), height, radius, fault).reshape(grid.shape[:2])
    rows = np.flatnonzero(kept.any(axis=1))
    firsts, lasts = kept[rows].argmax(axis=1), -1 - kept[rows, ::-1].argmax(axis=1)
    return np.vstack([grid[rows, lasts], grid[rows, firsts][::-1]])
