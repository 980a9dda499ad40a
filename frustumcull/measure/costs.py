"""What objects cost an engine: triangles, draw calls, materials and texture memory."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import I32, I64
from frustumcull.geometry.ranges import RANGE_COUNT, RANGE_OBJECT
from frustumcull.scene.mesh import Mesh
from frustumcull.scene.scene import Scene

# A texture is counted as 8-bit RGBA, with a third more for its mipmaps.
_TEXEL_BYTES = 4 * 4 / 3


class ObjectCosts(NamedTuple):
    """A row for each object. An engine makes one draw call for each part of an object's mesh."""

    objects: I64
    triangles: I64
    draw_calls: I64


def object_costs(scene: Scene, ranges: I32) -> ObjectCosts:
    """The costs of the objects in some draw ranges, in order."""
    objects, rows = np.unique(ranges[:, RANGE_OBJECT].astype(np.int64), return_inverse=True)
    triangles = np.bincount(rows, ranges[:, RANGE_COUNT], len(objects)).astype(np.int64)
    parts = np.array([len(mesh.parts) for mesh in scene.meshes], np.int64)
    return ObjectCosts(objects, triangles, parts[scene.mesh_ids[objects]])


def material_costs(meshes: Iterable[Mesh]) -> tuple[int, int]:
    """How many materials those meshes use, and the bytes of memory that their textures take."""
    materials = {(part.material, part.material.name) for mesh in meshes for part in mesh.parts}
    maps = {each for m, _ in materials for each in (m.texture, m.emissive_texture) if each}
    # Textures that differ only in how they are sampled share one image.
    texels = {id(each.pixels): each.pixels[..., 0].size for each in maps}
    return len(materials), round(_TEXEL_BYTES * sum(texels.values()))
