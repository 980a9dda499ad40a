"""A lens, an orbit and a flying speed that suit a scene of any size."""

import math
from collections.abc import Callable

import numpy as np

from frustumcull.arrays import F64, I32, I64
from frustumcull.scene.camera import Camera, triple
from frustumcull.scene.path import CameraPath

_FOV = 50.0
# Wide enough to show both sides of a corridor and its floor, without stretching the corners.
_WALKING_FOV = 65.0
_ELEVATION = math.radians(24)
_FIRST_BEARING = math.radians(32)
_KEYS = 25
_SECONDS = 24.0
# The tour is framed for this shape of picture, and leaves this share of room around the box.
_ASPECT = 4 / 3
_MARGIN = 1.06
# An object with this share of the largest radius may be a backdrop, such as a ground or a sky.
_BACKDROP = 0.5
# What stands before a backdrop is lost in the picture at less than this share of its size.
_SPECK = 1 / 6
# Eye heights a second: a run, which still lets one stop at a door.
_RUN = 2.5


def _radius(low: F64, high: F64) -> float:
    # A scene that is one point still needs a camera that float64 can tell apart from it.
    radius = math.dist(low, high) / 2
    return radius if radius > 1e-24 else max(1.0, 1e-9 * float(np.abs(low).max()))


def foreground(
    centers: F64, radii: F64, triangles: I64, boxes: Callable[[I32], tuple[F64, F64]]
) -> tuple[F64, F64] | None:
    """The box around most objects and triangles, if they are a speck before a vast backdrop."""
    solid = triangles > 0
    largest = radii[solid].max(initial=0)
    small = np.flatnonzero(solid & (radii < _BACKDROP * largest)).astype(np.int32)
    if 2 * len(small) <= solid.sum() or 2 * triangles[small].sum() <= triangles.sum():
        return None
    # Nearly every scene is settled by its centres, which cost less than its boxes.
    if np.ptp(centers[small, 0]) > 2 * _SPECK * largest:
        return None
    lows, highs = boxes(small)
    low, high = lows.min(axis=0), highs.max(axis=0)
    return (low, high) if 0 < math.dist(low, high) < 2 * _SPECK * largest else None


def lens_for(low: F64, high: F64, eye_height: float | None = None) -> Camera:
    """A lens that fits each view. Until then, its near and far are of the box's own scale."""
    radius = _radius(low, high)
    fov, near = (_WALKING_FOV, eye_height / 40) if eye_height else (_FOV, radius / 400)
    return Camera(triple((0, 0, 1)), triple((0, 0, 0)), fov, near, radius * 8).fitting()


def speed_for(low: F64, high: F64, far: float, eye_height: float | None) -> float:
    """Units a second: a run in a level, or else twice across the box in the time of an orbit."""
    return _RUN * eye_height if eye_height else min(far, 4 * _radius(low, high)) / _SECONDS


def orbit(low: F64, high: F64) -> CameraPath:
    """One turn around the box: it starts and ends with all of it in view, and swoops in between."""
    center, half = (low + high) / 2, (high - low) / 2
    phase = np.linspace(0, 1, _KEYS)
    bearings = _FIRST_BEARING + 2 * math.pi * phase
    backward = np.stack(
        [
            np.sin(bearings) * math.cos(_ELEVATION),
            np.full(_KEYS, math.sin(_ELEVATION)),
            np.cos(bearings) * math.cos(_ELEVATION),
        ],
        axis=1,
    )
    right = np.array([math.cos(_FIRST_BEARING), 0, -math.sin(_FIRST_BEARING)])
    up = np.cross(backward[0], right)
    # The box's corners must fall within the left and right planes, and the top and bottom ones.
    slope = math.tan(math.radians(_FOV) / 2)
    distance = _MARGIN * max(
        float(np.abs(backward[0] + side) @ half)
        for side in (up / slope, -up / slope, right / slope / _ASPECT, -right / slope / _ASPECT)
    )
    distance = max(distance, 1.2 * _radius(low, high))
    swoop = 1 - 0.6 * np.sin(math.pi * phase) ** 4
    eyes = center + backward * (distance * swoop)[:, None]
    return CameraPath(phase * _SECONDS, eyes, np.tile(center, (_KEYS, 1)))
