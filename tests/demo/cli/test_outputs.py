"""No output replaces a file of another kind."""

from pathlib import Path

import pytest
from frustumcull.demo.cli.commands import bench

QUICK = "bench trio --modes off --frames 1 --size 32x18"
OTHERS = {
    "glb": b"glTF\2\0\0\0,\0\0\0",
    "obj": b"# a room, by me\nv 0 0 0\n",
    "gltf": b'{"asset": {"version": "2.0"}, "nodes": []}',
    "xml": b"<?xml version='1.0'?><model/>",
    "stl": b"solid part\n",
}
WRITERS = [
    ("bench trio --csv", ".csv"),
    ("bench trio --report", ".html"),
    ("verify trio -o", ".png"),
    ("lab -o", ".jpg"),
    *(("render trio -o", suffix) for suffix in (".png", ".jpeg", ".gif", ".webp")),
]


@pytest.mark.parametrize("option", ["--csv", "--report"])
@pytest.mark.parametrize("name", ["level.glb", "level"])
def test_a_model_taken_for_an_output_is_kept(refused, option, name):
    Path(name).write_bytes(OTHERS["glb"])
    assert f"{name}: it would replace" in refused(f"bench {option} {name}")


@pytest.mark.parametrize(("line", "suffix"), WRITERS)
def test_neither_a_suffix_nor_a_link_misleads(refused, line, suffix):
    Path(f"link{suffix}").symlink_to("model")
    for data in OTHERS.values():
        for name in ("model", f"named{suffix}"):
            Path(name).write_bytes(data)
        assert "would replace" in refused(f"{line} named{suffix}")
        assert "would replace" in refused(f"{line} link{suffix}")


def test_text_with_a_comma_is_a_table_only_if_it_is_named_as_one(run, refused):
    for name in ("notes.txt", "old.csv"):
        Path(name).write_text("milk, eggs\n")
    Path("link.csv").symlink_to("notes.txt")
    assert "not CSV" in refused("bench --csv notes.txt")
    assert "not CSV" in refused("bench --csv link.csv")
    assert run(f"{QUICK} --csv old.csv").status == 0


@pytest.mark.parametrize(
    "line",
    [
        f"{QUICK} --report page --csv table.txt",
        *(f"render trio --size 32x18 --no-overlay -o a.{s}" for s in ("png", "JPG")),
        *(f"render trio --size 32x18 --no-overlay --frames 2 -o a.{s}" for s in ("gif", "webp")),
    ],
)
def test_an_empty_file_and_a_commands_own_output_are_replaced(run, line):
    output = Path(line.split()[-1])
    output.touch()
    assert run(line).status == run(line).status == 0
    assert output.stat().st_size


def test_two_outputs_cannot_meet_through_a_link(refused):
    Path("link").symlink_to("same")
    assert "two different files" in refused("bench trio --csv same --report link")


def test_a_file_that_appears_during_the_work_is_kept(run, monkeypatch):
    def meanwhile(*arguments):
        Path("out").write_bytes(OTHERS["glb"])
        return b"figures"

    monkeypatch.setattr(bench, "spreadsheet", meanwhile)
    assert run(f"{QUICK} --csv out").status == 2
    assert Path("out").read_bytes() == OTHERS["glb"]


def test_a_numbered_picture_follows_no_link(run):
    Path("frustumcull-1.png").symlink_to("moved.glb")
    assert "frustumcull-2.png" in run("trio --size 32x18").out
    assert not Path("moved.glb").exists()
