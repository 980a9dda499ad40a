"""One camera at one picture size: what the shaders draw with, and what the cullers test against."""

import math

import numpy as np

from frustumcull.arrays import F64
from frustumcull.culling.frustum import Frustum
from frustumcull.culling.pyramid import ROUNDING
from frustumcull.render.layout import FOG_DEPTH, VIEW
from frustumcull.scene.camera import Camera
from frustumcull.scene.material import Sky
from frustumcull.scene.scene import Scene

# This share of the depth range is left unused, so that nothing, however far away, rounds to the
# depth of an empty pixel and is lost.
_DEPTH_RESERVE = 2.0**-21
_REVERSE_DEPTH = np.array([[1], [1], [-1], [1]])
_LIGHTS = ("sun_direction", "sunlight", "light_from_above", "light_from_below")


def _sky_values(sky: Sky) -> dict[str, F64]:
    values = {name: np.array(value, np.float64) for name, value in vars(sky).items()}
    del values["fog"]
    values["sun_direction"] /= math.hypot(*sky.sun_direction) or 1
    return values


def light_defines(sky: Sky) -> tuple[str, ...]:
    """The sky's light as constants, which mesh.frag then uses in place of the view's."""
    values = _sky_values(sky)
    return tuple(f"{name.upper()} vec3{tuple(values[name].tolist())}" for name in _LIGHTS)


class View:
    """`frustum` is the camera's, widened by as much as the shader's float32 can err.

    Clipping at z = w would misplace the far plane by about 2⁻²³·far²/near, which is several units
    at everyday settings. So the projection reaches twice as far as the camera does, and the shader
    cuts at the true far plane with a clip distance, whose error is a few times 2⁻²³·far.
    """

    def __init__(
        self, scene: Scene, camera: Camera, size: tuple[int, int], *, sky: Sky | None = None
    ) -> None:
        self.aspect = size[0] / size[1]
        camera = scene.fit(camera, self.aspect)
        self.scene, self.camera, self.size = scene, camera, size
        self.sky = sky or scene.sky
        self.eye = np.array(camera.eye)
        projection = camera.projection(self.aspect, far=2 * camera.far)
        projection[2] = (1 - _DEPTH_RESERVE) * projection[2] - _DEPTH_RESERVE * projection[3]
        # Like the planes below, this matrix takes points relative to the eye.
        self.to_clip = projection @ camera.rotation
        self.relative_planes = self._padded_planes()
        self.frustum = Frustum(self.relative_planes).translated(self.eye)

    @property
    def window(self) -> F64:
        """(4, 4): from a point relative to the eye to (x·w, y·w, depth·w, w), x and y in pixels."""
        window = self.to_clip.copy()
        window[:3] = (window[:3] + window[3]) * np.array([[*self.size, 1]]).T / 2
        return window

    @property
    def fog_depth(self) -> float:
        """A depth just in front of all fog, in the shaders' clip space, where it is reversed."""
        start = min((1 - FOG_DEPTH) * (self.sky.fog or math.inf), 2 * self.camera.far)
        point = self.to_clip @ (*self.camera.forward * start, 1)
        return min(4 * ROUNDING - float(point[2] / point[3]), 1.0) if self.sky.fog else -1.0

    def _padded_planes(self) -> F64:
        camera = self.camera
        planes = camera.relative_planes(self.aspect)
        # A vertex's error grows with its distance, so the sides lean out. The part that grows with
        # the size of its object is in that object's own bounds: see `SLACK`.
        corner = camera.half_height(camera.far) * math.hypot(1, self.aspect)
        planes[2:, :3] += 2 * ROUNDING * camera.forward * math.hypot(1, corner / camera.far)
        step = camera.near + camera.half_height(camera.near)
        planes[:, 3] += 2 * ROUNDING * (step + ROUNDING * math.hypot(*camera.eye))
        planes[1, 3] += 2 * ROUNDING * (camera.far + corner)
        if camera.ortho_height is not None:
            planes[0, 3] += 4 * ROUNDING * camera.far
        return planes

    def uniforms(self, *, fog: bool = True) -> bytes:
        """The contents of the `View` block."""
        camera = self.camera
        block = np.zeros((), VIEW)
        block["to_clip"] = self.to_clip * _REVERSE_DEPTH
        block["eye_high"][:3] = self.eye
        block["eye_low"][:3] = self.eye - block["eye_high"][:3]
        block["forward"] = (*camera.forward, camera.far)
        parallel = camera.ortho_height is not None
        slope = 0.0 if parallel else camera.half_height(1)
        block["across"] = camera.rotation[0] * slope * self.aspect
        block["upward"] = camera.rotation[1] * slope
        for name, value in _sky_values(self.sky).items():
            block[name][:3] = value
        middle = math.sqrt(camera.near * camera.far)
        density = 1 / self.sky.fog if fog and self.sky.fog else 0
        block["fog"][:3] = density, parallel, 1e3 / middle
        return block.tobytes()
