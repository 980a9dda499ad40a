"""Frame-time ratios that one `frustumcull bench` cannot give.

    uv run python tests/benchmarks/frames.py [tour] [million] [meshes]

The things compared take turns, in one process.
"""

import sys
import time

import numpy as np

import frustumcull as fc
from frustumcull import scenes
from frustumcull.measure.bench import LIMIT, Stopwatch
from frustumcull.render.context import driver_name

SIZE = (1280, 720)
FRAME_RATE = 30
# `off` takes as long from any camera, so it is timed on only one frame in this many.
OFF_EVERY = 30


def tour(ctx):
    """Every frame of the city's tour, one after the other, with none flown untimed."""
    scene = scenes.build("city")
    times = np.arange(scene.tour.start, scene.tour.end, 1 / FRAME_RATE)
    samples = {"off": [], "occlusion": [], LIMIT: []}
    with fc.Renderer(ctx, scene) as renderer, Stopwatch(renderer, SIZE, lead_in=()) as stopwatch:
        for mode in samples:
            stopwatch.sample(mode, times[-1])
        for number, moment in enumerate(times):
            for mode in list(samples)[bool(number % OFF_EVERY) :]:
                samples[mode].append(stopwatch.sample(mode, moment)[0])
    off, occlusion, limit = map(np.median, samples.values())
    print(f"city, {len(times)} consecutive frames; medians in ms: ", end="")
    print(f"off {off:.1f}, occlusion {occlusion:.1f}, limit {limit:.1f}")
    print(f"  occlusion is {off / occlusion:.1f}× as fast as off (at least 8)")
    print(f"  and takes {occlusion / limit:.2f}× the limit (at most 1.6)")


def million(ctx):
    """The same tour through a city ten times the size."""
    small, large = (fc.Renderer(ctx, scenes.build("city", n)) for n in (100_000, 1_000_000))
    with small, large, Stopwatch(small, SIZE) as first, Stopwatch(large, SIZE) as second:
        for mode in ("occlusion", "tree", "gpu")[: 2 + (ctx.version_code >= 430)]:
            times = [0, *small.scene.tour.sample_times(48 if mode == "occlusion" else 12)]
            pairs = [[watch.sample(mode, t)[0] for watch in (first, second)] for t in times]
            a, b = np.mean(pairs[1:], axis=0)
            print(f"{mode}: {a:.1f} ms at 100,000 and {b:.1f} ms at 1,000,000: {b / a:.2f}×")


def meshes(ctx):
    """5,000 different small meshes, against 5,000 copies of one."""
    count, rng = 5000, np.random.default_rng(0)
    ball = scenes.build("field", 1).meshes[0].parts[0]
    rocks = [
        fc.Mesh(fc.Part(ball.positions * rng.uniform(0.7, 1.3, (42, 1)), ball.triangles))
        for _ in range(count)
    ]
    matrices = fc.transforms(rng.uniform(-60, 60, (count, 3)))
    camera = fc.Camera((0, 0, 170), (0, 0, 0))
    renderers = [
        fc.Renderer(ctx, fc.Scene(rocks, ids, matrices, vectors="column"), mode="tree")
        for ids in (np.zeros(count, int), np.arange(count))
    ]

    def frame_ms(renderer):
        start = time.perf_counter()
        assert renderer.draw(camera, (640, 360)).counts.drawn == count
        ctx.finish()
        return (time.perf_counter() - start) * 1e3

    same, different = np.median([list(map(frame_ms, renderers)) for _ in range(31)], axis=0)
    print(f"5,000 copies {same:.1f} ms, 5,000 meshes {different:.1f} ms: {different / same:.2f}×")
    for renderer in renderers:
        renderer.release()


if __name__ == "__main__":
    context = fc.headless_context()
    print(driver_name(context))
    cases = {case.__name__: case for case in (tour, million, meshes)}
    for name in sys.argv[1:] or cases:
        cases[name](context)
