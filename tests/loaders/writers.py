"""FBX, COLLADA, USD and IFC files as text or bytes, made with none of their libraries."""

import base64
import struct
import zlib

CORNERS = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 2.0, 0.0]


def fbx_properties(values):
    def row(name, value):
        fields = map(float, value) if isinstance(value, tuple) else [value]
        return ("P", [name.replace("Lcl_", "Lcl "), "type", "", "", *fields])

    return ("Properties70", [], [row(name, value) for name, value in values.items()])


def fbx_model(number, name, kind="Mesh", **properties):
    return ("Model", [number, f"Model::{name}", kind], [fbx_properties(properties)])


def fbx_layer(kind, mapping, name="", indexed=False, **arrays):
    rows = [
        ("Name", [name]),
        ("MappingInformationType", [mapping]),
        ("ReferenceInformationType", ["IndexToDirect" if indexed else "Direct"]),
    ]
    return (f"LayerElement{kind}", [0], rows + [(key, [values]) for key, values in arrays.items()])


def fbx_geometry(number, positions, corners, *layers):
    arrays = [("Vertices", [positions]), ("PolygonVertexIndex", [corners])]
    return ("Geometry", [number, "Geometry::shape", "Mesh"], [*arrays, *layers])


def fbx(objects, links, *, binary=True, version=7400, order="<", **settings):
    """Geometry 1 is the triangle `CORNERS`. A link is a child, its parent, and maybe a property."""
    uvs = fbx_layer("UV", "ByPolygonVertex", UV=[0.0, 0.0, 1.0, 0.0, 0.0, 1.0])
    records = [
        ("FBXHeaderExtension", [], [("FBXVersion", [version])]),
        ("GlobalSettings", [], [fbx_properties(settings)]),
        ("Objects", [], [fbx_geometry(1, CORNERS, [0, 1, -3], uvs), *objects]),
        ("Connections", [], [("C", ["OP" if link[2:] else "OO", *link]) for link in links]),
    ]
    if not binary:
        return "".join(_fbx_text(*record) for record in records).encode(errors="surrogateescape")
    file = bytearray(
        b"Kaydara FBX Binary  \0\x1a" + struct.pack(f"{order}?I", order == ">", version)
    )
    head = struct.Struct(order + ("3QB" if version >= 7500 else "3IB"))
    for record in records:
        _fbx_binary(file, head, *record)
    return bytes(file) + bytes(head.size + 160)


def _fbx_text(name, values, children=None):
    def text(value):
        if isinstance(value, list):
            return f"*{len(value)} {{\na: {','.join(map(str, value))}\n}}"
        if isinstance(value, bytes):
            return f',\n"{base64.b64encode(value).decode()}"'
        return f'"{value}"' if isinstance(value, str) else str(value)

    inside = "" if children is None else f" {{\n{''.join(_fbx_text(*c) for c in children)}}}"
    return f"\t{name}: {', '.join(map(text, values))}{inside}\n"


def _fbx_binary(file, head, name, values, children=None):
    def pack(code, layout, *fields):
        return code.encode() + struct.pack(head.format[0] + layout, *fields)

    def packed(value):
        if isinstance(value, list):
            code, compressed = "i" if isinstance(value[0], int) else "d", len(value) > 6
            data = pack("", f"{len(value)}{code}", *value)
            data = zlib.compress(data, 1) if compressed else data
            return pack(code, "3I", len(value), compressed, len(data)) + data
        if isinstance(value, str):
            data = "\0\1".join(value.split("::")[::-1]).encode(errors="surrogateescape")
            return pack("S", "I", len(data)) + data
        if isinstance(value, bytes):
            return pack("R", "I", len(value)) + value
        if isinstance(value, bool | float):
            return pack("B", "?", value) if isinstance(value, bool) else pack("D", "d", value)
        return pack("L", "q", value) if name == "C" or len(values) == 3 else pack("I", "i", value)

    start, data = len(file), b"".join(map(packed, values))
    file += bytes(head.size) + name.encode() + data
    for child in children or ():
        _fbx_binary(file, head, *child)
    file += bytes(0 if children is None else head.size)
    head.pack_into(file, start, len(file), len(values), len(data), len(name))


DAE_SHAPE = """<instance_geometry url="#shape"><bind_material><technique_common>
<instance_material symbol="m" target="#paint"/></technique_common></bind_material>
</instance_geometry>"""


def collada(nodes, *, asset="", effect="<technique><lambert/></technique>", mesh="", libraries=""):
    """`DAE_SHAPE` places the triangle `CORNERS`, which has the effect."""
    return f"""<?xml version="1.0" encoding="utf-8"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset>{asset}</asset>{libraries}
<library_effects><effect id="e"><profile_COMMON>{effect}</profile_COMMON></effect></library_effects>
<library_materials><material id="paint" name="paint"><instance_effect url="#e"/></material>
</library_materials><library_geometries><geometry id="shape"><mesh>
<source id="p"><float_array id="a" count="9">{" ".join(map(str, CORNERS))}</float_array>
<technique_common><accessor source="#a" count="3" stride="3"><param name="X" type="float"/>
<param name="Y" type="float"/><param name="Z" type="float"/></accessor></technique_common></source>
<source id="uv"><technique_common><accessor source="#a" count="3" stride="3">
<param name="S" type="float"/><param name="T" type="float"/></accessor></technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
<triangles count="1" material="m"><input semantic="VERTEX" source="#v" offset="0"/>
<input semantic="TEXCOORD" source="#uv" offset="0" set="1"/><p>0 1 2</p></triangles>{mesh}
</mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="s">{nodes}</visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#s"/></scene></COLLADA>"""


USD_SHAPE = """point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 2, 0)]
int[] faceVertexCounts = [3]
int[] faceVertexIndices = [0, 1, 2]"""


def prim(head, *body, metadata=""):
    """`head` is like "def Mesh roof"."""
    start, name = head.rsplit(" ", 1)
    return "\n".join([f'{start} "{name}" (', metadata, ") {", *body, "}"])


def moved(x, y, z, first=""):
    order = f'uniform token[] xformOpOrder = [{first}"xformOp:translate"]'
    return f"double3 xformOp:translate = ({x}, {y}, {z})\n{order}"


def instancer(name, prototypes, choices, positions, *body):
    return prim(
        f"def PointInstancer {name}",
        f"rel prototypes = [{prototypes}]",
        f"int[] protoIndices = {choices}",
        f"point3f[] positions = {positions}",
        *body,
    )


def usda(*prims, metadata=""):
    return "\n".join(["#usda 1.0", "(", metadata, ")", *prims, ""])


class Ifc:
    """A building of one storey. `box` is a solid of 1 by 2 by 3 units, standing on the origin."""

    def __init__(self, prefix="$"):
        self.lines, self.elements = [], []
        add = self.add
        self.origin = add("AXIS2PLACEMENT3D", self.point(0, 0, 0), "$", "$")
        self.context = add("GEOMETRICREPRESENTATIONCONTEXT", "$,'Model',3,1.E-5", self.origin, "$")
        units = add("UNITASSIGNMENT", f"({add('SIUNIT', '*,.LENGTHUNIT.', prefix, '.METRE.')})")
        add("PROJECT", self.guid(), f"$,'Project',$,$,$,$,({self.context})", units)
        self.storey = add("BUILDINGSTOREY", self.guid(), "$,'Ground floor',$,$,$,$,$,$,$")
        self.map = add("REPRESENTATIONMAP", self.origin, self.shape(self.box()))

    def add(self, kind, *fields):
        self.lines.append(f"#{len(self.lines) + 1}=IFC{kind}({','.join(fields)});")
        return f"#{len(self.lines)}"

    def guid(self):
        return f"'{len(self.lines):022}'"

    def point(self, *values):
        return self.add("CARTESIANPOINT", str(tuple(map(float, values))))

    def box(self, style=None, transparency="$"):
        centre = self.add("AXIS2PLACEMENT2D", self.point(0.5, 1), "$")
        profile = self.add("RECTANGLEPROFILEDEF", ".AREA.,$", centre, "1.,2.")
        up = self.add("DIRECTION", "(0.,0.,1.)")
        solid = self.add("EXTRUDEDAREASOLID", profile, self.origin, up, "3.")
        if style:
            red = self.add("COLOURRGB", "$,1.,0.,0.")
            shading = self.add("SURFACESTYLESHADING", red, transparency)
            surface = self.add("SURFACESTYLE", f"'{style}',.BOTH.,({shading})")
            self.add("STYLEDITEM", solid, f"({surface}),$")
        return solid

    def shape(self, item, name="Body", kind="SweptSolid"):
        return self.add("SHAPEREPRESENTATION", self.context, f"'{name}','{kind}',({item})")

    def mapped(self, at=(0, 0, 0), scale=1.0):
        target = self.add("CARTESIANTRANSFORMATIONOPERATOR3D", "$,$", self.point(*at), f"{scale},$")
        return self.shape(self.add("MAPPEDITEM", self.map, target), kind="MappedRepresentation")

    def element(self, kind, name, at=(0, 0, 0), shapes=None, guid=None):
        axes = self.add("AXIS2PLACEMENT3D", self.point(*at), "$,$")
        place = self.add("LOCALPLACEMENT", "$", axes)
        body = self.add("PRODUCTDEFINITIONSHAPE", f"$,$,({shapes or self.shape(self.box())})")
        rest = "$,$,$" if kind == "SPACE" else "$,$"
        guid = f"'{guid}'" if guid else self.guid()
        self.elements.append(self.add(kind, guid, f"$,'{name}',$,$", place, body, rest))
        return self.elements[-1]

    def text(self):
        inside = f"$,$,$,({','.join(self.elements)})"
        self.add("RELCONTAINEDINSPATIALSTRUCTURE", self.guid(), inside, self.storey)
        header = "FILE_DESCRIPTION((''),'2;1');FILE_NAME('','',(''),(''),'','','');"
        start = f"ISO-10303-21;\nHEADER;\n{header}\nFILE_SCHEMA(('IFC4'));\nENDSEC;\nDATA;"
        return "\n".join([start, *self.lines, "ENDSEC;", "END-ISO-10303-21;", ""])


def _fbx_copies(count):
    models = [fbx_model(i + 2, f"n{i}", Lcl_Translation=(i, 0, 0)) for i in range(count)]
    return fbx(models, [link for i in range(2, count + 2) for link in ((i, 0), (1, i))])


def _collada_copies(count):
    node = '<node id="n{0}"><translate>{0} 0 0</translate>{1}</node>'
    return collada("".join(node.format(i, DAE_SHAPE) for i in range(count))).encode()


def _usd_copies(count):
    link = "instanceable = true\nreferences = </Kit>"
    copies = (prim(f"def Xform n{i}", moved(i, 0, 0), metadata=link) for i in range(count))
    return usda(prim("class Kit", prim("def Mesh shape", USD_SHAPE)), *copies).encode()


def _ifc_copies(count):
    model = Ifc()
    for i in range(count):
        model.element("COLUMN", f"n{i}", (i, 0, 0), model.mapped())
    return model.text().encode()


# For each suffix, what makes a file of so many instances of one mesh, one unit apart along X.
COPIES = {".fbx": _fbx_copies, ".dae": _collada_copies, ".usda": _usd_copies, ".ifc": _ifc_copies}
