"""What a pick selects: an object or, of one that is much of the scene, a part or a cluster."""

import math
from typing import Literal, NamedTuple

import numpy as np

import frustumcull as fc
from frustumcull.measure.explain import ObjectReport
from frustumcull.measure.triangles import corners_of, numbers_in

from ..ui.arrays import F64, I32, Triple

# An object that spans this share of the scene is picked piece by piece, if it is around the
# camera or has many clusters.
_LARGE = 0.25
_FEWEST_CLUSTERS = 128
_MEASURED_TRIANGLES = 20_000


class Selection(NamedTuple):
    """`ranges` draws it. The sphere is what to fly to, and is as small as its cluster if a part
    runs through the whole level."""

    report: ObjectReport
    piece: Literal["part", "cluster"] | None
    ranges: I32
    center: F64
    radius: float

    @property
    def name(self) -> str:
        surface = self.report.surface
        if surface is None or self.piece is None:
            return self.report.name
        if self.piece == "cluster":
            return f"a cluster of {self.report.name}"
        return surface.material or f"part {surface.part} of {self.report.name}"


def object_of(found: fc.Hit | int | None) -> int | None:
    return found.object if isinstance(found, fc.Hit) else found


def select(scene: fc.Scene, report: ObjectReport, eye: Triple) -> Selection:
    """`eye` is where the culling camera stood at the pick."""
    index, surface, across = report.index, report.surface, math.dist(*scene.focus)
    large = 2 * report.radius > _LARGE * across
    around = math.dist(eye, report.center) < report.radius
    fine = report.triangles > (2 if around else _FEWEST_CLUSTERS) * fc.CLUSTER_SIZE
    if surface is None or not (large and (fine or (around and surface.parts > 1))):
        return Selection(report, None, scene.draw_ranges([index]), report.center, report.radius)
    center, radius = _sphere(surface.cluster_corners)
    if surface.parts == 1 and 2 * report.triangles > scene.triangle_count:
        return Selection(report, "cluster", surface.cluster, center, radius)
    mesh = int(scene.mesh_ids[index])
    ranges = scene.cull_data.part_ranges(index, scene.meshes[mesh].parts[surface.part], mesh)
    numbers = numbers_in(ranges)
    whole = _sphere(corners_of(scene, index, numbers[:: 1 + len(numbers) // _MEASURED_TRIANGLES]))
    if 2 * whole[1] <= _LARGE * across:
        center, radius = whole
    return Selection(report, "part", ranges, center, radius)


def _sphere(corners: F64) -> tuple[F64, float]:
    low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    return np.asarray((low + high) / 2), math.dist(low, high) / 2
