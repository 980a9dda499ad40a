"""All the panels together."""

from slimgui import imgui

import frustumcull as fc
from frustumcull.measure.detail import crowding

from ...ui import palette
from ...ui.gui import Gui
from ..diagnostics import Diagnostics
from ..state import Rect, ViewerState
from .cards import Cards
from .help import show_keys
from .history import History
from .inspector import show_inspector
from .layout import MARGIN, PANEL_WIDTH, HudLayout
from .lead import Lead, Reading
from .stats import show_stats
from .tools import Tools
from .widgets import SMALL, font, tag

_CARD_WIDTH = 400
_HINT_HEIGHT = 26
# The inspector gives way to the cards, and scrolls, but keeps room for its verdict.
_LEAST_INSPECTOR = 110


class Hud:
    """With `hints`, it says which keys to start with."""

    def __init__(self, gui: Gui, scene: fc.Scene, *, hints: bool) -> None:
        self._gui, self._scene, self._hints = gui, scene, hints
        self._tools = Tools(scene)
        self.history, self.lead = History(), Lead()
        self._reading: Reading | None = None
        self._triangles_by_mode: dict[str, int] = {}

    def show(
        self,
        layout: HudLayout,
        state: ViewerState,
        frame: fc.Frame,
        diagnostics: Diagnostics,
        *,
        live: bool,
        recount: bool,
    ) -> None:
        """Unless it is `live`, with more frames to follow, it waits for this frame's own counts.
        While it is, it keeps the last counts until it is told to `recount`."""
        if recount or not live:
            self._reading = self._tools.costs.costs = None
        if state.show_keys:
            show_keys(self._gui, layout, state)
        elif state.show_hud:
            self._reading = self._reading or self.lead.read(frame, live=live)
            self._panels(layout, state, frame, self._reading, diagnostics)

    def _panels(
        self,
        layout: HudLayout,
        state: ViewerState,
        frame: fc.Frame,
        reading: Reading,
        diagnostics: Diagnostics,
    ) -> None:
        gui, inset = self._gui, layout.inset(state.observed)
        # Only a viewer's user changes the mode. A benchmark's modes take turns.
        if self._hints:
            self._triangles_by_mode[frame.mode] = reading.counts.triangles_drawn
        top = (
            show_stats(gui, layout, frame, reading, self.history, state, self._triangles_by_mode)
            + 6
        )
        if state.show_tools:
            self._tools.show(layout, state, frame, top)

        bottom = layout.height - MARGIN
        left = 2 * MARGIN + PANEL_WIDTH if state.show_tools else MARGIN
        right = inset.x - MARGIN if state.show_inset else layout.width - MARGIN
        if self._hints:
            self._hint(state, left, right, bottom)
            bottom -= _HINT_HEIGHT
        width = min(max(right - left, 200), _CARD_WIDTH)
        ceiling = MARGIN if state.show_tools else top
        cards = Cards(gui, Rect(left, ceiling, width, bottom - ceiling), state)
        crowded = crowding(reading.counts.triangles_drawn, frame.size)
        # With culling off, the remedy is to turn it on.
        culling = self._hints and frame.mode != "off"
        above_cards = cards.show(self._scene, diagnostics, crowded if culling else None)

        if diagnostics.selection is not None:
            floor = inset.y - 6
            if left + width > layout.width - MARGIN - PANEL_WIDTH:
                floor = min(floor, max(above_cards, _LEAST_INSPECTOR))
            view = None if state.observed else diagnostics.view
            selection, room = diagnostics.selection, floor - MARGIN
            show_inspector(gui, layout, state, self._scene, selection, view, room)

    def _hint(self, state: ViewerState, left: float, right: float, bottom: float) -> None:
        hints = ["H keys", "Tab tools", "C compare"]
        if state.paused:
            hints.append("paused: Space goes on")
        if state.observed:
            hints += ["O main view", "drag to orbit"]
        elif state.orbiting:
            hints += ["drag to orbit", "wheel to zoom", "W A S D fly on"]
        else:
            hints += ["W A S D take over" if state.touring else "drag to look", "click to pick"]
        with font(size=SMALL):
            while len(hints) > 1 and imgui.calc_text_size(" · ".join(hints))[0] > right - left - 12:
                hints.pop()
            tag(left, bottom - SMALL - 6, " · ".join(hints), palette.TEXT)
