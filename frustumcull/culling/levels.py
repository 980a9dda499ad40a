"""Levels of detail for the branches of each submesh's tree (J. H. Clark, 1976).

A branch's level is its two children's, joined and simplified with its border held still. So any cut
through the tree is a surface with no cracks. Above the root, the levels go on in a chain.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from frustumcull.arrays import F32, F64, I32, I64, Mask
from frustumcull.culling.clusters import COUNT, FIRST, SKIP
from frustumcull.culling.distance import Surface, hausdorff
from frustumcull.culling.simplify import Triangles, Vertices, simplify

# The smallest branches to get a level. Any smaller, and their borders would be most of them.
SMALLEST_BRANCH = 1024
# A level is kept if it has at most this share of the triangles of the next finer one.
_WORTH_KEEPING = 0.7
# A branch keeps this many triangles for each point of its border, or the error would soar.
_TRIANGLES_A_BORDER_POINT = 2.5
_FEWEST_TRIANGLES = 4
# Direct measurement makes this many tests of about 15 ns, and more for each triangle of the scene.
_TESTS, _TESTS_A_TRIANGLE = 60_000_000, 100
# One level may take this many for each triangle that it stands for. Setting it up costs some too.
_TESTS_A_LEVEL, _TESTS_A_CALL = 1500, 5000
# A sum is seldom more than this many times the truth.
_MOST_GAIN = 5
_KEPT_SURFACES = 8


class Levels(NamedTuple):
    """Each level stands for all the triangles of one node. A node's go from fine to coarse."""

    nodes: I64  # (L,)
    errors: F64  # (L,): at least the distance between the two surfaces, both ways
    starts: I64  # (L + 1,) into `triangles`
    triangles: I32  # (T, 3)
    sources: I32  # (T,): the original triangle that each is what is left of


def weld(positions: F32, meshes: I64, attributes: F32) -> tuple[I32, I32]:
    """For each vertex: its point, which is shared by those of its mesh at the same place; and the
    first vertex that also has the same `attributes`."""
    bits = (np.hstack([positions, attributes]) + np.float32(0)).view(np.uint32).astype(np.uint64)
    mix = np.random.default_rng(0).integers(1 << 63, size=attributes.shape[1], dtype=np.uint64)
    keys = (
        bits[:, 3:] @ (2 * mix + 1),
        bits[:, 0] << 32 | bits[:, 1],
        meshes.astype(np.uint64) << 32 | bits[:, 2],
    )
    order = np.lexsort(keys)
    moved = np.ones(len(order), np.bool_)
    moved[1:] = (np.diff(keys[1][order]) != 0) | (np.diff(keys[2][order]) != 0)
    changed = moved.copy()
    changed[1:] |= np.diff(keys[0][order]) != 0
    points, twins = np.empty((2, len(order)), np.int32)
    points[order], twins[order] = moved.cumsum() - 1, order[changed][changed.cumsum() - 1]
    return points, twins


def build_levels(
    vertices: Vertices,
    triangles: I32,
    nodes: I32,
    roots: I64,
    wanted: Mask,
    progress: Callable[[float], None] = lambda share: None,
) -> Levels:
    """For the submeshes with those `roots` that are `wanted`. They must hold all the `triangles`,
    in order. Points that submeshes share stay where they are."""
    firsts, sizes = nodes[roots, FIRST].astype(np.int64), nodes[roots, COUNT].astype(np.int64)
    submeshes, count = np.arange(len(roots)).repeat(sizes), int(vertices.points.max(initial=-1)) + 1
    pinned = _shared(vertices.points[triangles], submeshes, count)
    a, b, c = vertices.points[triangles].T
    sources = np.flatnonzero(wanted[submeshes] & (a != b) & (b != c) & (c != a)).astype(np.int32)
    left, total = Triangles(triangles[sources], np.zeros(len(sources)), sources), len(sources)
    # The triangles in the best levels so far, counted at the first triangle of each one's branch.
    finest = np.ones(len(triangles), np.int64)
    keys = nodes[:, FIRST].astype(np.int64) << 32 | nodes[:, COUNT]
    by_key = np.argsort(keys)
    found: list[tuple[I64, F64, I64, I32, I32]] = []
    span = SMALLEST_BRANCH
    while len(left.sources):
        owner = submeshes[left.sources]
        begins = firsts[owner] + (left.sources - firsts[owner]) // span * span
        opening = np.diff(begins, prepend=-1) != 0
        groups, begins, owner = opening.cumsum() - 1, begins[opening], owner[opening]
        ends = np.minimum(begins + span, firsts[owner] + sizes[owner])
        whole, before = ends - begins == sizes[owner], np.bincount(groups)
        points = vertices.points[left.corners]
        fixed = pinned | _shared(points, groups, count)
        border = np.bincount(groups, fixed[points].sum(axis=1)) / 3
        targets = np.maximum(before // 2, _TRIANGLES_A_BORDER_POINT * border * ~whole)
        targets = np.maximum(np.maximum(targets, border), _FEWEST_TRIANGLES).astype(np.int64)
        # What is left over at the end of a submesh is a branch that has had its level already.
        due = whole | (2 * (ends - begins) > span)
        targets = np.where(due, targets, before)
        left, groups = simplify(
            vertices, left, groups, targets, fixed, lambda n: progress(1 - n / total)
        )

        after, sums = np.bincount(groups), np.concatenate([[0], finest.cumsum()])
        kept = due & (after <= _WORTH_KEEPING * (sums[ends] - sums[begins]))
        errors = np.maximum.reduceat(left.errors, after.cumsum() - after)
        branches = by_key[np.searchsorted(keys, begins << 32 | ends - begins, sorter=by_key)]
        rows = kept[groups]
        found.append(
            (branches[kept], errors[kept], after[kept], left.corners[rows], left.sources[rows])
        )
        edges = np.bincount(begins[kept], minlength=len(sums)) - np.bincount(
            ends[kept], minlength=len(sums)
        )
        finest[edges.cumsum()[:-1] > 0] = 0
        finest[begins[kept]] = after[kept]
        going = ~(whole & (after > 0.9 * before))[groups]
        left = Triangles(left.corners[going], left.errors[going], left.sources[going])
        span = min(2 * span, 1 << 31)
    none = np.empty(0, np.int64), np.empty(0), np.empty(0, np.int64), triangles[:0], sources[:0]
    columns: Any = zip(none, *found, strict=True)
    branches, errors, after, corners, sources = map(np.concatenate, columns)
    return Levels(branches, errors, np.concatenate([[0], after.cumsum()]), corners, sources)


def tighten(levels: Levels, positions: F32, triangles: I32, nodes: I32, copies: I64) -> None:
    """Measure the errors of shared meshes' levels directly, since a sum of steps overstates them.

    `copies` has how often each node is placed. The levels that are cheapest for each copy go first,
    for as long as the work is in proportion to the rest of the build.
    """

    def surface(corners: I32) -> Surface:
        return Surface.of(positions.take(corners, axis=0).astype(np.float64))

    @lru_cache(_KEPT_SURFACES)
    def original(node: int) -> Surface:
        return surface(triangles[nodes[node, FIRST] :][: nodes[node, COUNT]])

    shared = np.flatnonzero(copies[levels.nodes] > 1)
    order = shared[
        np.argsort(np.diff(levels.starts)[shared] / copies[levels.nodes[shared]], kind="stable")
    ]
    budget = _TESTS + _TESTS_A_TRIANGLE * len(triangles)
    for level in order.tolist():
        node, error = int(levels.nodes[level]), levels.errors[level]
        allowed = min(budget, _TESTS_A_LEVEL * int(nodes[node, COUNT]))
        if allowed <= 0:
            break
        simplified = surface(levels.triangles[levels.starts[level] : levels.starts[level + 1]])
        measured, left = hausdorff(original(node), simplified, error / _MOST_GAIN, allowed)
        levels.errors[level] = min(error, measured)
        budget -= allowed - left + _TESTS_A_CALL


def _shared(points: I32, groups: I64, count: int) -> Mask:
    """Which of `count` points the (T, 3) `points` have in more than one of the `groups`."""
    seen, shared = np.empty(count, np.int64), np.zeros(count, np.bool_)
    seen[points] = groups[:, None]
    shared[points[seen[points] != groups[:, None]]] = True
    return shared


class DetailTree(NamedTuple):
    """A `Geometry`'s nodes, with a node before each branch for each of its levels, coarsest first.

    A node's error is 0 if it has the original triangles, and infinite if they can be reached only
    through its children. `parents` has the nearest level above each node, or −1.
    """

    nodes: I32
    originals: I64  # which of the geometry's nodes each stands for
    errors: F32
    parents: I32
    moved: I64  # where each of the geometry's nodes, or its first level, now is; then the total
    ranks: I64  # for each level, one more than the most of any level under it


def detail_tree(nodes: I32, levels: Levels, first_triangle: int) -> DetailTree:
    """`first_triangle` is the number that the levels' first triangle will have."""
    counts = np.bincount(levels.nodes, minlength=len(nodes))
    moved = np.concatenate([[0], (counts + 1).cumsum()])
    originals = np.arange(len(nodes)).repeat(counts + 1)
    result = nodes[originals]
    result[:, SKIP] = moved[result[:, SKIP]]
    below = np.concatenate([[0], counts.cumsum()])
    errors = np.where(below[nodes[:, SKIP]] > below[1:], np.inf, 0).astype(np.float32)[originals]
    order = np.lexsort((-np.arange(len(levels.nodes)), levels.nodes))
    rows = np.arange(len(order)) + levels.nodes[order]
    result[rows, FIRST] = first_triangle + levels.starts[order]
    result[rows, COUNT] = np.diff(levels.starts)[order]
    # Rounded up, and above 0 even for a flat surface.
    errors[rows] = np.maximum(levels.errors[order] * (1 + 1e-6), 1e-37)
    parents = np.full(len(result), -1, np.int32)
    for row, skip in zip(rows.tolist(), result[rows, SKIP].tolist(), strict=True):
        parents[row + 1 : skip] = row
    heights, ranks = np.ones(len(result) + 1, np.int64), np.empty(len(rows), np.int64)
    for row in rows[::-1].tolist():
        heights[parents[row]] = max(heights[parents[row]], heights[row] + 1)
    ranks[order] = heights[rows]
    return DetailTree(result, originals, errors, parents, moved, ranks)
