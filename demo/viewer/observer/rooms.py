"""The room around a camera that is inside a level, measured with a few rays."""

import math
from typing import NamedTuple

import numpy as np

import frustumcull as fc

from ...ui.arrays import F64

_UP = np.array([0.0, 1.0, 0.0])
# Degrees to either side of straight ahead.
_BEARINGS = np.radians([-32, -14, 0, 14, 32])
# In heights of the eye above the floor: the least and the most that is framed ahead.
_LEAST_REACH, _MOST_REACH = 6.0, 16.0
# Each picture moves this share of the way to what was measured. A roof comes back more slowly than
# it goes, so that it does not flap in a row of arches.
_EASING, _ROOF_EASING = 0.28, 0.06
# As fractions of the reach: a move that is worth casting new rays for, and one that is a jump.
_STEP, _JUMP = 0.04, 0.3
# With so few objects, a ray tries them all sooner than it walks the hierarchy.
_FEW_OBJECTS = 2000


class Room(NamedTuple):
    """`floor` and `cut` are heights in the world. All above `cut` is left out of the picture."""

    reach: float  # how far ahead is worth framing
    floor: float
    cut: float


class RoomTracker:
    """Follows one camera. Its answers change by degrees, except where the camera jumps."""

    def __init__(self, scene: fc.Scene) -> None:
        self._scene = scene
        self._measured: Room | None = None
        self._eased: Room | None = None
        self._measured_from = np.full((3, 3), np.inf)
        self._last: fc.Camera | None = None

    def follow(self, camera: fc.Camera, outward: F64) -> Room | None:
        """None outside a level. `outward` (3,) is the direction in which the observer stands."""
        pose, before = np.array([camera.eye, camera.forward, outward]), self._eased
        jumped, self._last = self.jumped(camera), camera
        moves = np.linalg.norm(pose - self._measured_from, axis=1)
        if (moves > np.multiply(_STEP, (before.reach if before else 0, 3, 3))).any():
            self._measured, self._measured_from = self._measure(camera, outward), pose
        now = self._measured
        if now and before and not jumped:
            # A cutaway plane that the eye has climbed past would hide the floor under it.
            opened = now.cut - camera.eye[1] > now.reach / 2
            shares = _EASING, _EASING, _ROOF_EASING if opened else 2 * _EASING
            reach, floor, cut = (np.add(before, np.subtract(now, before) * shares)).tolist()
            now = Room(reach, floor, max(cut, min(now.cut, camera.eye[1])))
        self._eased = now
        return now

    def jumped(self, camera: fc.Camera) -> bool:
        """Whether `camera` is too far from the one last followed to have walked or turned there."""
        last, room = self._last, self._eased
        if last is None or room is None:
            return False
        far = math.dist(camera.eye, last.eye) > _JUMP * room.reach
        return far or bool(camera.forward @ last.forward < 0.5)

    def _measure(self, camera: fc.Camera, outward: F64) -> Room | None:
        scene, eye = self._scene, np.array(camera.eye)
        low, high = scene.rough_extent
        # A scene with no lamp at the eye has no interiors, and its lens says how far to frame.
        if scene.sky.eye_light is None or (eye < low).any() or (eye > high).any():
            return None
        drop, headroom = self._distance(eye, -_UP), self._distance(eye, _UP)
        if min(drop, headroom) == math.inf:
            return None
        right = camera.rotation[0, :3]
        ahead = np.array([right[2], 0, -right[0]])
        rays = np.cos(_BEARINGS)[:, None] * ahead + np.sin(_BEARINGS)[:, None] * right
        lengths = [self._distance(eye, ray) if ahead.any() else 0.0 for ray in rays]
        sights = sorted(lengths)
        widest = math.dist(*scene.focus) / 2
        # The eye may be skimming a table or a floor, and then its height says little.
        by_sight = min(min(sights[1], widest) / 12, 3 * (scene.eye_height or math.inf))
        height = max(drop if drop < math.inf else headroom, by_sight, 1e-30)
        reach = np.clip(1.2 * sights[-2], _LEAST_REACH * height, _MOST_REACH * height)
        reach = float(min(reach, widest))

        # The observer must see the eye, and the open space halfway along each line of sight.
        along = np.vstack([eye, eye + rays * np.minimum(lengths, reach / 2)[:, None] / 2])
        covered = headroom < math.inf or any(self._distance(p, outward) < math.inf for p in along)
        cut = eye[1] + (min(0.4 * height, 0.8 * headroom) if covered else reach)
        return Room(reach, float(eye[1] - min(drop, height)), float(cut))

    def _distance(self, start: F64, direction: F64) -> float:
        scene = self._scene
        hit = scene.raycast(start, direction, scene.numbers if len(scene) <= _FEW_OBJECTS else None)
        return hit.distance if hit else math.inf
