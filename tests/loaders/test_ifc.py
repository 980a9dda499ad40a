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


def test_progress(write):
    reports = []
    fc.load(write("a.ifc", COPIES[".ifc"](3)), progress=lambda *counts: reports.append(counts))
    assert reports[-1] == (3, 3)
