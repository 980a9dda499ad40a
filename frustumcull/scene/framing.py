"""A lens and a tour that suit a scene of any size."""

import math

import numpy as np

from frustumcull.arrays import F64
from frustumcull.scene.camera import Camera, triple
from frustumcull.scene.path import CameraPath

_FOV = 50.0
_ELEVATION = math.radians(24)
_FIRST_BEARING = math.radians(32)
_KEYS = 25
_SECONDS = 24.0
# The tour is framed for this shape of picture, and leaves this share of room around the box.
_ASPECT = 4 / 3
_MARGIN = 1.06


def _radius(low: F64, high: F64) -> float:
    # A scene that is one point still needs a camera that float64 can tell apart from it.
    return math.dist(low, high) / 2 or max(1.0, 1e-9 * float(np.abs(low).max()))


def lens_for(low: F64, high: F64) -> Camera:
    """A camera whose near and far suit the box; the fog starts behind it all along the tour."""
    radius = _radius(low, high)
    return Camera(triple((0, 0, 1)), triple((0, 0, 0)), _FOV, radius / 400, radius * 8)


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
