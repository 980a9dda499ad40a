"""The viewer inside a level that is one merged mesh."""

from dataclasses import replace

import numpy as np
import pytest
from frustumcull.demo.ui import palette
from frustumcull.demo.ui.events import Button, Motion, Wheel
from frustumcull.demo.viewer import actions
from frustumcull.demo.viewer.hud import search
from frustumcull.demo.viewer.hud.lead import Lead
from frustumcull.demo.viewer.observer import observer as observing
from frustumcull.demo.viewer.observer.proxies import COARSE, SHAPE
from frustumcull.demo.viewer.observer.rooms import RoomTracker

import frustumcull as fc

OUTWARD = np.array([0, 0.8, 0.6])
WALL, CRATE = 0, 1


@pytest.mark.parametrize(
    ("unit", "cells", "form"), [(0.01, 16, SHAPE), (100, 16, SHAPE), (1, 100, COARSE)]
)
def test_the_observer_sees_the_floor_through_the_storey_above(
    open_viewer, house, hued, monkeypatch, unit, cells, form
):
    monkeypatch.setattr(observing, "FULL", observing.FULL._replace(triangles=2048))
    user = open_viewer(house(unit, cells))
    user.press("o")
    picture, observer = user.bare_picture(), user.observer
    assert 1.6 * unit < observer.room.cut < 2.9 * unit and observer.room.reach < 20 * unit
    assert observer.proxies.forms.tolist() == [form]
    x, y = observer.view.project([(0.5 * unit, 0, -5 * unit)])[0].astype(int)
    assert hued(picture[y - 2 : y + 3, x - 2 : x + 3], palette.PARTIAL).any()


def test_a_pick_in_the_observer_explains_a_culled_cluster(open_viewer, house):
    user = open_viewer(house(cells=64))
    user.press("o", "u", "i")
    user.click_on((0.1, 0, -10.2), user.observer.view)
    surface = user.viewer.diagnostics.report.surface
    assert (surface.material, surface.outcome) == ("tiles", fc.Outcome.OCCLUDED)
    assert surface.sentence.endswith("hidden behind the rest of house.")
    user.click_on((-7, 0, -2), user.observer.view)
    surface = user.viewer.diagnostics.report.surface
    assert (surface.outcome, surface.plane) == (fc.Outcome.OUTSIDE, "left")


def test_the_room_changes_by_degrees_but_at_once_at_a_cut(house):
    scene = house()
    tracker, camera = RoomTracker(scene), scene.camera_at(0)
    first = tracker.follow(camera, OUTWARD)
    raised = camera.moved((0, 2.4, 0), (0, 2.4, -1))
    goal = RoomTracker(scene).follow(raised, OUTWARD)
    assert first.reach < tracker.follow(raised, OUTWARD).reach < goal.reach
    upstairs = camera.moved((9, 4.6, 9), (9, 4.6, 0))
    assert tracker.jumped(upstairs)
    assert tracker.follow(upstairs, OUTWARD) == RoomTracker(scene).follow(upstairs, OUTWARD)
    assert tracker.follow(camera.moved((0, 30, 60), (0, 0, 0)), OUTWARD) is None


def test_a_click_highlights_one_part_and_isolating_draws_only_that(open_viewer, house):
    user = open_viewer(house())
    plain = user.bare_picture()
    user.click(200, 112)
    assert user.viewer.diagnostics.selection.name == "brick"
    changed = (user.bare_picture() != plain).any(axis=2)
    assert changed[130, 20] and not changed[215, 20] and not changed[5, 20]
    counts = user.viewer.frame.counts
    user.press("f4")
    changed = (user.bare_picture() != plain).any(axis=2)
    assert changed[215, 20] and not changed[130, 20]
    assert user.viewer.frame.counts.triangles_drawn == counts.triangles_drawn
    user.press("backspace")
    assert np.array_equal(user.bare_picture(), plain)


def test_flying_to_a_hidden_object_ends_in_sight_of_it(open_viewer, yard):
    user = open_viewer(yard)
    user.press("f2")
    assert "Pick something first" in user.state.notices[-1].text
    actions.pick(user.state, CRATE)
    user.press("f2")
    user.run(8)
    assert user.state.visit is None and user.viewer.frame.pixels.pick(200, 112) == CRATE


def test_an_orbit_keeps_to_a_moving_object_until_a_key_flies_on(open_viewer, yard):
    user = open_viewer(yard)
    user.state.show_hud = False
    actions.pick(user.state, WALL)
    user.press("f3")
    user.run(8)
    before = user.state.camera.eye - yard.centers[WALL]
    yard.move([WALL], fc.transforms([(1, 2, -10)], scale=(8, 6, 1)), vectors="column")
    user.send(Button("left", True, 50, 50), Motion(120, 50), Button("left", False, 120, 50))
    user.send(Wheel(1, 50, 50))
    after = user.state.camera.eye - yard.centers[WALL]
    assert user.state.camera.target == pytest.approx((1, 2, -10))
    assert np.linalg.norm(after) == pytest.approx(np.linalg.norm(before) / 1.25)
    assert after[0] < -1
    user.press("w")
    assert not user.state.orbiting


def test_triangles_lead_only_where_objects_mislead(ctx, house, yard):
    for scene, leads in ((house(cells=40), True), (yard, False)):
        with fc.Renderer(ctx, scene) as renderer:
            frame = renderer.settle(scene.camera_at(0), (64, 36))
            assert (Lead().read(frame, live=True).triangles is not None) == leads


def test_a_search_finds_everything_but_reads_and_lists_little_in_a_frame(
    open_viewer, boxes, monkeypatch, controls
):
    scene, rows = boxes(np.arange(40_000)[:, None] * (0, 0, 2.0)), []
    user = open_viewer(scene, (800, 450))
    monkeypatch.setattr(search, "choice", lambda index, *_: rows.append(index))
    box = user.viewer._opened.overlay.hud._tools.search
    user.state.show_tools, user.state.search = True, "obj"
    user.run()
    assert 0 < len(box.matches) < 20_000 and len(rows) < 10
    user.run(5)
    assert box.matches == list(range(40_000))
    x, y = np.add(controls["search"], (0, 60))
    user.send(Motion(x, y), Motion(x, y + 1), Wheel(-30, x, y + 1))
    user.run(2)
    assert rows[-1] > 50


def test_corners_are_darkened_only_in_the_shaded_picture_of_an_interior(open_viewer, yard):
    user = open_viewer(yard)
    renderer = user.viewer._opened.renderer
    assert renderer.outline
    user.press("v")
    assert not renderer.outline
    yard.sky = replace(yard.sky, eye_light=None)
    user.press("v")
    assert not renderer.outline


def test_a_pick_in_the_observer_waits_for_the_rays_while_frames_go_on(open_viewer, yard):
    user = open_viewer(yard)
    user.press("o", "u")
    warming = user.start_compiling()
    user.click_on(yard.centers[WALL], user.observer.view)
    waiting = user.state.picked
    warming.rays_done = True
    user.run()
    assert (waiting, user.state.picked) == (None, WALL)
