"""From an FBX document to a scene, less what its author would not see."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64
from frustumcull.errors import InputError
from frustumcull.limits import MAX_TRIANGLES, check_limit
from frustumcull.loaders import authored
from frustumcull.loaders.converted import scene_of
from frustumcull.loaders.fbx.document import Document, Element
from frustumcull.loaders.fbx.materials import embedded_images, read_material
from frustumcull.loaders.fbx.meshes import Geometry
from frustumcull.loaders.fbx.transforms import mesh_matrices, row_of
from frustumcull.loaders.records import FileRecord
from frustumcull.loaders.source import Source
from frustumcull.scene.scene import Scene

# What is not read, by an element's kind or subkind.
_LEFT_OUT = {
    b"AnimationCurve": "animations",
    b"Light": "lights",
    b"Camera": "cameras",
    b"Skin": "skins",
    b"BlendShape": "blend shapes",
    **dict.fromkeys((b"NurbsCurve", b"NurbsSurface", b"Nurbs", b"Patch"), "curves and surfaces"),
    b"Line": "lines",
    b"Audio": "sounds",
}
# Unreal's names for the collision hulls of a mesh, and Unity's for the levels of an LOD group.
_HULL = re.compile(r"U(?:CX|BX|SP|CP)_(.+)", re.IGNORECASE | re.DOTALL)
_NUMBERED = re.compile(r"[_.]\d{1,9}$")
_LEVEL = re.compile(r"_LOD(\d{1,9})$", re.IGNORECASE)


class _Node(NamedTuple):
    model: Element
    parent: int
    hidden: bool
    geometries: tuple[Element, ...]


def read(source: Source) -> Scene:
    document, contents = Document(source.read()), FileRecord()
    kinds = {name for each in document.elements.values() for name in (each.kind, each.subkind)}
    for kind in filter(kinds.__contains__, _LEFT_OUT):
        contents.leave_out(_LEFT_OUT[kind])
    nodes, rows = _nodes(document)
    matrices = _declared_frame(document, contents) @ mesh_matrices(rows, [n.parent for n in nodes])
    decoded = cache(lambda geometry: Geometry(geometry.record, contents))
    triangles = [sum(decoded(each).triangle_count for each in node.geometries) for node in nodes]

    # A mesh is some geometries with some materials, which belong to the node.
    shown = _shown(nodes, triangles, matrices, contents)
    keys = {n: (nodes[n].geometries, tuple(nodes[n].model.connected(b"Material"))) for n in shown}
    firsts = {key: number for number, key in reversed(keys.items())}
    check_limit(sum(triangles[n] for n in firsts.values()), MAX_TRIANGLES, "stored triangles")
    used = dict.fromkeys(material for _, materials in keys.values() for material in materials)
    looks = {material: read_material(document, material, contents) for material in used}
    looks = authored.with_opacities_mended(looks)
    meshes = {}
    for key, number in sorted(firsts.items(), key=lambda entry: entry[1]):
        own = [looks[material] for material in key[1]]
        parts = [part for geometry in key[0] for part in decoded(geometry).parts(own)]
        meshes[key] = contents.add_mesh(nodes[number].model.name, parts)
    for node in nodes:
        contents.add_node(node.model.name, node.parent)
    for number, key in keys.items():
        contents.place(number, meshes[key], matrices[number])
    contents.images = embedded_images(document)
    decoded.cache_clear()
    return scene_of(source, contents)


def _declared_frame(document: Document, contents: FileRecord) -> F64:
    """Set `up` and `unit`. Returns a half turn if up is along a negative axis."""
    axis = {0.0: 0, 2.0: 2}.get(document.settings.number("UpAxis", 1), 1)
    contents.up = ("x", "y", "z")[axis]
    contents.unit = document.settings.number("UnitScaleFactor", 1) / 100
    signs = np.ones(4)
    signs[[axis, 2 if axis == 1 else 1]] = (
        -1 if document.settings.number("UpAxisSign", 1) < 0 else 1
    )
    return np.diag(signs)


def _nodes(document: Document) -> tuple[list[_Node], F64]:
    """Every model, depth first, and each one's row for `mesh_matrices`."""
    models = list(document.of_kind(b"Model"))
    parent_of = dict[Element, Element]()
    for model in models:
        for child in model.connected(b"Model"):
            if parent_of.setdefault(child, model) is not model:
                raise InputError(f"the node {child.name!r:.80} has two parents")
    roots = [*document.root.connected(b"Model"), *(m for m in models if m not in parent_of)]
    in_hidden_layers = {
        model
        for layer in document.of_kind(b"CollectionExclusive")
        if not document.properties(layer).number("Show", 1)
        for model in layer.connected(b"Model")
    }
    nodes, rows, seen = list[_Node](), [], set()
    waiting = [(model, -1) for model in reversed(roots)]
    while waiting:
        model, parent = waiting.pop()
        if model in seen:
            continue
        seen.add(model)
        given = document.properties(model)
        # A node whose visibility is animated shows at some time, so it is drawn.
        animated = any(driven == "Visibility" for _, driven in model.inputs)
        hidden = not (given.number("Show", 1) and (animated or given.number("Visibility", 1)))
        # An LOD group hides its levels in turn, so a level's own visibility says nothing.
        hidden &= parent < 0 or nodes[parent].model.subkind != b"LodGroup"
        if parent >= 0 and nodes[parent].hidden and given.number("Visibility Inheritance", 1):
            hidden = True
        meshes = tuple(each for each in model.connected(b"Geometry") if each.subkind == b"Mesh")
        waiting += [(child, len(nodes)) for child in reversed(model.connected(b"Model"))]
        nodes.append(_Node(model, parent, hidden or model in in_hidden_layers, meshes))
        rows.append(np.array(row_of(given)))
    if len(nodes) < len(models):
        raise InputError("its nodes form a cycle")
    return nodes, np.array(rows or np.empty((0, len(row_of(document.settings)))))


def _shown(
    nodes: list[_Node], triangles: list[int], matrices: F64, contents: FileRecord
) -> list[int]:
    """The numbers of the nodes whose meshes are drawn. The others are named in the warning."""
    solid = [number for number, count in enumerate(triangles) if count]
    names = {nodes[number].model.name.casefold() for number in solid}
    names |= {_LEVEL.sub("", name) for name in names}
    coarser, shown = _coarser_levels(nodes, matrices), []
    for number in solid:
        name = nodes[number].model.name
        if number in coarser:
            contents.leave_out("coarser levels of detail", name)
        elif any(map(names.__contains__, _hull_owners(name))):
            contents.leave_out("collision hulls", name)
        elif nodes[number].hidden:
            contents.leave_out("hidden objects", name)
        else:
            shown.append(number)
    return shown


def _hull_owners(name: str) -> Iterator[str]:
    """The names that a hull's mesh may have, as "wall" for "UCX_Wall_01.001"."""
    if hull := _HULL.fullmatch(name):
        yield (owner := hull[1].casefold())
        yield (owner := _NUMBERED.sub("", owner))
        yield _NUMBERED.sub("", owner)


def _coarser_levels(nodes: list[_Node], matrices: F64) -> set[int]:
    """The nodes in or under any level of an LOD group but its first, which is the finest.

    Siblings in one place, whose names differ only in an ending such as "_LOD1", are a group too.
    Such endings decide the order of the levels.
    """
    groups: dict[object, list[tuple[int, int]]] = {}
    for number, (model, parent, _, _) in enumerate(nodes):
        level = _LEVEL.search(model.name)
        rank = int(level[1]) if level else 0, number
        if parent >= 0 and nodes[parent].model.subkind == b"LodGroup":
            groups.setdefault(parent, []).append(rank)
        elif level:
            place = tuple(matrices[number, :3, 3].round(4))
            groups.setdefault((parent, model.name[: level.start()], place), []).append(rank)
    coarser = {number for levels in groups.values() for _, number in sorted(levels)[1:]}
    for number, node in enumerate(nodes):
        if node.parent in coarser:
            coarser.add(number)
    return coarser
