"""What FBX and COLLADA share: Assimp's scene, as `FileRecord`."""

import re
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Any

import assimp_py
import numpy as np

from frustumcull.arrays import F64
from frustumcull.errors import InputError
from frustumcull.loaders.native.budget import ChildBudget
from frustumcull.loaders.records import FileRecord, ImageLink, MaterialRecord, PartRecord

# Assimp's enum values for texture types and wrap modes.
_DIFFUSE, _EMISSIVE, _OPACITY, _BASE_COLOR = 1, 4, 8, 12
_WRAPS = {1: "clamp", 2: "mirror", 3: "clamp"}
# Matches the names of the helper nodes that Assimp adds, such as pivots.
_ADDED = re.compile(r"_\$AssimpFbx\$_|\$ColladaAutoName\$")


def allow_for(budget: ChildBudget, path: Path) -> None:
    """Allow tens of times the time and memory that a valid file of this size needs, even if it is
    compressed."""
    size = path.stat().st_size
    budget.allow(4 + 4e-6 * size, (768 << 20) + 400 * size)


def fill(
    budget: ChildBudget, contents: FileRecord, path: Path, name_of: Callable[[str], str]
) -> None:
    """Add the file's objects in its own axes and unit, and set `up` and `unit` as Assimp does.

    `path` is a copy with an ASCII name, since on Windows the binding can open no other.
    """
    try:
        with chdir(path.parent):
            scene: Any = assimp_py.import_file(path.name, assimp_py.Process_Triangulate)
    except (RuntimeError, ValueError) as error:
        if "assumes triangulated" in str(error):
            raise InputError("a mesh has loose edges or points; export it without them") from error
        cause = " ".join(str(error).partition("':")[2].split())
        if not cause:  # The binding raises an empty error for a valid file with no mesh.
            return
        raise InputError(f"it is damaged, or in a form that is not read ({cause:.160})") from error

    # Some exporters write transparency as opacity, so that opaque materials have 0, not 1.
    materials = [scene.materials[mesh.material_index] for mesh in scene.meshes]
    opacities = {material.get("OPACITY", 1) for material in materials}
    inverted = 0 in opacities and 1 not in opacities
    meshes: dict[tuple[int, ...], int] = {(): -1}
    waiting = [(scene.root_node, -1, _declared_frame(contents, scene.root_node.transformation))]
    while waiting:
        node, parent, world = waiting.pop()
        budget.step()
        name = "" if node is scene.root_node or _ADDED.search(node.name) else name_of(node.name)
        number = contents.add_node(name, parent)
        key = tuple(node.mesh_indices or ())
        if key not in meshes:
            parts = [_part(scene.meshes[index], materials[index], inverted) for index in key]
            meshes[key] = contents.add_mesh(name or name_of(scene.meshes[key[0]].name), parts)
        contents.place(number, meshes[key], world)
        waiting += [(c, number, world @ c.transformation) for c in reversed(node.children)]


def _declared_frame(contents: FileRecord, root: Any) -> F64:
    """Read the up axis and the unit from the root's matrix, by which Assimp would apply them.

    Gives what must still be applied: a half turn, if up is along a negative axis.
    """
    upward = np.array(root)[1, :3]
    axis = int(np.abs(upward).argmax())
    contents.up = ("x", "y", "z")[axis]
    contents.unit = float(f"{abs(upward[axis]):.7g}")
    signs = np.ones(4)
    signs[[axis, 2 if axis == 1 else 1]] = -1 if upward[axis] < 0 else 1
    return np.diag(signs)


def _part(mesh: Any, material: dict[str, Any], inverted: bool) -> PartRecord:
    def rows(values: Any) -> Any:
        return np.array(values).reshape(mesh.num_vertices, -1) if values else None

    maps = {use: names[0] for use, names in material.get("TEXTURES", {}).items() if any(names)}
    wrap = tuple(_WRAPS.get(material.get(f"MAPPINGMODE_{a}_BASE", 0), "repeat") for a in "UV")
    image, opacity_map = (
        ImageLink(name, (wrap[0], wrap[1])) if name else None
        for name in (maps.get(_DIFFUSE) or maps.get(_BASE_COLOR), maps.get(_OPACITY))
    )
    opacity = material.get("OPACITY", 1.0)
    glowing = not image and _EMISSIVE not in maps
    record = MaterialRecord(
        material.get("NAME", ""),
        tuple(material.get("COLOR_DIFFUSE", (0.8, 0.8, 0.8))[:3]),
        1.0 if opacity_map else 1 - opacity if inverted else opacity,
        image,
        opacity_map,
        emissive=tuple(material.get("COLOR_EMISSIVE", (0, 0, 0))[:3]) if glowing else (0, 0, 0),
    )
    uvs = rows(mesh.texcoords[0]) if mesh.texcoords and (image or opacity_map) else None
    if uvs is not None:
        *offset, across, along, _ = material.get("UVTRANSFORM_BASE", (0, 0, 1, 1, 0))
        uvs = uvs[:, :2] * (across, along) + offset
    # Under a texture, or where all are black, vertex colours are data for a game's own shader.
    colors = rows(mesh.colors[0])[:, :3] if mesh.colors and not image else None
    if colors is not None and not colors.any():
        colors = None
    triangles = np.array(mesh.indices).reshape(-1, 3)
    return PartRecord(record, rows(mesh.vertices), triangles, rows(mesh.normals), uvs, colors)
