"""The changes that a key or a widget makes to the state. Nothing here needs OpenGL."""

import math
from dataclasses import replace

import frustumcull as fc
from frustumcull.measure.detail import too_large_unculled

from .picked import object_of
from .state import Guide, Picture, Request, ViewerState


def begin(
    scene: fc.Scene,
    *,
    mode: str = fc.DEFAULT_MODE,
    fault: str | None = None,
    camera: fc.Camera | None = None,
    time: float = 0.0,
) -> ViewerState:
    """The state in which a scene opens: on its tour, or still at `camera`."""
    if camera is None:
        time = max(time, scene.tour.start)
    state = ViewerState(camera or scene.camera_at(time), time=time, touring=camera is None)
    state.paused, state.observed = camera is not None, scene.observed
    state.speed, state.clip = scene.speed, scene.clip
    set_mode(state, mode)
    set_fault(state, fault)
    state.detail = scene.detail
    if scene.detail:
        state.say(f"Level of detail is on: surfaces are within {scene.detail:g} px.")
    elif too_large_unculled(scene):
        state.say("Exact frames of this scene may take minutes. F5 turns detail on.", bad=True)
    return state


def set_mode(state: ViewerState, mode: str) -> None:
    if mode in state.unavailable:
        state.say(f"Mode {mode} needs {state.unavailable[mode]}.", bad=True)
        return
    state.next_mode = mode if mode in state.compiling else None
    if state.next_mode:
        state.say(f"Mode {mode} will start once it has compiled, which only the first run needs.")
        return
    state.mode = mode
    if mode != "off":
        state.last_mode = mode


def next_mode(state: ViewerState) -> None:
    modes = [mode for mode in fc.MODES if mode not in state.unavailable]
    set_mode(state, modes[(modes.index(state.next_mode or state.mode) + 1) % len(modes)])


def switch_culling(state: ViewerState) -> None:
    set_mode(state, state.last_mode if state.mode == "off" else "off")


def set_detail(state: ViewerState, scene: fc.Scene, pixels: float) -> None:
    if not pixels and too_large_unculled(scene):
        state.say(
            f"Detail stays on: an exact frame of {scene.triangle_count:,} triangles would freeze "
            "the window. Open the scene with --detail 0 to see that, or with fewer --objects.",
            bad=True,
        )
        return
    state.last_detail, state.detail = state.detail or state.last_detail, pixels


def switch_detail(state: ViewerState, scene: fc.Scene) -> None:
    set_detail(state, scene, 0 if state.detail else state.last_detail)


def set_fault(state: ViewerState, fault: str | None) -> None:
    """A fault is in `sphere` mode's test, so that mode is selected with it."""
    state.fault = fault
    state.shadows |= fault == "camera-casters"
    if fault is not None:
        set_mode(state, "sphere")


def switch_freeze(state: ViewerState) -> None:
    """On release the camera stays where it has flown to, with the lens that was culling."""
    if state.frozen:
        state.camera, state.frozen = state.frozen.moved(state.camera.eye, state.camera.target), None
    else:
        state.frozen, state.touring = state.camera, False


def switch_tour(state: ViewerState, scene: fc.Scene) -> None:
    """Going back to the tour also brings back its lens."""
    state.touring = not state.touring
    if state.touring:
        state.camera = scene.camera_at(state.time)
        state.frozen, state.paused, state.viewpoint, state.visit = None, False, None, None
        set_far(state, scene, state.camera.far)


def switch_picture(state: ViewerState, picture: Picture) -> None:
    state.picture = Picture.SHADED if state.picture is picture else picture


def switch_guide(state: ViewerState, guide: Guide) -> None:
    state.guides ^= {guide}
    state.shadows |= guide is Guide.CASCADES and guide in state.guides


def step_level(state: ViewerState, scene: fc.Scene, step: int) -> None:
    """Through the pyramid's levels while that is shown, and otherwise the hierarchy's."""
    if state.picture is Picture.PYRAMID:
        state.pyramid_level = max(state.pyramid_level + step, 0)
    else:
        last = scene.contents.culler.depth - 1
        state.guides.add(Guide.HIERARCHY)
        state.hierarchy_level = min(max(min(state.hierarchy_level, last) + step, 0), last)


def set_lens(state: ViewerState, **changes: float | None) -> None:
    """Change the culling camera's fov, near, far or ortho_height, frozen or not."""
    state.culling_camera = replace(state.culling_camera, **changes)  # type: ignore[arg-type]


def set_far(state: ViewerState, scene: fc.Scene, far: float) -> None:
    """A scene that has fog uses it to hide the far plane, so the fog moves too."""
    set_lens(state, far=far)
    if scene.sky.fog:
        scene.sky = replace(scene.sky, fog=far)


def switch_projection(state: ViewerState) -> None:
    """What is at the target's distance, or a tenth of far if that is more, keeps its size."""
    camera = state.culling_camera
    distance = max(math.dist(camera.eye, camera.target), camera.far / 10)
    set_lens(state, ortho_height=None if camera.ortho_height else 2 * camera.half_height(distance))


def go_to_viewpoint(state: ViewerState, scene: fc.Scene, name: str) -> None:
    # Levelled, because the camera's options and path files have no way to say roll.
    state.camera = replace(scene.viewpoints[name], up=(0.0, 1.0, 0.0))
    state.viewpoint, state.touring, state.visit = name, False, None
    state.say(f"Viewpoint: {name}")


def next_viewpoint(state: ViewerState, scene: fc.Scene) -> None:
    names = list(scene.viewpoints)
    if not names:
        state.say("This scene has no cameras of its own.")
        return
    after = names.index(state.viewpoint) + 1 if state.viewpoint in names else 0
    go_to_viewpoint(state, scene, names[after % len(names)])


def pick(state: ViewerState, found: fc.Hit | int | None) -> None:
    """Pick an object, a triangle of one, or nothing, which also ends isolation and an orbit."""
    state.picked, state.hit = object_of(found), found if isinstance(found, fc.Hit) else None
    state.picked_from, state.flown_to = state.culling_camera.eye, False
    if found is None:
        state.isolated, state.visit = False, None


def fly_to(state: ViewerState) -> None:
    if _has_pick(state):
        state.requests.append(Request.FLY_TO)


def switch_orbit(state: ViewerState) -> None:
    if state.orbiting:
        state.visit = None
    elif _has_pick(state):
        state.requests.append(Request.ORBIT)


def switch_isolation(state: ViewerState) -> None:
    state.isolated = not state.isolated and _has_pick(state)


def _has_pick(state: ViewerState) -> bool:
    if state.picked is None:
        state.say("Pick something first: click on it, or press / to find it by name.")
    return state.picked is not None


def start_search(state: ViewerState) -> None:
    state.show_hud = state.show_tools = state.wants_search = True
    state.show_keys = False
