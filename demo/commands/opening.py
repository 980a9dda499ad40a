"""From the command line's scene and camera options to a `Scene`, with no OpenGL."""

import difflib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from frustumcull.errors import InputError
from frustumcull.loaders import load
from frustumcull.scene.camera import Camera
from frustumcull.scene.path import CameraPath
from frustumcull.scene.scene import Scene

from .options import DEFAULT_SCENE, CameraOptions, SceneOptions
from .outputs import sparing_inputs
from .progress import working
from .terminal import warn

if TYPE_CHECKING:
    import scenes  # A type checker sees the folder under its own name, not the installed one.
else:
    from frustumcull import scenes

# Fog begins a little past half the far distance, so the far plane moves out twice as far as the
# eye has backed away.
_FAR_PER_GAP = 2.0
# At any usual field of view, nothing in the picture is this much nearer than the scene's box.
_NEAR_PER_GAP = 0.01
_DEPTH_RATIO = 1000.0


def open_scene(
    options: SceneOptions,
    camera: CameraOptions | None = None,
    *,
    outputs: Sequence[Path | None] = (),
    quiet: bool = False,
) -> Scene:
    """Build or load the scene, with its `tour` and `lens` set from `camera`.

    Any of `outputs` that turns out to be an input is refused. `quiet` leaves out the warnings.
    """
    sources = options.sources or [DEFAULT_SCENE]
    with working(f"Opening {Path(sources[0]).name or sources[0]}"), sparing_inputs(outputs):
        path = CameraPath.load(camera.path) if camera and camera.path else None
        scene = _built_or_loaded(sources, options)
    if camera is not None:
        _aim(scene, camera, path)
    for warning in () if quiet else scene.warnings:
        warn(warning)
    return scene


def hold(scene: Scene, moment: float) -> None:
    """Shrink the scene's tour to one moment."""
    eye, target = scene.tour.at(moment)
    scene.tour = CameraPath([moment], [eye], [target])


def built_in_scenes() -> dict[str, str]:
    """Each built-in scene's name, and a line about it."""
    return {name: scenes.describe(name) for name in scenes.names()}


def is_built_in(options: SceneOptions) -> bool:
    sources = options.sources or [DEFAULT_SCENE]
    return len(sources) == 1 and sources[0] in scenes.names()


def _built_or_loaded(sources: list[str], options: SceneOptions) -> Scene:
    if is_built_in(options):
        if options.up.lower() != "y":
            raise InputError(f"--up is for model files; {sources[0]} is upright already")
        return scenes.build(sources[0], options.objects)
    for source in sources:
        if not os.path.lexists(source):
            raise InputError(_not_found(source, alone=len(sources) == 1))
    return load(sources, up=options.up, objects=options.objects)


def _not_found(source: str, *, alone: bool) -> str:
    from ..cli import command_names

    if source in scenes.names() and not alone:
        return f"{source} is a built-in scene, which opens alone and not with other scenes"
    if Path(source).suffix or Path(source).name != source:
        return f"{source}: there is no such file or folder"
    close = difflib.get_close_matches(source, [*scenes.names(), *command_names(), "--help"], 1)
    advice = f"did you mean {close[0]}?" if close else f"try {', '.join(scenes.names())} or a file"
    return f"there is no file or built-in scene {source!r}; {advice}"


def _aim(scene: Scene, options: CameraOptions, path: CameraPath | None) -> None:
    if (pose := options.pose) is not None:
        # The camera stands still for as long as the tour would last, while things move past it.
        times = sorted({scene.tour.start, scene.tour.end}) if scene.animation else [0.0]
        path = CameraPath(times, [pose[0]] * len(times), [pose[1]] * len(times))
    lens = scene.lens
    if path is not None:
        scene.tour, lens = path, _reaching(scene, path)
    near, far = options.near, options.far
    if near is None:
        near = lens.near if far is None or lens.near < far else far / _DEPTH_RATIO
    if far is None:
        far = lens.far if near < lens.far else near * _DEPTH_RATIO
    scene.lens = replace(
        lens,
        fov=options.fov or lens.fov,
        near=near,
        far=far,
        ortho_height=options.ortho or lens.ortho_height,
    )


def _reaching(scene: Scene, path: CameraPath) -> Camera:
    """The scene's lens, deepened to see as far into the scene from anywhere on `path`."""
    gaps = np.linalg.norm(path.eyes - path.eyes.clip(*scene.rough_extent), axis=1)
    return replace(
        scene.lens,
        near=max(scene.lens.near, _NEAR_PER_GAP * gaps.min()),
        far=scene.lens.far + _FAR_PER_GAP * gaps.max(),
    )
