"""A mesh of the city's kit, with what is needed to place it."""

from collections.abc import Iterable, Sequence

import numpy as np

import frustumcull as fc

from .._arrays import F64
from .._shapes import Shape, mesh, rgb
from .plan import QUARTER_TURNS, SKY, Points

# A shadow's outline joins its farthest points in these directions.
_DIRECTIONS = np.exp(2j * np.pi * (np.arange(16) + 0.5) / 16)
_SUN_X, _SUN_Y, _SUN_Z = SKY.sun_direction

# Copies of something in its own colours still differ a little.
WEATHERED = (0xFFFFFF, 0xF6F2EA, 0xECF0F4, 0xFFF4E8, 0xE8E6E2, 0xFAECE8)

# How many tints a copy chooses from. A shorter list is repeated.
TINTS = 12


class Model:
    """A mesh, the tints that its copies choose from, and its shadow.

    `casters` are the roughly convex pieces that cast the shadow. `shadows` is (4, pieces, 16):
    their outlines on level ground, as x + zj, after 0 to 3 quarter turns about Y.
    """

    def __init__(
        self,
        solid: fc.Mesh,
        casters: Sequence[Shape],
        tints: Sequence[int] = WEATHERED,
        *,
        is_building: bool = False,
    ) -> None:
        self.mesh, self.tints, self.is_building = solid, tints, is_building
        outlines = [_outlines(piece[..., :3].reshape(-1, 3)) for piece in casters]
        self.shadows = np.array(outlines, np.complex128).reshape(-1, 4, 16).swapaxes(0, 1)


def model(name: str, *shapes: Shape, tints: Sequence[int] = WEATHERED, casting: int = 1) -> Model:
    """An untextured model, of which the first `casting` shapes cast shadows."""
    return Model(mesh(name, *shapes), shapes[:casting], tints)


def palettes(models: Iterable[Model]) -> F64:
    """(models, TINTS, 3) linear RGB."""
    return rgb([np.resize(each.tints, TINTS) for each in models])


def _outlines(points: F64) -> Points:
    x, y, z = points.T
    cast = np.array(QUARTER_TURNS)[:, None] * (x + 1j * z) - y * complex(_SUN_X, _SUN_Z) / _SUN_Y
    farthest = (cast[:, None, :] * _DIRECTIONS[:, None]).real.argmax(axis=2)
    return np.take_along_axis(cast, farthest, axis=1)
