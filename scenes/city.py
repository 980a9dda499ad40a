"""Streets, buildings, trees and traffic: 100,000 objects, most of them hidden from any street."""

from functools import partial

import numpy as np

import frustumcull as fc

from ._city.blocks import make_designs
from ._city.ground import make_fields
from ._city.layout import Layout
from ._city.model import TINTS, palettes
from ._city.plan import SKY, VIEW_DISTANCE
from ._city.tour import make_tour
from ._city.traffic import Traffic
from ._city.vehicles import make_bus, make_cars

OBJECTS = 100_000
# Traffic has at most five vehicles to a block, which is less than this share of the objects.
_TRAFFIC_SHARE = 0.055
# How common each kind of car is on the move, and lastly the bus.
_FLEET = (0.27, 0.24, 0.18, 0.1, 0.16, 0.05)


def build(objects: int = OBJECTS) -> fc.Scene:
    """The blocks from the middle outwards, then the fields around them, then the traffic.

    A larger city starts with the same objects as a smaller one, up to that one's fields.
    """
    rng = np.random.default_rng(3)
    cars = make_cars()
    designs = make_designs(rng, cars)
    layout = Layout(designs, objects)
    traffic = Traffic(layout.whole_side(int(objects * (1 - _TRAFFIC_SHARE))))
    fields = objects - len(traffic) - 1

    mesh_ids = np.empty(objects, np.int32)
    matrices, colors = np.empty((objects, 4, 4)), np.empty((objects, 3))
    blocks = layout.fill(mesh_ids[:fields], matrices[:fields], colors[:fields])
    meshes = [*designs.meshes, make_fields(blocks)]
    mesh_ids[fields], matrices[fields], colors[fields] = len(meshes) - 1, np.eye(4), 1

    fleet, driving = [*cars, make_bus()], slice(fields + 1, None)
    meshes.append(fleet[-1].mesh)
    kinds = rng.choice(len(fleet), len(traffic), p=_FLEET)
    mesh_ids[driving] = np.array([meshes.index(each.mesh) for each in fleet])[kinds]
    matrices[driving] = traffic.matrices(0)
    colors[driving] = palettes(fleet)[kinds, rng.integers(TINTS, size=len(traffic))]

    scene = fc.Scene(meshes, mesh_ids, matrices, vectors="column", colors=colors, name="city")
    scene.animation = partial(traffic.drive, len(scene) - len(traffic)) if len(traffic) else None
    scene.tour = make_tour(layout.whole_side(fields))
    scene.lens = fc.Camera((0, 0, 1), (0, 0, 0), fov=55, near=0.5, far=VIEW_DISTANCE)
    scene.sky = SKY
    scene.ground = 0.0
    return scene
