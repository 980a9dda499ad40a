"""What one view shows, pixel by pixel."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from frustumcull.arrays import F64, I32, I64, Mask, distinct, real_array
from frustumcull.camera.view import View, require_view
from frustumcull.errors import InputError
from frustumcull.geometry.raycast import Rays
from frustumcull.scene.rays import cast_at_scene
from frustumcull.scene.scene import Scene, require_scene
from frustumcull.visibility.exact.drawing import draw_ranges, draw_scene
from frustumcull.visibility.exact.materials import alpha_table
from frustumcull.visibility.exact.rasterizer import COUNT_ALL, COUNT_IN_FRONT, look_up


class VisibilityBuffer:
    """The nearest solid triangle at the middle of each pixel of `view`, found with no OpenGL.

    `objects`, `parts`, `triangles` and `depth` are (height, width), top row first. Masked surfaces
    are there where they are solid. Blended ones are not, and occlude nothing, but they count in
    `pixel_counts`. These are values. `visible_fraction` and `sees` read the scene again, and raise
    `InputError` once it has changed.
    """

    def __init__(self, scene: Scene, view: View) -> None:
        require_scene(scene)
        self.view, self._scene, self._revision = require_view(view), scene, scene.revision
        self._data, self._size = scene.cull_data, len(scene.mesh_ids)
        self._target, blended = draw_scene(scene, view, self._data.blended)
        # The first `_solid` rows of the target's list are solid triangles. The rest are blended.
        self._solid = len(self._target.listed)
        if len(blended):
            counting = self._target.counting(self._size)
            self._target = draw_ranges(scene, blended, counting, COUNT_IN_FRONT)

    @cached_property
    def objects(self) -> I32:
        """The object in each pixel, or −1."""
        return self._by_pixel(self._target.listed[: self._solid, 0])

    @cached_property
    def parts(self) -> I32:
        """Which of its mesh's parts is in each pixel, or −1."""
        return self._by_pixel(self._sources[0])

    @cached_property
    def triangles(self) -> I32:
        """Which of its part's triangles is in each pixel, as the caller numbered them, or −1."""
        return self._by_pixel(self._sources[1])

    @cached_property
    def depth(self) -> F64:
        """The distance of each pixel's surface along the view's axis, or infinity."""
        if not self.view.perspective:
            return np.negative(self._target.nearness, dtype=np.float64)
        with np.errstate(divide="ignore"):
            return np.asarray(np.divide(1, self._target.nearness, dtype=np.float64))

    @cached_property
    def pixel_counts(self) -> I64:
        """For each object number, the pixels to which it gives colour."""
        owners = self._target.listed[1 : self._solid, 0]
        solid = np.bincount(owners, self._pixels_by_entry[1:], self._size).astype(np.int64)
        return solid + self._target.counts if len(self._target.counts) else solid

    def visible_triangles(self) -> tuple[I32, I32, I32]:
        """The object, the part and the triangle of every triangle that gives colour to a pixel."""
        shown = np.ones(len(self._target.listed), np.bool_)
        shown[: self._solid], shown[0] = self._pixels_by_entry > 0, False
        objects, triangles = self._target.listed[shown].T
        return objects, *self._data.sources_of(triangles)

    def visible_fraction(self, numbers: ArrayLike) -> F64:
        """(K,): each object's pixels, over those that it would cover with nothing else there. It is
        0 for one that would cover none."""
        scene = self._unchanged_scene()
        asked = scene.contents.table.checked(numbers)
        ranges = scene.draw_ranges(
            distinct(asked[self.pixel_counts[asked] > 0]), self.view.padded_frustum
        )
        alone = draw_ranges(scene, ranges, self._target.counting(self._size), COUNT_ALL)
        return np.asarray(self.pixel_counts[asked] / np.maximum(alone.counts[asked], 1))

    def sees(self, points: ArrayLike) -> Mask:
        """(N,): whether each of the (N, 3) points is in view with nothing solid before it.

        It casts rays, so the picture's resolution plays no part. A point that lies on a visible
        surface, such as a vertex, is seen.
        """
        contents, view = self._unchanged_scene().contents, self.view
        places = real_array(points, "points", (None, 3))
        seen = np.asarray(view.frustum.classify_spheres(places, 0) > 0)
        offsets, near = places[seen] - view.eye, view.relative_planes[0]
        # Each line of sight runs from its point to the near plane, before which nothing is drawn.
        back = (
            -offsets if view.perspective else -np.broadcast_to(view.picture_axes[1], offsets.shape)
        )
        steps = back * ((offsets @ near[:3] + near[3]) / -(back @ near[:3]))[:, None]
        rays = Rays.of(places[seen], steps, 1.0, alpha_table(self._data))
        seen[seen] = cast_at_scene(contents, rays).objects < 0
        return seen

    @cached_property
    def _sources(self) -> tuple[I32, I32]:
        return self._data.sources_of(self._target.listed[: self._solid, 1])

    @cached_property
    def _pixels_by_entry(self) -> I64:
        return np.bincount(self._target.entries.ravel(), minlength=self._solid)

    def _by_pixel(self, values: I32) -> I32:
        image = np.empty_like(self._target.entries)
        look_up(np.ascontiguousarray(values), self._target.entries.ravel(), image.ravel())
        return image

    def _unchanged_scene(self) -> Scene:
        if self._scene.revision != self._revision:
            raise InputError("the scene has changed since this buffer was made, so make a new one")
        return self._scene
