"""Field, trio and terrain are what the documentation says they are."""

import numpy as np
import pytest

import frustumcull as fc
from frustumcull import scenes

ASPECT = 16 / 9


def verdicts(scene, seconds):
    return scene.camera_at(seconds).frustum(ASPECT).classify_spheres(scene.centers, scene.radii)


def test_field_is_the_benchmark_workload():
    field = scenes.build("field")
    (sphere,) = field.meshes[0].parts
    assert (len(field), len(sphere.triangles), len(sphere.positions)) == (100_000, 80, 42)
    assert np.linalg.norm(sphere.positions, axis=1) == pytest.approx(1)
    assert (np.linalg.det(sphere.positions[sphere.triangles]) > 0).all()

    views = field.tour.sample_times(16)
    assert sum(np.count_nonzero(verdicts(field, time)) for time in views) == 137_028
    frustums = [field.camera_at(time).frustum(ASPECT) for time in views]
    true_radii = field.matrices[:, 0, 0]
    seen = [frustum.classify_spheres(field.centers, true_radii) for frustum in frustums]
    assert np.count_nonzero(seen) == 135_559


def test_a_smaller_field_keeps_the_density():
    assert np.abs(scenes.build("field", 12_500).centers).max() == pytest.approx(250, abs=0.1)


def test_trio_opens_with_one_of_each_verdict():
    trio = scenes.build("trio")
    named = dict(zip(map(trio.name_of, range(4)), verdicts(trio, 0), strict=True))
    assert trio.observed
    assert named == {
        "ground": fc.Verdict.PARTIAL,
        "ring": fc.Verdict.INSIDE,
        "ball": fc.Verdict.PARTIAL,
        "cone": fc.Verdict.OUTSIDE,
    }
    ball = trio.meshes[2].parts[0].positions + trio.matrices[2, :, 3]
    inside = (trio.camera_at(0).frustum(ASPECT).signed_distances(ball) >= 0).all(axis=1)
    assert inside.mean() == pytest.approx(0.5, abs=0.03)


def test_trio_tour_takes_each_object_in_and_out():
    trio = scenes.build("trio")
    history = np.array([verdicts(trio, time) for time in trio.tour.sample_times(49)])
    assert all({fc.Verdict.OUTSIDE, fc.Verdict.PARTIAL} <= set(each) for each in history.T[1:])


def test_terrain_is_one_large_mesh_under_its_tour():
    terrain = scenes.build("terrain")
    (land,) = terrain.meshes[0].parts
    assert len(terrain) == 1
    assert terrain.triangle_count == pytest.approx(1_000_000, rel=0.01)
    assert (land.normals[:, 1] > 0).all()
    assert 0 <= land.colors.min() <= land.colors.max() <= 1

    side = round(len(land.positions) ** 0.5)
    grid = land.positions.reshape(side, side, 3)
    for time in terrain.tour.sample_times(500):
        x, y, z = terrain.tour.at(time)[0]
        row, column = np.searchsorted(grid[:, 0, 2], z), np.searchsorted(grid[0, :, 0], x)
        assert y > grid[row - 3 : row + 3, column - 3 : column + 3, 1].max() + 50
