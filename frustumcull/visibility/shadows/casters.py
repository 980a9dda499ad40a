"""What to draw into each of a view's shadow maps. A cascade is culled as any other view is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frustumcull.arrays import F64, I32, distinct
from frustumcull.camera.view import View
from frustumcull.culling.occlusion.pyramid import (
    DEPTH_MARGIN,
    FARTHEST,
    Pyramid,
    empty_pyramid,
    mip,
)
from frustumcull.geometry.ranges import (
    RANGE_OBJECT,
    no_ranges,
    occludee_ranges,
    split_ranges,
    triangles_in,
    whole_ranges,
)
from frustumcull.scene.scene import Scene
from frustumcull.visibility.faults import CAMERA_CASTERS
from frustumcull.visibility.modes import MODES
from frustumcull.visibility.occlusion import unoccluded
from frustumcull.visibility.shadows.cascades import (
    DISTANCE_ERROR,
    FILTER_REACH,
    Cascade,
    cascades_for,
    caster_volumes,
)
from frustumcull.visibility.shadows.extent import ShadowExtent
from frustumcull.visibility.shadows.receivers import Beams, Rectangle, receiver_mask, used_rectangle
from frustumcull.visibility.visibility import Visibility

# The camera's depth is taken in at most this many tiles. More cost more than the casters they drop.
_MOST_TILES = 4096
# With no depth, only the frustum's outline matters, and tiles of 32 pixels follow it well enough.
_EMPTY_SHIFT = 5


@dataclass(frozen=True, eq=False)
class Casters:
    """A value: the `ranges` that each of the `cascades` draws, and the part of its map in use.

    `backdrops` are the objects that enclose the scene, and so cast nothing. With `by_camera`, the
    casters were culled by the camera's frustum, which is a fault. With `mask_skipped`, the mode's
    receiver mask was not worth making, so they are all that could shade the view's frustum.
    """

    cascades: tuple[Cascade, ...]
    ranges: tuple[I32, ...]
    used: tuple[Rectangle, ...]
    backdrops: I32
    by_camera: bool = False
    mask_skipped: bool = False

    @cached_property
    def drawn(self) -> I32:
        """The objects that are drawn into any shadow map, in order."""
        return distinct(
            np.concatenate([each[:, RANGE_OBJECT] for each in (no_ranges(), *self.ranges)])
        )

    @cached_property
    def triangles(self) -> int:
        """A triangle counts once for each map that it is drawn into."""
        return sum(map(triangles_in, self.ranges))

    def cascades_of(self, index: int) -> tuple[int, ...]:
        """The numbers of the cascades that draw that object, from 0 for the nearest."""
        return tuple(n for n, ranges in enumerate(self.ranges) if index in ranges[:, RANGE_OBJECT])


class CasterCulling:
    """Chooses the casters for one camera.

    `sphere` and `tree` test each cascade's frustum. The stronger modes also drop what shades
    nothing in the camera's frustum or, with occlusion, nothing visible. The maps are drawn before
    the picture, so it is the CPU's rasteriser that says what is occluded, in every such mode.

    That takes the CPU several milliseconds. So a mode that has no use of its own for the rasteriser
    keeps whole objects by their spheres, unless that draws more than `triangles_worth_a_mask`.
    """

    def __init__(self, scene: Scene, extent: ShadowExtent, triangles_worth_a_mask: int) -> None:
        self._scene, self._extent, self._worth = scene, extent, triangles_worth_a_mask
        self._light, self._camera = Visibility(scene), Visibility.for_renderer(scene, "cpu")
        self._last_casting = no_ranges(), no_ranges()

    def cull(self, view: View, camera: Visibility) -> Casters:
        """The casters for `view`, in the mode of the camera's own `Visibility`. In mode `cpu`,
        that must have just culled `view`.

        Casters take the levels of detail that `view` draws, so no surface shades itself.
        """
        self._light.detail = self._camera.detail = camera.detail
        self._extent.follow()
        cascades = tuple(cascades_for(view, self._scene, self._extent))
        mode, backdrops = MODES[camera.mode], self._extent.backdrop_objects
        whole = tuple((0, 0, *cascade.view.size) for cascade in cascades)
        if camera.fault == CAMERA_CASTERS and mode.objects == "spheres":
            # Spheres reach so far past the frustum that they would often hide the mistake.
            ranges = self._in_views(view, [view] * len(cascades), "triangle")
            return Casters(cascades, ranges, whole, backdrops, by_camera=True)
        if not (mode.triangles or mode.occlusion):
            ranges = self._in_views(view, [cascade.view for cascade in cascades], camera.mode)
            return Casters(cascades, ranges, whole, backdrops)
        if mode.needs_opengl and self._worth:
            ranges = self._over_slices(view, cascades)
            casters = Casters(cascades, ranges, whole, backdrops, mask_skipped=True)
            if casters.triangles <= self._worth:
                return casters
        masks = list(map(_Tiles(view, self._depth(view, camera)).mask, cascades))
        ranges = tuple(map(self._casting, map(self._shading, cascades, masks)))
        return Casters(cascades, ranges, tuple(map(used_rectangle, masks)), backdrops)

    def _in_views(self, view: View, lights: list[View], mode: str) -> tuple[I32, ...]:
        """What that mode keeps in each of the `lights`."""
        self._light.mode = mode
        return tuple(self._casting(self._light.cull(each, lods_of=view).ranges) for each in lights)

    def _over_slices(self, view: View, cascades: tuple[Cascade, ...]) -> tuple[I32, ...]:
        """The whole objects whose spheres lie between the sun and each cascade's slice."""
        self._light.select_lods(view)
        objects, culler = self._scene.contents.objects, self._scene.contents.culler
        kept = map(culler.cull, caster_volumes(view, self._scene.sky, cascades))
        return tuple(self._casting(whole_ranges(objects, self._light.geometry, k)) for k in kept)

    def _depth(self, view: View, camera: Visibility) -> Pyramid:
        """A depth pyramid of the camera's view. It is empty in a mode without occlusion."""
        if MODES[camera.mode].needs_opengl:
            self._camera.cull(view)
            return self._camera.cpu_depth.last
        self._camera.select_lods(view)
        if MODES[camera.mode].occlusion:
            return camera.cpu_depth.last
        return empty_pyramid(*view.size, _EMPTY_SHIFT)

    def _shading(self, cascade: Cascade, mask: Pyramid) -> I32:
        """The ranges that lie between the sun and something that the camera may see."""
        scene, light, geometry = self._scene, cascade.view, self._camera.geometry
        frustum, data = light.padded_frustum, scene.cull_data
        parameters = light.cull_parameters(data.split_above)
        shading = unoccluded(
            scene.contents.objects, geometry, parameters, mask, scene.contents.culler, frustum
        )
        return occludee_ranges(scene.contents.objects, geometry, shading)

    def _casting(self, ranges: I32) -> I32:
        """`ranges` without backdrops and blended surfaces. Given the same array again, it returns
        the same array, so that a renderer can reuse the draws of `off`."""
        if ranges is not self._last_casting[0]:
            data = self._scene.cull_data
            casting = split_ranges(ranges, data.blended)[0] if data.any_blended else ranges
            for backdrop in self._extent.backdrops:
                casting = backdrop.removed_from(casting, data)
            self._last_casting = ranges, casting
        return self._last_casting[1]


class _Tiles:
    """The rays through the middles of a picture's tiles, and how far anything in each is seen."""

    def __init__(self, view: View, depth: Pyramid) -> None:
        number = int((depth.mips[:, 1:].prod(axis=1) <= _MOST_TILES).argmax())
        texels, size = mip(depth, number), 1 << depth.shift + number
        y, x = (np.indices(texels.shape).reshape(2, -1) + 0.5) * size
        places = np.vstack([np.column_stack([x, y]), [(0, 0), (size / 2, 0), (0, size / 2)]])
        # The last three rows give how the rays change from a tile's middle to its edges.
        self._eye, self._rays = view.eye, view.relative_rays(places * 2 / view.size - 1)

        depths = texels.ravel() / FARTHEST + 4 * DEPTH_MARGIN
        inverse = np.linalg.inv(view.window)
        a, b, c, d = inverse[3] if view.perspective else view.forward @ inverse[:3]
        value = a * x + b * y + c * depths + d
        if view.perspective:
            value = 1 / np.maximum(value - (abs(a) + abs(b)) * size / 2, 1e-200)
        self._lengths = np.where(depths < 1, value + DISTANCE_ERROR * np.abs(value), np.inf)

    def mask(self, cascade: Cascade) -> Pyramid:
        light = cascade.view
        rows = np.vstack([light.window[:3, :3], (0, 1, 0)])
        origin = rows @ (self._eye - light.eye)
        origin += (*light.window[:3, 3], light.eye[1] - cascade.floor)
        starts, steps = (rays @ rows.T for rays in self._rays)
        # How far a texel's width goes in each column.
        texel: F64 = np.linalg.norm(rows, axis=1) / np.linalg.norm(rows[0])
        margin = FILTER_REACH * texel + (0, 0, 4 * DEPTH_MARGIN, 0)
        spreads = _spread(starts) + margin, _spread(steps)
        beams = Beams(starts[:-3] + origin, steps[:-3], *spreads, self._lengths)
        start, end = cascade.start, cascade.end
        start, end = start - DISTANCE_ERROR * abs(start), end + DISTANCE_ERROR * abs(end)
        return receiver_mask(beams, start, end, light.size[0])


def _spread(rays: F64) -> F64:
    return np.asarray(np.abs(rays[-2:] - rays[-3]).sum(axis=0))
