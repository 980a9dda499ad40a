"""All of a scene's meshes in one vertex buffer and one index buffer, in cluster order."""

from typing import NamedTuple

import moderngl
import numpy as np

from frustumcull.arrays import I32
from frustumcull.render.context import ResourceOwner, buffer_of
from frustumcull.render.layout import VERTEX, VERTEX_FORMAT
from frustumcull.scene.scene import Scene


class Submeshes(NamedTuple):
    """Facts about each submesh (see `culling.clusters`), as (S,) arrays."""

    state: I32  # an index into `CullData.states`
    rank: I32  # sorting by this brings together what can share a draw
    size: I32  # triangles
    shared: I32  # 1 if several objects use the mesh, so that its vertices name no owner


class GeometryBuffer(ResourceOwner):
    """`vertices` has the layout `VERTEX`, and is kept for the draws that copy from it."""

    def __init__(self, ctx: moderngl.Context, scene: Scene) -> None:
        super().__init__()
        data = scene.cull_data
        self.vertices = _pack(scene)
        with self.building():
            self.vertex_buffer = self.own(buffer_of(ctx, self.vertices))
            self.index_buffer = self.own(buffer_of(ctx, data.geometry.triangles))
        shared = data.copies[data.submesh_meshes] > 1
        groups = data.submesh_states * (len(shared) + 1) + shared * np.arange(1, len(shared) + 1)
        ranks = np.unique(groups, return_inverse=True)[1]
        columns = data.submesh_states, ranks, data.submesh_sizes, shared
        self.submeshes = Submeshes(*(column.astype(np.int32) for column in columns))


def vertex_array(
    program: moderngl.Program, vertices: moderngl.Buffer, indices: moderngl.Buffer
) -> moderngl.VertexArray:
    """A new array, which the caller owns, that reads `vertices` in the layout `VERTEX`."""
    content = [(vertices, VERTEX_FORMAT, *(VERTEX.names or ()))]
    return program.ctx.vertex_array(program, content, indices, skip_errors=True)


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
