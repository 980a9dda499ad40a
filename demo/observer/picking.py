"""Which of a survey's objects is under the pointer."""

import numpy as np

from frustumcull.arrays import F64, I32
from frustumcull.culling.clusters import FIRST
from frustumcull.render.stage import Stage
from frustumcull.render.view import View

from .survey import BOX, DOT, Survey

# A dot, or anything else as small, is hit from this many points away.
_REACH = 5.0
_TRIANGLES_AT_A_TIME = 1 << 16


def project(view: View, points: F64) -> F64:
    """(K, 2) shares of the view from its top left, or infinity for points behind the camera."""
    clip = (points - view.eye) @ view.to_clip[:, :3].T + view.to_clip[:, 3]
    ahead = clip[:, 2:3] > -clip[:, 3:]
    flat = clip[:, :2] / np.where(ahead, clip[:, 3:], 1)
    return np.where(ahead, (flat * (1, -1) + 1) / 2, np.inf)


def ray(view: View, x: float, y: float) -> tuple[F64, F64]:
    """The world-space start, on the near plane, and direction of the ray through a view's point."""
    near, far = (
        (bottom_left + (bottom_right - bottom_left) * x + (top_left - bottom_left) * (1 - y))
        for bottom_left, bottom_right, _, top_left in view.camera.corners(view.aspect).reshape(
            2, 4, 3
        )
    )
    return near, far - near


def pick(stage: Stage, survey: Survey, view: View, x: float, y: float, scale: float) -> int | None:
    """The nearest thing that the ray meets as it was drawn, unless a small one is close by."""
    gaps = (project(view, stage.scene.centers[survey.objects]) - (x, y)) * view.size
    gaps = np.where(survey.pixels < _REACH * scale, np.hypot(*gaps.T), np.inf)
    solid = np.flatnonzero(survey.forms != DOT)
    row = _first_hit(stage, survey.objects[solid], survey.forms[solid] == BOX, *ray(view, x, y))
    firm = row is not None and not survey.floors[solid[row]]
    if gaps.min(initial=np.inf) <= (1.5 if firm else _REACH) * scale:
        return int(survey.objects[gaps.argmin()])
    return None if row is None else int(survey.objects[solid[row]])


def _first_hit(stage: Stage, objects: I32, boxed: np.ndarray, start: F64, step: F64) -> int | None:
    scene, geometry = stage.scene, stage.geometry
    meshes, matrices = scene.mesh_ids[objects], scene.matrices[objects]
    inverses = np.linalg.pinv(matrices[:, :, :3])
    starts = (inverses @ (start - matrices[:, :, 3])[..., None])[..., 0]
    starts -= geometry.mesh_origins[meshes]
    steps = inverses @ step
    boxes = geometry.mesh_boxes[meshes]
    with np.errstate(all="ignore"):
        ends = np.stack([(boxes[:, :3] + side * boxes[:, 3:] - starts) / steps for side in (-1, 1)])
    entries, exits = ends.min(axis=0).max(axis=1), ends.max(axis=0).min(axis=1)
    met = np.flatnonzero((entries <= exits) & (exits >= 0) & ~(boxed & (entries < 0)))

    best, nearest = None, np.inf
    for row in met[np.argsort(entries[met])]:
        if entries[row] >= nearest:
            break
        along = entries[row] if boxed[row] else _meet(stage, meshes[row], starts[row], steps[row])
        if along < nearest:
            best, nearest = int(row), along
    return best


def _meet(stage: Stage, mesh: int, start: F64, step: F64) -> float:
    """How many steps along a mesh-space ray its first triangle lies, or infinity.

    T. Möller and B. Trumbore, "Fast, Minimum Storage Ray-Triangle Intersection", 1997.
    """
    geometry, count, nearest = stage.geometry, stage.scene.mesh_triangles[mesh], np.inf
    first = geometry.nodes[geometry.mesh_nodes[mesh], FIRST] if count else 0
    for low in range(first, first + count, _TRIANGLES_AT_A_TIME):
        triangles = geometry.triangles[low : min(low + _TRIANGLES_AT_A_TIME, first + count)]
        a, b, c = geometry.positions.take(triangles.T, axis=0)
        b, c, offset = b - a, c - a, start - a
        p, q = np.cross(step, c), np.cross(offset, b)
        with np.errstate(all="ignore"):
            u, v, along = np.array([_dots(offset, p), q @ step, _dots(c, q)]) / _dots(b, p)
            inside = (u >= 0) & (v >= 0) & (u + v <= 1) & (along >= 0)
        nearest = min(nearest, along[inside].min(initial=np.inf))
    return float(nearest)


def _dots(first: np.ndarray, second: np.ndarray) -> F64:
    return np.asarray(np.einsum("ij,ij->i", first, second))
