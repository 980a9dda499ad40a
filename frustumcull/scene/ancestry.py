"""The named groups that objects belong to, such as a glTF node's parents."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import I32, I64, Mask


class Ancestry(NamedTuple):
    """A forest of G groups over a scene's objects. −1 stands for no group."""

    names: Sequence[str]  # (G,)
    parents: I32  # (G,)
    groups: I32  # (N,): the innermost one of each object

    @classmethod
    def of_nodes(cls, parents: I64, nodes: I64, name_of: Callable[[int], str]) -> "Ancestry | None":
        """From each node's parent and each object's node, unless no object has a parent."""
        if parents[nodes].max(initial=-1) < 0:
            return None
        inner = np.flatnonzero(np.bincount(parents + 1)[1:])
        numbers = np.full(len(parents) + 1, -1, np.int32)
        numbers[inner] = np.arange(len(inner))
        names = list(map(name_of, inner.tolist()))
        return cls(names, numbers[parents[inner]], numbers[parents[nodes]])

    @classmethod
    def joined(cls, each: Sequence[tuple["Ancestry | None", int]], total: int) -> "Ancestry | None":
        """Those of several scenes of so many objects, one after another, repeated up to `total`."""
        names: list[str] = []
        parents, groups = [], []
        for own, count in each:
            if own is None:
                groups.append(np.full(count, -1, np.int32))
                continue
            parents.append(np.where(own.parents < 0, own.parents, own.parents + len(names)))
            groups.append(np.where(own.groups < 0, own.groups, own.groups + len(names)))
            names += own.names
        if not names:
            return None
        return cls(names, np.concatenate(parents), np.resize(np.concatenate(groups), total))

    def above(self, index: int) -> list[str]:
        """The names of an object's groups, outermost first. Unnamed ones are left out."""
        names, group = [], self.groups[index] if index < len(self.groups) else -1
        while group >= 0:
            names.append(self.names[group])
            group = self.parents[group]
        return [name for name in reversed(names) if name]

    def under(self, wanted: Callable[[str], bool], count: int) -> Mask:
        """(count,): the objects that are, at any depth, in a group whose name is `wanted`."""
        marked = np.array([*map(wanted, self.names), False])
        reached = np.append(self.parents, -1)
        # Each round doubles how far up every group has looked.
        for _ in range(len(self.names).bit_length()):
            marked |= marked[reached]
            reached = reached[reached]
        return np.pad(marked[self.groups[:count]], (0, max(count - len(self.groups), 0)))
