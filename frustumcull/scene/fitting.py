"""The depths that posed objects span in a view, found from their boxes."""

import numpy as np

from frustumcull.arrays import F64, Mask
from frustumcull.culling.depth_range import steps_around

# A box says too little about the near plane once it comes within this share of its own depth of
# the eye, and then its triangles must be asked.
_TOO_NEAR = 0.02


def box_depths(
    centers: F64, axes: F64, view: F64, planes: F64
) -> tuple[tuple[float, float] | None, Mask]:
    """As `depth_range`, for boxes with (K, 3) `centers` and half-edges in the columns of (K, 3, 3)
    `axes`. Also marks the boxes that it left out because they are at the eye."""
    # The depth, and then each side plane less its term in the depth.
    rows = np.vstack([-view[2], planes[2:, :2] @ view[:2]])
    rows[1:, 3] += planes[2:, 3]
    middle = rows[:, :3] @ centers.T + rows[:, 3:]
    spans = np.abs(rows[:, :3] @ axes.transpose(1, 2, 0).reshape(3, -1))
    reach = spans.reshape(len(rows), 3, -1).sum(axis=1)
    low = np.maximum(middle[0] - reach[0], -planes[0, 3])
    high = np.minimum(middle[0] + reach[0], planes[1, 3])
    # A box beside the eye comes into a perspective view only where that has spread far enough.
    if (planes[2:, 2] < 0).all():
        low = np.maximum(low, ((middle[1:] + reach[1:]) / planes[2:, 2:3]).max(axis=0))
    in_view = low <= high
    clear = in_view & (low > _TOO_NEAR * (high - low))
    found = steps_around(low[clear].min(), high[clear].max()) if clear.any() else None
    return found, in_view & ~clear
