"""A conservative depth rasteriser for occluders.

It never covers a pixel that OpenGL might leave empty, and never writes a nearer depth. Edge
functions and depth are computed directly from homogeneous coordinates, so nothing is clipped (M.
Olano and T. Greer, "Triangle Scan Conversion using 2D Homogeneous Coordinates", 1997). A tile of
8×8 pixels that is covered completely stores one depth. A partly covered tile gets a block of 64.

OpenGL's rounding may move an edge by a small margin, so triangles cannot be drawn one at a time
without leaving cracks. A tile that an edge crosses is drawn a *patch* at a time instead. A patch is
a triangle and all that can be reached from it across shared edges within the tile. An edge is
*open* if no triangle continues the surface on its other side. However the vertices are rounded, the
patch covers every pixel that is in one of its triangles and clear of its open edges by the margin.
That includes every pixel on the inner side of all the open edges, because a line can leave the
patch only by crossing one of them outwards. The pixels get the patch's farthest depth in the tile.
With multisampling the margin is half a pixel wider, so that the whole pixel is covered.

A patch is not drawn into a tile where the near plane or a cutaway plane might clip it.
"""

import math
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F32, F64, I32, I64, U8
from frustumcull.culling.occlusion.pyramid import (
    DEPTH_MARGIN,
    FARTHEST,
    PIXEL_MARGIN,
    SLOPE_OFFSET,
    WIDTH,
    Pyramid,
)
from frustumcull.jit.kernels import inlined, kernel, unsigned, wide
from frustumcull.jit.simd import (
    TILE,
    TILE_SHIFT,
    borrowed,
    cover_block,
    fma,
    fmax,
    fmin,
    half_plane,
    lowest_bit,
)

# The values of `OccluderTriangles.sides`.
NO_SIDE, FRONT_SIDE, BOTH_SIDES = range(3)

# The columns of `Scratch.setups`, which has a row for each triangle that is set up. The three edge
# functions and the depth each take three columns, for a·x + b·y + c at the centre of pixel (x, y).
# An edge function gives the distance inside the edge as half the side of the largest square that
# fits there, in pixels. The depth is an upper bound.
_DEPTH = 9
# Then come the edges' margin, the depth below which the near plane might clip the triangle, and how
# far the depth at a tile's samples can differ from that at its middle. The triangle's bounds are
# last.
_MARGIN, _CLIP_DEPTH, _SPREAD, _NEAREST, _FARTHEST, _LEFT, _RIGHT, _BOTTOM, _TOP = range(12, 21)
# The columns of `Scratch.links`. The first three have the row of the triangle across each edge.
# Then come the triangle's own index, whether it can be drawn, the last patch that it was in, and a
# `_tile_bit` for each tile in which it has been drawn.
_TRIANGLE, _USABLE, _PATCH, _DRAWN = range(3, 7)
_UNKNOWN, _OPEN = -2, -1
# The entries of `Scratch.counts`: the rows in use, the pyramid's blocks in use, and the patches so
# far.
ROWS_USED, BLOCKS_USED, _PATCHES = range(3)
# This is room for the largest patches that are worth drawing, which have several triangles to a
# pixel.
_ROWS, _SLOTS = 2048, 8192
# The distance from the middle of a tile to the centres of its outer pixels.
_HALF = (TILE - 1) / 2
# A patch is tested for the pixels beside its concave corners only if its first triangle is smaller
# than this many pixels. Larger triangles lose few pixels that way.
_SMALL = 10.0
# This many pixels is well above the rounding error of `half_plane`.
_EPSILON = 1e-4

# A clip plane in window space. It keeps the points where a·x + b·y + c·depth + d ≥ 0.
WindowPlane = tuple[float, float, float, float]
# This stands for no plane at all. See `_is_unclipped`.
NO_CUTAWAY: WindowPlane = (0.0, 0.0, 0.0, math.inf)


class OccluderTriangles(NamedTuple):
    """The triangles that can be rasterised as occluders. `rings` is their adjacency, from
    `edge_rings`."""

    positions: F32
    triangles: I32
    rings: I32
    sides: U8  # (T,): from which sides each one occludes


class DrawState(NamedTuple):
    """The rasteriser's settings for one object in one view."""

    # The most that rounding moves a vertex at w = 1, in pixels and in depth.
    pixel_error: float
    depth_error: float
    # 1 if front faces wind anticlockwise in the picture, −1 if clockwise, and 0 if that is unknown.
    facing: float
    width: float
    height: float
    reach: float
    cutaway: WindowPlane
    tag: int  # for `Pyramid.owners`


@inlined
def draw_state(
    error: float, lengths: F64, facing: float, pyramid: Pyramid, cutaway: WindowPlane, tag: int
) -> DrawState:
    """For vertices with a rounding error of `error` world units. `lengths` is from
    `row_lengths`."""
    pixels = 2 * error * fmax(lengths[0], lengths[1])
    width, height = float(pyramid.width), float(pyramid.height)
    return DrawState(pixels, error * lengths[2], facing, width, height, pyramid.reach, cutaway, tag)


class Scratch(NamedTuple):
    """A cache of one object's triangles. Set `counts[ROWS_USED]` to 0 before drawing another."""

    setups: F64
    links: I64
    slots: I32  # a hash table that may hold a triangle's row
    patch: I32  # the rows of the patch that is being drawn
    counts: I64


def new_scratch() -> Scratch:
    setups, links = np.empty((_ROWS, _TOP + 1)), np.zeros((_ROWS, _DRAWN + 1), np.int64)
    slots, patch = np.zeros(_SLOTS, np.int32), np.empty(_ROWS + 1, np.int32)
    return Scratch(setups, links, slots, patch, np.array([0, 1, 0]))


_Vertex = tuple[float, float, float, float]


@inlined
def window_vertex(window: F64, positions: F32, vertex: int) -> _Vertex:
    x, y, z = positions[vertex, 0], positions[vertex, 1], positions[vertex, 2]
    return (
        fma(window[0, 0], x, fma(window[0, 1], y, fma(window[0, 2], z, window[0, 3]))),
        fma(window[1, 0], x, fma(window[1, 1], y, fma(window[1, 2], z, window[1, 3]))),
        fma(window[2, 0], x, fma(window[2, 1], y, fma(window[2, 2], z, window[2, 3]))),
        fma(window[3, 0], x, fma(window[3, 1], y, fma(window[3, 2], z, window[3, 3]))),
    )


@inlined
def edge_function(p: _Vertex, q: _Vertex) -> tuple[float, float, float]:
    return p[1] * q[3] - p[3] * q[1], p[3] * q[0] - p[0] * q[3], p[0] * q[1] - p[1] * q[0]


@inlined
def _bounds(p: _Vertex, q: _Vertex, r: _Vertex, axis: int) -> tuple[float, float]:
    """The least and the greatest x/w, y/w or depth of the part of a triangle where w > 0."""
    a, b, c = p[axis] * (1 / p[3]), q[axis] * (1 / q[3]), r[axis] * (1 / r[3])
    low, high = fmin(a, fmin(b, c)), fmax(a, fmax(b, c))
    if not fmin(p[3], fmin(q[3], r[3])) > 0:
        low, high = np.inf, -np.inf
        for start, end in ((p, q), (q, r), (r, p)):
            if start[3] > 0:
                low, high = fmin(low, start[axis] / start[3]), fmax(high, start[axis] / start[3])
            if (start[3] > 0) != (end[3] > 0):
                # The edge runs to infinity in the picture, on the side on which it crosses w = 0.
                side = start[axis] * abs(end[3]) + end[axis] * abs(start[3])
                low, high = low if side > 0 else -np.inf, high if side < 0 else np.inf
    return low, high


@inlined
def _set_up(
    p: _Vertex, q: _Vertex, r: _Vertex, sides: int, state: DrawState, setups: F64, row: int
) -> bool:
    """Fill a row of `setups`. False if the triangle faces away, is out of view, or is too thin to
    rasterise reliably."""
    edges = edge_function(q, r), edge_function(r, p), edge_function(p, q)
    area = edges[0][0] * p[0] + edges[0][1] * p[1] + edges[0][2] * p[3]
    if not (area * state.facing > 0) | ((sides == BOTH_SIDES) & (area != 0)):
        return False
    (left, right), (bottom, top) = _bounds(p, q, r, wide(0)), _bounds(p, q, r, wide(1))
    if (fmin(right, top) < -TILE) | (fmax(left - state.width, bottom - state.height) > TILE):
        return False
    inverse = 1 / area
    # Each edge function divided by the area is a barycentric weight divided by w, so together they
    # give 1/w and the depth.
    wa, wb = edges[0][0] + edges[1][0] + edges[2][0], edges[0][1] + edges[1][1] + edges[2][1]
    max_inverse_w = (edges[0][2] + edges[1][2] + edges[2][2]) * inverse
    max_inverse_w += fmax(wa * inverse, 0.0) * state.width + fmax(wb * inverse, 0.0) * state.height
    least_w = fmin(p[3], fmin(q[3], r[3]))
    max_inverse_w = fmin(max_inverse_w, 1 / least_w) if least_w > 0 else max_inverse_w
    rounding = state.pixel_error * max_inverse_w
    usable = max_inverse_w > 0
    for i, w in enumerate((p[3], q[3], r[3])):
        a, b, c = edges[i]
        length = abs(a) + abs(b) + 1e-20 * abs(c)
        usable &= abs(area) > rounding * length * w
        scale = math.copysign(1.0, area) / length
        setups[row, 3 * i], setups[row, 3 * i + 1] = a * scale, b * scale
        setups[row, 3 * i + 2] = (c + (a + b) / 2) * scale
    inverse *= FARTHEST
    a = (edges[0][0] * p[2] + edges[1][0] * q[2] + edges[2][0] * r[2]) * inverse
    b = (edges[0][1] * p[2] + edges[1][1] * q[2] + edges[2][1] * r[2]) * inverse
    c = (edges[0][2] * p[2] + edges[1][2] * q[2] + edges[2][2] * r[2]) * inverse
    slope = abs(a) + abs(b)
    depth_margin = slope * (PIXEL_MARGIN + SLOPE_OFFSET + rounding) + 2
    depth_margin += (DEPTH_MARGIN + state.depth_error * max_inverse_w) * FARTHEST
    nearest, farthest = _bounds(p, q, r, wide(2))
    setups[row, _DEPTH], setups[row, _DEPTH + 1] = a, b
    setups[row, _DEPTH + 2] = c + (a + b) / 2 + depth_margin
    setups[row, _MARGIN] = PIXEL_MARGIN + rounding + state.reach + 4 * _EPSILON
    setups[row, _CLIP_DEPTH], setups[row, _SPREAD] = 2 * depth_margin, slope * (_HALF + state.reach)
    setups[row, _NEAREST] = nearest * FARTHEST
    setups[row, _FARTHEST] = farthest * FARTHEST + depth_margin
    setups[row, _LEFT], setups[row, _RIGHT] = left - 0.5, right - 0.5
    setups[row, _BOTTOM], setups[row, _TOP] = bottom - 0.5, top - 0.5
    return bool(usable & (farthest > 0))


@inlined
def _row_of(
    mesh: OccluderTriangles, window: F64, state: DrawState, scratch: Scratch, t: int
) -> int:
    """A triangle's row, which is set up if it is not in the cache. One row must be free."""
    positions, triangles, _, sides = mesh
    setups, links, slots, _, counts = scratch
    slot, used = t & unsigned(_SLOTS - 1), unsigned(counts[ROWS_USED])
    row = unsigned(slots[slot])
    if (row >= used) | (unsigned(links[row, _TRIANGLE]) != t):
        row = slots[slot] = used
        counts[ROWS_USED] += 1
        p = window_vertex(window, positions, unsigned(triangles[t, 0]))
        q = window_vertex(window, positions, unsigned(triangles[t, 1]))
        r = window_vertex(window, positions, unsigned(triangles[t, 2]))
        links[row, 0] = links[row, 1] = links[row, 2] = _UNKNOWN
        links[row, _TRIANGLE], links[row, _DRAWN] = t, 0
        links[row, _USABLE] = _set_up(p, q, r, wide(sides[t]), state, setups, row)
    return row


@inlined
def _neighbour(
    mesh: OccluderTriangles, window: F64, state: DrawState, scratch: Scratch, row: int, edge: int
) -> int:
    """The row of a usable triangle on the other side of an edge in the picture, or `_OPEN`."""
    setups, links, _, _, counts = scratch
    own = unsigned(links[row, _TRIANGLE])
    # Few edges have more than four triangles, and a long ring would be slow to search for each of
    # them.
    other, tries = unsigned(mesh.rings[own, edge]), 4
    while tries and other // unsigned(3) != own and counts[ROWS_USED] < _ROWS:
        t, corner = other // unsigned(3), wide(other % unsigned(3))
        new = _row_of(mesh, window, state, scratch, t)
        if links[new, _USABLE]:
            along = setups[row, 3 * edge] * setups[new, 3 * corner]
            if along + setups[row, 3 * edge + 1] * setups[new, 3 * corner + 1] < 0:
                links[new, corner] = row
                return wide(new)
        other, tries = unsigned(mesh.rings[t, corner]), tries - 1
    return _OPEN


@inlined
def _at(setups: F64, row: int, column: int, x: float, y: float) -> float:
    return float(
        fma(setups[row, column], x, fma(setups[row, column + 1], y, setups[row, column + 2]))
    )


@inlined
def _is_unclipped(state: DrawState, setups: F64, row: int, x: float, y: float, z: float) -> bool:
    """Whether the near plane and the cutaway's plane surely keep a row's triangle throughout the
    tile whose middle is (x, y). Its depth there is `z`."""
    kept = fmax(z - setups[row, _SPREAD], setups[row, _NEAREST]) > setups[row, _CLIP_DEPTH]
    a, b, c, d = state.cutaway
    if d != math.inf:
        c /= FARTHEST
        across, upward = a + c * setups[row, _DEPTH], b + c * setups[row, _DEPTH + 1]
        least = a * (x + 0.5) + b * (y + 0.5) + c * z + d
        least -= (abs(across) + abs(upward)) * (_HALF + state.reach)
        # The margins count twice, because the shader's clip distance is rounded as well.
        error = (abs(a) + abs(b)) * setups[row, _MARGIN] + abs(c) * setups[row, _CLIP_DEPTH]
        kept &= least > 2 * error
    return bool(kept)


@inlined
def _in_bounds(setups: F64, row: int, x: float, y: float, margin: float) -> int:
    """A bit for each pixel that is within `margin` of a row's bounding rectangle, in the tile whose
    middle is (x, y)."""
    before, after = _HALF - margin + 1, _HALF + margin + 1
    left = int(fmin(fmax(setups[row, _LEFT] - x + before, 0.0), TILE))
    right = int(fmin(fmax(setups[row, _RIGHT] - x + after, 0.0), TILE))
    bottom = int(fmin(fmax(setups[row, _BOTTOM] - y + before, 0.0), TILE))
    top = int(fmin(fmax(setups[row, _TOP] - y + after, 0.0), TILE))
    # Each shift is in two halves, because a shift by 64 is undefined.
    rows = (1 << 4 * top << 4 * top) - (1 << 4 * bottom << 4 * bottom)
    return ((1 << right) - (1 << left)) * 0x0101010101010101 & rows


@inlined
def _inside_edge(setups: F64, row: int, edge: int, x: float, y: float, margin: float) -> int:
    """As `_in_bounds`, for the pixels that are at least `margin` inside an edge."""
    corner = _at(setups, row, 3 * edge, x - _HALF, y - _HALF)
    return int(half_plane(setups[row, 3 * edge], setups[row, 3 * edge + 1], corner - margin))


@inlined
def _concave_coverage(scratch: Scratch, members: int, x: float, y: float) -> int:
    """The pixels that are in one of a patch's triangles, and not near any of its open edges."""
    setups, links, _, patch, _ = scratch
    covered = unsure = 0
    for k in range(members):
        row = unsigned(patch[k])
        inside, margin = _in_bounds(setups, row, x, y, _EPSILON), setups[row, _MARGIN]
        for edge in range(3):
            inside &= _inside_edge(setups, row, edge, x, y, -_EPSILON)
            if links[row, edge] == _OPEN:
                band = _inside_edge(setups, row, edge, x, y, -margin)
                band &= ~_inside_edge(setups, row, edge, x, y, margin)
                unsure |= band & _in_bounds(setups, row, x, y, margin)
        covered |= inside
    return covered & ~unsure


@inlined
def _tile_bit(tile_x: int, tile_y: int) -> int:
    """This tells apart the tiles of any triangle that spans at most 8×8 of them."""
    return 1 << (tile_y & 7) * 8 + (tile_x & 7)


@inlined
def _patch(
    mesh: OccluderTriangles,
    window: F64,
    state: DrawState,
    scratch: Scratch,
    seed: int,
    tile: tuple[float, float, int],
    stored: float,
) -> tuple[int, float]:
    """The pixels that the patch around row `seed` surely covers, and its farthest depth. There are
    none if that is as far as `stored`.

    `tile` is a tile's middle and its `_tile_bit`. The seed must reach in among its pixels' centres.
    """
    setups, links, _, patch, counts = scratch
    x, y, bit = tile
    counts[_PATCHES] += 1
    number = links[seed, _PATCH] = counts[_PATCHES]
    patch[0], found, visited = seed, 1, 0
    covered, depth, members, open_edges = -1, 0.0, 0, 0
    while visited < found:
        row = unsigned(patch[unsigned(visited)])
        visited += 1
        margin = setups[row, _MARGIN]
        d0, d1 = _at(setups, row, wide(0), x, y), _at(setups, row, wide(3), x, y)
        d2, reach = _at(setups, row, wide(6), x, y), _HALF + margin
        across = fmin(x - setups[row, _LEFT], setups[row, _RIGHT] - x)
        upward = fmin(y - setups[row, _BOTTOM], setups[row, _TOP] - y)
        if fmin(fmin(fmin(d0, d1), d2), fmin(across, upward)) < -reach:
            continue
        links[row, _DRAWN] |= bit
        z = _at(setups, row, wide(_DEPTH), x, y)
        depth = fmax(depth, fmin(z + setups[row, _SPREAD], setups[row, _FARTHEST]))
        if not (depth < stored and _is_unclipped(state, setups, row, x, y, z)):
            return 0, depth
        patch[unsigned(members)] = row
        members += 1
        near = (d0 < reach) | (d1 < reach) << 1 | (d2 < reach) << 2
        while near:
            edge = lowest_bit(near) & 3
            near &= near - 1
            other = links[row, edge]
            if other == _UNKNOWN:
                other = links[row, edge] = _neighbour(mesh, window, state, scratch, row, edge)
            if other == _OPEN:
                covered &= _inside_edge(setups, row, edge, x, y, margin)
                open_edges += 1
            else:
                patch[unsigned(found)] = other
                found += links[unsigned(other), _PATCH] != number
                links[unsigned(other), _PATCH] = number
    width = setups[seed, _RIGHT] - setups[seed, _LEFT]
    if open_edges > 1 and fmax(width, setups[seed, _TOP] - setups[seed, _BOTTOM]) < _SMALL:
        covered |= _concave_coverage(scratch, members, x, y)
    return covered, depth


@inlined
def narrowed_span(start: float, end: float, slope: float, crossing: float) -> tuple[float, float]:
    """The part of a span where a function of that `slope`, which is 0 at `crossing`, is
    positive."""
    return (
        fmax(start, crossing) if slope > 1e-9 else start,
        fmin(end, crossing) if slope < -1e-9 else end,
    )


@kernel
def draw_triangles(
    mesh: OccluderTriangles,
    first: int,
    count: int,
    window: F64,
    state: DrawState,
    pyramid: Pyramid,
    scratch: Scratch,
) -> None:
    """Draw into a tiled pyramid's mip 0. `window` takes positions to (x·w, y·w, depth·w, w)."""
    mesh, window, scratch = borrowed((mesh, window, scratch))
    setups, links, _, _, counts = scratch
    texels, blocks, tile_blocks = pyramid.texels, pyramid.blocks, pyramid.tile_blocks
    columns, owners = pyramid.mips[0, WIDTH], pyramid.owners
    for t in range(first, first + count):
        if counts[ROWS_USED] > _ROWS // 2:
            counts[ROWS_USED] = 0
        row = _row_of(mesh, window, state, scratch, unsigned(t))
        if not links[row, _USABLE]:
            continue
        left = np.ceil(fmax(setups[row, _LEFT] - _EPSILON, 0.0))
        bottom = np.ceil(fmax(setups[row, _BOTTOM] - _EPSILON, 0.0))
        right = fmin(setups[row, _RIGHT] + _EPSILON, state.width - 1)
        top = fmin(setups[row, _TOP] + _EPSILON, state.height - 1)
        if not (left <= right) & (bottom <= top):
            continue
        a0, b0, a1, b1 = setups[row, 0], setups[row, 1], setups[row, 3], setups[row, 4]
        a2, b2, za = setups[row, 6], setups[row, 7], setups[row, _DEPTH]
        reach, spread = _HALF + setups[row, _MARGIN], setups[row, _SPREAD]
        farthest, size = setups[row, _FARTHEST], fmax(right - left, top - bottom)
        tracked = -1 if size < 6 * TILE else 0
        for tile_y in range(int(bottom) >> TILE_SHIFT, (int(top) >> TILE_SHIFT) + 1):
            y, start, end = tile_y * TILE + _HALF, left, right
            c0, c1 = b0 * y + setups[row, 2], b1 * y + setups[row, 5]
            c2 = b2 * y + setups[row, 8]
            zc = setups[row, _DEPTH + 1] * y + setups[row, _DEPTH + 2]
            if right - left > 3 * TILE:
                # Along a row of tiles, each edge gives a first or a last column.
                start, end = narrowed_span(start, end, a0, fma(abs(b0), reach, c0) * (-1 / a0))
                start, end = narrowed_span(start, end, a1, fma(abs(b1), reach, c1) * (-1 / a1))
                start, end = narrowed_span(start, end, a2, fma(abs(b2), reach, c2) * (-1 / a2))
                if not start <= end:
                    continue
            for tile_x in range(int(start) >> TILE_SHIFT, (int(end) >> TILE_SHIFT) + 1):
                tile, x = unsigned(tile_y * columns + tile_x), tile_x * TILE + _HALF
                z, stored = fma(za, x, zc), float(texels[tile])
                depth = fmin(z + spread, farthest)
                if not depth < stored:
                    continue
                least = fmin(fma(a0, x, c0), fmin(fma(a1, x, c1), fma(a2, x, c2)))
                if least >= reach:
                    if _is_unclipped(state, setups, row, x, y, z):
                        texels[tile], owners[tile] = int(depth), state.tag
                    continue
                bit = _tile_bit(tile_x, tile_y)
                if (least < -_HALF - _EPSILON) | (links[row, _DRAWN] & bit & tracked != 0):
                    continue
                covered, depth = _patch(mesh, window, state, scratch, row, (x, y, bit), stored)
                if covered == -1:
                    texels[tile], owners[tile] = int(depth), state.tag
                elif covered:
                    # Block 0 is never written. It stands for a tile that has one depth so far.
                    source = block = wide(tile_blocks[tile])
                    if not block:
                        block = tile_blocks[tile] = counts[BLOCKS_USED]
                        counts[BLOCKS_USED] += 1
                    most = cover_block(blocks, source, block, covered, int(depth))
                    texels[tile], owners[tile] = min(most, wide(texels[tile])), state.tag
