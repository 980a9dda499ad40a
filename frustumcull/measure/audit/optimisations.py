"""The rules for optimisations, which are listed only if they save enough."""

from collections.abc import Iterator

import numpy as np

from frustumcull.measure.audit.aimed import Item
from frustumcull.measure.audit.engine import DRAW_CALL_COST
from frustumcull.measure.audit.findings import Finding, figure
from frustumcull.measure.audit.heavy import best_level, enough_up_close
from frustumcull.measure.audit.splits import Split
from frustumcull.measure.audit.suspects import Suspects, grouped

# Meshes with fewer triangles are never called heavy, since any prop is subpixel from far enough
# away.
_FEWEST_HEAVY = 2000
# An optimisation is listed only if it saves this fraction of the mean frame, and a level of detail
# only if it saves the second.
_LEAST_SAVING, _LEAST_LOD_SAVING = 0.001, 0.01
# A split must also save this fraction of what its mesh costs.
_SPLIT_GAIN = 0.2
# An object that never shows but is not sealed is blamed only if it is this much of the mean frame.
_COSTLY_UNSEEN = 0.1


def worth_splitting(suspects: Suspects) -> Iterator[Finding]:
    """For each mesh, the split that saves most, if that is enough."""
    costs = suspects.costs
    copies = {suspects.mesh_of(items[0]): items for items in suspects.by_mesh(suspects.unblamed)}
    savings = grouped(costs.savings_of_splits(), lambda each: each[0].mesh)
    for mesh in sorted(savings.keys() & copies.keys()):
        split, *saved = max(savings[mesh], key=lambda each: each[1] + DRAW_CALL_COST * each[2])
        kind = "oversized" if split.how in ("strays", "gaps", "end") else "merged"
        advice = _how_to_split(suspects, split, copies[mesh][0], -saved[1])
        finding = Finding(kind, copies[mesh], advice, saved[0], saved[1], split=split)
        triangles, draw_calls = suspects.saving(copies[mesh])
        least = _SPLIT_GAIN * (triangles + DRAW_CALL_COST * draw_calls)
        least = 0 if split.how == "strays" else max(least, _LEAST_SAVING * suspects.frame)
        if finding.net_saving > least:
            yield finding


def _how_to_split(suspects: Suspects, split: Split, item: Item, added: float) -> str:
    if split.stray is not None:
        place = ", ".join(map(figure, suspects.scene.matrices[item.object] @ (*split.stray, 1)))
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


def too_detailed(suspects: Suspects) -> Iterator[Finding]:
    """Meshes and parts to simplify outright, or else to give a level of detail."""
    scene, costs = suspects.scene, suspects.costs
    for items in suspects.by_mesh(costs.triangles >= _FEWEST_HEAVY):
        number = suspects.mesh_of(items[0])
        mesh, parts = scene.meshes[number], suspects.parts_of(items[0].object)
        if finding := _simplified(suspects, items, None):
            yield finding
            continue
        if len(parts) > 1:
            yield from filter(None, (_simplified(suspects, items, part.part) for part in parts))
        if level := best_level(mesh, costs.by_radius[number]):
            saved = (mesh.triangle_count - level.triangles) * level.draws / costs.surveyed
            advice = (
                f"Give it a level of detail of {level.triangles:,} triangles, for when it is "
                f"under {2 * level.radius:.0f} pixels across. That is "
                f"{level.draws / costs.by_radius[number].sum():.0%} of the times that it is "
                f"drawn. Keep all {mesh.triangle_count:,} for close views."
            )
            if saved >= _LEAST_LOD_SAVING * suspects.frame:
                yield Finding("heavy", items, advice, saved)


def _simplified(suspects: Suspects, copies: list[Item], part: int | None) -> Finding | None:
    """Advice to simplify a mesh or a part outright, if no one can come close to any copy."""
    scene, items = suspects.scene, [copy._replace(part=part) for copy in copies]
    count, drawn = items[0].triangles(scene), suspects.saving(items)[0]
    least = _LEAST_SAVING * suspects.frame
    if not suspects.walk or scene.lens.ortho_height or count < _FEWEST_HEAVY or drawn < least:
        return None
    every = np.flatnonzero(scene.shown & (scene.mesh_ids == suspects.mesh_of(copies[0])))
    if suspects.costs.moving[every].any():
        return None
    parts, size = items[0].parts(scene), suspects.costs.size
    enough = enough_up_close(scene, every, parts, suspects.eyes, suspects.walk, size)
    if enough is None or (saved := drawn * (1 - enough / count)) < least:
        return None
    advice = (
        f"Simplify it from {count:,} triangles to {enough:,}. That is still one for each pixel "
        "that they cover from the nearest place to stand."
    )
    return Finding("heavy", items, advice, saved)


def drawn_but_unseen(suspects: Suspects) -> Iterator[Finding]:
    """Costly objects that are drawn in the measured views, and show in none of them."""
    costs = suspects.costs
    costly = (suspects.cost > _COSTLY_UNSEEN * suspects.frame) & (costs.triangles >= _FEWEST_HEAVY)
    for items in suspects.by_mesh(costly & ~costs.seen):
        advice = (
            "Can it be hidden from these views? It is drawn but never shows in them, though it "
            "may show from elsewhere."
        )
        yield Finding("never_seen", items, advice, *suspects.saving(items))
