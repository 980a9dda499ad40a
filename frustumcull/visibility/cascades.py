"""The sun's views of a scene: one for each slice of a camera's depth, the nearest the finest.

Each is a square around its slice's sphere, which is as large whichever way the camera turns, and
moves by whole texels. So a shadow's edge stays still (M. Valient, "Stable Rendering of Cascaded
Shadow Maps", 2008). No cascade depends on the mode of culling.
"""

import math
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64
from frustumcull.scene.material import Sky
from frustumcull.scene.shadow_extent import ShadowExtent
from frustumcull.scene.view import View

MAX_CASCADES = 4
# A point's shade comes from texels up to this many away: 2.6 for the step off its surface, 2.5 for
# the filter, and the rest for rounding. See shadow.glsl.
FILTER_REACH = 6
# Pixels pass over to the next cascade while their distance grows by this factor, so no seam shows.
OVERLAP = 1.15

# Each slice ends this many times as far away as the last, so four span 64 to 1.
_RATIO = 4
# In a vast scene the ratio grows, until the first slice is this many typical objects' radii deep.
_FIRST_RADII = 16
# A cascade is not worth drawing unless it is this many times finer than the next.
_FINER = 1.5
# Nor is one that ends within this many times the near plane's distance, where little is seen.
_SHORTEST = 16
# Depth reaches this many of the first map's widths each way. Beyond that, 24 bits could not tell
# its texels apart.
_DEEPEST = 1024
# About as many texels across as the picture has pixels, within what any driver can afford.
_LEAST_SIDE, _MOST_SIDE = 512, 2048
_CORNERS = np.array([(-1.0, -1), (1, -1), (1, 1), (-1, 1)])
_BOX_CORNERS = np.arange(8)[:, None] >> np.arange(3) & 1


class Cascade(NamedTuple):
    """One shadow map. It shades what is from `start` to `end` along the camera's axis."""

    view: View
    start: float
    end: float
    floor: float  # nothing is lower than this, so nothing there is shaded
    fades: bool  # whether things beyond the last one are in view, so that its shadows fade out

    @property
    def corners(self) -> F64:
        """(8, 3) in world space: the square nearest to the sun, and then the far one."""
        view = self.view
        starts, steps = view.relative_rays(_CORNERS)
        return np.vstack([view.eye + starts + steps * depth for depth in (view.near, view.far)])


class _Square(NamedTuple):
    center: F64  # along the light's axes
    width: float
    start: float
    end: float
    holds_all: bool


def light_axes(sky: Sky) -> F64:
    """(3, 3): unit rows across the sun's picture, up it, and towards the sun."""
    back = np.array(sky.sun_direction) / math.hypot(*sky.sun_direction)
    level = math.hypot(back[0], back[2])
    right = np.array([back[2], 0, -back[0]]) / level if level > 1e-9 else np.array([1.0, 0, 0])
    return np.array([right, np.cross(back, right), back])


def cascades_for(view: View, sky: Sky, extent: ShadowExtent) -> list[Cascade]:
    """From near to far. There are none if there is no sun, or nothing to cast a shadow."""
    if extent.whole is None or extent.focus is None or not any(sky.sun_direction):
        return []
    axes, side = light_axes(sky), 1 << math.ceil(math.log2(0.75 * max(view.size)))
    side = min(max(side, _LEAST_SIDE), _MOST_SIDE)
    whole, focus = (box[_BOX_CORNERS, range(3)] for box in (extent.whole, extent.focus))
    farthest = float(((whole - view.eye) @ view.forward).max())
    floor = float(extent.whole[0, 1] - 1e-4 * np.linalg.norm(whole - view.eye, axis=1).max())
    last = min(farthest, view.far, sky.fog or math.inf)
    if not (
        squares := _squares(
            view, sky, focus, extent.typical, min(last, sky.shadow_distance or last)
        )
    ):
        return []

    # All share one range of depth, which moves in steps and so rounds alike from frame to frame.
    depths, nearest = whole @ axes[2], squares[0]
    step, limit = nearest.width / 8, _DEEPEST * nearest.width
    middle = step * round(nearest.center[2] / step)
    lowest = -math.inf if squares[-1].holds_all else min(s.center[2] - s.width / 2 for s in squares)
    top, bottom = np.clip([depths.max(), max(depths.min(), lowest)], middle - limit, middle + limit)
    near = step * math.floor((middle - top) / step - 0.1)
    far = max(step * math.ceil((middle - bottom) / step + 0.1), near + step)

    cascades = []
    for square in squares:
        # A border keeps the filter within the map, however the square is snapped.
        texel = square.width / (side - 4 * FILTER_REACH)
        center = *np.rint(square.center[:2] / texel) * texel, middle
        to_eye, projection = np.eye(4), np.diag([*[2 / texel / side] * 2, 2 / (near - far), 1])
        to_eye[:3, :3], to_eye[:3, 3] = axes, np.negative(center)
        projection[2, 3] = (far + near) / (near - far)
        light = View.from_matrices(to_eye, projection, vectors="column", size=(side, side))
        fades = square is squares[-1] and square.end < last
        cascades.append(Cascade(light, square.start, square.end, floor, fades))
    return cascades


def _squares(view: View, sky: Sky, focus: F64, typical: float, last: float) -> list[_Square]:
    """What each cascade must cover, up to the distance `last`. `focus` is a box's corners."""
    axes, first = light_axes(sky), 0.0 if view.perspective else view.near
    across = math.dist(focus[0], focus[-1])
    if last <= view.near or across <= 1e-9 * np.abs(focus).max():
        return []
    # The slices stay as they are while the camera is in the scene, and beyond it each grows into
    # the next. Fitted planes jump about, so they ignore those.
    fitted = view.camera.fitted if view.camera else ()
    limits = sky.fog, sky.shadow_distance, "far" not in fitted and max(view.far, 0)
    reach, limit = _rounded_up(across, 2**0.5), min(filter(None, limits), default=math.inf)
    span = min(reach, limit) / (_FIRST_RADII * typical or math.inf)
    ratio = max(_RATIO, round(span ** (1 / (MAX_CASCADES - 1))))
    reach *= _rounded_up(max(np.linalg.norm(focus - view.eye, axis=1).max() / reach, 1), ratio)
    reach = min(reach, limit)
    shortest = view.near * (1 if "near" in fitted else _SHORTEST)

    lit = focus @ axes.T
    middle, widest = lit.mean(axis=0), _rounded_up(np.ptp(lit[:, :2], axis=0).max(), 2**0.25)
    widest = max(widest, 1e-3 * across)
    squares: list[_Square] = []
    start = first
    for end in (reach / ratio**power for power in reversed(range(MAX_CASCADES))):
        if (end > shortest or end == reach) and start < last:
            center, width = _sphere(view, start, end)
            if squares and width < _FINER * squares[-1].width:
                start = squares.pop().start
                center, width = _sphere(view, start, end)
            if _FINER * width > widest:
                return [*squares, _Square(middle, widest, start, last, True)]
            squares.append(_Square(axes @ center, width, start, min(end, last), False))
            start = end / OVERLAP
    return squares


def _sphere(view: View, start: float, end: float) -> tuple[F64, float]:
    """The centre and the width of a sphere around one slice of the frustum."""
    starts, steps = view.relative_rays(_CORNERS)
    corners = np.vstack([starts + steps * start, starts + steps * end])
    axis = steps.mean(axis=0)
    spread = float(((steps - axis) ** 2).sum(axis=1).max() / (axis @ axis))
    center = starts.mean(axis=0) + axis * min((start + end) / 2 * (1 + spread), end)
    # Rounded, so that the last digit's change as the camera turns moves no texel.
    width = _rounded_up(2.0001 * np.linalg.norm(corners - center, axis=1).max(), 2 ** (1 / 16))
    return view.eye + center, width


def _rounded_up(length: float, step: float) -> float:
    """To a whole power of `step`."""
    return float(step ** math.ceil(math.log(max(length, 1e-300), step)))
