"""A floor plan of a level, storey by storey, with the triangle cost at each standing place."""

from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I64, U8
from frustumcull.camera.camera import Camera
from frustumcull.measure.audit.result import Audit
from frustumcull.render.viewport import Viewport
from frustumcull.scene.material import Sky
from frustumcull.scene.scene import Scene
from frustumcull.scene.triangles import shown_triangles

# Along the plan's longer side: the number of pixels in its picture, and the number of grid cells
# for views that are not from the floor.
_PICTURE_SIDE, _GRID = 1000, 60
# The margin around a level, and around an outdoor path, as fractions of the longer side.
_MARGIN, _SURROUNDINGS = 0.06, 0.3
# The most objects and line segments in a cross-section. The rest would be tiny, and slow to draw.
_MOST_SECTIONED, _MOST_LINES = 2000, 100_000
_WHITE = (1.0, 1.0, 1.0)
# The least distance between two storeys, in eye heights.
_HEADROOM = 1.25
# A storey must hold this fraction of the standing places, which rules out table tops and landings.
_SMALLEST_STOREY, _MOST_STOREYS = 0.04, 6
# If this fraction of the places have no other place above them, the level is hilly terrain with one
# storey.
_HILLY = 0.95


class Storey(NamedTuple):
    """One storey. `picture` and `costs` cover the plan, with the lowest z first, and `costs` is NaN
    where nobody can stand. `walls` is (K, 2, 2): the x and z of the line segments where surfaces
    cross the eye's `height`."""

    height: float
    picture: U8
    walls: F64
    costs: F64


class FloorPlan(NamedTuple):
    """`extent` is the least and greatest x, then the greatest and least z. Storeys go upwards."""

    extent: tuple[float, float, float, float]
    storeys: list[Storey]
    measured: int

    def storey_of(self, heights: F64) -> I64:
        return _nearest(np.array([storey.height for storey in self.storeys]), heights)


def floor_plan(renderer: Viewport, result: Audit) -> FloorPlan:
    """The cost at each place is the most that the audit measured there. A standing place that it
    left out takes the cost of the nearest that it surveyed on the same storey.

    With whole-object culling a merged level costs the same everywhere, so its plan has the cost
    with cluster culling.
    """
    scene, standing, eye_height = (
        result.scene,
        result.scene.standing_places,
        result.scene.eye_height,
    )
    eyes, merged = np.array([view.camera.eye for view in result.views]), result.merged
    costs = np.array([view.in_clusters if merged else view.triangles for view in result.views])
    measured = len(np.unique(eyes, axis=0))
    if standing is not None and eye_height is not None:
        places, cell = standing.eyes, standing.spacing
        heights = cuts = _storeys(places[:, 1], _HEADROOM * eye_height)
        if len(heights) > 1 and len(np.unique(places[:, ::2], axis=0)) > _HILLY * len(places):
            heights, cuts = np.median(places[:, 1], keepdims=True), places[:, 1].max(keepdims=True)
        low, high = _bounds(np.concatenate([places, eyes])[:, ::2], _MARGIN)
        # Nobody stands against a wall, so the outermost walls are about this much farther out.
        low, high = low - eye_height, high + eye_height
        # Align the grid so that places are at cell centres. Cells are enlarged only if the path
        # goes far outside the level.
        cell = max(cell, float((high - low).max()) / _PICTURE_SIDE)
        low -= (low - places[0, ::2] + cell / 2) % cell
        if result.viewed_from == "floor":
            surveyed = eyes[: result.surveyed], costs[: result.surveyed]
            costs = np.append(costs, _filled_in(places, heights, *surveyed))
            eyes = np.concatenate([eyes, places])
    else:
        inside = ((eyes > scene.focus[0]) & (eyes < scene.focus[1]))[:, ::2].all()
        moving = inside and np.ptp(eyes[:, ::2], axis=0).any()
        around = eyes if moving else np.concatenate([scene.focus, eyes])
        low, high = _bounds(around[:, ::2], _SURROUNDINGS if moving else _MARGIN)
        cell, heights = float((high - low).max()) / _GRID, np.median(eyes[:, 1], keepdims=True)
        cuts = np.maximum(heights, scene.focus[1][1]) + cell

    cells = np.ceil((high - low) / cell).astype(np.int64)
    high, on = low + cell * cells, _nearest(heights, eyes[:, 1])
    columns, rows = ((eyes[:, ::2] - low) / cell).astype(np.int64).T
    pixels = np.ceil(cells * (_PICTURE_SIDE / cells.max()))
    storeys = []
    for number, (height, cut) in enumerate(zip(heights.tolist(), cuts.tolist(), strict=True)):
        here, grid = on == number, np.full(cells[::-1], np.nan)
        np.fmax.at(grid, (rows[here], columns[here]), costs[here])
        picture = _from_above(renderer, low, high, cut, pixels)
        storeys.append(Storey(height, picture, _section(scene, low, high, height), grid))
    return FloorPlan((low[0], high[0], high[1], low[1]), storeys, measured)


def _bounds(points: F64, share: float) -> tuple[F64, F64]:
    low, high = points.min(axis=0), points.max(axis=0)
    margin = share * ((high - low).max() or 1.0)
    return low - margin, high + margin


def _nearest(storeys: F64, heights: F64) -> I64:
    return np.asarray(np.searchsorted((storeys[1:] + storeys[:-1]) / 2, heights))


def _storeys(heights: F64, headroom: float) -> F64:
    """The most common heights that are at least `headroom` apart, in ascending order."""
    left, found = np.sort(heights), list[float]()
    while len(left) >= _SMALLEST_STOREY * len(heights) and len(found) < _MOST_STOREYS:
        ends = np.searchsorted(left, left + headroom / 2)
        first = int((ends - np.arange(len(left))).argmax())
        if found and ends[first] - first < _SMALLEST_STOREY * len(heights):
            break
        found.append(float(np.median(left[first : ends[first]])))
        left = left[np.abs(left - found[-1]) >= headroom]
    return np.sort(found)


def _filled_in(places: F64, heights: F64, eyes: F64, costs: I64) -> I64:
    """For each of the `places`, the most of the `costs` at the nearest of the `eyes`."""
    measured, groups = np.unique(eyes, axis=0, return_inverse=True)
    most = np.zeros(len(measured), np.int64)
    np.maximum.at(most, groups.ravel(), costs)
    distances = np.hypot(*(places[:, None, axis] - measured[:, axis] for axis in (0, 2)))
    elsewhere = _nearest(heights, places[:, 1])[:, None] != _nearest(heights, measured[:, 1])
    return np.asarray(most[(distances + elsewhere * distances.max()).argmin(axis=1)])


def _section(scene: Scene, low: F64, high: F64, height: float) -> F64:
    """The horizontal cross-section of the largest objects at `height`, as (K, 2, 2) segments. It
    shows the walls, which have no area when seen from above."""
    crossing = np.abs(scene.centers[:, 1] - height) < scene.radii
    near = np.flatnonzero(crossing & scene.shown).astype(np.int32)
    mins, maxs = scene.contents.boxes(near)
    near = near[((mins <= (high[0], height, high[1])) & (maxs > (low[0], height, low[1]))).all(1)]
    lines = [np.empty((0, 2, 2))]
    for index in near[np.argsort(-scene.radii[near])[:_MOST_SECTIONED]].tolist():
        points = shown_triangles(scene.contents, np.array([index])).corners
        above = points[..., 1] > height
        # A triangle that crosses the plane has two crossing edges, which come out consecutively.
        rows, corners = np.nonzero(above != np.roll(above, -1, axis=1))
        a, b = points[rows, corners], points[rows, (corners + 1) % 3]
        ends = a + (b - a) * ((height - a[:, 1]) / (b[:, 1] - a[:, 1]))[:, None]
        lines.append(ends[:, ::2].reshape(-1, 2, 2))
    return np.concatenate(lines)[:_MOST_LINES]


def _from_above(renderer: Viewport, low: F64, high: F64, height: float, size: F64) -> U8:
    """The picture of what lies below `height`, between (x, z) corners."""
    scene, (x, z), across = renderer.scene, (low + high) / 2, float((high - low).max())
    reach = max(height - scene.rough_extent[0][1], 0) + across / 100
    camera = Camera(
        (x, height, z),
        (x, height - reach, z),
        60,
        reach * 1e-6,
        reach,
        high[1] - low[1],
        (0, 0, -1),
    )
    sky, scene.sky = scene.sky, Sky(zenith=_WHITE, horizon=_WHITE, nadir=_WHITE)
    try:
        with renderer.viewport(mode="tree") as viewport:
            viewport.draw(camera, (int(size[0]), int(size[1])))
            return viewport.picture()
    finally:
        scene.sky = sky
