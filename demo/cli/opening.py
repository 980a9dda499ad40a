"""From the command line's scene and camera options to a `Scene`, with no OpenGL."""

import difflib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import frustumcull as fc

from .options import COMMANDS, DEFAULT_SCENE, CameraOptions, SceneOptions
from .outputs import spare_inputs
from .progress import Progress, working
from .terminal import note, warn

if TYPE_CHECKING:
    import scenes  # A type checker sees the folder under its own name, not the installed one.
else:
    from frustumcull import scenes


def open_scene(
    options: SceneOptions,
    camera: CameraOptions | None = None,
    *,
    outputs: Sequence[Path | None] = (),
    quiet: bool = False,
) -> fc.Scene:
    """Build or load the scene, with its `tour` and `lens` set from `camera`.

    Any of `outputs` that turns out to be an input is refused. `quiet` leaves out the warnings.
    """
    sources = options.sources or [DEFAULT_SCENE]
    with working(f"Opening {Path(sources[0]).name or sources[0]}") as progress:
        path = fc.CameraPath.load(camera.path) if camera and camera.path else None
        scene = _built_or_loaded(sources, options, progress)
    spare_inputs(outputs, [*scene.files, *([camera.path] if camera and camera.path else [])])
    if camera is not None:
        with working("Finding the tour"):
            _aim(scene, camera, path)
    for warning in () if quiet else scene.warnings:
        warn(warning)
    return scene


def announce_tour(scene: fc.Scene, options: SceneOptions, camera: CameraOptions) -> None:
    """Say on standard error which tour the camera follows, unless it was given a pose or a path."""
    if camera.pose or camera.path:
        return
    chosen = camera.tour or camera.eye_height
    if not chosen and (is_built_in(options) or options.objects):
        note("Tour: the scene's own path.")
    elif scene.eye_height is None:
        note("Tour: an orbit." + " --tour walk or --eye-height H walks instead." * (not chosen))
    else:
        advice = " --eye-height H or --tour orbit changes that." * (not chosen)
        note(f"Tour: a walk, at an eye height of {scene.eye_height:.3g}.{advice}")


def has_tour(scene: fc.Scene) -> bool:
    """Whether `scene.tour` is there already, so that asking for it searches for nothing."""
    return scene.presentation.given_tour is not None


def hold_tour(scene: fc.Scene, moment: float) -> None:
    """Shrink the scene's tour to one moment."""
    eye, target = scene.tour.at(moment)
    scene.tour = fc.CameraPath([moment], [eye], [target])


def built_in_scenes() -> dict[str, str]:
    """Each built-in scene's name, and a line about it."""
    return {name: scenes.describe(name) for name in scenes.names()}


def is_built_in(options: SceneOptions) -> bool:
    sources = options.sources or [DEFAULT_SCENE]
    return len(sources) == 1 and sources[0] in scenes.names()


def _built_or_loaded(sources: list[str], options: SceneOptions, progress: Progress) -> fc.Scene:
    if is_built_in(options):
        if (options.up or "y").lower() != "y":
            raise fc.InputError(f"--up is for model files; {sources[0]} is upright already")
        if options.clip is not None:
            raise fc.InputError(f"--clip is for model files; {sources[0]} has no clips")
        return scenes.build(sources[0], options.objects)
    for source in sources:
        if not os.path.lexists(source):
            raise fc.InputError(_not_found(source, alone=len(sources) == 1))
    return fc.load(
        sources, up=options.up, objects=options.objects, clip=options.clip, progress=progress
    )


def _not_found(source: str, *, alone: bool) -> str:
    if source in scenes.names() and not alone:
        return f"{source} is a built-in scene, which opens alone and not with other scenes"
    if Path(source).suffix or Path(source).name != source:
        return f"{source}: there is no such file or folder"
    close = difflib.get_close_matches(source, [*scenes.names(), *COMMANDS, "--help"], 1)
    advice = f"did you mean {close[0]}?" if close else f"try {', '.join(scenes.names())} or a file"
    return f"there is no file or built-in scene {source!r}; {advice}"


def _aim(scene: fc.Scene, options: CameraOptions, path: fc.CameraPath | None) -> None:
    if options.eye_height is not None:
        scene.make_tour("walk", eye_height=options.eye_height)
    elif options.tour is not None:
        scene.make_tour("walk" if options.tour == "walk" else "orbit")
    elif (options.pose or path) and not has_tour(scene):
        # The default lens and speed would otherwise search for a walk that is never taken.
        scene.make_tour("orbit")
    if (pose := options.pose) is not None:
        # The camera stands still for as long as the tour would last, while things move past it.
        times = sorted({scene.tour.start, scene.tour.end}) if scene.animated else [0.0]
        path = fc.CameraPath(times, [pose[0]] * len(times), [pose[1]] * len(times))
    if path is not None:
        scene.tour = path
    lens = scene.lens.clipped(options.near, options.far)
    scene.lens = replace(
        lens, fov=options.fov or lens.fov, ortho_height=options.ortho or lens.ortho_height
    )
    if options.far and scene.sky.fog:
        scene.sky = replace(scene.sky, fog=options.far)
