"""What shows in any of many views."""

import math
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frustumcull.arrays import I32, I64, distinct, whole_number
from frustumcull.camera.camera import Camera, triple
from frustumcull.camera.view import View, require_view
from frustumcull.errors import InputError
from frustumcull.scene.scene import Scene, require_scene
from frustumcull.visibility.exact.buffer import VisibilityBuffer

# From outside, a scene is seen from this many directions, about 18° apart, in square pictures.
_DIRECTIONS, _SIDE = 128, 1024
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_MOST_THREADS = 16


@dataclass(frozen=True, eq=False)
class VisibleSet:
    """The triangles that gave colour to a pixel of any view. It is a value."""

    # Each is an object's number in the high half and a triangle of its mesh in the low, in order.
    # A mesh's triangles count through its parts, which start at `_part_starts[number]`.
    _keys: I64
    _part_starts: dict[int, I64]

    @cached_property
    def objects(self) -> I32:
        """The numbers of the objects that were seen, in order."""
        return np.array(list(self._part_starts), np.int32)

    def triangles_of(self, number: int, part: int | None = None) -> I32:
        """The triangles of one object that were seen, in order, as the caller numbered them within
        their part. `part` must be given if the object's mesh has several."""
        if (starts := self._part_starts.get(whole_number(number, "number", 0))) is None:
            return np.empty(0, np.int32)
        count = len(starts) - 1
        if (part is None and count > 1) or whole_number(part or 0, "part", 0) >= count:
            raise InputError(
                f"object {number} has {count} parts; give a part from 0 to {count - 1}"
            )
        low, high = (int(number) << 32) + starts[part or 0 :][:2]
        first, stop = np.searchsorted(self._keys, (low, high))
        return np.asarray(self._keys[first:stop] - low, np.int32)


def visible_set(scene: Scene, views: Iterable[View] | None = None) -> VisibleSet:
    """What shows in any of the `views` or, with none given, from all around the outside.

    It is sampled at the middles of the views' pixels, so it can miss what is smaller than a pixel
    in all of them. The views are shared among the processor's cores.
    """
    require_scene(scene)
    if not isinstance(views, Iterable | None):
        raise InputError("views must be a list of Views; for one view, give [view]")
    chosen = views_around(scene) if views is None else list(map(require_view, views))
    starts = [np.cumsum([0, *(len(p.triangles) for p in mesh.parts)]) for mesh in scene.meshes]
    first_parts, flat = np.cumsum([0, *map(len, starts)]), np.concatenate([[0], *starts])[1:]

    def seen_in(some: list[View]) -> I64:
        """The keys that those views show, in any order and with repeats."""
        batches, unmerged = [np.empty(0, np.int64)], 0
        for view in some:
            objects, parts, triangles = VisibilityBuffer(scene, view).visible_triangles()
            within = flat[first_parts[scene.mesh_ids[objects]] + parts] + triangles
            batches.append(objects.astype(np.int64) << 32 | within)
            unmerged += len(objects)
            # Repeats are dropped only once the new keys outnumber the merged ones. That bounds the
            # memory, without sorting a large set again for every small view.
            if unmerged > len(batches[0]):
                batches, unmerged = [distinct(np.concatenate(batches))], 0
        return np.concatenate(batches)

    threads = max(min(os.cpu_count() or 1, _MOST_THREADS, len(chosen)), 1)
    with ThreadPoolExecutor(threads) as pool:
        found = pool.map(seen_in, [chosen[start::threads] for start in range(threads)])
        joined: I64 = np.concatenate(list(found))
    keys = distinct(joined)
    objects = distinct(keys >> 32)
    meshes = scene.mesh_ids[objects].tolist()
    return VisibleSet(
        keys, dict(zip(objects.tolist(), map(starts.__getitem__, meshes), strict=True))
    )


def views_around(scene: Scene) -> list[View]:
    """Orthographic views of the whole scene, from directions on a Fibonacci sphere."""
    if (extent := scene.extent()) is None or not (radius := math.dist(*extent) / 2):
        return []
    center, views = (extent[0] + extent[1]) / 2, []
    for k in range(_DIRECTIONS):
        y, angle = 1 - (2 * k + 1) / _DIRECTIONS, k * _GOLDEN_ANGLE
        ring = math.sqrt(1 - y * y)
        eye = center + 2 * radius * np.array([ring * math.cos(angle), y, ring * math.sin(angle)])
        camera = Camera(
            triple(eye), triple(center), near=radius / 2, far=3.5 * radius, ortho_height=2 * radius
        )
        views.append(View(camera, (_SIDE, _SIDE)))
    return views
