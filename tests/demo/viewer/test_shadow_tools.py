import pytest
from frustumcull.demo.viewer import actions
from frustumcull.demo.viewer.observer.proxies import SHADOW_ONLY

import frustumcull as fc


@pytest.fixture
def scene(boxes):
    scene = boxes([(0, 0, -10), (0, 9, -1), (30, 0, 9)], 3, ["wall", "cloud", "stray"])
    scene.sky = fc.Sky(sun_direction=(0, 1, 1))
    return scene


def test_a_key_brings_shadows_and_the_observer_marks_what_only_casts(
    open_viewer, scene, mask_casters_above
):
    mask_casters_above(0)
    app = open_viewer(scene, camera=scene.lens)
    app.press("f")
    assert app.viewer.frame.casters is None
    app.press("f7")
    assert app.viewer.frame.counts.casters == 2
    app.press("o")
    app.press("f8")
    observer = app.observer
    assert observer.proxies.objects[observer.proxies.marks == SHADOW_ONLY].tolist() == [1]
    assert "cascade 0" in [label.text for label in observer.labels]
    app.press("f7")
    assert app.viewer.frame.casters is None
    actions.set_fault(app.state, "camera-casters")
    app.press("l")
    assert app.viewer.diagnostics.check.names == ["cloud"]


def test_casters_that_no_mask_chose_keep_their_verdicts(hardware_settings, open_viewer, scene):
    app = open_viewer(scene, camera=scene.lens)
    app.press("f", "f7", "o")
    proxies = app.observer.proxies
    assert 1 in app.viewer.frame.casters.drawn
    assert proxies.marks[proxies.objects == 1].tolist() == [fc.Outcome.OUTSIDE]


def test_shadows_that_are_compiling_say_so_once_and_start_when_ready(open_viewer, yard):
    app = open_viewer(yard)
    warming = app.start_compiling()
    app.press("f7")
    assert app.viewer.frame.casters is None and "compiled" in app.state.notices[-1].text
    app.state.say("Something else.")
    app.press("f")
    frozen, notice = app.viewer.frame, app.state.notices[-1].text
    app.run()
    assert app.viewer.frame is frozen and "compiled" not in notice
    warming.done = True
    app.run()
    assert app.viewer.frame.casters is not None
