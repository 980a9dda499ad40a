"""The very first run's time to the city's first frame, with empty caches.

    xvfb-run -s "-screen 0 1280x720x24" uv run python tests/benchmarks/first_run.py [PYTHON]

It is timed twice: as it is, and with the choices that are made for a hardware driver, where the
viewer has shadows on. `PYTHON` is the interpreter of another installation, such as the last
release's, to time after those.
"""

import os
import subprocess
import sys
import tempfile
import time

FIRST_FRAME = """
import os, sys, time
from importlib.metadata import entry_points
try:
    from frustumcull.demo.viewer import window
except ImportError:  # where the last release has it
    from frustumcull.demo import window

def once(self, application, finish=None):
    application.draw(self._screen(), 0.0)
    self.ctx.finish()
    print(time.process_time(), flush=True)
    os._exit(0)

window.Window.run = once
entry_points(group="console_scripts")["frustumcull"].load()(["city"])
sys.exit("no window opened")
"""
AS_ON_HARDWARE = "from frustumcull.render import driver; driver.SOFTWARE = driver.HARDWARE"

if __name__ == "__main__":
    runs = [("as it is", sys.executable, ""), ("as on hardware", sys.executable, AS_ON_HARDWARE)]
    for name, python, setup in runs + [(python, python, "") for python in sys.argv[1:]]:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            caches = {"NUMBA_CACHE_DIR": folder, "XDG_CACHE_HOME": folder}
            start = time.perf_counter()
            command = [python, "-P", "-c", setup + FIRST_FRAME]
            busy = float(subprocess.check_output(command, env=os.environ | caches))
            print(f"{name}: {time.perf_counter() - start:.1f} s, {busy:.1f} s of its own CPU")
