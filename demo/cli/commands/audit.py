"""`audit`: what a level costs, what to change, and whether it keeps to its budgets."""

import hashlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from rich.console import RenderableType

import frustumcull as fc
from frustumcull.measure.audit.budgets import Failure, failures, read_baseline
from frustumcull.measure.audit.result import Audit
from frustumcull.measure.audit.run import audit
from frustumcull.measure.audit.worst import WorstView
from frustumcull.measure.drawable import check_drawable

from ...report import audit_words
from ...report.figures import short_count
from ..empty_views import warn_of_coverage
from ..opening import announce_tour, hold_tour, open_scene
from ..options import CameraOptions, DrawOptions, SceneOptions, command_line
from ..outputs import check_output, save
from ..progress import working
from ..terminal import note, print_json, say, show, styled, table, warn

_NAMED = 3


def run(
    options: SceneOptions,
    camera: CameraOptions,
    draw: DrawOptions,
    *,
    frames: int | None,
    report: Path | None,
    budgets: tuple[int | None, int | None],
    baseline: Path | None,
) -> int:
    check_output(report, "HTML")
    scene = open_scene(options, camera, outputs=[report], quiet=True)
    check_drawable(scene)
    settings = _settings(scene, options, camera, draw, frames)
    earlier = read_baseline(baseline, scene.name, settings) if baseline else None
    for warning in scene.warnings:
        warn(warning)
    if camera.time is not None:
        hold_tour(scene, camera.time)
    announce_tour(scene, options, camera)
    with working("Auditing") as progress:
        given = bool(camera.path or camera.pose)
        result = audit(scene, frames=frames, size=draw.pixels, only_tour=given, progress=progress)
    warn_of_coverage(max(view.coverage for view in result.views))
    failed = list(failures(result, *budgets, earlier))

    def opener(view: fc.Camera, moment: float) -> str:
        return _opener(options, camera, scene, view, moment)

    def worst_opener(view: WorstView) -> str:
        return opener(scene.lens.moved(view.eye, view.target), view.moment)

    if report is not None:
        from ..audit_report import audit_report

        limits = {"max_triangles": budgets[0], "max_draw_calls": budgets[1]}
        asked = {"frames": frames, "size": draw.size, "baseline": baseline, "report": report}
        command = command_line("audit", options, camera, **limits, **asked)
        save(report, "HTML", audit_report(result, failed, command, opener))
    if draw.as_json:
        listed = [each._asdict() | {"view": each.view._asdict()} for each in failed]
        print_json(result.to_json() | {"options": settings, "failures": listed})
        for failure in failed:
            note(" ".join(audit_words.failure(failure)), "failed", "red")
    else:
        _show(result)
        say(worst_opener(result.worst_views[0]))
        for failure in failed:
            _show_failure(failure, worst_opener(failure.view))
        if not failed and (earlier or budgets != (None, None)):
            say("")
            say("Passed: no cost is over its budget, or has grown past the baseline's.")
        if report is not None:
            say(f"Saved {report}")
    return 1 if failed else 0


def _settings(
    scene: fc.Scene,
    options: SceneOptions,
    camera: CameraOptions,
    draw: DrawOptions,
    frames: int | None,
) -> dict[str, Any]:
    """The options that change the figures, spelt the same way however they are typed."""
    given = asdict(options) | asdict(camera) | {"sources": None, "frames": frames}
    given |= {"size": "{}x{}".format(*draw.pixels), "up": options.up and options.up.lower()}
    if camera.pose:
        given["eye"], given["target"] = (",".join(map(repr, point)) for point in camera.pose)
    if camera.path:
        tour = scene.tour
        keys = repr([each.tolist() for each in (tour.times, tour.eyes, tour.targets, tour.cuts)])
        given["path"] = f"with checksum {hashlib.sha256(keys.encode()).hexdigest()[:12]}"
    return {f"--{k.replace('_', '-')}": value for k, value in given.items() if value is not None}


def _opener(
    options: SceneOptions, given: CameraOptions, scene: fc.Scene, view: fc.Camera, moment: float
) -> str:
    """The command that opens the viewer at a camera."""
    # To a ten-thousandth of the way to the target, which moves the picture by less than a pixel.
    reach = max(abs(a - b) for a, b in zip(view.eye, view.target, strict=True))
    digits = 4 - int(f"{reach:e}".partition("e")[2])
    eye, target = (
        ",".join(f"{round(value, digits) + 0.0:.15g}" for value in point)
        for point in (view.eye, view.target)
    )
    # A walk has a lens of its own, and with --eye the viewer does not look for the walk.
    there = replace(given, path=None, tour=None, eye_height=None, eye=eye, target=target)
    there = replace(there, time=round(moment, 4) if scene.animated else None)
    return command_line("view", options, replace(there, fov=view.fov, ortho=view.ortho_height))


def _show(result: Audit) -> None:
    title = styled(result.scene.name, "bold") + styled(f": {audit_words.about(result)}")
    findings = [
        [
            styled(short_count(finding.net_saving)),
            styled(finding.kind),
            styled(audit_words.names(result, finding.items, _NAMED), "bold")
            + "\n"
            + styled(finding.advice + " --report and --json list each case." * bool(finding.cases)),
        ]
        for finding in result.findings
    ]
    views = [
        [
            *map(short_count, (view.triangles_drawn, view.triangles_shown, view.draw_calls)),
            audit_words.place(view),
            audit_words.listed(view.costliest),
        ]
        for view in result.worst_views
    ]
    headings = ["tris\ndrawn", "tris\nshown", "draw\ncalls", "worst\nviews", "largest drawn"]
    blocks: list[RenderableType] = [
        title,
        audit_words.summary(result),
        table(["net saving\na frame", "kind", "what to change"], findings, left=(1, 2))
        if findings
        else "",
        audit_words.NET_SAVING if findings else "",
        audit_words.detail_hint(result),
        audit_words.off_path(result),
        table(headings, views, left=(3, 4)),
        "To stand at the worst:",
    ]
    show(*(block for block in blocks if block != ""))


def _show_failure(failure: Failure, opener: str) -> None:
    summary, *details = audit_words.failure(failure)
    say("")
    show(styled("Failed: ", "bold red") + styled(summary))
    for line in (*details, opener):
        say(f"  {line}")
