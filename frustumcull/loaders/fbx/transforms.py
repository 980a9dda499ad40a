"""The world matrices of FBX nodes, for column vectors."""

import numpy as np

from frustumcull.arrays import F64, I64
from frustumcull.loaders.fbx.document import Properties

# For each `RotationOrder`, the axes in the order in which they are turned about.
_ORDERS = np.array([(0, 1, 2), (0, 2, 1), (1, 2, 0), (1, 0, 2), (2, 0, 1), (2, 1, 0)])
# The values of `InheritType`. A parent's scale acts along the child's own axes, or as part of the
# parent's matrix, or only on the child's position.
_ALONG_OWN_AXES, _BY_MATRIX, _POSITION_ONLY = range(3)
_VECTORS = (
    *("Lcl Translation", "Lcl Rotation", "Lcl Scaling", "PreRotation", "PostRotation"),
    *("RotationOffset", "RotationPivot", "ScalingOffset", "ScalingPivot"),
    *("GeometricTranslation", "GeometricRotation", "GeometricScaling"),
)
_COLUMNS = {name: 3 * number for number, name in enumerate(_VECTORS)}
_DEFAULTS = [float(name.endswith("Scaling")) for name in _VECTORS for _ in range(3)]


def row_of(node: Properties) -> list[float]:
    """All that places a node, as one row of numbers for `mesh_matrices`."""
    row = _DEFAULTS.copy()
    for name in node.keys() & _COLUMNS.keys():
        column = _COLUMNS[name]
        row[column : column + 3] = node.vector(name, row[column])
    # The order and the rotations before and after count only while the rotation space is in use.
    active = node.number("RotationActive", 1) and not node.number("RotationSpaceForLimitOnly", 0)
    return [*row, bool(active), node.number("RotationOrder", 0), node.number("InheritType", 1)]


def mesh_matrices(rows: F64, parents: list[int]) -> F64:
    """(N, 4, 4): where each node puts its own mesh. A parent is an earlier node, or −1."""
    vectors = dict(
        zip(_VECTORS, rows[:, :-3].reshape(-1, len(_VECTORS), 3).swapaxes(0, 1), strict=True)
    )
    active, orders, inheritance = rows[:, -3:].T
    orders = np.where(np.isin(orders, range(len(_ORDERS))), orders * active, 0).astype(np.int64)
    before, after = (
        _turns(vectors[name] * active[:, None]) for name in ("PreRotation", "PostRotation")
    )
    turns = before @ _turns(vectors["Lcl Rotation"], orders) @ after.swapaxes(1, 2)
    scales, pivots = vectors["Lcl Scaling"].copy(), vectors["RotationPivot"]
    inner = vectors["ScalingOffset"] + vectors["ScalingPivot"] * (1 - scales) - pivots
    shifts = vectors["Lcl Translation"] + vectors["RotationOffset"] + pivots
    frames = _affine(turns, shifts + np.einsum("nij,nj->ni", turns, inner))

    # A node's world matrix is its frame times its scale. `inherited` is the factor of that scale
    # that came from its parent.
    inherited = np.ones_like(scales)
    for node, (parent, kind) in enumerate(zip(parents, inheritance.tolist(), strict=True)):
        if parent < 0:
            continue
        if kind in (_ALONG_OWN_AXES, _POSITION_ONLY):
            frames[node, :3, 3] *= scales[parent]
            inherited[node] = (scales if kind == _ALONG_OWN_AXES else inherited)[parent]
            scales[node] *= inherited[node]
        else:
            frames[node, :3] *= scales[parent, :, None]
        frames[node] = frames[parent] @ frames[node]
    frames[:, :3, :3] *= scales[:, None]
    # A geometric transform moves the node's own mesh, and not its children.
    own = _turns(vectors["GeometricRotation"]) * vectors["GeometricScaling"][:, None]
    return np.asarray(frames @ _affine(own, vectors["GeometricTranslation"]))


def _turns(degrees: F64, orders: I64 | int = 0) -> F64:
    """(N, 3, 3) rotations from (N, 3) Euler angles."""
    cosines, sines = np.cos(np.radians(degrees)).T, np.sin(np.radians(degrees)).T
    about = np.tile(np.eye(3), (3, len(degrees), 1, 1))
    for axis, (a, b) in enumerate(((1, 2), (2, 0), (0, 1))):
        about[axis, :, a, a] = about[axis, :, b, b] = cosines[axis]
        about[axis, :, a, b], about[axis, :, b, a] = -sines[axis], sines[axis]
    first, second, third = (about[axes, np.arange(len(degrees))] for axes in _ORDERS[orders].T)
    return np.asarray(third @ second @ first)


def _affine(linear: F64, shifts: F64) -> F64:
    matrices = np.tile(np.eye(4), (len(linear), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = linear, shifts
    return matrices
