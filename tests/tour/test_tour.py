"""The default tour, checked against the float64 ray caster and the plans of generated levels."""

import subprocess
import sys

import numpy as np
import pytest
from buildings import STOREY, Level, diorama, flat, house, sheet_rooms, shop, town
from numpy.testing import assert_allclose, assert_array_equal
from props import cube, sheet
from walks import corners_of, report, rooms_entered, share_spanned

import frustumcull as fc
from frustumcull.scene import tour_input
from frustumcull.tour import bounds

OBJ = {"merged": True, "double_sided": True}
FAR = (4e6, 100, -3e6)
BUILDINGS = {
    "flat": (flat, {}),
    "one room": (lambda: flat(rooms=(1, 1)), {"scale": 1000}),
    "no roof": (lambda: flat(roof=False), {"turn": 20}),
    "mirrored": (flat, {"scale": [(-1, 1, 1)]}),
    "on a ground": (lambda: flat(seed=2).on_ground(), {"scale": 100, "turn": 31, **OBJ}),
    "on a close base": (lambda: flat().on_base(18, 10), OBJ),
    "far away": (lambda: house(seed=3).on_base(), {"scale": 39.37, "turn": 45, "shift": FAR}),
    "under a dome": (lambda: house(2).on_ground().under_dome(), {"scale": 1e-3, "merged": True}),
    "badly wound": (lambda: house(2), {"flipped": 0.25, **OBJ}),
    "inside out": (lambda: house(2), {"flipped": 1, **OBJ}),
    "shut doors": (lambda: house(2, doors=False, stairs=False), {}),
    "roofless shop": (shop, {}),
    "back-to-back sheets": (lambda: sheet_rooms("both", side=2, furnished=False), {}),
}
TOWNS = {
    "town": (town, {}),
    "low dome": (lambda: town(3).on_ground(100).under_dome(100), {"scale": 0.05}),
    "on a base": (lambda: town(3).on_base(70, 40), {"scale": 100, "turn": 17, **OBJ}),
}


def check_walk(scene, corners=None, moments=40):
    found = report(scene, moments, corners)
    assert found.inside >= 0.8
    assert found.crossings == 0
    assert found.nearest_wall > 0.12
    assert found.staring <= 0.05
    assert found.fastest_turn < 60


@pytest.mark.parametrize("name", BUILDINGS)
def test_every_room_is_walked_at_eye_height(name):
    build, options = BUILDINGS[name]
    level = build()
    scene = level.scene(**options)
    check_walk(scene, corners_of(level.scene(**options | {"flipped": 0})))
    assert rooms_entered(level, scene, scene.tour.eyes).all()
    assert scene.eye_height / np.max(options.get("scale", 1)) == pytest.approx(1.6, abs=0.2)
    assert scene.tour.cuts.any() == (name == "shut doors")


@pytest.mark.parametrize("name", TOWNS)
def test_a_town_is_walked_along_its_streets(name):
    build, options = TOWNS[name]
    level = build()
    scene, scale = level.scene(**options), options.get("scale", 1)
    check_walk(scene)
    assert rooms_entered(level, scene, scene.tour.eyes).mean() >= 0.5
    assert 1.2 < scene.eye_height / scale < 3
    assert_allclose((scene.standing_places.eyes[:, 1] - scene.eye_height) / scale, 0, atol=0.06)


def test_standing_places_are_a_grid_over_the_floors_and_not_the_furniture_or_the_roof():
    level = house(2, stairs=False)
    scene = level.scene()
    eyes, spacing = scene.standing_places
    assert set((eyes[:, 1] - scene.eye_height).round(6)) == {0, STOREY}
    steps = (eyes - eyes[0])[:, ::2] / spacing
    assert_allclose(steps, steps.round(), atol=1e-6)
    assert rooms_entered(level, scene, eyes).all()
    area = sum((x1 - x0) * (z1 - z0) for x0, z0, x1, z1, _ in level.rooms)
    assert 0.5 < len(eyes) * spacing**2 / area < 1.2


def test_a_hall_is_walked_by_someone_who_fits_through_its_doors():
    level = Level(rooms=[(0, 0, 12, 12, 0), (12, 0, 24, 12, 0)])
    for y in (-0.2, 7):
        level.box("floor", (0, y, 0), (24, y + 0.2, 12))
    for axis, at, length in [(0, 0, 24), (0, 12, 24), (2, 0, 12), (2, 12, 12), (2, 24, 12)]:
        for y in (0, 2.1, 4.2):
            level.wall(axis, at, 0, length, y, "door" if (axis, at, y) == (2, 12, 0) else None)
    scene = level.scene()
    assert scene.eye_height < 2.05
    assert not scene.tour.cuts.any()
    assert rooms_entered(level, scene, scene.tour.eyes).all()


def test_a_furnished_shell_that_faces_outwards_is_entered_when_asked():
    level = Level(rooms=[(0, 0, 8, 6, 0)])
    level.box("wall", (0, 0, 0), (8, 3, 6))
    level.furnish(*level.rooms[0], np.random.default_rng(0))
    scene = level.scene(double_sided=True)
    assert rooms_entered(level, scene, scene.make_tour("walk").eyes).all()
    assert scene.eye_height == pytest.approx(1.6, abs=0.2)


@pytest.mark.parametrize(("faces", "side"), [("both", 1), ("aligned", 2), ("outwards", 2)])
def test_single_sided_sheet_walls_give_the_eye_height_when_a_walk_is_asked_for(faces, side):
    scene = sheet_rooms(faces, side=side, furnished=False).scene()
    scene.make_tour("walk")
    assert scene.eye_height == pytest.approx(1.6, abs=0.2)


def test_touching_blocks_are_not_rooms_with_thin_walls():
    level = Level()
    for low in np.ndindex(4, 2, 4):
        level.box("wall", low, np.add(low, 1))
    assert level.scene().eye_height is None


@pytest.mark.parametrize("seed", range(6))
def test_a_diorama_is_orbited(seed):
    assert diorama(seed).scene(merged=True, double_sided=seed > 1).eye_height is None


def test_an_empty_tray_is_orbited():
    level = shop()
    level.solids = [solid for solid in level.solids if solid[0] != "counter"]
    assert level.scene().eye_height is None


@pytest.mark.parametrize(("roof", "walked"), [(False, False), (True, True)])
def test_a_tiny_declared_size_outweighs_weak_evidence_only(roof, walked):
    scene = flat(rooms=(2, 2), roof=roof).scene()
    scene.presentation.unit = 0.01
    assert (scene.eye_height is not None) == walked


@pytest.mark.parametrize(("unit", "walked"), [(0.01, False), (1, True)])
def test_an_inside_out_cube_is_a_room_unless_its_declared_size_is_tiny(unit, walked):
    [box] = cube().parts
    scene = alone(fc.Mesh(fc.Part(3 * box.positions, box.triangles[:, ::-1])))
    scene.presentation.unit = unit
    assert (scene.eye_height is not None) == walked


@pytest.mark.parametrize("height", [0.4, 1.2])
def test_a_given_eye_height_is_kept(height):
    scene = flat().scene(scale=100)
    tour = scene.make_tour("walk", eye_height=100 * height)
    assert scene.eye_height == 100 * height
    assert np.median(tour.eyes[:, 1]) == pytest.approx(100 * height)
    assert report(scene, 10).crossings == 0


@pytest.mark.parametrize("height", [0, -1, np.nan, np.inf, "tall", 1e-30, 1e30])
def test_an_impossible_eye_height_is_refused(height):
    with pytest.raises(fc.InputError, match=r"eye.height"):
        flat(rooms=(1, 1)).scene().make_tour("walk", eye_height=height)


def test_far_off_objects_change_neither_the_tour_nor_the_lamp():
    level = flat(rooms=(2, 1))
    tidy = level.scene()
    for spot in [(0, 3e5, 0), (900, 0, 0), (0, 0, -2e4)]:
        level.box("book", spot, np.add(spot, 0.2))
    scene = level.scene()
    assert scene.presentation.far_off().tolist() == list(range(len(tidy), len(scene)))
    assert_array_equal(scene.focus, tidy.focus)
    assert (scene.sky, scene.speed) == (tidy.sky, tidy.speed)
    assert_array_equal(scene.tour.eyes, tidy.tour.eyes)
    assert_array_equal(scene.make_tour("orbit").eyes, tidy.make_tour("orbit").eyes)


def test_a_backdrop_and_a_sparse_scene_have_nothing_far_off():
    assert not len(flat().on_ground().under_dome().scene().presentation.far_off())
    spots = np.random.default_rng(0).uniform(-1e4, 1e4, (50, 3))
    assert not len(
        fc.Scene(cube(), [0] * 50, fc.transforms(spots), vectors="column").presentation.far_off()
    )


@pytest.mark.parametrize("size", [(1, 1, 1), (9, 1, 1), (1, 9, 1), (9, 0.1, 9)])
def test_an_orbit_fills_the_picture(size):
    # An octahedron leaves most of its bounding box empty.
    tips = np.vstack([np.eye(3), -np.eye(3)]) * size
    faces = [(x, y, z) for x in (0, 3) for y in (1, 4) for z in (2, 5)]
    scene = alone(fc.Mesh(fc.Part(tips, faces)))
    pixels = scene.view(scene.camera_at(0), (400, 300)).project(tips)[:, :2] / (400, 300)
    assert ((pixels > 0) & (pixels < 1)).all()
    assert np.ptp(pixels, axis=0).max() > 0.9
    assert (np.abs(scene.tour.eyes / size).sum(axis=1) > 1).all()


def test_the_walk_is_the_same_every_time():
    one, two = (house(2).scene(turn=12).tour for _ in range(2))
    for field in ("times", "eyes", "targets", "cuts"):
        assert_array_equal(getattr(one, field), getattr(two, field))


def test_the_lens_and_the_speed_follow_the_kind_of_tour():
    scene = flat().on_ground().scene()
    walk = scene.tour
    assert (scene.lens.fov, scene.speed) == (65, pytest.approx(4, rel=0.1))
    assert scene.make_tour("orbit") is scene.tour
    assert (scene.eye_height, scene.standing_places, scene.lens.fov) == (None, None, 50)
    assert scene.tour.eyes[:, 1].min() > STOREY
    scene.lens = own = fc.Camera((0, 0, 1), (0, 0, 0), fov=30)
    assert_array_equal(scene.make_tour("walk").eyes, walk.eyes)
    assert scene.lens is own
    with pytest.raises(fc.InputError, match='"walk" or "orbit"'):
        scene.make_tour("swim")


def test_a_scene_with_its_own_tour_and_lens_is_not_searched():
    scene = flat().scene()
    scene.tour, scene.lens = (
        fc.CameraPath([0], [(0, 0, 1)], [(0, 0, 0)]),
        fc.Camera((0, 0, 1), (0, 0, 0)),
    )
    assert scene.eye_height is None
    assert scene.speed > 0
    assert "cull_data" not in vars(scene)


def alone(mesh, **placing):
    return fc.Scene(mesh, [0], fc.transforms([(0, 0, 0)], **placing), vectors="column")


@pytest.mark.parametrize(
    "mesh",
    [fc.Mesh([]), fc.Mesh(fc.Part(np.zeros((3, 3)), [(0, 1, 2)])), sheet()],
    ids=["empty", "a point", "a wall"],
)
def test_a_walk_needs_somewhere_to_stand(mesh):
    assert alone(mesh).eye_height is None
    with pytest.raises(fc.InputError, match="nowhere to stand"):
        alone(mesh).make_tour("walk")


def test_bare_land_is_orbited_unless_a_walk_is_asked_for():
    scene = alone(sheet(12, bumps=0.01), rotation=fc.quaternions((1, 0, 0), [-90]))
    assert scene.eye_height is None
    scene.make_tour("walk")
    found = report(scene, 20)
    assert (found.grounded, found.crossings) == (1, 0)


def test_a_plain_thing_is_orbited_without_the_kernels_of_the_walk():
    script = """
import frustumcull as fc
from frustumcull.tour.heightfield import _rasterise
from props import cube, sheet
for mesh in cube(), cube(double_sided=True), sheet(200, bumps=0.1):
    assert fc.Scene(mesh, [0], fc.transforms([(0, 0, 0)]), vectors="column").eye_height is None
assert not _rasterise.signatures
"""
    subprocess.run([sys.executable, "-c", f"import sys; sys.path = {sys.path}{script}"], check=True)


@pytest.mark.parametrize("budget", [6000, 1200], ids=["boxes", "the middle"])
def test_too_many_copies_are_bounded_and_still_not_crossed(monkeypatch, budget):
    monkeypatch.setattr(tour_input, "_COPIED_TRIANGLES", budget)
    spots = [(20 * x, 5, 20 * z) for x in range(-6, 7) for z in range(-6, 7)]
    matrices = fc.transforms([(0, -1, 0), *spots], scale=[(300, 2, 300)] + [(12, 10, 12)] * 169)
    block = fc.Mesh([*cube().parts, *sheet(5).parts])
    scene = fc.Scene([cube(), block], [0] + [1] * 169, matrices, vectors="column")
    assert len(tour_input.gather(scene.contents, scene.numbers)[0].areas) < 2 * budget
    check_walk(scene, moments=20)


def test_the_sample_of_a_vast_town_holds_its_one_ground():
    spots = (np.indices((400, 1, 400)).reshape(3, -1).T - 200) * (20, 0, 20) + (0, 5, 0)
    scales = np.vstack([(9000, 2, 9000), np.full(spots.shape, 10)])
    matrices = fc.transforms(np.vstack([(0, -1, 0), spots]), scale=scales)
    scene = fc.Scene([cube(), cube()], [0] + [1] * len(spots), matrices, vectors="column")
    some = tour_input.sample(scene.contents, scene.numbers)
    assert len(some.areas) < 10_000
    assert some.areas.sum() == pytest.approx(2 * 9000**2 + 600 * len(spots), rel=0.02)
    assert bounds.may_be_level(some, bounds.candidate_boxes(some)[0], complete=False)


@pytest.mark.parametrize("name", ["zdm2.glb", "pandora/pandora.obj", "room.glb"])
def test_public_levels_are_walked(models, name):
    scene = fc.load(models / "scenes" / name)
    check_walk(scene, moments=20)
    assert share_spanned(scene) >= 0.5


@pytest.mark.parametrize("name", ["zdm2.glb", "pandora/pandora.obj"])
def test_culling_pays_along_the_walk(models, renderer_of, name):
    renderer = renderer_of(scene := fc.load(models / "scenes" / name))
    frames = (renderer.settle(scene.camera_at(t), (320, 180)) for t in scene.tour.sample_times(8))
    assert np.mean([frame.counts.triangles_drawn for frame in frames]) < scene.triangle_count / 3


@pytest.mark.parametrize("name", ["scenes/bookstore.glb", "../inputs/sheet-walls.obj"])
def test_shared_buildings_are_walked_at_a_persons_height(models, name):
    scene = fc.load(models / name)
    assert 1.5 <= scene.eye_height <= 1.8
    assert scene.tour.eyes[:, 1].max() < 2
    assert ("BookE_01_009" in "".join(scene.warnings)) == ("bookstore" in name)


def test_a_village_on_hills_is_walked_on_the_ground(models):
    found = report(fc.load(models / "scenes/truck_town/town_model.gltf"), 20)
    assert found.grounded >= 0.9
    assert found.crossings == 0


def test_public_things_are_orbited(models):
    files = [models / "obj/hammer.obj", *(models / "gltf").glob("*.glb")]
    files += [path for path in (models / "kits").rglob("*") if path.suffix in (".glb", ".gltf")]
    assert len(files) > 60
    assert [path.name for path in files if fc.load(path).eye_height] == []
