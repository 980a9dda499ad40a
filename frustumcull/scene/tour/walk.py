"""Finding a walk through a level, step by step."""

import math
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I64
from frustumcull.culling.ranges import Objects
from frustumcull.scene.cull_data import CullData
from frustumcull.scene.path import CameraPath
from frustumcull.scene.tour.floors import Floors
from frustumcull.scene.tour.gait import follow
from frustumcull.scene.tour.heightfield import Heightfield, finest_cell, rasterise
from frustumcull.scene.tour.kind import is_level, read_layout
from frustumcull.scene.tour.places import find_places
from frustumcull.scene.tour.route import plan_routes
from frustumcull.scene.tour.scale import SMALLEST_EYE, fit_walker, survey
from frustumcull.scene.tour.site import looks_built, sites, touching
from frustumcull.scene.tour.surfaces import Surfaces, gather, sample

# Columns in the first grid, which takes some tens of milliseconds, and the most in a finer one.
_COLUMNS, _MOST_COLUMNS = 1 << 16, 1 << 19
# A site is three times as tall as its walls. This many times as wide, and a cell of the first grid
# is half a wall's height, which is as coarse as can show a street.
_WIDEST = 40
# Cells to an eye height. With fewer than the first, a door that is askew to the grid closes up.
_COARSEST, _FINE = 8, 11
# Eye heights a second: a stroll, or up to a run if the tour would last longer than this.
_STROLL, _RUN, _SECONDS = 1.0, 3.0, 120.0
# Seconds. A tour of one small room is slowed to last this long.
_SHORTEST = 16.0


class StandingPlaces(NamedTuple):
    """`eyes` (N, 3) at eye height over a square grid in x and z, on every storey."""

    eyes: F64
    spacing: float


class Walk(NamedTuple):
    """A tour on foot, in world space."""

    path: CameraPath
    eye_height: float
    places: StandingPlaces


def find_walk(objects: Objects, data: CullData, *, insist: bool = False) -> Walk | None:
    """The walk through a level, or None for a single thing. It crosses no triangle.

    With `insist`, anything that can be stood on is walked.
    """
    if not len(data.geometry.triangles):
        return None
    if not insist:
        some = sample(objects, data)
        # Slivers are left out, even of a sample that has every cluster.
        complete = len(some.areas) >= 0.9 * int(data.geometry.mesh_triangles @ data.copies)
        boxes = sites(some)
        if not any(looks_built(s, box, complete) for s in some.windings() for box in boxes):
            return None
    surfaces, window = gather(objects, data)
    boxes = sites(surfaces)
    tries = [(box, True, True) for box in boxes]
    if insist and len(surfaces.areas):
        # A furnished room may be a shell that faces outwards. Failing that, any floor will do.
        whole = np.array([surfaces.lows.min(axis=0), surfaces.highs.max(axis=0)])
        whole[1, 1] += math.dist(*whole)
        tries += [(box, True, False) for box in boxes]
        tries += [(box, False, True) for box in (*boxes[-1:], whole)]
    for box, only_level, trust_winding in tries:
        if walk := _walk_in(surfaces, box.clip(*window), only_level, trust_winding):
            return walk
    return None


def _walk_in(surfaces: Surfaces, box: F64, only_level: bool, trust_winding: bool) -> Walk | None:
    width, height, depth = box[1] - box[0]
    if min(width, depth) <= 0:
        return None
    if only_level:
        box = _middle(box, _WIDEST * height / math.sqrt(width * depth))
    surfaces = touching(surfaces, box)
    cell, found = finest_cell(surfaces, box, _COLUMNS), None
    for wound in surfaces.windings():
        grid = rasterise(wound, box, cell)
        # A level of inner faces alone seems inside out too, but has no room once turned over.
        if (seen := survey(grid, trust_winding)) and (not found or seen.volume > 2 * found.volume):
            surfaces, field, found = wound, grid, seen
    if not found:
        return None
    layout = read_layout(field, found, trust_winding)
    if only_level and not any(layout):
        return None
    if 0 < found.eye < _COARSEST:
        field = _finer(surfaces, box, found.eye * field.cell)
        if not (found := survey(field, trust_winding)):
            return None
    floors = fit_walker(field, found)
    places = find_places(field, floors, trust_winding)
    if not len(places.nodes) or (only_level and not is_level(field, floors, places, layout)):
        return None
    if not (routes := plan_routes(field, floors, places)):
        return None
    path, eye_height = _path(field, floors, routes), floors.eye * field.cell
    standing = field.origin + field.cell * field.points(floors.spans[places.nodes], floors.eye)
    return Walk(path, eye_height, StandingPlaces(standing, places.spacing * field.cell))


def _finer(surfaces: Surfaces, box: F64, eye_height: float) -> Heightfield:
    cell = max(eye_height / _FINE, finest_cell(surfaces, box, _MOST_COLUMNS))
    share = min(eye_height / SMALLEST_EYE / cell, 1)
    box = _middle(box, share)
    return rasterise(touching(surfaces, box), box, cell * share)


def _middle(box: F64, share: float) -> F64:
    """That share of the box's width and depth. No grid could hold the whole of a vast level."""
    middle = box.mean(axis=0)
    return box if share >= 1 else np.asarray(middle + (box - middle) * (share, 1, share))


def _path(field: Heightfield, floors: Floors, routes: list[I64]) -> CameraPath:
    """The routes one after another, in world space."""
    speed = np.clip(sum(map(len, routes)) / _SECONDS, _STROLL * floors.eye, _RUN * floors.eye)
    shots = [follow(field, floors, route, speed) for route in routes]

    seconds, eyes, forwards, cuts = map(np.concatenate, zip(*shots, strict=True))
    seconds *= max(_SHORTEST / seconds.sum(), 1)
    cuts[0] = False
    # A viewer turns about the target, so that is put across a room.
    keys = field.origin + field.cell * np.array([eyes, eyes + 2 * floors.eye * forwards])
    return CameraPath(seconds.cumsum() - seconds[0], keys[0], keys[1], cuts)
