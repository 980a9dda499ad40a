import threading

import numpy as np
from frustumcull.demo.viewer import actions
from shapes import alone, ring

import frustumcull as fc

CAMERA = fc.Camera((0, 0, 6), (0, 0, 0))


def test_the_window_goes_on_drawing_while_the_levels_are_built(open_viewer, written, monkeypatch):
    scene, go, done = alone(fc.Part(*ring(60, 30))), threading.Event(), threading.Event()
    build = scene.build_levels
    monkeypatch.setattr("frustumcull.measure.detail._FEWEST", 0)
    monkeypatch.setattr("frustumcull.measure.detail._CROWDED", 0.01)
    scene.build_levels = lambda *given: (go.wait(), build(*given), done.set())
    app = open_viewer(scene, camera=CAMERA)
    assert any("F5 turns detail on" in text for text in written)
    exact = app.viewer.frame.counts.triangles_drawn
    app.press("f5")
    assert app.state.building is not None and app.viewer.frame.detail == 0
    go.set()
    done.wait()
    app.click(200 + 23, 112)
    assert app.state.building is None and app.viewer.frame.counts.triangles_drawn < 0.7 * exact
    assert app.viewer.diagnostics.report.level.coarsest > 0

    app.press("backspace", "f6")
    red, _, blue = app.bare_picture()[112, 223].astype(int)
    app.press("f5")
    assert abs(blue - red) > 30 > np.ptp(app.bare_picture()[112, 223])


def test_a_vast_scene_keeps_its_detail(monkeypatch):
    monkeypatch.setattr("frustumcull.measure.detail.MOST_UNCULLED", 10)
    scene = alone(fc.Part(*ring(9, 9)))
    scene.detail = 1
    state = actions.begin(scene, camera=CAMERA)
    actions.switch_detail(state, scene)
    assert state.detail == 1 and "would freeze" in state.notices[-1].text
