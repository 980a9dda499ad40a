"""A scene's levels of detail: the geometry that has them, and what its triangles stand for."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from frustumcull.arrays import F32, I32, I64, U8, Mask, runs
from frustumcull.culling.adjacency import edge_rings
from frustumcull.culling.clusters import COUNT, FIRST, SUBMESH, Cut, Geometry
from frustumcull.culling.cut import tolerance
from frustumcull.culling.levels import Levels, build_levels, detail_tree, tighten, weld
from frustumcull.culling.ranges import RANGE_COUNT, RANGE_FIRST, RANGE_SUBMESH
from frustumcull.culling.rasterizer import Surfaces
from frustumcull.culling.simplify import Vertices
from frustumcull.errors import InputError
from frustumcull.limits import MAX_DETAIL
from frustumcull.scene.mesh import Part
from frustumcull.scene.view import View

# The columns of a vertex's attributes.
_UV, _COLOR, _NORMAL = np.s_[:2], np.s_[2:6], np.s_[6:]


def check_detail(pixels: float) -> float:
    if not (isinstance(pixels, int | float | np.number) and 0 <= pixels <= MAX_DETAIL):
        raise InputError(f"detail must be from 0 to {MAX_DETAIL} pixels, not {pixels!r}")
    return float(pixels)


class Originals(NamedTuple):
    """What levels are built from. See `CullData`, whose arrays these are."""

    geometry: Geometry
    parts: Sequence[Part]
    part_meshes: I64
    vertex_sources: I32
    copies: I64  # for each submesh
    sides: U8  # for each submesh
    wanted: Mask  # for each submesh, whether it may be simplified


class Detail:
    """Immutable. `geometry` has the original triangles and then the levels', and a node for each
    level. The levels' triangles are numbered from `first`."""

    def __init__(
        self, originals: Originals, earlier: "Detail | None", progress: Callable[[float], None]
    ) -> None:
        """The levels of an `earlier` one, of fewer meshes, are kept."""
        plain, self._sides = originals.geometry, originals.sides
        self.plain, self._part_count = plain, len(originals.parts)
        part, done = (earlier._part_count, earlier.plain) if earlier else (0, None)
        levels = _new_levels(originals, part, done, progress)
        self.levels: Levels = _joined(earlier.levels, levels) if earlier else levels
        # One unused triangle keeps a range of originals from being joined to a level's.
        self.first = len(plain.triangles) + 1
        triangles = np.vstack([plain.triangles, np.zeros((1, 3), np.int32), self.levels.triangles])
        self.levels = self.levels._replace(triangles=triangles[self.first :])
        tree = detail_tree(plain.nodes, self.levels, self.first)
        self.geometry = plain._replace(
            triangles=triangles,
            nodes=tree.nodes,
            node_boxes=plain.node_boxes[tree.originals],
            mesh_nodes=tree.moved[plain.mesh_nodes].astype(np.int32),
            cut=Cut(tree.errors, tree.parents, np.empty(0)),
        )
        self._ranks = np.append(tree.ranks, 0)
        self._branches = plain.nodes[self.levels.nodes]

    @property
    def nbytes(self) -> int:
        """What it adds to the scene."""
        own = self.geometry
        arrays = own.triangles, own.nodes, own.node_boxes, *own.cut, self.levels.sources
        return sum(array.nbytes for array in arrays)

    def geometry_for(self, view: View, pixels: float) -> Geometry:
        """`geometry`, cut so that nothing in `view` is more than that many pixels out."""
        slant = view.slant if view.perspective else 0
        row = tolerance(view.eye, view.forward, view.focal_length, slant, pixels)
        return self.geometry._replace(cut=self.geometry.cut._replace(tolerance=row))

    def level_of(self, triangles: np.ndarray) -> I64:
        """Which level each of `geometry`'s triangles is in, or −1 for an original one."""
        return np.asarray(self.levels.starts.searchsorted(triangles - self.first, "right") - 1)

    def ranks_of(self, triangles: np.ndarray) -> I64:
        """The rank of each one's level: 0 for an original, and one more for each coarser level."""
        return self._ranks[self.level_of(triangles)]

    def split(self, ranges: I32) -> tuple[I32, I64]:
        """The same triangles with no range in two levels, and each one's level or −1."""
        first, stop = ranges[:, RANGE_FIRST], ranges[:, RANGE_FIRST] + ranges[:, RANGE_COUNT]
        lowest = self.level_of(first)
        counts = self.level_of(stop - 1) - lowest + 1
        rows = np.repeat(np.arange(len(ranges)), counts)
        levels = runs(lowest, counts)
        pieces, starts = ranges[rows], self.first + self.levels.starts
        pieces[:, RANGE_FIRST] = np.maximum(starts[levels] * (levels >= 0), first[rows])
        pieces[:, RANGE_COUNT] = np.minimum(starts[levels + 1], stop[rows]) - pieces[:, RANGE_FIRST]
        return pieces, levels

    def originals(self, ranges: I32) -> I32:
        """`ranges`, with each level replaced by the original triangles that it stands for."""
        pieces, levels = self.split(ranges)
        pieces[levels >= 0, RANGE_FIRST:] = self._branches[levels[levels >= 0], FIRST : COUNT + 1]
        return pieces

    def holds(self, ranges: I32) -> bool:
        """Whether ranges that start at `first` or later are all within their submeshes' levels."""
        stops = ranges[:, RANGE_FIRST].astype(np.int64) + ranges[:, RANGE_COUNT]
        if ((stops > len(self.geometry.triangles)) | (ranges[:, RANGE_COUNT] <= 0)).any():
            return False
        pieces, levels = self.split(ranges)
        return bool((self._branches[levels, SUBMESH] == pieces[:, RANGE_SUBMESH]).all())

    @cached_property
    def surfaces(self) -> Surfaces:
        """As `CullData.surfaces`, but only triangles that are always drawn together are joined."""
        plain, branches, starts = self.plain, self._branches, self.levels.starts
        roots = plain.nodes[_roots(plain.nodes)]
        sides = np.concatenate(
            [
                self._sides.repeat(roots[:, COUNT]),
                np.zeros(1, np.uint8),
                self._sides[branches[:, SUBMESH]].repeat(np.diff(starts)),
            ]
        )
        exact = [0], plain.mesh_triangles.cumsum(), branches[:, FIRST : COUNT + 1].cumsum(1).ravel()
        groups = np.unique(np.concatenate([*exact, self.first + starts]))
        positions, triangles = self.geometry.positions, self.geometry.triangles
        return Surfaces(
            positions, triangles, edge_rings(positions, triangles, groups, sides), sides
        )


def _roots(nodes: I32) -> I64:
    return np.flatnonzero(np.diff(nodes[:, SUBMESH], prepend=-1))


def _new_levels(
    originals: Originals, part: int, done: Geometry | None, progress: Callable[[float], None]
) -> Levels:
    """For the meshes that come after `part` parts, which are those of `done`."""
    geometry, parts = originals.geometry, originals.parts[part:]
    vertex, triangle, node = map(len, done[:3]) if done else (0, 0, 0)
    positions, sources = geometry.positions[vertex:], originals.vertex_sources[vertex:] - vertex
    triangles, nodes = geometry.triangles[triangle:] - vertex, geometry.nodes[node:].copy()
    nodes[:, FIRST] -= triangle
    attributes = _attributes(parts)[sources]
    meshes = originals.part_meshes[part:].repeat([len(each.positions) for each in parts])[sources]
    points, twins = weld(positions, meshes, attributes)
    uvs, colors = attributes[:, _UV].copy(), attributes[:, _COLOR][:, :3].copy()
    roots = _roots(nodes)
    wanted = originals.wanted[nodes[roots, SUBMESH]]
    levels = build_levels(
        Vertices(positions, points, uvs, colors), twins[triangles], nodes, roots, wanted, progress
    )
    tighten(levels, positions, triangles, nodes, originals.copies[nodes[:, SUBMESH]])
    return levels._replace(
        nodes=levels.nodes + node,
        triangles=levels.triangles + vertex,
        sources=levels.sources + triangle,
    )


def _attributes(parts: Sequence[Part]) -> F32:
    """All that the parts' vertices have besides their places."""
    attributes, start = np.zeros((sum(len(part.positions) for part in parts), 9), np.float32), 0
    for part in parts:
        own = attributes[start : (start := start + len(part.positions))]
        own[:, _COLOR] = part.material.color
        if part.colors is not None:
            own[:, _COLOR] *= part.colors
        if part.uvs is not None and (part.material.texture or part.material.emissive_texture):
            own[:, _UV] = part.uvs
        if part.normals is not None:
            own[:, _NORMAL] = part.normals
    return attributes


def _joined(first: Levels, second: Levels) -> Levels:
    second = second._replace(starts=second.starts[1:] + first.starts[-1])
    both: Any = zip(first, second, strict=True)
    return Levels._make(map(np.concatenate, both))
