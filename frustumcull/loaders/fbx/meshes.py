"""An FBX geometry: polygons, and layers of attributes that are mapped to them in several ways."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from frustumcull.arrays import F64, I64
from frustumcull.errors import InputError
from frustumcull.loaders.authored import Attribute, Look, part_of, with_backs_apart
from frustumcull.loaders.fbx.syntax import EMPTY, Record
from frustumcull.loaders.polygons import triangulate
from frustumcull.loaders.records import FileRecord, PartRecord
from frustumcull.loaders.surfaces import finite_positions, vertex_numbers
from frustumcull.loaders.text import as_text

# For each kind of layer: the names of its values and of their indices, and the width of a value.
_LAYERS = {
    b"LayerElementNormal": (b"Normals", b"NormalsIndex", 3),
    b"LayerElementUV": (b"UV", b"UVIndex", 2),
    b"LayerElementColor": (b"Colors", b"ColorIndex", 4),
    b"LayerElementMaterial": (b"Materials", b"", 1),
    b"LayerElementHole": (b"Holes", b"", 1),
}


class Geometry:
    """Decoded once, however many nodes use it, and with whichever materials."""

    def __init__(self, record: Record, contents: FileRecord) -> None:
        fields = record.by_name()
        values = fields.get(b"Vertices", EMPTY).array()
        if len(values) % 3:
            raise InputError(
                f"a mesh has {len(values):,} coordinates, which is not three to a vertex"
            )
        # The last corner of each polygon is stored as its bitwise complement.
        indices = fields.get(b"PolygonVertexIndex", EMPTY).array()
        last = indices < 0
        self._vertices = vertex_numbers(np.where(last, -1 - indices, indices), len(values) // 3)
        self._positions = finite_positions(values.reshape(-1, 3), self._vertices)
        last[-1:] = True
        self._sizes = np.diff(np.flatnonzero(last), prepend=-1)
        if (self._sizes == 2).any():
            contents.leave_out("lines")
        if (self._sizes == 1).any() or (len(values) and not len(indices)):
            contents.leave_out("points")
        self._corners = triangulate(self._positions, self._vertices, self._sizes)
        self._layers: dict[bytes, dict[str, Attribute]] = {kind: {} for kind in _LAYERS}
        for layer in sorted((c for c in record.children if c.name in _LAYERS), key=Record.number):
            # Any set of uvs may be named by a texture. Of the other kinds, only the first is used.
            if layer.name == b"LayerElementUV" or not self._layers[layer.name]:
                self._add_layer(layer)
        if holes := self._first(b"LayerElementHole"):
            self._corners = self._corners[holes(self._corners[:, 0])[:, 0] == 0]

    @property
    def triangle_count(self) -> int:
        return len(self._corners)

    @cached_property
    def _polygons(self) -> I64:
        """The polygon of each corner."""
        return np.arange(len(self._sizes)).repeat(self._sizes)

    def parts(self, looks: Sequence[Look]) -> list[PartRecord]:
        """`looks` are a node's materials, which the polygons refer to by number."""
        groups, corners = [(looks[0] if looks else Look(), self._corners)], self._corners
        if len(looks) > 1 and (materials := self._first(b"LayerElementMaterial")):
            slots = materials(corners[:, 0])[:, 0]
            slots = np.where((slots >= 0) & (slots < len(looks)), slots, 0).astype(np.int64)
            ends = np.bincount(slots, minlength=len(looks)).cumsum()[:-1]
            by_slot = np.split(corners[np.argsort(slots, kind="stable")], ends)
            groups = list(zip(looks, by_slot, strict=True))
        normals, colors = self._first(b"LayerElementNormal"), self._first(b"LayerElementColor")
        given = normals, self._layers[b"LayerElementUV"], colors
        return with_backs_apart(
            [
                part_of(look, self._positions, self._vertices, own, *given)
                for look, own in groups
                if len(own)
            ]
        )

    def _first(self, kind: bytes) -> Attribute | None:
        return next(iter(self._layers[kind].values()), None)

    def _add_layer(self, layer: Record) -> None:
        fields, (name, index_name, width) = layer.by_name(), _LAYERS[layer.name]
        mapping = fields.get(b"MappingInformationType", EMPTY).string()
        values = fields.get(name, EMPTY).array().astype(np.float64, copy=False)
        values = values[: len(values) // width * width].reshape(-1, width)
        indexed = fields.get(b"ReferenceInformationType", EMPTY).string().startswith(b"Index")
        indices = (fields.get(index_name, EMPTY) if indexed else EMPTY).array().astype(np.int64)

        def at(corners: I64) -> F64:
            if mapping.startswith((b"ByVert", b"ByControlPoint")):
                rows = self._vertices[corners]
            elif mapping == b"ByPolygon":
                rows = self._polygons[corners]
            else:
                rows = corners if mapping == b"ByPolygonVertex" else np.zeros_like(corners)
            # Exporters write −1, or too few values, for corners that have none.
            rows = indices.take(rows, mode="clip") if len(indices) else rows
            return values.take(rows, axis=0, mode="clip")

        if len(values) and mapping not in (b"ByEdge", b"NoMappingInformation"):
            self._layers[layer.name].setdefault(as_text(fields.get(b"Name", EMPTY).string()), at)
