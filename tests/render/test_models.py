"""The public sample models, drawn and verified."""

import json

import pytest

import frustumcull as fc
from frustumcull.measure.verify import verify


def test_every_model_with_triangles_shows_and_verifies(ctx, models, culling_modes):
    expected = json.loads((models / "expected.json").read_text())
    for name in (name for name, facts in expected.items() if facts["triangles"]):
        scene = fc.load(models / name)
        with fc.Renderer(ctx, scene) as renderer:
            assert verify(renderer, culling_modes, frames=3, size=(133, 77)).ok, name
            frames = (
                renderer.draw(scene.camera_at(t), (133, 77)) for t in scene.tour.sample_times(5)
            )
            assert any(len(frame.pixels.contributors()) for frame in frames), name
    assert ctx.error == "GL_NO_ERROR"


def test_a_level_that_is_one_object_is_cut_down(renderer_of, models, culling_modes):
    renderer = renderer_of(fc.load(models / "scenes/zdm2.glb"))
    camera = fc.Camera((-10, 0, 15), (5, 0, 0), fov=60, near=0.05, far=200)
    drawn = {
        mode: renderer.settle(camera, (640, 360), mode=mode).counts.triangles_drawn
        for mode in culling_modes
    }
    assert drawn["tree"] == 58_772
    assert drawn["triangle"] == pytest.approx(30_890, abs=10)
    assert drawn["occlusion"] <= 13_000
    assert drawn.get("gpu", 0) <= 1.5 * drawn["occlusion"]
