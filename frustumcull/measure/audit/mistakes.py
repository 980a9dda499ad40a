"""The rules for outright mistakes, which are listed however little they cost."""

import math
from collections.abc import Hashable, Iterator

import numpy as np

from frustumcull.measure.audit.aimed import Item, coincide
from frustumcull.measure.audit.duplicates import duplicate_parts, identical, originals
from frustumcull.measure.audit.findings import CHECKED, Finding, figure
from frustumcull.measure.audit.sealed import find_sealed
from frustumcull.measure.audit.suspects import Suspects, grouped

# Among fewer objects than this, with no floor, it is unclear which are the level and which stray.
_FEWEST_IN_BULK = 8
# The most duplicates that are checked in aimed views. The rest are worded as a question.
_MOST_CHECKED = 300
# For each alpha mode that would do instead of blending: the kind of finding, and its advice.
_BLENDING_ADVICE = {
    "opaque": ("see_through", "opaque: it is solid, but while it blends it hides nothing."),
    "mask": (
        "cut_out",
        "alpha-tested: its texture is only holes and solid, but while it blends it hides nothing "
        "and must be sorted.",
    ),
}


def strays(suspects: Suspects) -> Iterator[Finding]:
    """Objects that lie far from the rest of the level."""
    scene, (low, high) = suspects.scene, suspects.scene.focus
    far = np.isin(np.arange(len(suspects.unblamed)), scene.presentation.far_off())
    if not suspects.walk and np.sum(suspects.unblamed & ~far) < _FEWEST_IN_BULK:
        return
    distances = np.linalg.norm(scene.centers - (low + high) / 2, axis=1)
    groups = grouped(suspects.items(far), lambda item: float(f"{distances[item.object]:.3g}"))
    for distance, items in groups.items():
        advice = (
            f"Is it meant to be there? It lies {figure(distance)} units from a level that is "
            f"{figure(math.dist(low, high))} across, and stretches the level's bounds."
        )
        yield Finding("stray", items, advice, *suspects.saving(items))


def duplicates(suspects: Suspects) -> Iterator[Finding]:
    """Objects and parts that lie exactly on another."""
    scene, numbers = suspects.scene, np.arange(len(suspects.unblamed))
    first = originals(scene)[numbers]
    if scene.animated:  # Things that move may only be passing through each other.
        scene.set_time((scene.tour.start + scene.tour.end) / 2 + 1)
        first = np.where(first == originals(scene)[numbers], first, numbers)
        scene.set_time(scene.tour.start)
        suspects.unblamed &= suspects.costs.tracked
    copies = (first != numbers) & suspects.unblamed & suspects.unblamed[first]
    pairs = [(item, Item(int(first[item.object]))) for item in suspects.items(copies)]
    for index in suspects.merged(suspects.unblamed & ~copies):
        pairs += duplicate_parts(scene, index)
    verdicts: dict[Hashable, bool] = {}
    moving = suspects.costs.moving

    def doubt(copy: Item, original: Item) -> str | None:
        if moving[copy.object] or moving[original.object]:
            return "an animation may move them apart"
        if any(part.material.alpha == "blend" for part in copy.parts(scene)):
            return "two layers of a blended material can look denser than one"
        # One check serves for all the identical copies of a mesh.
        key = scene.mesh_ids[copy.object] if identical(scene, copy, original) else copy
        if key not in verdicts and len(verdicts) >= _MOST_CHECKED:
            return "there were too many duplicates to check them all"
        if key not in verdicts:
            verdicts[key] = coincide(scene, copy, original, suspects.eyes)
        return None if verdicts[key] else "the two differ in some pixels when seen up close"

    groups = grouped(pairs, lambda pair: (suspects.mesh_of(pair[1]), doubt(*pair)))
    for (_, reason), group in groups.items():
        extra, kept = zip(*group, strict=True)
        one, other = extra[0].name(scene), kept[0].name(scene)
        what = f"{one}, which lies exactly on {other}"
        if len(extra) > 1:
            what = f"the {len(extra):,} copies that lie exactly on another of these"
        elif one == other:
            what = "one of the two, since they lie exactly on each other"
        checked = CHECKED if len(extra) > 1 else CHECKED.replace("them", "it")
        advice = f"Can you do without {what}? Look first: {reason}."
        yield Finding(
            "duplicate",
            list(dict.fromkeys(item for pair in group for item in sorted(pair))),
            advice if reason else f"Delete {what}. {checked}",
            *suspects.saving(extra),
            deleted=() if reason else extra,
        )


def needless_blending(suspects: Suspects) -> Iterator[Finding]:
    """Blended materials that could be opaque or alpha-tested."""
    scene, costs = suspects.scene, suspects.costs
    needless = costs.engine.blending.needless
    uses = np.array([any(p.material in needless for p in m.parts) for m in scene.meshes])
    shown = costs.seen & uses[scene.mesh_ids[: len(costs.seen)]]
    found = [
        (item, number, part.material)
        for item in suspects.items(shown)
        for number, part in enumerate(item.parts(scene))
        if part.material in needless
    ]
    for (material, _), group in grouped(found, lambda f: (f[2], f[2].name)).items():
        items = [Item(i.object, n) if len(i.parts(scene)) > 1 else i for i, n, _ in group]
        triangles, draw_calls = (
            sum(sums[item.object, number] for item, number, _ in group) / costs.surveyed
            for sums in costs.let_through
        )
        kind, change = _BLENDING_ADVICE[needless[material]]
        named = f"the material {material.name}".strip()
        yield Finding(kind, items, f"Make {named} {change}", triangles, draw_calls)


def sealed_in(suspects: Suspects) -> Iterator[Finding]:
    """Objects and parts that show from nowhere."""
    scene, costs, walk = suspects.scene, suspects.costs, suspects.walk
    items = suspects.items(~costs.seen)
    for index in suspects.merged(suspects.unblamed & costs.seen):
        items += suspects.parts_of(index)
    items.sort(key=lambda item: -item.triangles(scene) * (1 + costs.drawn[item.object]))
    sealed = find_sealed(scene, items, suspects.eyes, walk and walk.eye_height, costs.moving)
    groups = grouped(sealed, lambda each: (suspects.mesh_of(each.item), each.doubt))
    for (_, doubt), group in groups.items():
        items = [each.item for each in group]
        count = sum(item.triangles(scene) for item in items)
        advice = (
            f"Are these {count:,} triangles needed? They showed in no view, but {doubt}."
            if doubt
            else f"Delete these {count:,} triangles, or move them into the open: other "
            f"surfaces shut them in. {CHECKED}"
        )
        deleted = () if doubt else tuple(items)
        yield Finding("never_seen", items, advice, *suspects.saving(items), deleted=deleted)
