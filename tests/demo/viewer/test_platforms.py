"""What differs on macOS and Windows, with their side of it imitated."""

import signal
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import pyglet
import pytest
from frustumcull.demo.ui.events import Wheel
from frustumcull.demo.viewer import window

from frustumcull import CameraPath

# The viewer on X, told that it is on macOS once its window is open. It starts a recording, and a
# few frames later does what the first argument says.
AS_ON_MACOS = """
import os, sys
from unittest.mock import MagicMock
from frustumcull.demo.viewer import window
from frustumcull.demo.cli.main import main
from frustumcull.demo.ui.events import Key
from frustumcull.demo.viewer.viewer import Viewer

cocoa, frames, run, draw = MagicMock(), [], window.Window.run, Viewer.draw

def as_on_macos(self, *arguments, **options):
    import pyglet.app
    sys.modules["pyglet.libs.darwin.cocoapy"] = cocoa
    window.sys = MagicMock(platform="darwin")
    self._native.dispatch_events = lambda: os._exit(9)
    run(self, *arguments, **options)

def command_q():
    for call in cocoa.ObjCSubclass().method().call_args_list:
        call.args[0](None, None)
    os._exit(0)

def interrupt():
    raise KeyboardInterrupt

def drawing(viewer, *arguments):
    frames.append(draw(viewer, *arguments))
    if len(frames) == 1:
        viewer._window._native.dispatch_event("on_key_press", None, 0)
        viewer.handle(Key("r"))
    if len(frames) == 5:
        globals()[sys.argv[1]]()

window.Window.run, Viewer.draw = as_on_macos, drawing
sys.exit(main(["trio", "--size", "160x90"]))
"""


@pytest.mark.parametrize(("ending", "status"), [("command_q", 0), ("interrupt", 130)])
def test_macos_is_not_polled_and_no_ending_loses_a_recording(desktop, tmp_path, ending, status):
    program = desktop.start("-c", AS_ON_MACOS, ending, cwd=tmp_path, stderr=subprocess.PIPE)
    _, errors = program.communicate(timeout=120)
    assert program.returncode == status, errors.decode()
    assert CameraPath.load(tmp_path / "flight-1.json").end > 0


@pytest.mark.parametrize(("platform", "reported"), [("darwin", -1), ("win32", 1), ("linux", 1)])
def test_the_wheel_turns_the_same_way_everywhere(monkeypatch, platform, reported):
    listener = window._Listener(SimpleNamespace(get_framebuffer_size=lambda: (10, 10)))
    monkeypatch.setattr(sys, "platform", platform)
    listener.on_mouse_scroll(2, 3, 0, reported)
    assert list(listener.events) == [Wheel(1, 2, 7)]


@pytest.mark.parametrize("platform", ["darwin", "win32"])
def test_pyglet_is_set_up_for_the_platform(monkeypatch, platform):
    on_interrupt = signal.getsignal(signal.SIGINT)

    def make(**_):
        if platform == "darwin":
            signal.signal(signal.SIGINT, signal.SIG_IGN)

    monkeypatch.setattr(pyglet, "options", SimpleNamespace())
    monkeypatch.setitem(
        sys.modules, "moderngl_window", MagicMock(get_local_window_cls=lambda _: make)
    )
    monkeypatch.setattr(window, "Window", MagicMock())
    monkeypatch.setattr(sys, "platform", platform)
    window.open_window("frustumcull", (320, 200))
    assert signal.signal(signal.SIGINT, on_interrupt) is on_interrupt
    assert pyglet.options.shadow_window == (platform == "win32") and pyglet.options.osx_alt_loop
