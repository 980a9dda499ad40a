"""One file's moving parts: its nodes, its clips, and the meshes that they bend."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I64, Mask
from frustumcull.scene.clips import Channel, Clip, Tracks
from frustumcull.scene.deformation import Deformation
from frustumcull.scene.mesh import Mesh
from frustumcull.scene.transform import transforms

# Where each property is among a node's ten numbers.
_COLUMNS = {"translation": np.arange(3), "rotation": np.arange(3, 7), "scale": np.arange(7, 10)}
# The shader's float32 misplaces a posed vertex by less than this share of the terms that it adds.
_ROUNDING = 2.0**-19


class Poses(NamedTuple):
    """A rig at P moments. Joints and targets are those of all its parts, one part after another."""

    nodes: F64  # (P, N, 4, 4): to the file's space; see `Rig.rows`
    joints: F64  # (P, J, 3, 4): from the bind pose to the mesh's space
    weights: F64  # (P, T)


class Span(NamedTuple):
    """Which of a rig's joints and targets are one part's."""

    joints: slice
    targets: slice


def descendants(parents: I64, marked: Mask) -> Mask:
    """(N,): the nodes that are `marked`, or under one that is. A root's parent is −1."""
    under, reached = np.append(marked, False), np.append(parents, -1)
    # Each round doubles how far up every node has looked.
    while (reached >= 0).any():
        under, reached = under | under[reached], reached[reached]
    return under[:-1]


def placed_by(clips: Sequence[Clip], count: int) -> Mask:
    """(count,): the nodes whose own transform some clip changes."""
    marked = np.zeros(count, np.bool_)
    marked[[c.node for clip in clips for c in clip.channels if c.property != "weights"]] = True
    return marked


class Rig:
    """It never changes, so scenes can share it.

    The file's nodes have (N,) `parents`, (N, 4, 4) `local` matrices, and (N, 10) `properties`:
    translation, rotation and scale. Only the joints of `meshes`, the `carriers` of objects, and
    their ancestors are kept. `rows` says which of those each of the file's nodes is.
    """

    def __init__(
        self,
        parents: I64,
        local: F64,
        properties: F64,
        clips: Sequence[Clip],
        meshes: Sequence[Mesh],
        carriers: I64,
    ) -> None:
        self.parents, self.clips, self.meshes = parents, clips, meshes
        parts = [part.deformation for mesh in meshes for part in mesh.parts if part.deformation]
        joint_nodes = np.concatenate([carriers[:0], *(part.joint_nodes for part in parts)])
        # The last row is for "no node", which is numbered −1.
        kept, reached = np.zeros(len(parents) + 1, np.bool_), np.append(parents, -1)
        kept[carriers] = kept[joint_nodes] = kept[-1] = True
        while (reached >= 0).any():
            kept[reached[kept]], reached = True, reached[reached]
        self.rows: I64 = np.where(kept, kept.cumsum() - 1, -1)
        self._local = np.concatenate([local[kept[:-1]], np.eye(4)[None]])
        self._rounds = _rounds(np.where(parents < 0, -1, self.rows[parents])[kept[:-1]])

        animated = np.flatnonzero(placed_by(clips, len(parents)) & kept[:-1])
        self._animated = self.rows[animated]
        self._slots = {node: 10 * place for place, node in enumerate(animated.tolist())}
        stored = [properties[animated].ravel()]
        self._morphs: dict[int, I64] = {}
        size = 10 * len(animated)
        for part in parts:
            if part.node not in self._morphs:
                self._morphs[part.node] = size + np.arange(len(part.stored_weights))
                stored.append(part.stored_weights)
                size += len(part.stored_weights)
        self._stored = np.concatenate(stored)
        self._targets = np.concatenate([carriers[:0], *(self._morphs[p.node] for p in parts)])
        self._joints = self.rows[joint_nodes]
        self._measure(parts)

    def __len__(self) -> int:
        """How many matrices a pose takes."""
        return len(self._local) + len(self._joints)

    def _measure(self, parts: list[Deformation]) -> None:
        def joined(name: str, *shape: int) -> F64:
            return np.concatenate([np.empty((0, *shape)), *(getattr(p, name) for p in parts)])

        self._inverse_binds = joined("inverse_binds", 4, 4)
        self._joint_boxes, self._target_boxes = (
            joined(name, 2, 3) for name in ("joint_boxes", "target_boxes")
        )
        sizes = np.array([(len(p.joint_nodes), len(p.stored_weights)) for p in parts], np.int64)
        sizes = sizes.reshape(-1, 2)
        starts = sizes.cumsum(axis=0) - sizes
        self.spans = {
            part: Span(*map(slice, first.tolist(), stop.tolist()))
            for part, first, stop in zip(parts, starts, starts + sizes, strict=True)
        }
        self._joint_parts, self._target_parts = (np.arange(len(parts)).repeat(n) for n in sizes.T)
        counts = np.array([len(mesh.parts) for mesh in self.meshes], np.int64)
        self._mesh_starts = starts[counts.cumsum() - counts, 0]
        reaches = [np.abs([mesh.min, mesh.max]).max() for mesh in self.meshes]
        self._stored_reach = np.array(reaches).reshape(-1, 1)

    def tracks(self, clips: Sequence[Clip]) -> Tracks:
        return Tracks(clips, self._slots_of)

    def _slots_of(self, channel: Channel) -> I64:
        none = np.empty(0, np.int64)
        if channel.property == "weights":
            return self._morphs.get(channel.node, none)[: channel.values.shape[1]]
        first = self._slots.get(channel.node)
        return none if first is None else first + _COLUMNS[channel.property]

    def pose(self, tracks: Tracks, seconds: F64) -> Poses:
        """At (P,) moments of those tracks."""
        values = np.tile(self._stored, (len(seconds), 1))
        tracks.sample(seconds, values)
        own = values[:, : 10 * len(self._animated)].reshape(-1, 10)
        translation, rotation, scale = own[:, :3], own[:, 3:7], own[:, 7:]
        # A spline can pass through a quaternion of no length.
        rotation[(rotation * rotation).sum(axis=1) < 1e-30, 3] = 1
        nodes = np.tile(self._local, (len(seconds), 1, 1, 1))
        local = transforms(translation, rotation=rotation, scale=scale)
        nodes[:, self._animated] = local.reshape(len(seconds), -1, 4, 4)
        for climbing, ancestors in self._rounds:
            nodes[:, climbing] = nodes[:, ancestors] @ nodes[:, climbing]
        joints = nodes[:, self._joints, :3] @ self._inverse_binds
        return Poses(nodes, joints, values[:, self._targets])

    def boxes(self, poses: Poses) -> tuple[F64, F64]:
        """(M, 3) minima and maxima that hold each of `meshes` in all those poses.

        No vertex is visited. Each joint's box grows by what the weighted targets can add, and is
        carried by the joint. A vertex is a convex blend of points in those, so it is in their box.
        """
        boxes = self._joint_boxes[None]
        if len(self._targets):
            shifts = np.sort(poses.weights[..., None, None] * self._target_boxes, axis=2)
            growth = np.zeros((len(shifts), len(self.spans), 2, 3))
            np.add.at(growth.swapaxes(0, 1), self._target_parts, shifts.swapaxes(0, 1))
            boxes = boxes + growth[:, self._joint_parts]
        center, half = (boxes[:, :, 1] + boxes[:, :, 0]) / 2, (boxes[:, :, 1] - boxes[:, :, 0]) / 2
        linear, offset = poses.joints[..., :3], poses.joints[..., 3]
        half = half + _ROUNDING * (np.abs(center) + half)
        middle = np.einsum("...ij,...j->...i", linear, center) + offset
        reach = np.einsum("...ij,...j->...i", np.abs(linear), half) + _ROUNDING * np.abs(offset)
        low = np.minimum.reduceat((middle - reach).min(axis=0), self._mesh_starts)
        high = np.maximum.reduceat((middle + reach).max(axis=0), self._mesh_starts)
        # The shader measures from an origin that lies within the stored pose.
        margin = _ROUNDING * self._stored_reach
        return low - margin, high + margin


def _rounds(parents: I64) -> list[tuple[I64, I64]]:
    """Nodes, and ancestors to join them to. Each round doubles their reach, until all are roots."""
    rounds, reached = [], np.append(parents, -1)
    while len(climbing := np.flatnonzero(reached >= 0)):
        rounds.append((climbing, reached[climbing]))
        reached = reached[reached]
    return rounds
