"""Finding duplicates: the same triangles, look and place, however they are stored."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I32
from frustumcull.measure.audit.aimed import Item
from frustumcull.scene.material import Material
from frustumcull.scene.mesh import Part
from frustumcull.scene.scene import Scene
from frustumcull.scene.triangles import part_positions

# The position tolerance, as a fraction of the object's radius. It exceeds the rounding in a text
# file, but is less than a decal's offset from its wall.
_TOLERANCE = 2e-4
# Extra tolerance, as a fraction of the distance from the origin. It covers a few float32 rounding
# steps in a copy whose transform is baked in. Far from the origin that would join neighbours, so
# it is capped at a fraction of the radius.
_ROUNDING, _MOST_ROUNDING = 4e-7, 1e-3
# Positions and normals are projected onto these directions to get sort keys. Neither follows a
# grid's rows or diagonals, so different positions rarely get the same key.
_ALONG, _FACING = np.array([(0.5377, 0.7193, 0.4399), (0.6131, -0.3571, 0.7047)])
# After sorting by that key, each object is compared with this many predecessors. Even among
# millions of objects, fewer than this lie within the tolerance.
_NEIGHBOURS = 32
# The tolerances for the mean of a vertex attribute, and for its mean weighted by position.
_SAME_MEANS = np.array([[1e-4], [2e-3]])


def originals(scene: Scene) -> I32:
    """For each object number, the first shown object with the same geometry in the same place.
    An object that is unique, hidden or removed maps to itself."""
    counts = scene.contents.shown_triangles()
    first = np.arange(len(counts), dtype=np.int32)
    means = np.einsum("nij,nj->ni", scene.matrices[:, :, :3], _mean_corners(scene)[scene.mesh_ids])
    means += scene.matrices[:, :, 3]
    # The stored vertices say nothing about a posed object, so its bound's centre is used.
    means = np.where(scene.posed(first)[:, None], scene.centers, means)
    rounding = np.minimum(_ROUNDING * np.abs(means).sum(axis=1), _MOST_ROUNDING * scene.radii)
    slack = _TOLERANCE * scene.radii + rounding
    along = means @ _ALONG
    order = np.lexsort((along, counts))
    order = order[counts[order] > 0]
    for offset in range(1, _NEIGHBOURS + 1):
        a, b = order[:-offset], order[offset:]
        near = (counts[a] == counts[b]) & (along[b] - along[a] <= slack[a])
        if not near.any():
            break
        a, b = a[near], b[near]
        near = np.abs(means[a] - means[b]).max(axis=1) <= slack[a]
        for one, other in zip(a[near].tolist(), b[near].tolist(), strict=True):
            low, high = sorted((_root(first, one), _root(first, other)))
            if low != high and _same(scene, Item(one), Item(other), slack[one]):
                first[high] = first[one] = first[other] = low
    while (first != first[first]).any():
        first = first[first]
    return first


def duplicate_parts(scene: Scene, index: int) -> Iterator[tuple[Item, Item]]:
    """Each part of an object that repeats an earlier part, with that earlier one."""
    earlier: dict[tuple[Material, int], list[tuple[Item, F64]]] = {}
    for number, part in enumerate(scene.meshes[scene.mesh_ids[index]].parts):
        item = Item(index, number)
        center, radius = item.sphere(scene)
        alike = earlier.setdefault((part.material, len(part.triangles)), [])
        gaps = np.abs(np.reshape([place for _, place in alike], (-1, 3)) - center).max(axis=1)
        near = (alike[row][0] for row in np.flatnonzero(gaps <= _TOLERANCE * radius))
        if first := next((n for n in near if _same(scene, n, item, _TOLERANCE * radius)), None):
            yield item, first
        else:
            alike.append((item, center))


def _root(first: I32, index: int) -> int:
    while first[index] != index:
        index = int(first[index])
    return index


def _mean_corners(scene: Scene) -> F64:
    """(M, 3): the mean of each mesh's triangle corners. Welding or reordering does not change
    it."""
    geometry = scene.cull_data.geometry
    counts, corners = geometry.mesh_triangles, geometry.triangles.ravel()
    used = np.flatnonzero(counts)
    starts = np.minimum.reduceat(corners, 3 * (counts.cumsum() - counts)[used])
    sums = np.add.reduceat(geometry.positions * np.bincount(corners)[:, None], starts)
    means = geometry.mesh_origins.copy()
    means[used] += sums / (3 * counts[used, None])
    return means


def _same(scene: Scene, one: Item, other: Item, slack: float) -> bool:
    # A coat of another look, such as a decal, is intended, and deleting either changes the picture.
    if not np.array_equal(*scene.contents.table.tints[[one.object, other.object]]):
        return False
    if identical(scene, one, other):
        return True
    center, radius = one.sphere(scene)
    placed = _placed(scene, one, center), _placed(scene, other, center)
    first, second = (_look(parts, radius or 1) for parts in placed)
    return bool(
        first.keys() == second.keys()
        and all((np.abs(first[key] - second[key]) <= _SAME_MEANS).all() for key in first)
        and np.abs(_signature(placed[0]) - _signature(placed[1])).max() <= 2 * slack
    )


def identical(scene: Scene, one: Item, other: Item) -> bool:
    """Whether the two are the same rigid mesh, or part of it, under the same matrix."""
    pair = [one.object, other.object]
    meshes, matrices = scene.mesh_ids[pair], scene.matrices[pair]
    alike = one.part == other.part and meshes[0] == meshes[1] and np.array_equal(*matrices)
    return bool(alike and not scene.contents.meshes.posed[meshes[0]])


class _Placed(NamedTuple):
    part: Part
    corners: F64  # (T, 3, 3) in world space, from a nearby origin, anticlockwise from the front
    attributes: F64  # (T, 3, 9): each corner's uv, colour and world-space normal


def _placed(scene: Scene, item: Item, origin: F64) -> list[_Placed]:
    linear, shift = np.hsplit(scene.matrices[item.object], [3])
    mesh, found = scene.meshes[scene.mesh_ids[item.object]], []
    positions = part_positions(scene.contents, item.object)
    for number in range(len(mesh.parts)) if item.part is None else [item.part]:
        part = mesh.parts[number]
        attributes = np.ones((len(part.positions), 9))
        if part.uvs is not None and (part.material.texture or part.material.emissive_texture):
            attributes[:, :2] = part.uvs
        if part.colors is not None:
            attributes[:, 2:6] = part.colors
        if part.normals is not None:
            normals = part.normals @ np.linalg.pinv(linear)
            attributes[:, 6:] = normals / (np.linalg.norm(normals, axis=1)[:, None] + 1e-300)
        points = positions[number] @ linear.T + (shift.T - origin)
        triangles = part.triangles[:, :: -1 if np.linalg.det(linear) < 0 else 1]
        found.append(_Placed(part, points[triangles], attributes[triangles]))
    return found


def _look(parts: list[_Placed], radius: float) -> dict[tuple[Material, int], F64]:
    """For each material and its triangle count, (2, 9) means of the corners' attributes. The
    second row is weighted by position, so it tells a texture from a turned copy of it."""
    sums: dict[Material, F64] = {}
    counts = Counter[Material]()
    for part, corners, attributes in parts:
        weights = corners.reshape(-1, 3) @ _ALONG / radius
        rows = np.array([np.ones_like(weights), weights]) @ attributes.reshape(-1, 9)
        sums[part.material] = sums.get(part.material, 0) + rows
        counts[part.material] += len(weights)
    return {(material, count): sums[material] / count for material, count in counts.items()}


def _signature(parts: list[_Placed]) -> F64:
    """A sorted key for each triangle, made from its centroid and its normal. The normal makes the
    front and back faces of a sheet differ."""
    a, b, c = np.concatenate([placed.corners for placed in parts]).swapaxes(0, 1)
    normals = np.cross(b - a, c - a)
    # Dividing by the perimeter turns the normal into a length, with no more rounding error than a
    # corner has.
    perimeters = np.linalg.norm([b - a, c - b, a - c], axis=2).sum(axis=0)
    return np.sort((a + b + c) @ _ALONG / 3 + normals @ _FACING / np.maximum(perimeters, 1e-300))
