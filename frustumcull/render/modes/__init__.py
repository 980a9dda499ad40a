"""The culling modes. All give the same picture."""

import moderngl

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


def available_modes(ctx: moderngl.Context) -> list[str]:
    return [name for name, mode in MODES.items() if mode.lacks(ctx) is None]
