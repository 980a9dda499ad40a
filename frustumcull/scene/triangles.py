"""Reading a scene's triangles as they are now: placed, posed, and without hidden objects.

Triangles are numbered as in draw ranges. Kernels take a `Geometry` from `by_pose`, and other code
takes world-space corners from `world_corners` or `shown_triangles`.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I32, I64, runs
from frustumcull.culling.objects import OUTSIDE, classify_objects, cull_triangles
from frustumcull.geometry.clusters import Geometry
from frustumcull.geometry.extent import exact_box
from frustumcull.geometry.ranges import RANGE_OBJECT, whole_ranges
from frustumcull.scene.contents import Contents

# Triangles are transformed in batches of this size, so that their matrices stay in the cache.
_BATCH = 1 << 13


class PlacedTriangles(NamedTuple):
    corners: F64  # (T, 3, 3) in world space, anticlockwise from the front
    owners: I32  # (T,): the object that each belongs to
    numbers: I64  # (T,)


def by_pose(contents: Contents, indices: I32) -> Iterator[tuple[Geometry, I32]]:
    """Those objects in groups, each with a geometry that has its objects' present pose.

    The first group has all that are not posed. Each later one costs a pass over a mesh's vertices.
    """
    data, player, mesh_ids = contents.cull_data, contents.player, contents.table.mesh_ids
    if not player.poses:
        yield data.geometry, indices
        return
    posed = contents.posed(indices)
    yield data.geometry, indices[~posed]
    for group in player.alike(contents.meshes, mesh_ids, indices[posed]):
        mesh = int(mesh_ids[group[0]])
        yield player.geometry(data, contents.meshes.meshes[mesh], mesh, group[0]), group


def geometry_of(contents: Contents, index: int) -> Geometry:
    """The geometry that `by_pose` gives for one object."""
    return list(by_pose(contents, np.array([index], np.int32)))[-1][0]


def part_positions(contents: Contents, index: int) -> list[F64]:
    """For each part of an object's mesh, its (V, 3) mesh-space positions in the present pose."""
    number = contents.table.mesh_ids[index]
    mesh = contents.meshes.meshes[number]
    if contents.meshes.posed[number]:
        return contents.player.positions(mesh, index)
    return [part.positions for part in mesh.parts]


def world_corners(contents: Contents, owners: I32 | I64 | int, numbers: I32 | I64) -> F64:
    """(T, 3, 3) corners of the triangles `numbers` of the objects `owners`, or of one object. They
    are anticlockwise from the front, even where an object is mirrored."""
    each, geometry = np.broadcast_to(owners, len(numbers)), contents.cull_data.geometry
    vertices = geometry.triangles.take(numbers, axis=0)
    corners = geometry.positions.take(vertices, axis=0).astype(np.float64)
    if contents.player.poses:
        for posed, group in list(by_pose(contents, np.unique(each).astype(np.int32)))[1:]:
            rows = np.isin(each, group)
            corners[rows] = posed.positions[vertices[rows]]
    return to_world(contents, each, corners)


def shown_triangles(contents: Contents, objects: I32 | I64 | None = None) -> PlacedTriangles:
    """Every triangle of those objects, or of all, less the objects that are hidden or removed."""
    table, sizes = contents.table, contents.cull_data.geometry.mesh_triangles
    shown = np.flatnonzero(table.shown) if objects is None else objects[table.shown[objects]]
    meshes = table.mesh_ids[shown]
    owners = shown.astype(np.int32).repeat(sizes[meshes])
    numbers = runs((sizes.cumsum() - sizes)[meshes], sizes[meshes])
    return PlacedTriangles(world_corners(contents, owners, numbers), owners, numbers)


def to_world(contents: Contents, owners: I32 | I64, corners: F64) -> F64:
    """Transform (T, 3, 3) corners, measured from their meshes' origins, to world space in place.
    The triangles of mirrored objects are reversed."""
    mesh_ids, matrices, _, _ = contents.objects
    for first in range(0, len(owners), _BATCH):
        batch = corners[first : first + _BATCH]
        distinct, rows = np.unique(owners[first : first + _BATCH].astype(int), return_inverse=True)
        linear, shifts = matrices[distinct, :, :3], matrices[distinct, :, 3]
        origins = contents.cull_data.geometry.mesh_origins[mesh_ids[distinct]]
        shifts = shifts + np.einsum("nij,nj->ni", linear, origins)
        batch[:] = batch @ linear.swapaxes(1, 2).take(rows, axis=0) + shifts[rows, None]
        mirrored = ((np.cross(linear[:, 0], linear[:, 1]) * linear[:, 2]).sum(axis=1) < 0)[rows]
        batch[mirrored] = batch[mirrored, ::-1]
    return corners


def ranges_within(contents: Contents, geometry: Geometry, planes: F64, indices: I32) -> I32:
    """As `cull_triangles`, in the same order. A posed object or a stand-in is kept or
    dropped whole, by its box."""
    objects, marked = contents.objects, contents.cull_data.whole_meshes
    if marked is None or not (boxed := marked[objects.mesh_ids[indices]]).any():
        return cull_triangles(objects, geometry, planes, indices)
    outcomes = classify_objects(objects, geometry, planes, indices[boxed]).outcomes
    whole = whole_ranges(objects, geometry, indices[boxed][outcomes != OUTSIDE])
    ranges = np.concatenate([cull_triangles(objects, geometry, planes, indices[~boxed]), whole])
    order = np.argsort(indices)
    places = order[np.searchsorted(indices[order], ranges[:, RANGE_OBJECT])]
    return ranges[np.argsort(places, kind="stable")]


def exact_extent(contents: Contents) -> tuple[F64, F64] | None:
    """The minimum and maximum over the shown triangles' vertices, if there are any."""
    solid = np.flatnonzero(contents.shown_triangles()).astype(np.int32)
    if not len(solid):
        return None
    posed, mesh_ids = contents.posed(solid), contents.table.mesh_ids
    groups = solid[~posed], *contents.player.alike(contents.meshes, mesh_ids, solid[posed])
    positions_of = partial(part_positions, contents)
    boxes = [exact_box(contents.objects, g, contents.boxes(g), positions_of) for g in groups]
    low, high = np.stack(boxes, axis=1)
    return low.min(axis=0), high.max(axis=0)
