"""Where a scene's shadows can come from and where they can fall, kept up as its objects change."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F32, F64, I32, I64, Mask, Triple
from frustumcull.geometry.ranges import Objects
from frustumcull.jit.kernels import inlined, kernel
from frustumcull.scene.changes import NEVER, Change
from frustumcull.scene.cull_data import CullData
from frustumcull.scene.scene import Scene
from frustumcull.visibility.shadows.backdrops import FLAT, LARGE, Backdrop, MeshShells, placed_box
from frustumcull.visibility.shadows.slices import rounded_up

# A sky and a ground are among this many of the largest objects: a few layers of each.
_LARGEST = 8
# The other objects are judged by an even sample of this many, so an edit's cost has a bound.
_SAMPLED = 512
# Bounds are kept for blocks of this many numbers, and a change measures only its own blocks again.
_BLOCK = 256
# The rows of the blocks' bounds. A box takes six: its minimum, negated, and then its maximum.
_FOCUS, _WHOLE, _RADIUS = 0, 6, 12
# The bulk of a scene is this share of its objects, which leaves out strays.
_BULK = 0.95

_Rows = tuple[float, float, float, float, float, float]


class Box(NamedTuple):
    center: Triple
    half: Triple

    @classmethod
    def of(cls, rows: list[float]) -> "Box":
        """From its negated minimum and its maximum."""
        a, b, c, x, y, z = rows
        return cls(((x - a) / 2, (y - b) / 2, (z - c) / 2), ((x + a) / 2, (y + b) / 2, (z + c) / 2))

    def along(self, direction: Sequence[float]) -> tuple[float, float]:
        """The dot product of a direction with its centre, and the most that a corner's differs."""
        (x, y, z), (a, b, c), (u, v, w) = self.center, self.half, direction
        return x * u + y * v + z * w, a * abs(u) + b * abs(v) + c * abs(w)

    def farthest_from(self, point: Sequence[float]) -> float:
        (x, y, z), (a, b, c), (u, v, w) = self.center, self.half, point
        return math.hypot(abs(x - u) + a, abs(y - v) + b, abs(z - w) + c)


class ShadowExtent:
    """Call `follow` before reading it. Boxes are in world space.

    `whole` is the box around all that is shown. `focus` leaves out the `backdrops` and a ground,
    which may be vast. Both are None if nothing could cast a shadow. `backdrop_objects` are those
    that are nothing but a backdrop. `typical` is about the objects' median radius, and the sphere
    at `bulk_center` of `bulk_radius` holds all but a few of them.
    """

    def __init__(self, scene: Scene) -> None:
        self._scene, self._revision = scene, NEVER
        self.whole: Box | None = None
        self.focus: Box | None = None

    def follow(self) -> None:
        scene, seen, changes = self._scene, self._revision, self._scene.contents.changes
        if seen == changes.revision:
            return
        if changes.happened(Change.RENUMBERING, seen):
            self._shells: dict[int, MeshShells] = {}
        blocks = -(-len(scene.mesh_ids) // _BLOCK)
        if seen == NEVER or blocks > self._bounds.shape[1]:
            self._bounds: F64 = np.full((_RADIUS + 1, blocks + blocks // 4 + 1), -np.inf)
            self._apart = np.empty(0, np.int32)
            self._measure(np.arange(0, len(scene.mesh_ids), _BLOCK, dtype=np.int32))
        else:
            self._measure(scene.changed_since(seen))
        if changes.happened(Change.MEMBERSHIP, seen):
            before = self._apart
            self._classify(scene.cull_data)
            self._measure(np.setxor1d(before, self._apart))
        self._combine()
        self._revision = changes.revision

    def _measure(self, changed: I32) -> None:
        scene, geometry = self._scene, self._scene.cull_data.geometry
        meshes = geometry.mesh_boxes, geometry.mesh_triangles
        done = np.zeros(self._bounds.shape[1], np.bool_)
        shown = scene.shown
        _measure_blocks(
            scene.contents.objects, *meshes, shown, self._apart, changed, done, self._bounds
        )

    def _combine(self) -> None:
        most = self._bounds.max(axis=1).tolist()
        focus = most[_FOCUS:_WHOLE]
        for index, _, rest in self.backdrops:
            if rest is not None:
                low, high = placed_box(rest, self._scene.matrices[index])
                focus = np.maximum(focus, (*-low, *high)).tolist()
        self.whole = self.focus = None
        if focus[0] > -math.inf:
            self.focus, self.whole = Box.of(focus), Box.of(most[_WHOLE:_RADIUS])

    def _classify(self, data: CullData) -> None:
        """Find the backdrops and the grounds, and the sizes of the rest."""
        scene, step = self._scene, len(self._scene) // _SAMPLED + 1
        tops = np.argsort(-self._bounds[_RADIUS], kind="stable")[:_LARGEST]
        largest = self._solid((tops[:, None] * _BLOCK + np.arange(_BLOCK)).ravel())
        largest = largest[np.argsort(-scene.radii[largest], kind="stable")[:_LARGEST]]
        sample = self._solid(np.arange(0, len(scene.mesh_ids), step))
        others = np.union1d(sample, largest)
        largest = largest[scene.radii[largest] >= LARGE * scene.radii[largest].max(initial=0)]

        self.backdrops: list[Backdrop] = []
        grounds = []
        for index, low, high in zip(largest.tolist(), *scene.contents.boxes(largest), strict=True):
            radius, rest = scene.radii[index], others[others != index]
            smaller = rest[scene.radii[rest] < radius / 2]
            if high[1] - low[1] <= FLAT * radius:
                if len(smaller) and high[1] <= scene.centers[smaller, 1].min():
                    grounds.append(index)
            elif _may_hold(low, high, scene.centers[rest]):
                mesh = int(scene.mesh_ids[index])
                if mesh not in self._shells:
                    self._shells[mesh] = MeshShells(data, mesh)
                if backdrop := self._shells[mesh].backdrop(scene, index, rest):
                    self.backdrops.append(backdrop)
                    others = rest if backdrop.rest is None else others
        whole = [backdrop.object for backdrop in self.backdrops if backdrop.rest is None]
        self.backdrop_objects: I32 = np.array(sorted(whole), np.int32)
        self._apart = np.array([each.object for each in self.backdrops] + grounds, np.int32)

        self.typical, self.bulk_center, self.bulk_radius = 0.0, [0.0, 0.0, 0.0], 0.0
        if len(sample := sample[~np.isin(sample, self._apart)]):
            centers, radii = scene.centers[sample], scene.radii[sample]
            self.bulk_center = np.median(centers, axis=0).tolist()
            reaches = np.sort(np.linalg.norm(centers - self.bulk_center, axis=1) + radii)
            # These are rounded, so that few edits change the cascades.
            sizes = np.median(radii), reaches[int(_BULK * len(reaches))]
            self.typical, self.bulk_radius = (size and rounded_up(size, 2**0.5) for size in sizes)

    def _solid(self, numbers: I64) -> I32:
        """Those of the numbers that name shown objects with triangles."""
        scene = self._scene
        numbers = numbers[numbers < len(scene.mesh_ids)]
        solid = scene.shown[numbers] & (
            scene.contents.meshes.triangles[scene.mesh_ids[numbers]] > 0
        )
        return numbers[solid].astype(np.int32)


def _may_hold(low: F64, high: F64, points: F64) -> bool:
    """A quick test that spares most objects the search for a shell."""
    margin = FLAT * (high - low).max()
    inside = ((points >= low - margin) & (points <= high + margin)).all(axis=1)
    return bool(2 * np.count_nonzero(inside) >= len(points))


@inlined
def _joined(a: _Rows, b: _Rows) -> _Rows:
    x, y, z = max(a[0], b[0]), max(a[1], b[1]), max(a[2], b[2])
    return x, y, z, max(a[3], b[3]), max(a[4], b[4]), max(a[5], b[5])


@kernel
def _measure_blocks(
    objects: Objects,
    mesh_boxes: F32,
    mesh_triangles: I64,
    shown: Mask,
    apart: I32,
    changed: I32,
    done: Mask,
    bounds: F64,
) -> None:
    """Measure the blocks of the `changed` numbers. Those `apart` are left out of the focus.
    `done` starts as False for each block, and marks those that have been measured."""
    mesh_ids, m, centers, radii = objects
    for number in changed:
        block = number // _BLOCK
        if done[block]:
            continue
        done[block] = True
        # Tuples stay in registers. They are laid out as the rows of `bounds` are.
        focus = whole = (-np.inf, -np.inf, -np.inf, -np.inf, -np.inf, -np.inf)
        largest = -np.inf
        for index in range(block * _BLOCK, min((block + 1) * _BLOCK, len(mesh_ids))):
            k = np.uint64(index)
            mesh = np.uint64(mesh_ids[k])
            if not shown[k] or not mesh_triangles[mesh]:
                continue
            a, b, c = mesh_boxes[mesh, 3], mesh_boxes[mesh, 4], mesh_boxes[mesh, 5]
            u = abs(m[k, 0, 0]) * a + abs(m[k, 0, 1]) * b + abs(m[k, 0, 2]) * c
            v = abs(m[k, 1, 0]) * a + abs(m[k, 1, 1]) * b + abs(m[k, 1, 2]) * c
            w = abs(m[k, 2, 0]) * a + abs(m[k, 2, 1]) * b + abs(m[k, 2, 2]) * c
            x, y, z = centers[k, 0], centers[k, 1], centers[k, 2]
            box, in_focus = (u - x, v - y, w - z, u + x, v + y, w + z), True
            for other in apart:
                in_focus &= other != index
            if in_focus:
                focus = _joined(focus, box)
            else:
                whole = _joined(whole, box)
            largest = max(largest, radii[k])
        for row in range(6):
            bounds[_FOCUS + row, block] = focus[row]
            bounds[_WHOLE + row, block] = max(focus[row], whole[row])
        bounds[_RADIUS, block] = largest
