"""8,000 carved stone heads, of over a billion triangles in all: it needs level of detail."""

import numpy as np

import frustumcull as fc

from ._arrays import F64
from ._shapes import mesh, quads, rectangle, rgb

OBJECTS = 8000
# Vertices round a head and up it, for 130,304 triangles.
_AROUND, _UP = 256, 256
_HEIGHT, _SPACING = 4.0, 7.0
_FAR = 260.0
_STONES = (0xCDBFA8, 0xB8AA98, 0xD8C3A0, 0xA9A49C, 0xC79E82, 0xE2D8C4)
_GRASSES, _FLAGSTONES = (0x76874A, 0x6A7F42, 0x869052), (0xB5AC9A, 0xA69E8E, 0xC0B6A0)
# The half-width of a head at each share of its height: chest, neck, jaw, skull and crown.
_PROFILE = (
    (0, 0.02, 0.18, 0.27, 0.33, 0.40, 0.55, 0.80, 0.93, 0.985, 1),
    (0.98, 1.0, 0.95, 0.80, 0.55, 0.62, 0.66, 0.62, 0.56, 0.42, 0),
)
_SKY = fc.Sky(
    fog=_FAR,
    zenith=(0.13, 0.27, 0.62),
    horizon=(0.80, 0.72, 0.62),
    sun_direction=(-0.65, 0.55, 0.52),
    sunlight=(1.05, 0.90, 0.70),
    light_from_above=(0.26, 0.31, 0.42),
    light_from_below=(0.09, 0.10, 0.06),
)


def build(objects: int = OBJECTS) -> fc.Scene:
    """The ground, and `objects` − 1 heads in ranks on either side of an avenue along Z."""
    rng, count = np.random.default_rng(0), objects - 1
    side = 2 * max(1, int(np.ceil(np.sqrt(count) / 2)))
    x, z = (grid.ravel() - (side - 1) / 2 for grid in np.indices((side, side)))
    nearest = np.argsort(np.hypot(x, z), kind="stable")[:count]
    x, z = (x + 0.3 * np.sign(x))[nearest] * _SPACING, z[nearest] * _SPACING
    places = np.column_stack([x, np.full(count, -0.05), z])
    places[:, ::2] += rng.uniform(-1.2, 1.2, (count, 2))
    turns = fc.quaternions((0, 1, 0), -40 * np.sign(x) + rng.normal(0, 12, count))
    heads = fc.transforms(places, rotation=turns, scale=rng.uniform(0.8, 1.3, (count, 1)))

    half = side * _SPACING / 2
    ground = _ground(half + _FAR, rng)
    scene = fc.Scene(
        [ground, *(_head(name, rng) for name in ("elder", "watcher", "sleeper"))],
        np.append(0, rng.integers(1, 4, count)),
        np.concatenate([fc.transforms([(0, 0, 0)]), heads]),
        vectors="column",
        colors=np.vstack([np.ones(3), rgb(_STONES)[rng.integers(len(_STONES), size=count)]]),
        name="statues",
    )
    # Down the avenue, past one face, and up over the heads.
    start = min(half + 6, 60)
    eyes = [(0, 1.8, 0), (1, 1.8, -20), (1.5, 2.6, -38), (0, 6, -58), (-2, 11, -80)]
    targets = [(-3, 2.4, -20), (6, 2.6, -38), (-9, 2.6, -52), (6, 3, -84), (10, 2, -118)]
    shrink = (1, 1, start / 60)
    scene.tour = fc.CameraPath(
        np.arange(5) * 8, *(np.add(keys, (0, 0, 60)) * shrink for keys in (eyes, targets))
    )
    scene.lens = fc.Camera((0, 0, 0), (0, 0, -1), fov=55, near=0.3, far=_FAR)
    scene.sky, scene.ground, scene.detail = _SKY, 0.0, 1.0
    return scene


def _ground(reach: float, rng: np.random.Generator) -> fc.Mesh:
    """Patchy grass, with a path of flagstones along the avenue."""
    lines = np.linspace(-1, 1, 49)
    x, z = np.meshgrid(*[reach * lines * np.abs(lines)] * 2, indexing="ij")
    points, colors = np.stack([x, 0 * x, z], -1), rng.choice(_GRASSES, x.shape)

    def cells(grid: np.ndarray) -> np.ndarray:
        return np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=2)

    places = [(x, 0, z) for x in (-1.3, 0, 1.3) for z in np.arange(-160, 90, 2) + x * x / 2]
    slabs = rectangle(1.2, 0.04, 1.9) + np.array(places)[:, None]
    path = quads(slabs, rng.choice(_FLAGSTONES, (len(slabs), 1)))
    return mesh("ground", quads(cells(points), cells(colors)), path)


def _head(name: str, rng: np.random.Generator) -> fc.Mesh:
    """Features are raised from a turned shape, and the whole is weathered. It faces +Z."""
    up, angle = np.meshgrid(
        np.linspace(0, 1, _UP), (np.arange(_AROUND) / _AROUND - 0.5) * 2 * np.pi, indexing="ij"
    )
    across, nose, brow = np.abs(angle), rng.uniform(0.26, 0.40), rng.uniform(0.79, 0.83)

    def swelling(turn: float, width: float | F64, height: float, extent: float) -> F64:
        return np.asarray(np.exp(-(((across - turn) / width) ** 2) - ((up - height) / extent) ** 4))

    bridge = np.clip((brow - up) / (brow - 0.6), 0, 1)
    blur = np.linspace(-0.015, 0.015, 9)[:, None, None]
    radius = np.interp((up + blur * (up < 0.97)).clip(0, 1), *_PROFILE).mean(axis=0)
    radius += nose * (0.25 + 0.75 * bridge) * swelling(0, 0.12 + 0.13 * bridge, 0.695, 0.11)
    radius += 0.09 * swelling(0.27, 0.11, 0.605, 0.025)  # nostrils
    radius += 0.13 * swelling(0.3, 0.6, brow + 0.02, 0.035)
    radius -= 0.15 * swelling(0.48, 0.27, brow - 0.06, 0.04)  # eyes
    radius += 0.07 * swelling(0.48, 0.15, brow - 0.06, 0.016)
    radius += 0.13 * (swelling(0, 0.42, 0.525, 0.015) + swelling(0, 0.36, 0.487, 0.015))  # lips
    radius += rng.uniform(0.14, 0.24) * swelling(0, 0.75, 0.405, 0.045)  # chin
    radius += 0.13 * swelling(1.6, 0.14, 0.69, 0.14)  # ears
    radius += 0.09 * swelling(1.5, 0.25, 0.12, 0.13)  # arms
    points = np.stack([radius * np.sin(angle), up * _HEIGHT, 0.85 * radius * np.cos(angle)], -1)
    for frequency in np.geomspace(3, 40, 24):
        wave = np.sin(points @ rng.normal(0, frequency / 2, 3) + rng.uniform(0, 2 * np.pi))
        points[..., ::2] *= 1 + 0.035 / frequency * wave[..., None]

    grid = np.arange(_UP * _AROUND).reshape(_UP, _AROUND)
    grid[-1] = grid[-1, 0]
    ahead = np.roll(grid, -1, axis=1)
    a, b, c, d = grid[:-1], ahead[:-1], ahead[1:], grid[1:]
    triangles = np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)
    triangles, positions = triangles[triangles[:, 1] != triangles[:, 2]], points.reshape(-1, 3)
    first, second, third = positions[triangles.T]
    faces = np.cross(second - first, third - first).repeat(3, axis=0)
    normals = np.column_stack([np.bincount(triangles.ravel(), n, len(positions)) for n in faces.T])
    stone = fc.Material(color=(1, 1, 1, 1))
    return fc.Mesh(fc.Part(positions, triangles, normals=normals, material=stone), name=name)
