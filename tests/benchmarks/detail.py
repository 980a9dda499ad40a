"""What level of detail gains, and what it costs to build.

    uv run python tests/benchmarks/detail.py [copies] [field] [statues] [build] [--cpu]

`--cpu` times the processor and not the clock, for a busy machine. `peers.py` has Panda3D's time.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import frustumcull as fc
from frustumcull import scenes
from frustumcull.measure.bench import LEAD_IN
from frustumcull.render.layout import VERTEX

sys.path.insert(0, str(Path(__file__).parents[1]))
from shapes import hills, ring

clock = time.process_time if "--cpu" in sys.argv else time.perf_counter


def frame(renderer, moment, size):
    """Milliseconds and triangles of a frame that follows on from its neighbours."""
    for earlier in (*LEAD_IN, 0):
        renderer.scene.set_time(moment - earlier)
        renderer.ctx.finish()
        start = clock()
        drawn = renderer.draw(renderer.scene.camera_at(moment - earlier), size)
    renderer.ctx.finish()
    return (clock() - start) * 1e3, drawn.counts.triangles_drawn


def side_by_side(title, renderers, frames, size):
    """Prints each one's mean frame, and returns the first's time over the second's."""
    tours = [[0, *each.scene.tour.sample_times(frames)] for each in renderers]
    rows = [list(map(frame, renderers, times, [size] * 2)) for times in zip(*tours, strict=True)]
    means = np.mean(rows[1:], axis=0)
    print(title, "; ".join(f"{ms:.1f} ms and {count:,.0f} triangles" for ms, count in means))
    return means[0, 0] / means[1, 0]


def copies(ctx):
    """150 copies of 80,000 triangles, from 8 to 60 pixels across, with none behind another."""
    camera, size = fc.Camera((0, 0, 0), (0, 0, -1), near=1), (1280, 720)
    view, rng = fc.View(camera, size), np.random.default_rng(0)
    depths = 2 * view.focal_length / rng.permutation(np.linspace(8, 60, 150))
    rays = [view.ray(80 * (k % 15 + 1), 70 * (k // 15) + 45)[1] for k in range(150)]
    places = fc.transforms(np.array(rays) * depths[:, None])
    scene = fc.Scene(fc.Mesh(fc.Part(*ring(400, 100))), [0] * 150, places, vectors="column")
    scene.tour, scene.lens = fc.CameraPath([0], [camera.eye], [camera.target]), camera
    pair = [fc.Renderer(ctx, scene, detail=detail) for detail in (0, 1)]
    gain = side_by_side("copies, exact and at detail 1:", pair, 1, size)
    print(f"  {gain:.1f} times as fast (at least 10)")


def field(ctx):
    scene = scenes.build("field")
    pair = [fc.Renderer(ctx, scene, mode="tree", detail=detail) for detail in (1, 0)]
    share = side_by_side("field in tree, at detail 1 and exact:", pair, 8, (640, 360))
    print(f"  {share:.2f} of the exact time")


def statues(ctx):
    pair = [fc.Renderer(ctx, s, detail=s.detail) for s in map(scenes.build, ("statues", "city"))]
    print(f"  {side_by_side('statues and city:', pair, 12, (1280, 720)):.2f} times (at most 3)")


def build(ctx):
    """1,000,000 triangles. The mesh's storage is its vertex and index buffers alone."""
    scenes.build("field", 2).build_levels()
    with tempfile.TemporaryDirectory() as folder:
        path, (positions, triangles) = Path(folder) / "hills.obj", hills(708, 0.0005)
        with path.open("w") as file:
            np.savetxt(file, positions, "v %.6f %.6f %.6f")
            np.savetxt(file, triangles + 1, "f %d %d %d")
        fc.load(path)
        start = clock()
        scene = fc.load(path)
        loading = clock() - start
    plain, start = scene.cull_data.geometry, clock()
    scene.build_levels()
    building, own = clock() - start, plain.triangles.nbytes + len(plain.positions) * VERTEX.itemsize
    print(f"loading {loading:.2f} s, levels {building:.2f} s: {building / loading:.1f} times (10)")
    added = scene.cull_data.detail.nbytes
    print(f"  with them, the mesh takes {1 + added / own:.2f} times its storage (at most 2.5)")


if __name__ == "__main__":
    context = fc.headless_context()
    print(fc.driver_name(context))
    cases = {case.__name__: case for case in (copies, field, statues, build)}
    for name in [word for word in sys.argv[1:] if word != "--cpu"] or cases:
        cases[name](context)
