"""Walking a route as a person would: rounding its corners, looking about, slowing to turn."""

import math
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I64, Mask
from frustumcull.scene.tour.floors import HEADROOM, Floors
from frustumcull.scene.tour.heightfield import Heightfield
from frustumcull.scene.tour.sight import BACK, NOTHING, SLOPE, bearings, look_around

# Lengths are in eye heights. Corners and stairs are rounded over about a stride.
_ROUNDING = 1.0
# The gaze is chosen at every step of this length, among this many headings.
_STEP, _HEADINGS = 0.4, 32
# A wall nearer than the first fills the picture. Views deeper than the second gain nothing.
_NEAR, _DEEP = 1.5, 12.0
# A step's view is worth from 0 to 1 by its depth. Against that, these are the costs of a near
# wall, of looking sideways, and of turning a radian in a step.
_STARING, _SIDEWAYS, _TURNING = 2.0, 0.4, 1.5
# The first and last views count as this many steps, so a walk into a dead end turns to face out.
_ENDS = 25
# Radians a second. Faster turns are hard to follow on a screen.
_TURN_RATE = math.radians(50)
# Seconds between cuts, so that there is time to take a room in.
_SHORTEST = 3.0
# People look a little below the horizon, and part of the way up or down a stair.
_DIP, _SLOPE_SHARE = math.radians(4), 0.6


class Shot(NamedTuple):
    """Keys along one route."""

    seconds: F64  # since the key before
    eyes: F64
    forwards: F64  # unit vectors
    cuts: Mask


def follow(field: Heightfield, floors: Floors, route: I64, speed: float) -> Shot:
    """Walk the route at up to `speed` cells a second.

    No span meets the box around two keys in a row, and a `CameraPath` stays within those boxes.
    """
    eye = floors.eye
    eyes, blocked = _rounded(field, floors, route)
    keys = np.arange(len(eyes))
    stride = max(round(_STEP * eye), 1)
    ahead = eyes[np.minimum(keys + 3 * stride, keys[-1])] - eyes[np.maximum(keys - stride, 0)]
    travel = np.arctan2(ahead[:, 2], ahead[:, 0])
    steps = np.append(keys[:-1:stride], keys[-1])
    outdoors = np.isinf(field.ceilings[floors.spans[route[steps]]])
    chosen = _gaze(field, eyes[steps], travel[steps], outdoors, eye)
    headings = _blurred(np.interp(keys, steps, chosen), stride)
    slopes = np.arctan2(ahead[:, 1], np.maximum(np.hypot(ahead[:, 0], ahead[:, 2]), eye))
    pitches = _blurred(_SLOPE_SHARE * slopes * np.cos(headings - travel), 2 * stride) - _DIP
    forwards = np.stack([np.cos(headings), np.tan(pitches), np.sin(headings)], axis=1)

    walking = np.linalg.norm(np.diff(eyes, axis=0), axis=1) / speed
    turning = np.hypot(np.diff(headings), np.diff(pitches)) / _TURN_RATE
    # Keys crowd together where the route doubles back, and the walker slows down there.
    seconds = np.maximum(np.hypot(walking, turning), 0.7 / speed)
    seconds *= max(_SHORTEST / seconds.sum(), 1)
    return Shot(
        np.append(seconds[0], seconds),
        eyes,
        forwards * np.cos(pitches)[:, None],
        np.append(True, blocked),
    )


def _rounded(field: Heightfield, floors: Floors, route: I64) -> tuple[F64, Mask]:
    """The eyes along a route, each moved no farther than its clearance; and any blocked steps."""
    exact = field.points(floors.spans[route], floors.eye)
    # Rounding may use up a third of the room to the side, and half of that overhead.
    slack = np.outer((floors.clearance[route] + 1) / 3, [1, 0, 1])
    slack[:, 1] = (HEADROOM - 1) * floors.eye / 2
    for _ in range(3):
        eyes = exact.copy()
        # Each pass smooths the kinks that the limits left in the one before.
        for deviation in np.geomspace(max(_ROUNDING * floors.eye, 2), 1, 8):
            eyes = np.column_stack([_blurred(axis, round(deviation)) for axis in eyes.T])
            eyes = eyes.clip(exact - slack, exact + slack)
        # The margin is for rounding. The route itself is half a cell from anything.
        blocked = field.blocked(eyes, 0.1)
        if not blocked.any():
            break
        slack[np.append(blocked, False) | np.append(False, blocked)] = 0
    return eyes, blocked


def _gaze(field: Heightfield, eyes: F64, travel: F64, outdoors: Mask, eye: float) -> F64:
    """The heading at each eye, unwrapped, that gives the best views for the least turning."""
    sight, angles = look_around(field, eyes, _HEADINGS), bearings(_HEADINGS)
    distances = sight.distances / eye
    worth = np.log1p(np.minimum(distances, _DEEP)) / math.log1p(_DEEP)
    turns = np.abs((angles[:, None] - angles + math.pi) % (2 * math.pi) - math.pi)
    # The middle of the picture counts most, and its edges are about 0.8 radians out.
    picture = np.exp(-((turns / 0.5) ** 2))
    picture /= picture[0].sum()
    # Outdoors, sky between walls is the end of a street. Any other is the edge of the world.
    vistas = np.minimum(1.5 * sight.walled @ picture, 1) ** 2 * outdoors[:, None]
    faces = [sight.faces == face for face in (NOTHING, SLOPE, BACK)]
    worth = np.select(faces, [vistas, worth / 2, -1.0], worth)
    views = (worth - _STARING * np.maximum(1 - distances / _NEAR, 0)) @ picture
    views[[0, -1]] *= _ENDS
    costs = _SIDEWAYS * (1 - np.cos(angles - travel[:, None])) - views

    # Viterbi's algorithm.
    turning = _TURNING * turns * (turns + 0.3)
    totals, choices = costs[0], []
    for cost in costs[1:]:
        options = totals + turning
        choices.append(options.argmin(axis=1))
        totals = options.min(axis=1) + cost
    chosen = [totals.argmin()]
    for choice in reversed(choices):
        chosen.append(choice[chosen[-1]])
    return np.unwrap(angles[chosen[::-1]])


def _blurred(values: F64, deviation: int) -> F64:
    bell = np.exp(-0.5 * np.linspace(-3, 3, 6 * deviation + 1) ** 2)
    return np.convolve(np.pad(values, 3 * deviation, "edge"), bell / bell.sum(), "valid")
