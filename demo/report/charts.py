"""A benchmark's charts, as SVG. They hold numbers and the modes' names, never a user's text."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from frustumcull.measure.bench import LIMIT, Benchmark

from .figures import percent, short_count, three_figures

# None of these is a verdict's blue, green or yellow. Markers tell the lines apart without colour.
_LOOKS = {
    "off": ("#39414f", "o"),
    "sphere": ("#e08a1e", "s"),
    "tree": ("#c8452f", "^"),
    "triangle": ("#8a5cc7", "v"),
    "occlusion": ("#0e8f9c", "D"),
    "gpu": ("#d6559b", "P"),
    "cpu": ("#8c6239", "X"),
    LIMIT: ("#8b94a3", ""),
}
_TEXT, _MUTED, _RULE = "#1c2330", "#5b6575", "#e3e7ee"
STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "text.color": _TEXT,
    "axes.labelcolor": _MUTED,
    "axes.edgecolor": _RULE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "grid.color": _RULE,
    "xtick.color": _RULE,
    "ytick.color": _RULE,
    "xtick.labelcolor": _MUTED,
    "ytick.labelcolor": _MUTED,
    "legend.frameon": False,
}
WIDTH = 9.6
_MOST_MARKERS = 24
# Lines whose values span more than this ratio are unreadable on a linear scale.
_WIDE_RANGE = 6.0


def color_of(mode: str) -> str:
    return _LOOKS.get(mode, _LOOKS[LIMIT])[0]


@matplotlib.rc_context(STYLE)
def frame_times(result: Benchmark) -> bytes:
    """Each mode's frame time along the path."""
    figure, axes = new_figure(3.6)
    _along_the_path(axes[0], result, "frame_ms", "frame time, ms")
    return as_svg(figure, legend=axes[0])


@matplotlib.rc_context(STYLE)
def drawn(result: Benchmark) -> bytes:
    """Each mode's triangles and objects, as a share of the scene's."""
    figure, axes = new_figure(0.45 + 0.34 * len(result.samples), columns=2)
    modes = list(result.samples)
    for ax, name in zip(axes, ("triangles", "objects"), strict=True):
        total = getattr(result, name)
        means = np.array([result.samples[mode][name].mean() for mode in modes])
        shares = means / max(total, 1)
        ax.barh(modes, 1, 0.66, color="#eef1f5")
        ax.barh(modes, shares, 0.66, color=list(map(color_of, modes)))
        for row, (mean, share) in enumerate(zip(means, shares, strict=True)):
            ax.text(1.02, row, f"{short_count(mean)} ({percent(share)})", va="center")
        ax.set(title=f"{name.capitalize()} drawn, of {total:,}", xlim=(0, 1.5), xticks=[])
        _as_rows(ax)
    return as_svg(figure)


@matplotlib.rc_context(STYLE)
def triangles_along(result: Benchmark) -> bytes:
    """Each mode's triangles along the path."""
    figure, axes = new_figure(3.0)
    _along_the_path(axes[0], result, "triangles", "triangles drawn")
    return as_svg(figure, legend=axes[0])


@matplotlib.rc_context(STYLE)
def time_split(result: Benchmark) -> bytes:
    """Each mode's mean frame, divided into culling, drawing and the overlay."""
    figure, (absolute, relative) = new_figure(1.1 + 0.34 * len(result.samples), columns=2)
    modes = list(result.samples)
    whole, cull, overlay = (
        np.array([result.samples[mode][name].mean() for mode in modes])
        for name in ("frame_ms", "cull_ms", "overlay_ms")
    )
    parts = [("culling and batching, on the CPU", cull, "#e08a1e")]
    parts.append(("drawing, in OpenGL", whole - cull - overlay, "#56637a"))
    parts += [("overlay", overlay, "#b7c0cf")] * bool(overlay.any())
    for ax, unit in ((absolute, whole.max()), (relative, whole)):
        start = np.zeros(len(modes))
        for label, times, color in parts:
            ax.barh(modes, times / unit, 0.66, start, color=color, label=label)
            start += times / unit
        ax.set(xlim=(0, 1.4), xticks=[])
        _as_rows(ax)
    absolute.set_title("Mean frame")
    relative.set_title("Shares of each frame")
    for row, (total, culling) in enumerate(zip(whole, cull, strict=True)):
        absolute.text(total / whole.max() + 0.02, row, f"{three_figures(total)} ms", va="center")
        relative.text(1.02, row, f"{percent(culling / total)} culling", va="center")
    return as_svg(figure, legend=absolute)


@matplotlib.rc_context(STYLE)
def growth(sweep: Sequence[Benchmark]) -> bytes:
    """Each mode's mean frame time and cull time against the number of objects."""
    figure, axes = new_figure(3.7, columns=2)
    counts = [each.objects for each in sweep]
    titles = {"frame_ms": "Frame time, ms", "cull_ms": "Culling and batching, ms"}
    for ax, (name, title) in zip(axes, titles.items(), strict=True):
        series = {m: [each.samples[m][name].mean() for each in sweep] for m in sweep[0].samples}
        _lines(ax, counts, series)
        ax.set(title=title, xlabel="objects in the scene", xscale="log")
        ax.set_xticks(counts, [f"{count:,}" for count in counts])
        ax.set_xticks([], minor=True)
    return as_svg(figure, legend=axes[0])


def new_figure(height: float, columns: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure((WIDTH, height), layout="constrained")
    return figure, list(figure.subplots(1, columns, squeeze=False)[0])


def _along_the_path(ax: Axes, result: Benchmark, name: str, label: str) -> None:
    moving = result.times[-1] > result.times[0]
    places = result.times if moving else np.arange(len(result.times))
    _lines(ax, places, {mode: samples[name] for mode, samples in result.samples.items()})
    scale = ", on a log scale" * (ax.get_yscale() == "log")
    ax.set(xlabel="seconds along the path" if moving else "frame", ylabel=label + scale)
    ax.margins(x=0.01)


def _lines(ax: Axes, places: Any, series: dict[str, Any]) -> None:
    for mode, values in series.items():
        color, marker = _LOOKS.get(mode, _LOOKS[LIMIT])
        ax.plot(
            places,
            values,
            "--" if mode == LIMIT else "-",
            color=color,
            label=mode,
            linewidth=1.6,
            marker=marker,
            markersize=4,
            markevery=-(-len(places) // _MOST_MARKERS),
        )
    values = np.concatenate(list(series.values()))
    if values.min() > 0 and values.max() > _WIDE_RANGE * values.min():
        ax.set_yscale("log")
        ax.yaxis.set_major_locator(
            LogLocator(subs=(1, 2, 5) if values.max() < 300 * values.min() else (1,))
        )
        ax.yaxis.set_minor_formatter(NullFormatter())
        ax.tick_params(which="minor", left=False)
    else:
        ax.set_ylim(0, 1.08 * values.max() or 1)
    ax.yaxis.set_major_formatter(FuncFormatter(tick_text))
    ax.grid(axis="y")


def tick_text(value: float, _: int) -> str:
    size, letter = (1e6, "M") if value >= 1e6 else (1e3, "k") if value >= 1e4 else (1, "")
    return f"{value / size:,g}{letter}"


def _as_rows(ax: Axes) -> None:
    ax.invert_yaxis()
    ax.spines[:].set_visible(False)
    ax.tick_params(left=False, labelcolor=_TEXT)


def as_svg(figure: Figure, legend: Axes | None = None) -> bytes:
    if legend is not None:
        handles, labels = legend.get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside upper center", ncols=len(labels))
    stream = io.BytesIO()
    figure.savefig(stream, format="svg", metadata={"Date": None})
    return stream.getvalue()
