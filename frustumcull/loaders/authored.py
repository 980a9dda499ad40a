"""What FBX and COLLADA share: attributes for each corner, maps that each have their own uvs, and
the habits of the programs that export them."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from frustumcull.arrays import F64, I64
from frustumcull.loaders.records import FileRecord, ImageLink, MaterialRecord, PartRecord
from frustumcull.loaders.surfaces import distinct_rows

# A colour counts as grey if its channels differ by less than this.
_GREY = 0.02
# The angle-weighted normals at a vertex cancel if their sum is under this fraction of the angles.
_CANCELLED = 1e-3


class Mapping(NamedTuple):
    """How a map lies on a mesh: which set of uvs, and the two rows of an affine transform."""

    uv_set: str = ""
    transform: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)


class Map(NamedTuple):
    link: ImageLink
    mapping: Mapping


class Look(NamedTuple):
    """A material, and the mapping that all its maps share, if it has any."""

    record: MaterialRecord = MaterialRecord()
    mapping: Mapping | None = None


# For a mesh's attribute, the values at some of its corners.
Attribute = Callable[[I64], F64]
Key = TypeVar("Key")


def look_of(
    contents: FileRecord,
    record: MaterialRecord,
    color: Map | None,
    emissive: Map | None,
    opacity: Map | None,
) -> Look:
    """`record` with those maps. A part has one set of uvs, so the first map decides the mapping,
    and a later one is left out if it has another transform or names another set."""
    if not (lead := color or emissive or opacity):
        return Look(record)

    def link(given: Map | None) -> ImageLink | None:
        if given is None:
            return None
        sets = {given.mapping.uv_set, lead.mapping.uv_set} - {""}
        if len(sets) < 2 and given.mapping.transform == lead.mapping.transform:
            return given.link
        contents.leave_out("textures that need a second set of uvs", record.name)
        return None

    record = record._replace(
        image=link(color), emissive_map=link(emissive), opacity_map=link(opacity)
    )
    # Without a map, an emissive colour over a texture is an exporter's filler.
    if not record.emissive_map and (color or emissive):
        record = record._replace(emissive=(0.0, 0.0, 0.0))
    return Look(record._replace(opacity=1.0) if record.opacity_map else record, lead.mapping)


def with_opacities_mended(looks: dict[Key, Look]) -> dict[Key, Look]:
    """Some exporters write transparency as opacity, so that opaque materials have 0 and not 1. If
    a file has some with 0 and none with 1, they are all inverted."""
    plain = {key: look.record for key, look in looks.items() if not look.record.opacity_map}
    opacities = {record.opacity for record in plain.values()}
    if 0 not in opacities or 1 in opacities:
        return looks
    return looks | {
        key: looks[key]._replace(record=record._replace(opacity=1 - record.opacity))
        for key, record in plain.items()
    }


def part_of(
    look: Look,
    positions: F64,
    vertices: I64,
    corners: I64,
    normals: Attribute | None,
    uv_sets: dict[str, Attribute],
    colors: Attribute | None,
) -> PartRecord:
    """The triangles whose (T, 3) `corners` have the positions `positions[vertices[corners]]`."""
    record, uvs, tints = look.record, None, None
    # The vertices are the mesh's corners, or else the triangles' if those are fewer.
    flat, triangles = np.arange(min(len(vertices), corners.size)), corners
    if corners.size < len(vertices):
        flat, triangles = corners.ravel(), flat.reshape(-1, 3)
    if look.mapping and uv_sets:
        rows = np.reshape(look.mapping.transform, (2, 3))
        uv_set = uv_sets.get(look.mapping.uv_set) or next(iter(uv_sets.values()))
        uvs = uv_set(flat)[:, :2] @ rows[:, :2].T + rows[:, 2]
    # Under a texture, vertex colours are data for a game's own shader.
    if colors and not record.image:
        tints = _vertex_colors(colors(flat)[:, :3], triangles, record.color)
    directions = normals(flat)[:, :3] if normals else None
    return PartRecord(
        record, positions.take(vertices[flat], axis=0), triangles, directions, uvs, tints
    )


def _vertex_colors(values: F64, used: I64, color: tuple[float, ...]) -> F64 | None:
    """All black or all white is a set that nobody painted. Otherwise they multiply the material's
    colour, unless that is a default grey and they have hues of their own."""
    if not (own := values[used.ravel()]).any() or (own >= 1).all():
        return None
    painted = max(color) - min(color) < _GREY <= np.ptp(own, axis=1).max()
    return values if painted or not any(color) else values * color


def with_backs_apart(parts: list[PartRecord]) -> list[PartRecord]:
    """The parts, with faces that lie back to back made single-sided, so that each shows only from
    its own side. SketchUp writes such a pair for a face that has a material on each side.

    The two may be triangulated differently. They are known by their angle-weighted normals, which
    cancel at each of their vertices.
    """
    if len(parts) < 2:
        return parts
    points = np.concatenate([part.positions[part.triangles.ravel()] for part in parts])
    vertices, corners = distinct_rows(points)[1], points.reshape(-1, 3, 3)
    edges = np.roll(corners, -1, axis=1) - corners
    normals = np.cross(edges[:, 0], edges[:, 1])
    areas = np.linalg.norm(normals, axis=1)[:, None]
    angles = np.arctan2(areas, -np.einsum("tki,tki->tk", edges, np.roll(edges, 1, axis=1)))
    normals = np.nan_to_num(normals / areas)
    sums = [np.bincount(vertices, (angles * normals[:, [axis]]).ravel()) for axis in range(3)]
    cancelled = np.linalg.norm(sums, axis=0) < _CANCELLED * np.bincount(vertices, angles.ravel())
    paired = cancelled[vertices].reshape(-1, 3).all(axis=1) & (areas[:, 0] > 0)
    ends, result = np.cumsum([len(part.triangles) for part in parts]), []
    for part, own in zip(parts, np.split(paired, ends[:-1]), strict=True):
        sides = ((own, part.material._replace(double_sided=False)), (~own, part.material))
        result += [part.only(*side) for side in sides] if own.any() else [part]
    return result
