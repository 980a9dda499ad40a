"""Where a scene's shadows can come from and where they can fall, kept up as its objects move."""

import numpy as np

from frustumcull.arrays import F64, I32
from frustumcull.scene.object_table import Roster
from frustumcull.scene.scene import Scene

# A sky and a ground are among this many of the largest objects: a few layers of each.
_LARGEST = 8
# A ground is no thicker than this share of its radius, and a backdrop is thicker.
_FLAT = 0.05
# A backdrop holds this share of the smaller objects. A moon or a cloud may hang outside it.
_HELD = 0.9
# A hut with furniture in it is no backdrop: it is under this share of the size of its ground.
_VAST = 0.25
# Enough to tell a dome from a building, at no cost for a mesh of millions.
_SAMPLED_FACES, _SAMPLED_VERTICES = 128, 4096
# As a share of its radius, how far a shell may bulge past one of its own faces.
_BULGE = 0.02


class ShadowExtent:
    """Call `follow` before reading it. Boxes are (2, 3) minima and maxima, in world space.

    `backdrops` are the hollow, convex objects that enclose the scene, and cast no shadow. `whole`
    is the box around all that is shown, and `focus` leaves out backdrops and a ground, which may be
    vast. Both are None if nothing could cast a shadow. `typical` is the objects' median radius.
    """

    def __init__(self, scene: Scene) -> None:
        self._scene, self._revision = scene, -1
        self._roster: Roster | None = None
        self.whole: F64 | None = None
        self.focus: F64 | None = None

    def follow(self) -> None:
        scene = self._scene
        if self._revision == scene.revision:
            return
        if self._roster is not scene.roster:
            self._sort_out()
            self._measure(np.flatnonzero(self._in_focus))
        else:
            moved = scene.changed_since(self._revision)
            # The box can shrink only if one of the objects that touch its faces has moved.
            if np.isin(self._outermost, moved).any():
                self._measure(np.flatnonzero(self._in_focus))
            else:
                self._measure(np.append(self._outermost, moved[self._in_focus[moved]]))
        self._roster, self._revision = scene.roster, scene.revision

    def _measure(self, objects: np.ndarray) -> None:
        self._outermost, self.whole, self.focus = objects, None, None
        if len(objects):
            low, high = self._scene.boxes(objects)
            self._outermost = objects[np.append(low.argmin(axis=0), high.argmax(axis=0))]
            self.focus = np.array([low.min(axis=0), high.max(axis=0)])
            corners = np.vstack([self.focus, *self._scene.boxes(self._apart)])
            self.whole = np.array([corners.min(axis=0), corners.max(axis=0)])

    def _sort_out(self) -> None:
        scene = self._scene
        self._in_focus = (scene.mesh_triangles[scene.mesh_ids] > 0) & scene.shown
        solid = np.flatnonzero(self._in_focus).astype(np.int32)
        radii = scene.radii[solid]
        self.typical = float(np.median(radii)) if len(radii) else 0.0
        count = min(_LARGEST, len(solid))
        largest = solid[np.argpartition(-radii, count - 1)[:count]] if count else solid
        largest = largest[scene.radii[largest] >= _VAST * radii.max(initial=0)]
        backdrops, grounds = [], []
        for index, low, high in zip(largest, *scene.boxes(largest), strict=True):
            radius = scene.radii[index]
            smaller = scene.centers[solid[radii < radius / 2]]
            if not len(smaller):
                continue
            if high[1] - low[1] <= _FLAT * radius:
                grounds += [index] * bool(high[1] <= smaller[:, 1].min())
            elif ((smaller >= low) & (smaller <= high)).all(axis=1).mean() >= _HELD:
                backdrops += [index] * _is_convex(scene, int(scene.mesh_ids[index]))
        self.backdrops: I32 = np.array(sorted(backdrops), np.int32)
        self._apart = np.array(backdrops + grounds, np.int32)
        self._in_focus[self._apart] = False


def _is_convex(scene: Scene, mesh: int) -> bool:
    """Whether the mesh lies on one side of each of its faces, judged by a sample of both."""
    positions, triangles, _, _ = scene.cull_data.mesh_geometry(mesh)
    points = positions[:: -(-len(positions) // _SAMPLED_VERTICES)].astype(np.float64)
    corners = positions[triangles[:: -(-len(triangles) // _SAMPLED_FACES)]].astype(np.float64)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    heights = points @ normals.T - (corners[:, 0] * normals).sum(axis=1)
    slack = _BULGE * np.linalg.norm(np.ptp(points, axis=0)) / 2 * np.linalg.norm(normals, axis=1)
    return bool((np.minimum(heights.max(axis=0), -heights.min(axis=0)) <= slack).all())
