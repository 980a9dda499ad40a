"""An exact rasteriser, which finds the nearest triangle at the middle of each pixel in float64.

It sets triangles up as the occlusion rasteriser does, from homogeneous coordinates, so nothing is
clipped. Each edge bounds a span of every row of pixels, and so do the near and far planes. The two
triangles on an edge compute the same bound and both include it, so no pixel leaks between them.
"""

import math
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F32, F64, I32, I64
from frustumcull.camera.view import View
from frustumcull.culling.occlusion.rasterizer import edge_function, narrowed_span, window_vertex
from frustumcull.geometry.alpha import ALPHA_MODE, DOUBLE_SIDED, OPAQUE, AlphaTable, is_drawn
from frustumcull.geometry.clusters import Geometry
from frustumcull.geometry.placement import box_span, is_mirrored, localize, row_of, values_at
from frustumcull.geometry.ranges import (
    RANGE_COUNT,
    RANGE_FIRST,
    RANGE_OBJECT,
    RANGE_SUBMESH,
    Objects,
)
from frustumcull.jit.kernels import inlined, unlocked, wide
from frustumcull.jit.simd import borrowed
from frustumcull.jit.vectors import scaled

# What `rasterize` does with each pixel that a triangle covers.
KEEP_NEAREST, COUNT_IN_FRONT, COUNT_ALL = range(3)
# In pixels. This closes the seam between two objects, whose shared vertices are rounded apart.
_WIDENING = 1e-7
# The rows of `Target.rows`, after the four of a vertex.
_NEAR, _FAR = 4, 5

_Plane = tuple[float, float, float]


class Target(NamedTuple):
    """The pixels of one view, top row first, and the list of the triangles drawn into them."""

    # (6, 4): from world space to (x·w, y·w, nearness·w, w), and the near and the far plane.
    rows: F64
    facing: float  # 1 if the front faces of an unmirrored object have a positive area, or else −1
    # (H, W): 1 over the distance or, in an orthographic view, minus the distance. An empty pixel
    # is infinitely far.
    nearness: F32
    entries: I32  # (H, W): a row of `listed`
    listed: I32  # (N, 2): an object and a triangle. Row 0 is (−1, −1), for empty pixels.
    # These two are used only for counting: the last object counted in each pixel, and the totals.
    counted: I32  # (H, W)
    counts: I64  # for each object number

    @classmethod
    def empty(cls, view: View) -> "Target":
        rows, (width, height) = relative_rows(view), view.size
        rows[:, 3] -= rows[:, :3] @ view.eye
        listed = np.full((1, 2), -1, np.int32)
        pixels = (
            np.full((height, width), 0 if view.perspective else -np.inf, np.float32),
            np.zeros((height, width), np.int32),
        )
        unused = np.empty((0, 0), np.int32), np.empty(0, np.int64)
        return cls(rows, 1.0 if view.mirrored else -1.0, *pixels, listed, *unused)

    def counting(self, objects: int) -> "Target":
        """The same pixels, ready to count for that many object numbers."""
        counted = np.full_like(self.entries, -1)
        return self._replace(counted=counted, counts=np.zeros(objects, np.int64))


def relative_rows(view: View) -> F64:
    """`Target.rows`, for points that are relative to the eye."""
    x, y, _, w = view.window
    nearness = (0, 0, 0, 1) if view.perspective else (*-view.forward, 0)
    return np.array(
        [x, view.size[1] * w - y, nearness, w, *np.minimum(view.relative_planes[:2], 1e300)]
    )


@inlined
def _weighted(edges: tuple[_Plane, _Plane, _Plane], p: float, q: float, r: float) -> _Plane:
    """A value that is `p`, `q` and `r` at the corners, over w, as a plane in the picture."""
    a, b, c = edges
    x, y = p * a[0] + q * b[0] + r * c[0], p * a[1] + q * b[1] + r * c[1]
    return x, y, p * a[2] + q * b[2] + r * c[2]


@inlined
def _bound(plane: _Plane) -> _Plane:
    """Where a plane is 0 in each row, as x = slope·y + offset, after the side on which it is
    positive: 1 for the right and −1 for the left."""
    a, b, c = plane
    # An edge along a row crosses the others so far away that they are wholly in or out.
    inverse = -1 / (a if abs(a) > 1e-30 * (abs(b) + abs(c)) else 1e-30 * (abs(b) + abs(c)))
    return -math.copysign(1.0, inverse), b * inverse, (c + _WIDENING * (abs(a) + abs(b))) * inverse


@inlined
def _narrowed(start: float, end: float, bound: _Plane, y: float) -> tuple[float, float]:
    """The part of a row's span that is on the positive side of a `_bound`."""
    return narrowed_span(start, end, bound[0], bound[1] * y + bound[2])


@inlined
def _clip_plane(
    local: F64,
    row: int,
    positions: F32,
    corners: tuple[int, int, int],
    edges: tuple[_Plane, _Plane, _Plane],
) -> _Plane:
    """Where, in the picture, a triangle is on the kept side of one of the mesh-space planes."""
    p, q, r = values_at(row_of(local, row), positions, corners)
    return (0.0, 0.0, 1.0) if min(p, min(q, r)) >= 0 else _weighted(edges, p, q, r)


@unlocked
def rasterize(
    objects: Objects,
    geometry: Geometry,
    table: AlphaTable,
    ranges: I32,
    target: Target,
    action: int,
    size: int,
    local: F64,
) -> int:
    """Draw `ranges`, and return how many rows of `target.listed` are in use, up from `size`.

    To count, each object's ranges must be together. `local` (6, 4) is scratch.
    """
    objects, geometry, table, target, local = borrowed((objects, geometry, table, target, local))
    positions, triangles = geometry.positions, geometry.triangles
    _, _, nearness, entries, listed, counted, counts = target
    height, width = nearness.shape
    for k in range(len(ranges)):
        index, submesh = wide(ranges[k, RANGE_OBJECT]), wide(ranges[k, RANGE_SUBMESH])
        localize(objects, geometry.mesh_origins, index, target.rows, 0.0, local)
        facing = -target.facing if is_mirrored(objects.matrices, index) else target.facing
        both_sides = table.materials[submesh, DOUBLE_SIDED]
        opaque = table.materials[submesh, ALPHA_MODE] == OPAQUE
        clipped = False
        for row in (_NEAR, _FAR):
            middle, extent = box_span(
                local, wide(row), geometry.mesh_boxes, wide(objects.mesh_ids[index])
            )
            clipped |= middle < extent
        for t in range(ranges[k, RANGE_FIRST], ranges[k, RANGE_FIRST] + ranges[k, RANGE_COUNT]):
            corners = wide(triangles[t, 0]), wide(triangles[t, 1]), wide(triangles[t, 2])
            p = window_vertex(local, positions, corners[0])
            q = window_vertex(local, positions, corners[1])
            r = window_vertex(local, positions, corners[2])
            # These bounds, like the spans below, are on the middles of pixels.
            left, right, top, bottom = 0.5, width - 0.5, 0.5, height - 0.5
            if min(p[3], min(q[3], r[3])) > 0:
                a, b, c = 1 / p[3], 1 / q[3], 1 / r[3]
                left = max(left, min(p[0] * a, min(q[0] * b, r[0] * c)) - _WIDENING)
                right = min(right, max(p[0] * a, max(q[0] * b, r[0] * c)) + _WIDENING)
                top = max(top, min(p[1] * a, min(q[1] * b, r[1] * c)) - _WIDENING)
                bottom = min(bottom, max(p[1] * a, max(q[1] * b, r[1] * c)) + _WIDENING)
            if not ((np.ceil(left - 0.5) <= right - 0.5) & (np.ceil(top - 0.5) <= bottom - 0.5)):
                continue
            edges = edge_function(q, r), edge_function(r, p), edge_function(p, q)
            area = edges[0][0] * p[0] + edges[0][1] * p[1] + edges[0][2] * p[3]
            if not (area * facing > 0 or (both_sides and area != 0)):
                continue
            # Each edge function is now a barycentric weight over w.
            edges = (
                scaled(edges[0], 1 / area),
                scaled(edges[1], 1 / area),
                scaled(edges[2], 1 / area),
            )
            depth = _weighted(edges, p[2], q[2], r[2])
            near = far = (0.0, 0.0, 1.0)
            if clipped:
                near = _bound(_clip_plane(local, wide(_NEAR), positions, corners, edges))
                far = _bound(_clip_plane(local, wide(_FAR), positions, corners, edges))
            first, second, third = _bound(edges[0]), _bound(edges[1]), _bound(edges[2])
            drawn = False
            for row in range(np.uint64(math.ceil(top - 0.5)), np.uint64(int(bottom - 0.5) + 1)):
                y, start, end = row + 0.5, left, right
                start, end = _narrowed(start, end, first, y)
                start, end = _narrowed(start, end, second, y)
                start, end = _narrowed(start, end, third, y)
                if clipped:
                    start, end = _narrowed(start, end, near, y)
                    start, end = _narrowed(start, end, far, y)
                if not np.ceil(start - 0.5) <= end - 0.5:
                    continue
                columns = range(np.uint64(math.ceil(start - 0.5)), np.uint64(int(end - 0.5) + 1))
                slope, offset = depth[0], depth[0] / 2 + depth[1] * y + depth[2]
                if opaque and action == KEEP_NEAREST:
                    # Entries only go up, so a maximum can replace the conditional store that would
                    # keep this loop from being vectorised.
                    drawn, entry = True, np.int32(size)
                    for column in columns:
                        value = np.float32(slope * np.int32(column) + offset)
                        stored = nearness[row, column]
                        entries[row, column] = max(
                            entries[row, column], entry if value > stored else np.int32(0)
                        )
                        nearness[row, column] = value if value > stored else stored
                    continue
                for column in columns:
                    value = np.float32(slope * column + offset)
                    if action != COUNT_ALL and value < nearness[row, column]:
                        continue
                    if not opaque:
                        x = column + 0.5
                        u = edges[0][0] * x + edges[0][1] * y + edges[0][2]
                        v = edges[1][0] * x + edges[1][1] * y + edges[1][2]
                        w = edges[2][0] * x + edges[2][1] * y + edges[2][2]
                        total = u + v + w
                        if not is_drawn(table, submesh, corners, (u / total, v / total, w / total)):
                            continue
                    drawn = True
                    if action == KEEP_NEAREST:
                        nearness[row, column], entries[row, column] = value, size
                    elif counted[row, column] != index:
                        counted[row, column] = index
                        # An object's opaque part may have been counted in this pixel already.
                        counts[index] += (
                            action == COUNT_ALL or listed[entries[row, column], 0] != index
                        )
            if drawn:
                listed[size, 0], listed[size, 1] = index, t
                size += 1
    return size


@unlocked
def look_up(values: I32, entries: I32, result: I32) -> None:
    """`values[entries]`. NumPy would first widen every index, which takes longer than the rest."""
    for k in range(len(entries)):
        result[k] = values[np.uint32(entries[k])]
