"""Where to split a view's depth among the shadow cascades.

The splits are those that make a shadow texel smallest on the screen, on average over the depths at
which surfaces are expected. With depths that are spread evenly in their logarithm, that gives the
usual logarithmic splits. With measured depths, it follows A. Lauritzen, M. Salvi and A. Lefohn,
"Sample Distribution Shadow Maps", 2011.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, Triple
from frustumcull.camera.view import View

MAX_CASCADES = 4
# Pixels pass over to the next cascade while their distance grows by this factor, so no seam shows.
OVERLAP = 1.15
# One more cascade is drawn only if it makes the average texel this many times smaller.
_WORTH_A_CASCADE = 1.1
# Below this ratio of a view's half diagonal to its depth, a slice is much longer than it is wide.
# That is a vertical field of view of about 25° at 16:9.
_NARROW = 0.45


class FrustumShape(NamedTuple):
    """At depth `d`, the view reaches `base + d·spread` from its axis, whichever way it turns."""

    base: float
    spread: float

    @classmethod
    def of(cls, view: View) -> "FrustumShape":
        _, _, across, upward = view.picture_axes
        # Rounding drops the last digits, which change as the camera turns.
        half = float(f"{math.hypot(*across, *upward):.6g}")
        return cls(0.0, half) if view.perspective else cls(half, 0.0)

    @property
    def narrow(self) -> bool:
        """Whether the slices must be short to be sharp, and so must go where the surfaces are."""
        return self.spread < _NARROW

    @property
    def width_step(self) -> float:
        """Maps are a whole power of this wide. A narrow view's slices move as it sees other things,
        and coarse steps let a map keep its texels when they do."""
        return 2 if self.narrow else 2 ** (1 / 16)

    def map_width(self, start: F64, end: F64) -> F64:
        """The width of the map for each slice, if the projection is centred."""
        center = np.minimum((start + end) / 2 * (1 + self.spread**2), end)
        radius = np.hypot(end - center, self.base + end * self.spread)
        step = math.log(self.width_step)
        return np.exp(step * np.ceil(np.log(2.0001 * radius) / step))


def best_ends(
    shape: FrustumShape, first: float, depths: F64, weights: F64, widest: float
) -> list[float]:
    """Where each slice ends. The first starts at `first`, and the last ends at `depths[-1]`.

    The rising `depths` are the possible ends, and `weights` has the share of the picture that is
    expected between each and the one before. No map is wider than `widest`, which holds the scene.
    """
    starts = np.append(first, depths[:-1] / OVERLAP)
    widths = np.minimum(shape.map_width(starts[:, None], depths), widest)
    density = weights / (shape.base + depths * shape.spread)
    total = density.cumsum()
    # Row i and column j: the cost of one slice that holds the intervals from i to j.
    costs = widths * (total - (total - density)[:, None])
    costs[np.tril_indices(len(depths), -1)] = np.inf

    # Dynamic programming: `least[j]` is the cost up to `depths[j]` with the slices so far.
    least, choices, totals = costs[0], [], [costs[0, -1]]
    for count in range(1, min(MAX_CASCADES, len(depths))):
        options = least[:-1, None] + costs[1:]
        least = options.min(axis=0)
        choices.append(options.argmin(axis=0))
        totals.append(least[-1] * _WORTH_A_CASCADE**count)
    ends = [len(depths) - 1]
    for previous in reversed(choices[: int(np.argmin(totals))]):
        ends.insert(0, previous[ends[0]])
    return [float(depths[end]) for end in ends]


def slice_sphere(view: View, shape: FrustumShape, start: float, end: float) -> tuple[Triple, float]:
    """The centre, relative to the eye, of a sphere around one slice, and the width of its map."""
    (x, y, z), step, across, upward = view.picture_axes
    depth, squared = min((start + end) / 2 * (1 + shape.spread**2), end), 0.0
    # The last terms are 0 unless the projection is off centre or sheared.
    diagonal = dot(across, across) + dot(upward, upward) + 2 * abs(dot(across, upward))
    lean = 2 * (abs(dot(step, across)) + abs(dot(step, upward)))
    for face in (start, end):
        along, size = abs(face - depth), abs(face) if view.perspective else 1.0
        squared = max(
            squared, dot(step, step) * along**2 + diagonal * size**2 + lean * along * size
        )
    center = x + step[0] * depth, y + step[1] * depth, z + step[2] * depth
    return center, rounded_up(2.0001 * math.sqrt(squared), shape.width_step)


def dot(a: Sequence[float], b: Sequence[float]) -> float:
    """In plain floats, because NumPy's call overhead is larger than the arithmetic."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def rounded_up(length: float, step: float) -> float:
    """The least whole power of `step` that is at least `length`."""
    return float(step ** math.ceil(math.log(max(length, 1e-300), step)))
