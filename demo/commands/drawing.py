"""OpenGL for the commands that open no window, and the choice of modes to draw in."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import moderngl

from frustumcull.errors import InputError
from frustumcull.measure.faults import check_fault
from frustumcull.measure.sabotage import set_fault
from frustumcull.render import warmup
from frustumcull.render.context import Resource, headless_context
from frustumcull.render.modes import DEFAULT_MODE, MODES
from frustumcull.render.renderer import Renderer, check_mode
from frustumcull.scene.scene import Scene

from .progress import working
from .terminal import note, warn_of


@contextmanager
def released(resource: Resource) -> Iterator[Resource]:
    """As `contextlib.closing`, for what holds OpenGL objects."""
    try:
        yield resource
    finally:
        resource.release()


def offscreen() -> AbstractContextManager[moderngl.Context]:
    """The one place where commands get a context with no window."""
    return released(headless_context())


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


def warm_up(ctx: moderngl.Context) -> None:
    """Compile or load every kernel now, so that no later frame stalls to do it."""
    with working("Warming up"):
        warmup.warm_up(ctx)


def chosen_mode(mode: str | None, fault: str | None) -> str:
    """The mode that `--mode` and `--fault` ask for between them."""
    if mode is not None and mode not in MODES:
        raise InputError(f"there is no mode {mode!r}; choose from {', '.join(MODES)}")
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
    lacking = {name: mode.lacks(ctx) for name, mode in MODES.items()}
    for name, missing in lacking.items():
        if missing:
            note(f"Mode {name} is left out: it needs {missing}.")
    return [name for name, missing in lacking.items() if not missing]
