import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import frustumcull as fc

VERTICES = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"
FACE = "f 1 2 3\n"
MAPPED = "mtllib a.mtl\n" + VERTICES + "vt 0 0\nvt 1 0\nvt 0 1\nusemtl m\nf 1/1 2/2 3/3\n"
TRIANGLE = [[(0, 0, 0), (1, 0, 0), (0, 1, 0)]]


@pytest.fixture
def part(write):
    """The only part of an OBJ that has material `m`, defined by those statements."""

    def part(statements, obj=MAPPED):
        write("a.mtl", f"newmtl m\n{statements}\n")
        return fc.load(write("a.obj", obj)).meshes[0].parts[0]

    return part


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + VERTICES + FACE,
        (VERTICES + FACE).replace("\n", "\r\n") + "\x1a",
        (VERTICES + FACE).replace("\n", "\r"),
        (VERTICES + FACE).replace(" ", "\t \xa0").replace("\n", " # note\n\n  "),
        (VERTICES + FACE).upper().strip(),
        b"# caf\xe9 in C:\\models\\\n" + (VERTICES + FACE).encode(),
        VERTICES + "f 1 \\\r\n 2 3",
        VERTICES + "f -3 -2 -1\nv 9 9 9\n",
        FACE + VERTICES,
        VERTICES + "vn -nan(ind) 1.#QNAN0 nan\nf 1//1 2//1 3//1\n",
        VERTICES + "f 1/1/1 2/2/2 3/3/3\n",
        VERTICES + "vt 0\nvn 0 0 1\nf 1//1 2/1 3/1/\n",
        "v -0 .0 0. 1\nv +1E0 0 0\nv 0 10e-1 0\n" + FACE,
    ],
)
def test_ways_of_writing_one_triangle(write, soup, text):
    scene = fc.load(write("a.obj", text))
    assert_array_equal(soup(scene), TRIANGLE)
    assert scene.warnings == []
    assert scene.meshes[0].parts[0].material.double_sided


def test_objects_and_groups(write):
    body = "F g a\nF g b\nF g a\nF o Café\ng mesh\nF o car\ng door\nF g empty\ng wheel\nF "
    scene = fc.load(write("file.obj", VERTICES + body.replace("F ", FACE)))
    names = [scene.name_of(index) for index in range(len(scene))]
    assert names == ["file", "a", "b", "Café", "door", "wheel"]
    assert scene.mesh_triangles.tolist() == [1, 2, 1, 1, 1, 1]


def test_double_precision_far_from_the_origin(write):
    scene = fc.load(write("a.obj", "v 5000000.001 0 0\nv 5000000.002 0 0\nv 5e6 1 0\n" + FACE))
    assert scene.extent()[1][0] == 5000000.002


@pytest.mark.parametrize("color", ["1 0.2 0", "255 51 0"])
def test_vertex_colours_are_srgb(write, color):
    scene = fc.load(write("a.obj", VERTICES.replace("\n", f" {color}\n", 2) + FACE))
    colors = scene.meshes[0].parts[0].colors
    assert_allclose(colors[1:], [(1, 0.0331, 0, 1), (1, 1, 1, 1)], atol=1e-4)


def test_faces_with_and_without_normals(write):
    scene = fc.load(write("a.obj", VERTICES + "vn 0 3 4\nf 1//1 2//1 3//1\n" + FACE))
    flat, smooth = scene.meshes[0].parts
    assert flat.normals is None
    assert_allclose(smooth.normals, [(0, 0.6, 0.8)] * 3)


def test_materials_split_an_object_into_parts(write):
    write("my lib.mtl", "newmtl Mat #1\nKd 1 0.2 0\nd 0.5\nnewmtl Mat #2 # glass\nKd 1\nTr 0.75\n")
    uses = f"usemtl Mat #1\n{FACE}usemtl Mat #2\n{FACE}usemtl Mat #1\n{FACE}"
    (mesh,) = fc.load(write("a.obj", f"mtllib My Lib.mtl\n{VERTICES}{uses}")).meshes
    colors = [part.material.color for part in mesh.parts]
    assert_allclose(colors, [(1, 0.0331, 0, 0.5), (1, 1, 1, 0.25)], atol=1e-4)
    assert [(len(p.triangles), p.material.alpha) for p in mesh.parts] == [
        (2, "blend"),
        (1, "blend"),
    ]


@pytest.mark.parametrize(
    "reference",
    [
        "textures/old wood.png",
        ".\\Textures\\OLD WOOD.PNG",
        '"textures/old wood.png"',
        "C:\\Users\\someone\\old wood.png",
        "-bm 0.5 -blendu off textures/old wood.png",
    ],
)
def test_texture_paths(write, image, part, reference):
    write("textures/old wood.png", image())
    read = part(f"Kd 0 0 0\nmap_Kd {reference}")
    assert read.material.texture.pixels.shape == (1, 2, 4)
    assert read.material.color == (1, 1, 1, 1)
    assert_array_equal(read.uvs, [(0, 1), (1, 1), (0, 0)])


def test_texture_options(write, image, part):
    write("1.tga", image(kind="TGA"))
    read = part("map_Kd -s 2 3 1 -o 0.5 -clamp on 1.tga")
    assert read.material.texture.wrap == ("clamp", "clamp")
    assert_array_equal(read.uvs, [(0.5, 1), (2.5, 1), (0.5, -2)])


@pytest.mark.parametrize(("grey", "alpha"), [(0, "mask"), (128, "blend")])
def test_an_opacity_map(write, image, part, grey, alpha):
    write("color.png", image())
    write("cover.png", image([[grey, 255]]))
    material = part("map_Kd color.png\nmap_d cover.png").material
    assert material.texture.pixels.tolist() == [[[255, 0, 0, grey], [0, 0, 255, 255]]]
    assert material.alpha == alpha


@pytest.mark.parametrize(
    ("library", "more", "named"),
    [
        (None, "", "material libraries (a.mtl)"),
        ("newmtl other", "", "undefined materials (m)"),
        ("newmtl m\nmap_Kd gone.png", "", "missing textures (gone.png)"),
        ("newmtl m\nKd 0,5 0,5 0,5", "", "kd 0,5"),
        ("newmtl m", "l 1 2\np 1\n", "points (a.obj); lines (a.obj)"),
    ],
)
def test_the_rest_opens(write, library, more, named):
    if library:
        write("a.mtl", library)
    scene = fc.load(write("a.obj", MAPPED + more))
    (warning,) = scene.warnings
    assert named in warning
    assert scene.triangle_count == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (VERTICES + "f 1 2 4\n", "line 4, 'f 1 2 4': an index is out of range"),
        (VERTICES + "f 0 1 2\n", "counted from 1"),
        (VERTICES + "f -4 1 2\n", "out of range"),
        (VERTICES + f"f 1 2 {10**30}\n", "out of range"),
        (VERTICES + "vt 0 0\nf 1/2 2/1 3/1\n", '1 "vt" lines'),
        (VERTICES + "f 1 2 x\n", "'x' is not a whole number"),
        (VERTICES + "f 1 2", "truncated"),
        (VERTICES + "v 1 2", "line 4.*needs x, y and z"),
        (VERTICES + "v 0 nan 0\n" + FACE, "line 4.*NaN"),
        (VERTICES + "v 0 0 -1.#IND00\n" + FACE, "line 4.*NaN"),
        ("v 0,5 1,5 2\n", "line 1.*decimal point"),
        ("<html>Not found</html>", "not a Wavefront OBJ"),
        ((VERTICES + FACE).encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_refusals(write, refused, text, cause):
    refused(write("a.obj", text), cause)


def test_a_file_of_many_blocks(write, soup):
    points = np.random.default_rng(0).integers(0, 1000, (20_000, 3, 3))
    face = "v {} {} {}\n" * 3 + "f -3 -2 -1\n"
    text = "".join(face.format(*row) for row in points.reshape(-1, 9).tolist())
    assert_array_equal(soup(fc.load(write("a.obj", text))), points)
