"""What a frame drew, and what it decided about each object."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import I32, U8
from frustumcull.culling.frustum import Frustum
from frustumcull.culling.items import triangles_in
from frustumcull.culling.objects import INSIDE, OCCLUDED, OUTSIDE, PARTIAL, SPHERE
from frustumcull.culling.pyramid import Pyramid
from frustumcull.render.painter import Painter
from frustumcull.scene.camera import Camera


@dataclass(frozen=True)
class Counts:
    """A frame in numbers. `drawn` is what was sent to OpenGL; `off` calls all of it inside."""

    total: int
    inside: int
    partial: int
    occluded: int
    triangles_total: int
    triangles_drawn: int
    draw_calls: int

    @property
    def drawn(self) -> int:
        return self.inside + self.partial

    @property
    def culled(self) -> int:
        return self.total - self.drawn

    @property
    def outside(self) -> int:
        return self.culled - self.occluded


class Decisions(NamedTuple):
    """The objects that got past the first sphere test. Any other is outside, by its sphere."""

    objects: I32  # (K,), in any order
    outcomes: U8  # (K,) of `Outcome`
    bounds: U8  # (K,) of `Bound`
    items: I32  # what was drawn; see `culling.items`

    def having(self, *outcomes: int) -> I32:
        """The objects with any of those outcomes."""
        return self.objects[np.isin(np.arange(4), outcomes)[self.outcomes]]

    @property
    def drawn(self) -> I32:
        return self.having(INSIDE, PARTIAL)

    def about(self, indices: I32) -> tuple[U8, U8]:
        """The outcomes and bounds of any objects."""
        if not len(self.objects):
            return np.full(len(indices), OUTSIDE, np.uint8), np.full(len(indices), SPHERE, np.uint8)
        order = np.argsort(self.objects)
        rows = order[np.searchsorted(self.objects, indices, sorter=order).clip(0, len(order) - 1)]
        known = self.objects[rows] == indices
        return (
            np.where(known, self.outcomes[rows], np.uint8(OUTSIDE)),
            np.where(known, self.bounds[rows], np.uint8(SPHERE)),
        )


class Result(NamedTuple):
    """What a mode hands back. The functions are called only if someone asks."""

    decisions: Callable[[], Decisions]
    pyramid: Callable[[], Pyramid] | None = None
    # (inside, partial, occluded, triangles) of some recent frame, for a mode whose decisions
    # cannot be had without waiting for the GPU.
    recent: tuple[int, int, int, int] | None = None


class Frame:
    """One drawn frame. It is good until the renderer draws another in the same mode.

    `cull_ms` is the CPU's time in culling and batching. `frustum` is what was tested against: the
    camera's, padded for rounding.
    """

    def __init__(self, mode: str, painter: Painter, result: Result, cull_ms: float) -> None:
        self.mode, self.painter, self.cull_ms = mode, painter, cull_ms
        self.view = painter.view
        self.camera: Camera = self.view.camera
        self.size = self.view.size
        self.frustum: Frustum = self.view.frustum
        self._result, self._draw_calls = result, painter.draw_calls

    @cached_property
    def decisions(self) -> Decisions:
        return self._result.decisions()

    @cached_property
    def pyramid(self) -> Pyramid | None:
        """The depth pyramid that was last tested against, in modes that have one."""
        return self._result.pyramid() if self._result.pyramid else None

    @cached_property
    def counts(self) -> Counts:
        """Exact. In `gpu` mode this waits for the GPU."""
        tally = np.bincount(self.decisions.outcomes, minlength=4).tolist()
        triangles = triangles_in(self.decisions.items)
        return self._counts(tally[INSIDE], tally[PARTIAL], tally[OCCLUDED], triangles)

    @property
    def recent_counts(self) -> Counts:
        """As `counts`, but it never waits: in `gpu` mode they are two frames old."""
        return self._counts(*self._result.recent) if self._result.recent else self.counts

    def _counts(self, inside: int, partial: int, occluded: int, triangles: int) -> Counts:
        scene = self.view.scene
        return Counts(
            len(scene), inside, partial, occluded, scene.triangle_count, triangles, self._draw_calls
        )
