"""Turning the records of parts and materials into our own, with their images."""

import numpy as np

from frustumcull.arrays import F64, U8
from frustumcull.loaders import images, surfaces
from frustumcull.loaders.records import (
    FileRecord,
    ImageLink,
    MaterialRecord,
    PartRecord,
    Remap,
)
from frustumcull.loaders.source import Source
from frustumcull.scene.material import Alpha, Material, srgb_to_linear
from frustumcull.scene.mesh import Part

# An image whose channels vary by no more than this is one colour, with the noise of compression.
_SWATCH_RANGE = 8
_OPAQUE = Remap(scale=(0.0,) * 3, bias=(1.0,) * 3)
# If a texture is missing, a colour under it that is darker than this was never meant to show.
_DARKEST = 0.01


class PartMaker:
    """Each image is decoded once, and equal records share one material."""

    def __init__(self, source: Source, contents: FileRecord) -> None:
        self._source, self._linear = source, contents.linear
        # An FBX texture and the image embedded for it can differ in their folders.
        self._embedded = {_file_name(name): data for name, data in contents.images.items()}
        self._embedded |= contents.images
        self._materials: dict[tuple[MaterialRecord, bool, bool], Material] = {}
        self._images: dict[str, U8 | None] = {}
        self._swatches: dict[str, bool] = {}

    def part(self, record: PartRecord) -> Part:
        declared, colors = record.material, None
        links = list(filter(None, (declared.image, declared.opacity_map, declared.emissive_map)))
        if links and record.uvs is None and all(map(self._is_swatch, links)):
            record = record._replace(uvs=np.zeros((len(record.positions), 2)))
        elif links and record.uvs is None:
            self._source.leave_out("textures on meshes with no texture coordinates")
            emissive = (0.0, 0.0, 0.0) if declared.emissive_map else declared.emissive
            declared = declared._replace(
                image=None, opacity_map=None, emissive_map=None, emissive=emissive
            )
        if record.colors is not None:
            colors = np.ones((len(record.colors), 4))
            colors[:, : record.colors.shape[1]] = record.colors.clip(0, 1)
            colors[:, :3] = self._color(colors[:, :3])
        key = declared, colors is not None, colors is not None and bool(colors[:, 3].min() < 1)
        if key not in self._materials:
            self._materials[key] = self._material(*key)
        material = self._materials[key]
        return surfaces.make_part(
            record.positions,
            surfaces.vertex_numbers(record.triangles, len(record.positions)),
            material,
            normals=None if record.normals is None else record.normals.astype(np.float64),
            uvs=surfaces.top_down(record.uvs)
            if (material.texture or material.emissive_texture) and record.uvs is not None
            else None,
            colors=colors,
            weld=True,
        )

    def _is_swatch(self, link: ImageLink) -> bool:
        """Whether the image has one colour, and so needs no uvs."""
        if link.reference not in self._swatches:
            pixels = self._image(link)
            self._swatches[link.reference] = pixels is not None and all(
                np.ptp(pixels[..., channel]) <= _SWATCH_RANGE for channel in range(4)
            )
        return self._swatches[link.reference]

    def _color(self, values: F64 | tuple[float, ...]) -> F64:
        clipped = np.nan_to_num(values).clip(0, 1)
        return clipped if self._linear else srgb_to_linear(clipped)

    def _material(self, declared: MaterialRecord, colored: bool, faded: bool) -> Material:
        pixels, opacity_map = self._color_image(declared.image), self._image(declared.opacity_map)
        color = self._color(declared.color)
        # In FBX and COLLADA a texture replaces the colour. In USD the colour multiplies it.
        if colored or (pixels is not None and not self._linear):
            color = np.ones(3)
        elif declared.image and not self._linear and color.max() < _DARKEST:
            color = self._color(MaterialRecord().color)
        if opacity_map is not None and declared.opacity_map and declared.opacity_map.remap:
            pixels = images.with_alpha(
                self._source, pixels, opacity_map, declared.opacity_map.remap
            )
            # Exporters connect the alpha of opaque images too. Such a surface can still occlude.
            if pixels is None or pixels[..., 3].min() == 255:
                opacity_map = None
        elif self._linear and opacity_map is None and pixels is not None:
            # An alpha channel that is not connected must not show when the surface is blended.
            if (declared.opacity < 1 or faded) and pixels[..., 3].min() < 255:
                pixels = images.with_alpha(self._source, pixels, pixels, _OPAQUE)
        elif opacity_map is not None:
            pixels = images.with_opacity(self._source, pixels, opacity_map)
        link, texture = declared.image or declared.opacity_map, None
        if link and pixels is not None:
            texture = images.texture(self._source, pixels, link.wrap)
        opacity = float(np.nan_to_num(declared.opacity, nan=1).clip(0, 1))
        if declared.glass:
            opacity = max(opacity % 1, surfaces.GLASS_OPACITY)
        alpha: Alpha = "opaque"
        if opacity < 1 or opacity_map is not None or faded:
            alpha = "mask" if declared.cutoff > 0 else "blend"
        red, green, blue = self._color(declared.emissive)
        emissive_texture = None
        if declared.emissive_map and (glow := self._color_image(declared.emissive_map)) is not None:
            emissive_texture = images.texture(self._source, glow, declared.emissive_map.wrap)
        elif declared.emissive_map:
            red = green = blue = 0.0
        return Material(
            (color[0], color[1], color[2], opacity),
            texture,
            alpha,
            declared.cutoff if alpha == "mask" else 0.5,
            double_sided=declared.double_sided,
            unlit=declared.unlit,
            emissive=(red, green, blue),
            emissive_texture=emissive_texture,
            name=declared.name,
        )

    def _color_image(self, link: ImageLink | None) -> U8 | None:
        pixels = self._image(link)
        if pixels is None or not (link and link.remap):
            return pixels
        return images.remapped(self._source, pixels, link.remap)

    def _image(self, link: ImageLink | None) -> U8 | None:
        if link is None:
            return None
        reference, name = link.reference, _file_name(link.reference)
        if reference not in self._images:
            data = self._embedded.get(reference) or self._embedded.get(name)
            # If the path is not found, as with a network share, look for the bare file name.
            nearby = not data and self._source.find(reference)
            self._images[reference] = (
                images.image_from_bytes(self._source, data, name.removesuffix("]"))
                if data
                else images.image_from_file(self._source, reference if nearby else name)
            )
        return self._images[reference]


def _file_name(reference: str) -> str:
    return reference.replace("\\", "/").rpartition("/")[2]
