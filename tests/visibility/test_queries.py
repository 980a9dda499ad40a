"""Occlusion queries agree with casting a ray at the box in every pixel."""

import numpy as np
import pytest
from props import arrange, cube

import frustumcull as fc
from frustumcull.visibility.exact.drawing import draw_scene
from frustumcull.visibility.exact.queries import query_boxes

SIZE = (96, 54)


def showing_pixels(view, depth, matrix):
    """(H·W,): where the unit cube under `matrix` lies between the near plane and `depth`."""
    x, y = np.meshgrid(*((np.arange(side) + 0.5) * 2 / side - 1 for side in SIZE))
    starts, steps = view.relative_rays(np.column_stack([x.ravel(), -y.ravel()]))
    inverse = np.linalg.inv(matrix)
    starts = (starts + view.eye) @ inverse[:3, :3].T + inverse[:3, 3]
    ends = np.array([(side - starts) / (steps @ inverse[:3, :3].T) for side in (-1, 1)])
    enter, leave = ends.min(axis=0).max(axis=1), ends.max(axis=0).min(axis=1)
    return np.maximum(enter, view.near) <= np.minimum(leave, depth.ravel())


@pytest.mark.parametrize("ortho", [None, 12])
def test_a_box_passes_where_a_ray_reaches_it_first(ortho):
    rng, origin = np.random.default_rng(3), np.array([4e5, 0, 0])
    walls = [
        ("", cube(), origin + rng.normal(size=3) * 3 - (0, 0, 4), (7, 5, 0.2)) for _ in range(6)
    ]
    scene = arrange(*walls, ("", cube(), origin - (0, 2, 0), (90, 0.1, 90)))
    view = fc.View(
        fc.Camera(origin + np.array([0, 0, 2]), origin - (1, 1, 5), ortho_height=ortho), SIZE
    )
    matrices = np.tile(np.eye(4), (400, 1, 1))
    matrices[:, :3, :3] = rng.normal(size=(400, 3, 3))
    matrices[:, :3, 3] = origin + rng.normal(size=(400, 3)) * 4 - (0, 0, 5)
    target, depth = (
        draw_scene(scene, view, scene.cull_data.blended)[0],
        fc.VisibilityBuffer(scene, view).depth,
    )
    boxes = np.tile([0, 0, 0, 1, 1, 1], (400, 1))
    found = query_boxes(view, target, matrices[:, :3].copy(), np.arange(400), boxes)
    expected = np.array([showing_pixels(view, depth, matrix) for matrix in matrices])
    assert 80 < expected.any(axis=1).sum() < 360
    assert (found[expected.any(axis=1)] >= 0).all()
    # Only a box that is a few pixels wide may pass in a pixel where it does not show.
    assert (~expected[found >= 0, found[found >= 0]]).sum() <= 2
