"""A finding, and how many of them are cut down to a short list."""

from typing import Any, NamedTuple

import numpy as np

from frustumcull.arrays import I64
from frustumcull.measure.audit.aimed import Item
from frustumcull.measure.audit.engine import DRAW_CALL_COST
from frustumcull.measure.audit.splits import Split
from frustumcull.scene.scene import Scene

CHECKED = (
    "Views aimed at them, from the nearest places and from outside, are the same without them."
)
# For each kind, the advice for the one finding that combines all its smaller cases.
_COMBINED_ADVICE = {
    "duplicate": "Are these needed twice? Each lies exactly on another of them.",
    "never_seen": "Are these needed? None showed in any view, but each may yet be seen.",
    "see_through": "Make these materials opaque, since they are solid.",
    "cut_out": "Make these materials alpha-tested, since they are only holes and solid.",
    "oversized": "Split each of these, so that its bounds hold less empty space.",
    "merged": "Split each of these by part or on a grid, so that its pieces are culled alone.",
    "heavy": "Give these meshes lower levels of detail.",
    "stray": "Are these meant to lie so far from the rest of the level?",
}
_COMBINED_DELETION = {
    "duplicate": f"Delete the copies, and keep one of each set that shares a place. {CHECKED}",
    "never_seen": f"Delete these, or move them into the open: they are shut in. {CHECKED}",
}
# The most findings of one kind, so that a repeated mistake does not fill the list.
_MOST_OF_A_KIND = 4


class Finding(NamedTuple):
    """Something to change. The savings are for a mean frame, and are negative for what is added.

    `items` are the objects or parts that it is about, the costliest first. `deleted` are those that
    it has checked can go, and `split` is how it says to split their mesh. One that
    combines several findings has those as its `cases`.
    """

    kind: str
    items: list[Item]
    advice: str
    triangles_saved: float
    draw_calls_saved: float = 0.0
    deleted: tuple[Item, ...] = ()
    split: Split | None = None
    cases: tuple["Finding", ...] = ()

    @property
    def objects(self) -> I64:
        return np.array(list(dict.fromkeys(item.object for item in self.items)), np.int64)

    @property
    def net_saving(self) -> float:
        """Both savings together, in triangles."""
        return self.triangles_saved + DRAW_CALL_COST * self.draw_calls_saved

    def to_json(self, scene: Scene) -> dict[str, Any]:
        def described(item: Item) -> dict[str, Any]:
            material = None if item.part is None else item.parts(scene)[0].material.name
            name = scene.name_of(item.object)
            return {"object": name, "number": item.object, "part": item.part, "material": material}

        return {
            "kind": self.kind,
            "objects": list(map(scene.name_of, self.objects.tolist())),
            "triangles_saved": float(self.triangles_saved),
            "draw_calls_saved": float(self.draw_calls_saved),
            "net_saving": float(self.net_saving),
            "advice": self.advice,
            "parts": [described(item) for item in self.items if item.part is not None],
            "delete": list(map(described, self.deleted)),
            "cases": [case.to_json(scene) for case in self.cases],
        }


def shortlist(found: list[Finding]) -> list[Finding]:
    """The findings, largest net saving first, with the smaller ones of each kind combined. Advice
    to delete is never combined with a question."""
    groups: dict[tuple[str, bool], list[Finding]] = {}
    for finding in sorted(found, key=lambda each: -each.net_saving):
        groups.setdefault((finding.kind, bool(finding.deleted)), []).append(finding)
    for (kind, deletes), group in groups.items():
        if len(group) > _MOST_OF_A_KIND:
            rest = group[_MOST_OF_A_KIND - 1 :]
            combined = Finding(
                kind,
                [item for each in rest for item in each.items],
                (_COMBINED_DELETION if deletes else _COMBINED_ADVICE)[kind],
                sum(each.triangles_saved for each in rest),
                sum(each.draw_calls_saved for each in rest),
                tuple(item for each in rest for item in each.deleted),
                cases=tuple(rest),
            )
            group[_MOST_OF_A_KIND - 1 :] = [combined]
    listed = (finding for group in groups.values() for finding in group)
    return sorted(listed, key=lambda each: -each.net_saving)


def figure(value: float) -> str:
    """A length or a coordinate, as advice gives it."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
