"""A scene: meshes, and the objects that place them in the world."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from frustumcull.arrays import (
    F64,
    I32,
    I64,
    U8,
    Mask,
    Vectors,
    affine_matrices,
    distinct,
    index_array,
    real_array,
    regular,
    used_numbers,
)
from frustumcull.culling.bounds import transform_spheres
from frustumcull.culling.clusters import Geometry
from frustumcull.culling.culler import Culler
from frustumcull.culling.depth_range import depth_range
from frustumcull.culling.frustum import Frustum, planes_to_test
from frustumcull.culling.objects import OUTSIDE, classify_objects, cut_objects
from frustumcull.culling.ranges import RANGE_OBJECT, Objects, whole_ranges
from frustumcull.culling.raycast import first_hit
from frustumcull.culling.readonly import read_only
from frustumcull.errors import InputError
from frustumcull.limits import MAX_OBJECTS, check_limit
from frustumcull.scene import framing
from frustumcull.scene.ancestry import Ancestry
from frustumcull.scene.camera import Camera, Fitted
from frustumcull.scene.cull_data import CullData
from frustumcull.scene.extent import exact_box
from frustumcull.scene.fitting import box_depths
from frustumcull.scene.material import Sky, linear_colors
from frustumcull.scene.mesh import Mesh
from frustumcull.scene.mesh_table import MeshTable, check_meshes, check_range, measured
from frustumcull.scene.object_table import ObjectTable, Placement, Roster
from frustumcull.scene.path import CameraPath
from frustumcull.scene.player import Player
from frustumcull.scene.tour.walk import StandingPlaces, Walk, find_walk
from frustumcull.scene.view import Size, View, check_size

# The default lamp is half as bright this share of the way across the scene.
_EYE_LIGHT_SHARE = 0.08
# Farther than any camera is from any object.
_BEYOND = 1e40


class Hit(NamedTuple):
    """Where a ray met a scene: `distance` steps along it, on a triangle of one of a mesh's
    parts."""

    object: int
    part: int
    triangle: int
    distance: float
    range_triangle: int  # the triangle as draw ranges number it


class Scene:
    """Objects, numbered from 0. Object `i` is `meshes[mesh_ids[i]]` placed by `matrices[i]`.

    `matrices` is (N, 4, 4) and affine, and `vectors` says whether they act on "column" or "row"
    vectors. `colors` is (N, 3) linear RGB from 0 to 1, multiplied into each object's materials.

    The arrays `mesh_ids`, `matrices` (kept as (N, 3, 4), for column vectors), `tints` (the
    colours' square roots as bytes), `shown`, and the world-space min/max spheres `centers` and
    `radii` are read-only, and have a row for each number, removed ones included. Only `move`,
    `add`, `remove`, `hide` and `show` change them, so bounds cannot go stale; `add` may replace
    them. `objects` holds them as the kernels take them.

    These attributes are the author's to set:

    - `tour`, a `CameraPath`, and `lens`, a `Camera` that gives the tour its fov, near and far.
      Left alone, the tour walks through a level or orbits a single thing, and near and far are
      fitted to each view. `speed` is how fast to fly by hand, in units a second.
    - `animation`, a function of the scene and the time in seconds that calls `move`. The clips
      of a loaded file are in `player`, and play before it.
    - `sky`; `ground`, the height of the ground if there is one; `viewpoints`, named cameras.
    - `observed`: whether a viewer should open on the second camera's view.
    - `ancestry`: the named groups that objects are in, by which a search finds them too.
    - `warnings`: what a loader found and left out; `files`: every file that it read.
    """

    def __init__(
        self,
        meshes: Sequence[Mesh] | Mesh,
        mesh_ids: ArrayLike,
        matrices: ArrayLike,
        *,
        vectors: Vectors,
        names: Sequence[str] | None = None,
        colors: ArrayLike | None = None,
        name: str = "scene",
    ) -> None:
        self.name = name
        given = (meshes,) if isinstance(meshes, Mesh) else tuple(meshes)
        check_meshes(given)
        ids = index_array(mesh_ids, "mesh_ids", (None,), len(given))
        check_limit(len(ids), MAX_OBJECTS, "objects")
        self._meshes = MeshTable(given, ids, np.arange(len(ids)))
        _check_names(names, len(ids))
        tints = _tints(colors, len(ids))
        self._table = ObjectTable(ids, self._placed(ids, matrices, vectors), tints, names)
        self.triangle_count = int(self.mesh_triangles @ self._meshes.copies)
        self._cull_data: CullData | None = None
        self._culler: tuple[Culler, int] | None = None
        self._default_lens: Camera | None = None
        self._names: tuple[list[str], int] | None = None

        self.animation: Callable[[Scene, float], None] | None = None
        self.player = Player([])
        self._stored: tuple[F64, F64, int] | None = None
        self.ground: float | None = None
        self.viewpoints: dict[str, Camera] = {}
        self.observed = False
        self.detail = 0.0
        self.ancestry: Ancestry | None = None
        self.warnings: list[str] = []
        self.files: list[Path] = []

    def __len__(self) -> int:
        return self._table.count

    @property
    def meshes(self) -> Sequence[Mesh]:
        return self._meshes.meshes

    @property
    def mesh_triangles(self) -> I64:
        return self._meshes.triangles

    @property
    def objects(self) -> Objects:
        return self._table.objects

    @property
    def mesh_ids(self) -> I32:
        return self._table.objects.mesh_ids

    @property
    def matrices(self) -> F64:
        return self._table.objects.matrices

    @property
    def centers(self) -> F64:
        return self._table.objects.centers

    @property
    def radii(self) -> F64:
        return read_only(self._table.radii)

    @property
    def tints(self) -> U8:
        return read_only(self._table.tints)

    @property
    def shown(self) -> Mask:
        """For each number, whether it names an object that is not hidden."""
        return read_only(self._table.shown)

    @property
    def numbers(self) -> I32:
        """Every object's number, in order."""
        return np.flatnonzero(~self._table.vacant).astype(np.int32)

    @property
    def roster(self) -> Roster:
        """The `removed` and the `hidden` numbers. It stays the same object until they change."""
        return self._table.roster

    def checked(self, numbers: ArrayLike, name: str = "numbers") -> I32:
        """`numbers` as (K,) int32. Raises unless each names an object."""
        return used_numbers(numbers, name, self._table.vacant, len(self))

    def lasted(self, numbers: ArrayLike, revision: int) -> Mask:
        """(K,): whether each number still names the object that it named at that revision."""
        table = self._table
        asked = index_array(numbers, "numbers", (None,), table.size)
        return np.asarray((table.added[asked] <= revision) & ~table.vacant[asked])

    def name_of(self, index: int) -> str:
        """The object's name. One that was given none is called after its mesh and its number."""
        table = self._table
        if not 0 <= index < table.size or table.vacant[index]:
            self.checked([index], "index")
        given = table.given_name(index)
        return given or f"{self.meshes[table.mesh_ids[index]].name or 'object'} {index}"

    def parents_of(self, index: int) -> list[str]:
        """The names of the groups that the object is in, outermost first."""
        return self.ancestry.above(index) if self.ancestry and self.lasted([index], 0)[0] else []

    @property
    def names(self) -> list[str]:
        """The name for each number, made when first asked for. A removed object's is empty."""
        table, (names, seen) = self._table, self._names or ([], -1)
        if seen < table.roster_revision:
            stale = self.changed_since(seen).tolist() if names else range(table.size)
            names += [""] * (table.size - len(names))
            for index in stale:
                names[index] = "" if table.vacant[index] else self.name_of(index)
        self._names = names, self.revision
        return names

    @property
    def cull_data(self) -> CullData:
        """The meshes' clusters, built or brought up to date when asked for. It is a new object
        once meshes that are no longer used have been dropped, which renumbers the rest."""
        if self._cull_data is None:
            self._cull_data = CullData()
        if self._cull_data.revision != self._table.roster_revision:
            self._cull_data.follow(self._meshes, self._table.roster_revision)
        if self._cull_data.box_revision != self._meshes.box_revision:
            self._cull_data.follow_boxes(self._meshes)
        return self._cull_data

    @property
    def culler(self) -> Culler:
        """The hierarchy over the shown objects' spheres, built or brought up to date when asked
        for."""
        table, (_, _, centers, radii) = self._table, self.objects
        if self._culler is None:
            self._culler = Culler(centers, radii), self.revision
            if table.roster_revision:
                self._culler[0].remove(np.flatnonzero(~table.shown))
        culler, seen = self._culler
        if seen != self.revision:
            changed = self.changed_since(seen)
            moved = changed[table.shown[changed]]
            if seen < table.roster_revision:
                culler.remove(changed[culler.holds(changed) & ~table.shown[changed]])
                held = culler.holds(moved)
                # A number that has passed to a new object is filed afresh, not left dynamic.
                stays = held & (table.added[moved] <= seen)
                culler.remove(moved[held & ~stays])
                new, moved = distinct(moved[~stays]), moved[stays]
                culler.add(centers[new], radii[new], numbers=new)
            if len(moved):
                culler.update(moved, centers[moved], radii[moved])
            self._culler = culler, self.revision
        return culler

    @property
    def revision(self) -> int:
        """Goes up with every change to the objects."""
        return self._table.changes.revision

    def changed_since(self, revision: int) -> I32:
        """The numbers that were moved, added, removed, hidden or shown since that revision. There
        may be repeats, and others."""
        return self._table.changes.since(revision, self._table.size)

    def move(self, indices: ArrayLike, matrices: ArrayLike, *, vectors: Vectors) -> None:
        """Give the objects `indices` (K,) new `matrices` (K, 4, 4). Their bounds follow."""
        moved = self.checked(indices, "indices")
        self._table.move(moved, self._placed(self.mesh_ids[moved], matrices, vectors))

    def add(
        self,
        mesh: Mesh,
        matrices: ArrayLike,
        *,
        vectors: Vectors,
        names: Sequence[str] | None = None,
        colors: ArrayLike | None = None,
    ) -> I32:
        """Place K copies of `mesh`, a new one or one in use, and return their (K,) numbers: the
        lowest that are not in use. The other arguments are as for a new scene."""
        check_meshes([mesh])
        shape = regular(matrices, "matrices").shape
        if shape in ((4, 4), (3, 4), (4, 3), (16,), ()):
            raise InputError("matrices must have shape (K, 4, 4); for one object, give [matrix]")
        count = shape[0]
        check_limit(len(self) + count, MAX_OBJECTS, "objects")
        _check_names(names, count)
        labels = [] if names is None else [str(name) for name in names]
        centers, _, radii, _ = measured([mesh])
        placement = _placement(centers.repeat(count, 0), radii.repeat(count), matrices, vectors)
        tints = _tints(colors, count)
        if not count:
            return np.empty(0, np.int32)
        mesh_id = self._mesh_id(mesh)
        numbers = self._table.add(mesh_id, placement, tints, labels)
        self._count(numbers, 1)
        if self.player.poses:
            self._follow_poses(numbers)
        return numbers

    def remove(self, numbers: ArrayLike) -> None:
        """Remove those objects. Using their numbers raises, until `add` gives them out again."""
        if len(gone := distinct(self.checked(numbers))):
            self._table.remove(gone)
            self._count(gone, -1)

    def hide(self, numbers: ArrayLike) -> None:
        """Leave those objects out of every picture, ray and extent. They can still be moved."""
        self._table.set_shown(self.checked(numbers), False)
        self._forget_extents()

    def show(self, numbers: ArrayLike) -> None:
        """Undo `hide`."""
        self._table.set_shown(self.checked(numbers), True)
        self._forget_extents()

    def _mesh_id(self, mesh: Mesh) -> int:
        if (known := self._meshes.number_of(mesh)) is not None:
            return known
        if (kept := self._meshes.to_keep(mesh)) is not None:
            # A removed object's row must still name some mesh.
            ids, numbers = self._table.mesh_ids, self.numbers
            ids[:] = (kept.cumsum() - 1).clip(0)[ids]
            meshes = list(compress(self.meshes, kept))
            self._meshes, self._cull_data = MeshTable(meshes, ids[numbers], numbers), None
        return self._meshes.append(mesh)

    def _count(self, numbers: I32, sign: int) -> None:
        ids = self.mesh_ids[numbers]
        self._meshes.count(ids, numbers, sign)
        self.triangle_count += sign * int(self.mesh_triangles[ids].sum())
        self._forget_extents()

    def _forget_extents(self) -> None:
        for name in ("rough_extent", "focus"):
            vars(self).pop(name, None)

    @property
    def clips(self) -> list[str]:
        """The names of its files' animation clips."""
        return list(self.player.clips)

    @property
    def clip(self) -> str | None:
        """The clip that `set_time` plays, or None for the default ones. Set a name or a number."""
        return self.player.clip

    @clip.setter
    def clip(self, clip: str | int | None) -> None:
        self.player.choose(clip)

    @property
    def animated(self) -> bool:
        """Whether `set_time` may change anything."""
        return self.animation is not None or bool(self.player.playbacks)

    def set_time(self, seconds: float) -> None:
        """Put whatever the scene animates where it is at that moment."""
        if self.animated and self._stored is None:
            self._stored = self.centers.copy(), self.radii.copy(), self.revision
        if self.player.playbacks:
            self._play(float(real_array(seconds, "seconds", ())))
        if self.animation is not None:
            self.animation(self, seconds)

    def _play(self, seconds: float) -> None:
        if not self.player.poses:
            # The default tour and lens frame the stored pose, whichever moment is asked for first.
            _ = self.focus, self.rough_extent
            self._table.restate()
        numbers, matrices = self.player.advance(seconds)
        self._follow_poses(numbers[:0].astype(np.int32))
        if len(numbers):
            lasted = self.lasted(numbers, 0)
            self.move(numbers[lasted], matrices[lasted], vectors="column")

    def _follow_poses(self, also: I32) -> None:
        """Give new spheres to the objects whose pose has a new box, and to those `also`."""
        stale = also
        if len(changed := self.player.bound(self._meshes)):
            marked = np.bincount(changed, minlength=len(self.meshes)) > 0
            stale = np.flatnonzero(marked[self.mesh_ids] & ~self._table.vacant).astype(np.int32)
            stale = np.concatenate([stale, also])
        if len(stale):
            self.move(stale, self.matrices[stale], vectors="column")
        else:  # A pose that has changed within its box still starts a new revision.
            self._table.changes.record(stale, self._table.size)

    def posed(self, indices: I32) -> Mask:
        """(K,): which of those objects a skin or a morph target is bending."""
        return np.asarray(self._meshes.posed[self.mesh_ids[indices]])

    def by_pose(self, indices: I32) -> Iterator[tuple[Geometry, I32]]:
        """Those objects in groups, each with a geometry whose triangles are where its objects'
        are now. The first has all that are not posed. Each of the rest visits a mesh's vertices."""
        data = self.cull_data
        if not self.player.poses:
            yield data.geometry, indices
            return
        posed = self.posed(indices)
        yield data.geometry, indices[~posed]
        for group in self.player.alike(self._meshes, self.mesh_ids, indices[posed]):
            mesh = int(self.mesh_ids[group[0]])
            yield self.player.geometry(data, self.meshes[mesh], mesh, group[0]), group

    def geometry_of(self, index: int) -> Geometry:
        """The geometry that `by_pose` gives for one object."""
        return list(self.by_pose(np.array([index], np.int32)))[-1][0]

    def stored_spheres(self, indices: I32) -> tuple[F64, F64]:
        """The (K, 3) centres and (K,) radii that those objects had before the first `set_time`."""
        centers, radii = self.centers[indices], self.radii[indices]
        if self._stored is not None:
            old = self.lasted(indices, self._stored[2])
            centers[old], radii[old] = self._stored[0][indices[old]], self._stored[1][indices[old]]
        return centers, radii

    @cached_property
    def focus(self) -> tuple[F64, F64]:
        """The box that is worth looking at: `rough_extent`, less any vast ground or sky dome."""
        triangles = self.mesh_triangles[self.mesh_ids] * self.shown
        found = framing.foreground(self.centers, self.radii, triangles, self.boxes)
        return found or self.rough_extent

    @cached_property
    def tour(self) -> CameraPath:
        return self._walk.path if self._walk else framing.orbit(*self.focus)

    @cached_property
    def sky(self) -> Sky:
        return Sky(eye_light=_EYE_LIGHT_SHARE * max(math.dist(*self.focus), 1e-20))

    @cached_property
    def lens(self) -> Camera:
        self._default_lens = framing.lens_for(*self.rough_extent, self.eye_height)
        return self._default_lens

    @cached_property
    def speed(self) -> float:
        return framing.speed_for(*self.focus, self.lens.far, self.eye_height)

    @property
    def eye_height(self) -> float | None:
        """How far above the floor the walk keeps the eye, or None if the scene is not walked."""
        return self._walk.eye_height if self._walk else None

    @property
    def standing_places(self) -> StandingPlaces | None:
        """Eyes on an even grid over all that can be stood on, or None if it is not walked."""
        return self._walk.places if self._walk else None

    @cached_property
    def _walk(self) -> Walk | None:
        # An author who gives both the tour and the lens has left nothing for a walk to decide.
        if {"tour", "lens"} <= vars(self).keys():
            return None
        return find_walk(self.objects, self.cull_data)

    def make_tour(self, kind: Literal["walk", "orbit"]) -> CameraPath:
        """Set `tour` to one of that kind, and return it. `speed`, `eye_height`, `standing_places`
        and a `lens` that was not set follow it. Raises `InputError` if there is nowhere to walk."""
        if kind not in ("walk", "orbit"):
            raise InputError(f'the tour must be "walk" or "orbit", not {kind!r}')
        walk = find_walk(self.objects, self.cull_data, insist=True) if kind == "walk" else None
        if kind == "walk" and walk is None:
            raise InputError(
                f"there is nowhere to stand in {self.name}: it has no floor with room to walk on. "
                "Orbit it instead, or check which axis is up"
            )
        if vars(self).get("lens") is self._default_lens:
            vars(self).pop("lens", None)
        vars(self).pop("speed", None)
        self._walk, self.tour = walk, walk.path if walk else framing.orbit(*self.focus)
        return self.tour

    def camera_at(self, seconds: float, aspect: float = 16 / 9) -> Camera:
        """The camera at that moment of the tour, fitted to a picture of that shape."""
        return self.fit(self.lens.moved(*self.tour.at(seconds)), aspect)

    def view(self, camera: Camera, size: Size) -> View:
        """The view from `camera`, with its planes fitted to a picture of that size."""
        if not isinstance(camera, Camera):
            raise InputError(f"camera must be a Camera, not {type(camera).__name__}")
        width, height = check_size(size)
        return View(self.fit(camera, width / height), size)

    def fit(self, camera: Camera, aspect: float) -> Camera:
        """`camera`, with the planes that it leaves `fitted` put around all that it has in view.

        The result depends on nothing but the scene as it stands, the camera and `aspect`.
        """
        if not (fitted := camera.fitted):
            return camera
        planes = camera.relative_planes(aspect)
        planes[:2, 3] = np.where(np.isin(("near", "far"), fitted), (0, _BEYOND), planes[:2, 3])
        found = self._depth_range(
            self.culler.cull(Frustum(planes).translated(camera.eye)),
            camera.view()[:3],
            planes @ camera.rotation.T,
            perspective=camera.ortho_height is None,
        )
        spare = self._spare_lens if found is None else camera
        near, far = found or (spare.near, spare.far)
        if camera.ortho_height is not None:
            # Depth is then linear, and gains nothing from a near plane that it cannot tell from 0.
            near = max(near, far * 1e-7)
        fixed = {name: getattr(camera, name) for name in ("near", "far") if name not in fitted}
        return replace(camera, near=Fitted(near), far=Fitted(far)).clipped(**fixed)

    def _depth_range(
        self, indices: I32, view: F64, planes: F64, *, perspective: bool
    ) -> tuple[float, float] | None:
        """As `depth_range`, but a posed object counts as its box, unless that is at the eye."""
        found: list[tuple[float, float] | None] = []
        if self.player.poses:
            posed = self.posed(indices)
            bent = indices[posed]
            axes = self.matrices[bent, :, :3] * self._meshes.halves[self.mesh_ids[bent], None]
            around, at_eye = box_depths(self.centers[bent], axes, view, planes)
            found, indices = [around], np.concatenate([indices[~posed], bent[at_eye]])
        for geometry, group in self.by_pose(indices):
            search = self.objects, geometry, group, view, planes
            found.append(depth_range(*search, perspective=perspective))
        ends = [end for pair in found if pair for end in pair]
        return (min(ends), max(ends)) if ends else None

    @cached_property
    def _spare_lens(self) -> Camera:
        """For a view with nothing in it. Finding it visits every object, so it is kept."""
        return framing.lens_for(*self.rough_extent)

    def build_levels(self, progress: Callable[[int, int], None] = lambda done, total: None) -> None:
        """Build the levels of detail now, and not in the first frame that needs them. Another
        thread may go on drawing exactly meanwhile."""
        self.cull_data.build_detail(lambda share: progress(int(100 * share), 100))
        progress(100, 100)

    def draw_ranges(self, objects: ArrayLike, within: Frustum | None = None) -> I32:
        """The (K, 4) ranges that draw those objects, less any triangles outside `within`."""
        indices = self.checked(objects, "objects").copy()
        if within is None:
            return whole_ranges(self.objects, self.cull_data.geometry, indices)
        if len(planes := planes_to_test(within)) > 6:
            raise InputError(f"within may have at most 6 planes, not {len(within.planes)}")
        return self.cut(self.cull_data.geometry, planes, indices)

    def cut(self, geometry: Geometry, planes: F64, indices: I32) -> I32:
        """As `cut_objects`, in the same order. A posed object is kept whole."""
        objects = self.objects
        if not (self.player.poses and (posed := self.posed(indices)).any()):
            return cut_objects(objects, geometry, planes, indices)
        outcomes = classify_objects(objects, geometry, planes, indices[posed]).outcomes
        whole = whole_ranges(objects, geometry, indices[posed][outcomes != OUTSIDE])
        ranges = np.concatenate([cut_objects(objects, geometry, planes, indices[~posed]), whole])
        order = np.argsort(indices)
        places = order[np.searchsorted(indices[order], ranges[:, RANGE_OBJECT])]
        return ranges[np.argsort(places, kind="stable")]

    def raycast(
        self, start: ArrayLike, step: ArrayLike, among: ArrayLike | None = None
    ) -> Hit | None:
        """The first triangle that `start + t·step` meets for t ≥ 0, from either side and whatever
        its material. It passes through hidden objects. `among` limits it to those objects."""
        origin, along = real_array(start, "start", (3,)), real_array(step, "step", (3,))
        if not along.any():
            raise InputError("a step of (0, 0, 0) has no direction")
        if among is None:
            side = np.cross(along, np.eye(3)[np.abs(along).argmin()])
            normals = np.array([along, along, side, -side, *np.cross([along, -along], side)])
            among = self.culler.cull(Frustum(np.pad(normals, ((0, 0), (0, 1)))).translated(origin))
        indices = self.checked(among, "among")
        firsts = (
            first_hit(self.objects, geometry, group, origin, along)
            for geometry, group in self.by_pose(indices[self.shown[indices]])
        )
        hits = (
            self.hit(index, triangle, origin, along) for index, triangle in firsts if index >= 0
        )
        return min(hits, key=lambda hit: hit.distance, default=None)

    def hit(self, index: int, range_triangle: int, start: F64, step: F64) -> Hit:
        """Where a ray meets the plane of an object's triangle, numbered as in draw ranges."""
        mesh, matrix = self.meshes[self.mesh_ids[index]], self.matrices[index]
        data, drawn = self.cull_data, range_triangle
        range_triangle = data.original(drawn)
        part, triangle = data.source_of(range_triangle, mesh)
        corners = self._positions(index)[part][mesh.parts[part].triangles[triangle]]
        if data.detail is not None and drawn != range_triangle:
            own = data.detail.geometry
            corners = own.positions[own.triangles[drawn]] + own.mesh_origins[self.mesh_ids[index]]
        a, b, c = corners @ matrix[:, :3].T + (matrix[:, 3] - start)
        normal = np.cross(b - a, c - a)
        distance = normal @ a / (normal @ step) if normal @ step else a @ step / (step @ step)
        return Hit(index, part, triangle, float(distance), range_triangle)

    def _positions(self, index: int) -> list[F64]:
        """For each part of an object's mesh, its (V, 3) positions there as they are now."""
        mesh = self.meshes[self.mesh_ids[index]]
        if self._meshes.posed[self.mesh_ids[index]]:
            return self.player.positions(mesh, index)
        return [part.positions for part in mesh.parts]

    def boxes(self, indices: I32) -> tuple[F64, F64]:
        """(K, 3) world-space minima and maxima around those objects' placed mesh boxes."""
        halves = self._meshes.halves[self.mesh_ids[indices]]
        reach = np.einsum("nij,nj->ni", np.abs(self.matrices[indices, :, :3]), halves)
        return self.centers[indices] - reach, self.centers[indices] + reach

    def box_corners(self, indices: I32) -> F64:
        """(K, 8, 3) corners of those objects' placed mesh boxes. Bits 0, 1 and 2 of a corner's
        number say whether it is at the mesh's greatest x, y and z."""
        signs = (np.arange(8)[:, None] >> np.arange(3) & 1) * 2 - 1
        local = signs * self._meshes.halves[self.mesh_ids[indices], None]
        turned = local @ self.matrices[indices, :, :3].swapaxes(1, 2)
        return np.asarray(turned + self.centers[indices, None])

    @cached_property
    def rough_extent(self) -> tuple[F64, F64]:
        """A box around every shown object with triangles. It does not follow their moves."""
        solid = self._solid()
        if not len(solid):
            return np.full(3, -1.0), np.full(3, 1.0)
        low, high = self.boxes(solid)
        return low.min(axis=0), high.max(axis=0)

    def extent(self) -> tuple[F64, F64] | None:
        """The exact minimum and maximum over the shown triangles' vertices, if there are any."""
        solid = self._solid()
        if not len(solid):
            return None
        posed = self.posed(solid)
        groups = solid[~posed], *self.player.alike(self._meshes, self.mesh_ids, solid[posed])
        low, high = np.stack(
            [
                exact_box(self.objects, group, self.boxes(group), self._positions)
                for group in groups
            ],
            1,
        )
        return low.min(axis=0), high.max(axis=0)

    def _solid(self) -> I32:
        return np.flatnonzero(self.mesh_triangles[self.mesh_ids] * self.shown).astype(np.int32)

    def _placed(self, ids: I32, matrices: ArrayLike, vectors: Vectors) -> Placement:
        return _placement(self._meshes.centers[ids], self._meshes.radii[ids], matrices, vectors)


def _placement(centers: F64, radii: F64, matrices: ArrayLike, vectors: Vectors) -> Placement:
    """Checked `matrices`, and where they put mesh-space spheres."""
    given = affine_matrices(matrices, len(radii), vectors)
    check_range(given)
    spheres = transform_spheres(centers, radii, given, vectors="column")
    check_range(*spheres)
    return Placement(given[:, :3].copy(), *spheres)


def _check_names(names: Sequence[str] | None, count: int) -> None:
    if isinstance(names, str):
        raise InputError(f"names must be a list with a name for each object, not {names!r}")
    if names is not None and len(names) != count:
        raise InputError(f"there are {len(names)} names for {count} objects")


def _tints(colors: ArrayLike | None, count: int) -> U8:
    if colors is None:
        return np.full((count, 3), 255, np.uint8)
    linear = linear_colors(colors, "colors", (count, 3)).clip(0, 1)
    return np.asarray(np.rint(np.sqrt(linear) * 255), np.uint8)
