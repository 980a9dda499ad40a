"""Simplifying triangles by collapsing edges, with a proven bound on how far the surface moves.

A vertex is moved onto a neighbour, so no new vertex is made and nothing leaves the old hull. Seen
along a direction in which neither folds, the fans before and after cover the same polygon. The gap
between them is greatest at the vertex or where two edges cross, and is measured there (J. Cohen,
D. Manocha and M. Olano, "Simplifying Polygonal Models Using Successive Mappings", 1997). Each
triangle carries the sum of those gaps, which bounds its distance from the original both ways.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F32, F64, I32, I64, Mask
from frustumcull.culling.jit import inlined, kernel, unlocked, wide
from frustumcull.culling.simd import borrowed
from frustumcull.culling.vectors import Vector, cross, dot, length, minus, scaled

# A vertex with more triangles than this stays. Its neighbours can still move onto it.
_MOST_AROUND = 24
# Each pass tries this share of a group's cheapest collapses, so that dear ones wait their turn.
_TRIED = 0.6
_MOST_PASSES = 8
# The columns of a fan: a triangle, its corner at the vertex, and the next and the last corner.
_TRIANGLE, _OWN, _NEXT, _LAST = range(4)


class Vertices(NamedTuple):
    """Vertices at one place are a *point*. Where they differ in attributes, there is a seam."""

    positions: F32  # (V, 3)
    points: I32  # (V,)
    uvs: F32  # (V, 2)
    colors: F32  # (V, 3)


class Triangles(NamedTuple):
    """Arrays with a row for each triangle."""

    corners: I32  # (T, 3) vertices
    errors: F64  # how far it may be from the original, and the original from it
    sources: I32  # the original triangle that it is what is left of


def simplify(
    vertices: Vertices,
    triangles: Triangles,
    groups: I64,
    targets: I64,
    fixed: Mask,
    progress: Callable[[int], None],
) -> tuple[Triangles, I64]:
    """Bring each group towards its number of `targets`, and return what is left with its groups.

    `groups` has each triangle's. Points marked in `fixed` stay, and must include all that groups
    share. Borders and seams move only along themselves, and by no more than the error.
    `progress` is told how many triangles are left.
    """
    corners, errors, sources = triangles.corners.copy(), triangles.errors.copy(), triangles.sources
    for _ in range(_MOST_PASSES):
        progress(len(corners))
        surplus = np.bincount(groups, minlength=len(targets)) - targets
        # The last few would take many passes.
        surplus[surplus * 16 < targets] = 0
        if surplus.max(initial=0) <= 0:
            break
        points = vertices.points[corners].ravel()
        starts = np.concatenate([[0], np.bincount(points, minlength=len(fixed)).cumsum()])
        around = np.empty(len(points), np.int32)
        _list_corners(points, starts.copy(), around)
        movable = np.flatnonzero(~fixed & (np.diff(starts) > 1))
        owners = groups[around[starts[movable]] // 3]
        movable, owners = movable[surplus[owners] > 0], owners[surplus[owners] > 0]

        mesh = vertices, corners, errors, starts, around
        costs, onto = np.empty(len(movable)), np.empty(len(movable), np.int64)
        _price(mesh, movable, costs, onto, np.empty((_MOST_AROUND, 4), np.int64))
        order = np.argsort(costs)[: np.isfinite(costs).sum()]
        tries = np.ceil(_TRIED * np.bincount(owners[order], minlength=len(targets))).astype(
            np.int64
        )
        kept = np.ones(len(corners), np.bool_)
        choices = movable[order], owners[order], onto[order], costs[order]
        _collapse(mesh, choices, tries, surplus, np.zeros_like(fixed), kept)
        if kept.all():
            break
        corners, errors, sources, groups = corners[kept], errors[kept], sources[kept], groups[kept]
    return Triangles(corners, errors, sources), groups


_Mesh = tuple[Vertices, I32, F64, I64, I32]


@kernel
def _list_corners(points: I32, cursors: I64, around: I32) -> None:
    for corner in range(len(points)):
        around[cursors[points[corner]]] = corner
        cursors[points[corner]] += 1


@inlined
def _at(array: F32, row: int) -> Vector:
    return np.float64(array[row, 0]), np.float64(array[row, 1]), np.float64(array[row, 2])


@unlocked
def _price(mesh: _Mesh, movable: I64, costs: F64, onto: I64, fan: I64) -> None:
    """For each point, a neighbour to move onto, and the error of its triangles afterwards."""
    mesh, fan = borrowed((mesh, fan))
    vertices, corners, errors, starts, around = mesh
    positions, points = vertices.positions, vertices.points
    for k in range(len(movable)):
        first, count = starts[movable[k]], starts[movable[k] + 1] - starts[movable[k]]
        costs[k], before = np.inf, 0.0
        if count > _MOST_AROUND:
            continue
        for i in range(count):
            t, corner = around[first + i] // 3, around[first + i] % 3
            fan[i, _TRIANGLE], fan[i, _OWN] = t, corners[t, corner]
            fan[i, _NEXT], fan[i, _LAST] = (
                corners[t, (corner + 1) % 3],
                corners[t, (corner + 2) % 3],
            )
            before = max(before, errors[t])

        # A border or a seam must pass straight through, by two edges, and the point goes along it.
        special, ends, simple = 0, (wide(-1), wide(-1)), True
        for i in range(count):
            follows = leads = same = 0
            for j in range(count):
                follows += points[fan[j, _LAST]] == points[fan[i, _NEXT]]
                leads += points[fan[j, _NEXT]] == points[fan[i, _LAST]]
                same += (fan[j, _LAST] == fan[i, _NEXT]) & (fan[j, _OWN] == fan[i, _OWN])
            simple &= follows <= 1 and leads <= 1
            if not same:
                special, ends = special + 1, (fan[i, _NEXT], ends[0])
            if not leads:
                special, ends = special + 1, (fan[i, _LAST], ends[0])
        if not simple or (special != 0 and special != 2):
            continue

        # The neighbours are tried in order of a quick guess, until one will do.
        here, floor = _at(positions, fan[0, _OWN]), -1.0
        for _ in range(3):
            best, least = -1, np.inf
            for i in range(2 if special else count):
                target = ends[i] if special else fan[i, _NEXT]
                guess = _guess(positions, fan, count, here, minus(_at(positions, target), here))
                if floor < guess * (1 + i * 1e-9) < least:
                    best, least = target, guess * (1 + i * 1e-9)
            if best < 0:
                break
            other = (ends[0] + ends[1] - best) if special else -1
            if _allowed(mesh, fan, count, best, other):
                costs[k], onto[k] = before + _gap(vertices, fan, count, best, other), points[best]
                break
            floor = least


@inlined
def _normal(positions: F32, fan: I64, i: int, apex: Vector) -> Vector:
    return cross(
        minus(_at(positions, fan[i, _NEXT]), apex), minus(_at(positions, fan[i, _LAST]), apex)
    )


@inlined
def _guess(positions: F32, fan: I64, count: int, here: Vector, step: Vector) -> float:
    """The volume that a step sweeps out, with a little against long steps for flat places."""
    total = 1e-3 * dot(step, step) * length(step)
    for i in range(count):
        total += abs(dot(_normal(positions, fan, wide(i), here), step))
    return total


@kernel
def _allowed(mesh: _Mesh, fan: I64, count: int, target: int, other: int) -> bool:
    """Whether the surface keeps its topology, no triangle flips, and every vertex has a twin."""
    vertices, corners, _, starts, around = mesh
    positions, points = vertices.positions, vertices.points
    here, there, goal = _at(positions, fan[0, _OWN]), _at(positions, target), points[target]
    allowed, shared, vanishing = True, 0, 0
    for i in range(count):
        after, before = points[fan[i, _NEXT]], points[fan[i, _LAST]]
        if after == goal or before == goal:
            third = after + before - goal
            vanishing += 1
            allowed &= other < 0 or third != points[other]
            continue
        old, new = _normal(positions, fan, wide(i), here), _normal(positions, fan, wide(i), there)
        allowed &= dot(old, new) > 0.05 * length(old) * length(new)
        twin = False
        for j in range(count):
            meets = points[fan[j, _NEXT]] == goal or points[fan[j, _LAST]] == goal
            twin |= meets and fan[j, _OWN] == fan[i, _OWN]
        allowed &= twin
    # The two points may have no neighbour in common but the tips of the triangles between them.
    for i in range(count + 1):
        point = points[fan[i, _NEXT]] if i < count else points[other] if other >= 0 else goal
        for j in range(i if i == count else 0):
            point = goal if points[fan[j, _NEXT]] == point else point
        common = False
        for corner in range(starts[goal], starts[goal + 1]):
            t = around[corner] // 3
            for c in range(3):
                common |= points[corners[t, c]] == point
        shared += common and point != goal
    # A tetrahedron is the least that is still a solid.
    solid = other >= 0 or count + starts[goal + 1] - starts[goal] > 6
    return bool(allowed and shared == vanishing and count > vanishing and solid)


@kernel
def _gap(vertices: Vertices, fan: I64, count: int, target: int, other: int) -> float:
    """The most that any part of the fan moves by, or that its texture or colour seems to."""
    positions, points, uvs, colors = vertices
    own, there = fan[0, _OWN], _at(positions, target)
    here = _at(positions, own)
    # Nothing moves farther than the vertex does, which is the answer if the fans fold.
    step, slide = length(minus(there, here)), 0.0
    if other >= 0:
        # First it is put on the line that the border or seam will take.
        line, offset = minus(_at(positions, other), there), minus(here, there)
        along = min(max(dot(offset, line) / dot(line, line), 0.0), 1.0)
        slide = length(minus(offset, scaled(line, along)))
        here = minus(there, scaled(line, -along))
    axis = (0.0, 0.0, 0.0)
    for i in range(count):
        axis = minus(axis, scaled(_normal(positions, fan, wide(i), here), -1.0))
    axis = scaled(axis, 1 / length(axis))
    gap, turn, toward = 0.0, 0.0, minus(there, here)
    look = step if other < 0 else 0.0
    for i in range(count):
        a, b = (
            minus(_at(positions, fan[i, _NEXT]), here),
            minus(_at(positions, fan[i, _LAST]), here),
        )
        flat = dot(a, b) - dot(a, axis) * dot(b, axis)
        wedge = dot(cross(a, b), axis)
        turn += math.atan2(wedge, flat)
        if not wedge > 0:
            gap = np.inf
        if points[fan[i, _NEXT]] == points[target] or points[fan[i, _LAST]] == points[target]:
            continue
        normal = cross(minus(a, toward), minus(b, toward))
        area = dot(normal, axis)
        if not area > 0:
            gap = np.inf
        # The old vertex, if it is under this new triangle.
        u, v = dot(cross(b, toward), axis) / area, dot(cross(toward, a), axis) / area
        if min(min(u, v), 1 - u - v) >= -1e-9:
            gap = max(gap, abs(dot(normal, toward)) / area)
            if other < 0:
                tone = texel = apart = 0.0
                for c in range(3):
                    mixed = u * colors[fan[i, _NEXT], c] + v * colors[fan[i, _LAST], c]
                    tone += abs(mixed + (1 - u - v) * colors[target, c] - colors[own, c])
                for c in range(2):
                    mixed = u * uvs[fan[i, _NEXT], c] + v * uvs[fan[i, _LAST], c]
                    texel += abs(mixed + (1 - u - v) * uvs[target, c] - uvs[own, c])
                    apart += abs(uvs[target, c] - uvs[own, c])
                look = step * max(2 * tone, texel / (apart + 1e-30))
        # Each old edge that crosses this triangle's new edge, from the target to the next corner.
        edge = minus(a, toward)
        for j in range(count):
            spoke = minus(_at(positions, fan[j, _NEXT]), here)
            across = dot(cross(spoke, edge), axis)
            s, t = dot(cross(toward, edge), axis) / across, dot(cross(toward, spoke), axis) / across
            if 0 <= s <= 1 and 0 <= t <= 1:
                gap = max(gap, abs(dot(toward, axis) + t * dot(edge, axis) - s * dot(spoke, axis)))
    folded = not turn < 2.001 * math.pi
    return step if folded else min(max(slide + gap, look), step)


@unlocked
def _collapse(
    mesh: _Mesh,
    choices: tuple[I64, I64, I64, F64],
    tries: I64,
    surplus: I64,
    touched: Mask,
    kept: Mask,
) -> None:
    """Make the collapses in order, but none whose triangles an earlier one has changed."""
    vertices, corners, errors, starts, around = mesh
    movable, owners, onto, costs = choices
    points = vertices.points
    for k in range(len(movable)):
        point, group, goal = movable[k], owners[k], onto[k]
        tries[group] -= 1
        if tries[group] < 0 or surplus[group] <= 0 or touched[point] or touched[goal]:
            continue
        for i in range(starts[point], starts[point + 1]):
            t = around[i] // 3
            for c in range(3):
                touched[points[corners[t, c]]] = True
                if points[corners[t, c]] == goal:
                    kept[t] = False
                    surplus[group] -= 1
        # Each vertex goes to its twin: the one at the goal in a triangle that they shared.
        for i in range(starts[point], starts[point + 1]):
            t, corner = around[i] // 3, around[i] % 3
            own = corners[t, corner]
            for j in range(starts[point], starts[point + 1] if kept[t] else 0):
                gone = around[j] // 3
                for c in range(3):
                    mine = not kept[gone] and corners[gone, around[j] % 3] == own
                    if mine and points[corners[gone, c]] == goal:
                        corners[t, corner], errors[t] = corners[gone, c], costs[k]
