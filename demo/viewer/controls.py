"""Input and the passing of time, as changes to the state. Nothing here needs OpenGL or a window."""

import math
from dataclasses import dataclass, replace

import numpy as np

import frustumcull as fc
from frustumcull.measure.triangles import corners_of

from ..ui.arrays import Triple, triple
from ..ui.events import Blur, Button, Drop, Event, Key, Motion, Wheel
from .hud.layout import HudLayout
from .hud.widgets import measure
from .keys import ACTIONS
from .observer.framing import panned
from .state import Open, Pick, ViewerState

# To the right, up in the world, and forward.
_MOVES = {
    "d": (1, 0, 0),
    "a": (-1, 0, 0),
    "e": (0, 1, 0),
    "q": (0, -1, 0),
    "w": (0, 0, 1),
    "s": (0, 0, -1),
}
_TURNS = {"right": (1, 0), "up": (0, 1), "left": (-1, 0), "down": (0, -1)}
_HURRY = 4.0
_TURN_DEGREES_A_SECOND = 70.0
_ORBIT_DEGREES_A_POINT = 0.3
_STEEPEST = 89.0
_WHEEL_FACTOR = 1.25
_ZOOMS, _SPEEDS = (0.004, 6.0), (1e-12, 1e18)
# A press that wanders fewer points than this is a click.
_SLOP = 4.0
# After a stall, the world moves on by no more than this.
_LONGEST_STEP = 0.5


@dataclass
class _Drag:
    button: str
    in_observer: bool
    x: float
    y: float
    moved: bool = False


class Controls:
    """`layout` is the window's present one, which says where the inset is."""

    def __init__(self, state: ViewerState, scene: fc.Scene) -> None:
        self.state, self.scene = state, scene
        self.layout = HudLayout.of((1280, 720))
        self._held: set[str] = set()
        # Pressed since the last frame, so that a tap moves however slow the frames are.
        self._tapped: set[str] = set()
        self._drag: _Drag | None = None

    def handle(self, event: Event) -> None:
        match event:
            case Key(name, True):
                self._press(name)
            case Key(name, False):
                self._held.discard(name)
            case Button(name, True, x, y):
                self._drag = _Drag(name, self._under(x, y).in_observer, x, y)
            case Button(name, False, x, y) if self._drag and self._drag.button == name:
                if name == "left" and not self._drag.moved:
                    self.state.requests.append(self._under(x, y))
                self._drag = None
            case Motion(x, y) if self._drag:
                self._dragged(self._drag, x, y)
            case Wheel(steps, x, y):
                self._scrolled(steps, self._under(x, y).in_observer)
            case Drop(paths):
                self.state.requests.append(Open(paths))
            case Blur():
                self._held, self._drag = set(), None

    def advance(self, seconds: float) -> None:
        """Fly by the keys that are down, and move the tour and the clock on."""
        state, tour = self.state, self.scene.tour
        seconds = min(seconds, _LONGEST_STEP)
        for notice in state.notices:
            notice.seconds_left -= seconds
        state.notices = [notice for notice in state.notices if notice.seconds_left > 0]
        keys, self._tapped = self._held | self._tapped, set()
        if state.comparing is not None:
            return
        if not (state.paused or state.frozen):
            state.time += seconds
        if move := [_MOVES[key] for key in keys if key in _MOVES]:
            self._fly(np.sum(move, axis=0) * seconds * (_HURRY if "shift" in keys else 1))
        if turn := [_TURNS[key] for key in keys if key in _TURNS]:
            right, up = (np.sum(turn, axis=0) * _TURN_DEGREES_A_SECOND * seconds).tolist()
            if state.observed:
                self._orbit(right, up)
            else:
                (state.visit.turn if state.visit and state.orbiting else self._look)(right, up)
        if visit := state.visit:
            visit.seconds += seconds
            state.camera = state.camera.moved(*visit.pose(self.scene))
            state.visit = None if visit.over else visit
        if state.touring:
            if state.time > tour.end > tour.start:
                state.time = tour.start + (state.time - tour.start) % (tour.end - tour.start)
            state.camera = state.camera.moved(*tour.at(state.time))

    def _press(self, name: str) -> None:
        chord = f"ctrl+{name}" if self._held & {"ctrl", "super"} else name
        if self.state.wants_search or ("alt" in self._held and name != "alt"):
            return
        if chord in ACTIONS:
            ACTIONS[chord](self.state, self.scene)
        elif chord == name:
            self._held.add(name)
            self._tapped.add(name)

    def _under(self, x: float, y: float) -> Pick:
        state, layout = self.state, self.layout
        x, y, inset = x / layout.scale, y / layout.scale, layout.inset(state.observed)
        if state.show_inset and inset.holds(x, y):
            shares = (x - inset.x) / inset.width, (y - inset.y) / inset.height
            return Pick(not state.observed, *shares)
        return Pick(state.observed, x / layout.width, y / layout.height)

    def _dragged(self, drag: _Drag, x: float, y: float) -> None:
        state, layout = self.state, self.layout
        right, down = (x - drag.x) / layout.scale, (y - drag.y) / layout.scale
        if not drag.moved and math.hypot(right, down) < _SLOP:
            return
        drag.x, drag.y, drag.moved = x, y, True
        if not drag.in_observer and state.visit and state.orbiting:
            state.visit.turn(-right * _ORBIT_DEGREES_A_POINT, down * _ORBIT_DEGREES_A_POINT)
        elif not drag.in_observer:
            degrees = 1.5 * state.camera.fov / layout.height
            self._look(right * degrees, -down * degrees)
        elif drag.button == "left" and "shift" not in self._held:
            self._orbit(-right * _ORBIT_DEGREES_A_POINT, down * _ORBIT_DEGREES_A_POINT)
        else:
            height = layout.height if state.observed else layout.inset(False).height
            pan = panned(state.orbit, state.culling_camera, right / height, down / height)
            state.orbit = replace(state.orbit, pan=triple(pan))

    def _scrolled(self, steps: float, in_observer: bool) -> None:
        state, factor = self.state, _WHEEL_FACTOR ** _within(steps, -20, 20)
        if in_observer:
            # Changing the anchor any closer in would make the picture jump.
            if state.orbit.zoom >= 1:
                state.orbit = replace(
                    state.orbit, anchor=state.picked, offset=self._picked_offset()
                )
            state.orbit = replace(state.orbit, zoom=_within(state.orbit.zoom / factor, *_ZOOMS))
        elif state.visit and state.orbiting:
            state.visit.zoom(factor)
        else:
            state.speed = _within(state.speed * factor, *_SPEEDS)
            state.say(f"Speed: {measure(state.speed, 3)} units a second")

    def _picked_offset(self) -> Triple:
        """From the picked object's centre to the triangle by which it was picked."""
        if (hit := self.state.hit) is None:
            return 0.0, 0.0, 0.0
        corners = corners_of(self.scene, hit.object, np.array([hit.range_triangle]))[0]
        return triple(corners.mean(axis=0) - self.scene.centers[hit.object])

    def _orbit(self, right: float, up: float) -> None:
        orbit = self.state.orbit
        elevation = _within(orbit.elevation + up, -_STEEPEST, _STEEPEST)
        self.state.orbit = replace(orbit, bearing=orbit.bearing + right, elevation=elevation)

    def _fly(self, amounts: np.ndarray) -> None:
        camera = self.state.camera
        directions = np.array([camera.rotation[0, :3], (0, 1, 0), camera.forward])
        step = amounts @ directions * self.state.speed
        self._take_over(_aimed(camera, camera.eye + step, camera.forward))

    def _look(self, right: float, up: float) -> None:
        camera = self.state.camera
        across = camera.rotation[0, :3]
        yaw = math.atan2(across[2], across[0]) + math.radians(right)
        rise = math.degrees(math.asin(_within(camera.forward[1], -1, 1)))
        pitch = math.radians(_within(rise + up, -_STEEPEST, _STEEPEST))
        level = math.cos(pitch)
        forward = np.array([math.sin(yaw) * level, math.sin(pitch), -math.cos(yaw) * level])
        self._take_over(_aimed(camera, np.array(camera.eye), forward))

    def _take_over(self, camera: fc.Camera) -> None:
        self.state.camera, self.state.touring, self.state.viewpoint = camera, False, None
        self.state.visit = None


def _aimed(camera: fc.Camera, eye: np.ndarray, forward: np.ndarray) -> fc.Camera:
    # However far the eye flies, the target must stay distinct from it in float64.
    distance = max(math.dist(camera.eye, camera.target), 1e-6 * float(np.abs(eye).max()))
    return camera.moved(eye, eye + forward * distance)


def _within(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
