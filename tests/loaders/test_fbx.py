"""FBX, in both encodings."""

import numpy as np
import pytest
from loaders.writers import (
    DAE_SHAPE,
    collada,
    fbx,
    fbx_geometry,
    fbx_layer,
    fbx_model,
    fbx_properties,
)

import frustumcull as fc

PLACED = [(2, 0), (1, 2)]
both_encodings = pytest.mark.parametrize("binary", [True, False])


def material_of(scene):
    return scene.meshes[0].parts[0].material


def test_pivots_geometric_transforms_and_mirroring(write, soup):
    models = [
        fbx_model(2, "turned", Lcl_Rotation=(0, 0, 90), RotationPivot=(1, 0, 0)),
        fbx_model(3, "offset", GeometricTranslation=(0, 0, 5), Lcl_Translation=(10, 0, 0)),
        fbx_model(4, "mirrored", Lcl_Scaling=(-1, 1, 1)),
    ]
    scene = fc.load(write("a.fbx", fbx(models, [(2, 0), (3, 0), (4, 3), (1, 2), (1, 3), (1, 4)])))
    assert (scene.names, len(scene.meshes)) == (["turned", "offset", "mirrored"], 1)
    assert scene.parents_of(2) == ["offset"]
    # A geometric transform moves a node's own mesh, and not its children.
    expected = [
        [(1, -1, 0), (1, 0, 0), (-1, -1, 0)],
        [(10, 0, 5), (11, 0, 5), (10, 2, 5)],
        [(10, 0, 0), (9, 0, 0), (10, 2, 0)],
    ]
    assert np.allclose(soup(scene), expected, atol=1e-5)


@both_encodings
def test_declared_axes_and_units(write, soup, binary):
    axes = {"UpAxis": 2, "FrontAxis": 1, "FrontAxisSign": -1}
    inches = fbx([fbx_model(2, "a")], PLACED, binary=binary, UnitScaleFactor=2.54, **axes)
    asset = '<unit meter="0.01"/><up_axis>X_UP</up_axis>'
    paths = [
        write("a.dae", collada(f"<node>{DAE_SHAPE}</node>", asset=asset)),
        write("b.fbx", inches),
    ]
    assert np.allclose(soup(fc.load(paths))[:, 2], [(-2, 0, 0), (0, 0, -5.08)])
    assert np.allclose(soup(fc.load(paths[::-1], up="y"))[:, 2], [(0, 2, 0), (0, 2 / 2.54, 0)])


def test_whose_up_axis_is_negative(write, soup):
    scene = fc.load(write("a.fbx", fbx([fbx_model(2, "a")], PLACED, UpAxisSign=-1)))
    assert np.allclose(soup(scene)[0, 2], (0, -2, 0))


@both_encodings
@pytest.mark.parametrize("embedded", [True, False])
def test_textures_and_opacity(write, image, binary, embedded):
    name = ("RelativeFilename", ["..\\art\\bricks é.png"])
    paint = fbx_properties({"DiffuseColor": (0.5, 0.5, 0.5), "Opacity": 0.25})
    objects = [
        fbx_model(2, "wall"),
        ("Material", [3, "Material::brick", ""], [paint]),
        ("Texture", [4, "Texture::t", ""], [name]),
        ("Video", [5, "Video::v", "Clip"], [name, *[("Content", [image()])] * embedded]),
    ]
    links = [*PLACED, (3, 2), (4, 3, "DiffuseColor"), (5, 4)]
    files = [write("a.fbx", fbx(objects, links, binary=binary))]
    if not embedded:
        files.append(write("textures/bricks é.png", image()))
    scene = fc.load(files[0])
    material = material_of(scene)
    assert (material.name, material.color, material.alpha) == ("brick", (1, 1, 1, 0.25), "blend")
    assert material.texture.pixels[0, :, 0].tolist() == [255, 0]
    assert scene.meshes[0].parts[0].uvs.tolist() == [[0, 1], [1, 1], [0, 0]]
    assert (scene.warnings, scene.files) == ([], files)


@both_encodings
def test_lines_and_animation_are_named(write, binary):
    points = [("Points", [[0.0, 0, 0, 1, 1, 1]]), ("PointsIndex", [[0, -2]])]
    objects = [
        fbx_model(2, "a"),
        fbx_model(3, "wire", "Line"),
        ("Geometry", [4, "Geometry::wire", "Line"], points),
        ("AnimationCurve", [5, "AnimCurve::", ""], [("KeyTime", [[0]])]),
    ]
    data = fbx(objects, [*PLACED, (3, 0), (4, 3)], binary=binary)
    scene = fc.load(write("a.fbx", data))
    assert scene.names == ["a"]
    assert scene.warnings == ["Not drawn: animations (a.fbx); lines (a.fbx)."]


def placed(*models, links=(), objects=(), **options):
    """Each of `models` is a name, its parent's number and its properties. They are numbered from
    10, and each has the triangle unless it has another `kind`."""
    made = [fbx_model(10 + n, name, **given) for n, (name, _, given) in enumerate(models)]
    tree = [(10 + n, parent) for n, (_, parent, _) in enumerate(models)]
    meshes = [(1, 10 + n) for n, (*_, given) in enumerate(models) if "kind" not in given]
    return fbx([*made, *objects], [*tree, *meshes, *links], **options)


def paint(number=3, name="paint", **properties):
    return ("Material", [number, f"Material::{name}", ""], [fbx_properties(properties)])


def texture(number, file, **properties):
    fields = [("RelativeFilename", [file]), fbx_properties(properties)]
    return ("Texture", [number, "Texture::t", ""], fields)


@pytest.fixture
def painted(write, image):
    """The part of a mesh with that material, and with maps by the property that each drives."""

    def painted(properties, maps=None, geometry=None):
        write("a.png", image())
        maps = list((maps or {}).items())
        objects = [fbx_model(2, "a"), paint(**properties), *([geometry] if geometry else [])]
        objects += [texture(20 + n, "a.png", **given) for n, (_, given) in enumerate(maps)]
        links = [(2, 0), (9 if geometry else 1, 2), (3, 2)]
        links += [(20 + n, 3, driven) for n, (driven, _) in enumerate(maps)]
        return fc.load(write("a.fbx", fbx(objects, links))).meshes[0].parts[0]

    return painted


@pytest.mark.parametrize(("version", "order"), [(7100, ">"), (7500, ">"), (7700, "<")])
def test_byte_orders_wide_offsets_and_sound(write, soup, version, order):
    sound = ("Audio", [5, "Audio::bang", "Clip"], [("Loop", [True]), ("Content", [b"RIFF"])])
    data = placed(("a", 0, {}), objects=[sound], version=version, order=order)
    scene = fc.load(write("a.fbx", data))
    assert soup(scene)[0, 2].tolist() == [0, 2, 0]
    assert scene.warnings == ["Not drawn: sounds (a.fbx)."]


@both_encodings
def test_version_6_is_refused_with_the_remedy(write, refused, binary):
    refused(write("a.fbx", placed(version=6100, binary=binary)), "FBX 6.1, .* export it again")


def test_hidden_nodes_hulls_and_coarser_levels_are_left_out_and_named(write):
    models = [
        ("crate", 0, {}),
        ("triggers", 0, {"kind": "Null", "Visibility": 0.0}),
        ("trigger", 11, {}),
        ("on its own", 11, {"Visibility Inheritance": 0}),
        ("unshown", 0, {"Show": 0}),
        ("in a hidden layer", 0, {}),
        ("blinking", 0, {"Visibility": 0.0}),
        ("UCX_crate_01", 0, {}),
        ("UBX_nothing", 0, {}),
        ("rock", 0, {"kind": "LodGroup"}),
        ("fine", 19, {"Visibility": 0.0}),
        ("coarse", 19, {"kind": "Null"}),
        ("pebble", 21, {}),
        ("tree_LOD1", 0, {}),
        ("tree_LOD0", 0, {}),
        ("tree_LOD2", 0, {"Lcl_Translation": (9, 0, 0)}),
    ]
    layer = ("CollectionExclusive", [5, "DisplayLayer::", ""], [fbx_properties({"Show": 0})])
    objects = [layer, ("AnimationCurveNode", [6, "AnimCurveNode::", ""], [])]
    scene = fc.load(
        write("a.fbx", placed(*models, objects=objects, links=[(15, 5), (6, 16, "Visibility")]))
    )
    kept = ["crate", "on its own", "blinking", "UBX_nothing", "fine", "tree_LOD0", "tree_LOD2"]
    assert scene.names == kept
    assert scene.warnings == [
        "Not drawn: hidden objects (trigger, unshown, in a hidden layer); collision hulls "
        "(UCX_crate_01); coarser levels of detail (pebble, tree_LOD1)."
    ]


@pytest.mark.parametrize(
    ("kind", "corners"),
    [(0, [(3, 3), (-7, 0)]), (1, [(3, 5), (-3, 0)]), (2, [(3, 1), (1, 0)])],
)
def test_the_three_ways_to_inherit_a_scale(write, soup, kind, corners):
    child = {"InheritType": kind, "Lcl_Translation": (1, 0, 0), "Lcl_Rotation": (0, 0, 90)}
    data = placed(("arm", 0, {"kind": "Null", "Lcl_Scaling": (3, 5, 1)}), ("hand", 10, child))
    assert np.allclose(soup(fc.load(write("a.fbx", data)))[0, 1:, :2], corners)


@both_encodings
def test_survey_coordinates_and_names_in_another_encoding(write, soup, binary):
    far = [5800000.25, 0.0, 0.0, 5800000.3, 0.0, 0.0, 5800000.25, 0.1, 0.0]
    objects = [
        fbx_model(2, "gr\udcfcn", Lcl_Translation=(0, 0, 500000.1)),
        fbx_geometry(9, far, [0, 1, -3]),
    ]
    scene = fc.load(write("a.fbx", fbx(objects, [(2, 0), (9, 2)], binary=binary)))
    assert soup(scene)[0, 1].tolist() == [5800000.3, 0, 500000.1] and scene.names == ["gr\ufffdn"]


def test_a_small_concave_polygon_keeps_its_triangles_beside_a_loose_edge(write, soup):
    angles = np.arange(40) * np.pi / 20
    star = (
        np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
        * np.resize([1e-4, 5e-5], 40)[:, None]
    )
    shape = fbx_geometry(9, star.ravel().tolist(), [*range(39), -40, 0, -21])
    scene = fc.load(write("a.fbx", fbx([fbx_model(2, "a"), shape], [(2, 0), (9, 2)])))
    a, b, c = soup(scene).swapaxes(0, 1)
    assert len(a) == 38 and scene.warnings == ["Not drawn: lines (a.fbx)."]
    assert np.abs(np.cross(b - a, c - a)).sum() == pytest.approx(40 * 5e-9 * np.sin(np.pi / 20))


def test_each_instance_has_its_own_materials(write):
    paints = [paint(3, DiffuseColor=(1, 0, 0)), paint(4, DiffuseColor=(0, 0, 1))]
    data = placed(*[("a", 0, {})] * 3, objects=paints, links=[(3, 10), (4, 11), (3, 12)])
    scene = fc.load(write("a.fbx", data))
    assert scene.mesh_ids.tolist() == [0, 1, 0]
    assert [mesh.parts[0].material.color[2] for mesh in scene.meshes] == [0, 1]


@pytest.mark.parametrize(
    ("properties", "color"),
    [
        ({"Maya|baseColor": (1, 0, 0), "Maya|base": 1.0}, (1, 0, 0, 1)),
        ({"Maya|baseColor": (1, 0, 0), "Maya|base": 0.0, "Maya|transmission": 1.0}, (1, 0, 0, 0.2)),
        ({"3dsMax|Parameters|base_color": (0, 1, 0), "DiffuseColor": (0, 0, 0)}, (0, 1, 0, 1)),
        ({"DiffuseColor": (1, 1, 1), "TransparencyFactor": 0.75}, (1, 1, 1, 0.25)),
        ({"DiffuseColor": (1, 1, 1), "TransparencyFactor": 1.0}, (1, 1, 1, 1)),
        (
            {"DiffuseColor": (1, 1, 1), "TransparencyFactor": 1.0, "TransparentColor": (0.5,) * 3},
            (1, 1, 1, 0.5),
        ),
    ],
)
def test_colours_and_glass(painted, properties, color):
    assert painted(properties).material.color == pytest.approx(color)


def test_maps_of_each_kind(painted):
    assert painted({}, {"3dsMax|main|base_color_map": {}}).material.texture
    switched_off = {"3dsMax|Parameters|base_color_map_on": 0}
    assert not painted(switched_off, {"3dsMax|Parameters|base_color_map": {}}).material.texture
    glowing = painted({"EmissiveColor": (0, 0, 0)}, {"EmissiveColor": {}})
    assert glowing.material.emissive == (1, 1, 1) and glowing.material.emissive_texture
    assert glowing.uvs is not None


def test_a_black_material_whose_texture_is_missing_is_grey(write):
    objects = [paint(DiffuseColor=(0, 0, 0)), texture(4, "gone.png")]
    data = placed(("a", 0, {}), objects=objects, links=[(3, 10), (4, 3, "DiffuseColor")])
    scene = fc.load(write("a.fbx", data))
    assert material_of(scene).color[0] > 0.5 and "gone.png" in scene.warnings[0]


def test_a_texture_has_its_own_set_of_uvs_and_its_own_tiling(painted):
    sets = [
        fbx_layer("UV", "ByVertice", "lightmap", UV=[0.5] * 6),
        fbx_layer(
            "UV", "ByPolygonVertex", "paint", True, UV=[0.0, 0, 1, 0, 0, 1], UVIndex=[2, 1, 0]
        ),
    ]
    maps = {
        "Bump": {"Scaling": (9, 9, 1)},
        "DiffuseColor": {"UVSet": "paint", "Scaling": (2, 3, 1)},
    }
    part = painted({}, maps, fbx_geometry(9, [0.0, 0, 0, 1, 0, 0, 0, 1, 0], [0, 1, -3], *sets))
    assert part.uvs.tolist() == [[0, -2], [2, 1], [0, 1]]


@pytest.mark.parametrize(
    ("material", "vertex", "result"),
    [
        ((1, 0, 0), (1, 1, 1), (1, 0, 0)),
        ((0.5,) * 3, (0, 1, 0), (0, 1, 0)),
        ((1, 0, 0), (0.5,) * 3, (0.214, 0, 0)),
    ],
)
def test_vertex_colours_and_the_material_s(painted, material, vertex, result):
    colors = fbx_layer("Color", "AllSame", Colors=[*map(float, vertex), 1.0])
    shape = fbx_geometry(9, [0.0, 0, 0, 1, 0, 0, 0, 1, 0], [0, 1, -3], colors)
    part = painted({"DiffuseColor": material}, geometry=shape)
    shown = np.multiply(part.material.color, 1 if part.colors is None else part.colors[0])
    assert shown[:3] == pytest.approx(result, abs=1e-3)


@both_encodings
def test_a_file_that_is_cut_anywhere_is_refused(write, refused, binary):
    whole = placed(("a", 0, {}), binary=binary).rstrip(b"\0\n")
    for end in range(60, len(whole), 7):
        refused(write("a.fbx", whole[:end]), "cut short")


def test_cycles_nesting_and_inflation_are_limited(write, refused):
    refused(write("a.fbx", placed(("a", 11, {}), ("b", 10, {}))), "cycle")
    refused(write("a.fbx", b"FBXVersion: 7400\n" + b"a: {" * 10**6), "nested records is past")
    whole = placed(("a", 0, {}))
    refused(
        write("a.fbx", whole.replace(b"d\x09\0\0\0", b"d\0\0\0\x70")), "inflated arrays is past"
    )


def test_an_array_in_a_text_file_may_hold_a_comment(write):
    text = fbx([fbx_model(2, "a")], PLACED, binary=False).replace(b"0,1,-3", b"0,1, ; last\n-3")
    assert fc.load(write("a.fbx", text)).triangle_count == 1


def test_a_node_with_two_parents_is_refused(write, refused):
    models = [fbx_model(2, "a"), fbx_model(3, "left"), fbx_model(4, "right")]
    links = [(1, 2), (3, 0), (4, 0), (2, 3)]
    refused(write("a.fbx", fbx(models, [*links, (2, 4)])), "'a' has two parents")
    # Neither a repeated link nor being another node's target gives a node a second parent.
    for link in (2, 3), (2, 4, "LookAtProperty"):
        assert fc.load(write("a.fbx", fbx(models, [*links, link]))).triangle_count == 1
