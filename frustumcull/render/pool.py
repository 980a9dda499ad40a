"""The geometry pool: all of a scene's meshes in one vertex array and one index array."""

from typing import NamedTuple

import numpy as np

from frustumcull.arrays import I32
from frustumcull.render.layout import VERTEX
from frustumcull.scene.scene import Scene


class Sections(NamedTuple):
    """Facts about each section (see `culling.clusters`), as (S,) arrays."""

    state: I32  # an index into `CullData.states`
    rank: I32  # sorting by this brings together what can share a draw
    size: I32  # triangles
    shared: I32  # 1 if several objects use the mesh, so that its vertices name no owner


class Pool:
    """A scene's meshes, packed. `vertices` has the layout `VERTEX`."""

    def __init__(self, scene: Scene) -> None:
        data = self.data = scene.cull_data
        self.geometry, self.states, self.blended = data.geometry, data.states, data.blended
        self.copies, self.blended_meshes = data.copies, data.blended_meshes
        self.split_above, self.section_meshes = data.split_above, data.submesh_meshes
        self.vertices = _pack(scene)
        shared = data.copies[data.submesh_meshes] > 1
        groups = data.submesh_states * (len(shared) + 1) + shared * np.arange(1, len(shared) + 1)
        ranks = np.unique(groups, return_inverse=True)[1]
        columns = data.submesh_states, ranks, data.submesh_sizes, shared
        self.sections = Sections(*(column.astype(np.int32) for column in columns))


def _pack(scene: Scene) -> np.ndarray:
    data = scene.cull_data
    owners = np.zeros(len(scene.meshes), np.uint32)
    owners[scene.mesh_ids] = np.arange(len(scene), dtype=np.uint32)
    counts = np.array([len(part.positions) for part in data.parts], np.int64)
    bases = (np.cumsum(counts) - counts).tolist()
    colors = np.array([part.material.color for part in data.parts], np.float32).reshape(-1, 4)
    vertices = np.zeros(counts.sum(), VERTEX)
    vertices["owner"] = owners[data.part_meshes].repeat(counts)
    vertices["color"] = _unorm16(colors).repeat(counts, axis=0)
    for part, color, base in zip(data.parts, colors, bases, strict=True):
        packed = vertices[base : base + len(part.positions)]
        if part.normals is not None:
            longest = np.sqrt(np.einsum("ij,ij->i", part.normals, part.normals, dtype=np.float64))
            packed["normal"][:, :3] = part.normals * (32767 / np.maximum(longest, 1e-60))[:, None]
        if part.uvs is not None:
            packed["uv"] = part.uvs
        if part.colors is not None:
            packed["color"] = _unorm16(part.colors * color)
    vertices = vertices.take(data.vertex_sources)
    vertices["position"] = data.geometry.positions
    return vertices


def _unorm16(values: np.ndarray) -> np.ndarray:
    return np.asarray((values.clip(0, 1) * 65535 + 0.5).astype(np.uint16))
