"""A frame's draw ranges, sorted into layers of colour for `Viewport.paint`."""

from collections.abc import Iterator

import numpy as np

import frustumcull as fc
from frustumcull.measure.detail import ranks_of

from ..ui import palette
from ..ui.arrays import F64, I32
from ..ui.palette import linear

_VERDICT_COVER, _CLUSTER_COVER = 0.85, 0.92
# Cutting into clusters gives up instancing, so only about this many of the nearest are coloured.
_MOST_CLUSTERS = 12_000


def by_verdict(frame: fc.Frame) -> Iterator[tuple[I32, palette.Rgba]]:
    ranges = frame.decisions.ranges
    partial = np.isin(
        ranges[:, fc.Range.OBJECT], frame.decisions.having(fc.Outcome.PARTIAL), kind="sort"
    )
    yield ranges[~partial], linear(palette.INSIDE, _VERDICT_COVER)
    yield ranges[partial], linear(palette.PARTIAL, _VERDICT_COVER)


def by_level(frame: fc.Frame) -> Iterator[tuple[I32, palette.Rgba]]:
    pieces, ranks = ranks_of(frame, frame.decisions.ranges)
    for rank in np.unique(ranks).tolist():
        yield pieces[ranks == rank], linear(palette.level_color(rank), _CLUSTER_COVER)


def by_cluster(frame: fc.Frame, eye: F64) -> Iterator[tuple[I32, palette.Rgba]]:
    """Neighbouring clusters differ in colour, and each keeps its own from frame to frame."""
    scene, ranges = frame.scene, frame.decisions.ranges
    owners = ranges[:, fc.Range.OBJECT]
    gaps = np.linalg.norm(scene.centers[owners] - eye, axis=1) - scene.radii[owners]
    ranges = ranges[np.argsort(gaps, kind="stable")]
    before = np.cumsum(ranges[:, fc.Range.COUNT], dtype=np.int64) - ranges[:, fc.Range.COUNT]
    near = before < _MOST_CLUSTERS * fc.CLUSTER_SIZE
    pieces, clusters = scene.cull_data.split_at_clusters(ranges[near])
    shades = (3 * clusters + clusters // 8 + pieces[:, fc.Range.OBJECT]) % len(palette.CLUSTERS)
    for shade, color in enumerate(palette.CLUSTERS):
        yield pieces[shades == shade], linear(color, _CLUSTER_COVER)
    yield ranges[~near], linear(palette.MUTED, _CLUSTER_COVER)
