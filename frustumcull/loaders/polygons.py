"""Polygons to triangles. A polygon of n corners always gives n − 2, with its own winding."""

import mapbox_earcut
import numpy as np

from frustumcull.arrays import F64, I64
from frustumcull.limits import MAX_CONCAVE_CORNERS, MAX_TRIANGLES, check_limit

_BLOCK_CORNERS = 1 << 16
# A concavity smaller than this fraction of the polygon's area is treated as rounding error.
_STRAIGHT = 1e-9


def triangle_faces(sizes: I64) -> I64:
    """For each triangle that `triangulate` gives, the number of its polygon."""
    return np.repeat(np.arange(len(sizes)), np.maximum(sizes - 2, 0))


def triangulate(positions: F64, corners: I64, sizes: I64) -> I64:
    """(T, 3) places in `corners`, polygon by polygon.

    `corners` (C,) holds every polygon's valid indices into the finite `positions`, end to end, and
    `sizes` (P,) says how many each has. Polygons of fewer than three give nothing.
    """
    yields = np.maximum(sizes - 2, 0)
    check_limit(int(yields.sum()), MAX_TRIANGLES, "stored triangles")
    if (sizes == 3).all():
        return np.arange(len(corners)).reshape(-1, 3)
    first_corners, first_triangles = np.cumsum(sizes) - sizes, np.cumsum(yields) - yields
    triangles = np.empty((yields.sum(), 3), np.int64)
    for size in np.unique(sizes[sizes >= 3]).tolist():
        alike = np.flatnonzero(sizes == size)
        step = max(1, _BLOCK_CORNERS // size)
        for start in range(0, len(alike), step):
            some = alike[start : start + step, None]
            local = _split(positions[corners[first_corners[some] + np.arange(size)]])
            rows = first_triangles[some] + np.arange(size - 2)
            triangles[rows] = local + first_corners[some, None]
    return triangles


def triangulate_with_holes(points: F64, sizes: I64) -> I64:
    """(T, 3) rows of `points`, which holds an outline and then its holes, with those `sizes`."""
    check_limit(len(points), MAX_CONCAVE_CORNERS, "corners in one concave polygon")
    if sizes[0] < 3:
        return np.empty((0, 3), np.int64)
    points = points - points[0]
    normal = np.cross(points[: sizes[0] - 1], points[1 : sizes[0]]).sum(axis=0)
    return _clip_ears(points, normal, sizes[sizes > 0].cumsum())


def _split(polygons: F64) -> I64:
    """(P, n − 2, 3) corner numbers for (P, n, 3) polygons."""
    count, size = polygons.shape[:2]
    spokes = np.arange(1, size - 1)
    fan = np.stack([np.zeros_like(spokes), spokes, spokes + 1], axis=1)
    result = np.tile(fan, (count, 1, 1))
    if size == 3:
        return result
    polygons = polygons - polygons[:, :1]
    fan_normals = np.cross(polygons[:, 1:-1], polygons[:, 2:])
    normals = fan_normals.sum(axis=1)
    # A triangle fan covers the polygon exactly if none of its triangles faces backwards.
    facing = np.einsum("pki,pi->pk", fan_normals, normals)
    folded = np.flatnonzero(facing.min(axis=1) < -_STRAIGHT * facing.sum(axis=1))
    if size == 4:
        result[folded] = (fan + 1) % 4
    elif len(folded):
        check_limit(size, MAX_CONCAVE_CORNERS, "corners in one concave polygon")
        for index in folded:
            ears = _clip_ears(polygons[index], normals[index], np.array([size]))[: size - 2]
            # Earcut drops collinear corners. Degenerate triangles make up the count.
            result[index] = np.pad(ears, ((0, size - 2 - len(ears)), (0, 0)))
    return result


def _clip_ears(polygon: F64, normal: F64, ring_ends: I64) -> I64:
    axis = int(np.abs(normal).argmax())
    across = [(axis + 1) % 3, (axis + 2) % 3]
    flat = np.ascontiguousarray(polygon[:, across if normal[axis] > 0 else across[::-1]])
    ears = mapbox_earcut.triangulate_float64(flat, ring_ends.astype(np.uint32)).reshape(-1, 3)
    u, v = (flat[ears[:, 1:]] - flat[ears[:, :1]]).transpose(1, 2, 0)
    clockwise = (u[0] * v[1] - u[1] * v[0]).sum() < 0
    return np.asarray(ears[:, ::-1] if clockwise else ears, np.int64)
