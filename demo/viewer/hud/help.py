"""The panel of keys: first the few that a newcomer needs, and then all of them."""

from collections.abc import Iterable

from slimgui import imgui

from ...ui import palette
from ...ui.gui import Gui
from ...ui.theme import FONT_SIZE
from ..keys import FIRST_KEYS, GROUPS, Binding
from ..state import ViewerState
from .layout import MARGIN, HudLayout
from .widgets import SMALL, buttons, font, panel, write

_COLUMNS = (("Fly", "Pick", "Compare"), ("Debug", "Keep", "Window"))
_PADDING = 22


def show_keys(gui: Gui, layout: HudLayout, state: ViewerState) -> None:
    tight = state.all_keys and layout.cramped
    size = SMALL if tight else FONT_SIZE
    column, middle = 25 * size, (layout.width / 2, layout.height / 2)
    width = 2 * column + 30 if state.all_keys else 31 * size
    imgui.set_next_window_bg_alpha(1.0)
    imgui.push_style_var(imgui.StyleVar.WINDOW_PADDING, (_PADDING, 12))
    imgui.push_style_var_y(imgui.StyleVar.ITEM_SPACING, 2 if tight else 6)
    with panel("keys", middle, width, layout.height - 2 * MARGIN, (0.5, 0.5)):
        if state.all_keys:
            for number, titles in enumerate(_COLUMNS):
                if number:
                    imgui.same_line(_PADDING + column)
                imgui.begin_group()
                for title in titles:
                    _group(gui, title, GROUPS[title], size)
                imgui.end_group()
        else:
            _group(gui, "Keys to start with", FIRST_KEYS, size)
            state.all_keys = bool(buttons(["all keys"], [], 4))
            imgui.same_line()
            write("or press H again. Esc closes this.", palette.MUTED)
    imgui.pop_style_var(2)


def _group(gui: Gui, title: str, bindings: Iterable[Binding], size: float) -> None:
    with font(gui.bold, size):
        write(title, palette.ACCENT)
    with font(size=size):
        for binding in bindings:
            write(binding.label)
            imgui.same_line(7 * size)
            write(binding.meaning, palette.MUTED)
    imgui.dummy((1, 2))
