"""What holds for FBX, COLLADA, USD and IFC, and for the child process."""

import sys

import numpy as np
import pytest
from loaders.writers import COPIES

import frustumcull as fc
from frustumcull import loaders
from frustumcull.loaders.native import guard

EXTRAS = {".usda": "usd", ".ifc": "ifc"}


@pytest.fixture(params=COPIES)
def suffix(request):
    if request.param in EXTRAS:
        request.getfixturevalue(EXTRAS[request.param])
    return request.param


def test_instances_store_their_mesh_once_under_any_path(write, suffix):
    path = write(f"größe 模型 [1]/a b{suffix.upper()}", COPIES[suffix](200))
    scene = fc.load(path)
    assert (len(scene.meshes), scene.files, scene.warnings) == (1, [path], [])
    assert np.allclose(scene.matrices[:, 0, 3], np.arange(200))


def test_empty_truncated_and_mislabelled_files(write, refused, capfd, suffix):
    whole = COPIES[suffix](3)
    refused(write(f"a{suffix}", b""), "empty")
    refused(write(f"a{suffix}", whole[: len(whole) * 2 // 3]), "damaged|cut short")
    refused(write(f"a{suffix}", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"), "it is not")
    assert capfd.readouterr() == ("", "")


def test_binary_usd(write, refused, usd, tmp_path):
    from pxr import Sdf

    path = tmp_path / "a.usdc"
    Sdf.Layer.FindOrOpen(str(write("a.usda", COPIES[".usda"](3)))).Export(str(path))
    assert len(fc.load(path)) == 3
    refused(write("b.usd", path.read_bytes()[:-40]), "damaged")
    refused(write("b.usdz", path.read_bytes()), "not a USDZ")


@pytest.mark.parametrize(("suffix", "extra"), EXTRAS.items())
def test_a_missing_extra_gives_its_command(write, refused, monkeypatch, suffix, extra):
    monkeypatch.setattr(loaders, "find_spec", lambda name: None)
    path = write(f"kit/a{suffix}", "data")
    refused(path, rf'`pip install "\.\[{extra}\]"`.*`uv run --extra {extra} frustumcull`')
    refused(path.parent, "pip install")
    write("kit/b.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    assert f"--extra {extra}" in fc.load(path.parent).warnings[0]


@pytest.fixture
def call(write, monkeypatch):
    """Run statements as an adapter that is allowed a fifth of a second and 100 MB."""

    def call(*lines):
        body = "\n    ".join(["budget.allow(0.2, 100_000_000)", *lines, "return 'done'"])
        adapter = write("made.py", f"import os, time\ndef convert(budget):\n    {body}")
        start = (
            f"import runpy, sys; sys.path.append({str(adapter.parent)!r}); import made;"
            "sys.modules['frustumcull.loaders.native.made'] = made;"
            f"runpy.run_path({guard._WORKER[-1]!r}, run_name='__main__')"
        )
        monkeypatch.setattr(guard, "_WORKER", [sys.executable, "-c", start])
        return child.call("made", failure="it failed")

    child = guard.Guard()
    yield call
    child.close()


@pytest.mark.parametrize(
    "fault",
    [
        "os.abort()",
        "while True: pass",
        "time.sleep(60)",
        pytest.param(
            "bytes(64 << 30)", marks=pytest.mark.skipif(sys.platform != "linux", reason="no cap")
        ),
    ],
)
def test_a_library_that_dies_spins_waits_or_swells(call, fault):
    with pytest.raises(fc.InputError, match="it failed"):
        call(fault)


def test_a_library_that_prints_and_gets_on_is_left_to_finish(call, capfd):
    working = "while time.process_time() < end: budget.step()"
    noise = "os.write(1, b'noise'), os.write(2, b'noise')"
    assert call(noise, "end = time.process_time() + 0.5", working) == "done"
    assert capfd.readouterr() == ("", "")


def test_a_frozen_app_is_not_started_again_to_convert_a_file(monkeypatch):
    monkeypatch.setattr("sys.frozen", True, raising=False)
    with pytest.raises(fc.InputError, match="frozen app"):
        guard.Guard().call("draco", failure="damaged")
