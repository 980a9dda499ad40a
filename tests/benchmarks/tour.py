"""What finding the default tour costs, in CPU time, and what the public levels' walks are like.

    uv run python tests/benchmarks/tour.py

The first frames are of whole processes with warm caches, and each is the median of a few.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import frustumcull as fc

TESTS = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(TESTS))
from buildings import house  # noqa: E402
from props import cube, sheet  # noqa: E402
from walks import report, share_spanned  # noqa: E402

LEVELS = TESTS.parents[1] / "shared/models/scenes"
FIRST_FRAME = """
import sys, time, frustumcull as fc
scene = fc.load(sys.argv[1])
renderer = fc.Renderer(fc.headless_context(), scene)
before = time.process_time()
scene.tour
tour = time.process_time() - before
renderer.draw(scene.camera_at(0), (1280, 720))
renderer.picture()
print(tour, time.process_time() - tour)
"""


def first_frame(**environment):
    """Seconds for zdm2's tour, and for all the rest."""
    command = [sys.executable, "-c", FIRST_FRAME, LEVELS / "zdm2.glb"]
    return [*map(float, subprocess.check_output(command, env=os.environ | environment).split())]


def split(scene, pieces):
    """The same level of one object, with each triangle cut into that many."""
    corners = np.concatenate([part.positions[part.triangles] for part in scene.meshes[0].parts])
    for count in pieces:
        a, b, c = corners.swapaxes(0, 1)[:, :, None]
        cuts = b + (c - b) * np.linspace(0, 1, count + 1)[:, None]
        fan = [cuts[:, :-1], cuts[:, 1:], np.broadcast_to(a, cuts[:, 1:].shape)]
        corners = np.stack(fan, axis=2).reshape(-1, 3, 3)
    mesh = fc.Mesh(fc.Part(corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3)))
    return fc.Scene(mesh, [0], np.vstack([scene.matrices[0], (0, 0, 0, 1)])[None], vectors="column")


def blocks(side):
    """A town of side × side copies of a house with 5,012 triangles."""
    spots = (np.indices((side, 1, side)).reshape(3, -1).T - side / 2) * (20, 0, 20) + (0, 5, 0)
    scales = [(24 * side, 2, 24 * side)] + [(12, 10, 12)] * len(spots)
    meshes = [cube(), fc.Mesh([*cube().parts, *sheet(50).parts])]
    matrices = fc.transforms([(0, -1, 0), *spots], scale=scales)
    return fc.Scene(meshes, [0] + [1] * len(spots), matrices, vectors="column")


def main():
    with tempfile.TemporaryDirectory() as cache:
        cold, _ = first_frame(NUMBA_CACHE_DIR=cache)
        tour, rest = np.median([first_frame(NUMBA_CACHE_DIR=cache) for _ in range(5)], axis=0)
    print(f"zdm2's tour adds {tour:.2f} s to {rest:.2f} s, {tour / rest:.0%} (at most 25%)")
    print(f"the first run compiles for {cold - tour:.1f} s more")

    ctx = fc.headless_context()
    for name in ("zdm2.glb", "pandora/pandora.obj", "room.glb", "truck_town/town_model.gltf"):
        scene = fc.load(LEVELS / name)
        with fc.Renderer(ctx, scene) as renderer:
            cameras = map(scene.camera_at, scene.tour.sample_times(60))
            drawn = [renderer.settle(at, (1280, 720)).counts.triangles_drawn for at in cameras]
        print(f"{name}: {scene.tour.end:.0f} s, eye height {scene.eye_height:.3g}")
        print(f"  {report(scene, 120)}")
        print(
            f"  spans {share_spanned(scene):.0%}, draws {np.mean(drawn) / scene.triangle_count:.0%}"
        )

    zdm2, place = fc.load(LEVELS / "zdm2.glb"), fc.transforms([(0, 0, 0)])
    lying = place @ fc.transforms([(0, 0, 0)], rotation=fc.quaternions((1, 0, 0), [-90]))
    cases = {
        "zdm2": lambda: zdm2,
        "zdm2, cut in ten": lambda: split(zdm2, (2, 5)),
        "3 storeys of 6 rooms": lambda: house().scene(merged=True),
        "3 storeys of 63 rooms": lambda: house(3, (9, 7)).scene(merged=True),
        "2,000 houses": lambda: blocks(45),
        "200,000 houses": lambda: blocks(450),
        "a cube": lambda: fc.Scene(cube(), [0], place, vectors="column"),
        "a scan": lambda: fc.Scene(sheet(707, bumps=0.1), [0], lying, vectors="column"),
    }
    for name, build in cases.items():
        scene = build()
        triangles, start = scene.cull_data and scene.triangle_count, time.process_time()
        kind = "walk" if scene.eye_height else "orbit"
        print(f"{name:24} {triangles:13,} triangles {time.process_time() - start:6.3f} s  {kind}")


if __name__ == "__main__":
    main()
