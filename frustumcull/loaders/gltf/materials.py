"""glTF materials, as far as the renderer draws them: base colour, alpha, sides and lighting."""

import math
from dataclasses import dataclass, replace

import numpy as np

from frustumcull.arrays import F64, U8
from frustumcull.loaders.gltf import schema
from frustumcull.loaders.gltf.accessors import Accessors, data_uri, file_reference
from frustumcull.loaders.gltf.schema import pick
from frustumcull.loaders.source import Source
from frustumcull.scene.material import Alpha, Material, Texture, Wrap

_ALPHAS: dict[str, Alpha] = {"MASK": "mask", "BLEND": "blend"}
_WRAPS: dict[int | None, Wrap] = {33071: "clamp", 33648: "mirror"}
_NEAREST = 9728


@dataclass(frozen=True)
class Surface:
    """A material, the attribute that maps its texture, and how that attribute is transformed."""

    material: Material
    uv_attribute: str | None = None
    transform: schema.TextureTransform | None = None

    def mapped(self, uvs: F64) -> F64:
        """(V, 2) `uvs` scaled, rotated and offset as KHR_texture_transform says."""
        if self.transform is None or not math.isfinite(self.transform.rotation):
            return uvs
        cos, sin = math.cos(self.transform.rotation), math.sin(self.transform.rotation)
        turned = (uvs * self.transform.scale) @ np.array([[cos, -sin], [sin, cos]])
        return np.asarray(turned + self.transform.offset)


class Materials:
    """The materials of one document. An image is decoded only if something drawn shows it."""

    def __init__(self, source: Source, document: schema.Document, accessors: Accessors) -> None:
        self._source, self._document, self._accessors = source, document, accessors
        self._surfaces: dict[int | None, Surface] = {None: Surface(Material((1, 1, 1, 1)))}
        self._images: dict[int, U8 | None] = {}

    def surface(self, primitive: schema.Primitive) -> Surface:
        index = primitive.material
        if index is not None and index not in self._surfaces:
            self._surfaces[index] = self._read(pick(self._document.materials, index, "material"))
        surface = self._surfaces[index]
        if surface.uv_attribute and surface.uv_attribute not in primitive.attributes:
            self._source.leave_out("textures on meshes with no texture coordinates")
            return Surface(replace(surface.material, texture=None))
        return surface

    def _read(self, declared: schema.Material) -> Surface:
        extensions = declared.extensions or schema.MaterialExtensions()
        base = extensions.glossy or declared.pbr_metallic_roughness or schema.MetallicRoughness()
        use = base.texture
        material = Material(
            base.color,
            self._texture(use.index) if use else None,
            _ALPHAS.get(declared.alpha_mode.upper(), "opaque"),
            declared.alpha_cutoff,
            declared.double_sided,
            unlit=extensions.unlit is not None,
        )
        if use is None or material.texture is None:
            return Surface(material)
        transform = use.extensions.transform if use.extensions else None
        override = transform.tex_coord if transform else None
        uv_set = use.tex_coord if override is None else override
        return Surface(material, f"TEXCOORD_{uv_set}", transform)

    def _texture(self, index: int) -> Texture | None:
        from frustumcull.loaders import images

        declared = pick(self._document.textures, index, "texture")
        others = declared.extensions or schema.TextureExtensions()
        choices = (declared, others.webp, others.dds, others.basis, others.avif)
        image = next((c.source for c in choices if c and c.source is not None), None)
        if image is None:
            self._source.leave_out("textures in an unsupported format", f"texture {index}")
            return None
        if image not in self._images:
            self._images[image] = self._pixels(image)
        if (pixels := self._images[image]) is None:
            return None
        sampler = schema.Sampler()
        if declared.sampler is not None:
            sampler = pick(self._document.samplers, declared.sampler, "sampler")
        wrap = (_WRAPS.get(sampler.wrap_s, "repeat"), _WRAPS.get(sampler.wrap_t, "repeat"))
        return images.texture(self._source, pixels, wrap, sampler.mag_filter != _NEAREST)

    def _pixels(self, index: int) -> U8 | None:
        from frustumcull.loaders import images

        image = pick(self._document.images, index, "image")
        if image.buffer_view is not None:
            data = bytes(self._accessors.view(image.buffer_view))
        else:
            try:
                inline = data_uri(image.uri or "data:")
            except ValueError:
                inline = b""
            if inline is None:
                reference = file_reference(self._source, image.uri or "")
                return images.image_from_file(self._source, reference)
            data = inline
        name = image.name or f"image {index} of {self._source.path.name}"
        return images.image_from_bytes(self._source, data, name)
