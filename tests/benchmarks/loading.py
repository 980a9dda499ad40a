"""Load time beside trimesh's, and how time and memory grow with ten times the input.

    uv run --all-extras --group peers python tests/benchmarks/loading.py [CASE ...]

Files are generated in a temporary folder. Both libraries must count the same triangles before a
time is reported. Times are the least CPU time of a few runs; memory is the peak that Python and
NumPy allocate during one load.

The cases fbx, dae, usda and ifc count instances of one mesh, and have no peer. Nor has fbx-mesh,
which is one binary mesh with normals and uvs. They need Linux and both extras.
Their time and their peak resident memory include any child process and its start.
"""

import gc
import json
import math
import os
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import trimesh

import frustumcull as fc

sys.path.insert(0, str(Path(__file__).parents[1]))
from loaders.writers import COPIES, fbx, fbx_geometry, fbx_layer, fbx_model

RUNS = 5
INSTANCES = 100_000
# Further runs are skipped once a file has taken this many seconds in all.
PATIENCE = 3


def write_nodes(path, count):
    """`count` named nodes, each a turned and scaled copy of one cube, in groups of 100."""
    rng = np.random.default_rng(0)
    files = trimesh.Scene(trimesh.creation.box()).export(file_type="gltf", embed_buffers=True)
    document = json.loads(files["model.gltf"])
    places, turns = rng.uniform(-500, 500, (count, 3)), rng.normal(size=(count, 4))
    turns /= np.linalg.norm(turns, axis=1, keepdims=True)
    document["nodes"] = [
        {"name": f"n{i}", "mesh": 0, "translation": place, "rotation": turn, "scale": [1, 2, 1]}
        for i, (place, turn) in enumerate(zip(places.tolist(), turns.tolist(), strict=True))
    ]
    for root in range(0, count, 100):
        document["nodes"][root]["children"] = list(range(root + 1, root + 100))
    document["scenes"] = [{"nodes": list(range(0, count, 100))}]
    path.write_text(json.dumps(document))


def write_terrain(path, count, **options):
    """A height field of `count` triangles, in the format of the path's suffix."""
    side = math.isqrt(count // 2) + 2
    x, z = np.divmod(np.arange(side * side), side)
    points = np.stack([x, np.random.default_rng(0).random(side * side), z], axis=1) / side
    cells = np.flatnonzero((x < side - 1) & (z < side - 1))[:, None]
    faces = (cells + np.array([0, 1, side, 1, side + 1, side])).reshape(-1, 3)[:count]
    trimesh.Trimesh(points, faces, process=False).export(path, **options)


# For each case: its suffix, its writer, the larger size, and what that size counts.
CASES = {
    "gltf": (".gltf", write_nodes, 100_000, "nodes"),
    "glb": (".glb", write_terrain, 1_000_000, "triangles"),
    "ply": (".ply", write_terrain, 1_000_000, "triangles"),
    "ply-text": (".ply", partial(write_terrain, encoding="ascii"), 1_000_000, "triangles"),
    "stl": (".stl", write_terrain, 1_000_000, "triangles"),
    "obj": (".obj", write_terrain, 1_000_000, "triangles"),
    "off": (".off", write_terrain, 1_000_000, "triangles"),
}


def timed(load, path):
    times = []
    while len(times) < RUNS and sum(times) < PATIENCE:
        result = None
        gc.collect()
        start = time.process_time()
        result = load(path)
        times.append(time.process_time() - start)
    return min(times), result


def peak_bytes(path):
    tracemalloc.start()
    fc.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def placed_triangles(scene):
    nodes = scene.graph.transforms.node_data.values()
    return sum(len(scene.geometry[node["geometry"]].faces) for node in nodes if "geometry" in node)


def measure(folder, name):
    suffix, write, size, unit = CASES[name]
    small, large = folder / f"small{suffix}", folder / f"large{suffix}"
    write(small, size // 10)
    write(large, size)
    small_time, _ = timed(fc.load, small)
    ours, scene = timed(fc.load, large)
    memory = peak_bytes(large)
    theirs, peer = timed(trimesh.load_scene, large)
    assert scene.triangle_count == placed_triangles(peer)
    print(
        f"| {name}, {size:,} {unit} | {ours:.3f} | {theirs:.3f} | {theirs / ours:.1f} "
        f"| {memory / 1e6:.0f} | {ours / small_time:.1f} | {memory / peak_bytes(small):.1f} |",
        flush=True,
    )


def cost_with_child(path):
    """The CPU seconds and peak bytes of one load. It needs a process that has done nothing else."""
    from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage

    load = fc.load
    start, held = sum(os.times()[:4]), getrusage(RUSAGE_SELF).ru_maxrss
    scene = load(path)
    peak = getrusage(RUSAGE_SELF).ru_maxrss - held + getrusage(RUSAGE_CHILDREN).ru_maxrss
    assert len(scene.meshes) == 1 and int(path.stem) in (len(scene), scene.triangle_count)
    return sum(os.times()[:4]) - start, 1024 * peak


def fbx_mesh(triangles):
    """A wavy strip of quads, 500 wide, with a normal and an indexed uv at each corner."""
    x, z = np.divmod(np.arange((triangles // 1000 + 1) * 501), 501)
    points = np.column_stack([x, np.sin(x / 7) * np.cos(z / 5), z])
    quads = np.flatnonzero((z < 500) & (x < x.max()))[:, None] + [0, 1, 502, 501]
    normals = (points[quads, 1:2] * (0.3, 0, 0.2) + (0, 1, 0)).ravel().tolist()
    uvs = {"UV": (points[:, ::2] / 500).ravel().tolist(), "UVIndex": quads.ravel().tolist()}
    layers = [
        fbx_layer("Normal", "ByPolygonVertex", Normals=normals),
        fbx_layer("UV", "ByPolygonVertex", "map", True, **uvs),
    ]
    listed = [("LayerElement", [], [("Type", [kind]), ("TypedIndex", [0])]) for kind, *_ in layers]
    corners = (quads ^ [0, 0, 0, -1]).ravel().tolist()
    shape = fbx_geometry(9, points.ravel().tolist(), corners, *layers, ("Layer", [0], listed))
    return fbx([fbx_model(2, "land"), shape], [(2, 0), (9, 2)])


def measure_instances(folder, name):
    costs, (most, unit) = (
        [],
        (10**6, "triangles") if name == "fbx-mesh" else (INSTANCES, "instances"),
    )
    for count in (most // 10, most):
        path = folder / f"{count}.{name.removesuffix('-mesh')}"
        path.write_bytes((fbx_mesh if name == "fbx-mesh" else COPIES[path.suffix])(count))
        with get_context("forkserver").Pool(1) as pool:
            costs.append(pool.apply(cost_with_child, (path,)))
    (seconds, memory), growth = costs[1], np.divide(costs[1], costs[0])
    print(
        f"| {name}, {most:,} {unit} | {seconds:.3f} | | "
        f"| {memory / 1e6:.0f} | {growth[0]:.1f} | {growth[1]:.1f} |",
        flush=True,
    )


def main():
    known = [*CASES, "fbx-mesh", *(suffix[1:] for suffix in COPIES)]
    names = sys.argv[1:] or known
    if not set(names) <= set(known):
        sys.exit(f"the cases are {', '.join(known)}")
    print("| file | ours, s | trimesh, s | times as fast | peak MB | time ×10 | memory ×10 |")
    print("| --- " * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            (measure if name in CASES else measure_instances)(Path(folder), name)


if __name__ == "__main__":
    main()
