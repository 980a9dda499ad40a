"""Which levels of detail (LODs) a frame drew, and whether a frame would gain from them."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from frustumcull.arrays import I32, I64
from frustumcull.camera.view import Size
from frustumcull.geometry.ranges import RANGE_FIRST, RANGE_OBJECT, triangles_in
from frustumcull.limits import MOST_UNCULLED
from frustumcull.scene.scene import Scene

if TYPE_CHECKING:  # The audit uses this module, and needs no OpenGL.
    from frustumcull.render.frame import Frame

# Half of all triangles face away, so at this many per pixel most of the others cover no pixel.
_CROWDED = 2.0
# Fewer triangles than this are quick to draw, however small the picture.
_FEWEST = 500_000


class LodReport(NamedTuple):
    """The LODs that one object was drawn at. LOD 0 is its original triangles."""

    finest: int
    coarsest: int
    error: float  # the largest of their errors, in the mesh's own units
    triangles: int  # how many original triangles the drawn ones stand for

    @property
    def text(self) -> str:
        if not self.coarsest:
            return "level 0, exact"
        span = f"s {self.finest} to" * (self.finest < self.coarsest)
        return f"level{span} {self.coarsest}, within {self.error:.2g} of its mesh"


def ranks_of(frame: Frame, ranges: I32) -> tuple[I32, I64]:
    """Split a frame's `ranges` so that each is in one LOD. Also returns each one's LOD rank."""
    if (detail := frame.scene.cull_data.detail) is None:
        return ranges, np.zeros(len(ranges), np.int64)
    pieces = detail.split(ranges)[0]
    return pieces, detail.ranks_of(pieces[:, RANGE_FIRST])


def lod_report(frame: Frame, index: int) -> LodReport | None:
    """None if the frame is exact, or did not draw that object."""
    ranges, detail = frame.decisions.ranges, frame.scene.cull_data.detail
    own = ranges[ranges[:, RANGE_OBJECT] == index]
    if not (frame.detail and detail and len(own)):
        return None
    ranks, errors = ranks_of(frame, own)[1], np.append(detail.lods.errors, 0)
    error, triangles = errors[detail.split(own)[1]].max(), triangles_in(detail.originals(own))
    return LodReport(int(ranks.min()), int(ranks.max()), float(error), triangles)


def crowding(triangles: float, size: Size) -> float | None:
    """The triangles drawn for each pixel, if they far outnumber the pixels."""
    ratio = triangles / (size[0] * size[1])
    return ratio if ratio >= _CROWDED and triangles >= _FEWEST else None


def too_large_unculled(scene: Scene) -> bool:
    """Whether to warn before drawing the whole scene with no LODs."""
    return scene.triangle_count > MOST_UNCULLED
