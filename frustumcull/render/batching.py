"""Turning draw items into a few OpenGL draws. Arrays in, arrays out.

There are three kinds of draw, and all run the same shader on the same numbers:

- INSTANCED: one range of the pool's indices, once for each of a run of object ids.
- GATHERED: indices copied from anywhere in the pool, for meshes whose vertices name their owner.
- COPIED: vertices and indices both copied, for small pieces and rare copies of shared meshes.
"""

from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I32, U32
from frustumcull.culling.blend_order import far_to_near
from frustumcull.culling.items import (
    AHEAD,
    ITEM_COUNT,
    ITEM_FIRST,
    ITEM_OBJECT,
    ITEM_SECTION,
    Objects,
    prefetch_object,
)
from frustumcull.culling.jit import kernel, wide
from frustumcull.render.layout import VERTEX
from frustumcull.render.placements import is_mirrored
from frustumcull.render.pool import Pool, Sections

INSTANCED, GATHERED, COPIED = range(3)
# The columns of `Plan.draws`. FIRST and COUNT are in triangles.
KIND, STATE, MIRRORED, FIRST, COUNT, FIRST_ID, INSTANCES = range(7)

# A draw of its own costs about as much as copying this many triangles' indices, or vertices too.
_WORTH_A_DRAW = 4096
_WORTH_A_DRAW_SHARED = 256
_WORDS = VERTEX.itemsize // 4
_OWNER_WORD = VERTEX.fields["owner"][1] // 4  # type: ignore[index]


class Plan(NamedTuple):
    draws: I32  # (D, 7)
    ids: I32  # the objects that INSTANCED draws step through
    indices: I32  # (T, 3), for GATHERED and COPIED draws
    vertices: U32  # (V, words of a vertex), for COPIED draws


def plan_opaque(pool: Pool, objects: Objects, items: I32, eye: F64) -> Plan:
    """Group the items by state and mesh, and draw each group from near to far."""
    keys = np.empty((3, len(items)), np.uint16)
    geometry = pool.geometry
    _sort_keys(
        objects, pool.sections, geometry.positions, geometry.triangles, geometry.mesh_origins,
        items, eye, keys,
    )  # fmt: skip
    return _plan(pool, objects, items.take(np.lexsort(keys), axis=0), ordered=False)


def plan_blended(pool: Pool, objects: Objects, items: I32, view: F64, window: F64) -> Plan:
    """Draw the items from far to near, in an order that does not depend on what else is drawn."""
    layered = pool.data.layered_meshes
    ordered = far_to_near(objects, pool.geometry, pool.blended, layered, items, view, window)
    return _plan(pool, objects, ordered, ordered=True)


def _plan(pool: Pool, objects: Objects, items: I32, *, ordered: bool) -> Plan:
    draws = np.empty((len(items), 7), np.int32)
    targets = np.empty(len(items), np.int32)
    count = _group(objects.matrices, pool.sections, items, ordered, draws, targets)
    draws = draws[:count]
    sizes = draws[:, COUNT] * (draws[:, KIND] != INSTANCED)
    np.copyto(draws[:, FIRST], np.cumsum(sizes) - sizes, where=sizes > 0, casting="unsafe")
    indices = np.empty((sizes.sum(), 3), np.int32)
    vertices = np.empty((3 * sizes[draws[:, KIND] == COPIED].sum(), _WORDS), np.uint32)
    words = pool.vertices.view(np.uint32).reshape(-1, _WORDS)
    cursors = draws[:, FIRST].copy()
    used = _fill(words, pool.geometry.triangles, items, draws, targets, cursors, indices, vertices)
    return Plan(draws, items[:, ITEM_OBJECT].copy(), indices, vertices[:used])


@kernel
def _sort_keys(
    objects: Objects,
    sections: Sections,
    positions: np.ndarray,
    triangles: I32,
    origins: F64,
    items: I32,
    eye: F64,
    keys: np.ndarray,
) -> None:
    """Three 16-bit keys an item, the most significant last, which NumPy sorts by radix."""
    mesh_ids, matrices, _, _ = objects
    for k in range(len(items)):
        prefetch_object(objects, wide(items[min(k + AHEAD, len(items) - 1), ITEM_OBJECT]))
        index, section = wide(items[k, ITEM_OBJECT]), items[k, ITEM_SECTION]
        vertex = triangles[items[k, ITEM_FIRST] + items[k, ITEM_COUNT] // 2, 0]
        squared = 0.0
        for row in range(3):
            offset = matrices[index, row, 3] - eye[row]
            for axis in range(3):
                place = positions[vertex, axis] + origins[mesh_ids[index], axis]
                offset += matrices[index, row, axis] * place
            squared += offset * offset
        piece = sections.shared[section] and items[k, ITEM_COUNT] < sections.size[section]
        group = is_mirrored(matrices, index) << 31 | sections.rank[section] << 1 | (piece != 0)
        # The leading bits of a positive float rise with its value.
        keys[0, k] = np.float32(squared).view(np.uint32) >> 20
        keys[1, k], keys[2, k] = group & 0xFFFF, group >> 16


@kernel
def _group(
    matrices: F64, sections: Sections, items: I32, ordered: bool, draws: I32, targets: I32
) -> int:
    """Fill `draws`, and say in `targets` which draw each item goes into.

    Unless the items are `ordered`, one can join an earlier draw of its state.
    """
    size, start, gathering, copying = 0, 0, -1, -1
    while start < len(items):
        section, first = items[start, ITEM_SECTION], items[start, ITEM_FIRST]
        count, state = items[start, ITEM_COUNT], sections.state[section]
        mirrored = is_mirrored(matrices, wide(items[start, ITEM_OBJECT]))
        end = start + 1
        while (
            end < len(items)
            and items[end, ITEM_FIRST] == first
            and items[end, ITEM_COUNT] == count
            and is_mirrored(matrices, wide(items[end, ITEM_OBJECT])) == mirrored
        ):
            end += 1
        total = (end - start) * count
        if total >= (_WORTH_A_DRAW_SHARED if sections.shared[section] else _WORTH_A_DRAW):
            kind, target = INSTANCED, -1
        else:
            kind, target = (COPIED, copying) if sections.shared[section] else (GATHERED, gathering)
        if (
            target < 0
            or draws[target, STATE] != state
            or draws[target, MIRRORED] != mirrored
            or (ordered and target != size - 1)
        ):
            target = size
            size += 1
            draws[target, KIND], draws[target, STATE] = kind, state
            draws[target, MIRRORED], draws[target, FIRST] = mirrored, first
            draws[target, COUNT], draws[target, FIRST_ID] = 0, start
            draws[target, INSTANCES] = end - start if kind == INSTANCED else 1
        draws[target, COUNT] += count if kind == INSTANCED else total
        if kind == GATHERED:
            gathering = target
        elif kind == COPIED:
            copying = target
        for k in range(start, end):
            targets[k] = target
        start = end
    return size


@kernel
def _fill(
    pool: U32,
    triangles: I32,
    items: I32,
    draws: I32,
    targets: I32,
    cursors: I32,
    indices: I32,
    vertices: U32,
) -> int:
    """Write the index list and the copied vertices, and return how many vertices that took."""
    used = 0
    for k in range(len(items)):
        target = targets[k]
        if draws[target, KIND] == INSTANCED:
            continue
        first, count, at = items[k, ITEM_FIRST], items[k, ITEM_COUNT], cursors[target]
        cursors[target] += count
        low = high = triangles[first, 0]
        for t in range(count):
            for corner in range(3):
                vertex = triangles[first + t, corner]
                indices[at + t, corner] = vertex
                low, high = min(low, vertex), max(high, vertex)
        if draws[target, KIND] == GATHERED:
            continue
        # Copy the span of vertices that the item uses, or one for each corner if that is fewer.
        span = high - low < 3 * count
        copies = high - low + 1 if span else 3 * count
        for n in range(copies):
            vertex = low + n if span else triangles[first + n // 3, n % 3]
            for word in range(_WORDS):
                vertices[used + n, word] = pool[vertex, word]
            vertices[used + n, _OWNER_WORD] = items[k, ITEM_OBJECT]
        for t in range(count):
            for corner in range(3):
                indices[at + t, corner] = used + (
                    indices[at + t, corner] - low if span else 3 * t + corner
                )
        used += copies
    return used
