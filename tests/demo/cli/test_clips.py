"""`--clip`, `info --time` and the fault `bind-pose`."""

import shlex

import pytest


def test_info_lists_the_clips_and_measures_a_moment(run, models):
    fox = str(models / "gltf/Fox.glb")
    stored = run("info --json", fox).json
    posed = run("info --json --clip 2 --time 0.347", fox).json
    assert stored["clips"] == ["Survey", "Walk", "Run"]
    assert posed["min"] == pytest.approx([-13.0595, 2.0631, -91.0769], abs=0.01)
    assert stored["min"][1] < 0
    for outcome in (run("info --clip Fly", fox), run("info trio --clip 0")):
        assert outcome.status == 2 and "clip" in outcome.err


def test_verify_catches_the_bind_pose_and_its_advice_says_why(run, models):
    # The morph target has taken the triangle's tip up here, far from its stored sphere.
    check = "verify --eye=0.5,2.2,0.2 --target=0.5,2.2,0 --ortho 0.2 --time 2 --size 64x36"
    model = str(models / "gltf/SimpleMorph/SimpleMorph.gltf")
    assert run(check, model).status == 0
    outcome = run(f"{check} --fault bind-pose", model)
    assert outcome.status == 1
    advice = next(line for line in outcome.out.splitlines() if "frustumcull explain" in line)
    assert "where it was stored" in run("", *shlex.split(advice)[1:], "--json").json["reason"]
