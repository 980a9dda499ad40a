"""Model files built by code."""

import base64
import io
import json
import re
import struct
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import frustumcull as fc
from frustumcull.loaders import source

COMPONENTS = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
TRIANGLE = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]
SCHEMAS = "http://schemas.microsoft.com/3dmanufacturing"


class Gltf(dict):
    """A glTF document under construction. With no `scenes`, all its root nodes are shown."""

    def __init__(self, folder):
        super().__init__(asset={"version": "2.0"})
        self.folder = folder
        self.binary = bytearray()

    def add(self, kind, **fields):
        self.setdefault(kind, []).append(fields)
        return len(self[kind]) - 1

    def view(self, data, **fields):
        start = len(self.binary)
        self.binary += data + bytes(-len(data) % 4)
        return self.add("bufferViews", buffer=0, byteOffset=start, byteLength=len(data), **fields)

    def accessor(self, values, kind="f4", *, stored=True, **fields):
        array = np.array(values, kind).reshape(len(values), -1)
        if stored:
            fields["bufferView"] = self.view(array.tobytes())
        shape = {"count": len(array), "type": TYPES[array.shape[1]]}
        return self.add("accessors", componentType=COMPONENTS[kind], **shape, **fields)

    def mesh(self, positions=TRIANGLE, indices=None, attributes=None, **fields):
        """A mesh of one primitive. An attribute is an accessor's number, or its floats."""
        given = {"POSITION": positions, **(attributes or {})}
        attributes = {k: v if isinstance(v, int) else self.accessor(v) for k, v in given.items()}
        if indices is not None:
            fields["indices"] = self.accessor(indices, "u2")
        return self.add("meshes", primitives=[{"attributes": attributes, **fields}])

    def place(self, *arguments, **fields):
        """A new mesh on a new node, which is returned."""
        self.add("nodes", mesh=self.mesh(*arguments, **fields))
        return self["nodes"][-1]

    def textured(self, image, **use):
        """A material that shows `image`, which is encoded bytes or a URI."""
        where = {"uri": image} if isinstance(image, str) else {"bufferView": self.view(image)}
        index = self.add("textures", source=self.add("images", **where))
        base = {"baseColorTexture": {"index": index, **use}}
        return self.add("materials", pbrMetallicRoughness=base)

    def place_draco(self):
        import DracoPy

        points = np.random.default_rng(0).random((40, 3))
        faces = np.arange(38)[:, None] + [0, 1, 2]
        view = self.view(DracoPy.encode(points, faces, quantization_bits=16, compression_level=7))
        packed = {"KHR_draco_mesh_compression": {"bufferView": view, "attributes": {"POSITION": 0}}}
        self.place(self.accessor(points, stored=False), extensions=packed)
        indices = self.accessor(faces.ravel(), "u2", stored=False)
        self["meshes"][-1]["primitives"][0]["indices"] = indices
        return points

    def meshopt_accessor(self, array, mode, extension="EXT_meshopt_compression"):
        import meshopt

        index = self.view(meshopt.encode_gltf_buffer(array, mode))
        view = self["bufferViews"][index]
        packed = {**view, "mode": mode, "count": len(array), "byteStride": array[0].nbytes}
        view.update(buffer=1, byteOffset=0, byteLength=array.nbytes, extensions={extension: packed})
        return self.accessor(array, array.dtype.str[1:], stored=False, bufferView=index)

    def encode(self, suffix):
        buffer = {"byteLength": len(self.binary)}
        if suffix.lower() == ".gltf":
            buffer["uri"] = f"data:;base64,{base64.b64encode(self.binary).decode()}"
            return json.dumps({"buffers": [buffer], **self}).encode()
        text = json.dumps({"buffers": [buffer], **self}).encode()
        text += b" " * (-len(text) % 4)
        chunks = ((b"JSON", text), (b"BIN\0", self.binary))
        body = b"".join(struct.pack("<I4s", len(data), kind) + data for kind, data in chunks)
        return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body

    def save(self, name="model.glb"):
        path = self.folder / name
        path.write_bytes(self.encode(path.suffix))
        return path

    def load(self, name="model.glb", **options):
        return fc.load(self.save(name), **options)

    def part(self):
        (mesh,) = self.load().meshes
        (part,) = mesh.parts
        return part


@pytest.fixture
def gltf(tmp_path):
    return Gltf(tmp_path)


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file of that name, and give its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="module")
def one_child():
    """A module's loads share a child process, since starting one takes longer than a small file."""
    child = source.Guard()
    with pytest.MonkeyPatch.context() as patch:
        kept = SimpleNamespace(call=child.call, close=lambda: None)
        real = source.Guard
        patch.setattr(source, "Guard", lambda progress: real(progress) if progress else kept)
        yield
    child.close()


@pytest.fixture
def refused():
    """Check that a file is refused, in one line that gives its name and matches `cause`."""

    def refused(path, cause):
        with pytest.raises(fc.LoadError) as caught:
            fc.load(path)
        name, _, message = str(caught.value).partition(": ")
        assert name == str(path)
        assert "\n" not in message
        assert re.search(cause, message), message

    return refused


@pytest.fixture
def image():
    """Encode rows of pixels as an image file."""

    def image(pixels=(((255, 0, 0), (0, 0, 255)),), kind="PNG", dtype=np.uint8):
        file = io.BytesIO()
        Image.fromarray(np.array(pixels, dtype)).save(file, kind, lossless=True)
        return file.getvalue()

    return image


@pytest.fixture
def threemf():
    """Zip a 3MF package. A part given as text is the inside of a model element."""

    def threemf(body, *, attributes="", parts=None, method=zipfile.ZIP_DEFLATED):
        spaces = (
            f'xmlns="{SCHEMAS}/core/2015/02" xmlns:m="{SCHEMAS}/material/2015/02" '
            f'xmlns:p="{SCHEMAS}/production/2015/06" xmlns:b="{SCHEMAS}/beamlattice/2017/02"'
        )
        root = f'<Relationship Type="{SCHEMAS}/2013/01/3dmodel" Target="/3D/Main.model"/>'
        everything = {"_rels/.rels": f"<Relationships>{root}</Relationships>".encode()}
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            for name, part in {**everything, "3D/main.model": body, **(parts or {})}.items():
                if isinstance(part, str):
                    part = f"<model {spaces} {attributes}>{part}</model>"
                archive.writestr(zipfile.ZipInfo(name), part, method)
        return file.getvalue()

    return threemf


@pytest.fixture
def soup():
    """A scene's (T, 3, 3) triangles in world space, object by object."""

    def soup(scene):
        return np.concatenate(
            [
                part.positions[part.triangles] @ matrix[:, :3].T + matrix[:, 3]
                for mesh, matrix in zip(scene.mesh_ids, scene.matrices, strict=True)
                for part in scene.meshes[mesh].parts
            ]
        )

    return soup
