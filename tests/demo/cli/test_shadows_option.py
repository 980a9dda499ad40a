import shlex

import pytest

CITY = "city --objects 300 --size 96x54"


def test_only_render_has_shadows_unless_asked(run, mask_casters_above):
    mask_casters_above(0)
    drawn = run(f"render {CITY} -o a.png --no-overlay --json").json
    assert 0 < drawn["casters"] < drawn["caster_triangles"]
    assert "casters" not in run(f"render {CITY} -o a.png --no-overlay --no-shadows --json").json
    line = f"bench {CITY} --frames 1 --modes off,occlusion --json"
    assert "casters" not in run(line).json["modes"]["off"]
    modes = run(f"{line} --shadows").json["modes"]
    assert 0 < modes["occlusion"]["casters"] < modes["off"]["casters"] == pytest.approx(300, abs=1)


def test_verify_catches_the_fault_and_explain_says_why(run):
    outcome = run(f"verify {CITY} --frames 2 --fault camera-casters")
    assert outcome.status == 1
    advice = next(line for line in outcome.out.splitlines() if "frustumcull explain" in line)
    words = shlex.split(advice)[1:]
    assert "culled by the camera's frustum" in run("", *words, "--json").json["reason"]
    assert run("", *(w for w in words if "--fault" not in w), "--json").json["cascades"]


def test_the_fault_needs_shadows_and_a_scene(run):
    assert run(f"verify {CITY} --fault camera-casters --no-shadows").status == 2
    assert run("lab --fault camera-casters --json").status == 2
