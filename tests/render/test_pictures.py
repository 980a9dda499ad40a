"""What the pixels are, whatever the mode."""

from dataclasses import replace

import moderngl
import numpy as np
import pytest
from props import CAMERA, SIZE, arrange, cube, sheet, texture

import frustumcull as fc

RED, GREEN, BLUE, WHITE = (255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 255, 255), (255,) * 4
PLAIN = {"unlit": True, "color": (1, 1, 1, 1)}


def read_picture(framebuffer):
    pixels = np.frombuffer(framebuffer.read(framebuffer.viewport), np.uint8)
    return pixels.reshape(*framebuffer.viewport[:1:-1], 3)[::-1]


@pytest.fixture
def picture(renderer_of):
    def draw(*placed, camera=CAMERA, fog=None):
        renderer = renderer_of(arrange(*placed))
        renderer.scene.sky = fc.Sky(fog=fog)
        renderer.draw(camera, SIZE)
        return renderer.picture().astype(int)

    return draw


def wall(mesh, distance=2.0):
    """Exactly fills the view."""
    return "wall", mesh, (0, 0, -distance), 2 * distance


def test_linear_colour_is_encoded_as_srgb(picture):
    pixel = picture(wall(sheet(unlit=True, color=(0.5, 0.2159, 0.001, 1))))[48, 48]
    assert np.abs(pixel - (188, 128, 3)).max() <= 1


def test_texture_is_upright_and_keeps_its_srgb_values(picture):
    image = texture([[RED, GREEN], [BLUE, (128, 64, 200, 255)]])
    pixels = picture(wall(sheet(texture=image, **PLAIN)))[24::48, 24::48]
    assert np.abs(pixels - image.pixels[..., :3]).max() <= 1


@pytest.mark.parametrize(
    ("wrap", "reds"), [("repeat", [1, 0, 1, 0]), ("clamp", [1, 0, 0, 0]), ("mirror", [1, 0, 0, 1])]
)
def test_texture_wrapping(picture, wrap, reds):
    image = texture([[RED, GREEN]], wrap=(wrap, "repeat"))
    row = picture(wall(sheet(uv_scale=2, texture=image, **PLAIN)))[48, 12::24]
    assert (row[:, 0] > 128).tolist() == reds


def test_a_distant_texture_is_averaged_in_linear_light(picture):
    checks = texture([[WHITE, (0, 0, 0, 255)], [(0, 0, 0, 255), WHITE]])
    assert np.abs(picture(wall(sheet(uv_scale=777, texture=checks, **PLAIN))) - 188).max() <= 2


def test_a_texture_larger_than_the_driver_allows_is_scaled_down(ctx, picture):
    image = texture([[GREEN] * (ctx.info["GL_MAX_TEXTURE_SIZE"] + 5)])
    assert picture(wall(sheet(texture=image, **PLAIN)))[48, 48].tolist() == [0, 255, 0]


def test_material_vertex_and_object_colours_multiply(renderer_of):
    part = sheet().parts[0]
    material = fc.Material((0.5, 1, 1, 1), unlit=True)
    mesh = fc.Mesh(
        fc.Part(part.positions, part.triangles, colors=[(1, 0.5, 1, 1)] * 4, material=material)
    )
    placed = fc.transforms([(0, 0, -2)])
    renderer = renderer_of(fc.Scene([mesh], [0], placed, vectors="column", colors=[(1, 1, 0.5)]))
    renderer.draw(CAMERA, SIZE)
    assert np.abs(renderer.picture()[48, 48].astype(int) - 188).max() <= 1


def test_a_mask_has_holes_and_a_blend_mixes_in_linear_light(picture):
    behind = wall(sheet(unlit=True, color=(0, 0, 1, 1)), 9)
    half_clear = texture([[RED, (255, 0, 0, 100)]])
    masked = picture(behind, wall(sheet(texture=half_clear, alpha="mask", **PLAIN)))
    assert masked[48, [24, 72]].tolist() == [[255, 0, 0], [0, 0, 255]]
    blended = picture(wall(sheet(unlit=True, color=(1, 0, 0, 0.5), alpha="blend")), behind)
    assert np.abs(blended[48, 48] - (188, 0, 188)).max() <= 1


@pytest.mark.parametrize("order", [1, -1])
def test_blended_objects_are_drawn_from_far_to_near(picture, order):
    near = wall(sheet(unlit=True, color=(1, 0, 0, 1), alpha="blend"))
    far = wall(sheet(unlit=True, color=(0, 1, 0, 1), alpha="blend"), 5)
    assert picture(*[near, far][::order])[48, 48].tolist() == [255, 0, 0]


@pytest.mark.parametrize(
    ("scale", "double_sided", "shows"),
    [
        ((4, 4, 1), False, True),
        ((-4, 4, 1), False, True),
        ((-4, 4, -1), False, False),
        ((-4, 4, -1), True, True),
    ],
)
def test_which_side_shows(picture, scale, double_sided, shows):
    mesh = sheet(unlit=True, color=(1, 0, 0, 1), double_sided=double_sided)
    assert (picture(("a", mesh, (0, 0, -2), scale))[48, 48].tolist() == [255, 0, 0]) == shows


@pytest.mark.parametrize("scale", [(4, 4, 1), (-4, 4, 1), (-4, 4, -1), (4, 4, 1e-3)])
def test_given_normals_light_a_face_as_flat_shading_does(picture, scale):
    flat = sheet(double_sided=True).parts[0]
    smooth = fc.Part(
        flat.positions, flat.triangles, normals=[(0, 0, 1)] * 4, material=flat.material
    )
    a, b = (picture(("a", fc.Mesh(part), (0, 0, -2), scale)) for part in (flat, smooth))
    assert np.abs(a - b).max() <= 1


def test_the_sun_makes_the_top_brighter_than_the_bottom(picture):
    mesh = cube()
    shown = picture(("floor", mesh, (0, -3, -3), (9, 2, 9)), ("roof", mesh, (0, 3, -3), (9, 2, 9)))
    assert shown[90, 48].min() > shown[5, 48].max() + 50


def test_fog_has_its_own_distance(picture):
    mesh = sheet(unlit=True, color=(1, 0, 0, 1))
    sky = picture(wall(mesh, 101))
    assert np.abs(picture(wall(mesh, 39.96), fog=40) - sky).max() <= 1
    assert picture(wall(mesh, 21), fog=40)[48, 48].tolist() == [255, 0, 0]
    assert picture(wall(mesh, 99.9))[48, 48].tolist() == [255, 0, 0]


@pytest.mark.parametrize(("origin", "scale"), [(1e9, 1.0), (0, 2.0**-14), (0, 2.0**20)])
def test_the_picture_does_not_depend_on_place_or_size(picture, origin, scale):
    def look(origin, scale):
        eye = np.array([0.3, 1.2, 0.1]) * scale + origin
        where = np.array([1.0, 0, -4]) * scale + origin
        camera = fc.Camera(eye, where, 50, scale, 100 * scale)
        return picture(("a", cube(), where, 2 * scale), camera=camera)

    assert (np.abs(look(origin, scale) - look(0, 1)).max(axis=2) > 1).sum() <= 2


def test_vertices_far_from_their_own_origin_keep_their_precision(picture):
    far = 123456789.125
    camera = CAMERA.moved((far + 1, far + 1, far + 3), (far, far, far))
    distant = picture(("a", cube(offset=far), (0, 0, 0), 1), camera=camera)
    near = picture(("a", cube(), (0, 0, 0), 1), camera=CAMERA.moved((1, 1, 3), (0, 0, 0)))
    assert np.abs(distant - near).max() <= 1


def test_render_fills_the_viewport_of_the_callers_framebuffer(ctx, renderer_of):
    renderer = renderer_of(arrange(("a", cube(), (1, 1, -4), 2)), antialias=False)
    image = renderer.own(ctx.texture((120, 100), 4))
    framebuffer = renderer.own(ctx.framebuffer([image]))
    framebuffer.clear(1, 0, 1, 1)
    framebuffer.viewport = (10, 2, *SIZE)
    framebuffer.use()
    ctx.enable(moderngl.BLEND | moderngl.DEPTH_TEST)
    frame = renderer.render(CAMERA)
    assert ctx.fbo is framebuffer
    assert (frame.size, frame.counts.drawn) == (SIZE, 1)
    assert np.abs(read_picture(framebuffer).astype(int) - renderer.picture()).max() <= 1
    assert framebuffer.read((0, 0, 1, 1)) == bytes((255, 0, 255))


def test_antialiasing_adds_shades_along_an_edge(ctx, renderer_of):
    black = ("black", sheet(unlit=True, color=(0, 0, 0, 1)), (0, 0, -9), 40)
    renderer = renderer_of(arrange(("a", sheet(**PLAIN), (0, 0, -2), 2), black))
    framebuffer = renderer.own(ctx.framebuffer([renderer.own(ctx.texture(SIZE, 4))]))
    shades = []
    for renderer.antialias in (False, True):
        renderer.render(replace(CAMERA, up=(0.2, 1, 0)), framebuffer)
        shades.append(len(np.unique(read_picture(framebuffer))))
    assert shades[0] == 2 < shades[1]


def test_redraw_shows_only_what_the_frame_kept(renderer_of):
    mesh = cube(unlit=True, color=(1, 0, 0, 1))
    renderer = renderer_of(arrange(("kept", mesh, (0, 0, -5), 3), ("dropped", mesh, (0, 0, 5), 3)))
    canvas, aside = renderer.own(fc.Canvas(renderer.ctx)), CAMERA.moved((11, 0, 0), (0, 0, 0))
    renderer.draw(CAMERA, SIZE).pixels.redraw(fc.View(aside, SIZE), canvas)
    left, right = canvas.picture()[48, [24, 72]].tolist()
    assert left != right == [255, 0, 0]


def test_the_most_distant_things_still_show(picture):
    camera = replace(CAMERA, near=0.01, far=1e9)
    shown = picture(wall(sheet(unlit=True, color=(1, 0, 0, 1)), 1e8), camera=camera)
    assert shown[48, 48].tolist() == [255, 0, 0]


def test_the_callers_own_settings_do_not_change_the_picture(ctx, renderer_of):
    image = texture([[RED, GREEN]])
    renderer = renderer_of(
        arrange(wall(sheet(texture=image), 4), ("too near", cube(), (0, 0, -0.5), 0.2))
    )
    framebuffer = renderer.own(ctx.framebuffer([renderer.own(ctx.texture(SIZE, 4))]))
    renderer.render(CAMERA, framebuffer)
    expected = read_picture(framebuffer)
    sampler = renderer.own(ctx.sampler(filter=(moderngl.LINEAR_MIPMAP_LINEAR, moderngl.LINEAR)))
    for unit in (0, 1):
        sampler.use(unit)
    ctx.wireframe, ctx.depth_clamp_range, ctx.cull_face = True, (0, 1), "front"
    renderer.render(CAMERA, framebuffer)
    assert (read_picture(framebuffer) == expected).all()


def test_emission_is_added_to_a_black_surface(picture):
    black = {"color": (0, 0, 0, 1)}
    assert picture(wall(sheet(emissive=(1, 0, 0), **black)))[48, 48].tolist() == [255, 0, 0]
    image = texture([[WHITE, GREEN]], wrap=("mirror", "repeat"))
    mesh = sheet(uv_scale=2, emissive=(1, 1, 0), emissive_texture=image, **black)
    assert picture(wall(mesh))[48, 12::24, 0].tolist() == [255, 0, 0, 255]


def test_a_room_shows_its_corners_and_its_depth(ctx, renderer_of):
    mesh = cube(double_sided=True)
    scene = arrange(("room", mesh, (0, 0, -4), (8, 6, 12)), ("box", mesh, (0, 0, -4), 2))
    renderer, window = renderer_of(scene, antialias=False), fc.Canvas(ctx, SIZE, encoded=True)
    renderer.outline = True
    renderer.render(CAMERA, renderer.own(window).framebuffer)
    plain, outlined = (
        canvas.picture()[48, :, 1].astype(int) for canvas in (renderer.canvas, window)
    )
    assert plain[48] > plain[66] + 5  # The box and the wall behind it face the same way.
    assert plain[95] > plain[75] + 5
    darkened = np.flatnonzero(plain - outlined > 10)
    corners = np.array([28.8, 32, 64, 67.2])
    assert np.abs(darkened[:, None] + 0.5 - corners).min(axis=0).max() < 1
    assert np.abs(darkened[:, None] + 0.5 - corners).min(axis=1).max() < 1
