"""An audit from start to end: the survey, the search for the worst views, and the findings."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from frustumcull.arrays import whole_number
from frustumcull.camera.view import Size, check_size
from frustumcull.measure.audit.costs import Costs
from frustumcull.measure.audit.result import Audit, mesh_costs
from frustumcull.measure.audit.rules import apply_rules
from frustumcull.measure.audit.suspects import Suspects
from frustumcull.measure.audit.viewpoints import FEWEST_VIEWS, MOST_VIEWS, Viewpoints
from frustumcull.measure.audit.worst import search, worst_views
from frustumcull.measure.drawable import check_drawable
from frustumcull.scene.scene import Scene, require_scene

if TYPE_CHECKING:
    from frustumcull.render.viewport import Viewport

# This fraction of the views search for the worst, unless that would be fewer than this many.
_SEARCHING, _FEWEST_SEARCHING = 0.3, 16
# Along a tour, views are taken until about this many triangles have been rasterised. A few trial
# views estimate how many that is. Time would do as well, but would differ between machines.
_TRIANGLE_BUDGET, _TRIAL_VIEWS, _FEWEST_ON_TOUR = 2e8, 4, 16


def audit(
    renderer: "Scene | Viewport",
    *,
    frames: int | None = None,
    size: Size = (1280, 720),
    only_tour: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Audit:
    """Audit a scene, or a renderer's scene, from that many views. It needs no OpenGL.

    The views are from everywhere that one can stand, or else along and around the tour. With
    `only_tour`, or if a walked level has been given another tour, they are the tour's own.
    """
    scene: Scene = getattr(renderer, "scene", renderer)  # type: ignore[arg-type]
    require_scene(scene)
    check_drawable(scene)
    size, viewpoints = check_size(size), Viewpoints(scene, only_tour=only_tour)
    costs = Costs(scene, viewpoints, size)
    count = (
        _default_count(costs, viewpoints) if frames is None else whole_number(frames, "frames", 1)
    )
    searching = 0 if viewpoints.kind == "path" else int(_SEARCHING * count)
    if searching < _FEWEST_SEARCHING:
        searching = 0

    def done(views: int) -> None:
        progress(views, count + count // 10)  # The rules take about the last tenth.

    costs.measure(viewpoints.survey(count - searching), done, survey=True)
    search(costs, viewpoints, searching, done)
    worst = worst_views(costs)
    scene.set_time(scene.tour.start)
    suspects = Suspects(costs)
    findings = apply_rules(suspects)
    unseen = np.flatnonzero(suspects.unblamed & ~costs.seen)
    progress(count, count)
    return Audit(
        scene,
        size,
        viewpoints.kind,
        frames is None and (viewpoints.views_for_area or 0) > MOST_VIEWS,
        costs.views,
        costs.surveyed,
        worst,
        findings,
        unseen[np.argsort(-costs.triangles[unseen], kind="stable")],
        mesh_costs(costs),
        suspects.eyes,
    )


def _default_count(costs: Costs, viewpoints: Viewpoints) -> int:
    scene = costs.scene
    if (count := viewpoints.views_for_area) is not None:
        return min(count, MOST_VIEWS)
    if scene.tour.start == scene.tour.end:
        return 1
    cameras = (scene.lens.moved(*scene.tour.at(t)) for t in scene.tour.sample_times(_TRIAL_VIEWS))
    work = np.mean([costs.engine.cull(costs.view_of(camera)).in_clusters for camera in cameras])
    return int(np.clip(_TRIANGLE_BUDGET / (work + 1), _FEWEST_ON_TOUR, FEWEST_VIEWS))
