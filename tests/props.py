"""Small meshes and scenes for the tests that draw."""

import numpy as np

import frustumcull as fc
from frustumcull.measure.verify import check_view

# The camera of the cases: at the origin, looking down −z.
CAMERA = fc.Camera((0, 0, 0), (0, 0, -1), fov=90, near=1, far=100)
SIZE = (96, 96)

_CORNERS = (np.arange(8)[:, None] >> np.arange(3) & 1) - 0.5
_FACES = [(0, 2, 3, 1), (4, 5, 7, 6), (0, 1, 5, 4), (2, 6, 7, 3), (0, 4, 6, 2), (1, 3, 7, 5)]


def cube(offset=0.0, **material):
    triangles = [t for a, b, c, d in _FACES for t in ((a, b, c), (a, c, d))]
    return fc.Mesh(fc.Part(_CORNERS + offset, triangles, material=fc.Material(**material)))


def sheet(cells=1, bumps=0.0, uv_scale=1.0, **material):
    """A unit square that faces +z, with v running down it."""
    steps = np.linspace(0, 1, cells + 1)
    u, v = (axis.ravel() for axis in np.meshgrid(steps, steps))
    positions = np.stack([u - 0.5, v - 0.5, bumps * np.sin(19 * u) * np.cos(23 * v)], axis=1)
    a = (np.arange(cells)[:, None] * (cells + 1) + np.arange(cells)).ravel()
    b, c, d = a + 1, a + cells + 2, a + cells + 1
    triangles = np.stack([a, b, c, a, c, d], axis=1).reshape(-1, 3)
    uvs = np.stack([u, 1 - v], axis=1) * uv_scale
    return fc.Mesh(fc.Part(positions, triangles, uvs=uvs, material=fc.Material(**material)))


def texture(rows, **options):
    return fc.Texture(np.array(rows, np.uint8), smooth=False, **options)


def arrange(*placed, camera=CAMERA):
    """A scene from (name, mesh, position, scale) rows, whose tour stands at `camera`."""
    names, meshes, positions, scales = zip(*placed, strict=True)
    distinct = list(dict.fromkeys(meshes))
    matrices = fc.transforms(positions, scale=[np.broadcast_to(scale, 3) for scale in scales])
    ids = [distinct.index(mesh) for mesh in meshes]
    scene = fc.Scene(distinct, ids, matrices, vectors="column", names=names)
    scene.lens, scene.tour = camera, fc.CameraPath([0], [camera.eye], [camera.target])
    return scene


def random_matrices(rng, count, origin=0.0):
    """Turned, stretched and sheared, and a third of them mirrored."""
    scales = rng.uniform(0.5, 5, (count, 3)) * rng.choice([1, 1, 1, 1, 1, 1, 1, -1], (count, 3))
    places = rng.uniform(-20, 20, (count, 3)) + origin
    matrices = fc.transforms(places, rotation=rng.normal(size=(count, 4)), scale=scales)
    matrices[::5, 0, 1] += 1.5
    return matrices


def jumble(seed=0, origin=0.0, count=160):
    """Some of everything: shared and single meshes, small and large, masked, blended and empty."""
    rng = np.random.default_rng(seed)
    holes = texture([[(255, 90, 0, 255), (0, 0, 0, 0)], [(0, 0, 0, 0), (0, 90, 255, 255)]])
    glass = {"color": (0.2, 0.9, 0.4, 0.5), "alpha": "blend", "double_sided": True}
    shared = [
        cube(color=(0.8, 0.3, 0.2, 1)),
        cube(offset=3.0),
        sheet(uv_scale=3, texture=holes, alpha="mask", double_sided=True),
        sheet(**glass),
        sheet(36, 0.05),
        fc.Mesh([*cube().parts, *cube(0.7, **glass).parts]),
        fc.Mesh([]),
    ]
    single = [sheet(24, 0.1, double_sided=True), sheet(9, 0.1, **glass), cube(), sheet(60, 0.1)]
    ids = np.append(rng.integers(len(shared), size=count), len(shared) + np.arange(len(single)))
    matrices = random_matrices(rng, len(ids), origin)
    matrices[count:, :3, :3] *= 5
    colors = rng.uniform(0.3, 1, (len(ids), 3))
    return fc.Scene(shared + single, ids, matrices, vectors="column", colors=colors)


def random_camera(rng, origin=0.0):
    eye, target = rng.uniform(-25, 25, (2, 3)) * [[1], [0.4]] + origin
    ortho = rng.uniform(5, 50) if rng.random() < 0.25 else None
    return fc.Camera(
        eye, target, rng.uniform(15, 120), rng.uniform(0.05, 4), rng.uniform(20, 90), ortho
    )


def exact_frame(renderer, camera=CAMERA, size=SIZE, frames=3):
    """Draw a few frames, requiring each to match `off`, and return the last."""
    for _ in range(frames):
        [(_, result)] = check_view(renderer, camera, size, [renderer.mode])
        assert result.wrong_pixels == 0, [renderer.scene.name_of(i) for i in result.missing]
    return result.frame


def drawn_names(frame):
    return {frame.scene.name_of(index) for index in frame.decisions.drawn}
