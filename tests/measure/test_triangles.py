import numpy as np
import pytest
from props import CAMERA, SIZE, arrange, jumble, sheet

import frustumcull as fc
from frustumcull.measure.triangles import corners_of, divide, numbers_in, triangle_counts


def listed(ranges):
    return {(o, t) for o, _, first, count in ranges.tolist() for t in range(first, first + count)}


@pytest.mark.parametrize("seed", range(4))
def test_dividing_ranges_is_intersecting_and_subtracting_sets(seed):
    rng = np.random.default_rng(seed)

    def some():
        edges = np.sort(rng.integers(0, 30, (3, 8))).reshape(3, 4, 2)
        rows = [(o, 0, a, b - a) for o, own in enumerate(edges) for a, b in own if b > a]
        return rng.permutation(np.array(rows, np.int32))

    first, second = some(), some()
    shared, rest = map(listed, divide(first, second))
    assert (shared, rest) == (listed(first) & listed(second), listed(first) - listed(second))


@pytest.mark.parametrize("mode", ["off", "tree", "triangle", "occlusion"])
def test_triangles_are_drawn_outside_or_occluded(ctx, mode):
    scene = arrange(("wall", sheet(), (-4, 0, -10), 8), ("cloth", sheet(64), (0, 0, -20), 60))
    with fc.Renderer(ctx, scene, mode=mode) as renderer:
        frame = renderer.settle(CAMERA, SIZE)
        counts, drawn = triangle_counts(frame), listed(frame.decisions.ranges)
    hidden = listed(scene.draw_ranges([0, 1], frame.view.padded_frustum)) - drawn
    assert counts == (len(drawn), scene.triangle_count - len(drawn) - len(hidden), len(hidden), 0)
    assert bool(hidden) == (mode == "occlusion")


def test_a_parts_ranges_hold_its_own_triangles():
    scene = jumble()
    for index in range(0, len(scene), 7):
        mesh, matrix = int(scene.mesh_ids[index]), scene.matrices[index]
        for part in scene.meshes[mesh].parts:
            numbers = numbers_in(scene.cull_data.part_ranges(index, part, mesh))
            placed = part.positions[part.triangles] @ matrix[:, :3].T + matrix[:, 3]
            found = corners_of(scene, index, numbers)
            assert np.sort(found, axis=None) == pytest.approx(np.sort(placed, axis=None), abs=1e-4)
