"""What can be seen from a point: level rays, stepped through a heightfield's columns.

J. Amanatides and A. Woo, "A Fast Voxel Traversal Algorithm for Ray Tracing", 1987.
"""

from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, I32, U8, Mask
from frustumcull.culling.jit import kernel
from frustumcull.scene.tour.heightfield import Heightfield

# What a ray meets: nothing, the front of a wall or of a slope, a front and a back in one place,
# the back of a double-sided triangle, or a back that is not drawn.
NOTHING, FRONT, SLOPE, BOTH, DRAWN_BACK, BACK = range(6)
# Faces nearer than this, in cells, are in one place.
_TOUCHING = 1e-3
# From inside a solid, nearly all faces are backs. A few are only mistakes, and twice as many are
# allowed where they are drawn, since nothing made the author notice those.
_MOST_BACKS = 0.4


class Sight(NamedTuple):
    """(K, R) arrays, for R rays evenly spaced around each of K points, from +x towards +z."""

    faces: U8
    distances: F64  # infinite where there is nothing

    @property
    def walled(self) -> Mask:
        """Which rays meet a face that is drawn."""
        return np.asarray((self.faces != NOTHING) & (self.faces != BACK))

    def backs(self, trust_winding: bool) -> F64:
        """(K,) evidence of being inside a solid, and not in a room. It is above 0 for a solid."""
        front, drawn = -_MOST_BACKS, 0.5 * trust_winding - _MOST_BACKS
        return np.asarray(np.array([0, front, front, 0, drawn, front + 1])[self.faces].sum(axis=1))


def bearings(rays: int) -> F64:
    """The rays' angles. None is along an axis, where it would slip along the seams of a level."""
    return (np.arange(rays) + 0.37) * (2 * np.pi / rays)


def look_around(field: Heightfield, points: F64, rays: int) -> Sight:
    """Cast level rays from each of the (K, 3) points. From outside the grid, they meet nothing."""
    shape, angles = (len(points), rays), bearings(rays)
    sight = Sight(np.zeros(shape, np.uint8), np.full(shape, np.inf))
    _cast(
        field.width, field.depth, field.starts, field.bottoms, field.tops, field.corners,
        field.double_sided, field.steep, field.first_wall, field.walls,
        np.ascontiguousarray(points), np.cos(angles), np.sin(angles), *sight,
    )  # fmt: skip
    return sight


@kernel
def _cast(
    width: int, depth: int, starts: I32, bottoms: F64, tops: F64, corners: F64, double_sided: Mask,
    steep: Mask, first_wall: I32, walls: I32, points: F64, cosines: F64, sines: F64,
    faces: U8, distances: F64,
) -> None:  # fmt: skip
    for k in range(len(points)):
        px, y, pz = points[k, 0], points[k, 1], points[k, 2]
        for ray in range(len(sines)):
            dx, dz, x, z = cosines[ray], sines[ray], int(np.floor(px)), int(np.floor(pz))
            next_x, next_z = (x + (dx > 0) - px) / dx, (z + (dz > 0) - pz) / dz
            while 0 <= x < width and 0 <= z < depth:
                column, row = z * width + x, -1
                if first_wall[column] >= 0:
                    for span in range(starts[column], starts[column + 1]):
                        if bottoms[span] <= y <= tops[span]:
                            row = first_wall[column]
                front, back, front_face, back_face = np.inf, np.inf, FRONT, BACK
                while row >= 0:
                    t, row = walls[row, 0], walls[row, 1]
                    # The triangle meets the ray's height in a segment, from where an edge rises
                    # through it to where one falls. Its ends are measured along and across the ray.
                    rise_along = rise_across = fall_along = fall_across = 0.0
                    for a in range(3):
                        b = (a + 1) % 3
                        if (corners[t, a, 1] <= y) != (corners[t, b, 1] <= y):
                            share = (y - corners[t, a, 1]) / (corners[t, b, 1] - corners[t, a, 1])
                            u = (
                                corners[t, a, 0]
                                + share * (corners[t, b, 0] - corners[t, a, 0])
                                - px
                            )
                            v = (
                                corners[t, a, 2]
                                + share * (corners[t, b, 2] - corners[t, a, 2])
                                - pz
                            )
                            if corners[t, a, 1] <= y:
                                rise_along, rise_across = u * dx + v * dz, v * dx - u * dz
                            else:
                                fall_along, fall_across = u * dx + v * dz, v * dx - u * dz
                    if (rise_across > 0) != (fall_across > 0):
                        share = rise_across / (rise_across - fall_across)
                        along = rise_along + share * (fall_along - rise_along)
                        if rise_across > 0 and 0 <= along < front:
                            front, front_face = along, FRONT if steep[t] else SLOPE
                        if rise_across <= 0 <= along < back:
                            back, back_face = along, DRAWN_BACK if double_sided[t] else BACK
                if min(front, back) <= min(next_x, next_z) + _TOUCHING:
                    face = front_face if front < back else back_face
                    faces[k, ray] = BOTH if abs(front - back) < _TOUCHING else face
                    distances[k, ray] = min(front, back)
                    break
                if next_x < next_z:
                    x, next_x = x + (1 if dx > 0 else -1), next_x + 1 / abs(dx)
                else:
                    z, next_z = z + (1 if dz > 0 else -1), next_z + 1 / abs(dz)
