"""A file's contents as plain data. A reader fills them in, and `converted` builds the Scene."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from frustumcull.arrays import F64, I64
from frustumcull.limits import MAX_OBJECTS, check_limit


class Remap(NamedTuple):
    """How a texel gives three linear values: its `channels`, times `scale`, plus `bias`.

    Red, green and blue are first decoded if `srgb`. The first value is the one that is an opacity.
    """

    channels: tuple[int, ...] = (0, 1, 2)
    scale: tuple[float, ...] = (1.0, 1.0, 1.0)
    bias: tuple[float, ...] = (0.0, 0.0, 0.0)
    srgb: bool = True


class ImageLink(NamedTuple):
    """An image: a key of `FileRecord.images`, or else a path as the model gives it."""

    reference: str
    wrap: tuple[Any, Any] = ("repeat", "repeat")
    remap: Remap | None = None


class MaterialRecord(NamedTuple):
    """A material as the file declares it. A `cutoff` above 0 makes `opacity_map` an alpha mask.

    A `glass` material is always drawn translucent, even if its opacity is 0 or 1. `emissive`
    multiplies `emissive_map`. All the maps use the part's one set of uvs.
    """

    name: str = ""
    color: tuple[float, ...] = (0.8, 0.8, 0.8)
    opacity: float = 1.0
    image: ImageLink | None = None
    opacity_map: ImageLink | None = None
    cutoff: float = 0.0
    emissive: tuple[float, ...] = (0.0, 0.0, 0.0)
    glass: bool = False
    emissive_map: ImageLink | None = None
    unlit: bool = False
    double_sided: bool = True


class PartRecord(NamedTuple):
    """(T, 3) triangles of one material over (V, k) arrays. Uvs start at the bottom left."""

    material: MaterialRecord
    positions: NDArray[Any]
    triangles: NDArray[Any]
    normals: NDArray[Any] | None = None
    uvs: NDArray[Any] | None = None
    colors: NDArray[Any] | None = None

    def only(self, rows: NDArray[Any], material: MaterialRecord) -> "PartRecord":
        """The triangles at `rows`, with only their own vertices, and with `material`."""
        used, corners = np.unique(self.triangles[rows], return_inverse=True)
        extras = (None if a is None else a[used] for a in (self.normals, self.uvs, self.colors))
        return PartRecord(material, self.positions[used], corners.reshape(-1, 3), *extras)


class Georeference(NamedTuple):
    """The (4, 4) `matrix` from a file's coordinates to a map's, and the map's EPSG code or 0."""

    matrix: F64
    epsg: int = 0


@dataclass
class FileRecord:
    """Meshes, a tree of named nodes, and where each node puts its mesh.

    A placement is a node, a mesh, and (K, 4, 4) world matrices for column vectors. Colours are
    sRGB unless `linear`. `left_out` holds pairs as `Source.leave_out` takes them. `looks` overrides
    runs of objects: the first one's number, their (K,) meshes, and their (K, 3) linear tints.
    """

    up: Literal["x", "y", "z"] = "y"
    unit: float = 1.0
    linear: bool = False
    meshes: list[tuple[str, list[PartRecord]]] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    placements: list[tuple[int, int, F64]] = field(default_factory=list)
    images: dict[str, bytes] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)
    left_out: dict[tuple[str, str], None] = field(default_factory=dict)
    count: int = 0
    looks: list[tuple[int, I64, F64 | None]] = field(default_factory=list)
    georeference: Georeference | None = None
    _digests: dict[bytes, int] = field(default_factory=dict)

    def add_node(self, name: str, parent: int = -1) -> int:
        self.names.append(name)
        self.parents.append(parent)
        return len(self.names) - 1

    def add_mesh(self, name: str, parts: list[PartRecord]) -> int:
        """The mesh's number, or −1 if it is empty. Equal meshes get the same number."""
        parts = [part for part in parts if len(part.triangles)]
        if not parts:
            return -1
        digest = hashlib.sha256()
        for material, *arrays in parts:
            digest.update(
                repr((material, [a is None or (a.shape, a.dtype) for a in arrays])).encode()
            )
            for array in arrays:
                digest.update(b"" if array is None else np.ascontiguousarray(array).data)
        number = self._digests.setdefault(digest.digest(), len(self.meshes))
        if number == len(self.meshes):
            self.meshes.append((name, parts))
        return number

    def place(self, node: int, mesh: int, matrices: F64) -> None:
        if mesh >= 0:
            self.placements.append((node, mesh, matrices.reshape(-1, 4, 4)))
            self.count += matrices.size // 16
            check_limit(self.count, MAX_OBJECTS, "objects")

    def place_varied(self, node: int, meshes: I64, matrices: F64, tints: F64 | None) -> None:
        """As `place`, with a mesh and a tint for each of (K, 4, 4) matrices, or one for all."""
        if meshes[0] >= 0 and (len(meshes) > 1 or tints is not None):
            self.looks.append((self.count, np.broadcast_to(meshes, len(matrices)), tints))
        self.place(node, int(meshes[0]), matrices)

    def leave_out(self, kind: str, name: str = "") -> None:
        self.left_out[kind, name] = None
