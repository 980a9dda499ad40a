"""The materials of COLLADA's common profile."""

import re
from contextlib import suppress
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from frustumcull.loaders.authored import Look, Map, Mapping, look_of
from frustumcull.loaders.collada.document import NOTHING, Document, child, first_number, numbers
from frustumcull.loaders.records import ImageLink, MaterialRecord

_SHADERS = ("constant", "lambert", "phong", "blinn")
_WRAPS = {"CLAMP": "clamp", "BORDER": "clamp", "NONE": "clamp", "MIRROR": "mirror"}
_FILE_SCHEME = re.compile(r"^file:(//)?(/(?=[a-z]:))?", re.IGNORECASE)
_LUMINANCE = (0.2126, 0.7152, 0.0722)


def read_material(document: Document, material: Element) -> Look:
    """A map's `uv_set` is the effect's own name for it, which each instance binds to a set."""
    effect = child(document.find(child(material, "instance_effect").get("url"), "effect"), ".")
    name = material.get("name") or material.get("id", "")
    shaders = (
        each for each in effect.iterfind("profile_COMMON/technique/*") if each.tag in _SHADERS
    )
    if (shader := next(shaders, None)) is None:
        document.contents.leave_out("other shaders", name)
        return Look(MaterialRecord(name))
    parameters = {each.get("sid"): each for each in effect.iter("newparam")}

    def value(slot: str) -> Element:
        """The colour or the number in a slot, which may refer to a parameter."""
        given = child(shader, slot)
        given = parameters.get(child(given, "param").get("ref", ""), given)
        return next((each for each in given if each.tag.startswith(("color", "float"))), NOTHING)

    def color(slot: str, default: float) -> tuple[float, ...]:
        given = numbers(value(slot)).tolist()
        return (*given, 1.0)[:4] if len(given) >= 3 else (default, default, default, 1.0)

    def map_of(slot: str) -> Map | None:
        texture = shader.find(f"{slot}/texture")
        return None if texture is None else _map(document, texture, parameters)

    *tint, alpha = color("transparent", 1)
    mode = child(shader, "transparent").get("opaque", "A_ONE")
    luminance = sum(weight * each for weight, each in zip(_LUMINANCE, tint, strict=True))
    amount = first_number(value("transparency"), 1) * (luminance if "RGB" in mode else alpha)
    opacity = round(1 - amount if "ZERO" in mode else amount, 6)
    # The constant shader has no lighting, so its emission is its colour.
    unlit = shader.tag == "constant"
    base = "emission" if unlit and shader.find("diffuse") is None else "diffuse"
    glow = None if unlit else map_of("emission")
    emissive = (1.0, 1.0, 1.0) if glow else color("" if unlit else "emission", 0)[:3]
    record = MaterialRecord(name, color(base, 0.8)[:3], opacity, emissive=emissive, unlit=unlit)
    return look_of(document.contents, record, map_of(base), glow, map_of("transparent"))


def _map(document: Document, texture: Element, parameters: dict[str | None, Element]) -> Map | None:
    """A texture names a sampler, which names a surface, which names an image. Exporters leave out
    any of those steps."""
    name = texture.get("texture", "")
    sampler = child(parameters.get(name), "sampler2D")
    name = child(sampler, "instance_image").get("url") or sampler.findtext("source", name).strip()
    name = child(parameters.get(name), "surface").findtext("init_from", name)
    image = child(document.find(name, "image"), ".")
    path = image.findtext("init_from/ref") or image.findtext("init_from") or ""
    reference = unquote(_FILE_SCHEME.sub("", path.strip()), errors="surrogateescape")
    if digits := image.findtext("data") or image.findtext("init_from/hex"):
        reference = reference or name
        with suppress(ValueError):
            document.contents.images[reference] = bytes.fromhex("".join(digits.split()))
    if not reference:
        document.contents.leave_out("missing textures", name)
        return None
    wrap_s, wrap_t = (_WRAPS.get(sampler.findtext(f"wrap_{a}", "").strip(), "repeat") for a in "st")
    # Maya's exporters keep the tiling in an extension.
    across, along, u, v = (
        first_number(child(texture, f"extra/technique/{tag}"), default)
        for tag, default in (("repeatU", 1), ("repeatV", 1), ("offsetU", 0), ("offsetV", 0))
    )
    mapping = Mapping(texture.get("texcoord", ""), (across, 0.0, u, 0.0, along, v))
    return Map(ImageLink(reference, (wrap_s, wrap_t)), mapping)
