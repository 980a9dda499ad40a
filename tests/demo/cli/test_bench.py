"""`bench`: its table, its findings, the report and the CSV."""

import csv
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from frustumcull.demo.report.figures import percent, rows, short_count
from frustumcull.demo.report.findings import findings
from frustumcull.demo.report.spreadsheet import spreadsheet

from frustumcull.measure.bench import SAMPLE, Benchmark

QUICK = "--frames 2 --size 64x36"


def made_up(wrong=None, **modes):
    """A benchmark of 1,000 triangles. Each mode is (frame ms, cull ms, triangles, overlay ms)."""
    samples = {
        name: np.array([(frame, cull, sum(overlay), 1, triangles, 1)] * 2, SAMPLE)
        for name, (frame, cull, triangles, *overlay) in modes.items()
    }
    pixels = {name: 7 * (name == wrong) for name in modes if name not in ("off", "limit")}
    return Benchmark("driver", (4, 3), 10, 1000, np.arange(2.0), samples, pixels)


def test_the_json_has_every_mode_and_the_limit(run):
    outcome = run(f"bench trio {QUICK} --json")
    assert outcome.status == 0
    assert outcome.json["modes"]["off"]["speedup"] == 1
    assert outcome.json["modes"]["off"]["objects_drawn"] == 4
    for summary in (*outcome.json["modes"].values(), outcome.json["limit"]):
        assert set(summary["frame_ms"]) == {"mean", "median", "p99"}
        assert {"cull_ms", "objects_drawn", "triangles_drawn", "speedup"} <= set(summary)


def test_without_off_there_is_no_speedup(run):
    document = run(f"bench trio {QUICK} --modes tree,occlusion --cuts --json").json
    assert {mode: s["speedup"] for mode, s in document["modes"].items()} == {
        "tree": None,
        "occlusion": None,
    }


def test_the_table_fits_80_columns(run):
    lines = run(f"bench trio {QUICK} --modes off,occlusion").out.splitlines()
    assert max(map(len, lines)) <= 80
    named = [line.split() for line in lines if line.startswith(("occlusion  ", "limit  "))]
    assert [len(cells) for cells in named] == [10, 10]


def test_a_wrong_picture_gets_no_speedup(run):
    outcome = run(f"bench trio {QUICK} --fault flip-left --json")
    assert outcome.status == 1
    assert outcome.json["modes"]["sphere"]["speedup"] is None
    assert "no speed-up" in outcome.json["findings"][0]


def test_the_overlay_is_timed_on_request(run):
    line = "bench trio --frames 1 --size 320x180 --modes tree"
    assert run(line, "--json").json["modes"]["tree"]["overlay_share"] == 0
    assert run(line, "--overlay", "--json").json["modes"]["tree"]["overlay_share"] > 0


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_and_csv_keep_names_as_text(run, panes):
    name = panes("=1+1 <script>$x$ é.obj", {"<script>": (0, 0, 1)})
    line = f"bench {QUICK} --modes off,tree --objects 20 --sweep --report r.html --csv r.csv --json"
    outcome = run(line, name)
    sizes = [each["objects"] for each in outcome.json["sweep"]]
    assert sizes == sorted(set(sizes)) and len(sizes) > 2 and sizes[-1] == 20

    page = Page("r.html")
    assert "script" not in page.tags and name in page.text
    assert "frustumcull bench" in page.text and outcome.json["renderer"] in page.text
    kinds = [link.partition(";")[0] for link in page.links]
    assert sorted(kinds) == ["data:image/jpeg"] * 2 + ["data:image/svg+xml"] * 5

    table = list(csv.DictReader(Path("r.csv").read_text("utf-8").splitlines()))
    assert len(table) == len(sizes) * 3 * 2
    assert {row["scene"] for row in table} == {f"'{name}"}
    tree = [r for r in table if (r["mode"], r["scene_objects"]) == ("tree", "20")]
    mean = np.mean([float(row["frame_ms"]) for row in tree])
    assert mean == pytest.approx(outcome.json["modes"]["tree"]["frame_ms"]["mean"], abs=1e-3)


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@x", " =1", "\t=1", "\r=1"])
def test_no_csv_cell_starts_a_formula(name):
    data = spreadsheet(name, [made_up(off=(1, 0, 1), limit=(1, 0, 1))]).decode()
    assert list(csv.reader(data.splitlines()))[1][0][0] in "'\\"


@pytest.mark.parametrize(
    ("result", "phrases"),
    [
        (
            made_up(off=(100, 0, 1000), tree=(50, 1, 200), occlusion=(10, 2, 20), limit=(5, 0, 9)),
            [
                "occlusion is 10× as fast",
                "2.0% of",
                "drops 80% of them, for 2.0×",
                "90% of the rest",
            ],
        ),
        (
            made_up(off=(10, 0, 1000), tree=(10, 1, 990), limit=(10, 0, 990)),
            ["did not help", "keeps 99% of the triangles"],
        ),
        (
            made_up(off=(10, 0, 1000), tree=(11, 6, 300), limit=(5, 0, 300)),
            ["did not help", "deciding that takes 6.00 ms"],
        ),
        (
            made_up(off=(10, 0, 1000), tree=(10, 0.1, 300), limit=(10, 0, 300)),
            ["did not help", "pixels"],
        ),
        (
            made_up(off=(10, 0, 1000), tree=(5, 0, 1000), limit=(5, 0, 9)),
            ["not from what was culled"],
        ),
        (made_up(tree=(5, 0, 100), limit=(5, 0, 9)), ["Add off"]),
        (made_up(off=(5, 0, 1000), limit=(5, 0, 9)), ["No culling mode"]),
        (
            made_up(off=(12, 0, 1000, 2), tree=(6, 0, 9, 2), limit=(4, 0, 9)),
            ["20% to off", "50% to tree"],
        ),
        (
            made_up("sphere", off=(9, 0, 1000), sphere=(1, 0, 1), tree=(3, 0, 9), limit=(3, 0, 9)),
            ["sphere drew 7 wrong pixels", "tree is 3.0× as fast"],
        ),
    ],
)
def test_findings_follow_the_figures(result, phrases):
    text = " ".join(findings(result))
    assert [phrase for phrase in phrases if phrase not in text] == []


def test_figures_never_round_to_something_untrue():
    shares = [percent(share) for share in (0, 1e-5, 0.012, 0.5, 0.996, 0.99999, 1)]
    assert shares == ["0%", "under 0.1%", "1.2%", "50%", "99.6%", "over 99.9%", "100%"]
    counts = [short_count(count) for count in (0, 9999, 12_345, 999_999, 1.2e9)]
    assert counts == ["0", "9,999", "12.3k", "1.00M", "1200M"]
    wrong = made_up("tree", off=(9, 0, 1000), tree=(1, 0, 1), limit=(3, 0, 9))
    assert rows(wrong)[1][-2:] == ["WRONG", ""]
