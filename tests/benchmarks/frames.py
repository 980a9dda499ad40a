"""Frame-time ratios that one `frustumcull bench` cannot give.

    uv run python tests/benchmarks/frames.py [CASE ...]

The cases are tour, million, million_gpu, meshes, copies, visible and blended.

The things compared take turns, in one process.
"""

import sys
import time

import numpy as np

import frustumcull as fc
from frustumcull import scenes
from frustumcull.measure.bench import LIMIT, Stopwatch
from frustumcull.render.driver import driver_name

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


def million(ctx, modes=()):
    """The same tour through a city ten times the size."""
    small, large = (fc.Renderer(ctx, scenes.build("city", n)) for n in (100_000, 1_000_000))
    with small, large, Stopwatch(small, SIZE) as first, Stopwatch(large, SIZE) as second:
        for mode in modes or ("occlusion", "tree", "gpu")[: 2 + (ctx.version_code >= 430)]:
            times = [0, *small.scene.tour.sample_times(48 if mode == "occlusion" else 12)]
            pairs = [[watch.sample(mode, t)[0] for watch in (first, second)] for t in times]
            a, b = np.mean(pairs[1:], axis=0)
            print(f"{mode}: {a:.1f} ms at 100,000 and {b:.1f} ms at 1,000,000: {b / a:.2f}×")


def million_gpu(ctx):
    """The same in `gpu` mode alone, where it may take at most 1.2 times as long."""
    million(ctx, ["gpu"])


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


def flown(ctx, scene, modes, cameras):
    """Each mode's median frame in ms, and its last counts. The modes take turns at each camera."""
    with fc.Renderer(ctx, scene) as renderer:
        viewports, times = [renderer.viewport(mode=mode) for mode in modes], []
        for camera in cameras:
            frames = []
            for viewport in viewports:
                start = time.perf_counter()
                frames.append(viewport.draw(camera, SIZE))
                ctx.finish()
                times.append((time.perf_counter() - start) * 1e3)
        medians = np.median(np.reshape(times, (-1, len(modes)))[3:], axis=0)
        return medians, [frame.counts for frame in frames]


def sheet(cells, bumps=0.0, **material):
    """A unit square that faces up."""
    x, z = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-0.5, 0.5, cells + 1)] * 2))
    a = (np.arange(cells)[:, None] * (cells + 1) + np.arange(cells)).ravel()
    triangles = np.stack([a, a + cells + 2, a + 1, a, a + cells + 1, a + cells + 2], axis=1)
    positions = np.stack([x, bumps * np.cos(3 * np.pi * x) * np.cos(3 * np.pi * z), z], axis=1)
    return fc.Mesh(fc.Part(positions, triangles.reshape(-1, 3), material=fc.Material(**material)))


def grid(columns, rows, spacing):
    x, z = np.meshgrid(np.arange(columns) - columns / 2, np.arange(rows) - rows / 2)
    return fc.transforms(np.stack([x.ravel(), 0 * x.ravel(), z.ravel()], axis=1) * spacing)


def from_above(height, frames=24):
    """A camera that drifts, so that no frame is the same as the last."""
    return [fc.Camera((n / 50, height, 0), (n / 50, 0, 0), far=2 * height) for n in range(frames)]


def copies(ctx):
    """10,000 copies of a mesh of 40,000 triangles, with few in view."""
    scene = fc.Scene(sheet(142, 0.1), np.zeros(10_000, int), grid(100, 100, 1.5), vectors="column")
    (occlusion, gpu), counts = flown(ctx, scene, ("occlusion", "gpu"), from_above(3))
    print(f"{counts[0].drawn} of 10,000 copies: occlusion {occlusion:.1f} ms, ", end="")
    print(f"gpu {gpu:.1f} ms: {gpu / occlusion:.2f}× (at most 2)")


def visible(ctx):
    """200,000 tiles, all seen from above."""
    scene = fc.Scene(sheet(1), np.zeros(200_000, int), grid(500, 400, 1.1), vectors="column")
    (off, default), counts = flown(ctx, scene, ("off", fc.DEFAULT_MODE), from_above(400))
    assert counts[1].drawn == len(scene)
    print(f"200,000 tiles: off {off:.1f} ms, the default {default:.1f} ms: ", end="")
    print(f"{default / off:.2f}× (at most 1.15)")


def blended(ctx):
    """5,000 blended objects of a few meshes, mixed in depth."""
    count, rng = 5000, np.random.default_rng(0)
    matrices = fc.transforms(rng.uniform(-40, 40, (count, 3)), scale=2)
    kinds = {
        "small meshes": [sheet(cells, color=(1, 0, 0, 0.5), alpha="blend") for cells in (1, 2)],
        "larger meshes": [sheet(cells, color=(1, 0, 0, 0.5), alpha="blend") for cells in (12, 13)],
        "one- and two-sided": [
            sheet(1, color=(1, 0, 0, 0.5), alpha="blend", double_sided=both)
            for both in (False, True)
        ],
    }
    for name, shapes in kinds.items():
        scene = fc.Scene(shapes, rng.integers(2, size=count), matrices, vectors="column")
        (ms,), (counts,) = flown(ctx, scene, ("tree",), from_above(120, 6))
        print(f"{counts.drawn:,} blended, {name}: {counts.draw_calls:,} draws, {ms:.0f} ms")


if __name__ == "__main__":
    context = fc.headless_context()
    print(driver_name(context))
    cases = {
        case.__name__: case
        for case in (tour, million, million_gpu, meshes, copies, visible, blended)
    }
    for name in sys.argv[1:] or cases:
        cases[name](context)
