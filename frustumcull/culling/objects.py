"""Placed meshes against a frustum: by sphere, then by oriented box, then triangle by triangle.

Planes are carried into each mesh's own space, where its boxes are axis-aligned. That is exact
under any affine matrix, mirrored and sheared ones included. `planes` is always (6, 4), in world
space, and already padded for rounding.
"""

from enum import IntEnum

import numpy as np

from frustumcull.arrays import F32, F64, I32, U8
from frustumcull.culling.clusters import CLUSTER_SIZE, SKIP, Geometry
from frustumcull.culling.frustum import sphere_verdict
from frustumcull.culling.items import (
    AHEAD,
    SLACK,
    Objects,
    append_item,
    node_range,
    prefetch_object,
)
from frustumcull.culling.jit import inlined, kernel, wide


class Outcome(IntEnum):
    """What became of an object. The first three are `Verdict`'s."""

    OUTSIDE = 0
    PARTIAL = 1
    INSIDE = 2
    OCCLUDED = 3


class Bound(IntEnum):
    """Which bound settled an object's outcome."""

    SPHERE = 0
    BOX = 1
    TRIANGLES = 2


OUTSIDE, PARTIAL, INSIDE, OCCLUDED = map(int, Outcome)
SPHERE, BOX, TRIANGLES = map(int, Bound)


def classify_objects(
    objects: Objects, geometry: Geometry, planes: F64, indices: I32
) -> tuple[U8, U8]:
    """Each object's outcome and the bound that gave it: the sphere, or where that is partial,
    the box. An object with no triangles is outside."""
    outcomes, bounds = np.empty((2, len(indices)), np.uint8)
    _classify(objects, geometry, planes, indices, np.empty((6, 4)), outcomes, bounds)
    return outcomes, bounds


def cut_objects(objects: Objects, geometry: Geometry, planes: F64, indices: I32) -> I32:
    """Items for those objects' triangles, less each one with all its vertices outside one plane."""
    items = np.empty((8 * len(indices) + 4096, 4), np.int32)
    local = np.empty((6, 4))
    while (count := _cut(objects, geometry, planes, indices, local, items)) > len(items):
        items = np.empty((count, 4), np.int32)
    return items[:count]


def box_spans(objects: Objects, geometry: Geometry, planes: F64, index: int) -> F64:
    """(6, 2): the least and the greatest signed distance of the object's box from each plane."""
    local = np.empty((6, 4))
    localize(objects, geometry.mesh_origins, index, planes, 0.0, local)
    box = geometry.mesh_boxes[objects.mesh_ids[index]]
    middle, reach = local[:, :3] @ box[:3] + local[:, 3], np.abs(local[:, :3]) @ box[3:]
    return np.stack([middle - reach, middle + reach], axis=1)


@inlined
def localize(
    objects: Objects, origins: F64, index: int, rows: F64, slack: float, local: F64
) -> None:
    """Carry `rows`, linear functions of a world-space point, into one object's mesh space.

    Each is raised by `slack` times the object's radius.
    """
    matrices, mesh = objects.matrices, objects.mesh_ids[index]
    for r in range(len(rows)):
        offset = rows[r, 3] + slack * objects.radii[index]
        for axis in range(3):
            local[r, axis] = (
                rows[r, 0] * matrices[index, 0, axis]
                + rows[r, 1] * matrices[index, 1, axis]
                + rows[r, 2] * matrices[index, 2, axis]
            )
            offset += (
                rows[r, axis] * matrices[index, axis, 3] + local[r, axis] * origins[mesh, axis]
            )
        local[r, 3] = offset


@inlined
def box_verdict(local: F64, boxes: F32, box: int) -> int:
    """OUTSIDE, PARTIAL or INSIDE for a mesh-space box against mesh-space planes."""
    verdict = INSIDE
    for p in range(6):
        middle, reach = local[p, 3], 0.0
        for axis in range(3):
            middle += local[p, axis] * boxes[box, axis]
            reach += abs(local[p, axis]) * boxes[box, axis + 3]
        if middle < -reach:
            return OUTSIDE
        if middle < reach:
            verdict = PARTIAL
    return verdict


@inlined
def object_verdict(
    objects: Objects, geometry: Geometry, planes: F64, index: int, local: F64
) -> tuple[int, int]:
    """One object's verdict and bound. If it is partial, `local` has the planes in its space."""
    mesh_ids, _, centers, radii = objects
    mesh = wide(mesh_ids[index])
    x, y, z = centers[index, 0], centers[index, 1], centers[index, 2]
    verdict = sphere_verdict(planes, x, y, z, radii[index])
    if verdict != OUTSIDE and geometry.mesh_nodes[mesh] == geometry.mesh_nodes[mesh + 1]:
        return OUTSIDE, TRIANGLES
    if verdict != PARTIAL:
        return verdict, SPHERE
    localize(objects, geometry.mesh_origins, index, planes, SLACK, local)
    return box_verdict(local, geometry.mesh_boxes, mesh), BOX


@kernel
def _classify(
    objects: Objects,
    geometry: Geometry,
    planes: F64,
    indices: I32,
    local: F64,
    outcomes: U8,
    bounds: U8,
) -> None:
    for k in range(len(indices)):
        prefetch_object(objects, wide(indices[min(k + AHEAD, len(indices) - 1)]))
        outcomes[k], bounds[k] = object_verdict(objects, geometry, planes, wide(indices[k]), local)


@kernel
def _cut(
    objects: Objects, geometry: Geometry, planes: F64, indices: I32, local: F64, items: I32
) -> int:
    positions, triangles, nodes, boxes, mesh_nodes, _, origins = geometry
    size = wide(0)
    for k in range(len(indices)):
        index = wide(indices[k])
        mesh = wide(objects.mesh_ids[index])
        localize(objects, origins, index, planes, SLACK, local)
        node = wide(mesh_nodes[mesh])
        while node < mesh_nodes[mesh + 1]:
            section, first, count = node_range(nodes, node)
            verdict = box_verdict(local, boxes, node)
            if verdict == PARTIAL and count > CLUSTER_SIZE:
                node += 1
                continue
            if verdict == INSIDE:
                size = append_item(items, size, index, section, first, count)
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
                        size = append_item(items, size, index, section, t, wide(1))
            node = nodes[node, SKIP]
    return size
