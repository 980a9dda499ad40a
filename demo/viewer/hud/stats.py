"""The panel of counts and times."""

from collections.abc import Iterable

from slimgui import imgui

import frustumcull as fc
from frustumcull.measure.triangles import TriangleCounts

from ...ui import palette
from ...ui.gui import Gui
from ...ui.palette import packed
from ...ui.text import counted
from ..state import ViewerState
from .history import History, Times
from .layout import MARGIN, PANEL_WIDTH, HudLayout
from .lead import Reading
from .widgets import SMALL, count, fitted, flush_right, font, milliseconds, panel, swatch, write

_LEFT, _RIGHT = 12.0, PANEL_WIDTH - 12
_COLUMN_EDGES = (_RIGHT - 132, _RIGHT - 66, _RIGHT)


def show_stats(
    gui: Gui,
    layout: HudLayout,
    frame: fc.Frame,
    reading: Reading,
    history: History,
    state: ViewerState,
    triangles_by_mode: dict[str, int],
) -> float:
    """Returns where the panel ends, in points from the top. `triangles_by_mode` has what each mode
    last drew. In a low window the panel leaves room for the tools, and keeps only its totals."""
    brief = state.show_tools and layout.cramped
    counts, triangles = reading
    times = history.recent() if len(history) else None
    cull_ms = times.cull_ms if times else frame.cull_ms
    imgui.push_style_var_y(imgui.StyleVar.ITEM_SPACING, 3 if layout.cramped else 5)
    with panel("stats", (MARGIN, MARGIN), PANEL_WIDTH, layout.height - 2 * MARGIN):
        _title(gui, frame, times)
        with font(size=SMALL + 0.5):
            _totals(counts, triangles_first=triangles is not None)
            if not brief:
                _breakdown(frame, reading)
            calls = counted(counts.draw_calls, "draw call")
            write(f"{calls} · cull {milliseconds(cull_ms)}", palette.MUTED)
            if times:
                flush_right(milliseconds(times.frame_ms), palette.ACCENT, _RIGHT)
            if times and not brief:
                if state.vsync is not None:
                    write(f"display wait, vsync {'on' if state.vsync else 'off'}", palette.MUTED)
                    flush_right(milliseconds(times.wait_ms), palette.MUTED, _RIGHT)
                history.graph(32 if layout.cramped else 46)
            before = history.before
            if times and before and history.mode == frame.mode and before[0] in triangles_by_mode:
                _comparison({"now": (frame.mode, times), "before": before}, triangles_by_mode)
        bottom = MARGIN + imgui.get_window_height()
    imgui.pop_style_var()
    return bottom


def _comparison(modes: dict[str, tuple[str, Times]], triangles: dict[str, int]) -> None:
    """The present mode's frame time and triangles, over those of the mode before it."""
    imgui.separator()
    for when, (mode, times) in modes.items():
        color = palette.TEXT if when == "now" else palette.MUTED
        write(f"{when}: {mode}", color)
        flush_right(f"{count(triangles[mode])} tris", color, _RIGHT - 62)
        flush_right(
            milliseconds(times.frame_ms), palette.ACCENT if when == "now" else color, _RIGHT
        )


def _breakdown(frame: fc.Frame, reading: Reading) -> None:
    counts, triangles = reading
    if triangles is None:
        _verdicts(counts, culling=frame.mode != "off")
    else:
        _triangles(triangles, frame.detail)
    if frame.casters is not None:
        swatch(palette.CASTER)
        write("casters", palette.MUTED)
        flush_right(
            f"{count(counts.casters)} · {_short(counts.caster_triangles)} triangles",
            edge=_RIGHT,
        )


def _title(gui: Gui, frame: fc.Frame, times: Times | None) -> None:
    interval = times.frame_ms + times.wait_ms if times else 0
    rate = f"{1000 / interval:,.{int(interval > 100)}f} fps" if interval else ""
    with font(gui.bold):
        if frame.mode == "off":
            write("culling off", palette.WARNING)
        else:
            write(frame.mode, palette.ACCENT)
        room = imgui.calc_text_size(rate)[0]
    imgui.same_line()
    name = fitted(frame.scene.name, _RIGHT - imgui.get_cursor_pos_x() - room - 8)
    write(name, palette.MUTED)
    with font(gui.bold):
        flush_right(rate, edge=_RIGHT)


def _totals(counts: fc.Counts, *, triangles_first: bool) -> None:
    drawn, total = counts.triangles_drawn, counts.triangles_total
    rows = [
        ("objects", map(count, (counts.drawn, counts.culled, counts.total))),
        ("triangles", map(count, (drawn, total - drawn, total))),
    ]
    for name, cells in (("", ("drawn", "culled", "total")), *rows[:: -1 if triangles_first else 1]):
        write(name, palette.MUTED)
        for cell, edge in zip(cells, _COLUMN_EDGES, strict=True):
            flush_right(cell, palette.TEXT if name else palette.MUTED, edge)


def _verdicts(counts: fc.Counts, *, culling: bool) -> None:
    """A bar of the four verdicts' shares of the objects, and their legend."""
    tally = {outcome: getattr(counts, outcome.name.lower()) for outcome in palette.VERDICTS}
    _bar(list(zip(palette.VERDICTS.values(), tally.values(), strict=True)))
    _legend(
        (color, outcome.name.lower(), _short(tally[outcome]) if culling else "–")
        if culling or outcome is not fc.Outcome.INSIDE
        else (color, "untested", _short(tally[outcome]))
        for outcome, color in palette.VERDICTS.items()
    )


def _triangles(triangles: TriangleCounts, detail: float) -> None:
    """The same for what became of the triangles. With detail, it gives what each step saved."""
    colors = palette.PARTIAL, palette.OUTSIDE, palette.OCCLUDED, palette.SIMPLIFIED
    _bar(list(zip(colors, triangles, strict=True)))
    if detail:
        names = "drawn", "frustum", "occlusion", "detail"
        _legend(zip(colors, names, map(_short, triangles), strict=True))
        write(f"surfaces are within {detail:g} px", palette.SIMPLIFIED)
        return
    shares = [_percent(number / max(sum(triangles), 1)) for number in triangles]
    rows = list(zip(colors, triangles._fields, shares, strict=True))
    _legend([(None, "of the triangles", ""), *rows[:3]])


def _bar(numbers: list[tuple[palette.Color, int]]) -> None:
    (x, y), width = imgui.get_cursor_screen_pos(), _RIGHT - _LEFT
    total = sum(number for _, number in numbers)
    # A sliver each, so that the few survivors of a large scene still show.
    shares = {color: number / total + 0.008 for color, number in numbers if number}
    for color, share in shares.items():
        step = width * share / sum(shares.values())
        imgui.get_window_draw_list().add_rect_filled((x, y + 1), (x + step, y + 7), packed(color))
        x += step
    imgui.dummy((width, 8))


def _legend(entries: Iterable[tuple[palette.Color | None, str, str]]) -> None:
    """A colour, a name and a value for each, two to a line."""
    for number, (color, name, value) in enumerate(entries):
        if number % 2:
            imgui.same_line(PANEL_WIDTH / 2 + 5)
        if color:
            swatch(color)
        write(name, palette.MUTED)
        flush_right(value, edge=_RIGHT if number % 2 else PANEL_WIDTH / 2 - 5)


def _percent(share: float) -> str:
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def _short(number: int) -> str:
    return count(number) if number < 100_000 or number >= 999_500 else f"{number / 1e3:.0f} k"
