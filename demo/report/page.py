"""The report: one HTML page that holds its own style, charts and pictures, and runs no script."""

import base64
import html
import os
import platform
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from importlib.metadata import version
from pathlib import Path

from frustumcull.measure.bench import LIMIT, Benchmark

from ..ui.text import counted, printable
from . import charts, figures
from .findings import fastest, findings

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { margin: 0 auto; padding: 36px 20px 64px; max-width: 960px; color: #1c2330;
       background: #fff; font: 16px/1.55 system-ui, sans-serif; }
h1 { margin: 0; font-size: 30px; line-height: 1.2; }
h2 { margin: 44px 0 6px; font-size: 20px; }
h1, p, dd { overflow-wrap: anywhere; }
p { margin: 6px 0 14px; }
img { display: block; width: 100%; }
code { font: 14px ui-monospace, monospace; }
.note, dt, th, figcaption, .tiles span { color: #5b6575; }
.note, figcaption, .tiles span { font-size: 14px; }
.tiles, .pictures { display: grid; gap: 12px; margin: 22px 0; }
.tiles { grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); }
.tiles div { padding: 12px 16px; border-radius: 8px; background: #f2f5f9; }
.tiles b { display: block; font-size: 28px; line-height: 1.25; }
.pictures { grid-template-columns: repeat(auto-fit, minmax(300px, 1fr)); }
figure { margin: 0; }
figure img { margin-bottom: 6px; border-radius: 8px; }
.wide { overflow-x: auto; margin-bottom: 10px; }
.wide img { min-width: 640px; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 6px 8px; border-bottom: 1px solid #e3e7ee; text-align: right;
         white-space: nowrap; }
th { font-size: 14px; font-weight: 500; }
th:first-child, td:first-child { text-align: left; }
td i { display: inline-block; width: 10px; height: 10px; margin-right: 8px; border-radius: 3px; }
.best { font-weight: 700; background: #f2f5f9; }
.wrong { color: #b3261e; background: #fdeeed; }
p.wrong { padding: 10px 16px; border-radius: 8px; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 4px 22px; margin: 10px 0; }
dd { margin: 0; }
"""
_HEADINGS = (
    *("mode", "mean ms", "median ms", "p99 ms", "cull ms"),
    *("objects", "triangles", "draw calls", "speed-up", "spread"),
)


def page(
    scene_name: str,
    command: str,
    result: Benchmark,
    sweep: Sequence[Benchmark],
    pictures: Mapping[str, bytes],
) -> bytes:
    """The page, in UTF-8. `pictures` are JPEG files by caption, and `sweep` may be empty."""
    title = _text(f"What culling buys on {scene_name}")
    about = (
        f"{counted(result.objects, 'object')} and {counted(result.triangles, 'triangle')}, over "
        f"{counted(len(result.times), 'frame')} at {result.size[0]}×{result.size[1]}, "
        f"on {result.renderer}"
    )
    parts = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{title}</title>\n<style>{_STYLE}</style>\n<h1>{title}</h1>",
        _note(about),
        _tiles(result),
        *(
            f"<p{' class=wrong' * (not number and not result.ok)}>{_text(finding)}</p>"
            for number, finding in enumerate(findings(result))
        ),
        _pictures(pictures),
        "<h2>The modes</h2>",
        _mode_table(result),
        _note(
            "Objects, triangles and draw calls are what a mean frame drew. The spread runs from "
            "the 10th to the 90th percentile of the speed-up, frame by frame. The limit draws only "
            "the objects that show in a pixel, found beforehand: a perfect, free object culler."
        ),
        "<h2>Frame time along the path</h2>",
        _chart(charts.frame_times(result), "Each mode's frame time along the path"),
        "<h2>Drawn against total</h2>",
        _chart(charts.drawn(result), "Each mode's share of the objects and the triangles"),
        _chart(charts.triangles_along(result), "Each mode's triangles along the path"),
        "<h2>Where the time goes</h2>",
        _chart(charts.time_split(result), "Each mode's mean frame, by part"),
        *_growth(sweep),
        "<h2>How this was measured</h2>",
        _conditions(command, result),
        "</html>\n",
    ]
    return "\n".join(parts).encode()


def _text(words: str) -> str:
    return html.escape(printable(words))


def _note(words: str) -> str:
    return f'<p class="note">{_text(words)}</p>'


def _image(data: bytes, kind: str, description: str) -> str:
    source = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    return f'<img alt="{_text(description)}" src="{source}">'


def _chart(svg: bytes, description: str) -> str:
    return f'<div class="wide">{_image(svg, "svg+xml", description)}</div>'


def _pictures(pictures: Mapping[str, bytes]) -> str:
    shown = (
        f"<figure>{_image(picture, 'jpeg', caption)}"
        f"<figcaption>{_text(caption)}</figcaption></figure>"
        for caption, picture in pictures.items()
    )
    return f'<div class="pictures">{"".join(shown)}</div>'


def _tiles(result: Benchmark) -> str:
    """The headline figures, for the fastest mode that drew the right picture."""
    if (best := fastest(result)) is None:
        return ""
    summary = result.summary(best)
    tiles = []
    if summary["speedup"] is not None:
        tiles.append((figures.times_as(summary["speedup"]), "the speed with no culling"))
    share = summary["triangles_drawn"] / max(result.triangles, 1)
    tiles += [
        (f"{figures.three_figures(summary['frame_ms']['mean'])} ms", f"a frame in {best}"),
        (figures.percent(share), "of the triangles drawn"),
        (f"{sum(result.wrong_pixels.values()):,}", "wrong pixels found"),
    ]
    cells = (f"<div><b>{_text(big)}</b><span>{_text(small)}</span></div>" for big, small in tiles)
    return f'<div class="tiles">{"".join(cells)}</div>'


def _table(headings: Iterable[str], rows: Iterable[str]) -> str:
    head = "".join(f"<th>{_text(heading)}</th>" for heading in headings)
    return f'<div class="wide"><table><tr>{head}</tr>\n{"".join(rows)}</table></div>'


def _row(cells: Sequence[str], kind: str = "", mark: str = "") -> str:
    body = "</td><td>".join(map(_text, cells))
    return f'<tr class="{kind}"><td>{mark}{body}</td></tr>\n'


def _mode_table(result: Benchmark) -> str:
    kinds = {fastest(result): "best"} | {m: "wrong" for m, n in result.wrong_pixels.items() if n}
    rows = (
        _row(row, kinds.get(row[0], ""), f'<i style="background: {charts.color_of(row[0])}"></i>')
        for row in figures.rows(result)
    )
    return _table(_HEADINGS, rows)


def _growth(sweep: Sequence[Benchmark]) -> list[str]:
    if not sweep:
        return []
    headings = ["objects", *(f"{mode} ms" for mode in sweep[0].samples)]
    return [
        "<h2>As the scene grows</h2>",
        _chart(charts.growth(sweep), "Each mode's cost against the number of objects"),
        _table(headings, map(_row, figures.sweep_rows(sweep))),
    ]


def _conditions(command: str, result: Benchmark) -> str:
    compared = ", ".join(mode for mode in result.samples if mode != LIMIT)
    rows = {
        "OpenGL": result.renderer,
        "Processor": f"{_processor()}, {counted(os.cpu_count() or 1, 'logical core')}",
        "System": f"{platform.system()} {platform.release()}, Python {platform.python_version()}",
        "Program": f"frustumcull {version('frustumcull')}, on {date.today().isoformat()}",
        "Method": f"The modes ({compared}) took turns at each frame, after a warm-up. A frame "
        "runs from the start of culling until OpenGL has finished, with no vsync.",
    }
    listed = "".join(f"<dt>{name}</dt><dd>{_text(value)}</dd>\n" for name, value in rows.items())
    return f"<dl><dt>Command</dt><dd><code>{_text(command)}</code></dd>\n{listed}</dl>"


def _processor() -> str:
    """On Linux, `platform` gives no more than the architecture."""
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.is_file() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(models, platform.processor() or platform.machine())
