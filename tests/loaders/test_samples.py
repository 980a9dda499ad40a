"""The public sample models, against values from other libraries."""

import json

import numpy as np
import pytest

import frustumcull as fc


def test_every_model_has_the_expected_triangles_and_bounds(models):
    wrong = []
    for name, expected in json.loads((models / "expected.json").read_text()).items():
        scene = fc.load(models / name)
        extent = scene.extent()
        if expected["min"] is None:
            same_box = extent is None
        else:
            box = np.array([expected["min"], expected["max"]])
            same_box = np.abs(np.array(extent) - box).max() <= 1e-5 * np.abs(box).max()
        if scene.triangle_count != expected["triangles"] or not same_box:
            wrong.append(name)
    assert wrong == []


@pytest.mark.parametrize("suffix", [".fbx", ".dae", ".ifc"])
def test_converted_formats_have_the_expected_objects_and_shape(models, request, suffix):
    if suffix == ".ifc":
        request.getfixturevalue("ifc")
    listed = json.loads((models / "expected-formats.json").read_text())
    names = [name for name in listed if name.endswith(suffix)]
    assert names
    for name in names:
        scene, expected = fc.load(models / name), listed[name]
        sides = np.ptp(scene.extent(), axis=0)
        slack = 0.05 if suffix == ".ifc" else 0
        assert len(scene) == expected["objects"], name
        assert scene.triangle_count == pytest.approx(expected["triangles"], rel=slack), name
        assert sides / sides.max() == pytest.approx(expected["shape"], abs=1e-3), name


def test_fbx_files_from_maya_3ds_max_and_blender_have_the_expected_shapes(models):
    for name, expected in json.loads((models / "expected-fbx.json").read_text()).items():
        scene = fc.load(models / name)
        sides = np.ptp(scene.extent(), axis=0)
        assert scene.triangle_count == expected["triangles"], name
        assert sides / sides.max() == pytest.approx(expected["shape"], abs=1e-3), name


def test_objects_are_kept_apart(models):
    assert len(fc.load(models / "scenes/many-cubes/many-cubes.gltf")) == 501
    assert len(fc.load(models / "obj/hundred_cubes/hundred_cubes.obj")) == 100


def test_a_level_opens_without_its_textures(models):
    (warning,) = fc.load(models / "scenes/pandora/pandora.obj").warnings
    assert "missing textures" in warning
    assert len(warning) < 400


def test_a_kit_scatters_with_its_one_texture_shared(models):
    scene = fc.load(models / "kits/kaykit-city", objects=500)
    assert len({part.material.texture for mesh in scene.meshes for part in mesh.parts}) == 1
    assert scene.name == "kaykit-city"
    assert scene.warnings == []


def hue_of(pixel):
    """A channel's name if it is over 60 and over twice the others, or "red+blue" for red glass over
    a blue wall."""
    red, green, blue = pixel.tolist()
    if min(red, blue) > max(60, green) and max(red, blue) <= 2 * min(red, blue):
        return "red+blue"
    _, middle, high = np.argsort(pixel)
    return ("red", "green", "blue")[high] if pixel[high] > max(60, 2 * int(pixel[middle])) else ""


@pytest.mark.parametrize("kind", ["fbx", "dae", "usd", "ifc"])
def test_files_that_other_programs_misread(models, renderer_of, request, kind):
    if kind in ("usd", "ifc"):
        request.getfixturevalue(kind)
    folder = models.parent / "inputs"
    listed = json.loads((folder / "expected.json").read_text())
    names = [name for name in listed if name.startswith(kind)]
    assert names
    for name in names:
        expected = listed[name]
        scene = fc.load([folder / each for each in (name, *expected.get("with", ()))])
        low, high = scene.extent()
        found = {"triangles": scene.triangle_count, "min": low, "max": high, "size": high - low}
        for key in found.keys() & expected.keys():
            assert found[key] == pytest.approx(expected[key], abs=1e-3), (name, key)
        for pixel in expected.get("pixels", ()):
            camera = fc.Camera(
                pixel.get("eye", (0, 0, 10)), (0, 0, 0), near=0.1, far=30, ortho_height=4
            )
            (x, y), renderer = pixel["at"], renderer_of(scene)
            renderer.draw(camera, (64, 64))
            assert hue_of(renderer.picture()[y, x]) == pixel["colour"], (name, pixel)
