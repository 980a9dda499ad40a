"""Views that are aimed at one object, to check advice about it and to show it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I32, Mask
from frustumcull.camera.camera import Camera, triple
from frustumcull.camera.view import Size, View
from frustumcull.scene.mesh import Part
from frustumcull.scene.scene import Scene
from frustumcull.visibility.exact.buffer import VisibilityBuffer
from frustumcull.visibility.exact.drawing import draw_ranges
from frustumcull.visibility.exact.rasterizer import Target

# An object is looked at from this many of the nearest places, and from as many again that are ever
# farther off, because the nearest may all be behind one wall.
_NEAREST = 8
_SIZE, _WIDEST_FOV = (96, 96), 150.0
# The directions towards the eyes outside: four low, four high, and one above.
_OUTSIDE = np.array(
    [(x, 0.3, z) for x, z in ((1, 0), (0, 1), (-1, 0), (0, -1))]
    + [(x, 1.5, z) for x in (-1, 1) for z in (-1, 1)]
    + [(0.01, 1, 0)]
)
# Two surfaces coincide if they differ in at most this fraction of their pixels, by more than this
# fraction of their distance. Rounding moves a few of the pixels along their edges.
_EDGE_PIXELS, _SAME_DEPTH = 0.01, 1e-3
# A picture is taken from about this many radii away, and is this many radii high.
_PICTURE_DISTANCE, _PICTURE_HEIGHT = 2.0, 3.0
_CHOICES = 48


class Item(NamedTuple):
    """A whole object, or one `part` of its mesh."""

    object: int
    part: int | None = None

    def parts(self, scene: Scene) -> Sequence[Part]:
        parts = scene.meshes[scene.mesh_ids[self.object]].parts
        return parts if self.part is None else [parts[self.part]]

    def triangles(self, scene: Scene) -> int:
        return sum(len(part.triangles) for part in self.parts(scene))

    def name(self, scene: Scene) -> str:
        if self.part is None:
            return scene.name_of(self.object)
        material = self.parts(scene)[0].material.name
        return f"part {self.part} of {scene.name_of(self.object)}" + f" ({material})" * bool(
            material
        )

    def ranges(self, scene: Scene) -> I32:
        if self.part is None:
            return scene.draw_ranges([self.object])
        mesh = int(scene.mesh_ids[self.object])
        return scene.cull_data.part_ranges(self.object, self.parts(scene)[0], mesh)

    def sphere(self, scene: Scene) -> tuple[F64, float]:
        """A bounding sphere in world space."""
        if self.part is None:
            return scene.centers[self.object], float(scene.radii[self.object])
        matrix = scene.matrices[self.object]
        points = self.parts(scene)[0].positions @ matrix[:, :3].T + matrix[:, 3]
        low, high = points.min(axis=0), points.max(axis=0)
        return (low + high) / 2, math.dist(low, high) / 2


def shows_when_aimed_at(scene: Scene, item: Item, eyes: F64) -> bool:
    """Whether it shows from some of the (K, 3) `eyes`, or from outside."""
    return any(_shows(scene, view, item) for view in _aimed_views(scene, item, eyes))


def coincide(scene: Scene, one: Item, other: Item, eyes: F64) -> bool:
    """Whether the two have the same outline and depth in every view that is aimed at them."""
    for view in _aimed_views(scene, one, eyes):
        a, b = (_alone(scene, view, item).nearness for item in (one, other))
        if np.sum(np.abs(a - b) > _SAME_DEPTH * a) > _EDGE_PIXELS * np.count_nonzero(a) + 1:
            return False
    return True


def silhouette(scene: Scene, view: View, item: Item) -> Mask:
    """(height, width): the pixels that the item would cover if nothing were in front of it."""
    return _alone(scene, view, item).entries > 0


def camera_on(scene: Scene, item: Item, eyes: F64, size: Size) -> Camera:
    """A camera for a picture of the item. It stands at one of `eyes` that shows the item well, or
    at a near one if none does. It stands back from an item that spans the level or is far off."""
    (center, radius), lens = item.sphere(scene), scene.lens
    radius = radius or math.dist(*scene.focus) / 100
    across, offsets = math.dist(*scene.focus) / radius, (eyes - center) / radius
    distances = np.linalg.norm(offsets, axis=1)
    # Eyes at its own height are likelier to be on its storey.
    order = np.argsort(np.abs(distances - _PICTURE_DISTANCE) + np.abs(offsets[:, 1]), kind="stable")
    order = order[(distances[order] > 1) & (distances[order] < across)]
    order = order[: _CHOICES if across > 2 * _PICTURE_DISTANCE else 0]

    def camera(eye: F64) -> Camera:
        needed = 2 * math.degrees(math.atan(_PICTURE_HEIGHT / 2 * radius / math.dist(eye, center)))
        fov = round(min(max(needed, lens.fov / 3), lens.fov))
        return replace(lens.moved(eye, center).fitting(), fov=fov or 1, ortho_height=None)

    def share_shown(camera: Camera) -> float:
        small = _SIZE[0], max(_SIZE[0] * size[1] // size[0], 1)
        buffer = VisibilityBuffer(scene, scene.view(camera, small))
        return round(float(buffer.visible_fraction([item.object])[0]), 1)

    back = center + _PICTURE_DISTANCE * radius * np.array([0.5, 0.6, 0.62])
    return max(map(camera, eyes[order] if len(order) else [back]), key=share_shown)


def _alone(scene: Scene, view: View, item: Item) -> Target:
    return draw_ranges(scene, item.ranges(scene), Target.empty(view))


def _shows(scene: Scene, view: View, item: Item) -> bool:
    objects, parts, _ = VisibilityBuffer(scene, view).visible_triangles()
    return bool(np.any((objects == item.object) & (item.part is None or parts == item.part)))


def _aimed_views(scene: Scene, item: Item, eyes: F64) -> Iterator[View]:
    center, radius = item.sphere(scene)
    order = np.argsort(np.linalg.norm(eyes - center, axis=1), kind="stable")
    farther = np.geomspace(1, len(order), _NEAREST + 1).astype(int) - 1
    chosen = order[np.union1d(np.arange(len(order))[:_NEAREST], farther)]
    reach = math.dist(*scene.focus) + radius
    outside = center + reach * _OUTSIDE / np.linalg.norm(_OUTSIDE, axis=1, keepdims=True)
    for eye in (*eyes[chosen], *outside):
        if (distance := math.dist(eye, center)) and radius:
            fov = min(2 * math.degrees(math.asin(min(radius / distance, 1))), _WIDEST_FOV)
            near, far = min(distance, radius) / 1000, 2 * (distance + radius)
            yield View(Camera(triple(eye), triple(center), fov, near, far), _SIZE)
