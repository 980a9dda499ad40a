"""What reaches the terminal, and how the program ends."""

import errno
import io
import os
import subprocess
import sys
from importlib.metadata import version

import pytest
from frustumcull.demo.cli.main import app
from frustumcull.demo.cli.options import COMMANDS, CameraOptions, SceneOptions, command_line
from frustumcull.demo.cli.progress import working

AHEAD = "--eye=0,0,0 --target=0,0,-1 --size 32x18"
PROGRAM = "import sys; from frustumcull.demo.cli.main import main; status = main(); "


def test_version_and_help(run):
    assert run("--version") == (0, f"frustumcull {version('frustumcull')}\n", "")
    listed = run("--help").out
    for command in COMMANDS:
        assert f"\n  {command} " in listed
        assert "--json" in run(f"{command} -h").out


def test_names_are_not_read_as_markup_or_controls(run, panes):
    name = "[bold]:smile:"
    panes("[red].obj", {name: (0, -5, 3), "safe": (0, -9, 0.5)})
    out = run(f"explain [red].obj --object safe {AHEAD}").out
    assert name in out
    assert run("info", panes("\u202e\x9b2J.obj")).out.startswith("\\u202e\\x9b2J.obj")
    assert run("info [red].obj").out.startswith("[red].obj")
    assert run(f"explain [red].obj --object 0 {AHEAD} --json").json["object"] == name
    assert "\x1b" not in run("info", "\x1b[2J\udcff.obj").err + run("info", "--\x1b[2J").err


def test_an_ascii_terminal_gets_ascii(run, panes, monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), "ascii")
    monkeypatch.setattr(sys, "stdout", stream)
    for line in ("lab", "info", f"bench {panes('城.obj')} --modes off,tree --frames 1 {AHEAD}"):
        assert run(line).status == 0
    out = stream.buffer.getvalue().decode()
    assert "\\u57ce.obj" in out and out.count("\\u") == 1


def test_progress_shows_on_a_terminal(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setenv("TERM", "xterm")
    with working("Opening [bold].obj", timed=True) as progress:
        progress(1, 4)
        assert "Opening [bold].obj" in sys.stderr.getvalue() and "25%" in sys.stderr.getvalue()


@pytest.mark.skipif(os.name == "nt", reason="Windows reports a closed pipe in another way")
def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-c", PROGRAM + "sys.exit(status)", "lab", "--json"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("name", "line", "status"), [("stdout", "--version", 141), ("stderr", "lab --point=1", 2)]
)
def test_a_closed_pipe_is_quiet_on_windows(run, monkeypatch, name, line, status):
    class Closed(io.TextIOWrapper):
        def write(self, text):
            raise OSError(errno.EINVAL, "Invalid argument")

    run(line)
    with Closed(io.FileIO(os.devnull, "w"), "utf-8") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(sys, name, stream)
        assert run(line) == (status, "", "")


@pytest.mark.parametrize(
    ("platform", "words"),
    [
        ("linux", r"'C:\a.glb' 'R&D.obj' 'my levels\' --eye=0,1,2 --target=0,0,0 --object=3"),
        ("win32", r'C:\a.glb "R&D.obj" "my levels\\" "--eye=0,1,2" "--target=0,0,0" --object=3'),
    ],
)
def test_a_printed_command_is_quoted_for_the_platforms_shell(monkeypatch, platform, words):
    monkeypatch.setattr(sys, "platform", platform)
    scene = SceneOptions(["C:\\a.glb", "R&D.obj", "my levels\\"])
    line = command_line("explain", scene, CameraOptions("0,1,2", "0,0,0"), object=3)
    assert line == f"frustumcull explain {words}"


def test_an_early_end_of_file_does_not_pass_for_ctrl_c(refused, monkeypatch):
    def fail(*_):
        raise EOFError("Ran out of input")

    monkeypatch.setattr("frustumcull.scenes.build", fail)
    assert refused("info trio") == "error: a file ended too soon: Ran out of input\n"


def test_describing_a_scene_loads_no_graphics():
    heavy = "{'moderngl', 'matplotlib', 'pyglet', 'slimgui'}"
    check = f"sys.exit(status or ' '.join({heavy} & set(sys.modules)) or 0)"
    subprocess.run([sys.executable, "-c", PROGRAM + check, "info", "trio"], check=True)


def test_the_list_of_commands_is_the_grammars_own():
    assert tuple(command.callback.__name__ for command in app.registered_commands) == COMMANDS
