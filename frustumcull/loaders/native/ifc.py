"""IFC, by IfcOpenShell, which makes each building element into triangles, in metres."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import ifcopenshell
import ifcopenshell.geom
import ifcopenshell.util.element
import numpy as np

from frustumcull.arrays import F64
from frustumcull.errors import InputError
from frustumcull.loaders.native.budget import ChildBudget, cores
from frustumcull.loaders.native.ifc_colors import apply_color_maps
from frustumcull.loaders.native.ifc_site import georeference
from frustumcull.loaders.records import FileRecord, MaterialRecord, PartRecord

# Rooms, holes and boundaries. Drawn, they would fill the building and hide what is in it.
_NOT_SOLID = (
    "IfcSpace",
    "IfcSpatialZone",
    "IfcExternalSpatialElement",
    "IfcFeatureElementSubtraction",
    "IfcVirtualElement",
)
# Shapes that an element may have beside its body.
_NOT_BODY = {"axis", "box", "clearance", "footprint", "annotation", "lighting", "cog", "profile"}
# Of several 3D representations, the one that comes first here is the body. "" is any other name.
_BODIES = ("body", "body-fallback", "facetation", "", "surface", "reference")
# Bytes that are not UTF-8 are left as they are, and IfcOpenShell reads them as Latin-1.
_NOT_ASCII = re.compile("[^\0-\x7f\udc80-\udcff]")
_GLASS = re.compile(r"(?<![a-z])(glass?|glazing|verre|vidrio|vetro)(?![a-z])", re.IGNORECASE)
_NOT_GLASS = re.compile("wool|fib|foam|cellular|insul(?!at(ed|ing) gla)|frame", re.IGNORECASE)


def convert(budget: ChildBudget, path: Path, scratch: Path) -> FileRecord:
    size = path.stat().st_size
    # One element with many openings can take far longer than all the rest.
    budget.allow(10 + 5e-5 * size, (1 << 30) + 300 * size)
    model = _open(path, scratch)
    contents = FileRecord(up="z", georeference=georeference(model))
    wanted = {}
    for product in model.by_type("IfcProduct"):
        if not product.Representation:
            continue
        if any(map(product.is_a, _NOT_SOLID)):
            contents.leave_out("spaces and openings", product.is_a())
        elif product.is_a("IfcAnnotation") or product.is_a("IfcGrid"):
            contents.leave_out("annotations and grids")
        else:
            wanted[product.id()] = product
    if model.by_type("IfcSurfaceTexture"):
        contents.leave_out("IFC textures")
    apply_color_maps(budget, contents, model, filter(_is_cut, wanted.values()))

    placed = _best_shapes(budget, contents, model, wanted)
    has_materials = bool(model.by_type("IfcRelAssociatesMaterial"))
    groups: dict[int, int] = {}
    meshes: dict[tuple[str, bool], int] = {}
    # Threads finish in any order. Sorting by id gives the same object numbers in every run.
    for number, product in sorted(wanted.items()):
        budget.step()
        if number not in placed:
            contents.leave_out("elements that give no triangles", _name(product))
            continue
        # Make the GlobalId the object's nearest parent, so that a search by parent name finds it.
        above = contents.add_node(str(product.GlobalId), _group(contents, product, groups))
        node = contents.add_node(_name(product), above)
        materials = ifcopenshell.util.element.get_materials(product) if has_materials else ()
        glass = bool(materials) and all(_is_glass(m and m.Name) for m in materials)
        for shape, parts, matrix in placed[number]:
            if (shape, glass) not in meshes:
                glazed = [p._replace(material=p.material._replace(glass=True)) for p in parts]
                meshes[shape, glass] = contents.add_mesh(product.is_a(), glazed if glass else parts)
            contents.place(node, meshes[shape, glass], matrix)
    return contents


def _open(path: Path, scratch: Path) -> Any:
    data = path.read_bytes()
    if b"ISO-10303-21" not in data[:65536]:
        raise InputError("it is not an IFC file in the STEP text format")
    # IfcOpenShell would silently load a truncated file. A signature may follow the end.
    if data.rfind(b"END-ISO-10303-21") < 0:
        raise InputError("the file is cut short")
    # IfcOpenShell refuses a byte-order mark and misreads UTF-8, so it gets a copy with escapes.
    if not data.isascii():
        text = data.decode("utf-8-sig", "surrogateescape")
        text = _NOT_ASCII.sub(lambda found: f"\\X4\\{ord(found[0]):08X}\\X0\\", text)
        path = scratch / "model.ifc"
        path.write_bytes(text.encode("ascii", "surrogateescape"))
        del text
    del data
    try:
        return ifcopenshell.open(path, format=".ifc")
    except ifcopenshell.SchemaError as error:
        schema = " ".join(str(error).rpartition(":")[2].split())
        raise InputError(
            f"its schema, {schema:.60}, is not read; export it as IFC2X3, IFC4 or IFC4X3"
        ) from error
    except (ifcopenshell.Error, OSError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"it is damaged, or in a form that is not read ({cause:.160})") from error


def _bodies(shapes: Any) -> list[list[Any]]:
    """The alternative bodies among an element's representations, the best first.

    Representations that agree in their name, type and context are taken as parts of one body.
    """
    found: dict[tuple[Any, ...], list[Any]] = {}
    for shape in shapes:
        if not shape.is_a("IfcRepresentation"):
            continue
        if (name := str(shape.RepresentationIdentifier).lower()) not in _NOT_BODY:
            if len(shapes) == 1:
                return [[shape]]
            rank, context = _BODIES.index(name if name in _BODIES else ""), shape.ContextOfItems
            key = rank, name, shape.RepresentationType, context and context.id()
            found.setdefault(key, []).append(shape)

    def order(key: tuple[Any, ...]) -> tuple[bool, int]:
        view = getattr(found[key][0].ContextOfItems, "TargetView", None)
        return view not in (None, "MODEL_VIEW"), key[0]

    return [found[key] for key in sorted(found, key=order)]


def _best_shapes(
    budget: ChildBudget, contents: FileRecord, model: Any, wanted: dict[int, Any]
) -> dict[int, list[Any]]:
    """For each element, the shapes of its best body that gives triangles.

    A shape is its geometry's id, its parts and its matrix. IfcOpenShell converts every
    representation of an element, so each element is left with one body at a time.
    """
    placed: dict[int, list[Any]] = {}
    given = {n: getattr(p.Representation, "Representations", ()) or () for n, p in wanted.items()}
    waiting = {number: _bodies(shapes) for number, shapes in given.items()}
    while waiting := {n: bodies for n, bodies in waiting.items() if bodies and n not in placed}:
        for number, bodies in waiting.items():
            budget.step()
            body = bodies.pop(0)
            if len(body) < len(given[number]):
                wanted[number].Representation.Representations = body
        _add_shapes(budget, model, [wanted[number] for number in waiting], placed, len(wanted))
        for number in waiting.keys() & placed.keys():
            for shape, *_ in waiting[number]:
                name = shape.RepresentationIdentifier or "unnamed"
                contents.leave_out("second representations of elements", str(name))
    return placed


def _add_shapes(
    budget: ChildBudget, model: Any, products: list[Any], placed: dict[int, list[Any]], total: int
) -> None:
    settings = ifcopenshell.geom.settings()
    settings.set("weld-vertices", False)  # Welding would drop the normals.
    settings.set("use-material-names", True)
    targets = _extract_mapping_targets(model, settings, products)
    iterator = ifcopenshell.geom.iterator(settings, model, cores(), include=products)
    parts: dict[str, list[PartRecord]] = {}
    more = iterator.initialize()
    while more:
        shape: Any = iterator.get()
        geometry, size = shape.geometry, 0
        if geometry.id not in parts:
            parts[geometry.id] = _parts(geometry)
            size = sum(part.positions.nbytes for part in parts[geometry.id])
        if parts[geometry.id]:
            matrix = np.array(shape.transformation.matrix).reshape(4, 4).T
            if shape.id in targets:
                matrix = matrix @ targets[shape.id]
            placed.setdefault(shape.id, []).append((geometry.id, parts[geometry.id], matrix))
        budget.step(20 * size, done=len(placed), total=total)
        more = iterator.next()


def _extract_mapping_targets(model: Any, settings: Any, products: Iterable[Any]) -> dict[int, F64]:
    """Move each body that is a single mapped item to the origin, and return its old matrix.

    IfcOpenShell shares a mesh only among mapped items whose target is the origin.
    """
    origin = model.createIfcCartesianPoint((0.0, 0.0, 0.0))
    unmoved = model.createIfcCartesianTransformationOperator3D(None, None, origin)
    targets = {}
    for product in products:
        # A faulty element is left for IfcOpenShell, which passes over it.
        with suppress(AttributeError, TypeError, ValueError, RuntimeError):
            if item := _own_mapped_item(model, product):
                target = ifcopenshell.geom.map_shape(settings, item.MappingTarget)
                targets[product.id()] = np.array(target.components).reshape(4, 4)
                item.MappingTarget = unmoved
    return targets


def _own_mapped_item(model: Any, product: Any) -> Any:
    """The mapped item that is the whole body, if moving it would change nothing else."""
    shapes = product.Representation
    bodies = shapes.Representations
    items = [item for body in bodies for item in body.Items]
    if len(items) != 1 or not items[0].is_a("IfcMappedItem"):
        return None
    users = len(bodies[0].OfProductRepresentation) + len(bodies[0].RepresentationMap)
    alone = users == model.get_total_inverses(items[0]) == model.get_total_inverses(shapes) == 1
    return items[0] if alone and not _is_cut(product) else None


def _is_cut(product: Any) -> bool:
    return any(getattr(each, "HasOpenings", ()) for each in (product, _parent(product)))


def _parts(geometry: Any) -> list[PartRecord]:
    positions = np.frombuffer(geometry.verts_buffer).reshape(-1, 3)
    normals = np.frombuffer(geometry.normals_buffer).reshape(-1, 3)
    triangles = np.frombuffer(geometry.faces_buffer, np.int32).reshape(-1, 3)
    whole = PartRecord(MaterialRecord(), positions, triangles, normals if len(normals) else None)
    styles = np.frombuffer(geometry.material_ids_buffer, np.int32)[: len(triangles)]
    # The last is for triangles with no style, whose number is -1.
    materials = [*map(_material, geometry.materials), MaterialRecord()]
    # A colour map can give thousands of styles. Those that differ only in colour share one part.
    groups: dict[MaterialRecord, list[int]] = {}
    for style in np.unique(styles).tolist():
        groups.setdefault(materials[style]._replace(color=()), []).append(style)
    painted = whole
    if any(len(group) > 1 for group in groups.values()):
        colors = np.zeros_like(positions)
        colors[triangles] = np.array([material.color for material in materials])[styles, None]
        painted = whole._replace(colors=colors)
    return [
        painted.only(np.isin(styles, group), materials[group[0]])
        if len(group) > 1
        else whole.only(styles == group[0], materials[group[0]])
        for group in groups.values()
    ]


def _material(style: Any) -> MaterialRecord:
    color = style.get_color()
    opacity = 1.0 if math.isnan(style.transparency) else 1 - style.transparency
    # A pane is often given as wholly transparent, since its renderer would add reflections.
    glass = opacity < 1 or _is_glass(style.name)
    return MaterialRecord(style.name, (color.r(), color.g(), color.b()), opacity, glass=glass)


def _is_glass(name: str | None) -> bool:
    return bool(name and _GLASS.search(name) and not _NOT_GLASS.search(name))


def _name(product: Any) -> str:
    return f"{product.is_a()} {product.Name or ''}".strip()


def _group(contents: FileRecord, product: Any, groups: dict[int, int]) -> int:
    """The node of the assembly, room, storey or building that `product` is directly in."""
    chain: dict[int, Any] = {}
    while (product := _parent(product)) and not (product.id() in groups or product.id() in chain):
        chain[product.id()] = product
    node = groups.get(product.id(), -1) if product else -1
    for number, outer in reversed(chain.items()):
        node = groups[number] = contents.add_node(_name(outer), node)
    return node


def _parent(product: Any) -> Any:
    for link in getattr(product, "Decomposes", ()):
        return link.RelatingObject
    for link in getattr(product, "ContainedInStructure", ()):
        return link.RelatingStructure
    return None
