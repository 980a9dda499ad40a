"""Image files to textures. One that cannot be used is named in the warning, and left out."""

import hashlib
import io
import warnings
from collections.abc import Callable, Hashable
from pathlib import Path

import numpy as np
from PIL import (
    BmpImagePlugin,
    DdsImagePlugin,
    Image,
    ImageFile,
    JpegImagePlugin,
    PngImagePlugin,
    TgaImagePlugin,
    WebPImagePlugin,
)

from frustumcull.arrays import F64, U8
from frustumcull.errors import InputError
from frustumcull.limits import MAX_SCENE_PIXELS, MAX_TEXTURE_PIXELS
from frustumcull.loaders.records import Remap
from frustumcull.loaders.source import Source, is_garbled
from frustumcull.scene.material import Texture, Wrap, srgb_to_linear

# Opened directly, because `Image.open` has a global size limit that a 16K texture exceeds.
# TGA has no signature, so it comes last.
_FORMATS = (
    PngImagePlugin.PngImageFile,
    JpegImagePlugin.JpegImageFile,
    WebPImagePlugin.WebPImageFile,
    BmpImagePlugin.BmpImageFile,
    DdsImagePlugin.DdsImageFile,
    TgaImagePlugin.TgaImageFile,
)
# A blank RGB PNG has about 340 pixels per byte. A large image with more than this is rejected as a
# decompression bomb.
_PIXELS_PER_BYTE = 512
_ALWAYS_ALLOWED = 4096 * 4096
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_METADATA = (b"iCCP", b"iTXt", b"tEXt", b"zTXt", b"eXIf")


def image_from_file(source: Source, reference: str, folder: Path | None = None) -> U8 | None:
    """The (height, width, 4) pixels of the image file that the model refers to."""
    name = reference.replace("\\", "/").rpartition("/")[2]
    path = source.find(reference, folder)
    if path is None:
        kind = "textures whose names are not UTF-8" if is_garbled(reference) else "missing textures"
        source.leave_out(kind, name)
        return None
    try:
        data = source.cache.read(path)
    except (InputError, OSError):
        source.leave_out("unreadable textures", name)
        return None
    return image_from_bytes(source, data, name)


def image_from_bytes(source: Source, data: bytes, name: str) -> U8 | None:
    """The (height, width, 4) pixels of an encoded image. Equal files give the same array."""
    batch = source.cache
    key = hashlib.sha256(data).digest()
    if key in batch.images:
        return batch.images[key]
    try:
        with warnings.catch_warnings(action="ignore"):
            image = _open(_without_metadata(data))
            if image is None:
                source.leave_out("textures in an unsupported format", name)
                return None
            if image.width * image.height > min(
                max(_ALWAYS_ALLOWED, _PIXELS_PER_BYTE * len(data)),
                MAX_TEXTURE_PIXELS,
                MAX_SCENE_PIXELS - batch.pixel_count,
            ):
                source.leave_out("textures past the size limit", name)
                return None
            pixels = _rgba(image)
    except Exception:  # Pillow reports a damaged file with exceptions of many types.
        source.leave_out("unreadable textures", name)
        return None
    batch.pixel_count += image.width * image.height
    batch.images[key] = pixels
    return pixels


def derived(source: Source, key: Hashable, like: U8, make: Callable[[], U8]) -> U8 | None:
    """The image that `make` gives, as large as `like`. It is made once for each `key`."""
    batch = source.cache
    if key not in batch.images:
        if batch.pixel_count + like.size // 4 > MAX_SCENE_PIXELS:
            source.leave_out("textures past the size limit")
            return None
        batch.images[key] = make()
        batch.pixel_count += like.size // 4
    return batch.images[key]


def fitted(channel: U8, pixels: U8) -> U8:
    """One (height, width) channel, stretched to the size of `pixels`."""
    return np.asarray(Image.fromarray(channel.copy()).resize(pixels.shape[1::-1]))


def with_opacity(source: Source, pixels: U8 | None, opacity_map: U8) -> U8 | None:
    """`pixels`, or white, with alpha taken from `opacity_map`: from its alpha channel, or from its
    brightness if it has none."""
    has_alpha = opacity_map[..., 3].min() < 255
    # If the colour map is also the opacity map, use its alpha and never its brightness.
    if pixels is opacity_map:
        return opacity_map

    def join() -> U8:
        joined = np.full_like(opacity_map, 255) if pixels is None else pixels.copy()
        joined[..., 3] = fitted(opacity_map[..., 3 if has_alpha else 1], joined)
        return joined

    key = ("opacity", id(pixels), id(opacity_map))
    return derived(source, key, opacity_map if pixels is None else pixels, join)


def remapped(source: Source, pixels: U8, color: Remap) -> U8 | None:
    """`pixels` with the colours that `color` gives, clipped to the range from 0 to 1."""
    if color == Remap():
        return pixels

    def make() -> U8:
        result, levels = pixels.copy(), srgb_to_linear(np.arange(256) / 255)
        for index, channel in enumerate(color.channels):
            encoded = np.searchsorted((levels[1:] + levels[:-1]) / 2, _levels(color, index))
            result[..., index] = encoded.astype(np.uint8)[pixels[..., channel]]
        return result

    return derived(source, (id(pixels), color), pixels, make)


def with_alpha(source: Source, pixels: U8 | None, mask: U8, opacity: Remap) -> U8 | None:
    """`pixels`, or white, with the alpha that `opacity` gives for the image `mask`."""
    if pixels is mask and (opacity.channels[0], opacity.scale[0], opacity.bias[0]) == (3, 1, 0):
        return pixels

    def make() -> U8:
        result = np.full_like(mask, 255) if pixels is None else pixels.copy()
        table = np.rint(255 * _levels(opacity, 0)).astype(np.uint8)
        result[..., 3] = fitted(table[mask[..., opacity.channels[0]]], result)
        return result

    key = (id(pixels), id(mask), opacity)
    return derived(source, key, mask if pixels is None else pixels, make)


def _levels(remap: Remap, index: int) -> F64:
    """One of the linear values that `remap` gives, for each of the 256 bytes."""
    levels = np.arange(256) / 255
    decoded = srgb_to_linear(levels) if remap.srgb and remap.channels[index] < 3 else levels
    return np.asarray(np.nan_to_num(decoded * remap.scale[index] + remap.bias[index]).clip(0, 1))


def texture(
    source: Source, pixels: U8, wrap: tuple[Wrap, Wrap] = ("repeat", "repeat"), smooth: bool = True
) -> Texture:
    """The one `Texture` of this load with those pixels and that sampling."""
    key = (id(pixels), wrap, smooth)
    return source.cache.textures.setdefault(key, Texture(pixels, wrap, smooth))


def _without_metadata(data: bytes) -> bytes:
    """A PNG less its text and colour profile. We use neither, and Pillow refuses large ones."""
    if not data.startswith(_PNG_SIGNATURE):
        return data
    kept, start, at = [], 0, len(_PNG_SIGNATURE)
    while (kind := data[at + 4 : at + 8]).isalpha():
        end = at + 12 + int.from_bytes(data[at : at + 4])
        if kind in _PNG_METADATA:
            kept.append(data[start:at])
            start = end
        at = end
    return b"".join([*kept, data[start:]])


def _open(data: bytes) -> ImageFile.ImageFile | None:
    for kind in _FORMATS:
        try:
            return kind(io.BytesIO(data))
        except (SyntaxError, OSError):
            continue
    return None


def _rgba(image: ImageFile.ImageFile) -> U8:
    if image.mode == "I;16":  # Pillow's own conversion clips 16-bit grey instead of scaling it.
        grey = (np.asarray(image) >> 8).astype(np.uint8)
        return np.dstack([grey, grey, grey, np.full_like(grey, 255)])
    return np.asarray(image.convert("RGBA"))
