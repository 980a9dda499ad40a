"""`audit`: its JSON, its text and its page."""

import html
import re
import shlex
from pathlib import Path

import pytest
from frustumcull.demo.cli.commands import audit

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


def test_names_stay_text_and_the_page_s_command_opens_the_view(run, doubled, monkeypatch):
    plan = audit.floor_plan
    monkeypatch.setattr(audit, "floor_plan", lambda *given, **_: plan(*given, seconds=1e-9))
    outcome = run(f"audit {STILL} --report r.html", doubled)
    page = Path("r.html").read_text("utf-8")
    assert NAME in outcome.out and html.escape(NAME) in page
    assert "<script" not in page and "a <b>" not in page
    assert sorted(re.findall(r'src="data:image/([\w+]+)', page)) == ["jpeg", "svg+xml"]
    [line] = (
        html.unescape(re.sub("</?span>", "", pre)) for pre in re.findall("<pre>(.*?)</pre>", page)
    )
    assert line in outcome.out.splitlines()
    assert run("", *shlex.split(line)[1:], "--json", "--size=64x36").json["objects"]["drawn"] == 2


def test_a_report_replaces_no_other_kind_of_file(refused, doubled):
    assert "not HTML" in refused("audit --report", doubled, doubled)
