"""`verify` and `explain`."""

import shlex

import numpy as np
import pytest
from PIL import Image

import frustumcull as fc

AHEAD = "--eye=0,0,0 --target=0,0,-1 --size 96x54"
FIELD = "field --objects 20000 --fov 20 --size 320x180 --frames 3"


def test_verify_passes_every_culling_mode(run):
    outcome = run("verify trio --frames 2 --size 67x41 --json")
    assert outcome.status == 0
    assert {"sphere", "tree", "triangle", "occlusion"} <= set(outcome.json["modes"])
    for tally in outcome.json["modes"].values():
        assert (tally["frames"], tally["wrong_pixels"], tally["missing_objects"]) == (2, 0, [])


@pytest.mark.parametrize("fault", fc.PLANE_FAULTS)
def test_verify_catches_each_fault(run, fault):
    outcome = run(f"verify {FIELD} --fault {fault} --json")
    tally = outcome.json["modes"]["sphere"]
    assert outcome.status == 1
    assert tally["wrong_pixels"] and tally["missing_objects"][0].startswith("sphere ")


def test_verify_saves_the_worst_frame_and_gives_a_command_that_explains_it(run):
    outcome = run(f"verify {FIELD} --fault center-only -o worst.png")
    assert outcome.status == 1 and "FAIL" in outcome.out
    magenta = (np.asarray(Image.open("worst.png")) == (255, 0, 255)).all(axis=2)
    columns = np.flatnonzero(magenta.any(axis=0))
    assert len(columns) and columns.min() > magenta.shape[1] * 0.6

    advice = next(line for line in outcome.out.splitlines() if "frustumcull explain" in line)
    assert run("", *shlex.split(advice)[1:], "--json").json["verdict"] == "outside"


def test_verify_checks_the_moment_asked_for(run, panes):
    file = panes(squares={"coin": (0, -9, 1)})
    for scene in (f"{file} {AHEAD}", "trio --size 96x54"):
        found = run(f"verify {scene} --fault flip-left --time 3.5 --json").json
        assert found["modes"]["sphere"]["frames"] == 1
        assert found["worst"] == {"mode": "sphere", "time": 3.5}


def test_explain_an_object_outside(run, panes):
    found = run(f"explain {panes()} --object lamp {AHEAD} --json").json
    assert (found["object"], found["verdict"]) == ("lamp", "outside")
    assert (found["bound"], found["plane"], found["occluders"]) == ("sphere", "left", [])
    assert found["center"] == [-40, 0, -5]
    assert found["distances"]["left"] < -found["radius"] == pytest.approx(-(2**0.5))
    lines = run(f"explain room.obj --object 2 {AHEAD}").out.splitlines()
    assert [line.split()[0] for line in lines if "CULLS" in line] == ["left"]


def test_explain_names_what_hides_an_object(run, panes):
    line = f"explain {panes()} --object safe {AHEAD}"
    assert run(line, "--json").json["occluders"] == ["wall"]
    assert "hidden behind wall" in run(line).prose
    assert run(line, "--mode=tree", "--json").json["verdict"] == "inside"


def test_explain_tells_what_a_faulty_test_did(run, panes):
    found = run(f"explain {panes()} --object safe {AHEAD} --fault flip-left --json").json
    assert (found["verdict"], found["plane"]) == ("outside", "left")


def test_explain_tells_the_part_material_and_triangle_in_a_pixel(run, panes):
    line = f"explain {panes(head='usemtl oak')} --eye=0,0,0 --target=0,0,-1 --size 64x64 --pixel"
    upper, lower = (run(line, pixel, "--json").json for pixel in ("20,20", "44,44"))
    assert (upper["object"], upper["part"], upper["material"]) == ("wall", 0, "oak")
    assert (lower["triangle"], upper["triangle"], upper["pixel"]) == (0, 1, [20, 20])
    assert "material oak" in run(line, "20,20").prose


def test_explain_says_when_a_pixel_holds_only_sky(run, panes):
    line = f"explain {panes()} --eye=0,0,0 --target=0,0,1 --size 64x64 --pixel 3,4"
    assert "Only the sky is in pixel 3,4" in run(line).prose
    status, facts = (result := run(line, "--json")).status, result.json
    assert (status, facts["object"], facts["triangle"]) == (0, None, None)


def test_explain_wants_one_object_or_one_pixel_of_the_picture(refused):
    assert "outside the 1280x720 picture" in refused("explain trio --pixel 1280,0")
    assert "outside the 1280x720 picture" in refused("explain trio --pixel=-1,0")
    assert "two whole numbers" in refused("explain trio --pixel 0.5,1")
    assert "either --object" in refused("explain trio")
    assert "either --object" in refused("explain trio --pixel 1,1 --object cone")
