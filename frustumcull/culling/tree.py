"""The nodes of the hierarchy: nested boxes, eight children to each, and the walk down them.

Bounds nest, so one test rejects or accepts a whole branch (J. H. Clark, 1976,
doi:10.1145/360349.360354). The tree is implicit: node `i` of one level has nodes `8i` to `8i + 7`
of the next as its children.

A walk is a list of visits. Each is `node << PLANE_BITS | planes`, where `planes` has a bit for
every plane that the node's box still crosses. Its children are tested against those alone.
"""

import numpy as np

from frustumcull.arrays import F64, I64, U8
from frustumcull.culling.jit import kernel
from frustumcull.culling.simd import BOX_LANES, aligned_zeros, box_masks, lowest_bit, prefetch

FANOUT = BOX_LANES
PLANE_BITS = 6
ALL_PLANES = (1 << PLANE_BITS) - 1
# How many visits ahead to ask for memory: about one cache miss's worth of work.
_AHEAD = 6


class Tree:
    """Levels of boxes above leaves with (L, 6) minima and maxima, holding `counts` (L,) items.

    Level 0 is the root, and level `depth − 1` the leaves. The levels lie end to end from
    `starts[level]`, each padded to whole families of eight siblings. `families` is (F, 6, 8), so
    that siblings are tested together. `counts` has each leaf's number of items, and each other
    node's number of children that are not empty.
    """

    def __init__(self, boxes: F64, counts: U8) -> None:
        families, sizes = [], []
        while True:
            count = max(1, -(-len(counts) // FANOUT))
            padded = np.empty((count * FANOUT, 6))
            padded[: len(boxes)] = boxes
            padded[len(boxes) :] = [np.inf] * 3 + [-np.inf] * 3
            family = padded.reshape(count, FANOUT, 6).swapaxes(1, 2)
            families.append(family)
            sizes.append(np.pad(counts, (0, len(padded) - len(counts))))
            if len(counts) <= 1:
                break
            boxes = np.hstack([family[:, :3].min(axis=2), family[:, 3:].max(axis=2)])
            counts = (sizes[-1] > 0).reshape(count, FANOUT).sum(axis=1, dtype=np.uint8)
        self.depth = len(sizes)
        self.families = aligned_zeros((sum(map(len, families)), 6, FANOUT), np.float64)
        np.concatenate(families[::-1], out=self.families)
        self.counts: U8 = np.concatenate(sizes[::-1])
        self.starts: I64 = np.cumsum([0, *map(len, sizes[::-1])], dtype=np.int64)

    @property
    def leaf_families(self) -> F64:
        return self.families[self.starts.item(-2) // FANOUT :]

    @property
    def leaf_counts(self) -> U8:
        return self.counts[self.starts.item(-2) :]

    @property
    def nbytes(self) -> int:
        return self.families.nbytes + self.counts.nbytes + self.starts.nbytes

    def occupied(self, level: int) -> I64:
        """The nodes of `level` that are not empty."""
        return np.flatnonzero(self.counts[self.starts[level] : self.starts[level + 1]])

    def boxes(self, level: int, nodes: I64) -> tuple[F64, F64]:
        """(K, 3) minima and maxima of those `nodes` of `level`."""
        mins, maxs = np.empty((len(nodes), 3)), np.empty((len(nodes), 3))
        _gather(self.families, nodes + self.starts[level], mins, maxs)
        return mins, maxs

    def walk(self, planes: F64, visits: I64, first: int, last: int) -> I64:
        """From `visits` to the level above `first`, the visits to level `last`.

        Those are all the descendants that are neither empty nor outside one of the `planes`.
        Node 0 stands for the level above the root.
        """
        room = self.starts.item(last + 1) - self.starts.item(first)
        queue = np.empty(len(visits) + room, np.int64)
        start, end = _walk(
            planes, self.families, self.counts, self.starts, visits, first, last, queue
        )
        return queue[start:end]


@kernel
def _gather(families: F64, nodes: I64, mins: F64, maxs: F64) -> None:
    for k in range(len(nodes)):
        family, lane = nodes[k] // FANOUT, nodes[k] % FANOUT
        for axis in range(3):
            mins[k, axis] = families[family, axis, lane]
            maxs[k, axis] = families[family, axis + 3, lane]


@kernel
def _walk(
    planes: F64,
    families: F64,
    counts: U8,
    starts: I64,
    visits: I64,
    first: int,
    last: int,
    queue: I64,
) -> tuple[int, int]:
    start, end = 0, len(visits)
    for k in range(end):
        queue[k] = visits[k]
    for level in range(first, last + 1):
        stop = end
        for k in range(start, stop):
            coming = queue[np.uint64(min(k + _AHEAD, stop - 1))]
            needed = starts[level] + (coming >> PLANE_BITS) * FANOUT if coming & ALL_PLANES else 0
            prefetch(families, 6 * needed, 6 * FANOUT)
            child, untested = (queue[k] >> PLANE_BITS) * FANOUT, queue[k] & ALL_PLANES
            node = starts[level] + child
            # One byte for each child.
            outside = crossed = 0
            while untested:
                p = lowest_bit(untested)
                untested &= untested - 1
                x, y, z, d = planes[p, 0], planes[p, 1], planes[p, 2], planes[p, 3]
                beyond, across = box_masks(families, 6 * node, x, y, z, d)
                outside |= beyond
                crossed |= across << p
            # Every child is written and only some are counted, as a branch would be a coin toss.
            # Unsigned positions spare numba's test for a negative index.
            for i in range(FANOUT):
                queue[np.uint64(end)] = (child + i) << PLANE_BITS | crossed >> 8 * i & ALL_PLANES
                end += (counts[np.uint64(node + i)] > 0) & ~outside >> 8 * i
        start = stop
    return start, end
