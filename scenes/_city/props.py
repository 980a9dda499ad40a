"""Trees, street furniture and people."""

import numpy as np

from .._shapes import Shape, box, icosphere, lathe, loft, moved, painted, rectangle, shaded, solid
from .model import Model, model

_IRON, _WOOD, _BARK, _STONE = 0x343C40, 0xA87848, 0x6A5340, 0xCFC8B8
_LEAVES = (0xFFFFFF, 0xE4F4D8, 0xFFF6C8, 0xD0E4D0, 0xF0FFE0, 0xDCE0B8)
_CANVAS = (0xFFFFFF, 0xE2574A, 0xF2C45A, 0x5FA98C)


def make_props(rng: np.random.Generator) -> dict[str, list[Model]]:
    """Lists of models that can stand in for each other, by kind."""
    bush = _clump(rng, 0, (0.9, 0.7, 0.9), (0, 0.45, 0), 0x5C9040)
    return {
        "tree": [_broadleaf(rng, "lime tree", 0x7DAE48), _broadleaf(rng, "plane tree", 0x5E9A48)],
        "bright tree": [
            _broadleaf(rng, "cherry tree", 0xF2B4C4),
            _broadleaf(rng, "maple", 0xE09A3C),
        ],
        "tall tree": [_fir(), _poplar(rng)],
        "bush": [model("bush", shaded(bush, (0, 1), (0.45, 1)), tints=_LEAVES)],
        "lamp": [_lamp()],
        "signal": [_signal()],
        "bench": [_bench()],
        "furniture": _furniture(bush),
        "parasol": [_parasol()],
        "shelter": [_shelter()],
        "fountain": [_fountain()],
        "person": [
            _person(0xC8443A, 0x2E3A52, 0xE3B592, 0x3A2A20),
            _person(0x3A6EB0, 0x3A3A3C, 0x9A6844, 0x1C1816),
            _person(0xEEE6D4, 0x4A6286, 0xEBC4A4, 0xB88A48),
            _person(0xE0A838, 0x2C3038, 0x6E4630, 0x1C1816),
        ],
    }


def _post(radius: float, height: float, color: int, sides: int = 4) -> Shape:
    return lathe([(radius, 0), (radius * 0.65, height)], sides, color)


def _clump(
    rng: np.random.Generator,
    divisions: int,
    radii: tuple[float, float, float],
    at: tuple[float, float, float],
    color: int,
) -> Shape:
    """A lumpy ellipsoid. The lumps depend on position alone, so that shared corners stay shared."""
    ball = icosphere(divisions)
    lumps = np.sin(ball @ rng.normal(0, 4, (3, 3)) + rng.uniform(0, 6, 3)).sum(
        axis=2, keepdims=True
    )
    return painted(ball * (1 + 0.07 * lumps) * radii + at, color)


def _broadleaf(rng: np.random.Generator, name: str, color: int) -> Model:
    crown = [
        _clump(rng, 1, (2.0, 1.9, 2.0), (0, 5.0, 0), color),
        _clump(rng, 0, (1.4, 1.2, 1.4), (1.2, 4.0, 0.5), color),
        _clump(rng, 0, (1.4, 1.2, 1.4), (-1.0, 4.2, -0.8), color),
    ]
    leaves = shaded(np.concatenate(crown), (3, 6.2), (0.45, 1))
    trunk = shaded(_post(0.22, 3.8, _BARK, 5), (0, 3.8), (1, 0.5))
    return model(name, leaves, trunk, tints=_LEAVES, casting=2)


def _fir() -> Model:
    profile = [(2.3, 1.4), (1.0, 4), (1.7, 3.9), (0.6, 6.3), (1.1, 6.2), (0, 9)]
    needles = shaded(lathe(profile, 7, 0x3F7A50), (1, 8), (0.5, 1))
    return model("fir", needles, _post(0.25, 1.6, _BARK), tints=_LEAVES)


def _poplar(rng: np.random.Generator) -> Model:
    leaves = shaded(_clump(rng, 1, (1.5, 4.2, 1.5), (0, 5.8, 0), 0x86AE4C), (2, 9), (0.45, 1))
    return model("poplar", leaves, _post(0.22, 2.6, _BARK), tints=_LEAVES, casting=2)


def _lamp() -> Model:
    pole = lathe([(0.17, 0), (0.09, 1.1), (0.06, 7.2)], 5, _IRON)
    arm = moved(moved(_post(0.06, 1.6, _IRON), turn=72, axis=0), (0, 7.05, 0))
    rings = [rectangle(0.24, 7.36, 0.6), rectangle(0.38, 7.5, 0.85), rectangle(0.2, 7.64, 0.6)]
    head = moved(solid(rings, [[0xFFF6D8], [_IRON]], _IRON), (0, 0, 1.75))
    return model("lamp", pole, arm, head)


def _signal() -> Model:
    lenses = [
        box((0.2, 0.2, 0.1), (0, 2.66 + 0.3 * k, 0.19), color)
        for k, color in enumerate((0x38D878, 0x8A6A20, 0x8A2820))
    ]
    head = box((0.36, 1.04, 0.34), (0, 2.54, 0), 0x24282A)
    return model("traffic light", _post(0.08, 2.6, _IRON), head, *lenses)


def _bench() -> Model:
    seat, back = (
        box((1.8, 0.08, 0.5), (0, 0.42, 0), _WOOD),
        box((1.8, 0.36, 0.06), (0, 0.56, -0.26), _WOOD),
    )
    legs = [box((0.08, 0.44, 0.4), (x, 0, 0), _IRON) for x in (-0.7, 0.7)]
    return model("bench", np.concatenate([seat, back]), *legs)


def _furniture(bush: Shape) -> list[Model]:
    hydrant = lathe([(0.13, 0), (0.13, 0.55), (0.19, 0.6), (0, 0.82)], 6, 0xC8382C)
    plate = moved(
        moved(lathe([(0.32, 0), (0.32, 0.04)], 8, 0x2F62B4), turn=90, axis=0), (0, 2.4, 0.06)
    )
    shrub = moved(bush * (0.6, 0.6, 0.6, 1, 1, 1), (0, 0.5, 0))
    return [
        model("bin", lathe([(0.24, 0), (0.3, 0.85), (0.16, 0.98)], 6, 0x3C5A4A)),
        model("hydrant", hydrant),
        model("post box", lathe([(0.3, 0), (0.3, 1.25), (0, 1.45)], 7, 0xC0302A)),
        model("sign", _post(0.05, 2.6, 0x8E9498), plate),
        model("planter", box((1.1, 0.55, 1.1), 0, _STONE, 0x4A3A2C), shrub),
    ]


def _parasol() -> Model:
    canopy = lathe([(1.3, 2.15), (0, 2.7)], 8, 0xF6F0E4)
    table = lathe([(0.05, 0.6), (0.5, 0.75)], 6, 0xE8E4DC)
    return model("parasol", canopy, table, _post(0.035, 2.2, _IRON), tints=_CANVAS)


def _shelter() -> Model:
    sides = [
        box((0.1, 2.4, 1.2), (x, 0, 0), color) for x, color in ((-1.8, 0x8FB0BC), (1.8, 0xE8B84C))
    ]
    back = box((3.4, 2.1, 0.06), (0, 0.25, -0.55), 0x8FB0BC)
    roof, seat = (
        box((4, 0.12, 1.6), (0, 2.38, 0.1), _IRON),
        box((2.6, 0.08, 0.4), (0, 0.45, -0.3), _WOOD),
    )
    return model("bus shelter", roof, back, seat, *sides, casting=2)


def _fountain() -> Model:
    profile = [(4.5, 0), (4.5, 0.6), (4.1, 0.6), (4.1, 0.4), (0.6, 0.4), (0.35, 1.8), (1.7, 2.3)]
    profile += [(0.25, 2.3), (0.4, 3.6), (0, 4.4)]
    water, spray = 0x58A8CC, 0xE4F2F8
    colors = [_STONE, _STONE, _STONE, water, _STONE, _STONE, water, spray, spray]
    return model("fountain", lathe(profile, 12, np.array(colors)[:, None]), casting=0)


def _person(coat: int, trousers: int, skin: int, hair: int) -> Model:
    torso = [rectangle(0.42, 0.8, 0.24), rectangle(0.5, 1.38, 0.26), rectangle(0.16, 1.49, 0.14)]
    legs = [
        loft(
            [rectangle(0.12, 0, 0.16, x=x, z=2 * x), rectangle(0.18, 0.82, 0.2, x=x)],
            trousers,
        )
        for x in (-0.1, 0.1)
    ]
    head = lathe([(0, 1.44), (0.12, 1.56), (0.125, 1.67), (0, 1.76)], 5, [[skin], [skin], [hair]])
    return model("person", np.concatenate([solid(torso, coat), *legs, head]))
