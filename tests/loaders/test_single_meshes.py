"""STL, PLY and OFF: the formats whose file is one object."""

import struct
from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import frustumcull as fc

POINTS = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)])
HALVES = POINTS[[(0, 1, 2), (0, 2, 3)]]
ROWS = "0 0 0\n1 0 0\n1 1 0\n0 1 0\n"
XYZ = "element vertex 4\nproperty float x\nproperty float y\nproperty float z\n"
RGB = "property uchar red\nproperty uchar green\nproperty uchar blue\n"
FACE = "element face 1\nproperty list uchar int vertex_indices\n"
ORANGE = (1, 0.0331, 0, 1)


def solid(triangle):
    vertices = "".join(f"    vertex {x} {y} {z}\n" for x, y, z in triangle)
    facet = f"facet normal nan nan nan\n  outer loop\n{vertices}  endloop\nendfacet\n"
    return f"solid vertex\n{facet}endsolid vertex\n"


def binary_stl(header=b"", count=2, triangles=HALVES):
    facets = (struct.pack("<12fH", 0, 0, 0, *triangle.ravel(), 0) for triangle in triangles)
    return header.ljust(80) + struct.pack("<I", count) + b"".join(facets)


def ply(header=XYZ + FACE, body=ROWS + "4 0 1 2 3\n", encoding="ascii"):
    head = f"ply\nformat {encoding} 1.0\ncomment é end_header\n{header}end_header\n"
    return head + body if isinstance(body, str) else head.encode() + body


def binary_ply(order, faces):
    body = POINTS.astype(f"{order}f4").tobytes()
    body += b"".join(struct.pack(f"{order}hB{len(f)}iB", 7, len(f), *f, 9) for f in faces)
    header = (
        f"{XYZ}element face {len(faces)}\nproperty short before\n"
        "property list uint8 int32 vertex_index\nproperty uchar after\n"
    )
    return ply(header, body, "binary_little_endian" if order == "<" else "binary_big_endian")


def only_part(path):
    return fc.load(path).meshes[0].parts[0]


TEXT_STL = solid(HALVES[0]) + solid(HALVES[1])
OFF = f"OFF\n4 1 0\n{ROWS}4 0 1 2 3\n"
STRIPS = "element tristrips 1\nproperty list int int vertex_indices\n"
SQUARES = {
    "text.stl": TEXT_STL,
    "windows.STL": "\ufeff" + TEXT_STL.upper().replace("\n", "\r\n"),
    "binary.stl": binary_stl(),
    "says solid.stl": binary_stl(b"solid made by CAD\n"),
    "uncounted.stl": binary_stl(count=0),
    "streamed.stl": binary_stl(b"solid", count=0xFFFFFFFF),
    "joined.stl": TEXT_STL.replace("solid ", "solid").replace("vertex ", "vertex+"),
    "spaced.stl": TEXT_STL.replace("end", "end "),
    "text.ply": ply(),
    "windows.PLY": "\ufeff" + ply().replace("\n", " \r\n\r\n"),
    "little.ply": binary_ply("<", [(0, 1, 2), (0, 2, 3)]),
    "big.ply": binary_ply(">", [(0, 1, 2, 3)]),
    "faces first.ply": ply(FACE + XYZ, "4 0 1 2 3\n" + ROWS),
    "strips.ply": ply(XYZ + STRIPS, ROWS + "7 0 1 2 -1 0 2 3"),
    "plain.off": OFF,
    "face over lines.off": OFF.replace("4 0 1 2 3", "4\n0 1\n2 3"),
    "a number a line.off": "OFF 4 1 -1\n" + f"{ROWS}4 0 1 2 3".replace(" ", "\n"),
    "one line.off": "OFF 4 2 0\n" + f"{ROWS}3 0 1 2 3 0 2 3".replace("\n", " "),
    "unused nan.off": f"OFF\n5 1 0\n{ROWS}nan 0 inf\n4 0 1 2 3\n",
    "unused nan.ply": ply(XYZ.replace("4", "5") + FACE, ROWS + "nan nan nan\n4 0 1 2 3\n"),
    "glued.off": OFF.replace("OFF\n", "OFF"),
    "bare.OFF": OFF.replace("OFF\n", "# a square\n").replace("\n", " # note\r\n\r\n"),
}


@pytest.mark.parametrize("name", SQUARES)
def test_ways_of_storing_a_square(write, soup, name):
    scene = fc.load(write(name, SQUARES[name]))
    assert_array_equal(soup(scene), HALVES)
    (part,) = scene.meshes[0].parts
    assert (len(part.positions), part.normals, part.material.double_sided) == (4, None, True)
    assert (len(scene), scene.name_of(0), scene.warnings) == (1, name[:-4], [])


@pytest.mark.parametrize("order", "<>")
def test_ply_faces_of_mixed_sizes(write, soup, order):
    path = write("a.ply", binary_ply(order, [(0, 1, 2), (0, 1, 2, 3), (0, 2, 3)]))
    assert_array_equal(soup(fc.load(path)), HALVES[[0, 0, 1, 1]])


def test_a_ply_strip_keeps_its_winding(write, soup):
    path = write("a.ply", ply(XYZ + STRIPS, ROWS + "4 1 2 0 3"))
    assert_array_equal(soup(fc.load(path)), POINTS[[(1, 2, 0), (0, 2, 3)]])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("vertex.ply", ply(XYZ + RGB + FACE, ROWS.replace("\n", " 255 51 0\n") + "3 0 1 2")),
        ("face.ply", ply(XYZ + FACE + RGB, ROWS + "3 0 1 2 255 51 0")),
        ("vertex.off", "COFF 4 1 0\n" + ROWS.replace("\n", " 1 0.2 0 1\n") + "3 0 1 2"),
        ("face.off", f"OFF 4 1 0\n{ROWS}3 0 1 2 255 51 0"),
        ("broken.off", f"OFF 4 1 0\n{ROWS}3\n0 1 2 255 51 0"),
        ("overbright.off", f"OFF 4 1 0\n{ROWS}3 0 1 2 2 0.2 0"),
        ("fractions.ply", ply(XYZ + FACE + RGB, ROWS + "3 0 1 2 1.0 0.2 0")),
        (
            "overbright.ply",
            ply(XYZ + FACE + RGB.replace("uchar", "float"), ROWS + "3 0 1 2 3 0.2 0"),
        ),
        *(
            ("both.ply", ply(XYZ + RGB + FACE + RGB, ROWS.replace("\n", vertex) + "3 0 1 2" + face))
            for filler in (" 255 255 255\n", " 192 192 192\n", " 0 0 0\n")
            for vertex, face in permutations((" 255 51 0\n", filler))
        ),
    ],
)
def test_colours_are_srgb(write, name, text):
    part = only_part(write(name, text))
    assert_allclose(part.colors, [ORANGE] * 3, atol=1e-4)
    assert part.material.color == (1, 1, 1, 1)


def test_ply_normals_and_a_texture_mapped_by_corner(write, image):
    write("skin.png", image())
    normals = "property float nx\nproperty float ny\nproperty float nz\n"
    header = (
        f"comment TextureFile skin.png\n{XYZ}{normals}{FACE}property list uchar float texcoord\n"
    )
    body = ROWS.replace("\n", " 0 3 4\n") + "3 0 1 2 6 0 0 1 0 1 1"
    part = only_part(write("a.ply", ply(header, body)))
    assert part.material.texture is not None
    assert_array_equal(part.uvs, [(0, 1), (1, 1), (1, 0)])
    assert_allclose(part.normals, [(0, 0.6, 0.8)] * 3)


def test_off_faces_may_mix_bytes_and_fractions(write):
    text = f"OFF 4 2 0\n{ROWS}3 0 1 2 255 51 0\n3 0 2 3 1.0 0.2 0.0"
    assert_allclose(only_part(write("a.off", text)).colors[[0, -1]], [ORANGE] * 2, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("a.stl", binary_stl()[:-2] + b"\x1f\x80", "facet colours"),
        ("a.ply", ply(f"comment TextureFile skin.png\n{XYZ}{FACE}"), "no texture coordinates"),
        ("a.ply", ply(XYZ + FACE + STRIPS, ROWS + "3 0 1 2\n3 0 2 3"), "triangle strips"),
    ],
    ids=["colours", "texture", "strips"],
)
def test_what_is_left_out_is_named(write, image, name, content, named):
    write("skin.png", image())
    (warning,) = fc.load(write(name, content)).warnings
    assert named in warning


def test_a_point_cloud_opens_with_a_warning(write):
    scene = fc.load(write("a.ply", ply(XYZ, ROWS)))
    assert (scene.extent(), scene.warnings) == (None, ["Not drawn: points (a.ply)."])


def test_text_keeps_double_precision(write):
    for name, text in (("a.stl", TEXT_STL), ("a.ply", ply()), ("a.off", OFF)):
        scene = fc.load(write(name, text.replace("1 0 0\n", "5000000.001 0 0\n")))
        assert scene.extent()[1][0] == 5000000.001


@pytest.mark.parametrize(
    ("suffix", "content", "cause"),
    [
        (".stl", binary_stl()[:-1], "counts 2 triangles, but its bytes hold 1"),
        (".stl", binary_stl(b"solid")[:-1], "truncated"),
        (".stl", binary_stl(count=4_000_000_000), "truncated"),
        (".stl", binary_stl(count=0)[:-1], "counts 0 triangles"),
        (".stl", binary_stl(triangles=HALVES * np.nan), "NaN"),
        (".stl", TEXT_STL[:-40], "truncated"),
        (".stl", TEXT_STL.replace("vertex 1 0 0", ""), "fewer than three"),
        (".stl", TEXT_STL.replace("endfacet", "", 1), "endfacet"),
        (".stl", TEXT_STL.replace("1 0 0", "1.#INF 0 0"), "line 5"),
        (".stl", "hello", "too short"),
        (".ply", "hello", 'start with "ply"'),
        (".ply", ply()[:60], "end_header"),
        (".ply", ply()[:-4], "truncated"),
        (".ply", binary_ply("<", [(0, 1, 2), (0, 1, 2, 3)])[:-1], "truncated"),
        (".ply", ply().replace("vertex 4", "vertex 40000000"), "truncated"),
        (".ply", ply().replace("vertex 4", "vertex 4000000000"), "past the limit"),
        (".ply", ply() + "3 0 1 2\n", "more numbers"),
        (".ply", ply().replace("float z", "real z"), "line 7.*malformed"),
        (".ply", ply().replace("float z", "float w"), "x, y and z"),
        (".ply", ply(body=ROWS + "3 0 1 4"), "index 4 is out of range"),
        (".ply", ply(body=ROWS + "3 0 1 1.5"), "whole number"),
        (".ply", ply(body=ROWS + "-3 0 1 2"), "length -3"),
        (".ply", ply().replace("1 1 0", "1 inf 0"), "NaN or infinite"),
        (".off", "4OFF\n1 0 0\n", "line 1.*expected OFF"),
        (".off", OFF.replace("4 1 0", "4000000000 1 0"), "truncated"),
        (".off", OFF[:-3], "line 7"),
        (".off", OFF.replace("2 3\n", "2 -1\n"), "index -1 is out of range"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_refusals(write, refused, suffix, content, cause):
    refused(write(f"a{suffix}", content), cause)
