"""Drawing a scene, or some of its ranges, with the exact rasteriser."""

import numpy as np

from frustumcull.arrays import I32, Mask, distinct
from frustumcull.camera.view import View
from frustumcull.geometry.ranges import (
    RANGE_OBJECT,
    among,
    no_ranges,
    occludee_ranges,
    split_ranges,
    triangles_in,
)
from frustumcull.scene.scene import Scene
from frustumcull.scene.triangles import by_pose
from frustumcull.visibility.exact.materials import alpha_table
from frustumcull.visibility.exact.rasterizer import KEEP_NEAREST, Target, rasterize
from frustumcull.visibility.exact.slices import occludees_by_slice


def draw_scene(scene: Scene, view: View, left_out: Mask) -> tuple[Target, I32]:
    """Draw every submesh that is not marked in `left_out`. Also returns the ranges of the marked
    ones that may show, in the order of their objects."""
    target, deferred = Target.empty(view), [no_ranges()]
    for occludees in occludees_by_slice(scene, view, target.nearness):
        ranges = occludee_ranges(scene.contents.objects, scene.cull_data.geometry, occludees)
        solid, clear = split_ranges(ranges, left_out)
        target = draw_ranges(scene, solid, target)
        deferred.append(clear)
    ranges = np.concatenate(deferred)
    return target, ranges[np.argsort(ranges[:, RANGE_OBJECT], kind="stable")]


def draw_ranges(scene: Scene, ranges: I32, target: Target, action: int = KEEP_NEAREST) -> Target:
    """Draw into the target's pixels, and return it with a longer list of triangles."""
    contents, table = scene.contents, alpha_table(scene.cull_data)
    owners, size = ranges[:, RANGE_OBJECT], len(target.listed)
    listed = np.empty((size + triangles_in(ranges), 2), np.int32)
    listed[:size] = target.listed
    for geometry, group in by_pose(contents, distinct(owners)):
        own = ranges.compress(among(owners, group), axis=0)
        given = contents.objects, geometry, table, own, target._replace(listed=listed)
        size = rasterize(*given, action, size, np.empty((6, 4)))
    return target._replace(listed=listed[:size])
