"""What `Renderer.draw` costs on an infinitely fast GPU, on the city's streets, in C loops.

    uv run python tests/benchmarks/cpu_time.py [MODE ...]

Mesa is told to accept every call and draw nothing. Times are this thread's CPU time, and the C loop
of cull.py takes turns with the modes. Each frame gets a new `Camera`, so making its view counts.
The second figure is for a `View` that is new but given ready made, which leaves out pyrr's look-at.
The third is for a `Camera` again, with shadows.
"""

import os

os.environ.update(GALLIUM_NOOP="1", GALLIUM_THREAD="0")

import sys
import tempfile
from collections import defaultdict
from dataclasses import replace

import cull
import numpy as np

import frustumcull as fc
from frustumcull import scenes

SIZE = (1280, 720)
TARGETS = {"gpu": 0.35, "tree": 0.75, "cpu": 3.25}
# Runs of consecutive frames, at 30 a second. The first few of each run follow a cut.
RUNS, FRAMES, SETTLING = 12, 30, 4


def main(modes):
    with tempfile.TemporaryDirectory() as folder:
        loop = cull.c_loop(cull.compile_c_loop(folder), *cull.field(1_000_000))
    scene = scenes.build("city")
    samples, given_views, shadowed = (defaultdict(list) for _ in range(3))
    with fc.Renderer(fc.headless_context(), scene) as renderer:
        sunlit = renderer.viewport()
        sunlit.shadows = True
        for start in scene.tour.sample_times(RUNS):
            cameras = [scene.camera_at(start + frame / 30) for frame in range(FRAMES)]
            samples["C loop"] += [cull.milliseconds(loop, view) for view in cull.VIEWS]
            for renderer.mode in modes:
                times = [cull.milliseconds(renderer.draw, replace(c), SIZE) for c in cameras]
                samples[renderer.mode] += times[SETTLING:]
                times = [cull.milliseconds(renderer.draw, fc.View(c, SIZE)) for c in cameras]
                given_views[renderer.mode] += times[SETTLING:]
                sunlit.mode = renderer.mode
                times = [cull.milliseconds(sunlit.draw, replace(c), SIZE) for c in cameras]
                shadowed[renderer.mode] += times[SETTLING:]
    unit = np.median(samples["C loop"])
    print(f"the C loop takes {unit:.2f} ms; medians:")
    for mode in modes:
        for given, times in (("a Camera", samples[mode]), ("a View", given_views[mode])):
            ms, target = np.median(times), TARGETS.get(mode, np.inf)
            cull.judge(f"{mode}, given {given}, {ms:.3f} ms", ms / unit, most=target)
        ms = np.median(shadowed[mode])
        cull.judge(f"{mode}, with shadows, {ms:.3f} ms", ms / unit)


if __name__ == "__main__":
    main(sys.argv[1:] or list(TARGETS))
