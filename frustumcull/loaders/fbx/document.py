"""An FBX file's objects, their properties, and the connections between them."""

from collections.abc import Iterator

from frustumcull.errors import InputError
from frustumcull.loaders.fbx.syntax import CUT_SHORT, EMPTY, Record, is_binary, parse
from frustumcull.loaders.text import as_text


class Properties(dict[str, Record]):
    """The records of `Properties70`, by name. Each has its value from its fifth field on."""

    @classmethod
    def of(cls, record: Record) -> "Properties":
        rows = record.by_name().get(b"Properties70", EMPTY).children
        return cls({as_text(row.string()): row for row in rows})

    def number(self, name: str, default: float) -> float:
        return float(self[name].number(4, default)) if name in self else default

    def vector(self, name: str, default: float) -> tuple[float, float, float]:
        """Three numbers. A single one stands for all three."""
        if (row := self.get(name)) is None:
            return default, default, default
        first = float(row.number(4, default))
        return first, float(row.number(5, first)), float(row.number(6, first))

    def text(self, name: str) -> str:
        return as_text(self.get(name, EMPTY).string(4))


class Element:
    """An object. `kind` is as in "Model", and `subkind` as in "Mesh". Each of `inputs` is an
    element that is connected to this one, with the property that it drives, if any."""

    __slots__ = ("inputs", "kind", "name", "record", "subkind")

    def __init__(self, record: Record, *, binary: bool) -> None:
        self.record, self.kind, self.subkind = record, record.name, record.string(2)
        label = record.string(1)
        self.name = as_text(label.partition(b"\0\1")[0] if binary else label.split(b"::", 1)[-1])
        self.inputs: list[tuple[Element, str]] = []

    def connected(self, *kinds: bytes) -> list["Element"]:
        """The inputs of those kinds that drive no property, in order."""
        return [each for each, driven in self.inputs if each.kind in kinds and not driven]


class Document:
    def __init__(self, data: bytes) -> None:
        top, self.binary = parse(data), is_binary(data)
        if b"Objects" not in top or b"Connections" not in top:
            raise InputError(CUT_SHORT)
        self.settings = Properties.of(top.get(b"GlobalSettings", EMPTY))
        self._templates = {
            kind.string(): Properties.of(kind.by_name().get(b"PropertyTemplate", EMPTY))
            for kind in top.get(b"Definitions", EMPTY).children
        }
        self.elements = {
            record.number(): Element(record, binary=self.binary)
            for record in top[b"Objects"].children
        }
        self.elements[0] = self.root = Element(EMPTY, binary=False)
        for link in top[b"Connections"].children:
            if link.string() in (b"OO", b"OP"):
                child, parent = (self.elements.get(link.number(n, -1)) for n in (1, 2))
                if child and parent:
                    parent.inputs.append((child, as_text(link.string(3))))

    def of_kind(self, kind: bytes) -> Iterator[Element]:
        return (element for element in self.elements.values() if element.kind == kind)

    def properties(self, element: Element) -> Properties:
        """Its own, over the file's defaults for its kind."""
        own, defaults = Properties.of(element.record), self._templates.get(element.kind)
        return Properties(defaults | own) if defaults else own
