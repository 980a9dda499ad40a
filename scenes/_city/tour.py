"""A closed tour along the streets' centre lines, which rises once above the roofs."""

import numpy as np

import frustumcull as fc

from .layout import DOWNTOWN
from .plan import PITCH, Points

# Just over a bus.
_EYE_HEIGHT = 3.4
_SPEED = 14.5
_SHORTEST = 48.0
_KEYS = 320
# The path is averaged over this many metres, which rounds a corner well inside its junction.
_ROUNDING = 44.0
# The flight's first and last moments, as shares of the tour.
_FLIGHT = (0.80, 0.985)
# The junctions to turn at, as x + zj in blocks, for the smallest square of blocks that has them.
_ROUTES = {
    8: (0.62j, -2j, 1 - 2j, 1 - 1j, 2 - 1j, 2 + 3j, 3j),
    3: (0.62j, -1j, 1 - 1j, 1 + 1j, 1j),
    2: (-0.15j, -1j, -1 - 1j, -1, 0),
    0: (0.85j, 0, 1, 1 + 1j, 1j),
}


def make_tour(side: int) -> fc.CameraPath:
    """The tour of a city whose middle `side` × `side` blocks are complete."""
    size = max(each for each in _ROUTES if each <= side)
    corners = np.array([*_ROUTES[size], _ROUTES[size][0]]) * PITCH
    reached = np.concatenate([[0], np.cumsum(np.abs(np.diff(corners)))])
    length = float(reached[-1])
    phases = np.linspace(0, 1, _KEYS + 1)

    def smoothed(ahead: float) -> Points:
        spread = (phases * length + ahead)[:, None] + np.linspace(-0.5, 0.5, 33) * _ROUNDING
        return np.asarray(
            np.average(np.interp(spread % length, reached, corners), 1, np.hanning(33))
        )

    places = smoothed(0)
    flown = np.interp(phases, _FLIGHT, (0, 1))
    lift = np.sin(np.pi * flown) ** 2
    large = size == max(_ROUTES)
    peak, sight = (78, complex(*DOWNTOWN)) if large else (52, corners.mean() / PITCH)

    ahead = smoothed(20) - smoothed(-8)
    aside = np.angle((sight * PITCH - places) / ahead)
    # A small town's tour runs along its edge, so the camera always leans towards the houses.
    lean = lift if large else 0.45 + 0.55 * lift
    gaze = ahead / np.abs(ahead) * np.exp(1j * aside * lean)
    pitch = 0.07 - lift * (0.27 if large else 0.8)
    eyes = np.column_stack([places.real, _EYE_HEIGHT + lift * peak, places.imag])
    targets = eyes + 20 * np.column_stack([gaze.real, pitch, gaze.imag])
    return fc.CameraPath(phases * round(max(length / _SPEED, _SHORTEST)), eyes, targets)
