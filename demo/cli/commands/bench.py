"""`bench`: every mode timed over the same frames."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import moderngl
import numpy as np

import frustumcull as fc
from frustumcull.measure.bench import LIMIT, Benchmark, bench, bench_detail
from frustumcull.measure.detail import too_large_unculled
from frustumcull.measure.drawable import check_drawable

from ...report import figures
from ...report.bottleneck import objects_to_matter
from ...report.findings import fastest, findings, overlay_share
from ...report.spreadsheet import spreadsheet
from ...ui.text import counted
from .. import drawing
from ..empty_views import warn_if_tour_is_empty
from ..opening import announce_tour, hold_tour, is_built_in, open_scene
from ..options import CameraOptions, SceneOptions, command_line
from ..outputs import check_output, encoded, save
from ..progress import working
from ..terminal import note, print_json, say, show, styled, table
from ..tour_pictures import TourPictures

# The rest of a minute goes on starting, on the report and on the sweep's smaller scenes.
_SECONDS, _SECONDS_WITH_SWEEP = 40.0, 25.0
_SWEEP_FRAMES, _SWEEP_CHECKED = 8, 1
_SWEEP_SHARES = (0.01, 0.05, 0.2, 1.0)
# A file is scattered up to about the size of the built-in city.
_SWEEP_TRIANGLES, _FEWEST_COPIES, _MOST_COPIES = 5_000_000, 10, 10_000
_LEGEND = "blue is inside, green partial, yellow outside and grey occluded"
_PICTURE_SIZE = (896, 504)


@dataclass(frozen=True)
class BenchSettings:
    """How to measure. With no `frames`, it takes as many as there is time for."""

    frames: int | None
    size: tuple[int, int]
    overlay: bool
    cuts: bool
    sweep: bool
    fault: str | None
    detail: float | None = None
    shadows: bool | None = None


def run(
    options: SceneOptions,
    camera: CameraOptions,
    settings: BenchSettings,
    *,
    modes: str | None,
    report: Path | None,
    csv: Path | None,
    as_json: bool,
) -> int:
    chosen = drawing.chosen_modes(
        "off" if modes is None and settings.fault else modes, settings.fault
    )
    check_output(report, "HTML")
    check_output(csv, "CSV")
    if report and csv and report.resolve() == csv.resolve():
        raise fc.InputError("--report and --csv must be two different files")
    scene = _opened(options, camera, outputs=[report, csv])
    check_drawable(scene)
    drawing.choose_detail(scene, settings.detail)
    if scene.detail and too_large_unculled(scene):
        note("The exact modes are left out: they would take minutes a frame. Try fewer --objects.")
    counts = _sweep_counts(options, scene) if settings.sweep else []
    own_count = len(scene) if is_built_in(options) else options.objects

    with drawing.offscreen() as ctx:
        names = drawing.runnable(ctx, chosen)
        drawing.warm_up(ctx, scene, shadows=settings.shadows)
        with drawing.rendering(ctx, scene, names[0], settings.fault, settings.shadows) as renderer:
            announce_tour(scene, options, camera)
            result = _measure(renderer, names, settings, "Timing")
            warn_if_tour_is_empty(renderer, settings.size)
            pictures = _pictures(renderer, result) if report else {}
        sweep = [
            result
            if count == own_count
            else _measure_sized(ctx, replace(options, objects=count), camera, names, settings)
            for count in counts
        ]

    everything = list(dict.fromkeys([result, *sweep]))
    if csv is not None:
        save(csv, "CSV", spreadsheet(scene.name, everything))
    if report is not None:
        with working("Writing the report"):
            from ...report.bench_page import bench_page

            asked = vars(settings) | {"size": "{}x{}".format(*settings.size), "modes": modes}
            command = command_line("bench", options, camera, **asked, report=report, csv=csv)
            save(report, "HTML", bench_page(scene.name, command, result, sweep, pictures))
    if as_json:
        print_json(_json(result) | ({"sweep": list(map(_json, sweep))} if sweep else {}))
    else:
        show_benchmark(scene.name, result)
        _show_sweep(sweep)
        if saved := [str(output) for output in (report, csv) if output]:
            say("")
            say(f"Saved {' and '.join(saved)}")
    return 0 if all(each.ok for each in everything) else 1


def show_benchmark(scene_name: str, result: Benchmark) -> None:
    """Print the table, and under it what it means."""
    best = fastest(result)
    styles = {best: "bold", LIMIT: "dim"} | {m: "red" for m, n in result.wrong_pixels.items() if n}
    rows = [[styled(cell, styles.get(row[0], "")) for cell in row] for row in figures.rows(result)]
    title = styled(scene_name, "bold")
    title += f": {figures.scene_summary(result.objects, result.triangles)}\n"
    title += styled(
        f"{counted(len(result.times), 'frame')} at {result.size[0]}×{result.size[1]} "
        f"on {result.renderer}" + f", with --detail {result.detail:g}" * bool(result.detail),
        "dim",
    )
    tables = [table(figures.HEADINGS, rows)]
    if result.split:
        tables.append(table(figures.SPLIT_HEADINGS, figures.split_rows(result), left=(0, 3)))
    if result.simplified is not None:
        tables.append(table(figures.detail_headings(result), figures.detail_rows(result)))
    show(title, *tables, *findings(result), *[_casters(result)] * result.shadows)


def _casters(result: Benchmark) -> str:
    means = {mode: result.samples[mode]["caster_triangles"].mean() for mode in result.samples}
    listed = ", ".join(f"{mode} {count:,.0f}" for mode, count in means.items() if mode != LIMIT)
    return f"Triangles drawn into the shadow maps: {listed}. The limit is drawn without shadows."


def _show_sweep(sweep: list[Benchmark]) -> None:
    if sweep:
        say("")
        title = styled("Mean frame time in ms, as the scene grows", "bold")
        show(title, table(["objects", *sweep[0].samples], figures.sweep_rows(sweep), left=()))


def _json(result: Benchmark) -> dict[str, Any]:
    document: dict[str, Any] = result.to_json() | {"ok": result.ok, "findings": findings(result)}
    document["objects_to_matter"] = objects_to_matter(result)
    for mode, summary in [*document["modes"].items(), (LIMIT, document[LIMIT])]:
        summary["overlay_share"] = overlay_share(result, mode)
    return document


def _opened(
    options: SceneOptions, camera: CameraOptions, outputs: list[Path | None] | None = None
) -> fc.Scene:
    """The scene. Only its first opening, which has the `outputs`, shows the warnings."""
    scene = open_scene(options, camera, outputs=outputs or [], quiet=outputs is None)
    if camera.time is not None:
        hold_tour(scene, camera.time)
    return scene


def _sweep_counts(options: SceneOptions, scene: fc.Scene) -> list[int]:
    """Values for `--objects`, rising to the one given or else to a full-sized scene."""
    if options.objects or is_built_in(options):
        top = options.objects or len(scene)
    else:
        copies = _SWEEP_TRIANGLES // max(scene.triangle_count, 1)
        top = min(max(copies, _FEWEST_COPIES), _MOST_COPIES, fc.MAX_OBJECTS // max(len(scene), 1))
    counts = sorted({max(1, round(top * share)) for share in _SWEEP_SHARES})
    if len(counts) == 1:
        raise fc.InputError(
            "--sweep needs room to grow; give the largest count, as in --objects 1000"
        )
    # A scene that cannot be resized says so now, and not after the timing.
    open_scene(replace(options, objects=counts[0]), quiet=True)
    return counts


def _measure(
    renderer: fc.Renderer, modes: list[str], settings: BenchSettings, label: str, **more: int
) -> Benchmark:
    with ExitStack() as stack:
        draw_overlay = None
        if settings.overlay:
            from ...viewer.overlay import Overlay

            with working("Preparing the overlay"):
                overlay = stack.enter_context(Overlay(renderer, fault=settings.fault))

            def draw_overlay(frame: fc.Frame) -> None:
                overlay.draw(frame, renderer.canvas.framebuffer)

        beside = renderer.detail and not too_large_unculled(renderer.scene)
        return (bench_detail if beside else bench)(
            renderer,
            modes,
            frames=settings.frames,
            seconds=_SECONDS_WITH_SWEEP if settings.sweep else _SECONDS,
            size=settings.size,
            cuts=settings.cuts,
            overlay=draw_overlay,
            progress=stack.enter_context(working(label, timed=True)),
            **more,
        )


def _measure_sized(
    ctx: moderngl.Context,
    options: SceneOptions,
    camera: CameraOptions,
    modes: list[str],
    settings: BenchSettings,
) -> Benchmark:
    scene = _opened(options, camera)
    scene.detail = scene.detail if settings.detail is None else settings.detail
    if not scene.detail:
        drawing.warn_if_too_large(scene)
    short = replace(settings, frames=settings.frames or _SWEEP_FRAMES)
    with drawing.rendering(ctx, scene, modes[0], settings.fault, settings.shadows) as renderer:
        label = f"Timing {counted(len(scene), 'object')}"
        return _measure(renderer, modes, short, label, checked=_SWEEP_CHECKED)


def _pictures(renderer: fc.Renderer, result: Benchmark) -> dict[str, bytes]:
    """The view and the observer's as JPEG, by caption, at a typical frame of the fastest mode."""
    scene, mode = renderer.scene, fastest(result) or renderer.mode
    triangles = result.samples[mode]["triangles"]
    moment = float(result.times[np.argsort(triangles)[len(triangles) // 2]])
    renderer.mode, pictures = mode, {}
    renderer.outline = scene.sky.eye_light is not None
    for caption, scene.observed in (
        (f"The view at {moment:.3g} s along the path.", False),
        (f"The observer's view of {mode} at that moment: {_LEGEND}.", True),
    ):
        tour_pictures = TourPictures(renderer, _PICTURE_SIZE, overlay=scene.observed)
        with working("Taking pictures"), tour_pictures:
            pictures[caption] = encoded(tour_pictures.take(moment)[1], "JPEG", quality=88)
    return pictures
