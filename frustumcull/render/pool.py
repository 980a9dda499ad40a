"""The geometry pool: all of a scene's meshes in one vertex array and one index array."""

from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I32
from frustumcull.culling.clusters import CLUSTER_SIZE, build_geometry
from frustumcull.render.layout import VERTEX
from frustumcull.scene.material import Alpha, Texture
from frustumcull.scene.mesh import Mesh, Part
from frustumcull.scene.scene import Scene

# Splitting a shared mesh gives up instancing, so it must be this large, and look this large.
_SPLIT_SHARED_TRIANGLES = 2048
_SPLIT_SHARED_SIZE = 0.05


class State(NamedTuple):
    """What cannot change within a draw. Colours are in the vertices, so they are not here."""

    alpha: Alpha
    texture: Texture | None
    cutoff: float
    double_sided: bool
    unlit: bool
    smooth: bool

    @classmethod
    def of(cls, part: Part) -> "State":
        material = part.material
        return cls(
            material.alpha,
            material.texture if part.uvs is not None else None,
            material.cutoff if material.alpha == "mask" else 0.0,
            material.double_sided,
            material.unlit,
            part.normals is not None and not material.unlit,
        )


class Sections(NamedTuple):
    """Facts about each section (see `culling.clusters`), as (S,) arrays."""

    state: I32  # an index into `Pool.states`
    rank: I32  # sorting by this brings together what can share a draw
    size: I32  # triangles
    shared: I32  # 1 if several objects use the mesh, so that its vertices name no owner


class Pool:
    """A scene's meshes, clustered and packed. `vertices` has the layout `VERTEX`.

    For each mesh there are `copies`, `blended_meshes` and `split_above` (see `Sight`), and for each
    section `section_meshes`, `blended` and `sections`.
    """

    def __init__(self, scene: Scene) -> None:
        self.copies = np.bincount(scene.mesh_ids, minlength=len(scene.meshes))
        owners = np.zeros(len(scene.meshes), np.uint32)
        owners[scene.mesh_ids] = np.arange(len(scene), dtype=np.uint32)
        origins = _origins(scene.meshes)
        numbers: dict[State, int] = {}
        parts: list[tuple[int, int, Part]] = []
        for index in np.flatnonzero(self.copies).tolist():
            states = [(State.of(part), part) for part in scene.meshes[index].parts]
            numbered = [(index, numbers.setdefault(s, len(numbers)), part) for s, part in states]
            # Opaque parts of one state are joined. Blended ones stay in their author's order.
            numbered.sort(key=lambda entry: -1 if entry[2].material.alpha == "blend" else entry[1])
            parts += numbered
        self.states = list(numbers)

        keys = np.array([(mesh, state) for mesh, state, _ in parts], np.int64).reshape(-1, 2)
        starts = np.cumsum([0, *(len(part.triangles) for _, _, part in parts)])
        opening = np.flatnonzero(np.diff(keys, axis=0, prepend=-1).any(axis=1))
        self.section_meshes, section_states = keys[opening].T
        section_starts = np.append(starts[opening], starts[-1])
        blends = np.array([state.alpha == "blend" for state in self.states], np.bool_)
        self.blended = blends[section_states]
        self.blended_meshes = np.zeros(len(scene.meshes), np.bool_)
        self.blended_meshes[self.section_meshes[self.blended]] = True
        smallest = np.where(self.copies > 1, _SPLIT_SHARED_TRIANGLES, 2 * CLUSTER_SIZE)
        looks = (self.copies > 1) * _SPLIT_SHARED_SIZE
        self.split_above = np.where(scene.mesh_triangles > smallest, looks, np.inf)

        vertices, triangles = _pack([part for _, _, part in parts], keys[:, 0], origins, owners)
        self.geometry, sources = build_geometry(
            np.ascontiguousarray(vertices["position"]),
            triangles,
            section_starts,
            self.blended,
            np.searchsorted(self.section_meshes, np.arange(len(scene.meshes) + 1)),
            origins,
        )
        self.vertices = vertices.take(sources)
        shared = self.copies[self.section_meshes] > 1
        groups = section_states * (len(shared) + 1) + shared * np.arange(1, len(shared) + 1)
        ranks = np.unique(groups, return_inverse=True)[1]
        columns = section_states, ranks, np.diff(section_starts), shared
        self.sections = Sections(*(column.astype(np.int32) for column in columns))


def _origins(meshes: tuple[Mesh, ...]) -> F64:
    """The centre of each mesh that lies far from its own origin, and 0 for the rest.

    Those that are left alone keep their exact coordinates, so seams between them stay closed.
    """
    low = np.array([mesh.min for mesh in meshes]).reshape(-1, 3)
    high = np.array([mesh.max for mesh in meshes]).reshape(-1, 3)
    centers = (low + high) / 2
    far = np.linalg.norm(centers, axis=1) > np.linalg.norm(high - low, axis=1)
    return np.where(far[:, None], centers, 0.0)


def _pack(
    parts: list[Part], meshes: np.ndarray, origins: F64, owners: np.ndarray
) -> tuple[np.ndarray, I32]:
    counts = np.array([len(part.positions) for part in parts], np.int64)
    vertices = np.zeros(counts.sum(), VERTEX)
    if not parts:
        return vertices, np.empty((0, 3), np.int32)
    bases = (np.cumsum(counts) - counts).tolist()
    colors = np.array([part.material.color for part in parts], np.float32)
    vertices["owner"] = owners[meshes].repeat(counts)
    vertices["color"] = _unorm16(colors).repeat(counts, axis=0)
    for part, origin, color, base in zip(parts, origins[meshes], colors, bases, strict=True):
        packed = vertices[base : base + len(part.positions)]
        packed["position"] = part.positions - origin
        if part.normals is not None:
            longest = np.sqrt(np.einsum("ij,ij->i", part.normals, part.normals, dtype=np.float64))
            packed["normal"][:, :3] = part.normals * (32767 / np.maximum(longest, 1e-60))[:, None]
        if part.uvs is not None:
            packed["uv"] = part.uvs
        if part.colors is not None:
            packed["color"] = _unorm16(part.colors * color)
    triangles = np.concatenate([p.triangles + base for p, base in zip(parts, bases, strict=True)])
    return vertices, triangles


def _unorm16(values: np.ndarray) -> np.ndarray:
    return np.asarray((values.clip(0, 1) * 65535 + 0.5).astype(np.uint16))
