"""`info`, and how the scene and camera options reach a scene."""

import json

import numpy as np
import pytest
from frustumcull.demo.cli.opening import open_scene
from frustumcull.demo.cli.options import CameraOptions, SceneOptions

import frustumcull as fc


def test_info_on_the_machine(run):
    about = run("info --json").json
    assert {"off", "sphere", "tree", "triangle", "occlusion"} <= set(about["modes"])
    assert about["renderer"].split()[0] in run("info").out
    assert "trio" in about["scenes"]


def test_info_on_a_file(run, panes):
    about = run("info --json", panes()).json
    assert (about["objects"], about["triangles"]) == (3, 6)
    assert (about["min"], about["max"]) == ([-41, -3, -9], [3, 3, -5])
    upright = run("info room.obj --up z --json").json
    assert (upright["min"], upright["max"]) == ([-41, -9, -3], [3, -5, 3])
    assert "6 placed" in run("info room.obj").out


def test_several_files_a_folder_and_copies(run, panes):
    files = panes("a.obj"), panes("b.obj", {"one": (9, 0, 1)})
    assert run("info --json", *files).json["objects"] == 4
    assert run("info . --json").json["objects"] == 4
    assert run("info b.obj --objects 50 --json").json["objects"] == 50


def test_warnings_stay_out_of_the_json(run, tmp_path):
    (tmp_path / "wire.obj").write_text("v 0 0 0\nv 1 0 0\nl 1 2\n")
    outcome = run("info wire.obj --json")
    assert (outcome.status, outcome.json["min"], outcome.json["max"]) == (0, None, None)
    assert outcome.err.startswith("warning: ") and "lines" in outcome.err


@pytest.mark.parametrize("command", ["view", "render -o a.png", "verify", "explain --object 0"])
@pytest.mark.parametrize("lens", ["", "--ortho 12"])
def test_the_viewers_copied_camera_is_accepted(run, command, lens):
    camera = "--eye=-1,2.2,0 --target=0,2,-1e+01 --fov 36 --near 1.5 --far 25 --size 64x36"
    assert run(f"{command} trio {camera} --time 3.25 --mode tree {lens} --json").status == 0


@pytest.mark.parametrize("distance", [1, 1e3, 1e6])
def test_the_default_lens_reaches_the_scene_from_any_eye(run, panes, distance):
    drawn = run(f"view {panes()} --eye=0,0,{distance} --target=0,0,-5 --size 32x18 --json").json
    assert drawn["objects"]["drawn"] >= 1


def test_one_end_of_the_lens_moves_the_other_out_of_its_way():
    trio = SceneOptions(["trio"])
    assert 0 < open_scene(trio, CameraOptions(far=0.5)).lens.near < 0.5
    assert open_scene(trio, CameraOptions(near=100)).lens.far > 100


def test_a_path_replaces_the_tour(run, panes, tmp_path):
    (tmp_path / "path.json").write_text(
        '{"version": 1, "keys": [{"time": 0, "eye": [0, 0, 0], "target": [0, 0, -1]},'
        '{"time": 4, "eye": [-40, 0, 0], "target": [-40, 0, -1]}]}'
    )
    line = f"explain {panes()} --path path.json --object lamp --size 32x18 --json"
    assert [run(line, "--time", t).json["verdict"] for t in (0, 4)] == ["outside", "inside"]


def test_time_fixes_where_moving_things_are(run):
    scene = open_scene(SceneOptions(["city"], objects=2000))
    scene.set_time(0)
    before = scene.centers.copy()
    scene.set_time(7)
    car = int(np.flatnonzero((scene.centers != before).any(axis=1))[0])
    line = "explain city --objects 2000 --eye=0,9,0 --target=0,0,-9 --size 32x18 --time 7 --json"
    assert run(line, "--object", car).json["center"] == pytest.approx(scene.centers[car])


@pytest.mark.parametrize(
    "command", ["view", "bench --json", "bench --sweep", "audit", "verify -o a.png"]
)
def test_a_scene_with_no_triangles_gets_no_verdict(run, tmp_path, command):
    (tmp_path / "wire.obj").write_text("v 0 0 0\nv 1 0 0\nl 1 2\n")
    status, out, err = run(f"{command} wire.obj --size 32x18")
    assert (status, out) == (2, "")
    assert err.endswith("error: there is nothing to draw: wire.obj has no triangles\n")
    assert [path.name for path in tmp_path.iterdir()] == ["wire.obj"]


HUGE_WORLD = {"wall": (0, -2, 0.5), "poster": (0, -1.999, 0.2), "hills": (0, -3e5, 2e5)}


def test_a_room_in_a_huge_world_is_not_cut_away_by_the_near_plane(run, panes):
    line = f"explain {panes(squares=HUGE_WORLD)} --eye=0,0,0 --target=0,0,-1 --size 64x36 --json"
    wall, poster, hills = (run(line, "--object", name).json for name in HUGE_WORLD)
    assert wall["pixels"] and hills["pixels"]
    assert poster["pixels"] == 8 * 8, "a millimetre from the wall is enough to show"
    assert 0.1 < -wall["planes"]["near"][3] < 1.999 and wall["planes"]["far"][3] > 3e5


def test_each_key_of_a_path_has_its_own_near_and_far(run, panes, tmp_path):
    distances = (0.01, 10, 1e6)
    keys = [
        {"time": time, "eye": [0, 0, distance - 5], "target": [0, 0, -6]}
        for time, distance in enumerate(distances)
    ]
    (tmp_path / "path.json").write_text(json.dumps({"version": 1, "keys": keys}))
    line = f"explain {panes()} --path path.json --object wall --size 32x18 --json"
    for time, distance in enumerate(distances):
        wall = run(line, "--time", time).json
        assert wall["verdict"] in ("inside", "partial")
        assert 0 < wall["distances"]["near"] < 0.8 * distance and wall["distances"]["far"] > 0


def test_explain_says_why_an_object_shows_in_no_pixel(run, panes):
    line = f"explain {panes()} --mode tree --target=0,0,-5 --size 64x36 --json"
    assert run(line, "--eye=0,0,0", "--object", "wall").json["unseen"] is None
    assert run(line, "--eye=0,0,0", "--object", "safe").json["unseen"] == "hidden"
    assert run(line, "--eye=0,0,9999", "--object", "wall").json["unseen"] == "too_small"


def test_no_walk_is_sought_for_info_or_for_a_camera_that_is_given(run, panes, monkeypatch):
    monkeypatch.setattr(
        "frustumcull.scene.presentation.find_walk", lambda *_, **__: pytest.fail("it was")
    )
    file = panes()
    fc.CameraPath([0], [(0, 0, 0)], [(0, 0, -1)]).save("still.json")
    assert run("info --json", file).json["tour_seconds"] is None
    for camera in ("--eye=0,0,0 --target=0,0,-1", "--path still.json", "--tour orbit"):
        assert run(f"render {file} {camera} --size 64x36 -o a.png").status == 0


def test_info_gives_the_length_of_a_built_in_scenes_tour(run):
    assert run("info trio --json").json["tour_seconds"] == 24


def test_a_tour_that_cannot_be_had_is_refused(refused, panes):
    assert "walk or orbit" in refused("render trio -o a.png --tour fly")
    assert "leave out --tour" in refused("render trio -o a.png --tour walk --path a.json")
    assert "nowhere to stand" in refused("render -o a.png --tour walk", panes())
