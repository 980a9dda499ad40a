"""Spheres that move: in place while they fit their leaf's box, and then in a flat list.

Testing a sphere costs less than filing it in a new leaf, so whatever keeps moving stays in the
list, however far it wanders, and no box of the hierarchy ever grows.
"""

import numpy as np

from frustumcull.arrays import F64, I32, I64, U8
from frustumcull.culling.frustum import sphere_verdicts
from frustumcull.culling.jit import kernel
from frustumcull.culling.leaves import I16, LEAF_SIZE, Leaves, pack, padded_radius
from frustumcull.culling.readonly import read_only
from frustumcull.culling.tree import FANOUT

# A sphere that has not moved for this many queries has come to rest. It allows for a program that
# culls several views a frame, and moves things less often than it draws.
_REST = 32
_NONE = np.empty(0, np.int32)


class DynamicList:
    """The spheres that have left `leaves`, which holds all `total` of them to begin with.

    The first `count` rows of `ids`, `centers` and `radii` are in use. `wasted` is the number of
    tests that have been spent on spheres at rest.
    """

    def __init__(self, leaves: Leaves, total: int) -> None:
        self._leaves = leaves
        # Each object's slot in the leaves, or the bitwise complement of its row here.
        self._places = np.empty(total, np.int32)
        self._places[leaves.ids[:total]] = np.arange(total, dtype=np.int32)
        self.count = self.wasted = self._queries = 0
        self.ids: I32 = np.empty(0, np.int32)
        self.centers: F64 = np.empty((0, 3))
        self.radii: F64 = np.empty(0)
        self._moved_at: I64 = np.empty(0, np.int64)

    @property
    def nbytes(self) -> int:
        arrays = self._places, self.ids, self.centers, self.radii, self._moved_at
        return sum(array.nbytes for array in arrays)

    def move(self, indices: I32, centers: F64, radii: F64) -> None:
        """Give the objects `indices` new spheres, wherever they are held. All must be checked."""
        self._reserve(self.count + len(indices))
        leaves, tree = self._leaves, self._leaves.tree
        self.count = _move(
            (read_only(indices), centers, radii),
            (tree.leaf_families, tree.counts, tree.starts),
            (leaves.ids, leaves.spheres, leaves.packed, leaves.scales),
            (self.ids, self.centers, self.radii, self._moved_at),
            self._places,
            self.count,
            self._queries,
        )

    def collect(self, planes: F64) -> I32:
        """The dynamic objects that `planes` keep."""
        # Not `count`: the scan's kernel should load at the first update, not at some later frame.
        if not len(self.ids):
            return _NONE
        count = self.count
        self._queries += 1
        if self._queries % _REST == 0:
            resting = self._moved_at[:count] <= self._queries - _REST
            self.wasted += _REST * int(np.count_nonzero(resting))
        centers, radii = read_only(self.centers[:count]), read_only(self.radii[:count])
        return self.ids[:count].compress(sphere_verdicts(planes, centers, radii) > 0)

    def _reserve(self, rows: int) -> None:
        total = len(self._places)
        if len(self.ids) < min(rows, total):
            rows = min(max(rows, 2 * len(self.ids)), total)
            self.ids, self.centers, self.radii, self._moved_at = (
                np.resize(self.ids, rows),
                np.resize(self.centers, (rows, 3)),
                np.resize(self.radii, rows),
                np.resize(self._moved_at, rows),
            )


@kernel
def _move(
    changes: tuple[I32, F64, F64],
    tree: tuple[F64, U8, I64],
    leaves: tuple[I32, F64, I16, F64],
    dynamic: tuple[I32, F64, F64, I64],
    places: I32,
    count: int,
    now: int,
) -> int:
    indices, centers, radii = changes
    families, counts, starts = tree
    ids, spheres, packed, scales = leaves
    dynamic_ids, dynamic_centers, dynamic_radii, moved_at = dynamic
    for k in range(len(indices)):
        index, x, y, z, radius = indices[k], centers[k, 0], centers[k, 1], centers[k, 2], radii[k]
        slot = int(np.int64(places[index]))
        if slot >= 0:
            leaf = slot // LEAF_SIZE
            family, lane = leaf // FANOUT, leaf % FANOUT
            reach = padded_radius(x, y, z, radius)
            fits = True
            for axis in range(3):
                fits &= centers[k, axis] - reach >= families[family, axis, lane]
                fits &= centers[k, axis] + reach <= families[family, axis + 3, lane]
            if fits:
                spheres[slot, 0], spheres[slot, 1], spheres[slot, 2] = x, y, z
                spheres[slot, 3] = radius
                x, y = x - families[family, 0, lane], y - families[family, 1, lane]
                pack(packed, slot, x, y, z - families[family, 2, lane], radius, scales[leaf])
                continue

            # The leaf's last sphere fills the gap.
            level = len(starts) - 2
            last = leaf * LEAF_SIZE + counts[starts[level] + leaf] - 1
            ids[slot] = ids[last]
            places[ids[slot]] = slot
            for row in range(4):
                spheres[slot, row] = spheres[last, row]
                packed[leaf, row, slot % LEAF_SIZE] = packed[leaf, row, last % LEAF_SIZE]
            node = leaf
            while level >= 0:
                counts[starts[level] + node] -= 1
                if counts[starts[level] + node]:
                    break
                level, node = level - 1, node // FANOUT
            places[index] = slot = ~count
            dynamic_ids[count] = index
            count += 1
        dynamic_centers[~slot, 0], dynamic_centers[~slot, 1], dynamic_centers[~slot, 2] = x, y, z
        dynamic_radii[~slot], moved_at[~slot] = radius, now
    return count
