"""A view and a sky, as the shaders read them."""

import math
import operator
from functools import lru_cache
from struct import Struct

from frustumcull.camera.view import View
from frustumcull.culling.occlusion.pyramid import ROUNDING
from frustumcull.render.layout import FOG_DEPTH, VIEW, packed
from frustumcull.scene.material import Sky

_LIGHTS = ("sun_direction", "sunlight", "light_from_above", "light_from_below")
# Stands for infinity in a shader, and leaves room to interpolate it.
_FARTHEST = 1e30
# The block holds the eye as the sum of two such vectors, from this offset.
_VECTOR, _EYE = Struct("3f4x"), VIEW.fields["eye_high"][1]  # type: ignore[index]


@lru_cache(maxsize=4)
def _sky_members(sky: Sky) -> dict[str, tuple[float, ...]]:
    """The sky's colours and light, which seldom change, each four wide."""
    values = {name: value for name, value in vars(sky).items() if isinstance(value, tuple)}
    length = math.hypot(*sky.sun_direction) or 1
    values["sun_direction"] = tuple(along / length for along in sky.sun_direction)
    return {name: (*value, 0) for name, value in values.items()}


def light_defines(sky: Sky) -> tuple[str, ...]:
    """The sky's light as constants, which mesh.frag then uses in place of the view's."""
    return tuple(f"{name.upper()} vec3{_sky_members(sky)[name][:3]}" for name in _LIGHTS)


def fog_depth(view: View, sky: Sky) -> float:
    """A depth just in front of all fog, in the shaders' clip space, where it is reversed."""
    if sky.fog is None:
        return -1.0
    if view.far == math.inf:
        return 1.0
    distance = min((1 - FOG_DEPTH) * sky.fog, 2 * view.far)
    x, y, z = [distance * ahead for ahead in view.forward.tolist()]
    depth, w = [a * x + b * y + c * z + d for a, b, c, d in view.to_clip.tolist()[2:]]
    return min(max(4 * ROUNDING - depth / w, -1.0), 1.0)


def view_block(view: View, sky: Sky) -> bytes:
    """The contents of the `View` block."""
    block, eye = _block_at_origin(view.moved_from or view, sky), view.eye.tolist()
    high = _VECTOR.pack(*eye)
    low = _VECTOR.pack(*map(operator.sub, eye, _VECTOR.unpack(high)))
    return block[:_EYE] + high + low + block[_EYE + 2 * _VECTOR.size :]


@lru_cache(maxsize=8)
def _block_at_origin(view: View, sky: Sky) -> bytes:
    """The block without the eye. A shadow cascade moves in every frame, but keeps all of this."""
    x, y, (a, b, c, d), w = view.to_clip.tolist()
    _, middle, across, upward = view.picture_axes
    if not view.perspective:  # Every ray has the same step.
        across = upward = (0.0, 0.0, 0.0)
    near, far = abs(view.near), abs(view.far if view.far < math.inf else 1e6 * view.near)
    scale = 1e3 / (math.sqrt(near * far) or max(near, far))
    members = {
        "to_clip": (*x, *y, -a, -b, -c, -d, *w),
        "eye_high": (0, 0, 0, 0),
        "eye_low": (0, 0, 0, 0),
        "far_plane": finite_planes(view)[4:8],
        "forward": (*view.forward.tolist(), 0),
        "middle": (*middle, 0),
        "across": (*across, 0),
        "upward": (*upward, 0),
        "fog_density": (1 / sky.fog if sky.fog else 0,),
        "orthographic": (not view.perspective,),
        "position_scale": (scale,),
        "eye_light_falloff": (min(1 / (scale * (sky.eye_light or math.inf)), _FARTHEST),),
    }
    return packed(VIEW, members | _sky_members(sky))


def finite_planes(view: View) -> list[float]:
    """The 24 numbers of its `relative_planes`. Only the far plane can be infinite."""
    planes: list[float] = view.relative_planes.ravel().tolist()
    planes[7] = min(planes[7], _FARTHEST)
    return planes
