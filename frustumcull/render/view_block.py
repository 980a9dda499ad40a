"""A view and a sky, as the shaders read them."""

import math
from functools import lru_cache

import numpy as np

from frustumcull.arrays import F64
from frustumcull.culling.pyramid import ROUNDING
from frustumcull.render.layout import FOG_DEPTH, VIEW
from frustumcull.scene.material import Sky
from frustumcull.scene.view import View

_REVERSE_DEPTH = np.array([[1], [1], [-1], [1]])
_LIGHTS = ("sun_direction", "sunlight", "light_from_above", "light_from_below")
# Stands for infinity in a shader, and leaves room to interpolate it.
_FARTHEST = 1e30


def _sky_values(sky: Sky) -> dict[str, F64]:
    values = {
        name: np.array(value) for name, value in vars(sky).items() if isinstance(value, tuple)
    }
    values["sun_direction"] /= math.hypot(*sky.sun_direction) or 1
    return values


@lru_cache(maxsize=4)
def _sky_block(sky: Sky) -> bytes:
    """A `View` block with only the sky's colours and light, which seldom change."""
    block = np.zeros((), VIEW)
    for name, value in _sky_values(sky).items():
        block[name][:3] = value
    return block.tobytes()


def light_defines(sky: Sky) -> tuple[str, ...]:
    """The sky's light as constants, which mesh.frag then uses in place of the view's."""
    values = _sky_values(sky)
    return tuple(f"{name.upper()} vec3{tuple(values[name].tolist())}" for name in _LIGHTS)


def fog_depth(view: View, sky: Sky) -> float:
    """A depth just in front of all fog, in the shaders' clip space, where it is reversed."""
    if sky.fog is None:
        return -1.0
    if view.far == math.inf:
        return 1.0
    distance = min((1 - FOG_DEPTH) * sky.fog, 2 * view.far)
    z, w = view.to_clip[2:].dot([*(view.forward * distance).tolist(), 1.0]).tolist()
    return min(max(4 * ROUNDING - float(z / w), -1.0), 1.0)


def view_block(view: View, sky: Sky) -> bytes:
    """The contents of the `View` block."""
    block = np.ndarray((), VIEW, bytearray(_sky_block(sky)))
    block["to_clip"] = view.to_clip * _REVERSE_DEPTH
    block["eye_high"][:3] = high = view.eye.astype(np.float32)
    block["eye_low"][:3] = view.eye - high
    block["far_plane"] = np.minimum(view.relative_planes[1], _FARTHEST)
    block["forward"][:3] = view.forward
    block["middle"][:3], block["across"][:3], block["upward"][:3] = view.ray_steps
    near, far = abs(view.near), abs(view.far if view.far < math.inf else 1e6 * view.near)
    block["fog_density"] = 1 / sky.fog if sky.fog else 0
    block["orthographic"] = not view.perspective
    block["position_scale"] = scale = 1e3 / (math.sqrt(near * far) or max(near, far))
    block["eye_light_falloff"] = min(1 / (scale * (sky.eye_light or math.inf)), _FARTHEST)
    return block.tobytes()
