"""Bad input gets one message and exit status 2, before OpenGL starts, and changes no file."""

import os

import pytest
from frustumcull.demo.cli import drawing
from PIL import Image

import frustumcull as fc


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("missing.glb", "missing.glb: there is no such file"),
        ("benhc", "did you mean bench?"),
        ("rendr city -o a.png", "did you mean render?"),
        ("field -o a.png", "No such option: -o"),
        ("info feild", "did you mean field?"),
        ("info trio field", "opens alone"),
        ("--nonsense", "frustumcull view --help"),
        ("render trio", "--output"),
        ("explain trio", "--object"),
        ("bench trio --frames many", "--frames"),
        ("bench trio --frames 0", "--frames must be from 1"),
        ("verify trio --frames 1000000000000", "limit"),
        ("info field --objects 1000000000000", "limit"),
        ("info field --objects -3", "--objects"),
        ("info trio --up z", "for model files"),
        ("info trio --up x", "y or z"),
        ("verify trio --size 100000x10", "8192"),
        ("verify trio --size 0x10", "--size"),
        ("verify trio --size big", "1280x720"),
        ("verify trio --modes tree,fast", "no mode 'fast'"),
        ("verify trio --fault typo", "flip-left"),
        ("view trio --fault flip-left --mode tree", "only sphere"),
        ("view trio --eye=0,0,0", "go together"),
        ("view trio --eye=0,0 --target=1,1,1", "three numbers"),
        ("view trio --eye=0,nan,0 --target=1,1,1", "three numbers"),
        ("view trio --eye=1,1,1 --target=1,1,1", "different"),
        ("view trio --eye=0,0,0 --target=1,1,1 --path p.json", "not both"),
        ("view trio --path p.json", "p.json"),
        ("view trio --fov 180", "--fov"),
        ("view trio --near 0", "--near"),
        ("view trio --near 5 --far 2", "below far"),
        ("view trio --ortho inf", "--ortho"),
        ("view trio --time nan", "--time"),
        ("render trio -o a.bmp", ".png"),
        ("render trio -o nowhere/a.png", "no folder nowhere"),
        ("render trio -o a.png --frames 3", ".gif"),
        ("render trio -o a.gif --frames 90000", "limit"),
        ("render trio -o a.gif --seconds 0", "--seconds"),
        ("verify trio -o nowhere/a.png", "no folder"),
        ("bench trio --report .", "folder"),
        ("bench trio --csv nowhere/a.csv", "no folder"),
        ("bench trio --csv same --report ./same", "two different files"),
        ("bench trio --sweep", "always 4 objects"),
        ("explain trio --object bal", "'ball'"),
        ("explain trio --object 4", "count from 0"),
        ("lab --radius -1", "radius"),
        ("lab --point=1,2", "--point"),
        ("lab --fault typo", "center-only"),
        ("lab -o lab.gif", ".png"),
    ],
)
def test_a_bad_command_line(refused, line, told):
    assert told in refused(line)


@pytest.mark.parametrize("command", ["view", "info", "bench", "verify", "render -o a.png"])
def test_a_broken_file_is_named(refused, tmp_path, command):
    (tmp_path / "cut.glb").write_bytes(b"glTF\2\0\0\0\xff\0\0\0")
    assert "cut.glb" in refused(f"{command} cut.glb")


def test_no_input_is_overwritten(refused, tmp_path):
    Image.new("RGB", (2, 2)).save(tmp_path / "paint.png")
    (tmp_path / "room.mtl").write_text("newmtl paint\nmap_Kd paint.png\n")
    (tmp_path / "room.obj").write_text(
        "mtllib room.mtl\nusemtl paint\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n"
    )
    (tmp_path / "path.json").write_text(
        '{"version": 1, "keys": [{"time": 0, "eye": [0, 0, 1], "target": [0, 0, 0]}]}'
    )
    os.link(tmp_path / "room.obj", tmp_path / "alias.csv")
    for line in ("render room.obj -o paint.png", "verify . -o ./paint.png"):
        assert "one of the inputs" in refused(line)
    for line in (
        "bench room.obj --report room.obj",
        "bench room.obj --csv alias.csv",
        "bench trio --path path.json --csv path.json",
    ):
        assert "would replace" in refused(line)


def test_a_failure_part_way_leaves_the_old_output(run, monkeypatch, tmp_path):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    (tmp_path / "a.gif").write_bytes(b"GIF89a")
    monkeypatch.setattr(Image.Image, "save", interrupt)
    assert run("render trio -o a.gif --frames 2 --size 32x18 --no-overlay") == (130, "", "")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a.gif", b"GIF89a")]


def test_no_opengl(run, monkeypatch):
    def fail():
        raise fc.CapabilityError("no usable OpenGL")

    monkeypatch.setattr(drawing, "offscreen", fail)
    assert run("trio") == (2, "", "error: no usable OpenGL\n")
    assert run("info trio").status == run("lab --json").status == 0


NEEDS = "OpenGL 4.3 (compute shaders and indirect draws), and this driver has 4.1"


@pytest.fixture
def old_driver(ctx, monkeypatch):
    monkeypatch.setattr(type(ctx), "version_code", property(lambda _: 410), raising=False)


@pytest.mark.parametrize(
    "line", ["view", "render -o a.png", "explain --object 0", "bench", "verify"]
)
def test_a_mode_that_cannot_run_is_refused(run, old_driver, line):
    assert run(f"{line} trio --mode gpu") == (2, "", f"error: mode gpu needs {NEEDS}\n")


@pytest.mark.parametrize("command", ["bench", "verify"])
def test_a_mode_that_cannot_run_is_left_out_by_default(run, old_driver, command):
    outcome = run(f"{command} trio --frames 1 --size 32x18 --json")
    assert outcome.status == 0
    assert "gpu" not in outcome.json["modes"] and "occlusion" in outcome.json["modes"]
    assert "gpu is left out: it needs OpenGL 4.3" in outcome.err
    assert run("info --json").json["unavailable"] == {"gpu": NEEDS}
