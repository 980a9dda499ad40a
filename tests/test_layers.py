"""Imports run one way, and the library alone loads nothing heavy."""

import ast
import subprocess
import sys
from pathlib import Path

import frustumcull

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "culling": set(),
    "scene": {"culling"},
    "loaders": {"scene", "culling"},
    "render": {"scene", "culling"},
    "measure": {"render", "scene", "culling"},
}


def layers_imported_by(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom | ast.Import):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            for alias in node.names:
                parts = [*getattr(node, "module", "").split("."), *alias.name.split(".")]
                if "frustumcull" in parts[:2]:
                    yield from parts[parts.index("frustumcull") + 1 :][:1]


def test_imports_run_one_way():
    everything = {*MAY_IMPORT, "demo", "scenes"}
    found = set()
    for layer, allowed in MAY_IMPORT.items():
        for path in (ROOT / "frustumcull" / layer).rglob("*.py"):
            imported = set(layers_imported_by(path)) & everything - {layer}
            assert imported <= allowed, path
            found |= imported
    assert found == {"render", "scene", "culling"}
    for path in (ROOT / "frustumcull").glob("*.py"):
        assert not set(layers_imported_by(path)) & {"demo", "scenes"}, path


def test_importing_the_library_loads_no_opengl_window_or_file_package():
    script = (
        "import sys, frustumcull as fc; fc.Culler, fc.Frustum, fc.Scene, fc.load;"
        "print(*{name.split('.')[0] for name in sys.modules})"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    heavy = "moderngl moderngl_window pyglet slimgui PIL matplotlib trimesh DracoPy meshopt typer"
    assert "frustumcull" in loaded.stdout.split()
    assert not set(loaded.stdout.split()) & set(heavy.split())


def test_every_public_name_exists():
    assert all(getattr(frustumcull, name) is not None for name in frustumcull.__all__)
    assert not hasattr(frustumcull, "Cullr")
