"""Which modes an OpenGL context can run."""

import moderngl

from frustumcull.errors import CapabilityError
from frustumcull.visibility.modes import MODES, mode_named


def unavailable_modes(ctx: moderngl.Context) -> dict[str, str]:
    """For each mode that `ctx` cannot run, what it needs."""
    if ctx.version_code >= 430:
        return {}
    version = f"{ctx.version_code // 100}.{ctx.version_code // 10 % 10}"
    missing = f"OpenGL 4.3 (compute shaders and indirect draws), and this driver has {version}"
    return {name: missing for name, mode in MODES.items() if mode.occlusion == "compute"}


def available_modes(ctx: moderngl.Context) -> list[str]:
    unavailable = unavailable_modes(ctx)
    return [name for name in MODES if name not in unavailable]


def check_mode(ctx: moderngl.Context, name: str) -> None:
    """Refuse a mode that does not exist, or that `ctx` cannot run."""
    mode_named(name)
    if missing := unavailable_modes(ctx).get(name):
        raise CapabilityError(f"mode {name} needs {missing}")
