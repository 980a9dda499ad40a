"""The ways to split a mesh into pieces that are culled alone. No triangle is ever cut."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from frustumcull.arrays import F64, I64, Mask
from frustumcull.measure.audit.engine import DRAW_CALL_COST, PieceBoxes
from frustumcull.scene.mesh import Mesh
from frustumcull.scene.scene import Scene

# A mesh with fewer triangles than a box costs as much to test as to draw.
_FEWEST_TRIANGLES = 12
# A mesh that fills its bound is split only if it has this many triangles. It is split on a grid
# only if it also spans this fraction of the level.
_DENSE, _MERGED_SPAN = 4 * DRAW_CALL_COST, 0.25
# About this fraction of a dense mesh's triangles are tried as its end, on each side.
_END = 0.05
# The grids that are tried have about this many cells along its longest side.
_GRIDS = (2, 4, 8)
# The most stray vertices in a mesh. An editing or export mistake moves only a few.
_MOST_STRAYS = 4
# A stray vertex is at least this many times as far from the median as all the other vertices.
_STRAY_DISTANCE = 3.0
# Strays may be used by at most this fraction of the triangles. This rules out the tip of a cone.
_STRAY_TRIANGLES = 0.5
# The strays' triangles must have less area than this fraction of the squared diagonal. This rules
# out the corners of a ground plane, for which it is a half.
_STRAY_AREA = 0.05
# The resolution of the search for gaps, as a fraction of the diagonal. Splitting at a narrower gap
# would not help culling.
_STEP = 1 / 64
# Past about this many pieces, their draw calls would cost more than their triangles.
_MOST_PIECES = 64
# A box's chance of being in view is proportional to its surface area. A mesh is split only if its
# pieces' boxes have less than this fraction of the whole box's area. A floor with its ceiling, or a
# street of houses, has more.
_MOSTLY_EMPTY = 0.4


Method = Literal["strays", "gaps", "end", "parts", "grid"]


class Split(NamedTuple):
    """One way to split a mesh: less its stray vertices, at gaps, at an end, by part or on a grid.

    `labels` has the piece of each triangle, counting through the mesh's parts, or −1 for one that
    is left out. The rest have a row for each piece, and a box is a centre and half-extents.
    """

    mesh: int
    how: Method
    labels: I64
    boxes: F64
    triangles: I64
    draw_calls: I64
    cell: float = 0.0  # the grid's spacing, in the mesh's own units
    # An end is what reaches past `limit`, on one `side`: −x, +x, −y and so on, from 0.
    side: int = 0
    limit: float = 0.0
    stray: F64 | None = None  # one of the stray vertices, in the mesh's own space


def candidate_splits(scene: Scene, *, from_inside: bool) -> list[Split]:
    """The splits worth measuring, in the order of their meshes. Grids are tried only on a scene
    that is seen `from_inside`. A posed mesh is left whole, since its pieces would move."""
    meshes, shown = scene.contents.meshes, np.flatnonzero(scene.shown)
    largest = np.zeros(len(scene.meshes))
    np.maximum.at(largest, scene.mesh_ids[shown], scene.radii[shown])
    wide = from_inside & (2 * largest >= _MERGED_SPAN * math.dist(*scene.focus))
    chosen = (largest > 0) & (meshes.triangles >= _FEWEST_TRIANGLES) & ~meshes.posed
    return [
        split
        for number in np.flatnonzero(chosen).tolist()
        for split in splits_of(scene.meshes[number], number, wide=wide[number])
    ]


def piece_boxes(splits: list[Split], meshes: int) -> PieceBoxes:
    """Every piece of the `splits`, one split after another."""
    owners = np.repeat([split.mesh for split in splits], [len(split.boxes) for split in splits])
    boxes = np.concatenate([np.empty((0, 6)), *(split.boxes for split in splits)])
    return PieceBoxes(np.searchsorted(owners, np.arange(meshes + 1)), boxes)


def splits_of(mesh: Mesh, number: int, *, wide: bool) -> Iterator[Split]:
    corners = np.concatenate([part.positions[part.triangles.T] for part in mesh.parts], axis=1)
    lows, highs, size = corners.min(axis=0), corners.max(axis=0), mesh.max - mesh.min
    parts = np.arange(len(mesh.parts)).repeat([len(part.triangles) for part in mesh.parts])

    def split(how: Method, keys: I64) -> Split:
        rows = np.flatnonzero(keys >= 0)
        rows, labels = rows[np.argsort(keys[rows], kind="stable")], np.full(len(keys), -1)
        _, starts, labels[rows], counts = np.unique(keys[rows], True, True, True)
        low, high = (
            np.minimum.reduceat(lows[rows], starts),
            np.maximum.reduceat(highs[rows], starts),
        )
        pairs = np.unique(labels[rows] * len(mesh.parts) + parts[rows])
        boxes = np.hstack([low + high, high - low]) / 2
        return Split(number, how, labels, boxes, counts, np.bincount(pairs // len(mesh.parts)))

    if not size.any():
        return
    spikes, stray = _spikes(corners, float(size @ size))
    sparse = (
        split("gaps", _split_at_gaps(lows, highs))
        if stray is None
        else split("strays", -spikes.astype(np.int64))._replace(stray=stray)
    )
    if _area(2 * sparse.boxes[:, 3:]) < _MOSTLY_EMPTY * _area(size):
        yield sparse
    if mesh.triangle_count < _DENSE or stray is not None:
        return
    for side, reach in enumerate(np.stack([-lows.T, highs.T], axis=1).reshape(6, -1)):
        digit = _digit(size.max() / 10)
        limit = float(np.floor(np.quantile(reach, 1 - _END) / digit) * digit)
        if 0 < np.mean(end := reach > limit) <= 4 * _END:
            limit = float(f"{limit if side % 2 else -limit:.12g}") + 0.0
            yield split("end", end.astype(np.int64))._replace(side=side, limit=limit)
    if 1 < len(mesh.parts) <= _MOST_PIECES:
        yield split("parts", parts)
    for cells in _GRIDS if wide else ():
        digit = _digit(size.max() / cells)
        cell = float(f"{(size.max() / cells // digit + 1) * digit:.12g}")
        x, y, z = ((corners.mean(axis=0) - mesh.min) // cell).astype(np.int64).clip(0).T
        yield split("grid", (x * cells + y) * cells + z)._replace(cell=cell)


def _digit(length: float) -> float:
    """The value of a length's second figure. Advice is rounded to it, so that it can be typed."""
    return float(10.0 ** math.floor(math.log10(length) - 1))


def _area(sides: F64) -> float:
    return float((sides * np.roll(sides, 1, axis=-1)).sum())


def _spikes(corners: F64, squared_diagonal: float) -> tuple[Mask, F64 | None]:
    """Of (3, T, 3) corners, the triangles that reach out to stray points, and one such point."""
    distances = np.linalg.norm(corners - np.median(corners, axis=(0, 1)), axis=2)
    # A vertex is a corner of several triangles, so equal distances count as one.
    farthest = np.unique(distances)[::-1][: _MOST_STRAYS + 1]
    for count in np.flatnonzero(farthest[:-1] > _STRAY_DISTANCE * farthest[1:])[::-1] + 1:
        strays = distances > farthest[count]
        spikes, points = strays.any(axis=0), np.unique(corners[strays], axis=0)
        a, b, c = corners[:, spikes]
        area = np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2
        few = len(points) <= _MOST_STRAYS and spikes.mean() <= _STRAY_TRIANGLES
        # The foot of a thin pole is far out too, but its vertices share triangles and strays do
        # not.
        if few and strays.sum(axis=0).max() == 1 and area < _STRAY_AREA * squared_diagonal:
            return spikes, points[0]
    return np.zeros(corners.shape[1], np.bool_), None


def _split_at_gaps(lows: F64, highs: F64) -> I64:
    """Label (T, 3) boxes by splitting them recursively at empty axis-aligned slabs."""
    corner = lows.min(axis=0)
    step = _STEP * math.dist(highs.max(axis=0), corner)
    first, last = (((ends - corner) / step).astype(np.int64).T for ends in (lows, highs))
    waiting, done = [np.arange(len(lows))], list[I64]()
    while waiting and len(waiting) + len(done) < _MOST_PIECES:
        rows = waiting.pop(0)
        for begin, end in zip(first[:, rows], last[:, rows], strict=True):
            closed = np.bincount(end + 1)
            empty = (np.bincount(begin, minlength=len(closed)) - closed).cumsum() == 0
            slabs = empty.cumsum()[begin]
            if slabs.min() < slabs.max():
                waiting += [rows[slabs == slab] for slab in np.unique(slabs)]
                break
        else:
            done.append(rows)
    labels = np.empty(len(lows), np.int64)
    for label, rows in enumerate(done + waiting):
        labels[rows] = label
    return labels
