"""An order for points in which neighbours in the list are neighbours in space."""

import numpy as np

from frustumcull.arrays import F32, F64, I32, I64
from frustumcull.culling.jit import kernel
from frustumcull.culling.readonly import read_only
from frustumcull.errors import InputError

# Each split leaves one run waiting, and int32 indices allow at most 31 splits in a row.
_STACK = 40


def spatial_order(points: F32 | F64, starts: I64, leaf_size: int) -> I32:
    """A permutation (N,) of the finite (N, 3) `points` that sorts each segment into a k-d tree.

    `points` may be float32 or float64: the work is done on a float64 copy. `starts` is (S + 1,)
    and rises from 0 to N. Each segment `starts[s]:starts[s + 1]` stays in place. Within it,
    counting from its start, every aligned run of `leaf_size · 2ᵏ` items is one cell of the tree,
    whose splits are across the longest axis. The expected time is N log N for any input.
    """
    count = len(points)
    bounds = np.ascontiguousarray(starts, np.int64)
    if points.shape != (count, 3) or count >= 2**31:
        raise InputError(f"points must have shape (N, 3) with N below 2³¹, not {points.shape}")
    if bounds.ndim != 1 or not len(bounds) or bounds[0] != 0 or bounds[-1] != count:
        raise InputError(f"starts must run from 0 to {count}")
    if (bounds[1:] < bounds[:-1]).any():
        raise InputError("starts must never fall")
    if leaf_size < 1:
        raise InputError(f"leaf_size must be at least 1, not {leaf_size}")
    order = np.arange(count, dtype=np.int32)
    stack = np.empty((_STACK, 2), np.int64)
    _split(np.array(points, np.float64, order="C"), read_only(bounds), int(leaf_size), order, stack)
    return order


@kernel
def _split(points: F64, starts: I64, leaf_size: int, order: I32, stack: I64) -> None:
    seed = 1
    for segment in range(len(starts) - 1):
        stack[0, 0], stack[0, 1] = starts[segment], starts[segment + 1]
        top = 1
        while top:
            top -= 1
            start, end = stack[top, 0], stack[top, 1]
            if end - start <= leaf_size:
                continue
            half = leaf_size
            while 2 * half < end - start:
                half *= 2
            middle = start + half
            axis, longest = 0, 0.0
            for a in range(3):
                low = high = points[start, a]
                for i in range(start, end):
                    low, high = min(low, points[i, a]), max(high, points[i, a])
                if high - low > longest:
                    axis, longest = a, high - low
            left, right = start, end - 1
            while left < right:
                seed = (seed * 48271) % 2147483647
                pivot = points[left + seed % (right - left + 1), axis]
                i, j = left, right
                while i <= j:
                    while points[i, axis] < pivot:
                        i += 1
                    while points[j, axis] > pivot:
                        j -= 1
                    if i <= j:
                        for a in range(3):
                            points[i, a], points[j, a] = points[j, a], points[i, a]
                        order[i], order[j] = order[j], order[i]
                        i, j = i + 1, j - 1
                if j < middle:
                    left = i
                if middle < i:
                    right = j
            stack[top, 1] = middle
            stack[top + 1, 0], stack[top + 1, 1] = middle, end
            top += 2
