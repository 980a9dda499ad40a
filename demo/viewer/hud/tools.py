"""The panel of switches and sliders. A few are in front, and the rest are in folds."""

import math
from collections.abc import Callable
from functools import partial

from slimgui import imgui

import frustumcull as fc

from ...ui import palette
from .. import actions
from ..state import Guide, Picture, Request, ViewerState
from .costs import CostTable
from .layout import MARGIN, PANEL_WIDTH, HudLayout
from .search import SearchBox
from .tooltips import TOOLTIPS, tooltip
from .widgets import SMALL, Switches, buttons, choice, fold, font, measure, panel, switch_row, write

_LABEL_WIDTH = 58
# In pixels. Beyond this, shapes are plainly wrong.
_COARSEST = 8
_SLIDER = imgui.SliderFlags.NO_INPUT | imgui.SliderFlags.NO_ROUND_TO_FORMAT
_DEFAULT_CLIPS = "the default"
# The three kinds of culling, each with the mode that stands for it, and their buttons' widths.
_KINDS = {"no culling": "off", "frustum": "tree", "frustum + occlusion": "occlusion"}
_KIND_WIDTHS = (0.27, 0.23, 0.5)


class Tools:
    """One fold is open at a time, so that the panel fits a small window. `opened` is its name."""

    def __init__(self, scene: fc.Scene) -> None:
        self._scene = scene
        self.search, self.costs = SearchBox(scene), CostTable(scene)
        self.opened: str | None = None

    def show(self, layout: HudLayout, state: ViewerState, frame: fc.Frame, top: float) -> None:
        folds: dict[str, Callable[[ViewerState], None]] = {
            "Costs of this view": partial(self.costs.show, frame=frame),
            "All modes, and checks": self._modes,
            "Inside the culler": self._internals,
            "Camera": self._camera,
            **({"Animation": self._clips} if self._scene.clips else {}),
            "Break it on purpose": _faults,
        }
        imgui.push_style_var(imgui.StyleVar.ITEM_SPACING, (4, 4))
        room = layout.height - MARGIN - top
        with panel("tools", (MARGIN, top), PANEL_WIDTH, room), font(size=SMALL):
            self._front(state)
            self.search.show(state)
            for name, show in folds.items():
                imgui.set_next_item_open(name == self.opened)
                if fold(name):
                    self.opened = name
                    show(state)
                elif self.opened == name:
                    self.opened = None
        imgui.pop_style_var()

    def _front(self, state: ViewerState) -> None:
        lit = [name for name, mode in _KINDS.items() if _kind_of(mode) == _kind_of(state.mode)]
        if chosen := buttons(_KINDS, lit, _KIND_WIDTHS):
            actions.set_mode(state, _KINDS[chosen])
        switches: Switches = {
            "freeze": (state.frozen is not None, actions.switch_freeze),
            "tour": (state.touring, partial(actions.switch_tour, scene=self._scene)),
            "shadows": (state.shadows, _flipping("shadows")),
        }
        switch_row(state, switches)

    def _modes(self, state: ViewerState) -> None:
        reasons = {mode: f"This needs {missing}." for mode, missing in state.unavailable.items()}
        if chosen := buttons(fc.MODES, [state.mode], -(-len(fc.MODES) // 2), disabled=reasons):
            actions.set_mode(state, chosen)
        text = "within %.1f px" if state.detail else "exact"
        if (pixels := _slider("detail", state.detail, 0, _COARSEST, text)) is not None:
            actions.set_detail(state, self._scene, round(pixels, 1))
        switches: Switches = {
            "live check": (state.checking, _flipping("checking")),
            "time all modes": (state.comparing is not None, _asking(Request.COMPARE)),
        }
        switch_row(state, switches)

    def _internals(self, state: ViewerState) -> None:
        if chosen := buttons([each.value for each in Picture], [state.picture.value]):
            actions.switch_picture(state, Picture(chosen))
        if chosen := buttons([each.value for each in Guide], [each.value for each in state.guides]):
            actions.switch_guide(state, Guide(chosen))
        if Guide.HIERARCHY in state.guides:
            last = self._scene.contents.culler.depth - 1
            _label("level")
            _, state.hierarchy_level = imgui.slider_int(
                "##level", min(state.hierarchy_level, last), 0, last, flags=_SLIDER
            )
            tooltip(TOOLTIPS["level"])

    def _camera(self, state: ViewerState) -> None:
        scene, camera = self._scene, state.culling_camera
        if camera.ortho_height is None:
            if fov := _slider("fov", camera.fov, 5, 150, "%.0f°"):
                actions.set_lens(state, fov=round(fov))
        elif height := _ratio("height", camera.ortho_height, scene.lens.near, 2 * scene.lens.far):
            actions.set_lens(state, ortho_height=height)
        lowest, highest = scene.lens.near / 100, scene.lens.far * 4
        if near := _ratio("near", camera.near, lowest, scene.lens.far, "near" in camera.fitted):
            actions.set_lens(state, near=min(near, camera.far / 1.05))
        if far := _ratio("far", camera.far, scene.lens.near, highest, "far" in camera.fitted):
            actions.set_far(state, scene, max(far, camera.near * 1.05))
        switches: Switches = {
            "ortho": (camera.ortho_height is not None, actions.switch_projection),
            "record": (state.recorded_seconds is not None, _asking(Request.RECORD)),
            "copy": (False, _asking(Request.COPY_CAMERA)),
        }
        switch_row(state, switches)
        if scene.viewpoints and _combo("go to", f"one of {len(scene.viewpoints)} in the file"):
            for number, name in enumerate(scene.viewpoints):
                if choice(number, name, name == state.viewpoint):
                    actions.go_to_viewpoint(state, scene, name)
            imgui.end_combo()

    def _clips(self, state: ViewerState) -> None:
        if _combo("clip", state.clip or _DEFAULT_CLIPS):
            for number, clip in enumerate([None, *self._scene.clips]):
                if choice(number, clip or _DEFAULT_CLIPS, clip == state.clip):
                    state.clip = clip
            imgui.end_combo()


def _kind_of(mode: str) -> tuple[bool, bool]:
    """Whether it culls at all, and whether by occlusion too."""
    return mode != "off", fc.MODES[mode].occlusion is not None


def _faults(state: ViewerState) -> None:
    if chosen := buttons(fc.FAULTS, [state.fault], 2, color=palette.BAD):
        actions.set_fault(state, None if chosen == state.fault else chosen)


def _asking(request: Request) -> Callable[[ViewerState], None]:
    return lambda state: state.requests.append(request)


def _flipping(name: str) -> Callable[[ViewerState], None]:
    return lambda state: setattr(state, name, not getattr(state, name))


def _label(name: str) -> None:
    imgui.align_text_to_frame_padding()
    write(name, palette.MUTED)
    imgui.same_line(_LABEL_WIDTH)
    imgui.set_next_item_width(-1)


def _combo(name: str, text: str) -> bool:
    _label(name)
    if not (opened := imgui.begin_combo(f"##{name}", text)):
        tooltip(TOOLTIPS[name])
    return opened


def _slider(name: str, value: float, low: float, high: float, text: str) -> float | None:
    """Returns the new value, if it moved."""
    _label(name)
    changed, value = imgui.slider_float(f"##{name}", value, low, high, text, _SLIDER)
    tooltip(TOOLTIPS[name])
    return value if changed else None


def _ratio(name: str, value: float, low: float, high: float, fitted: bool = False) -> float | None:
    """A logarithmic slider that suits lengths of any size."""
    text = measure(value) + " (fitted)" * fitted
    power = _slider(name, math.log10(value), math.log10(low), math.log10(high), text)
    return None if power is None else float(f"{10**power:.3g}")
