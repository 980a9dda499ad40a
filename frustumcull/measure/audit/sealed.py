"""Finding what no camera can see, by lines of sight from its surface to every place for an eye."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I32, I64, Mask
from frustumcull.geometry.ranges import RANGE_COUNT, RANGE_FIRST, RANGE_OBJECT
from frustumcull.geometry.raycast import Rays
from frustumcull.measure.audit.aimed import Item, shows_when_aimed_at
from frustumcull.scene.rays import cast_at_scene
from frustumcull.scene.scene import Scene
from frustumcull.scene.triangles import world_corners
from frustumcull.visibility.exact.materials import alpha_table

# Each round gives this many lines of sight to each item that is still unseen, and to at most this
# many items, the largest first. Most items drop out in the cheap rounds.
_ROUNDS = ((4, 100_000), (32, 10_000), (256, 1000), (4096, 100))
# This fraction of the lines go to eyes outside the scene, one of its diagonals away.
_TO_OUTSIDE = 0.25
# The others go to the nearest of up to this many eyes that are drawn at random.
_MOST_DRAWN = 64
# An item is embedded in a solid if this fraction of this many random rays from it first meet the
# back of a face. Otherwise it is in a hollow, such as a cupboard, which a game may open.
_EMBEDDED, _PROBES = 0.75, 256
# The search for gaps casts this many lines of sight from an item. On the longest few, a point is
# tested against this many eyes.
_GAP_LINES, _LONGEST, _GAP_EYES = 1 << 15, 512, 8
_ANIMATED = "it, or something around it, may be animated"


class Sealed(NamedTuple):
    """An item that shows from nowhere. `doubt` says why it may be needed all the same."""

    item: Item
    doubt: str | None


def find_sealed(
    scene: Scene, items: list[Item], eyes: F64, eye_height: float | None, moving: Mask
) -> Iterator[Sealed]:
    """Those `items` that show from none of the (K, 3) `eyes`, nor from outside.

    The items come in order of importance. `moving` marks the objects that are animated. A scene
    with neither an `eye_height` nor a ground is also seen from below.
    """
    rng, from_below = np.random.default_rng(0), eye_height is None and scene.ground is None
    for lines, most in _ROUNDS:
        if not (items := items[:most]):
            return
        points = _surface_points(scene, items, lines, rng)
        blocked = _blocked(scene, points, eyes, rng, min(lines, _MOST_DRAWN), from_below)
        items = [items[row] for row in np.flatnonzero(blocked.reshape(-1, lines).all(axis=1))]
    lowest_floor = eyes[:, 1].min() - eye_height if eye_height else -math.inf
    for item in items:
        if not shows_when_aimed_at(scene, item, eyes):
            doubt = _doubt(scene, item, lowest_floor, moving, rng)
            yield Sealed(item, doubt or _leak(scene, item, eyes, moving, rng, from_below))


def _surface_points(scene: Scene, items: list[Item], count: int, rng: np.random.Generator) -> F64:
    """`count` random points on each item, as (len(items) · count, 3)."""
    whole = np.array([item.part is None for item in items])
    ranges = [scene.draw_ranges([item.object for item in items if item.part is None])]
    ranges += [item.ranges(scene) for item in items if item.part is not None]
    sizes = scene.contents.meshes.triangles[scene.mesh_ids[[item.object for item in items]]]
    sizes[~whole] = [each[:, RANGE_COUNT].sum() for each in ranges[1:]]
    # The ranges have the whole objects first. Each item's triangles are one run through them.
    order, firsts = np.argsort(~whole, kind="stable"), np.empty(len(items), np.int64)
    firsts[order] = sizes[order].cumsum() - sizes[order]
    owners, triangles = _pick(
        np.concatenate(ranges), firsts.repeat(count) + rng.integers(sizes.repeat(count))
    )
    # These weights favour edges and corners, which are the likeliest to stick out.
    weights = rng.dirichlet(np.full(3, 0.4), len(owners))
    corners = world_corners(scene.contents, owners, triangles)
    return np.asarray(np.einsum("nc,ncx->nx", weights, corners))


def _pick(ranges: I32, positions: I64) -> tuple[I32, I64]:
    """The object and the triangle at those positions in a list of all the ranges' triangles."""
    starts = ranges[:, RANGE_COUNT].cumsum(dtype=np.int64) - ranges[:, RANGE_COUNT]
    rows = np.searchsorted(starts, positions, side="right") - 1
    return ranges[rows, RANGE_OBJECT], ranges[rows, RANGE_FIRST] + positions - starts[rows]


def _blocked(
    scene: Scene, points: F64, eyes: F64, rng: np.random.Generator, draws: int, from_below: bool
) -> Mask:
    """Whether each point is hidden from one random eye. Near eyes are likelier, and some are
    outside the scene."""
    ends, wanted = rng.choice(eyes, len(points)), draws ** rng.random(len(points))
    for draw in range(1, draws):
        rows = np.flatnonzero(wanted > draw)
        other = rng.choice(eyes, len(rows))
        old, new = (((each - points[rows]) ** 2).sum(axis=1) for each in (ends[rows], other))
        ends[rows[new < old]] = other[new < old]
    rows = np.arange(0, len(points), round(1 / _TO_OUTSIDE))
    steps = math.dist(*scene.focus) * _directions(len(rows), rng)
    ends[rows] = points[rows] + steps
    if not from_below:
        ends[rows, 1] = np.maximum(points[rows, 1] + np.abs(steps[:, 1]), eyes[:, 1].min())
    rays = Rays.of(points, ends - points, 1.0, alpha_table(scene.cull_data))
    return cast_at_scene(scene.contents, rays).objects >= 0


def _doubt(
    scene: Scene, item: Item, lowest_floor: float, moving: Mask, rng: np.random.Generator
) -> str | None:
    """Why a camera might yet come to see an unseen item, unless a still solid embeds it."""
    points, steps = _surface_points(scene, [item], _PROBES, rng), _directions(_PROBES, rng)
    starts = points + 1e-3 * item.sphere(scene)[1] * steps  # just clear of its own surface
    rays = cast_at_scene(scene.contents, Rays.of(starts, steps))
    met = rays.objects >= 0
    if moving[item.object] or moving[rays.objects[met]].any():
        return _ANIMATED
    a, b, c = world_corners(scene.contents, rays.objects[met], rays.triangles[met]).swapaxes(0, 1)
    from_behind = (np.cross(b - a, c - a) * steps[met]).sum(axis=1) > 0
    # A ray that meets the item itself says nothing about its surroundings.
    parts = scene.cull_data.sources_of(rays.triangles[met])[0]
    own = (rays.objects[met] == item.object) & (item.part is None or parts == item.part)
    if from_behind[~own].sum() >= _EMBEDDED * (_PROBES - own.sum()):
        return None
    if points[:, 1].max() < lowest_floor:
        return "it lies under the level, where a camera below would see it"
    return "there is space around it, so a door or a gap may open on it"


def _leak(
    scene: Scene, item: Item, eyes: F64, moving: Mask, rng: np.random.Generator, from_below: bool
) -> str | None:
    """Why the solid around an item may not hide it from every camera, if it may not.

    A line of sight in a random direction shows the item to a camera anywhere along it. So if an eye
    can see a point on such a line, that point is in the open, and there is a gap. This finds gaps
    that line up with none of the `eyes`.
    """
    points, steps = _surface_points(scene, [item], _GAP_LINES, rng), _directions(_GAP_LINES, rng)
    sight = Rays.of(points, steps, math.dist(*scene.focus), alpha_table(scene.cull_data))
    rays = cast_at_scene(scene.contents, sight)
    if moving[rays.objects[rays.objects >= 0]].any():
        return _ANIMATED
    rows = np.argsort(-rays.distances, kind="stable")[:_LONGEST].repeat(_GAP_EYES)
    # The points keep clear of the line's end, since a surface does not hide what lies on it.
    lengths = rays.distances[rows] * rng.uniform(0.1, 0.9, len(rows))
    along = points[rows] + steps[rows] * lengths[:, None]
    if _blocked(scene, along, eyes, rng, _MOST_DRAWN, from_below).all():
        return None
    return "a camera in just the right place would see it through a gap"


def _directions(count: int, rng: np.random.Generator) -> F64:
    steps = rng.normal(size=(count, 3))
    return np.asarray(steps / np.linalg.norm(steps, axis=1)[:, None])
