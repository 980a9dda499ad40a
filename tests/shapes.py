"""Dense meshes for the tests of level of detail, and an obvious distance between surfaces."""

import numpy as np

import frustumcull as fc


def grid_triangles(rows, columns):
    a = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    return (a + np.array([0, columns, columns + 1, 0, columns + 1, 1])).reshape(-1, 3)


def hills(side, roughness=0.0, seed=0):
    """Positions and triangles of an open sheet, 2 across, that faces up."""
    x, z = np.meshgrid(*[np.linspace(-1, 1, side)] * 2)
    y = 0.12 * np.sin(4 * x) * np.cos(5 * z) + 0.03 * np.sin(13 * x + 7 * z)
    y += np.random.default_rng(seed).normal(0, roughness, y.shape)
    return np.stack([x, y, z], -1).reshape(-1, 3), grid_triangles(side, side)


def ring(around, across):
    """A closed, lumpy torus of radius about 1. Its last row and column repeat the first."""
    u, v = np.meshgrid(*(np.arange(n + 1) % n * 2 * np.pi / n for n in (across, around)))
    tube = 0.3 + 0.04 * np.sin(5 * v) * np.cos(3 * u)
    reach = 0.7 + tube * np.cos(u)
    points = np.stack([reach * np.cos(v), reach * np.sin(v), tube * np.sin(u)], -1)
    return points.reshape(-1, 3), grid_triangles(around + 1, across + 1)


def alone(*parts, copies=1):
    places = fc.transforms(np.zeros((copies, 3)))
    return fc.Scene(fc.Mesh(parts), [0] * copies, places, vectors="column")


def samples(corners, count, rng):
    """Corners of the (T, 3, 3) triangles, and points on their edges and within them."""
    weights = rng.dirichlet(np.ones(3), count)
    weights[::3], weights[1::3, 0] = np.eye(3)[rng.integers(3, size=len(weights[::3]))], 0
    weights /= weights.sum(axis=1, keepdims=True)
    return np.einsum("ki,kij->kj", weights, corners[rng.integers(len(corners), size=count)])


def distances(points, corners):
    """From each point to the nearest of the triangles, in float64 and by brute force."""
    a, edges = corners[:, 0], corners[:, 1:] - corners[:, :1]
    offsets = points[:, None] - a
    uv = np.einsum("tji,ktj->kti", np.linalg.pinv(edges), offsets)
    above = np.linalg.norm(offsets - np.einsum("kti,tij->ktj", uv, edges), axis=2)
    least = np.where((uv.min(axis=2) >= 0) & (uv.sum(axis=2) <= 1), above, np.inf)
    for i in range(3):
        edge, offsets = corners[:, i - 1] - corners[:, i], points[:, None] - corners[:, i]
        along = ((offsets * edge).sum(2) / np.maximum((edge * edge).sum(1), 1e-300)).clip(0, 1)
        least = np.minimum(least, np.linalg.norm(offsets - along[..., None] * edge, axis=2))
    return least.min(axis=1)
