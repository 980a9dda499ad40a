"""The rules that turn measured costs into findings."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

import numpy as np

from frustumcull.arrays import Mask
from frustumcull.measure.audit.aimed import Item, coincide
from frustumcull.measure.audit.costs import Costs
from frustumcull.measure.audit.duplicates import duplicate_parts, identical, originals
from frustumcull.measure.audit.engine import DRAW_CALL_COST
from frustumcull.measure.audit.findings import CHECKED, Finding, shortlist
from frustumcull.measure.audit.heavy import best_level, enough_up_close
from frustumcull.measure.audit.sealed import find_sealed
from frustumcull.measure.audit.splits import Split
from frustumcull.scene.material import Material

# Meshes with fewer triangles are never called heavy, since any prop is subpixel from far enough
# away.
_FEWEST_HEAVY = 2000
# An optimisation is listed only if it saves this fraction of the mean frame, and a level of detail
# only if it saves the second. Outright mistakes are always listed.
_LEAST_SAVING, _LEAST_LOD_SAVING = 0.001, 0.01
# A split must also save this fraction of what its mesh costs.
_SPLIT_GAIN = 0.2
# An object that never shows but is not sealed is blamed only if it is this much of the mean frame.
_COSTLY_UNSEEN = 0.1
# Among fewer objects than this, with no floor, it is unclear which are the level and which stray.
_FEWEST_IN_BULK = 8
# The most duplicates that are checked in aimed views. The rest are worded as a question.
_MOST_CHECKED = 300

Member = TypeVar("Member")
Key = TypeVar("Key", bound=Hashable)


class Rules:
    """Each rule considers only the objects that no earlier one has blamed: see `unblamed`.

    `eyes` are all the places for a camera, whichever of them were measured.
    """

    def __init__(self, costs: Costs) -> None:
        self._costs, self._scene = costs, costs.scene
        scene, self._walk = costs.scene, costs.scene.presentation.any_walk()
        surveyed = costs.views[: costs.surveyed]
        self._frame = np.mean([v.triangles + DRAW_CALL_COST * v.draw_calls for v in surveyed])
        self._share = costs.drawn / costs.surveyed
        self._cost = self._share * costs.triangles
        self.unblamed: Mask = costs.triangles > 0
        self._blamed_parts: set[Item] = set()
        eyes = np.vstack([np.array([view.camera.eye for view in surveyed]), scene.tour.eyes])
        self.eyes = np.unique(
            np.vstack([eyes, self._walk.places.eyes if self._walk else eyes]), axis=0
        )

    def findings(self) -> list[Finding]:
        """Rules for causes run before rules for symptoms. A duplicate never shows, because its
        original wins the depth test, and a stray vertex gets an occluded object drawn."""
        found = []
        causes = self._stray, self._duplicate, self._blending, self._sealed
        for rule in (*causes, self._split, self._heavy, self._unseen):
            self.unblamed &= self._costs.tracked
            for finding in list(rule()):
                self._blamed_parts.update(item for item in finding.items if item.part is not None)
                # A mesh that should be split may still be too heavy.
                if finding.kind != "merged":
                    self.unblamed[[i.object for i in finding.items if i.part is None]] = False
                found.append(finding)
        for finding in found:
            self.unblamed[finding.objects] = False
        return shortlist(found)

    def _stray(self) -> Iterator[Finding]:
        scene, (low, high) = self._scene, self._scene.focus
        far = np.isin(np.arange(len(self.unblamed)), scene.presentation.far_off())
        if not self._walk and np.sum(self.unblamed & ~far) < _FEWEST_IN_BULK:
            return
        distances = np.linalg.norm(scene.centers - (low + high) / 2, axis=1)
        groups = _grouped(self._items(far), lambda item: float(f"{distances[item.object]:.3g}"))
        for distance, items in groups.items():
            advice = (
                f"Is it meant to be there? It lies {_figure(distance)} units from a level that is "
                f"{_figure(math.dist(low, high))} across, and stretches the level's bounds."
            )
            yield Finding("stray", items, advice, *self._saving(items))

    def _duplicate(self) -> Iterator[Finding]:
        scene, numbers = self._scene, np.arange(len(self.unblamed))
        first = originals(scene)[numbers]
        if scene.animated:  # Things that move may only be passing through each other.
            scene.set_time((scene.tour.start + scene.tour.end) / 2 + 1)
            first = np.where(first == originals(scene)[numbers], first, numbers)
            self.unblamed &= self._costs.tracked
        copies = (first != numbers) & self.unblamed & self.unblamed[first]
        pairs = [(item, Item(int(first[item.object]))) for item in self._items(copies)]
        for index in self._merged(self.unblamed & ~copies):
            pairs += duplicate_parts(scene, index)
        verdicts: dict[Hashable, bool] = {}

        def doubt(copy: Item, original: Item) -> str | None:
            if any(part.material.alpha == "blend" for part in copy.parts(scene)):
                return "two layers of a blended material can look denser than one"
            # One check serves for all the identical copies of a mesh.
            key = scene.mesh_ids[copy.object] if identical(scene, copy, original) else copy
            if key not in verdicts and len(verdicts) >= _MOST_CHECKED:
                return "there were too many duplicates to check them all"
            if key not in verdicts:
                verdicts[key] = coincide(scene, copy, original, self.eyes)
            return None if verdicts[key] else "the two differ in some pixels when seen up close"

        groups = _grouped(pairs, lambda pair: (self._mesh_of(pair[1]), doubt(*pair)))
        for (_, reason), group in groups.items():
            extra, kept = zip(*group, strict=True)
            one, other = extra[0].name(scene), kept[0].name(scene)
            what = f"{one}, which lies exactly on {other}"
            if len(extra) > 1:
                what = f"the {len(extra):,} copies that lie exactly on another of these"
            elif one == other:
                what = "one of the two, since they lie exactly on each other"
            advice = f"Can you do without {what}? Look first: {reason}."
            yield Finding(
                "duplicate",
                list(dict.fromkeys(item for pair in group for item in sorted(pair))),
                advice if reason else f"Delete {what}. {_checked(extra)}",
                *self._saving(extra),
                deleted=() if reason else extra,
            )

    def _blending(self) -> Iterator[Finding]:
        scene, costs = self._scene, self._costs
        needless = costs.engine.blending.needless
        uses = np.array([any(p.material in needless for p in m.parts) for m in scene.meshes])
        shown = costs.seen & uses[scene.mesh_ids[: len(costs.seen)]]
        found = [
            (item, number, part.material)
            for item in self._items(shown)
            for number, part in enumerate(item.parts(scene))
            if part.material in needless
        ]
        for (material, _), group in _grouped(found, lambda f: (f[2], f[2].name)).items():
            items = [Item(i.object, n) if len(i.parts(scene)) > 1 else i for i, n, _ in group]
            triangles, draw_calls = (
                sum(sums[item.object, number] for item, number, _ in group) / costs.surveyed
                for sums in costs.let_through
            )
            kind, advice = (
                "see_through",
                "opaque: it is solid, but while it blends it hides nothing.",
            )
            if needless[material] == "mask":
                kind = "cut_out"
                advice = (
                    "alpha-tested: its texture is only holes and solid, but while it blends it "
                    "hides nothing and must be sorted."
                )
            yield Finding(kind, items, f"Make {_named(material)} {advice}", triangles, draw_calls)

    def _sealed(self) -> Iterator[Finding]:
        scene, costs, walk = self._scene, self._costs, self._walk
        items = self._items(~costs.seen)
        for index in self._merged(self.unblamed & costs.seen):
            items += self._parts_of(index)
        items.sort(key=lambda item: -item.triangles(scene) * (1 + costs.drawn[item.object]))
        sealed = find_sealed(scene, items, self.eyes, walk and walk.eye_height, costs.moving)
        groups = _grouped(sealed, lambda each: (self._mesh_of(each.item), each.doubt))
        for (_, doubt), group in groups.items():
            items = [each.item for each in group]
            count = sum(item.triangles(scene) for item in items)
            advice = (
                f"Are these {count:,} triangles needed? They show from nowhere, but {doubt}."
                if doubt
                else f"Delete these {count:,} triangles, or move them into the open: other "
                f"surfaces shut them in. {CHECKED}"
            )
            deleted = () if doubt else tuple(items)
            yield Finding("never_seen", items, advice, *self._saving(items), deleted=deleted)

    def _split(self) -> Iterator[Finding]:
        costs = self._costs
        copies = {self._mesh_of(items[0]): items for items in self._by_mesh(self.unblamed)}
        savings = _grouped(costs.savings_of_splits(), lambda each: each[0].mesh)
        for mesh in sorted(savings.keys() & copies.keys()):
            split, *saved = max(savings[mesh], key=lambda each: each[1] + DRAW_CALL_COST * each[2])
            kind = "oversized" if split.how in ("strays", "gaps", "end") else "merged"
            advice = self._how_to_split(split, copies[mesh][0], -saved[1])
            finding = Finding(kind, copies[mesh], advice, saved[0], saved[1], split=split)
            triangles, draw_calls = self._saving(copies[mesh])
            least = _SPLIT_GAIN * (triangles + DRAW_CALL_COST * draw_calls)
            least = 0 if split.how == "strays" else max(least, _LEAST_SAVING * self._frame)
            if finding.net_saving > least:
                yield finding

    def _how_to_split(self, split: Split, item: Item, added: float) -> str:
        if split.stray is not None:
            place = ", ".join(map(_figure, self._scene.matrices[item.object] @ (*split.stray, 1)))
            return (
                f"Is the vertex at {place} meant to be there? Such stray vertices stretch its "
                "bound over empty space, so it is drawn where none of it shows."
            )
        count = len(split.boxes)
        if split.how == "end":
            side = "above" if split.side % 2 else "below"
            where = f"{side} {'xyz'[split.side // 2]} = {split.limit:g} in its own space"
            how = (
                f"Split off the {split.triangles[1]:,} triangles that reach {where}. They stretch "
                "its bound into view, often through a floor or a wall, and get all of it drawn."
            )
        else:
            pieces = {
                "gaps": f"into its {count} separate pieces",
                "parts": f"by material, into its {count} parts",
                "grid": f"into {count} pieces, on a grid of {split.cell:g} of its own units",
            }[split.how]
            how = f"Split it {pieces}, so that each is culled alone."
        cost = f"adds {added:.2f}" if added > 0 else f"also saves {abs(added):.2f}"
        return f"{how} That {cost} draw calls a frame."

    def _heavy(self) -> Iterator[Finding]:
        scene, costs = self._scene, self._costs
        for items in self._by_mesh(costs.triangles >= _FEWEST_HEAVY):
            number = self._mesh_of(items[0])
            mesh, parts = scene.meshes[number], self._parts_of(items[0].object)
            if finding := self._simplified(items, None):
                yield finding
                continue
            if len(parts) > 1:
                yield from filter(None, (self._simplified(items, part.part) for part in parts))
            if level := best_level(mesh, costs.by_radius[number]):
                saved = (mesh.triangle_count - level.triangles) * level.draws / costs.surveyed
                advice = (
                    f"Give it a level of detail of {level.triangles:,} triangles, for when it is "
                    f"under {2 * level.radius:.0f} pixels across. That is "
                    f"{level.draws / costs.by_radius[number].sum():.0%} of the times that it is "
                    f"drawn. Keep all {mesh.triangle_count:,} for close views."
                )
                if saved >= _LEAST_LOD_SAVING * self._frame:
                    yield Finding("heavy", items, advice, saved)

    def _simplified(self, copies: list[Item], part: int | None) -> Finding | None:
        """Advice to simplify a mesh or a part outright, if no one can come close to any copy."""
        scene, items = self._scene, [copy._replace(part=part) for copy in copies]
        count, drawn = items[0].triangles(scene), self._saving(items)[0]
        least = _LEAST_SAVING * self._frame
        if not self._walk or scene.lens.ortho_height or count < _FEWEST_HEAVY or drawn < least:
            return None
        every = np.flatnonzero(scene.shown & (scene.mesh_ids == self._mesh_of(copies[0])))
        if self._costs.moving[every].any():
            return None
        focal_length = self._costs.size[1] / 2 / scene.lens.half_height(1)
        enough = enough_up_close(scene, every, items[0].parts(scene), self._walk, focal_length)
        if enough is None or (saved := drawn * (1 - enough / count)) < least:
            return None
        advice = (
            f"Simplify it from {count:,} triangles to {enough:,}. That is still one for each pixel "
            "that they cover from the nearest place to stand."
        )
        return Finding("heavy", items, advice, saved)

    def _unseen(self) -> Iterator[Finding]:
        costs = self._costs
        costly = (self._cost > _COSTLY_UNSEEN * self._frame) & (costs.triangles >= _FEWEST_HEAVY)
        for items in self._by_mesh(costly & ~costs.seen):
            advice = (
                "Can it be hidden from these views? It is drawn but never shows in them, though it "
                "may show from elsewhere."
            )
            yield Finding("never_seen", items, advice, *self._saving(items))

    def _saving(self, items: Iterable[Item]) -> tuple[float, float]:
        """The triangles and the draw calls that the items put in a mean frame."""
        scene, listed = self._scene, list(items)
        shares = self._share[[item.object for item in listed]]
        triangles = shares @ [item.triangles(scene) for item in listed]
        return float(triangles), float(shares @ [len(item.parts(scene)) for item in listed])

    def _items(self, chosen: Mask) -> list[Item]:
        """The unblamed `chosen` objects, the costliest first."""
        objects = np.flatnonzero(chosen & self.unblamed)
        return list(map(Item, objects[np.argsort(-self._cost[objects], kind="stable")].tolist()))

    def _by_mesh(self, chosen: Mask) -> Iterable[list[Item]]:
        """The same, grouped so that one edit fixes each group."""
        return _grouped(self._items(chosen), self._mesh_of).values()

    def _merged(self, chosen: Mask) -> list[int]:
        """The `chosen` objects whose parts can be judged alone: they have several, in a rigid mesh
        that no other object uses."""
        objects = np.flatnonzero(chosen)
        meshes, table = self._scene.mesh_ids[objects], self._scene.contents.meshes
        alone = (table.copies[meshes] == 1) & ~table.posed[meshes]
        return list(objects[alone & (self._costs.engine.draw_calls[meshes] > 1)].tolist())

    def _parts_of(self, index: int) -> list[Item]:
        """An object's unblamed parts."""
        parts = (Item(index, number) for number in range(len(Item(index).parts(self._scene))))
        return [part for part in parts if part not in self._blamed_parts]

    def _mesh_of(self, item: Item) -> int:
        return int(self._scene.mesh_ids[item.object])


def _grouped(members: Iterable[Member], key: Callable[[Member], Key]) -> dict[Key, list[Member]]:
    groups: dict[Key, list[Member]] = {}
    for member in members:
        groups.setdefault(key(member), []).append(member)
    return groups


def _checked(items: tuple[Item, ...]) -> str:
    return CHECKED if len(items) > 1 else CHECKED.replace("them", "it")


def _named(material: Material) -> str:
    return f"the material {material.name}".strip()


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
