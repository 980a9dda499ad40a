"""FBX, by Assimp.

Its Python binding hands over neither the unit nor embedded images, and refuses a file that has
lines. Those few records are found by their names in the file's bytes, binary or text.
"""

import base64
import re
import struct
from collections.abc import Iterator
from pathlib import Path

from frustumcull.errors import InputError
from frustumcull.loaders.native import assimp
from frustumcull.loaders.native.budget import ChildBudget
from frustumcull.loaders.records import FileRecord

_SIGNATURE = b"Kaydara FBX Binary"
_BINARY_UNIT = re.compile(rb"S\x0f\0\0\0UnitScaleFactor(?:S.\0\0\0[\w+]*?){3}D(.{8})", re.DOTALL)
_TEXT_UNIT = re.compile(rb'"UnitScaleFactor"(?:\s*,\s*"[^"]*")+\s*,\s*([\d.eE+-]+)')
_BINARY_IMAGE = re.compile(rb"\x07ContentR")
_BINARY_NAME = b"\x10RelativeFilenameS"
_TEXT_IMAGE = re.compile(rb'RelativeFilename: *"([^"]*)"\s*Content:((?:[\s,]*"[^"]*")+)')
# The class of a line's geometry. Assimp passes over one whose class it does not know.
_LINES = (b"\x01GeometryS\x04\0\0\0Line", b', "Line" {')
_LEFT_OUT = {
    "animations": (b"\x07KeyTime", b"\tKeyTime:"),
    "lights": (b"\x01ModelS\x05\0\0\0Light", b', "Light" {'),
    "cameras": (b"\x01ModelS\x06\0\0\0Camera", b', "Camera" {'),
    "skins": (b"\x01DeformerS\x04\0\0\0Skin", b', "Skin" {'),
    "blend shapes": (b"\x01DeformerS\x0a\0\0\0BlendShape", b', "BlendShape" {'),
    "curves and surfaces": (b"\x0aKnotVector", b"\x0bKnotVectorU", b"\tKnotVector"),
    "lines": _LINES,
}


def convert(budget: ChildBudget, path: Path, scratch: Path) -> FileRecord:
    assimp.allow_for(budget, path)
    data, contents = path.read_bytes(), FileRecord()
    binary = data.startswith(_SIGNATURE)
    if not binary and b"FBXHeaderExtension" not in data[:4096]:
        raise InputError("it is not an FBX file")
    for kind, marks in _LEFT_OUT.items():
        if any(mark in data for mark in marks):
            contents.leave_out(kind)
    for mark in _LINES:
        data = data.replace(mark, mark.replace(b"Line", b"Null"))
    copy = scratch / "model.fbx"
    copy.write_bytes(data)
    assimp.fill(budget, contents, copy, lambda name: name)
    centimetres = 1.0
    if found := (_BINARY_UNIT if binary else _TEXT_UNIT).search(data):
        centimetres = struct.unpack("<d", found[1])[0] if binary else float(found[1])
    contents.unit = centimetres / 100
    contents.images = {
        name.decode(errors="replace"): image for name, image in _images(data, binary) if image
    }
    return contents


def _images(data: bytes, binary: bool) -> Iterator[tuple[bytes, bytes]]:
    for found in (_BINARY_IMAGE if binary else _TEXT_IMAGE).finditer(data):
        if binary:
            name = data.rfind(_BINARY_NAME, 0, found.start()) + len(_BINARY_NAME)
            yield _counted(data, name), _counted(data, found.end())
        else:
            yield found[1], b"".join(map(base64.b64decode, found[2].split(b'"')[1::2]))


def _counted(data: bytes, start: int) -> bytes:
    """Read a length-prefixed byte string."""
    return data[start + 4 : start + 4 + int.from_bytes(data[start : start + 4], "little")]
