"""Views from any matrices, several viewports, and how long a frame lasts."""

from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest
import raycast
from props import CAMERA, SIZE, arrange, cube, exact_frame, jumble, random_camera

import frustumcull as fc
from frustumcull import scenes

LOOK = fc.Camera((3, 4, 30), (0, 0, 0), 70, 0.5, 300)
DEPTHS = {"-1..1": (0, 1), "0..1": (0.5, 0.5), "1..0": (0.5, -0.5)}


def view_of(camera, projection=None, turn=None, size=SIZE, **options):
    projection = camera.projection(size[0] / size[1]) if projection is None else projection
    matrix = camera.view() if turn is None else turn @ camera.view()
    return fc.View.from_matrices(matrix, projection, vectors="column", size=size, **options)


@pytest.fixture
def picture(renderer_of, culling_modes):
    """Of the jumble, which every mode must draw alike."""
    renderer = renderer_of(jumble(count=60))
    renderer.scene.sky = fc.Sky()  # A lamp would follow an orthographic eye along its axis.

    def draw(view):
        for renderer.mode in culling_modes:
            exact_frame(renderer, view, None, frames=2)
        return renderer.picture().astype(int)

    return draw


def alike(first, second):
    assert first.std(axis=1).mean() > 10
    return (np.abs(first - second).max(axis=2) > 2).mean() < 0.003


@pytest.mark.parametrize("depth", DEPTHS)
@pytest.mark.parametrize("ortho_height", [None, 30])
def test_matrices_give_the_cameras_picture(picture, depth, ortho_height):
    camera = replace(LOOK, ortho_height=ortho_height)
    projection = camera.projection(1)
    projection[2] = np.array(DEPTHS[depth]) @ projection[[3, 2]]
    matrices = (m.T.astype(np.float32) for m in (camera.view(), projection))
    view = fc.View.from_matrices(*matrices, vectors="row", size=SIZE, depth=depth)
    assert view.frustum.planes == pytest.approx(camera.frustum(1).planes, rel=1e-3, abs=1e-5)
    assert alike(picture(fc.View(camera, SIZE)), picture(view))


def test_an_infinite_projection(picture):
    projection = LOOK.projection(1)
    projection[2] = 0, 0, 0, LOOK.near
    view = view_of(LOOK, projection, depth="1..0")
    assert view.far == np.inf
    assert alike(picture(fc.View(LOOK, SIZE)), picture(view))


@pytest.mark.parametrize("ortho_height", [None, 30])
def test_an_off_centre_projection_is_a_tile_of_the_whole(picture, ortho_height):
    camera = replace(LOOK, ortho_height=ortho_height)
    tile = np.array([[2, 0, 0, -1], [0, 2, 0, -1], [0, 0, 1, 0], [0, 0, 0, 1]])
    top_right = picture(view_of(camera, tile @ camera.projection(1), size=(48, 48)))
    assert alike(picture(fc.View(camera, SIZE))[:48, 48:], top_right)


def test_mirrored_views_keep_their_front_faces_and_light(picture):
    plain = picture(fc.View(LOOK, SIZE))
    assert alike(plain[:, ::-1], picture(view_of(LOOK, turn=np.diag([-1, 1, 1, 1]))))
    assert alike(plain[::-1], picture(view_of(LOOK, np.diag([1, -1, 1, 1]) @ LOOK.projection(1))))
    left_handed = np.diag([1, 1, -1, 1])
    assert alike(plain, picture(view_of(LOOK, LOOK.projection(1) @ left_handed, left_handed)))


def test_an_oblique_near_plane_cuts_there(renderer_of, culling_modes):
    mesh, projection = cube(), CAMERA.projection(1)
    scene = arrange(("before", mesh, (-4, 0, -10), 2), ("beyond", mesh, (4, 0, -10), 2))
    projection[2] = np.array([1, 0, -1, -10]) * 0.8 - projection[3]
    renderer = renderer_of(scene)
    for renderer.mode in culling_modes:
        frame = exact_frame(renderer, view_of(CAMERA, projection), None)
        assert frame.decisions.drawn.tolist() == frame.pixels.contributors().tolist() == [1]


def test_an_orthographic_view_may_start_behind_its_eye(picture):
    camera = replace(LOOK, ortho_height=30)
    back = np.eye(4)
    back[2, 3] = -30
    view = view_of(camera, camera.projection(1) @ back, np.linalg.inv(back))
    assert view.near < 0
    assert alike(picture(fc.View(camera, SIZE)), picture(view))


def test_bad_views_are_refused():
    with pytest.raises(fc.InputError, match="vectors"):
        fc.View.from_matrices(LOOK.view(), LOOK.projection(1), vectors="row", size=SIZE)
    with pytest.raises(fc.InputError, match="singular"):
        view_of(LOOK, np.zeros((4, 4)))
    with pytest.raises(fc.InputError, match="size"):
        fc.View(LOOK, (0, 5))
    with pytest.raises(FrozenInstanceError):
        fc.View(LOOK, SIZE).size = (1, 1)


def test_depth_rays_and_projection_agree_with_a_ray_cast(renderer_of):
    rng = np.random.default_rng(1)
    places = rng.uniform(-9, 9, (12, 3))
    scene = arrange(*[(f"{k}", cube(double_sided=True), at, 5) for k, at in enumerate(places)])
    renderer = renderer_of(scene)
    for camera in (random_camera(rng).fitting() for _ in range(5)):
        frame = renderer.draw(camera, (40, 30))
        objects, depths = raycast.nearest(scene, camera, (40, 30))
        assert np.isclose(frame.pixels.depth(), depths, rtol=0.01).mean() > 0.98
        for y, x in np.argwhere(objects >= 0)[::40]:
            start, step = frame.view.ray(x + 0.5, y + 0.5)
            hit = scene.raycast(start, step)
            assert (hit.object, hit.distance) == (objects[y, x], pytest.approx(depths[y, x]))
            point = start + step * hit.distance
            assert frame.view.project([point])[0] == pytest.approx((x + 0.5, y + 0.5))


@pytest.mark.parametrize("mode", ["occlusion", "gpu"])
def test_two_viewports_do_not_spoil_each_other(renderer_of, culling_modes, mode):
    if mode not in culling_modes:
        pytest.skip("mode gpu needs OpenGL 4.3")
    scene, size = scenes.build("city", 6000), (160, 90)
    ahead = scene.camera_at(5)
    cameras = ahead, ahead.moved(ahead.eye, 2 * np.array(ahead.eye) - ahead.target)
    alone = [renderer_of(scene, mode=mode).settle(camera, size).counts for camera in cameras]
    renderer = renderer_of(scene, mode=mode)
    pairs = list(zip((renderer, renderer.viewport()), cameras, strict=True))
    for _ in range(3):
        frames = [viewport.draw(camera, size) for viewport, camera in pairs]
    assert [frame.counts for frame in frames] == alone
    assert (frames[0].pixels.objects() != frames[1].pixels.objects()).any()


def test_an_older_frame_keeps_its_counts_and_refuses_its_pixels(renderer_of, culling_modes):
    scene = jumble(count=40)
    renderer = renderer_of(scene)
    for mode in culling_modes:
        old, unread = renderer.draw(LOOK, SIZE, mode=mode), None
        drawn = old.decisions.drawn.copy()
        unread = renderer.draw(LOOK, SIZE, mode=mode)
        last = renderer.draw(CAMERA, SIZE, mode=mode)
        assert old.counts.drawn == len(drawn) > 0
        with pytest.raises(fc.InputError, match="drawn again"):
            old.pixels.objects()
        if mode == "gpu":
            with pytest.raises(fc.InputError, match="reused"):
                _ = unread.counts
        scene.move([0], scene.matrices[:1], vectors="column")
        with pytest.raises(fc.InputError, match="scene changed"):
            last.pixels.pick(1, 1)
        assert last.counts.total == len(scene)


def test_ranges_that_are_not_the_scenes_are_refused(renderer_of):
    scene = jumble(count=9)
    ranges = scene.draw_ranges(range(9))
    for column in fc.Range:
        bad = ranges.copy()
        bad[0, column] += 1_000_000
        with pytest.raises(fc.InputError):
            renderer_of(scene).draw_only(bad, LOOK, SIZE)


@pytest.mark.parametrize("lens", ["perspective", "orthographic", "fitted", "reversed"])
def test_render_writes_the_depth_that_the_callers_projection_would(ctx, renderer_of, lens):
    camera = replace(CAMERA, ortho_height=20 if lens == "orthographic" else None)
    given, projection = camera.fitting() if lens == "fitted" else camera, camera.projection(1)
    z, w = projection[2:] @ (0, 0, -9, 1)
    expected = np.array([(z / w + 1) / 2, 1])
    if lens == "reversed":
        projection[2] = (projection[3] - projection[2]) / 2
        given, expected = view_of(camera, projection, depth="1..0"), 1 - expected
    renderer = renderer_of(arrange(("a", cube(), (0, 0, -10), 2)))
    window = renderer.own(fc.Canvas(ctx, SIZE, encoded=True))
    window.framebuffer.clear(depth=0.25)
    for depth, wanted in ((False, [0.25, 0.25]), (True, expected)):
        renderer.render(given, window.framebuffer, depth=depth)
        stored = np.frombuffer(window.depth.read(), np.float32).reshape(SIZE)
        assert stored[48, [48, 0]] == pytest.approx(wanted, abs=1e-6)


def test_a_released_viewport_refuses_everything(ctx):
    with fc.Renderer(ctx, jumble(count=3)) as renderer:
        second = renderer.viewport()
    for call in (second.picture, second.viewport, lambda: second.draw(LOOK, SIZE)):
        with pytest.raises(fc.InputError, match="released"):
            call()
