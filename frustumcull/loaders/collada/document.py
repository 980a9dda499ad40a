"""A COLLADA file's elements, and the references and the numbers in them."""

import re
from itertools import product
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from frustumcull.arrays import F64
from frustumcull.errors import InputError
from frustumcull.loaders.records import FileRecord
from frustumcull.loaders.text import as_text, listed_numbers

# Numbers are separated by spaces, so a comma within one is the decimal mark of the author's locale.
_DECIMAL_COMMA = re.compile(rb"(?<=\d),(?=\d)")
NOTHING = Element("")


class Document:
    """Tags have no namespace here. `tags` are all that the file uses."""

    def __init__(self, data: bytes, contents: FileRecord) -> None:
        self.contents, self.root = contents, _parse(data)
        self._ids: dict[tuple[str, str], Element] = {}
        self.tags: set[str] = set()
        for element in self.root.iter():
            element.tag = tag = element.tag.rpartition("}")[2]
            self.tags.add(tag)
            # Some exporters give one id to things of different kinds, such as a node and its mesh.
            if name := element.get("id"):
                self._ids.setdefault((tag, name), element)
        if self.root.tag != "COLLADA":
            raise InputError("it is not a COLLADA file")

    def find(self, reference: str | None, *tags: str) -> Element | None:
        """The element of one of those tags that an id, or a URL within this file, names."""
        name = (reference or "").strip().removeprefix("#")
        # A URL should be percent-encoded, but many exporters write the id as it is.
        keys = product(tags, (name, unquote(name)) if "%" in name else (name,))
        return next((self._ids[key] for key in keys if key in self._ids), None)

    def instanced(self, instance: Element, *tags: str) -> Element | None:
        """What an instance's `url` names. Anything else is named in the warning."""
        url = instance.get("url", "")
        if (found := self.find(url, *tags)) is None:
            kind = "parts in other files" if url.find("#") > 0 else "parts that are not in the file"
            self.contents.leave_out(kind, url)
        return found


def child(element: Element | None, path: str) -> Element:
    """The first match, or else an empty element."""
    found = None if element is None else element.find(path)
    return NOTHING if found is None else found


def numbers(element: Element, count: int | None = None) -> F64:
    """The numbers in an element's text, of which there must be `count` if that is given."""
    text = (element.text or "").encode()
    if b"," in text:
        text = _DECIMAL_COMMA.sub(b".", text).replace(b",", b" ")
    values = listed_numbers(text, f"<{element.tag}>")
    if count is not None and len(values) != count:
        raise InputError(f"a <{element.tag}> has {len(values):,} numbers, not {count}")
    return values


def whole(element: Element, name: str, default: int) -> int:
    """An attribute that is a count or an offset."""
    text = element.get(name, str(default)).strip()
    if not (text.isascii() and text.isdigit() and len(text) < 11):
        raise InputError(f"the {name} of an <{element.tag}> is {text[:20]!r}, not a whole number")
    return int(text)


def first_number(element: Element, default: float) -> float:
    return float(np.append(numbers(element), default)[0])


def _parse(data: bytes) -> Element:
    try:
        return ElementTree.fromstring(data)
    except (ElementTree.ParseError, ValueError, LookupError):
        # Exporters write names in encodings that the file does not declare.
        try:
            return ElementTree.fromstring(as_text(data).lstrip("\ufeff \t\r\n").rstrip("\0\x1a"))
        except (ElementTree.ParseError, ValueError) as error:
            raise InputError(f"it is not COLLADA, or it is cut short ({error})") from error
