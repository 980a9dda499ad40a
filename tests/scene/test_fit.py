"""Near and far planes that follow what is in view."""

from dataclasses import replace

import numpy as np
import pytest
import raycast
from props import arrange, cube, random_camera, random_matrices

import frustumcull as fc

AHEAD = fc.Camera((0, 0, 0), (0, 0, -1)).fitting()


def pair():
    mesh = cube()
    return arrange(
        ("a", mesh, (0, 0, -4), 1), ("b", mesh, (0, 0, -70), 1), ("c", mesh, (9, 0, -1), 1)
    )


@pytest.mark.parametrize("origin", [0.0, 3e7])
def test_the_planes_hold_all_that_a_ray_can_hit(origin):
    rng = np.random.default_rng(0)
    matrices = random_matrices(rng, 20, origin)
    scene = fc.Scene([cube(double_sided=True)], [0] * 20, matrices, vectors="column")
    hit = 0
    for _ in range(12):
        camera = scene.fit(random_camera(rng, origin).fitting(), 2)
        depths = np.array([depth for _, _, depth in raycast.hits(scene, camera, (32, 16))])
        depths = depths[np.isfinite(depths)]
        assert ((camera.near < depths) & (depths < camera.far)).all()
        hit += len(depths)
    assert hit > 1000


def test_the_planes_are_round_numbers_close_to_what_is_in_view():
    camera = pair().fit(AHEAD, 1)
    assert (camera.near, camera.far) == (2, 100)
    assert pair().fit(AHEAD, 30).near == 0.2


def test_a_plane_that_is_given_stays():
    scene = pair()
    assert scene.fit(replace(AHEAD, near=10), 1) == replace(AHEAD, near=10, far=100)
    assert scene.fit(replace(AHEAD, far=30), 1) == replace(AHEAD, near=2, far=30)
    assert scene.fit(AHEAD.clipped(near=5000), 1).near == 5000
    assert scene.fit(AHEAD.clipped(far=1e-3), 1).far == 1e-3


def test_the_fit_does_not_depend_on_an_earlier_one():
    scene = pair()
    for target in ((0, 0, 1), (1, 0, 0)):
        later = scene.fit(AHEAD, 1).moved((0, 0, 0), target)
        assert scene.fit(later, 1) == scene.fit(AHEAD.moved((0, 0, 0), target), 1)


def test_the_fit_follows_a_move():
    scene = pair()
    scene.fit(AHEAD, 1)
    scene.move([1], fc.transforms([(0, 0, -700)]), vectors="column")
    assert scene.fit(AHEAD, 1).far == 1000
