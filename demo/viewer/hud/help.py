"""The panel that lists all the keys."""

from slimgui import imgui

from ...ui import palette
from ...ui.gui import Gui
from ...ui.theme import FONT_SIZE
from ..keys import GROUPS
from .layout import MARGIN, HudLayout
from .widgets import SMALL, font, panel, write

_COLUMNS = (("Fly", "Pick", "Compare"), ("Debug", "Keep", "Window"))


def show_keys(gui: Gui, layout: HudLayout) -> None:
    size = SMALL if layout.cramped else FONT_SIZE
    column, middle = 25 * size, (layout.width / 2, layout.height / 2)
    imgui.set_next_window_bg_alpha(1.0)
    imgui.push_style_var(imgui.StyleVar.WINDOW_PADDING, (22, 12))
    imgui.push_style_var_y(imgui.StyleVar.ITEM_SPACING, 2 if layout.cramped else 6)
    with panel("keys", middle, 2 * column + 30, layout.height - 2 * MARGIN, (0.5, 0.5)):
        for number, titles in enumerate(_COLUMNS):
            if number:
                imgui.same_line(22 + column)
            imgui.begin_group()
            for title in titles:
                with font(gui.bold, size):
                    write(title, palette.ACCENT)
                with font(size=size):
                    for binding in GROUPS[title]:
                        write(binding.label)
                        imgui.same_line(7 * size)
                        write(binding.meaning, palette.MUTED)
                imgui.dummy((1, 2))
            imgui.end_group()
    imgui.pop_style_var(2)
