"""A scene's meshes as culling needs them: submeshes, split into clusters under boxes."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from frustumcull.animation.deformation import Deformation
from frustumcull.arrays import F32, F64, I32, I64, U8, index_array, runs
from frustumcull.camera.view import View
from frustumcull.culling.occlusion.rasterizer import BOTH_SIDES, FRONT_SIDE, OccluderTriangles
from frustumcull.errors import InputError
from frustumcull.geometry.adjacency import edge_rings
from frustumcull.geometry.alpha import AlphaTable
from frustumcull.geometry.clusters import (
    CLUSTER_SIZE,
    FIRST,
    SKIP,
    SUBMESH,
    Geometry,
    build_geometry,
)
from frustumcull.geometry.ranges import RANGE_COUNT, RANGE_FIRST, RANGE_OBJECT, RANGE_SUBMESH
from frustumcull.jit.growing import Growing
from frustumcull.locks import Lock
from frustumcull.scene.detail import Detail, Originals
from frustumcull.scene.mesh import Mesh, Part
from frustumcull.scene.mesh_table import MeshTable
from frustumcull.scene.submeshes import DrawState, joined_parts, layered_meshes, parts_by_state

# Splitting a shared mesh gives up instancing, so it must be this large, and look this large.
_SPLIT_SHARED_TRIANGLES = 2048
_SPLIT_SHARED_SIZE = 0.05


class CullData:
    """The clusters of a scene's meshes. Every view of the scene shares them.

    New meshes go at the end of every array, so what is there keeps its place. `parts` lists the
    parts in the order in which their vertices were joined, `part_meshes` has the mesh of each, and
    `vertex_sources` says which joined vertex each of `geometry`'s is.

    For each mesh: `copies` and `owners`, as in `MeshTable`; `blended_meshes`; `layered_meshes`,
    whether its blended triangles can cover one another; and `split_above`, the share of its
    distance from the eye that an object's radius must exceed to be culled cluster by cluster. For
    each submesh: `submesh_meshes`, `submesh_states` (an index into `states`), `submesh_sizes` and
    `blended`. `any_empty` says whether any object's mesh has no triangles.

    `posed_meshes` marks those that a clip has bent. Every box of such a mesh is that of its whole
    pose, and its positions are only the stored ones: see `triangles.by_pose`. `whole_meshes`
    marks those and the stand-ins, whose triangles cannot be culled singly, or is None without any.
    """

    def __init__(self) -> None:
        self._mesh_count = -1
        # Building LODs takes long, and other threads may draw meanwhile, so it has its own lock.
        self._lock, self._detail_lock = Lock(), Lock()
        self.parts: list[Part] = []
        self._deformed: dict[Deformation, tuple[int, int]] = {}
        self._state_numbers: dict[DrawState, int] = {}
        self._tables: dict[str, Growing] = {}
        self._detail: Detail | None = None

    def follow(self, table: MeshTable) -> None:
        """Take in the meshes that are new in `table`, and every mesh's number of copies."""
        if len(table.meshes) > self._mesh_count:
            first = max(self._mesh_count, 0)
            self._append(table.meshes[first:], table.placed[first:].nonzero()[0].tolist())
        self._mesh_count = len(table.meshes)
        self.copies, self.owners = table.copies.copy(), table.owners.copy()
        smallest = np.where(self.copies > 1, _SPLIT_SHARED_TRIANGLES, 2 * CLUSTER_SIZE)
        looks = (self.copies > 1) * _SPLIT_SHARED_SIZE
        self.split_above = np.where(self.geometry.mesh_triangles > smallest, looks, np.inf)
        self.posed_meshes = table.posed.copy()
        self.any_empty = not self.geometry.mesh_triangles[self.copies > 0].all()
        self.split_above[self.posed_meshes] = np.inf
        whole = self.posed_meshes | self._stand_ins
        self.whole_meshes = whole if whole.any() else None

    def follow_boxes(self, table: MeshTable) -> None:
        """Take in the boxes of the posed meshes."""
        geometry, meshes = self.geometry, table.posed.nonzero()[0]
        centers = table.centers[meshes] - geometry.mesh_origins[meshes]
        halves = table.halves[meshes] + 2.0**-22 * (table.halves[meshes] + np.abs(centers))
        geometry.mesh_boxes[meshes] = np.hstack([centers, halves])
        _spread_boxes(geometry, meshes)
        if (detail := self.detail) is not None:  # Its tree has its own copy of the nodes' boxes.
            _spread_boxes(detail.geometry, meshes)

    def mesh_of(self, deformation: Deformation) -> int | None:
        return self._deformed[deformation][0] if deformation in self._deformed else None

    def vertices_of(self, deformation: Deformation) -> tuple[int, I32]:
        """Where a deformed part's vertices start in `geometry`, and which of its own each is."""
        first = self._deformed[deformation][1]
        return first, self.vertex_sources[first:][: len(deformation.positions)] - first

    def _append(self, meshes: Sequence[Mesh], used: list[int]) -> None:
        keys, part_numbers, parts = parts_by_state(meshes, used, self._state_numbers)
        self.states = list(self._state_numbers)
        self._any_declared_clear = any(state.declared_clear for state in self.states)
        self.parts += parts
        self.alpha_table: AlphaTable | None = None  # `visibility.exact.materials` builds it.
        starts = np.cumsum([0, *(len(part.triangles) for part in parts)])
        opening = np.flatnonzero(np.diff(keys, axis=0, prepend=-1).any(axis=1))
        submesh_meshes, states = keys[opening].T.copy()
        submesh_starts = np.append(starts[opening], starts[-1])
        mesh_submeshes = np.searchsorted(submesh_meshes, np.arange(len(meshes) + 1))
        blends = np.array([self.states[state].alpha == "blend" for state in keys[:, 1]], np.bool_)
        blended_meshes = np.zeros(len(meshes), np.bool_)
        blended_meshes[keys[blends, 0]] = True
        layered = layered_meshes(parts, keys[:, 0], blends, len(meshes))
        stand_ins = np.array([mesh.stands_in for mesh in meshes], np.bool_)
        positions, triangles, origins = joined_parts(
            meshes, parts, keys[:, 0], submesh_starts[mesh_submeshes]
        )
        new, vertex_sources, triangle_sources = build_geometry(
            positions, triangles, submesh_starts, blends[opening], mesh_submeshes, origins
        )

        # The new arrays number everything from 0, so shift them past what is there already.
        mesh, submesh, node, triangle, vertex = (
            self._tables[name].size if self._tables else 0
            for name in ("mesh", "submesh", "node", "triangle", "vertex")
        )
        if triangle:
            new.nodes[:, [SUBMESH, FIRST, SKIP]] += np.array([submesh, triangle, node], np.int32)
            for numbers in (new.triangles, vertex_sources):
                numbers += vertex
            triangle_sources += triangle
        for part, own_mesh in zip(parts, keys[:, 0].tolist(), strict=True):
            if part.deformation:
                self._deformed[part.deformation] = mesh + own_mesh, vertex
            vertex += len(part.positions)
        positions, self.vertex_sources = self._add("vertex", new.positions, vertex_sources)
        triangles, self._triangle_sources = self._add("triangle", new.triangles, triangle_sources)
        nodes, node_boxes = self._add("node", new.nodes, new.node_boxes)
        (mesh_nodes,) = self._add("edge", new.mesh_nodes[bool(self._tables.get("edge")) :] + node)
        self.blended_meshes, self.layered_meshes, self._stand_ins, boxes, origins, sizes = (
            self._add(
                "mesh",
                blended_meshes,
                layered,
                stand_ins,
                new.mesh_boxes,
                origins,
                new.mesh_triangles,
            )
        )
        self.geometry = Geometry(
            positions, triangles, nodes, node_boxes, mesh_nodes, boxes, origins, sizes
        )
        self.part_meshes, self._part_starts, self._part_numbers = self._add(
            "part", keys[:, 0] + mesh, starts[:-1] + triangle, part_numbers
        )
        by_submesh = submesh_meshes + mesh, states, np.diff(submesh_starts), blends[opening]
        *facts, self._submesh_starts = self._add("submesh", *by_submesh, starts[opening] + triangle)
        self.submesh_meshes, self.submesh_states, self.submesh_sizes, self.blended = facts
        self.any_blended = bool(self.blended.any())

    def _add(self, table: str, *columns: np.ndarray) -> list[np.ndarray]:
        """Append rows to the arrays of one table, and return those arrays."""
        if table in self._tables:
            return self._tables[table].append(*columns)
        self._tables[table] = Growing(*columns)
        return list(columns)

    @property
    def detail(self) -> Detail | None:
        """The levels of detail (LODs), or None until every mesh's have been built."""
        detail = self._detail
        return detail if detail and detail.plain is self.geometry else None

    def build_detail(self, progress: Callable[[float], None] = lambda share: None) -> Detail:
        """Build whatever LODs are missing. Another thread may draw meanwhile, without them."""
        if (detail := self.detail) is not None:
            return detail
        with self._detail_lock:
            if (detail := self.detail) is None:
                copies, sides = self.copies[self.submesh_meshes], self.submesh_sides(declared=False)
                meshes = self.geometry, list(self.parts), self.part_meshes, self.vertex_sources
                # Only opaque, rigid submeshes are simplified. Blended triangles are sorted one by
                # one, a mask's holes would move, and a pose would stretch a LOD's error.
                originals = Originals(*meshes, copies, sides > 0)
                detail = self._detail = Detail(originals, self._detail, progress)
                _spread_boxes(detail.geometry, self.posed_meshes.nonzero()[0])
        return detail

    def geometry_for(self, view: View, pixels: float) -> Geometry:
        """`geometry` or, if some `pixels` of error are allowed, its LODs as `view` selects them."""
        return self.build_detail().geometry_for(view, pixels) if pixels else self.geometry

    def originals(self, ranges: I32) -> I32:
        """`ranges`, with each level of detail replaced by the triangles that it stands for."""
        return self.detail.originals(ranges) if self.detail else ranges

    def original(self, triangle: int) -> int:
        """The triangle itself or, for a triangle of a LOD, the original that it was made from."""
        if self.detail is None or triangle < self.detail.first:
            return triangle
        return int(self.detail.lods.sources[triangle - self.detail.first])

    def occluder_triangles(self, *, declared: bool, lods: bool) -> OccluderTriangles:
        """The triangles with their adjacency, which is found only once the rasteriser needs it.

        See `submesh_sides` for `declared`. With `lods`, the levels of detail are included.
        """
        geometry, declared = self.geometry, declared and self._any_declared_clear
        table = "declared ring" if declared else "ring"
        if lods:
            return self.build_detail().occluder_triangles(
                table, partial(self.submesh_sides, declared=declared)
            )
        with self._lock:
            done = self._tables[table].size if table in self._tables else 0
            if done < len(geometry.triangles) or table not in self._tables:
                new = self._submesh_starts >= done
                sides = self.submesh_sides(declared=declared)[new].repeat(self.submesh_sizes[new])
                ends = geometry.mesh_triangles.cumsum()
                starts = np.append(0, ends[ends > done] - done)
                rings = edge_rings(geometry.positions, geometry.triangles[done:], starts, sides)
                self._add(table, rings + 3 * done, sides)
            return OccluderTriangles(
                geometry.positions, geometry.triangles, *self._tables[table].arrays
            )

    def submesh_sides(self, *, declared: bool) -> U8:
        """From which sides each submesh is an occluder. With `declared`, a material that says it is
        masked or blended is believed, even if it is solid as far as we can see."""
        solid = [
            (s.alpha == "opaque" and not s.deformation and not (declared and s.declared_clear))
            * (BOTH_SIDES if s.double_sided else FRONT_SIDE)
            for s in self.states
        ]
        return np.array(solid, np.uint8).take(self.submesh_states)

    def check_ranges(self, ranges: I32, mesh_ids: I32) -> None:
        """Refuse anything but draw ranges of objects with those `mesh_ids`. Kernels trust them."""
        if isinstance(ranges, np.ndarray) and ranges.dtype == np.int32 and ranges.shape[1:] == (4,):
            objects = index_array(ranges[:, RANGE_OBJECT], "objects", (None,), len(mesh_ids))
            submeshes = ranges[:, RANGE_SUBMESH]
            index_array(submeshes, "submeshes", (None,), len(self.submesh_sizes))
            first = ranges[:, RANGE_FIRST] - self._submesh_starts[submeshes]
            room, count = self.submesh_sizes[submeshes] - first, ranges[:, RANGE_COUNT]
            own = self.submesh_meshes[submeshes] == mesh_ids[objects]
            within = (first >= 0) & (count > 0) & (count <= room)
            if (detail := self.detail) is not None:
                levels = ranges[:, RANGE_FIRST] >= detail.first
                within[levels] = detail.holds(ranges[levels])
            if (own & within).all():
                return
        raise InputError("ranges must come from this scene's draw_ranges, or a frame's decisions")

    def sources_of(self, triangles: I32) -> tuple[I32, I32]:
        """Which of its mesh's parts each of `geometry`'s triangles came from, and which of that
        part's own it is. Both are −1 for −1."""
        (parts, own), given = np.full((2, len(triangles)), -1, np.int32), triangles >= 0
        joined = self._triangle_sources[triangles[given]]
        numbers = np.searchsorted(self._part_starts, joined, side="right") - 1
        parts[given], own[given] = self._part_numbers[numbers], joined - self._part_starts[numbers]
        return parts, own

    def part_ranges(self, index: int, part: Part, mesh: int) -> I32:
        """The ranges that draw one `part` of an object, whose mesh has the number `mesh`."""
        number = self.parts.index(part, int(np.searchsorted(self.part_meshes, mesh)))
        low = self._part_starts[number]
        high = low + len(part.triangles)
        submesh = np.searchsorted(self._submesh_starts, low, side="right") - 1
        first = self._submesh_starts[submesh]
        stop = first + self.submesh_sizes[submesh]
        sources = self._triangle_sources[first:stop]
        own = (sources >= low) & (sources < high)
        starts, stops = np.flatnonzero(np.diff(own, prepend=False, append=False)).reshape(-1, 2).T
        columns = np.broadcast_arrays(index, submesh, first + starts, stops - starts)
        return np.stack(columns, axis=1).astype(np.int32)

    def cluster_range(self, index: int, triangle: int) -> I32:
        """(1, 4): the range of the cluster that holds one of an object's triangles."""
        submesh = np.searchsorted(self._submesh_starts, triangle, side="right") - 1
        start = self._submesh_starts[submesh]
        stop = start + self.submesh_sizes[submesh]
        first = triangle - (triangle - start) % CLUSTER_SIZE
        return np.array([(index, submesh, first, min(CLUSTER_SIZE, stop - first))], np.int32)

    def mesh_geometry(self, mesh: int) -> tuple[F32, I32, F64, int]:
        """A placed mesh's positions and triangles in cluster order, the origin that the positions
        are measured from, and the number that draw ranges give its first triangle."""
        geometry = self.geometry
        first = int(geometry.mesh_triangles[:mesh].sum())
        triangles = geometry.triangles[first : first + geometry.mesh_triangles[mesh]]
        low, high = (triangles.min(), triangles.max() + 1) if len(triangles) else (0, 0)
        return geometry.positions[low:high], triangles - low, geometry.mesh_origins[mesh], first

    def split_at_clusters(self, ranges: I32) -> tuple[I32, I32]:
        """Split the ranges so that none spans two clusters. Also returns each one's cluster within
        its submesh. A LOD is split in the same steps, from its own start."""
        starts = self._submesh_starts[ranges[:, RANGE_SUBMESH]]
        if (detail := self.detail) is not None:
            ranges, levels = detail.split(ranges)
            exact = self._submesh_starts[ranges[:, RANGE_SUBMESH]]
            starts = np.where(levels < 0, exact, detail.first + detail.lods.starts[levels])
        first, stop = ranges[:, RANGE_FIRST], ranges[:, RANGE_FIRST] + ranges[:, RANGE_COUNT]
        lowest = (first - starts) // CLUSTER_SIZE
        counts = (stop - 1 - starts) // CLUSTER_SIZE - lowest + 1
        rows = np.repeat(np.arange(len(ranges)), counts)
        clusters = runs(lowest, counts)
        edges, pieces = starts[rows] + clusters * CLUSTER_SIZE, ranges[rows]
        pieces[:, RANGE_FIRST] = np.maximum(edges, first[rows])
        pieces[:, RANGE_COUNT] = (
            np.minimum(edges + CLUSTER_SIZE, stop[rows]) - pieces[:, RANGE_FIRST]
        )
        return pieces, clusters.astype(np.int32)


def _spread_boxes(geometry: Geometry, meshes: I64) -> None:
    """Give every node of those meshes the box of its whole mesh."""
    starts = geometry.mesh_nodes[meshes]
    counts = geometry.mesh_nodes[meshes + 1] - starts
    geometry.node_boxes[runs(starts, counts)] = geometry.mesh_boxes[meshes].repeat(counts, axis=0)
