"""The picture that `verify -o` saves: a frame unculled, culled, and where they differ."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from frustumcull.measure.verify import Comparison

from ..ui import palette
from ..ui.palette import Color
from ..ui.text import counted, printable
from ..ui.theme import font_data

# A small frame is enlarged by a whole number towards this width, so that its captions fit.
_PANEL_WIDTH = 480
_NAMES_LISTED = 5
# Wrong pixels are ringed where they are a smaller share than this, or they might not be found.
_EASILY_MISSED = 0.005


def difference_sheet(
    comparison: Comparison, time: float, name_of: Callable[[int], str], fault: str | None
) -> Image.Image:
    """The three panels side by side, each under its title, above one line of caption."""
    mode, (width, height) = comparison.frame.mode, comparison.frame.size
    zoom = -(-_PANEL_WIDTH // max(width, height))
    width, height = width * zoom, height * zoom
    unit = max(14, width // 36)
    column = max(width, _PANEL_WIDTH) + unit
    sheet = Image.new("RGB", (3 * column + unit, height + 6 * unit), _bytes(palette.BACKDROP))
    draw = ImageDraw.Draw(sheet)
    regular, bold = (_font(name, unit) for name in ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf"))

    wrong = comparison.wrong_pixels
    tally = f"{counted(wrong, 'wrong pixel')}{', in magenta' * bool(wrong)}"
    if comparison.tied_pixels:
        tally += f"; {comparison.tied_pixels:,} tied, in blue"
    broken = f", fault {fault}" if fault and mode == "sphere" else ""
    panels = [
        ("Unculled", "mode off", Image.fromarray(comparison.unculled)),
        ("Culled", f"mode {mode}{broken}", Image.fromarray(comparison.culled)),
        ("Difference", tally, _difference(comparison)),
    ]
    for number, (title, detail, panel) in enumerate(panels):
        left = unit + number * column
        sheet.paste(panel.resize((width, height), Image.Resampling.NEAREST), (left, 3 * unit))
        draw.text((left, unit), title, _bytes(palette.TEXT), bold)
        after = left + draw.textlength(title, bold) + unit * 0.7
        draw.text((after, unit), detail, _bytes(palette.MUTED), regular)
    caption = f"At {time:g} s. {_missing(comparison, name_of)}"
    draw.text((unit, height + 4 * unit), caption, _bytes(palette.TEXT), regular)
    return sheet


def _difference(comparison: Comparison) -> Image.Image:
    """The unculled picture in dim grey, under the pixels that differ."""
    grey = np.asarray(Image.fromarray(comparison.unculled).convert("L")) // 3 + 12
    pixels = np.repeat(grey[..., None], 3, axis=2)
    if 0 < comparison.wrong_pixels < _EASILY_MISSED * grey.size:
        marks = Image.fromarray(comparison.wrong.astype(np.uint8) * 255)
        outer, inner = (np.asarray(marks.filter(ImageFilter.BoxBlur(n))) > 0 for n in (7, 6))
        pixels[outer > inner] = _bytes(palette.TEXT)
    pixels[comparison.tied] = _bytes(palette.ACCENT)
    pixels[comparison.wrong] = _bytes(palette.WRONG)
    return Image.fromarray(pixels)


def _missing(comparison: Comparison, name_of: Callable[[int], str]) -> str:
    missing = comparison.missing
    if not len(missing):
        return "No object is missing."
    names = ", ".join(printable(name_of(index))[:40] for index in missing[:_NAMES_LISTED])
    more = ", …" * (len(missing) > _NAMES_LISTED)
    return f"{counted(len(missing), 'missing object')}: {names}{more}"


def _font(name: str, size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    data = font_data(name)
    return ImageFont.truetype(io.BytesIO(data), size) if data else ImageFont.load_default(size)


def _bytes(color: Color) -> tuple[int, ...]:
    return tuple(round(255 * value) for value in color)
