"""What the debugging tools found out about a frame, for the HUD to show."""

from dataclasses import dataclass, field
from typing import NamedTuple

import frustumcull as fc
from frustumcull.measure.explain import ObjectReport

from .observer.annotations import Label
from .picked import Selection


class LiveCheck(NamedTuple):
    wrong_pixels: int
    tied_pixels: int
    missing: int
    names: list[str]  # of the first few that are missing


class PyramidLevel(NamedTuple):
    number: int
    levels: int
    size: tuple[int, int]
    texel_pixels: int
    # The distances at the two ends of the colour ramp.
    nearest: float
    farthest: float


@dataclass
class Diagnostics:
    """Each is None while its tool is off. `labels` go on the main picture, which `view` took."""

    selection: Selection | None = None
    check: LiveCheck | None = None
    overdraw: float | None = None  # fragments to a pixel
    pyramid: PyramidLevel | None = None
    # Whether the picture is about the culling camera's pixels, and so stays with it when frozen.
    in_place: bool = False
    view: fc.View | None = None
    # Where the main picture is, if not in the renderer's own canvas.
    viewport: fc.Viewport | None = None
    labels: list[Label] = field(default_factory=list)

    @property
    def report(self) -> ObjectReport | None:
        return self.selection and self.selection.report
