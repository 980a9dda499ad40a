"""What the user has set in the lab, as plain data."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from frustumcull.measure.lab import Reading, examine, lab_test
from frustumcull.measure.occlusion_lab import OcclusionReading, examine_occlusion

from ..ui.arrays import F64, Triple

# How far the sliders go, and with them the pictures: the frustum, and room around it.
RANGES = {"x": (-6.5, 6.5), "y": (-6.5, 6.5), "z": (-6.5, 2.0), "radius": (0.0, 3.0)}


class Preset(NamedTuple):
    name: str
    point: Triple
    radius: float
    lesson: str


PRESETS = (
    Preset("Inside", (0, 0, -2), 0, "A point is visible when all six distances are 0 or more."),
    Preset("Outside", (-3, 0, -2), 0.5, "One distance below −r is enough to cull a whole sphere."),
    Preset("Pokes in", (-3, 0, -2), 1, "The centre is outside, but by less than r, so it is kept."),
    Preset("On far", (0, 0, -4), 0, "This point is exactly on the far plane. Touching is visible."),
    Preset(
        "Corner",
        (4.9, 0, -4.9),
        1,
        "It misses the frustum, but no one plane rules it out. Keeping it is safe.",
    ),
)


@dataclass
class OcclusionState:
    """The x and z of the wall and the box. `grip` is from the pointer to the one that it holds."""

    wall: tuple[float, float] = (0.0, -4.0)
    half_width: float = 1.8
    box: tuple[float, float] = (1.2, -8.0)
    level: int = 2
    holding_wall: bool = False
    grip: F64 = field(default_factory=lambda: np.zeros(2))

    def read(self) -> OcclusionReading:
        return examine_occlusion(self.wall, self.half_width, self.box)


@dataclass
class LabState:
    """`turn` and `tilt` place the 3D view's camera, in degrees."""

    point: Triple = (0.0, 0.0, -2.0)
    radius: float = 0.0
    fault: str | None = None
    turn: float = 54.0
    tilt: float = 17.0
    grabbed_at: Triple | None = None  # where the sphere was, while it is dragged in the 3D view
    occlusion: OcclusionState = field(default_factory=OcclusionState)
    on_occlusion: bool = False  # which lesson is open

    @property
    def preset(self) -> Preset | None:
        """The preset that the sphere is at, if any."""
        here = (tuple(self.point), self.radius)
        return next((each for each in PRESETS if (each.point, each.radius) == here), None)

    def read(self) -> Reading:
        """Decide everything afresh."""
        return examine(self.point, self.radius, lab_test(self.fault))

    def choose(self, preset: Preset) -> None:
        self.point, self.radius = preset.point, preset.radius

    def value(self, name: str) -> float:
        """One of the numbers in `RANGES`."""
        return self.radius if name == "radius" else self.point["xyz".index(name)]

    def set(self, **values: float) -> None:
        """Change some of the numbers in `RANGES`, keeping them in range and to two decimals."""
        now = {name: self.value(name) for name in RANGES}
        for name, value in values.items():
            low, high = RANGES[name]
            now[name] = round(min(max(float(value), low), high), 2) + 0.0
        self.point, self.radius = (now["x"], now["y"], now["z"]), now["radius"]
