import numpy as np
import pytest
from loaders.writers import COPIES, Ifc

import frustumcull as fc
from frustumcull.scene.search import find_object

pytestmark = pytest.mark.usefixtures("ifc", "one_child")


def test_axes_units_and_far_coordinates(write):
    model = Ifc(prefix=".MILLI.")
    model.element("WALL", "a", (5e8 + 1, 6e9, 0))
    path = write("a.ifc", model.text().replace("1.,2.", "1000.,2000.").replace("3.)", "3000.)"))
    low, high = fc.load(path).extent()
    assert np.allclose(high - low, (1, 3, 2), atol=1e-6)
    assert low[0] == pytest.approx(5e5 + 0.0015 - 0.5, abs=1e-6)
    assert np.allclose(np.ptp(fc.load(path, up="y").extent(), axis=0), (1, 2, 3))


def test_names_and_global_ids(write):
    model = Ifc()
    model.element("WALL", r"K\X2\00FC\X0\che", guid="2O2Fr$t4X7Zf8NOew3FNr2")
    model.element("SLAB", "", guid="2O2Fr$t4X7Zf8NOew3FNR2")
    scene = fc.load(write("a.ifc", model.text()))
    assert scene.names == ["IfcWall Küche", "IfcSlab"]
    assert [find_object(scene, f"2O2Fr$t4X7Zf8NOew3FN{end}") for end in ("r2", "R2")] == [0, 1]
    assert scene.parents_of(0)[0] == "IfcBuildingStorey Ground floor"


def test_only_solid_bodies_are_drawn_and_openings_cut_them(write):
    model = Ifc()
    shapes = [model.shape(model.box(), name) for name in ("Clearance", "Body")]
    wall = model.element("WALL", "a", shapes=",".join(shapes))
    hole = model.element("OPENINGELEMENT", "hole", (0, 0, 2))
    model.add("RELVOIDSELEMENT", model.guid(), "$,$,$", wall, hole)
    model.element("SPACE", "room")
    model.element("BEAM", "broken", shapes=model.shape("#9999"))
    scene = fc.load(write("a.ifc", model.text()))
    assert (scene.names, scene.extent()[1][1]) == (["IfcWall a"], pytest.approx(2))
    assert "spaces and openings (IfcOpeningElement, IfcSpace)" in scene.warnings[0]
    assert "no triangles (IfcBeam broken)" in scene.warnings[0]


def test_glass_is_transparent_however_it_is_stated(write):
    model = Ifc()
    styles = [("Tinted", "0.5"), ("Clear", "1."), ("Glass, clear", "$"), ("Glass wool", "0.")]
    for style in styles:
        model.element("PLATE", "a", shapes=model.shape(model.box(*style)))
    pane, glass = model.element("PLATE", "a"), model.add("MATERIAL", "'Glazing',$,$")
    model.add("RELASSOCIATESMATERIAL", model.guid(), f"$,$,$,({pane})", glass)
    scene = fc.load(write("a.ifc", model.text()))
    colors = [scene.meshes[mesh].parts[0].material.color for mesh in scene.mesh_ids]
    assert [color[3] for color in colors] == [0.5, 0.2, 0.2, 1, 0.2]
    assert colors[0][:3] == (1, 0, 0)


def test_mapped_items_share_a_mesh_wherever_they_are_mapped_to(write, soup):
    model = Ifc()
    for target in [(), ((10, 0, 0),), ((20, 0, 0), 2.0)]:
        model.element("COLUMN", "a", (0, 0, 1), model.mapped(*target))
    scene = fc.load(write("a.ifc", model.text()))
    assert np.allclose(
        soup(scene).reshape(3, -1, 3).max(axis=1), [(1, 4, 0), (11, 4, 0), (22, 7, 0)]
    )
    assert len(scene.meshes) == 1


def test_a_mirrored_target_in_millimetres_is_where_the_library_would_put_it(write, soup):
    model = Ifc(prefix=".MILLI.")
    axes = [model.add("DIRECTION", axis) for axis in ("(0.,1.,0.)", "(1.,0.,0.)")]
    target = model.add("CARTESIANTRANSFORMATIONOPERATOR3D", *axes, model.point(5, 6, 7), "1.,$")
    # A shape with no name is left for the library to place.
    for name in ("Body", ""):
        item = model.add("MAPPEDITEM", model.map, target)
        model.element("COLUMN", "a", (0, 9, 1), model.shape(item, name, "MappedRepresentation"))
    ours, theirs = soup(fc.load(write("a.ifc", model.text()))).reshape(2, -1, 3)
    assert np.allclose([ours.min(0), ours.max(0)], [theirs.min(0), theirs.max(0)])


@pytest.mark.parametrize("inner", ["Facetation", "Box", ""])
def test_a_mapped_item_keeps_its_place_whatever_its_representation_is_called(write, inner):
    model = Ifc()
    model.map = model.add("REPRESENTATIONMAP", model.origin, model.shape(model.box(), inner))
    for x in (10, 20):
        model.element("COLUMN", "a", shapes=model.mapped((x, 0, 0)))
    scene = fc.load(write("a.ifc", model.text()))
    assert np.allclose(np.array(scene.extent())[:, 0], (10, 21))
    assert (len(scene), len(scene.meshes), scene.warnings) == (2, 1, [])


def test_an_element_has_one_body_and_falls_back_to_the_next(write):
    model = Ifc()

    def shape(name):
        return model.shape(model.box(name), name)

    for shapes in [
        (shape("Reference"), shape("Body"), shape("Facetation")),
        (shape("Reference"), shape("Body-FallBack"), model.shape("#9999")),
        (shape("Box"), shape("Mesh")),
        (shape("Body"), shape("Body")),
    ]:
        model.element("WALL", "a", shapes=",".join(shapes))
    scene = fc.load(write("a.ifc", model.text()))
    drawn = [scene.meshes[mesh].parts[0].material.name for mesh in scene.mesh_ids]
    assert drawn == ["Body", "Body-FallBack", "Mesh", "Body", "Body"]
    assert "second representations of elements (Facetation, Reference)" in scene.warnings[0]


def squares(model, kind, indices, opacity="$"):
    """Three unit squares along X, with a colour map of red and blue."""
    corners = str(tuple((float(x), y, 0.0) for x in range(4) for y in (0.0, 1.0)))
    points = model.add("CARTESIANPOINTLIST3D", corners)
    quads = [(i, i + 2, i + 3, i + 1) for i in (1, 3, 5)]
    if kind == "polygons":
        faces = ",".join(model.add("INDEXEDPOLYGONALFACE", str(quad)) for quad in quads)
        item = model.add("POLYGONALFACESET", points, f"$,({faces}),$")
    else:
        triangles = np.array(quads)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
        faces = str(tuple(map(tuple, (9 - triangles).tolist())))
        item = model.add("TRIANGULATEDFACESET", points, "$,$", faces, "(8,7,6,5,4,3,2,1)")
        indices = np.repeat(indices, 2).tolist()
    palette = model.add("COLOURRGBLIST", "((1.,0.,0.),(0.,0.,1.))")
    model.add("INDEXEDCOLOURMAP", item, opacity, palette, f"({','.join(map(str, indices))})")
    return item


@pytest.mark.parametrize("kind", ["triangles", "polygons"])
def test_a_colour_map_colours_each_face_of_a_mapped_item(write, kind):
    model = Ifc()
    inner = model.shape(squares(model, kind, [2, 1, 2], "0.5"), kind="Tessellation")
    model.map = model.add("REPRESENTATIONMAP", model.origin, inner)
    for x in (0, 10):
        model.element("SLAB", "a", shapes=model.mapped((x, 0, 0)))
    scene = fc.load(write("a.ifc", model.text()))
    ((part,),) = (mesh.parts for mesh in scene.meshes)
    square = part.positions[part.triangles].mean(axis=1)[:, 0].astype(int)
    assert sorted(square) == [0, 0, 1, 1, 2, 2]
    assert (np.array([2, 0, 2])[square] == part.colors[part.triangles, :3].argmax(axis=2).T).all()
    assert (len(scene), part.material.color[3], scene.warnings) == (2, 0.5, [])


def test_a_colour_map_keeps_the_glass_of_a_style_and_the_faces_that_it_omits(write):
    model = Ifc()
    pane = squares(model, "triangles", [2, 2, 2], "1.")
    shading = model.add("SURFACESTYLESHADING", model.add("COLOURRGB", "$,0.,1.,0."), "0.5")
    model.add("STYLEDITEM", pane, f"({model.add('SURFACESTYLE', f'$,.BOTH.,({shading})')}),$")
    for item in (pane, squares(model, "polygons", [1, 7])):
        model.element("SLAB", "a", shapes=model.shape(item, kind="Tessellation"))
    glass, partly = fc.load(write("a.ifc", model.text())).meshes
    assert [part.material.color for part in glass.parts] == [(0, 0, 1, 0.5)]
    red = {part.material.color == (1, 0, 0, 1): len(part.triangles) for part in partly.parts}
    assert red == {True: 2, False: 4}


def test_a_face_set_that_is_cut_stays_whole_and_takes_its_commonest_colour(write):
    model = Ifc()
    body = model.shape(squares(model, "polygons", [1, 2, 2]), kind="Tessellation")
    slab, hole = (
        model.element("SLAB", "a", shapes=body),
        model.element("OPENINGELEMENT", "", (9, 0, 0)),
    )
    model.add("RELVOIDSELEMENT", model.guid(), "$,$,$", slab, hole)
    scene = fc.load(write("a.ifc", model.text()))
    assert [part.material.color for part in scene.meshes[0].parts] == [(0, 0, 1, 1)]
    assert "colours by face on solids that are cut" in scene.warnings[0]


@pytest.fixture
def site(write):
    """A file with a box of 1 by 2 by 3 metres, and the fields of its IfcMapConversion."""

    def site(name, conversion, prefix="$", map_prefix="$", epsg=25832):
        model = Ifc(prefix)
        unit = model.add("SIUNIT", "*,.LENGTHUNIT.", map_prefix, ".METRE.") if map_prefix else "$"
        crs = model.add("PROJECTEDCRS", f"'EPSG:{epsg}',$,$,$,$,$", unit)
        model.add("MAPCONVERSION", model.context, crs, conversion)
        model.element("WALL", "a")
        text = model.text()
        if prefix != "$":
            text = text.replace("1.,2.", "1000.,2000.").replace("3.)", "3000.)")
            text = text.replace("(0.5, 1.0)", "(500.,1000.)")
        return write(name, text)

    return site


@pytest.mark.parametrize(
    ("conversion", "units", "scale"),
    [
        ("500000.001,5800030.,7.,-1.,0.,$", (), 1),
        ("500000.001,5800030.,7.,-2.,0.,2.", (), 2),
        ("500000.001,5800030.,7.,-1.,0.,0.001", (".MILLI.",), 1),
        ("500000.001,5800030.,7.,-1.,0.,1.", (".MILLI.",), 1),
        ("500000.001,5800030.,7.,-1.,0.,0.001", (".MILLI.", None), 1),
        ("500000001.,5800030000.,7000.,-1.,0.,$", (".MILLI.", None), 1),
        ("500000001.,5800030000.,7000.,-1.,0.,1000.", ("$", ".MILLI."), 1),
    ],
)
def test_files_meet_in_the_coordinates_of_the_first(site, soup, conversion, units, scale):
    # The first file's X points north, and the second's west.
    files = [site("a.ifc", "500000.,5800000.,0.,0.,1.,1."), site("b.ifc", conversion, *units)]
    first, second = soup(fc.load(files, up="y")).reshape(2, -1, 3)
    assert np.allclose([first.min(0), first.max(0)], [(0, 0, 0), (1, 2, 3)])
    expected = np.array([(-2, 0, 0), (0, 1, 3)]) * scale + (30, -0.001, 7)
    assert np.allclose([second.min(0), second.max(0)], expected, rtol=0, atol=1e-6)
    assert np.allclose(fc.load(files[1], up="y").extent(), [(0, 0, 0), (1, 2, 3)])


def test_ifc2x3_gives_its_map_conversion_as_properties(write, site):
    model = Ifc()
    values = [("Eastings", 30.0), ("Northings", 40.0)]
    rows = [model.add("PROPERTYSINGLEVALUE", f"'{k}',$,IFCLENGTHMEASURE({v}),$") for k, v in values]
    pset = model.add("PROPERTYSET", model.guid(), f"$,'ePSet_MapConversion',$,({','.join(rows)})")
    project = next(line.partition("=")[0] for line in model.lines if "IFCPROJECT" in line)
    model.add("RELDEFINESBYPROPERTIES", model.guid(), f"$,$,$,({project})", pset)
    model.element("COLUMN", "a")
    old = write("b.ifc", model.text().replace("'IFC4'", "'IFC2X3'"))
    scene = fc.load([site("a.ifc", "10.,10.,0.,$,$,$"), old], up="y")
    assert np.allclose(scene.centers[1] - scene.centers[0], (20, 30, 0))


def test_a_file_on_another_map_keeps_its_coordinates(site):
    scene = fc.load([site("a.ifc", "5.,0.,0.,$,$,$"), site("b.ifc", "9.,0.,0.,$,$,$", epsg=2056)])
    assert np.array_equal(*scene.matrices)
    assert "b.ifc keeps its own coordinates, since its map is EPSG:2056" in scene.warnings[0]


def test_a_byte_order_mark_any_line_ending_and_a_long_signature(write):
    text = COPIES[".ifc"](2).decode().replace("n1", "Küche 模型")
    for variant in ("\ufeff" + text, text.replace("\n", "\r"), f"{text}/*{'A' * 9000}*/"):
        scene = fc.load(path := write("a.ifc", variant))
        assert (scene.names[1], scene.files) == ("IfcColumn Küche 模型", [path])


def test_another_schema_is_named_and_not_called_damaged(write, refused):
    text = COPIES[".ifc"](1).replace(b"'IFC4'", b"'IFC2X2_FINAL'")
    refused(write("a.ifc", text), "^its schema, IFC2X2_FINAL, is not read; export it as")


def test_progress(write):
    reports = []
    fc.load(write("a.ifc", COPIES[".ifc"](3)), progress=lambda *counts: reports.append(counts))
    assert reports[-1] == (3, 3)
