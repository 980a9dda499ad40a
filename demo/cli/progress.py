"""Signs of life on standard error while long work runs."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from numba.core import event

from ..ui.text import printable
from .terminal import for_stream, note

Progress = Callable[[int, int], None]

_COMPILING = "compiling, on the first run only"
# A log gets a line only for a step that outlasts this many seconds.
_PATIENCE = 3.0


class _OnCompile(event.Listener):  # type: ignore[misc]
    """Numba raises this event only when a kernel is not in its cache."""

    def __init__(self, tell: Callable[[], None]) -> None:
        self._tell = tell

    def on_start(self, _: object) -> None:
        self._tell()

    def on_end(self, _: object) -> None:
        pass


def working(label: str, *, timed: bool = False) -> AbstractContextManager[Progress]:
    """Show `label` while the block runs, and give it a function to report (done, total) to.

    For work that is being `timed`, the bar is drawn only in that function, by no other thread.
    """
    return _bar(label, timed) if sys.stderr.isatty() else _log(label)


@contextmanager
def _bar(label: str, timed: bool) -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    display = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(24),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=not timed,
        redirect_stdout=False,
    )
    label = for_stream(printable(label), sys.stderr)
    task = display.add_task(label, total=None)

    def report(done: int, total: int) -> None:
        display.update(task, completed=done, total=total, description=label, refresh=timed)

    compiling = _OnCompile(lambda: display.update(task, description=f"{label} ({_COMPILING})"))
    with display, event.install_listener("numba:compile", compiling):
        yield report


@contextmanager
def _log(label: str) -> Iterator[Progress]:
    compiled = threading.Event()

    def tell() -> None:
        note(f"{label} ({_COMPILING})..." if compiled.is_set() else f"{label}...")

    timer = threading.Timer(_PATIENCE, tell)
    timer.start()
    try:
        with event.install_listener("numba:compile", _OnCompile(compiled.set)):
            yield lambda done, total: None
    finally:
        timer.cancel()
