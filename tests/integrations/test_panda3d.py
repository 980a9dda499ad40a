"""The adapter in the real engine: every frame is the same with it and without it."""

from importlib.util import find_spec

import numpy as np
import pytest

import frustumcull as fc

if find_spec("panda3d"):
    import panda3d.core as p3d
    from panda_cases import CASES, PLAIN_FRAGMENT, PLAIN_VERTEX, World
    from panda_stage import Stage

    from frustumcull.integrations.panda3d import OcclusionCulling
    from frustumcull.integrations.panda3d.shaders import prove
else:
    CASES = {"any": None}

pytestmark = pytest.mark.usefixtures("panda3d")


@pytest.fixture(scope="module")
def stages(panda3d, ctx):
    made = {samples: Stage((160, 90), samples) for samples in (0, 4)}
    yield made
    for stage in made.values():
        stage.close()
    # Panda3D leaves no context current, and later tests in this process draw with ours.
    ctx.__enter__()


def is_culled(path):
    return path.is_hidden(p3d.BitMask32.bit(30))


def frames(stage, case, culled):
    """The pictures before, during and after the case. With culling, the control must be culled."""
    world = World(stage)

    def becomes_culled(path):
        # An occluder that hid nothing is rested for some frames before it is tried again.
        for _ in range(20 * culled):
            if is_culled(path):
                return True
            stage.picture()
        return not culled

    world.is_culled = becomes_culled
    world.box_is_culled = lambda: world.is_culled(world.box)
    culling = culled and OcclusionCulling(world.root, world.camera)
    try:
        pictures = [stage.picture()]
        assert world.box_is_culled()
        pictures += [stage.picture() for _ in case(world)]
        pictures.append(stage.picture())
        assert world.is_culled(world.control)
    finally:
        if culling:
            culling.release()
    return np.array([*pictures, stage.picture()])


def assert_unchanged(stage, name):
    plain, culled = (frames(stage, CASES[name], culled) for culled in (False, True))
    assert (plain != plain[0]).any(), "the case shows nothing new"
    assert (plain != culled).any(axis=3).sum(axis=(1, 2)).tolist() == [0] * len(plain)


@pytest.mark.parametrize("name", CASES)
def test_no_pixel_changes(stages, name):
    assert_unchanged(stages[0], name)


def test_no_pixel_changes_with_multisampling(stages):
    assert stages[4].buffer.get_fb_properties().multisamples == 4
    assert_unchanged(stages[4], "slivers beside a silhouette")


@pytest.fixture
def world(stages):
    world = World(stages[0])
    world.culling = OcclusionCulling(world.root, world.camera)
    yield world
    world.culling.release()


def test_decisions_name_the_paths_that_are_drawn(world):
    assert world.culling.decisions is None
    world.stage.picture()
    drawn = [world.culling.path_of(number) for number in world.culling.decisions.drawn]
    assert sorted(drawn, key=str) == [world.wall, world.screen]
    with pytest.raises(fc.InputError, match="no object 9"):
        world.culling.path_of(9)


def test_panda3d_does_not_draw_a_culled_node(world):
    world.stage.picture()
    result = world.stage.region.make_cull_result_graph()
    geoms = p3d.NodePath(result).find_all_matches("**/+GeomNode")
    assert sum(path.node().get_num_geoms() for path in geoms) == 2


def test_release_and_removal_leave_no_trace(world):
    world.stage.picture()
    world.box.detach_node()
    world.stage.picture()
    assert not is_culled(world.box)
    assert world.camera.node().get_camera_mask() == p3d.Camera("").get_camera_mask()
    world.culling.release()
    assert world.stage.region.get_cull_callback() is None
    assert all(
        p.node().get_draw_control_mask().is_zero() for p in world.root.find_all_matches("**")
    )


def test_two_cameras_can_cull_one_graph(world):
    camera = world.root.attach_new_node(p3d.Camera("second"))
    camera.set_y(12)
    region = world.stage.buffer.make_display_region(0.8, 1, 0.8, 1)
    region.camera = camera
    expected, second = world.stage.picture(), OcclusionCulling(world.root, camera)
    for _ in range(2):
        assert (world.stage.picture() == expected).all()
        assert [second.path_of(number) for number in second.decisions.drawn] == [world.box]
    second.release()
    world.stage.buffer.remove_display_region(region)


def test_a_culled_node_is_still_in_a_real_shadow_map(world):
    light = p3d.Spotlight("light")
    light.set_shadow_caster(True, 128, 128)
    lamp = world.root.attach_new_node(light)
    lamp.set_pos(0, 20, 12)
    lamp.look_at(world.box)
    world.root.set_light(lamp)
    # The screen shows the depth in the middle of the shadow map, where the box is.
    fragment = """#version 130
    uniform struct { sampler2DShadow shadowMap; } p3d_LightSource[1];
    out vec4 color;
    void main() { color = vec4(texture(p3d_LightSource[0].shadowMap, vec3(0.5, 0.5, 0.95))); }"""
    world.screen.set_shader(p3d.Shader.make(p3d.Shader.SL_GLSL, PLAIN_VERTEX, fragment))

    def settled():
        return [world.stage.picture() for _ in range(3)][-1]

    shaded = settled()
    assert is_culled(world.box)
    world.culling.release()
    assert (settled() == shaded).all()
    world.box.hide()
    assert (settled() != shaded).any()
    light.set_shadow_caster(False)


def test_only_what_changed_is_read_again(world, monkeypatch):
    world.stage.picture()
    graph, read = world.culling._graph, []
    real = graph._read
    monkeypatch.setattr(graph, "_read", lambda p, i: read.append(p.node.name) or real(p, i))
    world.stage.picture()
    assert not read
    world.wall.set_z(4)
    world.stage.picture()
    world.stage.picture()
    assert read == ["root", "front", "wall"]


def test_bad_arguments_are_refused(world):
    unused = world.root.attach_new_node(p3d.Camera("unused"))
    for root, camera, words in [
        (world.front, world.camera, "top of a scene graph"),
        (world.root, world.wall, "Camera node"),
        (world.root, None, "Camera node"),
        (world.root, unused, "no display region"),
        (world.root, world.camera, "free for a cull callback"),
    ]:
        with pytest.raises(fc.InputError, match=words):
            OcclusionCulling(root, camera)


@pytest.mark.parametrize(
    ("old", "new", "proof"),
    [
        ("haze;", "haze;", (True, True)),
        ("tint = p3d_Color;", "tint = p3d_Color; tint.a = 0.5;", (True, False)),
        ("    tint =", "if (uv.x > 0) tint =", (True, False)),
        ("color.rgb", "color.a", (True, False)),
        ("color.rgb", "color.rgba", (True, False)),
        ("* tint;", "* tint * haze;", (True, False)),
        ("tint = p3d_Color;", "gl_Position.x += 1;", (False, False)),
        ("tint = p3d_Color;", "gl_ClipDistance[0] = uv.x;", (False, False)),
        ("    gl_Position", "if (uv.x > 0) gl_Position", (False, False)),
        ("uv = p3d_Vertex.xz;", "if (uv.x > 0) return;", (False, False)),
        ("uv = p3d_Vertex.xz;", "vec4 p3d_Vertex = p3d_Color;", (False, False)),
        ("out vec2 uv;", "#define p3d_Vertex p3d_Color\n", (False, False)),
        ("color.rgb *= haze;", "if (haze > 0) discard;", (False, False)),
        ("color.rgb *= haze;", "gl_FragDepth = haze;", (False, False)),
    ],
)
def test_what_a_shader_is_proved_to_do(old, new, proof):
    assert old in PLAIN_VERTEX + PLAIN_FRAGMENT
    assert prove(PLAIN_VERTEX.replace(old, new), PLAIN_FRAGMENT.replace(old, new)) == proof
