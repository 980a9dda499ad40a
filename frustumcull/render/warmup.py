"""Compiling every kernel beforehand, so that no later frame stalls to do it.

numba compiles a kernel for the types of its arguments, so each is reached through its real caller,
on a tiny scene. tests/render/test_warmup.py names any kernel that is not reached from here.
Only `_warm_up_renderer` needs OpenGL, and nothing imports moderngl until it runs.
"""

from typing import TYPE_CHECKING

import numpy as np

from frustumcull.animation.rig import Rig
from frustumcull.camera.camera import Camera
from frustumcull.camera.transform import transforms
from frustumcull.camera.view import View
from frustumcull.culling.bvh.culler import Culler
from frustumcull.culling.objects import box_spans
from frustumcull.culling.occlusion.occludees import (
    footprints,
    occludees_in_view,
    visible_occludees,
)
from frustumcull.culling.occlusion.pyramid import boxes_visible, empty_pyramid
from frustumcull.geometry.nearest import surface_distances
from frustumcull.geometry.ranges import split_ranges
from frustumcull.measure.apparent import apparent_radii
from frustumcull.measure.occlusion_lab import examine_occlusion
from frustumcull.scene.material import Material
from frustumcull.scene.mesh import Mesh, Part
from frustumcull.scene.scene import Scene
from frustumcull.visibility.exact.buffer import VisibilityBuffer
from frustumcull.visibility.exact.queries import query_boxes
from frustumcull.visibility.exact.rasterizer import Target
from frustumcull.visibility.modes import DEFAULT_MODE, MODES
from frustumcull.visibility.visibility import Visibility

if TYPE_CHECKING:
    import moderngl

# The smallest mesh that can be simplified.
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
# These modes have kernels of their own, which a first frame in another mode does not wait for.
LATE_MODES = ("gpu", "cpu")
_TRIANGLE = [(-9, 0, 0), (9, 0, 0), (0, 9, 0)], [(0, 1, 2)]


def warm_up(
    ctx: "moderngl.Context | None" = None,
    only: Scene | None = None,
    *,
    mode: str = DEFAULT_MODE,
    shadows: bool = False,
) -> None:
    """Run each kernel once. The first run compiles them, and later runs load them from disk.

    With no `ctx`, it leaves out the kernels that only a `Renderer` uses. With `only`, it runs just
    those that frames of that scene need, in `mode` or in any mode that is not one of `LATE_MODES`,
    and with `shadows` if asked.
    """
    scene, view = _tiny_scene(only), _tiny_view()
    scene.contents.culler.boxes(0)
    scene.move([0], transforms([(0, 0, -3)]), vectors="column")
    view.frustum.classify_boxes(scene.centers, scene.centers)
    if ctx is not None:
        modes = [name for name in MODES if only is None or name == mode or name not in LATE_MODES]
        _warm_up_renderer(
            ctx, scene, modes, shadows=only is None or shadows, everything=only is None
        )
    if ctx is None or only is None:
        for name, tests in MODES.items():
            if not tests.needs_opengl:
                Visibility(scene, name).cull(view)
    box_spans(scene.contents.objects, scene.cull_data.geometry, view.frustum.padded_planes, 0)
    warm_up_culling()
    # A narrow view places its shadow cascades by casting rays.
    if only is None or shadows:
        warm_up_rays()
    if only is None or only.lens.fitted:
        scene.camera_at(0)
    if only is None or only.contents.player.playbacks:
        _warm_up_animation()
    if only is None:
        Culler(np.eye(3), 1).add([(0, 0, 0)], 1)
        scene.contents.culler.classify(view.frustum)
        # This fills an `OcclusionBuffer` and tests a box against it.
        examine_occlusion(wall=(0, -3), half_width=1, box=(0, -6))
        split_ranges(scene.draw_ranges([0]), scene.cull_data.blended)
        _warm_up_lods()
        _warm_up_exact(scene, view)
        _warm_up_tour()


def warm_up_culling() -> None:
    """The per-object tests, which take longest to compile.

    They run in the opposite order to a first frame's. A background process that starts here and a
    viewer that is drawing that frame then compile different kernels, and load each other's.
    """
    scene, view = _scene_of(Part(*_TRIANGLE)), _tiny_view()
    data, pyramid = scene.cull_data, empty_pyramid(*view.size, 0)
    parameters = view.cull_parameters(data.split_above)
    given, occludees = (scene.contents.objects, data.geometry, parameters), np.zeros(1, np.int64)
    footprints(*given, occludees)
    visible_occludees(*given, pyramid, occludees)
    boxes_visible(pyramid, view.window, view.eye, scene.centers, scene.centers)
    occludees_in_view(*given, occludees)
    scene.draw_ranges([0], view.frustum)
    apparent_radii(scene, view, [0])
    scene.contents.culler.cull(view.frustum)
    scene.move([0], transforms([(0, 0, -3)]), vectors="column")
    Visibility(scene, "triangle").cull(view)


def warm_up_rays() -> None:
    """The kernels of `Scene.raycast`."""
    _scene_of(Part(*_TRIANGLE)).raycast((0, 0, 0), (0, 0, -1))


def _warm_up_renderer(
    ctx: "moderngl.Context", scene: Scene, modes: list[str], *, shadows: bool, everything: bool
) -> None:
    from frustumcull.render.batching import opaque_draws
    from frustumcull.render.modes import available_modes
    from frustumcull.render.renderer import Renderer
    from frustumcull.render.resources.gpu_scene import GpuScene

    view = _tiny_view()
    with Renderer(ctx, scene) as renderer:
        for name in available_modes(ctx):
            if name in modes:
                renderer.draw(view, mode=name)
        if shadows:
            # On hardware, the default mode needs no receiver mask for so small a scene.
            renderer.shadows = True
            renderer.draw(view, mode="cpu")
    with GpuScene(ctx, scene) as gpu_scene:
        # Picking never uses multi-draw, and only some drivers' frames do.
        for indirect in (False, everything):
            opaque_draws(gpu_scene, scene.draw_ranges([0]), view, indirect=indirect)


def _warm_up_animation() -> None:
    none = np.empty(0, np.int64)
    rig = Rig(none, np.empty((0, 4, 4)), np.empty((0, 10)), [], [], none)
    rig.boxes(rig.pose(rig.tracks([]), np.zeros(1)))


def _warm_up_exact(scene: Scene, view: View) -> None:
    buffer = VisibilityBuffer(scene, view)
    buffer.sees(np.zeros((buffer.objects.size, 3)))
    query_boxes(view, Target.empty(view), scene.matrices, scene.numbers, np.ones((len(scene), 6)))
    # Only a scene with this many triangles is culled in slices.
    part = Part(_TRIANGLE[0], np.tile(_TRIANGLE[1], (1000, 1)))
    places = transforms([(0, -1, -2 - k) for k in range(100)])
    VisibilityBuffer(Scene(Mesh(part), [0] * 100, places, vectors="column"), view)


def _warm_up_lods() -> None:
    """Building levels of detail, and measuring their error."""
    solid = Part(np.vstack([np.eye(3), -np.eye(3)]), _OCTAHEDRON)
    # Borders are looked for only between different meshes, and errors are measured only for a
    # mesh that has several instances.
    matrices = transforms([(0, 0, 0)] * 3)
    scene = Scene([Mesh(solid), Mesh(solid)], [0, 0, 1], matrices, vectors="column")
    scene.build_levels()
    objects, geometry = scene.contents.objects, scene.cull_data.geometry
    surface_distances(objects, geometry, np.zeros(1, np.int32), np.zeros((1, 3)), np.ones(1))


def _warm_up_tour() -> None:
    floor = Part([(-4, 0, 4), (4, 0, 4), (4, 0, -4), (-4, 0, -4)], [(0, 1, 2), (0, 2, 3)])
    _scene_of(floor).make_tour("walk", eye_height=1)


def _tiny_scene(like: Scene | None) -> Scene:
    """Two objects, with each kind of blended surface that `like` has, or with every kind."""
    parts = [Part(*_TRIANGLE)]
    if like is None or like.cull_data.any_blended:
        layered = like is None or like.cull_data.layered_meshes.any()
        for both in (False, True):
            glass = Material((1, 1, 1, 0.5), alpha="blend", double_sided=both)
            parts.append(Part(np.eye(4, 3), [(0, 1, 3 if both and layered else 2)], material=glass))
    # A mirrored copy cannot share a draw with the other, so their blended parts go into layers.
    matrices = transforms([(0, 0, -2)] * 2, scale=[(1, 1, 1), (-1, 1, 1)])
    return Scene([Mesh(parts)], [0, 0], matrices, vectors="column")


def _scene_of(part: Part) -> Scene:
    """One object, in front of `_tiny_view`."""
    return Scene(Mesh(part), [0], transforms([(0, 0, -2)]), vectors="column")


def _tiny_view() -> View:
    return View(Camera((0, 0, 0), (0, 0, -1)), (4, 4))
