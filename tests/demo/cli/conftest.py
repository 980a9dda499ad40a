import json
from contextlib import nullcontext
from typing import NamedTuple

import pytest
from frustumcull.demo.cli import drawing
from frustumcull.demo.cli.main import main


class CommandResult(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def prose(self):
        """Standard output with its wrapping undone."""
        return " ".join(self.out.split())


@pytest.fixture
def run(ctx, capsys, monkeypatch, tmp_path):
    """Run a command line in this process, in an empty folder, with the session's context."""
    monkeypatch.setattr(drawing, "offscreen", lambda: nullcontext(ctx))
    monkeypatch.setattr("frustumcull.demo.cli.progress._PATIENCE", 3600)
    monkeypatch.setattr("frustumcull.demo.viewer.window.has_display", lambda: False)
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        status = main([*line.split(), *map(str, more)])
        return CommandResult(status, *capsys.readouterr())

    return run


@pytest.fixture
def refused(run, monkeypatch, tmp_path):
    """Run a command line that must be refused before OpenGL starts, and return its one message."""

    def refused(line, *more):
        before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
        with monkeypatch.context() as patch:
            patch.setattr(drawing, "offscreen", lambda: pytest.fail("OpenGL was started"))
            status, out, err = run(line, *more)
        assert (status, out) == (2, "")
        assert err.startswith("error: ") and err.count("\n") == 1
        assert before == {p: p.is_file() and p.read_bytes() for p in tmp_path.rglob("*")}
        return err

    return refused


@pytest.fixture
def panes(tmp_path):
    """Write an OBJ of squares that face +z, each given as name: (x, z, half its side)."""

    def panes(file="room.obj", squares=None, head=""):
        squares = squares or {"wall": (0, -5, 3), "safe": (0, -9, 0.5), "lamp": (-40, -5, 1)}
        lines = [head]
        for name, (x, z, half) in squares.items():
            corners = ((-half, -half), (half, -half), (half, half), (-half, half))
            lines += [f"o {name}", *(f"v {x + a} {b} {z}" for a, b in corners), "f -4 -3 -2 -1"]
        (tmp_path / file).write_text("\n".join(lines), "utf-8")
        return file

    return panes
