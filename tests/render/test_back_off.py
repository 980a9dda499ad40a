"""`occlusion` leaves its tests out while they gain nothing, and takes them up again at once."""

import numpy as np
import pytest
from props import CAMERA, SIZE, exact_frame, sheet

import frustumcull as fc
from frustumcull.visibility.occlusion import Occlusion

TILES = 70 * 70


@pytest.fixture
def tiles():
    """Tiles that all show, and last a wall that is out of view."""
    x, y = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-38, 38, 70)] * 2))
    places = np.vstack([np.stack([x, y, np.full(TILES, -40)], axis=1), (0, 0, 50)])
    return fc.Scene([sheet()], np.zeros(TILES + 1, int), fc.transforms(places), vectors="column")


@pytest.fixture
def tested(monkeypatch):
    """An entry for each frame that made the tests."""
    calls, late_pass = [], Occlusion.late_pass
    monkeypatch.setattr(Occlusion, "late_pass", lambda *given: calls.append(1) or late_pass(*given))
    return calls


def put_wall(scene, x, size):
    scene.move([TILES], fc.transforms([(x, 0, -5)], scale=size), vectors="column")


def test_it_backs_off_and_resumes_a_frame_after_much_is_hidden(renderer_of, tiles, tested):
    renderer = renderer_of(tiles)
    counts = [renderer.draw(CAMERA, SIZE).counts for _ in range(5)]
    assert len(tested) == 1 and {(each.drawn, each.occluded) for each in counts} == {(TILES, 0)}
    put_wall(tiles, -12, 20)
    first, second, third = (renderer.draw(CAMERA, SIZE).counts for _ in range(3))
    assert (first.drawn, first.occluded, first.triangles_drawn) == (TILES + 1, 0, 2 * TILES + 2)
    assert len(tested) == 3 and second.occluded == third.occluded > TILES / 4


def test_a_little_that_is_hidden_is_drawn_and_counted_as_drawn(renderer_of, tiles):
    put_wall(tiles, 0, 1.5)
    frame = exact_frame(renderer_of(tiles))
    assert (frame.counts.drawn, frame.counts.occluded) == (TILES + 1, 0)
    assert len(frame.pixels.contributors()) < TILES - 50


def test_it_keeps_testing_while_much_is_hidden(renderer_of, tiles, tested):
    put_wall(tiles, -12, 20)
    renderer = renderer_of(tiles)
    frames = [renderer.draw(CAMERA, SIZE) for _ in range(5)]
    assert len(tested) == 5 and frames[-1].counts.occluded > TILES / 4
