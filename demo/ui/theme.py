"""How Dear ImGui looks here: its fonts, spacing and colours."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from slimgui import imgui

from . import palette
from .palette import mixed, rgba

FONT_SIZE = 15.0


def add_font(file: str) -> imgui.Font:
    """One of the DejaVu files that matplotlib ships, or failing that, ImGui's own font."""
    fonts, data = imgui.get_io().fonts, font_data(file)
    return fonts.add_font_from_memory_ttf(data, FONT_SIZE) if data else fonts.add_font_default()


@cache
def font_data(file: str) -> bytes:
    # Importing matplotlib would take longer than the rest of the program's start.
    spec = find_spec("matplotlib")
    if spec is None or spec.origin is None:
        return b""
    path = Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / file
    return path.read_bytes() if path.is_file() else b""


def apply_theme() -> None:
    style = imgui.get_style()
    style.window_padding, style.frame_padding = (12, 10), (7, 3)
    style.item_spacing, style.cell_padding = (7, 5), (4, 1)
    style.window_rounding = style.popup_rounding = style.child_rounding = 7
    style.frame_rounding = style.grab_rounding = 4
    style.window_border_size, style.scrollbar_size = 0, 9
    style.window_min_size = (8, 8)
    style.separator_text_border_size, style.separator_text_padding = 1, (0, 2)
    style.disabled_alpha = 0.35

    control = palette.CONTROL
    hovered, active = mixed(control, palette.ACCENT, 0.2), mixed(control, palette.ACCENT, 0.38)
    for color, names in (
        (rgba(palette.TEXT), "TEXT"),
        (rgba(palette.MUTED), "TEXT_DISABLED"),
        (rgba(palette.PANEL, 0.92), "WINDOW_BG"),
        (rgba(palette.PANEL), "POPUP_BG TITLE_BG TITLE_BG_ACTIVE TITLE_BG_COLLAPSED"),
        (rgba(palette.PANEL, 0), "SCROLLBAR_BG"),
        (rgba(control), "FRAME_BG BUTTON HEADER TABLE_HEADER_BG CHECKBOX_SELECTED_BG TAB"),
        (rgba(hovered), "FRAME_BG_HOVERED BUTTON_HOVERED HEADER_HOVERED TAB_HOVERED"),
        (rgba(hovered), "BORDER SEPARATOR SCROLLBAR_GRAB TABLE_BORDER_STRONG TABLE_BORDER_LIGHT"),
        (rgba(active), "FRAME_BG_ACTIVE BUTTON_ACTIVE HEADER_ACTIVE TAB_SELECTED SLIDER_GRAB"),
        (rgba(palette.ACCENT), "CHECK_MARK SLIDER_GRAB_ACTIVE PLOT_HISTOGRAM"),
    ):
        for name in names.split():
            if name in imgui.Col.__members__:
                style.colors[imgui.Col[name]] = color
