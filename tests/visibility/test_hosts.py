"""A `Visibility` for someone else's renderer drops nothing that the host would show."""

import numpy as np
import pytest
from props import CAMERA, SIZE, arrange, cube, exact_frame, sheet

import frustumcull as fc

VIEW = fc.View(CAMERA, SIZE)
CRATE = ("crate", cube(), (0, 0, -20), 1)


def behind(wall, scale=20, view=VIEW, **options):
    """Whether the crate behind that wall is kept."""
    scene = arrange(("wall", wall, (0, 0, -5), scale), CRATE)
    return bool(fc.Visibility(scene, **options).cull(view).mask[1])


def mirrored_view():
    projection = np.diag([-1, 1, 1, 1]) @ CAMERA.projection(1)
    return fc.View.from_matrices(CAMERA.view(), projection, vectors="column", size=SIZE)


@pytest.mark.parametrize("detail", [0, 1])
@pytest.mark.parametrize("alpha", ["mask", "blend"])
def test_a_declared_material_is_believed_but_our_renderer_draws_it_solid(
    renderer_of, alpha, detail
):
    assert not behind(sheet(), detail=detail) and behind(sheet(alpha=alpha), detail=detail)
    scene = arrange(("wall", sheet(alpha=alpha), (0, 0, -5), 20), CRATE)
    assert exact_frame(renderer_of(scene, mode="cpu")).counts.occluded == 1
    assert fc.Visibility(scene, detail=detail).cull(VIEW).mask[1]


def test_a_declared_part_is_a_hole_in_an_opaque_mesh():
    frame = sheet().parts[0]
    side = fc.Part(np.add(frame.positions, (1, 0, 0)), frame.triangles)
    assert behind(fc.Mesh([side, *sheet(alpha="mask").parts]))


@pytest.mark.parametrize(
    ("front_face", "occludes"),
    # For the wall as it is, mirrored, in a mirrored view, and both.
    [("ccw", [1, 0, 0, 1]), ("cw", [0, 1, 1, 0]), ("model", [1, 1, 1, 1]), (None, [1, 0, 0, 0])],
)
def test_front_face(front_face, occludes):
    cases = [(scale, view) for view in (VIEW, mirrored_view()) for scale in (20, (-20, 20, 20))]
    assert [not behind(sheet(), *case, front_face=front_face) for case in cases] == occludes
    assert not any(behind(sheet(double_sided=True), *case, front_face=front_face) for case in cases)


def test_an_object_can_stop_occluding_and_is_still_culled():
    scene = arrange(("wall", sheet(), (0, 0, -5), 20), CRATE)
    visibility = fc.Visibility(scene)
    assert visibility.cull(VIEW).drawn.tolist() == [0]
    scene.set_occluding([0, 1], False)
    assert visibility.cull(VIEW).drawn.tolist() == [0, 1]
    scene.set_occluding([0], True)
    assert visibility.cull(VIEW).drawn.tolist() == [0]


@pytest.mark.parametrize("mode", ["sphere", "tree", "triangle", "cpu"])
@pytest.mark.parametrize(
    "mesh",
    [fc.Mesh.from_bounds([-0.5] * 3, [0.5] * 3), fc.Mesh(fc.Part([[-0.5] * 3, [0.5] * 3], []))],
    ids=["bounds", "points"],
)
def test_bounds_are_culled_by_their_box_and_occlude_nothing(mesh, mode):
    places = {"around the view": (0, 0, 0), "ahead": (0, 0, -5), "behind": (0, 0, 9)}
    placed = [(name, mesh, at, 6 if any(at) else 900) for name, at in places.items()]
    assert fc.Visibility(arrange(*placed, CRATE), mode).cull(VIEW).drawn.tolist() == [0, 1, 3]
    walled = arrange(("wall", sheet(), (0, 0, -5), 20), ("bounds", mesh, (0, 0, -20), 1))
    assert fc.Visibility(walled, mode).cull(VIEW).mask[1] == (mode != "cpu")


def test_our_renderer_shows_nothing_of_bounds(renderer_of):
    pictures = []
    for more in ([], [("bounds", fc.Mesh.from_bounds([-1] * 3, [1] * 3), (0, 0, -5), 1)]):
        scene = arrange(CRATE, *more)
        scene.sky = fc.Sky()
        renderer = renderer_of(scene)
        exact_frame(renderer)
        pictures.append(renderer.picture())
    assert np.array_equal(*pictures)


def test_what_has_entered_and_left():
    scene = arrange(*((str(z), cube(), (z / 3, 0, z), 1) for z in (-5, -9, 5)))
    visibility, seen = fc.Visibility(scene, "tree"), []

    def cull():
        seen.append(visibility.cull(VIEW))

    cull()
    scene.move([0, 2], fc.transforms([(0, 0, 5), (0, 0, -5)]), vectors="column")
    cull()
    scene.remove([1, 2])
    scene.add(cube(), fc.transforms([(0, 0, -7)]), vectors="column")
    cull()
    changes = [(each.entered.tolist(), each.left.tolist()) for each in seen]
    assert changes == [([0, 1], []), ([2], [0]), ([1], [2])]
    assert seen[1].mask.tolist() == [False, True, True]


def test_arrays_are_taken_as_hosts_hand_them_over():
    square = sheet().parts[0]
    corners = square.positions[square.triangles]
    for given in (
        (square.positions.ravel(), square.triangles.ravel()),
        (square.positions, square.triangles.astype(np.float32)),
        (corners.reshape(-1, 3),),
    ):
        part = fc.Part(*given)
        assert np.array_equal(part.positions[part.triangles], corners)
    for size in ([96, 54], np.array([96.0, 54.0]), iter((96, 54))):
        assert fc.View.from_matrices(np.eye(4), np.eye(4), vectors="row", size=size).size == (
            96,
            54,
        )
    size = map(int, ("96", "54"))
    assert fc.View.from_intrinsics(np.eye(3), np.eye(3), (0, 0, 0), size=size).size == (96, 54)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fc.Part(np.eye(4, 3)), "whole triangles"),
        (lambda: fc.Part(np.eye(3), [0, 1, 1.5]), "whole numbers"),
        (lambda: fc.Part(np.eye(3), [0, 1]), "shape"),
        (lambda: fc.View(CAMERA, (96.5, 54)), "whole numbers"),
        (lambda: fc.View(CAMERA, "ab"), "whole numbers"),
        (lambda: fc.Mesh.from_bounds((0, 2, 0), (1, 1, 1)), "above high"),
        (lambda: fc.Visibility(arrange(CRATE), front_face="left"), "front_face"),
        (lambda: arrange(CRATE).set_occluding([0], "no"), "True or False"),
    ],
)
def test_bad_input_gets_one_clear_error(call, message):
    with pytest.raises(fc.InputError, match=message):
        call()
