"""What a tour is like, measured with the float64 ray caster alone."""

from typing import NamedTuple

import numpy as np
from raycast import first_faces, world_triangles

_ANGLES = (np.arange(16) + 0.2) * np.pi / 8
_AROUND = np.stack([np.cos(_ANGLES), 0 * _ANGLES, np.sin(_ANGLES)], axis=1)


class Report(NamedTuple):
    """Shares are of the tour's time, and lengths are in eye heights."""

    grounded: float  # a floor is about one eye height below
    inside: float  # and the fronts of walls are in half of the directions or more
    crossings: int
    nearest_wall: float
    staring: float  # a surface is less than 0.6 straight ahead
    fastest_turn: float  # degrees a second


def corners_of(scene):
    placed = list(world_triangles(scene))
    mirrored = np.linalg.det(scene.matrices[:, :, :3]) < 0
    return np.concatenate([c[:, ::-1] if mirrored[index] else c for index, _, c in placed])


def crossings(corners, tour):
    """How many chords of the curve, two between each two keys, meet a triangle."""
    lows, highs, count = corners.min(axis=1), corners.max(axis=1), 0
    for first in range(0, len(tour.times) - 1, 16):
        keys = [key for key in range(first, len(tour.times) - 1)[:16] if not tour.cuts[key + 1]]
        times = [np.linspace(*tour.times[key : key + 2], 3) for key in keys]
        eyes = np.array([[tour.at(time)[0] for time in row] for row in times]).reshape(-1, 3, 3)
        low, high = eyes.min(axis=(0, 1), initial=np.inf), eyes.max(axis=(0, 1), initial=-np.inf)
        if len(near := corners[((lows <= high) & (highs >= low)).all(axis=1)]):
            steps = np.diff(eyes, axis=1).reshape(-1, 3)
            count += (first_faces(near, eyes[:, :2].reshape(-1, 3), steps)[0] <= 1).sum()
    return int(count)


def report(scene, moments=60, corners=None):
    corners, tour = corners_of(scene) if corners is None else corners, scene.tour
    eyes, targets = np.array([tour.at(time) for time in tour.sample_times(moments)]).swapaxes(0, 1)
    ahead = (targets - eyes) / np.linalg.norm(targets - eyes, axis=1, keepdims=True)
    steps = [np.vstack([(0, -1, 0), forward, _AROUND]) * scene.eye_height for forward in ahead]
    distances, fronts = first_faces(corners, eyes, steps)
    grounded = fronts[:, 0] & (np.abs(distances[:, 0] - 1) < 0.4)
    forwards = tour.targets - tour.eyes
    forwards /= np.linalg.norm(forwards, axis=1, keepdims=True)
    turns = np.linalg.norm(np.diff(forwards, axis=0), axis=1) / np.diff(tour.times)
    return Report(
        float(grounded.mean()),
        float((grounded & (fronts[:, 2:].mean(axis=1) >= 0.5)).mean()),
        crossings(corners, tour),
        float(distances[:, 2:].min()),
        float((distances[:, 1] < 0.6).mean()),
        float(np.degrees(turns[~tour.cuts[1:]].max())),
    )


def rooms_entered(level, scene, eyes):
    """For each of a generated level's rooms, whether one of the eyes is in it."""
    matrix = scene.matrices[0]
    x, y, z = np.linalg.solve(matrix[:, :3], (eyes - matrix[:, 3]).T)
    return np.array(
        [
            ((x0 < x) & (x < x1) & (z0 < z) & (z < z1) & (floor < y) & (y < floor + 3)).any()
            for x0, z0, x1, z1, floor in level.rooms
        ]
    )


def share_spanned(scene, within=3):
    """The share of the standing places that the tour comes near, on their own storey."""
    near = []
    for eye in scene.standing_places.eyes:
        x, y, z = ((scene.tour.eyes[::3] - eye) / scene.eye_height).T
        near.append(((np.abs(y) < 1) & (np.hypot(x, z) < within)).any())
    return float(np.mean(near))
