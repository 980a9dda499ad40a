"""The search box and its list of matches, which costs a frame the same in a scene of any size."""

from collections.abc import Iterator
from itertools import islice

from slimgui import imgui

import frustumcull as fc

from ...ui.text import counted
from .. import actions
from ..state import ViewerState
from .tooltips import TOOLTIPS, tooltip
from .widgets import choice, note, scrolling_rows

_ROWS = 7
_STEPS_A_FRAME = 2


class SearchBox:
    def __init__(self, scene: fc.Scene) -> None:
        self._scene = scene
        self._searched, self._typing, self._entered = "", False, False
        self._steps: Iterator[list[int]] | None = None
        self.matches: list[int] = []

    def show(self, state: ViewerState) -> None:
        # Keys count as commands until ImGui wants them, a frame after the box has the focus.
        state.wants_search &= not imgui.get_io().want_text_input
        if state.wants_search and not self._typing:
            imgui.set_keyboard_focus_here()
        imgui.set_next_item_width(-1)
        flags = imgui.InputTextFlags.AUTO_SELECT_ALL
        _, state.search = imgui.input_text_with_hint(
            "##search", "Find an object by name or number", state.search, flags
        )
        self._typing = imgui.is_item_active()
        entered = imgui.is_item_deactivated() and imgui.is_key_pressed(imgui.Key.KEY_ENTER)
        tooltip(TOOLTIPS["search"])
        if changed := state.search != self._searched:
            self._searched, self.matches, self._entered = state.search, [], False
            self._steps = fc.search_objects(self._scene, state.search) if state.search else None
        if self._steps is not None:
            steps = list(islice(self._steps, _STEPS_A_FRAME))
            self.matches += [index for step in steps for index in step]
            self._steps = self._steps if len(steps) == _STEPS_A_FRAME else None
        # Enter takes the first match, even if that has yet to be found.
        self._entered |= entered
        if self._entered and self.matches:
            actions.pick(state, self.matches[0])
            self._entered = False
        if self.matches:
            self._list(state, rewind=changed)
        if self._steps is not None:
            note(f"{counted(len(self.matches), 'object')} so far…")
        elif len(self.matches) > 1:
            note(counted(len(self.matches), "object"))
        elif state.search and not self.matches:
            note("No object has that in its name or a parent's.")

    def _list(self, state: ViewerState, *, rewind: bool) -> None:
        for row in scrolling_rows("matches", len(self.matches), _ROWS, rewind=rewind):
            scene, index = self._scene, self.matches[row]
            parents = " ‹ ".join(scene.parents_of(index)[::-1])
            if choice(index, scene.name_of(index), state.picked == index, parents):
                actions.pick(state, index)
