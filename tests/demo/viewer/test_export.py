"""Screenshots, recorded flights and the copied options."""

import json
import shlex
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from frustumcull.demo.cli.main import main
from frustumcull.demo.ui.events import Key
from frustumcull.demo.viewer import actions
from frustumcull.demo.viewer.export import Recording
from PIL import Image

import frustumcull as fc
from frustumcull import scenes
from frustumcull.render import driver

TRIANGLE = "o sail\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"


def test_screenshots_overwrite_nothing(open_viewer, yard):
    user = open_viewer(yard)
    Path("frustumcull-1.png").write_text("mine")
    user.press("p")
    assert Path("frustumcull-1.png").read_text() == "mine"
    with Image.open("frustumcull-2.png") as picture:
        assert picture.size == user.size
    assert user.told == ["Saved frustumcull-2.png"]


def test_a_screenshot_that_cannot_be_saved_says_so(open_viewer, yard, tmp_path, monkeypatch):
    user = open_viewer(yard)
    monkeypatch.setattr(fc, "new_file", lambda *_: nullcontext(tmp_path / "gone/a.png"))
    user.press("p")
    assert user.state.notices[-1].bad and "cannot write" in user.told[-1]


def test_a_recorded_flight_replays_and_is_saved_even_on_quitting(open_viewer, yard):
    user = open_viewer(yard)
    user.press("r", "w", "left", "e")
    flown = user.state.camera
    user.press("r")
    path = fc.CameraPath.load("flight-1.json")
    assert path.at(0)[0] == pytest.approx((0, 0, 0))
    assert np.concatenate(path.at(path.end)) == pytest.approx(flown.eye + flown.target)
    assert "--path flight-1.json" in user.told[-1]
    user.press("r")
    user.release()
    assert len(json.loads(Path("flight-2.json").read_text())["keys"]) > 1


def test_a_fast_frame_rate_does_not_swell_a_recording(yard, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recording = Recording(yard.camera_at(0))
    for frame in range(1, 1001):
        recording.add(yard.camera_at(frame / 500), 1 / 500)
    path = fc.CameraPath.load(recording.save())
    assert 15 < len(path.times) < 25
    assert path.at(1.234)[0] == pytest.approx(yard.camera_at(1.234).eye, abs=1e-6)


@pytest.mark.parametrize("keys", [("4", "a", "up"), ("0", "f", "s")])
def test_the_copied_options_reproduce_the_view(ctx, open_viewer, keys, monkeypatch):
    monkeypatch.setattr("frustumcull.demo.cli.drawing.offscreen", lambda: nullcontext(ctx))
    # The command always smooths edges, which the viewer leaves to a GPU.
    monkeypatch.setattr(driver, "SOFTWARE", replace(driver.SOFTWARE, antialias=True))
    user = open_viewer(scenes.build("trio"), time=2.5)
    user.press("o", *keys)
    user.send(Key("ctrl"), Key("c"))
    user.state.camera, user.state.frozen = user.state.culling_camera, None
    seen = user.bare_picture()
    arguments = ["render", "trio", "--no-overlay", "-o", "again.png", *shlex.split(user.told[-1])]
    assert main(arguments) == 0
    with Image.open("again.png") as again:
        assert np.array_equal(again, seen)


def test_the_copied_options_leave_out_a_plane_until_it_is_fixed(open_viewer):
    Path("boat.obj").write_text(TRIANGLE)
    user = open_viewer(fc.load("boat.obj"))
    user.send(Key("ctrl"), Key("c"))
    assert "--fov" in user.told[-1] and not {"--near", "--far"} & set(user.told[-1].split())
    actions.set_far(user.state, user.viewer.scene, 50.0)
    user.send(Key("c"))
    assert "--far 50 " in user.told[-1] and "--near" not in user.told[-1]
