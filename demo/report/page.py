"""What every report is made of: one HTML page that holds its own style, charts and pictures, and
runs no script. Functions here take plain text, unless they say that they take HTML."""

import base64
import html
import os
import platform
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from importlib.metadata import version
from pathlib import Path

from ..ui.text import counted, printable

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { margin: 0 auto; padding: 36px 20px 64px; max-width: 960px; color: #1c2330;
       background: #fff; font: 16px/1.55 system-ui, sans-serif; }
h1 { margin: 0; font-size: 30px; line-height: 1.2; }
h2 { margin: 44px 0 6px; font-size: 20px; }
h1, p, dd, figcaption { overflow-wrap: anywhere; }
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
.best { font-weight: 700; background: #f2f5f9; }
.wrong { color: #b3261e; background: #fdeeed; }
p.wrong { padding: 10px 16px; border-radius: 8px; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 4px 22px; margin: 10px 0; }
dd { margin: 0; }
dt i, td i { display: inline-block; width: 10px; height: 10px; margin-right: 8px;
             border-radius: 3px; }
pre { margin: 6px 0 0; padding: 8px 10px; border-radius: 6px; background: #f2f5f9; color: #1c2330;
      font: 12px/1.45 ui-monospace, monospace; white-space: pre-wrap; overflow-wrap: anywhere;
      user-select: all; }
pre span { display: inline-block; }
figcaption b { display: block; color: #1c2330; font-size: 16px; }
.views { display: grid; gap: 26px 16px; margin: 16px 0;
         grid-template-columns: repeat(auto-fill, minmax(min(400px, 100%), 1fr)); }
.finding { display: grid; gap: 4px 20px; padding: 16px 0; border-bottom: 1px solid #e3e7ee; }
@media (min-width: 700px) { .finding { grid-template-columns: 300px minmax(0, 1fr); } }
.finding p { margin: 0 0 2px; }
.finding code { margin-right: 6px; padding: 2px 8px; border-radius: 10px; background: #fbe9dc; }
"""


def page(title: str, about: str, parts: Iterable[str]) -> bytes:
    """The page in UTF-8, around `parts` of HTML."""
    head = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{text(title)}</title>\n<style>{_STYLE}</style>\n<h1>{text(title)}</h1>",
    ]
    return "\n".join([*head, note(about), *parts, "</html>\n"]).encode()


def text(words: str) -> str:
    return html.escape(printable(words))


def note(words: str) -> str:
    return f'<p class="note">{text(words)}</p>'


def command(line: str) -> str:
    """A command to copy. It wraps between words where it can, and not after an option's dashes."""
    return f"<pre>{' '.join(f'<span>{text(word)}</span>' for word in line.split(' '))}</pre>"


def chart(svg: bytes, description: str) -> str:
    return f'<div class="wide">{_image(svg, "svg+xml", description)}</div>'


def figure(jpeg: bytes, description: str, caption: str) -> str:
    """`caption` is HTML."""
    return f"<figure>{_image(jpeg, 'jpeg', description)}<figcaption>{caption}</figcaption></figure>"


def tiles(headlines: Iterable[tuple[str, str]]) -> str:
    """Each is a figure, and the words that follow it."""
    cells = (f"<div><b>{text(big)}</b><span>{text(small)}</span></div>" for big, small in headlines)
    return f'<div class="tiles">{"".join(cells)}</div>'


def table(headings: Iterable[str], rows: Iterable[str]) -> str:
    """`rows` are HTML, from `row`."""
    head = "".join(f"<th>{text(heading)}</th>" for heading in headings)
    return f'<div class="wide"><table><tr>{head}</tr>\n{"".join(rows)}</table></div>'


def row(cells: Sequence[str], kind: str = "", mark: str = "") -> str:
    """`mark` is HTML, to go before the first cell."""
    body = "</td><td>".join(map(text, cells))
    return f'<tr class="{kind}"><td>{mark}{body}</td></tr>\n'


def definitions(terms: Mapping[str, str]) -> str:
    """Both the terms and their meanings are HTML."""
    listed = "".join(f"<dt>{term}</dt><dd>{meaning}</dd>\n" for term, meaning in terms.items())
    return f"<dl>{listed}</dl>"


def conditions(line: str, renderer: str, method: str) -> str:
    rows = {
        "OpenGL": renderer,
        "Processor": f"{processor()}, {counted(os.cpu_count() or 1, 'logical core')}",
        "System": f"{platform.system()} {platform.release()}, Python {platform.python_version()}",
        "Program": f"frustumcull {version('frustumcull')}, on {date.today().isoformat()}",
        "Method": method,
    }
    terms = {"Command": f"<code>{text(line)}</code>"} | {k: text(v) for k, v in rows.items()}
    return f"<h2>How this was measured</h2>\n{definitions(terms)}"


def _image(data: bytes, kind: str, description: str) -> str:
    source = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    return f'<img alt="{text(description)}" src="{source}">'


def processor() -> str:
    """On Linux, `platform` gives no more than the architecture."""
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.is_file() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(models, platform.processor() or platform.machine())
