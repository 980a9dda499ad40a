"""Occlusion culling on the CPU: its time in C loops, and how little it keeps.

    uv run python tests/benchmarks/occlusion.py [MODEL...]

Each scene's tour is flown at 30 frames a second, in short stretches, at 1280×720. The time is
`Visibility.cull` and `drawn` on one thread, with the C loop of cull.py run between the stretches.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from cull import VIEWS, c_loop, compile_c_loop, field

import frustumcull as fc
from frustumcull import scenes

sys.path.append(str(Path(__file__).parents[1]))
from town import town

SIZE = (1280, 720)
STRETCHES, FRAMES, UNTIMED = 8, 40, 3
# The city's tour leaves its streets after this many seconds.
STREETS = 60


def milliseconds(function, *arguments):
    start = time.thread_time()
    function(*arguments)
    return (time.thread_time() - start) * 1e3


def measure(name, scene, ctx, loop, end=None):
    multisampled, slower = fc.Visibility(scene), []
    visibility, times, loops, kept, triangles = fc.Visibility(scene), [], [], [], []
    with fc.Renderer(ctx, scene) as renderer:
        for start in np.linspace(scene.tour.start, (end or scene.tour.end) - 1, STRETCHES):
            loops += [milliseconds(loop, view) for view in VIEWS][1:]
            for frame in range(-UNTIMED, FRAMES):
                scene.set_time(start + frame / 30)
                view = scene.view(scene.camera_at(start + frame / 30), SIZE)
                times += [milliseconds(lambda v: visibility.cull(v).drawn, view)][: frame >= 0]
            for frame in range(-UNTIMED, FRAMES):
                scene.set_time(start + frame / 30)
                camera = scene.view(scene.camera_at(start + frame / 30), SIZE).camera
                sampled = fc.View(camera, SIZE, multisampled=True)
                spent = milliseconds(lambda v: multisampled.cull(v).drawn, sampled)
                slower += [spent][: frame >= 0]
            decisions, drawn = visibility.cull(view), renderer.settle(view)
            shown = drawn.pixels.contributors()
            if not np.isin(shown, decisions.drawn).all():
                sys.exit(f"{name}: an object that shows was dropped")
            kept.append((len(decisions.drawn), len(shown)))
            triangles.append(
                (decisions.ranges[:, fc.Range.COUNT].sum(), drawn.counts.triangles_drawn)
            )
    mean, (ours, shown), (sent, theirs) = np.mean(times), np.mean(kept, 0), np.mean(triangles, 0)
    print(
        f"{name}: {mean:.2f} ms, {mean / np.median(loops):.2f} C loops; keeps {ours:.0f} objects, "
        f"{ours / shown:.2f}× those that show, and {sent / theirs:.2f}× occlusion's triangles; "
        f"multisampled takes {np.mean(slower) / mean:.2f}× the time"
    )
    return mean / np.median(loops)


def main():
    ctx = fc.headless_context()
    with tempfile.TemporaryDirectory() as folder:
        loop = c_loop(compile_c_loop(folder), *field(1_000_000))
        for path in sys.argv[1:]:
            measure(Path(path).name, fc.load(path), ctx, loop)
        small = measure("town", town(), ctx, loop)
        large = measure("town, ten times the objects", town(158, 600_000), ctx, loop)
        print(f"  that is {large / small:.2f} times the time")
        small = measure("city streets", scenes.build("city"), ctx, loop, STREETS)
        large = measure(
            "city, ten times the objects", scenes.build("city", 10**6), ctx, loop, STREETS
        )
        print(f"  that is {large / small:.2f} times the time")


if __name__ == "__main__":
    main()
