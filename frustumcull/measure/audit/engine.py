"""The culler that a level is assumed to ship with: it keeps or drops whole objects.

Each object's oriented box is tested against the finished frame's depth, as an occlusion query does.
A material that is marked as blending writes no depth.
"""

from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I32, I64, runs
from frustumcull.camera.view import Size, View
from frustumcull.culling.occlusion.occludees import visible_occludees
from frustumcull.culling.occlusion.pyramid import empty_pyramid
from frustumcull.geometry.ranges import OBJECT_SHIFT, occludee_triangles, split_ranges
from frustumcull.measure.audit.blending import Blending, find_blending
from frustumcull.scene.changes import Change, Derived
from frustumcull.scene.scene import Scene
from frustumcull.visibility.exact.drawing import draw_ranges, draw_scene
from frustumcull.visibility.exact.queries import query_boxes
from frustumcull.visibility.exact.rasterizer import COUNT_IN_FRONT, Target
from frustumcull.visibility.exact.slices import cull_parameters, fill_pyramid
from frustumcull.visibility.occlusion import unoccluded

# One draw call is taken to cost as much as this many triangles.
DRAW_CALL_COST = 500
# The longer side of the depth buffer, in pixels.
_DEPTH_SIDE = 320


class PieceBoxes(NamedTuple):
    """Boxes within meshes, to be culled as if they were objects. Mesh m has the rows from
    `starts[m]` to `starts[m + 1]`. A row is a centre and half-extents, in mesh space."""

    starts: I64
    boxes: F64


_NO_PIECES = PieceBoxes(np.zeros(1, np.int64), np.empty((0, 6)))


class Culled(NamedTuple):
    """What the engine does in one view."""

    drawn: I32  # object numbers, in order
    in_clusters: int  # the triangles that a culler of clusters would draw
    shown: I32  # (K, 2): the object and the number of each triangle that gives colour to a pixel
    coverage: float  # the fraction of the picture that shows something
    # The objects that are drawn only because something blends with no need, and (K, 2) for each,
    # the object and the triangle in front of it.
    let_through: I32
    in_front: I32
    pieces: I64  # a row of `PieceBoxes` for each piece of a drawn object that would be drawn


def depth_size(size: Size) -> Size:
    """The size of the depth buffer for a picture of that size."""
    shrink = min(_DEPTH_SIDE / max(size), 1)
    return max(round(size[0] * shrink), 1), max(round(size[1] * shrink), 1)


class Engine:
    """Any number of threads may cull at once, while the scene does not change."""

    def __init__(self, scene: Scene, pieces: PieceBoxes = _NO_PIECES) -> None:
        self._scene, self._pieces = scene, pieces
        self._blending = Derived[Blending](scene.contents.changes, Change.MESHES)
        self._parts = Derived[I64](scene.contents.changes, Change.MESHES)

    @property
    def draw_calls(self) -> I64:
        """For each mesh, the draw calls of one copy: one for each part."""
        return self._parts.get(lambda: np.array([len(mesh.parts) for mesh in self._scene.meshes]))

    @property
    def blending(self) -> Blending:
        return self._blending.get(lambda: find_blending(self._scene.cull_data))

    def cull(self, view: View) -> Culled:
        scene, blending = self._scene, self.blending
        target, blended = draw_scene(scene, view, blending.marked)
        drawn, pixels, in_clusters = self._drawn(view, target)
        pieces = self._pieces_drawn(view, target, drawn)

        needless, glass = split_ranges(blended, blending.needs)
        extra = np.zeros(len(drawn), np.bool_)
        if len(needless):
            target = draw_ranges(scene, needless, target)
            extra = self._query(view, target, drawn) < 0
        in_front = target.listed[target.entries.flat[pixels[extra]]]
        solid, counts = len(target.listed), np.bincount(target.entries.ravel())
        shown, covered = target.listed[1:][np.flatnonzero(counts[1:])], counts[1:].sum()
        if len(glass):
            target = draw_ranges(scene, glass, target.counting(len(scene.mesh_ids)), COUNT_IN_FRONT)
            shown = np.concatenate([shown, target.listed[solid:]])
            covered = max(covered, target.counts.max())
        coverage = float(covered / target.entries.size)
        return Culled(drawn, in_clusters, shown, coverage, drawn[extra], in_front, pieces)

    def _drawn(self, view: View, target: Target) -> tuple[I32, I32, int]:
        """The objects that pass, a pixel in which each one's box shows, and the triangles of their
        clusters that pass. A Hi-Z test spares most objects their query."""
        contents, data = self._scene.contents, self._scene.cull_data
        given, pyramid = (contents.objects, data.geometry), empty_pyramid(*view.size, 0)
        fill_pyramid(pyramid, view, target.nearness)
        parameters = cull_parameters(view, data.split_above)
        unsplit = parameters._replace(split_above=np.full_like(data.split_above, np.inf))
        whole = unoccluded(*given, unsplit, pyramid, contents.culler, view.padded_frustum)
        numbers = (whole >> OBJECT_SHIFT).astype(np.int32)
        passed = (pixels := self._query(view, target, numbers)) >= 0
        clusters = visible_occludees(*given, parameters, pyramid, whole[passed])
        return numbers[passed], pixels[passed], int(occludee_triangles(*given, clusters).sum())

    def _query(self, view: View, target: Target, objects: I32) -> I32:
        scene, meshes = self._scene, self._scene.mesh_ids[objects]
        boxes = scene.cull_data.geometry.mesh_boxes[meshes].astype(np.float64)
        boxes[:, :3] += scene.cull_data.geometry.mesh_origins[meshes]
        return query_boxes(view, target, scene.matrices, objects, boxes)

    def _pieces_drawn(self, view: View, target: Target, drawn: I32) -> I64:
        scene, (starts, boxes) = self._scene, self._pieces
        # A mesh that the scene's animation added later has no pieces.
        first, stop = (starts.take(scene.mesh_ids[drawn] + n, mode="clip") for n in (0, 1))
        rows, owners = runs(first, stop - first), drawn.repeat(stop - first)
        if not len(rows):
            return rows
        return rows[query_boxes(view, target, scene.matrices, owners, boxes[rows]) >= 0]
