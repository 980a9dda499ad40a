"""From a COLLADA document's visual scene to ours."""

import math
from collections.abc import Callable, Iterator
from functools import cache
from graphlib import CycleError, TopologicalSorter
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from frustumcull.arrays import F64
from frustumcull.errors import InputError
from frustumcull.limits import MAX_OBJECTS, MAX_TRIANGLES, check_limit
from frustumcull.loaders import authored
from frustumcull.loaders.collada.document import NOTHING, Document, child, first_number, numbers
from frustumcull.loaders.collada.materials import read_material
from frustumcull.loaders.collada.meshes import Meshes, Primitive
from frustumcull.loaders.converted import scene_of
from frustumcull.loaders.records import FileRecord, PartRecord
from frustumcull.loaders.source import Source
from frustumcull.scene.scene import Scene

_LEFT_OUT = {
    "channel": "animations",
    "instance_light": "lights",
    "instance_camera": "cameras",
    "skin": "skins",
    "morph": "blend shapes",
    **dict.fromkeys(("spline", "brep"), "curves and surfaces"),
    **dict.fromkeys(("lines", "linestrips"), "lines"),
    "skew": "the skews of nodes",
}
_UPS: dict[str, Literal["x", "y", "z"]] = {"X_UP": "x", "Z_UP": "z"}
_IDENTITY = np.eye(4)


class _Shape(NamedTuple):
    """A geometry as one node uses it. A binding is a material's symbol, the material, and which of
    the geometry's sets of uvs each of the effect's names stands for."""

    geometry: Element
    skin: Element
    bindings: tuple[tuple[str, Element | None, tuple[tuple[str, str], ...]], ...]


def read(source: Source) -> Scene:
    contents = FileRecord()
    _fill(Document(source.read(), contents), contents)
    return scene_of(source, contents)


def _fill(document: Document, contents: FileRecord) -> None:
    root = document.root
    for tag in filter(document.tags.__contains__, _LEFT_OUT):
        contents.leave_out(_LEFT_OUT[tag])
    contents.up = _UPS.get(root.findtext("asset/up_axis", "").strip().upper(), "y")
    unit = Element("unit")
    unit.text = child(root, "asset/unit").get("meter")
    contents.unit = first_number(unit, 1)
    scene = document.find(child(root, "scene/instance_visual_scene").get("url"), "visual_scene")
    scene = child(root, "library_visual_scenes/visual_scene") if scene is None else scene
    children = _hierarchy(document, scene)
    shapes = {node: _shapes(document, node) for node in children}
    meshes, matrix_of = _meshes(document, shapes), cache(_local_matrix)
    waiting = [(node, -1, _IDENTITY) for node in reversed(children[scene])]
    placed, worlds = [], {}
    while waiting:
        node, parent, outer = waiting.pop()
        number = contents.add_node(_name(node), parent)
        worlds[node] = outer @ matrix_of(node)
        placed += [(node, number, worlds[node])] if meshes[node] >= 0 else []
        waiting += [(each, number, worlds[node]) for each in reversed(children[node])]
    joints = cache(lambda root: _joints(root, worlds))
    by_joint = cache(lambda node: _placed_by_joint(document, node, shapes[node][0].skin, joints))
    for node, number, world in placed:
        skinned = None if shapes[node][0].skin is NOTHING else by_joint(node)
        contents.place(number, meshes[node], world if skinned is None else skinned)


def _placed_by_joint(
    document: Document, node: Element, skin: Element, joints: Callable[[Element], dict[str, F64]]
) -> F64 | None:
    """A skin's joints place it, and not its node. It is drawn rigidly, with its first joint."""
    names, inverses = (
        child(
            document.find(child(skin, f"joints/input[@semantic='{kind}']").get("source"), "source"),
            ".",
        )
        for kind in ("JOINT", "INV_BIND_MATRIX")
    )
    first = (names.findtext("Name_array") or names.findtext("IDREF_array") or "").split()[:1]
    inverse = numbers(child(inverses, "float_array"))[:16]
    for root in node.iterfind("*/skeleton") if first and len(inverse) == 16 else ():
        if first[0] in (found := joints(child(document.find(root.text, "node"), "."))):
            return found[first[0]] @ inverse.reshape(4, 4)
    return None


def _joints(root: Element, worlds: dict[Element, F64]) -> dict[str, F64]:
    """The world matrices of a skeleton's nodes, by both their sids and their ids."""
    placed = [joint for joint in root.iter("node") if joint in worlds]
    return {joint.get(key, ""): worlds[joint] for joint in placed[::-1] for key in ("sid", "id")}


def _hierarchy(document: Document, scene: Element) -> dict[Element, list[Element]]:
    """The children of each visible node in the scene, with those that it instances. Instances can
    multiply, so their total is checked here, before any is placed."""
    children, waiting = dict[Element, list[Element]](), [scene]
    while waiting:
        if (node := waiting.pop()) in children:
            continue
        children[node] = []
        for each in node:
            found = document.instanced(each, "node") if each.tag == "instance_node" else each
            if found is not None and found.tag == "node":
                if _is_hidden(found):
                    document.contents.leave_out("hidden objects", _name(found))
                else:
                    children[node].append(found)
        waiting += reversed(children[node])
    sizes: dict[Element, int] = {}
    try:
        for node in TopologicalSorter(children).static_order():
            sizes[node] = (node is not scene) + sum(sizes[each] for each in children[node])
            check_limit(sizes[node], MAX_OBJECTS, "nodes")
    except CycleError as error:
        raise InputError("its nodes form a cycle") from error
    return children


def _is_hidden(node: Element) -> bool:
    """The format has no visibility, but the exporters of Maya and 3ds Max add it."""
    extra = node.find("extra")
    return extra is not None and extra.findtext("technique/visibility", "").strip() in (
        "0",
        "false",
    )


def _shapes(document: Document, node: Element) -> tuple[_Shape, ...]:
    shapes = []
    for instance in node:
        if instance.tag not in ("instance_geometry", "instance_controller"):
            continue
        found, skin = document.instanced(instance, instance.tag.removeprefix("instance_")), NOTHING
        # A skin may deform a morph, which deforms a geometry.
        for tag in ("skin", "morph"):
            if (deformer := child(found, tag)) is not NOTHING:
                skin = deformer if tag == "skin" else skin
                found = document.find(deformer.get("source"), "geometry", "controller")
        bindings = (
            (
                each.get("symbol", ""),
                document.find(each.get("target"), "material"),
                tuple((bind.get("semantic", ""), bind.get("input_set", "")) for bind in each),
            )
            for each in instance.iter("instance_material")
        )
        shapes += [] if found is None else [_Shape(found, skin, tuple(bindings))]
    return tuple(shapes)


def _meshes(document: Document, shapes: dict[Element, tuple[_Shape, ...]]) -> dict[Element, int]:
    """For each node, the number of its mesh, or −1."""
    firsts, primitives = (
        {key: node for node, key in reversed(shapes.items())},
        Meshes(document).primitives,
    )
    uses = {
        key: [use for shape in key for use in _bound(document, shape, primitives(shape.geometry))]
        for key in dict.fromkeys(shapes.values())
    }
    stored = sum(len(each.corners) for listed in uses.values() for each, *_ in listed)
    check_limit(stored, MAX_TRIANGLES, "stored triangles")
    materials = dict.fromkeys(use[1] for listed in uses.values() for use in listed)
    looks: dict[Element | None, authored.Look] = {
        material: read_material(document, material)
        for material in materials
        if material is not None
    }
    looks = authored.with_opacities_mended(looks) | {None: authored.Look()}
    numbered = {}
    for key, listed in uses.items():
        parts = [_part(each, looks[material], sets, skin) for each, material, sets, skin in listed]
        name = _name(firsts[key]) or (_name(key[0].geometry) if key else "")
        numbered[key] = document.contents.add_mesh(name, authored.with_backs_apart(parts))
    return {node: numbered[key] for node, key in shapes.items()}


def _bound(
    document: Document, shape: _Shape, primitives: list[Primitive]
) -> Iterator[tuple[Primitive, Element | None, dict[str, str], Element]]:
    """Each primitive with its material, the names of its sets of uvs, and its skin. One that has
    no symbol takes the first binding."""
    bound = {symbol: (material, dict(sets)) for symbol, material, sets in reversed(shape.bindings)}
    for primitive in primitives:
        symbol = primitive.symbol or (shape.bindings[0][0] if bound else "")
        material, uv_sets = bound.get(symbol) or (document.find(symbol, "material"), {})
        yield primitive, material, uv_sets, shape.skin


def _part(
    primitive: Primitive, look: authored.Look, uv_sets: dict[str, str], skin: Element
) -> PartRecord:
    if look.mapping:
        uv_set = uv_sets.get(look.mapping.uv_set, "")
        look = look._replace(mapping=look.mapping._replace(uv_set=uv_set))
    part = authored.part_of(look, *primitive[1:])
    if (bind_shape := skin.find("bind_shape_matrix")) is None:
        return part
    linear, shift = np.hsplit(numbers(bind_shape, 16).reshape(4, 4)[:3], [3])
    cofactors = np.cross(linear[[1, 2, 0]], linear[[2, 0, 1]])
    normals = None if part.normals is None else part.normals @ cofactors.T
    return part._replace(positions=part.positions @ linear.T + shift.T, normals=normals)


def _local_matrix(node: Element) -> F64:
    product = _IDENTITY
    for element in node:
        if element.tag in ("matrix", "translate", "rotate", "scale", "lookat"):
            product = product @ _matrix(element)
    return product


def _matrix(element: Element) -> F64:
    matrix = _IDENTITY.copy()
    match element.tag:
        case "matrix":
            matrix[:3] = numbers(element, 16).reshape(4, 4)[:3]
        case "translate":
            matrix[:3, 3] = numbers(element, 3)
        case "scale":
            matrix[:3, :3] *= numbers(element, 3)
        case "rotate":  # Rodrigues' formula.
            axis, (degrees,) = np.split(numbers(element, 4), [3])
            turn, angle = np.cross(np.eye(3), axis / (math.hypot(*axis) or 1)), np.radians(degrees)
            matrix[:3, :3] += np.sin(angle) * turn + (1 - np.cos(angle)) * turn @ turn
        case "lookat":
            eye, target, up = numbers(element, 9).reshape(3, 3)
            right = np.cross(up, eye - target)
            axes = np.column_stack([right, np.cross(eye - target, right), eye - target])
            matrix[:3] = np.column_stack([axes / np.linalg.norm(axes, axis=0), eye])
    return matrix


def _name(element: Element) -> str:
    return element.get("name") or element.get("id") or element.get("sid") or ""
