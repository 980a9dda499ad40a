"""The lab's layout, in a window or as a still picture."""

from collections.abc import Iterator
from contextlib import contextmanager

import moderngl
from slimgui import imgui

from ..ui import palette
from ..ui.events import Event, Key
from ..ui.gui import Gui
from ..viewer.window import Window
from . import occlusion, panels, wording
from .solid_view import SolidView
from .state import PRESETS, LabState
from .top_view import TopView

# The least room that the layout needs, in points. It is scaled to fit, and the pictures take up
# whatever is left.
_LEAST = (1280, 720)
_GAP = 10.0
_FONT_SIZE = 15.0
_READOUT_HEIGHT, _FAULTS_HEIGHT, _COMPARISON_HEIGHT = 258.0, 100.0, 130.0
_COLUMN_SHARES = (0.232, 0.336, 0.187, 0.245)
_RADIUS_PER_STEP = 0.1
_PANEL = (
    imgui.WindowFlags.NO_DECORATION
    | imgui.WindowFlags.NO_MOVE
    | imgui.WindowFlags.NO_SCROLL_WITH_MOUSE
)


class Lab:
    """The application that a `Window` runs. Esc quits, Tab changes the lesson, and the digits
    choose presets."""

    def __init__(self, window: Window, state: LabState) -> None:
        self._window, self._state = window, state

    def handle(self, event: Event) -> None:
        if event == Key("escape"):
            self._window.close()
        if event == Key("tab"):
            self._state.on_occlusion ^= True
        for number, preset in enumerate(PRESETS, start=1):
            if event == Key(str(number)):
                self._state.choose(preset)

    def draw(self, framebuffer: moderngl.Framebuffer, seconds: float) -> None:
        gui = self._window.gui
        with gui.frame(framebuffer, scale=_prepared(framebuffer), seconds=seconds):
            _lay_out(gui, self._state)


def draw_still(gui: Gui, framebuffer: moderngl.Framebuffer, state: LabState) -> None:
    gui.still(framebuffer, lambda: _lay_out(gui, state), scale=_prepared(framebuffer))


def _prepared(framebuffer: moderngl.Framebuffer) -> float:
    """Clear the framebuffer, and return the pixels to a point at which the lab fits it."""
    framebuffer.clear(*palette.mixed(palette.BACKDROP, palette.CONTROL, 0.45), 1)
    width, height = framebuffer.viewport[2:]
    # ImGui cannot make glyphs of no size.
    return max(min(width / _LEAST[0], height / _LEAST[1]), 0.1)


def _lay_out(gui: Gui, state: LabState) -> None:
    width, height = map(max, gui.io.display_size, _LEAST)
    imgui.push_font(None, _FONT_SIZE)
    (_occlusion_lesson if state.on_occlusion else _frustum_lesson)(gui, state, width, height)
    imgui.pop_font()


def _other_lesson(state: LabState, name: str) -> None:
    """A button at the right of the line."""
    label = f"{name} lesson (Tab)"
    imgui.same_line(imgui.get_window_width() - imgui.calc_text_size(label)[0] - 24)
    if imgui.small_button(label):
        state.on_occlusion ^= True


def _occlusion_lesson(gui: Gui, state: LabState, width: float, height: float) -> None:
    top, half = height - _GAP - _COMPARISON_HEIGHT, (width - 3 * _GAP) / 2
    first, second = _halves(width, top)
    with _panel("plan", *first):
        panels.heading(gui.bold, "From above", "Drag the wall or the box.")
        plan = occlusion.PlanView()
        plan.take_input(state.occlusion)
        reading = state.occlusion.read()
        plan.draw(state.occlusion, reading)
    with _panel("settings", _GAP, top, half, _COMPARISON_HEIGHT):
        occlusion.controls(state.occlusion, len(reading.levels))
    with _panel("pyramid", *second):
        panels.heading(gui.bold, "The depth pyramid", "and the box's rectangle")
        _other_lesson(state, "Frustum")
        occlusion.pyramid_view(state.occlusion, reading)
    with _panel("comparison", half + 2 * _GAP, top, half, _COMPARISON_HEIGHT):
        occlusion.comparison(gui.bold, reading)


def _frustum_lesson(gui: Gui, state: LabState, width: float, height: float) -> None:
    top = height - _GAP - _READOUT_HEIGHT
    first, second = _halves(width, top)
    widths = [share * (width - 5 * _GAP) for share in _COLUMN_SHARES]
    lefts = [_GAP * (number + 1) + sum(widths[:number]) for number in range(len(widths))]

    with _panel("sphere", lefts[0], top, widths[0], _READOUT_HEIGHT):
        panels.heading(gui.bold, "The sphere", "radius 0 is a point")
        panels.sphere_controls(state)
    with _panel("faults", lefts[3], top, widths[3], _FAULTS_HEIGHT):
        panels.heading(gui.bold, "Faults", "the red team")
        panels.fault_buttons(state)
    # The pictures are opened twice, so that all input is in before anything is decided.
    with _panel("top", *first):
        level = f"the slice at y = {wording.brief(state.point[1])}. Drag to move the sphere."
        panels.heading(gui.bold, "From above", level)
        above = TopView()
        above.take_input(state)
    with _panel("solid", *second):
        panels.heading(gui.bold, "In 3D", "Drag it or the view. Scroll for the radius.")
        _other_lesson(state, "Occlusion")
        solid = SolidView(state)
        solid.take_input(state)
    if gui.io.mouse_wheel and (above.area.hovered or solid.area.hovered):
        state.set(radius=state.radius + gui.io.mouse_wheel * _RADIUS_PER_STEP)

    reading = state.read()
    with _panel("top"):
        above.draw(state, reading)
    with _panel("solid"):
        solid.draw(reading)
    with _panel("planes", lefts[1], top, widths[1], _READOUT_HEIGHT):
        panels.plane_table(gui.bold, reading)
    with _panel("clip", lefts[2], top, widths[2], _READOUT_HEIGHT):
        panels.heading(gui.bold, "Clip space", "of the centre" * bool(reading.radius))
        panels.clip_test(reading)
    below = _FAULTS_HEIGHT + _GAP
    with _panel("witness", lefts[3], top + below, widths[3], _READOUT_HEIGHT - below):
        panels.heading(gui.bold, "Witness", "the blue team")
        panels.witness_badge(gui.bold, reading)


def _halves(width: float, height: float) -> list[tuple[float, float, float, float]]:
    """Two boxes that fill the space: side by side or, if it is nearly square or tall, stacked."""
    if width > height * 1.2:
        half = (width - 3 * _GAP) / 2
        return [(left, _GAP, half, height - 2 * _GAP) for left in (_GAP, half + 2 * _GAP)]
    half = (height - 3 * _GAP) / 2
    return [(_GAP, top, width - 2 * _GAP, half) for top in (_GAP, half + 2 * _GAP)]


@contextmanager
def _panel(name: str, *box: float) -> Iterator[None]:
    """A fixed window at (left, top, width, height), or with no box, more of an earlier one."""
    if box:
        imgui.set_next_window_pos((box[0], box[1]))
        imgui.set_next_window_size((box[2], box[3]))
        imgui.set_next_window_bg_alpha(1)
    imgui.begin(name, flags=_PANEL)
    yield
    imgui.end()
