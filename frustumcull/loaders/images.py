"""Image files to textures. One that cannot be used is named in the warning, and left out."""

import hashlib
import io
import warnings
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

from frustumcull.arrays import U8
from frustumcull.errors import InputError
from frustumcull.limits import MAX_SCENE_PIXELS, MAX_TEXTURE_PIXELS
from frustumcull.loaders.source import Source, read_file
from frustumcull.scene.material import Texture, Wrap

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
# A blank RGB PNG packs about 340 pixels into a byte. A large image denser than this is a bomb.
_PIXELS_PER_BYTE = 512
_ALWAYS_ALLOWED = 4096 * 4096


def image_from_file(source: Source, reference: str, folder: Path | None = None) -> U8 | None:
    """The (height, width, 4) pixels of the image file that the model refers to."""
    name = reference.replace("\\", "/").rpartition("/")[2]
    path = source.find(reference, folder)
    if path is None:
        source.leave_out("missing textures", name)
        return None
    try:
        data = read_file(path)
    except (InputError, OSError):
        source.leave_out("unreadable textures", name)
        return None
    return image_from_bytes(source, data, name)


def image_from_bytes(source: Source, data: bytes, name: str) -> U8 | None:
    """The (height, width, 4) pixels of an encoded image. Equal files give the same array."""
    batch = source.batch
    key = hashlib.sha256(data).digest()
    if key in batch.images:
        return batch.images[key]
    try:
        with warnings.catch_warnings(action="ignore"):
            image = _open(data)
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


def with_opacity(source: Source, pixels: U8 | None, cover: U8) -> U8:
    """`pixels`, or white, with the alpha of `cover`, or its brightness if it has no alpha."""
    has_alpha = cover[..., 3].min() < 255
    if pixels is cover and has_alpha:
        return cover
    key = f"{id(pixels)} under {id(cover)}".encode()
    if key not in source.batch.images:
        if (
            source.batch.pixel_count + (cover if pixels is None else pixels).size // 4
            > MAX_SCENE_PIXELS
        ):
            source.leave_out("opacity maps past the size limit")
            return cover if pixels is None else pixels
        joined = np.full_like(cover, 255) if pixels is None else pixels.copy()
        opacity = Image.fromarray(cover[..., 3 if has_alpha else 1].copy())
        # A colour map named again as the opacity map means its alpha, even where it has none.
        joined[..., 3] = 255 if pixels is cover else np.asarray(opacity.resize(joined.shape[1::-1]))
        source.batch.images[key] = joined
        source.batch.pixel_count += joined.size // 4
    return source.batch.images[key]


def texture(
    source: Source, pixels: U8, wrap: tuple[Wrap, Wrap] = ("repeat", "repeat"), smooth: bool = True
) -> Texture:
    """The one `Texture` of this load with those pixels and that sampling."""
    key = (id(pixels), wrap, smooth)
    return source.batch.textures.setdefault(key, Texture(pixels, wrap, smooth))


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
