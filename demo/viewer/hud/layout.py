"""Where the panels go, for a window of any size."""

from typing import NamedTuple

from ..state import Rect

MARGIN = 10.0
PANEL_WIDTH = 286.0
# The panels need this many points. A smaller window gets smaller points.
_LEAST_ROOM = (800, 450)
_USUAL_PICTURE = (1280, 720)
_INSET_WIDTH_SHARE, _INSET_HEIGHT_SHARE, _INSET_ASPECT = 0.3, 0.36, 1.6


class HudLayout(NamedTuple):
    """In points, of `scale` pixels each."""

    width: float
    height: float
    scale: float

    @classmethod
    def of(cls, size: tuple[int, int], scale: float | None = None) -> "HudLayout":
        """For `size` pixels on a display of that `scale`. With none, a large picture is taken to
        be a sharper one of the usual size."""
        if scale is None:
            scale = max(1.0, min(size[0] / _USUAL_PICTURE[0], size[1] / _USUAL_PICTURE[1]))
        scale = max(min(scale, size[0] / _LEAST_ROOM[0], size[1] / _LEAST_ROOM[1]), 0.2)
        return cls(size[0] / scale, size[1] / scale, scale)

    @property
    def cramped(self) -> bool:
        return self.height < 640

    @property
    def clear_share(self) -> float:
        """The width that is free between the side panels, as a share of the height, up to 1."""
        return min((self.width - 2 * (PANEL_WIDTH + 2 * MARGIN)) / self.height, 1)

    def inset(self, observed: bool) -> Rect:
        """The small view, on whole pixels. The main picture keeps the window's shape there."""
        aspect = self.width / self.height if observed else _INSET_ASPECT
        width = min(_INSET_WIDTH_SHARE * self.width, _INSET_HEIGHT_SHARE * self.height * aspect)
        height = width / aspect
        edges = self.width - MARGIN - width, self.height - MARGIN - height, width, height
        return Rect(*(max(round(edge * self.scale), 1) / self.scale for edge in edges))
