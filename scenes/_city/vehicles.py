"""Cars, vans and buses. Bodies are white, for a tint to paint."""

import numpy as np

from .._arrays import F64
from .._shapes import Shape, lathe, moved, quads, shaded, solid
from .model import Model, model

_PAINTS = (
    *(0xF4F4F2, 0xF4F4F2, 0xBFC4CA, 0x8C939B, 0x44484F, 0xC8342C, 0xC8342C),
    *(0x2F5FA8, 0x6FA3CF, 0x2F6B55, 0xE6DCC0, 0xE8862F),
)
_BODY, _GLASS = 0xF2F2F2, 0x2C3A48


def make_cars() -> list[Model]:
    """Vehicles that fit a parking space."""
    return [
        _vehicle("saloon", 4.5, 1.8, 0.88, 1.42, (-1.55, 1.05), (-0.95, 0.35), _PAINTS),
        _vehicle("hatchback", 3.9, 1.72, 0.9, 1.48, (-1.85, 0.95), (-1.45, 0.3), _PAINTS),
        _vehicle("estate car", 4.6, 1.86, 1.02, 1.68, (-2.2, 1.1), (-1.95, 0.5), _PAINTS),
        _vehicle(
            "van", 4.9, 1.94, 1.3, 2.05, (-2.38, 1.85), (-2.3, 1.3), _PAINTS[:3] + _PAINTS[7:]
        ),
        _vehicle("taxi", 4.6, 1.8, 0.9, 1.5, (-1.5, 1.1), (-1.05, 0.45), (0xFFC526,)),
    ]


def make_bus() -> Model:
    return _vehicle("bus", 9.0, 2.4, 1.5, 2.85, (-4.44, 4.44), (-4.4, 4.3), (0xD23A2E, 0x2E8C78))


def _vehicle(
    name: str,
    length: float,
    width: float,
    waist: float,
    height: float,
    cabin: tuple[float, float],
    roof: tuple[float, float],
    tints: tuple[int, ...],
) -> Model:
    """`cabin` and `roof` are the z ranges of the windows' lower and upper edges."""
    half, narrow = length / 2, width - 0.1 - 0.5 / height**2
    rings = [
        _outline(width, 0.24, -half, half, 0.2),
        _outline(width, waist - 0.16, -half, half, 0.2),
        _outline(width - 0.1, waist, *cabin, 0.1),
        _outline(narrow, height * 0.95, *roof, 0.08),
        _outline(narrow - 0.16, height, roof[0] + 0.14, roof[1] - 0.14, 0.08),
    ]
    colors = np.full((4, 8), _BODY)
    colors[2, ::2] = _GLASS
    body = shaded(solid(rings, colors), (0.24, waist - 0.16), (0.5, 1))
    radius = 0.2 + height * 0.09
    axles = [moved(_axle(radius, width + 0.08), (0, radius * 0.92, z * half)) for z in (-0.6, 0.62)]
    lights = [
        moved(_light(color), (x * (width / 2 - 0.42), waist * 0.62, half + 0.04))
        for color in (0xFFFFFF, 0xD01810)
        for x in (-1, 1)
    ]
    lights[2:] = [moved(light, turn=180) for light in lights[2:]]
    return model(name, body, *axles, *lights, tints=tints)


def _outline(width: float, y: float, back: float, front: float, cut: float) -> F64:
    """A level rectangle with its corners cut off, as a ring of 8 that starts with the front."""
    x = width / 2
    right = [(x - cut, y, front), (x, y, front - cut), (x, y, back + cut), (x - cut, y, back)]
    return np.roll(np.vstack([right, np.multiply(right[::-1], (-1, 1, 1))]), 1, axis=0)


def _axle(radius: float, width: float) -> Shape:
    """One drum through the body, whose ends show as two wheels."""
    drum = lathe([(radius, -width / 2), (radius, width / 2)], 8, 0x1E1E20)
    return moved(drum, turn=90, axis=2)


def _light(color: int) -> Shape:
    return quads([(-0.18, 0, 0), (0.18, 0, 0), (0.18, 0.14, 0), (-0.18, 0.14, 0)], color)
