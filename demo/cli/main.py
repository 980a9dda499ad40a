"""The command line: its grammar, its help and its exit statuses. The work is in `commands`.

Each command imports its own module when it runs, so that none pays for another's packages.
"""

import difflib
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import frustumcull as fc

from .options import (
    COMMANDS,
    DEFAULT_SCENE,
    MAX_FRAMES,
    CameraOptions,
    DrawOptions,
    JsonOption,
    ModeOption,
    ModesOption,
    SceneOptions,
    SizeOption,
    check_count,
    parse_point,
    with_groups,
)
from .terminal import complain, say

BAD_INPUT = 2
INTERRUPTED = 130

app = typer.Typer(
    help="Show, measure and check visibility culling.\n\n"
    "With no command it runs view, so plain frustumcull flies through the built-in city, and "
    "frustumcull FILE through a model of your own.",
    epilog="Exit status: 0 success, 1 a check found a fault, 2 bad input or a missing capability.",
    context_settings={"help_option_names": ["--help", "-h"]},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


_SCENE = "SCENE is a built-in name (see frustumcull info), or model files or folders"
_scene_command = app.command(epilog=f"{_SCENE}. The default is {DEFAULT_SCENE}.")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"frustumcull {version('frustumcull')}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


@_scene_command
@with_groups
def view(
    scene: SceneOptions,
    camera: CameraOptions,
    mode: ModeOption = None,
    vsync: Annotated[bool, Option(help="Wait for the display after each frame.")] = True,
    *,
    draw: DrawOptions,
) -> int:
    """Fly through a scene."""
    from .commands.view import run

    return run(scene, camera, draw, mode=mode, vsync=vsync)


@_scene_command
@with_groups
def render(
    scene: SceneOptions,
    camera: CameraOptions,
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .png or .jpg of one moment, or a .gif or .webp of the tour.",
        ),
    ],
    overlay: Annotated[bool, Option(help="Draw the HUD and the observer on it.")] = True,
    frames: Annotated[
        int | None, Option(metavar="N", help="How many frames of the tour to record.")
    ] = None,
    seconds: Annotated[
        float | None, Option(metavar="S", help="Record only this much of the tour, from --time.")
    ] = None,
    mode: ModeOption = None,
    *,
    draw: DrawOptions,
) -> int:
    """Save a picture, or record the tour."""
    from .commands.render import run

    check_count("--frames", frames, MAX_FRAMES)
    return run(
        scene,
        camera,
        draw,
        output=output,
        overlay=overlay,
        frames=frames,
        seconds=seconds,
        mode=mode,
    )


@_scene_command
@with_groups
def bench(
    scene: SceneOptions,
    camera: CameraOptions,
    modes: ModesOption = None,
    frames: Annotated[
        int | None, Option(metavar="N", help="Frames to time. The default fits in a minute.")
    ] = None,
    overlay: Annotated[bool, Option("--overlay", help="Time the HUD and observer too.")] = False,
    cuts: Annotated[
        bool, Option("--cuts", help="Jump to each frame, with none just before it to learn from.")
    ] = False,
    sweep: Annotated[
        bool, Option("--sweep", help="Repeat it over a range of object counts.")
    ] = False,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a page of charts and pictures.")
    ] = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write each frame's figures.")] = None,
    *,
    draw: DrawOptions,
) -> int:
    """Measure what each mode of culling buys."""
    from .commands.bench import BenchSettings, run

    check_count("--frames", frames, MAX_FRAMES)
    settings = BenchSettings(
        frames,
        draw.pixels,
        overlay=overlay,
        cuts=cuts,
        sweep=sweep,
        fault=draw.fault,
        detail=draw.detail,
        shadows=draw.shadows,
    )
    return run(scene, camera, settings, modes=modes, report=report, csv=csv, as_json=draw.as_json)


@_scene_command
@with_groups
def audit(
    scene: SceneOptions,
    camera: CameraOptions,
    frames: Annotated[
        int | None, Option(metavar="N", help="Views to measure. The default suits the level.")
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a page with a plan and pictures.")
    ] = None,
    max_triangles: Annotated[
        int | None, Option(metavar="N", help="Fail if any view draws more triangles.")
    ] = None,
    max_draw_calls: Annotated[
        int | None, Option(metavar="N", help="Fail if any view has more draw calls.")
    ] = None,
    baseline: Annotated[
        Path | None,
        Option(metavar="FILE", help="Fail if a cost has grown by over 5% since this audit --json."),
    ] = None,
    size: SizeOption = DrawOptions.size,
    as_json: JsonOption = False,
) -> int:
    """Find what a level wastes, and say what to change."""
    from .commands.audit import run

    check_count("--frames", frames, MAX_FRAMES)
    draw = DrawOptions(size=size, as_json=as_json)
    budgets = max_triangles, max_draw_calls
    if min(budget or 0 for budget in budgets) < 0:
        raise fc.InputError("--max-triangles and --max-draw-calls must not be negative")
    return run(
        scene, camera, draw, frames=frames, report=report, budgets=budgets, baseline=baseline
    )


@_scene_command
@with_groups
def verify(
    scene: SceneOptions,
    camera: CameraOptions,
    modes: ModesOption = None,
    frames: Annotated[
        int | None, Option(metavar="N", help="Frames to check: 16, or 1 of a single moment.")
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Save the worst frame: unculled, culled, and their difference.",
        ),
    ] = None,
    *,
    draw: DrawOptions,
) -> int:
    """Check that culling changes no pixel."""
    from .commands.verify import run

    check_count("--frames", frames, MAX_FRAMES)
    return run(scene, camera, draw, modes=modes, frames=frames, output=output)


@_scene_command
@with_groups
def explain(
    scene: SceneOptions,
    camera: CameraOptions,
    which: Annotated[
        str | None,
        Option("--object", metavar="NAME", help="The object's name, a parent's, or its number."),
    ] = None,
    pixel: Annotated[
        str | None, Option(metavar="X,Y", help="Explain what is in this pixel, from the top left.")
    ] = None,
    mode: ModeOption = None,
    *,
    draw: DrawOptions,
) -> int:
    """Say why one object was drawn or culled, or what is in one pixel."""
    from .commands.explain import run

    return run(scene, camera, draw, which=which, pixel=pixel, mode=mode)


@app.command()
@with_groups
def lab(
    point: Annotated[str, Option(metavar="X,Y,Z", help="The sphere's centre.")] = "0,0,-2",
    radius: Annotated[float, Option(metavar="R", help="A point has radius 0.")] = 0.0,
    occlusion: Annotated[bool, Option("--occlusion", help="Open the lesson on occlusion.")] = False,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Save a picture, and open no window."),
    ] = None,
    *,
    draw: DrawOptions,
) -> int:
    """Try the frustum test and the occlusion test by hand."""
    from .commands.lab import run

    center = parse_point("--point", point)
    return run(center, radius, draw, output=output, occlusion=occlusion)


@app.command(epilog=f"{_SCENE}.")
@with_groups
def info(
    scene: SceneOptions,
    time: Annotated[
        float | None, Option(metavar="SECONDS", help="Measure it at this moment, not as stored.")
    ] = None,
    as_json: JsonOption = False,
) -> int:
    """Describe a scene or, with none, this machine's OpenGL."""
    from .commands.info import run

    return run(scene, CameraOptions(time=time).time, as_json=as_json)


@app.command()
def survey(
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="Where to write the results, as JSON.")
    ] = Path("frustumcull-survey.json"),
    as_json: JsonOption = False,
) -> int:
    """Check and time this GPU for five minutes, into one file."""
    from .commands.survey import run

    return run(output, as_json=as_json)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, by default the program's own, and return its exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    try:
        status = app(_with_command(words), prog_name="frustumcull", standalone_mode=False)
    except (fc.InputError, fc.CapabilityError) as error:
        complain(str(error))
    except typer.TyperException as error:
        complain(
            _misspelt(words) or f"{error.format_message().rstrip('.')}. See {_help_for(words)}."
        )
    except MemoryError:
        complain("there is not enough memory; try fewer --objects or a smaller --size")
    except KeyboardInterrupt:
        return INTERRUPTED
    else:
        return int(status or 0)
    return BAD_INPUT


def _with_command(words: list[str]) -> list[str]:
    """The words, after `view` unless they start with a command or one of the program's options."""
    own = ["--help", "-h", "--version", "--install-completion", "--show-completion"]
    return words if words and words[0] in [*COMMANDS, *own] else ["view", *words]


def _misspelt(words: list[str]) -> str | None:
    """Advice, if the first word was taken for a scene but looks like a command."""
    if not words or not words[0].isalpha() or os.path.lexists(words[0]):
        return None
    close = difflib.get_close_matches(words[0].lower(), COMMANDS, 1, cutoff=0.7)
    if not close or close[0] == words[0]:
        return None
    return f"there is no command {words[0]!r}; did you mean {close[0]}?"


def _help_for(words: list[str]) -> str:
    named = words and words[0] in COMMANDS
    return f"frustumcull {words[0] if named else 'view'} --help"
