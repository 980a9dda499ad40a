"""A scene's objects, as arrays with a row for each number."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from frustumcull.arrays import F64, I32, U8, Mask, index_array, used_numbers
from frustumcull.errors import InputError
from frustumcull.geometry.ranges import SLACK, Objects
from frustumcull.jit.growing import Growing, Vacancies
from frustumcull.jit.kernels import kernel
from frustumcull.jit.readonly import read_only
from frustumcull.scene.changes import Change, ChangeLog, Derived
from frustumcull.scene.material import linear_colors


class Placement(NamedTuple):
    """Where K objects are, in world space."""

    matrices: F64  # (K, 4, 4)
    centers: F64  # (K, 3)
    radii: F64  # (K,)


class Membership(NamedTuple):
    """Which numbers name objects, and which of those are hidden. It is a value: the scene makes a
    new one when that changes."""

    size: int  # every number is below this
    removed: I32  # in order
    hidden: I32  # in order

    @property
    def total(self) -> int:
        return self.size - len(self.removed)


class ObjectTable:
    """The arrays are replaced as they grow, and a removed object's row stays as it was until the
    number is used again.

    `count` leaves out removed objects. `added` has the revision that brought each object.
    `tints` are the square roots of the objects' colours, as bytes. Edits are recorded in `changes`.
    """

    def __init__(
        self,
        mesh_ids: I32,
        placement: Placement,
        tints: U8,
        names: Sequence[str] | None,
        changes: ChangeLog,
    ) -> None:
        self.count = count = len(mesh_ids)
        states = np.zeros(count, np.bool_), np.ones(count, np.bool_), np.zeros(count, np.int64)
        matrices, centers, radii = placement
        placed = matrices[:, :3].copy(), centers, radii, radii * (1 + SLACK)
        self._rows = Growing(mesh_ids.copy(), *placed, tints, *states, np.ones(count, np.bool_))
        self._view()
        self._first_names, self._later_names = names, dict[int, str]()
        self._changes = changes
        self._membership = Derived[Membership](changes, Change.MEMBERSHIP)
        self._stored: tuple[F64, F64, int] | None = None
        self._vacancies = Vacancies()

    @property
    def size(self) -> int:
        return self._rows.size

    @property
    def membership(self) -> Membership:
        return self._membership.get(self._find_membership)

    @property
    def numbers(self) -> I32:
        return np.flatnonzero(~self.vacant).astype(np.int32)

    def checked(self, numbers: ArrayLike, name: str = "numbers") -> I32:
        """`numbers` as (K,) int32. Raises unless each names an object."""
        return used_numbers(numbers, name, self.vacant, self.count)

    def lasted(self, numbers: ArrayLike, revision: int) -> Mask:
        """(K,): whether each number still names the object that it named at that revision."""
        asked = index_array(numbers, "numbers", (None,), self.size)
        return np.asarray((self.added.take(asked) <= revision) & ~self.vacant.take(asked))

    def keep_stored_spheres(self) -> None:
        """Call this before animating. The first call keeps the spheres for `stored_spheres`."""
        if self._stored is None:
            self._stored = self.centers.copy(), self.radii.copy(), self._changes.revision

    def stored_spheres(self, numbers: I32) -> tuple[F64, F64]:
        """The (K, 3) centres and (K,) radii that those objects had before they were animated."""
        centers, radii = self.centers[numbers], self.radii[numbers]
        if self._stored is not None:
            stored_centers, stored_radii, revision = self._stored
            old = self.lasted(numbers, revision)
            centers[old], radii[old] = stored_centers[numbers[old]], stored_radii[numbers[old]]
        return centers, radii

    def given_name(self, number: int) -> str:
        if self.added[number]:
            return self._later_names.get(number, "")
        return "" if self._first_names is None else str(self._first_names[number])

    def add(self, mesh: int, placement: Placement, tints: U8, names: Sequence[str]) -> I32:
        """`names` has one for each object, or is empty."""
        numbers = self._vacancies.take(self.vacant, len(tints))
        self._rows.grow(int(numbers[-1]) + 1)
        self._view()
        self._place(numbers, placement)
        self.mesh_ids[numbers], self.tints[numbers] = mesh, tints
        self.vacant[numbers], self.shown[numbers] = False, True
        self.occluding[numbers] = True
        self.count += len(numbers)
        self._later_names.update(zip(numbers.tolist(), names, strict=False))
        self._changes.record(numbers, self.size, Change.MEMBERSHIP, Change.MESHES)
        self.added[numbers] = self._changes.revision
        return numbers

    def remove(self, numbers: I32) -> None:
        """The `numbers` must all differ."""
        self.vacant[numbers], self.shown[numbers] = True, False
        self._vacancies.free(numbers)
        self.count -= len(numbers)
        for number in numbers.tolist() if self._later_names else ():
            self._later_names.pop(number, None)
        self._changes.record(numbers, self.size, Change.MEMBERSHIP, Change.MESHES)

    def set_shown(self, objects: ArrayLike, shown: bool) -> None:
        numbers = self.checked(objects)
        if len(changed := numbers[self.shown[numbers] != shown]):
            self.shown[changed] = shown
            self._changes.record(changed, self.size, Change.MEMBERSHIP)

    def set_occluding(self, objects: ArrayLike, occluding: bool) -> None:
        numbers = self.checked(objects)
        if not isinstance(occluding, bool | np.bool_):
            raise InputError(f"occluding must be True or False, not {occluding!r:.40}")
        self.occluding[numbers] = occluding
        # No bounds have changed, so no object is listed.
        self._changes.record(numbers[:0], self.size)

    def move(self, numbers: I32, placement: Placement) -> None:
        self._place(numbers, placement)
        self._changes.record(numbers, self.size)

    def _place(self, numbers: I32, placement: Placement) -> None:
        given = placement._replace(matrices=read_only(placement.matrices))
        _scatter(read_only(numbers), given, self.matrices, self.centers, self.radii, self._reaches)

    def _find_membership(self) -> Membership:
        lists = self.vacant, ~(self.vacant | self.shown)
        removed, hidden = (read_only(mask.nonzero()[0].astype(np.int32)) for mask in lists)
        return Membership(self.size, removed, hidden)

    def _view(self) -> None:
        arrays = self._rows.arrays
        self.mesh_ids, self.matrices, self.centers, self.radii, self._reaches = arrays[:5]
        self.tints, self.vacant, self.shown, self.added, self.occluding = arrays[5:]
        self.objects = Objects(*map(read_only, (*arrays[:3], self._reaches)))


def check_names(names: Sequence[str] | None, count: int) -> None:
    if isinstance(names, str):
        raise InputError(f"names must be a list with a name for each object, not {names!r}")
    if names is not None and len(names) != count:
        raise InputError(f"there are {len(names)} names for {count} objects")


def tints_of(colors: ArrayLike | None, count: int) -> U8:
    """(count, 3) tints for linear `colors`, or white ones."""
    if colors is None:
        return np.full((count, 3), 255, np.uint8)
    linear = linear_colors(colors, "colors", (count, 3)).clip(0, 1)
    return np.asarray(np.rint(np.sqrt(linear) * 255), np.uint8)


@kernel
def _scatter(
    numbers: I32, given: Placement, matrices: F64, centers: F64, radii: F64, reaches: F64
) -> None:
    for k in range(len(numbers)):
        index = np.uint64(numbers[k])
        for row in range(3):
            for column in range(4):
                matrices[index, row, column] = given.matrices[k, row, column]
            centers[index, row] = given.centers[k, row]
        radii[index], reaches[index] = given.radii[k], given.radii[k] * (1 + SLACK)
