"""What one view decided about each object, and why."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Integral
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import I32, Mask, distinct, index_array
from frustumcull.culling.frustum import PLANE_NAMES
from frustumcull.culling.objects import HIDDEN, INSIDE, OUTSIDE, Bound, Outcome, Verdicts
from frustumcull.errors import InputError
from frustumcull.geometry.ranges import RANGE_OBJECT, among
from frustumcull.scene.object_table import Membership
from frustumcull.visibility.faults import FaultyTest


class Reason(NamedTuple):
    """The test that settled one object.

    `planes` names those that its `bound` is wholly outside, if it is outside, and otherwise those
    that the bound crosses.
    """

    outcome: Outcome
    bound: Bound
    planes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Decisions:
    """A value: later frames and changes to the scene do not change it.

    `verdicts` lists the objects that passed the first sphere test, in order. Any other is
    hidden, as `membership` says, or outside by its sphere and never visited. `ranges` is what to
    draw; see `geometry.ranges`. `fault` is the broken test that was used, if any.
    """

    membership: Membership
    ranges: I32
    # This builds the verdicts from what the tests recorded. It never reads the scene.
    _verdicts: Callable[[], Verdicts]
    # This repeats the sphere test for objects that were not visited, and raises if they have moved.
    _retest: Callable[[I32], Verdicts]
    fault: FaultyTest | None = None
    # The objects that the last cull drew, and those of them that have not been removed since.
    _before: tuple[I32, I32] = (np.empty(0, np.int32),) * 2

    @classmethod
    def given(cls, membership: Membership, ranges: I32) -> "Decisions":
        """For ranges that a caller chose. Any other object counts as outside, by no plane."""
        alike = partial(Verdicts.alike, bound=Bound.TRIANGLES)
        kept = ranges[:, RANGE_OBJECT]
        membership = membership._replace(hidden=np.setdiff1d(membership.hidden, kept))
        outside = partial(alike, outcome=OUTSIDE)
        return cls(membership, ranges, lambda: alike(np.unique(kept), INSIDE), outside)

    @cached_property
    def verdicts(self) -> Verdicts:
        return self._verdicts()

    @property
    def total(self) -> int:
        return self.membership.total

    @cached_property
    def drawn(self) -> I32:
        """The objects to draw, in order."""
        return distinct(self.ranges[:, RANGE_OBJECT])

    @cached_property
    def mask(self) -> Mask:
        """For each object number, whether to draw it."""
        mask = np.zeros(self.membership.size, np.bool_)
        mask[self.ranges[:, RANGE_OBJECT]] = True
        return mask

    @cached_property
    def entered(self) -> I32:
        """The objects to draw that the last cull did not draw, in order. After the first cull that
        is all of them. A new object counts, even if it has the number of one that was drawn."""
        return self.drawn[~among(self.drawn, np.sort(self._before[1]))]

    @cached_property
    def left(self) -> I32:
        """The objects that the last cull drew and this one does not, in order. That includes any
        that have been removed or hidden."""
        before = distinct(self._before[0])
        return before[~among(before, self.drawn)]

    def having(self, *outcomes: int) -> I32:
        """The objects with any of those outcomes, in order."""
        for outcome in outcomes:
            if not (isinstance(outcome, Integral) and 0 <= outcome < len(Outcome)):
                names = ", ".join(f"Outcome.{name}" for name in Outcome.__members__)
                raise InputError(f"an outcome must be one of {names}, not {outcome!r:.40}")
        objects = self.verdicts.objects
        chosen = np.isin(np.arange(len(Outcome)), outcomes)[self.verdicts.outcomes]
        if OUTSIDE not in outcomes and HIDDEN not in outcomes:
            return objects[chosen]
        every = np.full(self.membership.size, OUTSIDE in outcomes)
        every[self.membership.removed], every[self.membership.hidden] = False, HIDDEN in outcomes
        every[objects] = chosen
        return np.flatnonzero(every).astype(np.int32)

    def reason(self, index: int) -> Reason:
        """Why that object was drawn or culled."""
        which, verdicts = index_array([index], "index", (1,), self.membership.size), self.verdicts
        if among(which, self.membership.removed)[0]:
            raise InputError(f"object {index} had been removed by then")
        if among(which, self.membership.hidden)[0]:
            return Reason(Outcome.HIDDEN, Bound.SPHERE, ())
        row = int(np.searchsorted(verdicts.objects, index))
        if index not in verdicts.objects[row : row + 1]:
            verdicts, row = self._retest(which), 0
        mask = int(verdicts.planes[row])
        planes = tuple(name for bit, name in enumerate(PLANE_NAMES) if mask >> bit & 1)
        return Reason(Outcome(verdicts.outcomes[row]), Bound(verdicts.bounds[row]), planes)
