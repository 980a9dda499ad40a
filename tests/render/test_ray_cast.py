"""Pictures with default settings against an independent ray cast, which `verify` cannot give."""

from dataclasses import replace

import numpy as np
import pytest
import raycast
from props import CAMERA, arrange, cube, exact_frame, sheet, texture

import frustumcull as fc

SIZE = (128, 72)
RED, GREEN, BLUE, GREY = (1, 0, 0), (0, 1, 0), (0, 0, 1), (0.3, 0.3, 0.3)


def paint(color, alpha=1.0):
    blend = {"alpha": "blend"} if alpha < 1 else {}
    return {"color": (*color, alpha), "unlit": True, "double_sided": True, **blend}


def part(points, triangles, **material):
    return fc.Part(points, triangles, material=fc.Material(**material))


def slab(half, height, color):
    points = [
        (-half, height, -half),
        (-half, height, half),
        (half, height, half),
        (half, height, -half),
    ]
    return part(points, [(0, 1, 2), (0, 2, 3)], **paint(color))


def block(place, size, color, alpha=1.0):
    (unit,) = cube().parts
    return part(unit.positions * size + place, unit.triangles, **paint(color, alpha))


def scene_of(parts, merged=False):
    """With the lens and the tour that it gets by default."""
    meshes = [fc.Mesh(parts)] if merged else [fc.Mesh(part) for part in parts]
    places = fc.transforms(np.zeros((len(meshes), 3)))
    return fc.Scene(meshes, range(len(meshes)), places, vectors="column")


@pytest.fixture
def differing(renderer_of):
    """The share of the pixels that the ray cast gives another colour."""

    def compare(scene, camera):
        empty, renderer = renderer_of(scene_of([])), renderer_of(scene)
        empty.draw(camera, SIZE)
        exact_frame(renderer, camera, SIZE)
        expected = raycast.unlit_picture(scene, camera, SIZE, empty.picture())
        assert np.abs(expected - empty.picture()).max() > 50
        return (np.abs(expected - renderer.picture()).max(axis=2) > 4).mean()

    return compare


ROOM = [
    block((0, 1.5, -3), (6, 3, 0.1), RED),
    block((-3, 1.5, 0), (0.1, 3, 6), GREEN),
    block((0.5, 0.4, -0.5), (1.2, 0.8, 0.8), BLUE),
    block((0.4, 1.5, 1.7), 0.05, (1, 1, 0)),
]
WORLDS = {
    "ground": slab(5000, -0.01, GREY),
    "dome": block((0, 0, 0), 18000, GREY),
    "stray cube": block((5000, 900, -7500), 600, GREY),
}


@pytest.mark.parametrize("merged", [False, True])
@pytest.mark.parametrize("world", WORLDS)
def test_a_room_in_a_huge_world(differing, world, merged):
    scene = scene_of([*ROOM, WORLDS[world]], merged)
    assert differing(scene, scene.lens.moved((0.3, 1.6, 2), (0.5, 1.2, -3))) <= 0.01


@pytest.mark.parametrize("ortho_height", [None, 700])
@pytest.mark.parametrize("time", [0, 7, 12])
def test_a_road_just_above_the_ground_on_the_tour(ctx, differing, time, ortho_height):
    if "pipe" not in fc.driver_name(ctx):
        pytest.skip("depth from snapped vertices cannot part layers 1/1000 of a pixel apart")
    scene = scene_of([slab(500, 0, GREEN), slab(300, 0.01, RED)])
    assert differing(scene, replace(scene.camera_at(time), ortho_height=ortho_height)) <= 0.01


def test_thin_layers_with_the_eye_in_the_plane_of_the_ground(differing):
    poster = block((0, 3, -49.99), (30, 20, 0.002), RED)
    scene = scene_of([slab(500, 0, GREY), block((0, 3, -50.5), (80, 40, 1), BLUE), poster])
    assert differing(scene, scene.lens.moved((0, 0, 0), (0, 0.1, -1))) <= 0.01


def test_a_path_with_distant_keys_passes_close_by(differing):
    scene = scene_of([block((0, 0, 0), 1, RED)])
    scene.tour = fc.CameraPath([0, 1000], [(0, 0, 500), (0, 0, -500)], [(0, 0, 499), (0, 0, -501)])
    assert differing(scene, scene.camera_at(497)) <= 0.01


@pytest.mark.parametrize("distance", [8, 30, 3000])
def test_a_model_does_not_fade_as_the_camera_backs_away(differing, distance):
    scene = scene_of([block((0, 0, 0), 1, RED)])
    camera = replace(scene.lens.moved((0.1, 0.2, distance), (0, 0, 0)), fov=150 / distance)
    assert differing(scene, camera) <= 0.01


@pytest.mark.parametrize(
    "stray", [[(0, 0, 0)] * 3, [(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(4e5, 0, 4e6)] * 3]
)
def test_survey_coordinates_with_a_stray_triangle(differing, stray):
    site = np.array([5e5, 120, 5e6])
    moved = [fc.Part(p.positions + site, p.triangles, material=p.material) for p in ROOM]
    scene = scene_of([part(stray, [(0, 1, 2)]), *moved], merged=True)
    assert differing(scene, scene.lens.moved(site + np.array((0.3, 1.6, 4)), site)) <= 0.01


def panes(gap):
    corners = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])
    return [
        part(corners, [(0, 1, 2), (0, 2, 3)], **paint(RED, 0.8)),
        part(corners - (0, 0, gap), [(0, 1, 3), (1, 2, 3)], **paint(BLUE, 0.8)),
    ]


GLASSWARE = {
    "panes": panes(0.5),
    "close panes, cut differently": panes(0.01),
    "nested boxes": [block((0, 0, 0), (3, 0.5, 1), RED, 0.6), block((0, 0, 0), 0.4, BLUE, 0.6)],
}


@pytest.mark.parametrize("ortho_height", [None, 3])
@pytest.mark.parametrize("eye", [(0, 0.1, 3), (2, 1, 2), (-2.5, -1, -1), (0.3, 0.1, 0.4)])
@pytest.mark.parametrize("name", GLASSWARE)
def test_blended_triangles_within_one_object(differing, name, eye, ortho_height):
    scene = scene_of(GLASSWARE[name], merged=True)
    camera = replace(scene.lens.moved(eye, (0, 0, 0)), ortho_height=ortho_height)
    assert differing(scene, camera) <= 0.01


def test_blended_layers_in_one_plane_keep_their_authors_order(renderer_of):
    under, over = panes(0)
    renderer = renderer_of(scene_of([under, over, block((0, 0, -9), 0.1, RED, 0.5)], merged=True))
    for eye in ((1, 0.5, 1), (-1, -0.5, 1)):
        renderer.draw(fc.Camera(eye, (0, 0, 0), fov=10), SIZE)
        assert (np.diff(renderer.picture()[..., ::2].astype(int)) > 50).all()


def test_a_solid_that_is_marked_as_blended_is_drawn_as_a_solid(differing):
    boxes = [block((0, 0, 0), (3, 1, 1), RED), block((0, 0, 0), (1, 2, 2), BLUE)]
    for box in boxes:
        box.material = replace(box.material, alpha="blend")
    scene = scene_of(boxes, merged=True)
    assert differing(scene, scene.camera_at(0)) <= 0.01


@pytest.mark.parametrize("cutoff", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("tiles", [0.05, 1, 4, 300])
def test_a_masked_fence_keeps_its_coverage_and_colour_at_any_distance(renderer_of, tiles, cutoff):
    bars = np.arange(256) % 4 == 0
    pixels = np.where((bars[:, None] | bars)[..., None], (255, 0, 0, 255), 0)
    image = fc.Texture(pixels.astype(np.uint8)) if tiles >= 1 else texture(pixels)
    mesh = sheet(1, 0, tiles, texture=image, alpha="mask", cutoff=cutoff, **paint((1, 1, 1)))
    renderer = renderer_of(arrange(("fence", mesh, (0, 0, -2), 4)))
    exact_frame(renderer, CAMERA, (64, 64))
    red = (np.abs(renderer.picture() - np.array((255, 0, 0))) <= 3).all(axis=2)
    assert red.mean() == pytest.approx(0.44, abs=0.09)


@pytest.mark.parametrize(("alpha", "share"), [(140, 0.75), (110, 0)])
def test_a_distant_mask_is_solid_wherever_it_passes_the_cutoff(renderer_of, alpha, share):
    image = texture([[(255, 0, 0, alpha)] * 2, [(255, 0, 0, alpha), (0, 0, 0, 0)]])
    mesh = sheet(1, 0, 500, texture=image, alpha="mask", **paint((1, 1, 1)))
    renderer = renderer_of(arrange(("one", mesh, (0, 0, -2), 4)))
    renderer.draw(CAMERA, (64, 64))
    assert (renderer.picture()[..., 2] == 0).mean() == pytest.approx(share, abs=0.02)
