import os
import struct
import zipfile

import numpy as np
import pytest
from loaders.writers import USD_SHAPE, instancer, moved, prim, usda

import frustumcull as fc
from frustumcull.scene.material import srgb_to_linear

pytestmark = pytest.mark.usefixtures("usd", "one_child")

SHAPE = prim("def Mesh shape", USD_SHAPE)
BINDS = 'prepend apiSchemas = ["MaterialBindingAPI"]'
UVS = 'texCoord2f[] primvars:st = [(0, 0), (1, 0), (0, 1)] (interpolation = "vertex")'
RED, GREEN, BLUE = [1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1]
SQUARES = """point3f[] points = [(0,0,0), (1,0,0), (1,1,0), (0,1,0), (2,0,0), (2,1,0)]
int[] faceVertexCounts = [4, 4]
int[] faceVertexIndices = [0, 1, 2, 3, 1, 4, 5, 2]"""


@pytest.fixture
def stage(write):
    return lambda *prims, metadata="": fc.load(write("a.usda", usda(*prims, metadata=metadata)))


def origins(scene):
    return scene.matrices[:, :, 3].round(5).tolist()


def colors(scene):
    """Each object's RGBA: that of its first material, times its tint."""
    own = np.array([scene.meshes[mesh].parts[0].material.color for mesh in scene.mesh_ids])
    own[:, :3] *= np.square(scene.contents.table.tints / 255)
    return own.round(2).tolist()


def shader(name, kind, *inputs):
    return prim(f"def Shader {name}", f'uniform token info:id = "{kind}"', *inputs)


def material(name, *inputs, shaders=()):
    return prim(
        f"def Material {name}",
        f"token outputs:surface.connect = </{name}/surface.outputs:surface>",
        shader("surface", "UsdPreviewSurface", "token outputs:surface", *inputs),
        *shaders,
    )


def textured(file):
    turned = "float2 inputs:in.connect = </M/uv.outputs:result>\nfloat2 inputs:scale = (2, 1)"
    texture = f"""asset inputs:file = @{file}@\ntoken inputs:wrapS = "clamp"
    float2 inputs:st.connect = </M/place.outputs:result>\nfloat3 outputs:rgb\nfloat outputs:a"""
    return usda(
        material(
            "M",
            "color3f inputs:diffuseColor.connect = </M/image.outputs:rgb>",
            "float inputs:opacity.connect = </M/image.outputs:a>",
            "float inputs:opacityThreshold = 0.25",
            shaders=[
                shader("image", "UsdUVTexture", texture),
                shader("place", "UsdTransform2d", turned, "float2 outputs:result"),
                shader(
                    "uv",
                    "UsdPrimvarReader_float2",
                    'string inputs:varname = "map"\nfloat2 outputs:result',
                ),
            ],
        ),
        prim(
            "def Mesh leaf",
            USD_SHAPE,
            'texCoord2f[] primvars:map = [(0, 0), (1, 1)] (interpolation = "faceVarying")',
            "int[] primvars:map:indices = [1, 0, 0]",
            "rel material:binding = </M>",
        ),
    )


@pytest.fixture
def surface(stage, write, image):
    """The part of a triangle whose material has `inputs`, and the node `T` that shows `pixels`."""

    def surface(pixels, *inputs, node="", shaders=(), uvs=UVS):
        write("t.png", image([pixels]))
        scene = stage(
            material("M", *inputs, shaders=[texture("T", node), *shaders]),
            prim("def Mesh a", USD_SHAPE, uvs, "rel material:binding = </M>", metadata=BINDS),
        )
        return scene.meshes[0].parts[0], scene.warnings

    return surface


def texture(name, *inputs, file="t.png"):
    outputs = [f"float outputs:{channel}" for channel in "rgba"] + ["float3 outputs:rgb"]
    return shader(name, "UsdUVTexture", f"asset inputs:file = @{file}@", *inputs, *outputs)


def reader(name, primvar, *inputs):
    named = f'string inputs:varname = "{primvar}"\nfloat3 outputs:result'
    return shader(name, "UsdPrimvarReader_float3", named, *inputs)


def wired(name, output, node="T"):
    kind = "float" if name == "opacity" else "color3f"
    return f"{kind} inputs:{name}.connect = </M/{node}.outputs:{output}>"


def shown(material):
    """The linear RGBA of each texel."""
    texels = material.texture.pixels[0] / 255
    texels[:, :3] = srgb_to_linear(texels[:, :3])
    return texels * material.color


def test_axes_and_units(write, soup):
    metres = write("a.usda", usda(SHAPE, metadata='upAxis = "Z"\nmetersPerUnit = 1'))
    centimetres = write("b.usd", usda(SHAPE))
    assert np.allclose(soup(fc.load([metres, centimetres]))[:, 2], [(0, 0, -2), (0, 0.02, 0)])
    assert np.allclose(soup(fc.load(metres, up="y"))[0, 2], (0, 2, 0))


def test_transforms_at_the_first_moment(stage):
    keys = "double3 xformOp:translate.timeSamples = {0: (0, 0, 0), 10: (0, 10, 0)}"
    prims = prim(
        "def Xform top",
        moved(1e7 + 0.25, 0, 0),
        prim("def Scope group", prim("def Mesh moving", USD_SHAPE, moved(9, 9, 9), keys)),
        prim("def Mesh reset", USD_SHAPE, moved(0, 0, 1, '"!resetXformStack!", ')),
    )
    scene = stage(prims, metadata="startTimeCode = 5")
    assert origins(scene) == [[1e7 + 0.25, 5, 0], [0, 0, 1]]
    assert scene.parents_of(0) == ["top", "group"]
    not_drawn, far_off = scene.warnings
    assert not_drawn == "Not drawn: animations (a.usda)." and far_off.startswith(
        "Far from the rest"
    )
    assert origins(stage(prims))[0] == [1e7 + 0.25, 0, 0]


def test_visibility_and_purpose(stage):
    scene = stage(
        prim("def Xform off", 'token visibility = "invisible"', SHAPE),
        *(
            prim(f"def Xform {use}", f'uniform token purpose = "{use}"', prim(f"def Cube {use}"))
            for use in ("guide", "proxy", "render")
        ),
        prim("def Cube inactive", metadata="active = false"),
        prim("over undefined", SHAPE),
        prim("class Abstract", SHAPE),
        prim("def BasisCurves hair"),
    )
    assert scene.names == ["render"]
    assert scene.warnings == [
        "Not drawn: invisible prims (off); guide and proxy prims (guide, proxy); "
        "curves and surfaces (a.usda)."
    ]


def test_instances_share_a_mesh_unless_they_inherit_another_material(stage):
    link = f"instanceable = true\nreferences = </Kit>\n{BINDS}"
    looks = ["", "", "rel material:binding = </M>"]
    looks += [f"color3f[] primvars:displayColor = [{c}]" for c in ((0, 1, 0), (0, 0, 1))]
    scene = stage(
        prim("class Kit", SHAPE),
        material("M", "color3f inputs:diffuseColor = (1, 0, 0)"),
        *(prim(f"def Xform n{i}", look, metadata=link) for i, look in enumerate(looks)),
        prim("def Xform copied", metadata="references = </Kit>"),
    )
    assert scene.mesh_ids.tolist() == [0, 0, 1, 2, 2, 0]
    assert colors(scene)[2:5] == [RED, GREEN, BLUE]


def test_a_material_reads_the_primvar_that_each_instance_inherits(stage):
    paint = reader("R", "paint", "float3 inputs:fallback = (0, 0, 1)")
    link = "instanceable = true\nreferences = </Kit>"
    looks = ["color3f primvars:paint = (1, 0, 0)", "color4f[] primvars:paint = [(0, 1, 0, 1)]", ""]
    scene = stage(
        prim("class Kit", SHAPE),
        material("M", wired("diffuseColor", "result", "R"), shaders=[paint]),
        prim(
            "def Xform all",
            "rel material:binding = </M>",
            *(prim(f"def Xform n{i}", look, metadata=link) for i, look in enumerate(looks)),
            metadata=BINDS,
        ),
    )
    assert (colors(scene), scene.mesh_ids.tolist()) == ([RED, GREEN, BLUE], [0, 0, 1])


def test_an_instancers_colours_tint_one_mesh_unless_the_prototype_has_its_own(stage):
    painted = prim("def Cube painted", "color3f[] primvars:displayColor = [(1, 1, 0)]")
    row = instancer("row", "</a/row/shape>", [0, 0], [(0, 0, 0), (0, 1, 0)], SHAPE)
    scene = stage(
        instancer(
            "a",
            "</a/row>, </a/painted>",
            [0, 1, 0, 0],
            [(x, 0, 0) for x in range(4)],
            'color3f[] primvars:displayColor = [(1,0,0), (0,0,1)] (interpolation = "varying")',
            "int[] primvars:displayColor:indices = [1, 1, 1, 0]\nint64[] invisibleIds = [2]",
            row,
            painted,
        )
    )
    assert colors(scene) == [BLUE, BLUE, RED, RED, [1, 1, 0, 1]]
    assert len(scene.meshes) == 2


def test_instances_get_their_own_meshes_where_a_tint_will_not_do(stage):
    subset = 'uniform token familyName = "materialBind"\nint[] indices = [1]'
    pane = prim("def GeomSubset pane", subset, "rel material:binding = </M>", metadata=BINDS)
    scene = stage(
        material("M", "color3f inputs:diffuseColor = (0, 1, 0)"),
        instancer(
            "a",
            "</a/b>",
            [0, 0, 0],
            [(x, 0, 0) for x in range(3)],
            'color3f[] primvars:displayColor = [(1,0,0),(0,0,1),(1,0,0)] (interpolation="vertex")',
            'float[] primvars:displayOpacity = [1, 0.5, 1] (interpolation = "vertex")',
            prim("def Mesh b", SQUARES, pane),
        ),
    )
    assert colors(scene) == [RED, [0, 0, 1, 0.5], RED]
    assert [list(mesh.parts[1].material.color) for mesh in scene.meshes] == [GREEN, GREEN]
    assert scene.names == ["b 0", "b 1", "b 2"]


def test_colours_by_face(stage):
    faces = 'color3f[] primvars:displayColor = [(1,0,0), (0,0,1)] (interpolation = "uniform")'
    (part,) = stage(prim("def Mesh a", SQUARES, faces)).meshes[0].parts
    assert part.colors[part.triangles[:, 0], :3].argmax(axis=1).tolist() == [0, 0, 2, 2]


def test_nested_point_instancers_with_hidden_ids(stage):
    leaf = prim("over Kit", prim("def Mesh leaf", USD_SHAPE, moved(0, 0, 1)))
    tree = instancer("tree", "</wood/tree/Kit/leaf>", [0, 0], [(0, 1, 0), (0, 2, 0)], leaf)
    scene = stage(
        instancer(
            "wood",
            "</wood/tree>, </wood/rock>",
            [0, 0, 0, 1],
            [(10, 0, 0), (20, 0, 0), (30, 0, 0), (40, 0, 0)],
            "int64[] ids = [7, 8, 9, 10]\nint64[] invisibleIds = [8]",
            "float3[] scales = [(1, 1, 1), (1, 1, 1), (2, 2, 2), (1, 1, 1)]",
            moved(100, 0, 0),
            tree,
            prim("def Cube rock"),
        )
    )
    assert origins(scene) == [[110, 1, 1], [110, 2, 1], [130, 2, 2], [130, 4, 2], [140, 0, 0]]
    assert (scene.names[3:], len(scene.meshes)) == (["leaf 3", "rock"], 2)


def test_subsets_holes_and_orientation(stage, soup):
    subset = prim(
        "def GeomSubset pane",
        'uniform token familyName = "materialBind"\nint[] indices = [1]',
        "rel material:binding = </Glass>",
        metadata=BINDS,
    )
    scene = stage(
        material("Glass", "float inputs:opacity = 0"),
        prim("def Mesh window", SQUARES, subset),
        prim("def Mesh a", SQUARES, 'int[] holeIndices = [0]\ntoken orientation = "leftHanded"'),
    )
    frame, pane = scene.meshes[0].parts
    assert (frame.material.alpha, pane.material.alpha) == ("opaque", "blend")
    assert (pane.positions[:, 0].min(), pane.material.color[3]) == (1, 0.2)
    a, b, c = soup(scene).swapaxes(0, 1)
    assert np.cross(b - a, c - a)[:, 2].tolist() == [1, 1, 1, 1, -1, -1]


def test_implicit_shapes_have_their_size_and_face_outwards(stage, soup):
    long = 'double radius = 1\ndouble height = 4\nuniform token axis = "{}"'
    shapes = {
        "Cube": ("double size = 4", (2, 2, 2), 64),
        "Sphere": ("double radius = 3", (3, 3, 3), 36 * np.pi),
        "Cylinder": (long.format("X"), (2, 1, 1), 4 * np.pi),
        "Cone": (long.format("Y"), (1, 2, 1), 4 / 3 * np.pi),
        "Capsule": (long.format("Z"), (1, 1, 3), 16 / 3 * np.pi),
        "Plane": ('double width = 4\nuniform token axis = "Y"', (2, 0, 1), 0),
    }
    scene = stage(*(prim(f"def {kind} {kind}", body) for kind, (body, *_) in shapes.items()))
    for mesh, (_, half, volume) in zip(scene.meshes, shapes.values(), strict=True):
        (part,) = mesh.parts
        assert np.allclose([-mesh.min, mesh.max], half), mesh.name
        enclosed = np.linalg.det(part.positions[part.triangles]).sum() / 6
        assert enclosed == pytest.approx(volume, rel=0.04), mesh.name


@pytest.mark.parametrize("packed", [False, True])
def test_preview_surface_textures(write, image, tmp_path, packed):
    parts = {
        "a.usda": usda(metadata="subLayers = [@./sub/b.usda@]"),
        "sub/b.usda": textured("./maps/leaf.png"),
        "sub/maps/leaf.png": image([[(255, 0, 0, 255), (0, 0, 0, 0)]]),
    }
    if packed:
        files = [tmp_path / "a é.usdz"]
        with zipfile.ZipFile(files[0], "w") as package:
            for name, content in parts.items():
                package.writestr(name, content)
    else:
        files = [write(*part) for part in parts.items()]
    scene = fc.load(files[0])
    (part,) = scene.meshes[0].parts
    assert (part.material.alpha, part.material.cutoff) == ("mask", 0.25)
    assert part.material.texture.wrap == ("clamp", "repeat")
    assert part.material.texture.pixels[0, :, 3].tolist() == [255, 0]
    assert part.uvs.tolist() == [[2, 0], [0, 1], [0, 1]]
    assert (scene.warnings, scene.files) == ([], files)


@pytest.mark.parametrize(
    ("output", "node", "expected"),
    [
        ("rgb", "float4 inputs:scale = (0.5, 1, 1, 1)", (0.5, 0.216, 0)),
        ("rgb", "float4 inputs:scale = (1, 2, 1, 1)", (1, 0.432, 0)),
        (
            "rgb",
            "float4 inputs:scale = (-1, 1, 1, 1)\nfloat4 inputs:bias = (1, 0, 0.5, 0)",
            (0, 0.216, 0.5),
        ),
        ("rgb", 'token inputs:sourceColorSpace = "raw"', (1, 0.5, 0)),
        ("g", "", (0.216, 0.216, 0.216)),
        ("a", "", (0.25, 0.25, 0.25)),
    ],
)
def test_a_colour_takes_its_textures_channel_scale_bias_and_space(surface, output, node, expected):
    inputs = wired("diffuseColor", output), wired("emissiveColor", output)
    made = surface([(255, 128, 0, 64)], *inputs, node=node)[0].material
    glow = srgb_to_linear(made.emissive_texture.pixels[0, 0, :3] / 255) * made.emissive
    assert np.allclose([shown(made)[0, :3], glow], expected, atol=0.01)
    assert made.alpha == "opaque"


@pytest.mark.parametrize(
    ("output", "node", "expected"),
    [
        ("r", "", 1),
        ("g", "", 0.5),
        ("g", 'token inputs:sourceColorSpace = "sRGB"', 0.216),
        ("a", "float4 inputs:scale = (1, 1, 1, 0.4)", 0.1),
        ("a", "float4 inputs:scale = (1, 1, 1, -1)\nfloat4 inputs:bias = (0, 0, 0, 1)", 0.75),
    ],
)
@pytest.mark.parametrize("diffuse", ["", wired("diffuseColor", "rgb")])
def test_opacity_takes_its_textures_channel_scale_bias_and_space(
    surface, diffuse, output, node, expected
):
    made = surface([(255, 128, 0, 64)], diffuse, wired("opacity", output), node=node)[0].material
    assert shown(made)[0, 3] == pytest.approx(expected, abs=0.01)
    assert made.alpha == ("opaque" if expected == 1 else "blend")


def test_an_alpha_that_is_not_connected_does_not_show(surface):
    part, _ = surface([(9, 9, 9, 0)], wired("diffuseColor", "rgb"), "float inputs:opacity = 0.5")
    assert shown(part.material)[0, 3] == 0.5


def test_connections_through_a_node_graph_and_the_materials_interface(surface):
    graph = prim(
        "def NodeGraph G",
        "float outputs:out.connect = </M/G/T.outputs:g>",
        "float4 inputs:gain.connect = </M.inputs:gain>",
        texture("T", "float4 inputs:scale.connect = </M/G.inputs:gain>"),
    )
    interface = "float4 inputs:gain = (1, 0.5, 1, 1)\ncolor3f inputs:glow = (0, 1, 0)"
    inputs = wired("opacity", "out", "G"), "color3f inputs:emissiveColor.connect = </M.inputs:glow>"
    made = surface([(0, 255, 0)], *inputs, shaders=[graph, interface])[0].material
    assert (shown(made)[0, 3], made.emissive) == (0.5, (0, 1, 0))


def test_only_a_texture_of_one_colour_needs_no_uvs(surface):
    part, warnings = surface([(255, 0, 0)] * 2, wired("diffuseColor", "rgb"), uvs="")
    assert (shown(part.material)[0].tolist(), warnings) == (RED, [])
    part, warnings = surface([(255, 0, 0), (0, 0, 255)], wired("diffuseColor", "rgb"), uvs="")
    assert part.material.texture is None and "no texture coordinates" in warnings[0]


def test_inputs_that_are_left_out_are_named(surface):
    other = texture("U", "float2 inputs:st.connect = </M/R.outputs:result>")
    part, warnings = surface(
        [(255, 0, 0)],
        wired("diffuseColor", "rgb"),
        wired("emissiveColor", "rgb", "U"),
        wired("opacity", "out", "N"),
        shaders=[other, reader("R", "st1"), shader("N", "ND_noise2d_float", "float outputs:out")],
    )
    assert (part.material.emissive, part.material.alpha) == ((0, 0, 0), "opaque")
    assert "primvars (M); textures that need a second set of uvs (M)" in warnings[0]


@pytest.mark.parametrize(("code", "kind", "value"), [("f", 8, 0.01), ("i", 3, 2), ("e2x", 7, 0.5)])
def test_a_unit_of_any_numeric_type(write, tmp_path, code, kind, value):
    from pxr import Sdf

    path = tmp_path / "a.usdc"
    Sdf.Layer.FindOrOpen(str(write("a.usda", usda(metadata="metersPerUnit = 7")))).Export(str(path))
    # USD's setters convert to double, so change the inlined value and its type in the file.
    double, other = struct.pack("<f2xB", 7, 9), struct.pack(f"<{code}2xB", value, kind)
    path = write("b.usdc", path.read_bytes().replace(double, other))
    assert fc.load([path, write("c.usda", usda(SHAPE))]).presentation.unit == value


@pytest.mark.parametrize(("mark", "ending"), [("\ufeff", "\n"), ("", "\r"), ("\ufeff", "\r\n")])
def test_a_byte_order_mark_and_any_line_ending_in_any_layer(write, mark, ending):
    layers = {
        "a.usda": usda(metadata="subLayers = [@sub/b.usd@]"),
        "sub/b.usd": usda("# A comment.", prim("def é", metadata="references = @c.usda@</Kit>")),
        "sub/c.usda": usda(prim("def Kit", SHAPE)),
    }
    files = [write(name, mark + text.replace("\n", ending)) for name, text in layers.items()]
    scene = fc.load(files[0])
    assert (scene.parents_of(0), scene.warnings, scene.files) == (["é"], [], files)


def test_udim_tiles_on_a_share_are_not_looked_for(write, stage, image):
    share = "/" + write("far/t.1001.png", image()).as_posix().replace("1001", "<UDIM>")
    paint = material("M", wired("diffuseColor", "rgb"), shaders=[texture("T", file=share)])
    scene = stage(paint, prim("def Mesh a", USD_SHAPE, UVS, "rel material:binding = </M>"))
    assert scene.warnings == [f"Not drawn: files that are not local ({share})."]


@pytest.mark.parametrize("remote", ["", "clip", "texture"])
@pytest.mark.parametrize("template", [False, True])
def test_value_clips_and_their_textures_must_be_local(write, stage, image, remote, template):
    def named(path, kind):
        return "/" * (remote == kind) + path.as_posix()

    picture = named(write("t.png", image()), "texture")
    samples = f"asset inputs:file.timeSamples = {{1: @{picture}@}}"
    clip = named(write("c.1.usda", usda(prim("over M", prim("over T", samples)))), "clip")
    paths = f"asset[] assetPaths = [@{clip}@]\ndouble2[] active = [(1, 0)]"
    if template:
        paths = f'string templateAssetPath = "{clip.replace("c.1.", "c.#.")}"\n'
        paths += "\n".join(f"double template{k} = 1" for k in ("StartTime", "EndTime", "Stride"))
    clips = f'clips = {{ dictionary default = {{\n{paths}\nstring primPath = "/M"\n}} }}'
    node = shader("T", "UsdUVTexture", "asset inputs:file\nfloat3 outputs:rgb")
    paint = material("M", wired("diffuseColor", "rgb"), shaders=[node]).replace("(", f"({clips}", 1)
    mesh = prim("def Mesh a", USD_SHAPE, UVS, "rel material:binding = </M>")
    scene = stage(paint, mesh, metadata="startTimeCode = 1")
    assert (scene.meshes[0].parts[0].material.texture is None) == bool(remote)
    assert ("not local" in "".join(scene.warnings)) == bool(remote)
    assert ("c.1.usda" in [path.name for path in scene.files]) == (remote != "clip")


def test_a_share_is_removed_wherever_a_layer_names_it(write, stage):
    share = "/" + write("far.usda", usda(prim("def Cube far"))).as_posix()
    link = f"references = @{share}@</far>"
    variants = f'variantSet "v" = {{ "x" {{\n{prim("def c", metadata=link)}\n}} }}'
    chosen = 'variants = { string v = "x" }\nprepend variantSets = "v"'
    prims = SHAPE, prim("def a", metadata=link), prim("def b", variants, metadata=chosen)
    assert stage(*prims, metadata=f"subLayers = [@{share}@]").names == ["shape"]


def test_a_sublayer_with_backslashes_keeps_its_time_offset(write, stage):
    keys = "double3 xformOp:translate.timeSamples = {0: (0, 0, 0), 10: (0, 10, 0)}"
    write("sub/b.usda", usda(prim("def Mesh a", USD_SHAPE, moved(0, 0, 0), keys)))
    scene = stage(metadata="startTimeCode = 5\nsubLayers = [@sub\\\\b.usda@ (offset = 2)]")
    assert origins(scene) == [[0, 3, 0]]


def test_a_mislabelled_file_is_told_its_suffix(write, refused):
    refused(write("a.usdc", usda(SHAPE)), r"not a USDC file.*end in \.usda")
    refused(write("a.usd", b"PK\3\4"), r"not a USD file.*end in \.usdz")
    refused(write("a.usdz", b"PK\3\4"), "cut short")


def test_only_local_regular_files_are_opened(write, stage, tmp_path):
    # Outside Windows, a path that starts like a share leads to the local file, so a slip shows.
    share = "/" + write("far.usda", usda(prim("def Cube far"))).as_posix()
    write("near.usda", usda(prim("def Cube near"), metadata=f"subLayers = [@{share}@]"))
    getattr(os, "mkfifo", os.mkdir)(tmp_path / "pipe.usda")
    scene = stage(
        prim("def a", metadata=f"payload = @{share}@</far>"),
        prim("def b", metadata="references = @./pipe.usda@"),
        metadata="subLayers = [@.\\\\near.usda@]",
    )
    assert scene.names == ["near"]
    assert [path.name for path in scene.files] == ["a.usda", "near.usda"]
    assert "files that are not local" in scene.warnings[0]
    assert "missing or unreadable layers (pipe.usda)" in scene.warnings[0]


def test_a_folder_does_not_open_a_stages_layers_twice(write):
    write("set/a.usda", usda(SHAPE))
    top = write("set/b.usda", usda(prim("def Cube c"), metadata="subLayers = [@a.usda@]"))
    assert len(fc.load(top.parent)) == 2


def multiplying():
    yield prim("class n0", SHAPE)
    for level in range(1, 10):
        link = f"instanceable = true\nreferences = </n{level - 1}>"
        yield prim(f"def n{level}", *(prim(f"def c{i}", metadata=link) for i in range(10)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (usda(SHAPE.replace("1, 2]", "1, 3]")), "/shape, an index is out of range"),
        (usda(SHAPE.replace("[3]", "[4]")), "counts do not match"),
        (usda(SHAPE.replace("(0, 2", "(0, nan")), "NaN"),
        (usda(SHAPE, metadata="metersPerUnit = 0"), "unit of length"),
        (usda(instancer("a", "</a>", [0], [(0, 0, 0)])), "its own prototypes"),
        (usda(SHAPE, instancer("a", "</shape>", [0, 1], [(0, 0, 0)])), "do not match"),
        (usda(*multiplying()), "prims is past the limit"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_refusals(write, refused, text, cause):
    refused(write("a.usda", text), cause)
