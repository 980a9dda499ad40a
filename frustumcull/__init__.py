"""Visibility culling that never removes anything that would have been seen."""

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
    pass

__all__ = [
    "PLANE_NAMES",
    "Camera",
    "CameraPath",
    "CapabilityError",
    "Culler",
    "Frustum",
    "InputError",
    "LoadError",
    "Material",
    "Mesh",
    "Part",
    "Scene",
    "Sky",
    "Texture",
    "Verdict",
    "bounding_sphere",
    "load",
    "quaternions",
    "srgb_to_linear",
    "transform_spheres",
    "transforms",
]
