"""Every key and gesture, in one table that the controls, the HUD and the docs all follow."""

from collections.abc import Callable
from typing import NamedTuple

import frustumcull as fc

from . import actions
from .state import Guide, Orbit, Picture, Request, ViewerState

Action = Callable[[ViewerState, fc.Scene], None]


class Binding(NamedTuple):
    """`actions` is by `events.Key` name. What is held or dragged has none: see `Controls`."""

    label: str
    meaning: str
    actions: dict[str, Action]


def _call(change: Callable[..., None], *arguments: object) -> Action:
    return lambda state, scene: change(state, *arguments)


def _flip(name: str) -> Action:
    return lambda state, scene: setattr(state, name, not getattr(state, name))


def _set(name: str, value: object) -> Action:
    return lambda state, scene: setattr(state, name, value)


def _ask(request: Request) -> Action:
    return lambda state, scene: state.requests.append(request)


def _key(label: str, meaning: str, action: Action) -> Binding:
    return Binding(label, meaning, dict.fromkeys(label.lower().split(" or "), action))


def _level(step: int) -> Action:
    return lambda state, scene: actions.step_level(state, scene, step)


def _help(state: ViewerState, scene: fc.Scene) -> None:
    state.show_keys, state.all_keys = not (state.show_keys and state.all_keys), state.show_keys


def _escape(state: ViewerState, scene: fc.Scene) -> None:
    if state.show_keys:
        state.show_keys = False
    else:
        state.requests.append(Request.QUIT if state.comparing is None else Request.COMPARE)


_MODE_KEYS = {str(n): _call(actions.set_mode, mode) for n, mode in enumerate(fc.MODES, 1)}

GROUPS: dict[str, tuple[Binding, ...]] = {
    "Fly": (
        Binding("W A S D", "Fly; this takes over from the tour", {}),
        Binding("Q E", "Down and up", {}),
        Binding("Shift", "Fly faster", {}),
        Binding("Drag, arrows", "Look around; orbit the observer", {}),
        Binding("Right drag", "Pan the observer", {}),
        Binding("Wheel", "Set the speed; zoom the observer", {}),
        _key("T", "Back to the tour and its lens", actions.switch_tour),
        _key("Space", "Pause the tour and what moves", _flip("paused")),
        _key("Enter", "The file's next camera", actions.next_viewpoint),
        _key("0", "Orthographic or perspective", _call(actions.switch_projection)),
        _key("F7", "Shadows on or off", _flip("shadows")),
    ),
    "Compare": (
        _key("C", "Culling on or off", _call(actions.switch_culling)),
        _key("M", "Next mode", _call(actions.next_mode)),
        Binding(f"1 to {len(fc.MODES)}", "Choose a mode", _MODE_KEYS),
        _key("F5", "Level of detail on or off", actions.switch_detail),
        _key("B", "Time every mode from here", _ask(Request.COMPARE)),
        _key("L", "Live check against no culling", _flip("checking")),
    ),
    "Keep": (
        _key("P", "Save a screenshot", _ask(Request.SCREENSHOT)),
        _key("R", "Start or stop recording a path", _ask(Request.RECORD)),
        _key("Ctrl+C", "Copy the camera as options", _ask(Request.COPY_CAMERA)),
    ),
    "Pick": (
        Binding("Click", "Pick an object, in either view", {}),
        Binding(
            "/ or Ctrl+F",
            "Find an object by name",
            dict.fromkeys(("slash", "ctrl+f"), _call(actions.start_search)),
        ),
        _key("F2", "Fly to it", _call(actions.fly_to)),
        _key("F3", "Orbit it", _call(actions.switch_orbit)),
        _key("F4", "Isolate it", _call(actions.switch_isolation)),
        _key("Backspace", "Let go of it", _call(actions.pick, None)),
    ),
    "Debug": (
        _key("F", "Freeze the culling camera", _call(actions.switch_freeze)),
        _key("V", "Verdict colours", _call(actions.switch_picture, Picture.VERDICTS)),
        _key("K", "Clusters", _call(actions.switch_picture, Picture.CLUSTERS)),
        _key("F6", "Levels of detail", _call(actions.switch_picture, Picture.LEVELS)),
        _key("X", "Overdraw heat map", _call(actions.switch_picture, Picture.OVERDRAW)),
        _key("Z", "Depth pyramid", _call(actions.switch_picture, Picture.PYRAMID)),
        _key("G", "Bounding spheres", _call(actions.switch_guide, Guide.SPHERES)),
        _key("J", "Bounding boxes", _call(actions.switch_guide, Guide.BOXES)),
        _key("Y", "The hierarchy", _call(actions.switch_guide, Guide.HIERARCHY)),
        Binding(
            ", and .", "Pyramid or hierarchy level", {"comma": _level(-1), "period": _level(1)}
        ),
        _key("N", "Plane normals", _call(actions.switch_guide, Guide.NORMALS)),
        _key("F8", "The shadows' cascades", _call(actions.switch_guide, Guide.CASCADES)),
    ),
    "Window": (
        _key("O", "Swap the observer and main view", _flip("observed")),
        _key("Home", "Frame the frustum again", _set("orbit", Orbit())),
        _key("I", "Show or hide the inset", _flip("show_inset")),
        _key("Tab", "Tools", _flip("show_tools")),
        _key("U", "Show or hide the HUD", _flip("show_hud")),
        _key("H or F1", "The first keys, then all of them", _help),
        _key("F9", "Vsync on or off", _flip("vsync")),
        Binding("F11", "Full screen", {}),
        Binding("Esc", "Quit", {"escape": _escape}),
    ),
}

# What a newcomer needs, in more words.
FIRST_KEYS = tuple(
    Binding(label, meaning, {})
    for label, meaning in {
        "W A S D": "Fly; this takes over from the tour",
        "Drag": "Look around",
        "T": "Go back to the tour",
        "C": "Turn culling off and on, to see what it saves",
        "F": "Freeze the culling, then fly out to see it",
        "O": "Watch the frustum from a second camera",
        "Click": "Pick an object, and see why it is drawn",
        "/": "Find an object by name, drawn or not",
        "Tab": "Open the tools",
        "Esc": "Quit",
    }.items()
)

ACTIONS = {
    name: action
    for group in GROUPS.values()
    for binding in group
    for name, action in binding.actions.items()
}
