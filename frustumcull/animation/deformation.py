"""A mesh part's skin and morph targets, and the bounds of each."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from frustumcull.arrays import F32, F64, I64

# A vertex's weights are 16-bit, and so are the numbers of its joints.
FULL_WEIGHT = MAX_JOINTS = 0xFFFF
# A joint that follows this node stays still.
NO_NODE = -1


@dataclass(frozen=True, eq=False)
class Deformation:
    """A vertex is moved by its weighted morph target deltas, and then by linear blend skinning.

    A part that is only morphed has one joint, which stays still.
    """

    positions: F32  # (V, 3), in the bind pose
    normals: F32 | None  # (V, 3)
    joints: np.ndarray  # (V, I) uint16, the heaviest first
    weights: np.ndarray  # (V, I) uint16. They are divided by their sum, which is never 0
    position_deltas: F32  # (V, T, 3): what each morph target adds to the position
    normal_deltas: F32 | None  # (V, T, 3): and to the normal
    joint_nodes: I64  # (J,): the node that each joint follows
    inverse_binds: F64  # (J, 4, 4): from the bind pose to that node's space
    node: int  # the one whose animation sets the targets' weights
    stored_weights: F64  # (T,)

    @property
    def by_vertex(self) -> dict[str, np.ndarray]:
        names = "positions", "normals", "joints", "weights", "position_deltas", "normal_deltas"
        return {name: array for name in names if (array := getattr(self, name)) is not None}

    def take(self, vertices: I64) -> "Deformation":
        """The deformation of only those vertices, with only the joints that move them."""
        arrays = {name: array[vertices] for name, array in self.by_vertex.items()}
        weights = arrays["weights"] = arrays["weights"][:, arrays["weights"].any(axis=0)]
        joints = arrays["joints"][:, : weights.shape[1]]
        used, places = np.unique(np.where(weights, joints, joints[:, :1]), return_inverse=True)
        arrays["joints"] = places.reshape(weights.shape).astype(np.uint16)
        arrays |= {"joint_nodes": self.joint_nodes[used], "inverse_binds": self.inverse_binds[used]}
        return replace(self, **arrays)  # type: ignore[arg-type]

    @cached_property
    def joint_boxes(self) -> F64:
        """(J, 2, 3): the minimum and maximum of the positions that each joint moves."""
        order = np.argsort(self.joints, axis=None, kind="stable")
        starts = np.searchsorted(self.joints.ravel()[order], np.arange(len(self.joint_nodes)))
        points = self.positions[order // self.joints.shape[1]].astype(np.float64)
        return np.stack([end.reduceat(points, starts) for end in (np.minimum, np.maximum)], axis=1)

    @cached_property
    def target_boxes(self) -> F64:
        """(T, 2, 3): the least and the most that each target adds to any position."""
        ends = self.position_deltas.min(axis=0), self.position_deltas.max(axis=0)
        return np.stack(ends, axis=1).astype(np.float64)

    def posed(self, joints: F64, weights: F64) -> F64:
        """(V, 3) positions, for (J, 3, 4) joint matrices and (T,) target weights."""
        active = np.flatnonzero(weights)
        points = self.positions + weights[active] @ self.position_deltas[:, active]
        blend = np.einsum("vi,vijk->vjk", self.weights, joints[self.joints])
        moved = np.einsum("vjk,vk->vj", blend[..., :3], points) + blend[..., 3]
        return np.asarray(moved / self.weights.sum(axis=1, keepdims=True))


def influences(joints: I64, weights: F64, spare: int) -> tuple[np.ndarray, np.ndarray]:
    """(V, I) joints and weights as `Deformation` holds them. A vertex with no weight follows the
    `spare` joint. A negative weight would move it out of its joints' bounds, and counts as 0."""
    weights = np.where(np.isfinite(weights) & (weights > 0), weights, 0)
    weights = np.column_stack([weights, ~weights.any(axis=1)])
    joints = np.column_stack([joints, np.full(len(joints), spare)])
    order = np.argsort(-weights, axis=1, kind="stable")
    normalized = np.take_along_axis(weights / weights.max(axis=1, keepdims=True), order, axis=1)
    whole = np.rint(normalized * FULL_WEIGHT).astype(np.uint16)
    return np.where(whole, np.take_along_axis(joints, order, axis=1), 0).astype(np.uint16), whole
