"""`render`, and `view` where it opens no window."""

import numpy as np
import pytest
from frustumcull.demo.cli.animation import recording_times
from PIL import Image

import frustumcull as fc

AHEAD = "--eye=0,0,0 --target=0,0,-1 --size 96x54"


def test_the_counts_add_up(run, panes):
    drawn = run(f"render {panes()} -o a.png {AHEAD} --json").json
    assert drawn["mode"] == "occlusion"
    assert drawn["objects"] == {
        "total": 3,
        "drawn": 1,
        "culled": 2,
        "inside": 0,
        "partial": 1,
        "outside": 1,
        "occluded": 1,
    }
    assert drawn["triangles"] == {"total": 6, "drawn": 2}
    assert drawn["draw_calls"] >= 1


def test_off_has_no_verdicts_and_the_same_picture(run, panes):
    unculled = run(f"render {panes()} -o a.png {AHEAD} --no-overlay --mode off --json").json
    assert unculled["objects"] == {"total": 3, "drawn": 3, "culled": 0}
    assert "Saved b.png" in run(f"render room.obj -o b.png {AHEAD} --no-overlay").out
    assert np.array_equal(Image.open("a.png"), Image.open("b.png"))


def test_the_overlay_is_drawn_unless_refused(run, panes):
    run(f"render {panes()} -o with.png --size 320x180")
    run("render room.obj -o without.PNG --size 320x180 --no-overlay")
    assert Image.open("with.png").size == (320, 180)
    assert not np.array_equal(Image.open("with.png"), Image.open("without.PNG"))


def test_a_fault_selects_sphere_mode_and_warns(run, panes):
    outcome = run(f"render {panes()} -o a.jpg {AHEAD} --fault center-only --json")
    assert (outcome.status, outcome.json["mode"]) == (0, "sphere")
    assert "center-only" in outcome.err
    assert Image.open("a.jpg").format == "JPEG"


@pytest.mark.parametrize("kind", ["gif", "webp"])
def test_the_tour_is_recorded(run, panes, kind):
    assert run(f"render {panes()} -o tour.{kind} --frames 4 --size 64x36 --no-overlay").status == 0
    with Image.open(f"tour.{kind}") as tour:
        assert (tour.format.lower(), tour.n_frames, tour.size) == (kind, 4, (64, 36))


def test_recording_times():
    tour = fc.CameraPath([2, 1002], [(0, 0, 0)] * 2, [(0, 0, 1)] * 2)

    def times(start=None, seconds=None, frames=None, size=(64, 36)):
        return recording_times(tour, size, start=start, seconds=seconds, frames=frames)

    assert times(frames=3) == [2, 502, 1002]
    assert times(start=10, seconds=4, frames=3) == [10, 12, 14]
    assert times(start=5000) == [5000]
    assert len(times(size=(8192, 8192))) < len(times(seconds=2)) < len(times()) <= 150


def test_with_no_display_it_tours_offscreen_and_overwrites_nothing(run, tmp_path):
    (tmp_path / "frustumcull-1.png").write_bytes(b"mine")
    outcome = run("trio --size 96x54")
    assert outcome.status == 0
    assert "no display" in outcome.err
    assert {"off", "occlusion"} <= {line.split(" ")[0] for line in outcome.out.splitlines()}
    assert (tmp_path / "frustumcull-1.png").read_bytes() == b"mine"
    assert "frustumcull-2.png" in outcome.out
    assert Image.open("frustumcull-2.png").size == (96, 54)
