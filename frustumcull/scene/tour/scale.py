"""How tall the walker is. Units are unknown, so the ceilings, walls and doors have to tell."""

from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I64
from frustumcull.scene.tour.floors import Floors, find_floors
from frustumcull.scene.tour.heightfield import Heightfield
from frustumcull.scene.tour.sight import SLOPE, look_around

# Enough spots and rays to give a quantile to a few per cent.
_SPOTS, _RAYS = 600, 12
# Eyes at 1.6 m, against a wall of 2.8 m, a village house of 4.5 m and views of 11 m past it.
_OF_WALL, _OF_HOUSE, _OF_STREET = 0.57, 0.35, 0.15
# A block that is thinner than this share of its height is a wall with no roof, and not a house.
_THIN = 0.25
# Less of the space than this is under tables, trees and eaves, so more is under a ceiling.
_INDOORS = 0.25
# Halls have doors far lower than their ceilings, so smaller walkers are tried as well.
_SIZES = (1.0, 0.75, 0.55, 0.4, 0.28)
# The tallest is taken who gets about at least this well, beside the one who does best.
_WELL_ENOUGH = 0.75
# A walker of fewer cells than this cannot tell a door from a wall.
SMALLEST_EYE = 2.0


class Survey(NamedTuple):
    """Spans spread evenly over the floors, how much each is like a room, and a first guess."""

    spans: I64
    weights: F64
    eye: float
    ground: float  # the height of the lowest floors that matter
    indoors: bool
    volume: float  # of the space that has walls around it


def survey(field: Heightfield, trust_winding: bool) -> Survey | None:
    """Guess the eye height from the room around the floors. None if there is no floor."""
    headroom = field.ceilings - field.tops
    floors = np.flatnonzero(field.walkable & (headroom > 1))
    if not len(floors):
        return None
    # A fixed stride could fall in step with the rows.
    spans = np.random.default_rng(0).choice(floors, min(_SPOTS, len(floors)), replace=False)
    headroom, thickness = headroom[spans], field.tops - field.bottoms
    covered, tall = np.isfinite(headroom), thickness[thickness > 2]
    low = float(np.quantile(tall, 0.25)) / 2 if len(tall) else 1.0
    heights = np.where(covered, headroom / 2, low)
    sight = look_around(field, field.points(spans, heights), _RAYS)
    weights = sight.walled.mean(axis=1) ** 2 * (sight.backs(trust_winding) < 0)
    seen = sight.walled * weights[:, None]
    if not seen[sight.faces != SLOPE].any():
        # Bare land has no scale. This makes it a few minutes' walk across.
        return Survey(spans, weights, max(field.width, field.depth) / 100, 0.0, False, 0.0)
    distance = _quantile(sight.distances, seen, 0.5)
    # By area, so that kerbs and cars count for little, and above the ground, as a base is not.
    ground = _quantile(field.tops[spans], weights, 0.1)
    walls = field.tops - np.maximum(field.bottoms, ground)
    walls = walls[walls >= min(walls.max(), 2)]
    wall = _quantile(walls, walls, 0.5)
    # By volume, so that the space under furniture, bridges and cars counts for little.
    volumes = weights * np.minimum(headroom, wall)
    volume = volumes.mean() * len(floors)
    if volumes[covered].sum() > _INDOORS * volumes.sum():
        storey = _quantile(headroom[covered], volumes[covered], 0.3)
        return Survey(spans, weights, min(_OF_WALL * storey, distance), ground, True, volume)
    # Banks and hedges can have more area than the houses among them, but they are lower.
    house = _quantile(walls, walls**2, 0.5)
    roofs = np.isinf(field.ceilings) & (field.tops > ground + house / 2)
    if 2 * roofs.sum() < _THIN * house * (walls > house / 2).sum() and distance < 2 * house:
        eye = _OF_WALL * house
    else:
        eye = min(
            max(_OF_STREET * _quantile(sight.distances, seen, 0.75), house / 12), _OF_HOUSE * house
        )
    return Survey(spans, weights, eye, ground, False, volume)


def fit_walker(field: Heightfield, found: Survey) -> Floors:
    """The floors for the tallest walker, up to the survey's guess, who fits through the doors."""
    tried: list[tuple[float, Floors]] = []
    for size in _SIZES:
        if tried and size * found.eye < 2 * SMALLEST_EYE:
            break
        floors = find_floors(field, max(size * found.eye, SMALLEST_EYE))
        regions = np.full(len(field.tops), -1)
        regions[floors.spans] = floors.regions
        # Smaller walkers get nearer to the walls, which is no merit. Joining rooms is.
        if not tried:
            weights = found.weights * (regions[found.spans] >= 0)
        shares = np.bincount(regions[found.spans] + 1, weights)[1:] / (weights.sum() or 1)
        tried.append((shares.max(initial=0), floors))
        # Once the stairs are too high for a walker, they are for all smaller ones.
        if not 0.8 * tried[0][0] <= tried[-1][0] < _WELL_ENOUGH:
            break
    best = max(share for share, _ in tried)
    return next(floors for share, floors in tried if share >= _WELL_ENOUGH * best)


def _quantile(values: F64, weights: F64, share: float) -> float:
    order = np.argsort(values, axis=None, kind="stable")
    totals = weights.ravel()[order].cumsum()
    return float(values.ravel()[order[np.searchsorted(totals, share * totals[-1])]])
