"""One model part of a 3MF package, read as its XML streams past."""

import re
from array import array
from dataclasses import dataclass, field

import numpy as np

from frustumcull.arrays import F64
from frustumcull.errors import InputError
from frustumcull.loaders.threemf.package import Attributes, Package, part_name

_SCHEMAS = "http://schemas.microsoft.com/3dmanufacturing/"
_PRODUCTION = f"{_SCHEMAS}production/2015/06"
_MATERIALS = f"{_SCHEMAS}material/2015/02"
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


@dataclass
class Group:
    """What triangles can refer to: sRGB `colors` as RGBA bytes, or `uvs` into a `texture`."""

    colors: bytearray = field(default_factory=bytearray)
    uvs: list[tuple[float, float]] = field(default_factory=list)
    texture: int | None = None


class Model:
    """The objects, property groups, textures and build items of the part called `name`."""

    def __init__(self, package: Package, name: str) -> None:
        self.name = name
        self.objects: dict[int, Object] = {}
        self.groups: dict[int, Group] = {}
        self.textures: dict[int, Attributes] = {}
        self.items: list[Placement] = []
        self.has_beams = False
        self._object, self._group = Object(""), Group()
        self._namespaces: dict[str, str] = {}
        package.parse(name, self._start, self._namespaces.__setitem__)

    def _start(self, tag: str, given: Attributes) -> None:
        space, _, tag = tag.rpartition(" ")
        # The slice extension has a flat "vertex" of its own.
        if tag == "vertex" and "/slice/" not in space:
            self._object.vertices.extend((float(given["x"]), float(given["y"]), float(given["z"])))
        elif tag == "triangle":
            self._triangle(given)
        else:
            self._resource(tag, given)

    def _triangle(self, given: Attributes) -> None:
        owner = self._object
        owner.corners.extend((int(given["v1"]), int(given["v2"]), int(given["v3"])))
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
                    if extension not in (_PRODUCTION, _MATERIALS):
                        raise InputError(f"it requires the unsupported extension {extension}")
            case "object":
                group, entry = int(given.get("pid", NO_PROPERTY)), int(given.get("pindex", 0))
                self._object = Object(given.get("name", ""), group, entry)
                if self.objects.setdefault(int(given["id"]), self._object) is not self._object:
                    raise InputError(f"two objects have the id {given['id']}")
            case "component":
                self._object.components.append(self._placement(given))
            case "item":
                self.items.append(self._placement(given))
            case "basematerials" | "colorgroup" | "texture2dgroup":
                texture = int(given["texid"]) if tag == "texture2dgroup" else None
                self._group = self.groups[int(given["id"])] = Group(texture=texture)
            case "base" | "color":
                text = given.get("displaycolor") or given.get("color", "#CCCCCC")
                if not (color := _COLOR.fullmatch(text.strip())):
                    raise InputError(f"{text!r} is not a colour such as #RRGGBB")
                self._group.colors += bytes.fromhex(color[1] + (color[2] or "ff"))
            case "tex2coord":
                self._group.uvs.append((float(given["u"]), float(given["v"])))
            case "texture2d":
                self.textures[int(given["id"])] = given
            case "beamlattice":
                self.has_beams = True

    def _placement(self, given: Attributes) -> Placement:
        matrix = np.eye(4)
        if numbers := [float(word) for word in given.get("transform", "").split()]:
            if len(numbers) != 12 or not np.isfinite(numbers).all():
                raise InputError("a transform must be 12 numbers, none NaN or infinite")
            matrix[:3] = np.reshape(numbers, (4, 3)).T
        part = part_name(given.get(f"{_PRODUCTION} path", "")) or self.name
        return Placement((part, int(given["objectid"])), matrix)
