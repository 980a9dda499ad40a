"""What the engine draws, added up over an audit's views."""

import os
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I32, I64, Mask
from frustumcull.camera.camera import Camera
from frustumcull.camera.view import Size, View
from frustumcull.measure.audit.engine import Culled, Engine, depth_size
from frustumcull.measure.audit.splits import Split, candidate_splits, piece_boxes
from frustumcull.measure.audit.viewpoints import Pose, Viewpoints
from frustumcull.scene.scene import Scene

# An object's radius on the screen is counted in bins. These are their upper ends, in pixels.
RADIUS_BINS = 2 ** np.arange(2, 10.5, 0.5)
# Views are given to the threads in batches of this many, which bounds the results that wait.
_BATCH, _MOST_THREADS = 32, 8


class Measured(NamedTuple):
    """The cost of one view. `moment` is the time of the scene's animation."""

    pose: Pose
    camera: Camera
    moment: float
    triangles: int
    draw_calls: int
    in_clusters: int
    coverage: float


class Costs:
    """Measures views. `views` has them all, and the sums are over the first `surveyed` of them,
    which are evenly spread.

    For each object number: its `triangles`, or 0 if it is hidden; the number of views in which it
    is `drawn`; and whether it was `seen` in any view. `let_through` has the triangles and the draw
    calls that are drawn only because a part blends, by the object and the part's number. For each
    mesh, `by_radius` counts the drawn copies in each of `RADIUS_BINS`, and last those that are
    larger. An object that the animation adds or removes counts only in the views' totals.
    """

    def __init__(self, scene: Scene, viewpoints: Viewpoints, size: Size) -> None:
        scene.set_time(scene.tour.start)
        self.scene, self.size, self._viewpoints = scene, size, viewpoints
        self.views, self.surveyed, self._revision = list[Measured](), 0, scene.revision
        self.triangles = scene.contents.shown_triangles()
        self.drawn = np.zeros(len(self.triangles), np.int64)
        self.seen = np.zeros(len(self.triangles), np.bool_)
        self.by_radius = np.zeros((len(scene.meshes), len(RADIUS_BINS) + 1), np.int64)
        self.let_through = Counter[tuple[int, int]](), Counter[tuple[int, int]]()
        low, high = scene.focus
        inside = ((scene.tour.eyes >= low) & (scene.tour.eyes <= high))[:, ::2].all(axis=1).any()
        self._splits = candidate_splits(scene, from_inside=bool(inside))
        pieces = piece_boxes(self._splits, len(scene.meshes))
        self._pieces_drawn = np.zeros(len(pieces.boxes), np.int64)
        self.engine = Engine(scene, pieces)

    @property
    def tracked(self) -> Mask:
        """For each object number, whether it still names the object that it did at the start."""
        return self.scene.lasted(np.arange(len(self.triangles)), self._revision)

    @property
    def moving(self) -> Mask:
        """For each object number, whether the scene's animation may move or bend it.

        That goes for every clip, since a game plays others than the default one. An `animation`
        function may move anything, at a moment that no view sampled.
        """
        scene = self.scene
        moving = scene.posed(np.arange(len(scene.mesh_ids), dtype=np.int32))
        moving = moving | (scene.animation is not None)
        for playback in scene.contents.player.playbacks:
            moving[playback.objects[replace(playback, chosen=playback.rig.clips).moving]] = True
        return moving

    def view_of(self, camera: Camera) -> View:
        return self.scene.view(camera, depth_size(self.size))

    def measure(self, poses: list[Pose], done: Callable[[int], None], *, survey: bool) -> None:
        """Add those views. `done` is told how many there are so far."""
        scene, moments = self.scene, self._viewpoints.moments

        def cull(pose: Pose) -> tuple[Camera, Culled]:
            camera = self._viewpoints.camera(pose)
            return camera, self.engine.cull(self.view_of(camera))

        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
            for first in range(0, len(poses), _BATCH):
                batch = poses[first : first + _BATCH]
                for moment, group in groupby(batch, lambda p: moments[p.place] * scene.animated):
                    scene.set_time(moment)
                    same_time = list(group)
                    for pose, result in zip(same_time, pool.map(cull, same_time), strict=True):
                        self._add(pose, *result, survey)
                        done(len(self.views))

    def savings_of_splits(self) -> list[tuple[Split, float, float]]:
        """Each split, with the triangles and the draw calls that it takes off a mean frame."""
        savings, first, copies = [], 0, self.by_radius.sum(axis=1)
        for split in self._splits:
            drawn = self._pieces_drawn[first : (first := first + len(split.boxes))]
            mesh = self.scene.meshes[split.mesh]
            triangles = copies[split.mesh] * mesh.triangle_count - drawn @ split.triangles
            draw_calls = copies[split.mesh] * len(mesh.parts) - drawn @ split.draw_calls
            savings.append((split, triangles / self.surveyed, draw_calls / self.surveyed))
        return savings

    def cost_of(self, objects: I32 | I64) -> tuple[I64, I64]:
        """The triangles and the draw calls of each of those objects."""
        meshes = self.scene.mesh_ids[objects]
        return self.scene.contents.meshes.triangles[meshes], self.engine.draw_calls[meshes]

    def _add(self, pose: Pose, camera: Camera, culled: Culled, survey: bool) -> None:
        triangles, draw_calls = (int(each.sum()) for each in self.cost_of(culled.drawn))
        moment, count = float(self._viewpoints.moments[pose.place]), len(self.triangles)
        totals = triangles, draw_calls, culled.in_clusters, culled.coverage
        self.views.append(Measured(pose, camera, moment, *totals))
        self.seen[culled.shown[culled.shown[:, 0] < count, 0]] = True
        if not survey:
            return
        self.surveyed += 1
        drawn = culled.drawn[culled.drawn < count]
        self.drawn[drawn] += 1
        drawn = drawn[self.scene.mesh_ids[drawn] < len(self.by_radius)]
        bins = np.searchsorted(RADIUS_BINS, self._pixel_radii(camera, drawn))
        np.add.at(self.by_radius, (self.scene.mesh_ids[drawn], bins), 1)
        self._pieces_drawn += np.bincount(culled.pieces, minlength=len(self._pieces_drawn))
        if len(culled.let_through):
            parts = self.scene.cull_data.sources_of(culled.in_front[:, 1])[0]
            fronts = list(zip(culled.in_front[:, 0].tolist(), parts.tolist(), strict=True))
            for sums, amounts in zip(
                self.let_through, self.cost_of(culled.let_through), strict=True
            ):
                for front, amount in zip(fronts, amounts.tolist(), strict=True):
                    sums[front] += amount

    def _pixel_radii(self, camera: Camera, objects: I32) -> F64:
        """Each object's radius in pixels, at the scale of its nearest point."""
        radii = self.scene.radii[objects]
        gaps = np.linalg.norm(self.scene.centers[objects] - camera.eye, axis=1) - radii
        if camera.ortho_height is not None:
            gaps = np.ones(len(objects))
        scale = self.size[1] / 2 / camera.half_height(1)
        return np.asarray(radii * scale / np.maximum(gaps, 1e-100))
