"""The objects that the rules may still blame, and what each of them costs."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

import numpy as np

from frustumcull.arrays import Mask
from frustumcull.measure.audit.aimed import Item
from frustumcull.measure.audit.costs import Costs
from frustumcull.measure.audit.engine import DRAW_CALL_COST

Member = TypeVar("Member")
Key = TypeVar("Key", bound=Hashable)


class Suspects:
    """A rule considers only the objects that are still `unblamed` by earlier rules.

    `frame` is the cost of a mean frame in triangles, with its draw calls counted in. `cost` has the
    triangles that each object puts in it. `eyes` are all the places for a camera, whether or not
    they were measured.
    """

    def __init__(self, costs: Costs) -> None:
        self.costs, self.scene = costs, costs.scene
        self.walk, surveyed = self.scene.presentation.any_walk(), costs.views[: costs.surveyed]
        self.frame = np.mean([v.triangles + DRAW_CALL_COST * v.draw_calls for v in surveyed])
        self._share = costs.drawn / costs.surveyed
        self.cost = self._share * costs.triangles
        self.unblamed: Mask = costs.tracked & (costs.triangles > 0)
        self._blamed_parts: set[Item] = set()
        eyes = [np.array([view.camera.eye for view in surveyed]), self.scene.tour.eyes]
        eyes += [self.walk.places.eyes] if self.walk else []
        self.eyes = np.unique(np.vstack(eyes), axis=0)

    def blame(self, items: list[Item]) -> None:
        self._blamed_parts.update(item for item in items if item.part is not None)
        self.unblamed[[item.object for item in items if item.part is None]] = False

    def saving(self, items: Iterable[Item]) -> tuple[float, float]:
        """The triangles and the draw calls that the items put in a mean frame."""
        scene, listed = self.scene, list(items)
        shares = self._share[[item.object for item in listed]]
        triangles = shares @ [item.triangles(scene) for item in listed]
        return float(triangles), float(shares @ [len(item.parts(scene)) for item in listed])

    def items(self, chosen: Mask) -> list[Item]:
        """The unblamed `chosen` objects, the costliest first."""
        objects = np.flatnonzero(chosen & self.unblamed)
        return list(map(Item, objects[np.argsort(-self.cost[objects], kind="stable")].tolist()))

    def by_mesh(self, chosen: Mask) -> Iterable[list[Item]]:
        """The same, grouped so that one edit fixes each group."""
        return grouped(self.items(chosen), self.mesh_of).values()

    def merged(self, chosen: Mask) -> list[int]:
        """The `chosen` objects whose parts can be judged alone: they have several, in a rigid mesh
        that no other object uses."""
        objects = np.flatnonzero(chosen)
        meshes, table = self.scene.mesh_ids[objects], self.scene.contents.meshes
        alone = (table.copies[meshes] == 1) & ~table.posed[meshes]
        return list(objects[alone & (self.costs.engine.draw_calls[meshes] > 1)].tolist())

    def parts_of(self, index: int) -> list[Item]:
        """An object's unblamed parts."""
        parts = (Item(index, number) for number in range(len(Item(index).parts(self.scene))))
        return [part for part in parts if part not in self._blamed_parts]

    def mesh_of(self, item: Item) -> int:
        return int(self.scene.mesh_ids[item.object])


def grouped(members: Iterable[Member], key: Callable[[Member], Key]) -> dict[Key, list[Member]]:
    groups: dict[Key, list[Member]] = {}
    for member in members:
        groups.setdefault(key(member), []).append(member)
    return groups
