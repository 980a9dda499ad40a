"""One camera at one picture size: what the shaders draw with, and what the cullers test against."""

import math
import operator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from frustumcull.arrays import F64, Triple, Vectors, real_array
from frustumcull.camera.camera import Camera
from frustumcull.camera.intrinsics import matrices_from_intrinsics
from frustumcull.camera.matrices import FLOAT32_TOLERANCE, relative_to_eye
from frustumcull.culling.frustum import ClipDepth, Frustum, frustum_around
from frustumcull.culling.occlusion.occludees import CullParameters
from frustumcull.culling.occlusion.pyramid import ROUNDING
from frustumcull.culling.occlusion.rasterizer import NO_CUTAWAY, WindowPlane
from frustumcull.errors import InputError
from frustumcull.jit.readonly import read_only
from frustumcull.limits import MAX_IMAGE_SIDE

Size = tuple[int, int]

# This fraction of the depth range is left unused, so that nothing, however far away, rounds to the
# depth of an empty pixel and is lost.
_DEPTH_RESERVE = 2.0**-21


@lru_cache(maxsize=16)
def _to_window(width: int, height: int) -> F64:
    """(4, 4), from clip space."""
    x, y = width / 2, height / 2
    return np.array([(x, 0, 0, x), (0, y, 0, y), (0, 0, 0.5, 0.5), (0, 0, 0, 1)])


def check_size(size: Size, longest: int = MAX_IMAGE_SIDE) -> Size:
    """`size` as a tuple of ints, if it is any pair of whole numbers that a picture can have."""
    with suppress(TypeError, ValueError):
        width, height = size
        if 1 <= width <= longest and 1 <= height <= longest and not (width % 1 or height % 1):
            return int(width), int(height)
    raise InputError(f"a picture's size must be two whole numbers from 1 to {longest}, not {size}")


@dataclass(frozen=True, eq=False, init=False, repr=False)
class View:
    """An immutable view, of `size` pixels. `camera` is None if it was made from matrices.

    Matrices and planes here take points relative to `eye`, which keeps them precise far from the
    origin. `near` and `far` are distances along `forward`, and `far` may be infinite. If the near
    plane is oblique, `near` is its distance from the eye, and `far` is infinite.
    """

    camera: Camera | None
    size: Size
    eye: F64  # (3,)
    forward: F64  # (3,), of length 1
    perspective: bool
    near: float
    far: float
    relative_planes: F64  # (6, 4)
    # (4, 4), to OpenGL's clip space as the camera defines it. In perspective, w is the depth.
    relative_matrix: F64
    reversed_depth: bool = False  # whether the caller's own depth buffer has 1 at the near plane
    multisampled: bool = False  # whether a pixel may be sampled anywhere, not only at its centre
    moved_from: "View | None" = None  # the view that `moved_to` made this one from
    cutaway: WindowPlane = NO_CUTAWAY  # the plane that was given to `cut`, in the space of `window`

    def __init__(self, camera: Camera, size: Size, *, multisampled: bool = False) -> None:
        if not isinstance(camera, Camera):
            raise InputError(f"camera must be a Camera, not {type(camera).__name__}")
        width, height = size = check_size(size)
        matrix = camera.projection(width / height).dot(camera.rotation)
        self._set(
            camera, size, np.array(camera.eye), matrix, camera.relative_planes(width / height)
        )
        vars(self)["multisampled"] = bool(multisampled)

    @classmethod
    def from_matrices(
        cls,
        view_matrix: ArrayLike,
        projection: ArrayLike,
        *,
        vectors: Vectors,
        size: Size,
        depth: ClipDepth = "-1..1",
        multisampled: bool = False,
    ) -> "View":
        """The view of any affine `view_matrix`, and any perspective or orthographic `projection`.

        `vectors` and `depth` are as in `Frustum.from_matrix`. The projection may be off-centre,
        infinite or oblique, and either matrix may mirror. If the view is `multisampled`, occlusion
        culling drops nothing that could cover any point of any pixel.
        """
        eye, matrix, planes = relative_to_eye(view_matrix, projection, vectors, depth)
        view = cls.__new__(cls)
        view._set(None, check_size(size), eye, matrix, planes)
        vars(view).update(reversed_depth=depth == "1..0", multisampled=bool(multisampled))
        return view

    @classmethod
    def from_intrinsics(
        cls,
        K: ArrayLike,
        R: ArrayLike,
        t: ArrayLike,
        *,
        size: Size,
        near: float = 1e-3,
        far: float = math.inf,
    ) -> "View":
        """The view of a pinhole camera that shows a world point `p` at the pixel `K @ (R @ p + t)`.

        As in OpenCV, x runs right, y down and z forwards, and (0, 0) is the middle of the top left
        pixel.
        """
        size = check_size(size)
        matrices = matrices_from_intrinsics(K, R, t, size, near, far)
        return cls.from_matrices(*matrices, vectors="column", size=size)

    def moved_to(self, eye: Triple) -> "View":
        """This view from another eye, with no camera. It is quick, because it shares the matrices
        and planes that are relative to the eye."""
        view, position = View.__new__(View), np.array(eye)
        position.setflags(write=False)
        shared = {name: getattr(self, name) for name in _SAME_FROM_ANY_EYE}
        vars(view).update(shared, camera=None, eye=position, moved_from=self.moved_from or self)
        return view

    def _set(self, camera: Camera | None, size: Size, eye: F64, matrix: F64, planes: F64) -> None:
        (*normal, near), (x, y, z, far) = planes[:2].tolist()
        perspective = any(forward := matrix[3, :3].tolist())
        u, v, w = forward = forward if perspective else normal
        # Float32 can leave an infinite far plane slightly beyond infinity, which flips its normal.
        if x * u + y * v + z * w > 1 - FLOAT32_TOLERANCE:
            planes[1] = 0, 0, 0, (far := math.inf)
        oblique = max(map(abs, map(operator.sub, normal, forward))) > FLOAT32_TOLERANCE
        axis = np.array(forward)
        for array in (eye, axis, planes, matrix):
            array.setflags(write=False)
        vars(self).update(
            camera=camera,
            size=size,
            eye=eye,
            forward=axis,
            perspective=perspective,
            near=-near,
            far=math.inf if oblique else far,
            relative_planes=planes,
            relative_matrix=matrix,
        )

    def __repr__(self) -> str:
        return f"View(eye={self.eye.tolist()}, forward={self.forward.tolist()}, size={self.size})"

    def cut(self, plane: ArrayLike) -> "View":
        """This view with any world-space `plane` in place of its far one, to paint a cutaway.

        What is kept has `plane · (x, y, z, 1) ≥ 0`, and is nearer than twice `far`.
        """
        given = real_array(plane, "plane", (4,))
        if not (length := math.hypot(*given[:3])):
            raise InputError("a plane needs a normal other than (0, 0, 0)")
        planes = self.relative_planes.copy()
        planes[1] = np.append(given[:3], given @ (*self.eye, 1)) / length
        view = View.__new__(View)
        vars(view).update({name: getattr(self, name) for name in View.__annotations__})
        cutaway = tuple(np.linalg.solve(self.window.T, planes[1]).tolist())
        vars(view).update(relative_planes=read_only(planes), to_clip=self.to_clip, cutaway=cutaway)
        vars(view)["moved_from"] = None
        return view

    @property
    def aspect(self) -> float:
        return self.size[0] / self.size[1]

    @property
    def sample_reach(self) -> float:
        """How far a sample may be from its pixel's centre along each axis, in pixels."""
        return 0.5 if self.multisampled else 0.0

    @cached_property
    def frustum(self) -> Frustum:
        """The six planes in world space."""
        return frustum_around(self.eye.tolist(), self.relative_planes.tolist())

    @cached_property
    def focal_length(self) -> float:
        """The most pixels that a unit step across the view moves by, at depth 1."""
        rows = self.window[:2, :3]
        if self.perspective:
            rows = rows - np.outer(rows @ self.forward, self.forward)
        return float(np.linalg.norm(rows, 2))

    @cached_property
    def slant(self) -> float:
        """The greatest length of a ray in the picture per unit of depth. In perspective, that is
        1/cos of the largest angle from the view's axis."""
        return self._corner_distance if self.perspective else math.hypot(*self._unprojection[0][2])

    @cached_property
    def _corner_distance(self) -> float:
        """The length of the longest corner ray per unit of depth. In an orthographic view, the
        distance from the eye to the farthest corner ray's origin."""
        (a, b, c), (d, e, f), ahead = self._unprojection[0]
        g, h, i = ahead if self.perspective else (0.0, 0.0, 0.0)
        x, y = self.relative_matrix[:2, 3].tolist()
        corners = (-1 - x, -1 - y), (1 - x, -1 - y), (1 - x, 1 - y), (-1 - x, 1 - y)
        rays = [
            math.hypot(u * a + v * d + g, u * b + v * e + h, u * c + v * f + i) for u, v in corners
        ]
        return max(rays)

    @cached_property
    def mirrored(self) -> bool:
        """Whether the picture is a mirror image, so that front faces wind clockwise in it."""
        return self._unprojection[1] > 0

    def project(self, points: ArrayLike) -> F64:
        """(K, 2) pixels, from the top left, of (K, 3) points. Infinite for any behind the eye."""
        relative = real_array(points, "points", (None, 3)) - self.eye
        clip = relative @ self.relative_matrix[:, :3].T + self.relative_matrix[:, 3]
        depths = (relative @ self.forward)[:, None]
        ahead = depths > 0 if self.perspective else depths >= min(self.near, 0)
        flat = clip[:, :2] / np.where(ahead, clip[:, 3:], 1)
        return np.where(ahead, (flat * (1, -1) + 1) / 2 * self.size, np.inf)

    def ray(self, x: float, y: float) -> tuple[F64, F64]:
        """The ray through a point of the picture: its origin at depth 0, and its step per unit of
        depth. The middle of the top left pixel is (0.5, 0.5)."""
        x, y = real_array((x, y), "x and y", (2,)).tolist()
        place = np.array([[2 * x / self.size[0] - 1, 1 - 2 * y / self.size[1]]])
        starts, steps = self.relative_rays(place)
        return self.eye + starts[0], steps[0]

    def relative_rays(self, places: F64) -> tuple[F64, F64]:
        """As `ray`, relative to the eye, for (K, 2) places from −1 to 1 with y upwards."""
        steps = np.array(self._unprojection[0])
        across = (places - self.relative_matrix[:2, 3]) @ steps[:2]
        if self.perspective:
            return np.zeros(across.shape), across + steps[2]
        return across, np.broadcast_to(steps[2], across.shape)

    @property
    def picture_axes(self) -> tuple[Triple, Triple, Triple, Triple]:
        """The start, relative to the eye, and the step of the ray through the picture's middle.
        Then how its step changes towards the right edge and towards the top. In an orthographic
        view those two are how its start changes."""
        (a, b, c), (d, e, f), ahead = self._unprojection[0]
        x, y = self.relative_matrix[:2, 3].tolist()
        start = -a * x - d * y, -b * x - e * y, -c * x - f * y
        return start, ahead, (a, b, c), (d, e, f)

    @cached_property
    def _unprojection(self) -> tuple[tuple[Triple, Triple, Triple], float]:
        """The columns of the inverse, and the determinant, of the 3×3 matrix that gives clip-space
        x, y and the depth. It uses plain floats, since NumPy's call overhead is larger than the
        arithmetic."""
        (a, b, c, _), (d, e, f, _), _, _ = self.relative_matrix.tolist()
        g, h, i = self.forward.tolist()
        x, y, z = e * i - f * h, f * g - d * i, d * h - e * g
        determinant = a * x + b * y + c * z
        k = 1 / determinant
        return (
            (k * x, k * y, k * z),
            (k * (c * h - b * i), k * (a * i - c * g), k * (b * g - a * h)),
            (k * (b * f - c * e), k * (c * d - a * f), k * (a * e - b * d)),
        ), determinant

    @cached_property
    def eye_space(self) -> tuple[F64, F64]:
        """(3, 4), from a world-space point to clip space's x and y and the depth negated; and the
        (6, 4) planes in that space, with an infinite one made finite."""
        rows = np.array([*self.relative_matrix[:2], (*-self.forward, 0), (0, 0, 0, 1)])
        planes = np.minimum(self.relative_planes, 1e40) @ np.linalg.inv(rows)
        rows[:, 3] -= rows[:, :3] @ self.eye
        return rows[:3], planes

    @cached_property
    def to_clip(self) -> F64:
        """(4, 4): `relative_matrix` with the depth that the renderer uses, from −w at near.

        Clipping at z = w would misplace the far plane by about 2⁻²³·far²/near, which is several
        units at everyday settings. So this reaches twice as far as the camera does, and the shader
        clips at the true far plane with a clip distance, whose error is a few times 2⁻²³·far.
        """
        across, upward, z, w = self.relative_matrix.tolist()
        near, far, (depth_row, beyond) = self.near, self.far, self.relative_planes[:2].tolist()
        if not self.perspective:
            scale = 2 / (far + max(far, far - near) - near)
        elif far == math.inf and beyond[3] < math.inf:
            scale, depth_row = 0.5, list(map(operator.add, z, w))
        else:
            scale = 2 / (1 - near / (2 * far))
        z = [
            (1 - _DEPTH_RESERVE) * (scale * up) - last
            for up, last in zip(depth_row, w, strict=True)
        ]
        return np.array([*across, *upward, *z, *w]).reshape(4, 4)

    @cached_property
    def window(self) -> F64:
        """(4, 4): to (x·w, y·w, depth·w, w), with x and y in pixels from the bottom left, and depth
        from 0 at the near plane towards 1. This is the project's one convention for depth."""
        return np.asarray(_to_window(*self.size).dot(self.to_clip))

    def distances(self, depths: F64) -> F64:
        """How far along `forward` each of a (rows, columns) image of `window` depths lies, which
        covers the picture from the bottom row up. Infinite where the depth is 1."""
        linear, factor = self._depth_terms(*depths.shape)
        if self.perspective:
            distances = -factor / np.maximum(linear - depths, 1e-300)
        else:
            distances = (depths - linear) / factor
        return np.where(depths < 1, distances, np.inf)

    def depths(self, distances: F64) -> F64:
        """The inverse of `distances`, for finite ones."""
        linear, factor = self._depth_terms(*distances.shape)
        return linear + (factor / distances if self.perspective else factor * distances)

    def _depth_terms(self, rows: int, columns: int) -> tuple[F64, float]:
        """Depth is a term that is linear in the place in the picture, plus a multiple of the
        distance or, in perspective, of its reciprocal."""
        x, y = ((np.arange(n) + 0.5) * 2 / n - 1 for n in (columns, rows))
        across, upward, ahead = np.dot(self._unprojection[0], self.window[2, :3])
        shift_x, shift_y = self.relative_matrix[:2, 3]
        tilt = (x - shift_x) * across + ((y - shift_y) * upward)[:, None]
        constant = self.window[2, 3]
        return (tilt + ahead, constant) if self.perspective else (tilt + constant, ahead)

    @cached_property
    def padded_frustum(self) -> Frustum:
        """`frustum`, widened by as much as the shader's float32 can err. Whatever is outside it
        cannot reach a pixel."""
        near, far, *sides = planes = self.relative_planes.tolist()
        eye, slant = self.eye.tolist(), self.slant
        width = 0.0 if self.perspective else self._corner_distance
        # A vertex's error grows with its distance, so the side planes are tilted outwards. The part
        # that grows with the size of its object is in that object's own bounds: see `SLACK`.
        if self.perspective and self.far == math.inf:
            sides += [plane for plane in (near, far) if plane[3] < math.inf]
        elif self.cutaway is not NO_CUTAWAY:
            sides.append(far)
        x, y, z = [2 * ROUNDING * slant * ahead for ahead in self.forward.tolist()]
        for plane in sides:
            plane[:3] = plane[0] + x, plane[1] + y, plane[2] + z
        step = 2 * abs(self.near) * slant + width + ROUNDING * math.hypot(*eye)
        for plane in planes:
            plane[3] += 2 * ROUNDING * step
        far[3] += 2 * ROUNDING * (2 * abs(far[3]) * slant + width)
        if not self.perspective:
            near[3] += 4 * ROUNDING * (abs(self.far) + abs(self.near))
        return frustum_around(eye, planes)

    def cull_parameters(self, split_above: F64) -> CullParameters:
        """This view as the occlusion test needs it."""
        planes = self.padded_frustum.padded_planes
        return CullParameters.of(planes, self.window, self.eye, split_above)


_SAME_FROM_ANY_EYE = (*View.__annotations__, "to_clip", "window", "slant", "mirrored")
_SAME_FROM_ANY_EYE += ("_unprojection", "_corner_distance")


def require_view(view: View) -> View:
    if not isinstance(view, View):
        raise InputError(f"view must be a View, as in View(camera, size), not {view!r:.40}")
    return view
