"""An upper bound on the Hausdorff distance between two small sets of triangles.

The distance to one triangle is convex, so over another it is greatest at a corner. Where no one
triangle is near all three corners, the other is split in four.
"""

import math

import numpy as np

from frustumcull.arrays import F64
from frustumcull.culling.jit import inlined, kernel, wide
from frustumcull.culling.vectors import Vector, cross, dot, minus, scaled

# Splitting stops once the bound is within this factor of a distance that was found, or this deep.
_CLOSE_ENOUGH = 1.1
_DEEPEST = 4


def hausdorff(first: F64, second: F64) -> float:
    """For (T, 3, 3) corners. The time is the product of their sizes."""
    stack = np.empty((3 * _DEEPEST + 1, 4, 3))
    one_way = _directed(first, second, 0.0, stack)
    return math.sqrt(max(one_way, _directed(second, first, one_way / _CLOSE_ENOUGH**2, stack)))


@inlined
def _corner(triangles: F64, t: int, i: int) -> Vector:
    return triangles[t, i, 0], triangles[t, i, 1], triangles[t, i, 2]


@kernel
def squared_distance(point: Vector, a: Vector, b: Vector, c: Vector) -> float:
    normal, least, inside = cross(minus(b, a), minus(c, a)), np.inf, True
    for _ in range(3):
        edge, offset = minus(b, a), minus(point, a)
        inside &= dot(cross(edge, offset), normal) > 0
        gap = minus(
            offset, scaled(edge, min(max(dot(offset, edge) / (dot(edge, edge) + 1e-300), 0.0), 1.0))
        )
        least = min(least, dot(gap, gap))
        a, b, c = b, c, a
    return dot(minus(point, a), normal) ** 2 / dot(normal, normal) if inside else least


@kernel
def _directed(first: F64, second: F64, found: float, stack: F64) -> float:
    """The squared bound from `first` to `second`. `stack` rows are three corners and a depth."""
    bound, zero, one, two = 0.0, wide(0), wide(1), wide(2)
    for t in range(len(first)):
        for i in range(9):
            stack[0, i // 3, i % 3] = first[t, i // 3, i % 3]
        stack[0, 3, 0], top = 0, wide(1)
        while top:
            top -= 1
            p, q, r = _corner(stack, top, zero), _corner(stack, top, one), _corner(stack, top, two)
            upper = nearest = np.inf
            for s in range(len(second)):
                a, b, c = _corner(second, s, zero), _corner(second, s, one), _corner(second, s, two)
                most = squared_distance(p, a, b, c)
                nearest = min(nearest, most)
                if most < upper:
                    most = max(most, squared_distance(q, a, b, c))
                    upper = min(upper, max(most, squared_distance(r, a, b, c)))
            found, depth = max(found, nearest), stack[top, 3, 0]
            if upper <= max(found * _CLOSE_ENOUGH**2, bound) or depth == _DEEPEST:
                bound = max(bound, upper)
                continue
            for axis in range(3):
                pq, qr, rp = (
                    (p[axis] + q[axis]) / 2,
                    (q[axis] + r[axis]) / 2,
                    (r[axis] + p[axis]) / 2,
                )
                for k, piece in enumerate(
                    ((pq, qr, rp), (rp, p[axis], pq), (pq, q[axis], qr), (qr, r[axis], rp))
                ):
                    for i in range(3):
                        stack[top + k, i, axis] = piece[i]
                    stack[top + k, 3, 0] = depth + 1
            top += 4
    return bound
