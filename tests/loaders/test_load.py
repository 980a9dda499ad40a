"""`load` itself: paths, folders, several files, and its options."""

import math
import os

import pytest
from numpy.testing import assert_array_equal

import frustumcull as fc
from frustumcull.loaders import SUFFIXES


def wedge(x=0):
    return f"v {x} 0 0\nv {x + 1} 0 0\nv {x} 2 3\nf 1 2 3\n"


def test_several_files_stay_in_their_own_coordinates(write):
    scene = fc.load([write("b.obj", wedge(10)), str(write("a.obj", wedge()))])
    assert_array_equal(scene.extent(), [(0, 0, 0), (11, 2, 3)])
    assert (scene.name, scene.name_of(0), scene.name_of(1)) == ("b.obj and 1 more", "b", "a")


@pytest.mark.parametrize(("ground", "apart", "close"), [(5000, 5, 1), (20, 5, 0), (5000, 2000, 0)])
def test_the_tour_looks_past_a_vast_ground_at_what_stands_on_it(write, ground, apart, close):
    plain = f"v {-ground} 0 {-ground}\nv {ground} 0 {-ground}\nv 0 0 {ground}\nf 1 2 3\n"
    huts = [write(f"hut{n}.obj", wedge(n * apart)) for n in range(3)]
    scene = fc.load([write("ground.obj", plain), *huts])
    camera = scene.camera_at(0)
    assert (math.dist(camera.eye, camera.target) < ground / 100) == close
    assert camera.fitted == ("near", "far")


def test_a_folder_opens_every_model_below_it(write, tmp_path):
    for name in ("kit/b.OBJ", "kit/a.obj", "kit/props/c.obj"):
        write(name, wedge())
    for name in ("kit/._a.obj", "kit/.git/d.obj", "kit/readme.txt", "kit/e.blend"):
        write(name, "not a model")
    scene = fc.load(tmp_path / "kit")
    assert [scene.name_of(index) for index in range(len(scene))] == ["a", "b", "c"]
    assert scene.name == "kit"
    assert scene.warnings == ["Not drawn: files to export as glTF first (e.blend)."]


def test_a_kit_piled_at_the_origin_says_how_to_spread_it(write, tmp_path):
    for name in "abcde":
        write(f"{name}.obj", wedge())
    assert "scatter" in fc.load(tmp_path).warnings[0]
    scattered = fc.load(tmp_path, objects=12)
    assert (len(scattered), len(scattered.meshes), scattered.warnings) == (12, 5, [])


def test_z_up_is_applied_before_scattering(write):
    path = write("a.obj", wedge())
    assert_array_equal(fc.load(path, up="z").extent(), [(0, 0, -2), (1, 3, 0)])
    assert fc.load(path, up="z", objects=3).extent()[1][1] == pytest.approx(3)


def test_files_lists_all_that_was_opened(write, gltf, image):
    library = write("a.mtl", "newmtl m\nmap_Kd damaged.png\nmap_d gone.png")
    obj = write("a.obj", "mtllib a.mtl\nusemtl m\nvt 0 0\n" + wedge() + "f 1/1 2/1 3/1\n")
    gltf.place(attributes={"TEXCOORD_0": [(0, 0)] * 3}, material=gltf.textured("skin.png"))
    gltf["buffers"] = [{"uri": "b.bin", "byteLength": len(gltf.binary)}]
    others = [write("damaged.png", "?"), write("skin.png", image()), write("b.bin", gltf.binary)]
    models = [obj, gltf.save("b.gltf")]
    write("unused.png", image())
    for options in ({}, {"objects": 3, "up": "z"}):
        assert sorted(fc.load(models, **options).files) == sorted([*models, library, *others])


def test_a_bad_file_among_good_ones_is_the_one_named(write):
    with pytest.raises(fc.LoadError, match=r"bad\.obj: line 1"):
        fc.load([write("good.obj", wedge()), write("bad.obj", "v 1\n")])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_empty_missing_and_placeholder_files(write, refused, tmp_path, suffix):
    refused(write(f"a{suffix}", ""), "empty")
    refused(write(f"b{suffix}", " \n"), ".")
    refused(write(f"c{suffix}", "version https://git-lfs.github.com/spec/v1\n"), "git lfs pull")
    refused(tmp_path / f"gone{suffix}", "no such file")


@pytest.mark.parametrize("name", ["a.STEP", "a.blend"])
def test_other_formats_say_to_export_gltf(write, refused, name):
    refused(write(name, "data"), "export it as glTF")


def test_an_unknown_suffix_and_a_folder_with_no_models(write, refused, tmp_path):
    refused(write("a.txt", "data"), r"must end in \.gltf")
    refused(tmp_path, "the folder has no")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="this system has no named pipes")
def test_a_pipe_is_not_opened(refused, tmp_path):
    os.mkfifo(tmp_path / "a.obj")
    refused(tmp_path / "a.obj", "not a regular file")


def test_a_file_past_the_size_limit(write, refused, monkeypatch):
    monkeypatch.setattr("frustumcull.loaders.source.MAX_FILE_BYTES", 10)
    refused(write("a.obj", wedge()), "bytes is past the limit")


def test_files_that_are_past_a_limit_only_together(write, monkeypatch):
    monkeypatch.setattr("frustumcull.loaders.MAX_TRIANGLES", 1)
    with pytest.raises(fc.LoadError, match=r"b\.obj: 2 stored triangles"):
        fc.load([write("a.obj", wedge()), write("b.obj", wedge()), "never read.obj"])


@pytest.mark.parametrize(
    "options",
    [
        {"up": "x"},
        {"objects": 0},
        {"objects": 2.5},
        {"objects": 10**12},
        {"source": []},
        {"source": ""},
        {"source": None},
        {"source": b"a.obj"},
    ],
)
def test_bad_arguments_are_refused_before_any_file_is_read(options):
    with pytest.raises(fc.InputError) as caught:
        fc.load(**{"source": "gone.obj", **options})
    assert not isinstance(caught.value, fc.LoadError)
