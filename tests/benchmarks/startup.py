"""The time and memory that it takes to get the viewer's first frame onto a window.

    xvfb-run -s "-screen 0 1280x720x24" uv run --group peers python tests/benchmarks/startup.py

Each figure is the median of a few whole processes, which take turns. Linux only.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from loading import write_terrain

ROUNDS = 3
FIRST_FRAME = """
import os, sys
from frustumcull.demo.cli.main import main
from frustumcull.demo.viewer import window

def once(self, application, finish=None):
    application.draw(self._screen(), 0.0)
    self.ctx.finish()
    os._exit(0)

window.Window.run = once
sys.exit(main(sys.argv[1:]) or "no window opened")
"""
# A viewer that stays open does this. Until then each start shares the cores with the compiling.
FINISH_COMPILING = """
import time, frustumcull as fc
with fc.BackgroundWarmUp() as warming:
    while not warming.done:
        time.sleep(0.2)
"""
TRIMESH = """
import sys, time, trimesh
start = time.perf_counter()
trimesh.load(sys.argv[1])
print(time.perf_counter() - start)
"""


def run(script, *arguments, **environment):
    """Seconds, and peak memory in MiB."""
    start = time.perf_counter()
    command = [sys.executable, "-c", script, *map(str, arguments)]
    child = subprocess.Popen(command, env=os.environ | environment)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main(folder):
    large, small = folder / "large.ply", folder / "small.ply"
    write_terrain(large, 1_000_000)
    write_terrain(small, 100)
    cases = {
        "import numba, moderngl": ("import numba, moderngl",),
        "city": (FIRST_FRAME, "city"),
        "city, 1,000,000": (FIRST_FRAME, "city", "--objects", 1_000_000),
        "city, 1,000,000, gpu": (FIRST_FRAME, "city", "--objects", 1_000_000, "--mode", "gpu"),
        "PLY, 100 triangles": (FIRST_FRAME, small),
        "PLY, 1,000,000 triangles": (FIRST_FRAME, large),
    }
    caches = {"NUMBA_CACHE_DIR": str(folder / "numba"), "XDG_CACHE_HOME": str(folder / "mesa")}
    cold, _ = run(*cases["city"], **caches)
    run(FINISH_COMPILING, **caches)
    rounds = [[run(*case, **caches) for case in cases.values()] for _ in range(ROUNDS + 1)]
    figures = np.median(rounds[1:], axis=0)
    for name, (seconds, memory) in zip(cases, figures, strict=True):
        print(f"{name:26} {seconds:5.2f} s {memory:5.0f} MiB")
    loads = [subprocess.check_output([sys.executable, "-c", TRIMESH, large]) for _ in range(ROUNDS)]
    trimesh = np.median(list(map(float, loads)))
    imports, city, million, _, bare, ply = figures[:, 0]
    print(f"the city starts in {city / imports:.1f}× the imports' time (at most 8)")
    print(f"the first run adds {cold - city:.1f} s, {(cold - city) / imports:.0f}× (at most 60)")
    print(f"1,000,000 objects take {million / city:.2f}× as long as 100,000 (at most 10)")
    print(f"the PLY adds {ply - bare:.2f} s, {(ply - bare) / trimesh:.1f}× ", end="")
    print(f"trimesh's {trimesh:.2f} s to load it (at most 3)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
