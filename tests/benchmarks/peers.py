"""Panda3D beside frustumcull, on the same geometry, cameras, size and shading.

    uv run --group peers python tests/benchmarks/peers.py [field] [city]

Panda3D runs in a process of its own, and the two take turns. Each of its set-ups is tried on 16
frames, and the fastest is then timed over the tour. Exits 1 if the pictures differ or a target is
missed.
"""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import frustumcull as fc
from frustumcull import scenes
from frustumcull.culling.pyramid import FARTHEST
from frustumcull.measure.bench import LIMIT, Stopwatch
from frustumcull.render.context import driver_name
from frustumcull.render.modes import DEFAULT_MODE, available_modes

WORKLOADS = {"field": ((640, 360), 16), "city": ((1280, 720), 48)}
SET_UPS = {
    "field": [
        ("nodes", 16),
        *[(kind, n) for kind in ("merged", "instanced") for n in (8, 12, 16, 24)],
    ],
    "city": [
        ("nodes", 24),
        ("instanced", 6),
        ("instanced", 12),
        *[("merged", n) for n in (12, 24, 48)],
    ],
}
_peer = None


def start(*arguments):
    from panda_peer import Peer

    global _peer
    _peer = Peer(*arguments)


def call(method, *arguments):
    return getattr(_peer, method)(*arguments)


def choose_set_up(panda, name, times):
    trials = {}
    for set_up in SET_UPS[name]:
        panda("set_up", *set_up)
        for near_first in (False, True):
            panda("sort", near_first)
            trial = np.min([[panda("frame", t) for t in times] for _ in range(2)], axis=0).mean()
            trials[set_up, near_first] = trial
            order = "near first" if near_first else "by state"
            print(
                f"  Panda3D, {set_up[0]}, {set_up[1]} cells a side, {order}: {trial:.1f} ms",
                flush=True,
            )
    set_up, near_first = min(trials, key=trials.get)
    panda("set_up", *set_up)
    panda("sort", near_first)
    return set_up[0]


def same_pictures(panda, renderer, times, size):
    coverage, color = [], []
    for moment in times:
        theirs, covered = panda("picture", moment)
        renderer.draw(renderer.scene.camera_at(moment), size)
        coverage.append((covered != (renderer.target.read_depth() < FARTHEST)[::-1]).mean())
        color.append(np.abs(renderer.picture().astype(int) - theirs).mean())
    print(f"  coverage differs in {max(coverage):.3%} of pixels, colour by {max(color):.2f} of 255")
    return max(coverage) < 0.002 and max(color) < 2


def compare(ctx, name):
    size, frames = WORKLOADS[name]
    print(f"{name}, {size[0]}×{size[1]}, {frames} frames")
    scene = scenes.build(name)
    scene.set_time(0)
    times = scene.tour.sample_times(frames)
    spawn = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(1, spawn, start, (name, size)) as child,
        fc.Renderer(ctx, scene) as ours,
    ):

        def panda(*arguments):
            return child.submit(call, *arguments).result()

        layout = choose_set_up(panda, name, times[:: frames // 16])
        same = same_pictures(panda, ours, times[:: frames // 4], size)
        modes = [*available_modes(ctx)[2:], LIMIT]
        samples = {mode: [] for mode in ("Panda3D", *modes)}
        with Stopwatch(ours, size) as stopwatch:
            for moment in times:
                # The first of each is a warm-up, in which Panda3D uploads what has come into view.
                samples["Panda3D"].append([panda("frame", moment) for _ in range(2)][1])
                for mode in modes:
                    samples[mode].append([stopwatch.sample(mode, moment)[0] for _ in range(2)][1])
    mean, median = ({m: f(times) for m, times in samples.items()} for f in (np.mean, np.median))
    print(f"  Panda3D's best is {layout}")
    for mode in samples:
        print(f"  {mode:10} mean {mean[mode]:6.1f} ms, median {median[mode]:6.1f} ms")
    if name == "field":
        share = min(mean[mode] for mode in modes[:-1]) / mean["Panda3D"]
        print(f"  our fastest takes {share:.2f} of Panda3D's time (target: at most 0.9)")
        return same and share <= 0.9
    gains = [by["Panda3D"] / by[DEFAULT_MODE] for by in (mean, median)]
    over = median[DEFAULT_MODE] / median[LIMIT]
    print(f"  {DEFAULT_MODE} is {gains[0]:.2f}× as fast by mean, {gains[1]:.2f}× by median (5)")
    print(f"  and takes {over:.2f}× the limit by the median (at most 1.6)")
    return same and gains[1] >= 5 and over <= 1.6


if __name__ == "__main__":
    context = fc.headless_context()
    print(driver_name(context))
    met = [compare(context, workload) for workload in sys.argv[1:] or WORKLOADS]
    sys.exit(not all(met))
