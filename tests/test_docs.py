"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import frustumcull as fc

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.py"


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "script",
    [
        *examples("README.md"),
        *examples("docs/culling.md"),
        *examples("docs/library.md"),
        *examples("docs/shadows.md"),
        *examples("docs/detail.md"),
        *examples("docs/visible.md"),
        *examples("docs/occlusion.md")[1:],
        "".join(examples("docs/culler.md")),
    ],
    ids=lambda script: script.strip().splitlines()[-1][:30],
)
def test_example(script, tmp_path):
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr


def test_the_moderngl_window_program_draws_the_same_with_far_fewer_towers(tmp_path):
    program = examples("docs/occlusion.md")[0].replace("mglw.run_window_config(Towers)", "")
    check = """
window = mglw.get_local_window_cls("headless")(size=(640, 360), backend="egl")
mglw.activate_context(window=window)
app, pictures = Towers(ctx=window.ctx, wnd=window), []
window.clear()
app.on_render(1.0, 0.0)
pictures.append(window.fbo.read())
window.clear()
app.places.write(PLACES)
app.towers.render(instances=len(PLACES))
assert pictures == [window.fbo.read()] and len(set(pictures[0])) > 50
assert len(app.drawn) < len(PLACES) / 100
"""
    test_example(program + check, tmp_path)


@pytest.fixture(scope="module")
def tutorial():
    return SimpleNamespace(**runpy.run_path(str(TUTORIAL)))


def test_the_tutorials_code_blocks_are_its_program():
    assert "\n\n".join(examples("docs/tutorial.md")) == TUTORIAL.read_text("utf-8")


def test_the_tutorials_spheres_hold_their_objects(tutorial):
    for (mesh, model), (center, radius) in zip(tutorial.OBJECTS, tutorial.SPHERES, strict=True):
        vertices = tutorial.MESHES[mesh] @ model[:3, :3] + model[3, :3]
        assert np.linalg.norm(vertices - center, axis=1).max() <= radius


def test_the_tutorials_verdicts_are_cullers(tutorial):
    spheres, random = (tutorial.CENTERS, tutorial.RADII), np.random.default_rng(0)
    culler, decisive = fc.Culler(*spheres), set()
    for _ in range(20):
        eye, target = random.uniform((-30, 2, -30), (30, 20, 30)), random.uniform(-5, 5, 3)
        far = 1.5 * np.linalg.norm(eye - target)
        matrix = tutorial.camera(eye, target, random.uniform(0.5, 2), far / 3, far)
        planes = tutorial.frustum_planes(matrix)
        kept = np.flatnonzero(tutorial.in_frustum(planes, *spheres)).tolist()
        assert kept == sorted(culler.cull(fc.Frustum.from_matrix(matrix, vectors="row")))
        assert 0 < len(kept) < len(culler)
        for plane in range(6):
            if tutorial.in_frustum(np.delete(planes, plane, axis=0), *spheres).sum() > len(kept):
                decisive.add(plane)
    assert len(decisive) == 6


def test_the_tutorial_draws_the_same_with_culling_on_and_off(tmp_path):
    check = f"""
import runpy, sys
import moderngl_window as mglw
import numpy as np

options = dict(backend="egl") if sys.platform == "linux" else dict()
window = mglw.get_local_window_cls("headless")(size=(640, 240), **options)
mglw.activate_context(window=window)
app = runpy.run_path({str(TUTORIAL)!r})["Observed"](ctx=window.ctx, wnd=window)
assert "frustumcull" not in sys.modules

def frame(time, culling):
    app.culling = culling
    window.clear(*app.clear_color)
    app.on_render(time, 0.0)
    return np.hsplit(np.frombuffer(window.fbo.read(), np.uint8).reshape(240, 640, 3), 2)

for time in (0.0, 3.0, 10.0, 17.0):
    unculled, all_blue = frame(time, False)
    assert window.title == "400 drawn, 0 culled"
    culled, observed = frame(time, True)
    drawn = app.kept.sum()
    assert 0 < drawn < 100 and window.title == f"{{drawn}} drawn, {{400 - drawn}} culled"
    assert (culled == unculled).all() and len(np.unique(culled)) > 50
    assert (observed != all_blue).any()
assert window.ctx.error == "GL_NO_ERROR"
"""
    test_example(check, tmp_path)


def test_the_code_that_the_tutorial_names_is_in_the_files_that_it_links():
    page = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
    pointers = re.findall(r"((?:`[\w.]+`(?:,| and)? ?)+)(?:in|\|)\s\[[^]]+\]\(\.\./([^)]+)\)", page)
    assert len(pointers) == page.count("](../")
    for names, file in pointers:
        defined = re.findall(r"(?:def|class) (\w+)", (ROOT / file).read_text("utf-8"))
        assert set(re.findall(r"\w+", names)) - {"and"} <= set(defined), file


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for link in re.findall(r"\]\(([^)]+)\)", page.read_text("utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.is_file(), link
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
