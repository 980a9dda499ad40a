"""Reading UsdPreviewSurface materials."""

import math
from typing import Any, NamedTuple

import numpy as np
from pxr import Ar, Sdf, UsdShade

from frustumcull.arrays import F64
from frustumcull.loaders.records import FileRecord, ImageLink, MaterialRecord, Remap

_WRAPS = {"clamp": "clamp", "black": "clamp", "mirror": "mirror"}
# The second is what MaterialX calls the same shader.
_SURFACES = ("UsdPreviewSurface", "ND_UsdPreviewSurface_surfaceshader")
_CHANNELS = {"r": 0, "g": 1, "b": 2, "a": 3}
_GREY = MaterialRecord().color
# The longest chain of UsdTransform2d nodes that is followed. It also ends a cycle.
_UV_TRANSFORMS = 8


class Shading(NamedTuple):
    """A material, and the names of the primvars that it reads.

    `uv_matrix` is the (2, 3) transform of the uvs. Colours and opacities replace the material's.
    """

    material: MaterialRecord
    uvs: str = ""
    uv_matrix: F64 | None = None
    colors: str = ""
    opacities: str = ""


UNBOUND = Shading(MaterialRecord(), colors="displayColor", opacities="displayOpacity")


class _Output(NamedTuple):
    shader: Any
    name: str


class _Input(NamedTuple):
    """A surface's input: an RGB `value`, which a primvar replaces or an image is multiplied by."""

    value: tuple[float, ...]
    primvar: str = ""
    image: ImageLink | None = None
    uvs: str = ""
    uv_matrix: F64 | None = None


def shading_of(contents: FileRecord, material: Any, time: Any) -> Shading:
    """How a `UsdShade.Material` looks at `time`."""
    name = material.GetPrim().GetName()
    surfaces = (material.ComputeSurfaceSource(context)[0] for context in ("", "mtlx"))
    surface = next((s for s in surfaces if s and s.GetShaderId() in _SURFACES), None)
    if surface is None:
        contents.leave_out("materials with no UsdPreviewSurface", name)
        return UNBOUND

    network = _Network(contents, name, time)
    diffuse = network.input(surface, "diffuseColor", 0.18, unknown=_GREY[0])
    opacity = network.input(surface, "opacity", 1.0, unknown=1.0)
    emissive = network.input(surface, "emissiveColor", 0.0, unknown=0.0)
    if emissive.primvar:
        contents.leave_out("emission from primvars", name)
    # A part has one set of uvs, so the first texture decides for the others.
    first = next((each for each in (diffuse, opacity, emissive) if each.image), diffuse)

    def if_same_uvs(given: _Input, default: float) -> _Input:
        same = given.uvs == first.uvs and np.array_equal(given.uv_matrix, first.uv_matrix)  # type: ignore[arg-type]
        if same or not given.image:
            return given
        contents.leave_out("textures that need a second set of uvs", name)
        return _Input((default,) * 3)

    opacity, emissive = if_same_uvs(opacity, 1.0), if_same_uvs(emissive, 0.0)
    alpha, cutoff = opacity.value[0], network.numbers(surface, "opacityThreshold", 0.0)[0]
    # With no threshold, a surface of no opacity keeps its reflections: it is clear glass.
    reflects = not cutoff and network.value(surface, "opacityMode", "") != "presence"
    record = MaterialRecord(
        name,
        diffuse.value,
        alpha,
        diffuse.image,
        opacity.image,
        cutoff,
        emissive.value,
        glass=alpha < 1 and reflects,
        emissive_map=emissive.image,
    )
    return Shading(record, first.uvs, first.uv_matrix, diffuse.primvar, opacity.primvar)


class _Network:
    """The shader nodes of one material."""

    def __init__(self, contents: FileRecord, name: str, time: Any) -> None:
        self._contents, self._name, self._time = contents, name, time

    def source(self, shader: Any, name: str) -> Any:
        """The value of an input, or the shader's `_Output` that gives it, or None.

        Connections are followed through node graphs and the material's interface inputs.
        """
        given = shader.GetInput(name)
        for attribute in given.GetValueProducingAttributes() if given else ():
            node = UsdShade.Shader(attribute.GetPrim())
            if node and UsdShade.Output.IsOutput(attribute):
                return _Output(node, attribute.GetBaseName())
            if attribute.ValueMightBeTimeVarying():
                self._contents.leave_out("animations")
            return attribute.Get(self._time)
        return None

    def value(self, shader: Any, name: str, default: Any) -> Any:
        found = self.source(shader, name)
        return default if found is None or isinstance(found, _Output) else found

    def numbers(self, shader: Any, name: str, default: float) -> list[float]:
        """An input as four numbers. One number stands for all, and `default` fills the rest."""
        given = np.array(self.value(shader, name, default), np.float64)
        return [*(given.ravel() if given.ndim else given.repeat(4)).tolist(), *[default] * 4][:4]

    def input(self, surface: Any, name: str, default: float, *, unknown: float) -> _Input:
        """`default` is the value if none is given, and `unknown` if a node gives none."""
        output = self.source(surface, name)
        if not isinstance(output, _Output):
            return _Input(tuple(self.numbers(surface, name, default)[:3]))
        node, scalar = output.shader, name == "opacity"
        channel = _CHANNELS.get(output.name, 0 if scalar else None)
        channels = (0, 1, 2) if channel is None else (channel,) * 3
        fallback = self.numbers(node, "fallback", unknown)
        plain = _Input(tuple(fallback[c] for c in channels))
        if primvar := self._primvar(node):
            return plain._replace(primvar=primvar)
        if not node.GetInput("file"):
            self._contents.leave_out("shader nodes other than textures and primvars", self._name)
        if not (link := self._image(node)):
            return plain

        scales, biases = self.numbers(node, "scale", 1.0), self.numbers(node, "bias", 0.0)
        scale, bias = (tuple(values[c] for c in channels) for values in (scales, biases))
        factor: tuple[float, ...] = (1.0, 1.0, 1.0)
        # A material's factor does the work of a plain scale, so materials can share the image.
        if not any(bias) and 0 <= min(scale) <= max(scale) <= 1:
            factor, scale = scale, factor
        space = self.value(node, "sourceColorSpace", "auto")
        srgb = space == "sRGB" or (space != "raw" and not scalar)
        link = link._replace(remap=Remap(channels, scale, bias, srgb))
        return _Input(factor, "", link, *self._uvs(node))

    def _primvar(self, node: Any) -> str:
        """The name that a primvar reader reads. MaterialX calls that input `geomprop`."""
        return str(self.value(node, "varname", "") or self.value(node, "geomprop", ""))

    def _image(self, texture: Any) -> ImageLink | None:
        asset = self.value(texture, "file", None)
        if not isinstance(asset, Sdf.AssetPath) or not asset.path:
            return None
        if "<UDIM>" in asset.path:
            self._contents.leave_out("UDIM textures", asset.path.rpartition("/")[2])
            return None
        reference = asset.resolvedPath or asset.path
        if Ar.IsPackageRelativePath(asset.resolvedPath) and reference not in self._contents.images:
            packed = Ar.GetResolver().OpenAsset(Ar.ResolvedPath(reference))
            self._contents.images[reference] = bytes(packed.GetBuffer())
        across, along = (_WRAPS.get(self.value(texture, f"wrap{a}", ""), "repeat") for a in "ST")
        return ImageLink(reference, (across, along))

    def _uvs(self, texture: Any) -> tuple[str, F64]:
        """The primvar that a texture is looked up by, and the (2, 3) transform on the way."""
        matrix, given = np.eye(3), self.source(texture, "st") or self.source(texture, "texcoord")
        for _ in range(_UV_TRANSFORMS):
            if not isinstance(given, _Output):
                break
            node = given.shader
            if "UsdTransform2d" not in (node.GetShaderId() or ""):
                return self._primvar(node) or "st", matrix[:2]
            angle = math.radians(self.numbers(node, "rotation", 0.0)[0])
            cos, sin = math.cos(angle), math.sin(angle)
            x, y = self.numbers(node, "scale", 1.0)[:2]
            u, v = self.numbers(node, "translation", 0.0)[:2]
            matrix = matrix @ [[cos * x, -sin * y, u], [sin * x, cos * y, v], [0, 0, 1]]
            given = self.source(node, "in")
        return "st", matrix[:2]
