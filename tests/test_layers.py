"""Imports run one way, and the library alone loads nothing heavy."""

import ast
import re
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import frustumcull

ROOT = Path(__file__).parents[1]
# Each may import only those after it.
LAYERS = [
    "demo",
    "measure",
    "render",
    "visibility",
    "scene",
    "tour",
    "camera",
    "animation",
    "culling",
    "geometry",
    "jit",
]
MAY_IMPORT = {layer: set(LAYERS[number + 1 :]) for number, layer in enumerate(LAYERS)}
MAY_IMPORT["loaders"] = {"scene", *MAY_IMPORT["scene"]}
MAY_IMPORT["integrations"] = {"visibility", *MAY_IMPORT["visibility"]}
# Warm-up reaches every layer, so it is above them all, though the manual's path to it is in render.
WARM_UP = {"frustumcull.render.warmup", "frustumcull.render.background_warmup"}
# These two use the library as anyone's program would.
CUSTOMERS = {"demo": {"measure", "scenes"}, "scenes": set()}


def source_modules():
    """Each module's installed name, and its file."""
    modules = {}
    for folder in ("frustumcull", "demo", "scenes"):
        for path in (ROOT / folder).rglob("*.py"):
            parts = path.relative_to(ROOT).with_suffix("").parts
            parts = parts if folder == "frustumcull" else ("frustumcull", *parts)
            modules[".".join(parts).removesuffix(".__init__")] = path
    return modules


MODULES = source_modules()


def imports_of(name):
    """The modules that it imports anywhere, for types or inside functions too."""
    path = MODULES[name]
    package = name if path.stem == "__init__" else name.rpartition(".")[0]
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names if base in MODULES else ():
                yield f"{base}.{alias.name}" if f"{base}.{alias.name}" in MODULES else base


def layer_of(name):
    return [*name.split("."), None][1]


def test_imports_run_one_way():
    for name in MODULES:
        layer = layer_of(name)
        if layer and layer not in CUSTOMERS and name not in WARM_UP:
            used = {layer_of(other) for other in imports_of(name)} - {layer}
            assert used & {*MAY_IMPORT, *CUSTOMERS, None} <= MAY_IMPORT.get(layer, set()), name


def test_no_part_of_the_library_imports_the_warm_up():
    users = {name for name in MODULES if WARM_UP & set(imports_of(name))}
    assert users - WARM_UP == {"frustumcull"}


def test_no_folder_has_over_20_modules_and_each_package_says_what_belongs_in_it():
    files = [*MODULES.values(), *(ROOT / "tests").rglob("*.py")]
    assert max(Counter(path.parent for path in files).values()) <= 20
    for path in MODULES.values():
        assert path.stem != "__init__" or ast.get_docstring(ast.parse(path.read_text("utf-8")))


def test_there_is_no_circle_of_imports():
    graph = {name: set(imports_of(name)) - {name} for name in MODULES}
    assert sum(map(len, graph.values())) > len(graph)
    TopologicalSorter(graph).prepare()


def test_the_demo_and_the_scenes_use_only_public_names():
    checked = 0
    for name, path in MODULES.items():
        if (layer := layer_of(name)) in CUSTOMERS:
            assert {layer_of(m) for m in imports_of(name)} <= {None, layer, *CUSTOMERS[layer]}, name
            used = re.findall(r"\bfc\.(\w+)", path.read_text("utf-8"))
            assert set(used) <= set(frustumcull.__all__), name
            checked += len(used)
    assert checked


def test_visibility_needs_only_numpy_numba_and_pyrr():
    script = """
import sys
for name in "moderngl moderngl_window glcontext pyglet slimgui PIL matplotlib msgspec rich".split():
    sys.modules[name] = None
import frustumcull as fc
mesh = fc.Mesh(fc.Part([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)]))
scene = fc.Scene([mesh], [0, 0], fc.transforms([(0, 0, -5), (0, 0, 5)]), vectors="column")
view = fc.View(fc.Camera((0, 0, 0), (0, 0, -1)), (64, 64))
assert fc.Visibility(scene).cull(view).drawn.tolist() == [0]
assert fc.judge(scene, view, [1]).missing.tolist() == [0]
assert fc.VisibilityBuffer(scene, view).sees([(0, 0, -5)]).all()
assert fc.visible_set(scene, [view]).objects == scene.cast_rays((0.1, 0.1, 0), (0, 0, -1)).objects
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_importing_the_library_loads_no_opengl_window_or_file_package():
    script = (
        "import sys, frustumcull as fc; fc.Culler, fc.Frustum, fc.Scene, fc.load;"
        "print(*{name.split('.')[0] for name in sys.modules})"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    heavy = "moderngl moderngl_window pyglet slimgui PIL matplotlib trimesh DracoPy meshopt typer"
    heavy += " pxr ifcopenshell"
    assert "frustumcull" in loaded.stdout.split()
    assert not set(loaded.stdout.split()) & set(heavy.split())


def test_the_city_starts_with_no_library_for_files(tmp_path):
    command = "from frustumcull.demo.cli.main import main; main()"
    options = ["render", "city", "--objects", "500", "--size", "64x64", "-o", tmp_path / "a.png"]
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", command, *options],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "moderngl" in run.stderr
    assert not re.search("pxr|ifcopenshell|DracoPy", run.stderr)


def test_every_public_name_exists():
    assert all(getattr(frustumcull, name) is not None for name in frustumcull.__all__)
    assert not hasattr(frustumcull, "Cullr")
