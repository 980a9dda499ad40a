"""Why one object was drawn or culled, told from what the frame really decided."""

from dataclasses import dataclass
from typing import Any

import moderngl
import numpy as np

from frustumcull.arrays import F64
from frustumcull.culling.frustum import PLANE_NAMES
from frustumcull.culling.objects import Bound, Outcome, box_spans
from frustumcull.culling.ranges import RANGE_OBJECT, triangles_in
from frustumcull.measure.coverage import Coverage, Unseen, coverage_of
from frustumcull.render.context import in_own_context
from frustumcull.render.frame import Frame
from frustumcull.render.renderer import Renderer
from frustumcull.scene.camera import Camera
from frustumcull.scene.scene import Scene
from frustumcull.scene.search import find_object
from frustumcull.scene.view import Size, View
from frustumcull.visibility.modes import DEFAULT_MODE


@dataclass(frozen=True, eq=False)
class ObjectReport:
    """One object in one frame. Arrays are in world space, and planes in plane order."""

    index: int
    name: str
    mode: str
    outcome: Outcome
    bound: Bound
    plane: str | None  # the one that culled it
    crossed: tuple[str, ...]  # the planes that its bound crosses, if it was drawn
    center: F64
    radius: float
    planes: F64  # (6, 4): the camera's, with no margin for rounding, or else a fault's
    distances: F64  # (6,), of the centre
    box_corners: F64  # (8, 3); bit 0 of the row number is the mesh's x, bit 1 y and bit 2 z
    box_spans: F64  # (6, 2): the box's least and greatest distance from each plane
    triangles: int
    triangles_drawn: int
    pixels: Coverage | None

    @property
    def occluders(self) -> tuple[str, ...]:
        return self.pixels.occluders if self.pixels and self.outcome is Outcome.OCCLUDED else ()

    @property
    def sentence(self) -> str:
        """The verdict and its reason, in plain words."""
        if self.outcome is Outcome.OUTSIDE:
            return f"Culled{self._why_outside()}."
        if self.outcome is Outcome.OCCLUDED:
            behind = _listed(self.occluders) or "nearer surfaces"
            return f"Culled: it is in the frustum, but hidden behind {behind}."
        return f"Drawn: {self._why_drawn()}{self._why_unseen()}."

    def _why_outside(self) -> str:
        if not self.triangles:
            return ": it has no triangles"
        if self.plane is None:
            return ": its box crosses the frustum, but each of its triangles is outside some plane"
        row = PLANE_NAMES.index(self.plane)
        if self.bound is Bound.BOX:
            return (
                f" by the {self.plane} plane: its sphere reaches in, but the nearest corner of its "
                f"box is {-self.box_spans[row, 1]:.4g} outside"
            )
        gap = -self.distances[row]
        relation = "more than" if gap > self.radius else "and the test ignored"
        return (
            f" by the {self.plane} plane: its centre is {gap:.4g} outside, "
            f"{relation} its radius of {self.radius:.4g}"
        )

    def _why_drawn(self) -> str:
        if self.mode == "off":
            return "culling is off"
        by_sphere = self.bound is Bound.SPHERE
        shape = "sphere" if by_sphere else "box"
        kept = f"{self.triangles_drawn:,} of its {self.triangles:,} triangles were kept"
        if self.outcome is Outcome.INSIDE:
            some = f", and {kept}" if self.triangles_drawn < self.triangles else ""
            return f"its {shape} is inside all six planes{some}"
        crossed = self.crossed
        where = (
            f"the {_listed(crossed, 6)} plane{'s' * (len(crossed) > 1)}" if crossed else "a plane"
        )
        return f"its {shape} crosses {where}, and {kept}"

    def _why_unseen(self) -> str:
        if self.pixels is None or self.pixels.unseen is None:
            return ""
        if self.pixels.unseen is Unseen.HIDDEN:
            return f"; but it is hidden behind {_listed(self.pixels.occluders)}"
        return f"; but it covers no pixel, because {self.pixels.unseen.value}"

    def to_json(self) -> dict[str, Any]:
        def by_plane(values: F64) -> dict[str, Any]:
            return dict(zip(PLANE_NAMES, values.tolist(), strict=True))

        return {
            "object": self.name,
            "index": self.index,
            "mode": self.mode,
            "verdict": self.outcome.name.lower(),
            "bound": self.bound.name.lower(),
            "plane": self.plane,
            "distances": by_plane(self.distances),
            "center": self.center.tolist(),
            "radius": self.radius,
            "occluders": list(self.occluders),
            "planes": by_plane(self.planes),
            "box_distances": by_plane(self.box_spans),
            "triangles": {"total": self.triangles, "drawn": self.triangles_drawn},
            "pixels": self.pixels and self.pixels.seen,
            "unseen": self.pixels and self.pixels.unseen and self.pixels.unseen.name.lower(),
            "reason": self.sentence,
        }


def _listed(words: tuple[str, ...] | list[str], most: int = 3) -> str:
    shown = [*words[:most], "others"] if len(words) > most + 1 else list(words)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def report(frame: Frame, index: int, *, look: bool = True) -> ObjectReport:
    """Explain one object of a frame, before the scene moves on.

    `look` also finds what covers the object's pixels, which costs about one more frame.
    """
    scene, decisions = frame.scene, frame.decisions
    outcome, bound, deciding = decisions.reason(index)
    outside, center = outcome is Outcome.OUTSIDE, scene.centers[index].copy()
    planes = (decisions.fault or frame.view.frustum).planes
    spans = box_spans(scene.objects, scene.cull_data.geometry, planes, index)
    # A fitted plane lies clear of all that is in view, so it matters only for what is behind.
    fitted = frame.view.camera.fitted if frame.view.camera else ()
    if fitted and spans[0, 1] > -frame.view.near:
        deciding = tuple(sorted(deciding, key=lambda name: name in fitted))
    return ObjectReport(
        index,
        scene.name_of(index),
        frame.mode,
        outcome,
        bound,
        deciding[0] if outside and deciding else None,
        () if outside else deciding,
        center,
        float(scene.radii[index]),
        planes,
        planes @ (*center, 1),
        scene.box_corners(np.array([index], np.int32))[0],
        spans,
        int(scene.mesh_triangles[scene.mesh_ids[index]]),
        triangles_in(decisions.ranges[decisions.ranges[:, RANGE_OBJECT] == index]),
        coverage_of(frame, index) if look and not outside else None,
    )


def explain(
    scene: Scene,
    which: str | int,
    camera: Camera | View,
    *,
    mode: str = DEFAULT_MODE,
    size: Size | None = None,
    ctx: moderngl.Context | None = None,
) -> ObjectReport:
    """Draw the settled frame from `camera`, and explain the object with that name or number.

    With no `ctx`, it draws in a context of its own, and the caller's stays current. A camera's
    `size` is 1280×720 unless given.
    """
    index = find_object(scene, which)
    if size is None and not isinstance(camera, View):
        size = (1280, 720)

    def look(ctx: moderngl.Context) -> ObjectReport:
        with Renderer(ctx, scene, mode=mode) as renderer:
            return report(renderer.settle(camera, size), index)

    return in_own_context(look) if ctx is None else look(ctx)
