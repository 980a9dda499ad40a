"""The designs of block that the city is assembled from."""

from collections import Counter
from enum import IntEnum
from typing import NamedTuple, TypeVar

import numpy as np

import frustumcull as fc

from .._arrays import F64, I32, I64
from .buildings import DEPTH, make_buildings
from .ground import GRASS, PAVING, Placed, make_tile
from .model import Model, palettes
from .plan import FRONTAGE, KERB, PARKING, PAVEMENT_HEIGHT, PITCH, QUARTER_TURNS
from .props import make_props

T = TypeVar("T")
# Shadows are worked out for these turns only.
_RIGHT_ANGLES = [0, 90, 180, 270]


class District(IntEnum):
    SUBURB = 0
    OLD_TOWN = 1
    AVENUES = 2
    OFFICES = 3
    DOWNTOWN = 4
    PARK = 5
    SQUARE = 6


# How many designs each district has.
VARIANTS = np.array([3, 6, 4, 3, 4, 2, 1])


class Designs(NamedTuple):
    """Every design's objects in one table. Design d has rows `starts[d]` to `starts[d + 1]`.

    Designs are in order of district. Each lists its ground first and its smallest things last.
    """

    meshes: list[fc.Mesh]
    starts: I64
    mesh_ids: I32  # (R,)
    matrices: F64  # (R, 4, 4), about the block's middle
    tints: F64  # (R, TINTS, 3), for each copy to choose from


def make_designs(rng: np.random.Generator, cars: list[Model]) -> Designs:
    designer = _Designer(rng, cars)
    rows: list[Placed] = []
    starts, light = [0], []
    for district in District:
        for _ in range(VARIANTS[district]):
            things = designer.design(district)
            green = district in (
                District.SUBURB,
                District.OLD_TOWN,
                District.AVENUES,
                District.PARK,
            )
            tile, dimming = make_tile(GRASS if green else PAVING, district is District.PARK, things)
            rows += [Placed(Model(tile, [], (0xFFFFFF,)), 0, y=0), *things]
            light += [np.ones((1, 3)), dimming]
            starts.append(len(rows))
    models, at, yaw, scale, y = zip(*rows, strict=True)
    numbers = {each: number for number, each in enumerate(dict.fromkeys(models))}
    mesh_ids = np.array([numbers[each] for each in models], np.int32)
    matrices = fc.transforms(
        np.column_stack([np.real(at), y, np.imag(at)]),
        rotation=fc.quaternions((0, 1, 0), yaw),
        scale=np.array(scale)[:, None],
    )
    tints = palettes(numbers)[mesh_ids] * np.concatenate(light)[:, None]
    return Designs([each.mesh for each in numbers], np.array(starts), mesh_ids, matrices, tints)


class _Designer:
    """Lays out a block one side at a time, each as if it were the side that faces +Z."""

    def __init__(self, rng: np.random.Generator, cars: list[Model]) -> None:
        self._rng, self._cars = rng, cars[:3] * 3 + cars[3:]
        self._buildings, self._props = make_buildings(rng), make_props(rng)
        self._things: list[Placed] = []
        self._dealt: Counter[Model] = Counter()
        self._side = 0

    def design(self, district: District) -> list[Placed]:
        self._things = []
        for side in range(4):
            self._side = side
            self._interior(district)
            self._trees_and_lamps(district)
            self._parked_cars(0.3 if district is District.SUBURB else 0.58)
            self._pavement(2 if district is District.SUBURB else 4)
        if district in (District.PARK, District.SQUARE):
            self._prop("fountain", 0, 0)
        return sorted(self._things, key=lambda thing: -thing.model.mesh.max[1])

    def _interior(self, district: District) -> None:
        buildings = self._buildings
        match district:
            case District.SUBURB:
                self._gardens()
            case District.OLD_TOWN:
                self._row(buildings.terraces, self._pick([(12, 12, 12), (6, 6, 12, 12)]))
            case District.AVENUES:
                self._row(buildings.apartments, self._pick([(18, 18), (18, 18), (12, 18, 6)]))
            case District.OFFICES | District.DOWNTOWN:
                towers = (
                    buildings.towers[:4] if district is District.OFFICES else buildings.towers[4:]
                )
                self._place(self._deal(towers), 15.8, 15.8, scale=self._rng.uniform(0.92, 1))
            case District.PARK:
                self._park()
            case District.SQUARE:
                self._square()

    def _row(self, kinds: dict[int, list[Model]], widths: tuple[int, ...]) -> None:
        """A corner and a row beside it, which ends at the back of the next side's corner."""
        z, x = FRONTAGE - DEPTH / 2, DEPTH - FRONTAGE
        last = self._deal(kinds[0])
        self._place(last, -z, z)
        for width in self._rng.permutation(widths).tolist():
            choices = kinds.get(width) or self._buildings.terraces[width]
            last = self._deal([each for each in choices if each is not last])
            self._place(last, x + width / 2, z + self._pick([0, 0.15, 0.3]))
            x += width
        self._plant(self._pick(["tree", "tree", "bright tree"]), *self._rng.uniform(4, 12, 2))

    def _gardens(self) -> None:
        for x in (-21, -4.5, 11):
            self._place(
                self._deal(self._buildings.houses), x - 1, 22.5, scale=self._rng.uniform(0.85, 1)
            )
            self._plant("bush", x + self._rng.uniform(2, 5), 28.4)
        for x, z in ((-9, 12), (3, 10)):
            self._plant(
                self._pick(["tree", "tall tree", "bright tree"]), x, z + self._rng.uniform(-2, 2)
            )

    def _park(self) -> None:
        for x in (7.5, 16, 25):
            for z in (7.5, 16, 25):
                kind = self._pick(["tree", "tree", "tall tree", "bright tree", "bush"])
                dx, dz = self._rng.uniform(-2, 2, 2)
                self._plant(kind, x + dx, z + dz, size=1.3)
        for z in (13, 22):
            self._prop("bench", 3.2, z, -90)
            self._prop("person", self._rng.uniform(-2, 2), z + 2, self._pick([0, 180]))

    def _square(self) -> None:
        self._prop("bench", 0, 9, 180)
        for x in (10, 15, 20):
            self._prop("parasol", x, 22 + self._rng.uniform(-1, 1))
            self._prop("person", x - 6, self._rng.uniform(8, 19), self._rng.uniform(0, 360))
        for x, z in ((-12, 12), (-12, 24), (-25, 25)):
            self._plant("bright tree", x, z, size=1.15)

    def _trees_and_lamps(self, district: District) -> None:
        kind = self._pick(self._props["tree"] * 4 + self._props["bright tree"])
        for x in (-24, -8, 8, 24):
            if self._rng.random() < (0.75 if district is District.OLD_TOWN else 0.95):
                self._place(
                    kind, x, KERB - 1.1, self._pick(_RIGHT_ANGLES), self._rng.uniform(0.8, 1.1)
                )
        for x in (-16, 16):
            self._prop("lamp", x, KERB - 0.7)
        if district is not District.SUBURB:
            self._prop("signal", -KERB + 6.5, KERB - 0.6, 90)

    def _parked_cars(self, share: float) -> None:
        # The streets to +Z and +X are other blocks', so those rows go across this block's own.
        z = PITCH / 2 - PARKING - PITCH * (self._side < 2)
        for x in np.linspace(-22.4, 22.4, 9)[self._rng.random(9) < share].tolist():
            shift, skew = self._rng.uniform(-0.25, 0.25), self._rng.uniform(-1.5, 1.5)
            self._place(self._pick(self._cars), x + shift, z, skew - 90, y=0)

    def _pavement(self, count: int) -> None:
        for x in self._rng.permutation([-20, -12, -4, 4, 12, 20])[: count - 1].tolist():
            kind = self._pick(["furniture"] * 3 + ["bench"])
            self._prop(kind, x, KERB - 1, 180 * (kind == "bench"))
        if self._rng.random() < 0.15:
            self._prop("shelter", 0, KERB - 1.4)
        for x in self._rng.permutation(np.arange(-30, 31, 2))[: count + 1].tolist():
            z, yaw = FRONTAGE + self._rng.uniform(0.8, 2.5), self._pick([-90, 90])
            self._place(self._pick(self._props["person"]), x, z, yaw, self._rng.uniform(0.92, 1.05))

    def _plant(self, kind: str, x: float, z: float, size: float = 1.0) -> None:
        yaw, scale = self._pick(_RIGHT_ANGLES), size * self._rng.uniform(0.85, 1.25)
        self._place(self._pick(self._props[kind]), x, z, yaw, scale)

    def _prop(self, kind: str, x: float, z: float, yaw: float = 0) -> None:
        self._place(self._pick(self._props[kind]), x, z, yaw)

    def _place(
        self,
        model: Model,
        x: float,
        z: float,
        yaw: float = 0,
        scale: float = 1,
        y: float = PAVEMENT_HEIGHT,
    ) -> None:
        at = complex(x, z) * QUARTER_TURNS[self._side]
        self._things.append(Placed(model, at, yaw + 90 * self._side, scale, y))

    def _pick(self, choices: list[T]) -> T:
        return choices[int(self._rng.random() * len(choices))]

    def _deal(self, models: list[Model]) -> Model:
        """One of the models that have been dealt least, so that none comes to dominate."""
        chosen = min(models, key=lambda each: self._dealt[each] + 1.5 * self._rng.random())
        self._dealt[chosen] += 1
        return chosen
