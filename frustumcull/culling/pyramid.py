"""A depth pyramid, and the test of whether a box is hidden behind it.

N. Greene, M. Kass and G. Miller, "Hierarchical Z-Buffer Visibility", 1993. Each texel holds the
farthest depth of the pixels under it, as a uint32 on which `FARTHEST` is the cleared buffer.
"""

import math
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I64, U32, Mask
from frustumcull.culling.jit import inlined, kernel, wide

_Triple = tuple[float, float, float]

FARTHEST = 2**32 - 1

# The shader's float32 error in a position, as a share of the lengths that it adds up.
ROUNDING = 2.0**-21
# Four steps of a 24-bit depth buffer, for the rounding of the depth itself.
DEPTH_MARGIN = 2.0**-22
# Rasterisers snap vertices to a grid, at the coarsest 1/16 of a pixel, so by up to half of that.
PIXEL_MARGIN = 1 / 32

# The columns of `Pyramid.levels`, before the height.
OFFSET, WIDTH = range(2)


class Pyramid(NamedTuple):
    """All levels in one array, rows from the bottom up. Sizes round up, so no edge is lost."""

    texels: U32
    levels: I64  # (L, 3); the last level is one texel
    shift: int  # a texel of level 0 covers 2**shift pixels each way
    width: int  # of the picture, in pixels
    height: int
    stack: I64  # scratch for `box_visible`


def level_table(width: int, height: int, shift: int) -> I64:
    """`Pyramid.levels` for a picture of that size."""
    columns, rows = -(-width >> shift), -(-height >> shift)
    levels = [(0, columns, rows)]
    while columns > 1 or rows > 1:
        offset = levels[-1][OFFSET] + columns * rows
        columns, rows = -(-columns // 2), -(-rows // 2)
        levels.append((offset, columns, rows))
    return np.array(levels, np.int64)


def empty_pyramid(width: int, height: int, shift: int) -> Pyramid:
    """A pyramid that hides nothing. Fill `level(pyramid, 0)`, then call `reduce`."""
    levels = level_table(width, height, shift)
    texels = np.full(levels[-1, OFFSET] + 1, FARTHEST, np.uint32)
    return Pyramid(texels, levels, shift, width, height, np.empty((4 * len(levels), 3), np.int64))


def level(pyramid: Pyramid, number: int) -> U32:
    """A (rows, columns) view of one level."""
    offset, columns, rows = pyramid.levels[number]
    return pyramid.texels[offset : offset + columns * rows].reshape(rows, columns)


def reduce(pyramid: Pyramid) -> None:
    """Work out every level from level 0."""
    for number in range(1, len(pyramid.levels)):
        _halve(level(pyramid, number - 1), level(pyramid, number))


def boxes_visible(pyramid: Pyramid, window: F64, eye: F64, mins: F64, maxs: F64) -> Mask:
    """For world-space boxes (K, 3), whether anything in each could show.

    `window` (4, 4) takes a point relative to `eye` to (x·w, y·w, depth·w, w), with x and y in
    pixels and depth from 0 to 1.
    """
    visible = np.empty(len(mins), np.bool_)
    boxes = np.hstack([(mins + maxs) / 2 - eye, (maxs - mins) / 2])
    _test_boxes(pyramid, window, row_lengths(window), boxes, visible)
    return visible


def row_lengths(window: F64) -> F64:
    """(4,): how far each of `window`'s outputs can move when a point moves by one unit."""
    return np.asarray(np.abs(window[:, :3]).sum(axis=1))


@kernel
def _halve(fine: U32, coarse: U32) -> None:
    rows, columns = fine.shape
    for y in range(len(coarse)):
        lower, upper, out = fine[2 * y], fine[min(2 * y + 1, rows - 1)], coarse[y]
        for x in range(columns // 2):
            out[x] = max(max(lower[2 * x], lower[2 * x + 1]), max(upper[2 * x], upper[2 * x + 1]))
        if columns % 2:
            out[columns // 2] = max(lower[columns - 1], upper[columns - 1])


@kernel
def _test_boxes(pyramid: Pyramid, window: F64, lengths: F64, boxes: F64, visible: Mask) -> None:
    for k in range(len(boxes)):
        center, half = (
            (boxes[k, 0], boxes[k, 1], boxes[k, 2]),
            (boxes[k, 3], boxes[k, 4], boxes[k, 5]),
        )
        span = 0.0
        for axis in range(3):
            span += abs(boxes[k, axis]) + 4 * boxes[k, axis + 3]
        visible[k] = box_visible(pyramid, window, lengths, ROUNDING * span, center, half)


@inlined
def _spread(window: F64, row: int, center: _Triple, half: _Triple) -> tuple[float, ...]:
    """One row of `window` at each of a box's eight corners."""
    a, b, c = window[row, 0], window[row, 1], window[row, 2]
    middle = a * center[0] + b * center[1] + c * center[2] + window[row, 3]
    low, high = middle - a * half[0], middle + a * half[0]
    p, q = b * half[1] + c * half[2], b * half[1] - c * half[2]
    return low - p, low - q, low + q, low + p, high - p, high - q, high + q, high + p


@inlined
def footprint(
    window: F64,
    lengths: F64,
    error: float,
    center: _Triple,
    half: _Triple,
) -> tuple[float, float, float, float, float]:
    """Left, right, bottom and top in pixels, and the nearest depth, of anything in a box.

    `window` takes the box's own space to the window, and the shader may misplace a vertex by
    `error` world units. The depth is 0 or less if the box reaches the near plane.
    """
    left = bottom = nearest = least_w = math.inf
    right = top = -math.inf
    xs, ys = _spread(window, wide(0), center, half), _spread(window, wide(1), center, half)
    zs, ws = _spread(window, wide(2), center, half), _spread(window, wide(3), center, half)
    for corner in range(8):
        w = ws[corner]
        inverse = 1 / w
        column, row, depth = xs[corner] * inverse, ys[corner] * inverse, zs[corner] * inverse
        left, right = min(left, column), max(right, column)
        bottom, top = min(bottom, row), max(top, row)
        nearest, least_w = min(nearest, depth), min(least_w, w)
    if least_w <= 2 * error * lengths[3]:
        return 0.0, 0.0, 0.0, 0.0, 0.0
    error /= least_w
    margin = PIXEL_MARGIN + 2 * error * max(lengths[0], lengths[1])
    nearest -= DEPTH_MARGIN + error * lengths[2]
    return left - margin, right + margin, bottom - margin, top + margin, nearest


@inlined
def _texel_range(low: float, high: float, size: int, shift: int) -> tuple[int, int]:
    """The texels over the pixels whose centres lie from `low` to `high`, or else next to there."""
    first = math.ceil(min(max(low - 0.5, 0.0), size - 1.0))
    last = math.floor(min(max(high - 0.5, 0.0), size - 1.0))
    return min(first, last) >> shift, max(first, last) >> shift


@inlined
def box_visible(
    pyramid: Pyramid,
    window: F64,
    lengths: F64,
    error: float,
    center: _Triple,
    half: _Triple,
) -> bool:
    """False only if every pixel of the box's `footprint` already holds something nearer.

    It starts where the footprint touches at most 2×2 texels, and opens those on its border until
    they are settled, so the answer is as exact as level 0.
    """
    texels, levels, shift, width, height, stack = pyramid
    left, right, bottom, top, nearest = footprint(window, lengths, error, center, half)
    if not nearest > 0:
        return True
    depth = math.floor(min(nearest, 1.0) * FARTHEST)
    x0, x1 = _texel_range(left, right, width, shift)
    y0, y1 = _texel_range(bottom, top, height, shift)
    step = 0
    while (x1 >> step) - (x0 >> step) > 1 or (y1 >> step) - (y0 >> step) > 1:
        step += 1
    waiting, x_from, y_from = 0, x0 >> step, y0 >> step
    while True:
        for y in range(max(y_from, y0 >> step), min(y_from + 1, y1 >> step) + 1):
            for x in range(max(x_from, x0 >> step), min(x_from + 1, x1 >> step) + 1):
                if texels[levels[step, OFFSET] + y * levels[step, WIDTH] + x] >= depth:
                    if (
                        x << step >= x0
                        and (x + 1) << step <= x1 + 1
                        and y << step >= y0
                        and (y + 1) << step <= y1 + 1
                    ):
                        return True
                    stack[waiting, 0], stack[waiting, 1], stack[waiting, 2] = step - 1, 2 * x, 2 * y
                    waiting += 1
        if not waiting:
            return False
        waiting -= 1
        step, x_from, y_from = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2]
