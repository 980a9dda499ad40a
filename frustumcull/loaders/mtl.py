"""The MTL material libraries of an OBJ file. Their faults never keep the model from opening."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import U8
from frustumcull.errors import InputError
from frustumcull.loaders.source import Source, read_file
from frustumcull.loaders.surfaces import linear_colors, plain_material
from frustumcull.loaders.text import Lines, as_text
from frustumcull.scene.material import Alpha, Material, Wrap

Pair = tuple[float, float]

# 3ds Max calls materials "Material #25", so a # starts a comment only when a space follows it.
_COMMENT = re.compile(rb"(?:^| )#(?: .*)?$")
_OPTION = re.compile(
    rb"-(?:(?P<name>o|s|t|mm|bm|boost|texres)(?P<numbers>(?: +[-+.\d][-+.\de]*(?= )){1,3})"
    rb"|(?P<switch>blendu|blendv|cc|clamp|imfchan|type) +(?P<setting>\S+)) +"
)
_NO_MATERIAL = (b"", b"(null)", b"none", b"default")
# An opacity map with less than this share of half-clear pixels is a cut-out with soft edges.
_SOFT_EDGES = 0.1


def argument(line: bytes) -> bytes:
    """What follows the line's first word."""
    return line.partition(b" ")[2].strip()


def uncommented(text: bytes) -> bytes:
    """A name, less the comment after it and any quotes around it."""
    return _COMMENT.sub(b"", text).strip().strip(b'"')


@dataclass(frozen=True)
class Look:
    """A material, and the scale and offset for the uvs of whatever wears it."""

    material: Material
    scale: Pair = (1, 1)
    offset: Pair = (0, 0)


class _Definition(NamedTuple):
    folder: Path
    statements: dict[bytes, bytes]


class Library:
    """The materials in the files that the `mtllib` statements name."""

    def __init__(self, source: Source, references: list[bytes]) -> None:
        self._source = source
        self._definitions: dict[bytes, _Definition] = {}
        self._looks: dict[tuple[bytes, bool, bool], Look] = {}
        self._complete = True
        for reference in dict.fromkeys(as_text(uncommented(text)) for text in references):
            # The statement holds one name with spaces in it, or several names.
            several = [source.find(name) for name in reference.split()]
            whole = source.find(reference)
            # A model and its library are often renamed together, with the statement left stale.
            namesake = source.find(f"{source.path.stem}.mtl")
            for path in [whole] if whole else several if any(several) else [namesake]:
                self._read(path, reference)

    def _read(self, path: Path | None, reference: str) -> None:
        try:
            lines = Lines(read_file(path)) if path else None
        except (InputError, OSError):
            lines = None
        if path is None or lines is None:
            self._source.leave_out("missing or unreadable material libraries", reference)
            self._complete = False
            return
        statements: dict[bytes, bytes] = {}
        for row in lines.filled():
            line = lines[row]
            word, text = line.partition(b" ")[0].lower(), uncommented(argument(line))
            if word == b"newmtl":
                statements = {}
                self._definitions[_key(text)] = _Definition(path.parent, statements)
            else:
                statements[word] = text

    def look(self, name: bytes, colored: bool, has_uvs: bool) -> Look:
        """The look of faces that use material `name`, with or without vertex colours and uvs."""
        key = (name, colored, has_uvs)
        if key not in self._looks:
            name = _key(uncommented(name))
            look = Look(plain_material(colored=colored))
            if definition := self._definitions.get(name):
                look = self._defined(definition, look.material, has_uvs)
            elif self._complete and self._definitions and name.lower() not in _NO_MATERIAL:
                self._source.leave_out("undefined materials", as_text(name))
            self._looks[key] = look
        return self._looks[key]

    def _defined(self, definition: _Definition, plain: Material, has_uvs: bool) -> Look:
        statements = definition.statements
        look = self._textured(definition) if has_uvs else None
        look = look or Look(plain)
        red, green, blue, _ = look.material.color
        diffuse = self._numbers(statements, b"kd")
        # Maya writes a black Kd where a texture takes its place.
        if diffuse and (any(diffuse) or b"map_kd" not in statements):
            red, green, blue, _ = linear_colors(np.array([(diffuse * 3)[:3]]))[0]
        opacity = 1.0
        if dissolve := self._numbers(statements, b"d"):
            opacity = min(max(dissolve[0], 0), 1)
        # Some exporters write Tr for opacity, and none means a material that cannot be seen.
        elif (clear := self._numbers(statements, b"tr")) and 0 < clear[0] < 1:
            opacity = 1 - clear[0]
        alpha = "blend" if opacity < 1 else look.material.alpha
        material = replace(look.material, color=(red, green, blue, opacity), alpha=alpha)
        return replace(look, material=material)

    def _numbers(self, statements: dict[bytes, bytes], word: bytes) -> list[float]:
        text = statements.get(word, b"").partition(b"#")[0]
        numbers = _finite(text.removeprefix(b"-halo"))
        if text and not numbers:
            self._source.leave_out("unreadable material values", as_text(word + b" " + text))
        return numbers

    def _textured(self, definition: _Definition) -> Look | None:
        if not definition.statements.keys() & {b"map_kd", b"map_d"}:
            return None
        from frustumcull.loaders import images

        maps = []
        for word in (b"map_kd", b"map_d"):
            options, name = _map(definition.statements.get(word, b""))
            pixels = images.image_from_file(self._source, name, definition.folder) if name else None
            maps.append((options, pixels))
        (options, pixels), (cover_options, cover) = maps
        alpha: Alpha = "opaque"
        if cover is not None:
            options = cover_options if pixels is None else options
            pixels = images.with_opacity(self._source, pixels, cover)
            alpha = _alpha_mode(pixels)
        if pixels is None:
            return None
        wrap: Wrap = "clamp" if options.get(b"clamp") == b"on" else "repeat"
        material = plain_material(texture=images.texture(self._source, pixels, (wrap, wrap)))
        scale = [*_finite(options.get(b"s", b"")), 1, 1]
        offset = [*_finite(options.get(b"o", b"")), 0, 0]
        return Look(replace(material, alpha=alpha), (scale[0], scale[1]), (offset[0], offset[1]))


def _key(name: bytes) -> bytes:
    return b" ".join(name.split())


def _finite(text: bytes) -> list[float]:
    try:
        numbers = [float(word) for word in text.split()]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []


def _map(text: bytes) -> tuple[dict[bytes, bytes], str]:
    """A map statement's options, and its file's name."""
    options, at = {}, 0
    while option := _OPTION.match(text, at):
        options[option["name"] or option["switch"]] = option["numbers"] or option["setting"]
        at = option.end()
    return options, as_text(text[at:].strip(b'"'))


def _alpha_mode(pixels: U8) -> Alpha:
    opacity = pixels[..., 3]
    if opacity.min() == 255:
        return "opaque"
    return "mask" if ((opacity > 16) & (opacity < 240)).mean() < _SOFT_EDGES else "blend"
