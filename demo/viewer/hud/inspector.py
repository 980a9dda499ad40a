"""The picked object's bounds, its distances from the planes, and the reason for its verdict."""

import numpy as np
from slimgui import imgui

import frustumcull as fc
from frustumcull.measure.explain import ObjectReport, SurfaceReport

from ...ui import palette
from ...ui.arrays import F64
from ...ui.gui import Gui
from .. import actions
from ..picked import Selection
from ..state import ViewerState
from .layout import INSPECTOR_WIDTH, MARGIN, HudLayout
from .widgets import (
    SMALL,
    buttons,
    fitted,
    flush_right,
    font,
    measure,
    panel,
    swatch,
    wrapped,
    write,
)

_BOUNDS = {
    fc.Bound.SPHERE: "its sphere",
    fc.Bound.BOX: "its box",
    fc.Bound.TRIANGLES: "its triangles",
}


def show_inspector(
    gui: Gui, layout: HudLayout, state: ViewerState, selection: Selection, room: float
) -> None:
    report = selection.report
    with panel("inspector", (layout.width - MARGIN, MARGIN), INSPECTOR_WIDTH, room, (1, 0)):
        width, number = imgui.get_content_region_avail()[0], f"#{report.index}"
        with font(gui.bold):
            write(fitted(report.name, width - imgui.calc_text_size(number)[0] - 40), palette.PICKED)
        imgui.same_line()
        write(number, palette.MUTED)
        imgui.same_line(width - 12)
        if imgui.small_button("×"):
            actions.pick(state, None)
        _visiting(state)
        if selection.piece and report.surface:
            _surface(gui, report, report.surface)
            return

        if report.mode != "off":
            swatch(palette.VERDICTS[report.outcome])
            with font(gui.bold):
                write(report.outcome.name.lower(), palette.readable(report.outcome))
            imgui.same_line()
            write(f"decided by {_BOUNDS[report.bound]}", palette.MUTED)
        wrapped(report.sentence)
        if report.surface and report.surface.outcome is not report.outcome:
            wrapped(report.surface.sentence, palette.readable(report.surface.outcome))
        with font(size=SMALL):
            _planes(report)
            _rows(_facts(report))


def _visiting(state: ViewerState) -> None:
    switches = {
        "fly to  F2": (False, actions.fly_to),
        "orbit  F3": (state.orbiting, actions.switch_orbit),
        "isolate  F4": (state.isolated, actions.switch_isolation),
    }
    with font(size=SMALL):
        if chosen := buttons(switches, [name for name, (on, _) in switches.items() if on]):
            switches[chosen][1](state)


def _surface(gui: Gui, report: ObjectReport, surface: SurfaceReport) -> None:
    """A level's own bounds explain nothing, so a piece of one gets its cluster's verdict."""
    if report.mode != "off":
        culled = surface.outcome in (fc.Outcome.OUTSIDE, fc.Outcome.OCCLUDED)
        swatch(palette.VERDICTS[surface.outcome])
        with font(gui.bold):
            verdict = surface.outcome.name.lower() if culled else "drawn"
            write(verdict, palette.readable(surface.outcome))
    wrapped(surface.sentence)
    kept = f"{report.triangles_drawn:,} of its {report.triangles:,} triangles kept"
    with font(size=SMALL):
        _rows([*_origin(report), ("object", kept), *_level(report)])


def _origin(report: ObjectReport) -> list[tuple[str, str]]:
    """Where to find it in its file."""
    rows = [("under", " / ".join(report.parents))] if report.parents else []
    if (surface := report.surface) is not None:
        rows.append(("triangle", f"{surface.triangle:,} of part {surface.part}"))
        rows += [("material", surface.material)] if surface.material else []
    return rows


def _level(report: ObjectReport) -> list[tuple[str, str]]:
    return [("detail", report.level.text)] if report.level else []


def _rows(facts: list[tuple[str, str]]) -> None:
    for name, value in facts:
        write(name, palette.MUTED)
        imgui.same_line(84)
        wrapped(value)


def _planes(report: ObjectReport) -> None:
    """Each plane against the sphere, and where the box had a say, its greatest distance."""
    by_box = report.bound is not fc.Bound.SPHERE
    columns = {"plane": 44, "normal": 118, "offset": 56, "distance": 56, "≥ −r?": 50}
    if by_box:
        columns["box max"] = 56
    flags = imgui.TableFlags.SIZING_STRETCH_PROP | imgui.TableFlags.PAD_OUTER_X
    if not imgui.begin_table("planes", len(columns), flags):
        return
    for name, weight in columns.items():
        imgui.table_setup_column(name, init_width_or_weight=weight)
    _row(list(columns), palette.MUTED)
    # Rounding would turn an offset of 0 into noise.
    noise = 1e-5 * np.abs(report.planes[:, 3]).max()
    for number, name in enumerate(fc.PLANE_NAMES):
        (*normal, offset), distance = report.planes[number], report.distances[number]
        least, most = distance - report.radius, distance + report.radius
        cells = [
            name,
            " ".join(f"{value:+z.2f}" for value in normal).replace("-", "−"),
            measure(offset if abs(offset) > noise else 0),
            measure(distance),
            "no" if most < 0 else "crosses" if least < 0 else "yes",
        ]
        if by_box:
            least, most = report.box_spans[number]
            cells.append(measure(most))
        if name == report.plane:
            _row(cells, palette.PANEL)
            imgui.table_set_bg_color(imgui.TableBgTarget.ROW_BG0, palette.rgba(palette.PICKED))
        else:
            _row(
                cells,
                palette.OUTSIDE if most < 0 else palette.PARTIAL if least < 0 else palette.TEXT,
            )
    imgui.end_table()


def _row(cells: list[str], color: palette.Color) -> None:
    imgui.table_next_row()
    for number, cell in enumerate(cells):
        imgui.table_next_column()
        (flush_right if number else write)(cell, color)


def _facts(report: ObjectReport) -> list[tuple[str, str]]:
    sides = np.linalg.norm(report.box_corners[[1, 2, 4]] - report.box_corners[0], axis=1)
    facts = [
        *_origin(report),
        ("sphere", f"r = {measure(report.radius)} at {_joined(report.center, ', ')}"),
        ("box", _joined(sides, " × ")),
        ("triangles", f"{report.triangles_drawn:,} kept of {report.triangles:,}"),
        *_level(report),
    ]
    if report.pixels is not None and report.outcome is not fc.Outcome.OUTSIDE:
        facts.append(("pixels", f"{report.pixels.seen:,} seen of {report.pixels.covered:,}"))
    if report.shadow is not None:
        facts.append(("shadow", report.shadow.text))
    if report.occluders:
        facts.append(("hidden by", ", ".join(report.occluders)))
    return facts


def _joined(values: F64, separator: str) -> str:
    return separator.join(map(measure, values))
