"""The static tables that the culling shader works from.

A *chunk* is a range of opaque triangles with a box: a whole section of a small mesh, or a few
clusters of a large one. Each has an indirect command. A *unit* is one object's copy of a chunk.
"""

from typing import NamedTuple

import numpy as np

from frustumcull.arrays import I32, I64
from frustumcull.culling.clusters import CLUSTER_SIZE, COUNT, FIRST, SECTION, SKIP
from frustumcull.errors import CapabilityError
from frustumcull.render.layout import CHUNK, COMMAND, UNIT
from frustumcull.render.pool import Pool
from frustumcull.scene.scene import Scene

# A mesh's chunks grow past one cluster to keep them to about this many, up to the largest size.
_CHUNKS_A_MESH = 2048
_LARGEST_CHUNK = 256
# Shared meshes are split more coarsely until the units number no more than this, or are whole.
_UNIT_BUDGET = 1 << 21


class Tables(NamedTuple):
    nodes: I32  # (C,): each chunk's node in the geometry, sorted by state
    chunks: np.ndarray  # (C,) of CHUNK
    commands: np.ndarray  # (2, C) of COMMAND with no instances: ordinary, then mirrored
    units: np.ndarray  # (U,) of UNIT, in object order
    runs: list[tuple[int, int, int]]  # each state, its first chunk and its number of chunks


def build_tables(scene: Scene, pool: Pool, largest_buffer: int) -> Tables:
    """Raises `CapabilityError` if a table would take more than `largest_buffer` bytes."""
    geometry = pool.geometry
    nodes = _choose_chunks(scene, pool, min(_UNIT_BUDGET, largest_buffer // UNIT.itemsize))
    meshes = pool.section_meshes[geometry.nodes[nodes, SECTION]]
    unit_count = int(pool.copies[meshes].sum())
    if max(unit_count * UNIT.itemsize, len(nodes) * CHUNK.itemsize) > largest_buffer:
        raise CapabilityError(
            f"this scene is too large for mode gpu on this driver, whose storage buffers hold "
            f"{largest_buffer >> 20} MiB; use mode occlusion"
        )
    states = pool.sections.state[geometry.nodes[nodes, SECTION]]
    order = np.argsort(states, kind="stable")
    units = _units(scene, meshes, np.argsort(order), unit_count)
    nodes, meshes = nodes[order], meshes[order]

    chunks = np.zeros(len(nodes), CHUNK)
    chunks["center"][:, :3], chunks["reach"][:, :3] = np.hsplit(geometry.node_boxes[nodes], 2)
    whole = np.hsplit(geometry.mesh_boxes[meshes], 2)
    chunks["mesh_center"][:, :3], chunks["mesh_reach"][:, :3] = whole
    chunks["mesh_center"][:, 3] = ~pool.blended_meshes[meshes]

    commands = np.zeros((2, len(nodes)), COMMAND)
    commands["first"] = 3 * geometry.nodes[nodes, FIRST]
    commands["count"] = 3 * geometry.nodes[nodes, COUNT]
    ends = np.cumsum(pool.copies[meshes])
    commands["base"] = ends - pool.copies[meshes], ends
    runs = np.unique(states[order], return_index=True, return_counts=True)
    return Tables(
        nodes, chunks, commands, units, [(a, b, c) for a, b, c in np.transpose(runs).tolist()]
    )


def _choose_chunks(scene: Scene, pool: Pool, budget: int) -> I32:
    """The nodes to use as chunks, in order, so that those of one mesh are together."""
    nodes = pool.geometry.nodes
    branches = np.flatnonzero(nodes[:, COUNT] > CLUSTER_SIZE)
    parent_sizes = np.full(len(nodes), np.inf)
    parent_sizes[branches + 1] = parent_sizes[nodes[branches + 1, SKIP]] = nodes[branches, COUNT]
    meshes, opaque = pool.section_meshes[nodes[:, SECTION]], ~pool.blended[nodes[:, SECTION]]

    sizes = (scene.mesh_triangles / _CHUNKS_A_MESH).clip(CLUSTER_SIZE, _LARGEST_CHUNK)
    whole = float(scene.mesh_triangles.max(initial=0))
    sizes[~np.isfinite(pool.split_above)] = whole
    shared = pool.copies > 1
    while True:
        limit = sizes[meshes]
        chosen = np.flatnonzero(opaque & (nodes[:, COUNT] <= limit) & (parent_sizes > limit))
        if pool.copies[meshes[chosen]].sum() <= budget or (sizes[shared] >= whole).all():
            return chosen.astype(np.int32)
        sizes[shared] *= 2


def _units(scene: Scene, meshes: I64, numbers: I64, count: int) -> np.ndarray:
    """`meshes` is each chosen node's mesh, rising, and `numbers` the chunk that it became."""
    per_mesh = np.bincount(meshes, minlength=len(scene.meshes))
    per_object = per_mesh[scene.mesh_ids]
    shift = (np.cumsum(per_mesh) - per_mesh)[scene.mesh_ids] - (np.cumsum(per_object) - per_object)
    units = np.zeros(count, UNIT)
    units["object"] = np.arange(len(scene), dtype=np.uint32).repeat(per_object)
    units["chunk"] = numbers[np.arange(count) + shift.repeat(per_object)]
    return units
