"""Geomview's Object File Format, as text, with its ST, C and N variants."""

import re

import numpy as np

from frustumcull.arrays import F64, I64
from frustumcull.errors import InputError
from frustumcull.limits import MAX_VERTICES, check_limit
from frustumcull.loaders.faces import Faces
from frustumcull.loaders.polygons import ramps
from frustumcull.loaders.source import Source
from frustumcull.loaders.surfaces import linear_colors
from frustumcull.loaders.text import Lines, Table
from frustumcull.scene.scene import Scene

# The counts may follow on the same line, and in the ModelNet files with no space between.
_KEYWORD = re.compile(
    rb"(?:ST)?(?P<colors>C?)(?P<normals>N?)(?P<colors_last>C?)OFF|", re.IGNORECASE
)
_GREY = 0.8


def read(source: Source) -> Scene:
    lines = Lines(source.read())
    rows = lines.filled()
    if not len(rows):
        raise InputError("the file is empty")
    keyword = _KEYWORD.match(lines[rows[0]])
    assert keyword is not None  # The keyword is optional, so the pattern matches anything.
    counts = lines[rows[0]][keyword.end() :].partition(b"#")[0].split()
    if not counts and len(rows) > 1:
        rows = rows[1:]
        counts = lines[rows[0]].partition(b"#")[0].split()
    if len(counts) not in (2, 3) or not all(n.isdigit() and len(n) < 19 for n in counts):
        raise lines.error(rows[0], "expected OFF, then the counts of vertices, faces and edges")
    vertex_count, face_count = int(counts[0]), int(counts[1])
    if vertex_count + face_count >= len(rows):
        raise InputError(
            f"it is truncated: it counts {vertex_count:,} vertices and {face_count:,} faces, "
            f"but {len(rows) - 1:,} lines follow"
        )
    check_limit(vertex_count, MAX_VERTICES, "stored vertices")
    vertex_rows, face_rows, rest = np.split(rows[1:], [vertex_count, vertex_count + face_count])
    if len(rest):
        source.leave_out("lines of text after the last counted face")

    positions, vertices = lines.points(vertex_rows)
    table = lines.table(face_rows)
    stated = table.columns(0, 1)[:, 0]
    whole = (stated >= 0) & (stated < table.counts) & (stated % 1 == 0)
    lines.require(face_rows, whole, "a face is its number of corners, then that many indices")
    sizes = stated.astype(np.int64)
    faces = Faces(positions, table.values[np.repeat(table.starts + 1, sizes) + ramps(sizes)], sizes)
    if keyword["normals"]:
        faces.normals = vertices.columns(3, 3)
    if keyword["colors"] or keyword["colors_last"]:
        faces.colors = _colors(vertices, np.full(vertex_count, 6 if keyword["normals"] else 3))
    faces.face_colors = _colors(table, sizes + 1)
    return faces.scene(source)


def _colors(table: Table, first: I64) -> F64 | None:
    """The colour that starts at column `first` of each line, or grey on lines that have none."""
    given = table.counts >= first + 3
    if not given.any():
        return None
    colors = linear_colors(table.columns(first, 3))
    colors[~given, :3] = _GREY
    return colors
