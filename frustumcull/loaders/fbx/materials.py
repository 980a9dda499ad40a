"""FBX materials: the classic ones, and the physically based ones of Maya, Arnold and 3ds Max.

Those add properties such as "Maya|baseColor" and "3dsMax|main|base_color_map". Here each is known
by the last part of its name, in lower case and with no underscores.
"""

import math

from frustumcull.loaders.authored import Look, Map, Mapping, look_of
from frustumcull.loaders.fbx.document import Document, Element, Properties
from frustumcull.loaders.fbx.syntax import EMPTY, content_of
from frustumcull.loaders.records import FileRecord, ImageLink, MaterialRecord
from frustumcull.loaders.surfaces import GLASS_OPACITY
from frustumcull.loaders.text import as_reference

# The properties that a map of each kind may drive, with the most specific first.
_COLOR_MAPS = ("basecolor", "basecolormap", "texcolormap", "diffusecolor", "texmapdiffuse")
_EMISSIVE_MAPS = ("emissioncolor", "emitcolormap", "emissionmap", "texemissivemap", "emissivecolor")
_OPACITY_MAPS = (
    *("opacity", "geometryopacity", "opacitymap", "alphamap", "cutoutmap", "texmapopacity"),
    *("transparentcolor", "transparencyfactor"),
)
_TEXTURES = (b"Texture", b"LayeredTexture")
# The `alphaMode` of 3ds Max's glTF material that makes its alpha a mask.
_MASK = 2
# An image is looked for through this many nodes of a shading graph, which may also be a cycle.
_DEEPEST_GRAPH = 16


def embedded_images(document: Document) -> dict[str, bytes]:
    """By file name. Of several elements that name one file, only one need have its content."""
    images = {}
    for video in document.of_kind(b"Video"):
        content = video.record.by_name().get(b"Content", EMPTY)
        if data := content_of(content, binary=document.binary):
            images[_file_of(video)] = data
    return images


def read_material(document: Document, material: Element, contents: FileRecord) -> Look:
    classic, own = document.properties(material), Properties.of(material.record)
    added = Properties({_short(name): row for name, row in own.items() if "|" in name})
    color = _scaled(classic.vector("DiffuseColor", 0.8), classic.number("DiffuseFactor", 1))
    strength = classic.number("EmissiveFactor", 1)
    emissive, opacity = classic.vector("EmissiveColor", 0), _opacity(own)
    if "basecolor" in added:
        weight = added.number("base", added.number("baseweight", 1))
        transmission = _first(
            added, "transmission", "transmissionweight", "transparency", default=0
        )
        transmission *= bool(added.number("enabletransmission", 1))
        # Glass often has no diffuse weight, and would then be black.
        color = _scaled(added.vector("basecolor", 0.8), 1 if transmission else weight)
        opacity = _mean(added.vector("geometryopacity", _mean(added.vector("opacity", 1))))
        opacity *= max(1 - transmission, GLASS_OPACITY)
        name = next((n for n in ("emissioncolor", "emitcolor", "emissive") if n in added), "")
        emissive = added.vector(name, 0)
        strength = _first(added, "emission", "emissiveintensity", "emissionluminance", default=1)

    driven = {_short(name): each for each, name in material.inputs if each.kind in _TEXTURES}

    def first_map(names: tuple[str, ...]) -> Map | None:
        for name in filter(driven.__contains__, names):
            # 3ds Max and Maya's Stingray shader each have a switch for every map.
            if _first(added, f"{name}on", f"use{name.removeprefix('tex')}", default=1):
                return _map(document, driven[name], contents)
        return None

    maps = first_map(_COLOR_MAPS), first_map(_EMISSIVE_MAPS), first_map(_OPACITY_MAPS)
    record = MaterialRecord(
        material.name,
        color,
        opacity,
        cutoff=added.number("alphacutoff", 0.5) * (added.number("alphamode", 0) == _MASK),
        emissive=_scaled((1, 1, 1) if maps[1] else emissive, strength),
    )
    return look_of(contents, record, *maps)


def _opacity(own: Properties) -> float:
    """Maya sets the factor to 1 and puts the transparency in the colour. Most others set the factor
    alone. Autodesk's exporters also write the result."""
    factor, color = own.number("TransparencyFactor", 0), _mean(own.vector("TransparentColor", 0))
    return own.number("Opacity", 1 - factor * (color or factor < 1))


def _map(document: Document, texture: Element, contents: FileRecord) -> Map | None:
    """A layered texture or a colour correction stands for the first image that goes into it."""
    for _ in range(_DEEPEST_GRAPH):
        if file := _file_of(texture):
            break
        below = [each for each, _ in texture.inputs if each.kind in (*_TEXTURES, b"Video")]
        if len(below) > 1:
            contents.leave_out("upper layers of textures", texture.name)
        if not below or below[0].kind == b"Video":
            file = _file_of(below[0]) if below else ""
            break
        texture = below[0]
    if not file:
        contents.leave_out("procedural textures", texture.name)
        return None
    given, fields = document.properties(texture), texture.record.by_name()
    (u, v, _), (across, along, _) = given.vector("Translation", 0), given.vector("Scaling", 1)
    if (u, v, across, along) == (0, 0, 1, 1):
        shift, scale = (fields.get(n, EMPTY) for n in (b"ModelUVTranslation", b"ModelUVScaling"))
        u, v, across, along = (
            shift.number(0),
            shift.number(1),
            scale.number(0, 1),
            scale.number(1, 1),
        )
    angle = math.radians(given.vector("Rotation", 0)[2] % 360)
    cosine, sine = math.cos(angle), math.sin(angle)
    first, second = (across * cosine, across * sine), (-along * sine, along * cosine)
    if given.number("UVSwap", 0):
        first, second = second, first
    uv_set = "" if given.text("UVSet") == "default" else given.text("UVSet")
    wrap_u, wrap_v = ("clamp" if given.number(f"WrapMode{axis}", 0) else "repeat" for axis in "UV")
    mapping = Mapping(uv_set, (first[0], second[0], u, first[1], second[1], v))
    return Map(ImageLink(file, (wrap_u, wrap_v)), mapping)


def _file_of(element: Element) -> str:
    fields = element.record.by_name()
    names = (fields.get(n, EMPTY).string() for n in (b"RelativeFilename", b"FileName", b"Filename"))
    return as_reference(next(filter(None, names), b""))


def _short(name: str) -> str:
    return name.rpartition("|")[2].lower().replace("_", "").removesuffix(".shader")


def _first(properties: Properties, *names: str, default: float) -> float:
    """The value of the first of those properties that is a number."""
    values = (properties.number(name, math.nan) for name in names)
    return next((value for value in values if not math.isnan(value)), default)


def _mean(color: tuple[float, ...]) -> float:
    return sum(color) / 3


def _scaled(color: tuple[float, ...], factor: float) -> tuple[float, ...]:
    return tuple(value * factor for value in color)
