"""Which triangles share an edge. A rasteriser leaves no gap along one whose ends are equal."""

import numpy as np

from frustumcull.arrays import F32, F64, I32, I64, U8
from frustumcull.culling.jit import inlined, kernel, wide

# An odd constant with well mixed bits, for a multiplicative hash.
_MIX = 0x2545F4914F6CDD1D


def edge_rings(positions: F32 | F64, triangles: I32, mesh_starts: I64, sides: U8) -> I32:
    """(T, 3): for each edge, the next one of its mesh that has the same two ends, in a ring.

    Edge `3t + i` is the one opposite corner `i` of triangle `t`, and is alone in its ring if it has
    no match. Mesh m has the triangles from `mesh_starts[m]` to `mesh_starts[m + 1]`. Triangles
    whose `sides` is 0 match nothing.
    """
    rings = np.arange(3 * len(triangles), dtype=np.int32)
    largest = int(np.diff(mesh_starts).max(initial=0))
    table = np.full(1 << (4 * largest).bit_length(), -1, np.int32)
    # Adding 0 turns −0 into 0, so that equal positions have equal bits.
    _link(
        (positions + 0).view(f"i{positions.itemsize}"), triangles, mesh_starts, sides, table, rings
    )
    return rings.reshape(-1, 3)


@inlined
def _ends(triangles: I32, edge: int) -> tuple[int, int]:
    t, corner = edge // 3, edge % 3
    return wide(triangles[t, (corner + 1) % 3]), wide(triangles[t, (corner + 2) % 3])


@inlined
def _same(bits: I32, a: int, b: int) -> bool:
    return bool(
        (bits[a, 0] == bits[b, 0]) & (bits[a, 1] == bits[b, 1]) & (bits[a, 2] == bits[b, 2])
    )


@inlined
def _hash(bits: I32, vertex: int) -> int:
    mixed = 0
    for axis in range(3):
        mixed = (mixed ^ wide(bits[vertex, axis]) ^ wide(bits[vertex, axis]) >> 32) * _MIX
    return int((mixed ^ mixed >> 31) * _MIX >> 32)


@kernel
def _link(bits: I32, triangles: I32, mesh_starts: I64, sides: U8, table: I32, rings: I32) -> None:
    for mesh in range(len(mesh_starts) - 1):
        first = 3 * mesh_starts[mesh]
        for edge in range(first, 3 * mesh_starts[mesh + 1]):
            if not sides[edge // 3]:
                continue
            a, b = _ends(triangles, wide(edge))
            slot = _hash(bits, a) + _hash(bits, b) & len(table) - 1
            # Whatever an earlier mesh left in the table counts as empty.
            while table[slot] >= first:
                other = wide(table[slot])
                c, d = _ends(triangles, other)
                if (_same(bits, a, d) & _same(bits, b, c)) | (
                    _same(bits, a, c) & _same(bits, b, d)
                ):
                    rings[edge], rings[other] = rings[other], edge
                    break
                slot = slot + 1 & len(table) - 1
            table[slot] = edge
