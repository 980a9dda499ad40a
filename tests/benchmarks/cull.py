"""Time `Culler` on the field workload, beside flat loops in NumPy and C.

    python tests/benchmarks/cull.py

Needs a C compiler ($CC, or cc). Answers are checked before anything is timed. The contenders take
turns, on one thread, and times are this thread's CPU time, so that a busy machine affects all
alike. The exit status is 1 if a target is missed.
"""

import os

# NumPy reads these as it loads, to decide how many threads a matrix product may use.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import ctypes
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from pyrr import matrix44

import frustumcull as fc

SPEEDUP_TARGETS = {10_000: 1, 100_000: 4, 1_000_000: 18}
ROUNDS = 15
CHUNK = 16_384
MOVING_FRAMES = 1000
CHANGING_FRAMES, CHANGES = 2000, 100
# The baselines work in float32, so they may disagree about a sphere this near a plane.
FLOAT32_ERROR = 1e-3

EYE, UP = np.zeros(3), np.array([0.0, 1.0, 0.0])
TARGETS = [np.array([np.sin(a), 0, -np.cos(a)]) for a in np.arange(16) * np.pi / 8]
PROJECTION = matrix44.create_perspective_projection(60.0, 16 / 9, 0.1, 500.0)
MATRICES = [matrix44.create_look_at(EYE, target, UP) @ PROJECTION for target in TARGETS]
FRUSTUMS = [fc.Frustum.from_matrix(matrix, vectors="row") for matrix in MATRICES]
PLANES = [frustum.planes.astype(np.float32) for frustum in FRUSTUMS]
VIEWS = range(len(FRUSTUMS))


def field(count):
    rng = np.random.default_rng(0)
    centers = rng.uniform(-500, 500, (count, 3)).astype(np.float32)
    return centers, rng.uniform(0.5, 2, count).astype(np.float32)


def plain_numpy(centers, radii):
    def cull(view):
        distances = centers @ PLANES[view][:, :3].T + PLANES[view][:, 3]
        return np.flatnonzero((distances >= -radii[:, None]).all(axis=1))

    return cull


def chunked_numpy(centers, radii):
    points = np.vstack([centers.T, np.ones_like(radii)])
    starts = range(0, len(radii), CHUNK)
    chunks = [(s, points[:, s : s + CHUNK].copy(), -radii[s : s + CHUNK]) for s in starts]
    kept = np.empty(len(radii), bool)

    def cull(view):
        for start, chunk, limits in chunks:
            nearest = (PLANES[view] @ chunk).min(axis=0)
            np.greater_equal(nearest, limits, out=kept[start : start + CHUNK])
        return np.flatnonzero(kept)

    return cull


def compile_c_loop(folder):
    source, library = Path(__file__).with_name("flat_cull.c"), Path(folder) / "flat_cull.so"
    flags = ["-O3", "-march=native", "-shared", "-fPIC"]
    # The parts of -ffast-math that help. The whole would change this process's rounding of tiny
    # numbers as the library loads.
    flags += ["-ffinite-math-only", "-fno-signed-zeros", "-fno-trapping-math", "-fassociative-math"]
    subprocess.run([os.environ.get("CC", "cc"), *flags, source, "-o", library], check=True)
    function = ctypes.CDLL(str(library)).flat_cull
    function.argtypes = [ctypes.c_void_p] * 5 + [ctypes.c_int64, ctypes.c_void_p]
    function.restype = ctypes.c_int64
    return function


def c_loop(function, centers, radii):
    columns = [np.ascontiguousarray(column) for column in (*centers.T, radii)]
    out = np.empty(len(radii), np.int32)
    # `data_as` keeps its array alive, and converting once keeps ctypes out of the timings.
    *spheres, result = [array.ctypes.data_as(ctypes.c_void_p) for array in (*columns, out)]
    planes = [array.ctypes.data_as(ctypes.c_void_p) for array in PLANES]
    return lambda view: out[: function(planes[view], *spheres, len(out), result)]


def hierarchy(culler):
    return lambda view: culler.cull(FRUSTUMS[view])


def check(contenders, centers, radii):
    """Hold every answer to plain float64, and return how many spheres the views hold in all."""
    total = 0
    for view in VIEWS:
        planes = FRUSTUMS[view].planes
        margins = (planes[:, :3] @ centers.T + planes[:, 3:]).min(axis=0) + radii
        total += np.count_nonzero(margins >= 0)
        for name, cull in contenders.items():
            wrong = np.bincount(cull(view), minlength=len(radii)) != (margins >= 0)
            if np.abs(margins[wrong]).max(initial=-1) >= (0 if name == "Culler" else FLOAT32_ERROR):
                sys.exit(f"{name} is wrong in view {view} of {len(radii):,} spheres")
    return total


def milliseconds(function, *arguments):
    start = time.thread_time()
    function(*arguments)
    return (time.thread_time() - start) * 1000


def race(contenders):
    """Each contender's time for one view: the mean over the views, and the median of the rounds."""

    def turn(function):
        for view in VIEWS:
            function(view)

    rounds = [[milliseconds(turn, each) for each in contenders.values()] for _ in range(ROUNDS)]
    return dict(zip(contenders, np.median(rounds, axis=0) / len(VIEWS), strict=True))


def judge(label, value, *, least=0, most=np.inf):
    met = least <= value <= most
    target = f"at least {least}" if least else f"at most {most}"
    verdict = f"     {target}: {'met' if met else 'MISSED'}" if least or most < np.inf else ""
    print(f"  {label:<40}{value:10.2f}{verdict}")
    return met


def report(times):
    for name, value in times.items():
        print(f"  {name:<40}{value:10.4f} ms")


def still_spheres(flat, count):
    centers, radii = field(count)
    culler = fc.Culler(centers, radii)
    contenders = {
        "NumPy, plain": plain_numpy(centers, radii),
        "NumPy, chunked": chunked_numpy(centers, radii),
        "C loop": flat(centers, radii),
        "Culler": hierarchy(culler),
    }
    print(f"{count:,} spheres, {check(contenders, centers, radii):,} visible over the 16 views")
    times = race(contenders)
    times["build"] = np.median([milliseconds(fc.Culler, centers, radii) for _ in range(3)])
    report(times)
    yield judge("C loop / Culler", times["C loop"] / times["Culler"], least=SPEEDUP_TARGETS[count])
    if count == max(SPEEDUP_TARGETS):
        yield judge("build / C loop", times["build"] / times["C loop"], most=300)
        yield judge("bytes an object", culler.nbytes / count, most=64)


def moving_spheres(flat, count):
    centers, radii = field(count)
    rng = np.random.default_rng(1)
    movers = rng.choice(count, count // 100, replace=False)
    steps = rng.normal(size=(len(movers), 3))
    steps /= np.linalg.norm(steps, axis=1, keepdims=True)
    culler = fc.Culler(centers, radii)
    ours, baseline = hierarchy(culler), flat(centers, radii)
    places, sizes = centers[movers], radii[movers]
    # These load their kernels, and move nothing.
    culler.update(movers, places, sizes)
    ours(0)

    frames = []
    for frame in range(MOVING_FRAMES):
        places += steps
        view = frame % len(VIEWS)
        update = milliseconds(culler.update, movers, places, sizes)
        frames.append((update, milliseconds(ours, view), milliseconds(baseline, view)))
    centers[movers] = places
    check({"Culler": ours}, centers, radii)

    print(f"{count:,} spheres, of which 1% move, over {MOVING_FRAMES:,} frames")
    update, cull, loop = np.array(frames).T
    means = {"update": update.mean(), "cull": cull.mean(), "C loop, cull alone": loop.mean()}
    report({**means, "slowest update + cull": (update + cull).max()})
    yield judge("(update + cull) / C loop", (update + cull).mean() / loop.mean(), most=1)


def changing(label, flat, culler, spheres, frames, change, *, mean=np.inf):
    """Time `frames` of a change and a cull, in C loops. `change(frame)` returns its own time, and
    by the end leaves the culler holding `spheres`."""
    ours, baseline = hierarchy(culler), flat(*field(len(spheres[1])))
    times, loops = [], []
    for frame in range(frames):
        view = frame % len(VIEWS)
        times.append(change(frame) + milliseconds(ours, view))
        if frame % max(1, frames // 2000) == 0:
            loops.append(milliseconds(baseline, view))
    fresh = fc.Culler(*spheres)
    for view in VIEWS:
        if not np.array_equal(np.sort(ours(view)), np.sort(hierarchy(fresh)(view))):
            sys.exit(f"{label}: view {view} differs from a fresh build's")
    print(f"{label}, over {frames:,} frames")
    report(race({"cull afterwards": ours, "cull of a fresh build": hierarchy(fresh)}))
    times = np.array(times) / np.median(loops)
    yield judge("mean frame / C loop", times.mean(), most=mean)
    yield judge("slowest frame / C loop", times.max(), most=5)


def coming_and_going(flat, count):
    centers, radii = field(count)
    culler, rng = fc.Culler(centers, radii), np.random.default_rng(2)

    def replace(frame):
        gone = np.sort(rng.choice(count, CHANGES, replace=False))
        centers[gone] = rng.uniform(-500, 500, (CHANGES, 3))
        # The lowest unused numbers are those just removed.
        return milliseconds(culler.remove, gone) + milliseconds(
            culler.add, centers[gone], radii[gone]
        )

    label = f"{count:,} spheres, {CHANGES} removed and {CHANGES} added a frame"
    yield from changing(label, flat, culler, (centers, radii), CHANGING_FRAMES, replace, mean=0.5)


def coming_to_rest(flat, count):
    centers, radii = field(count)
    culler, rng = fc.Culler(centers, radii), np.random.default_rng(3)
    groups = rng.permutation(count).reshape(100, -1)

    def move(frame):
        movers = groups[frame // 100]
        centers[movers] += rng.normal(size=3)
        return milliseconds(culler.update, movers, centers[movers], radii[movers])

    label = f"{count:,} spheres, of which a different 1% move every 100 frames"
    yield from changing(label, flat, culler, (centers, radii), CHANGING_FRAMES, move)


def growing(flat, count):
    centers, radii = field(count)
    culler = fc.Culler([], [])

    def add(frame):
        rows = slice(frame * CHANGES, (frame + 1) * CHANGES)
        return milliseconds(culler.add, centers[rows], radii[rows])

    label = f"From none to {count:,} spheres, {CHANGES} a frame"
    yield from changing(label, flat, culler, (centers, radii), count // CHANGES, add, mean=0.5)


def load_kernels():
    culler = fc.Culler(*field(100))
    culler.remove(culler.add([(0, 0, 0)], 1))
    culler.classify(FRUSTUMS[0])


def making_a_frustum():
    print("One frustum")
    times = race(
        {
            "pyrr look_at": lambda view: matrix44.create_look_at(EYE, TARGETS[view], UP),
            "from_matrix": lambda view: fc.Frustum.from_matrix(MATRICES[view], vectors="row"),
        }
    )
    report(times)
    yield judge("from_matrix / look_at", times["from_matrix"] / times["pyrr look_at"], most=1)


def main():
    load_kernels()
    with tempfile.TemporaryDirectory() as folder:
        flat = partial(c_loop, compile_c_loop(folder))
        parts = [still_spheres(flat, count) for count in SPEEDUP_TARGETS]
        changes = moving_spheres, coming_and_going, coming_to_rest, growing
        parts += [*(part(flat, max(SPEEDUP_TARGETS)) for part in changes), making_a_frustum()]
        results = [met for part in parts for met in part]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
