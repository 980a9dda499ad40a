"""The spheres in the hierarchy's leaves, and the test of the leaves that a walk reached.

Each sphere is stored twice: in float64, and as four int16 counted in steps of about 1/32767 of its
leaf's box. The integers are a quarter of the memory, and settle all but a few tests in a
thousand. The rest are too near a plane to tell, and are redone in float64, so the answer is
exactly that of `Frustum.classify_spheres`.
"""

import numpy as np
from numpy.typing import NDArray

from frustumcull.arrays import F64, I32, I64, U8
from frustumcull.culling.frustum import TOLERANCE, sphere_verdict
from frustumcull.culling.jit import kernel
from frustumcull.culling.partition import spatial_order
from frustumcull.culling.simd import (
    SPHERE_LANES,
    SPHERE_SHIFT,
    aligned_zeros,
    append_chosen,
    lowest_bit,
    prefetch,
    sphere_masks,
)
from frustumcull.culling.tree import ALL_PLANES, FANOUT, PLANE_BITS, Tree

I16 = NDArray[np.int16]

LEAF_SIZE = SPHERE_LANES
_STEPS = 32767
# A normal's components are multiples of 1/_ONE. Any finer, and a distance would overflow int32.
_ONE = 1 << 14
# Margins and radii are counted in units of this many steps.
_UNIT = (1 << SPHERE_SHIFT) // _ONE
# The most, in steps, by which a margin can be wrong: 3 from rounding the normal, 0.9 from the
# centre, 2 from the radius, and 1 from the rounding and the tolerance of the float64 test.
_ERROR = 8
_BAND = 2 * _ERROR // _UNIT
# Leaves smaller than this would overflow the scale, and larger ones a distance.
_SMALLEST_STEP, _LARGEST_STEP = 1e-300, 1e290
# How many leaves ahead to ask for memory. A large cull otherwise waits on it for most of its time.
_AHEAD = 40


class Leaves:
    """N spheres in spatial order, 32 to a leaf, with the `tree` above them.

    Leaf `i` fills the slots from `32i`, as many as `tree.leaf_counts[i]`. For each slot, `ids` has
    the object's index and `spheres` its centre and radius. `packed` is (L, 4, 32), and `scales`
    (L,) has each leaf's steps to a unit of length.
    """

    def __init__(self, centers: F64, radii: F64) -> None:
        count = len(radii)
        leaves = -(-count // LEAF_SIZE)
        self.ids = aligned_zeros((leaves * LEAF_SIZE,), np.int32)
        self.ids[:count] = spatial_order(centers, np.array([0, count]), LEAF_SIZE)
        self.spheres: F64 = np.column_stack([centers, radii]).take(self.ids, axis=0)
        self.packed = aligned_zeros((leaves, 4, LEAF_SIZE), np.int16)
        self.scales: F64 = np.empty(leaves)
        counts = np.minimum(count - LEAF_SIZE * np.arange(leaves), LEAF_SIZE).astype(np.uint8)
        boxes = np.tile([np.inf] * 3 + [-np.inf] * 3, (leaves, 1))
        _fit(self.spheres, counts, boxes, self.scales, self.packed)
        self.tree = Tree(boxes, counts)

    @property
    def nbytes(self) -> int:
        arrays = self.ids, self.spheres, self.packed, self.scales
        return sum(array.nbytes for array in arrays) + self.tree.nbytes

    def occupied(self) -> I64:
        """The slots that hold a sphere."""
        counts = self.tree.leaf_counts[: len(self.scales), None]
        return np.flatnonzero(np.arange(LEAF_SIZE) < counts)

    def collect(self, planes: F64, visits: I64, others: I32) -> I32:
        """A new array of the objects that `planes` keep in the visited leaves, then `others`."""
        out = np.empty(len(visits) * LEAF_SIZE + len(others), np.int32)
        end = _collect(
            planes,
            visits,
            self.tree.leaf_families,
            self.tree.leaf_counts,
            self.scales,
            self.packed,
            self.spheres,
            self.ids,
            others,
            out,
        )
        return out[:end]


@kernel
def padded_radius(x: float, y: float, z: float, radius: float) -> float:
    """The radius that a box must hold, for a test of the box never to drop a sphere wrongly."""
    return radius + 4 * TOLERANCE * (abs(x) + abs(y) + abs(z) + radius) + _SMALLEST_STEP


@kernel
def pack(packed: I16, slot: int, x: float, y: float, z: float, r: float, scale: float) -> None:
    """Store the integer form of a sphere, whose centre is measured from its leaf's minimum."""
    if scale > 0:
        leaf, lane = slot // LEAF_SIZE, slot % LEAF_SIZE
        packed[leaf, 0, lane] = int(x * scale + 0.5)
        packed[leaf, 1, lane] = int(y * scale + 0.5)
        packed[leaf, 2, lane] = int(z * scale + 0.5)
        packed[leaf, 3, lane] = int(r * scale / _UNIT + 0.5)


@kernel
def _fit(spheres: F64, counts: U8, boxes: F64, scales: F64, packed: I16) -> None:
    """Grow each leaf's empty box around its spheres, and pack them."""
    for leaf in range(len(counts)):
        first = leaf * LEAF_SIZE
        for s in range(first, first + counts[leaf]):
            reach = padded_radius(spheres[s, 0], spheres[s, 1], spheres[s, 2], spheres[s, 3])
            for axis in range(3):
                boxes[leaf, axis] = min(boxes[leaf, axis], spheres[s, axis] - reach)
                boxes[leaf, axis + 3] = max(boxes[leaf, axis + 3], spheres[s, axis] + reach)
        x, y, z = boxes[leaf, 0], boxes[leaf, 1], boxes[leaf, 2]
        extent = max(boxes[leaf, 3] - x, max(boxes[leaf, 4] - y, boxes[leaf, 5] - z))
        # Far from the origin a step must also outweigh float64's own rounding.
        step = extent / _STEPS + 2 * TOLERANCE * (abs(x) + abs(y) + abs(z)) + _SMALLEST_STEP
        # A scale of 0 makes every margin 0, which sends the whole leaf to float64.
        scale = scales[leaf] = 1 / step if step < _LARGEST_STEP else 0.0
        for s in range(first, first + counts[leaf]):
            dx, dy, dz = spheres[s, 0] - x, spheres[s, 1] - y, spheres[s, 2] - z
            pack(packed, s, dx, dy, dz, spheres[s, 3], scale)


@kernel
def _collect(
    planes: F64,
    visits: I64,
    families: F64,
    counts: U8,
    scales: F64,
    packed: I16,
    spheres: F64,
    ids: I32,
    others: I32,
    out: I32,
) -> int:
    # A bit for each sphere of each visit, and rows of (visit, leaf, plane, offset).
    kept = np.empty(len(visits), np.int64)
    tests = np.empty((6 * len(visits), 4), np.int32)

    # Short loops let the processor overlap several leaves, which one long loop does not.
    # First, list each pair of a leaf and a plane that crosses it.
    count, last = 0, len(visits) - 1
    for k in range(len(visits)):
        prefetch(scales, visits[np.uint64(min(k + _AHEAD, last))] >> PLANE_BITS, 1)
        leaf, crossed = visits[k] >> PLANE_BITS, visits[k] & ALL_PLANES
        kept[k] = (1 << counts[np.uint64(leaf)]) - 1
        while crossed:
            p = lowest_bit(crossed)
            crossed &= crossed - 1
            family, lane = np.uint64(leaf // FANOUT), leaf % FANOUT
            distance = planes[p, 3]
            for axis in range(3):
                distance += planes[p, axis] * families[family, axis, lane]
            scale = scales[np.uint64(leaf)]
            steps = distance * scale if scale > 0 else 0.0
            t = np.uint64(count)
            tests[t, 0], tests[t, 1], tests[t, 2], tests[t, 3] = k, leaf, p, (steps + _ERROR) * _ONE
            count += 1

    normals = np.empty((6, 3), np.int32)
    for p in range(6):
        for axis in range(3):
            normals[p, axis] = np.rint(planes[p, axis] * _ONE)
    # Then test the pairs. Close calls wait, in the rows already read, while their spheres load.
    close = 0
    for j in range(count):
        coming = tests[np.uint64(min(j + _AHEAD, count - 1)), 1]
        prefetch(packed, coming * 4 * LEAF_SIZE, 4 * LEAF_SIZE)
        visit, leaf, plane = np.uint64(tests[j, 0]), tests[j, 1], np.uint64(tests[j, 2])
        a, b, c = normals[plane, 0], normals[plane, 1], normals[plane, 2]
        passed, unsure = sphere_masks(packed, leaf * 4 * LEAF_SIZE, a, b, c, tests[j, 3], _BAND)
        kept[visit] &= passed
        if unsure:
            prefetch(spheres, 4 * (leaf * LEAF_SIZE + lowest_bit(unsure)), 1)
            tests[close, 0], tests[close, 1], tests[close, 2] = visit, leaf, unsure
            close += 1

    for j in range(close):
        k = tests[j, 0]
        unsure = tests[j, 2] & kept[k]
        while unsure:
            lane = lowest_bit(unsure)
            unsure &= unsure - 1
            s = tests[j, 1] * LEAF_SIZE + lane
            x, y, z, radius = spheres[s, 0], spheres[s, 1], spheres[s, 2], spheres[s, 3]
            if not sphere_verdict(planes, x, y, z, radius):
                kept[k] &= ~(1 << lane)

    end = 0
    for k in range(len(visits)):
        coming = visits[np.uint64(min(k + _AHEAD, last))] >> PLANE_BITS
        prefetch(ids, coming * LEAF_SIZE, LEAF_SIZE)
        end = append_chosen(ids, (visits[k] >> PLANE_BITS) * LEAF_SIZE, kept[k], out, end)
    for k in range(len(others)):
        out[end + k] = others[k]
    return end + len(others)
