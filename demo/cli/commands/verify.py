"""`verify`: whether each mode draws the same picture as `off`."""

from dataclasses import replace
from pathlib import Path

from rich.console import RenderableType
from rich.text import Text

import frustumcull as fc
from frustumcull.measure.bound import BoundCheck
from frustumcull.measure.drawable import check_drawable
from frustumcull.measure.verify import Verification, verify

from ...ui.text import counted
from .. import drawing
from ..difference import difference_sheet
from ..empty_views import warn_if_tour_is_empty
from ..opening import announce_tour, hold_tour, open_scene
from ..options import CameraOptions, DrawOptions, SceneOptions, command_line
from ..outputs import STILLS, check_output, save_picture
from ..progress import working
from ..terminal import print_json, say, show, styled, table

_FRAMES = 16
_NAMES_LISTED = 6


def run(
    options: SceneOptions,
    camera: CameraOptions,
    draw: DrawOptions,
    *,
    modes: str | None,
    frames: int | None,
    output: Path | None,
) -> int:
    fault, size = draw.fault, draw.pixels
    chosen = drawing.chosen_modes(modes, fault)
    check_output(output, STILLS)
    scene = open_scene(options, camera, outputs=[output])
    check_drawable(scene)
    if camera.time is not None:
        hold_tour(scene, camera.time)
    frames = frames or (_FRAMES if scene.tour.end > scene.tour.start else 1)
    drawing.choose_detail(scene, draw.detail)
    if scene.detail:
        drawing.warn_if_too_large(scene)
    with drawing.offscreen() as ctx:
        names = drawing.runnable(ctx, chosen)
        names = chosen or [name for name in names if name != "off"]
        with drawing.rendering(ctx, scene, names[0], fault, draw.shadows) as renderer:
            announce_tour(scene, options, camera)
            with working("Comparing with off") as progress:
                result = verify(renderer, names, frames=frames, size=size, progress=progress)
            warn_if_tour_is_empty(renderer, size, scene.tour.sample_times(frames))
    worst = result.worst
    assert worst is not None
    if output is not None:
        save_picture(output, difference_sheet(worst, result.worst_time, scene.name_of, fault))
    if draw.as_json:
        where = {"mode": worst.frame.mode, "time": result.worst_time}
        print_json(
            result.to_json() | {"fault": fault, "worst": None if result.culling_ok else where}
        )
    else:
        _show(result, scene, size)
        if not result.culling_ok:
            _advise(result, options, camera, draw)
        if output is not None:
            say(f"Saved the {'first' if result.culling_ok else 'worst'} frame as {output}")
    return 0 if result.ok else 1


def _show(result: Verification, scene: fc.Scene, size: tuple[int, int]) -> None:
    rows: list[list[str | Text]] = [
        [
            mode,
            f"{tally.frames:,}",
            f"{tally.wrong_pixels:,}",
            f"{tally.tied_pixels:,}",
            f"{len(tally.missing):,}",
            styled("FAIL", "bold red") if tally.wrong_pixels else styled("pass", "green"),
        ]
        for mode, tally in result.modes.items()
    ]
    headings = ["mode", "frames", "wrong pixels", "tied pixels", "missing objects", "result"]
    blocks: list[RenderableType] = [
        styled(f"{scene.name} at {size[0]}×{size[1]}, against the unculled picture", "bold"),
        table(headings, rows, left=(0, 5)),
    ]
    if result.culling_ok:
        blocks.append(styled("Culling removed nothing that would have been seen.", "green"))
    if result.bound is not None:
        blocks.append(_bound(result.bound))
    for mode, tally in result.modes.items():
        if tally.missing:
            names = [scene.name_of(index) for index in sorted(tally.missing)[:_NAMES_LISTED]]
            rest = len(tally.missing) - len(names)
            more = f" and {rest:,} more" if rest else ""
            blocks.append(f"Missing in {mode}: {', '.join(names)}{more}.")
    if any(tally.tied_pixels for tally in result.modes.values()):
        blocks.append(
            "Tied pixels are no fault of culling: two of the model's own surfaces lie at the same "
            "depth there, so the order of drawing decides which shows."
        )
    show(*blocks)


def _bound(bound: BoundCheck) -> Text:
    limit = f"{bound.pixels:g} px of the exact picture"
    if bound.beyond:
        where = (
            f"in {counted(bound.beyond, 'pixel')}; the worst is {bound.worst:.2g} px out or more"
        )
        return styled(f"FAIL: the levels of detail are not within {limit} {where}.", "bold red")
    text = f"Both drew levels of detail, and every surface is within {limit}."
    if bound.measured:
        text += f" The triangles settled {counted(bound.measured, 'pixel')} that depth could not."
    return styled(text, "green")


def _advise(
    result: Verification, options: SceneOptions, camera: CameraOptions, draw: DrawOptions
) -> None:
    """Give the command that explains one of the objects lost in the worst frame."""
    worst = result.worst
    assert worst is not None
    wrong = counted(worst.wrong_pixels, "wrong pixel")
    say("")
    say(f"The worst frame, at {result.worst_time:g} s, has {wrong}.")
    if len(worst.missing):
        cause = draw.fault if worst.frame.mode == "sphere" else None
        words = command_line(
            "explain",
            options,
            replace(camera, time=result.worst_time),
            size=draw.size,
            mode=None if cause else worst.frame.mode,
            fault=cause,
            detail=draw.detail,
            shadows=draw.shadows,
            object=worst.missing[0],
        )
        say("To see why an object vanished from it:")
        say(f"  {words}")
