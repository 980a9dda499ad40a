"""`audit`: its JSON, its text and its page."""

import html
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from audit_levels import BOX, QUICK, level
from frustumcull.demo.report import audit_words

from frustumcull.measure.audit.run import audit

STILL = "--size 64x36 --eye=0,0,0 --target=0,0,-1"
NAME = "<script>[red]$x$"


@pytest.fixture
def doubled(panes):
    return panes("a <b>.obj", {"wall": (0, -5, 1), NAME: (0, -5, 1), "lamp": (-40, -5, 1)})


def test_the_json(run, doubled):
    outcome = run(f"audit {STILL} --json", doubled)
    [view], [finding] = outcome.json["worst_views"], outcome.json["findings"]
    assert (outcome.status, view["eye"], view["target"]) == (0, [0, 0, 0], [0, 0, -1])
    assert (view["time"], view["triangles_drawn"], view["triangles_shown"]) == (0, 4, 2)
    assert (finding["kind"], finding["objects"]) == ("duplicate", ["wall", NAME])
    assert finding["triangles_saved"] == 2 and finding["advice"].startswith("Delete")
    assert outcome.json["off_path"] == {"objects": 1, "triangles": 2, "largest": ["lamp"]}


def test_names_stay_text_and_the_page_s_commands_open_the_views(run, doubled):
    outcome = run(f"audit {STILL} --report r.html", doubled)
    page = Path("r.html").read_text("utf-8")
    assert NAME in outcome.out and html.escape(NAME) in page
    assert "<script" not in page and "a <b>" not in page
    assert sorted(re.findall(r'src="data:image/([\w+]+)', page)) == ["jpeg", "jpeg", "svg+xml"]
    on_finding, line = (
        html.unescape(re.sub("</?span>", "", pre)) for pre in re.findall("<pre>(.*?)</pre>", page)
    )
    assert line in outcome.out.splitlines()
    assert run("", *shlex.split(line)[1:], "--json", "--size=64x36").json["objects"]["drawn"] == 2
    assert (
        run("", *shlex.split(on_finding)[1:], "--json", "--size=64x36").json["objects"]["drawn"]
        >= 2
    )


def test_a_report_replaces_no_other_kind_of_file(refused, doubled):
    assert "not HTML" in refused("audit --report", doubled, doubled)


def test_a_figure_equal_to_its_budget_passes_and_a_failure_names_the_place(run, doubled):
    assert run(f"audit {STILL} --max-triangles 4 --max-draw-calls 2", doubled).status == 0
    for budget in ("--max-triangles 3", "--max-draw-calls 1"):
        outcome = run(f"audit {STILL} {budget}", doubled)
        _, failure = outcome.prose.split("Failed:")
        assert outcome.status == 1 and "0, 0, 0, facing 0, 0, -1" in failure and "wall" in failure
    outcome = run(f"audit {STILL} --max-triangles 3 --json", doubled)
    assert outcome.status == 1 and "budget of 3" in outcome.json["failures"][0]["summary"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_baseline_says_what_has_changed(run, panes, encoding):
    level = panes("level.obj", {"wall": (0, -5, 1), "screen": (2, -5, 1)})
    Path("old.json").write_text(run(f"audit {STILL} --json", level).out, encoding)
    assert run(f"audit {STILL} --baseline old.json", level).status == 0
    level = panes("level.obj", {"wall": (0, -5, 1), "statue": (-2, -5, 1), NAME: (3, -6, 1)})
    outcome = run(f"audit {STILL} --baseline old.json", level)
    assert outcome.status == 1 and "grown by 50.0% since the baseline, from 4 to 6" in outcome.prose
    assert "statue is new, with 2 triangles" in outcome.out and "in part: screen." in outcome.out
    level = panes("level.obj", {"wall": (0, -5, 1)})
    assert run(f"audit {STILL} --baseline old.json", level).status == 0


def test_a_baseline_that_does_not_fit_is_refused(run, refused, doubled):
    good = run(f"audit {STILL} --json", doubled).json
    unversioned = {key: value for key, value in good.items() if key != "version"}
    cases = [
        (json.dumps(good)[:-40], "not valid JSON"),
        ("", "not valid JSON"),
        ("[1]", "output of audit --json"),
        (unversioned, 'no "version"'),
        (good | {"version": 2}, "reads version 1"),
        (good | {"scene": "other.glb"}, "is of other.glb"),
        (
            good | {"options": good["options"] | {"--fov": 30}},
            "--fov 30, but this audit has no --fov",
        ),
        *((good | {key: None}, "damaged") for key in ("options", "meshes", "draw_calls")),
        (good | {"worst_views": []}, "damaged"),
        (good | {"triangles_drawn": float("nan")}, "damaged"),
    ]
    for document, cause in cases:
        Path("old.json").write_text(document if isinstance(document, str) else json.dumps(document))
        assert cause in refused(f"audit {STILL} --baseline old.json", doubled)
    assert "no such file" in refused(f"audit {STILL} --baseline none.json", doubled)


def test_a_walk_needs_no_opengl_repeats_exactly_and_opens_its_worst_view_with_its_lens(run, models):
    level = models / "scenes" / "bookstore.glb"
    script = "import sys; sys.modules['moderngl'] = None\n"
    script += "from frustumcull.demo.cli.main import main; main()"
    command = [sys.executable, "-c", script, "audit", level, "--frames=80", "--json"]
    apart = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert apart == run("audit --frames=80 --json", level).out
    worst = json.loads(apart)["worst_views"][0]
    opener = shlex.split(run("audit --frames=80", level).out.splitlines()[-1])
    [there] = run("audit", *opener[2:], "--json").json["worst_views"]
    assert worst["time"] is None and there["fov"] == worst["fov"] == 65
    assert there["triangles_drawn"] == worst["triangles_drawn"]


def test_objects_of_one_name_are_told_apart():
    result = audit(level(("crate", BOX, (8, 0.5, 0.5), 1)), **QUICK)
    named = audit_words.names(result, result.findings[0].items, 3)
    assert named == "crate (object 10), crate (object 17)"
