"""Compiling every kernel beforehand, so that no later frame stalls to do it."""

import moderngl
import numpy as np

from frustumcull.culling.culler import Culler
from frustumcull.culling.objects import box_spans
from frustumcull.culling.occlusion import CullParameters, footprints
from frustumcull.render.modes import available_modes
from frustumcull.render.renderer import Renderer
from frustumcull.scene.camera import Camera
from frustumcull.scene.material import Material
from frustumcull.scene.mesh import Mesh, Part
from frustumcull.scene.scene import Scene
from frustumcull.scene.transform import transforms
from frustumcull.scene.view import View

# The least that can be simplified.
_OCTAHEDRON = [
    (0, 1, 2),
    (1, 3, 2),
    (3, 4, 2),
    (4, 0, 2),
    (1, 0, 5),
    (3, 1, 5),
    (4, 3, 5),
    (0, 4, 5),
]


def warm_up(ctx: moderngl.Context, only: Scene | None = None) -> None:
    """Run each kernel once on a tiny scene. The first run compiles them; later ones load them.

    With `only`, it runs just those that frames of that scene need.
    """
    parts = [Part([(-9, 0, 0), (9, 0, 0), (0, 9, 0)], [(0, 1, 2)])]
    if only is None or only.cull_data.layered_meshes.any():
        glass = Material((1, 1, 1, 0.5), alpha="blend")
        parts.append(Part(np.eye(4, 3), [(0, 1, 2), (0, 1, 3)], material=glass))
    scene = Scene([Mesh(parts)], [0, 0], transforms([(0, 0, -2)] * 2), vectors="column")
    scene.culler.boxes(0)
    scene.move([0], transforms([(0, 0, -3)]), vectors="column")
    view = View(Camera((0, 0, 0), (0, 0, -1)), (4, 4))
    view.frustum.classify_boxes(scene.centers, scene.centers)
    with Renderer(ctx, scene) as renderer:
        for mode in available_modes(ctx) if only is None else ("sphere", "triangle", "occlusion"):
            renderer.draw(view, mode=mode)
    geometry, planes = scene.cull_data.geometry, view.frustum.padded_planes
    box_spans(scene.objects, geometry, planes, 0)
    parameters = CullParameters.of(planes, view.window, view.eye, np.empty(0))
    footprints(scene.objects, geometry, parameters, np.zeros(1, np.int64))
    if only is None or only.lens.fitted:
        scene.camera_at(0)
    if only is None:
        Culler(np.eye(3), 1).add([(0, 0, 0)], 1)
        scene.culler.classify(view.frustum)
        scene.raycast(view.eye, view.forward)
        solid = Part(np.vstack([np.eye(3), -np.eye(3)]), _OCTAHEDRON)
        Scene([Mesh(solid)], [0, 0], scene.matrices, vectors="column").build_levels()
