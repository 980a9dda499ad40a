"""The modes that know only the frustum, and the one that does not cull at all."""

import numpy as np

from frustumcull.arrays import I32, U8
from frustumcull.culling.items import ITEM_OBJECT, whole_items
from frustumcull.culling.objects import (
    INSIDE,
    OUTSIDE,
    PARTIAL,
    SPHERE,
    TRIANGLES,
    classify_objects,
    cut_objects,
)
from frustumcull.render.batch import Batch
from frustumcull.render.batching import plan_opaque
from frustumcull.render.frame import Decisions, Result
from frustumcull.render.modes.base import Mode
from frustumcull.render.stage import Stage
from frustumcull.render.view import View


def in_frustum(stage: Stage, view: View) -> tuple[I32, U8, U8]:
    """The objects whose spheres the hierarchy keeps, in order, with their outcomes and bounds."""
    kept = np.sort(stage.scene.culler.cull(view.frustum))
    return kept, *classify_objects(stage.objects, stage.geometry, view.frustum.padded_planes, kept)


def by_sphere(stage: Stage, kept: I32, verdicts: U8) -> Decisions:
    """Draw the `kept` objects whole. One with no triangles sends nothing, so it is culled."""
    empty = stage.scene.mesh_triangles[stage.scene.mesh_ids[kept]] == 0
    outcomes = np.where(empty, np.uint8(OUTSIDE), verdicts)
    bounds = np.where(empty, np.uint8(TRIANGLES), np.uint8(SPHERE))
    return Decisions(kept, outcomes, bounds, whole_items(stage.objects, stage.geometry, kept))


class Off(Mode):
    """Draws everything from one plan, which is made again only if an object's winding flips."""

    def __init__(self, stage: Stage) -> None:
        super().__init__(stage)
        everything = np.arange(len(stage.scene), dtype=np.int32)
        self._decisions = by_sphere(stage, everything, np.full(len(everything), INSIDE, np.uint8))
        self._opaque, self._blended = self.painter.split(self._decisions.items)
        self._batch = self.own(Batch(stage))
        self._planned: int | None = None

    def draw(self, view: View) -> Result:
        stage = self.stage
        if self._planned != stage.placements.windings:
            self._planned = stage.placements.windings
            self._batch.load(plan_opaque(stage.pool, stage.objects, self._opaque, view.eye))
        self.painter.issue(self._batch)
        self.painter.defer(self._blended)
        return Result(lambda: self._decisions)


class Sphere(Mode):
    """Tests every object's min/max sphere against the six planes."""

    def classify(self, view: View) -> U8:
        return view.frustum.classify_spheres(self.stage.objects.centers, self.stage.objects.radii)

    def draw(self, view: View) -> Result:
        verdicts = self.classify(view)
        kept = np.flatnonzero(verdicts).astype(np.int32)
        decisions = by_sphere(self.stage, kept, verdicts[kept])
        self.painter.draw(decisions.items)
        return Result(lambda: decisions)


class Tree(Mode):
    """Walks the hierarchy, and tests the boxes of the objects whose spheres cross a plane."""

    def draw(self, view: View) -> Result:
        stage = self.stage
        kept, outcomes, bounds = in_frustum(stage, view)
        items = whole_items(stage.objects, stage.geometry, kept[outcomes != OUTSIDE])
        self.painter.draw(items)
        return Result(lambda: Decisions(kept, outcomes, bounds, items))


class Triangle(Mode):
    """As `Tree`, and cuts partial objects down to clusters and then to single triangles."""

    def draw(self, view: View) -> Result:
        stage = self.stage
        kept, outcomes, bounds = in_frustum(stage, view)
        partial = np.flatnonzero(outcomes == PARTIAL)
        pieces = cut_objects(
            stage.objects, stage.geometry, view.frustum.padded_planes, kept[partial]
        )
        whole = whole_items(stage.objects, stage.geometry, kept[outcomes == INSIDE])
        items = np.concatenate([whole, pieces])
        self.painter.draw(items)
        bounds[partial] = TRIANGLES
        outcomes[partial[~np.isin(kept[partial], pieces[:, ITEM_OBJECT], kind="sort")]] = OUTSIDE
        return Result(lambda: Decisions(kept, outcomes, bounds, items))
