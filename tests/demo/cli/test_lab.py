"""The lab: its numbers, its picture and its window."""

import json

import numpy as np
import pytest
from frustumcull.demo.ui import palette
from PIL import Image

import frustumcull as fc

# Runs the real command, and after each frame writes down the state and where the widgets are.
SPY = """
import json, os, sys
from slimgui import imgui
from frustumcull.demo.cli.main import main
from frustumcull.demo.lab.app import Lab

places = {}
def spied(widget):
    def call(label, *rest):
        result = widget(label, *rest)
        places[label.strip("#")] = [*imgui.get_item_rect_min(), *imgui.get_item_rect_max()]
        return result
    return call
for name in ("button", "slider_float", "invisible_button"):
    setattr(imgui, name, spied(getattr(imgui, name)))

draw, frames = Lab.draw, []
def draw_and_tell(lab, *arguments):
    draw(lab, *arguments)
    frames.append(None)
    told = lab._state.read().to_json() | vars(lab._state) | {"places": places, "frame": len(frames)}
    with open("draft", "w") as file:
        json.dump(told | {"occlusion": None}, file)
    os.replace("draft", "state.json")
Lab.draw = draw_and_tell
sys.exit(main(["lab", "--size", "640x360"]))
"""


def test_a_point_in_the_middle(run):
    outcome = run("lab --point=0,0,-2 --json")
    sides = dict.fromkeys(("left", "right", "top", "bottom"), 2**0.5)
    assert outcome.json["distances"] == pytest.approx({"near": 1, "far": 2, **sides})
    assert outcome.json["clip"] == pytest.approx([0, 0, 2 / 3, 2])
    assert (outcome.status, outcome.json["witness"]) == (0, {"ok": True, "failed": []})


@pytest.mark.parametrize(
    ("options", "plane"),
    [
        ("--point=0,0,-4", None),
        ("--point=-3,0,-2 --radius 0.5", "left"),
        ("--point=-3,0,-2 --radius 1", None),
        ("--point=4.9,0,-4.9 --radius 1", None),
        ("--point=0,0,2", "near"),
    ],
)
def test_verdicts(run, options, plane):
    outcome = run(f"lab {options} --json")
    assert (outcome.status, outcome.json["visible"], outcome.json["plane"]) == (0, not plane, plane)
    assert (f"CULLED by {plane}" if plane else "VISIBLE") in run(f"lab {options}").out


@pytest.mark.parametrize("fault", fc.PLANE_FAULTS)
def test_the_witness_catches_each_fault(run, fault):
    outcome = run(f"lab --fault {fault} --json")
    assert (outcome.status, outcome.json["witness"]["ok"]) == (1, False)
    assert outcome.json["witness"]["failed"][0] in run(f"lab --fault {fault}").prose


def test_the_picture_shows_the_witness(run):
    def badge(color):
        corner = np.asarray(Image.open("lab.png"))[270:, 480:]
        return (corner == np.round(np.multiply(color, 255))).all(axis=2).sum() > 500

    assert run("lab -o lab.png --size 640x360").status == 0
    assert badge(palette.GOOD) and not badge(palette.BAD)
    assert run("lab -o lab.png --size 640x360 --fault unnormalized").status == 1
    assert badge(palette.BAD) and not badge(palette.GOOD)


@pytest.mark.parametrize("size", ["1x1", "300x900"])
def test_any_sphere_can_be_drawn_at_any_size(run, size):
    assert run(f"lab --point=-1e90,1e50,3 --radius 1e80 --size {size} -o lab.png").status == 0
    assert "{}x{}".format(*Image.open("lab.png").size) == size


def test_the_window(desktop, tmp_path):
    program = desktop.start("-c", SPY, cwd=tmp_path)
    desktop.window("frustumcull lab")
    desktop.wait((tmp_path / "state.json").exists, "the first frame")

    def state():
        return json.loads((tmp_path / "state.json").read_text())

    def do(*action):
        desktop.xdotool(*action)
        later = state()["frame"] + 3
        desktop.wait(lambda: state()["frame"] >= later, "more frames")

    def drag(widget, *stops):
        """Press, move and release at shares of the widget's box. A point is half a pixel here."""
        left, top, right, bottom = state()["places"][widget]
        for number, (x, y) in enumerate(stops):
            do("mousemove", int(left + (right - left) * x) // 2, int(top + (bottom - top) * y) // 2)
            if not number:
                do("mousedown", 1)
        do("mouseup", 1)
        return state()

    assert state()["visible"]
    slid = drag("x", (0.5, 0.5), (0.2, 0.5))
    assert slid["point"][0] < -3 and slid["plane"] == "left"

    dragged = drag("top view", (0.5, 0.5), (0.5, 0.1))
    assert abs(dragged["point"][0]) < 0.2 and dragged["plane"] == "far"

    turned = drag("solid view", (0.1, 0.9), (0.3, 0.9))
    assert turned["turn"] != dragged["turn"] and turned["point"] == dragged["point"]

    do("key", "3")
    assert (state()["radius"], state()["visible"], state()["witness"]["ok"]) == (1, True, True)
    broken = drag("center-only", (0.5, 0.5))
    assert (broken["plane"], broken["witness"]["ok"]) == ("left", False)
    assert drag("center-only", (0.5, 0.5))["witness"]["ok"]

    desktop.xdotool("key", "Escape")
    assert program.wait(60) == 0
