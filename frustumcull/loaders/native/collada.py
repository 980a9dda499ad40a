"""COLLADA, by Assimp.

Its Python binding gives nodes' ids in place of their names, refuses a file that has lines, and
misses uvs whose sets are not numbered from 0. So the names are looked up in the XML, and Assimp is
given a copy that suits it.
"""

from pathlib import Path
from xml.etree import ElementTree

from frustumcull.errors import InputError
from frustumcull.loaders.native import assimp
from frustumcull.loaders.native.budget import ChildBudget
from frustumcull.loaders.records import FileRecord

_LINES = ("lines", "linestrips")
_LEFT_OUT = {
    "channel": "animations",
    "instance_light": "lights",
    "instance_camera": "cameras",
    "skin": "skins",
    "morph": "blend shapes",
    **dict.fromkeys(("spline", "brep"), "curves and surfaces"),
    **dict.fromkeys(_LINES, "lines"),
}


def convert(budget: ChildBudget, path: Path, scratch: Path) -> FileRecord:
    assimp.allow_for(budget, path)
    contents, names = FileRecord(), {}
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, ValueError, LookupError):
        # Exporters write names in encodings that the file does not declare.
        text = path.read_bytes().decode("utf-8-sig", "replace")
        try:
            root = ElementTree.fromstring(text)
        except ElementTree.ParseError as error:
            raise InputError(f"it is not COLLADA, or it is cut short ({error})") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        if element.tag in _LEFT_OUT:
            contents.leave_out(_LEFT_OUT[element.tag])
        if element.tag in ("node", "geometry") and element.get("name"):
            names[element.get("id") or element.get("sid")] = element.attrib["name"]
    if root.tag != "COLLADA":
        raise InputError("it is not a COLLADA file")
    for number, node in enumerate(root.iter("node")):
        if node.get("name") and not (node.get("id") or node.get("sid")):
            node.set("id", f"unnamed node {number}")
            names[node.get("id")] = node.attrib["name"]
    for mesh in root.iter("mesh"):
        mesh[:] = [child for child in mesh if child.tag not in _LINES]
        for semantic in ("TEXCOORD", "COLOR"):
            inputs = mesh.findall(f"*/input[@semantic='{semantic}']")
            sets = sorted({given.get("set", "0") for given in inputs})
            for given in inputs:
                given.set("set", str(sets.index(given.get("set", "0"))))
    copy = scratch / "model.dae"
    ElementTree.ElementTree(root).write(copy, "utf-8")
    root.clear()
    assimp.fill(budget, contents, copy, lambda name: names.get(name, name))
    return contents
