"""Searching for the costliest views, and describing them."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from frustumcull.measure.audit.costs import Costs, Measured
from frustumcull.measure.audit.viewpoints import Viewpoints
from frustumcull.measure.costs import material_costs
from frustumcull.visibility.exact.buffer import VisibilityBuffer

_WORST_VIEWS, _NAMED = 4, 3
# Two views count as the same if their eyes are within this fraction of the level's extent, and
# their directions are within 45°.
_SAME_PLACE, _SAME_WAY = 0.15, math.cos(math.pi / 4)
# Each round of the search varies this many views. Every second one is chosen for its draw calls.
_ROUND = 24
# The views to vary are picked from among the best few: this many at first, and one at the end.
_BREADTH = 40


class WorstView(NamedTuple):
    """`time` is the tour's, or None for a view that is not the tour's own. `moment` is that of the
    scene's animation. `costliest` and `most_draw_calls` name the objects that cost most."""

    time: float | None
    moment: float
    eye: list[float]
    target: list[float]
    fov: float
    triangles_drawn: int
    triangles_shown: int
    draw_calls: int
    materials: int
    texture_bytes: int
    costliest: list[tuple[str, int]]
    most_draw_calls: list[tuple[str, int]]


def search(costs: Costs, viewpoints: Viewpoints, count: int, done: Callable[[int], None]) -> None:
    """Measure that many more views, each a small random change to one of the costliest so far."""
    rng = np.random.default_rng(0)
    for first in range(0, count, _ROUND):
        rankings = [
            _best_of_each_place(rank(costs.views)) for rank in (_by_triangles, _by_draw_calls)
        ]
        breadth, poses = _BREADTH ** (1 - first / count), []
        for number in range(min(_ROUND, count - first)):
            ranked = rankings[number % 2]
            parent = ranked[min(int(rng.exponential(breadth)), len(ranked) - 1)]
            poses.append(viewpoints.near(parent.pose, rng))
        costs.measure(poses, done, survey=False)


def worst_views(costs: Costs) -> list[WorstView]:
    """The views with the most triangles, without near repeats. The view with the most draw calls
    is always among them."""
    views = _by_triangles(costs.views)
    near = _SAME_PLACE * np.linalg.norm(np.ptp([view.camera.eye for view in views], axis=0))
    chosen = [views[0]]
    if (busiest := _by_draw_calls(views)[0]).draw_calls > views[0].draw_calls:
        chosen.append(busiest)
    for view in views:
        if len(chosen) < _WORST_VIEWS and not any(
            math.dist(view.camera.eye, other.camera.eye) <= near
            and view.camera.forward @ other.camera.forward > _SAME_WAY
            for other in chosen
        ):
            chosen.append(view)
    return [_described(costs, view) for view in _by_triangles(chosen)]


def _best_of_each_place(ranked: list[Measured]) -> list[Measured]:
    """The search varies only these, so that one peak does not take all its views."""
    best: dict[int, Measured] = {}
    for view in ranked[: 8 * _BREADTH]:
        best.setdefault(view.pose.place, view)
    return list(best.values())


def _by_triangles(views: list[Measured]) -> list[Measured]:
    return sorted(views, key=lambda view: (-view.triangles, -view.draw_calls, -view.in_clusters))


def _by_draw_calls(views: list[Measured]) -> list[Measured]:
    return sorted(views, key=lambda view: (-view.draw_calls, -view.triangles))


def _described(costs: Costs, view: Measured) -> WorstView:
    scene, camera = costs.scene, view.camera
    scene.set_time(view.moment)
    drawn = costs.engine.cull(costs.view_of(camera)).drawn
    shown = VisibilityBuffer(scene, scene.view(camera, costs.size)).visible_triangles()[0]
    triangles, draw_calls = costs.cost_of(drawn)
    meshes, firsts, groups = np.unique(scene.mesh_ids[drawn], True, True)
    largest = np.argsort(-triangles, kind="stable")[:_NAMED]
    # Draw calls come from many copies of a mesh, so those are named together.
    by_mesh, copies = np.bincount(groups, draw_calls).astype(np.int64), np.bincount(groups)
    busiest = [
        (
            scene.name_of(drawn[firsts[n]])
            + f" and {copies[n] - 1:,} like it" * int(copies[n] > 1),
            int(by_mesh[n]),
        )
        for n in np.argsort(-by_mesh, kind="stable")[:_NAMED]
    ]
    return WorstView(
        view.moment if view.pose.angles is None else None,
        view.moment,
        list(camera.eye),
        list(camera.target),
        camera.fov,
        view.triangles,
        len(shown),
        view.draw_calls,
        *material_costs(scene.meshes[mesh] for mesh in meshes),
        [(scene.name_of(drawn[n]), int(triangles[n])) for n in largest],
        busiest,
    )
