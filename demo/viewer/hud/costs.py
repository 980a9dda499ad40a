"""The table of what the present view costs, by object."""

import numpy as np
from slimgui import imgui

import frustumcull as fc
from frustumcull.measure.costs import ObjectCosts, material_costs, object_costs

from ...ui import palette
from ...ui.text import counted, memory_text
from .. import actions
from ..state import ViewerState
from .tooltips import TOOLTIPS, tooltip
from .widgets import choice, count, flush_right, note, scrolling_rows

_ROWS = 6
# Each column's field of `ObjectCosts`, and how far from the panel's right edge it ends.
_COLUMNS = {"object": ("objects", 112), "triangles": ("triangles", 46), "draws": ("draw_calls", 0)}


class CostTable:
    """`costs` has the rows, in the order in which they are shown."""

    def __init__(self, scene: fc.Scene) -> None:
        self._scene, self._column, self._descending = scene, "triangles", True
        self._ranked: tuple[list[str], np.ndarray] = [], np.empty(0)
        self._summary = ""
        self.costs: ObjectCosts | None = None

    def show(self, state: ViewerState, frame: fc.Frame) -> None:
        """It reads `frame` only if `costs` has been cleared."""
        width, left = imgui.get_content_region_avail()[0] - 10, imgui.get_cursor_pos_x()
        start = 0.0
        for name, (_, inset) in _COLUMNS.items():
            if start:
                imgui.same_line(left + start + 2)
            arrow = ("▾" if self._descending else "▴") * (name == self._column)
            if imgui.button(f"{name}{arrow}###{name}", (width - inset - start, 0)):
                self.sort_by(name)
            tooltip(TOOLTIPS[name])
            start = width - inset
        if self.costs is None:
            self.costs = self._read(frame)
        objects, triangles, draw_calls = self.costs
        for row in scrolling_rows("costs", len(objects), _ROWS):
            index, room = int(objects[row]), width - _COLUMNS["object"][1]
            if choice(index, self._scene.name_of(index), state.picked == index, width=room):
                actions.pick(state, index)
            for value, column in ((triangles[row], "triangles"), (draw_calls[row], "draws")):
                flush_right(count(int(value)), palette.TEXT, width - _COLUMNS[column][1] - 4)
        note(self._summary)

    def sort_by(self, column: str) -> None:
        """Sorting by the same column again reverses the order."""
        self._descending = not self._descending if column == self._column else column != "object"
        self._column, self.costs = column, None

    def _read(self, frame: fc.Frame) -> ObjectCosts:
        scene, costs = self._scene, object_costs(self._scene, frame.decisions.ranges)
        meshes = np.flatnonzero(np.bincount(scene.mesh_ids[costs.objects]))
        materials, texture_bytes = material_costs(scene.meshes[n] for n in meshes.tolist())
        self._summary = (
            f"{counted(materials, 'material')}, {memory_text(texture_bytes)} of textures"
        )
        keys = getattr(costs, _COLUMNS[self._column][0])
        if self._column == "object":
            if self._ranked[0] is not (names := scene.names):
                self._ranked = names, np.argsort(sorted(range(len(names)), key=names.__getitem__))
            keys = self._ranked[1][keys]
        order = np.argsort(-keys if self._descending else keys, kind="stable")
        return ObjectCosts._make(column[order] for column in costs)
