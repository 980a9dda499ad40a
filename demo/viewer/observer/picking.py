"""Which proxy is under the pointer."""

import numpy as np

import frustumcull as fc

from ...ui.arrays import F64, I32
from .proxies import BOX, DOT, Proxies

# A dot, or anything else as small, is hit from this many points away.
_REACH = 5.0


def pick(
    scene: fc.Scene, proxies: Proxies, view: fc.View, x: float, y: float, scale: float
) -> int | None:
    """The nearest object, as it was drawn, at those shares of the view from its top left; unless
    a small one is close by."""
    place = np.multiply((x, y), view.size)
    gaps = view.project(scene.centers[proxies.objects]) - place
    gaps = np.where(proxies.pixels < _REACH * scale, np.hypot(*gaps.T), np.inf)
    found = _first_hit(scene, proxies, view, place)
    firm = found is not None and not proxies.floors[proxies.objects == found].any()
    if gaps.min(initial=np.inf) <= (1.5 if firm else _REACH) * scale:
        return int(proxies.objects[gaps.argmin()])
    return found


def _first_hit(scene: fc.Scene, proxies: Proxies, view: fc.View, place: F64) -> int | None:
    start, step = view.ray(*place)
    start = start + step * view.near
    hit = scene.raycast(start, step, proxies.objects[~np.isin(proxies.forms, (BOX, DOT))])
    boxed = proxies.objects[proxies.forms == BOX]
    entries = _box_entries(scene, boxed, start, step)
    if entries.min(initial=np.inf) < (hit.distance if hit else np.inf):
        return int(boxed[entries.argmin()])
    return int(hit.object) if hit else None


def _box_entries(scene: fc.Scene, objects: I32, start: F64, step: F64) -> F64:
    """How many steps along the ray it enters each object's box from outside, or infinity."""
    meshes, matrices = [scene.meshes[i] for i in scene.mesh_ids[objects]], scene.matrices[objects]
    boxes = np.array([(mesh.min, mesh.max) for mesh in meshes]).reshape(-1, 2, 3)
    inverses = np.linalg.pinv(matrices[:, :, :3])
    starts = np.einsum("nij,nj->ni", inverses, start - matrices[:, :, 3])
    with np.errstate(all="ignore"):
        ends = (boxes - starts[:, None]) / (inverses @ step)[:, None]
    entries, exits = ends.min(axis=1).max(axis=1), ends.max(axis=1).min(axis=1)
    return np.where((entries >= 0) & (entries <= exits), entries, np.inf)
