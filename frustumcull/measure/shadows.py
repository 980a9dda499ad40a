"""What a frame's shadow maps say about one object, and whose shadows a frame has lost."""

from dataclasses import dataclass

import numpy as np

from frustumcull.arrays import I32, U8, Mask
from frustumcull.culling.objects import OUTSIDE, PARTIAL
from frustumcull.render.frame import Frame

# Each ray names one caster. A few names are enough to start from, and a ray costs a millisecond.
_MOST_RAYS = 16
# A ray starts this share of the distance towards the eye, so that it misses its own surface.
_LIFT = 1e-3
_LOST = "What is out of view has lost its shadow: casters were culled by the camera's frustum."


@dataclass(frozen=True)
class ShadowReport:
    """One object's part in a frame's shadows."""

    cascades: tuple[int, ...]  # those that drew it, from 0 for the nearest
    only: bool  # whether it was drawn for nothing else
    backdrop: bool
    lost: bool  # whether a fault dropped from the maps whatever of it is out of view

    @property
    def text(self) -> str:
        """For a table of facts."""
        if not self.cascades:
            return "none: it is a backdrop" if self.backdrop else "not drawn"
        numbers = ", ".join(map(str, self.cascades))
        return f"drawn into cascade{'s' * (len(self.cascades) > 1)} {numbers}"

    @property
    def sentence(self) -> str:
        """What is worth adding to the verdict, if anything."""
        if self.only:
            return "It was drawn only for its shadow, which may fall on something in view."
        if self.backdrop:
            return "It encloses the scene, so it casts no shadow."
        return _LOST * self.lost


def shadow_report(frame: Frame, index: int) -> ShadowReport | None:
    """None if the frame has no shadows."""
    if (casters := frame.casters) is None:
        return None
    cascades, culled = casters.cascades_of(index), index not in frame.decisions.drawn
    lost = casters.by_camera and frame.decisions.reason(index).outcome in (OUTSIDE, PARTIAL)
    return ShadowReport(cascades, bool(cascades) and culled, index in casters.backdrops, lost)


def lost_casters(reference: Frame, frame: Frame, pictures: tuple[U8, U8], where: Mask) -> I32:
    """Some of the objects that shade the pixels `where` in `reference`, and not in `frame`.
    `pictures` are those two frames'."""
    if reference.casters is None or frame.casters is None or not where.any():
        return np.empty(0, np.int32)
    scene, view = frame.scene, reference.view
    suspects = reference.casters.drawn
    depth, gain = reference.pixels.depth(), (pictures[1].astype(int) - pictures[0]).sum(axis=2)
    gain *= where & np.isfinite(depth)
    # At a soft edge the ray may pass the caster by, so those are left out.
    places, found = np.argwhere(gain > max(gain.max() / 2, 0)), []
    for y, x in places[:: len(places) // _MOST_RAYS + 1].tolist():
        start, step = view.ray(x + 0.5, y + 0.5)
        point = start + step * (depth[y, x] - _LIFT * abs(depth[y, x]))
        if hit := scene.raycast(point, scene.sky.sun_direction, suspects):
            found.append(hit.object)
    return np.unique(np.array(found, np.int32))
