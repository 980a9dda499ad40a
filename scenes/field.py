"""100,000 spheres scattered through a cube, where little is hidden: the benchmark workload."""

import numpy as np

import frustumcull as fc

from ._shapes import icosphere, mesh, painted, rgb

OBJECTS = 100_000
_HALF_SIDE = 500
_VIEWS = 16
_SECONDS_PER_VIEW = 3
_TINTS = (0xFF7A59, 0xFFB84D, 0xFFE9B0, 0x4FD1C5, 0x5AA9FF, 0xB18CFF, 0xFF8FB8)
_NIGHT = fc.Sky(
    fog=500,
    zenith=(0.004, 0.007, 0.025),
    horizon=(0.022, 0.036, 0.085),
    nadir=(0.004, 0.005, 0.014),
    sunlight=(0.85, 0.80, 0.72),
    light_from_above=(0.36, 0.40, 0.52),
    light_from_below=(0.12, 0.11, 0.16),
)


def build(objects: int = OBJECTS) -> fc.Scene:
    """`objects` spheres, in a cube that grows with them. `tour.sample_times(16)` are the views."""
    rng = np.random.default_rng(0)
    half = _HALF_SIDE * (objects / OBJECTS) ** (1 / 3)
    centers = rng.uniform(-half, half, (objects, 3)).astype(np.float32)
    radii = rng.uniform(0.5, 2, objects).astype(np.float32)
    scene = fc.Scene(
        [mesh("sphere", painted(icosphere(1), 0xFFFFFF))],
        np.zeros(objects, np.int32),
        fc.transforms(centers, scale=radii[:, None]),
        vectors="column",
        colors=rgb(_TINTS)[rng.integers(len(_TINTS), size=objects)],
        name="field",
    )
    steps = np.arange(_VIEWS)
    angles = steps * 2 * np.pi / _VIEWS
    targets = np.column_stack([-np.sin(angles), np.zeros(_VIEWS), -np.cos(angles)])
    scene.tour = fc.CameraPath(steps * _SECONDS_PER_VIEW, np.zeros((_VIEWS, 3)), targets)
    scene.lens = fc.Camera((0, 0, 0), (0, 0, -1), fov=60, near=0.1, far=500)
    scene.sky = _NIGHT
    return scene
