"""A file's contents as plain data, which an adapter fills in and the program makes a Scene of."""

import hashlib
import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from frustumcull.arrays import F64
from frustumcull.limits import MAX_OBJECTS, check_limit


class ImageLink(NamedTuple):
    """An image: a key of `Contents.images`, or else a path as the model gives it."""

    reference: str
    wrap: tuple[Any, Any] = ("repeat", "repeat")


class Finish(NamedTuple):
    """A material. `cover` is the image that gives opacity, and a `cutoff` makes that a mask.

    `glass` is never opaque and never quite invisible.
    """

    name: str = ""
    color: tuple[float, ...] = (0.8, 0.8, 0.8)
    opacity: float = 1.0
    image: ImageLink | None = None
    cover: ImageLink | None = None
    cutoff: float = 0.0
    emissive: tuple[float, ...] = (0.0, 0.0, 0.0)
    glass: bool = False


class Patch(NamedTuple):
    """(T, 3) triangles of one finish over (V, k) arrays. Uvs start at the bottom left."""

    finish: Finish
    positions: NDArray[Any]
    triangles: NDArray[Any]
    normals: NDArray[Any] | None = None
    uvs: NDArray[Any] | None = None
    colors: NDArray[Any] | None = None

    def only(self, rows: NDArray[Any], finish: Finish) -> "Patch":
        """The triangles at `rows`, with just their own vertices, in another finish."""
        used, corners = np.unique(self.triangles[rows], return_inverse=True)
        extras = (None if a is None else a[used] for a in (self.normals, self.uvs, self.colors))
        return Patch(finish, self.positions[used], corners.reshape(-1, 3), *extras)


@dataclass
class Contents:
    """Meshes, a tree of named nodes, and where each node puts its mesh.

    A placement is a node, a mesh, and (K, 4, 4) world matrices for column vectors. Colours are
    sRGB unless `linear`. `left_out` holds pairs as `Source.leave_out` takes them.
    """

    up: Literal["x", "y", "z"] = "y"
    unit: float = 1.0
    linear: bool = False
    meshes: list[tuple[str, list[Patch]]] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    placements: list[tuple[int, int, F64]] = field(default_factory=list)
    images: dict[str, bytes] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)
    left_out: dict[tuple[str, str], None] = field(default_factory=dict)
    count: int = 0
    _digests: dict[bytes, int] = field(default_factory=dict)

    def add_node(self, name: str, parent: int = -1) -> int:
        self.names.append(name)
        self.parents.append(parent)
        return len(self.names) - 1

    def add_mesh(self, name: str, patches: list[Patch]) -> int:
        """The mesh's number, or −1 if it is empty. Equal meshes get the same number."""
        patches = [patch for patch in patches if len(patch.triangles)]
        if not patches:
            return -1
        digest = hashlib.sha256()
        for finish, *arrays in patches:
            digest.update(repr((finish, [np.shape(a) for a in arrays])).encode())  # type: ignore[arg-type]
            digest.update(pickle.dumps(arrays))
        number = self._digests.setdefault(digest.digest(), len(self.meshes))
        if number == len(self.meshes):
            self.meshes.append((name, patches))
        return number

    def place(self, node: int, mesh: int, matrices: F64) -> None:
        if mesh >= 0:
            self.placements.append((node, mesh, matrices.reshape(-1, 4, 4)))
            self.count += matrices.size // 16
            check_limit(self.count, MAX_OBJECTS, "objects")

    def leave_out(self, kind: str, name: str = "") -> None:
        self.left_out[kind, name] = None
