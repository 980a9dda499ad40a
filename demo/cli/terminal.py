"""Text for the terminal. Results go to standard output, and all else to standard error.

Names come from users' files, so nothing here is read as markup, and no control character passes.
"""

import errno
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TextIO

import typer

import frustumcull as fc

from ..ui.text import printable

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.table import Table
    from rich.text import Text

# What a shell reports for a program that SIGPIPE ended.
CLOSED_PIPE = 141
# Prose is hard to read in longer lines.
_WIDEST = 100
_PLAINER = str.maketrans({"×": "x", "−": "-", "–": "-", "…": "..."})


def for_stream(text: str, stream: TextIO) -> str:
    """`text`, with a stand-in or an escape for each character that `stream` cannot encode."""
    encoding = getattr(stream, "encoding", None) or "utf-8"
    try:
        text.encode(encoding)
    except UnicodeEncodeError:
        return text.translate(_PLAINER).encode(encoding, "backslashreplace").decode(encoding)
    return text


def styled(text: str, style: str = "") -> "Text":
    """Any text, safe to put in a table or to `show`."""
    from rich.text import Text

    return Text(for_stream(printable(text), sys.stdout), style)


def table(
    headings: Sequence[str], rows: Iterable[Sequence["str | Text"]], *, left: Sequence[int] = (0,)
) -> "Table":
    """Rows under ruled headings. Columns are aligned right, except those numbered in `left`."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for number, heading in enumerate(headings):
        grid.add_column(
            Text("\n").join(map(styled, heading.split("\n"))),
            justify="left" if number in left else "right",
            overflow="fold",
        )
    for row in rows:
        grid.add_row(*(styled(cell) if isinstance(cell, str) else cell for cell in row))
    return grid


def facts(rows: Iterable[tuple[str, "str | Text"]]) -> "Table":
    """Labels, each with its value beside it."""
    from rich.table import Table

    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, value in rows:
        grid.add_row(styled(label), styled(value) if isinstance(value, str) else value)
    return grid


def show(*blocks: "RenderableType") -> None:
    """Print paragraphs and tables, wrapped to the terminal, with a blank line between them."""
    from rich.console import Console

    console = Console(highlight=False, markup=False, emoji=False)
    with _guarded(), console.capture() as capture:
        for number, block in enumerate(blocks):
            if number:
                console.line()
            console.print(styled(block) if isinstance(block, str) else block, width=_WIDEST)
    _write("".join(f"{line.rstrip()}\n" for line in capture.get().splitlines()))


def say(line: str) -> None:
    """Print one line unwrapped, so that a command or a path in it can be copied."""
    _write(f"{printable(line)}\n")


def print_json(document: dict[str, Any]) -> None:
    _write(f"{json.dumps(document, indent=2)}\n")


def _write(text: str) -> None:
    with _guarded():
        print(for_stream(text, sys.stdout), end="", flush=True)


@contextmanager
def _guarded() -> Iterator[None]:
    """End the program if standard output fails: quietly, where its reader has gone."""
    try:
        yield
    except OSError as error:
        # Python flushes once more as it exits, and would report the same failure then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if _is_closed_pipe(error):
            raise typer.Exit(CLOSED_PIPE) from None
        raise fc.InputError(f"cannot write to standard output: {error.strerror}") from error


def _is_closed_pipe(error: OSError) -> bool:
    on_windows = sys.platform == "win32" and error.errno == errno.EINVAL
    return on_windows or isinstance(error, BrokenPipeError)


def note(message: str, label: str = "", color: str | None = None) -> None:
    """One line on standard error."""
    prefix = typer.style(f"{label}: ", fg=color, bold=True) if label else ""
    try:
        typer.echo(prefix + for_stream(printable(message), sys.stderr), err=True)
    except OSError as error:
        if not _is_closed_pipe(error):
            raise


def warn(message: str) -> None:
    note(message, "warning", "yellow")


def warn_of(fault: str | None) -> None:
    if fault is not None:
        warn(f"fault {fault} is on: {fc.FAULTS[fault]}")


def complain(message: str) -> None:
    note(message, "error", "red")
