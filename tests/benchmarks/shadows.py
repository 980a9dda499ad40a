"""What shadows cost on the city's streets, and how many casters culling spares.

    uv run python tests/benchmarks/shadows.py

Frames with and without shadows take turns, in one process, each flown up to as `bench` does.
"""

import time

import numpy as np

import frustumcull as fc
from frustumcull import scenes
from frustumcull.measure.bench import LEAD_IN

SIZE = (1280, 720)
MOMENTS = 24
# Where the tour is higher than this, it has left the streets.
STREET_LEVEL = 10


def timed(viewport, moment):
    """The frame, and its milliseconds by the clock and of the processor."""
    scene = viewport.scene
    for earlier in (*LEAD_IN, 0):
        scene.set_time(moment - earlier)
        camera = scene.camera_at(moment - earlier)
        viewport.ctx.finish()
        start = np.array([time.perf_counter(), time.process_time()])
        frame = viewport.draw(camera, SIZE)
    viewport.ctx.finish()
    return frame, ((time.perf_counter(), time.process_time()) - start) * 1e3


def main():
    ctx, scene = fc.headless_context(), scenes.build("city")
    moments = [
        t for t in scene.tour.sample_times(MOMENTS) if scene.camera_at(t).eye[1] < STREET_LEVEL
    ]
    by_frustum = fc.Visibility(scene, "tree")
    times, triangles = [], []
    with fc.Renderer(ctx, scene) as plain:
        shaded = plain.viewport()
        shaded.shadows = True
        for moment in [moments[0], *moments]:
            (_, without), (frame, with_them) = timed(plain, moment), timed(shaded, moment)
            times.append((without, with_them, (frame.cull_ms, 0)))
            kept = [by_frustum.cull(cascade.view).ranges for cascade in frame.casters.cascades]
            triangles.append((frame.casters.triangles, np.vstack(kept)[:, fc.Range.COUNT].sum()))
    (drawn, possible), (without, with_them, (cull_ms, _)) = (
        np.mean(rows[1:], axis=0) for rows in (triangles, times)
    )
    worst = max(ours / theirs for ours, theirs in triangles)
    print(f"{fc.driver_name(ctx)}, {len(moments)} moments on the streets, mode {fc.DEFAULT_MODE}")
    print(f"caster triangles: {drawn:,.0f}, against {possible:,.0f} in the cascades' frustums")
    print(f"  that is {drawn / possible:.3f} of them, and at worst {worst:.3f} (at most 1/3)")
    for name, a, b in zip(("frame", "processor time"), without, with_them, strict=True):
        print(f"{name}: {a:.1f} ms without shadows, {b:.1f} ms with: {b / a:.2f}× (at most 2.5)")
    print(f"culling and batching with shadows: {cull_ms:.1f} ms")


if __name__ == "__main__":
    main()
