"""Checking a caller's view matrix and projection, and making them relative to the eye."""

import math

import numpy as np
from numpy.typing import ArrayLike

from frustumcull.arrays import F64, Vectors, column_matrices
from frustumcull.culling.frustum import ClipDepth, Frustum
from frustumcull.errors import InputError

# Normals and matrices that differ by no more than this are taken to be the same.
FLOAT32_TOLERANCE = 1e-6
# Shaders work in float32, which holds magnitudes up to this and down to its reciprocal.
_FLOAT32_RANGE = 1e38


def relative_to_eye(
    view_matrix: ArrayLike, projection: ArrayLike, vectors: Vectors, depth: ClipDepth
) -> tuple[F64, F64, F64]:
    """The `eye`, `relative_matrix` and `relative_planes` of `View.from_matrices`, as new arrays."""
    to_eye = column_matrices(view_matrix, "view_matrix", (4, 4), vectors)
    matrix = column_matrices(projection, "projection", (4, 4), vectors)
    if np.abs(to_eye[3] - (0, 0, 0, 1)).max() > FLOAT32_TOLERANCE:
        raise InputError(
            f"view_matrix must be affine; check that it really acts on {vectors} vectors"
        )
    turn = np.eye(4)
    turn[:3, :3] = to_eye[:3, :3]
    matrix = matrix @ turn
    Frustum.from_matrix(matrix, vectors="column", depth=depth)  # refuses a singular matrix
    eye = np.asarray(-np.linalg.solve(to_eye[:3, :3], to_eye[:3, 3]), np.float64)
    if (scale := math.hypot(*matrix[3, :3])) > 0:
        # A stereo projection has its centre to one side of the view matrix's origin.
        sides = matrix[[0, 1, 3]]
        if np.linalg.matrix_rank(sides[:, :3]) < 3:
            raise InputError(f"projection has no eye; check that it acts on {vectors} vectors")
        center = -np.linalg.solve(sides[:, :3], sides[:, 3])
        eye += center
        matrix[:, 3] = 0, 0, matrix[2] @ (*center, 1), 0
    matrix /= scale or matrix[3, 3]
    zooms = np.abs(matrix[:2, :3]).max(axis=1)
    if max(*np.abs(eye), *zooms) > _FLOAT32_RANGE or zooms.min() < 1 / _FLOAT32_RANGE:
        raise InputError("the eye or the projection's scale is beyond the range of float32")
    planes = Frustum.from_matrix(matrix, vectors="column", depth=depth).planes.copy()
    if scale and planes[0, 3] >= 0:
        raise InputError(
            f"the projection's near plane is not in front of its eye; check depth={depth!r}"
        )
    if depth != "-1..1":
        matrix[2] = (2 * matrix[2] - matrix[3]) * (1 if depth == "0..1" else -1)
    return eye, matrix, planes
