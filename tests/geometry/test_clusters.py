import numpy as np
import pytest

from frustumcull.geometry.clusters import CLUSTER_SIZE, COUNT, FIRST, SKIP, build_geometry


def build(sizes, keep_order=False):
    rng = np.random.default_rng(0)
    count = sum(sizes)
    corners = rng.uniform(-50, 50, (count, 1, 3)) + rng.uniform(-1, 1, (count, 3, 3))
    positions = corners.reshape(-1, 3).astype(np.float32)
    triangles = np.arange(3 * count, dtype=np.int32).reshape(-1, 3)
    geometry, sources, _ = build_geometry(
        positions,
        triangles,
        np.cumsum([0, *sizes]),
        np.full(len(sizes), keep_order),
        np.array([0, 0, len(sizes)]),
        np.zeros((2, 3)),
    )
    return geometry, sources[geometry.triangles], triangles


@pytest.mark.parametrize("sizes", [[1], [32], [33], [5, 1000, 64, 97]])
def test_leaves_tile_each_submesh_and_every_box_holds_its_triangles(sizes):
    geometry, rebuilt, original = build(sizes)
    for start, end in zip(np.cumsum([0, *sizes]), np.cumsum(sizes), strict=False):
        assert sorted(rebuilt[start:end].tolist()) == original[start:end].tolist()
    leaves = geometry.nodes[geometry.nodes[:, COUNT] <= CLUSTER_SIZE]
    assert np.cumsum([0, *leaves[:, COUNT]]).tolist() == [*leaves[:, FIRST], sum(sizes)]
    for node, box in zip(geometry.nodes, geometry.node_boxes.astype(np.float64), strict=True):
        end = node[FIRST] + node[COUNT]
        assert (
            abs(geometry.positions[geometry.triangles[node[FIRST] : end]] - box[:3]) <= box[3:]
        ).all()
        assert node[SKIP] == len(geometry.nodes) or geometry.nodes[node[SKIP], FIRST] == end
    assert geometry.mesh_nodes.tolist() == [0, 0, len(geometry.nodes)]
    assert (
        abs(geometry.positions - geometry.mesh_boxes[1, :3]) <= geometry.mesh_boxes[1, 3:]
    ).all()


def test_clusters_are_compact():
    geometry, _, _ = build([4096])
    volumes = geometry.node_boxes[:, 3:].prod(axis=1)
    assert volumes[geometry.nodes[:, COUNT] <= CLUSTER_SIZE].sum() < 1.3 * volumes[0]


def test_blended_submeshes_keep_their_order():
    _, rebuilt, original = build([200], keep_order=True)
    assert rebuilt.tolist() == original.tolist()
