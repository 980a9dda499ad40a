"""Where, as a light sees it, anything that a camera sees can be.

J. Bittner, O. Mattausch, A. Silvennoinen and M. Wimmer, "Shadow Caster Culling for Efficient Shadow
Mapping", 2011. The receiver mask is a depth pyramid for the light's view, which holds the farthest
depth of the visible receivers. A caster that lies behind it shades none of them.

The receivers here are all of the space in front of the camera's depth. That holds blended surfaces
too, and every fragment, wherever a rasteriser's rounding has put it along its pixel's ray.
"""

import math
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, U32
from frustumcull.culling.occlusion.pyramid import FARTHEST, Pyramid, empty_pyramid, mip, reduce
from frustumcull.jit.kernels import kernel

# A texel of the mask covers 2**shift of the light's each way. Finer ones drop few more casters.
_SHIFT = 3
# A beam is cut into at most this many boxes, however long it is.
_MOST_PIECES = 256


Rectangle = tuple[int, int, int, int]  # left, bottom, width and height


class Beams(NamedTuple):
    """The space behind each tile of a camera's picture, up to what hides the rest.

    At a distance `t` up to its length, beam `k` is within `start_spread + t·step_spread` of
    `starts[k] + t·steps[k]`. The columns are x, y and depth in the light's window, and a height.
    """

    starts: F64  # (K, 4)
    steps: F64  # (K, 4)
    start_spread: F64  # (4,)
    step_spread: F64  # (4,)
    lengths: F64  # (K,)


def receiver_mask(beams: Beams, start: float, end: float, side: int) -> Pyramid:
    """The mask, for a light's picture of `side` pixels each way, of the beams from the distance
    `start` to `end`, where their height is not below 0."""
    mask = empty_pyramid(side, side, _SHIFT)
    mask.texels.fill(0)
    _splat(beams, start, end, mip(mask, 0))
    reduce(mask)
    return mask


def used_rectangle(mask: Pyramid) -> Rectangle:
    """Around the pixels of the light's picture that have any receiver."""
    texels = mip(mask, 0)
    x, y = (np.flatnonzero(texels.any(axis=axis)).tolist() or [0] for axis in (0, 1))
    return x[0] << _SHIFT, y[0] << _SHIFT, x[-1] + 1 - x[0] << _SHIFT, y[-1] + 1 - y[0] << _SHIFT


@kernel
def _splat(beams: Beams, start: float, end: float, texels: U32) -> None:
    starts, steps, spread, widening, lengths = beams
    size, last = 1 << _SHIFT, len(texels) - 1.0
    for k in range(len(lengths)):
        near, far = start, min(end, lengths[k])
        height, rise = starts[k, 3] + spread[3], steps[k, 3] + widening[3]
        if rise < 0:
            far = min(far, -height / rise)
        elif rise > 0:
            near = max(near, -height / rise)
        if not near <= far:
            continue
        # Pieces about as long as they are wide fit their boxes well enough.
        travel = (far - near) * max(abs(steps[k, 0]), abs(steps[k, 1]))
        width = 2 * (spread[0] + far * widening[0]) + size
        pieces = int(min(travel / width + 1, _MOST_PIECES))
        for piece in range(pieces):
            length = (far - near) / pieces
            middle = near + (piece + 0.5) * length
            outer = middle + length / 2
            x, y = starts[k, 0] + middle * steps[k, 0], starts[k, 1] + middle * steps[k, 1]
            across = abs(steps[k, 0]) * length / 2 + spread[0] + outer * widening[0]
            upward = abs(steps[k, 1]) * length / 2 + spread[1] + outer * widening[1]
            depth = starts[k, 2] + middle * steps[k, 2]
            depth += abs(steps[k, 2]) * length / 2 + spread[2] + outer * widening[2]
            stored = np.uint32(math.ceil(min(max(depth * FARTHEST, 1.0), FARTHEST)))
            left, right = max((x - across) / size, 0.0), min((x + across) / size, last)
            bottom, top = max((y - upward) / size, 0.0), min((y + upward) / size, last)
            if left < right + 1 and bottom < top + 1:
                # Unsigned positions spare numba's test for a negative index.
                for row in range(np.uint64(int(bottom)), np.uint64(int(top) + 1)):
                    for column in range(np.uint64(int(left)), np.uint64(int(right) + 1)):
                        texels[row, column] = max(texels[row, column], stored)
