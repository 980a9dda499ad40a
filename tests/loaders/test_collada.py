"""COLLADA."""

import tracemalloc

import numpy as np
import pytest
from loaders.writers import DAE_SHAPE, collada

import frustumcull as fc

NODE = f"<node>{DAE_SHAPE}</node>"


def material_of(scene):
    return scene.meshes[0].parts[0].material


def test_as_sketchup_writes_it(write, soup):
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
def test_colour_and_opacity(write, stated, opacity):
    effect = f"""<technique><lambert><diffuse><color>1 0 0 1</color></diffuse>
    <transparent><color>1 1 1 1</color></transparent>
    <transparency><float>{stated}</float></transparency></lambert></technique>"""
    scene = fc.load(write("a.dae", collada(f"<node>{DAE_SHAPE}</node>", effect=effect)))
    assert material_of(scene).color == (1, 0, 0, opacity)


def test_texture(write, image):
    write("my art/b.png", image())
    library = '<image id="i"><init_from>my%20art/b.png</init_from></image>'
    text = collada(
        f"<node>{DAE_SHAPE}</node>",
        effect='<technique><phong><diffuse><texture texture="i"/></diffuse></phong></technique>',
        libraries=f"<library_images>{library}</library_images>",
    )
    assert material_of(fc.load(write("a.dae", text))).texture.pixels.shape == (1, 2, 4)


def test_a_file_with_no_mesh_gets_no_stand_in(write):
    scene = fc.load(
        write("a.dae", collada("<node><node><translate>1 0 0</translate></node></node>"))
    )
    assert (len(scene), scene.warnings) == (0, ["Not drawn: files with no triangles (a.dae)."])


def shaped(points, primitives):
    """A file whose one mesh has only those primitives, over those (x, y) points."""
    text = collada(NODE, mesh=primitives.replace(">", '><input semantic="VERTEX" source="#v"/>', 1))
    numbers = " ".join(f"{x} {y} 0" for x, y in points)
    return text.replace("0.0 0.0 0.0 1.0 0.0 0.0 0.0 2.0 0.0", numbers).replace(
        "<p>0 1 2</p>", "", 1
    )


SQUARES = [(0, 0), (4, 0), (4, 4), (0, 4), (1, 1), (2, 1), (2, 2), (1, 2)]


@pytest.mark.parametrize(
    ("primitive", "count", "area"),
    [
        ("<polygons><ph><p>0 1 2 3</p><h>7 6 5 4</h></ph><p>4 5 6</p></polygons>", 9, 15.5),
        ("<polylist><vcount>5 2</vcount><p>0 1 6 2 3 0 1</p></polylist>", 3, 12),
        ("<tristrips><p>0 1 3 2</p><p>4 5 7</p></tristrips>", 3, 16.5),
        ("<trifans><p>0 1 2 3</p></trifans>", 2, 16),
    ],
)
def test_every_kind_of_primitive_keeps_its_area_and_winding(write, soup, primitive, count, area):
    a, b, c = soup(fc.load(write("a.dae", shaped(SQUARES, primitive)))).swapaxes(0, 1)
    areas = np.cross(b - a, c - a)[:, 2] / 2
    assert (len(areas), areas.sum()) == (count, area) and areas.min() >= 0


def test_faces_that_are_back_to_back_each_show_from_their_own_side(write):
    back = '<triangles material="back"><input semantic="VERTEX" source="#v"/><p>{}</p></triangles>'
    front = '<polylist material="m"><vcount>4</vcount><p>0 1 2 3</p></polylist>'

    def sides(indices):
        scene = fc.load(write("a.dae", shaped(SQUARES, front + back.format(indices))))
        return [part.material.double_sided for part in scene.meshes[0].parts]

    assert sides("3 2 1 3 1 0") == [False, False] and sides("6 5 4") == [True, True]


def test_survey_coordinates_and_decimal_commas(write, soup):
    text = collada(f"<node><translate>5800000,25 0 0,5</translate>{DAE_SHAPE}</node>")
    assert soup(fc.load(write("a.dae", text)))[0, 1].tolist() == [5800001.25, 0, 0.5]


def test_a_constant_shader_shows_its_emissive_texture_unlit(write, image):
    effect = """<newparam sid="s"><surface><init_from>i</init_from></surface></newparam>
    <newparam sid="t"><sampler2D><source>s</source><wrap_s>CLAMP</wrap_s></sampler2D></newparam>
    <technique><constant><emission><texture texture="t"/></emission></constant></technique>"""
    library = f'<library_images><image id="i"><data>{image().hex()}</data></image></library_images>'
    material = material_of(fc.load(write("a.dae", collada(NODE, effect=effect, libraries=library))))
    assert material.unlit and material.color == (1, 1, 1, 1)
    assert material.texture.wrap == ("clamp", "repeat")


def test_a_skin_is_placed_by_its_joint_and_not_by_its_node(write, soup):
    shifted = "1 0 0 {} 0 1 0 0 0 0 1 0 0 0 0 1".format
    skin = f"""<library_controllers><controller id="c"><skin source="#shape">
    <bind_shape_matrix>{shifted(5)}</bind_shape_matrix>
    <source id="j"><Name_array>hip</Name_array></source>
    <source id="m"><float_array>{shifted(-2)}</float_array></source>
    <joints><input semantic="JOINT" source="#j"/><input semantic="INV_BIND_MATRIX" source="#m"/>
    </joints></skin></controller></library_controllers>"""
    nodes = f"""<node><matrix>{shifted(5)}</matrix><instance_controller url="#c">
    <skeleton>#root</skeleton></instance_controller></node>
    <node id="root" sid="hip"><matrix>{shifted(2)}</matrix></node>"""
    assert soup(fc.load(write("a.dae", collada(nodes, libraries=skin))))[0, 0, 0] == 5


def test_what_is_hidden_or_elsewhere_is_named(write):
    hidden = "<extra><technique><visibility>0</visibility></technique></extra>"
    nodes = f'<node name="trigger">{DAE_SHAPE}{hidden}</node>'
    nodes += '<node><instance_node url="b.dae#x"/></node>'
    scene = fc.load(write("a.dae", collada(NODE + nodes)))
    assert len(scene) == 1
    assert scene.warnings == [
        "Not drawn: hidden objects (trigger); parts in other files (b.dae#x)."
    ]


def test_instances_that_loop_or_multiply_without_end_are_refused(write, refused):
    def chain(last):
        node = (
            '<node id="n{}"><instance_node url="#n{next}"/><instance_node url="#n{next}"/></node>'
        )
        nodes = (
            "".join(node.format(n, next=n + 1) for n in range(40)) + f'<node id="n40">{last}</node>'
        )
        return collada(
            '<node><instance_node url="#n0"/></node>',
            libraries=f"<library_nodes>{nodes}</library_nodes>",
        )

    refused(write("a.dae", chain(DAE_SHAPE)), "nodes is past the limit")
    refused(write("a.dae", chain('<instance_node url="#n0"/>')), "cycle")


def test_a_url_may_be_percent_encoded(write):
    text = collada(NODE).replace('id="shape"', 'id="my shape"').replace("#shape", "#my%20shape")
    assert fc.load(write("a.dae", text)).triangle_count == 1


def test_many_sources_in_one_array_take_no_memory_each(write):
    array = f'<float_array id="all">{"0 0 0 1 0 0 0 1 0 " * 10_000}</float_array>'
    piece = """<source id="s{0}"><technique_common><accessor source="#all" count="3" offset="{0}"
    stride="3"/></technique_common></source>
    <triangles><input semantic="POSITION" source="#s{0}"/><p>0 1 2</p></triangles>"""
    pieces = "".join(piece.format(9 * n) for n in range(100))
    path = write("a.dae", collada(NODE, libraries=array, mesh=pieces))
    fc.load(write("warm.dae", collada(NODE)))
    tracemalloc.start()
    count, (_, peak) = fc.load(path).triangle_count, tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 101 and peak < 20e6
