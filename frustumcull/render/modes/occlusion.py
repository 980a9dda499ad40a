"""Occlusion culling in two phases, on the CPU.

Last frame's visible set is only a guess at good occluders. Everything else is tested against the
depth that this frame has really drawn, so the picture is exact whatever the guess was.
"""

from functools import partial

import numpy as np

from frustumcull.arrays import I32, I64
from frustumcull.culling import pyramid as pyramids
from frustumcull.culling.clusters import COUNT
from frustumcull.culling.items import ITEM_OBJECT, UNIT_SHIFT, unit_items, unit_nodes
from frustumcull.culling.objects import BOX, INSIDE, OCCLUDED, OUTSIDE, TRIANGLES, cut_objects
from frustumcull.culling.occlusion import Sight, unit_footprints, units_in_view, visible_units
from frustumcull.render.depth_reader import DepthReader
from frustumcull.render.frame import Decisions, Result
from frustumcull.render.modes.base import Mode
from frustumcull.render.modes.frustum import in_frustum
from frustumcull.render.stage import Stage
from frustumcull.render.view import View


class Occlusion(Mode):
    settling = 2

    def __init__(self, stage: Stage) -> None:
        super().__init__(stage)
        self._split_above = stage.pool.split_above
        self._reader = self.own(DepthReader(stage.programs, (1, 1), stage.driver.read_back_shift))
        self._seen = np.empty(0, np.int64)

    def draw(self, view: View) -> Result:
        stage = self.stage
        window = view.window
        sight = Sight.of(view.frustum.padded_planes, window, view.eye, self._split_above)
        guess = units_in_view(stage.objects, stage.geometry, sight, self._seen)
        drawn = [self._draw(guess)]
        # A GPU is busy with the first phase meanwhile.
        kept, outcomes, bounds = in_frustum(stage, view)

        pyramid = self._read_depth(view)
        enter = partial(pyramids.boxes_visible, pyramid, window, view.eye)
        reached = np.sort(stage.scene.culler.descend(enter, view.frustum))
        seen = self._visible(sight, reached.astype(np.int64) << UNIT_SHIFT)
        appeared = seen[~_among(seen, guess)]

        # After a cut the guess hides little, so the nearest of the rest become occluders too.
        budget = stage.driver.triangles_worth_a_read
        while (triangles := self._triangles(appeared)).sum() > 3 * budget:
            order = np.argsort(
                unit_footprints(stage.objects, stage.geometry, sight, appeared)[:, 4]
            )
            nearest = np.zeros(len(order), np.bool_)
            nearest[order[: np.searchsorted(triangles[order].cumsum(), budget) + 1]] = True
            drawn.append(self._draw(appeared[nearest]))
            self._read_depth(view)
            seen = self._visible(sight, seen)
            appeared = appeared[~nearest & _among(appeared, seen)]
            budget *= 3
        drawn.append(self._draw(appeared))
        self._seen = seen

        items = np.concatenate(drawn)
        missing = (outcomes != OUTSIDE) & ~_among(kept, np.sort(items[:, ITEM_OBJECT]))
        # A box can cross the frustum where none of its clusters do. That is not occlusion.
        doubtful = missing & (outcomes != INSIDE)
        doubtful[doubtful] = np.isfinite(self._split_above[stage.scene.mesh_ids[kept[doubtful]]])
        pieces = cut_objects(stage.objects, stage.geometry, sight.planes, kept[doubtful])
        beside = doubtful & ~_among(kept, np.sort(pieces[:, ITEM_OBJECT]))
        outcomes[missing], bounds[missing] = OCCLUDED, BOX
        outcomes[beside], bounds[beside] = OUTSIDE, TRIANGLES
        return Result(lambda: Decisions(kept, outcomes, bounds, items), lambda: pyramid)

    def _draw(self, units: I64) -> I32:
        items = unit_items(self.stage.objects, self.stage.geometry, units)
        self.painter.draw(items)
        return items

    def _visible(self, sight: Sight, units: I64) -> I64:
        stage = self.stage
        return visible_units(stage.objects, stage.geometry, sight, self._reader.pyramid, units)

    def _triangles(self, units: I64) -> I64:
        scene, nodes = self.stage.scene, unit_nodes(units)
        whole = scene.mesh_triangles[scene.mesh_ids[units >> UNIT_SHIFT]]
        return np.asarray(np.where(nodes < 0, whole, self.stage.geometry.nodes[nodes, COUNT]))

    def _read_depth(self, view: View) -> pyramids.Pyramid:
        if self._reader.size != view.size:
            self.disown(self._reader)
            reader = DepthReader(self.stage.programs, view.size, self.stage.driver.read_back_shift)
            self._reader = self.own(reader)
        with self.painter.in_opengl():
            self._reader.read(self.painter.target)
        pyramids.reduce(self._reader.pyramid)
        return self._reader.pyramid


def _among(values: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """`np.isin` for a list that is sorted already."""
    if not len(ordered):
        return np.zeros(len(values), np.bool_)
    return np.asarray(ordered.take(np.searchsorted(ordered, values), mode="clip") == values)
