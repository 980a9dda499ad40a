import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyrr import Matrix44, matrix44

from frustumcull import PLANE_NAMES, Frustum, InputError, Verdict

OUTSIDE, PARTIAL, INSIDE = Verdict
seeds = st.integers(0, 2**32)


def lens(third_row, dtype=np.float64):
    """Fov 90 and aspect 1, for column vectors."""
    return np.array([(1, 0, 0, 0), (0, 1, 0, 0), third_row, (0, 0, -1, 0)], dtype)


def perspective(near, far, dtype=np.float64):
    return lens((0, 0, (far + near) / (near - far), 2 * far * near / (near - far)), dtype)


VIEW = Frustum.from_matrix(perspective(1, 100), vectors="column")

PROJECTIONS = {
    "perspective": (perspective(1, 100), "-1..1"),
    "off-centre": (
        matrix44.create_perspective_projection_from_bounds(1, 3, -2, 1, 2, 90).T,
        "-1..1",
    ),
    "orthographic": (matrix44.create_orthogonal_projection(-9, 40, -30, 20, -5, 60).T, "-1..1"),
    "infinite": (lens((0, 0, -1, -2)), "-1..1"),
    "zero to one": (lens((0, 0, -100 / 99, -100 / 99)), "0..1"),
    "reversed": (lens((0, 0, 1 / 99, 100 / 99)), "1..0"),
    "reversed infinite": (lens((0, 0, 0, 1)), "1..0"),
}


def random_view(rng):
    return matrix44.create_look_at(*rng.uniform(-20, 20, (2, 3)), (0.0, 1.0, 0.0)).T


def test_planes_are_in_order_with_unit_inward_normals():
    s = 0.5**0.5
    expected = [(0, 0, -1, -1), (0, 0, 1, 100), (s, 0, -s, 0), (-s, 0, -s, 0)]
    expected += [(0, -s, -s, 0), (0, s, -s, 0)]
    np.testing.assert_allclose(VIEW.planes, expected, atol=1e-12)
    np.testing.assert_allclose(Frustum(np.array(expected) * 1e200).planes, expected)
    assert PLANE_NAMES == ("near", "far", "left", "right", "top", "bottom")
    assert not VIEW.planes.flags.writeable


@pytest.mark.parametrize("kind", PROJECTIONS)
@given(seeds)
def test_each_plane_agrees_with_clip_space(kind, seed):
    rng = np.random.default_rng(seed)
    projection, depth = PROJECTIONS[kind]
    matrix = projection @ random_view(rng) * rng.choice([1e-100, 1, 1e100])
    points = rng.uniform(-100, 100, (500, 3))
    x, y, z, w = matrix @ np.vstack([points.T, np.ones(len(points))])
    ends = {"-1..1": (z >= -w, z <= w), "0..1": (z >= 0, z <= w), "1..0": (z <= w, z >= 0)}
    inside = np.column_stack([*ends[depth], x >= -w, x <= w, y <= w, y >= -w])
    frustum = Frustum.from_matrix(matrix, vectors="column", depth=depth)
    assert np.array_equal(frustum.signed_distances(points) >= 0, inside)
    verdicts = frustum.classify_spheres(points, np.zeros(len(points)))
    assert np.array_equal(verdicts, inside.all(axis=1) * INSIDE)
    by_rows = Frustum.from_matrix(Matrix44(matrix.T), vectors="row", depth=depth)
    assert np.array_equal(by_rows.planes, frustum.planes)


@given(seeds)
def test_spheres_and_boxes_match_the_reference(seed):
    rng = np.random.default_rng(seed)
    frustum = Frustum.from_matrix(perspective(1, 100) @ random_view(rng), vectors="column")
    centers, halves = rng.uniform(-100, 100, (300, 3)), rng.uniform(0, 20, (300, 3))
    radii = halves[:, 0]
    nearest = frustum.signed_distances(centers).min(axis=1)
    expected = np.select([nearest < -radii, nearest >= radii], [OUTSIDE, INSIDE], PARTIAL)
    assert np.array_equal(frustum.classify_spheres(centers, radii), expected)

    corners = centers[:, None] + halves[:, None] * list(itertools.product((-1, 1), repeat=3))
    out = frustum.signed_distances(corners) < 0
    cases = [out.all(axis=1).any(axis=1), ~out.any(axis=(1, 2))]
    expected = np.select(cases, [OUTSIDE, INSIDE], PARTIAL)
    assert np.array_equal(frustum.classify_boxes(centers - halves, centers + halves), expected)


@given(seeds, st.sampled_from([1, 0.1, 0.01]), st.sampled_from([5, 100, 1e4]))
def test_the_corners_of_the_view_are_visible(seed, near, far):
    rng = np.random.default_rng(seed)
    view = random_view(rng)
    local = [(x * z, y * z, -z) for z in (near, far) for x in (-1, 1) for y in (-1, 1)]
    corners = (local - view[:3, 3]) @ view[:3, :3]
    frustum = Frustum.from_matrix(perspective(near, far) @ view, vectors="column")
    for shift in np.outer([0, 1, 1e9], rng.normal(size=3)):
        moved, points = frustum.translated(shift), corners + shift
        assert (moved.classify_spheres(points, np.zeros(8)) == INSIDE).all()
        assert moved.classify_boxes(points, points).all()


@pytest.mark.parametrize(
    ("matrix", "depth", "center", "radius", "verdict", "plane"),
    [
        (perspective(1, 100), "-1..1", (12, 0, -10), 1.7, PARTIAL, None),
        (perspective(1, 100), "-1..1", (0, 0, -120), 1, OUTSIDE, "far"),
        (perspective(1, 100), "-1..1", (0, 0, -101), 1, PARTIAL, None),
        (perspective(1, 100), "-1..1", (0, 0, -101.000001), 1, OUTSIDE, "far"),
        (perspective(1, 100), "-1..1", (0, 0, -2), 1, INSIDE, None),
        (perspective(1, 100), "-1..1", (20, 90, -10), 1, OUTSIDE, "right"),
        (perspective(1, 100), "-1..1", (0, 0, 0.5), 2, PARTIAL, None),
        (lens((0, 0, -100 / 99, -100 / 99)), "0..1", (0, 0, -0.75), 0.1, OUTSIDE, "near"),
        (lens((0, 0, -1, -2)), "-1..1", (0, 0, -1e6), 1, INSIDE, None),
        (perspective(0.01, 1e6, np.float32), "-1..1", (0, 0, -1e6), 1, INSIDE, None),
    ],
)
def test_known_spheres(matrix, depth, center, radius, verdict, plane):
    frustum = Frustum.from_matrix(matrix, vectors="column", depth=depth)
    explanation = frustum.explain(center, radius)
    assert explanation.verdict is verdict
    assert explanation.plane == plane
    assert explanation.distances.tolist() == frustum.signed_distances(center).tolist()
    assert frustum.classify_spheres([center], [radius]).tolist() == [verdict]


def test_a_box_larger_than_the_view_is_visible():
    assert VIEW.classify_boxes([(-500, -2, -500)], [(500, -2, 500)]).tolist() == [PARTIAL]


def test_an_infinite_far_plane_survives_every_constructor():
    frustum = Frustum.from_matrix(lens((0, 0, -1, -2)), vectors="column")
    for copy in (frustum, Frustum(frustum.planes), frustum.translated((1, 2, 3))):
        assert copy.planes[1].tolist() == [0, 0, 0, np.inf]
        assert copy.classify_boxes([(0, 0, -1e30)], [(1, 1, -9)]).tolist() == [INSIDE]


@pytest.mark.parametrize("shape", [(3,), (0, 3), (4, 3), (2, 0, 3), (2, 5, 3)])
def test_signed_distances_keep_the_leading_shape(shape):
    assert VIEW.signed_distances(np.zeros(shape, np.int8)).shape == (*shape[:-1], 6)


def test_empty_lists():
    assert VIEW.classify_spheres([], []).shape == VIEW.classify_boxes([], []).shape == (0,)
    assert VIEW.signed_distances([]).shape == (0, 6)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.eye(3), "shape"),
        (np.full((4, 4), np.nan), "finite"),
        (np.zeros((4, 4)), "no volume"),
        (np.ones((4, 4)), "no volume"),
        (np.arange(16).reshape(4, 4) / 7, "no volume"),
        (np.diag([1, 1, 0, 1]), "no volume"),
        (lens((0, 0, -1, 0)), "no volume"),
        (-np.eye(4), "no volume"),
        (-PROJECTIONS["orthographic"][0], "no volume"),
    ],
)
def test_bad_matrices(matrix, message):
    with pytest.raises(InputError, match=message):
        Frustum.from_matrix(matrix, vectors="column")


@given(seeds)
def test_any_singular_matrix_is_refused(seed):
    rng = np.random.default_rng(seed)
    flatten = random_view(rng) @ np.diag([1, 0, 1, 1]) @ random_view(rng)
    with pytest.raises(InputError, match="no volume"):
        Frustum.from_matrix(perspective(1, 100) @ flatten, vectors="column")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Frustum.from_matrix(np.eye(4), vectors="rows"), "vectors"),
        (lambda: Frustum.from_matrix(np.eye(4), vectors="row", depth="0..2"), "depth"),
        (lambda: Frustum(np.ones((6, 3))), "shape"),
        (lambda: Frustum([(1, 0, 0, 1)] * 5 + [(1, 0)]), "regular"),
        (lambda: Frustum(np.zeros((6, 4))), "near plane"),
        (lambda: Frustum([(1, 0, 0, np.nan)] * 6), "finite"),
        (lambda: Frustum([(1, 0, 0, -np.inf)] * 6), "finite"),
        (lambda: Frustum([(1e-300, 0, 0, -1e300)] * 6), "near plane"),
        (lambda: VIEW.signed_distances([1, 2]), "shape"),
        (lambda: VIEW.signed_distances([(1, 2, 3), (1, 2)]), "regular"),
        (lambda: VIEW.classify_spheres([(0, 0, 0)], [-1]), "negative"),
        (lambda: VIEW.classify_spheres([(0, 0, 0)], [1, 1]), "shape"),
        (lambda: VIEW.classify_boxes([(0, 1, 0)], [(0, 0, 0)]), "at most"),
        (lambda: VIEW.explain((0, 0, np.nan), 1), "finite"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call()
