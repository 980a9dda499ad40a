"""`lab`: one sphere against one frustum, in a window, as a picture or in numbers."""

from pathlib import Path

from PIL import Image

import frustumcull as fc
from frustumcull.measure.lab import Reading

from ...lab import wording
from ...lab.state import LabState
from ..options import DrawOptions
from ..outputs import STILLS, check_output, save_picture
from ..terminal import note, print_json, say, show, styled, table, warn, warn_of


def run(
    point: tuple[float, float, float],
    radius: float,
    draw: DrawOptions,
    *,
    output: Path | None,
    occlusion: bool,
) -> int:
    fault, size = draw.fault, draw.pixels
    state = LabState(point, radius, fault, on_occlusion=occlusion)
    reading = state.read()
    check_output(output, STILLS)
    if output is not None:
        _save(state, output, size)
    elif not draw.as_json and _open(state, size):
        return 1 if state.read().failed else 0
    warn_of(fault)
    if draw.as_json:
        lesson = {"occlusion": state.occlusion.read().to_json()} if occlusion else {}
        print_json(reading.to_json() | {"fault": fault} | lesson)
    else:
        if occlusion:
            say(state.occlusion.read().sentence)
        else:
            _show(reading)
        if output is not None:
            say("")
            say(f"Saved {output}")
    return 1 if reading.failed else 0


def _open(state: LabState, size: tuple[int, int]) -> bool:
    """Run the lab in a window until the user quits. False if no window could be had."""
    from ...lab.app import Lab
    from ...viewer.window import has_display, open_window

    try:
        window = open_window("frustumcull lab", size)
    except fc.CapabilityError as error:
        if has_display():
            warn(str(error))
        note("There is no display, so here are the lab's numbers. -o FILE.png saves its picture.")
        return False
    with window:
        window.run(Lab(window, state))
    return True


def _save(state: LabState, output: Path, size: tuple[int, int]) -> None:
    from ...lab.app import draw_still
    from ...ui.gui import Gui
    from .. import drawing

    with (
        drawing.offscreen() as ctx,
        fc.Canvas(ctx, size, encoded=True) as canvas,
        Gui(ctx) as gui,
    ):
        draw_still(gui, canvas.framebuffer, state)
        save_picture(output, Image.fromarray(canvas.picture()))


def _show(reading: Reading) -> None:
    title = styled(f"{wording.subject(reading)}: ")
    title += styled(wording.verdict(reading), "bold green" if reading.visible else "bold red")
    rows = [
        [
            styled(cell, "bold red" * (name == reading.plane))
            for cell in (name, wording.plane(plane), wording.number(distance), side)
        ]
        for name, plane, distance, side in zip(
            fc.PLANE_NAMES, reading.planes, reading.distances, wording.sides(reading), strict=True
        )
    ]
    clip = f"The centre's clip coordinates are ({', '.join(map(wording.brief, reading.clip))})."
    show(
        title,
        table(["plane", "normal and offset", "distance", ""], rows, left=(0, 1, 3)),
        wording.reason(reading),
        f"{clip} {wording.agreement(reading)}",
        styled(wording.witness(reading), "red" if reading.failed else "green"),
    )
