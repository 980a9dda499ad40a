"""The viewer's modes, HUD and comparison, and opening files in it."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from frustumcull.demo.cli.tour_pictures import TourPictures
from frustumcull.demo.ui.events import Drop
from frustumcull.demo.viewer.hud import stats
from frustumcull.demo.viewer.state import Guide, Picture
from slimgui import imgui

import frustumcull as fc

WALL, CRATE, POST, BIN, BENCH = range(5)
TRIANGLE = "o sail\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"


def test_the_window_says_what_was_left_out_and_that_nothing_is_left(open_viewer, written):
    Path("wire.obj").write_text("v 0 0 0\nv 1 0 0\nl 1 2\n")
    user = open_viewer(fc.load("wire.obj"))
    assert any("Not drawn: lines" in text for text in written)
    assert any("no triangles" in text for text in written)
    assert not user.told


@pytest.mark.parametrize("key", "lxz")
def test_the_frozen_card_invites_no_flight_that_would_not_show(open_viewer, yard, written, key):
    user = open_viewer(yard)
    user.press("f")
    assert any("Fly out" in text for text in written)
    user.press(key)
    written.clear()
    user.run()
    assert not any("Fly out" in text for text in written)


def test_in_a_small_window_the_inspector_covers_no_card(open_viewer, yard, monkeypatch):
    user, panels, end = open_viewer(yard, (800, 450), fault="center-only"), [], imgui.end
    user.state.picked = BIN
    user.press("tab", "l", "f")
    user.run(3)

    def measured():
        corner = np.array(imgui.get_window_pos())
        panels.append((corner, corner + imgui.get_window_size()))
        end()

    monkeypatch.setattr(imgui, "end", measured)
    user.run()
    assert len(panels) == 6
    for (low, high), (other_low, other_high) in combinations(panels, 2):
        assert (high <= other_low).any() or (other_high <= low).any()


def test_names_stay_text(open_viewer, boxes):
    pictures = set()
    for name in ("a", "a##b", "a###c", "a%s%n", "a\0b", "a\udc80", "a" * 5000):
        scene = boxes([(0, 0, -5)], names=[name])
        scene.name, scene.viewpoints = name, {name: scene.lens}
        user = open_viewer(scene)
        user.state.show_tools, user.state.search = True, "a"
        pictures.add(user.picture()[:40, :150].tobytes())
        user.state.picked, user.state.show_tools = 0, False
        user.press("enter")
    assert len(pictures) == 7


def test_a_mode_that_is_still_compiling_starts_when_it_is_ready(open_viewer, yard):
    user = open_viewer(yard)
    warming = user.start_compiling()
    user.run()
    user.press("7")
    assert user.viewer.frame.mode == "occlusion" and "compiled" in user.state.notices[-1].text
    warming.done = True
    user.run()
    assert user.viewer.frame.mode == "cpu"


def test_a_mode_that_the_driver_lacks_cannot_be_chosen(open_viewer, yard, monkeypatch):
    monkeypatch.setattr(fc, "unavailable_modes", lambda ctx: {"gpu": "OpenGL 4.3"})
    user = open_viewer(yard)
    user.press("tab", "6")
    assert user.state.unavailable == {"gpu": "OpenGL 4.3"}
    assert user.viewer.frame.mode == "occlusion"


def test_the_comparison_times_every_mode_and_trusts_none_that_is_wrong(ctx, open_viewer, yard):
    user = open_viewer(yard, (160, 90), fault="flip-left")
    user.press("b")
    while user.state.comparing is not None:
        user.run()
    result = user.state.benchmark
    assert list(result.samples) == fc.available_modes(ctx)
    drawn = [result.summary(mode)["objects_drawn"] for mode in ("off", "tree", "occlusion")]
    assert drawn == [5, 4, 3]
    assert [mode for mode in result.samples if result.speedup(mode) is None] == ["sphere"]
    assert result.speedup("off") == 1
    user.press("b")
    assert not user.state.benchmark
    user.press("b", "escape")
    assert user.state.comparing is None and not user.state.benchmark


def test_the_hud_does_not_wait_for_decisions_between_refreshes(open_viewer, yard, monkeypatch):
    user, asked = open_viewer(yard), []
    counts = user.viewer.frame.counts
    monkeypatch.setattr(fc.Frame, "recent_counts", counts)
    decisions = fc.Frame.decisions.fget
    monkeypatch.setattr(fc.Frame, "decisions", property(lambda f: asked.append(f) or decisions(f)))
    user.run(8)
    assert len(set(asked)) == 2


@pytest.mark.parametrize("how", ["screenshot", "freeze", "render"])
def test_a_picture_that_stays_shows_its_own_frames_counts(ctx, open_viewer, yard, monkeypatch, how):
    user, shown = open_viewer(yard), []
    monkeypatch.setattr(fc.Frame, "recent_counts", replace(user.viewer.frame.counts, occluded=0))
    monkeypatch.setattr(stats, "_totals", lambda counts, **_: shown.append(counts))
    if how == "screenshot":
        user.picture()
    elif how == "freeze":
        user.press("f")
    else:
        with fc.Renderer(ctx, yard) as renderer:
            renderer.own(TourPictures(renderer, user.size, overlay=True)).take(0)
    assert shown[-1].occluded == 1


def test_a_dropped_file_opens_in_the_same_mode(open_viewer, yard):
    user = open_viewer(yard, mode="tree")
    user.state.picked = BENCH
    Path("boat.obj").write_text(TRIANGLE)
    user.send(Drop((Path("boat.obj"),)))
    user.run()
    assert user.viewer.scene.names == ["sail"] and user.viewer.frame.counts.drawn == 1
    assert (user.state.mode, user.state.picked, user.state.touring) == ("tree", None, True)


@pytest.mark.parametrize("name", ["bad.obj", "missing.glb", "model.fbx"])
def test_a_failed_drop_leaves_everything_as_it_was(open_viewer, yard, name):
    user = open_viewer(yard)
    user.state.picked = POST
    before = user.bare_picture()
    Path("bad.obj").write_text("v 0 0 0\nf 1 2 3\n")
    Path("model.fbx").write_text("?")
    user.send(Drop((Path(name),)))
    user.run()
    assert user.viewer.scene is yard and np.array_equal(user.picture(), before)
    assert name in user.state.notices[-1].text and user.state.notices[-1].bad


def test_resizing_switching_and_opening_leak_nothing(ctx, alive, open_viewer, yard):
    user, after_each = open_viewer(yard, (160, 90)), []
    Path("boat.obj").write_text(TRIANGLE)
    for _ in range(2):
        user.send(Drop((Path("boat.obj"),)))
        user.run()
        user.state.picked, user.state.checking, user.state.guides = 0, True, set(Guide)
        for number, (mode, picture) in enumerate(
            zip(fc.available_modes(ctx), Picture, strict=False)
        ):
            user.state.mode, user.state.picture, user.state.observed = mode, picture, number % 2 > 0
            user.viewer.picture((150 - number, 90))
        after_each.append(alive())
    assert after_each[0] == after_each[1]
    user.release()
    assert alive() == 0


@pytest.mark.parametrize("key", ["b", "l"])
def test_a_scene_with_no_triangles_gets_no_verdict(open_viewer, key):
    user = open_viewer(fc.Scene([], [], np.empty((0, 4, 4)), vectors="column"))
    user.press(key)
    assert "nothing to draw" in user.state.notices[-1].text
    assert (user.state.comparing, user.state.benchmark, user.viewer.diagnostics.check) == (
        None,
    ) * 3


def test_the_hud_shows_the_frames_cost_apart_from_the_wait(open_viewer, yard, monkeypatch):
    user, shown = open_viewer(yard), []
    user.viewer._window = SimpleNamespace(scale=1, timer=SimpleNamespace(cost=0.004))
    user.state.vsync = True
    user.run(60, 0.02)
    monkeypatch.setattr(stats, "flush_right", lambda text, *_, **__: shown.append(text))
    user.run(5, 0.02)
    assert [shown[0], *shown[-2:]] == ["50 fps", stats.milliseconds(4), stats.milliseconds(16)]


def test_a_comparison_that_is_stopped_leaks_nothing_and_leaves_a_freeze_whole(
    alive, open_viewer, yard
):
    user, after_each = open_viewer(yard, (160, 90)), []
    user.press("f")
    before = user.bare_picture()
    for _ in range(2):
        user.press("b", "escape")
        after_each.append(alive())
    assert after_each[0] == after_each[1]
    assert np.array_equal(user.picture(), before)
