"""A COLLADA mesh: primitives whose corners each have an index into every one of their inputs."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from frustumcull.arrays import F64, I64, runs
from frustumcull.errors import InputError
from frustumcull.loaders.authored import Attribute
from frustumcull.loaders.collada.document import Document, child, numbers, whole
from frustumcull.loaders.polygons import triangulate, triangulate_with_holes
from frustumcull.loaders.surfaces import finite_positions, vertex_numbers

_SURFACES = ("triangles", "polylist", "polygons", "trifans", "tristrips")
# The numbers that are needed of each kind of input.
_WIDTHS = {"POSITION": 3, "NORMAL": 3, "TEXCOORD": 2, "COLOR": 3}


class Primitive(NamedTuple):
    """Triangles that use the material called `symbol`. The rest are arguments of `part_of`."""

    symbol: str
    positions: F64
    vertices: I64
    corners: I64
    normals: Attribute | None
    uv_sets: dict[str, Attribute]
    colors: Attribute | None


class Meshes:
    """Each array and each geometry is decoded once."""

    def __init__(self, document: Document) -> None:
        self._document, self._numbers = document, cache(numbers)
        self._source, self.primitives = cache(self._read_source), cache(self._read_primitives)

    def _read_primitives(self, geometry: Element) -> list[Primitive]:
        surfaces = (each for each in child(geometry, "mesh") if each.tag in _SURFACES)
        return [each for each in map(self._primitive, surfaces) if each and len(each.corners)]

    def _primitive(self, element: Element) -> Primitive | None:
        width = 1 + max((whole(each, "offset", 0) for each in element.iter("input")), default=0)
        lists = [numbers(each) for each in element.iter() if each.tag in ("p", "h")]
        if any(len(each) % width for each in lists):
            raise InputError(f"the indices of a <{element.tag}> are not {width} to a corner")
        if not any(map(len, lists)):
            return None
        indices, lengths = (
            np.concatenate(lists).reshape(-1, width),
            [len(n) // width for n in lists],
        )
        found: dict[str, dict[str, tuple[F64, F64]]] = {semantic: {} for semantic in _WIDTHS}
        for given, offset in self._inputs(element):
            if (semantic := given.get("semantic", "")) in _WIDTHS:
                source = self._document.find(given.get("source"), "source")
                if len(values := self._source(source, _WIDTHS[semantic])):
                    found[semantic].setdefault(given.get("set", "0"), (values, indices[:, offset]))
        if not found["POSITION"]:
            raise InputError(f"a <{element.tag}> has no positions")
        points, column = next(iter(found.pop("POSITION").values()))
        vertices = vertex_numbers(column, len(points))
        positions = finite_positions(points, vertices)
        corners = _triangles(element, positions, vertices, np.array(lengths))
        normals, uv_sets, colors = (
            {name: _attribute(*pair) for name, pair in sets.items()} for sets in found.values()
        )
        first = next(iter(normals.values()), None), next(iter(colors.values()), None)
        symbol = element.get("material", "")
        return Primitive(symbol, positions, vertices, corners, first[0], uv_sets, first[1])

    def _inputs(self, element: Element) -> Iterator[tuple[Element, int]]:
        """Each input, with its place among a corner's indices. Those of <vertices> share one."""
        for given in element.iter("input"):
            vertices = self._document.find(given.get("source"), "vertices")
            shared = given.get("semantic") == "VERTEX" and vertices is not None
            for each in child(vertices, ".").iter("input") if shared else [given]:
                yield each, whole(given, "offset", 0)

    def _read_source(self, source: Element | None, width: int) -> F64:
        """(N, width) values. There are none if the source lacks them."""
        accessor = child(source, "technique_common/accessor")
        array = self._document.find(accessor.get("source"), "float_array", "int_array")
        values = self._numbers(child(source, "float_array") if array is None else array)
        stride, offset = whole(accessor, "stride", width), whole(accessor, "offset", 0)
        # A parameter with no name is to be skipped.
        named = [n for n, param in enumerate(accessor.iter("param")) if param.get("name")]
        columns = np.array(named[:width] if len(named) >= width else range(width))
        if stride <= columns[-1]:
            return np.empty((0, width))
        count = max((len(values) - offset - int(columns[-1]) - 1) // stride + 1, 0)
        if not count:
            return np.empty((0, width))
        # Many sources may each take a part of one array, so this is a view of it where it can be.
        rows = sliding_window_view(values[offset:], columns[-1] + 1)[::stride]
        return rows if columns[-1] < width else rows[: whole(accessor, "count", count), columns]


def _attribute(values: F64, column: F64) -> Attribute:
    # Exporters write −1 for a corner that has no value.
    return lambda corners: values.take(column[corners].astype(np.int64), axis=0, mode="clip")


def _triangles(element: Element, positions: F64, vertices: I64, lengths: I64) -> I64:
    """(T, 3) corners. `lengths` has the number of corners in each list of indices."""
    if element.tag == "triangles":
        if len(vertices) % 3:
            raise InputError(
                f"a <triangles> has {len(vertices):,} corners, not three to a triangle"
            )
        return np.arange(len(vertices)).reshape(-1, 3)
    if element.tag == "polylist":
        sizes = vertex_numbers(numbers(child(element, "vcount")).clip(0, len(vertices)), 1 << 62)
        if sizes.sum() != len(vertices):
            raise InputError(f"a <polylist> has {len(vertices):,} corners, not {sizes.sum():,}")
        return triangulate(positions, vertices, sizes)
    starts, counts = lengths.cumsum() - lengths, np.maximum(lengths - 2, 0)
    if element.tag != "polygons":
        first, step = starts.repeat(counts), runs(0, counts)
        if element.tag == "trifans":
            return np.column_stack([first, first + step + 1, first + step + 2])
        # Every second triangle of a strip is reversed.
        return np.asarray((first + step)[:, None] + np.array([(0, 1, 2), (1, 0, 2)])[step % 2])
    # An outline is followed by its holes.
    tags = np.array([each.tag for each in element.iter() if each.tag in ("p", "h")])
    outlines = np.flatnonzero(tags == "p")
    rings = np.diff(outlines, append=len(tags))
    plain = outlines[rings == 1]
    own = runs(starts[plain], lengths[plain])
    found = [own[triangulate(positions, vertices[own], lengths[plain])]]
    for outline, count in zip(outlines[rings > 1], rings[rings > 1], strict=True):
        sizes = lengths[outline : outline + count]
        points = positions[vertices[starts[outline] : starts[outline] + sizes.sum()]]
        found.append(starts[outline] + triangulate_with_holes(points, sizes))
    return np.concatenate(found)
