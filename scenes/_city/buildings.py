"""Terraces, apartment houses, towers and detached houses."""

from typing import NamedTuple

import numpy as np

import frustumcull as fc

from .._arrays import F64
from .._shapes import Shape, box, cap, lathe, loft, mesh, moved, rectangle, shaded, solid
from .facades import BAY, CELLS, curtain_wall, masonry
from .model import Model

DEPTH = 12.0
_STOREY = 3.2
_SHOP = 4.2
# Walls stand this far inside their lot, and ledges a little less, so no two buildings touch.
_PARTY_GAP = 0.05
_TILES = (0xB5583C, 0x9C4A36, 0xC06E48)
_SLATES = (0x56606E, 0x66707A, 0x4E6E6A)
_AWNINGS = (0xB8372F, 0x2A6E54, 0x2F568C, 0xD9A03A)
_FLAT_ROOF = 0x85837E
# Wall, trim and shutters.
_PAINTED = (
    (0xE9C47C, 0xFAF3E2, 0x4E7A5E),
    (0xA8543E, 0xEADFCB, None),
    (0xEBDFC6, 0xFFFBF0, 0x5A7C9C),
    (0xD98F70, 0xF8EEDD, None),
    (0x9FB8C6, 0xF6F4EE, None),
    (0xAFBC98, 0xF7F2E2, 0xEDE6D2),
)
_STONE = (
    (0xDCCDB0, 0xF3EBD8, None),
    (0x93503F, 0xDDD2BE, None),
    (0xC9A484, 0xF0E6D4, None),
    (0xECE6DA, 0xFFFFFF, 0x8C9AA4),
    (0xE2B98A, 0xFBF2E0, None),
)
_COTTAGE = ((0xF2EAD8, 0xFFFFFF, 0x3F6650), (0xB9694C, 0xF5EEE0, None))
# Glass, frame, pier and sill.
_OFFICES = (
    (0x5B93BE, 0x3D5E7E, 1, 9),
    (0x41607C, 0xE4DCCB, 12, 16),
    (0x5EA0A8, 0xDDE3E4, 0, 20),
    (0x4B6278, 0xB98E6C, 14, 10),
    (0x84AED0, 0xB8C6D2, 2, 6),
    (0x3F5568, 0x2C3238, 3, 12),
)


class Buildings(NamedTuple):
    """Terraces and apartments are listed by width, with the corners under 0; towers, low first."""

    terraces: dict[int, list[Model]]
    apartments: dict[int, list[Model]]
    towers: list[Model]
    houses: list[Model]


class _Style(NamedTuple):
    material: fc.Material
    wall: int
    trim: int


class _Builder:
    """Gathers one building's textured walls and plain details."""

    def __init__(self, rng: np.random.Generator, material: fc.Material) -> None:
        self._material, self._first_bay = material, 2 * int(rng.integers(CELLS // 2))
        self._corners: list[F64] = []
        self.details: list[Shape] = []
        self.casters: list[Shape] = []

    def walls(
        self, ring: F64, top: float, rows: tuple[int, int], light: tuple[float, float]
    ) -> None:
        """Walls from a level `ring` up to `top`, showing those rows of the texture."""
        ahead = np.roll(ring, -1, axis=0)
        bays = np.rint(np.linalg.norm(ahead - ring, axis=1) / BAY)
        ends = self._first_bay + np.cumsum(bays)
        corners = np.empty((len(ring), 4, 6))
        corners[..., :3] = np.stack([ring, ahead, ahead, ring], axis=1)
        corners[:, 2:, 1] = top
        corners[..., 3] = np.column_stack([ends - bays, ends, ends, ends - bays]) / CELLS
        corners[..., 4] = np.repeat(rows, 2) / CELLS
        corners[..., 5] = np.repeat(light, 2)
        self._corners.append(corners)

    def finish(self, name: str) -> Model:
        corners = np.concatenate(self._corners).reshape(-1, 6)
        walls = fc.Part(
            corners[:, :3],
            (np.arange(0, len(corners), 4)[:, None] + (0, 1, 2, 0, 2, 3)).reshape(-1, 3),
            uvs=corners[:, 3:5],
            colors=np.column_stack([corners[:, [5, 5, 5]], np.ones(len(corners))]),
            material=self._material,
        )
        whole = fc.Mesh([walls, *mesh(name, *self.details).parts], name=name)
        hull = np.concatenate([part.positions for part in whole.parts])
        return Model(whole, self.casters or [hull], is_building=True)


def make_buildings(rng: np.random.Generator) -> Buildings:
    # A row house is its style, its storeys and its roof.
    painted = [_Style(masonry(rng, *colors), *colors[:2]) for colors in _PAINTED]
    stone = [_Style(masonry(rng, *colors), *colors[:2]) for colors in _STONE]
    cottage = [_Style(masonry(rng, *colors, shops=False), *colors[:2]) for colors in _COTTAGE]
    terraces = {
        width: [_row_house(rng, "terrace", width, painted[s], n, roof) for s, n, roof in kinds]
        for width, kinds in {
            0: [(1, 4, "mansard"), (2, 3, "mansard"), (0, 4, "flat")],
            6: [(4, 3, "gable"), (1, 2, "gable"), (0, 3, "gable")],
            12: [
                (0, 3, "ridge"),
                (3, 4, "mansard"),
                (5, 3, "ridge"),
                (4, 4, "flat"),
                (2, 2, "ridge"),
            ],
        }.items()
    }
    apartments = {
        width: [_row_house(rng, "apartments", width, stone[s], n, roof) for s, n, roof in kinds]
        for width, kinds in {
            0: [(0, 6, "mansard"), (1, 7, "flat"), (3, 5, "mansard")],
            18: [
                (0, 5, "mansard"),
                (1, 6, "flat"),
                (3, 6, "flat"),
                (4, 6, "mansard"),
                (2, 7, "flat"),
                (2, 5, "mansard"),
            ],
            12: [(1, 5, "flat"), (4, 5, "ridge")],
        }.items()
    }
    offices = [(curtain_wall(rng, *colors), colors[1]) for colors in _OFFICES]
    towers = [
        _tower(rng, *offices[style], tiers, cut, spire)
        for style, tiers, cut, spire in (
            (2, [(27, 10)], 0, 0),
            (3, [(27, 9), (21, 4)], 0, 0),
            (0, [(27, 3), (24, 14)], 0, 0),
            (1, [(27, 12), (21, 7)], 0, 0),
            (2, [(27, 22)], 4.2, 0),
            (4, [(27, 2), (24, 25)], 0, 9),
            (5, [(27, 24)], 0, 0),
            (2, [(27, 16), (18, 12)], 0, 0),
            (4, [(27, 20), (21, 14), (15, 3)], 4.2, 0),
            (3, [(27, 15), (21, 8), (12, 2)], 0, 10),
            (0, [(27, 28), (21, 5)], 4.2, 14),
            (1, [(27, 18), (21, 11), (15, 6), (9, 3)], 0, 24),
        )
    ]
    houses = [
        _house(rng, cottage[style], storeys, roof)
        for style, storeys, roof in ((0, 2, _TILES[0]), (1, 2, _SLATES[0]), (0, 1, _SLATES[1]))
    ]
    return Buildings(terraces, apartments, towers, houses)


def _row_house(
    rng: np.random.Generator, name: str, width: float, style: _Style, storeys: int, roof: str
) -> Model:
    """Shops and `storeys` above them. With a width of 0 it is a corner, open to +Z and −X."""
    corner, width = not width, width or DEPTH
    eaves = _SHOP + 0.3 + storeys * _STOREY

    def ring(y: float, out: float = 0) -> F64:
        """The walls' outline, grown by `out` towards the street and barely on other sides."""
        flush = min(out, 0.04)
        left = out if corner else flush
        grown = np.array([(-left, 0, out), (flush, 0, out), (flush, 0, -flush), (-left, 0, -flush)])
        return np.asarray(rectangle(width - 2 * _PARTY_GAP, y, DEPTH - 2 * _PARTY_GAP) + grown)

    builder = _Builder(rng, style.material)
    builder.walls(ring(0), _SHOP, (0, 1), (0.6, 0.9))
    builder.walls(ring(_SHOP + 0.3), eaves, (1, 1 + storeys), (0.82, 1))
    top = eaves + (1.1 if roof == "flat" else 0.5)
    ledge = [ring(_SHOP), ring(_SHOP + 0.1, 0.22), ring(_SHOP + 0.3, 0.22), ring(_SHOP + 0.3)]
    cornice = [ring(eaves), ring(eaves + 0.3, 0.5), ring(top, 0.5)]
    details = builder.details
    details += [loft(ledge, style.trim), loft(cornice, style.trim)]
    if roof == "flat":
        details.append(loft([cornice[-1], ring(top, -0.2), ring(top - 0.6, -0.2)], style.trim))
        details.append(cap(ring(top - 0.6, -0.2), _FLAT_ROOF))
        details += _roof_plant(rng, width, top - 0.6, style.wall)
    elif roof == "mansard":
        slate = int(rng.choice(_SLATES))
        rings = [cornice[-1], ring(top + 2.8, -1.1), ring(top + 3.6, -4.5)]
        details += [loft(rings, slate), cap(rings[-1], slate)]
        details += _dormers(width, top + 0.4, style.trim, slate, corner)
        details.append(_chimney(width / 2 - 2, top + 2, -1, style.wall))
    else:
        details += _pitched(cornice[-1], roof == "gable", int(rng.choice(_TILES)), style.wall)
        details.append(_chimney(width / 2 - 1.3, top + 0.2 + (roof == "ridge") * 2, -1, 0x9A5A44))
    for turn in (0, -90)[: 1 + corner]:
        front = _awnings(rng, width)
        if name == "apartments" or (roof != "gable" and storeys == 4):
            front += _balconies(width, storeys, style.trim)
        details += [moved(shape, turn=turn) for shape in front]
    return builder.finish(name)


def _pitched(eaves: F64, gable_in_front: bool, tiles: int, wall: int) -> list[Shape]:
    ridge = eaves * ((0, 1, 1) if gable_in_front else (1, 1, 0)) + (0, 3.6, 0)
    return [loft([eaves, ridge], np.roll([tiles, wall, tiles, wall], gable_in_front))]


def _chimney(x: float, y: float, z: float, color: int) -> Shape:
    return box((0.8, 2.9, 1.5), (x, y, z), color, 0x3A3634)


def _dormers(width: float, y: float, trim: int, slate: int, corner: bool) -> list[Shape]:
    frame = solid([rectangle(1.3, 0, 1.5), rectangle(1.3, 1.7, 1.5)], trim, slate)
    dormer = np.concatenate([frame, box((0.9, 1.2, 0.3), (0, 0.3, 0.72), 0x38506A)])
    spots = np.linspace(-width / 2 + 3, width / 2 - 3, round(width / 6))
    row = np.concatenate([moved(dormer, (x, y, DEPTH / 2 - 0.5)) for x in spots])
    return [row, moved(row, turn=-90)] if corner else [row]


def _awnings(rng: np.random.Generator, width: float) -> list[Shape]:
    z = DEPTH / 2 - 0.2
    wedge = [rectangle(5, 2.5, 1.7, z=0.85), rectangle(5, 2.7, 1.7, z=0.85)]
    wedge.append(rectangle(5, 3.2, 0))
    spots = [x for x in np.arange(3 - width / 2, width / 2, 6) if rng.random() < 0.6]
    return [moved(solid(wedge, rng.choice(_AWNINGS)), (x, 0, z)) for x in spots]


def _balconies(width: float, storeys: int, color: int) -> list[Shape]:
    one = shaded(box((5.2, 0.95, 1.1), (0, 0, DEPTH / 2 + 0.35), color, 0x5F7F48), (0, 1), (0.7, 1))
    spots = (-width / 2 + 3, width / 2 - 3) if width > DEPTH else (0,)
    heights = _SHOP + 0.15 + _STOREY * np.arange(1, storeys - 1)
    return [moved(one, (x, y, 0)) for x in spots for y in heights]


def _roof_plant(rng: np.random.Generator, width: float, y: float, wall: int) -> list[Shape]:
    """A stair head, a fan and perhaps a water tank."""
    x = width / 4
    plant = [
        box((3, 2.4, 3.6), (x, y, -1.5), wall, 0x6E6C68),
        box((1.8, 1, 1.4), (0, y, 3), 0xB9BEC2),
    ]
    if rng.random() < 0.6:
        tank = lathe([(1.2, 0), (1.2, 2.8), (0, 3.6)], 7, [[0x8A6A4C], [0x55504C]])
        plant.append(moved(tank, (-x, y, -1)))
    return plant


def _tower(
    rng: np.random.Generator,
    material: fc.Material,
    frame: int,
    tiers: list[tuple[int, int]],
    cut: float,
    spire: float,
) -> Model:
    """Square `tiers` of (width, storeys) on a lobby, with `cut` taken off each corner."""

    def ring(width: float, y: float) -> F64:
        square = rectangle(width, y, width)
        along = (np.roll(square, -1, axis=0) - square) / width * cut
        chamfered = np.stack([square - np.roll(along, 1, axis=0), square + along], axis=1)
        return chamfered.reshape(-1, 3) if cut else square

    builder = _Builder(rng, material)
    details, y, base = builder.details, 5.6, tiers[0][0]
    builder.walls(ring(base - 3, 0), 4.8, (0, 1), (0.45, 0.4))
    canopy = [ring(base - 3, 4.8), ring(base + 0.6, 4.8), ring(base + 0.6, y), ring(base, y)]
    details.append(loft(canopy, 0xD8D4CA))
    column = loft([rectangle(0.9, 0, 0.9), rectangle(0.9, 4.8, 0.9)], 0xD8D4CA)
    for x in np.linspace(-7.5, 7.5, 3):
        details += [moved(moved(column, (x, 0, base / 2 - 0.5)), turn=t) for t in range(0, 360, 90)]
    height = sum(storeys for _, storeys in tiers) * 3.6
    for width, storeys in tiers:
        top = y + storeys * 3.6
        # Glass mirrors a brighter sky the higher it is.
        low, high = np.interp((y, top), (0, height), (0.66, 1))
        builder.walls(ring(width, y), top, (0, storeys), (low, high))
        rim = [(width, top), (width, top + 1.4), (width - 1.2, top + 1.4), (width - 1.2, top + 0.6)]
        rings = [ring(*each) for each in rim]
        details += [loft(rings, frame), cap(rings[-1], _FLAT_ROOF)]
        builder.casters.append(loft([ring(width, 0), rings[1]], frame))
        y = top + 0.6
    details.append(box((width * 0.45, 3.5, width * 0.35), (0, y, 0), 0xAEB2B4, 0x777A7C))
    if spire:
        details.append(moved(lathe([(spire / 20, 0), (0, spire)], 5, 0xD9DDE0), (0, y + 3.5, 0)))
    else:
        details += _roof_plant(rng, width * 1.3, y, frame)[:1]
    return builder.finish("tower")


def _house(rng: np.random.Generator, style: _Style, storeys: int, tiles: int) -> Model:
    builder, eaves = _Builder(rng, style.material), storeys * 3.0
    builder.walls(rectangle(12, 0, 9), eaves, (0, storeys), (0.7, 1))
    rim = [rectangle(12, eaves, 9), rectangle(13, eaves, 10), rectangle(13, eaves + 0.2, 10)]
    builder.details += [
        loft(rim, style.trim),
        loft([rim[-1], rectangle(9 - 2 * storeys, eaves + 3.2, 0)], tiles),
        _chimney(3, eaves + 1, -1, 0x9A5A44),
    ]
    return builder.finish("house")
