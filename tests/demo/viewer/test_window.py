import json
import subprocess

import pytest
from frustumcull.demo.viewer.hud.layout import HudLayout
from frustumcull.demo.viewer.window import has_display, open_window
from PIL import Image

from frustumcull import CapabilityError

# The real command, which also writes down what each frame ended with.
WATCHED = """
import json, pathlib, sys
from slimgui import imgui
from frustumcull.demo.cli.main import main
from frustumcull.demo.viewer.viewer import Viewer

draw, widgets, frames = Viewer.draw, {}, iter(range(10**9))

def located(widget):
    def call(label, *rest):
        result = widget(label, *rest)
        widgets[label] = [*imgui.get_item_rect_min(), *imgui.get_item_rect_max()]
        return result
    return call

for name in ("button", "slider_float", "collapsing_header"):
    setattr(imgui, name, located(getattr(imgui, name)))

def watched(viewer, framebuffer, seconds):
    draw(viewer, framebuffer, seconds)
    state, frame, report = viewer.state, viewer.frame, viewer.diagnostics.report
    facts = {name: getattr(state, name) for name in ("touring", "speed", "observed", "fault")}
    facts.update(
        eye=state.camera.eye, forward=list(state.camera.forward), fov=frame.camera.fov,
        culled_from=frame.camera.eye, mode=frame.mode, size=frame.size, drawn=frame.counts.drawn,
        picked=report and [report.name, report.outcome.name, report.plane],
        wrong=viewer.diagnostics.check and viewer.diagnostics.check.wrong_pixels,
        vsync=viewer._window._native.vsync, cost=viewer._window.timer.cost,
        frozen=state.frozen is not None, widgets=widgets, frames=next(frames),
        places=viewer.diagnostics.view.project(viewer.scene.centers[:4]).clip(-9e3, 9e3).tolist(),
    )
    pathlib.Path("facts.new").write_text(json.dumps(facts))
    pathlib.Path("facts.new").replace("facts.json")

Viewer.draw = watched
sys.exit(main(sys.argv[1:]))
"""


class Session:
    def __init__(self, desktop, folder, title, *arguments):
        self.desktop, self.folder = desktop, folder
        self.program = desktop.start(
            "-c", WATCHED, *arguments, cwd=folder, stdout=subprocess.PIPE, text=True
        )
        self.window = desktop.window(f"^frustumcull.*{title}$")
        desktop.wait((folder / "facts.json").exists, "the first frame")

    def facts(self):
        return json.loads((self.folder / "facts.json").read_text())

    def until(self, condition, what):
        return self.desktop.wait(lambda: condition(facts := self.facts()) and facts, what)

    def point(self, x, y, *then):
        self.desktop.xdotool("mousemove", "--window", self.window, round(x), round(y), *then)

    def settle(self):
        """A panel takes a few frames to find its size."""
        first = self.facts()["frames"]
        self.until(lambda facts: facts["frames"] > first + 4, "a few frames")

    def open_fold(self, name, control):
        self.settle()
        self.point(*self.on(name), "click", 1)
        self.until(lambda facts: control in facts["widgets"], "the fold to open")
        self.settle()

    def on(self, label, along=0.5):
        left, top, right, bottom = self.facts()["widgets"][label]
        return left + (right - left) * along, (top + bottom) / 2

    def quit(self):
        self.desktop.xdotool("key", "Escape")
        output, _ = self.program.communicate(timeout=60)
        assert self.program.returncode == 0
        return output


def test_with_no_display_there_is_one_clear_error(monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.delenv("DISPLAY", raising=False)
    assert not has_display()
    with pytest.raises(CapabilityError, match="no display"):
        open_window("frustumcull", (320, 200))


def test_flying_the_city_with_keys_and_mouse(desktop, tmp_path):
    user = Session(
        desktop, tmp_path, "city", "--objects", "3000", "--size", "640x360", "--no-vsync"
    )
    start = user.facts()
    user.until(lambda f: f["touring"] and f["eye"] != start["eye"], "the tour to move")

    assert not start["vsync"]
    desktop.xdotool("key", "F9")
    user.until(lambda f: f["vsync"] and f["cost"] > 0, "vsync")

    desktop.xdotool("keydown", "e")
    low = user.until(lambda f: not f["touring"], "the key to take over")
    user.until(lambda f: f["eye"][1] > low["eye"][1] + 1, "the camera to rise")
    desktop.xdotool("keyup", "e")
    user.point(330, 100, "mousedown", 1)
    user.point(330, 190, "mouseup", 1)
    user.until(lambda f: f["forward"][1] < low["forward"][1] - 0.2, "the drag to look down")
    desktop.xdotool("click", 4)
    culled = user.until(lambda f: f["speed"] > start["speed"], "the wheel to speed it up")

    desktop.xdotool("key", "c")
    assert (
        user.until(lambda f: f["mode"] == "off", "culling off")["drawn"] == 3000 > culled["drawn"]
    )
    desktop.xdotool("key", "m", "key", "o")
    user.until(lambda f: f["mode"] == "sphere" and f["observed"], "the next mode, observed")

    desktop.xdotool("windowsize", user.window, 700, 420)
    user.until(lambda f: f["size"] == [700, 420], "the new size")
    desktop.xdotool("key", "p", "key", "ctrl+c")
    assert "--size 700x420" in user.quit()
    with Image.open(tmp_path / "frustumcull-1.png") as screenshot:
        assert screenshot.size == (700, 420)
    assert {path.name for path in tmp_path.iterdir()} == {"facts.json", "frustumcull-1.png"}


def test_freezing_picking_a_culled_object_and_breaking_the_test(desktop, tmp_path):
    size = (800, 450)
    assert HudLayout.of(size, 1).scale == 1
    camera = ("--eye=0,2.2,0", "--target=0,2.2,-10", "--size", "800x450")
    user = Session(desktop, tmp_path, "trio", "trio", *camera)
    desktop.xdotool("key", "o", "key", "f", "key", "u")
    user.until(lambda f: f["frozen"] and not f["observed"], "the freeze")
    desktop.xdotool("keydown", "shift", "keydown", "s")
    user.until(lambda f: f["eye"][2] > 14, "the camera to fly out")
    # Events keep their order, so once the mode has changed, the camera has stopped.
    desktop.xdotool("keyup", "s", "keyup", "shift", "key", "3")
    still = user.until(lambda f: f["mode"] == "tree", "the camera to stop")
    assert still["culled_from"] == [0, 2.2, 0]

    x, y = still["places"][3]
    user.point(x, y, "click", 1)
    assert user.until(lambda f: f["picked"], "the pick")["picked"] == ["cone", "OUTSIDE", "left"]

    desktop.xdotool("key", "u", "key", "Tab", "key", "l")
    user.until(lambda f: f["widgets"] and f["wrong"] == 0, "the tools and the live check")
    desktop.xdotool("key", "4")
    user.until(lambda f: f["mode"] == "triangle", "another frame")
    user.open_fold("Break it on purpose", "flip-left")
    user.point(*user.on("flip-left"), "click", 1)
    user.until(lambda f: f["fault"] == "flip-left" and f["wrong"] > 0, "the fault's wrong pixels")
    user.open_fold("Camera", "##fov")
    user.point(*user.on("##fov", 0.25), "mousedown", 1)
    user.point(*user.on("##fov", 0.75), "mouseup", 1)
    assert user.until(lambda f: f["fov"] > 90, "the slider")["culled_from"] == [0, 2.2, 0]
    user.quit()
