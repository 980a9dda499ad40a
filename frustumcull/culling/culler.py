"""Culling many spheres, at a cost that follows what is visible and not what exists."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from frustumcull.arrays import F64, I32, Mask, index_array
from frustumcull.culling.bounds import sphere_arrays
from frustumcull.culling.dynamic import DynamicList
from frustumcull.culling.frustum import Frustum
from frustumcull.culling.leaves import Leaves
from frustumcull.culling.tree import ALL_PLANES, PLANE_BITS
from frustumcull.errors import InputError

# Building the hierarchy costs about this many flat tests for each sphere.
_BUILD_COST = 64
_ABOVE_ROOT = np.array([ALL_PLANES], np.int64)
_EVERYWHERE = Frustum([(0, 0, 0, np.inf)] * 6)


class Culler:
    """A bounding-volume hierarchy over spheres with (N, 3) `centers` and (N,) `radii`.

    It keeps its own copy of them. A sphere that `update` takes out of its leaf's box is held
    in a dynamic list, outside the hierarchy, and tested on its own. The hierarchy is rebuilt only
    when testing dynamic spheres that no longer move has cost as much as a rebuild.

    Once `update` has been called, a query may rebuild, so threads that share it need a lock.
    """

    def __init__(self, centers: ArrayLike, radii: ArrayLike) -> None:
        points, sizes = sphere_arrays(centers, radii)
        self._count = len(sizes)
        self._build(points, sizes)

    def __len__(self) -> int:
        return self._count

    @property
    def nbytes(self) -> int:
        """The memory that its arrays take."""
        return self._leaves.nbytes + self._dynamic.nbytes

    @property
    def depth(self) -> int:
        """The number of levels, at least 1. Level 0 is the root, and the last is the leaves."""
        return self._leaves.tree.depth

    def cull(self, frustum: Frustum) -> I32:
        """The indices of the spheres that `frustum.classify_spheres` does not call outside.

        They come in any order, each once, in a new array.
        """
        planes = _planes(frustum)
        self._settle()
        leaves, tree = self._leaves, self._leaves.tree
        visits = tree.walk(planes, _ABOVE_ROOT, 0, tree.depth - 1)
        return leaves.collect(planes, visits, self._dynamic.collect(planes))

    def descend(self, enter: Callable[[F64, F64], Mask], frustum: Frustum | None = None) -> I32:
        """As `cull`, but only through the nodes that `enter` chooses.

        `enter(mins, maxs)` is called once for each level, from the root down, until no node is
        left. It gets the (K, 3) boxes of the nodes reached that are not outside `frustum`, and
        returns a (K,) bool mask of those to go into. Dynamic spheres are under no node, so only
        `frustum` can leave them out.
        """
        planes = _planes(_EVERYWHERE if frustum is None else frustum)
        self._settle()
        leaves, tree, dynamic = self._leaves, self._leaves.tree, self._dynamic
        visits = _ABOVE_ROOT
        for level in range(tree.depth):
            visits = tree.walk(planes, visits, level, level)
            if not len(visits):
                break
            chosen = np.asarray(enter(*tree.boxes(level, visits >> PLANE_BITS)))
            if chosen.dtype != np.bool_ or chosen.shape != visits.shape:
                raise InputError(
                    f"enter must return a bool mask of shape {visits.shape}, "
                    f"not {chosen.dtype} of shape {chosen.shape}"
                )
            visits = visits[chosen]
        return leaves.collect(planes, visits, dynamic.collect(planes))

    def boxes(self, level: int) -> tuple[F64, F64]:
        """(K, 3) minima and maxima of the nodes of `level` that are not empty.

        Together they hold every sphere that is not dynamic.
        """
        tree = self._leaves.tree
        checked = index_array(level, "level", (), tree.depth).item()
        return tree.boxes(checked, tree.occupied(checked))

    def update(self, indices: ArrayLike, centers: ArrayLike, radii: ArrayLike) -> None:
        """Give the spheres `indices` (K,) new (K, 3) `centers` and (K,) `radii`.

        Of repeated indices the last counts. A call that raises changes nothing.
        """
        moved = index_array(indices, "indices", (None,), self._count)
        self._dynamic.move(moved, *sphere_arrays(centers, radii, len(moved)))

    def _build(self, centers: F64, radii: F64) -> None:
        leaves = Leaves(centers, radii)
        self._leaves, self._dynamic = leaves, DynamicList(leaves, self._count)

    def _settle(self) -> None:
        """Take the dynamic spheres back into the hierarchy, if that is overdue."""
        leaves, dynamic = self._leaves, self._dynamic
        if dynamic.wasted > _BUILD_COST * self._count:
            spheres = np.empty((self._count, 4))
            slots, ids = leaves.occupied(), dynamic.ids[: dynamic.count]
            spheres[leaves.ids[slots]] = leaves.spheres.take(slots, axis=0)
            spheres[ids, :3], spheres[ids, 3] = (
                dynamic.centers[: len(ids)],
                dynamic.radii[: len(ids)],
            )
            self._build(spheres[:, :3], spheres[:, 3])


def _planes(frustum: Frustum) -> F64:
    if not isinstance(frustum, Frustum):
        raise InputError(
            f"frustum must be a Frustum, not {type(frustum).__name__}; "
            "Frustum.from_matrix makes one from a matrix"
        )
    return frustum.padded_planes
