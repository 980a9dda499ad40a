"""How many triangles a mesh needs at the sizes at which it is seen.

Detail is taken to be wasted beyond one triangle for each pixel that the triangles cover. That
counts the back faces too, so a closed mesh gets two triangles for each pixel of its outline.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I64
from frustumcull.camera.view import Size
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
    corners, area = _surface_samples(mesh.parts)
    squared_radius = float(np.sum((mesh.max - mesh.min) ** 2)) / 4 or 1
    covered = area * _facing_share(corners, both_sides=True) / squared_radius
    needed, draws = _round_up(covered * RADIUS_BINS**2), by_radius.cumsum()[:-1]
    useful = _LEAST_REDUCTION * needed <= mesh.triangle_count
    useful &= draws >= _MOST_OF_THE_TIME * by_radius.sum()
    if not (savings := useful * draws * (mesh.triangle_count - needed)).any():
        return None
    best = savings.argmax()
    return LevelOfDetail(int(needed[best]), float(RADIUS_BINS[best]), int(draws[best]))


def enough_up_close(
    scene: Scene, copies: I64, parts: Sequence[Part], eyes: F64, walk: Walk, size: Size
) -> int | None:
    """The triangles that those parts need from the nearest of the `eyes`, in a picture of that
    `size`, if that is far fewer than they have."""
    corners, area = _surface_samples(parts)
    if not area:
        return None
    # Each sample stands for the same share of the surface, whatever its own size.
    scales = area / _TRIANGLES / _areas(corners)
    half_height = scene.lens.half_height(1)
    focal_length = size[1] / 2 / half_height
    # Perspective enlarges an area by this factor in the corner of the picture.
    stretch = (1 + (half_height * math.hypot(*size) / size[1]) ** 2) ** 1.5
    both_sides = any(part.material.double_sided for part in parts)
    gaps = np.array([_distances(scene.centers[[n]], eyes, walk).min() for n in copies.tolist()])
    most = 0.0
    for index in copies[np.argsort(-scene.radii[copies] / gaps, kind="stable")[:_COPIES]].tolist():
        matrix = scene.matrices[index]
        placed = corners @ matrix[:, :3].T + matrix[:, 3]
        distances = _distances(placed.mean(axis=1), eyes, walk).min(axis=1)
        # Every triangle is taken to face the eye, from its own nearest place. That overestimates
        # a rounded shape, but a flat one covers still more in the corner of the picture.
        head_on = float((scales * _areas(placed) * (focal_length / distances) ** 2).sum())
        most = max(most, head_on * max(stretch * _facing_share(placed, both_sides=both_sides), 1))
    needed = int(_round_up(np.array(most)))
    return needed if _LEAST_REDUCTION * needed <= sum(len(p.triangles) for p in parts) else None


def _surface_samples(parts: Sequence[Part]) -> tuple[F64, float]:
    """The (K, 3, 3) corners of triangles that are picked in proportion to their area, and the area
    of the whole surface."""
    corners = np.concatenate([part.positions[part.triangles] for part in parts])
    areas = _areas(corners).cumsum()
    picks = np.searchsorted(areas, (np.arange(_TRIANGLES) + 0.5) / _TRIANGLES * areas[-1])
    return corners[picks], float(areas[-1])


def _facing_share(samples: F64, *, both_sides: bool) -> float:
    """The largest projected area of a surface, as a fraction of its own area. It is 1 for a flat
    sheet, and for a sphere a quarter, or a half with `both_sides`."""
    a, b, c = samples.swapaxes(0, 1)
    normals = np.cross(b - a, c - a) / np.maximum(2 * _areas(samples), 1e-300)[:, None]
    # The directions that are tried are the samples' own normals, and the axes.
    cosines = normals @ np.vstack([normals, np.eye(3), -np.eye(3)]).T
    return float((np.abs(cosines) if both_sides else cosines.clip(0)).mean(axis=0).max())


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
