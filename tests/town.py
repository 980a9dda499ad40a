"""The town on which CPU occlusion cullers are compared: box buildings, balls, and no ground."""

import numpy as np
from props import cube

import frustumcull as fc
from frustumcull import scenes

SPACING = 24


def town(side=50, balls=60_000):
    """Its tour walks down a street from the middle, glancing from side to side."""
    rng, half = np.random.default_rng(0), side * SPACING / 2
    x, z = (np.indices((side, side)).reshape(2, -1) + 0.5) * SPACING - half
    sizes = rng.uniform((14, 10, 14), (19, 44, 19), (side * side, 3))
    places = rng.uniform((-half, 1, -half), (half, 1, half), (balls, 3))
    matrices = [
        fc.transforms(np.column_stack([x, sizes[:, 1] / 2, z]), scale=sizes),
        fc.transforms(places, scale=rng.uniform(0.4, 1, (balls, 1))),
    ]
    meshes, ids = [cube(), scenes.build("field", 1).meshes[0]], np.repeat([0, 1], [len(x), balls])
    scene = fc.Scene(meshes, ids, np.concatenate(matrices), vectors="column", name="town")
    times = np.arange(11.0)
    eyes = np.column_stack([0 * times, 0 * times + 2, -9 * times])
    ahead = np.column_stack([0.3 * np.sin(times), 0 * times, 0 * times - 1])
    scene.tour = fc.CameraPath(times, eyes, eyes + ahead)
    scene.lens = fc.Camera((0, 0, 1), (0, 0, 0), fov=60, near=0.5, far=900)
    return scene
