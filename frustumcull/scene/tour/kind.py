"""Telling a level from a single thing that happens to have a hollow, a tray or a base."""

from itertools import product
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I64
from frustumcull.scene.tour.floors import Floors
from frustumcull.scene.tour.heightfield import Heightfield
from frustumcull.scene.tour.places import ENCLOSED, Places
from frustumcull.scene.tour.scale import Survey
from frustumcull.scene.tour.sight import look_around

# A level's detail mostly faces its rooms, and a thing's the outside. These tell it to about 5%.
_LEAST_INWARD, _TRIANGLES, _RAYS = 0.45, 400, 12
# A bare building has as many faces outside as in, but its rooms are this share of its bulk.
_LEAST_HOLLOW = 0.35
# The middle of a plan has nearly half of the walls if they are spread evenly, and none in a tray.
_LEAST_CENTRAL = 0.12
# A village has several houses. They are counted on a grid that joins the parts of each.
_LEAST_HOUSES, _SQUARES = 6, 96
# It is this many times as wide as it is tall, which a clump of trees is not. Less will do where
# nearly all walls are plumb.
_LEAST_SPREAD, _LEAST_PLUMB_SPREAD, _MOSTLY_PLUMB = 4.0, 2.0, 0.85
# In square eye heights: a room of 3 m by 3 m once clear of its walls, and 25 m by 25 m of land.
_LEAST_ROOMS, _LEAST_LAND = 2.0, 250.0
# Rooms fill this share of a building's plan. In a village, walls fill this share of directions.
_LEAST_FILL, _LEAST_BUILT = 0.15, 0.15


class Layout(NamedTuple):
    """What the walls suggest, before any floors are found. With neither, it is a single thing."""

    rooms: bool
    village: bool


def read_layout(field: Heightfield, found: Survey, trust_winding: bool) -> Layout:
    walls = field.tops - np.maximum(field.bottoms, found.ground) > found.eye
    if not walls.any():
        return Layout(rooms=False, village=False)
    z, x = np.divmod(field.columns[walls], field.width)
    plan = np.stack([x / field.width, z / field.depth], axis=1)
    corners = field.corners[np.random.default_rng(0).integers(len(field.corners), size=_TRIANGLES)]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
    sideways = np.abs(normals[:, 1]) < 0.7

    central = (np.abs(plan - 0.5).max(axis=1) < 1 / 3).mean() >= _LEAST_CENTRAL
    before = corners.mean(axis=1) + max(found.eye / 4, 0.1) * normals
    height = np.quantile(field.tops[walls], 0.95) - found.ground
    plumb = (np.abs(normals[:, 1]) < 0.02).sum() > _MOSTLY_PLUMB * sideways.sum()
    wide = min(field.width, field.depth) >= height * (
        _LEAST_PLUMB_SPREAD if plumb else _LEAST_SPREAD
    )
    bulk = height * np.count_nonzero(np.diff(field.starts))
    hollow = trust_winding and found.volume >= _LEAST_HOLLOW * bulk
    inward = _inward(field, before[sideways], trust_winding) >= _LEAST_INWARD
    return Layout(
        bool((found.indoors or central) and (inward or hollow)),
        bool(wide and _islands((plan * _SQUARES).astype(np.int64)) >= _LEAST_HOUSES),
    )


def is_level(field: Heightfield, floors: Floors, places: Places, layout: Layout) -> bool:
    """Whether there is as much room to walk as the layout promised."""
    each = (places.spacing / floors.eye) ** 2
    rooms, land = each * (places.enclosure >= ENCLOSED).sum(), each * len(places.nodes)
    least = _LEAST_FILL * np.count_nonzero(np.diff(field.starts)) / floors.eye**2
    if layout.rooms and rooms >= max(_LEAST_ROOMS, least):
        return True
    built = bool(places.enclosure.mean() >= _LEAST_BUILT)
    return layout.village and built and land >= max(_LEAST_LAND, least)


def _inward(field: Heightfield, points: F64, trust_winding: bool) -> float:
    """Of the points that are not in a solid, the share with walls nearly all around."""
    sight = look_around(field, points, _RAYS)
    inward = (sight.walled.mean(axis=1) >= 0.8)[sight.backs(trust_winding) <= 0]
    return float(inward.sum() / max(len(inward), 1))


def _islands(squares: I64) -> int:
    """How many groups the (K, 2) squares form that do not touch."""
    left, count = set(map(tuple, squares.tolist())), 0
    while left:
        count, island = count + 1, [left.pop()]
        for i, j in island:
            around = left.intersection(product((i - 1, i, i + 1), (j - 1, j, j + 1)))
            left -= around
            island += around
    return count
