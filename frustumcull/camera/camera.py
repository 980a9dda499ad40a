"""A camera: where it stands, where it looks, and its lens."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from frustumcull.arrays import F64, Triple, real_array
from frustumcull.camera import transform
from frustumcull.culling.frustum import Frustum, frustum_around
from frustumcull.errors import InputError

# Shaders work in float32, so lengths and ratios must lie between this and its reciprocal.
_RANGE = 1e30
# When `clipped` has to move a plane, it puts far at this many times near.
_RATIO = 1000.0


def triple(values: ArrayLike, name: str = "point") -> Triple:
    """Three finite numbers, as a tuple of floats."""
    # Every frame makes a few cameras, and NumPy would take most of that time.
    given = values.tolist() if isinstance(values, np.ndarray) else values
    if isinstance(given, tuple | list) and len(given) == 3:
        x, y, z = cast(Triple, given)
        if type(x) is type(y) is type(z) is float and math.isfinite(x + y + z):
            return x, y, z
    x, y, z = real_array(values, name, (3,)).tolist()
    return x, y, z


def _check_range(value: float, name: str) -> float:
    """`value` as a float, if it is a positive number that a shader can hold and divide by."""
    # A plain float skips the conversion, because every frame checks its aspect ratio.
    number = value if type(value) is float else float(real_array(value, name, ()))
    if not 1 / _RANGE <= number <= _RANGE:
        raise InputError(
            f"{name} must be above 0, from {1 / _RANGE:g} to {_RANGE:g}, not {number:g}"
        )
    return number


class Fitted(float):
    """Marks a near or far distance as automatic: `Scene.fit` replaces it for each view.

    It is a float, so the camera works without fitting. Giving the camera a plain number in its
    place fixes that plane.
    """


# The projection seldom changes from one frame to the next, so it is cached.
@lru_cache(maxsize=16)
def _projection(fov: float, height: float | None, aspect: float, near: float, far: float) -> F64:
    if height is None:
        return transform.perspective(fov, aspect, near, far)
    return transform.orthographic(height, aspect, near, far)


@lru_cache(maxsize=16)
def _eye_planes(fov: float, height: float | None, aspect: float) -> F64:
    """Eye-space planes for near 1 and far 2. The side planes depend on neither distance, and would
    lose precision if they were taken from a matrix with a huge ratio of far to near."""
    return Frustum.from_matrix(_projection(fov, height, aspect, 1, 2), vectors="column").planes


@lru_cache(maxsize=8)
def _rotation(forward: Triple, up: Triple) -> F64:
    """Fitting a camera's planes makes several copies of it, which all share this."""
    return transform.look_along(np.array(forward), np.array(up))


@dataclass(frozen=True)
class Camera:
    """An immutable camera in world space; `dataclasses.replace` gives a changed one.

    `fov` is vertical, in degrees. With `ortho_height`, the camera is orthographic and sees that
    many units from bottom to top. The aspect ratio comes from whatever it is drawn into.
    """

    eye: Triple
    target: Triple
    fov: float = 60.0
    near: float = 0.1
    far: float = 1000.0
    ortho_height: float | None = None
    up: Triple = (0.0, 1.0, 0.0)

    def __post_init__(self) -> None:
        for name in ("eye", "target", "up"):
            object.__setattr__(self, name, triple(getattr(self, name), name))
        for name in ("fov", "near", "far"):
            value = getattr(self, name)
            if not (type(value) in (float, Fitted) and math.isfinite(value)):
                object.__setattr__(self, name, float(real_array(value, name, ())))
        if not 0 < math.dist(self.eye, self.target) < math.inf:
            raise InputError("the camera's eye and target must be two different points")
        if max(map(abs, self.eye)) > _RANGE:
            raise InputError(f"a coordinate of the camera's eye is past the limit of {_RANGE:g}")
        if not 1 / _RANGE <= self.fov < 180:
            raise InputError(f"fov must be between 0 and 180 degrees, not {self.fov:g}")
        if not 0 < self.near < self.far:
            raise InputError(
                f"near must be above 0 and below far, but near is {self.near:g} "
                f"and far is {self.far:g}"
            )
        if self.near < 1 / _RANGE or self.far > _RANGE:
            raise InputError(f"near and far must be from {1 / _RANGE:g} to {_RANGE:g}")
        if self.ortho_height is not None:
            height = _check_range(self.ortho_height, "the orthographic height")
            object.__setattr__(self, "ortho_height", height)

    def moved(self, eye: ArrayLike, target: ArrayLike) -> "Camera":
        """The same lens, somewhere else."""
        return replace(self, eye=triple(eye, "eye"), target=triple(target, "target"))

    def fitting(self) -> "Camera":
        """The same camera, with near and far left to follow whatever is in view."""
        return replace(self, near=Fitted(self.near), far=Fitted(self.far))

    @property
    def fitted(self) -> tuple[str, ...]:
        """Which of "near" and "far" follow whatever is in view."""
        return tuple(name for name in ("near", "far") if isinstance(getattr(self, name), Fitted))

    def clipped(self, near: float | None = None, far: float | None = None) -> "Camera":
        """The same camera with those planes fixed. A plane that is not given is moved if that is
        needed to keep near below far."""
        if near is None:
            near = self.near if far is None or self.near < far else type(self.near)(far / _RATIO)
        if far is None:
            far = self.far if near < self.far else type(self.far)(near * _RATIO)
        return replace(self, near=near, far=far)

    @cached_property
    def rotation(self) -> F64:
        """The (4, 4) view matrix for points given relative to the eye.

        Its first three rows are the camera's right, up and backward directions.
        """
        length = math.dist(self.eye, self.target)
        x, y, z = [(to - at) / length for to, at in zip(self.target, self.eye, strict=True)]
        # Looking straight along `up` leaves the roll undefined, so fall back to another up vector.
        for a, b, c in (self.up, (0.0, 0.0, -1.0), (0.0, 1.0, 0.0)):
            if abs(a * x + b * y + c * z) < (1 - 1e-12) * math.hypot(a, b, c):
                break
        longest = max(abs(a), abs(b), abs(c))
        return _rotation((x, y, z), (a / longest, b / longest, c / longest)).copy()

    @property
    def forward(self) -> F64:
        """The unit vector along which the camera looks."""
        return -self.rotation[2, :3]

    def view(self) -> F64:
        """The (4, 4) world-to-eye matrix, for column vectors."""
        view = self.rotation.copy()
        view[:3, 3] = -view[:3, :3] @ self.eye
        return view

    def projection(self, aspect: float) -> F64:
        """The (4, 4) eye-to-clip matrix, for column vectors."""
        aspect = _check_range(aspect, "aspect")
        return _projection(self.fov, self.ortho_height, aspect, self.near, self.far).copy()

    def relative_planes(self, aspect: float) -> F64:
        """The (6, 4) planes of the projection, for points given relative to the eye."""
        aspect = _check_range(aspect, "aspect")
        planes = _eye_planes(self.fov, self.ortho_height, aspect) @ self.rotation
        planes[:2, 3] = -self.near, self.far
        return planes

    def frustum(self, aspect: float) -> Frustum:
        """The six planes in world space."""
        return frustum_around(self.eye, self.relative_planes(aspect).tolist())

    def half_height(self, distance: float) -> float:
        """Half the height of the view, `distance` in front of the eye."""
        if self.ortho_height is None:
            return distance * math.tan(math.radians(self.fov) / 2)
        return self.ortho_height / 2

    def corners(self, aspect: float) -> F64:
        """(8, 3) world-space corners: near then far, each anticlockwise from the bottom left."""
        aspect = _check_range(aspect, "aspect")
        local = [
            (x * aspect * self.half_height(distance), y * self.half_height(distance), -distance)
            for distance in (self.near, self.far)
            for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))
        ]
        return np.asarray(np.array(local) @ self.rotation[:3, :3] + self.eye)
