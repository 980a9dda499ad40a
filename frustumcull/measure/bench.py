"""Timing modes side by side over the same frames."""

import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from frustumcull.arrays import F64
from frustumcull.camera.camera import Camera
from frustumcull.camera.view import Size
from frustumcull.measure.drawable import check_drawable
from frustumcull.measure.shown import shown_clusters, shown_triangles
from frustumcull.measure.split import SplitTimer
from frustumcull.measure.verify import check_view
from frustumcull.render.context import ResourceOwner
from frustumcull.render.driver import driver_name, driver_profile
from frustumcull.render.frame import Frame
from frustumcull.render.viewport import Viewport
from frustumcull.visibility.modes import mode_named

LIMIT = "limit"

# A mode that uses earlier frames first draws untimed frames this many seconds before each timed
# one, so that it has the history that it would have at 30 frames a second.
LEAD_IN = (2 / 30, 1 / 30)
_FEWEST_FRAMES, _MOST_FRAMES = 3, 240
# About this share of the time goes on checking the pictures.
_CHECKING = 0.25

SAMPLE = np.dtype(
    [
        ("frame_ms", "f8"),  # from the start of culling until OpenGL has finished
        ("cull_ms", "f8"),  # the part of that spent in culling and batching on the CPU
        ("overlay_ms", "f8"),  # and the part spent on the overlay
        ("objects", "i8"),
        ("triangles", "i8"),
        ("draw_calls", "i8"),
        ("casters", "i8"),  # drawn into the shadow maps
        ("caster_triangles", "i8"),
    ]
)
# The same frame, without the overlay, as `SplitTimer` measures it.
SPLIT = np.dtype([("cpu_ms", "f8"), ("gpu_ms", "f8")])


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
    # The mean number of triangles that colour a pixel. It is measured along with `LIMIT`.
    triangles_shown: float | None = None
    detail: float = 0
    # If this run is exact, the same frames timed again with levels of detail.
    simplified: "Benchmark | None" = None
    shadows: bool = False  # whether the modes drew them. `LIMIT` never does
    # As `samples`, but of `SPLIT`. It is empty if the driver has no GPU timer to trust.
    split: dict[str, np.ndarray] = field(default_factory=dict)
    objects_argument: int | None = None  # the scene's

    @property
    def ok(self) -> bool:
        return not any(self.wrong_pixels.values()) and (not self.simplified or self.simplified.ok)

    def detail_gain(self, mode: str) -> float | None:
        """The mode's speed-up from levels of detail, or None if either run drew wrong pixels."""
        other = self.simplified
        if other is None or self.wrong_pixels.get(mode) or other.wrong_pixels.get(mode):
            return None
        return float(self.samples[mode]["frame_ms"].mean() / other.samples[mode]["frame_ms"].mean())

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

    def bound_by(self, mode: str) -> str | None:
        """Whichever of "CPU" and "GPU" takes longer over the mode's frames, if that is known."""
        if (split := self.split.get(mode)) is None:
            return None
        return "GPU" if split["gpu_ms"].mean() > split["cpu_ms"].mean() else "CPU"

    def summary(self, mode: str) -> dict[str, Any]:
        samples = self.samples[mode]
        median, p99 = np.percentile(samples["frame_ms"], (50, 99)).tolist()
        means = {name: float(samples[name].mean()) for name in SAMPLE.names or ()}
        return {
            "frame_ms": {"mean": means["frame_ms"], "median": median, "p99": p99},
            "cull_ms": means["cull_ms"],
            "overlay_ms": means["overlay_ms"],
            **{
                name: float(self.split[mode][name].mean()) if self.split else None
                for name in SPLIT.names or ()
            },
            "bound_by": self.bound_by(mode),
            "objects_drawn": means["objects"],
            "triangles_drawn": means["triangles"],
            "draw_calls": means["draw_calls"],
            **{name: means[name] for name in ("casters", "caster_triangles") if self.shadows},
            "speedup": self.speedup(mode),
            "speedup_spread": self.spread(mode),
            "wrong_pixels": self.wrong_pixels.get(mode, 0),
        }

    def to_json(self) -> dict[str, Any]:
        simplified = self.simplified.to_json() if self.simplified else None
        for mode, summary in simplified["modes"].items() if simplified else ():
            summary["gain"] = self.detail_gain(mode)
        return {
            "detail": self.detail,
            "simplified": simplified,
            "renderer": self.renderer,
            "size": list(self.size),
            "frames": len(self.times),
            "objects": self.objects,
            "triangles": self.triangles,
            "triangles_shown": self.triangles_shown,
            "modes": {mode: self.summary(mode) for mode in self.samples if mode != LIMIT},
            "limit": self.summary(LIMIT) if LIMIT in self.samples else None,
        }


Row = tuple[float, float, float, int, int, int, int, int]  # of `SAMPLE`


class Stopwatch(ResourceOwner):
    """Draws and times single moments of the tour, or one fixed `camera`, in any mode.

    `LIMIT` draws only the visible clusters, as a perfect culler would. It uses the viewport
    `spare`, so that it does not affect the timed modes' history. `frame` is the last frame of the
    main viewport, and `triangles_shown` is from the last `LIMIT` sample.
    """

    frame: Frame
    triangles_shown = 0

    def __init__(
        self,
        viewport: Viewport,
        size: Size,
        *,
        camera: Camera | None = None,
        overlay: Callable[[Frame], None] | None = None,
        lead_in: Sequence[float] = LEAD_IN,
    ) -> None:
        super().__init__()
        self._viewport, self.spare, self._size = viewport, self.own(viewport.viewport()), size
        self._camera, self._overlay, self._lead_in = camera, overlay, lead_in

    def camera_at(self, moment: float) -> Camera:
        """Set the scene's time and return the tour's camera, or just return the fixed camera."""
        if self._camera is not None:
            return self._camera
        self._viewport.scene.set_time(moment)
        return self._viewport.scene.camera_at(moment)

    def sample(self, mode: str, moment: float) -> Row:
        if mode == LIMIT:
            return self._timed(self._prepare(mode, moment), None)[1]
        self.frame, row = self._timed(self._prepare(mode, moment), self._overlay)
        return row

    def split(self, mode: str, moment: float, timer: SplitTimer) -> tuple[float, float]:
        """As `sample`, but a row of `SPLIT`."""
        draw, frames = self._prepare(mode, moment), []
        row = timer.measure(lambda: frames.append(draw()))
        if mode != LIMIT:
            self.frame = frames[0]
        return row

    def _prepare(self, mode: str, moment: float) -> Callable[[], Frame]:
        """Do all that is not timed, and return the draw that is."""
        viewport, spare, size = self._viewport, self.spare, self._size
        if mode != LIMIT:
            for earlier in self._lead_in if mode_named(mode).settling else ():
                viewport.draw(self.camera_at(moment - earlier), size, mode=mode)
            return partial(viewport.draw, self.camera_at(moment), size, mode=mode)
        spare.shadows = False
        found = spare.draw(self.camera_at(moment), size, mode="occlusion")
        shown = shown_triangles(found)
        ranges, self.triangles_shown = shown_clusters(found, shown), len(shown.triangles)
        spare.draw_only(ranges, found.view)
        return partial(spare.draw_only, ranges, found.view)

    def _timed(
        self, draw: Callable[[], Frame], overlay: Callable[[Frame], None] | None
    ) -> tuple[Frame, Row]:
        ctx = self._viewport.ctx
        ctx.finish()
        start = time.perf_counter()
        frame = draw()
        ctx.finish()
        drawn = end = time.perf_counter()
        if overlay is not None:
            overlay(frame)
            ctx.finish()
            end = time.perf_counter()
        counts = frame.counts
        timings = (end - start) * 1e3, frame.cull_ms, (end - drawn) * 1e3
        drew = counts.drawn, counts.triangles_drawn, counts.draw_calls
        return frame, (*timings, *drew, counts.casters, counts.caster_triangles)


def bench_frames(
    viewport: Viewport,
    modes: Sequence[str],
    *,
    frames: int | None = None,
    seconds: float = 40.0,
    checked: int = 3,
    size: Size = (1280, 720),
    cuts: bool = False,
    camera: Camera | None = None,
    limit: bool = True,
    overlay: Callable[[Frame], None] | None = None,
) -> Generator[tuple[Frame, float], None, Benchmark]:
    """Time `modes`, and the `limit`, at evenly spaced times along the tour or from one `camera`.

    It yields each frame that `viewport` draws, with the share of the work that is done, so that a
    window can stay alive. Nothing else may draw in that viewport or move the scene meanwhile.

    Modes take turns at each time, in rotating order, so that a noisy machine slows all alike. With
    no `frames`, it takes as many as fit in about `seconds`. With `cuts` there is no `LEAD_IN`, so
    each frame is a jump. `overlay` draws over each mode's frame, and is timed with it.
    First, each mode's picture is compared with that of `off` at `checked` times, or at fewer if
    that would use up too much of `seconds`. On a hardware driver, all the frames are drawn a second
    time for the `split`, so that its waits do not change the first timings.
    """
    scene, names = viewport.scene, [*dict.fromkeys(modes), *[LIMIT] * limit]
    check_drawable(scene)
    began, wrong = time.perf_counter(), {mode: 0 for mode in names if mode not in ("off", LIMIT)}
    timer = None if driver_profile(viewport.ctx).software else SplitTimer(viewport.ctx)
    passes = 2 if timer else 1
    lead_in = () if cuts or camera else LEAD_IN
    with Stopwatch(viewport, size, camera=camera, overlay=overlay, lead_in=lead_in) as watch:
        # Checking the pictures first also compiles whatever the modes need.
        moments = scene.tour.sample_times(2 * checked + 1)[1::2] if wrong else []
        for number, moment in enumerate(moments):
            at = watch.camera_at(moment)
            checks = check_view(viewport, at, size, wrong, settling=True, unculled=watch.spare)
            for done, (mode, result) in enumerate(checks, number * len(wrong) + 1):
                wrong[mode] += result.wrong_pixels
                yield result.frame, _CHECKING * done / (checked * len(wrong))
            if frames is None and time.perf_counter() - began > seconds / 3:
                break

        for _ in range(2 if frames is None and limit else 1):
            warming = time.perf_counter()
            for mode in names:
                watch.sample(mode, scene.tour.end)
                if mode != LIMIT:
                    yield watch.frame, _CHECKING
        if frames is None:
            now = time.perf_counter()
            fit = int((seconds - (now - began)) / (passes * (now - warming)))
            frames = min(max(fit, _FEWEST_FRAMES), _MOST_FRAMES)
        times = scene.tour.sample_times(frames)
        samples = {mode: np.zeros(frames, SAMPLE) for mode in names}
        split = {mode: np.zeros(frames, SPLIT) for mode in names if timer}
        shown, steps = 0, passes * frames * len(names)
        for turn, moment in enumerate([*times] * passes):
            again, row = divmod(turn, frames)
            order = names[row % len(names) :] + names[: row % len(names)]
            for done, mode in enumerate(order, turn * len(names) + 1):
                if timer and again:
                    split[mode][row] = watch.split(mode, moment, timer)
                else:
                    samples[mode][row] = watch.sample(mode, moment)
                if mode != LIMIT:
                    yield watch.frame, _CHECKING + (1 - _CHECKING) * done / steps
            shown += 0 if again else watch.triangles_shown
    driver = driver_name(viewport.ctx)
    return Benchmark(
        driver,
        size,
        len(scene),
        scene.triangle_count,
        np.array(times),
        samples,
        wrong,
        shown / frames if limit else None,
        viewport.detail,
        shadows=viewport.shadows,
        # A driver may have a timer of no bits, which always reads 0.
        split=split if any(rows["gpu_ms"].any() for rows in split.values()) else {},
        objects_argument=scene.objects_argument,
    )


def bench(
    renderer: Viewport,
    modes: Sequence[str],
    *,
    progress: Callable[[int, int], None] = lambda done, total: None,
    **options: Any,
) -> Benchmark:
    """Run `bench_frames`, which has the `options`, to its end. `progress` gets percentages."""
    steps = bench_frames(renderer, modes, **options)
    progress(0, 100)
    try:
        while True:
            progress(int(100 * next(steps)[1]), 100)
    except StopIteration as end:
        progress(100, 100)
        result: Benchmark = end.value
        return result


def bench_detail(
    renderer: Viewport,
    modes: Sequence[str],
    *,
    seconds: float = 40.0,
    progress: Callable[[int, int], None] = lambda done, total: None,
    **options: Any,
) -> Benchmark:
    """Run `bench` with detail off, and then over the same frames with the renderer's detail."""
    pixels, renderer.detail = renderer.detail, 0
    try:
        exact = bench(
            renderer, modes, seconds=seconds / 2, progress=lambda n, _: progress(n, 200), **options
        )
    finally:
        renderer.detail = pixels
    options["frames"] = len(exact.times)
    simplified = bench(renderer, modes, progress=lambda n, _: progress(100 + n, 200), **options)
    return replace(exact, simplified=simplified)
