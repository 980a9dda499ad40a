"""Visibility culling that never removes anything that would have been seen."""

from importlib import import_module
from typing import TYPE_CHECKING

from frustumcull.culling.bounds import bounding_sphere, transform_spheres
from frustumcull.culling.culler import Culler
from frustumcull.culling.frustum import PLANE_NAMES, Frustum, Verdict
from frustumcull.errors import CapabilityError, InputError, LoadError
from frustumcull.loaders import load
from frustumcull.scene.camera import Camera
from frustumcull.scene.material import Material, Sky, Texture, srgb_to_linear
from frustumcull.scene.mesh import Mesh, Part
from frustumcull.scene.path import CameraPath
from frustumcull.scene.scene import Scene
from frustumcull.scene.transform import quaternions, transforms

if TYPE_CHECKING:
    from frustumcull.measure.explain import explain
    from frustumcull.render.context import headless_context
    from frustumcull.render.frame import Counts, Frame
    from frustumcull.render.renderer import Renderer

# These need OpenGL, so they are imported on first use.
_LAZY = {
    "Counts": "render.frame",
    "Frame": "render.frame",
    "Renderer": "render.renderer",
    "explain": "measure.explain",
    "headless_context": "render.context",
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
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
