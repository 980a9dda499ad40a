"""Sorting blended triangles from back to front, in an order that does not depend on culling.

Objects are sorted by their centres, and the triangles of one object by their centroids. That is
wrong for some large triangles that lie close together, so each triangle is then moved after any
that it covers. This is Newell's algorithm (M. Newell, R. Newell and T. Sancha, 1972) without its
polygon splitting. Coplanar triangles keep their order in the mesh.
"""

from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F32, F64, I32, I64, U8, Mask
from frustumcull.geometry.clusters import SKIP, Geometry
from frustumcull.geometry.placement import localize
from frustumcull.geometry.ranges import (
    RANGE_COUNT,
    RANGE_FIRST,
    RANGE_OBJECT,
    Objects,
    append_range,
    node_range,
)
from frustumcull.jit.kernels import inlined, kernel, wide
from frustumcull.jit.simd import borrowed
from frustumcull.jit.vectors import Vector
from frustumcull.render.blending.covering import Corners, covers

# An object may use one triangle comparison for this many of its pixels, which costs less than
# shading them. The cap is enough for every pair of 256 triangles.
_PIXELS_PER_COMPARISON = 8
_MAX_COMPARISONS = 1 << 16
# An object with no more triangles than this is sorted by insertion, and any other by radix.
_FEW = 48
_DIGIT_BITS = 8
# The columns of a list of triangles, and those of their bounding rectangles in clip space.
_SUBMESH, _TRIANGLE, _DRAWN = range(3)
_LEFT, _RIGHT, _BOTTOM, _TOP = range(4)


class _Scratch(NamedTuple):
    """Room for sorting one object's T triangles."""

    listed: I32  # (T, 3)
    rectangles: F32  # (T, 4)
    keys: I64  # (2, T): a depth in the high half, and a row of `listed` in the low
    visited: U8  # (T,)
    stack: I32  # (T, 2)
    counts: I32  # for each digit
    to_eye: F64  # (3, 4), from the mesh's space


def far_to_near(
    objects: Objects,
    geometry: Geometry,
    blended: Mask,
    layered: Mask,
    ranges: I32,
    view: F64,
    near: float,
    size: tuple[int, int],
    perspective: bool,
) -> I32:
    """`ranges`, all blended, split and sorted for drawing.

    `blended` marks the submeshes that blend, and `layered` the meshes whose triangles need sorting.
    `view` (3, 4) takes a world-space point to eye space: clip space's x and y, and its depth
    negated. The picture has `size` pixels, and nothing shows at a depth less than `near`.
    """
    owners = ranges[:, RANGE_OBJECT]
    terms = objects.centers[owners] * view[2, :3]
    eye_z = terms[:, 0] + terms[:, 1] + terms[:, 2]
    ranges = ranges.take(np.lexsort((ranges[:, RANGE_FIRST], owners, eye_z)), axis=0)
    if not layered.any():
        return ranges
    # An object's triangles are all ordered, culled ones too, so that culling changes no pixel.
    total, most = _count_triangles(objects, geometry, blended, layered, ranges)
    scratch = _Scratch(
        np.empty((most, 3), np.int32),
        np.empty((most, 4), np.float32),
        np.empty((2, most), np.int64),
        np.empty(most, np.uint8),
        np.empty((most, 2), np.int32),
        np.empty(1 << _DIGIT_BITS, np.int32),
        np.empty((3, 4)),
    )
    result = np.empty((len(ranges) + total, 4), np.int32)
    lens = view, near, size[0] * size[1] / 4, perspective
    return result[
        : _sort_objects(objects, geometry, blended, layered, ranges, *lens, scratch, result)
    ]


@kernel
def _count_triangles(
    objects: Objects, geometry: Geometry, blended: Mask, layered: Mask, ranges: I32
) -> tuple[int, int]:
    """How many triangles the ranges' objects have to sort, in all and at most in one."""
    nodes, mesh_nodes, total, most = geometry.nodes, geometry.mesh_nodes, 0, 0
    for k in range(len(ranges)):
        mesh = objects.mesh_ids[ranges[k, RANGE_OBJECT]]
        if not layered[mesh] or (k and ranges[k - 1, RANGE_OBJECT] == ranges[k, RANGE_OBJECT]):
            continue
        node, own = wide(mesh_nodes[mesh]), 0
        while node < mesh_nodes[mesh + 1]:
            submesh, _, count = node_range(nodes, node)
            node, own = nodes[node, SKIP], own + count * blended[submesh]
        total, most = total + own, max(most, own)
    return total, most


@kernel
def _sort_objects(
    objects: Objects,
    geometry: Geometry,
    blended: Mask,
    layered: Mask,
    ranges: I32,
    view: F64,
    near: float,
    pixels: float,
    perspective: bool,
    scratch: _Scratch,
    result: I32,
) -> int:
    """Copy `ranges` to `result`, with the triangles of each `layered` mesh's objects put in order.
    `pixels` is the pixels per unit area of clip space."""
    objects, geometry, blended, ranges = borrowed((objects, geometry, blended, ranges))
    view, scratch, result = borrowed((view, scratch, result))
    size = k = wide(0)
    while k < len(ranges):
        index, start = wide(ranges[k, RANGE_OBJECT]), k
        mesh, k = wide(objects.mesh_ids[index]), k + 1
        if not layered[mesh]:
            for column in range(4):
                result[size, column] = ranges[start, column]
            size += 1
            continue
        while k < len(ranges) and ranges[k, RANGE_OBJECT] == index:
            k += 1
        localize(objects, geometry.mesh_origins, index, view, 0.0, scratch.to_eye)
        count, area = _list_triangles(
            geometry, blended, mesh, ranges[start:k], near, perspective, scratch
        )
        _sort_keys(scratch.keys, count, scratch.counts)
        budget = area * pixels / _PIXELS_PER_COMPARISON
        lookahead = int(budget if budget < _MAX_COMPARISONS else _MAX_COMPARISONS) // count
        size = _emit(geometry, index, count, lookahead, perspective, scratch, result, size)
    return size


@inlined
def _in_eye_space(positions: F32, vertex: int, to_eye: F64) -> Vector:
    at = np.uint64(vertex)
    x, y, z = positions[at, 0], positions[at, 1], positions[at, 2]
    return (
        to_eye[0, 3] + to_eye[0, 0] * x + to_eye[0, 1] * y + to_eye[0, 2] * z,
        to_eye[1, 3] + to_eye[1, 0] * x + to_eye[1, 1] * y + to_eye[1, 2] * z,
        to_eye[2, 3] + to_eye[2, 0] * x + to_eye[2, 1] * y + to_eye[2, 2] * z,
    )


@inlined
def _corners(positions: F32, triangles: I32, triangle: int, to_eye: F64) -> Corners:
    # Unsigned positions spare numba's test for a negative index.
    at = np.uint64(triangle)
    return (
        _in_eye_space(positions, triangles[at, 0], to_eye),
        _in_eye_space(positions, triangles[at, 1], to_eye),
        _in_eye_space(positions, triangles[at, 2], to_eye),
    )


@inlined
def _rectangle(corners: Corners, perspective: bool) -> tuple[float, float, float, float]:
    """A triangle's bounding rectangle in clip space. It is infinite if the triangle crosses the
    plane of the eye, and empty if it is behind."""
    a, b, c = corners
    p, q, r = (-1 / a[2], -1 / b[2], -1 / c[2]) if perspective else (1.0, 1.0, 1.0)
    if perspective and max(a[2], b[2], c[2]) >= 0:
        reach = np.inf if min(a[2], b[2], c[2]) < 0 else -np.inf
        return -reach, reach, -reach, reach
    xs, ys = (a[0] * p, b[0] * q, c[0] * r), (a[1] * p, b[1] * q, c[1] * r)
    return min(xs), max(xs), min(ys), max(ys)


@kernel
def _list_triangles(
    geometry: Geometry,
    blended: Mask,
    mesh: int,
    ranges: I32,
    near: float,
    perspective: bool,
    scratch: _Scratch,
) -> tuple[int, float]:
    """List a mesh's blended triangles, of which `ranges` are drawn. Returns how many there are,
    and the area of their bounding rectangle."""
    positions, triangles, nodes, _, mesh_nodes, _, _, _, _ = borrowed(geometry)
    listed, rectangles, keys, visited, _, _, to_eye = borrowed(scratch)
    node, size, k = wide(mesh_nodes[mesh]), np.uint64(0), np.uint64(0)
    left = bottom = np.inf
    right = top = -np.inf
    while node < mesh_nodes[mesh + 1]:
        submesh, first, count = node_range(nodes, node)
        node = nodes[node, SKIP]
        for t in range(first, first + count * blended[submesh]):
            drawn = wide(k) < len(ranges) and ranges[k, RANGE_FIRST] <= t
            k += np.uint64(drawn and t + 1 == ranges[k, RANGE_FIRST] + ranges[k, RANGE_COUNT])
            listed[size, _SUBMESH], listed[size, _TRIANGLE], listed[size, _DRAWN] = (
                submesh,
                t,
                drawn,
            )
            a, b, c = corners = _corners(positions, triangles, t, to_eye)
            bounds = _rectangle(corners, perspective)
            for side in range(4):
                rectangles[size, side] = bounds[side]
            left, right = min(left, bounds[_LEFT]), max(right, bounds[_RIGHT])
            bottom, top = min(bottom, bounds[_BOTTOM]), max(top, bounds[_TOP])
            # The bits of a positive float rise with its value.
            depth = -a[2] - b[2] - c[2] - 3 * min(near, 0.0)
            bits = wide(np.float32(depth if depth > 0 else 0.0).view(np.int32))
            keys[0, size], visited[size] = (0x7FFFFFFF - bits) << 32 | wide(size), 0
            size += np.uint64(1)
    return wide(size), (right - left) * (top - bottom)


@kernel
def _sort_keys(keys: I64, count: int, starts: I32) -> None:
    """Sort the first `count` of the first row, whose low halves rise already."""
    old, new = keys[0, :count], keys[1, :count]
    if count <= _FEW:
        for k in range(1, count):
            key, at = old[k], k
            while at and old[at - 1] > key:
                old[at], at = old[at - 1], at - 1
            old[at] = key
        return
    # The number of passes is even, so the keys end in the row that they began in.
    for shift in range(32, 64, _DIGIT_BITS):
        for digit in range(len(starts)):
            starts[digit] = 0
        for key in old:
            starts[np.uint64(key >> shift & (1 << _DIGIT_BITS) - 1)] += 1
        total = 0
        for digit in range(len(starts)):
            starts[digit], total = total, total + starts[digit]
        for key in old:
            bucket = np.uint64(key >> shift & (1 << _DIGIT_BITS) - 1)
            new[np.uint64(starts[bucket])] = key
            starts[bucket] += 1
        old, new = new, old


@kernel
def _emit(
    geometry: Geometry,
    index: int,
    count: int,
    lookahead: int,
    perspective: bool,
    scratch: _Scratch,
    result: I32,
    size: int,
) -> int:
    """Append an object's drawn triangles to the `size` ranges in `result`, in the order of their
    keys, but each after any of the next `lookahead` that it covers. Returns the new size."""
    positions, triangles, result = borrowed((geometry.positions, geometry.triangles, result))
    listed, rectangles, keys, visited, stack, _, to_eye = borrowed(scratch)
    # A depth-first search. Each row of the stack is a place in `keys` and the next to try.
    for root in range(count):
        top, end = 0 if visited[root] else 1, min(count, root + 1 + lookahead)
        stack[0, 0], stack[0, 1] = root, root + 1
        while top:
            level = np.uint64(top - 1)
            row, other = np.uint32(keys[0, np.uint64(stack[level, 0])]), wide(stack[level, 1])
            triangle = wide(listed[row, _TRIANGLE])
            while other < end:
                other_row = np.uint32(keys[0, np.uint64(other)])
                if not visited[np.uint64(other)] and _meet(rectangles, row, other_row):
                    under = wide(listed[other_row, _TRIANGLE])
                    own = _corners(positions, triangles, triangle, to_eye)
                    others = _corners(positions, triangles, under, to_eye)
                    if covers(own, others, under < triangle, perspective):
                        break
                other += 1
            if other < end:
                stack[level, 1], visited[other] = other + 1, 1
                stack[top, 0], stack[top, 1], top = other, root + 1, top + 1
                continue
            top -= 1
            if listed[row, _DRAWN]:
                submesh = wide(listed[row, _SUBMESH])
                size = append_range(result, size, index, submesh, triangle, wide(1))
    return size


@inlined
def _meet(rectangles: F32, a: np.uint32, b: np.uint32) -> bool:
    return bool(
        (rectangles[a, _LEFT] <= rectangles[b, _RIGHT])
        & (rectangles[b, _LEFT] <= rectangles[a, _RIGHT])
        & (rectangles[a, _BOTTOM] <= rectangles[b, _TOP])
        & (rectangles[b, _BOTTOM] <= rectangles[a, _TOP])
    )
