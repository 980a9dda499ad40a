"""Which floors belong to the level: not the inside of a solid, nor a roof, nor a table."""

import math
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I64, Mask
from frustumcull.scene.tour.floors import Floors
from frustumcull.scene.tour.heightfield import Heightfield
from frustumcull.scene.tour.sight import SLOPE, look_around

# Places are half an eye height apart, unless there would be more than can be looked from quickly.
_SPACING, _MOST_PLACES, _RAYS = 0.5, 3000, 12
# Areas are in square eye heights. This is a closet of 2.5 m², after keeping clear of its walls.
_LEAST_REGION = 1.0
# A room has walls in at least this share of directions. Outside a house, they fill under half.
ENCLOSED = 0.7
# A region with a drop along this share of its edge is the top of something.
_PERCHED = 0.5


class Places(NamedTuple):
    """Nodes of the floors on an even grid, `spacing` cells apart."""

    nodes: I64
    enclosure: F64  # the share of directions in which there is a wall
    built: F64  # the same, less the slopes of hills
    spacing: int
    floor: Mask  # for every node, whether its region is part of the level


def find_places(field: Heightfield, floors: Floors, trust_winding: bool) -> Places:
    """The places where one can stand. There may be none."""
    nodes = np.flatnonzero(floors.regions >= 0)
    sizes = np.bincount(floors.regions[nodes], minlength=1)
    nodes = nodes[sizes[floors.regions[nodes]] >= _LEAST_REGION * floors.eye**2]
    spacing = math.ceil(max(_SPACING * floors.eye, math.sqrt(len(nodes) / _MOST_PLACES)))
    z, x = np.divmod(field.columns[floors.spans[nodes]], field.width)
    nodes = nodes[(x % spacing == spacing // 2) & (z % spacing == spacing // 2)]
    spans, regions = floors.spans[nodes], floors.regions[nodes]
    sight = look_around(field, field.points(spans, floors.eye), _RAYS)
    backs, enclosure = sight.backs(trust_winding), sight.walled.mean(axis=1)

    counts = np.bincount(regions, minlength=len(sizes))

    def mean(values: np.ndarray) -> F64:
        return np.bincount(regions, values, len(sizes)) / np.maximum(counts, 1)

    kept = (mean(backs) <= 0) & (counts > 0)
    main = np.argmax(kept * counts * (mean(enclosure) ** 2 + 1e-3))
    heights = mean(field.tops[spans])
    roofs = (mean(np.isinf(field.ceilings[spans])) > 0.5) & (heights > heights[main] + floors.eye)
    tops = (_ledge_shares(floors, len(sizes)) > _PERCHED) & (4 * counts < counts[main])
    kept &= ~(roofs | tops)
    chosen = kept[regions]
    floor = np.append(kept, False)[floors.regions]
    built = enclosure - (sight.faces == SLOPE).mean(axis=1)
    shares = (np.array([enclosure, built]) * (backs <= 0))[:, chosen]
    return Places(nodes[chosen], shares[0], shares[1], spacing, floor)


def _ledge_shares(floors: Floors, count: int) -> F64:
    """For each region, the share of its edge that is a drop."""
    rim = np.flatnonzero(floors.clearance == 0)
    rim = rim[(floors.links[rim, :4] < 0).any(axis=1)]
    # Regions stop short of their edges, so step inwards to find whose each edge is.
    inner = rim
    for _ in range(floors.clearance[floors.regions >= 0].min(initial=int(floors.eye))):
        around = np.column_stack([inner, floors.links[inner]])
        best = np.where(around >= 0, floors.clearance[around], -1).argmax(axis=1)
        inner = around[np.arange(len(inner)), best]
    owners = floors.regions[inner] + 1
    edges = np.maximum(np.bincount(owners, minlength=count + 1), 1)
    return (np.bincount(owners, floors.ledges[rim], count + 1) / edges)[1:]
