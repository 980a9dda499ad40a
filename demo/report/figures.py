"""The table of a benchmark's figures, as text that the terminal and the page both show."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..ui.text import counted

if TYPE_CHECKING:  # The audit uses this module, and needs no OpenGL.
    from frustumcull.measure.bench import Benchmark

HEADINGS = (
    *("mode", "mean\nms", "median\nms", "p99\nms", "cull\nms"),
    *("tris\ndrawn", "objects\ndrawn", "draw\ncalls", "speed\n-up", "spread\n10–90%"),
)
SPLIT_HEADINGS = ("mode", "CPU ms", "GPU ms", "bound by")


def scene_summary(objects: int, triangles: int) -> str:
    return f"{counted(triangles, 'triangle')} in {counted(objects, 'object')}"


def rows(result: Benchmark) -> list[list[str]]:
    """One row under `HEADINGS` for each mode, and last for the limit."""
    return [_row(result, mode) for mode in result.samples]


def split_rows(result: Benchmark) -> list[list[str]]:
    """One row under `SPLIT_HEADINGS` for each mode, or none on a software driver."""
    summaries = {mode: result.summary(mode) for mode in result.split}
    return [
        [mode, three_figures(each["cpu_ms"]), three_figures(each["gpu_ms"]), each["bound_by"]]
        for mode, each in summaries.items()
    ]


def detail_headings(result: Benchmark) -> list[str]:
    at = f"detail {result.simplified.detail:g}" if result.simplified else "detail"
    return ["mode", "exact\nms", f"{at}\nms", "exact\ntris", f"{at}\ntris", "gain"]


def detail_rows(result: Benchmark) -> list[list[str]]:
    """For each mode, its exact frames beside those with detail."""
    both = [result, result.simplified] if result.simplified else []
    return [
        [
            mode,
            *(_mean_time(each, mode) for each in both),
            *(short_count(each.samples[mode]["triangles"].mean()) for each in both),
            "–" if (gain := result.detail_gain(mode)) is None else times_as(gain),
        ]
        for mode in result.samples
    ]


def sweep_rows(sweep: Sequence[Benchmark]) -> list[list[str]]:
    """For each size of scene, its objects and then each mode's mean frame time."""
    return [[f"{each.objects:,}", *(_mean_time(each, m) for m in each.samples)] for each in sweep]


def _mean_time(result: Benchmark, mode: str) -> str:
    wrong = result.wrong_pixels.get(mode)
    return "WRONG" if wrong else three_figures(result.samples[mode]["frame_ms"].mean())


def _row(result: Benchmark, mode: str) -> list[str]:
    summary, spread = result.summary(mode), result.spread(mode)
    times = [*(summary["frame_ms"][key] for key in ("mean", "median", "p99")), summary["cull_ms"]]
    counts = [summary[key] for key in ("triangles_drawn", "objects_drawn", "draw_calls")]
    speedup = "WRONG" if summary["wrong_pixels"] else "–"
    if summary["speedup"] is not None:
        speedup = times_as(summary["speedup"])
    between = "–".join(times_as(end)[:-1] for end in spread) if spread and mode != "off" else ""
    return [mode, *map(three_figures, times), *map(short_count, counts), speedup, between]


def three_figures(value: float) -> str:
    """As in 0.25, 12.3 and 1234: never with an exponent."""
    return f"{value:.{0 if value >= 99.95 else 1 if value >= 9.995 else 2}f}"


def times_as(ratio: float) -> str:
    return f"{ratio:.{0 if ratio >= 9.95 else 1}f}×"


def short_count(count: float) -> str:
    """As in 7, 9,876, 123k and 1.23M."""
    if count < 9999.5:
        return f"{count:,.0f}"
    size, letter = (1e3, "k") if count < 999_500 else (1e6, "M")
    return three_figures(count / size) + letter


def percent(share: float) -> str:
    """A share that is neither all nor nothing never reads as 100% or 0%."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.095 or 0.99 < share < 1 else f"{share:.0%}"
