"""Compiling every kernel beforehand, so that no later frame stalls to do it."""

import moderngl
import numpy as np

from frustumcull.culling.objects import box_spans
from frustumcull.culling.occlusion import Sight, unit_footprints
from frustumcull.render.renderer import Renderer
from frustumcull.render.view import View
from frustumcull.scene.camera import Camera
from frustumcull.scene.mesh import Mesh, Part
from frustumcull.scene.scene import Scene
from frustumcull.scene.transform import transforms


def warm_up(ctx: moderngl.Context) -> None:
    """Run each kernel once on a tiny scene. The first run compiles them; later ones load them."""
    mesh = Mesh(Part([(-9, 0, 0), (9, 0, 0), (0, 9, 0)], [(0, 1, 2)]))
    scene = Scene([mesh], [0, 0], transforms([(0, 0, -2)] * 2), vectors="column")
    scene.culler.boxes(0)
    scene.move([0], transforms([(0, 0, -3)]), vectors="column")
    view = View(scene, Camera((0, 0, 0), (0, 0, -1)), (4, 4))
    planes = view.frustum.padded_planes
    view.frustum.classify_boxes(scene.centers, scene.centers)
    with Renderer(ctx, scene) as renderer:
        for mode in ("sphere", "triangle", "occlusion"):
            renderer.draw(view.camera, view.size, mode=mode)
        objects, geometry = renderer.stage.objects, renderer.stage.geometry
    box_spans(objects, geometry, planes, 0)
    sight = Sight.of(planes, view.window, view.eye, np.empty(0))
    unit_footprints(objects, geometry, sight, np.zeros(1, np.int64))
