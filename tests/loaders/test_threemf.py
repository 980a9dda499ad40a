import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import frustumcull as fc

BUILD = '<build><item objectid="1"/></build>'


def mesh(attributes='id="1"', triangle=""):
    points = '<vertex x="0" y="0" z="0"/><vertex x="1" y="0" z="0"/><vertex x="0" y="1" z="0"/>'
    faces = f'<triangles><triangle v1="0" v2="1" v3="2" {triangle}/></triangles>'
    return f"<object {attributes}><mesh><vertices>{points}</vertices>{faces}</mesh></object>"


def assembly(number, *components):
    inside = "".join(f"<component {attributes}/>" for attributes in components)
    return f'<object id="{number}"><components>{inside}</components></object>'


def test_components_are_placed_depth_first_and_share_meshes(write, threemf):
    pair = assembly(
        2,
        'objectid="1" transform="1 0 0 0 1 0 0 0 1 5 0 0"',
        'objectid="1" p:path="/3D/Objects/nut.model"',
    )
    items = '<item objectid="2" transform="0 1 0 -1 0 0 0 0 1 0 0 7"/><item objectid="1"/>'
    package = threemf(
        mesh('id="1" name="bolt"') + f"{pair}<build>{items}</build>",
        attributes='requiredextensions="p"',
        parts={"3D/Objects/nut.model": mesh('id="1" name="nut"')},
    )
    scene = fc.load(write("a.3MF", package), up="y")
    assert [scene.name_of(index) for index in range(3)] == ["bolt 0", "nut", "bolt 2"]
    assert_array_equal(scene.matrices[:, :, 3], [(0, 5, 7), (0, 0, 7), (0, 0, 0)])
    assert len(scene.meshes) == 2


def colors(number, *values):
    entries = "".join(f'<m:color color="#{value}"/>' for value in values)
    return f'<m:colorgroup id="{number}">{entries}</m:colorgroup>'


def bases(number, *values, attributes=""):
    entries = "".join(f'<base displaycolor="#{value}"/>' for value in values)
    return f'<basematerials id="{number}" {attributes}>{entries}</basematerials>'


def layers(pids, indices="0 0", methods=""):
    return (
        f'<m:multiproperties id="5" pids="{pids}" blendmethods="{methods}">'
        f'<m:multi pindices="{indices}"/></m:multiproperties>'
    )


SKIN = (
    '<m:texture2d id="4" path="/3D/skin.png"/>'
    '<m:texture2dgroup id="9" texid="4"><m:tex2coord u="0.5" v="0.5"/></m:texture2dgroup>'
)
COMPOSITE = (
    '<m:compositematerials id="5" matid="6" matindices="1 0"><m:composite values="0.1 0.3"/>'
    "</m:compositematerials>"
)
CLEAR = '<m:translucentdisplayproperties id="8"/>'


@pytest.mark.parametrize(
    ("resources", "on_triangle", "color"),
    [
        (bases(5, "FF330080"), "", (1, 0.0331, 0, 0.502)),
        (bases(5, "FF330000"), "", (1, 0.0331, 0, 1)),
        (CLEAR + bases(5, "FF0000", attributes='displaypropertiesid="8"'), "", (1, 0, 0, 0.2)),
        (colors(6, "000000", "ff330080"), 'pid="6" p1="1"', (1, 0.0331, 0, 1)),
        (colors(5, "000000", "ff0000"), 'p1="1" p2="-1" p3="-1"', (1, 0, 0, 1)),
        (colors(5, "ff0000"), 'pid="-1" p1="-1"', (1, 0, 0, 1)),
        (bases(6, "FF0000", "0000FF") + COMPOSITE, "", (0.75, 0, 0.25, 1)),
        (bases(6, "FF0000") + colors(7, "0000FF33") + layers("6 7", "0"), "", (0.8, 0, 0.2, 1)),
        (colors(6, "00FFFF") + SKIN + layers("6 9"), "", (1, 0, 0, 1)),
        (colors(6, "33FFFF") + SKIN + layers("6 9", methods="multiply"), "", (0.0331, 0, 0, 1)),
        (colors(6, "000000", "00FF00") + SKIN + layers("9 6", "0 1"), "", (0, 1, 0, 1)),
    ],
    ids=range(11),
)
def test_colours(write, threemf, image, resources, on_triangle, color):
    body = resources + mesh('id="1" pid="5"', on_triangle) + BUILD
    scene = fc.load(write("a.3mf", threemf(body, parts={"3D/skin.png": image([[(255, 0, 0)]])})))
    (part,) = scene.meshes[0].parts
    shown = np.ones((3, 4)) if part.colors is None else part.colors
    if part.material.texture:
        shown = shown * part.material.texture.pixels[0, 0] / 255
    assert_allclose(shown * part.material.color, [color] * 3, atol=1e-4)
    assert (part.material.alpha, scene.warnings) == ("blend" if color[3] < 1 else "opaque", [])


def test_the_layer_below_shows_through_a_decal(write, threemf, image):
    decal = image([[(255, 0, 0, 255), (255, 0, 0, 0), (255, 0, 0, 128)]])
    body = bases(6, "0000FF") + SKIN + layers("6 9") + mesh('id="1" pid="5"') + BUILD
    (part,) = fc.load(write("a.3mf", threemf(body, parts={"3D/skin.png": decal}))).meshes[0].parts
    assert part.material.texture.pixels[0, :, :3].tolist() == [
        [255, 0, 0],
        [0, 0, 255],
        [188, 0, 187],
    ]


@pytest.mark.parametrize(("up", "top"), [(None, 1), ("z", 1), ("y", 2)])
def test_z_is_up_unless_the_user_says_otherwise(write, threemf, up, top):
    tower = mesh().replace('y="1" z="0"', 'y="0" z="10"')
    assert fc.load(write("a.3mf", threemf(tower + BUILD)), up=up).extent()[1][top] == 10


def test_files_are_brought_to_the_first_unit_declared(write, threemf, gltf):
    gltf.place()
    plain, metres = write("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"), gltf.save()
    default = write("b.3mf", threemf(mesh() + BUILD))
    inches = write("c.3mf", threemf(mesh() + BUILD, attributes='unit="inch"'))
    scene = fc.load([plain, default, inches, metres])
    assert_allclose(scene.matrices[:, 0, 0], [1, 1, 25.4, 1000])
    assert_allclose(fc.load([inches, default]).matrices[:, 0, 0], [1, 1 / 25.4])


@pytest.mark.parametrize(
    "foreign",
    [
        '<v:item key="a"/>',
        '<v:triangle v1="0" v2="1" v3="2"/><v:vertex/><v:object id="1"/>',
        f"<v:backup><v:old/>{mesh()}{BUILD}</v:backup>",
        '<t:trianglesets><t:triangleset><t:ref index="0"/></t:triangleset></t:trianglesets>',
    ],
    ids=range(4),
)
def test_elements_of_other_namespaces_are_not_core_ones(write, threemf, foreign):
    sets = "http://schemas.microsoft.com/3dmanufacturing/trianglesets/2021/07"
    attributes = f'xmlns:v="urn:vendor" xmlns:t="{sets}" requiredextensions="t"'
    body = mesh().replace("</mesh>", f"{foreign}</mesh>") + BUILD
    scene = fc.load(write("a.3mf", threemf(body, attributes=attributes)))
    assert (scene.triangle_count, scene.warnings) == (1, [])


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ('<s:slicestack id="2"><s:vertex x="0" y="0"/></s:slicestack>' + mesh(), "slice stacks"),
        (mesh().replace("</mesh>", "<b:beamlattice/></mesh>"), "beam lattices"),
        (mesh(triangle='paint_color="8"'), "colours painted in a slicer"),
        (mesh('id="1" pid="5"'), "undefined materials"),
    ],
    ids=range(4),
)
def test_what_is_left_out_is_named(write, threemf, body, named):
    scene = fc.load(write("a.3mf", threemf(body + BUILD, attributes='xmlns:s="urn:slices"')))
    assert (scene.triangle_count, scene.warnings) == (1, [f"Not drawn: {named} (a.3mf)."])


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ('key="volume_type" value="NegativeVolume"', "negative volumes"),
        ('key="volume_type" value="ParameterModifier"', "modifier volumes"),
        ('key="volume_type" value="SupportBlocker"', "support blockers"),
        ('key="modifier" value="1"', "modifier volumes"),
    ],
)
def test_prusa_volumes_that_are_not_solid(write, threemf, setting, named):
    more = '<triangle v1="2" v2="1" v3="0"/>' * 2
    settings = (
        '<config><object id="1"><volume firstid="0" lastid="1"><metadata key="name" value="hole"/>'
        f'<metadata {setting}/></volume><volume firstid="2" lastid="2">'
        '<metadata key="volume_type" value="ModelPart"/></volume></object></config>'
    )
    body = mesh().replace("<triangles>", f"<triangles>{more}") + BUILD
    parts = {"Metadata/Slic3r_PE_model.config": settings.encode()}
    scene = fc.load(write("a.3mf", threemf(body, parts=parts)))
    assert scene.meshes[0].parts[0].triangles.tolist() == [[0, 1, 2]]
    assert scene.warnings == [f"Not drawn: {named} (hole)."]


@pytest.mark.parametrize("kind", ["negative_part", "modifier_part", "support_enforcer"])
def test_bambu_parts_that_are_not_solid_even_where_they_share_a_mesh(write, threemf, kind):
    placed = 'p:path="/3D/o.model" objectid="2" transform="1 0 0 0 1 0 0 0 1 {} 0 0"'
    settings = (
        f'<config><object id="1"><part id="2" subtype="normal_part"/><part id="2" subtype="{kind}">'
        '<metadata key="name" value="hole"/></part></object>'
        '<plate><metadata key="name" value="plate"/></plate></config>'
    )
    parts = {"3D/o.model": mesh('id="2"'), "Metadata/model_settings.config": settings.encode()}
    body = assembly(1, placed.format(5), placed.format(9)) + BUILD
    scene = fc.load(write("a.3mf", threemf(body, parts=parts)))
    assert scene.matrices[:, 0, 3].tolist() == [5]
    assert "(hole)" in scene.warnings[0]


def test_cura_modifier_meshes(write, threemf):
    setting = '<metadatagroup><metadata name="cura:infill_mesh">{}</metadata></metadatagroup><mesh>'
    body = "".join(
        mesh(f'id="{number}" name="{value}"').replace("<mesh>", setting.format(value))
        for number, value in ((2, True), (3, False))
    )
    body += assembly(1, 'objectid="2"', 'objectid="3"') + BUILD
    scene = fc.load(write("a.3mf", threemf(body)))
    assert (scene.names, scene.warnings) == (["False"], ["Not drawn: modifier volumes (True)."])


def test_damaged_slicer_settings_do_not_keep_the_model_from_opening(write, threemf):
    package = threemf(mesh() + BUILD, parts={"Metadata/model_settings.config": b"<config"})
    assert "slicer settings" in fc.load(write("a.3mf", package)).warnings[0]


def test_a_texture(write, threemf, image):
    resources = (
        '<m:texture2d id="4" path="/3D/skin.png" tilestyleu="mirror"/>'
        '<m:texture2dgroup id="5" texid="4"><m:tex2coord u="0" v="0"/><m:tex2coord u="1" v="1"/>'
        "</m:texture2dgroup>"
    )
    body = resources + mesh(triangle='pid="5" p1="0" p2="1" p3="0"') + BUILD
    (part,) = fc.load(write("a.3mf", threemf(body, parts={"3D/skin.png": image()}))).meshes[0].parts
    assert part.material.texture.wrap == ("mirror", "repeat")
    assert_array_equal(part.uvs, [(0, 1), (1, 0), (0, 1)])
    assert "3d/skin.png" in fc.load(write("b.3mf", threemf(body))).warnings[0]


DOUBLINGS = "".join(assembly(n, *[f'objectid="{n + 1}"'] * 2) for n in range(1, 40))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (BUILD, "object 1 is placed, but"),
        (assembly(1, 'objectid="1"') + BUILD, "cycle"),
        (DOUBLINGS + mesh('id="40"') + BUILD, "objects is past the limit"),
        (mesh().replace('v3="2"', 'v3="3"') + BUILD, "index 3 is out of range"),
        (mesh().replace('x="1"', 'x="nan"') + BUILD, "NaN"),
        (mesh().replace('x="1"', 'x="1,5"') + BUILD, "line 1.*'1,5'"),
        (mesh().replace('x="1"', "") + BUILD, "attribute 'x' is missing"),
        (mesh() + BUILD.replace("/>", ' transform="1 0 0"/>'), "12 numbers"),
        (mesh()[:-5], "not XML"),
        (b'<!DOCTYPE a [<!ENTITY b "c">]><model/>', "document type"),
        (b'<model xmlns:s="urn:slices" requiredextensions="s"/>', "extension urn:slices"),
        (b" " * (17 << 20), "past the limit of 200 times"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_refusals(write, refused, threemf, body, cause):
    refused(write("a.3mf", threemf(body)), cause)


def test_a_truncated_archive(write, refused, threemf):
    refused(write("a.3mf", threemf(mesh() + BUILD)[:-30]), "truncated")
