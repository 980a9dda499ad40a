"""The viewer's frame, and the work that input requests. It needs no window."""

from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import moderngl

import frustumcull as fc
from frustumcull.measure.bench import Benchmark, bench_frames
from frustumcull.measure.drawable import check_drawable
from frustumcull.measure.explain import report

from ..ui.arrays import U8
from ..ui.events import Event
from ..ui.gui import Gui, plain
from . import actions
from .compiling import Compiling
from .controls import Controls
from .diagnostics import Diagnostics
from .export import Recording, camera_options, lens_options, save_picture
from .hud.layout import HudLayout
from .levels import LodBuilder
from .main_view import MainView
from .overlay import Overlay
from .picked import select
from .state import Open, Pick, Request, ViewerState
from .visit import plan_visit
from .window import Window

# About how long the comparison of the modes takes.
_COMPARISON_SECONDS = 4.0
# About how long it takes to fly across a room.
_ROOM_SECONDS = 4.0


class _OpenScene(fc.ResourceOwner):
    """All that belongs to one open scene."""

    def __init__(self, gui: Gui, scene: fc.Scene) -> None:
        super().__init__()
        with self.building():
            self.renderer = self.own(fc.Renderer(gui.ctx, scene))
            self.overlay = self.own(Overlay(self.renderer, gui=gui))
            self.main = self.own(MainView(self.renderer, self.overlay.observer))
        self._levels = LodBuilder(scene)
        self._time: float | None = None

    def follow(self, state: ViewerState) -> None:
        """Give the renderer the state's fault and detail, and the scene its clip and time."""
        self.renderer.fault = state.fault
        self.renderer.detail = self._levels.usable_detail(state)
        if self.renderer.scene.clip != state.clip:
            self.renderer.scene.clip, self._time = state.clip, None
        self.renderer.shadows = state.shadows and "shadows" not in state.compiling
        if self._time != state.time:
            self._time = state.time
            self.renderer.scene.set_time(state.time)


class Viewer(fc.ResourceOwner):
    """A `window.Application`. Change `state`, directly or with `handle`, and `draw` shows it.

    `tell` gets the lines that are meant for the terminal. `up` is for files that are dropped.
    With `compiling`, frames go on without whatever is still being compiled.
    """

    frame: fc.Frame

    def __init__(
        self,
        gui: Gui,
        scene: fc.Scene,
        state: ViewerState,
        *,
        window: Window | None = None,
        up: str | None = None,
        tell: Callable[[str], None] = print,
        compiling: Compiling | None = None,
    ) -> None:
        super().__init__()
        self._gui, self._window, self._up, self._tell = gui, window, up, tell
        self._comparison: Generator[tuple[fc.Frame, float], None, Benchmark] | None = None
        self._recording: Recording | None = None
        self._opening: Open | None = None
        self._begun, self._compiling = False, compiling
        self.on_first_frame: Callable[[fc.Frame], None] = lambda frame: None
        self.diagnostics = Diagnostics()
        self._switch_to(_OpenScene(gui, scene), state)
        # The command line has printed these, but the terminal is behind the window by now.
        for warning in scene.warnings:
            state.say(warning, bad=True)

    @property
    def scene(self) -> fc.Scene:
        return self._opened.renderer.scene

    def handle(self, event: Event) -> None:
        self._controls.handle(event)
        if self.state.wants_search:
            self._gui.expect_typing()

    def draw(self, framebuffer: moderngl.Framebuffer, seconds: float) -> None:
        """Do what was asked since the last frame, move on by `seconds`, and draw."""
        if self._compiling is not None:
            self._compiling.update(self.state)
        if self._begun:
            if self._comparison is None and seconds > 0:
                self._note_time(seconds)
            self._run_requests(framebuffer.viewport[2:])
        if self._window is not None:
            self._window.vsync = bool(self.state.vsync)
        if self.state.checking:
            self.state.checking = self._attempt(check_drawable, self.scene)
        self._controls.advance(seconds)
        if self._recording is not None:
            self._recording.add(self.state.camera, seconds)
            self.state.recorded_seconds = self._recording.seconds
        self._compose(framebuffer, seconds)
        self._suit_speed()
        if not self._begun:
            self.on_first_frame(self.frame)
        self._begun = True

    def picture(self, size: tuple[int, int]) -> U8:
        """The settled frame of the present state, as (height, width, 3) sRGB bytes."""
        state = self.state
        if self._comparison is None:
            self._opened.follow(state)
            self._opened.renderer.settle(state.culling_camera, size, mode=state.mode)
        with fc.Canvas(self._gui.ctx, size, encoded=True) as canvas:
            self._compose(canvas.framebuffer, None)
            return canvas.picture()

    def release(self) -> None:
        if self._recording is not None:
            self._attempt(self._record)
        self._end_comparison()
        super().release()

    def _suit_speed(self) -> None:
        """A camera that was put inside a level has no walk to take its speed from. So the first
        room sets it, unless the wheel has."""
        state, scene, room = self.state, self.scene, self._opened.overlay.observer.room
        if room and not state.touring and state.speed == scene.speed and scene.eye_height is None:
            state.speed = min(scene.speed, room.reach / _ROOM_SECONDS)

    def _note_time(self, seconds: float) -> None:
        """Of the `seconds` since the last frame began, all but its own cost was a wait."""
        cost = min(self._window.timer.cost, seconds) if self._window else seconds
        history = self._opened.overlay.hud.history
        history.add(self.frame.mode, cost * 1e3, self.frame.cull_ms, (seconds - cost) * 1e3)

    def _switch_to(self, opened: _OpenScene, state: ViewerState) -> None:
        self._opened, self.state = self.own(opened), state
        state.unavailable = fc.unavailable_modes(self._gui.ctx)
        self._controls = Controls(state, self.scene)
        if self._window is not None:
            self._window.set_title(f"frustumcull - {plain(self.scene.name, 80)}")

    def _compose(self, framebuffer: moderngl.Framebuffer, seconds: float | None) -> None:
        opened, state, size = self._opened, self.state, framebuffer.viewport[2:]
        layout = self._controls.layout = HudLayout.of(
            size, self._window.scale if self._window else None
        )
        if not self._step_comparison():
            if not state.frozen:
                # Before objects move, the scene works out the verdicts of any frame still held.
                for holder in (self, opened.main):
                    with suppress(AttributeError):
                        del holder.frame
            opened.follow(state)
            self.diagnostics = opened.main.draw(state, size, layout.scale)
            self.frame = opened.main.frame
        if not state.observed:
            shown = self.diagnostics.viewport or opened.renderer
            # Smoothing would blur a lone wrong pixel away, and mix a heatmap's colours.
            smooth = shown.antialias and not self.diagnostics.in_place
            shown.canvas.present(framebuffer, antialias=smooth, outline=shown.outline)
        opened.overlay.show(self.frame, state, self.diagnostics, framebuffer, layout, seconds)

    def _step_comparison(self) -> bool:
        """Draw the comparison's next frame, if it has one."""
        if self._comparison is None:
            return False
        if self._window is not None:
            self._window.timer.end_query()
        try:
            self.frame, self.state.comparing = next(self._comparison)
        except StopIteration as finish:
            self._end_comparison()
            self.state.benchmark = finish.value
            return False
        self.diagnostics = Diagnostics()
        return True

    def _run_requests(self, size: tuple[int, int]) -> None:
        """Before anything moves, so that a click or a key is about the picture that was seen."""
        requests, self.state.requests = self.state.requests, []
        opening, self._opening = self._opening, None
        for request in requests:
            if "rays" in self.state.compiling and _needs_rays(request):
                self.state.requests.append(request)
                continue
            self._attempt(self._run, request, size)
        if opening is not None:
            self._attempt(self._open, opening.paths)

    def _attempt(self, work: Callable[..., None], *arguments: object) -> bool:
        """Whether the work could be done. If not, the user is told why."""
        try:
            work(*arguments)
        except (fc.InputError, fc.CapabilityError) as error:
            self._report(str(error), bad=True)
            return False
        return True

    def _report(self, text: str, *, bad: bool = False) -> None:
        self.state.say(text, bad=bad)
        self._tell(plain(text, 2000))

    def _run(self, request: Request | Pick | Open, size: tuple[int, int]) -> None:
        state, opened = self.state, self._opened
        match request:
            case Pick(True, x, y):
                actions.pick(state, opened.overlay.observer.pick(x, y))
            case Pick(False, x, y) if self._comparison is None:
                found = opened.main.pick(x, y, self._controls.layout.scale)
                # With one thing in the picture, a stray click should not bring all the rest back.
                if found is not None or not state.isolated:
                    actions.pick(state, found)
            case Request.FLY_TO | Request.ORBIT:
                self._visit(orbiting=request is Request.ORBIT)
            case Open(paths) if paths:
                # The notice gets one frame to appear before the loading holds everything up.
                state.say(f"Opening {paths[0].name}…")
                self._opening = request
            case Request.SCREENSHOT:
                state.notices.clear()
                self._report(f"Saved {save_picture(self.picture(size))}")
            case Request.COPY_CAMERA:
                options = camera_options(state, size)
                if self._window is not None:
                    self._window.copy(options)
                self._tell(options)
                state.say("Copied the camera as options, and printed them.")
            case Request.RECORD:
                self._record()
            case Request.COMPARE:
                self._compare(size)
            case Request.QUIT if self._window is not None:
                self._window.close()

    def _visit(self, *, orbiting: bool) -> None:
        state, scene = self.state, self.scene
        if state.picked is None or self._comparison is not None:
            return
        found = report(self.frame, state.picked, look=False, hit=state.hit)
        selection = select(scene, found, state.picked_from)
        share = self._controls.layout.clear_share if state.show_hud else 1.0
        if state.camera.ortho_height:
            height = 2.4 * selection.radius / share or 1.0
            state.camera = replace(state.camera, ortho_height=height)
        state.visit = plan_visit(
            scene, selection, state.camera, share, orbiting=orbiting, alone=state.isolated
        )
        state.flown_to = True
        state.touring, state.viewpoint, state.observed = False, None, False

    def _record(self) -> None:
        state, recording = self.state, self._recording
        self._recording = Recording(state.camera) if recording is None else None
        state.recorded_seconds = None
        if recording is not None:
            path, lens = recording.save(), lens_options(state.camera)
            self._report(f"Saved the flight. Replay it with --path {path} {lens}")

    def _compare(self, size: tuple[int, int]) -> None:
        """Start a comparison, or put away the one that is running or shown."""
        state = self.state
        if self._comparison is not None or state.benchmark:
            self._end_comparison()
            return
        if state.compiling:
            state.say("Some modes are still compiling, which only the first run needs. Try soon.")
            return
        check_drawable(self.scene)
        self._opened.follow(state)
        state.comparing = 0.0
        self._comparison = bench_frames(
            self._opened.renderer,
            [mode for mode in fc.MODES if mode not in state.unavailable],
            seconds=_COMPARISON_SECONDS,
            checked=1,
            size=size,
            camera=state.culling_camera,
            limit=False,
        )

    def _end_comparison(self) -> None:
        if self._comparison is not None:
            self._comparison.close()
        self._comparison = self.state.comparing = self.state.benchmark = None

    def _open(self, paths: tuple[Path, ...]) -> None:
        """Nothing of the open scene is given up until the new one is ready."""
        old = self.state
        old.notices.clear()
        scene = fc.load(paths, up=self._up)
        state = actions.begin(scene, fault=old.fault)
        opened = _OpenScene(self._gui, scene)
        if self._recording is not None:
            self._attempt(self._record)
        state.mode, state.last_mode, state.notices = old.mode, old.last_mode, old.notices
        state.shadows, state.compiling = old.shadows, old.compiling
        state.show_hud, state.show_inset = old.show_hud, old.show_inset
        state.show_tools, state.vsync = old.show_tools, old.vsync
        state.detail, state.last_detail = old.detail, old.last_detail
        self._end_comparison()
        self.disown(self._opened)
        self._switch_to(opened, state)
        for warning in scene.warnings:
            self._report(warning, bad=True)


def _needs_rays(request: Request | Pick | Open) -> bool:
    if isinstance(request, Pick):
        return request.in_observer
    return request in (Request.FLY_TO, Request.ORBIT)


def run_viewer(
    window: Window,
    scene: fc.Scene,
    *,
    mode: str = fc.DEFAULT_MODE,
    fault: str | None = None,
    shadows: bool = False,
    camera: fc.Camera | None = None,
    time: float = 0.0,
    up: str | None = None,
    tell: Callable[[str], None],
    on_first_frame: Callable[[fc.Frame], None] = lambda frame: None,
    compiling: Compiling | None = None,
) -> None:
    """Fly through `scene` until the user quits: along its tour from `time`, or still at `camera`.

    `up` is passed to `load` for files that are dropped on the window. `tell` prints a line.
    """
    state = actions.begin(scene, mode=mode, fault=fault, camera=camera, time=time)
    state.vsync, state.shadows = window.vsync, shadows
    viewer = Viewer(window.gui, scene, state, window=window, up=up, tell=tell, compiling=compiling)
    viewer.on_first_frame = on_first_frame
    window.run(viewer, finish=viewer.release)
