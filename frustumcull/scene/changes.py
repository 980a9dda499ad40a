"""Which objects have changed since any revision, for whoever keeps data that follows from them."""

from collections import deque
from itertools import islice

import numpy as np

from frustumcull.arrays import I32


class ChangeLog:
    """It forgets the oldest changes once listing them would cost more than listing every object."""

    def __init__(self) -> None:
        self.revision = 0
        self._changes: deque[I32] = deque()
        self._size = 0

    def record(self, indices: I32, total: int) -> None:
        self.revision += 1
        self._changes.append(indices.copy())
        self._size += len(indices) + 1
        while self._size > max(2 * total, 64):
            self._size -= len(self._changes.popleft()) + 1

    def since(self, revision: int, total: int) -> I32:
        """The objects that changed, some perhaps twice, or else all `total` of them."""
        steps = self.revision - revision
        if steps > len(self._changes):
            return np.arange(total, dtype=np.int32)
        return np.concatenate([np.empty(0, np.int32), *islice(reversed(self._changes), steps)])
