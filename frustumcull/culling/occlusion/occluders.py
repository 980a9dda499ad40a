"""Occluder selection.

Each occludee is scored by how many others lie behind it on screen. Those that score are rasterised
from front to back, within a budget of triangles. That is a trial: one that hides something stays an
occluder for some frames, and one that does not is rested for some frames. An occluder cannot be
scored while it is in use, because what lies behind it is culled. So each one expires, and has
another trial in that same frame.
"""

from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I32, I64, Mask
from frustumcull.culling.occlusion.occludees import CullParameters, Footprints, box_at, vertex_error
from frustumcull.culling.occlusion.pyramid import (
    WIDTH,
    Pyramid,
    Rectangle,
    footprint,
    pixels_under,
    tiles_visible,
)
from frustumcull.culling.occlusion.rasterizer import (
    ROWS_USED,
    OccluderTriangles,
    Scratch,
    WindowPlane,
    draw_state,
    draw_triangles,
)
from frustumcull.geometry.clusters import CLUSTER_SIZE, SKIP, Geometry
from frustumcull.geometry.lod.selection import must_descend
from frustumcull.geometry.placement import is_mirrored, localize
from frustumcull.geometry.ranges import (
    Objects,
    node_range,
    occludee_span,
)
from frustumcull.jit.kernels import inlined, kernel, unsigned, wide
from frustumcull.jit.simd import TILE, TILE_SHIFT, borrowed

# To be worth a trial, an occluder needs one occludee behind it for this many of its triangles, plus
# one for this many of its pixels. Its score is the number behind it divided by the number that it
# needs, rounded down and capped.
_TRIANGLES_PER_OCCLUDEE = 60.0
_PIXELS_PER_OCCLUDEE = 20_000.0
_MAX_SCORE = 64
# With at most this many triangles in view there is time to spare. Then any occludee that covers
# this fraction of the picture per triangle is rasterised, whatever lies behind it.
FEW_TRIANGLES, _COVERAGE_PER_TRIANGLE = 5_000, 1e-5
# After its trial an occluder is scored again, by the occludees that it really helped to hide. It is
# kept for between one and two times this many frames for each point, up to the cap.
_FRAMES_PER_SCORE, _MAX_FRAMES = 12, 128
# One that hid nothing rests for between one and two times this many frames, unless its score more
# than doubles.
_REST_FRAMES = 8
# The columns of the history, which is a hash table of trials. They are the occludee, the frame in
# which it expires or its rest ends, and the next frame that starts with it. For one that is
# resting, the last is its score negated. A collision only causes another trial.
_OCCLUDEE, _UNTIL, _NEXT = range(3)
_HISTORY_ROWS = 8191


class RasterPass(NamedTuple):
    """The triangles, the depth buffer and the settings for rasterising one view's occluders."""

    mesh: OccluderTriangles
    pyramid: Pyramid
    scratch: Scratch
    # For an ordinary object and for a mirrored one: 1 if front faces wind anticlockwise in the
    # picture, −1 if clockwise, and 0 if that is unknown, so that only double-sided ones occlude.
    facings: tuple[float, float]
    occluding: Mask  # (N,): which objects may be occluders
    cutaway: WindowPlane


class Survivors(NamedTuple):
    """The K occludees that last frame's occluders do not hide, as candidates to be occluders."""

    occludees: I64  # sorted
    box: Footprints
    order: I64  # their positions, from front to back
    triangles: I64
    few: bool  # whether they have at most `FEW_TRIANGLES` in all
    scores: I64  # 0 for each that has no trial in this frame


def new_history() -> I64:
    return np.full((_HISTORY_ROWS, 3), -1, np.int64)


@inlined
def _rectangle(pyramid: Pyramid, box: Footprints, k: int) -> Rectangle:
    left, right, bottom, top, nearest = box
    return pixels_under(pyramid, (left[k], right[k], bottom[k], top[k], nearest[k]))


@inlined
def _cost(pyramid: Pyramid, pixels: int, triangles: int, few: bool) -> tuple[float, bool]:
    """How many occludees must lie behind an occluder, and whether to rasterise it regardless."""
    needed = triangles / _TRIANGLES_PER_OCCLUDEE + pixels / _PIXELS_PER_OCCLUDEE
    least = _COVERAGE_PER_TRIANGLE * pyramid.width * pyramid.height * triangles
    return needed, few & (pixels >= least)


@kernel
def score(pyramid: Pyramid, survivors: Survivors, history: I64, frame: int, behind: I32) -> None:
    """Fill `survivors.scores`. It goes from back to front, so that `behind`, which starts as a 0
    for each tile, counts the farther occludees centred there."""
    occludees, box, order, triangles, few, scores = borrowed(survivors)
    columns = pyramid.mips[0, WIDTH]
    for rank in range(len(order) - 1, -1, -1):
        k = unsigned(order[rank])
        x0, x1, y0, y1 = _rectangle(pyramid, box, k)
        pixels = (x1 - x0 + 1) * (y1 - y0 + 1)
        x0, x1, y0, y1 = x0 >> TILE_SHIFT, x1 >> TILE_SHIFT, y0 >> TILE_SHIFT, y1 >> TILE_SHIFT
        middle, row = (y0 + y1) // 2 * columns + (x0 + x1) // 2, occludees[k] % _HISTORY_ROWS
        known, points = history[row, _OCCLUDEE] == occludees[k], 0
        if not (known and history[row, _NEXT] == frame):
            needed, free = _cost(pyramid, pixels, triangles[k], few)
            # A small rectangle fills only a part of its tiles.
            needed *= (x1 - x0 + 1) * (y1 - y0 + 1) * TILE * TILE / pixels
            others = 0
            while y1 >= y0 and others < _MAX_SCORE * needed:
                for x in range(x0, x1 + 1):
                    others += behind[unsigned(y1 * columns + x)]
                y1 -= 1
            points = min(int(others / needed), _MAX_SCORE)
            if known and frame < history[row, _UNTIL] and points <= -2 * history[row, _NEXT]:
                points = 0
            points = max(points, wide(free))
        scores[k] = points
        behind[middle] += 1


@kernel
def review(
    pyramid: Pyramid, survivors: Survivors, visible: I64, history: I64, frame: int, out: I64
) -> int:
    """Judge this frame's trials by which survivors are still `visible`. It writes the next frame's
    occluders to `out`, which has room for 3K, from front to back. Returns how many there are."""
    occludees, box, order, triangles, few, scores = borrowed(survivors)
    # For each survivor, these are how many it helped to hide, and the last of those. Each occluded
    # one credits the last occluder of every tile under it.
    credits, credited = out[len(order) :], out[2 * len(order) :]
    for k in range(len(order)):
        credits[k], credited[k] = 0, k
    columns, at = pyramid.mips[0, WIDTH], 0
    for k in range(len(order)):
        while at < len(visible) and visible[at] < occludees[k]:
            at += 1
        if at < len(visible) and visible[at] == occludees[k]:
            continue
        x0, x1, y0, y1 = _rectangle(pyramid, box, unsigned(k))
        for y in range(y0 >> TILE_SHIFT, (y1 >> TILE_SHIFT) + 1):
            for x in range(x0 >> TILE_SHIFT, (x1 >> TILE_SHIFT) + 1):
                owner = pyramid.owners[unsigned(y * columns + x)]
                if owner >= 0 and credited[owner] != k:
                    credits[owner], credited[owner] = credits[owner] + 1, k
    size = 0
    for rank in range(len(order)):
        k = unsigned(order[rank])
        occludee = occludees[k]
        row = occludee % _HISTORY_ROWS
        if scores[k]:
            x0, x1, y0, y1 = _rectangle(pyramid, box, k)
            needed, free = _cost(pyramid, (x1 - x0 + 1) * (y1 - y0 + 1), triangles[k], few)
            passed = free | (credits[k] > 0)
            frames = min(int(_FRAMES_PER_SCORE * credits[k] / needed) + 2, _MAX_FRAMES)
            frames = frames if passed else _REST_FRAMES
            # A jitter keeps occluders that were selected together from expiring together.
            history[row, _OCCLUDEE] = occludee
            history[row, _UNTIL] = frame + frames + (occludee + frame) % 1021 % frames
            history[row, _NEXT] = frame if passed else -scores[k]
        in_use = (history[row, _OCCLUDEE] == occludee) & (history[row, _NEXT] == frame)
        if in_use and history[row, _UNTIL] > frame + 1:
            history[row, _NEXT], out[size] = frame + 1, occludee
            size += 1
    return size


@kernel
def draw_occluders(
    objects: Objects,
    geometry: Geometry,
    parameters: CullParameters,
    raster: RasterPass,
    occludees: I64,
    order: I64,
    scores: I64,
    budget: int,
    window: F64,
) -> int:
    """Rasterise, in that `order`, the `occludees` that have a score and are not yet occluded, until
    `budget` triangles have been processed. Returns that number, and sets the score of each that was
    not drawn to 0. `window` is (4, 4) scratch."""
    objects, geometry, window = borrowed((objects, geometry, window))
    mesh_ids, matrices, centers, radii = objects
    mesh, pyramid, scratch, facings, occluding, cutaway = borrowed(raster)
    nodes, boxes = geometry.nodes, geometry.node_boxes
    lengths, spent, current = parameters.lengths, 0, -1
    for k in order:
        points, scores[k] = scores[k], 0
        index, node, end = occludee_span(mesh_ids, geometry, occludees[k])
        if not (points and occluding[index]):
            continue
        if index != current:
            current, scratch.counts[ROWS_USED] = index, 0
        localize(objects, geometry.mesh_origins, index, parameters.window, 0.0, window)
        error = vertex_error(centers, radii, index, parameters.eye)
        state = draw_state(
            error,
            lengths,
            facings[1] if is_mirrored(matrices, index) else facings[0],
            pyramid,
            cutaway,
            k,
        )
        while node < end and spent < budget:
            _, first, count = node_range(nodes, node)
            center, half = box_at(boxes, node)
            if not mesh.sides[first] or not tiles_visible(
                pyramid, footprint(window, lengths, error, center, half)
            ):
                node = wide(nodes[node, SKIP])
                continue
            if must_descend(mesh_ids, matrices, geometry, index, node, wide(CLUSTER_SIZE)):
                node += 1
                continue
            draw_triangles(mesh, first, count, window, state, pyramid, scratch)
            spent, scores[k] = spent + count, points
            node = wide(nodes[node, SKIP])
    return spent
