"""The ground: a tile for each design of block, and the fields around the city."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

import frustumcull as fc

from .._arrays import F64, I64, U8
from .._shapes import Shape, cap, loft, mesh, moved, quads, rectangle
from .model import Model
from .plan import (
    FRONTAGE,
    HALF_ROAD,
    KERB,
    PAVEMENT_HEIGHT,
    PITCH,
    QUARTER_TURNS,
    SKY,
    VIEW_DISTANCE,
    Points,
)

GRASS, PAVING, GRAVEL = 0x7CA052, 0xAAA396, 0xCDBE9C
_ASPHALT, _KERBSTONE, _PAINT = 0x696A6D, 0xC4C1BA, 0xE9E7DF
# A tile is a block and the whole of the streets on its −X and −Z sides. This is its low corner.
_CORNER = -PITCH / 2 - HALF_ROAD
# Seen from 150 m up and at the far plane, 24-bit depth tells heights of 1.5 cm apart.
_PAINT_HEIGHT = 0.035
_TEXELS = 256
_PATH = 2.5
# What is left of the light on level ground in shadow.
_AMBIENT = np.array(SKY.light_from_above)
_SHADE = _AMBIENT / (_AMBIENT + np.multiply(SKY.sunlight, SKY.sun_direction[1])) * 0.85


class Placed(NamedTuple):
    """A model in a block. `at` is x + zj from the block's middle; `yaw` is in degrees."""

    model: Model
    at: complex
    yaw: float = 0.0
    scale: float = 1.0
    y: float = PAVEMENT_HEIGHT


def make_tile(inside: int, paths: bool, things: Sequence[Placed]) -> tuple[fc.Mesh, F64]:
    """A block's ground, with the shadows of `things` in a light map.

    `inside` is the colour within the pavements, and `paths` cuts a cross of gravel through it.
    Also returns (things, 3) tints, which dim the small things that stand in a building's shadow.
    """
    small = [thing for thing in things if not thing.model.is_building]
    image = Image.new("L", (2 * _TEXELS, 2 * _TEXELS), 255)
    _cast(image, [thing for thing in things if thing.model.is_building])
    spots = _texels(np.array([thing.at for thing in things])).astype(int)
    dimmed = np.asarray(image)[spots[:, 1], spots[:, 0]] == 0
    dimmed &= [not thing.model.is_building for thing in things]
    _cast(image, small)
    sharp = image.reduce(2)
    # A wide blur of the shadows stands in for the sky light that walls and leaves keep off.
    soft = sharp.reduce(4).filter(ImageFilter.BoxBlur(2))
    light = Image.blend(sharp, soft.resize(sharp.size, Image.Resampling.BILINEAR), 0.22)
    pixels = _ramp().view(np.uint32).take(np.asarray(light))[..., None].view(np.uint8)
    plain = _surface(inside, paths)
    part = fc.Part(
        plain.positions,
        plain.triangles,
        uvs=(plain.positions[:, ::2] - _CORNER) / PITCH,
        colors=plain.colors,
        material=fc.Material(
            (1, 1, 1, 1), fc.Texture(pixels, ("clamp", "clamp"), baked_shadows=True)
        ),
    )
    return fc.Mesh(part, name="street"), np.where(dimmed[:, None], _SHADE**0.6, 1.0)


def make_fields(blocks: I64) -> fc.Mesh:
    """Level land around the (B, 2) blocks, in world space, reaching past what the tour can see."""
    first = int(blocks.min(initial=0)) - 1
    count = int(blocks.max(initial=0)) + 2 - first
    lines = (np.arange(count + 1) + first) * PITCH - HALF_ROAD
    reach = 1.7 * VIEW_DISTANCE
    lines[0], lines[-1] = min(lines[0], -reach), max(lines[-1], reach)
    open_land = np.ones((count, count), np.bool_)
    open_land[*(blocks - first).T] = False
    i, j = np.nonzero(open_land)
    x, z = lines[i[:, None] + (0, 1, 1, 0)], lines[j[:, None] + (1, 1, 0, 0)]
    return mesh("fields", quads(np.stack([x, np.full_like(x, -0.1), z], axis=2), GRASS))


def _texels(points: Points) -> F64:
    """Points (...) as (..., 2) pixels of the picture that shadows are drawn in."""
    return (points[..., None].view(np.float64) - _CORNER) * (2 * _TEXELS / PITCH)


def _cast(image: Image.Image, things: Sequence[Placed]) -> None:
    if not things:
        return
    outlines = [t.model.shadows[round(t.yaw / 90) % 4] * t.scale + t.at for t in things]
    draw = ImageDraw.Draw(image)
    for outline in _texels(np.concatenate(outlines)).reshape(-1, 32).tolist():
        draw.polygon(outline, fill=0)


@cache
def _ramp() -> U8:
    """(256, 4) texels from full shadow to full sun."""
    linear = np.linspace((*_SHADE, 1), 1, 256)
    return np.rint(255 * linear ** (1 / 2.2)).astype(np.uint8)


@cache
def _surface(inside: int, paths: bool) -> fc.Part:
    """Road, kerb, pavement and the block's inside as nested rings, which share all their edges."""
    top, middle = PAVEMENT_HEIGHT, (_CORNER + PITCH / 2) * np.array([1, 0, 1])
    # The skirt shows instead of the sky if rounding opens the seam between two tiles.
    edge = [_ring(PITCH / 2, y, 0) + middle for y in (-0.2, 0)]
    kerb = [_ring(KERB, 0, 2.5), _ring(KERB, top, 2.5), _ring(KERB - 0.3, top, 2.3)]
    rings = [*edge, *kerb, _ring(FRONTAGE - 0.5, top, 0)]
    colors = np.array([_ASPHALT, _ASPHALT, _KERBSTONE, _KERBSTONE, PAVING])[:, None]
    shapes = [loft(rings, colors), cap(rectangle(2 * FRONTAGE - 1, top, 2 * FRONTAGE - 1), inside)]
    if paths:
        arm = moved(
            cap(rectangle(2 * _PATH, 0, FRONTAGE - 8.5), GRAVEL), (0, 0, FRONTAGE / 2 + 3.75)
        )
        shapes += [moved(arm, (0, top + _PAINT_HEIGHT, 0), turn=turn) for turn in range(0, 360, 90)]
        shapes.append(cap(_ring(8, top + _PAINT_HEIGHT, 8 - _PATH), GRAVEL))
    street = moved(_markings(), (-PITCH / 2, _PAINT_HEIGHT, 0))
    return mesh("", *shapes, street, moved(street, turn=-90)).parts[0]


def _ring(half: float, y: float, cut: float) -> F64:
    """A level square with its corners cut off by `cut`, as 8 points."""
    side = np.array([-half + cut + 1j * half, half - cut + 1j * half])
    points = np.concatenate([side * turn for turn in QUARTER_TURNS])
    return np.column_stack([points.real, np.full(8, y), points.imag])


def _markings() -> Shape:
    """The paint on one street that runs along Z: centre line, crossings, stop and parking lines."""
    marks = [(0.0, z, 0.16, 3.0) for z in np.linspace(-24, 24, 9).tolist()]
    for end in (-1, 1):
        marks += [(x, end * (KERB - 4), 0.55, 3.0) for x in np.linspace(-6, 6, 11)]
        marks += [(-end * 2.3, end * (KERB - 7), 4.4, 0.35), (end * 4.65, 0, 0.1, 52)]
    return quads([rectangle(width, 0, depth, x=x, z=z) for x, z, width, depth in marks], _PAINT)
