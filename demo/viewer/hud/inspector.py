"""The picked object's verdict and its reason, its costs, and in a fold its bounds."""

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
from .layout import MARGIN, PANEL_WIDTH, HudLayout
from .tooltips import TOOLTIPS, tooltip
from .widgets import (
    SMALL,
    Switches,
    fitted,
    flush_right,
    fold,
    font,
    measure,
    note,
    panel,
    swatch,
    switch_row,
    wrapped,
    write,
)

_NAMED = 3
_BOUNDS = {
    fc.Bound.SPHERE: "its sphere",
    fc.Bound.BOX: "its box",
    fc.Bound.TRIANGLES: "its triangles",
}


def show_inspector(
    gui: Gui,
    layout: HudLayout,
    state: ViewerState,
    scene: fc.Scene,
    selection: Selection,
    view: fc.View | None,
    room: float,
) -> None:
    """`view` is the main picture's, if that fills the window. After a flight, the panel shrinks to
    its title if the walls kept the camera so near that it would cover the selection."""
    report, left = selection.report, layout.width - MARGIN - PANEL_WIDTH
    in_the_way = state.flown_to and view and _right_edge(selection, view) > left * layout.scale
    with panel("inspector", (left, MARGIN), PANEL_WIDTH, room):
        _title(gui, state, report, shrunk=bool(in_the_way))
        if in_the_way:
            return
        surface = report.surface if selection.piece else None
        _verdict(gui, report, surface)
        with font(size=SMALL):
            _rows(_facts(scene, report))
            _visiting(state)
            # A level's own bounds explain nothing about a piece of it.
            if surface is None and fold("Bounds and planes"):
                _bounds(report)


def _right_edge(selection: Selection, view: fc.View) -> float:
    """How far right the selection reaches, in pixels."""
    corners = selection.report.box_corners
    if selection.piece and selection.report.surface:
        corners = selection.report.surface.cluster_corners.reshape(-1, 3)
    return float(view.project(corners)[:, 0].max())


def _title(gui: Gui, state: ViewerState, report: ObjectReport, *, shrunk: bool) -> None:
    width = imgui.get_content_region_avail()[0]
    with font(gui.bold):
        write(fitted(report.name, width - (72 if shrunk else 24)), palette.PICKED)
    with font(size=SMALL):
        if shrunk:
            imgui.same_line(width - 56)
            state.flown_to = not imgui.small_button("more")
            tooltip(TOOLTIPS["more"])
        imgui.same_line(width - 9)
        if imgui.small_button("×"):
            actions.pick(state, None)
        tooltip(TOOLTIPS["×"])


def _verdict(gui: Gui, report: ObjectReport, piece: SurfaceReport | None) -> None:
    """The object's, or for a `piece` of a level, its cluster's."""
    outcome = (piece or report).outcome
    if report.mode != "off":
        culled = outcome in (fc.Outcome.OUTSIDE, fc.Outcome.OCCLUDED)
        swatch(palette.VERDICTS[outcome])
        with font(gui.bold):
            write(
                "drawn" if piece and not culled else outcome.name.lower(), palette.readable(outcome)
            )
        if not piece:
            imgui.same_line()
            write(f"decided by {_BOUNDS[report.bound]}", palette.MUTED)
    note((piece or report).sentence, palette.TEXT)
    if not piece and report.surface and report.surface.outcome is not outcome:
        note(report.surface.sentence, palette.readable(report.surface.outcome))


def _visiting(state: ViewerState) -> None:
    switches: Switches = {
        "fly to  F2": (False, actions.fly_to),
        "orbit  F3": (state.orbiting, actions.switch_orbit),
        "isolate  F4": (state.isolated, actions.switch_isolation),
    }
    switch_row(state, switches)


def _facts(scene: fc.Scene, report: ObjectReport) -> list[tuple[str, str]]:
    facts = [("triangles", f"{report.triangles_drawn:,} drawn of {report.triangles:,}")]
    if report.outcome is fc.Outcome.OUTSIDE:
        facts.append(("pixels", "0 seen"))
    elif report.pixels is not None:
        facts.append(("pixels", f"{report.pixels.seen:,} seen of {report.pixels.covered:,}"))
    parts, surface = scene.meshes[scene.mesh_ids[report.index]].parts, report.surface
    materials = (part.material for part in ([parts[surface.part]] if surface else parts))
    names = list(dict.fromkeys(f"{each.name or 'unnamed'} ({each.alpha})" for each in materials))
    more = f" and {len(names) - _NAMED} more" * (len(names) > _NAMED)
    facts.append(("material", ", ".join(names[:_NAMED]) + more or "none"))
    where = f"#{report.index}" + f", under {' / '.join(report.parents)}" * bool(report.parents)
    facts.append(("object", where))
    if surface is not None:
        facts.append(("triangle", f"{surface.triangle:,} of part {surface.part}"))
    if report.level is not None:
        facts.append(("detail", report.level.text))
    return facts


def _bounds(report: ObjectReport) -> None:
    """Each plane against the sphere, and where the box had a say, its greatest distance. Then the
    planes themselves."""
    by_box = report.bound is not fc.Bound.SPHERE
    tests, planes, colors = [], [], []
    # Rounding would turn an offset of 0 into noise.
    noise = 1e-5 * np.abs(report.planes[:, 3]).max()
    for number, name in enumerate(fc.PLANE_NAMES):
        (*normal, offset), distance = report.planes[number], report.distances[number]
        least, most = distance - report.radius, distance + report.radius
        tests.append(
            [name, measure(distance), "no" if most < 0 else "crosses" if least < 0 else "yes"]
        )
        if by_box:
            least, most = report.box_spans[number]
            tests[-1].append(measure(most))
        components = " ".join(f"{value:+z.2f}" for value in normal).replace("-", "−")
        planes.append([name, components, measure(offset if abs(offset) > noise else 0)])
        colors.append(
            palette.OUTSIDE if most < 0 else palette.PARTIAL if least < 0 else palette.TEXT
        )
    columns = {"plane": 44, "distance": 56, "≥ −r?": 50} | ({"box max": 56} if by_box else {})
    _table("tests", columns, tests, colors, report.plane)
    sides = np.linalg.norm(report.box_corners[[1, 2, 4]] - report.box_corners[0], axis=1)
    sphere = f"r = {measure(report.radius)} at {_joined(report.center, ', ')}"
    _rows([("sphere", sphere), ("box", _joined(sides, " × "))])
    _table("planes", {"plane": 44, "normal": 124, "offset": 56}, planes, colors, report.plane)


def _rows(facts: list[tuple[str, str]]) -> None:
    for name, value in facts:
        write(name, palette.MUTED)
        imgui.same_line(76)
        wrapped(value)


def _table(
    name: str,
    columns: dict[str, int],
    rows: list[list[str]],
    colors: list[palette.Color],
    marked: str | None,
) -> None:
    """`columns` have their relative widths. The row that starts with `marked` is highlighted."""
    flags = imgui.TableFlags.SIZING_STRETCH_PROP | imgui.TableFlags.PAD_OUTER_X
    if not imgui.begin_table(name, len(columns), flags):
        return
    for heading, weight in columns.items():
        imgui.table_setup_column(heading, init_width_or_weight=weight)
    _row(list(columns), palette.MUTED)
    for cells, color in zip(rows, colors, strict=True):
        _row(cells, palette.PANEL if cells[0] == marked else color)
        if cells[0] == marked:
            imgui.table_set_bg_color(imgui.TableBgTarget.ROW_BG0, palette.rgba(palette.PICKED))
    imgui.end_table()


def _row(cells: list[str], color: palette.Color) -> None:
    imgui.table_next_row()
    for number, cell in enumerate(cells):
        imgui.table_next_column()
        (flush_right if number else write)(cell, color)


def _joined(values: F64, separator: str) -> str:
    return separator.join(map(measure, values))
