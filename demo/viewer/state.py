"""The viewer's state: plain data that input changes and the HUD reads."""

from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import frustumcull as fc
from frustumcull.measure.bench import Benchmark

from ..ui.arrays import Triple
from .visit import Visit


class Picture(Enum):
    """What the main view shows."""

    SHADED = "shaded"
    VERDICTS = "verdicts"
    CLUSTERS = "clusters"
    LEVELS = "levels"
    OVERDRAW = "overdraw"
    PYRAMID = "pyramid"


class Guide(Enum):
    """Lines drawn over both views."""

    SPHERES = "spheres"
    BOXES = "boxes"
    HIERARCHY = "hierarchy"
    NORMALS = "normals"
    CASCADES = "cascades"


class Request(Enum):
    """Work that input asks for, and that needs OpenGL, the disk or the window."""

    SCREENSHOT = auto()
    COPY_CAMERA = auto()
    COMPARE = auto()
    RECORD = auto()
    FLY_TO = auto()
    ORBIT = auto()
    QUIT = auto()


class Pick(NamedTuple):
    """A click to look under. `x` and `y` are shares of that view, from its top left."""

    in_observer: bool
    x: float
    y: float


class Open(NamedTuple):
    paths: tuple[Path, ...]


class Rect(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    def holds(self, x: float, y: float) -> bool:
        return 0 <= x - self.x < self.width and 0 <= y - self.y < self.height

    def scaled(self, factor: float) -> "Rect":
        return Rect(*(value * factor for value in self))


@dataclass(frozen=True)
class Orbit:
    """Where the observer stands, relative to what it frames.

    `bearing` is in degrees from straight behind the culling camera, and `elevation` from level.
    `zoom` multiplies the distance that frames the frustum, and `pan` is in units of that distance.
    Zooming closes in on the point at `offset` from the centre of object `anchor`, if there is one.
    """

    bearing: float = -9.0
    elevation: float = 44.0
    zoom: float = 1.0
    pan: Triple = (0.0, 0.0, 0.0)
    anchor: int | None = None
    offset: Triple = (0.0, 0.0, 0.0)


@dataclass
class Notice:
    text: str
    seconds_left: float
    bad: bool = False


@dataclass
class ViewerState:
    """`camera` is the one that is flown. It is also the one that culls, unless that is `frozen`."""

    camera: fc.Camera
    mode: str = fc.DEFAULT_MODE
    # The mode that the culling switch goes back to.
    last_mode: str = fc.DEFAULT_MODE
    shadows: bool = False
    # For each mode that cannot run here, what it needs.
    unavailable: dict[str, str] = field(default_factory=dict)
    # What cannot be used until its kernels have compiled: names of modes, "shadows" and "rays".
    compiling: frozenset[str] = frozenset()
    # The mode that was chosen while it was compiling.
    next_mode: str | None = None
    fault: str | None = None
    # The error allowed, in pixels; what its switch goes back to; and while the levels are being
    # built, how far along that is, from 0 to 1.
    detail: float = 0.0
    last_detail: float = 1.0
    building: float | None = None

    # The clip that is playing, or None for the scene's default ones.
    clip: str | None = None
    time: float = 0.0
    touring: bool = False
    paused: bool = False
    speed: float = 1.0
    viewpoint: str | None = None
    frozen: fc.Camera | None = None

    # Whether the observer fills the window, with the main view as the inset.
    observed: bool = False
    orbit: Orbit = Orbit()
    picture: Picture = Picture.SHADED
    guides: set[Guide] = field(default_factory=set)
    hierarchy_level: int = 2
    pyramid_level: int = 4
    checking: bool = False

    picked: int | None = None
    # The triangle by which it was picked, if it was clicked on, and the culling eye at that time.
    hit: fc.Hit | None = None
    picked_from: Triple = (0.0, 0.0, 0.0)
    isolated: bool = False
    visit: Visit | None = None
    # Whether the camera was flown to it, so that the inspector should keep out of its way.
    flown_to: bool = False
    search: str = ""
    wants_search: bool = False

    # None where there is no window.
    vsync: bool | None = None
    show_hud: bool = True
    show_inset: bool = True
    show_tools: bool = False
    show_keys: bool = False
    all_keys: bool = False
    notices: list[Notice] = field(default_factory=list)
    recorded_seconds: float | None = None
    # How far along a comparison is, from 0 to 1, while one runs; and its result.
    comparing: float | None = None
    benchmark: Benchmark | None = None

    requests: list[Request | Pick | Open] = field(default_factory=list)

    @property
    def culling_camera(self) -> fc.Camera:
        return self.frozen or self.camera

    @culling_camera.setter
    def culling_camera(self, camera: fc.Camera) -> None:
        if self.frozen:
            self.frozen = camera
        else:
            self.camera = camera

    @property
    def orbiting(self) -> bool:
        return self.visit is not None and self.visit.orbiting

    def say(self, text: str, *, bad: bool = False) -> None:
        """Show a line for about as long as it takes to read. Only the last few are kept."""
        others = [notice for notice in self.notices if notice.text != text and notice.bad]
        self.notices = [*others[-2:], Notice(text, (6 if bad else 2.5) + len(text) / 30, bad)]
