"""Reading UsdPreviewSurface materials."""

import math
from typing import Any, NamedTuple

import numpy as np
from pxr import Ar, Sdf, UsdShade

from frustumcull.arrays import F64
from frustumcull.loaders.records import FileRecord, ImageLink, MaterialRecord

_WRAPS = {"clamp": "clamp", "black": "clamp", "mirror": "mirror"}
# What MaterialX calls the same shader.
_SURFACES = ("UsdPreviewSurface", "ND_UsdPreviewSurface_surfaceshader")


class Shading(NamedTuple):
    """A material, and the primvars that it reads: uvs, with their (2, 3) transform, and colours."""

    material: MaterialRecord
    uvs: str = ""
    uv_matrix: F64 | None = None
    colors: str = ""


UNBOUND = Shading(MaterialRecord(), colors="displayColor")


def shading_of(contents: FileRecord, material: Any, time: Any) -> Shading:
    """How a `UsdShade.Material` looks at `time`."""

    def source(shader: Any, name: str) -> Any:
        """The value of an input, or the shader that gives it, or None."""
        given = shader.GetInput(name)
        for attribute in given.GetValueProducingAttributes() if given else ():
            if UsdShade.Output.IsOutput(attribute):
                return UsdShade.Shader(attribute.GetPrim())
            return attribute.Get(time)
        return None

    def value(shader: Any, name: str, default: Any) -> Any:
        found = source(shader, name)
        return default if found is None or isinstance(found, UsdShade.Shader) else found

    def image(texture: Any) -> ImageLink | None:
        asset = isinstance(texture, UsdShade.Shader) and value(texture, "file", None)
        if not isinstance(asset, Sdf.AssetPath) or not asset.path:
            return None
        if "<UDIM>" in asset.path:
            contents.leave_out("UDIM textures", asset.path.rpartition("/")[2])
            return None
        reference = asset.resolvedPath or asset.path
        if Ar.IsPackageRelativePath(reference) and reference not in contents.images:
            packed = Ar.GetResolver().OpenAsset(Ar.ResolvedPath(reference))
            contents.images[reference] = bytes(packed.GetBuffer())
        across, along = (_WRAPS.get(value(texture, f"wrap{a}", ""), "repeat") for a in "ST")
        return ImageLink(reference, (across, along))

    name = material.GetPrim().GetName()
    surfaces = (material.ComputeSurfaceSource(context)[0] for context in ("", "mtlx"))
    surface = next((s for s in surfaces if s and s.GetShaderId() in _SURFACES), None)
    if surface is None:
        contents.leave_out("materials with no UsdPreviewSurface", name)
        return UNBOUND

    diffuse, opacity = source(surface, "diffuseColor"), source(surface, "opacity")
    base, opacity_map = image(diffuse), image(opacity)
    color, colors = value(surface, "diffuseColor", (0.18, 0.18, 0.18)), ""
    if isinstance(diffuse, UsdShade.Shader):
        color = value(diffuse, "scale", (1, 1, 1)) if base else (0.8, 0.8, 0.8)
        colors = str(value(diffuse, "varname", ""))
    alpha, cutoff = value(surface, "opacity", 1.0), value(surface, "opacityThreshold", 0.0)
    emissive = tuple(value(surface, "emissiveColor", (0, 0, 0)))
    # With no threshold, a surface of no opacity keeps its reflections: it is clear glass.
    glass = alpha < 1 and not cutoff
    record = MaterialRecord(
        name, tuple(color)[:3], alpha, base, opacity_map, cutoff, emissive, glass
    )
    if not (base or opacity_map):
        return Shading(record, colors=colors)

    matrix, reader = None, source(diffuse if base else opacity, "st")
    if isinstance(reader, UsdShade.Shader) and "UsdTransform2d" in reader.GetShaderId():
        angle = math.radians(value(reader, "rotation", 0.0))
        turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        scale, offset = value(reader, "scale", (1, 1)), value(reader, "translation", (0, 0))
        matrix, reader = np.column_stack([turn * scale, offset]), source(reader, "in")
    uvs = value(reader, "varname", "st") if isinstance(reader, UsdShade.Shader) else "st"
    return Shading(record, str(uvs), matrix)
