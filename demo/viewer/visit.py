"""Flying to the picked thing, and circling it. Nothing here needs OpenGL."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

import frustumcull as fc

from ..ui.arrays import F64
from .picked import Selection

_FLIGHT_SECONDS = 0.7
_MARGIN = 1.15
_STEEPEST = math.radians(89)
# In degrees, where a clear view is sought: turns from where the camera is now, at its present rise
# and then at these rises above level.
_TURNS, _RISES = (0, 45, -45, 90, -90, 135, -135, 180), (0, 30, -30)


@dataclass
class Visit:
    """A flight from `start` that ends at `away` from a pivot, which is at `offset` from the centre
    of object `index` and so follows it. Unless it is `orbiting`, it is then over."""

    index: int
    offset: F64
    away: F64
    start: fc.Camera
    orbiting: bool
    seconds: float = 0.0

    @property
    def over(self) -> bool:
        return self.seconds >= _FLIGHT_SECONDS and not self.orbiting

    def pose(self, scene: fc.Scene) -> tuple[F64, F64]:
        """The eye and the target."""
        share, distance = min(self.seconds / _FLIGHT_SECONDS, 1), math.hypot(*self.away)
        share *= share * (3 - 2 * share)
        goal = scene.centers[self.index] + self.offset + self.away
        eye = goal * share + np.multiply(self.start.eye, 1 - share)
        (bearing, rise), (last_bearing, last_rise) = map(_angles, (self.start.forward, -self.away))
        bearing += math.remainder(last_bearing - bearing, math.tau) * share
        return eye, eye + _direction(bearing, rise + (last_rise - rise) * share) * distance

    def turn(self, right: float, up: float) -> None:
        """Go round the pivot by so many degrees."""
        self.away = _turned(self.away, right, up)

    def zoom(self, factor: float) -> None:
        if 1e-12 < math.hypot(*self.away) / factor < 1e18:
            self.away = self.away / factor


def plan_visit(
    scene: fc.Scene,
    selection: Selection,
    camera: fc.Camera,
    share: float,
    *,
    orbiting: bool,
    alone: bool,
) -> Visit:
    """To where the selection fills that `share` of the view's height, on the nearest side from
    which nothing hides it, or as far back as the walls allow. If it is drawn `alone`, nothing can
    hide it."""
    center, index = selection.center, selection.report.index
    half_angle = math.atan(share * math.tan(math.radians(camera.fov) / 2))
    distance = _MARGIN * selection.radius / math.sin(half_angle)
    fixed_near = 0 if "near" in camera.fitted else camera.near
    distance = max(distance, selection.radius + 2 * fixed_near, 1e-6 * math.hypot(*center), 1e-9)
    # A piece's centre may be inside a wall, but the triangle that was clicked on is in the open.
    surface = selection.report.surface if selection.piece else None
    pivot = center if surface is None or alone else surface.corners.mean(axis=0)
    back = camera.eye - pivot if math.dist(camera.eye, pivot) else -camera.forward
    bearing, present = _angles(back)
    best, room = _direction(bearing, present), 0.0
    for rise, turn in () if alone else product((present, *np.radians(_RISES)), _TURNS):
        direction = _direction(bearing + math.radians(turn), rise)
        clear = min(_clearance(scene, selection, pivot, direction), distance)
        if clear > 1.25 * room:
            best, room = direction, clear
        if room > distance / 1.25:
            break
    away = best * (room or distance)
    return Visit(index, pivot - scene.centers[index], away, camera, orbiting)


def _clearance(scene: fc.Scene, selection: Selection, pivot: F64, direction: F64) -> float:
    """How far back from the pivot an eye can go before something else comes between."""
    gone = selection.radius * 1e-3
    for _ in range(16):
        if (hit := scene.raycast(pivot + direction * gone, direction)) is None:
            return math.inf
        gone += hit.distance + selection.radius * 1e-3
        if selection.piece or hit.object != selection.report.index:
            break
    return 0.9 * gone


def _angles(vector: F64) -> tuple[float, float]:
    x, y, z = vector.tolist()
    return math.atan2(x, z), math.atan2(y, math.hypot(x, z))


def _direction(bearing: float, rise: float) -> F64:
    rise = min(max(rise, -_STEEPEST), _STEEPEST)
    level = math.cos(rise)
    return np.array([math.sin(bearing) * level, math.sin(rise), math.cos(bearing) * level])


def _turned(vector: F64, right: float, up: float) -> F64:
    bearing, rise = _angles(vector)
    return _direction(bearing + math.radians(right), rise + math.radians(up)) * math.hypot(*vector)
