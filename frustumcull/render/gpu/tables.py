"""The static tables that the culling shader works from.

Here a *cluster* is a range of opaque triangles with a box: a whole submesh of a small mesh, or a
branch of a large one's hierarchy. Each has an indirect command. An *occludee* is one object's copy
of a cluster.
"""

from typing import NamedTuple

import numpy as np

from frustumcull.arrays import I32, I64
from frustumcull.culling.clusters import CLUSTER_SIZE, COUNT, FIRST, SKIP, SUBMESH
from frustumcull.errors import CapabilityError
from frustumcull.render.layout import CLUSTER, COMMAND, OCCLUDEE
from frustumcull.scene.scene import Scene

# A mesh's clusters grow past the smallest size to keep them to about this many, up to the largest
# size.
_CLUSTERS_A_MESH = 2048
_LARGEST_CLUSTER = 256
# Shared meshes are split more coarsely until the occludees number no more than this, or are whole.
_OCCLUDEE_BUDGET = 1 << 21


class Tables(NamedTuple):
    nodes: I32  # (C,): each cluster's node in the geometry, sorted by state
    clusters: np.ndarray  # (C,) of CLUSTER
    commands: np.ndarray  # (2, C) of COMMAND with no instances: ordinary, then mirrored
    occludees: np.ndarray  # (U,) of OCCLUDEE, in object order
    runs: list[tuple[int, int, int]]  # each state, its first cluster and its number of clusters


def build_tables(scene: Scene, largest_buffer: int) -> Tables:
    """Raises `CapabilityError` if a table would take more than `largest_buffer` bytes."""
    data = scene.cull_data
    geometry = data.geometry
    nodes = _choose_clusters(scene, min(_OCCLUDEE_BUDGET, largest_buffer // OCCLUDEE.itemsize))
    meshes = data.submesh_meshes[geometry.nodes[nodes, SUBMESH]]
    copies = np.bincount(scene.mesh_ids[scene.shown], minlength=len(scene.meshes))
    occludee_count = int(copies[meshes].sum())
    if max(occludee_count * OCCLUDEE.itemsize, len(nodes) * CLUSTER.itemsize) > largest_buffer:
        raise CapabilityError(
            f"this scene is too large for mode gpu on this driver, whose storage buffers hold "
            f"{largest_buffer >> 20} MiB; use mode occlusion"
        )
    states = data.submesh_states[geometry.nodes[nodes, SUBMESH]]
    order = np.argsort(states, kind="stable")
    occludees = _occludees(scene, meshes, np.argsort(order), occludee_count)
    nodes, meshes = nodes[order], meshes[order]

    clusters = np.zeros(len(nodes), CLUSTER)
    clusters["center"][:, :3], clusters["reach"][:, :3] = np.hsplit(geometry.node_boxes[nodes], 2)
    whole = np.hsplit(geometry.mesh_boxes[meshes], 2)
    clusters["mesh_center"][:, :3], clusters["mesh_reach"][:, :3] = whole
    clusters["mesh_center"][:, 3] = ~data.blended_meshes[meshes]

    commands = np.zeros((2, len(nodes)), COMMAND)
    commands["first"] = 3 * geometry.nodes[nodes, FIRST]
    commands["count"] = 3 * geometry.nodes[nodes, COUNT]
    ends = np.cumsum(copies[meshes])
    commands["base"] = ends - copies[meshes], ends
    runs = np.unique(states[order], return_index=True, return_counts=True)
    return Tables(
        nodes, clusters, commands, occludees, [(a, b, c) for a, b, c in np.transpose(runs).tolist()]
    )


def _choose_clusters(scene: Scene, budget: int) -> I32:
    """The nodes to use as clusters, in order, so that those of one mesh are together."""
    data = scene.cull_data
    nodes = data.geometry.nodes
    branches = np.flatnonzero(nodes[:, COUNT] > CLUSTER_SIZE)
    parent_sizes = np.full(len(nodes), np.inf)
    parent_sizes[branches + 1] = parent_sizes[nodes[branches + 1, SKIP]] = nodes[branches, COUNT]
    meshes, opaque = data.submesh_meshes[nodes[:, SUBMESH]], ~data.blended[nodes[:, SUBMESH]]

    sizes = (scene.mesh_triangles / _CLUSTERS_A_MESH).clip(CLUSTER_SIZE, _LARGEST_CLUSTER)
    whole = float(scene.mesh_triangles.max(initial=0))
    sizes[~np.isfinite(data.split_above)] = whole
    shared = data.copies > 1
    while True:
        limit = sizes[meshes]
        chosen = np.flatnonzero(opaque & (nodes[:, COUNT] <= limit) & (parent_sizes > limit))
        if data.copies[meshes[chosen]].sum() <= budget or (sizes[shared] >= whole).all():
            return chosen.astype(np.int32)
        sizes[shared] *= 2


def _occludees(scene: Scene, meshes: I64, numbers: I64, count: int) -> np.ndarray:
    """`meshes` is each chosen node's mesh, rising, and `numbers` the cluster that it became."""
    per_mesh = np.bincount(meshes, minlength=len(scene.meshes))
    per_object = per_mesh[scene.mesh_ids] * scene.shown
    shift = (np.cumsum(per_mesh) - per_mesh)[scene.mesh_ids] - (np.cumsum(per_object) - per_object)
    occludees = np.zeros(count, OCCLUDEE)
    occludees["object"] = np.arange(len(per_object), dtype=np.uint32).repeat(per_object)
    occludees["cluster"] = numbers[np.arange(count) + shift.repeat(per_object)]
    return occludees
