"""Compiling every kernel beforehand, so that no later frame stalls to do it."""

import moderngl
import numpy as np

from frustumcull.culling.objects import box_spans
from frustumcull.culling.occlusion import Sight, unit_footprints
from frustumcull.render.renderer import Renderer
from frustumcull.render.view import View
from frustumcull.scene.camera import Camera
from frustumcull.scene.material import Material
from frustumcull.scene.mesh import Mesh, Part
from frustumcull.scene.scene import Scene
from frustumcull.scene.transform import transforms


def warm_up(ctx: moderngl.Context, only: Scene | None = None) -> None:
    """Run each kernel once on a tiny scene. The first run compiles them; later ones load them.

    With `only`, those for fitted planes and sorted blending are left out if that scene has none.
    """
    mesh = Mesh(Part([(-9, 0, 0), (9, 0, 0), (0, 9, 0)], [(0, 1, 2)]))
    if only is None or only.cull_data.layered_meshes.any():
        glass = Material((1, 1, 1, 0.5), alpha="blend")
        folded = Part(
            [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)], [(0, 1, 2), (0, 1, 3)], material=glass
        )
        mesh = Mesh([*mesh.parts, folded])
    scene = Scene([mesh], [0, 0], transforms([(0, 0, -2)] * 2), vectors="column")
    if only is None or only.lens.fitted:
        scene.camera_at(0)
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
