"""An audit in words, which the terminal and the page both show."""

from frustumcull.measure.audit.aimed import Item
from frustumcull.measure.audit.budgets import Failure
from frustumcull.measure.audit.engine import DRAW_CALL_COST
from frustumcull.measure.audit.result import Audit
from frustumcull.measure.audit.viewpoints import MOST_VIEWS
from frustumcull.measure.audit.worst import WorstView
from frustumcull.measure.detail import crowding

from ..ui.text import counted, memory_text, point_text
from .figures import percent, scene_summary, short_count

NET_SAVING = f"A net saving is in triangles, and counts each draw call as {DRAW_CALL_COST} of them."
_WHERE = {
    "floor": "from everywhere that one can stand",
    "tour": "along and around the tour",
    "path": "from the given cameras",
}


def about(result: Audit) -> str:
    scene, (width, height) = result.scene, result.size
    views = counted(len(result.views), "view")
    return f"{scene_summary(len(scene), scene.triangle_count)}, in {views} at {width}×{height}"


def summary(result: Audit) -> str:
    drawn, (materials, texture_bytes) = result.mean("triangles"), result.materials
    text = (
        f"Seen {_WHERE[result.viewed_from]}, a culler of whole objects draws "
        f"{counted(drawn, 'triangle')} a frame, or {percent(drawn / result.scene.triangle_count)} "
        f"of the scene, in {counted(result.mean('draw_calls'), 'draw call')}. The scene has "
        f"{_materials(materials, texture_bytes)}."
    )
    if result.capped:
        text += (
            f" Its floor calls for more than the cap of {MOST_VIEWS:,} views; --frames sets more."
        )
    if result.merged:
        text += (
            " The objects are too large for it: a culler of clusters draws only "
            f"{counted(result.mean('in_clusters'), 'triangle')}."
        )
    return text if result.findings else f"{text} No waste was found."


def detail_hint(result: Audit) -> str:
    """Empty unless the triangles far outnumber the pixels in some view."""
    if (ratio := crowding(result.worst_views[0].triangles_drawn, result.size)) is None:
        return ""
    return (
        f"The worst view draws {ratio:,.0f} triangles for each pixel, so most cover none. Levels "
        "of detail would save more than culling: try --detail 1 with bench, or F5 in the viewer."
    )


def names(result: Audit, items: list[Item], most: int) -> str:
    """The first few names. Those that repeat get their object's number, to tell them apart."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    first = [item.name(result.scene) for item in items[:most]]
    told_apart = (
        f"{name} (object {item.object})" if first.count(name) > 1 else name
        for name, item in zip(first, items, strict=False)
    )
    return ", ".join(told_apart) + more


def off_path(result: Audit) -> str:
    """Empty if every object showed or is blamed."""
    if not len(objects := result.off_path):
        return ""
    triangles = result.scene.contents.meshes.triangles[result.scene.mesh_ids[objects]].sum()
    largest = ", ".join(map(result.scene.name_of, objects[:3].tolist()))
    return (
        f"Not blamed: {scene_summary(len(objects), triangles)} that did not show in these views, "
        f"but may from elsewhere ({'such as ' * (len(objects) > 3)}{largest})."
    )


def view_cost(view: WorstView) -> str:
    return f"{view.triangles_drawn:,} triangles in {counted(view.draw_calls, 'draw call')}"


def view_details(view: WorstView) -> str:
    return (
        f"At {place(view)}. {view.triangles_shown:,} of the triangles show. They are drawn with "
        f"{_materials(view.materials, view.texture_bytes)}. "
        f"Largest: {listed(view.costliest) or 'none'}."
    )


def place(view: WorstView) -> str:
    if view.time is not None:
        return f"{view.time:.3g} s"
    return point_text(
        float(f"{value:.3g}") if abs(value) < 100 else round(value) for value in view.eye
    )


def listed(costs: list[tuple[str, int]]) -> str:
    return ", ".join(f"{name} ({short_count(count)})" for name, count in costs)


def failure(failed: Failure) -> list[str]:
    """What is wrong, where, and then what has changed."""
    eye, target = point_text(failed.view.eye), point_text(failed.view.target)
    where = f"The cost is highest at {eye}, facing {target}."
    return [failed.summary, where, f"Most of it there: {listed(failed.causes)}.", *failed.changes]


def _materials(count: int, texture_bytes: int) -> str:
    memory = f"{memory_text(texture_bytes)} of" if texture_bytes else "no"
    return f"{counted(count, 'material')} and {memory} textures"
