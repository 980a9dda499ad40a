"""What an audit returns, and its JSON."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from frustumcull.arrays import F64, I64
from frustumcull.camera.view import Size
from frustumcull.measure.audit.costs import Costs, Measured
from frustumcull.measure.audit.findings import Finding
from frustumcull.measure.audit.worst import WorstView
from frustumcull.measure.costs import material_costs
from frustumcull.scene.scene import Scene

FORMAT_VERSION = 1
_NAMED = 3
# A level counts as merged if whole-object culling keeps this fraction of its triangles, and this
# many times what cluster culling keeps. In other levels, frustum culling alone drops more.
_MERGED, _MERGED_GAIN = 0.8, 2.0


class MeshCost(NamedTuple):
    """All the copies of a mesh: what they hold, and what they put in a mean frame."""

    copies: int
    triangles: int
    parts: int
    triangles_drawn: float
    draw_calls: float


@dataclass(frozen=True, eq=False)
class Audit:
    """The result of an audit.

    `viewed_from` is "floor", "tour" or "path", as in `Viewpoints`, and `capped` says that the floor
    called for more views than the limit. The means are over the first `surveyed` of `views`, since
    the rest sought the worst. `off_path` lists the objects that never showed but are not blamed,
    largest first. `eyes` are all the places that a camera can be.
    """

    scene: Scene
    size: Size
    viewed_from: str
    capped: bool
    views: list[Measured]
    surveyed: int
    worst_views: list[WorstView]
    findings: list[Finding]
    off_path: I64
    meshes: dict[str, MeshCost]
    eyes: F64

    def mean(self, cost: str) -> float:
        """The mean of one of `Measured`'s figures."""
        return float(np.mean([getattr(view, cost) for view in self.views[: self.surveyed]]))

    def surveyed_worst(self, cost: str) -> int:
        """The most of one of `Measured`'s figures, before the search for worse views."""
        return int(max(getattr(view, cost) for view in self.views[: self.surveyed]))

    @property
    def merged(self) -> bool:
        """Whether the objects are too large for a culler of whole ones to do much."""
        total = int(self.scene.contents.shown_triangles().sum())
        return self.mean("triangles") > max(
            _MERGED_GAIN * self.mean("in_clusters"), _MERGED * total
        )

    @property
    def materials(self) -> tuple[int, int]:
        """The shown objects' number of materials, and the bytes of their textures."""
        scene = self.scene
        return material_costs(scene.meshes[n] for n in np.unique(scene.mesh_ids[scene.shown]))

    def to_json(self) -> dict[str, Any]:
        scene, (materials, texture_bytes) = self.scene, self.materials
        unseen = scene.contents.meshes.triangles[scene.mesh_ids[self.off_path]]
        return {
            "version": FORMAT_VERSION,
            "scene": scene.name,
            "options": {},  # The command fills these in.
            "size": list(self.size),
            "frames": len(self.views),
            "viewed_from": self.viewed_from,
            "capped": self.capped,
            "objects": len(scene),
            "triangles": scene.triangle_count,
            "materials": materials,
            "texture_bytes": texture_bytes,
            "triangles_drawn": self.mean("triangles"),
            "draw_calls": self.mean("draw_calls"),
            "triangles_in_clusters": self.mean("in_clusters"),
            "surveyed_worst": {
                "triangles_drawn": self.surveyed_worst("triangles"),
                "draw_calls": self.surveyed_worst("draw_calls"),
            },
            "worst_views": [view._asdict() for view in self.worst_views],
            "findings": [finding.to_json(scene) for finding in self.findings],
            "off_path": {
                "objects": len(self.off_path),
                "triangles": int(unseen.sum()),
                "largest": list(map(scene.name_of, self.off_path[:_NAMED].tolist())),
            },
            "meshes": {name: cost._asdict() for name, cost in self.meshes.items()},
        }


def mesh_costs(costs: Costs) -> dict[str, MeshCost]:
    """By the mesh's name, which lasts when a level is edited, as its number does not. A mesh with
    no name takes its first object's, and meshes of one name are added together."""
    scene, sums = costs.scene, dict[str, F64]()
    objects = np.flatnonzero(costs.tracked & (costs.triangles > 0))
    meshes, firsts, copies = np.unique(
        scene.mesh_ids[objects], return_index=True, return_counts=True
    )
    drawn = np.bincount(scene.mesh_ids[objects], costs.drawn[objects])[meshes] / costs.surveyed
    for number, first, count, share in zip(meshes, objects[firsts], copies, drawn, strict=True):
        mesh = scene.meshes[number]
        name, each = (
            mesh.name or scene.name_of(first),
            np.array([mesh.triangle_count, len(mesh.parts)]),
        )
        sums[name] = sums.get(name, 0) + np.array([count, *(count * each), *(share * each)])
    return {
        name: MeshCost(int(copies), int(triangles), int(parts), float(drawn), float(draw_calls))
        for name, (copies, triangles, parts, drawn, draw_calls) in sums.items()
    }
