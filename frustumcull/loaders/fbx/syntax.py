"""FBX's two encodings of one tree of records. Each record has a name, values and children.

Arrays are decoded only when they are asked for, and so is all of a binary record. So animation
curves and sound cost next to nothing.
"""

import base64
import binascii
import re
import struct
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frustumcull.errors import InputError
from frustumcull.limits import check_limit
from frustumcull.loaders.text import listed_numbers

_SIGNATURE, _HEADER_BYTES = b"Kaydara FBX Binary", 27
# Offsets are 64 bits wide from this version on.
_WIDE_VERSION = 7500
_OLDEST_VERSION = 7000
# All of a file's arrays may inflate to this many bytes, and this many times the file's size.
_ALWAYS_INFLATED, _MOST_INFLATION = 64 << 20, 200
# Real files nest records five or six deep.
_DEEPEST = 100
_SCALARS = dict(zip(b"YCBIFDL", "hBBifdq", strict=True))
_ARRAYS = dict(zip(b"bcilfd", ("u1", "u1", "i4", "i8", "f4", "f8"), strict=True))
_BYTES = b"SR"
# A comment, a name, a string, an array, a brace or a bare value. None backtracks, and an unclosed
# one runs to the end, so the time is linear in any input.
_TOKEN = re.compile(
    rb';[^\r\n]*+|(\w++):|"([^"]*+)"?|\*(\d{1,18}+)\s*+\{\s*+(?:a:)?([^}]*+\}?)|([{}])|([^\s,{}";]++)'
)
_NAME, _STRING, _COUNT, _ARRAY, _BRACE, _BARE = range(1, 7)
_COMMENT = re.compile(rb";[^\r\n]*")
_TEXT_VERSION = re.compile(rb"FBXVersion:\s*(\d{1,9})")
_ESCAPES = {b"&quot;": b'"', b"&cr;": b"\r", b"&lf;": b"\n"}
CUT_SHORT = "it is cut short"


class Record:
    """A value is a number, bytes, or a function that decodes an array."""

    __slots__ = ("_children", "name", "values")

    def __init__(self, name: bytes, values: list[Any], children: "Children") -> None:
        self.name, self.values, self._children = name, values, children

    @property
    def children(self) -> Sequence["Record"]:
        return self._children() if callable(self._children) else self._children

    def by_name(self) -> dict[bytes, "Record"]:
        """The first child of each name."""
        return {child.name: child for child in reversed(self.children)}

    def number(self, index: int = 0, default: float = 0) -> Any:
        value = self.values[index] if index < len(self.values) else None
        return value if type(value) is float or type(value) is int else default

    def string(self, index: int = 0) -> bytes:
        value = self.values[index] if index < len(self.values) else None
        return value if isinstance(value, bytes) else b""

    def array(self) -> NDArray[Any]:
        if self.values and callable(self.values[0]):
            return np.asarray(self.values[0]())
        return np.array([self.number(index) for index in range(len(self.values))], np.float64)


Children = Sequence[Record] | Callable[[], Sequence[Record]]
EMPTY = Record(b"", [], ())


def is_binary(data: bytes) -> bool:
    return data.startswith(_SIGNATURE)


def parse(data: bytes) -> dict[bytes, Record]:
    """The file's top-level records, by name."""
    if is_binary(data):
        return Record(b"", [], _Binary(data).top_level()).by_name()
    if _SIGNATURE.startswith(data):
        raise InputError(CUT_SHORT)
    if not (version := _TEXT_VERSION.search(data, 0, 1 << 16)):
        raise InputError("it is not an FBX file")
    _check_version(int(version[1]))
    return _parse_text(data).by_name()


def content_of(record: Record, *, binary: bool) -> bytes:
    """The file that a record embeds. A text file has it in one or more pieces of base64."""
    pieces = (record.string(index) for index in range(len(record.values)))
    try:
        return b"".join(pieces if binary else map(base64.b64decode, pieces))
    except binascii.Error:
        return b""


def _check_version(version: int) -> None:
    if version < _OLDEST_VERSION:
        raise InputError(
            f"it is FBX {version / 1000:.1f}, and only FBX 7 is read; export it again as FBX 2011 "
            "or later, or as glTF"
        )


class _Binary:
    def __init__(self, data: bytes) -> None:
        if len(data) < _HEADER_BYTES:
            raise InputError(CUT_SHORT)
        self._data, self._order = data, ">" if data[22] else "<"
        self._length, self._array_head = (struct.Struct(self._order + f) for f in ("I", "3I"))
        (version,) = self._length.unpack_from(data, 23)
        _check_version(version)
        self._head = struct.Struct(self._order + ("3QB" if version >= _WIDE_VERSION else "3IB"))
        self._scalars = {code: struct.Struct(self._order + f) for code, f in _SCALARS.items()}
        self._inflated = 0

    def top_level(self) -> list[Record]:
        return self._records(_HEADER_BYTES, len(self._data))

    def _records(self, at: int, stop: int) -> list[Record]:
        """Those from `at` to `stop`, or to the record of zeros that ends a list."""
        data, head, records = self._data, self._head, []
        while at + head.size <= stop:
            end, count, size, letters = head.unpack_from(data, at)
            if not end:
                break
            first = at + head.size + letters
            if not first + size <= end <= stop:
                cut = end > stop == len(data)
                raise InputError(CUT_SHORT if cut else f"the record at byte {at:,} is damaged")
            name, values = data[at + head.size : first], self._values(first, first + size, count)
            inner = first + size
            records.append(
                Record(name, values, partial(self._records, inner, end) if inner < end else ())
            )
            at = end
        return records

    def _values(self, at: int, stop: int, count: int) -> list[Any]:
        data, scalars = self._data, self._scalars
        values: list[Any] = []
        try:
            while at < stop and len(values) < count:
                code = data[at]
                if scalar := scalars.get(code):
                    values += scalar.unpack_from(data, at + 1)
                    at += 1 + scalar.size
                elif code in _BYTES:
                    start, at = at + 5, at + 5 + self._length.unpack_from(data, at + 1)[0]
                    values.append(data[start:at] if at <= stop else b"")
                elif code in _ARRAYS:
                    length, compressed, size = self._array_head.unpack_from(data, at + 1)
                    values.append(partial(self._array, code, length, compressed, at + 13, size))
                    at += 13 + size
                else:  # A later version's kind of value, whose size is unknown.
                    break
        except struct.error as error:
            raise InputError(CUT_SHORT) from error
        if at > stop:
            raise InputError(f"a value before byte {stop:,} is damaged")
        return values

    def _array(self, code: int, length: int, compressed: int, at: int, size: int) -> NDArray[Any]:
        kind = np.dtype(self._order + _ARRAYS[code])
        raw: bytes | memoryview = memoryview(self._data)[at : at + size]
        if compressed and length:
            self._inflated += length * kind.itemsize
            most = _ALWAYS_INFLATED + _MOST_INFLATION * len(self._data)
            check_limit(self._inflated, most, "bytes of inflated arrays")
            try:
                raw = zlib.decompressobj().decompress(raw, length * kind.itemsize)
            except zlib.error:
                raw = b""
        if len(raw) < length * kind.itemsize:
            raise InputError(f"the array at byte {at:,} is damaged")
        return np.frombuffer(raw, kind, length)


def _parse_text(data: bytes) -> Record:
    record, kind = Record(b"", [], ()), None
    # The children so far of each open record, and of the latest record.
    parents, children = [top := list[Record]()], list[Record]()
    for token in _TOKEN.finditer(data):
        if (kind := token.lastindex) == _BARE:
            record.values.append(_bare_value(token[_BARE]))
        elif kind == _STRING:
            value = token[_STRING]
            for escape in _ESCAPES if b"&" in value else ():
                value = value.replace(escape, _ESCAPES[escape])
            record.values.append(value)
        elif kind == _NAME:
            parents[-1].append(record := Record(token[_NAME], [], children := []))
        elif kind == _ARRAY:
            record.values.append(partial(_text_array, record.name, token))
        elif token[0] == b"{":
            parents.append(children)
            check_limit(len(parents), _DEEPEST, "nested records")
        elif kind == _BRACE and parents.pop() is top:
            line = data.count(b"\n", 0, token.start()) + 1
            raise InputError(f"line {line} closes a brace that was not opened")
    if len(parents) > 1 or kind == _NAME:
        raise InputError(CUT_SHORT)
    return Record(b"", [], top)


def _bare_value(word: bytes) -> int | float | bytes:
    try:
        return int(word) if len(word) < 21 and word.lstrip(b"-").isdigit() else float(word)
    except ValueError:
        return word


def _text_array(name: bytes, token: re.Match[bytes]) -> NDArray[Any]:
    text = token[_ARRAY][:-1].replace(b",", b" ")
    values = listed_numbers(_COMMENT.sub(b"", text) if b";" in text else text, name.decode())
    if len(values) != int(token[_COUNT]):
        raise InputError(f"{name.decode()} has {len(values):,} numbers, not {int(token[_COUNT]):,}")
    return values
