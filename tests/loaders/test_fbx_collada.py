"""The two formats that Assimp reads."""

import numpy as np
import pytest
from loaders.writers import DAE_SHAPE, collada, fbx, fbx_model, fbx_properties

import frustumcull as fc

pytestmark = pytest.mark.usefixtures("one_child")

PLACED = [(2, 0), (1, 2)]
both_encodings = pytest.mark.parametrize("binary", [True, False])


def material_of(scene):
    return scene.meshes[0].parts[0].material


def test_fbx_pivots_geometric_transforms_and_mirroring(write, soup):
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


def test_fbx_whose_up_axis_is_negative(write, soup):
    scene = fc.load(write("a.fbx", fbx([fbx_model(2, "a")], PLACED, UpAxisSign=-1)))
    assert np.allclose(soup(scene)[0, 2], (0, -2, 0))


@both_encodings
@pytest.mark.parametrize("embedded", [True, False])
def test_fbx_textures_and_opacity(write, image, binary, embedded):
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
def test_fbx_lines_and_animation_are_named(write, binary):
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


def test_collada_as_sketchup_writes_it(write, soup):
    edges = '<lines count="1"><input semantic="VERTEX" source="#v" offset="0"/><p>0 1</p></lines>'
    chair = f'<library_nodes><node id="ID2" name="chair">{DAE_SHAPE}</node></library_nodes>'
    copy = '<node name="seat {0}"><translate>0 0 {0}</translate><instance_node url="#ID2"/></node>'
    nodes, asset = copy.format(1) + copy.format(2), "<up_axis>Z_UP</up_axis>"
    scene = fc.load(write("a.dae", collada(nodes, asset=asset, mesh=edges, libraries=chair)))
    assert (scene.names, len(scene.meshes)) == (["chair", "chair"], 1)
    assert scene.parents_of(1) == ["seat 2"]
    assert np.allclose(soup(scene)[:, 2], [(0, 1, -2), (0, 2, -2)])
    assert scene.warnings == ["Not drawn: lines (a.dae)."]


@pytest.mark.parametrize(("stated", "opacity"), [(0.5, 0.5), (0, 1)])
def test_collada_colour_and_opacity(write, stated, opacity):
    effect = f"""<technique><lambert><diffuse><color>1 0 0 1</color></diffuse>
    <transparent><color>1 1 1 1</color></transparent>
    <transparency><float>{stated}</float></transparency></lambert></technique>"""
    scene = fc.load(write("a.dae", collada(f"<node>{DAE_SHAPE}</node>", effect=effect)))
    assert material_of(scene).color == (1, 0, 0, opacity)


def test_collada_texture(write, image):
    write("my art/b.png", image())
    library = '<image id="i"><init_from>my%20art/b.png</init_from></image>'
    text = collada(
        f"<node>{DAE_SHAPE}</node>",
        effect='<technique><phong><diffuse><texture texture="i"/></diffuse></phong></technique>',
        libraries=f"<library_images>{library}</library_images>",
    )
    assert material_of(fc.load(write("a.dae", text))).texture.pixels.shape == (1, 2, 4)


def test_collada_with_no_mesh_gets_no_stand_in(write):
    scene = fc.load(
        write("a.dae", collada("<node><node><translate>1 0 0</translate></node></node>"))
    )
    assert (len(scene), scene.warnings) == (0, ["Not drawn: files with no triangles (a.dae)."])
