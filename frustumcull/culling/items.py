"""Draw items: each is one object and a range of its mesh's triangles, within one section.

A list of items is a (K, 4) int32 array with the columns below.
"""

from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I32, I64
from frustumcull.culling.clusters import COUNT, FIRST, SECTION, SKIP, Geometry
from frustumcull.culling.jit import inlined, kernel, wide
from frustumcull.culling.simd import prefetch

ITEM_OBJECT, ITEM_SECTION, ITEM_FIRST, ITEM_COUNT = range(4)

# A *unit* is a whole object or one node of its mesh, as `object << UNIT_SHIFT | node + 1`, with
# node −1 for the whole. Sorting units therefore brings neighbouring triangles together.
UNIT_SHIFT = 32
WHOLE = -1
_NODE_BITS = (1 << UNIT_SHIFT) - 1

# A shader's float32 misplaces an object's vertices by an amount that grows with the object's size.
# So its sphere is tested this share larger, and its boxes against planes moved out as far.
SLACK = 2.0**-18

# How many objects ahead of its work a loop prefetches.
AHEAD = 12


class Objects(NamedTuple):
    """A scene's objects, in world space."""

    mesh_ids: I32  # (N,)
    matrices: F64  # (N, 3, 4)
    centers: F64  # (N, 3)
    radii: F64  # (N,), with `SLACK` added


def no_items() -> I32:
    return np.empty((0, 4), np.int32)


def triangles_in(items: I32) -> int:
    return int(items[:, ITEM_COUNT].sum(dtype=np.int64))


def unit_nodes(units: I64) -> I64:
    return (units & _NODE_BITS) - 1


def whole_items(objects: Objects, geometry: Geometry, indices: I32) -> I32:
    """The items that draw those objects whole."""
    return unit_items(objects, geometry, indices.astype(np.int64) << UNIT_SHIFT)


def unit_items(objects: Objects, geometry: Geometry, units: I64) -> I32:
    """The items that draw `units`, in order, with adjoining ranges joined."""
    items = np.empty((2 * len(units), 4), np.int32)
    while (count := _expand(objects.mesh_ids, geometry, units, items)) > len(items):
        items = np.empty((count, 4), np.int32)
    return items[:count]


def node_items(geometry: Geometry, owners: I32, nodes: I32) -> I32:
    """One item for each node, with none joined."""
    return np.column_stack([owners, geometry.nodes[nodes][:, [SECTION, FIRST, COUNT]]])


@inlined
def prefetch_object(objects: Objects, index: int) -> None:
    """Start loading an object. Those in view lie all over memory, and waiting is the main cost."""
    prefetch(objects.mesh_ids, index, 1)
    prefetch(objects.matrices, 12 * index, 12)
    prefetch(objects.centers, 3 * index, 1)
    prefetch(objects.radii, index, 1)


@inlined
def unit_parts(unit: int) -> tuple[int, int]:
    """A unit's object and node."""
    return unit >> UNIT_SHIFT, (unit & _NODE_BITS) - 1


@inlined
def node_range(nodes: I32, node: int) -> tuple[int, int, int]:
    """A node's section, first triangle and number of triangles."""
    return wide(nodes[node, SECTION]), wide(nodes[node, FIRST]), wide(nodes[node, COUNT])


@inlined
def append_item(items: I32, size: int, index: int, section: int, first: int, count: int) -> int:
    """Add a range to the `size` items so far, and return the new size.

    Past the end of `items` it only counts, so the caller can try again with room for all.
    """
    last = size - 1
    if (
        0 <= last < len(items)
        and items[last, ITEM_OBJECT] == index
        and items[last, ITEM_SECTION] == section
        and items[last, ITEM_FIRST] + items[last, ITEM_COUNT] == first
    ):
        items[last, ITEM_COUNT] += count
        return size
    if size < len(items):
        items[size, ITEM_OBJECT], items[size, ITEM_SECTION] = index, section
        items[size, ITEM_FIRST], items[size, ITEM_COUNT] = first, count
    return size + 1


@kernel
def _expand(mesh_ids: I32, geometry: Geometry, units: I64, items: I32) -> int:
    nodes, mesh_nodes = geometry.nodes, geometry.mesh_nodes
    size = wide(0)
    for unit in units:
        index, node = unit_parts(unit)
        end = node + 1
        if node == WHOLE:
            node, end = mesh_nodes[mesh_ids[index]], mesh_nodes[mesh_ids[index] + 1]
        while node < end:
            section, first, count = node_range(nodes, node)
            size = append_item(items, size, index, section, first, count)
            node = nodes[node, SKIP]
    return size
