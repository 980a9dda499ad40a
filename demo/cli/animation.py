"""Recording the tour as an animated GIF or WebP."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

import frustumcull as fc

from .outputs import ANIMATIONS, encoded, save

# Every frame is held in memory until the file is encoded, at four bytes a pixel.
MAX_RECORDED_PIXELS = 500_000_000
_FRAME_RATE = 12.5
_MOST_BY_DEFAULT = 150
# Browsers slow down a GIF frame shorter than the first; one longer than the second is a slide.
_SHORTEST_MS, _LONGEST_MS = 20, 100
_PALETTE_FRAMES, _PALETTE_SIDE = 12, 320
# The 256th is left free, for Pillow to mark unchanged pixels with.
_COMMON_COLORS, _EXTREME_COLORS = 85, 170


def check_recording(frames: int, size: tuple[int, int]) -> None:
    most = MAX_RECORDED_PIXELS // math.prod(size)
    if frames > most:
        raise fc.InputError(
            f"{frames:,} frames is past the limit of {most:,} for a recording at "
            f"{size[0]}x{size[1]}; lower --frames or --size"
        )


def recording_times(
    tour: fc.CameraPath,
    size: tuple[int, int],
    *,
    start: float | None,
    seconds: float | None,
    frames: int | None,
) -> list[float]:
    """Evenly spaced moments from `start` for `seconds`, by default over the whole tour."""
    first = tour.start if start is None else start
    last = max(first, tour.end) if seconds is None else first + seconds
    if frames is None:
        most = min(_MOST_BY_DEFAULT, MAX_RECORDED_PIXELS // math.prod(size))
        frames = round(min((last - first) * _FRAME_RATE + 1, most))
    return [float(moment) for moment in np.linspace(first, last, frames)]


def save_animation(path: Path, pictures: Sequence[Image.Image], seconds: float) -> None:
    """Write a loop that plays in `seconds`, or faster if it has too few frames for that."""
    step = 1000 * seconds / max(len(pictures) - 1, 1)
    duration = round(min(max(step, _SHORTEST_MS), _LONGEST_MS) / 10) * 10
    kind = ANIMATIONS[path.suffix.lower()]
    if kind == "GIF":
        # One palette for all frames keeps still things from flickering. Dithering would shimmer.
        palette = _shared_palette(pictures)
        pictures = [each.quantize(palette=palette, dither=Image.Dither.NONE) for each in pictures]
    first, *rest = pictures
    data = encoded(first, kind, save_all=True, append_images=rest, duration=duration, loop=0)
    save(path, kind, data)


def _shared_palette(pictures: Sequence[Image.Image]) -> Image.Image:
    chosen = pictures[:: math.ceil(len(pictures) / _PALETTE_FRAMES)]
    side = (_PALETTE_SIDE, _PALETTE_SIDE)
    samples = np.vstack(
        [np.asarray(each.resize(side, Image.Resampling.NEAREST)) for each in chosen]
    )
    sheet = Image.fromarray(samples)
    # Some colours go where the pixels are, for smooth skies. The rest cover every hue, or the
    # overlay's few bright pixels would turn grey.
    common = sheet.quantize(_COMMON_COLORS, Image.Quantize.MEDIANCUT)
    extreme = sheet.quantize(_EXTREME_COLORS, Image.Quantize.MAXCOVERAGE, kmeans=2000)
    palette = Image.new("P", (1, 1))
    palette.putpalette((common.getpalette() or []) + (extreme.getpalette() or []))
    return palette
