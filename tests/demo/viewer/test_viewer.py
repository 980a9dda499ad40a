import json
import shlex
from contextlib import nullcontext
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from frustumcull.demo.cli.main import main
from frustumcull.demo.cli.tour_pictures import TourPictures
from frustumcull.demo.ui import palette
from frustumcull.demo.ui.events import Button, Drop, Key, Typed
from frustumcull.demo.viewer import actions
from frustumcull.demo.viewer.export import Recording
from frustumcull.demo.viewer.hud import stats
from frustumcull.demo.viewer.state import Guide, Picture
from PIL import Image
from slimgui import imgui

import frustumcull as fc
from frustumcull import scenes
from frustumcull.render import driver

WALL, CRATE, POST, BIN, BENCH = range(5)
TRIANGLE = "o sail\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"


def magenta(picture):
    return np.count_nonzero((picture == (255, 0, 255)).all(axis=2))


def test_a_click_picks_what_is_under_it_and_the_sky_lets_go(open_viewer, yard):
    user = open_viewer(yard)
    user.click_on(yard.centers[POST], user.viewer.frame.view)
    assert user.viewer.diagnostics.report.name == "post"
    user.click(180, 200)
    assert user.state.picked is None and user.viewer.diagnostics.report is None


def test_a_click_on_a_panel_picks_nothing(open_viewer, yard):
    user = open_viewer(yard)
    user.state.picked = POST
    user.click(30, 30)
    assert user.state.picked == POST


def test_the_inspector_follows_the_mode_and_names_what_hides_an_object(open_viewer, yard):
    user = open_viewer(yard)
    user.state.picked = CRATE
    user.run(2)
    report = user.viewer.diagnostics.report
    assert (report.outcome, report.occluders) == (fc.Outcome.OCCLUDED, ("wall",))
    user.press("3")
    assert user.viewer.diagnostics.report.outcome is fc.Outcome.INSIDE


def test_the_failing_plane_lights_up_in_the_observer(open_viewer, yard, hued):
    user = open_viewer(yard)
    user.press("o")
    plain = hued(user.bare_picture(), palette.PICKED).sum()
    user.state.picked = BIN
    assert hued(user.bare_picture(), palette.PICKED).sum() > plain + 50
    assert user.viewer.diagnostics.report.plane == "left"


def test_searching_picks_by_name_and_the_letters_are_no_commands(open_viewer, yard):
    user = open_viewer(yard)
    user.press("slash")
    for letter in "CRA":
        user.send(Key(letter.lower()), Typed(letter), Key(letter.lower(), False))
    user.press("enter")
    assert (user.state.picked, user.state.mode) == (CRATE, "occlusion")
    assert user.state.recorded_seconds is None


def strokes(text):
    names = {"/": "slash", "\r": "enter"}
    for sign in text:
        name = names.get(sign, sign)
        yield from (Key(name), Typed(sign), Key(name, False))


def test_typing_faster_than_the_frames_loses_nothing(open_viewer, yard):
    user = open_viewer(yard)
    user.burst(*strokes("/crate\rv"))
    assert (user.state.search, user.state.picked) == ("crate", CRATE)
    assert (user.state.mode, user.state.picture) == ("occlusion", Picture.VERDICTS)


def test_typing_straight_after_a_click_on_the_search_box_gives_no_commands(open_viewer, yard):
    user = open_viewer(yard, (800, 450))
    user.press("tab")
    user.burst(Button("left", True, 100, 30), Button("left", False, 100, 30), *strokes("cra"))
    assert (user.state.search, user.state.mode) == ("cra", "occlusion")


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
    assert len(panels) == 5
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
    warming = user.viewer._warming = SimpleNamespace(done=False)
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


@pytest.mark.parametrize("mode", ["tree", "occlusion", "gpu"])
def test_from_outside_a_frozen_frame_only_what_it_kept_is_there(ctx, open_viewer, yard, mode):
    if mode not in fc.available_modes(ctx):
        pytest.skip("this driver has no compute shaders")
    user = open_viewer(yard, mode=mode)
    user.press("f")
    user.state.camera = user.state.camera.moved((12, 2, -18), yard.centers[CRATE])
    middle = user.bare_picture()[106:118, 194:206]
    assert user.viewer.frame.camera == yard.camera_at(0)
    user.press("c")
    assert (user.bare_picture()[106:118, 194:206] == middle).all() == (mode == "tree")


def test_what_a_frozen_frame_dropped_can_be_picked_by_its_outline(open_viewer, yard):
    user = open_viewer(yard)
    user.press("f", "u", "i")
    user.state.camera = user.state.camera.moved((-8, 25, 15), (-8, 0, -10))
    for index in (BIN, CRATE, WALL):
        user.run()
        user.click_on(yard.centers[index], user.viewer.diagnostics.view)
        assert user.state.picked == index


def test_verdict_colours_in_the_main_view(open_viewer, yard, hued):
    user = open_viewer(yard)
    user.press("v")
    picture = user.bare_picture()
    assert np.ptp(picture[112, 200]) > 60 and picture[112, 200].argmax() == 2
    assert picture[112, 3].argmax() == 1


@pytest.mark.parametrize("guide", list(Guide))
def test_each_guide_draws_in_the_observer_and_from_outside_a_freeze(open_viewer, yard, guide):
    user = open_viewer(yard)
    user.state.shadows = guide is Guide.CASCADES
    user.press("f")
    user.state.camera = user.state.camera.moved((5, 20, 20), (0, 0, -10))
    for user.state.observed in (False, True):
        user.state.guides = set()
        without = user.bare_picture()
        user.state.guides = {guide}
        assert (user.bare_picture() != without).any(axis=2).sum() > 50


def test_cutting_at_clusters_keeps_the_triangles_and_splits_no_cluster(ctx):
    def triangles(ranges):
        return [t for a, n in ranges[:, [fc.Range.FIRST, fc.Range.COUNT]] for t in range(a, a + n)]

    scene = scenes.build("trio")
    with fc.Renderer(ctx, scene, mode="triangle") as renderer:
        ranges = renderer.draw(scene.camera_at(0), (160, 90)).decisions.ranges
        pieces, _ = scene.cull_data.split_at_clusters(ranges)
        nodes = scene.cull_data.geometry.nodes
    assert triangles(pieces) == triangles(ranges)
    starts = np.sort(nodes[nodes[:, 2] <= fc.CLUSTER_SIZE, 1])
    ends = pieces[:, fc.Range.FIRST], pieces[:, fc.Range.FIRST] + pieces[:, fc.Range.COUNT] - 1
    assert np.array_equal(*(np.searchsorted(starts, end, "right") for end in ends))


def test_only_occlusion_lowers_the_overdraw(open_viewer, yard):
    user, overdraw = open_viewer(yard), {}
    user.press("x")
    for key, mode in zip("135", ("off", "tree", "occlusion"), strict=True):
        user.press(key)
        overdraw[mode] = user.viewer.diagnostics.overdraw
    assert overdraw["off"] == overdraw["tree"] > overdraw["occlusion"] > 0


@pytest.mark.parametrize("height", [None, 12.0])
def test_the_pyramid_gets_coarser_to_a_single_texel(open_viewer, yard, height):
    user = open_viewer(yard, camera=replace(yard.camera_at(0), ortho_height=height))
    user.state.picture, user.state.pyramid_level = Picture.PYRAMID, 0
    fine = user.bare_picture()
    assert fine[112, 200].sum() > fine[5, 200].sum() + 300
    assert user.viewer.diagnostics.pyramid.nearest == pytest.approx(9.3, abs=0.4)
    user.state.pyramid_level = 99
    assert not np.ptp(user.bare_picture(), axis=(0, 1)).any()
    assert user.viewer.diagnostics.pyramid.size == (1, 1)
    user.press("3")
    assert user.viewer.diagnostics.pyramid is None


def test_the_live_check_paints_and_counts_what_a_fault_loses(open_viewer, yard):
    user = open_viewer(yard)
    user.press("l")
    assert magenta(user.bare_picture()) == user.viewer.diagnostics.check.wrong_pixels == 0
    actions.set_fault(user.state, "center-only")
    assert magenta(user.bare_picture()) == user.viewer.diagnostics.check.wrong_pixels > 0
    assert user.viewer.diagnostics.check.names == ["bench"]
    actions.set_fault(user.state, None)
    assert not magenta(user.bare_picture())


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


def test_screenshots_overwrite_nothing(open_viewer, yard):
    user = open_viewer(yard)
    Path("frustumcull-1.png").write_text("mine")
    user.press("p")
    assert Path("frustumcull-1.png").read_text() == "mine"
    with Image.open("frustumcull-2.png") as picture:
        assert picture.size == user.size
    assert user.told == ["Saved frustumcull-2.png"]


def test_a_screenshot_that_cannot_be_saved_says_so(open_viewer, yard, tmp_path, monkeypatch):
    user = open_viewer(yard)
    monkeypatch.setattr(fc, "new_file", lambda *_: nullcontext(tmp_path / "gone/a.png"))
    user.press("p")
    assert user.state.notices[-1].bad and "cannot write" in user.told[-1]


def test_a_recorded_flight_replays_and_is_saved_even_on_quitting(open_viewer, yard):
    user = open_viewer(yard)
    user.press("r", "w", "left", "e")
    flown = user.state.camera
    user.press("r")
    path = fc.CameraPath.load("flight-1.json")
    assert path.at(0)[0] == pytest.approx((0, 0, 0))
    assert np.concatenate(path.at(path.end)) == pytest.approx(flown.eye + flown.target)
    assert "--path flight-1.json" in user.told[-1]
    user.press("r")
    user.release()
    assert len(json.loads(Path("flight-2.json").read_text())["keys"]) > 1


def test_a_fast_frame_rate_does_not_swell_a_recording(yard, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recording = Recording(yard.camera_at(0))
    for frame in range(1, 1001):
        recording.add(yard.camera_at(frame / 500), 1 / 500)
    path = fc.CameraPath.load(recording.save())
    assert 15 < len(path.times) < 25
    assert path.at(1.234)[0] == pytest.approx(yard.camera_at(1.234).eye, abs=1e-6)


@pytest.mark.parametrize("keys", [("4", "a", "up"), ("0", "f", "s")])
def test_the_copied_options_reproduce_the_view(ctx, open_viewer, keys, monkeypatch):
    monkeypatch.setattr("frustumcull.demo.cli.drawing.offscreen", lambda: nullcontext(ctx))
    # The command always smooths edges, which the viewer leaves to a GPU.
    monkeypatch.setattr(driver, "SOFTWARE", replace(driver.SOFTWARE, antialias=True))
    user = open_viewer(scenes.build("trio"), time=2.5)
    user.press("o", *keys)
    user.send(Key("ctrl"), Key("c"))
    user.state.camera, user.state.frozen = user.state.culling_camera, None
    seen = user.bare_picture()
    arguments = ["render", "trio", "--no-overlay", "-o", "again.png", *shlex.split(user.told[-1])]
    assert main(arguments) == 0
    with Image.open("again.png") as again:
        assert np.array_equal(again, seen)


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
    user.run(1, 0.02)
    assert [shown[0], *shown[-2:]] == ["50 fps", stats.milliseconds(4), stats.milliseconds(16)]


def test_the_copied_options_leave_out_a_plane_until_it_is_fixed(open_viewer):
    Path("boat.obj").write_text(TRIANGLE)
    user = open_viewer(fc.load("boat.obj"))
    user.send(Key("ctrl"), Key("c"))
    assert "--fov" in user.told[-1] and not {"--near", "--far"} & set(user.told[-1].split())
    actions.set_far(user.state, user.viewer.scene, 50.0)
    user.send(Key("c"))
    assert "--far 50 " in user.told[-1] and "--near" not in user.told[-1]


def test_flying_out_of_a_frozen_frame_of_a_file_shows_the_whole_frustum(open_viewer):
    Path("boat.obj").write_text(TRIANGLE)
    user = open_viewer(fc.load("boat.obj"))
    user.press("f")
    frame = user.viewer.frame
    points = np.vstack([frame.camera.corners(frame.view.aspect), frame.camera.eye])
    middle = points.mean(axis=0)
    for direction in (*np.eye(3), *-np.eye(3)):
        user.state.camera = user.state.camera.moved(middle + 3 * frame.view.far * direction, middle)
        user.run()
        assert user.viewer.frame.camera == frame.camera
        assert user.viewer.diagnostics.view.frustum.signed_distances(points).min() > 0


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
