import numpy as np
import pytest
from shapes import alone, distances, hills, ring, samples

import frustumcull as fc
from frustumcull.geometry.clusters import COUNT, FIRST
from frustumcull.geometry.distance import TriangleTree, hausdorff


def lods_of(scene):
    """Yields each LOD's error, its triangles, and the original ones that it stands for."""
    detail = scene.cull_data.build_detail()
    lods, plain = detail.lods, detail.plain
    for number, (first, count) in enumerate(plain.nodes[lods.nodes][:, [FIRST, COUNT]]):
        own = lods.triangles[lods.starts[number] : lods.starts[number + 1]]
        yield lods.errors[number], own, plain.triangles[first : first + count]


def crumpled():
    positions, triangles = hills(14)
    return positions + np.random.default_rng(1).normal(0, 0.1, positions.shape), triangles


def torn():
    positions, triangles = hills(20, 0.01)
    kept = np.random.default_rng(2).random(len(triangles)) > 0.1
    return positions, np.vstack([triangles[kept], triangles[:9], [(0, 0, 1)]])


@pytest.mark.parametrize("copies", [1, 2], ids=["summed", "measured"])
@pytest.mark.parametrize(
    "shape", [hills(36), hills(20, 0.03), ring(30, 14), crumpled(), torn()], ids=range(5)
)
def test_no_lod_is_farther_from_its_original_than_its_error(shape, copies):
    scene, rng, closest = alone(fc.Part(*shape), copies=copies), np.random.default_rng(0), 0
    positions = scene.cull_data.geometry.positions.astype(float)
    for error, own, original in lods_of(scene):
        assert len(own) < len(original)
        for one, other in ((own, original), (original, own)):
            found = distances(samples(positions[one], 90, rng), positions[other]).max()
            assert found <= error + 1e-9
            closest = max(closest, found / error)
    assert closest > 0.2


def test_the_direct_measurement_finds_a_gap_that_no_vertex_has():
    corners = np.array([(0, 0, 0), (1, 0, 1), (1, 1, 0), (0, 1, 1)], float)
    first, second = corners[[(0, 1, 2), (0, 2, 3)]], corners[[(0, 1, 3), (1, 2, 3)]]
    true = distances(samples(first, 3000, np.random.default_rng(0)), second).max()
    both = TriangleTree.of(first), TriangleTree.of(second)
    assert 0.5 < true <= hausdorff(*both, 0, 10**6)[0] < 1.3 * true
    assert hausdorff(*both, 0, 10)[0] == np.inf


def test_a_flat_sheet_comes_down_to_a_few_triangles_with_no_error():
    positions, triangles = hills(20)
    found = lods_of(alone(fc.Part(positions * (1, 0, 1), triangles)))
    assert min(len(own) for error, own, _ in found if error < 1e-6) < 40


@pytest.mark.parametrize("kind", ["material", "uvs", "normals"])
def test_a_seam_stays_where_it_was(kind):
    positions, triangles = hills(21)
    positions, parts = positions * (1, 0, 1), []
    texture = fc.Texture(np.full((1, 1, 4), 255, np.uint8))
    for side in (0, 1):
        options = {
            "material": {"material": fc.Material(color=(side, 0, 0, 1))},
            "uvs": {"uvs": positions[:, ::2] + side, "material": fc.Material(texture=texture)},
            "normals": {"normals": np.tile((side, 1, 0), (len(positions), 1))},
        }[kind]
        half = (positions[triangles].mean(axis=1)[:, 0] > 0) == side
        parts.append(fc.Part(positions, triangles[half], **options))
    scene = alone(*parts)
    data, found = scene.cull_data, list(lods_of(scene))
    assert min(len(own) for _, own, _ in found) < 50
    for _, own, _ in found:
        right = data.vertex_sources[own] >= len(parts[0].positions)
        assert (right == right[:, :1]).all()
        assert (data.geometry.positions[own, 0] * np.where(right, 1, -1) >= 0).all()


@pytest.mark.parametrize("alpha", ["blend", "mask"])
def test_what_is_not_opaque_stays_exact(alpha):
    material = fc.Material((1, 1, 1, 0.4), alpha=alpha)
    assert not list(lods_of(alone(fc.Part(*hills(12), material=material))))
