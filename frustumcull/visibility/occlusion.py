"""Two-pass occlusion culling, on plain arrays and against any source of depth.

The early pass adds last frame's visible set to the depth. The late pass tests everything against
the depth that this frame has really drawn, so the result is exact whatever last frame showed.
"""

from functools import partial
from typing import Protocol

import numpy as np

from frustumcull.arrays import I32, I64
from frustumcull.culling.clusters import COUNT, Geometry
from frustumcull.culling.culler import Culler
from frustumcull.culling.frustum import Frustum
from frustumcull.culling.occlusion import (
    CullParameters,
    footprints,
    occludees_in_view,
    visible_occludees,
)
from frustumcull.culling.pyramid import Pyramid, boxes_visible
from frustumcull.culling.ranges import (
    OBJECT_SHIFT,
    Objects,
    among,
    occludee_nodes,
    occludee_ranges,
)


class DepthSource(Protocol):
    """A depth buffer for one view, which starts empty."""

    @property
    def triangles_worth_a_pyramid(self) -> int:
        """Building the pyramid again costs about as much as adding this many triangles."""

    def add(self, ranges: I32) -> None:
        """Draw those ranges. Each visible triangle is given once."""

    def pyramid(self) -> Pyramid:
        """The pyramid of all that was added so far."""


class Occlusion:
    """One frame of the algorithm: call `early_pass`, then `late_pass`."""

    def __init__(
        self, objects: Objects, geometry: Geometry, parameters: CullParameters, depth: DepthSource
    ) -> None:
        self._scene, self._parameters, self._depth = (objects, geometry), parameters, depth
        self._added: list[I32] = []
        self._early = np.empty(0, np.int64)

    @property
    def ranges(self) -> I32:
        """All that was added to the depth, and so must be drawn."""
        return np.concatenate(self._added)

    def early_pass(self, last_visible: I64) -> None:
        """Add the occludees that were visible last frame and are still in the frustum."""
        self._early = occludees_in_view(*self._scene, self._parameters, last_visible)
        self._add(self._early)

    def late_pass(self, culler: Culler, frustum: Frustum) -> I64:
        """Add what else is visible, and return this frame's visible occludees, in order."""
        parameters, depth = self._parameters, self._depth
        pyramid = depth.pyramid()
        enter = partial(boxes_visible, pyramid, parameters.relative_window, parameters.eye)
        reached = np.sort(culler.descend(enter, frustum)).astype(np.int64) << OBJECT_SHIFT
        visible = visible_occludees(*self._scene, parameters, pyramid, reached)
        late = visible[~among(visible, self._early)]

        # After a cut the early pass hides little, so the nearest of the rest become occluders too.
        budget = depth.triangles_worth_a_pyramid
        while (triangles := self._triangles(late)).sum() > 3 * budget:
            order = np.argsort(footprints(*self._scene, parameters, late).nearest)
            nearest = np.zeros(len(order), np.bool_)
            nearest[order[: np.searchsorted(triangles[order].cumsum(), budget) + 1]] = True
            self._add(late[nearest])
            visible = visible_occludees(*self._scene, parameters, depth.pyramid(), visible)
            late = late[~nearest & among(late, visible)]
            budget *= 3
        self._add(late)
        return visible

    def _add(self, occludees: I64) -> None:
        self._added.append(occludee_ranges(*self._scene, occludees))
        self._depth.add(self._added[-1])

    def _triangles(self, occludees: I64) -> I64:
        (objects, geometry), nodes = self._scene, occludee_nodes(occludees)
        whole = geometry.mesh_triangles[objects.mesh_ids[occludees >> OBJECT_SHIFT]]
        return np.asarray(np.where(nodes < 0, whole, geometry.nodes[nodes, COUNT]))
