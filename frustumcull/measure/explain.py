"""Why one object was drawn or culled, told from what the frame really decided."""

from dataclasses import dataclass
from typing import Any

import moderngl
import numpy as np

from frustumcull.arrays import F64, I32, Mask
from frustumcull.culling.frustum import PLANE_NAMES
from frustumcull.culling.items import ITEM_OBJECT, UNIT_SHIFT, triangles_in, whole_items
from frustumcull.culling.objects import Bound, Outcome, box_spans
from frustumcull.culling.occlusion import Sight, unit_footprints
from frustumcull.measure.faults import FaultyTest
from frustumcull.measure.sabotage import sphere_test
from frustumcull.render.context import in_own_context
from frustumcull.render.frame import Frame
from frustumcull.render.modes import DEFAULT_MODE
from frustumcull.render.probe import NOTHING
from frustumcull.render.renderer import Renderer
from frustumcull.scene.camera import Camera
from frustumcull.scene.scene import Scene
from frustumcull.scene.search import find_object

_MOST_OCCLUDERS = 8


@dataclass(frozen=True)
class Pixels:
    """What the picture shows where an object is."""

    covered: int  # by the object, were it alone
    seen: int
    occluders: tuple[str, ...]  # what is in front of it, the one that hides most first


@dataclass(frozen=True, eq=False)
class ObjectReport:
    """One object in one frame. Arrays are in world space, and planes in plane order."""

    index: int
    name: str
    mode: str
    outcome: Outcome
    bound: Bound
    plane: str | None  # the first one that it is wholly outside
    center: F64
    radius: float
    planes: F64  # (6, 4): the camera's, with no margin for rounding, or else a fault's
    distances: F64  # (6,), of the centre
    box_corners: F64  # (8, 3); bit 0 of the row number is the mesh's x, bit 1 y and bit 2 z
    box_spans: F64  # (6, 2): the box's least and greatest distance from each plane
    triangles: int
    triangles_drawn: int
    pixels: Pixels | None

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
        least = self.distances - self.radius if by_sphere else self.box_spans[:, 0]
        crossed = [name for name, gap in zip(PLANE_NAMES, least, strict=True) if gap < 0]
        where = (
            f"the {_listed(crossed, 6)} plane{'s' * (len(crossed) > 1)}" if crossed else "a plane"
        )
        return f"its {shape} crosses {where}, and {kept}"

    def _why_unseen(self) -> str:
        if self.pixels is None or self.pixels.seen:
            return ""
        if self.pixels.covered:
            return f"; but it is hidden behind {_listed(self.pixels.occluders)}"
        return "; but it covers no pixel: it is too small, just out of view, clear, or faces away"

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
            "reason": self.sentence,
        }


def _listed(words: tuple[str, ...] | list[str], most: int = 3) -> str:
    shown = [*words[:most], "others"] if len(words) > most + 1 else list(words)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def report(renderer: Renderer, frame: Frame, index: int, *, look: bool = True) -> ObjectReport:
    """Explain one object of a frame that `renderer` has drawn, before the scene moves on.

    `look` also finds what covers the object's pixels, which costs about one more frame.
    """
    scene, stage = renderer.scene, renderer.stage
    which = np.array([index], np.int32)
    outcomes, bounds = frame.decisions.about(which)
    outcome, bound = Outcome(outcomes[0]), Bound(bounds[0])
    center, radius = scene.centers[index].copy(), float(scene.radii[index])
    test = sphere_test(renderer, frame)
    planes = (
        test.planes
        if isinstance(test, FaultyTest)
        else frame.camera.frustum(frame.view.aspect).planes
    )
    spans = box_spans(stage.objects, stage.geometry, planes, index)
    plane = None
    if outcome is Outcome.OUTSIDE and bound is not Bound.TRIANGLES:
        reach = spans[:, 1] if bound is Bound.BOX else planes @ (*center, 1) + radius
        plane = (
            PLANE_NAMES[np.argmax(reach < 0)]
            if bound is Bound.BOX
            else test.culled_by(center, float(stage.objects.radii[index]))
        )
        # A fitted plane lies clear of all that is in view, so it is seldom the real cause.
        if plane in frame.camera.fitted and reach[0] > -frame.camera.near and reach[2:].min() < 0:
            plane = PLANE_NAMES[2 + np.argmax(reach[2:] < 0)]
    items = frame.decisions.items
    return ObjectReport(
        index,
        scene.name_of(index),
        frame.mode,
        outcome,
        bound,
        plane,
        center,
        radius,
        planes,
        planes @ (*center, 1),
        scene.box_corners(which)[0],
        spans,
        int(scene.mesh_triangles[scene.mesh_ids[index]]),
        triangles_in(items[items[:, ITEM_OBJECT] == index]),
        _look(renderer, frame, which) if look and outcome is not Outcome.OUTSIDE else None,
    )


def _look(renderer: Renderer, frame: Frame, which: I32) -> Pixels:
    stage, probe = renderer.stage, renderer.probe(frame)
    items = whole_items(stage.objects, stage.geometry, which)
    covered = probe.coverage(frame, items)
    shown = probe.identities(frame)
    seen = (shown == which[0]) | probe.unhidden(frame, frame.painter.split(items)[1])
    region = covered if covered.any() else _footprint(renderer, frame, which)
    objects, counts = np.unique(shown[region & ~seen & (shown != NOTHING)], return_counts=True)
    occluders = objects[np.argsort(-counts, kind="stable")[:_MOST_OCCLUDERS]].tolist()
    names = tuple(map(renderer.scene.name_of, occluders))
    return Pixels(int(covered.sum()), int(seen.sum()), names)


def _footprint(renderer: Renderer, frame: Frame, which: I32) -> Mask:
    """The pixels that the occlusion test reads for an object."""
    stage, view = renderer.stage, frame.view
    sight = Sight.of(frame.frustum.padded_planes, view.window, view.eye, np.empty(0))
    units = which.astype(np.int64) << UNIT_SHIFT
    edges = unit_footprints(stage.objects, stage.geometry, sight, units)[0, :4]
    left, right, bottom, top = edges.clip(0, np.repeat(frame.size, 2) - 1).astype(int)
    region = np.zeros(frame.size[::-1], np.bool_)
    region[bottom : top + 1, left : right + 1] = True
    return region[::-1]


def explain(
    scene: Scene,
    which: str | int,
    camera: Camera,
    *,
    mode: str = DEFAULT_MODE,
    size: tuple[int, int] = (1280, 720),
    ctx: moderngl.Context | None = None,
) -> ObjectReport:
    """Draw the settled frame from `camera`, and explain the object with that name or number.

    With no `ctx`, it draws in a context of its own, and the caller's stays current.
    """
    index = find_object(scene, which)

    def look(ctx: moderngl.Context) -> ObjectReport:
        with Renderer(ctx, scene, mode=mode) as renderer:
            return report(renderer, renderer.settle(camera, size), index)

    return in_own_context(look) if ctx is None else look(ctx)
