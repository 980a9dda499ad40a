"""Picking an object by a click or a search, and inspecting it."""

from frustumcull.demo.ui import palette
from frustumcull.demo.ui.events import Button, Key, Typed
from frustumcull.demo.viewer.state import Picture

import frustumcull as fc

WALL, CRATE, POST, BIN, BENCH = range(5)


def strokes(text):
    names = {"/": "slash", "\r": "enter"}
    for sign in text:
        name = names.get(sign, sign)
        yield from (Key(name), Typed(sign), Key(name, False))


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


def test_typing_faster_than_the_frames_loses_nothing(open_viewer, yard):
    user = open_viewer(yard)
    user.burst(*strokes("/crate\rv"))
    assert (user.state.search, user.state.picked) == ("crate", CRATE)
    assert (user.state.mode, user.state.picture) == ("occlusion", Picture.VERDICTS)


def test_typing_straight_after_a_click_on_the_search_box_gives_no_commands(
    open_viewer, yard, controls
):
    user = open_viewer(yard, (800, 450))
    user.press("tab")
    user.run(3)
    box = controls["search"]
    user.burst(Button("left", True, *box), Button("left", False, *box), *strokes("cra"))
    assert (user.state.search, user.state.mode) == ("cra", "occlusion")


def test_what_a_frozen_frame_dropped_can_be_picked_by_its_outline(open_viewer, yard):
    user = open_viewer(yard)
    user.press("f", "u", "i")
    user.state.camera = user.state.camera.moved((-8, 25, 15), (-8, 0, -10))
    for index in (BIN, CRATE, WALL):
        user.run()
        user.click_on(yard.centers[index], user.viewer.diagnostics.view)
        assert user.state.picked == index


def test_the_observer_picks_the_near_face_of_a_mirrored_object(open_viewer, boxes):
    distances = []
    for mirror in (1, -1):
        user = open_viewer(boxes([(0, 0, -10)], [(4 * mirror, 4, 4)]))
        user.press("o")
        observer = user.observer
        place = observer.view.project([(0, 0, -10)])[0] / observer.view.size
        distances.append(observer.pick(*place).distance)
    assert abs(distances[1] / distances[0] - 1) < 1e-6


def test_the_table_of_costs_sorts_and_picks(open_viewer, yard, controls):
    [part] = yard.meshes[0].parts
    place = fc.transforms([(2, 0, -6)])
    [pair] = yard.add(fc.Mesh([part, part]), place, vectors="column", names=["urns"])
    user = open_viewer(yard, (960, 540))
    user.press("tab")
    table = user.viewer._opened.overlay.hud._tools.costs

    def rows_after_clicking(label):
        user.run(4)
        user.click(*controls[label])
        user.run(4)
        return [(yard.name_of(index), *costs) for index, *costs in zip(*table.costs, strict=True)]

    rows = rows_after_clicking("Costs of this view")
    assert (
        rows[0] == ("urns", 24, 2)
        and sum(row[1] for row in rows) == user.viewer.frame.counts.triangles_drawn
    )
    assert [row[0] for row in rows_after_clicking("object")] == ["bench", "post", "urns", "wall"]
    assert rows_after_clicking("object")[0][0] == "wall"
    rows_after_clicking(str(pair))
    assert user.state.picked == pair
