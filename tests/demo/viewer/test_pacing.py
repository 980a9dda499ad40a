"""The HUD and the inset follow the frame's clock, but what the user changes shows at once."""

from dataclasses import replace

import numpy as np
import pytest
from frustumcull.demo.ui.events import Button, Motion
from frustumcull.demo.viewer.hud import hud

import frustumcull as fc

STEP = 1 / 60


@pytest.fixture
def counted(monkeypatch):
    """The counts of each layout of the HUD since."""
    show, counts = hud.show_stats, []
    monkeypatch.setattr(
        hud, "show_stats", lambda *given: counts.append(given[3].counts) or show(*given)
    )
    return counts


@pytest.mark.parametrize(("rate", "layouts", "pictures"), [(60, 10, 10), (120, 10, 10), (8, 8, 2)])
def test_refreshes_in_a_second(open_viewer, yard, counted, rate, layouts, pictures):
    user = open_viewer(yard, camera=None)
    user.run(12, 1 / rate)
    counted.clear()
    views = [user.observer.view]
    for _ in range(rate):
        user.run(1, 1 / rate)
        views.append(user.observer.view)
    assert (len(counted), len(set(views)) - 1) == (layouts, pictures)


@pytest.mark.parametrize("mode", ["occlusion", "gpu"])
def test_kept_draws_and_a_spread_inset_give_the_settled_picture(open_viewer, yard, mode):
    user = open_viewer(yard)
    if mode in user.state.unavailable:
        pytest.skip(user.state.unavailable[mode])
    user.state.mode = mode
    user.viewer._note_time = lambda seconds: None
    user.run(20, STEP)
    pictures = []
    for _ in range(6):
        user.run(1, STEP)
        pictures.append(np.frombuffer(user.framebuffer.read(), np.uint8).reshape(225, 400, 3)[::-1])
    # The panel at the left has a time in it.
    assert all(np.array_equal(each[:, 160:], user.picture()[:, 160:]) for each in pictures)
    assert min((each == pictures[0]).mean() for each in pictures) > 0.99


def test_a_change_shows_in_the_next_frame(open_viewer, yard, counted):
    user = open_viewer(yard)
    user.run(8, STEP)
    user.state.mode = "off"
    user.run(1, STEP)
    assert counted[-1].drawn == len(yard) and user.observer.proxies.drawn.all()
    eye = user.observer.view.eye
    user.state.orbit = replace(user.state.orbit, bearing=90)
    user.run(1, STEP)
    assert np.linalg.norm(user.observer.view.eye - eye) > 1


def test_dragging_the_view_does_not_lay_the_hud_out(open_viewer, yard, counted):
    user = open_viewer(yard)
    user.send(Button("left", True, 250, 50), Motion(260, 50))
    user.run(12, STEP)
    counted.clear()
    for x in range(12):
        user.gui.feed(Motion(261 + x, 50))
        user.viewer.handle(Motion(261 + x, 50))
        user.run(1, STEP)
    assert len(counted) == 2


@pytest.mark.parametrize("frames", range(6, 12))
def test_objects_can_come_and_go_during_a_redraw(open_viewer, yard, frames):
    user = open_viewer(yard)
    user.run(frames, STEP)
    yard.remove([1])
    user.run(1, STEP)
    assert 1 not in user.observer.proxies.objects
    mesh = fc.Mesh(fc.Part(np.eye(3), [(0, 1, 2)]))
    [added] = yard.add(mesh, fc.transforms([(0, 0, -5)]), vectors="column")
    user.run(1, STEP)
    assert added in user.observer.proxies.objects
