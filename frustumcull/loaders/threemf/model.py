"""One model part of a 3MF package, read as its XML streams past."""

import re
from array import array
from dataclasses import dataclass, field

import numpy as np

from frustumcull.arrays import F64, Mask
from frustumcull.errors import InputError
from frustumcull.loaders.threemf.package import Attributes, Package, part_name

_SCHEMAS = "http://schemas.microsoft.com/3dmanufacturing/"
_PRODUCTION = f"{_SCHEMAS}production/2015/06"
_MATERIALS = f"{_SCHEMAS}material/2015/02"
_TRIANGLE_SETS = f"{_SCHEMAS}trianglesets/2021/07"
_METRES = {
    "micron": 1e-6,
    "millimeter": 1e-3,
    "centimeter": 1e-2,
    "inch": 0.0254,
    "foot": 0.3048,
    "meter": 1.0,
}
# The elements of other extensions that describe a shape.
_NOT_DRAWN = {
    "beamlattice": "beam lattices",
    "slicestack": "slice stacks",
    "booleanshape": "boolean shapes",
    "displacementmesh": "displaced meshes",
    "mirrormesh": "mirrored meshes",
    "levelset": "level sets",
    "volumedata": "volumetric data",
}
# Each kind of property group, and its attribute that says what it is made from.
_GROUPS = {
    "basematerials": "",
    "colorgroup": "",
    "texture2dgroup": "texid",
    "compositematerials": "matid",
    "multiproperties": "pids",
}
_SLICER_PAINT = frozenset({"paint_color", "http://schemas.slic3r.org/3mf/2017/06 mmu_segmentation"})
_CURA_MODIFIERS = ("cura:infill_mesh", "cura:cutting_mesh", "cura:anti_overhang_mesh")
_COLOR = re.compile(r"#([0-9a-fA-F]{6})([0-9a-fA-F]{2})?")
NO_PROPERTY = -1

# An object's part, and its id within that part.
Key = tuple[str, int]


@dataclass
class Placement:
    """A build item or a component: an object and its (4, 4) matrix, for column vectors."""

    key: Key
    matrix: F64


@dataclass
class Object:
    """A mesh or a list of components. `properties` holds each triangle's pid, p1, p2 and p3."""

    name: str
    group: int = NO_PROPERTY
    entry: int = 0
    vertices: "array[float]" = field(default_factory=lambda: array("d"))
    corners: "array[int]" = field(default_factory=lambda: array("q"))
    properties: "array[int]" = field(default_factory=lambda: array("q"))
    components: list[Placement] = field(default_factory=list)
    is_modifier: bool = False

    def keep(self, triangles: Mask) -> None:
        """Drop all but those triangles."""
        self.corners, self.properties = (
            array("q", np.frombuffer(values, np.int64).reshape(-1, width)[triangles].tobytes())
            for values, width in ((self.corners, 3), (self.properties, 4))
        )
        if not self.corners:
            self.vertices = array("d")


@dataclass
class Group:
    """What triangles can refer to. `kind` is its element's name, and `given` its attributes.

    Its entries are sRGB `colors` as RGBA bytes, or `rows`: of uvs, of the shares of a composite's
    materials, or of an index into each layer of a multiproperty.
    """

    kind: str = ""
    given: Attributes = field(default_factory=dict)
    colors: bytearray = field(default_factory=bytearray)
    names: list[str] = field(default_factory=list)  # of base materials
    rows: list[list[float]] = field(default_factory=list)
    # The ids of the groups that it is made from, or of its texture.
    sources: list[int] = field(default_factory=list)
    # Which entries of its source a composite mixes.
    mixed: list[int] = field(default_factory=list)


class ModelPart:
    """The objects, property groups, textures and build items of the part called `name`."""

    def __init__(self, package: Package, name: str) -> None:
        self.name = name
        self.objects: dict[int, Object] = {}
        self.groups: dict[int, Group] = {}
        self.textures: dict[int, Attributes] = {}
        self.items: list[Placement] = []
        self.unit: float | None = None
        self.translucent: set[str] = set()
        self.left_out: dict[str, None] = {}
        self._package = package
        self._object, self._group = Object(""), Group()
        self._namespaces: dict[str, str] = {}
        self._core: str | None = None
        package.parse(name, self._start, self._namespaces.__setitem__)

    def _start(self, tag: str, given: Attributes) -> None:
        space, _, tag = tag.rpartition(" ")
        if space != self._core:
            # The root's namespace is the core one, whichever edition of it that is.
            if self._core is None:
                self._core = space
            elif space != _MATERIALS:
                if tag in _NOT_DRAWN:
                    self.left_out[_NOT_DRAWN[tag]] = None
                self._package.skip()
                return
        if tag == "vertex":
            self._object.vertices.extend((float(given["x"]), float(given["y"]), float(given["z"])))
        elif tag == "triangle":
            self._triangle(given)
        else:
            self._resource(tag, given)

    def _triangle(self, given: Attributes) -> None:
        owner = self._object
        owner.corners.extend((int(given["v1"]), int(given["v2"]), int(given["v3"])))
        if len(given) > 3 and not _SLICER_PAINT.isdisjoint(given):
            self.left_out["colours painted in a slicer"] = None
        if "p1" in given:
            first = given["p1"]
            entries = (first, given.get("p2", first), given.get("p3", first))
            owner.properties.extend(map(int, (given.get("pid", owner.group), *entries)))
        else:
            owner.properties.extend((owner.group, owner.entry, owner.entry, owner.entry))

    def _resource(self, tag: str, given: Attributes) -> None:
        match tag:
            case "model":
                for prefix in given.get("requiredextensions", "").split():
                    extension = self._namespaces.get(prefix, prefix)
                    if extension not in (self._core, _PRODUCTION, _MATERIALS, _TRIANGLE_SETS):
                        raise InputError(f"it requires the unsupported extension {extension}")
                self.unit = _METRES.get(given.get("unit", "").strip().lower() or "millimeter")
            case "metadata" if given.get("name") in _CURA_MODIFIERS:
                self._package.skip(self._mark_modifier)
            case "object":
                group, entry = int(given.get("pid", NO_PROPERTY)), int(given.get("pindex", 0))
                self._object = Object(given.get("name", ""), group, entry)
                if self.objects.setdefault(int(given["id"]), self._object) is not self._object:
                    raise InputError(f"two objects have the id {given['id']}")
            case "component":
                self._object.components.append(self._placement(given))
            case "item":
                self.items.append(self._placement(given))
            case _ if tag in _GROUPS:
                sources = _whole_numbers(given[_GROUPS[tag]]) if _GROUPS[tag] else []
                mixed = _whole_numbers(given.get("matindices", ""))
                self._group = Group(tag, given, sources=sources, mixed=mixed)
                self.groups[int(given["id"])] = self._group
            case "base" | "color":
                text = given.get("displaycolor") or given.get("color", "#CCCCCC")
                if not (color := _COLOR.fullmatch(text.strip())):
                    raise InputError(f"{text!r} is not a colour such as #RRGGBB")
                self._group.colors += bytes.fromhex(color[1] + (color[2] or "ff"))
                if tag == "base":
                    self._group.names.append(given.get("name", ""))
            case "tex2coord":
                self._group.rows.append([float(given["u"]), float(given["v"])])
            case "composite" | "multi":
                text = given["values" if tag == "composite" else "pindices"]
                self._group.rows.append([float(word) for word in text.split()])
            case "texture2d":
                self.textures[int(given["id"])] = given
            case "translucentdisplayproperties":
                self.translucent.add(given["id"])

    def _mark_modifier(self, text: str) -> None:
        self._object.is_modifier |= text.strip().lower() in ("true", "1")

    def _placement(self, given: Attributes) -> Placement:
        matrix = np.eye(4)
        if numbers := [float(word) for word in given.get("transform", "").split()]:
            if len(numbers) != 12 or not np.isfinite(numbers).all():
                raise InputError("a transform must be 12 numbers, none NaN or infinite")
            matrix[:3] = np.reshape(numbers, (4, 3)).T
        part = part_name(given.get(f"{_PRODUCTION} path", "")) or self.name
        return Placement((part, int(given["objectid"])), matrix)


def _whole_numbers(text: str) -> list[int]:
    return [int(word) for word in text.split()]
