"""Streets, buildings, trees and traffic: 100,000 objects, most of them hidden from any street."""

import math

import numpy as np

import frustumcull as fc

from ._shapes import box, icosphere, mesh, painted

OBJECTS = 100_000


def build(objects: int = OBJECTS) -> fc.Scene:
    """A grid of blocks, each of one building and nine trees."""
    block, slot = np.divmod(np.arange(objects), 10)
    side = math.isqrt(int(block[-1])) + 1
    x, z = (np.array(np.divmod(block, side)) - side // 2 + 0.5) * 30
    tree = slot > 0
    places = np.column_stack([x + 11 * tree, 1.0 * tree, z + (slot - 5) * 2.5 * tree])
    scale = np.ones((objects, 3))
    scale[~tree, 1] = np.random.default_rng(0).uniform(0.5, 2, (~tree).sum())
    meshes = [
        mesh("building", box((18, 20, 22), 0, 0xD8C8B0)),
        mesh("tree", painted(icosphere(1), 0x5C9444)),
    ]
    matrices = fc.transforms(places, scale=scale)
    scene = fc.Scene(meshes, tree.astype(np.int32), matrices, vectors="column", name="city")
    scene.tour = fc.CameraPath([0, 60], [(0, 3, 15), (0, 3, -585)], [(0, 3, 0), (0, 3, -600)])
    scene.lens = fc.Camera((0, 0, 1), (0, 0, 0), near=0.5, far=1000)
    scene.ground = 0.0
    return scene
