"""Where in a scene a level may be, and tests without kernels that rule most single things out."""

import numpy as np

from frustumcull.arrays import F64, I64, Mask
from frustumcull.scene.tour.surfaces import Surfaces

# A normal's y. Built walls lean by less than 3°, and floors by less than 8°.
_PLUMB, _LEVEL = 0.05, 0.99
# Shares of the area. A rounded thing is 0.5% floor, and a village on open land is 3% wall.
_LEAST_FLOOR, _LEAST_WALL = 0.03, 0.01
# Walls this many times as far out as all the others may be a sky dome or the sides of a base.
_GAP = 2.0
# A dome need only stand apart. It has many facets, which lean and face its middle.
_DOME_GAP, _LEAST_FACETS = 1.05, 16
# A backdrop's far side is within this many times its near side, even if it is well off centre.
_SHELL = 3.0
# Beyond this they surely are, and whatever stands before them is the subject.
_SURE_GAP = 6.0
# Room to walk around the outermost walls, as a share of the site's width.
_MARGIN = 0.04
# Up to this many walls, testing rays against every one takes a few milliseconds.
_FEW_WALLS, _RAYS = 4096, 48
# In a level many walls face another across a room. Only the outside of a thing faces nothing.
_LEAST_FACING = 0.1


def sites(surfaces: Surfaces) -> list[F64]:
    """(2, 3) boxes around the walls, smallest first, each leaving out more of what is a backdrop.

    A ground has no walls, so it never widens them.
    """
    steep = surfaces.steep
    if not steep.any():
        return []
    lows, highs = surfaces.lows[steep].T.copy(), surfaces.highs[steep].T.copy()
    middle = np.median((lows + highs)[:, :: len(lows[0]) // 4096 + 1], axis=1)[:, None] / 2
    reaches = np.linalg.norm(np.maximum(highs - middle, middle - lows), axis=0)
    order = np.argsort(reaches)
    ladder, walls = reaches[order], np.flatnonzero(steep)[order]
    found, outer = [], len(ladder) - 1
    for inner in np.flatnonzero(ladder[1:] > _DOME_GAP * ladder[:-1])[::-1]:
        # A backdrop is one bare shell. Walls at many distances are the level itself.
        if ladder[outer] > _SHELL * ladder[inner + 1]:
            break
        gap = ladder[inner + 1] / ladder[inner]
        dome = _is_dome(surfaces, walls[inner + 1 : outer + 1], middle.T)
        if gap < _GAP and not dome:
            continue
        if gap < _SURE_GAP and not dome:
            found.append(ladder[outer])
        outer = inner
    boxes = []
    for reach in reversed([*found, ladder[outer]]):
        low, high = lows[:, reaches <= reach].min(axis=1), highs[:, reaches <= reach].max(axis=1)
        # A roof may rise above the walls, and the ground fall away below them.
        margin = np.where([False, True, False], high - low, _MARGIN * (high - low)[::2].max())
        boxes.append(np.array([low - margin, high + margin]))
    return boxes


def _is_dome(surfaces: Surfaces, shell: I64, middle: F64) -> bool:
    a, b, c = surfaces.corners[shell[:: len(shell) // 256 + 1]].swapaxes(0, 1) - middle
    normals, lengths = np.cross(b - a, c - a), np.linalg.norm(a, axis=1)
    radial = np.abs((normals * a).sum(axis=1)) > 0.7 * lengths * np.linalg.norm(normals, axis=1)
    leaning = np.abs(surfaces.rises[shell]) > _PLUMB / 5
    return bool(len(shell) >= _LEAST_FACETS and radial.mean() > 0.9 and leaning.mean() > 0.6)


def touching(surfaces: Surfaces, box: F64) -> Surfaces:
    """The triangles whose own boxes meet `box`."""
    meets: Mask = (surfaces.lows <= box[1]) & (surfaces.highs >= box[0])
    return surfaces.where(meets[:, 0] & meets[:, 1] & meets[:, 2])


def looks_built(sample: Surfaces, box: F64, complete: bool) -> bool:
    """Whether `box` has floors, and walls that rise above them, and so may hold a level.

    If the sample is `complete`, with every triangle in it, some walls must also face others.
    """
    near = touching(sample, box)
    spans = (near.highs - near.lows)[:, ::2]
    inside = (np.minimum(near.highs, box[1]) - np.maximum(near.lows, box[0]))[:, ::2]
    areas = near.areas * np.divide(inside, spans, np.ones_like(spans), where=spans > 0).prod(axis=1)
    floors, walls = near.rises > _LEVEL, np.abs(near.rises) < _PLUMB
    if areas[floors].sum() <= _LEAST_FLOOR * areas.sum():
        return False
    ground = np.quantile(near.lows[floors, 1], 0.1, weights=areas[floors], method="inverted_cdf")
    low, high = near.lows[walls, 1], near.highs[walls, 1]
    if areas[walls] @ ((high - ground) / (high - low)).clip(0, 1) <= _LEAST_WALL * areas.sum():
        return False
    if not complete or walls.sum() > _FEW_WALLS:
        return True
    return _facing(near.corners[walls] - box[0], areas[walls]) >= _LEAST_FACING


def _facing(corners: F64, areas: F64) -> float:
    """The share of the walls' area from which a ray along the normal meets the front of another."""
    a, ab, ac = corners[:, 0], corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    normals = np.cross(ab, ac)
    picks = np.searchsorted(areas.cumsum(), (np.arange(_RAYS) + 0.5) / _RAYS * areas.sum())
    starts, steps = corners[picks].mean(axis=1), normals[picks]
    # Möller and Trumbore's test, arranged as products of matrices.
    moments, turn = np.cross(starts, steps), -steps @ normals.T
    with np.errstate(all="ignore"):
        u = (moments @ ac.T - steps @ np.cross(ac, a).T) / turn
        v = (steps @ np.cross(ab, a).T - moments @ ab.T) / turn
        t = (starts @ normals.T - (a * normals).sum(axis=1)) / turn
        hits = (u >= 0) & (v >= 0) & (u + v <= 1) & (t > 0)
    hits[np.arange(_RAYS), picks] = False
    # A ray that leaves a solid by the back of its far side has not crossed a room.
    fronts, backs = (np.where(hits & side, t, np.inf).min(axis=1) for side in (turn > 0, turn < 0))
    return float((np.isfinite(fronts) & (fronts <= 1.001 * backs)).mean())
