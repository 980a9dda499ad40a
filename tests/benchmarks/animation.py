"""10,000 running foxes against the same foxes standing still, with about 200 in view.

uv run python tests/benchmarks/animation.py [MODE ...]
"""

import sys
import time
from pathlib import Path

import numpy as np

import frustumcull as fc

FOX = Path(__file__).resolve().parents[3] / "shared" / "models" / "gltf" / "Fox.glb"
COUNT, IN_VIEW, FRAMES, SIZE = 10_000, 200, 60, (1280, 720)


def lens_for(scene):
    """The tour's lens, with its far plane brought in until about `IN_VIEW` foxes are in view."""
    visibility, lens = fc.Visibility(scene, "tree"), scene.lens
    for far in np.geomspace(lens.far / 20, lens.far, 100):
        camera = lens.clipped(far=far).moved(*scene.tour.at(0))
        if len(visibility.cull(scene.view(camera, SIZE)).drawn) >= IN_VIEW:
            break
    return lens.clipped(far=far)


def main(modes):
    ctx = fc.headless_context()
    still, running = (fc.load(FOX, objects=COUNT, clip="Run") for _ in range(2))
    lens = lens_for(still)
    for mode in modes:
        renderers = [fc.Renderer(ctx, scene, mode=mode) for scene in (still, running)]
        samples = np.zeros((FRAMES, 2, 3))
        for frame in range(-5, FRAMES):
            camera = lens.moved(*still.tour.at(frame / 60))
            for side, renderer in enumerate(renderers):
                wall, cpu = time.perf_counter(), time.process_time()
                if renderer.scene is running:
                    running.set_time(frame / 60)
                drawn = renderer.draw(camera, SIZE)
                ctx.finish()
                wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
                samples[frame, side] = wall * 1e3, cpu * 1e3, drawn.counts.drawn
        (wall, cpu, count), moving = np.median(samples, axis=0)
        print(
            f"{mode}: still {wall:.2f} ms ({count:.0f} drawn), running {moving[0]:.2f} ms "
            f"({moving[2]:.0f} drawn): {moving[0] / wall:.2f} times, {moving[1] / cpu:.2f} by CPU"
        )
        for renderer in renderers:
            renderer.release()


if __name__ == "__main__":
    main(sys.argv[1:] or ["tree", fc.DEFAULT_MODE])
