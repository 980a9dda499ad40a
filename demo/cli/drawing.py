"""OpenGL for the commands that open no window, and the choice of modes to draw in."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import moderngl

import frustumcull as fc
from frustumcull.measure.detail import too_large_unculled

from .progress import working
from .terminal import note, warn, warn_of


@contextmanager
def offscreen() -> Iterator[moderngl.Context]:
    """The one place where commands get a context with no window."""
    ctx = fc.headless_context()
    try:
        yield ctx
    finally:
        ctx.release()


@contextmanager
def rendering(
    ctx: moderngl.Context,
    scene: fc.Scene,
    mode: str = fc.DEFAULT_MODE,
    fault: str | None = None,
    shadows: bool | None = None,
) -> Iterator[fc.Renderer]:
    """A renderer for pictures that will be saved, with `fault` and the scene's `detail`."""
    with working("Preparing the scene"):
        renderer = fc.Renderer(ctx, scene, mode="sphere" if fault else mode, antialias=True)
    with renderer:
        renderer.fault, renderer.detail = fault, scene.detail
        renderer.shadows = bool(shadows)
        warn_of(fault)
        yield renderer


def choose_detail(scene: fc.Scene, pixels: float | None) -> None:
    """Set the scene's `detail` from `--detail`, and build the levels if they will be needed."""
    if pixels is not None:
        scene.detail = pixels
    elif scene.detail:
        note(f"{scene.name} opens with --detail {scene.detail:g}, so the picture is not exact.")
    if scene.detail:
        with working("Building levels of detail") as progress:
            scene.build_levels(progress)
    else:
        warn_if_too_large(scene)


def warn_if_too_large(scene: fc.Scene) -> None:
    """For a scene that is about to be drawn exactly. This replaces the library's own warning."""
    if too_large_unculled(scene):
        warn(
            f"{scene.name} has {scene.triangle_count:,} triangles, so an exact frame may take "
            "minutes, above all with culling off; --objects makes it smaller"
        )
        warnings.filterwarnings("ignore", "drawing all .* triangles")


def warm_up(
    ctx: moderngl.Context, scene: fc.Scene, mode: str = fc.DEFAULT_MODE, shadows: bool | None = None
) -> None:
    """Compile or load the kernels now, so that no later frame in `mode` stalls to do it."""
    with working("Warming up"):
        fc.warm_up(ctx, only=scene, mode=mode, shadows=bool(shadows))


def chosen_mode(mode: str | None, fault: str | None) -> str:
    """The mode that `--mode` and `--fault` ask for between them."""
    if mode is not None:
        fc.mode_named(mode)
    if fault is None:
        return mode or fc.DEFAULT_MODE
    fc.check_fault(fault)
    if mode not in (None, "sphere"):
        raise fc.InputError(f"--fault breaks only sphere mode, so it cannot be used with {mode}")
    return "sphere"


def chosen_modes(modes: str | None, fault: str | None = None) -> list[str] | None:
    """The modes that `--modes` and `--fault` ask for, or None for all that can run."""
    if modes is None:
        return None if fault is None else [chosen_mode(None, fault)]
    names = list(dict.fromkeys(chosen_mode(name.strip(), None) for name in modes.split(",")))
    return names if fault is None else list(dict.fromkeys([*names, chosen_mode(None, fault)]))


def runnable(ctx: moderngl.Context, chosen: list[str] | None) -> list[str]:
    """Refuse a chosen mode that `ctx` cannot run. With no choice, leave it out and say so."""
    for name in chosen or ():
        fc.check_mode(ctx, name)
    if chosen is not None:
        return chosen
    for name, missing in fc.unavailable_modes(ctx).items():
        note(f"Mode {name} is left out: it needs {missing}.")
    return fc.available_modes(ctx)
