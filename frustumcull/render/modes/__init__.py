"""The culling modes. All give the same picture."""

import moderngl

from frustumcull.errors import InputError
from frustumcull.render.modes.base import Mode
from frustumcull.render.modes.frustum import Off, Sphere, Tree, Triangle
from frustumcull.render.modes.gpu.mode import Gpu
from frustumcull.render.modes.occlusion import Occlusion

MODES: dict[str, type[Mode]] = {
    "off": Off,
    "sphere": Sphere,
    "tree": Tree,
    "triangle": Triangle,
    "occlusion": Occlusion,
    "gpu": Gpu,
}
DEFAULT_MODE = "occlusion"


def check_mode_name(name: str) -> None:
    if name not in MODES:
        raise InputError(f"there is no mode {name!r}; choose from {', '.join(MODES)}")


def unavailable_modes(ctx: moderngl.Context) -> dict[str, str]:
    """For each mode that `ctx` cannot run, what it needs."""
    return {name: missing for name, mode in MODES.items() if (missing := mode.lacks(ctx))}


def available_modes(ctx: moderngl.Context) -> list[str]:
    unavailable = unavailable_modes(ctx)
    return [name for name in MODES if name not in unavailable]
