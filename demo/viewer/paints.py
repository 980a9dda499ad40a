"""A frame's own items, sorted into layers of paint for `Renderer.sketch`."""

from collections.abc import Iterator

import numpy as np

from frustumcull.arrays import F64, I32
from frustumcull.culling.clusters import CLUSTER_SIZE, FIRST, SECTION
from frustumcull.culling.items import ITEM_COUNT, ITEM_FIRST, ITEM_OBJECT, ITEM_SECTION
from frustumcull.culling.objects import Outcome
from frustumcull.render.frame import Frame
from frustumcull.render.renderer import Paint
from frustumcull.render.stage import Stage

from .. import palette
from ..observer.ink import paint

_VERDICT_COVER, _CLUSTER_COVER = 0.85, 0.92
# Cutting into clusters gives up instancing, so only about this many of the nearest are coloured.
_MOST_CLUSTERS = 12_000


def by_verdict(frame: Frame) -> Iterator[tuple[I32, Paint]]:
    items = frame.decisions.items
    partial = np.isin(items[:, ITEM_OBJECT], frame.decisions.having(Outcome.PARTIAL), kind="sort")
    yield items[~partial], paint(palette.INSIDE, _VERDICT_COVER)
    yield items[partial], paint(palette.PARTIAL, _VERDICT_COVER)


def by_cluster(stage: Stage, frame: Frame, eye: F64) -> Iterator[tuple[I32, Paint]]:
    """Neighbouring clusters differ in colour, and each keeps its own from frame to frame."""
    scene, items = stage.scene, frame.decisions.items
    owners = items[:, ITEM_OBJECT]
    gaps = np.linalg.norm(scene.centers[owners] - eye, axis=1) - scene.radii[owners]
    items = items[np.argsort(gaps, kind="stable")]
    before = np.cumsum(items[:, ITEM_COUNT], dtype=np.int64) - items[:, ITEM_COUNT]
    near = before < _MOST_CLUSTERS * CLUSTER_SIZE
    pieces, clusters = cut_at_clusters(stage, items[near])
    shades = (3 * clusters + clusters // 8 + pieces[:, ITEM_OBJECT]) % len(palette.CLUSTERS)
    for shade, color in enumerate(palette.CLUSTERS):
        yield pieces[shades == shade], paint(color, _CLUSTER_COVER)
    yield items[~near], paint(palette.MUTED, _CLUSTER_COVER)


def cut_at_clusters(stage: Stage, items: I32) -> tuple[I32, I32]:
    """The same triangles with no item in two clusters, and each one's cluster in its section."""
    nodes = stage.geometry.nodes
    starts = nodes[np.searchsorted(nodes[:, SECTION], items[:, ITEM_SECTION]), FIRST]
    first, stop = items[:, ITEM_FIRST], items[:, ITEM_FIRST] + items[:, ITEM_COUNT]
    lowest = (first - starts) // CLUSTER_SIZE
    counts = (stop - 1 - starts) // CLUSTER_SIZE - lowest + 1
    rows = np.repeat(np.arange(len(items)), counts)
    clusters = (lowest - (counts.cumsum() - counts))[rows] + np.arange(len(rows))
    edges = starts[rows] + clusters * CLUSTER_SIZE
    pieces = items[rows]
    pieces[:, ITEM_FIRST] = np.maximum(edges, first[rows])
    pieces[:, ITEM_COUNT] = np.minimum(edges + CLUSTER_SIZE, stop[rows]) - pieces[:, ITEM_FIRST]
    return pieces, clusters.astype(np.int32)
