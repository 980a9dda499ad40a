"""The viewer's frame, and the errands that input sends it on. It needs no window."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import moderngl

from frustumcull.arrays import U8
from frustumcull.errors import CapabilityError, InputError
from frustumcull.loaders import load
from frustumcull.measure.sabotage import set_fault
from frustumcull.measure.verify import check_drawable
from frustumcull.render.context import Owner
from frustumcull.render.frame import Frame
from frustumcull.render.modes import MODES, unavailable_modes
from frustumcull.render.renderer import Renderer
from frustumcull.render.target import read_picture
from frustumcull.scene.scene import Scene

from .. import actions
from ..events import Event
from ..findings import Findings
from ..gui import Gui, plain
from ..hud.layout import Layout
from ..overlay import Overlay
from ..state import Errand, Open, Pick, State
from ..window import Window
from .controls import Controls
from .keeping import Recording, camera_options, lens_options, save_picture
from .main_view import MainView
from .race import Race, race


class _Showing(Owner):
    """All that belongs to one open scene."""

    def __init__(self, gui: Gui, scene: Scene) -> None:
        super().__init__()
        with ExitStack() as on_failure:
            on_failure.callback(self.release)
            self.renderer = self.own(Renderer(gui.ctx, scene))
            self.overlay = self.own(Overlay(self.renderer, gui=gui))
            self.main = self.own(MainView(self.renderer, self.overlay.observer))
            on_failure.pop_all()
        self._fault: str | None = None
        self._time: float | None = None

    def follow(self, state: State) -> None:
        """Give the renderer the state's fault, and the scene its time."""
        if self._fault != state.fault:
            self._fault = state.fault
            set_fault(self.renderer, state.fault)
        if self._time != state.time:
            self._time = state.time
            self.renderer.scene.set_time(state.time)


class Viewer(Owner):
    """A `window.Application`. Change `state`, directly or with `handle`, and `draw` shows it.

    `tell` gets the lines that are meant for the terminal. `up` is for files that are dropped.
    """

    frame: Frame

    def __init__(
        self,
        gui: Gui,
        scene: Scene,
        state: State,
        *,
        window: Window | None = None,
        up: str | None = None,
        tell: Callable[[str], None] = print,
    ) -> None:
        super().__init__()
        self._gui, self._window, self._up, self._tell = gui, window, up, tell
        self._race: Race | None = None
        self._recording: Recording | None = None
        self._opening: Open | None = None
        self._begun = False
        self.findings = Findings()
        self._adopt(_Showing(gui, scene), state)
        # The command line has printed these, but the terminal is behind the window by now.
        for warning in scene.warnings:
            state.say(warning, bad=True)

    @property
    def scene(self) -> Scene:
        return self._showing.renderer.scene

    def handle(self, event: Event) -> None:
        self._controls.handle(event)
        if self.state.wants_search:
            self._gui.expect_typing()

    def draw(self, framebuffer: moderngl.Framebuffer, seconds: float) -> None:
        """Do what was asked since the last frame, move on by `seconds`, and draw."""
        if self._begun:
            if self._race is None and seconds > 0:
                self._note_time(seconds)
            self._run_errands(framebuffer.viewport[2:])
        if self._window is not None:
            self._window.vsync = bool(self.state.vsync)
        if self.state.checking:
            self.state.checking = self._attempt(check_drawable, self.scene)
        self._controls.advance(seconds)
        if self._recording is not None:
            self._recording.add(self.state.camera, seconds)
            self.state.recorded_seconds = self._recording.seconds
        self._compose(framebuffer, seconds)
        self._begun = True

    def picture(self, size: tuple[int, int]) -> U8:
        """The settled frame of the present state, as (height, width, 3) sRGB bytes."""
        canvas, ctx, state = Owner(), self._gui.ctx, self.state
        if self._race is None:
            self._showing.follow(state)
            self._showing.renderer.settle(state.culling_camera, size, mode=state.mode)
            self._showing.main.forget()
        try:
            framebuffer = canvas.own(ctx.framebuffer([canvas.own(ctx.texture(size, 4))]))
            self._compose(framebuffer, None)
            return read_picture(framebuffer)
        finally:
            canvas.release()

    def release(self) -> None:
        if self._recording is not None:
            self._attempt(self._record)
        super().release()

    def _note_time(self, seconds: float) -> None:
        """Of the `seconds` since the last frame began, all but its own cost was a wait."""
        cost = min(self._window.timer.cost, seconds) if self._window else seconds
        history = self._showing.overlay.hud.history
        history.add(self.frame.mode, cost * 1e3, self.frame.cull_ms, (seconds - cost) * 1e3)

    def _adopt(self, showing: _Showing, state: State) -> None:
        self._showing, self.state = self.own(showing), state
        state.unavailable = unavailable_modes(self._gui.ctx)
        self._controls = Controls(state, self.scene)
        if self._window is not None:
            self._window.set_title(f"frustumcull - {plain(self.scene.name, 80)}")

    def _compose(self, framebuffer: moderngl.Framebuffer, seconds: float | None) -> None:
        showing, state, size = self._showing, self.state, framebuffer.viewport[2:]
        layout = self._controls.layout = Layout.of(
            size, self._window.scale if self._window else None
        )
        if not self._race_on():
            showing.follow(state)
            self.findings = showing.main.draw(state, size, layout.scale)
            self.frame = showing.main.frame
        if not state.observed:
            showing.renderer.target.present(framebuffer, antialias=showing.renderer.antialias)
        showing.overlay.show(self.frame, state, self.findings, framebuffer, layout, seconds)

    def _race_on(self) -> bool:
        """Draw the comparison's next frame, if it has one."""
        if self._race is None:
            return False
        try:
            self.frame, self.state.comparing = next(self._race)
        except StopIteration as finish:
            self._race, self.state.comparing, self.state.laps = None, None, finish.value
            return False
        self.findings = Findings()
        return True

    def _run_errands(self, size: tuple[int, int]) -> None:
        """Before anything moves, so that a click or a key is about the picture that was seen."""
        errands, self.state.errands = self.state.errands, []
        opening, self._opening = self._opening, None
        for errand in errands:
            self._attempt(self._run, errand, size)
        if opening is not None:
            self._attempt(self._open, opening.paths)

    def _attempt(self, work: Callable[..., None], *arguments: object) -> bool:
        """Whether the work could be done. If not, the user is told why."""
        try:
            work(*arguments)
        except (InputError, CapabilityError) as error:
            self._report(str(error), bad=True)
            return False
        return True

    def _report(self, text: str, *, bad: bool = False) -> None:
        self.state.say(text, bad=bad)
        self._tell(plain(text, 2000))

    def _run(self, errand: Errand | Pick | Open, size: tuple[int, int]) -> None:
        state, showing = self.state, self._showing
        match errand:
            case Pick(True, x, y):
                state.picked = showing.overlay.observer.pick(x, y)
            case Pick(False, x, y) if self._race is None:
                state.picked = showing.main.pick(x, y, self._controls.layout.scale)
            case Open(paths) if paths:
                # The notice gets one frame to appear before the loading holds everything up.
                state.say(f"Opening {paths[0].name}…")
                self._opening = errand
            case Errand.SCREENSHOT:
                state.notices.clear()
                self._report(f"Saved {save_picture(self.picture(size))}")
            case Errand.COPY_CAMERA:
                options = camera_options(state, size)
                if self._window is not None:
                    self._window.copy(options)
                self._tell(options)
                state.say("Copied the camera as options, and printed them.")
            case Errand.RECORD:
                self._record()
            case Errand.COMPARE:
                self._compare(size)
            case Errand.QUIT if self._window is not None:
                self._window.close()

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
        if self._race is None and not state.laps:
            check_drawable(self.scene)
            modes = [mode for mode in MODES if mode not in state.unavailable]
            self._race = race(self._showing.renderer, state.culling_camera, size, modes)
            self._showing.follow(state)
            self._showing.main.forget()
            state.comparing = 0.0
        else:
            self._race, state.comparing, state.laps = None, None, []

    def _open(self, paths: tuple[Path, ...]) -> None:
        """Nothing of the open scene is given up until the new one is ready."""
        old = self.state
        old.notices.clear()
        scene = load(paths, up=self._up)
        state = actions.begin(scene, fault=old.fault)
        showing = _Showing(self._gui, scene)
        if self._recording is not None:
            self._attempt(self._record)
        state.mode, state.last_mode, state.notices = old.mode, old.last_mode, old.notices
        state.show_hud, state.show_inset = old.show_hud, old.show_inset
        state.show_tools, state.vsync, self._race = old.show_tools, old.vsync, None
        self.disown(self._showing)
        self._adopt(showing, state)
        for warning in scene.warnings:
            self._report(warning, bad=True)
