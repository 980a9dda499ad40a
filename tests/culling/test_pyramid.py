import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from frustumcull.culling.pyramid import FARTHEST, boxes_visible, empty_pyramid, level, reduce


def visible(depth, mins, maxs):
    """Boxes given in pixels and depth, against a (rows, columns) picture of depths from 0 to 1."""
    pyramid = empty_pyramid(depth.shape[1], depth.shape[0], 0)
    level(pyramid, 0)[:] = depth * FARTHEST
    reduce(pyramid)
    return boxes_visible(
        pyramid, np.eye(4), np.zeros(3), np.array(mins, float), np.array(maxs, float)
    )


@given(st.integers(1, 70), st.integers(1, 70), st.integers(0, 2**32))
def test_a_box_shows_exactly_when_some_pixel_under_it_is_farther(width, height, seed):
    rng = np.random.default_rng(seed)
    depth = np.where(rng.random((height, width)) < 3 / (width * height), 0.9, 0.1)
    low, high = np.sort(rng.integers(0, (width, height), (2, 50, 2)), axis=0)
    expected = [
        (depth[a[1] : b[1] + 1, a[0] : b[0] + 1] > 0.5).any()
        for a, b in zip(low, high, strict=True)
    ]
    middle = np.full((50, 1), 0.5)
    assert (
        visible(depth, np.hstack([low, middle]), np.hstack([high + 1, middle])).tolist() == expected
    )


def test_an_offset_footprint_is_covered_whole():
    depth = np.full((8, 8), 0.1)
    depth[4, 4] = 1
    assert visible(depth, [(1, 1, 0.5), (0, 0, 0.5)], [(5, 5, 0.6), (4, 8, 0.6)]).tolist() == [
        True,
        False,
    ]


def test_equal_depth_and_the_near_plane_count_as_visible():
    depth = np.full((4, 4), 0.25)
    assert visible(depth, [(0, 0, 0.25), (0, 0, -1)], [(4, 4, 0.25), (4, 4, 0.9)]).all()
