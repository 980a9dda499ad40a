import numpy as np
import pytest

import frustumcull as fc
from frustumcull import scenes
from frustumcull.limits import MAX_OBJECTS


def test_names_are_the_scene_files_without_the_helpers():
    assert {"city", "field", "terrain", "trio"} <= set(scenes.names())
    assert not any(name.startswith("_") for name in scenes.names())
    assert all(scenes.describe(name).endswith(".") for name in scenes.names())


@pytest.mark.parametrize("name", ["town", "_shapes", "", "city.plan"])
def test_an_unknown_name_lists_the_choices(name):
    with pytest.raises(fc.InputError, match="choose from city, field"):
        scenes.build(name)


@pytest.mark.parametrize("objects", [0, -1, 2.5, MAX_OBJECTS + 1, 10**30])
def test_an_impossible_size_is_refused(objects):
    with pytest.raises(fc.InputError, match="objects"):
        scenes.build("city", objects)


@pytest.mark.parametrize("name", ["trio", "terrain"])
def test_a_scene_of_fixed_size_refuses_another(name):
    with pytest.raises(fc.InputError, match=f"{name} is always"):
        scenes.build(name, 100)


@pytest.mark.parametrize("name", ["city", "field"])
@pytest.mark.parametrize("objects", [1, 2, 150, 2001])
def test_any_size_is_met_exactly(name, objects):
    scene = scenes.build(name, objects)
    assert (scene.name, len(scene)) == (name, objects)
    scene.set_time(3)
    assert scene.camera_at(3).far == scene.lens.far


@pytest.mark.parametrize(("name", "objects"), [("city", 1000), ("field", 1000), ("trio", None)])
def test_building_twice_gives_the_same_picture(ctx, name, objects):
    pictures = []
    for _ in range(2):
        scene = scenes.build(name, objects)
        scene.set_time(1.5)
        with fc.Renderer(ctx, scene, mode="off") as renderer:
            renderer.draw(scene.camera_at(1.5), (160, 90))
            pictures.append(renderer.picture())
    assert np.array_equal(*pictures)
    assert len(np.unique(pictures[0].reshape(-1, 3), axis=0)) > 100
