"""Fitting a camera's near and far planes around the triangles that it has in view."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from frustumcull.arrays import F64, I32, Mask
from frustumcull.camera.camera import Camera, Fitted
from frustumcull.culling.depth_range import depth_range, steps_around
from frustumcull.culling.frustum import frustum_around
from frustumcull.scene.contents import Contents
from frustumcull.scene.triangles import by_pose

# Farther than any camera is from any object.
_BEYOND = 1e40
# Once a box's distance from the eye is under this fraction of its own depth, it would give too near
# a plane, so its triangles are measured instead.
_TOO_NEAR = 0.02


class Fitter:
    """Fits cameras to one scene. A frame often asks twice, so it keeps its last answer."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._last: tuple[object, tuple[float, float] | None] = None, None

    def fit(self, camera: Camera, aspect: float, spare: Callable[[], Camera]) -> Camera:
        """See `Scene.fit`. With nothing in view, the planes are those of the `spare` lens."""
        if not (fitted := camera.fitted):
            return camera
        fixed = {name: getattr(camera, name) for name in ("near", "far") if name not in fitted}
        pose = camera.eye, camera.target, camera.up, camera.fov, camera.ortho_height
        asked, (last, found) = (pose, fixed, aspect, self._contents.changes.revision), self._last
        if asked != last:
            self._last = asked, (found := self._search(camera, aspect, fixed))
        near, far = found or (spare().near, spare().far)
        if camera.ortho_height is not None:
            # Depth is then linear, and gains nothing from a near plane that it cannot tell from 0.
            near = max(near, far * 1e-7)
        if not fixed and (near, far) == (camera.near, camera.far):
            return camera
        camera = replace(camera, near=Fitted(near), far=Fitted(far))
        return camera.clipped(**fixed) if fixed else camera

    def _search(
        self, camera: Camera, aspect: float, fixed: dict[str, float]
    ) -> tuple[float, float] | None:
        planes = camera.relative_planes(aspect)
        planes[0, 3], planes[1, 3] = -fixed.get("near", 0), fixed.get("far", _BEYOND)
        return _depths(
            self._contents,
            self._contents.culler.cull(frustum_around(camera.eye, planes.tolist())),
            camera.view()[:3],
            planes @ camera.rotation.T,
            perspective=camera.ortho_height is None,
        )


def _depths(
    contents: Contents, indices: I32, view: F64, planes: F64, *, perspective: bool
) -> tuple[float, float] | None:
    """As `depth_range`, but a posed object counts as its box, unless that is at the eye."""
    found: list[tuple[float, float] | None] = []
    if contents.player.poses:
        mesh_ids, matrices, centers, _ = contents.objects
        posed = contents.posed(indices)
        bent = indices[posed]
        axes = matrices[bent, :, :3] * contents.meshes.halves[mesh_ids[bent], None]
        around, at_eye = _box_depths(centers[bent], axes, view, planes)
        found, indices = [around], np.concatenate([indices[~posed], bent[at_eye]])
    for geometry, group in by_pose(contents, indices):
        search = contents.objects, geometry, group, view, planes
        found.append(depth_range(*search, perspective=perspective))
    ends = [end for pair in found if pair for end in pair]
    return (min(ends), max(ends)) if ends else None


def _box_depths(
    centers: F64, axes: F64, view: F64, planes: F64
) -> tuple[tuple[float, float] | None, Mask]:
    """As `depth_range`, for boxes with (K, 3) `centers` and half-edges in the columns of (K, 3, 3)
    `axes`. Also marks the boxes that it left out because they are at the eye."""
    # The depth, and then each side plane less its term in the depth.
    rows = np.vstack([-view[2], planes[2:, :2] @ view[:2]])
    rows[1:, 3] += planes[2:, 3]
    middle = rows[:, :3] @ centers.T + rows[:, 3:]
    spans = np.abs(rows[:, :3] @ axes.transpose(1, 2, 0).reshape(3, -1))
    reach = spans.reshape(len(rows), 3, -1).sum(axis=1)
    low = np.maximum(middle[0] - reach[0], -planes[0, 3])
    high = np.minimum(middle[0] + reach[0], planes[1, 3])
    # A box beside the eye comes into a perspective view only where that has spread far enough.
    if (planes[2:, 2] < 0).all():
        low = np.maximum(low, ((middle[1:] + reach[1:]) / planes[2:, 2:3]).max(axis=0))
    in_view = low <= high
    clear = in_view & (low > _TOO_NEAR * (high - low))
    found = steps_around(low[clear].min(), high[clear].max()) if clear.any() else None
    return found, in_view & ~clear
