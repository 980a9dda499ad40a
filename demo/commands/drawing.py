"""OpenGL for the commands that open no window, and the choice of modes to draw in."""

from collections.abc import Iterator
from contextlib import contextmanager

import moderngl

from frustumcull.errors import InputError
from frustumcull.measure.faults import check_fault
from frustumcull.measure.sabotage import set_fault
from frustumcull.render import warmup
from frustumcull.render.context import headless_context
from frustumcull.render.modes import (
    DEFAULT_MODE,
    available_modes,
    check_mode_name,
    unavailable_modes,
)
from frustumcull.render.renderer import Renderer, check_mode
from frustumcull.scene.scene import Scene

from .progress import working
from .terminal import note, warn_of


@contextmanager
def offscreen() -> Iterator[moderngl.Context]:
    """The one place where commands get a context with no window."""
    ctx = headless_context()
    try:
        yield ctx
    finally:
        ctx.release()


@contextmanager
def rendering(
    ctx: moderngl.Context, scene: Scene, mode: str = DEFAULT_MODE, fault: str | None = None
) -> Iterator[Renderer]:
    """A renderer for pictures that will be saved, with `fault` put into it."""
    with working("Preparing the scene"):
        renderer = Renderer(ctx, scene, mode=mode, antialias=True)
    with renderer:
        if fault is not None:
            set_fault(renderer, fault)
        warn_of(fault)
        yield renderer


def warm_up(ctx: moderngl.Context, scene: Scene) -> None:
    """Compile or load every kernel now, so that no later frame stalls to do it."""
    with working("Warming up"):
        warmup.warm_up(ctx, only=scene)


def chosen_mode(mode: str | None, fault: str | None) -> str:
    """The mode that `--mode` and `--fault` ask for between them."""
    if mode is not None:
        check_mode_name(mode)
    if fault is None:
        return mode or DEFAULT_MODE
    check_fault(fault)
    if mode not in (None, "sphere"):
        raise InputError(f"--fault breaks only sphere mode, so it cannot be used with {mode}")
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
        check_mode(ctx, name)
    if chosen is not None:
        return chosen
    for name, missing in unavailable_modes(ctx).items():
        note(f"Mode {name} is left out: it needs {missing}.")
    return available_modes(ctx)
