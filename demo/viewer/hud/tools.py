"""The panel of switches and sliders."""

import math
from collections.abc import Callable
from functools import partial

from slimgui import imgui

import frustumcull as fc

from ...ui import palette
from .. import actions
from ..state import Guide, Picture, Request, ViewerState
from .costs import CostTable
from .layout import MARGIN, STATS_WIDTH, HudLayout
from .search import SearchBox
from .widgets import SMALL, buttons, choice, fold, font, measure, panel, write

_LABEL_WIDTH = 58
# In pixels. Beyond this, shapes are plainly wrong.
_COARSEST = 8
_SLIDER = imgui.SliderFlags.NO_INPUT | imgui.SliderFlags.NO_ROUND_TO_FORMAT
_DEFAULT_CLIPS = "the default"
_PICTURE_NAMES = {Picture.VERDICTS: "verdicts", Picture.PYRAMID: "pyramid"}


class Tools:
    def __init__(self, scene: fc.Scene) -> None:
        self._scene = scene
        self.search, self.costs = SearchBox(scene), CostTable(scene)

    def show(self, layout: HudLayout, state: ViewerState, frame: fc.Frame, top: float) -> None:
        imgui.push_style_var(imgui.StyleVar.ITEM_SPACING, (4, 4))
        room = layout.height - MARGIN - top
        with panel("tools", (MARGIN, top), STATS_WIDTH, room), font(size=SMALL):
            self.search.show(state)
            if fold("Costs", "What each object in this view costs."):
                self.costs.show(state, frame)
            _modes(state)
            self._detail(state)
            self._views(state)
            self._camera(state)
            self._clips(state)
            _checks(state)
        imgui.pop_style_var()

    def _detail(self, state: ViewerState) -> None:
        _label("detail")
        text = "within %.1f px" if state.detail else "exact"
        changed, pixels = imgui.slider_float("##detail", state.detail, 0, _COARSEST, text, _SLIDER)
        if changed:
            actions.set_detail(state, self._scene, round(pixels, 1))

    def _views(self, state: ViewerState) -> None:
        _section("Show")
        pictures = {_PICTURE_NAMES.get(picture, picture.value): picture for picture in Picture}
        lit = [name for name, picture in pictures.items() if picture is state.picture]
        if chosen := buttons(pictures, lit):
            actions.switch_picture(state, pictures[chosen])
        lit = [guide.value for guide in state.guides] + ["shadows"] * state.shadows
        if (chosen := buttons([*(guide.value for guide in Guide), "shadows"], lit)) == "shadows":
            state.shadows = not state.shadows
        elif chosen:
            actions.switch_guide(state, Guide(chosen))
        if Guide.HIERARCHY in state.guides:
            last = self._scene.contents.culler.depth - 1
            _label("level")
            _, state.hierarchy_level = imgui.slider_int(
                "##level", min(state.hierarchy_level, last), 0, last, flags=_SLIDER
            )

    def _camera(self, state: ViewerState) -> None:
        scene, camera = self._scene, state.culling_camera
        _section("Camera")
        if camera.ortho_height is None:
            _label("fov")
            changed, fov = imgui.slider_float("##fov", camera.fov, 5, 150, "%.0f°", _SLIDER)
            if changed:
                actions.set_lens(state, fov=round(fov))
        elif height := _ratio("height", camera.ortho_height, scene.lens.near, 2 * scene.lens.far):
            actions.set_lens(state, ortho_height=height)
        lowest, highest = scene.lens.near / 100, scene.lens.far * 4
        if near := _ratio("near", camera.near, lowest, scene.lens.far, "near" in camera.fitted):
            actions.set_lens(state, near=min(near, camera.far / 1.05))
        elif far := _ratio("far", camera.far, scene.lens.near, highest, "far" in camera.fitted):
            actions.set_far(state, scene, max(far, camera.near * 1.05))

        switches: dict[str, tuple[bool, Callable[[ViewerState], None]]] = {
            "ortho": (camera.ortho_height is not None, actions.switch_projection),
            "freeze": (state.frozen is not None, actions.switch_freeze),
            "tour": (state.touring, partial(actions.switch_tour, scene=scene)),
            "record": (state.recorded_seconds is not None, _asking(Request.RECORD)),
            "copy": (False, _asking(Request.COPY_CAMERA)),
        }
        if chosen := buttons(switches, [name for name, (on, _) in switches.items() if on], 5):
            switches[chosen][1](state)
        if scene.viewpoints:
            _label("go to")
            if imgui.begin_combo("##viewpoints", f"one of {len(scene.viewpoints)} in the file"):
                for number, name in enumerate(scene.viewpoints):
                    if choice(number, name, name == state.viewpoint):
                        actions.go_to_viewpoint(state, scene, name)
                imgui.end_combo()

    def _clips(self, state: ViewerState) -> None:
        if clips := self._scene.clips:
            _section("Animation")
            _label("clip")
            if imgui.begin_combo("##clips", state.clip or _DEFAULT_CLIPS):
                for number, clip in enumerate([None, *clips]):
                    if choice(number, clip or _DEFAULT_CLIPS, clip == state.clip):
                        state.clip = clip
                imgui.end_combo()


def _modes(state: ViewerState) -> None:
    _section("Mode")
    reasons = {mode: f"needs {missing}" for mode, missing in state.unavailable.items()}
    if chosen := buttons(fc.MODES, [state.mode], -(-len(fc.MODES) // 2), disabled=reasons):
        actions.set_mode(state, chosen)


def _checks(state: ViewerState) -> None:
    _section("Check, and break on purpose")
    lit = ["live check"] * state.checking + ["time all modes"] * (state.comparing is not None)
    match buttons(("live check", "time all modes"), lit, 2):
        case "live check":
            state.checking = not state.checking
        case "time all modes":
            state.requests.append(Request.COMPARE)
    if chosen := buttons(fc.FAULTS, [state.fault], 2, color=palette.BAD):
        actions.set_fault(state, None if chosen == state.fault else chosen)


def _asking(request: Request) -> Callable[[ViewerState], None]:
    return lambda state: state.requests.append(request)


def _section(name: str) -> None:
    imgui.push_style_color(imgui.Col.TEXT, palette.rgba(palette.MUTED))
    imgui.separator_text(name)
    imgui.pop_style_color()


def _label(name: str) -> None:
    imgui.align_text_to_frame_padding()
    write(name, palette.MUTED)
    imgui.same_line(_LABEL_WIDTH)
    imgui.set_next_item_width(-1)


def _ratio(name: str, value: float, low: float, high: float, fitted: bool = False) -> float | None:
    """A logarithmic slider that suits lengths of any size. Returns the new value, if it moved."""
    _label(name)
    logs = math.log10(value), math.log10(low), math.log10(high)
    text = measure(value) + " (fitted)" * fitted
    changed, power = imgui.slider_float(f"##{name}", *logs, text, _SLIDER)
    return float(f"{10**power:.3g}") if changed else None
