"""How many triangles a mesh needs at the sizes at which it is seen.

Detail is taken to be wasted beyond one triangle for each pixel that the triangles cover. That
counts the back faces too, so a closed mesh gets two triangles for each pixel of its outline.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I64
from frustumcull.measure.audit.costs import RADIUS_BINS
from frustumcull.scene.mesh import Mesh, Part
from frustumcull.scene.scene import Scene
from frustumcull.tour.walk import Walk

# Advice is given only if it takes off at least half of the triangles.
_LEAST_REDUCTION = 2
# A level of detail must be in use in at least this fraction of the views that draw the mesh.
_MOST_OF_THE_TIME = 0.5
# The size of a surface on the screen is estimated from this many of its triangles, in this many of
# its nearest copies.
_TRIANGLES, _COPIES = 256, 4
# An eye comes no nearer to a surface than this fraction of its height above the floor.
_CLOSEST = 0.15


class LevelOfDetail(NamedTuple):
    """`triangles` are enough below a `radius` in pixels, as they are in that many `draws`."""

    triangles: int
    radius: float
    draws: int


def best_level(mesh: Mesh, by_radius: I64) -> LevelOfDetail | None:
    """The one level of detail that saves most, given how often the mesh is drawn at each size."""
    areas = _areas(np.concatenate([part.positions[part.triangles] for part in mesh.parts]))
    areas /= float(np.sum((mesh.max - mesh.min) ** 2)) / 4 or 1
    # Averaged over all directions, a triangle covers half its area. One that is large stays one.
    needed = np.array([np.minimum(areas * radius**2 / 2, 1).sum() for radius in RADIUS_BINS])
    needed, draws = _round_up(needed), by_radius.cumsum()[:-1]
    useful = (_LEAST_REDUCTION * needed <= len(areas)) & (
        draws >= _MOST_OF_THE_TIME * by_radius.sum()
    )
    if not (savings := useful * draws * (len(areas) - needed)).any():
        return None
    best = savings.argmax()
    return LevelOfDetail(int(needed[best]), float(RADIUS_BINS[best]), int(draws[best]))


def enough_up_close(
    scene: Scene, copies: I64, parts: Sequence[Part], walk: Walk, focal_length: float
) -> int | None:
    """The triangles that those parts need from the nearest place to stand, if that is far fewer
    than they have. `focal_length` is in pixels."""
    corners = np.concatenate([part.positions[part.triangles] for part in parts])
    areas, eyes = _areas(corners).cumsum(), walk.places.eyes
    if not areas[-1]:
        return None
    # Triangles are sampled by area, so each sample stands for the same share of the surface.
    picks = np.searchsorted(areas, (np.arange(_TRIANGLES) + 0.5) / _TRIANGLES * areas[-1])
    scales = areas[-1] / _TRIANGLES / np.maximum(_areas(corners[picks]), 1e-300)
    gaps = np.array([_distances(scene.centers[[n]], eyes, walk).min() for n in copies.tolist()])
    most = 0.0
    for index in copies[np.argsort(gaps / scene.radii[copies], kind="stable")[:_COPIES]].tolist():
        matrix = scene.matrices[index]
        placed = corners[picks] @ matrix[:, :3].T + matrix[:, 3]
        distances = _distances(placed.mean(axis=1), eyes, walk).min(axis=1)
        # Every triangle is taken to face the eye, from its own nearest place.
        most = max(most, float((scales * _areas(placed) * (focal_length / distances) ** 2).sum()))
    needed = int(_round_up(np.array(most)))
    return needed if _LEAST_REDUCTION * needed <= len(corners) else None


def _distances(points: F64, eyes: F64, walk: Walk) -> F64:
    """(points, eyes). One can also stand anywhere between the places, which are on a grid."""
    x, y, z = (np.abs(points[:, None, axis] - eyes[:, axis]) for axis in range(3))
    across = np.maximum(np.hypot(x, z) - walk.places.spacing, 0)
    return np.maximum(np.hypot(across, y), _CLOSEST * walk.eye_height)


def _areas(corners: F64) -> F64:
    a, b, c = corners.swapaxes(0, 1)
    return np.asarray(np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2)


def _round_up(counts: F64) -> F64:
    """To two figures, and to no fewer than a box has."""
    counts = np.maximum(counts, 12)
    digit = 10 ** np.floor(np.log10(counts) - 1)
    return np.asarray(np.ceil(counts / digit) * digit)
