"""Occlusion queries: whether any of an oriented box lies in front of an exact depth buffer.

A box is convex in window space too, so in each pixel it fills one interval of nearness. Each of its
six planes bounds that interval from one side, by a linear function of the pixel's position.
"""

import math
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F32, F64, I32
from frustumcull.camera.view import View
from frustumcull.culling.occlusion.pyramid import pixel_range
from frustumcull.geometry.placement import Row, row_of
from frustumcull.jit.kernels import inlined, unlocked, wide
from frustumcull.jit.readonly import read_only
from frustumcull.jit.simd import borrowed
from frustumcull.jit.vectors import Vector, cross, dot, scaled
from frustumcull.visibility.exact.rasterizer import Target, relative_rows

# Boxes grow by this fraction of their size, and stored depths by a few float32 steps, so that a
# flat wall does not occlude its own box.
_PADDING, _DEPTH_SLACK = 1e-5, 2.0**-21
# A box that is narrower than this many pixels may slip between their centres, so it is tested as
# its screen rectangle at its nearest depth.
_NARROW = 3

_Axes = tuple[Vector, Vector, Vector]


class _Query(NamedTuple):
    """The view, relative to its eye, and scratch arrays."""

    eye: F64
    planes: F64  # (6, 4)
    to_window: F64  # (4, 4), to (x·w, y·w, nearness·w, w)
    from_window: F64
    nearest: float  # the nearness of the near plane
    nearness: F32
    sides: F64  # (6, 4): a box's planes in window space
    interval: F64  # (2, width): the least and greatest nearness in each pixel of a row


def query_boxes(view: View, target: Target, matrices: F64, owners: I32, boxes: F64) -> I32:
    """For each box, the flat index of a pixel in which it shows, or −1.

    `boxes` is (K, 6): a centre and half-extents, which are placed by `matrices[owners]`.
    """
    rows, found = relative_rows(view)[:4], np.empty(len(owners), np.int32)
    planes = np.minimum(view.relative_planes, 1e300)
    nearest = 1 / view.near if view.perspective else -view.near
    scratch = np.empty((6, 4)), np.empty((2, view.size[0]))
    inverse = np.asarray(np.linalg.inv(rows), np.float64)
    query = _Query(view.eye.copy(), planes, rows, inverse, nearest, target.nearness, *scratch)
    _query(query, read_only(matrices), owners.astype(np.int32), boxes.astype(np.float64), found)
    return found


@inlined
def _normal(row: Row) -> Vector:
    return row[0], row[1], row[2]


@inlined
def _at_corner(row: Row, center: Vector, axes: _Axes, corner: int) -> float:
    value = dot(_normal(row), center) + row[3]
    for axis in range(3):
        value += (1 - 2 * (corner >> axis & 1)) * dot(_normal(row), axes[axis])
    return value


@unlocked
def _query(query: _Query, matrices: F64, owners: I32, boxes: F64, found: I32) -> None:
    query, matrices, boxes = borrowed((query, matrices, boxes))
    for k in range(len(owners)):
        matrix, eye = matrices[owners[k]], query.eye
        x, y, z = row_of(matrix, wide(0)), row_of(matrix, wide(1)), row_of(matrix, wide(2))
        local = boxes[k, 0], boxes[k, 1], boxes[k, 2]
        center = (
            dot(_normal(x), local) + (x[3] - eye[0]),
            dot(_normal(y), local) + (y[3] - eye[1]),
            dot(_normal(z), local) + (z[3] - eye[2]),
        )
        padding = _PADDING * (boxes[k, 3] + boxes[k, 4] + boxes[k, 5])
        axes = (
            scaled((x[0], y[0], z[0]), boxes[k, 3] + padding),
            scaled((x[1], y[1], z[1]), boxes[k, 4] + padding),
            scaled((x[2], y[2], z[2]), boxes[k, 5] + padding),
        )
        inside = True
        for number in range(6):
            plane = row_of(query.planes, wide(number))
            reach = dot(_normal(plane), center) + plane[3]
            for axis in range(3):
                reach += abs(dot(_normal(plane), axes[axis]))
            inside &= reach >= 0
        found[k] = _showing_pixel(query, center, axes) if inside else -1


@inlined
def _showing_pixel(query: _Query, center: Vector, axes: _Axes) -> int:
    height, width = query.nearness.shape
    left = top = math.inf
    right = bottom = nearest = -math.inf
    for corner in range(8):
        w = _at_corner(row_of(query.to_window, wide(3)), center, axes, corner)
        if w <= 0:  # The box reaches behind the eye, so it may be anywhere in the picture.
            left = top = -math.inf
            right = bottom = nearest = math.inf
            break
        x = _at_corner(row_of(query.to_window, wide(0)), center, axes, corner) / w
        y = _at_corner(row_of(query.to_window, wide(1)), center, axes, corner) / w
        value = _at_corner(row_of(query.to_window, wide(2)), center, axes, corner) / w
        left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
        nearest = max(nearest, value)
    (x0, x1), (y0, y1) = pixel_range(left, right, width), pixel_range(top, bottom, height)
    narrow = min(right - left, bottom - top) < _NARROW
    if not narrow:
        _find_sides(query, center, axes)
    least, greatest = query.interval[0, x0 : x1 + 1], query.interval[1, x0 : x1 + 1]
    for row in range(y0, y1 + 1):
        stored, open_pixels = query.nearness[row, x0 : x1 + 1], 0
        for k in range(len(stored)):
            least[k] = stored[k] - _DEPTH_SLACK * abs(stored[k])
            greatest[k] = nearest if narrow else query.nearest
            open_pixels += least[k] <= nearest
        if not open_pixels:
            continue
        for side in range(0 if narrow else 6):
            a, b, c, d = row_of(query.sides, wide(side))
            inverse = -1 / (c if abs(c) > 1e-100 else 1e-100)
            slope, offset = a * inverse, (a * (x0 + 0.5) + b * (row + 0.5) + d) * inverse
            for k in range(len(stored) if inverse < 0 else 0):
                bound = slope * np.int32(k) + offset
                least[k] = bound if bound > least[k] else least[k]
            for k in range(len(stored) if inverse > 0 else 0):
                bound = slope * np.int32(k) + offset
                greatest[k] = bound if bound < greatest[k] else greatest[k]
        for k in range(len(stored)):
            if least[k] <= greatest[k]:
                return wide(row * width + x0 + k)
    return wide(-1)


@inlined
def _find_sides(query: _Query, center: Vector, axes: _Axes) -> None:
    """Fill in `sides`. Each plane is positive inside the box."""
    for side in range(6):
        axis, back = side >> 1, query.from_window
        normal = scaled(cross(axes[(axis + 1) % 3], axes[(axis + 2) % 3]), 1.0 - 2 * (side & 1))
        offset = abs(dot(normal, axes[axis])) - dot(normal, center)
        for k in range(4):
            query.sides[side, k] = dot(normal, (back[0, k], back[1, k], back[2, k]))
            query.sides[side, k] += offset * back[3, k]
