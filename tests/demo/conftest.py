import os
import subprocess
import sys
import time

import pytest

_PATIENCE = 90


class Desktop:
    """A private X server, and programs on it that are driven with xdotool."""

    def __init__(self, display):
        self.env = {**os.environ, "DISPLAY": display}
        self.programs = []

    def start(self, *arguments, **options):
        """Run Python with those arguments. It is ended with the test, if it has not ended."""
        program = subprocess.Popen([sys.executable, *arguments], env=self.env, **options)
        self.programs.append(program)
        return program

    def xdotool(self, *arguments, check=True):
        command = ["xdotool", *map(str, arguments)]
        done = subprocess.run(
            command, env=self.env, capture_output=True, text=True, check=check, timeout=_PATIENCE
        )
        return done.stdout.strip()

    def wait(self, condition, what="the condition"):
        """Poll until `condition()` is true, and return its value."""
        deadline = time.monotonic() + _PATIENCE
        while not (value := condition()):
            crashed = [program.returncode for program in self.programs if program.poll()]
            assert not crashed, f"a program ended with status {crashed} before {what}"
            assert time.monotonic() < deadline, f"gave up waiting for {what}"
            time.sleep(0.03)
        return value

    def window(self, title):
        """The id of the window whose title matches, moved to the top left and given the keys."""
        search = ("search", "--onlyvisible", "--name", title)
        found = self.wait(lambda: self.xdotool(*search, check=False), "its window").split()[0]
        self.xdotool("windowmove", found, 0, 0, "windowfocus", "--sync", found)
        return found


@pytest.fixture
def desktop(x_tools):
    reader, writer = os.pipe()
    server = subprocess.Popen(
        ["Xvfb", "-displayfd", str(writer), "-screen", "0", "1600x1000x24", "-noreset"],
        pass_fds=[writer],
        stderr=subprocess.DEVNULL,
    )
    os.close(writer)
    with os.fdopen(reader) as pipe:
        number = pipe.readline().strip()
    desktop = Desktop(f":{number}")
    try:
        assert number, "Xvfb did not start"
        yield desktop
    finally:
        for program in desktop.programs:
            program.kill()
            program.communicate()
        server.terminate()
        server.wait()
