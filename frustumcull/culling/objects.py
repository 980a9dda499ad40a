"""Frustum culling of objects: by bounding sphere, then by oriented box, then triangle by triangle.

Planes are transformed into each mesh's own space, where its boxes are axis-aligned. That is exact
under any affine matrix, mirrored and sheared ones included. `planes` is always (6, 4), in world
space, and already padded for rounding.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F32, F64, I32, U8
from frustumcull.culling.frustum import sphere_tolerance, sphere_verdict
from frustumcull.geometry.clusters import CLUSTER_SIZE, SKIP, Geometry
from frustumcull.geometry.lod.selection import ANY_SIZE, is_lod, must_descend
from frustumcull.geometry.placement import box_span, localize
from frustumcull.geometry.ranges import (
    AHEAD,
    SLACK,
    Objects,
    append_range,
    node_range,
)
from frustumcull.jit.kernels import inlined, kernel, wide
from frustumcull.jit.simd import borrowed, prefetch


class Outcome(IntEnum):
    """The result of culling an object. The first three values are the same as `Verdict`'s."""

    OUTSIDE = 0
    PARTIAL = 1
    INSIDE = 2
    OCCLUDED = 3
    HIDDEN = 4  # by the program, so no test was made


class Bound(IntEnum):
    """Which bound decided an object's outcome."""

    SPHERE = 0
    BOX = 1
    TRIANGLES = 2


OUTSIDE, PARTIAL, INSIDE, OCCLUDED, HIDDEN = map(int, Outcome)
SPHERE, BOX, TRIANGLES = map(int, Bound)


class Verdicts(NamedTuple):
    """The test results for K objects, as (K,) arrays."""

    objects: I32
    outcomes: U8  # of `Outcome`
    bounds: U8  # of `Bound`
    # A bit for each plane that the bound is wholly outside or, if there is none, that it crosses.
    planes: U8

    @classmethod
    def alike(cls, objects: I32, outcome: int, bound: int) -> "Verdicts":
        """The same verdict on each of those objects, with no plane as its cause."""
        columns = (np.full(len(objects), value, np.uint8) for value in (outcome, bound, 0))
        return cls(objects, *columns)

    def take(self, rows: np.ndarray) -> "Verdicts":
        return Verdicts(
            self.objects[rows], self.outcomes[rows], self.bounds[rows], self.planes[rows]
        )

    def record(self, rows: np.ndarray, outcome: int, bound: int) -> None:
        """Record a later test's verdict, for which no one plane is the cause."""
        self.outcomes[rows], self.bounds[rows], self.planes[rows] = outcome, bound, 0


def classify_objects(
    objects: Objects, geometry: Geometry, planes: F64, indices: I32, tightest: Bound = Bound.BOX
) -> Verdicts:
    """Test each object's sphere and, where that is partial, its box if `tightest` allows.

    An object with no triangles is outside.
    """
    verdicts = Verdicts(indices, *np.empty((3, len(indices)), np.uint8))
    _classify(objects, geometry, planes, tightest >= BOX, np.empty((6, 4)), verdicts)
    return verdicts


def cull_triangles(objects: Objects, geometry: Geometry, planes: F64, indices: I32) -> I32:
    """Draw ranges for those objects, without the triangles whose vertices are all outside one
    plane. A LOD is kept or dropped whole."""
    ranges = np.empty((8 * len(indices) + 4096, 4), np.int32)
    local = np.empty((6, 4))
    while (count := _cull_triangles(objects, geometry, planes, indices, local, ranges)) > len(
        ranges
    ):
        ranges = np.empty((count, 4), np.int32)
    return ranges[:count]


def box_spans(objects: Objects, geometry: Geometry, planes: F64, index: int) -> F64:
    """(6, 2): the least and the greatest signed distance of the object's box from each plane."""
    local = np.empty((6, 4))
    localize(objects, geometry.mesh_origins, index, planes, 0.0, local)
    box = geometry.mesh_boxes[objects.mesh_ids[index]]
    middle, extent = local[:, :3] @ box[:3] + local[:, 3], np.abs(local[:, :3]) @ box[3:]
    return np.stack([middle - extent, middle + extent], axis=1)


@inlined
def box_verdict(local: F64, boxes: F32, box: int) -> int:
    """OUTSIDE, PARTIAL or INSIDE for a mesh-space box against mesh-space planes."""
    verdict = INSIDE
    for p in range(6):
        middle, extent = box_span(local, wide(p), boxes, box)
        if middle < -extent:
            return OUTSIDE
        if middle < extent:
            verdict = PARTIAL
    return verdict


@inlined
def object_verdict(
    objects: Objects, geometry: Geometry, planes: F64, index: int, local: F64
) -> int:
    """The outcome that `classify_objects` gives one object. If it is partial, `local` is left
    holding the planes in the object's mesh space."""
    mesh_ids, _, centers, radii = objects
    mesh = wide(mesh_ids[index])
    x, y, z = centers[index, 0], centers[index, 1], centers[index, 2]
    verdict = sphere_verdict(planes, wide(6), x, y, z, radii[index])
    if geometry.mesh_triangles[mesh] == 0:
        return OUTSIDE
    if verdict != PARTIAL:
        return verdict
    localize(objects, geometry.mesh_origins, index, planes, SLACK, local)
    return box_verdict(local, geometry.mesh_boxes, mesh)


@kernel
def _classify(
    objects: Objects, geometry: Geometry, planes: F64, by_box: bool, local: F64, verdicts: Verdicts
) -> None:
    """The same tests as `object_verdict`, with a record of each plane. The two must agree."""
    mesh_ids, _, centers, radii = objects
    indices, outcomes, bounds, masks = verdicts
    for k in range(len(indices)):
        upcoming = wide(indices[min(k + AHEAD, len(indices) - 1)])
        prefetch(centers, 3 * upcoming, 3)
        prefetch(radii, upcoming, 1)
        prefetch(mesh_ids, upcoming, 1)
        index = wide(indices[k])
        mesh, radius = wide(mesh_ids[index]), radii[index]
        x, y, z = centers[index, 0], centers[index, 1], centers[index, 2]
        bound, outside, crossed = SPHERE, 0, 0
        tolerance = sphere_tolerance(x, y, z, radius)
        for p in range(6):
            distance = planes[p, 0] * x + planes[p, 1] * y + planes[p, 2] * z + planes[p, 3]
            outside |= (distance + tolerance < -radius) << p
            crossed |= (distance + tolerance < radius) << p
        empty = not outside and geometry.mesh_triangles[mesh] == 0
        if empty:
            bound, crossed = TRIANGLES, 0
        elif by_box and crossed and not outside:
            bound, crossed = BOX, 0
            localize(objects, geometry.mesh_origins, index, planes, SLACK, local)
            for p in range(6):
                middle, extent = box_span(local, wide(p), geometry.mesh_boxes, mesh)
                outside |= (middle < -extent) << p
                crossed |= (middle < extent) << p
        outcomes[k] = OUTSIDE if outside or empty else PARTIAL if crossed else INSIDE
        bounds[k], masks[k] = bound, outside if outside else crossed


@kernel
def _cull_triangles(
    objects: Objects, geometry: Geometry, planes: F64, indices: I32, local: F64, ranges: I32
) -> int:
    objects, geometry, planes, indices = borrowed((objects, geometry, planes, indices))
    local, ranges = borrowed((local, ranges))
    positions, triangles, nodes, boxes, mesh_nodes, _, origins, _, _ = geometry
    mesh_ids, matrices, size = objects.mesh_ids, objects.matrices, wide(0)
    for k in range(len(indices)):
        index = wide(indices[k])
        mesh = wide(mesh_ids[index])
        localize(objects, origins, index, planes, SLACK, local)
        node = wide(mesh_nodes[mesh])
        while node < mesh_nodes[mesh + 1]:
            submesh, first, count = node_range(nodes, node)
            verdict = box_verdict(local, boxes, node)
            most = wide(CLUSTER_SIZE if verdict == PARTIAL else ANY_SIZE)
            if verdict and must_descend(mesh_ids, matrices, geometry, index, node, most):
                node += 1
                continue
            if verdict == INSIDE or (verdict == PARTIAL and is_lod(geometry, node)):
                size = append_range(ranges, size, index, submesh, first, count)
            elif verdict == PARTIAL:
                for t in range(first, first + count):
                    outside = 0b111111
                    for corner in range(3):
                        v = triangles[t, corner]
                        x, y, z = positions[v, 0], positions[v, 1], positions[v, 2]
                        for p in range(6):
                            if local[p, 0] * x + local[p, 1] * y + local[p, 2] * z >= -local[p, 3]:
                                outside &= ~(1 << p)
                    if not outside:
                        size = append_range(ranges, size, index, submesh, t, wide(1))
            node = nodes[node, SKIP]
    return size
