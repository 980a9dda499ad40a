"""Which levels of detail a frame drew, and when a frame would gain from them."""

from typing import NamedTuple

import numpy as np

from frustumcull.arrays import I32, I64
from frustumcull.culling.ranges import RANGE_FIRST, RANGE_OBJECT, triangles_in
from frustumcull.limits import MOST_UNCULLED
from frustumcull.render.frame import Frame
from frustumcull.scene.scene import Scene
from frustumcull.scene.view import Size

# Half of all triangles face away, so at this many to a pixel most of the rest cover none.
_CROWDED = 2.0
# Fewer triangles than this are quick to draw, however small the picture.
_FEWEST = 500_000


class LevelReport(NamedTuple):
    """The levels that one object was drawn at. Level 0 is its own triangles."""

    finest: int
    coarsest: int
    error: float  # the largest of their bounds, in the mesh's own units
    triangles: int  # the original ones that what was drawn stands for

    @property
    def text(self) -> str:
        if not self.coarsest:
            return "level 0, exact"
        span = f"s {self.finest} to" * (self.finest < self.coarsest)
        return f"level{span} {self.coarsest}, within {self.error:.2g} of its mesh"


def ranks_of(frame: Frame, ranges: I32) -> tuple[I32, I64]:
    """A frame's `ranges`, cut so that each is in one level, and that level's number."""
    if (detail := frame.scene.cull_data.detail) is None:
        return ranges, np.zeros(len(ranges), np.int64)
    pieces = detail.split(ranges)[0]
    return pieces, detail.ranks_of(pieces[:, RANGE_FIRST])


def level_report(frame: Frame, index: int) -> LevelReport | None:
    """None if the frame is exact, or did not draw that object."""
    ranges, detail = frame.decisions.ranges, frame.scene.cull_data.detail
    own = ranges[ranges[:, RANGE_OBJECT] == index]
    if not (frame.detail and detail and len(own)):
        return None
    ranks, errors = ranks_of(frame, own)[1], np.append(detail.levels.errors, 0)
    error, triangles = errors[detail.split(own)[1]].max(), triangles_in(detail.originals(own))
    return LevelReport(int(ranks.min()), int(ranks.max()), float(error), triangles)


def crowding(triangles: float, size: Size) -> float | None:
    """The triangles drawn for each pixel, if they far outnumber the pixels."""
    ratio = triangles / (size[0] * size[1])
    return ratio if ratio >= _CROWDED and triangles >= _FEWEST else None


def too_large_unculled(scene: Scene) -> bool:
    """Whether to warn before drawing all of it exactly."""
    return scene.triangle_count > MOST_UNCULLED
