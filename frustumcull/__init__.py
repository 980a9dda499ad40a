"""Visibility culling that never removes anything that would have been seen."""

from importlib import import_module
from typing import TYPE_CHECKING

from frustumcull.errors import CapabilityError, InputError, LoadError

if TYPE_CHECKING:
    from frustumcull.culling.bounds import bounding_sphere, transform_spheres
    from frustumcull.culling.culler import Culler
    from frustumcull.culling.frustum import PLANE_NAMES, Frustum, Verdict
    from frustumcull.culling.objects import Outcome
    from frustumcull.loaders import load
    from frustumcull.measure.explain import explain
    from frustumcull.render.context import headless_context
    from frustumcull.render.frame import Counts, Frame
    from frustumcull.render.renderer import Renderer
    from frustumcull.scene.camera import Camera
    from frustumcull.scene.material import Material, Sky, Texture, srgb_to_linear
    from frustumcull.scene.mesh import Mesh, Part
    from frustumcull.scene.path import CameraPath
    from frustumcull.scene.scene import Scene
    from frustumcull.scene.transform import quaternions, transforms

# Each module is imported on first use, so a program loads numba or OpenGL only if it needs them.
_MODULES = {
    "culling.bounds": ("bounding_sphere", "transform_spheres"),
    "culling.culler": ("Culler",),
    "culling.frustum": ("PLANE_NAMES", "Frustum", "Verdict"),
    "culling.objects": ("Outcome",),
    "loaders": ("load",),
    "measure.explain": ("explain",),
    "render.context": ("headless_context",),
    "render.frame": ("Counts", "Frame"),
    "render.renderer": ("Renderer",),
    "scene.camera": ("Camera",),
    "scene.material": ("Material", "Sky", "Texture", "srgb_to_linear"),
    "scene.mesh": ("Mesh", "Part"),
    "scene.path": ("CameraPath",),
    "scene.scene": ("Scene",),
    "scene.transform": ("quaternions", "transforms"),
}

__all__ = [
    "PLANE_NAMES",
    "Camera",
    "CameraPath",
    "CapabilityError",
    "Counts",
    "Culler",
    "Frame",
    "Frustum",
    "InputError",
    "LoadError",
    "Material",
    "Mesh",
    "Outcome",
    "Part",
    "Renderer",
    "Scene",
    "Sky",
    "Texture",
    "Verdict",
    "bounding_sphere",
    "explain",
    "headless_context",
    "load",
    "quaternions",
    "srgb_to_linear",
    "transform_spheres",
    "transforms",
]


def __getattr__(name: str) -> object:
    for module, names in _MODULES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
