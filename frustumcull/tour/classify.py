"""Heuristics that tell a level, which is walked, from a single model, which is orbited.

A level is either a set of rooms or a village of solid houses. A model can resemble both: a tray has
a floor and a rim, and a diorama has gaps between its props. Orbiting a level is a smaller mistake
than crawling through a model, so weak evidence means that the scene is not a level.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I64, Mask
from frustumcull.tour.floors import Floors
from frustumcull.tour.heightfield import Heightfield
from frustumcull.tour.places import ENCLOSED, Places
from frustumcull.tour.rays import cast_horizontal_rays
from frustumcull.tour.scale import HUMAN_RANGE, ScaleEstimate

# In a level, at least this fraction of the triangles face into rooms. In a model most face the
# outside. This many triangles and rays measure the fraction to about 5%.
_LEAST_INWARD, _TRIANGLES, _RAYS = 0.45, 400, 12
# An unfurnished building fails that test, but its rooms fill this fraction of its volume.
_LEAST_HOLLOW = 0.35
# Without a roof, this fraction of the walls must be in the middle of the plan. Evenly spread walls
# have nearly half there, and the rim of a tray has none.
_LEAST_CENTRAL = 0.12
# A single roofless room has no such walls, so it needs furniture: this many separate obstacles in
# the middle of the plan, each taller than this many eye heights.
_LEAST_FURNITURE, _FURNITURE_HEIGHT = 4, 0.3
# In cubic eye heights, a room of about 5 m by 5 m. A hollow cube has 13. If a scene encloses less
# than this and declares a tiny size too, it is taken for a box.
_SMALL_ROOM = 16.0
# A village has at least this many houses. Obstacles are counted on a grid with this many squares a
# side, which is coarse enough to join the parts of each.
_LEAST_HOUSES, _SQUARES = 6, 96
# A village is at least this many times as wide as it is tall, and a diorama is not.
_LEAST_SPREAD = 3.0
# If less than this fraction of the walls are vertical, the obstacles may be a clump of trees.
_MOSTLY_VERTICAL = 0.85
# Least floor areas in square eye heights: 3 m by 3 m of rooms, or 25 m by 25 m of open land.
_LEAST_ROOMS, _LEAST_LAND = 2.0, 250.0
# The walkable floor must cover this fraction of the plan.
_LEAST_FILL = 0.15
# The gaps between a diorama's props also have walls on most sides, but they are open to the sky,
# they lead outside, and the buildings tower over them. So real rooms must pass one of three tests:
# most are covered, most have walls in most directions, or the walls are under this many eye heights
# tall. "Most" is this fraction.
_LOW_WALLS, _MOST = 4.0, 0.9
# In a village, walls are seen in this fraction of all directions, on average.
_LEAST_ENCLOSURE = 0.15


class Layout(NamedTuple):
    """What the walls suggest, before any floors are found. A single model suggests neither."""

    rooms: bool
    village: bool
    height: float  # of the tallest walls above the ground, in world units


def read_layout(
    field: Heightfield, scale: ScaleEstimate, trust_winding: bool, unit: float | None
) -> Layout:
    """Classify the scene by its walls. `unit` is the declared unit in metres, if there is one."""
    heights = field.tops - np.maximum(field.bottoms, scale.ground)
    walls = heights > scale.eye
    if not walls.any():
        return Layout(rooms=False, village=False, height=0.0)
    z, x = np.divmod(field.columns, field.width)
    plan = np.stack([x / field.width, z / field.depth], axis=1)
    middle = np.abs(plan - 0.5).max(axis=1) < 1 / 3
    corners = field.corners[np.random.default_rng(0).integers(len(field.corners), size=_TRIANGLES)]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
    sideways = np.abs(normals[:, 1]) < 0.7
    height, tallest = np.quantile(field.tops[walls], (0.95, 0.99)) - scale.ground

    # Many files declare the wrong unit, so the unit only decides cases that are otherwise weak.
    metres = scale.eye * field.cell * unit if unit else None
    tiny = metres is not None and metres < HUMAN_RANGE[0]
    human = metres is not None and HUMAN_RANGE[0] <= metres <= HUMAN_RANGE[1]

    def has_interior() -> bool:
        if scale.indoors or tiny:
            return scale.indoors and not (tiny and scale.volume < _SMALL_ROOM * scale.eye**3)
        furniture = middle & (field.tops > scale.ground + _FURNITURE_HEIGHT * scale.eye)
        divided = bool(middle[walls].mean() >= _LEAST_CENTRAL)
        return divided or _count_islands(plan, furniture) >= _LEAST_FURNITURE

    volume = height * np.count_nonzero(np.diff(field.starts))
    hollow = trust_winding and scale.volume >= _LEAST_HOLLOW * volume
    in_front = corners.mean(axis=1) + max(scale.eye / 4, 0.1) * normals
    inward = _enclosed_fraction(field, in_front[sideways], trust_winding) >= _LEAST_INWARD
    leaning = (np.abs(normals[:, 1]) < 0.02).sum() <= _MOSTLY_VERTICAL * sideways.sum()
    spread = _LEAST_SPREAD + bool(leaning or tiny) - human
    wide = min(field.width, field.depth) >= spread * tallest
    return Layout(
        bool((inward or hollow) and has_interior()),
        bool(wide and _count_islands(plan, walls) >= _LEAST_HOUSES),
        float(tallest * field.cell),
    )


def is_level(field: Heightfield, floors: Floors, places: Places, layout: Layout) -> bool:
    """Whether the walkable floor confirms the layout."""
    area_each = (places.spacing / floors.eye) ** 2
    least = _LEAST_FILL * np.count_nonzero(np.diff(field.starts)) / floors.eye**2
    in_room = places.enclosure >= ENCLOSED
    if layout.rooms and area_each * in_room.sum() >= max(_LEAST_ROOMS, least):
        covered = np.isfinite(field.ceilings[floors.spans[places.nodes[in_room]]])
        if (
            covered.mean() >= _MOST
            or (places.enclosure[in_room] >= _MOST).mean() >= _MOST
            or layout.height < _LOW_WALLS * floors.eye * field.cell
        ):
            return True
    built_up = bool(places.enclosure.mean() >= _LEAST_ENCLOSURE)
    return layout.village and built_up and area_each * len(places.nodes) >= max(_LEAST_LAND, least)


def _enclosed_fraction(field: Heightfield, points: F64, trust_winding: bool) -> float:
    """Of the points that are not inside a solid, the fraction with walls nearly all around."""
    hits = cast_horizontal_rays(field, points, _RAYS, trust_winding)
    enclosed = (hits.on_wall.mean(axis=1) >= 0.8)[hits.solid_votes <= 0]
    return float(enclosed.sum() / max(len(enclosed), 1))


def _count_islands(plan: F64, chosen: Mask) -> int:
    """The number of 8-connected groups that the chosen (K, 2) points of the unit square form."""
    squares: I64 = np.unique((plan[chosen] * _SQUARES).astype(np.int64) @ (_SQUARES, 1))
    left, count = {divmod(square, _SQUARES) for square in squares.tolist()}, 0
    while left:
        count, island = count + 1, [left.pop()]
        for i, j in island:
            around = left.intersection(product((i - 1, i, i + 1), (j - 1, j, j + 1)))
            left -= around
            island += around
    return count
