"""The frozen frame, verdict colours, guides, heat maps and the live check."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from frustumcull.demo.viewer import actions
from frustumcull.demo.viewer.state import Guide, Picture

import frustumcull as fc
from frustumcull import scenes

WALL, CRATE, POST, BIN, BENCH = range(5)
TRIANGLE = "o sail\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"


def magenta(picture):
    return np.count_nonzero((picture == (255, 0, 255)).all(axis=2))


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
