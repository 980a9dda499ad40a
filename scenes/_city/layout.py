"""Which design stands where: a function of a block's coordinates, never of the city's size."""

import math

import numpy as np

from .._arrays import F64, I32, I64
from .blocks import VARIANTS, Designs, District
from .model import TINTS
from .plan import PITCH

# The middle of the cluster of towers that the tour sets out towards, in blocks.
DOWNTOWN = (0.0, -4.2)
# Open spaces that the tour passes.
_LANDMARKS = {(1, 0): District.PARK, (-1, -2): District.SQUARE, (-2, 1): District.PARK}


class Layout:
    """Enough blocks for `objects` objects, in an order in which the first s² form a square.

    That square's streets are numbered from −(s // 2) to (s − 1) // 2.
    """

    def __init__(self, designs: Designs, objects: int) -> None:
        self._designs = designs
        sizes = np.diff(designs.starts)
        side = math.isqrt(objects // int(sizes.min())) + 1
        cells = np.indices((side, side)).reshape(2, -1).T - side // 2
        shells = np.where(cells < 0, -2 * cells - 1, 2 * cells).max(axis=1)
        self._blocks = cells[np.lexsort((np.abs(cells).sum(axis=1), shells))]
        self._chosen = _choose_designs(*self._blocks.T)
        self._sizes = sizes[self._chosen]
        self._ends = np.cumsum(self._sizes)

    def whole_side(self, objects: int) -> int:
        """The side, in blocks, of the largest square that the first `objects` objects complete."""
        return math.isqrt(int(np.searchsorted(self._ends, objects, side="right")))

    def fill(self, mesh_ids: I32, matrices: F64, colors: F64) -> I64:
        """Write the first N objects into arrays of length N. Returns the (B, 2) blocks they use."""
        designs, count, starts = self._designs, len(mesh_ids), self._ends - self._sizes
        used = int(np.searchsorted(starts, count))
        block = np.repeat(np.arange(used), self._sizes[:used])[:count]
        rows = np.arange(count) + (designs.starts[self._chosen] - starts)[block]
        mesh_ids[:] = designs.mesh_ids[rows]
        # In its default mode, `take` would fill a second copy of the output first.
        designs.matrices.take(rows, axis=0, out=matrices, mode="clip")
        matrices[:, 0:3:2, 3] += ((self._blocks + 0.5) * PITCH)[block]
        choice = _hashed(rows, block, 3) % TINTS
        colors[:] = designs.tints[rows, choice]
        return self._blocks[:used]


def _choose_designs(i: I64, j: I64) -> I64:
    x, z = i + 0.5 - DOWNTOWN[0], j + 0.5 - DOWNTOWN[1]
    # Slow waves make lesser centres and suburbs, which take over away from the main one.
    waves = np.sin(0.41 * x + 0.9 * np.sin(0.23 * z)) * np.sin(0.37 * z + 0.4 - 0.11 * x)
    distance = np.hypot(x, z)
    level = (
        1.35
        + 3.7 * np.exp(-((distance / 2.9) ** 2))
        + 1.9 * waves * (distance / 11).clip(0, 1) ** 2
    )
    level += _hashed(i, j, 0) % 100 / 125 - 0.25
    district = level.clip(District.SUBURB, District.DOWNTOWN).astype(np.int64)
    lot = np.where(distance > 7, _hashed(i, j, 1) % 48, 47)
    district[lot < 3], district[lot == 3] = District.PARK, District.SQUARE
    for (at_i, at_j), kind in _LANDMARKS.items():
        district[(i == at_i) & (j == at_j)] = kind
    return np.asarray(
        (np.cumsum(VARIANTS) - VARIANTS)[district] + _hashed(i, j, 2) % VARIANTS[district]
    )


def _hashed(a: I64, b: I64, salt: int) -> I64:
    """Well mixed numbers from 0 to 2³¹ − 1, the same on every machine."""
    mixed = (a * 73_856_093 + b * 19_349_663 + salt * 83_492_791) & 0x7FFFFFFF
    for _ in range(2):
        mixed = (mixed ^ mixed >> 15) * 0x2C1B3C6D & 0x7FFFFFFF
    return mixed ^ mixed >> 15
