"""One camera's culling of a scene: a chain of tests, chosen by the mode."""

from collections.abc import Callable
from functools import partial

import numpy as np

from frustumcull.arrays import I32, I64
from frustumcull.camera.view import View, require_view
from frustumcull.culling.objects import (
    INSIDE,
    OCCLUDED,
    OUTSIDE,
    PARTIAL,
    SPHERE,
    TRIANGLES,
    Bound,
    Verdicts,
    classify_objects,
)
from frustumcull.culling.occlusion.occludees import CullParameters, visible_occludees
from frustumcull.errors import InputError
from frustumcull.geometry.clusters import Geometry
from frustumcull.geometry.ranges import (
    OBJECT_SHIFT,
    RANGE_OBJECT,
    among,
    no_ranges,
    occludee_ranges,
    whole_occludees,
    whole_ranges,
)
from frustumcull.scene.changes import Change
from frustumcull.scene.detail import check_detail
from frustumcull.scene.object_table import Membership
from frustumcull.scene.scene import Scene, require_scene
from frustumcull.scene.triangles import ranges_within
from frustumcull.visibility.back_off import FEWEST_VISIBLE, BackOff
from frustumcull.visibility.cpu_depth import CpuDepth, FrontFace, check_front_face
from frustumcull.visibility.decisions import Decisions
from frustumcull.visibility.faults import FaultyTest, check_fault, faulty_test
from frustumcull.visibility.modes import MODES, mode_named
from frustumcull.visibility.occlusion import DepthSource, Occlusion

_STRONGEST = [name for name, mode in MODES.items() if not mode.needs_opengl][-1]


class Visibility:
    """Decides what each view of `scene` needs. Use one for each camera, since occlusion starts
    from what its camera saw last time.

    `mode` is any that needs no OpenGL, by default the strongest. `fault` breaks `sphere` mode on
    purpose. `detail` is the error allowed, in pixels. All can be changed at any time.

    `front_face` is the winding that the host treats as the front: "ccw" or "cw" on the screen, or
    "model" for anticlockwise before any mirroring. With None it is anticlockwise, but single-sided
    surfaces under a mirrored placement or view occlude nothing, since hosts differ there.
    """

    # For each mode with occlusion, the occludees that its next early pass starts from.
    _last_visible: dict[str, I64]
    _everything: tuple[Verdicts, I32] | None
    _cpu_depth: CpuDepth | None

    def __init__(
        self,
        scene: Scene,
        mode: str = _STRONGEST,
        *,
        fault: str | None = None,
        detail: float = 0,
        front_face: FrontFace = None,
    ) -> None:
        require_scene(scene)
        self._scene, self.mode, self.fault = scene, mode, fault
        self.detail, self.front_face = check_detail(detail), front_face
        # Another renderer may have textures that the scene lacks. So unless this is for our own, a
        # material that is declared masked or blended occludes nothing, even if it looks solid.
        self._for_renderer = False
        self._last_drawn, self._last_culled_at = no_ranges(), scene.revision
        self.geometry: Geometry = scene.cull_data.geometry  # with the last view's LOD selection
        self._check(None)
        self._contents, self._revision, self._has_lods = scene.contents, scene.revision, False
        self._back_off = BackOff(scene)
        self._forget_history()

    @classmethod
    def for_renderer(cls, scene: Scene, mode: str = _STRONGEST) -> "Visibility":
        """One that assumes our own renderer, which draws every solid material as opaque."""
        visibility = cls(scene, mode, front_face="model")
        visibility._for_renderer = True
        return visibility

    @property
    def scene(self) -> Scene:
        return self._scene

    @property
    def cpu_depth(self) -> CpuDepth:
        if self._cpu_depth is None:
            self._cpu_depth = CpuDepth(thorough=self._for_renderer)
        return self._cpu_depth

    def cull(
        self, view: View, depth: DepthSource | None = None, *, lods_of: View | None = None
    ) -> Decisions:
        """What `view` needs. A renderer passes its own `depth` for mode `occlusion`.

        A light's view takes the levels of detail of its camera's, `lods_of`.
        """
        require_view(view)
        self._check(depth)
        self.select_lods(lods_of or view)
        mode = MODES[self.mode]
        if self.fault is not None and (faulty := faulty_test(view, mode, self.fault)):
            verdicts = _without_empty(self._scene, faulty.kept(self._scene))
            ranges = self._whole(verdicts, verdicts.outcomes != OUTSIDE)
            return self.decisions(view, verdicts, ranges, fault=faulty)
        if mode.objects == "all":
            return self.decisions(view, *self._unculled())
        if mode.occlusion:
            return self.decisions(view, *self._unoccluded(view, depth))
        if mode.objects == "hierarchy" and not mode.triangles:
            later, kept = self._whole_in_frustum(view)
            ranges = occludee_ranges(self._contents.objects, self.geometry, kept)
            return self.decisions(view, later, ranges)
        if mode.triangles:
            verdicts = self.classify(view, np.sort(self._contents.culler.cull(view.padded_frustum)))
            return self.decisions(view, verdicts, self._by_triangle(view, verdicts))
        verdicts = self._by_sphere(view)
        return self.decisions(view, verdicts, self._whole(verdicts, verdicts.outcomes != OUTSIDE))

    def select_lods(self, view: View) -> None:
        """Set `geometry` for that view, and build the levels of detail if they are needed. Every
        frame starts with this, so it also catches up with the scene's changes."""
        contents, has_lods = self._contents, check_detail(self.detail) > 0
        if has_lods != self._has_lods or contents.changes.happened(
            Change.RENUMBERING, self._revision
        ):
            # The remembered occludees use node numbers that are no longer valid.
            self._forget_history()
        elif contents.changes.happened(Change.MEMBERSHIP, self._revision):
            self._drop_removed_objects()
        self._revision, self._has_lods = contents.changes.revision, has_lods
        if has_lods:
            contents.build_lods()
            self._everything = None
        self.geometry = contents.cull_data.geometry_for(view, self.detail)

    def classify(self, view: View, objects: I32, tightest: Bound = Bound.BOX) -> Verdicts:
        """The frustum's verdicts on those objects, by bounds up to the `tightest`."""
        scene, planes = self._scene, view.padded_frustum.padded_planes
        return classify_objects(
            scene.contents.objects, scene.cull_data.geometry, planes, objects, tightest
        )

    def decisions(
        self,
        view: View,
        verdicts: Verdicts | Callable[[], Verdicts],
        ranges: I32,
        revision: int | None = None,
        membership: Membership | None = None,
        fault: FaultyTest | None = None,
    ) -> Decisions:
        """The record of tests made at that `revision` and `membership`, by default the present."""
        scene = self._scene
        tested_at = scene.revision if revision is None else revision

        def retest(objects: I32) -> Verdicts:
            if np.isin(objects, scene.changed_since(tested_at)).any():
                raise InputError(
                    "that object may have moved or gone since, so ask a later frame about it"
                )
            if fault is not None:
                return fault.test(scene, objects)
            return self.classify(view, objects, Bound.SPHERE)

        before, self._last_drawn = self._last_drawn[:, RANGE_OBJECT], ranges
        kept_before = before
        if scene.contents.changes.happened(Change.MEMBERSHIP, self._last_culled_at):
            kept_before = before[scene.lasted(before, self._last_culled_at)]
        self._last_culled_at = tested_at
        return Decisions(
            membership or scene.contents.table.membership,
            ranges,
            verdicts if callable(verdicts) else lambda: verdicts,
            retest,
            fault,
            (before, kept_before),
        )

    def _check(self, depth: DepthSource | None) -> None:
        mode = mode_named(self.mode)
        check_front_face(self.front_face)
        if self.fault is not None:
            check_fault(self.fault)
        if mode.needs_opengl and (depth is None or mode.occlusion != "opengl"):
            names = ", ".join(name for name, mode in MODES.items() if not mode.needs_opengl)
            raise InputError(f"mode {self.mode} needs a Renderer; choose from {names}")

    def _forget_history(self) -> None:
        self._last_visible, self._everything, self._cpu_depth = {}, None, None

    def _drop_removed_objects(self) -> None:
        """Forget the objects that have been removed or hidden since the last frame."""
        table = self._contents.table
        for mode, occludees in self._last_visible.items():
            objects = occludees >> OBJECT_SHIFT
            same = table.lasted(objects, self._revision)
            self._last_visible[mode] = occludees[same & table.shown[objects]]
        self._everything = None

    def _unculled(self) -> tuple[Verdicts, I32]:
        """The same arrays every time, so that a renderer can keep its draws."""
        if self._everything is None:
            verdicts = _without_empty(
                self._scene, untested(np.flatnonzero(self._scene.shown).astype(np.int32))
            )
            self._everything = verdicts, self._whole(verdicts, verdicts.outcomes != OUTSIDE)
        return self._everything

    def _traverse(self, view: View) -> tuple[I32, Verdicts]:
        """Walk the hierarchy. Returns the objects in leaves that are wholly inside the frustum, and
        the verdicts on the others that it keeps, both in any order."""
        inside, crossing = self._contents.culler.split(view.padded_frustum)
        # An object that is inside needs no more tests, unless it may have no triangles.
        if self._contents.cull_data.any_empty:
            return inside[:0], self.classify(view, np.concatenate([inside, crossing]))
        return inside, self.classify(view, crossing)

    def _whole_in_frustum(self, view: View) -> tuple[Callable[[], Verdicts], I64]:
        """A function for the verdicts, and the objects in the frustum as whole occludees."""
        inside, tested = self._traverse(view)
        kept = np.concatenate([inside, tested.objects[tested.outcomes != OUTSIDE]])
        return partial(_in_order, inside, tested), whole_occludees(kept, len(self._scene.mesh_ids))

    def _by_sphere(self, view: View) -> Verdicts:
        scene = self._scene
        spheres = view.padded_frustum.classify_spheres(scene.centers, self._contents.objects.radii)
        kept = np.flatnonzero(spheres).astype(np.int32)
        return self.classify(view, kept[scene.shown[kept]], Bound.SPHERE)

    def _whole(self, verdicts: Verdicts, rows: np.ndarray) -> I32:
        return whole_ranges(self._contents.objects, self.geometry, verdicts.objects[rows])

    def _cull_triangles(
        self, view: View, geometry: Geometry, verdicts: Verdicts, rows: np.ndarray
    ) -> I32:
        """Those objects' triangles that are not outside. One that has none left is outside."""
        scene, objects = self._scene, verdicts.objects[rows]
        planes = view.padded_frustum.padded_planes
        pieces = ranges_within(scene.contents, geometry, planes, objects)
        verdicts.record(rows[~among(objects, pieces[:, RANGE_OBJECT])], OUTSIDE, TRIANGLES)
        return pieces

    def _by_triangle(self, view: View, verdicts: Verdicts) -> I32:
        pieces = self._cull_triangles(
            view, self.geometry, verdicts, np.flatnonzero(verdicts.outcomes == PARTIAL)
        )
        verdicts.bounds[verdicts.outcomes == PARTIAL] = TRIANGLES
        return np.concatenate([self._whole(verdicts, verdicts.outcomes == INSIDE), pieces])

    def _backed_off(
        self, view: View, parameters: CullParameters, depth: DepthSource
    ) -> tuple[Callable[[], Verdicts], I32]:
        """Draw all that is in the frustum, and see whether the next frame should test again."""
        scene = self._contents.objects, self.geometry
        verdicts, occludees = self._whole_in_frustum(view)
        depth.add(*scene, occludees)
        pyramid = depth.pyramid()
        self._back_off.decide(self.geometry, occludees, parameters, pyramid)
        if not self._back_off.active:
            self._last_visible[self.mode] = visible_occludees(
                *scene, parameters, pyramid, occludees
            )
        return verdicts, occludee_ranges(*scene, occludees)

    def _unoccluded(
        self, view: View, depth: DepthSource | None
    ) -> tuple[Callable[[], Verdicts], I32]:
        contents, geometry = self._contents, self.geometry
        data, objects, culler = contents.cull_data, contents.objects, contents.culler
        parameters = view.cull_parameters(data.split_above)
        last = self._last_visible.get(self.mode, np.empty(0, np.int64))
        if depth is None:
            triangles = data.occluder_triangles(
                declared=not self._for_renderer, lods=self._has_lods
            )
            occluding = contents.table.occluding
            self.cpu_depth.begin(view, parameters, triangles, occluding, self.front_face)
            visible, self._last_visible[self.mode] = self.cpu_depth.cull(
                objects, geometry, culler, last
            )
            ranges = occludee_ranges(objects, geometry, visible)
        elif self._back_off.active:
            return self._backed_off(view, parameters, depth)
        else:
            occlusion = Occlusion(objects, geometry, parameters, depth)
            occlusion.early_pass(last)
            visible = occlusion.late_pass(culler, view.padded_frustum)
            self._last_visible[self.mode], ranges = visible, occlusion.ranges
            if len(visible) >= FEWEST_VISIBLE:
                inside, tested = self._traverse(view)
                in_frustum = np.concatenate([inside, tested.objects[tested.outcomes != OUTSIDE]])
                whole = in_frustum.astype(np.int64) << OBJECT_SHIFT
                if self._back_off.gained_little(geometry, whole, visible):
                    self._back_off.decide(geometry, whole, parameters, depth.pyramid())
        # The picture needs none of the frustum's own verdicts, so they wait until they are read.
        reasons = contents.changes.defer(partial(self._reasons, view, geometry, ranges))
        return lambda: _in_order(*reasons.get(), drawn=ranges[:, RANGE_OBJECT]), ranges

    def _reasons(self, view: View, geometry: Geometry, ranges: I32) -> tuple[I32, Verdicts]:
        """As `_traverse`, for a frame with occlusion that drew those `ranges`."""
        (inside, tested), scene = self._traverse(view), self._scene
        # A box can cross the frustum where none of its clusters do. That is not occlusion.
        crossing = (tested.outcomes == PARTIAL).nonzero()[0]
        objects = tested.objects.take(crossing)
        split = scene.cull_data.split_above.take(scene.mesh_ids.take(objects)) < np.inf
        if len(crossing := crossing[split & ~among(objects, np.sort(ranges[:, RANGE_OBJECT]))]):
            rows = crossing[np.argsort(tested.objects[crossing])]
            self._cull_triangles(view, geometry, tested, rows)
        return inside, tested


def untested(objects: I32) -> Verdicts:
    """Verdicts that keep all those objects."""
    return Verdicts.alike(objects, INSIDE, SPHERE)


def _in_order(inside: I32, tested: Verdicts, drawn: I32 | None = None) -> Verdicts:
    """The verdicts on all those objects, by number. Given the objects that were `drawn`, any other
    that is not outside is occluded."""
    # Sorting plain numbers is several times as quick as finding the order of rows.
    codes = tested.objects.astype(np.int64) << 8 | tested.outcomes
    codes = (codes << 8 | tested.bounds) << 8 | tested.planes
    codes = np.concatenate([codes, inside.astype(np.int64) << 24 | INSIDE << 16 | SPHERE << 8])
    codes.sort()
    columns = ((codes >> shift).astype(np.uint8) for shift in (16, 8, 0))
    verdicts = Verdicts((codes >> 24).astype(np.int32), *columns)
    if drawn is not None and len(codes):
        occluded = verdicts.outcomes != OUTSIDE
        rows = np.searchsorted(verdicts.objects, drawn).clip(max=len(codes) - 1)
        occluded[rows[verdicts.objects[rows] == drawn]] = False
        verdicts.record(occluded, OCCLUDED, Bound.BOX)
    return verdicts


def _without_empty(scene: Scene, verdicts: Verdicts) -> Verdicts:
    """An object with no triangles sends nothing, so it counts as culled."""
    empty = scene.contents.meshes.triangles[scene.mesh_ids[verdicts.objects]] == 0
    verdicts.record(np.flatnonzero(empty), OUTSIDE, TRIANGLES)
    return verdicts
