"""Culling many spheres."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from frustumcull.arrays import F64, I32, Mask, index_array
from frustumcull.culling.bounds import sphere_arrays
from frustumcull.culling.frustum import Frustum


class Culler:
    """Finds which of N spheres a frustum keeps."""

    depth = 1

    def __init__(self, centers: ArrayLike, radii: ArrayLike) -> None:
        self._centers, self._radii = (a.copy() for a in sphere_arrays(centers, radii))

    def __len__(self) -> int:
        return len(self._radii)

    @property
    def nbytes(self) -> int:
        return self._centers.nbytes + self._radii.nbytes

    def cull(self, frustum: Frustum) -> I32:
        verdicts = frustum.classify_spheres(self._centers, self._radii)
        return np.flatnonzero(verdicts).astype(np.int32)

    def update(self, indices: ArrayLike, centers: ArrayLike, radii: ArrayLike) -> None:
        moved = index_array(indices, "indices", (None,), len(self))
        self._centers[moved], self._radii[moved] = sphere_arrays(centers, radii, len(moved))

    def boxes(self, level: int) -> tuple[F64, F64]:
        if not len(self):
            return np.empty((0, 3)), np.empty((0, 3))
        low, high = self._centers - self._radii[:, None], self._centers + self._radii[:, None]
        return low.min(axis=0, keepdims=True), high.max(axis=0, keepdims=True)

    def descend(self, enter: Callable[[F64, F64], Mask], frustum: Frustum | None = None) -> I32:
        if not len(self) or not enter(*self.boxes(0))[0]:
            return np.empty(0, np.int32)
        return self.cull(frustum) if frustum else np.arange(len(self), dtype=np.int32)
