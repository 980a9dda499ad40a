"""Wall textures: eight bays across and eight storeys up.

Windows are painted, because mipmaps keep them from shimmering far down a street.
"""

import numpy as np
from numpy.typing import ArrayLike

import frustumcull as fc

CELLS = 8
BAY = 3.0
_TEXELS = 64
_PANES = (0x2F4256, 0x38506A, 0x46627E, 0x2A3848, 0x5C7C98, 0x3A4A58)
_BLINDS = (0xD9D2C0, 0xC9C4BA, 0xE3D3B0)
_SHOPS = (0x1F5A48, 0x8E2A28, 0x24406C, 0x30302F, 0xB9822B, 0x5B2F4C, 0x2C7480)
_GOODS = (0xE8C27A, 0xC9684E, 0xE9E2D0, 0x7FA37A, 0x8FB2CC)


class _Canvas:
    """Paints the same rectangle in many cells at once. Rows count up from the ground."""

    def __init__(self, wall: int) -> None:
        self.codes = np.full((CELLS, _TEXELS, CELLS, _TEXELS), _texel(wall))

    def fill(
        self,
        x: tuple[int, int],
        y: tuple[int, int],
        color: ArrayLike,
        rows: slice = slice(None),
        bays: slice = slice(None),
    ) -> None:
        """`x` and `y` are ranges of texels in a cell; `color` broadcasts to (storeys, bays)."""
        colors = np.broadcast_to(_texel(color), (CELLS, CELLS))[rows, None, bays, None]
        self.codes[rows, slice(*y), bays, slice(*x)] = colors

    def material(self, *, stacks: bool) -> fc.Material:
        pixels = self.codes.view(np.uint8).reshape(CELLS * _TEXELS, CELLS * _TEXELS, 4)
        texture = fc.Texture(pixels, wrap=("repeat", "repeat" if stacks else "clamp"))
        return fc.Material(color=(1, 1, 1, 1), texture=texture)


def masonry(
    rng: np.random.Generator, wall: int, trim: int, shutters: int | None, *, shops: bool = True
) -> fc.Material:
    """Framed windows in a plain wall, over a ground floor of shops or of front doors."""
    canvas = _Canvas(wall)
    fill, panes = canvas.fill, rng.choice(_PANES, (CELLS, CELLS))
    fill((0, 64), (0, 2), _scaled(wall, 0.92))
    if shutters is not None:
        fill((9, 55), (14, 50), shutters)
    fill((16, 48), (8, 11), _scaled(wall, 0.72))
    fill((18, 46), (12, 53), trim)
    fill((15, 49), (11, 14), trim)
    fill((16, 48), (52, 56), trim)
    fill((21, 43), (15, 50), panes)
    fill((21, 43), (15, 27), _scaled(panes, 1.22))
    drawn = rng.random(panes.shape) < 0.3
    fill((21, 43), (36, 50), np.where(drawn, rng.choice(_BLINDS, panes.shape), panes))
    fill((21, 43), (47, 50), _scaled(panes, 0.6))
    fill((31, 33), (15, 50), trim)
    fill((21, 43), (38, 40), trim)
    if shops:
        _shop_fronts(canvas, rng, _scaled(trim, 0.9))
    else:
        doors = slice(0, 1), slice(1, None, 4)
        fill((9, 55), (0, 52), wall, *doors)
        fill((18, 46), (0, 53), trim, *doors)
        fill((21, 43), (0, 48), rng.choice(_SHOPS, CELLS), *doors)
    return canvas.material(stacks=False)


def curtain_wall(
    rng: np.random.Generator, glass: int, frame: int, pier: int, sill: int
) -> fc.Material:
    """An office wall that repeats upwards. `pier` and `sill` are the frame's sizes in texels."""
    canvas = _Canvas(frame)
    panes = _scaled(glass, rng.uniform(0.86, 1.1, (CELLS, CELLS)))
    canvas.fill((pier, 64 - pier), (sill, 62), panes)
    canvas.fill((pier, 64 - pier), (54, 62), _scaled(panes, 0.8))
    canvas.fill((31, 33), (sill, 62), _scaled(frame, 0.8))
    return canvas.material(stacks=True)


def _shop_fronts(canvas: _Canvas, rng: np.random.Generator, stone: ArrayLike) -> None:
    """Shops two bays wide, each with a sign, a display and a door."""
    fill, ground = canvas.fill, slice(0, 1)
    left, right = slice(0, None, 2), slice(1, None, 2)
    paint = rng.permutation(_SHOPS)[: CELLS // 2].repeat(2)
    fill((0, 64), (0, 64), paint, ground)
    fill((0, 64), (60, 64), stone, ground)
    for bays, pier, window, sign in ((left, 0, (9, 62), 26), (right, 58, (2, 30), 2)):
        fill((pier, pier + 6), (0, 64), stone, ground, bays)
        fill(window, (8, 45), 0x33434F, ground, bays)
        fill(window, (36, 45), 0x26303A, ground, bays)
        for x in range(window[0] + 3, window[1] - 6, 9):
            fill(
                (x, x + 6), (9, int(rng.integers(14, 25))), rng.choice(_GOODS, CELLS), ground, bays
            )
        for x in range(sign, sign + 36, 6):
            fill(
                (x, x + 4),
                (50, 56),
                np.where(rng.random(CELLS) < 0.8, 0xF2E8CC, paint),
                ground,
                bays,
            )
    fill((35, 54), (2, 36), 0x2A3640, ground, right)
    fill((35, 54), (38, 45), 0x4A6074, ground, right)


def _scaled(color: ArrayLike, factor: ArrayLike) -> ArrayLike:
    channels = (np.asarray(color)[..., None] >> (16, 8, 0) & 255) * np.asarray(factor)[..., None]
    return np.asarray(channels.clip(0, 255).astype(np.int64) @ (1 << 16, 1 << 8, 1))


def _texel(color: ArrayLike) -> ArrayLike:
    """0xRRGGBB as a word whose bytes in memory are R, G, B and 255."""
    return np.asarray(np.asarray(color, np.int64) << 8 | 255, ">u4")
