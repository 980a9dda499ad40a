"""Damaged files end in a scene or in our own error, and print nothing.

For a long run, set FRUSTUMCULL_MUTATIONS to the number of mutants of each sample, and
FRUSTUMCULL_SEED to try new ones. The mutant that failed is left in the test's folder.
"""

import copy
import json
import os
import random
import re
import struct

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

pytestmark = pytest.mark.filterwarnings("error")

MUTATIONS = int(os.environ.get("FRUSTUMCULL_MUTATIONS", "150"))
NUMBERS = [-1, 0, 1, 2, 3, 7, 255, 65536, 2**31, 2**39, 2**63, 10**30, 0.5, 1e17, 1e308, 5e-324]
VALUES = [*NUMBERS, None, True, "", "nan", "a\0b", "../" * 9, "x" * 300, [], {}, [0], [[]], "MAT4"]
WORDS = [
    *map(str, NUMBERS),
    "",
    "nan",
    "-inf",
    "1e999",
    "/",
    "//",
    "#",
    "\n",
    "\\\n",
    "-",
    "9" * 5000,
]
ROWS = "0 0 0\n2 0 0\n1 1 0\n2 2 0\n0 2 1\n"
PLY_HEADER = (
    "ply\nformat {} 1.0\ncomment TextureFile a.png\nelement vertex 5\nproperty float x\n"
    "property float y\nproperty float z\nelement face 2\nproperty list uchar int vertex_indices\n"
    "property list uchar float texcoord\nproperty uchar red\nproperty uchar green\n"
    "property uchar blue\nend_header\n"
)
FACET = (
    "facet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\nendloop\nendfacet\n"
)
SAMPLES = {
    "a.obj": (
        "mtllib a.mtl\n"
        + re.sub("(.+)", r"v \1 1 0.5 0", ROWS)
        + "vt 0 1\nvn 0 1 1\no one\nusemtl m\nf 1/1/1 2/1/1 3/1/1\ng two\nf 2 3 4 5 -5\nl 1 2\n"
    ).encode(),
    "a.mtl": b"newmtl m\nKd 1 0.5 0\nd 0.5\nmap_Kd -s 2 2 -o 1 1 -clamp on a.png\nmap_d a.png\n",
    "text.stl": f"solid a\n{FACET * 2}endsolid a\n".encode(),
    "binary.stl": bytes(80) + struct.pack("<I", 2) + struct.pack("<12fH", *range(13)) * 2,
    "text.ply": (
        PLY_HEADER.format("ascii") + ROWS + "3 0 1 2 6 0 0 1 0 1 1 9 9 9\n5 0 1 2 3 4 0 9 9 9\n"
    ).encode(),
    "binary.ply": PLY_HEADER.format("binary_big_endian").encode()
    + struct.pack(">15f", *map(float, ROWS.split()))
    + struct.pack(">B3iB6f3B", 3, 0, 1, 2, 6, *range(9)) * 2,
    "a.off": ("CNOFF\n5 2 0\n" + ROWS.replace("\n", " 0 1 0 9 9 9\n")).encode()
    + b"3 0 1 2 1 0 0\n5 0 1 2 3 4\n",
}
MODEL = (
    b'<model><colorgroup id="3"><color color="#FF0000"/></colorgroup><texture2d id="4" path="/a"/>'
    b'<texture2dgroup id="5" texid="4"><tex2coord u="0" v="1"/></texture2dgroup>'
    b'<object id="1" pid="3" pindex="0"><vertex x="0" y="0" z="0"/><vertex x="1" y="0" z="2"/>'
    b'<triangle v1="0" v2="1" v3="1"/><triangle v1="1" v2="0" v3="1" pid="5" p1="0"/></object>'
    b'<object id="2"><component objectid="1" transform="1 0 0 0 1 0 0 0 1 5 0 0"/></object>'
    b'<basematerials id="6"><base displaycolor="#00FF0080"/></basematerials>'
    b'<compositematerials id="7" matid="6" matindices="0 0"><composite values="1 2"/>'
    b'</compositematerials><multiproperties id="8" pids="7 3 5"><multi pindices="0 0 0"/>'
    b'</multiproperties><object id="9" pid="8"><vertex x="0" y="0" z="0"/>'
    b'<triangle v1="0" v2="0" v3="0"/></object><item objectid="9"/>'
    b'<item objectid="2"/><item objectid="1"/></model>'
)


@pytest.fixture
def rng():
    return random.Random(os.environ.get("FRUSTUMCULL_SEED", "0"))


@pytest.fixture(autouse=True)
def silence(capfd):
    yield
    assert capfd.readouterr() == ("", "")


def damaged_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        words = list(re.finditer(rb"[-.\d]+" if rng.random() < 0.8 else rb"\w+|\n.*", data))
        match rng.randrange(8):
            case 0:
                del data[at : at + rng.choice([1, 4, 30, len(data)])]
            case 1:
                data[at:at] = data[rng.randrange(len(data) + 1) :][:40]
            case 2:
                data[at : at + 4] = rng.choice([b"\xff" * 4, bytes(4), b"\xff\xff\x7f\x7f"])
            case 3 | 4 | 5 if words:
                data[slice(*rng.choice(words).span())] = rng.choice(WORDS).encode()
            case _:
                data[at : at + 1] = rng.randbytes(1)
    return bytes(data)


def slots(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def damaged_json(document, rng):
    document = copy.deepcopy(document)
    for _ in range(rng.randint(1, 2)):
        if places := list(slots(document)):
            (owner, key), (other, other_key) = rng.choice(places), rng.choice(places)
            if rng.random() < 0.2:
                del owner[key]
            elif isinstance(owner[key], int | float) and rng.random() < 0.7:
                owner[key] = rng.choice([*NUMBERS, *range(30), owner[key] + 1])
            else:
                owner[key] = copy.deepcopy(rng.choice([rng.choice(VALUES), other[other_key]]))
    return document


def open_or_refuse(path):
    try:
        scene = fc.load(path)
    except fc.LoadError as error:
        assert str(error).startswith(str(path))
        return
    assert np.isfinite(scene.extent() or 0).all()
    assert all(scene.name_of(index) for index in range(min(len(scene), 5)))
    scene.camera_at(1).frustum(1)
    for part in (part for mesh in scene.meshes for part in mesh.parts):
        assert all(a is None or np.isfinite(a).all() for a in (part.normals, part.uvs, part.colors))


@pytest.fixture
def rich(gltf, image):
    """A document with one of everything, apart from Draco."""
    corners = np.eye(3)
    sparse = {
        "count": 1,
        "indices": {"bufferView": gltf.view(b"\1"), "componentType": 5121},
        "values": {"bufferView": gltf.view(bytes(12))},
    }
    attributes = {
        "NORMAL": gltf.accessor(corners * 127, "i1", normalized=True),
        "TEXCOORD_0": corners[:, :2],
        "COLOR_0": corners,
        "JOINTS_0": gltf.accessor(np.zeros((3, 4)), "u1"),
        "WEIGHTS_0": np.full((3, 4), 0.25),
    }
    change = {"KHR_texture_transform": {"rotation": 1, "scale": [2, 2]}}
    gltf.place(
        indices=[0, 1, 2],
        attributes=attributes,
        material=gltf.textured(image(), extensions=change),
        targets=[{"POSITION": gltf.accessor(corners, stored=False, sparse=sparse)}],
    ).update(skin=0, weights=[0.5], name="a", children=[1], rotation=[0, 0, 0, 1])
    gltf.add("skins", joints=[1], inverseBindMatrices=gltf.accessor([np.eye(4)]))
    instancing = {"attributes": {"TRANSLATION": gltf.accessor(corners)}}
    gltf.place(gltf.meshopt_accessor(corners.astype("f4"), "ATTRIBUTES"), mode=5).update(
        extensions={"EXT_mesh_gpu_instancing": instancing}, matrix=np.eye(4).ravel().tolist()
    )
    gltf.add("cameras", perspective={"yfov": 1, "znear": 1})
    gltf.add("nodes", camera=0, translation=[0, 0, 5], scale=[1, 1, 1])
    gltf.update(scene=0, scenes=[{"nodes": [0, 2]}])
    assert gltf.load().triangle_count == 4
    return gltf


def test_gltf_fields(rich, write, rng):
    document = json.loads(rich.encode(".gltf"))
    for _ in range(4 * MUTATIONS):
        open_or_refuse(write("a.gltf", json.dumps(damaged_json(document, rng))))


@pytest.mark.parametrize("suffix", [".gltf", ".glb"])
def test_gltf_bytes(rich, write, rng, suffix):
    data = rich.encode(suffix)
    for _ in range(MUTATIONS):
        open_or_refuse(write(f"a{suffix}", damaged_bytes(data, rng)))


@pytest.mark.parametrize("draco", [False, True])
def test_gltf_buffers(rich, rng, draco):
    start = len(rich.binary) if draco else 0
    if draco:
        rich.place_draco()
        rich["scenes"][0]["nodes"] = [3]
    sound = rich.binary
    # Each Draco file starts a process, so it gets fewer turns.
    for _ in range(MUTATIONS // 40 if draco else MUTATIONS):
        rich.binary = sound.copy()
        for _ in range(rng.randint(1, 4)):
            rich.binary[rng.randrange(start, len(sound))] = rng.choice([255, rng.randrange(256)])
        open_or_refuse(rich.save())


@pytest.mark.parametrize("name", SAMPLES)
def test_other_formats(write, image, rng, name):
    write("a.png", image())
    paths = {each: write(each, data) for each, data in SAMPLES.items()}
    path = paths[name.replace(".mtl", ".obj")]
    assert fc.load(path).triangle_count
    for _ in range(MUTATIONS):
        write(name, damaged_bytes(SAMPLES[name], rng))
        open_or_refuse(path)


def rich_fbx(picture, **options):
    layers = [
        fbx_layer("Normal", "ByVertice", Normals=[0.0, 0.6, 0.8] * 5),
        fbx_layer("UV", "ByPolygonVertex", "a", True, UV=[0.0, 0, 1, 1], UVIndex=[0, 1] * 4),
        fbx_layer("Color", "ByPolygon", Colors=[1.0, 0, 0, 1] * 2),
        fbx_layer("Material", "ByPolygon", "", True, Materials=[0, 1]),
    ]
    points = [0.0, 0, 0, 2, 0, 0, 1, 1, 0, 2, 2, 0, 0, 2, 1]
    turned = {
        "Lcl_Rotation": (1, 2, 3),
        "Lcl_Scaling": (1, 2, 3),
        "RotationOrder": 2,
        "InheritType": 0,
    }
    file = ("RelativeFilename", ["a.png"])
    objects = [
        fbx_model(2, "a", "LodGroup", PreRotation=(4, 5, 6)),
        fbx_model(3, "a_LOD0", **turned),
        fbx_geometry(4, points, [0, 1, 2, 3, -5, 0, 1, -3], *layers),
        (
            "Material",
            [5, "Material::m", ""],
            [fbx_properties({"Maya|baseColor": (1, 0, 0), "Maya|transmission": 0.5})],
        ),
        ("Material", [6, "Material::n", ""], [fbx_properties({"Opacity": 0.5})]),
        (
            "Texture",
            [7, "Texture::t", ""],
            [file, fbx_properties({"Rotation": (0, 0, 9), "Scaling": (2, 2, 1)})],
        ),
        ("Video", [8, "Video::v", "Clip"], [file, ("Content", [picture])]),
    ]
    links = [(2, 0), (3, 2), (4, 3), (5, 3), (6, 3), (7, 6, "DiffuseColor"), (8, 7)]
    return fbx(objects, links, UpAxis=2, UnitScaleFactor=2.5, **options)


def rich_collada():
    given = '<input semantic="VERTEX" source="#v" offset="0"/>'
    given += '<input semantic="COLOR" source="#p" offset="1"/>'
    mesh = f"""<polygons>{given}<ph><p>0 0 1 1 2 2</p><h>2 0 1 0 0 0</h></ph></polygons>
    <polylist>{given}<vcount>3</vcount><p>0 0 1 1 2 2</p></polylist>
    <tristrips>{given}<p>0 0 1 1 2 2 0 0</p></tristrips>"""
    effect = """<technique><phong><diffuse><texture texture="i"/></diffuse>
    <transparency><float>0.5</float></transparency></phong></technique>"""
    libraries = f"""<image id="i"><init_from>a.png</init_from></image>
    <library_nodes><node id="n1"><scale>1 2 3</scale>{DAE_SHAPE}</node></library_nodes>"""
    nodes = """<node><rotate>0 1 0 30</rotate><lookat>1 2 3 0 0 0 0 1 0</lookat>
    <instance_node url="#n1"/></node>"""
    return collada(
        nodes, asset='<unit meter="0.5"/>', effect=effect, mesh=mesh, libraries=libraries
    ).encode()


@pytest.mark.parametrize("name", ["text.fbx", "binary.fbx", "a.dae"])
def test_fbx_and_collada(write, image, rng, name):
    write("a.png", image())
    whole = rich_collada() if name == "a.dae" else rich_fbx(image(), binary=name == "binary.fbx")
    assert fc.load(write(name, whole)).triangle_count
    for _ in range(3 * MUTATIONS):
        open_or_refuse(write(name, damaged_bytes(whole, rng)))


def test_threemf(write, threemf, image, rng):
    parts = {"a": image()}
    sound = threemf(MODEL, parts=parts)
    assert fc.load(write("a.3mf", sound)).triangle_count == 5
    for _ in range(MUTATIONS):
        open_or_refuse(write("a.3mf", damaged_bytes(sound, rng)))
        open_or_refuse(write("a.3mf", threemf(damaged_bytes(MODEL, rng), parts=parts)))


def test_camera_paths(write, rng):
    keys = [{"time": t, "eye": [t, 2, 9], "target": [0, t, 0]} for t in range(3)]
    document = {"version": 1, "keys": keys}
    for _ in range(MUTATIONS):
        text = json.dumps(document).encode()
        for data in (json.dumps(damaged_json(document, rng)), damaged_bytes(text, rng)):
            try:
                path = fc.CameraPath.load(write("path.json", data))
            except fc.LoadError:
                continue
            for time in path.sample_times(7):
                fc.Camera(*path.at(time)).frustum(1)
