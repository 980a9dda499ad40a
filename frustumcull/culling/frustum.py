"""The planes of a view, and the tests of spheres and boxes against them.

Planes are taken from a matrix as in G. Gribb and K. Hartmann, "Fast Extraction of Viewing Frustum
Planes from the World-View-Projection Matrix", 2001.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from frustumcull.arrays import F64, U8, Triple, Vectors, column_matrices, real_array, regular
from frustumcull.errors import InputError
from frustumcull.geometry.bounds import box_arrays, sphere_arrays
from frustumcull.jit.kernels import inlined, kernel, wide
from frustumcull.jit.readonly import read_only

PLANE_NAMES = ("near", "far", "left", "right", "top", "bottom")
MAX_PLANES = 32

# Eight units in the last place: twice the worst rounding of a signed distance.
TOLERANCE = 2.0**-49

ClipDepth = Literal["-1..1", "0..1", "1..0"]
_Rows = Sequence[Sequence[float]]

_OPEN = (0.0, 0.0, 0.0, math.inf)
# Each plane as a combination of clip-space x, y, z and w.
_SIDES = [(1, 0, 0, 1), (-1, 0, 0, 1), (0, -1, 0, 1), (0, 1, 0, 1)]
_CLIP_PLANES = {
    "-1..1": np.array([(0, 0, 1, 1), (0, 0, -1, 1), *_SIDES], np.float64),
    "0..1": np.array([(0, 0, 1, 0), (0, 0, -1, 1), *_SIDES], np.float64),
    "1..0": np.array([(0, 0, -1, 1), (0, 0, 1, 0), *_SIDES], np.float64),
}


class Verdict(IntEnum):
    """Where a bound lies, relative to a frustum."""

    OUTSIDE = 0
    PARTIAL = 1
    INSIDE = 2


@dataclass(frozen=True, eq=False)
class Explanation:
    """Why one sphere got its verdict.

    `plane` names the first plane that the sphere is wholly outside, and is None if it is kept.
    `distances` is (P,): the centre's signed distances, in plane order.
    """

    verdict: Verdict
    plane: str | None
    distances: F64


class Frustum:
    """From 1 to 32 half-spaces. Six are near, far, left, right, top and bottom. It cannot be
    changed.

    `planes` is (P, 4): an inward normal `n` of any length and an offset `d`, with `n·p + d ≥ 0`
    inside. (0, 0, 0, inf) is a plane that culls nothing, such as an infinite far plane.

    Every test is conservative: touching counts as visible, and rounding errs towards keeping.
    """

    __slots__ = ("_padded", "_planes")

    def __init__(self, planes: ArrayLike) -> None:
        self._set(_plane_rows(planes), 0.0)

    @classmethod
    def from_matrix(
        cls, view_projection: ArrayLike, *, vectors: Vectors, depth: ClipDepth = "-1..1"
    ) -> "Frustum":
        """The volume that a (4, 4) matrix maps into clip space.

        `vectors` is "column" if the matrix is used as `M @ v`, and "row" for `v @ M`, as pyrr's
        are. `depth` is the clip depth from near to far: "1..0" is reversed Z.
        """
        matrix = column_matrices(view_projection, "view_projection", (4, 4), vectors)
        if not isinstance(depth, str) or depth not in _CLIP_PLANES:
            raise InputError(f'depth must be "-1..1", "0..1" or "1..0", not {depth!r}')
        rows = matrix.tolist()
        _check_volume(rows, -1 if depth == "-1..1" else 0)
        frustum = cls.__new__(cls)
        frustum._set(_CLIP_PLANES[depth].dot(matrix).tolist(), math.hypot(*rows[3][:3]))
        return frustum

    def _set(self, rows: _Rows, source: float, origin: Sequence[float] = (0.0, 0.0, 0.0)) -> None:
        """Normalise `rows` and pad them for rounding error. If their normals are differences of
        matrix rows, `source` is about the length of those rows, and otherwise it is 0."""
        planes, errors, offsets = [], [], []
        for name, (x, y, z, d) in zip(_names(len(rows)), rows, strict=True):
            length = math.hypot(x, y, z)
            if length > TOLERANCE * source and math.isfinite(offset := d / length):
                planes.append((x / length, y / length, z / length, offset))
                # A far plane is the small difference of two rows, which magnifies their rounding.
                errors.append(TOLERANCE * source / length if source > length else TOLERANCE)
                offsets.append(abs(offset))
            elif d == math.inf or (d > 0 and (length or source or name == "far")):
                planes.append(_OPEN)
                errors.append(TOLERANCE)
                offsets.append(0.0)
            else:
                which = f"the {name} plane" if name in PLANE_NAMES else name
                raise InputError(f"{which} has no normal, so the frustum has no volume")
        # An offset near zero still carries the rounding of the eye's position. At most three
        # planes meet at the origin, so the third largest offset shows how large that is.
        magnitude = sorted(offsets)[-3:][0]
        padded = [
            d + error * (abs(d) + magnitude)
            for (_, _, _, d), error in zip(planes, errors, strict=True)
        ]
        self._store(planes, padded, origin)

    def _store(self, planes: _Rows, padded_offsets: list[float], origin: Sequence[float]) -> None:
        """Store planes that are given relative to `origin`. This uses plain floats because it runs
        every frame, and NumPy's call overhead is larger than the arithmetic."""
        (u, v, w), slack = origin, TOLERANCE * math.hypot(*origin)
        exact: list[float] = []
        padded: list[float] = []
        for (x, y, z, d), wider in zip(planes, padded_offsets, strict=True):
            along = x * u + y * v + z * w
            exact += x, y, z, d - along
            padded += x, y, z, wider - (along - slack)
        both = np.array([*exact, *padded, *_OPEN * (-len(planes) % 6)]).reshape(-1, 4)
        both.setflags(write=False)
        self._planes, self._padded = both[: len(planes)], both[len(planes) :]

    @property
    def planes(self) -> F64:
        """(P, 4) float64, read-only: unit inward normals and offsets, in plane order."""
        return self._planes

    @property
    def names(self) -> tuple[str, ...]:
        """`PLANE_NAMES` if there are six planes, and otherwise "plane 0", "plane 1" and so on."""
        return _names(len(self._planes))

    @property
    def padded_planes(self) -> F64:
        """`planes`, each moved outwards by its own rounding error, and filled up to a multiple of
        six with planes that cull nothing. The tests use these."""
        return self._padded

    def __repr__(self) -> str:
        return f"Frustum({self._planes.tolist()})"

    def translated(self, offset: ArrayLike) -> "Frustum":
        """This frustum, moved by the (3,) `offset`.

        Far from the origin, building a frustum around the eye and then moving it is much more
        precise than putting the eye's position into the matrix.
        """
        moved, padded = Frustum.__new__(Frustum), self._padded[: len(self._planes), 3].tolist()
        moved._store(self._planes.tolist(), padded, real_array(offset, "offset", (3,)).tolist())
        return moved

    def signed_distances(self, points: ArrayLike) -> F64:
        """(..., P) distances of the (..., 3) `points` from the planes; positive is inside."""
        shape = regular(points, "points").shape
        checked = real_array(points, "points", (None, 3) if shape == (0,) else (*shape[:-1], 3))
        return np.asarray(checked @ self._planes[:, :3].T + self._planes[:, 3])

    def classify_spheres(self, centers: ArrayLike, radii: ArrayLike) -> U8:
        """(N,) `Verdict` values for (N, 3) `centers` and (N,) `radii`. A point has radius 0.

        A sphere is outside when some distance is < −r, and inside when all are ≥ r. One just off
        an edge or a corner may be called partial.
        """
        return sphere_verdicts(self._padded, *sphere_arrays(centers, radii))

    def classify_boxes(self, mins: ArrayLike, maxs: ArrayLike) -> U8:
        """(N,) `Verdict` values for axis-aligned boxes with (N, 3) corners `mins` and `maxs`.

        A box is outside when all its corners are outside one plane.
        """
        return box_verdicts(self._padded, *box_arrays(mins, maxs))

    def explain(self, center: ArrayLike, radius: float = 0.0) -> Explanation:
        """The verdict of `classify_spheres` on one sphere, and the reason for it."""
        point = real_array(center, "center", (3,))
        sphere = sphere_arrays(point[None], real_array(radius, "radius", ())[None])
        verdicts = [
            Verdict(sphere_verdicts(read_only(np.tile(plane, (6, 1))), *sphere)[0])
            for plane in self._padded[: len(self._planes)]
        ]
        verdict = min(verdicts)
        plane = self.names[verdicts.index(verdict)] if verdict is Verdict.OUTSIDE else None
        return Explanation(verdict, plane, self.signed_distances(point))


def frustum_around(eye: Sequence[float], planes: _Rows) -> Frustum:
    """`Frustum(planes).translated(eye)`, for plain floats that need no checking."""
    frustum = Frustum.__new__(Frustum)
    frustum._set(planes, 0.0, eye)
    return frustum


def planes_to_test(frustum: Frustum) -> F64:
    """The padded planes of an argument that should be a `Frustum`."""
    if not isinstance(frustum, Frustum):
        raise InputError(
            f"frustum must be a Frustum, not {type(frustum).__name__}; "
            "Frustum.from_matrix makes one from a matrix"
        )
    return frustum.padded_planes


def _names(count: int) -> tuple[str, ...]:
    return PLANE_NAMES if count == 6 else tuple(f"plane {p}" for p in range(count))


def _plane_rows(planes: ArrayLike) -> _Rows:
    """`planes` as lists of numbers, all finite but for offsets of +inf."""
    array = regular(planes, "planes").copy()
    unbounded = []
    if array.shape[1:] == (4,) and array.dtype.kind == "f":
        unbounded = [i for i, d in enumerate(array[:, 3].tolist()) if d == math.inf]
        for i in unbounded:
            array[i, 3] = 0
    rows: list[list[float]] = real_array(array, "planes", (None, 4)).tolist()
    if not 1 <= len(rows) <= MAX_PLANES:
        raise InputError(f"a frustum has from 1 to {MAX_PLANES} planes, not {len(rows)}")
    for i in unbounded:
        rows[i][3] = math.inf
    return rows


def _check_volume(rows: _Rows, lowest_depth: int) -> None:
    """Refuse a matrix that is singular, or that maps no point into the clip volume."""
    # Scaling a row changes no sign below, and keeps the products in range.
    lengths = [math.hypot(*row[:3]) or abs(row[3]) or 1.0 for row in rows]
    x, y, z, w = [[v / length for v in row] for row, length in zip(rows, lengths, strict=True)]
    # Over the determinant, these cofactors are the last row of the inverse.
    cofactors = _triple(z, y, w), _triple(x, z, w), _triple(y, x, w), _triple(x, y, z)
    terms = [row[3] * cofactor for row, cofactor in zip((x, y, z, w), cofactors, strict=True)]
    determinant = sum(terms)
    noise = TOLERANCE / 4
    if max(map(abs, cofactors)) <= noise or abs(determinant) <= noise * sum(map(abs, terms)):
        raise InputError("view_projection is singular, so it bounds no volume")
    # The volume is empty unless some corner of the clip cube comes from a point with w > 0.
    sign = math.copysign(lengths[3], determinant)
    a, b, c, d = [k * (sign / length) for k, length in zip(cofactors, lengths, strict=True)]
    if abs(a) + abs(b) + max(c, c * lowest_depth) + d <= 0:
        raise InputError("view_projection bounds no volume: it puts every point outside the view")


def _triple(a: Sequence[float], b: Sequence[float], c: Sequence[float]) -> float:
    return (
        a[0] * (b[1] * c[2] - b[2] * c[1])
        + a[1] * (b[2] * c[0] - b[0] * c[2])
        + a[2] * (b[0] * c[1] - b[1] * c[0])
    )


def sphere_verdicts(planes: F64, centers: F64, radii: F64) -> U8:
    """(N,) `Verdict` values against padded `planes`, for arrays from `sphere_arrays`."""
    # Six planes at a time, because the loop only vectorises when their number is a constant.
    verdicts = np.empty(len(radii), np.uint8)
    _classify_spheres(planes, centers.reshape(-1), radii, verdicts)
    if len(planes) > 6:
        np.minimum(verdicts, sphere_verdicts(planes[6:], centers, radii), out=verdicts)
    return verdicts


def box_verdicts(planes: F64, mins: F64, maxs: F64) -> U8:
    """(N,) `Verdict` values against padded `planes`, for arrays from `box_arrays`."""
    verdicts = np.empty(len(mins), np.uint8)
    _classify_boxes(planes, mins, maxs, verdicts)
    return verdicts


@inlined
def sphere_tolerance(x: float, y: float, z: float, radius: float) -> float:
    """What is added to each of a sphere's signed distances, for their rounding."""
    return TOLERANCE * (abs(x) + abs(y) + abs(z) + radius)


@inlined
def sphere_verdict(planes: F64, count: int, x: float, y: float, z: float, radius: float) -> int:
    """The `Verdict` value of one sphere against the first `count` padded `planes`, in a kernel."""
    nearest = math.inf
    for p in range(count):
        distance = planes[p, 0] * x + planes[p, 1] * y + planes[p, 2] * z + planes[p, 3]
        nearest = distance if distance < nearest else nearest
    nearest += sphere_tolerance(x, y, z, radius)
    return 2 - (nearest < radius) - (nearest < -radius)


@kernel
def _classify_spheres(planes: F64, centers: F64, radii: F64, verdicts: U8) -> None:
    # The centres come flat, because the loop only vectorises when their stride is a constant.
    for i in range(len(radii)):
        x, y, z = centers[3 * i], centers[3 * i + 1], centers[3 * i + 2]
        verdicts[i] = sphere_verdict(planes, wide(6), x, y, z, radii[i])


@inlined
def corner_verdict(planes: F64, low: Triple, high: Triple) -> int:
    """The `Verdict` value of one axis-aligned box against padded `planes`, in a kernel."""
    slack = 0.0
    for axis in range(3):
        slack += TOLERANCE * max(-low[axis], high[axis])
    outside = crossed = False
    for p in range(len(planes)):
        least = most = planes[p, 3] + slack
        for axis in range(3):
            a, b = planes[p, axis] * low[axis], planes[p, axis] * high[axis]
            least, most = least + min(a, b), most + max(a, b)
        outside |= most < 0
        crossed |= least < 0
    return 0 if outside else 2 - crossed


@kernel
def _classify_boxes(planes: F64, mins: F64, maxs: F64, verdicts: U8) -> None:
    for i in range(len(verdicts)):
        low, high = (mins[i, 0], mins[i, 1], mins[i, 2]), (maxs[i, 0], maxs[i, 1], maxs[i, 2])
        verdicts[i] = corner_verdict(planes, low, high)
