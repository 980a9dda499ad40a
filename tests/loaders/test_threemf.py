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
    scene = fc.load(write("a.3MF", package))
    assert [scene.name_of(index) for index in range(3)] == ["bolt 0", "nut", "bolt 2"]
    assert_array_equal(scene.matrices[:, :, 3], [(0, 5, 7), (0, 0, 7), (0, 0, 0)])
    assert len(scene.meshes) == 2


@pytest.mark.parametrize(
    ("resource", "on_object", "on_triangle"),
    [
        ('<basematerials id="5"><base displaycolor="#FF330080"/></basematerials>', 'pid="5"', ""),
        (
            '<m:colorgroup id="5"><m:color color="#000000"/><m:color color="#ff330080"/>'
            "</m:colorgroup>",
            "",
            'pid="5" p1="1"',
        ),
    ],
)
def test_colours(write, threemf, resource, on_object, on_triangle):
    body = resource + mesh(f'id="1" {on_object}', on_triangle) + BUILD
    (part,) = fc.load(write("a.3mf", threemf(body))).meshes[0].parts
    assert_allclose(part.colors, [(1, 0.0331, 0, 0.502)] * 3, atol=1e-4)
    assert part.material.alpha == "blend"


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
