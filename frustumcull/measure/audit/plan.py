"""The cost of standing at each place in a level, storey by storey, as seen from above."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I64, U8
from frustumcull.measure.audit.engine import ObjectCuller
from frustumcull.measure.audit.run import Audit
from frustumcull.render.viewport import Viewport
from frustumcull.scene.camera import Camera
from frustumcull.scene.material import Sky
from frustumcull.scene.view import Size

_HEADINGS = np.array([(1, 0, 0), (0, 0, 1), (-1, 0, 0), (0, 0, -1)])
# A small picture culls nearly as a large one does, and many more of them fit in the time.
_VIEW_SIDE = 256
_MOST_MEASURED = 400
# Across the plan: its picture's pixels, and the places tried in a scene that is not walked.
_PICTURE_SIDE, _GRID = 1000, 120
# More cells than this across the plan would be too small to see.
_MOST_CELLS = 200
_MARGIN = 0.06
# In eye heights: floors closer than this cannot be one above the other.
_HEADROOM = 1.25
# A storey has at least this share of the places, so a table top or a landing is not one.
_SMALLEST_STOREY, _MOST_STOREYS = 0.04, 6


class Storey(NamedTuple):
    """Both arrays cover the plan, least z first. `costs` is NaN where nobody can stand."""

    height: float
    picture: U8
    costs: F64


class FloorPlan(NamedTuple):
    """`extent` is the least and greatest x, then the greatest and least z. Storeys go upwards."""

    extent: tuple[float, float, float, float]
    storeys: list[Storey]
    measured: int

    def storey_of(self, heights: F64) -> I64:
        return _nearest(np.array([storey.height for storey in self.storeys]), heights)


def floor_plan(
    renderer: Viewport,
    result: Audit,
    *,
    seconds: float = 12.0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> FloorPlan:
    """Measure as many places as fit in `seconds`, well spread, and give each other place the cost
    of the nearest on its storey. A scene that is not walked gets one storey: the open air around
    the path, at its usual height."""
    scene = renderer.scene
    path = np.array([scene.tour.at(moment)[0] for moment in result.times])
    places = _standing_eyes(scene)
    if walked := len(places) > 0:
        around, heights = places, _storeys(places[:, 1], _HEADROOM * scene.eye_height)
    else:
        around, heights = np.array(scene.focus), np.median(path[:, 1], keepdims=True)
    low, high = _bounds(np.concatenate([around, path])[:, ::2])
    cell = float((high - low).max()) / _GRID
    if walked:
        gaps = np.diff(np.unique(places[:, 0]))
        cell = max(float(np.median(gaps)) if len(gaps) else cell, cell * _GRID / _MOST_CELLS)
        # Places then fall in the middles of cells.
        low -= (low - places[0, ::2] + cell / 2) % cell
    cells = np.ceil((high - low) / cell).astype(np.int64)
    high = low + cell * cells
    if not walked:
        top = max(scene.rough_extent[1][1], heights[0]) + cell
        _, depth = _from_above(renderer, low, high, top, cells)
        rows, columns = np.nonzero(top - depth < heights[0])
        x, z = (low + cell * (np.stack([columns, rows], axis=1) + 0.5)).T
        places = np.stack([x, np.full(len(x), heights[0]), z], axis=1) if len(x) else path

    on = _nearest(heights, places[:, 1])
    costs, measured = _costs(renderer, places, on, result.size, seconds, progress)
    columns, rows = ((places[:, ::2] - low) / cell).astype(np.int64).T
    pixels = np.ceil(cells * (_PICTURE_SIDE / cells.max()))
    storeys = []
    for number, height in enumerate(heights.tolist()):
        here, grid = on == number, np.full(cells[::-1], np.nan)
        np.fmax.at(grid, (rows[here], columns[here]), costs[here])
        picture, _ = _from_above(renderer, low, high, height if walked else top, pixels)
        storeys.append(Storey(height, picture, grid))
    return FloorPlan((low[0], high[0], high[1], low[1]), storeys, measured)


def _standing_eyes(scene):
    return np.empty((0, 3))


def _bounds(points: F64) -> tuple[F64, F64]:
    low, high = points.min(axis=0), points.max(axis=0)
    margin = _MARGIN * ((high - low).max() or 1.0)
    return low - margin, high + margin


def _nearest(storeys: F64, heights: F64) -> I64:
    return np.asarray(np.searchsorted((storeys[1:] + storeys[:-1]) / 2, heights))


def _storeys(heights: F64, headroom: float) -> F64:
    """The commonest heights that are `headroom` apart, in order."""
    left, found = np.sort(heights), list[float]()
    while len(left) >= _SMALLEST_STOREY * len(heights) and len(found) < _MOST_STOREYS:
        ends = np.searchsorted(left, left + headroom / 2)
        first = int((ends - np.arange(len(left))).argmax())
        if found and ends[first] - first < _SMALLEST_STOREY * len(heights):
            break
        found.append(float(np.median(left[first : ends[first]])))
        left = left[np.abs(left - found[-1]) >= headroom]
    return np.sort(found)


def _costs(
    renderer: Viewport,
    places: F64,
    storeys: I64,
    size: Size,
    seconds: float,
    progress: Callable[[int, int], None],
) -> tuple[F64, int]:
    """Each place's cost, and how many were measured: always the farthest from those before."""
    scene, began = renderer.scene, time.perf_counter()
    width, height = (max(1, side * _VIEW_SIDE // max(size)) for side in size)
    costs, distances, count = np.zeros(len(places)), np.full(len(places), np.inf), 0
    step = float(np.ptp(places, axis=0).max()) or 1.0
    with ObjectCuller(renderer) as culler:
        while (farthest := distances.max()) > 0:
            spent = max(count / _MOST_MEASURED, (time.perf_counter() - began) / seconds)
            if spent >= 1 and np.isfinite(farthest):
                break
            progress(int(100 * min(spent, 1)), 100)
            index, count = distances.argmax(), count + 1
            eye = places[index]
            cameras = (scene.lens.moved(eye, eye + step * heading) for heading in _HEADINGS)
            drawn = (culler.cull(scene.view(camera, (width, height))).drawn for camera in cameras)
            away = np.linalg.norm(places - eye, axis=1)
            nearer = (away < distances) & (storeys == storeys[index])
            costs[nearer] = max(culler.triangles[objects].sum() for objects in drawn)
            distances[nearer] = away[nearer]
    return costs, count


def _from_above(
    renderer: Viewport, low: F64, high: F64, height: float, size: F64 | I64
) -> tuple[U8, F64]:
    """The picture and the depth of what lies below `height`, between (x, z) corners."""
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
    sky, scene.sky = scene.sky, Sky(*[(1, 1, 1)] * 3)
    try:
        with renderer.viewport(mode="tree") as viewport:
            frame = viewport.draw(camera, (int(size[0]), int(size[1])))
            return viewport.picture(), frame.pixels.depth()
    finally:
        scene.sky = sky
