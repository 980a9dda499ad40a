"""Building hierarchical levels of detail (LODs) for the branches of each submesh's cluster tree.

The idea is from J. H. Clark, "Hierarchical Geometric Models for Visible Surface Algorithms" (1976).
A branch's LOD is made by joining its two children's LODs and simplifying them with the branch's
boundary locked, so neighbouring branches can be drawn at different LODs with no crack between them.
The root gets a chain of ever coarser LODs.

The mesh's own open borders are locked too, because another object may meet it there. That limits
how coarse a LOD can be, so an open mesh gets a second, short chain of coarse LODs that simplify its
borders as well. Those are marked, and are disabled for a mesh that does meet another.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from frustumcull.arrays import F32, F64, I32, I64, Mask
from frustumcull.geometry.adjacency import on_open_border
from frustumcull.geometry.clusters import COUNT, FIRST, SKIP
from frustumcull.geometry.distance import TriangleTree, hausdorff
from frustumcull.geometry.lod.simplify import (
    COLOR_ERROR,
    DISTANCE_ERROR,
    Triangles,
    Vertices,
    simplify,
)

# The triangles in the smallest branch that gets a LOD. A smaller one would be mostly boundary.
SMALLEST_BRANCH = 1024
# A LOD is kept if it has at most this fraction of the triangles of the next finer one.
_WORTH_KEEPING = 0.7
# A branch keeps this many triangles for each locked point. With fewer, the error rises steeply.
_TRIANGLES_PER_LOCKED_POINT = 2.5
# The second chain starts once a submesh has fewer triangles than this for each open border point.
_TRIANGLES_PER_BORDER_POINT = 8
_WHOLE_SUBMESH = 1 << 31
_MIN_TRIANGLES = 4
# The budget for measuring Hausdorff distances, in tests of about 15 ns: a fixed part, and a part
# for each triangle of the scene.
_TEST_BUDGET, _TEST_BUDGET_PER_TRIANGLE = 60_000_000, 100
# One LOD may use this many tests for each original triangle, and is charged a fixed cost of setup.
_LOD_TESTS_PER_TRIANGLE, _SETUP_TESTS = 1500, 5000
# The accumulated collapse error rarely exceeds the measured distance by more than this factor.
_MAX_OVERESTIMATE = 5
_CACHED_TREES = 8


class Lods(NamedTuple):
    """Each LOD replaces all the triangles of one node."""

    nodes: I64  # (L,)
    distances: F64  # (L,): an upper bound on the Hausdorff distance from the original triangles
    color_errors: F64  # (L,): see `simplify`
    moves_border: Mask  # (L,): whether it was simplified with the mesh's open borders unlocked
    starts: I64  # (L + 1,) into `triangles`
    triangles: I32  # (T, 3)
    sources: I32  # (T,): the original triangle that each one descends from

    @property
    def errors(self) -> F64:
        """What LOD selection compares with the allowed error, in the mesh's units."""
        return np.maximum(self.distances, self.color_errors)


def weld(positions: F32, meshes: I64, attributes: F32) -> tuple[I32, I32]:
    """Returns two numbers for each vertex. The first is its point, which all of a mesh's vertices
    at one position share. The second is the first vertex at that point with equal `attributes`."""
    bits = (np.hstack([positions, attributes]) + np.float32(0)).view(np.uint32).astype(np.uint64)
    mix = np.random.default_rng(0).integers(1 << 63, size=attributes.shape[1], dtype=np.uint64)
    keys = (
        bits[:, 3:] @ (2 * mix + 1),
        bits[:, 0] << 32 | bits[:, 1],
        meshes.astype(np.uint64) << 32 | bits[:, 2],
    )
    order = np.lexsort(keys)
    new_point = np.ones(len(order), np.bool_)
    new_point[1:] = (np.diff(keys[1][order]) != 0) | (np.diff(keys[2][order]) != 0)
    new_vertex = new_point.copy()
    new_vertex[1:] |= np.diff(keys[0][order]) != 0
    points, welded = np.empty((2, len(order)), np.int32)
    points[order] = new_point.cumsum() - 1
    welded[order] = order[new_vertex][new_vertex.cumsum() - 1]
    return points, welded


def build_lods(
    vertices: Vertices,
    triangles: I32,
    nodes: I32,
    roots: I64,
    wanted: Mask,
    progress: Callable[[float], None],
) -> tuple[Lods, Mask]:
    """Returns the LODs of the `wanted` submeshes, and which points are on an open border.

    `roots` has each submesh's root node. Together they must hold all the `triangles`, in order.
    Points that two submeshes share never move.
    """
    firsts, sizes = nodes[roots, FIRST].astype(np.int64), nodes[roots, COUNT].astype(np.int64)
    submeshes, count = np.arange(len(roots)).repeat(sizes), int(vertices.points.max(initial=-1)) + 1
    points = vertices.points[triangles]
    pinned, on_border = _shared(points, submeshes, count), on_open_border(points, count)
    point_submeshes = np.zeros(count, np.int64)
    point_submeshes[points] = submeshes[:, None]
    border_sizes = np.bincount(point_submeshes[on_border & ~pinned], minlength=len(roots))
    fork_below = _TRIANGLES_PER_BORDER_POINT * border_sizes

    a, b, c = points.T
    sources = np.flatnonzero(wanted[submeshes] & (a != b) & (b != c) & (c != a)).astype(np.int32)
    keys = nodes[:, FIRST].astype(np.int64) << 32 | nodes[:, COUNT]
    by_key = np.argsort(keys)
    # The columns of `Lods`, with sizes in place of starts. The empty first entry sets their types.
    found = [(roots[:0], np.empty((0, 2)), wanted[:0], sizes[:0], triangles[:0], sources[:0])]
    # The triangles that each submesh's second chain starts from.
    forks = [Triangles(triangles[:0], np.empty((0, 2)), sources[:0])]

    def build(left: Triangles, span: int, *, moves_border: bool) -> None:
        """Each round halves every branch of `span` original triangles, then doubles the span."""
        always_locked = pinned if moves_border else pinned | on_border
        report = (lambda n: None) if moves_border else lambda n: progress(1 - n / len(sources))
        # The size of each branch's coarsest LOD so far is the sum of this over the branch.
        coarsest = np.bincount(left.sources, minlength=len(triangles))
        while len(left.sources):
            owner = submeshes[left.sources]
            begins = firsts[owner] + (left.sources - firsts[owner]) // span * span
            opening = np.diff(begins, prepend=-1) != 0
            groups, begins, owner = opening.cumsum() - 1, begins[opening], owner[opening]
            ends = np.minimum(begins + span, firsts[owner] + sizes[owner])
            is_root, before = ends - begins == sizes[owner], np.bincount(groups)
            forking = is_root & (before < fork_below[owner])
            forks.append(left.where(forking[groups]))
            fork_below[owner[forking]] = 0

            points = vertices.points[left.corners]
            locked = always_locked | _shared(points, groups, count)
            boundary = np.bincount(groups, locked[points].sum(axis=1)) / 3
            targets = np.maximum(before // 2, _TRIANGLES_PER_LOCKED_POINT * boundary * ~is_root)
            targets = np.maximum(np.maximum(targets, boundary), _MIN_TRIANGLES).astype(np.int64)
            # A short branch at the end of a submesh got its LOD in an earlier round.
            due = is_root | (2 * (ends - begins) > span)
            targets = np.where(due, targets, before)
            left, groups = simplify(vertices, left, groups, targets, locked, report)

            after, sums = np.bincount(groups), np.concatenate([[0], coarsest.cumsum()])
            kept = due & (after <= _WORTH_KEEPING * (sums[ends] - sums[begins]))
            errors = np.maximum.reduceat(left.errors, after.cumsum() - after)
            branches = by_key[np.searchsorted(keys, begins << 32 | ends - begins, sorter=by_key)]
            by_lod = branches[kept], errors[kept], np.full(kept.sum(), moves_border), after[kept]
            found.append((*by_lod, left.corners[kept[groups]], left.sources[kept[groups]]))
            edges = np.bincount(begins[kept], minlength=len(sums))
            edges -= np.bincount(ends[kept], minlength=len(sums))
            coarsest[edges.cumsum()[:-1] > 0] = 0
            coarsest[begins[kept]] = after[kept]
            finished = is_root & (after > 0.9 * before)
            left, span = left.where(~finished[groups]), min(2 * span, _WHOLE_SUBMESH)

    originals = Triangles(triangles[sources], np.zeros((len(sources), 2)), sources)
    build(originals, SMALLEST_BRANCH, moves_border=False)
    forked = Triangles._make(map(np.concatenate, zip(*forks, strict=True)))
    order = np.argsort(forked.sources)
    build(Triangles._make(array[order] for array in forked), _WHOLE_SUBMESH, moves_border=True)

    columns: Any = zip(*found, strict=True)
    branches, errors, moves_border, after, corners, kept_sources = map(np.concatenate, columns)
    both = errors[:, DISTANCE_ERROR], errors[:, COLOR_ERROR]
    starts = np.concatenate([[0], after.cumsum()])
    return Lods(branches, *both, moves_border, starts, corners, kept_sources), on_border


def tighten_distances(lods: Lods, positions: F32, triangles: I32, nodes: I32, copies: I64) -> None:
    """Measure the Hausdorff distances of instanced meshes' LODs, which summed errors overestimate.

    `copies` has each node's number of instances. LODs with the fewest triangles per instance are
    measured first, until a budget in proportion to the rest of the build runs out.
    """

    def tree_of(corners: I32) -> TriangleTree:
        return TriangleTree.of(positions.take(corners, axis=0).astype(np.float64))

    @lru_cache(_CACHED_TREES)
    def original(node: int) -> TriangleTree:
        return tree_of(triangles[nodes[node, FIRST] :][: nodes[node, COUNT]])

    chosen = np.flatnonzero((copies[lods.nodes] > 1) & (lods.distances > lods.color_errors))
    costs = np.diff(lods.starts)[chosen] / copies[lods.nodes[chosen]]
    budget = _TEST_BUDGET + _TEST_BUDGET_PER_TRIANGLE * len(triangles)
    for lod in chosen[np.argsort(costs, kind="stable")].tolist():
        node, summed = int(lods.nodes[lod]), lods.distances[lod]
        allowed = min(budget, _LOD_TESTS_PER_TRIANGLE * int(nodes[node, COUNT]))
        if allowed <= 0:
            break
        simplified = tree_of(lods.triangles[lods.starts[lod] : lods.starts[lod + 1]])
        measured, left = hausdorff(original(node), simplified, summed / _MAX_OVERESTIMATE, allowed)
        lods.distances[lod] = min(summed, measured)
        budget -= allowed - left + _SETUP_TESTS


def _shared(points: I32, groups: I64, count: int) -> Mask:
    """Which of `count` points are used by triangles of more than one group. `points` is (T, 3)."""
    seen, shared = np.empty(count, np.int64), np.zeros(count, np.bool_)
    seen[points] = groups[:, None]
    shared[points[seen[points] != groups[:, None]]] = True
    return shared


class LodTree(NamedTuple):
    """A `Geometry`'s nodes, with each branch preceded by a node for each LOD, coarsest first.

    An original node's error is 0 if it can be drawn as it is, and infinite if there are LODs below
    it, so that a traversal must descend. `parents` has the nearest LOD above each node, or −1.
    """

    nodes: I32
    originals: I64  # for each node, the geometry's node that it stands for
    errors: F32
    parents: I32
    moved: I64  # the new number of each of the geometry's nodes or its first LOD, then the total
    lod_nodes: I64  # for each LOD, its node in this tree
    ranks: I64  # for each LOD, one more than the highest rank of any LOD below it


def lod_tree(nodes: I32, lods: Lods, first_triangle: int) -> LodTree:
    """`first_triangle` is the number that the LODs' first triangle will have."""
    counts = np.bincount(lods.nodes, minlength=len(nodes))
    moved = np.concatenate([[0], (counts + 1).cumsum()])
    originals = np.arange(len(nodes)).repeat(counts + 1)
    result = nodes[originals]
    result[:, SKIP] = moved[result[:, SKIP]]
    below = np.concatenate([[0], counts.cumsum()])
    errors = np.where(below[nodes[:, SKIP]] > below[1:], np.inf, 0).astype(np.float32)[originals]
    order = np.lexsort((np.diff(lods.starts), lods.nodes))
    rows = np.arange(len(order)) + lods.nodes[order]
    result[rows, FIRST] = first_triangle + lods.starts[order]
    result[rows, COUNT] = np.diff(lods.starts)[order]
    # Round up. Even a flat surface gets an error above 0, which is what marks a node as a LOD.
    errors[rows] = np.maximum(lods.errors[order] * (1 + 1e-6), 1e-37)
    parents = np.full(len(result), -1, np.int32)
    for row, skip in zip(rows.tolist(), result[rows, SKIP].tolist(), strict=True):
        parents[row + 1 : skip] = row
    heights, lod_nodes = np.ones(len(result) + 1, np.int64), np.empty_like(rows)
    for row in rows[::-1].tolist():
        heights[parents[row]] = max(heights[parents[row]], heights[row] + 1)
    lod_nodes[order] = rows
    return LodTree(result, originals, errors, parents, moved, lod_nodes, heights[lod_nodes])
