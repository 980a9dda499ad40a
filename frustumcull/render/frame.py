"""What a frame drew, and what it decided about each object."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from frustumcull.arrays import I32
from frustumcull.camera.camera import Camera
from frustumcull.camera.view import View
from frustumcull.culling.objects import INSIDE, OCCLUDED, PARTIAL, Outcome
from frustumcull.errors import InputError
from frustumcull.geometry.clusters import Geometry
from frustumcull.geometry.ranges import RANGE_OBJECT, triangles_in, whole_ranges
from frustumcull.render.pixels import Pixels
from frustumcull.scene.rays import Hit, hit_on
from frustumcull.scene.scene import Scene
from frustumcull.visibility.decisions import Decisions
from frustumcull.visibility.shadows.casters import Casters


@dataclass(frozen=True)
class Counts:
    """A frame in numbers. `drawn` is what was sent to OpenGL; `off` calls all of it inside.

    `casters` and `caster_triangles` are what was drawn into the shadow maps, besides.
    """

    total: int
    inside: int
    partial: int
    occluded: int
    triangles_total: int
    triangles_drawn: int
    draw_calls: int
    hidden: int = 0
    casters: int = 0
    caster_triangles: int = 0

    @property
    def drawn(self) -> int:
        return self.inside + self.partial

    @property
    def culled(self) -> int:
        return self.total - self.drawn

    @property
    def outside(self) -> int:
        return self.culled - self.occluded - self.hidden


class Tally(NamedTuple):
    inside: int
    partial: int
    occluded: int
    triangles: int


class Pending(NamedTuple):
    """Decisions that are still on the GPU. Each function waits for as much as it reads."""

    decisions: Callable[[], Decisions]
    # Of a frame that the GPU finished some time ago, if there is one.
    recent_tally: Callable[[], Tally | None]


class Frame:
    """One drawn frame. Its counts and decisions are values, which outlive later frames.

    What is still in the GPU's buffers raises `InputError` once those are reused: `pixels` after the
    viewport's next frame or a change to the scene, and `gpu` mode's decisions, if they were never
    read, after its next `gpu` frame. `cull_ms` is the CPU's time in culling and batching.
    `detail` is the error that was allowed, in pixels.
    `casters` is what was drawn into the shadow maps, or None if shadows were off.
    """

    def __init__(
        self,
        mode: str,
        view: View,
        decisions: Decisions | Pending,
        pixels: Pixels,
        cull_ms: float,
        detail: float,
        casters: Casters | None = None,
    ) -> None:
        self.detail = detail
        self.mode, self.view, self.pixels, self.cull_ms = mode, view, pixels, cull_ms
        self.casters = casters
        self.scene: Scene = pixels.scene
        self.size, self._decisions = view.size, decisions
        self._totals = len(self.scene), self.scene.triangle_count
        self._hidden = len(self.scene.contents.table.membership.hidden)

    @property
    def camera(self) -> Camera:
        """The camera that it was drawn for, with any fitted planes worked out."""
        if self.view.camera is None:
            raise InputError("this frame's view was made from matrices, so it has no camera")
        return self.view.camera

    @property
    def decisions(self) -> Decisions:
        """In `gpu` mode, the first use waits for the GPU."""
        if isinstance(self._decisions, Pending):
            self._decisions = self._decisions.decisions()
        return self._decisions

    @cached_property
    def counts(self) -> Counts:
        """Exact. In `gpu` mode this waits for the GPU."""
        tally = np.bincount(self.decisions.verdicts.outcomes, minlength=len(Outcome)).tolist()
        triangles = triangles_in(self.decisions.ranges)
        return self._counts(Tally(tally[INSIDE], tally[PARTIAL], tally[OCCLUDED], triangles))

    @cached_property
    def recent_counts(self) -> Counts:
        """As `counts`, but in `gpu` mode those of two frames ago, which the GPU has finished."""
        recent = self._decisions.recent_tally() if isinstance(self._decisions, Pending) else None
        return self.counts if recent is None else self._counts(recent)

    @property
    def geometry(self) -> Geometry:
        """The scene's geometry, at the levels of detail that this frame takes."""
        return self.scene.cull_data.geometry_for(self.view, self.detail)

    def draw_ranges(self, objects: ArrayLike) -> I32:
        """The ranges that draw those objects whole, at this frame's levels of detail."""
        indices = self.scene.contents.table.checked(objects, "objects")
        return whole_ranges(self.scene.contents.objects, self.geometry, indices)

    def hit(self, x: int, y: int) -> Hit | None:
        """The nearest triangle, blended or not, in that pixel from the top left."""
        if (index := self.pixels.pick(x, y)) is None:
            return None
        scene, ranges, x, y = self.scene, self.decisions.ranges, int(x), int(y)
        triangle = int(self.pixels.triangles(ranges[ranges[:, RANGE_OBJECT] == index])[1][y, x])
        return hit_on(scene.contents, index, triangle, *self.view.ray(x + 0.5, y + 0.5))

    def _counts(self, tally: Tally) -> Counts:
        total, triangles = self._totals
        cast = (len(self.casters.drawn), self.casters.triangles) if self.casters else (0, 0)
        return Counts(
            total,
            *tally[:3],
            triangles,
            tally.triangles,
            self.pixels.draw_calls,
            self._hidden,
            *cast,
        )
