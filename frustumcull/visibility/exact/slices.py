"""Culling for the exact rasteriser, in slices of the view from front to back.

What the nearer slices drew is the depth pyramid for the next, so there is no choice of occluders,
no second rasteriser and no need of an earlier frame. The last slice is the whole view, so where the
others end affects only the time taken.
"""

import math
from collections.abc import Iterator

import numpy as np

from frustumcull.arrays import F32, F64, I64, U32
from frustumcull.camera.view import View
from frustumcull.culling.frustum import Frustum
from frustumcull.culling.occlusion.occludees import CullParameters
from frustumcull.culling.occlusion.pyramid import FARTHEST, Pyramid, empty_pyramid, mip, reduce
from frustumcull.geometry.ranges import among
from frustumcull.jit.kernels import unlocked
from frustumcull.jit.simd import TILE_SHIFT
from frustumcull.scene.scene import Scene
from frustumcull.visibility.occlusion import unoccluded

# Each slice reaches this many times as far into the scene as the one before. Over level ground it
# then holds the square of that times the triangles, and the first holds about `_FIRST_TRIANGLES`.
_GROWTH, _FIRST_TRIANGLES = 3, 10_000


def occludees_by_slice(scene: Scene, view: View, nearness: F32) -> Iterator[I64]:
    """Groups of occludees, each in order, which together hold all that can show, once. The caller
    draws each group into `nearness`, which is a `Target`'s, before it asks for the next."""
    contents, data = scene.contents, scene.cull_data
    whole, given = cull_parameters(view, data.split_above), np.empty(0, np.int64)
    pyramid = empty_pyramid(*view.size, TILE_SHIFT)
    for frustum in (*_nearer_frusta(scene, view), view.padded_frustum):
        parameters = whole._replace(planes=frustum.padded_planes)
        found = unoccluded(
            contents.objects, data.geometry, parameters, pyramid, contents.culler, frustum
        )
        if len(new := found[~among(found, given)]):
            yield new
            if frustum is not view.padded_frustum:
                given = np.sort(np.concatenate([given, new]))
                fill_pyramid(pyramid, view, nearness)


def cull_parameters(view: View, split_above: F64) -> CullParameters:
    """As `View.cull_parameters`, with the depth that `fill_pyramid` stores."""
    window, (scale, offset) = view.window.copy(), _depth_terms(view)
    if view.perspective:
        window[2] = window[3] - (0, 0, 0, view.near)
    else:
        window[2] = *(-scale * view.forward), offset
    return CullParameters.of(view.padded_frustum.padded_planes, window, view.eye, split_above)


def fill_pyramid(pyramid: Pyramid, view: View, nearness: F32) -> None:
    """Fill a pyramid of any texel size from a `Target`'s nearness."""
    scratch = np.empty_like(nearness[0])
    _fill(nearness, *_depth_terms(view), 1 << pyramid.shift, scratch, mip(pyramid, 0))
    reduce(pyramid)


def _depth_terms(view: View) -> tuple[float, float]:
    """The scale and the offset from nearness to depth. It is linear even if the near plane is
    oblique."""
    if view.perspective:
        return -view.near, 1.0
    scale = -1 / (view.far - view.near)
    return scale, view.near * scale


def _nearer_frusta(scene: Scene, view: View) -> Iterator[Frustum]:
    """The view's frustum, with its far plane at the end of each slice but the last."""
    if (count := int(math.log(max(scene.triangle_count / _FIRST_TRIANGLES, 1), _GROWTH**2))) < 1:
        return
    ends = (np.array(scene.rough_extent) - view.eye) * view.forward
    first, last = max(ends.min(axis=0).sum(), view.near), min(ends.max(axis=0).sum(), view.far)
    planes = view.frustum.planes.copy()
    for power in range(count if first < last else 0, 0, -1):
        end = first + (last - first) / _GROWTH**power
        planes[1] = *-view.forward, view.forward @ view.eye + end
        yield Frustum(planes)


@unlocked
def _fill(nearness: F32, scale: float, offset: float, tile: int, least: F32, texels: U32) -> None:
    """Give each tile the depth of its farthest pixel. `least` is scratch for one row."""
    height, width = nearness.shape
    for tile_y in range(len(texels)):
        least[:] = np.inf
        # The pyramid's rows run from the bottom up.
        for y in range(tile_y * tile, min(tile_y * tile + tile, height)):
            row = nearness[height - 1 - y]
            for x in range(width):
                least[x] = row[x] if row[x] < least[x] else least[x]
        for tile_x in range(texels.shape[1]):
            value = least[tile_x * tile]
            for x in range(tile_x * tile, min(tile_x * tile + tile, width)):
                value = min(value, least[np.uint64(x)])
            depth = max(scale * value + offset, 0.0) if value > -np.inf else 1.0
            texels[tile_y, tile_x] = math.ceil(min(depth, 1.0) * FARTHEST)
