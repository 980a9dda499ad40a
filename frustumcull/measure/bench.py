"""Timing modes side by side over the same frames."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from frustumcull.arrays import F64
from frustumcull.measure.limit import Limit
from frustumcull.measure.verify import check_drawable, check_settling
from frustumcull.render.driver import driver_name
from frustumcull.render.frame import Frame
from frustumcull.render.modes.occlusion import Occlusion
from frustumcull.render.renderer import Renderer

LIMIT = "limit"
_SCOUT = "scout"

# A mode that remembers is flown up to each timed frame through these earlier moments, untimed, so
# that the frame follows on from its neighbour as it would at 30 frames a second.
LEAD_IN = (2 / 30, 1 / 30)
_FEWEST_FRAMES, _MOST_FRAMES = 3, 240

SAMPLE = np.dtype(
    [
        ("frame_ms", "f8"),  # from the start of culling until OpenGL has finished
        ("cull_ms", "f8"),  # the part of that spent in culling and batching on the CPU
        ("overlay_ms", "f8"),  # and the part spent on the overlay
        ("objects", "i8"),
        ("triangles", "i8"),
        ("draw_calls", "i8"),
    ]
)


@dataclass(frozen=True, eq=False)
class Benchmark:
    """`samples` has a (frames,) array of `SAMPLE` for each mode, and last, for `LIMIT`."""

    renderer: str
    size: tuple[int, int]
    objects: int
    triangles: int
    times: F64
    samples: dict[str, np.ndarray]
    wrong_pixels: dict[str, int]

    @property
    def ok(self) -> bool:
        return not any(self.wrong_pixels.values())

    def speedup(self, mode: str) -> float | None:
        """Mean frame time of `off` over that of `mode`. A mode that drew wrongly has none."""
        if "off" not in self.samples or self.wrong_pixels.get(mode):
            return None
        return float(self.samples["off"]["frame_ms"].mean() / self.samples[mode]["frame_ms"].mean())

    def spread(self, mode: str) -> list[float] | None:
        """The 10th and 90th percentiles of the speed-up, frame by frame."""
        if self.speedup(mode) is None:
            return None
        ratios = self.samples["off"]["frame_ms"] / self.samples[mode]["frame_ms"]
        return [float(ratio) for ratio in np.percentile(ratios, (10, 90))]

    def summary(self, mode: str) -> dict[str, Any]:
        samples = self.samples[mode]
        median, p99 = np.percentile(samples["frame_ms"], (50, 99)).tolist()
        means = {name: float(samples[name].mean()) for name in SAMPLE.names or ()}
        return {
            "frame_ms": {"mean": means["frame_ms"], "median": median, "p99": p99},
            "cull_ms": means["cull_ms"],
            "overlay_ms": means["overlay_ms"],
            "objects_drawn": means["objects"],
            "triangles_drawn": means["triangles"],
            "draw_calls": means["draw_calls"],
            "speedup": self.speedup(mode),
            "speedup_spread": self.spread(mode),
            "wrong_pixels": self.wrong_pixels.get(mode, 0),
        }

    def to_json(self) -> dict[str, Any]:
        return {
            "renderer": self.renderer,
            "size": list(self.size),
            "frames": len(self.times),
            "objects": self.objects,
            "triangles": self.triangles,
            "modes": {mode: self.summary(mode) for mode in self.samples if mode != LIMIT},
            "limit": self.summary(LIMIT),
        }


class Stopwatch:
    """Draws and times single moments of the tour, in any mode or as `LIMIT`."""

    def __init__(
        self,
        renderer: Renderer,
        size: tuple[int, int],
        overlay: Callable[[Frame], None] | None = None,
        lead_in: Sequence[float] = LEAD_IN,
    ) -> None:
        self._renderer, self._size, self._overlay, self._lead_in = renderer, size, overlay, lead_in
        self._limit = Limit(renderer.stage)
        renderer.install(LIMIT, self._limit)
        # A culler of its own finds the limit's objects, so that no timed mode learns from that.
        renderer.install(_SCOUT, Occlusion(renderer.stage))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._renderer.install(LIMIT, None)
        self._renderer.install(_SCOUT, None)

    def _draw(self, mode: str, moment: float) -> Frame:
        scene = self._renderer.scene
        scene.set_time(moment)
        return self._renderer.draw(scene.camera_at(moment), self._size, mode=mode)

    def sample(self, mode: str, moment: float) -> tuple[float, float, float, int, int, int]:
        renderer, scene = self._renderer, self._renderer.scene
        if mode == LIMIT:
            scouted = self._draw(_SCOUT, moment)
            self._limit.learn(renderer.probe(scouted), scouted)
        elif renderer.mode_named(mode).remembers:
            for earlier in self._lead_in:
                self._draw(mode, moment - earlier)
        scene.set_time(moment)
        camera = scene.camera_at(moment)
        renderer.ctx.finish()
        start = time.perf_counter()
        frame = renderer.draw(camera, self._size, mode=mode)
        renderer.ctx.finish()
        drawn = end = time.perf_counter()
        if self._overlay is not None and mode != LIMIT:
            self._overlay(frame)
            renderer.ctx.finish()
            end = time.perf_counter()
        counts = frame.counts
        timings = (end - start) * 1e3, frame.cull_ms, (end - drawn) * 1e3
        return *timings, counts.drawn, counts.triangles_drawn, counts.draw_calls


def bench(
    renderer: Renderer,
    modes: Sequence[str],
    *,
    frames: int | None = None,
    seconds: float = 40.0,
    checked: int = 3,
    size: tuple[int, int] = (1280, 720),
    cuts: bool = False,
    overlay: Callable[[Frame], None] | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Benchmark:
    """Time `modes` and the limit at evenly spaced times along the scene's tour.

    Modes take turns at each time, in rotating order, so that a noisy machine slows all alike. With
    no `frames`, it takes as many as fit in about `seconds`. With `cuts` there is no `LEAD_IN`, so
    each frame is a jump. `overlay` draws over each mode's frame, and is timed with it.
    First, each mode's picture is compared with that of `off` at `checked` times, or at fewer if
    that would use up too much of `seconds`.
    """
    scene, names = renderer.scene, [*dict.fromkeys(modes), LIMIT]
    check_drawable(scene)
    began = time.perf_counter()
    progress(0, 1)
    # Checking the pictures first also compiles whatever the modes need.
    wrong = {mode: 0 for mode in names if mode not in ("off", LIMIT)}
    for moment in scene.tour.sample_times(2 * checked + 1)[1::2] if wrong else ():
        scene.set_time(moment)
        for mode, result in check_settling(renderer, scene.camera_at(moment), size, wrong).items():
            wrong[mode] += result.wrong_pixels
        if frames is None and time.perf_counter() - began > seconds / 3:
            break

    with Stopwatch(renderer, size, overlay, () if cuts else LEAD_IN) as stopwatch:
        for _ in range(2 if frames is None else 1):
            warming = time.perf_counter()
            for mode in names:
                stopwatch.sample(mode, scene.tour.end)
        if frames is None:
            now = time.perf_counter()
            fit = int((seconds - (now - began)) / (now - warming))
            frames = min(max(fit, _FEWEST_FRAMES), _MOST_FRAMES)
        times = scene.tour.sample_times(frames)
        samples = {mode: np.zeros(frames, SAMPLE) for mode in names}
        for done, moment in enumerate(times):
            progress(done, frames)
            for mode in names[done % len(names) :] + names[: done % len(names)]:
                samples[mode][done] = stopwatch.sample(mode, moment)
        progress(frames, frames)
    driver = driver_name(renderer.ctx)
    return Benchmark(
        driver, size, len(scene), scene.triangle_count, np.array(times), samples, wrong
    )
