"""Simple solids to model with.

A shape is a (T, 3, 6) array: for each corner of each triangle, its position and its linear RGB.
Triangles are anticlockwise seen from outside. Colours are given as sRGB numbers, 0xRRGGBB.
"""

from collections.abc import Sequence
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

import frustumcull as fc

from ._arrays import F64

Shape = F64
# The vertices carry all the colour.
WHITE = fc.Material(color=(1, 1, 1, 1))


def rgb(codes: ArrayLike) -> F64:
    """(..., 3) linear RGB from sRGB numbers 0xRRGGBB."""
    return fc.srgb_to_linear((np.asarray(codes)[..., None] >> (16, 8, 0) & 255) / 255)


def painted(corners: ArrayLike, color: ArrayLike) -> Shape:
    """Triangles (T, 3, 3) in one colour, or in colours that broadcast to (T, 3)."""
    shape = np.empty((*np.shape(corners)[:-1], 6))
    shape[..., :3], shape[..., 3:] = corners, rgb(color)
    return shape


def quads(corners: ArrayLike, color: ArrayLike) -> Shape:
    """Quadrilaterals (..., 4, 3), in colours that broadcast to (..., 4)."""
    return painted(corners, color)[..., [0, 1, 2, 0, 2, 3], :].reshape(-1, 3, 6)


def cap(ring: F64, color: int) -> Shape:
    """A convex polygon (K, 3), facing the side from which it is anticlockwise."""
    return painted(ring[[(0, k, k + 1) for k in range(1, len(ring) - 1)]], color)


def rectangle(width: float, y: float, depth: float, *, x: float = 0, z: float = 0) -> F64:
    """A level ring (4, 3) about (x, y, z), anticlockwise from above. Its first side faces +Z."""
    left, right, back, front = x - width / 2, x + width / 2, z - depth / 2, z + depth / 2
    return np.array([(left, y, front), (right, y, front), (right, y, back), (left, y, back)])


def loft(rings: ArrayLike, color: ArrayLike) -> Shape:
    """A skin over rings (R, K, 3), each anticlockwise seen from the next.

    `color` broadcasts to (R − 1, K), one for each face. A ring may shrink to a line or a point.
    """
    points = np.asarray(rings, np.float64)
    ahead = np.roll(points, -1, axis=1)
    faces = np.stack([points[:-1], ahead[:-1], ahead[1:], points[1:]], axis=2)
    shape = quads(faces, np.asarray(color)[..., None])
    return np.asarray(shape[(shape != shape[:, [1, 2, 0]]).any(axis=2).all(axis=1)])


def solid(rings: ArrayLike, color: ArrayLike, top: int | None = None) -> Shape:
    """A loft closed at both ends, in its first colour unless `top` is given for the last ring."""
    points, first = np.asarray(rings, np.float64), int(np.ravel(color)[0])
    ends = ((points[0, ::-1], first), (points[-1], first if top is None else top))
    caps = [cap(ring, paint) for ring, paint in ends if (ring[0] != ring[[1, -1]]).any(1).all()]
    return np.concatenate([loft(points, color), *caps])


def box(size: Sequence[float], at: ArrayLike, color: int, top: int | None = None) -> Shape:
    """A box whose bottom face has its middle `at`."""
    width, height, depth = size
    return moved(solid([rectangle(width, y, depth) for y in (0, height)], color, top), at)


def lathe(profile: Sequence[tuple[float, float]] | F64, sides: int, color: ArrayLike) -> Shape:
    """A closed solid about the Y axis, from (radius, y) pairs that run from bottom to top."""
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    radii, heights = np.asarray(profile, np.float64).T[..., None]
    rings = np.broadcast_arrays(radii * np.sin(angles), heights, radii * np.cos(angles))
    return solid(np.stack(rings, axis=-1), color)


@cache
def icosphere(divisions: int) -> F64:
    """(20·4^divisions, 3, 3) triangle corners on the unit sphere. Do not change the array."""
    if divisions:
        a, b, c = icosphere(divisions - 1).swapaxes(0, 1)
        ab, bc, ca = _unit(a + b), _unit(b + c), _unit(c + a)
        return np.stack([a, ab, ca, b, bc, ab, c, ca, bc, ab, bc, ca], axis=1).reshape(-1, 3, 3)
    golden = (1 + 5**0.5) / 2
    points = [np.roll((x, y, 0), k) for k in range(3) for x in (-1, 1) for y in (-golden, golden)]
    triples = np.array(list(combinations(points, 3)))
    faces = triples[(np.linalg.norm(triples - triples[:, [1, 2, 0]], axis=2) < 2.1).all(axis=1)]
    return _unit(np.where(np.linalg.det(faces)[:, None, None] > 0, faces, faces[:, ::-1]))


def moved(shape: Shape, by: ArrayLike = 0, *, turn: float = 0, axis: int = 1) -> Shape:
    """The shape turned by `turn` degrees about axis 0, 1 or 2, and then shifted."""
    result = shape.copy()
    if turn:
        u, v = (axis + 1) % 3, (axis + 2) % 3
        turned = (shape[..., u] + 1j * shape[..., v]) * np.exp(1j * np.radians(turn))
        result[..., u], result[..., v] = turned.real, turned.imag
    result[..., :3] += np.asarray(by, np.float64)
    return result


def shaded(shape: Shape, heights: Sequence[float], light: Sequence[float]) -> Shape:
    """The shape with its colours multiplied by `light`, interpolated between those heights."""
    result = shape.copy()
    result[..., 3:] *= np.interp(shape[..., 1:2], heights, light)
    return result


def mesh(name: str, *shapes: Shape, smooth: bool = False) -> fc.Mesh:
    """The shapes as one mesh, in which corners of the same place and colour share a vertex."""
    # Adding zero turns −0.0 into 0.0, whose bytes differ.
    corners = np.concatenate(shapes).reshape(-1, 6).round(12) + 0.0
    _, first, shared = np.unique(corners.view("V48"), return_index=True, return_inverse=True)
    positions, triangles = corners[first, :3], shared.reshape(-1, 3)
    normals = None
    if smooth:
        a, b, c = positions[triangles.T]
        normals = np.zeros_like(positions)
        np.add.at(normals, triangles, np.cross(b - a, c - a)[:, None])
        normals = _unit(normals)
    colors = np.column_stack([corners[first, 3:].clip(0, 1), np.ones(len(first))])
    part = fc.Part(positions, triangles, normals=normals, colors=colors, material=WHITE)
    return fc.Mesh(part, name=name)


def _unit(vectors: F64) -> F64:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
