"""Animation clips: keyframed channels, and their values at any moment, as glTF 2.0 defines them."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from frustumcull.arrays import F32, F64, I64

Property = Literal["translation", "rotation", "scale", "weights"]
Interpolation = Literal["STEP", "LINEAR", "CUBICSPLINE"]

# Below this angle between two quaternions, a straight line is as good as the arc.
_SMALL_ANGLE = 1e-6


class Channel(NamedTuple):
    """The keys of one property of one node."""

    node: int
    property: Property
    interpolation: Interpolation
    times: F32  # (K,), never falling
    values: F32  # (K, width); for a cubic spline (3K, width): in-tangent, value, out-tangent


class Clip(NamedTuple):
    name: str
    channels: Sequence[Channel]

    @property
    def period(self) -> float:
        """It runs from 0 to its last key, and then starts again."""
        return max((float(channel.times[-1]) for channel in self.channels), default=0.0)


def default_clips(clips: Sequence[Clip]) -> list[Clip]:
    """The first that has a duration, and each later one that moves only other nodes. Exporters
    write one clip for each thing that moves, or else one for each thing that a character does."""
    chosen, taken = [], set[int]()
    for clip in clips:
        nodes = {channel.node for channel in clip.channels}
        if any(c.times[-1] > c.times[0] for c in clip.channels) and not nodes & taken:
            chosen.append(clip)
            taken |= nodes
    return chosen


class Tracks:
    """The channels of some clips, cut into tracks four numbers wide, which are sampled together.

    `slots_of` says where a channel's numbers go in a row of values. It may give fewer slots than
    the channel has numbers, and the rest are dropped.
    """

    def __init__(self, clips: Sequence[Clip], slots_of: Callable[[Channel], I64]) -> None:
        tracks = [
            (channel, period, slots[at : at + 4], channel.values[:, at : at + 4])
            for clip, period in ((clip, clip.period) for clip in clips)
            for channel, slots in ((channel, slots_of(channel)) for channel in clip.channels)
            for at in range(0, len(slots), 4)
        ]
        counts = np.array([len(channel.times) for channel, *_ in tracks], np.int64)
        rows = np.array([len(values) for *_, values in tracks], np.int64)
        self._first_keys, self._first_rows = counts.cumsum() - counts, rows.cumsum() - rows
        self._last_keys = self._first_keys + counts - 1
        self._periods = np.array([period if period > 0 else 1.0 for _, period, *_ in tracks])
        times = np.concatenate([np.empty(0), *(channel.times for channel, *_ in tracks)])
        # Complex numbers sort by their real parts first, so one search serves every track.
        self._keys = np.arange(len(tracks)).repeat(counts) + 1j * times
        self._values = np.zeros((rows.sum(), 4), np.float32)
        slots = np.full((len(tracks), 4), -1)
        for track, (_, _, own, values) in enumerate(tracks):
            slots[track, : len(own)] = own
            self._values[self._first_rows[track] :][: len(values), : values.shape[1]] = values
        self._used, self._slots = slots >= 0, slots[slots >= 0]
        kinds = np.array([channel.interpolation for channel, *_ in tracks], np.str_)
        turns = np.array([channel.property == "rotation" for channel, *_ in tracks], np.bool_)
        self._smooth, self._cubic = kinds != "STEP", kinds == "CUBICSPLINE"
        self._arcs = np.flatnonzero(turns & (kinds == "LINEAR"))

    def sample(self, seconds: F64, out: F64) -> None:
        """Write the values at (P,) moments into their slots of `out`, which has a row for each.
        Quaternions are left at any length."""
        times, cubic = self._keys.imag, self._cubic
        now = seconds[:, None] % self._periods
        found = np.searchsorted(self._keys, np.arange(len(cubic)) + 1j * now, side="right")
        before = np.maximum(found - 1, self._first_keys)
        after = np.minimum(found, self._last_keys)
        span = times[after] - times[before]
        t = ((now - times[before]) / np.where(span > 0, span, np.inf) * self._smooth)[..., None]
        first, second = (
            self._first_rows + (key - self._first_keys) * (1 + 2 * cubic) + cubic
            for key in (before, after)
        )
        a, b = self._values[first].astype(np.float64), self._values[second].astype(np.float64)
        values = a + (b - a) * t
        if len(arcs := self._arcs):
            values[:, arcs] = _slerp(a[:, arcs], b[:, arcs], t[:, arcs])
        if cubic.any():
            leaving = self._values[first[:, cubic] + 1] * span[:, cubic, None]
            arriving = self._values[second[:, cubic] - 1] * span[:, cubic, None]
            values[:, cubic] = _hermite(a[:, cubic], leaving, b[:, cubic], arriving, t[:, cubic])
        out[:, self._slots] = values[:, self._used]


def _slerp(a: F64, b: F64, t: F64) -> F64:
    """Along the shorter arc between (..., 4) quaternions, at a steady rate."""
    a, b = (q / np.maximum(np.sqrt((q * q).sum(axis=-1, keepdims=True)), 1e-30) for q in (a, b))
    cosine = (a * b).sum(axis=-1, keepdims=True)
    angle = np.maximum(np.arccos(np.minimum(np.abs(cosine), 1)), _SMALL_ANGLE)
    blend = a * np.sin((1 - t) * angle) + b * np.copysign(np.sin(t * angle), cosine)
    return np.asarray(blend / np.sin(angle))


def _hermite(a: F64, leaving: F64, b: F64, arriving: F64, t: F64) -> F64:
    rest = 1 - t
    return a + (b - a) * (t * t * (3 - 2 * t)) + (leaving * rest - arriving * t) * (t * rest)
