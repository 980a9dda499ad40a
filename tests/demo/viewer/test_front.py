"""What a newcomer meets: the first keys, the tools' front, the comparison and the inspector."""

import numpy as np
import pytest
from frustumcull.demo.viewer import actions
from frustumcull.demo.viewer.hud import stats, tools, widgets
from frustumcull.demo.viewer.hud.layout import MARGIN, PANEL_WIDTH
from frustumcull.demo.viewer.hud.tooltips import TOOLTIPS
from frustumcull.demo.viewer.keys import ACTIONS, FIRST_KEYS
from frustumcull.demo.viewer.state import Guide
from slimgui import imgui

import frustumcull as fc

SMALL = (960, 540)
FOLDS = ["Costs of this view", "All modes, and checks", "Inside the culler", "Camera"]
FOLDS += ["Break it on purpose"]


def click(user, controls, label):
    user.run(4)
    user.click(*controls[label])
    user.run(4)


@pytest.fixture
def counts(monkeypatch):
    """The text that the panel of counts has shown since."""
    texts = []
    for name in ("write", "flush_right"):
        real = getattr(stats, name)
        record = lambda text, *a, real=real, **k: (texts.append(text), real(text, *a, **k))  # noqa: E731
        monkeypatch.setattr(stats, name, record)
    return texts


def test_h_shows_a_few_keys_and_then_all(open_viewer, yard, controls):
    user, seen = open_viewer(yard, SMALL), []
    for _ in range(4):
        user.press("h")
        seen.append(user.state.show_keys and ("all" if user.state.all_keys else "first"))
    assert seen == ["first", "all", False, "first"]
    click(user, controls, "all keys")
    assert user.state.all_keys and len(FIRST_KEYS) == 10
    assert {key.label.lower() for key in FIRST_KEYS if key.label in [*"TCFO", "Tab"]} <= set(
        ACTIONS
    )


def test_the_tools_lead_with_three_choices_and_the_counts_compare_them(
    open_viewer, yard, controls, counts
):
    user = open_viewer(yard, SMALL)
    user.press("tab")
    for label, mode, triangles in (("frustum", "tree", 48), ("no culling", "off", 60)):
        before = user.state.mode, user.viewer.frame.counts.triangles_drawn
        click(user, controls, label)
        counts.clear()
        user.run()
        assert user.state.mode == mode and "drawn" in counts
        for when, (name, number) in (("now", (mode, triangles)), ("before", before)):
            row = counts.index(f"{when}: {name}")
            assert counts[row + 1] == f"{number} tris" and counts[row + 2].endswith(" ms")
    assert not controls.keys() & {*fc.MODES, *fc.FAULTS, "overdraw"}


def test_every_control_has_one_sentence_and_every_fold_fits_a_small_window(
    open_viewer, yard, controls, monkeypatch
):
    explained, overflows, end = set(), {}, imgui.end

    def begin_item_tooltip():
        middle = np.mean([imgui.get_item_rect_min(), imgui.get_item_rect_max()], axis=0)
        explained.add(tuple(middle.tolist()))

    def ending():
        overflows[imgui.get_window_pos()] = imgui.get_scroll_max_y()
        end()

    monkeypatch.setattr(imgui, "begin_item_tooltip", begin_item_tooltip)
    monkeypatch.setattr(imgui, "end", ending)
    user = open_viewer(yard, SMALL)
    user.state.guides.add(Guide.HIERARCHY)
    user.press("c", "tab")
    actions.pick(user.state, 1)
    for name in FOLDS[::-1]:
        click(user, controls, name)
        overflows.clear()
        user.run()
        assert user.viewer._opened.overlay.hud._tools.opened == name
        assert len(overflows) >= 3 and not any(overflows.values())
    assert len(controls) > 45 and set(map(tuple, controls.values())) <= explained
    assert all(text.endswith(".") and ". " not in text for text in TOOLTIPS.values())
    assert set(tools._KINDS) <= set(controls)


@pytest.mark.parametrize("walled_in", [False, True])
def test_the_inspector_never_covers_what_was_flown_to(open_viewer, boxes, controls, walled_in):
    scene = boxes([(0, 0, -9), (0, 0, -9 if walled_in else 30)], [(6, 1, 1), (7, 3, 3)])
    user = open_viewer(scene, SMALL)
    actions.pick(user.state, 0)
    user.press("f2")
    user.run(12)
    controls.clear()
    user.run()
    corners = user.viewer.frame.view.project(scene.contents.box_corners(np.zeros(1, np.int32))[0])
    assert (corners[:, 0].max() > SMALL[0] - MARGIN - PANEL_WIDTH) == walled_in
    assert ("Bounds and planes" in controls) != walled_in
    if walled_in:
        click(user, controls, "more")
        assert "Bounds and planes" in controls


def test_long_names_keep_both_ends(open_viewer, yard):
    user = open_viewer(yard)
    names = [f"floor_{n}_{'curtain_' * 30}0{m}" for n in range(2) for m in range(2)]
    with user.gui.frame(user.framebuffer):
        shown = {widgets.fitted(name, 200) for name in names}
        assert len(shown) == 4 and all(imgui.calc_text_size(text)[0] <= 200 for text in shown)


def test_the_observer_fades_a_ground_that_is_far_wider_than_the_level(open_viewer, boxes):
    places = [(0, -2, 0), *((x, 0, -9) for x in range(-6, 7, 2))]
    user = open_viewer(boxes(places, [(900, 0.1, 900), *[(1, 1, 1)] * 7]))
    proxies = user.observer.proxies
    assert proxies.objects[proxies.floors].tolist() == [0]
