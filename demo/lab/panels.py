"""The lab's controls and readouts. Each function fills the current window."""

from slimgui import imgui

import frustumcull as fc
from frustumcull.measure.lab import KNOWN_CASES, Reading

from ..ui import palette
from ..ui.palette import Color, mixed, packed, rgba
from . import wording
from .draw_area import SMALL
from .state import PRESETS, RANGES, LabState

_LARGE = 22.0
_SLIDER_LEFT = 66.0
_CASES_NAMED = 3
_PRESETS_IN_A_ROW = 3


def heading(bold: imgui.Font, title: str, hint: str = "") -> None:
    imgui.push_font(bold, 0)
    imgui.text(title)
    imgui.pop_font()
    if hint:
        imgui.same_line()
        imgui.text_disabled(hint)


def sphere_controls(state: LabState) -> None:
    for name, (low, high) in RANGES.items():
        imgui.align_text_to_frame_padding()
        imgui.text(name)
        imgui.same_line(_SLIDER_LEFT)
        imgui.set_next_item_width(-1)
        value = state.value(name)
        # ImGui's float32 cannot hold all that the command line can give.
        text = "%.2f" if low <= value <= high else wording.brief(value)
        changed, value = imgui.slider_float(
            f"##{name}", min(max(value, low), high), low, high, text
        )
        if changed:
            state.set(**{name: value})
    imgui.dummy((0, 2))
    gaps = imgui.get_style().item_spacing[0] * (_PRESETS_IN_A_ROW - 1)
    width = (imgui.get_content_region_avail()[0] - gaps) / _PRESETS_IN_A_ROW
    for number, preset in enumerate(PRESETS):
        if number % _PRESETS_IN_A_ROW:
            imgui.same_line()
        if _toggle(preset.name, preset == state.preset, palette.INSIDE, width):
            state.choose(preset)
        if preset != state.preset:
            imgui.set_item_tooltip(preset.lesson)
    imgui.dummy((0, 1))
    if state.preset is not None:
        _prose("With no fault: " * bool(state.fault) + state.preset.lesson, palette.TEXT)
    else:
        _prose("Each preset shows one thing that the test does. Keys 1 to 5 choose them.")


def plane_table(bold: imgui.Font, reading: Reading) -> None:
    imgui.push_font(bold, _LARGE)
    imgui.text_colored(rgba(_status_color(reading.visible)), wording.verdict(reading))
    imgui.pop_font()
    _prose(wording.reason(reading))
    imgui.dummy((0, 2))

    imgui.push_style_var(imgui.StyleVar.CELL_PADDING, (4.0, 4.0))
    if imgui.begin_table("planes", 7, imgui.TableFlags.BORDERS_INNER_H):
        for weight in (1.15, 1, 1, 1, 1, 1.45, 1.35):
            imgui.table_setup_column("", imgui.TableColumnFlags.WIDTH_STRETCH, weight)
        _row(["plane", "nx", "ny", "nz", "d", "distance", ""], [palette.MUTED] * 7)
        for name, plane, distance, side in zip(
            fc.PLANE_NAMES, reading.planes, reading.distances, wording.sides(reading), strict=True
        ):
            cells = [name, *(wording.number(v, 2) for v in plane), wording.number(distance), side]
            told = {"inside": palette.MUTED, "crosses": palette.GOOD, "touches": palette.GOOD}
            _row(
                cells,
                [palette.TEXT, *[palette.MUTED] * 4, palette.TEXT, told.get(side, palette.BAD)],
            )
            if name == reading.plane:
                imgui.table_set_bg_color(imgui.TableBgTarget.ROW_BG0, rgba(palette.BAD, 0.2))
        imgui.end_table()
    imgui.pop_style_var()


def clip_test(reading: Reading) -> None:
    *xyz, w = reading.clip
    _prose("The same test with no planes:\n−w ≤ x, y, z ≤ w")
    imgui.dummy((0, 2))
    imgui.push_style_var(imgui.StyleVar.CELL_PADDING, (4.0, 4.0))
    if imgui.begin_table("clip", 3, imgui.TableFlags.BORDERS_INNER_H):
        for weight in (0.4, 1.3, 1.7):
            imgui.table_setup_column("", imgui.TableColumnFlags.WIDTH_STRETCH, weight)
        for name, value, within in zip("xyz", xyz, reading.within_clip, strict=True):
            told = "✓ within" if within else "✗ above w" if value > w else "✗ below −w"
            _row([name, wording.number(value), told], [palette.TEXT] * 2 + [_status_color(within)])
        _row(["w", wording.number(w), ""], [palette.TEXT] * 3)
        imgui.end_table()
    imgui.pop_style_var()
    imgui.dummy((0, 2))
    agreed = all(reading.within_clip) == wording.centre_by_planes(reading)
    _prose(wording.agreement(reading), palette.TEXT if agreed else palette.BAD)


def fault_buttons(state: LabState) -> None:
    for number, (name, effect) in enumerate(fc.PLANE_FAULTS.items()):
        if number:
            imgui.same_line(0, 5)
        if _toggle(name, state.fault == name, palette.BAD):
            state.fault = None if state.fault == name else name
        if state.fault != name:
            imgui.set_item_tooltip(f"{effect.capitalize()}.")
    if state.fault is None:
        _prose("Break the test on purpose, and see whether the witness notices.")
    else:
        _prose(f"Now {fc.FAULTS[state.fault]}. Press it again to mend it.", palette.WARNING)


def witness_badge(bold: imgui.Font, reading: Reading) -> None:
    failed, total = reading.failed, len(KNOWN_CASES)
    text = f"✗  {len(failed)} of {total} cases wrong" if failed else f"✓  All {total} cases agree"
    left, top = imgui.get_cursor_screen_pos()
    width, height = imgui.get_content_region_avail()[0], 28
    shapes = imgui.get_window_draw_list()
    shapes.add_rect_filled(
        (left, top), (left + width, top + height), packed(_status_color(not failed)), 14
    )
    imgui.push_font(bold, 0)
    across, down = imgui.calc_text_size(text)
    shapes.add_text(
        (left + (width - across) / 2, top + (height - down) / 2), packed(palette.PANEL), text
    )
    imgui.pop_font()
    imgui.dummy((width, height))
    imgui.set_item_tooltip("\n".join(failed or [case.name for case in KNOWN_CASES]))
    if not failed:
        _prose("It reruns known cases through the live planes every frame, told of no fault.")
        return
    # "And 1 more" would take the line that the name needs.
    named = failed if len(failed) <= _CASES_NAMED + 1 else failed[:_CASES_NAMED]
    rest = [f"and {len(failed) - len(named)} more"] * (named != failed)
    imgui.push_font(None, SMALL + 1)
    _prose("\n".join([*named, *rest]), palette.TEXT)
    imgui.pop_font()


def _status_color(good: bool) -> Color:
    return palette.GOOD if good else palette.BAD


def _prose(text: str, color: Color = palette.MUTED) -> None:
    imgui.push_text_wrap_pos()
    imgui.text_colored(rgba(color), text)
    imgui.pop_text_wrap_pos()


def _toggle(label: str, on: bool, color: Color, width: float = 0) -> bool:
    """A button that is lit in `color` while it is `on`. True when it is pressed."""
    parts = (imgui.Col.BUTTON, imgui.Col.BUTTON_HOVERED, imgui.Col.BUTTON_ACTIVE) if on else ()
    for part in parts:
        imgui.push_style_color(part, rgba(mixed(palette.CONTROL, color, 0.65)))
    pressed = imgui.button(label, (width, 0))
    imgui.pop_style_color(len(parts))
    return pressed


def _row(cells: list[str], colors: list[Color]) -> None:
    """A table's row. All but the first and last cells are numbers, and are aligned right."""
    imgui.table_next_row()
    for number, (text, color) in enumerate(zip(cells, colors, strict=True)):
        imgui.table_next_column()
        spare = imgui.get_content_region_avail()[0] - imgui.calc_text_size(text)[0]
        indent = 0 if number == 0 else 6 if number == len(cells) - 1 else max(spare, 0)
        imgui.set_cursor_pos_x(imgui.get_cursor_pos_x() + indent)
        imgui.text_colored(rgba(color), text)
