"""One camera's drawing of a scene: its mode, what it saw last frame, and its canvas."""

import time
import warnings
from collections.abc import Callable, Iterable
from functools import cached_property

import moderngl
import numpy as np

from frustumcull.arrays import F64, I32, U8
from frustumcull.camera.camera import Camera
from frustumcull.camera.view import Size, View, check_size
from frustumcull.culling.occlusion.pyramid import FARTHEST, Pyramid
from frustumcull.errors import InputError
from frustumcull.geometry.ranges import RANGE_OBJECT, no_ranges
from frustumcull.limits import MOST_UNCULLED
from frustumcull.render.canvas import Canvas
from frustumcull.render.context import ResourceOwner
from frustumcull.render.depth_source import OpenGlDepth
from frustumcull.render.forward_pass import ForwardPass
from frustumcull.render.frame import Frame, Pending
from frustumcull.render.gpu.culling import GpuCulling
from frustumcull.render.modes import check_mode
from frustumcull.render.pixels import IdBuffer, Pixels
from frustumcull.render.resources.gpu_scene import GpuScene
from frustumcull.render.resources.materials import Paint
from frustumcull.render.shadow_pass import ShadowPass
from frustumcull.scene.changes import NEVER, Change
from frustumcull.scene.detail import check_detail
from frustumcull.scene.material import Sky
from frustumcull.scene.scene import Scene
from frustumcull.visibility.decisions import Decisions
from frustumcull.visibility.modes import MODES
from frustumcull.visibility.visibility import Visibility


class Viewport(ResourceOwner):
    """`Renderer.viewport` makes one. `mode`, `antialias`, `outline`, `detail`, `shadows` and
    `fault` can be set at any time."""

    def __init__(
        self, gpu_scene: GpuScene, mode: str, antialias: bool | None, detail: float
    ) -> None:
        super().__init__()
        self._gpu_scene, self.mode = gpu_scene, mode
        self.antialias = gpu_scene.driver.antialias if antialias is None else antialias
        self.fault: str | None = None
        self._software = gpu_scene.driver.software
        self.outline, self.shadows, self.detail = False, False, check_detail(detail)
        self._only, self._only_revision = no_ranges(), NEVER
        self._visibility = Visibility.for_renderer(gpu_scene.scene)
        with self.building():
            self.canvas = self.own(Canvas(gpu_scene.ctx))
            self._forward = self.own(ForwardPass(gpu_scene))
            self._depth = self.own(OpenGlDepth(self._forward))
            self._ids = self.own(IdBuffer(gpu_scene))

    @property
    def ctx(self) -> moderngl.Context:
        return self._gpu_scene.ctx

    @property
    def scene(self) -> Scene:
        return self._gpu_scene.scene

    @scene.setter
    def scene(self, scene: Scene) -> None:
        raise InputError("a Renderer keeps its scene for life: release it, and make a new one")

    def viewport(self, *, mode: str | None = None, antialias: bool | None = None) -> "Viewport":
        """Another viewport on the same GPU scene, with its own mode, history and canvas. Its
        settings start as this one's, and it is released with this one, if not before."""
        self.canvas.check_live()
        check_mode(self.ctx, mode or self.mode)
        smooth = self.antialias if antialias is None else antialias
        viewport = self.own(Viewport(self._gpu_scene, mode or self.mode, smooth, self.detail))
        viewport.shadows, viewport.outline = self.shadows, self.outline
        return viewport

    def draw(
        self, camera: Camera | View, size: Size | None = None, *, mode: str | None = None
    ) -> Frame:
        """Cull and draw into `canvas`, in `mode` or else in `self.mode`. A camera needs a size."""
        name, forward, visibility = mode or self.mode, self._forward, self._visibility
        check_mode(self.ctx, name)
        visibility.mode, visibility.fault, visibility.detail = name, self.fault, self.detail
        if check_detail(self.detail):
            self.scene.build_levels()
        elif name == "off" and (count := self.scene.triangle_count) > MOST_UNCULLED:
            warnings.warn(f"drawing all {count:,} triangles exactly may take minutes", stacklevel=2)
        start = time.perf_counter()
        view, depth = self._view(camera, size), self._depth
        pyramid: Callable[[], Pyramid] | None
        decisions: Decisions | Pending
        occlusion = MODES[name].occlusion
        # What needs no OpenGL comes first, since the rasteriser's depth serves the shadows too.
        chosen = None if MODES[name].needs_opengl else visibility.cull(view)
        shadows = self._shadow_pass.draw(view, visibility) if self.shadows else None
        with forward.drawing(view, self.canvas, self.scene.sky, shadows=shadows):
            if chosen is not None:
                draw = forward.draw_cached if MODES[name].objects == "all" else forward.draw
                draw(chosen.ranges)
                decisions = chosen
                pyramid = (lambda: visibility.cpu_depth.last) if occlusion else None
            elif occlusion == "compute":
                decisions, pyramid = self._gpu.cull_and_draw(view), self._gpu.read_pyramid
            else:
                # The occluders are the picture itself, so each pass draws as it goes.
                decisions, pyramid = visibility.cull(view, depth), lambda: depth.last
            forward.finish(depth.last if occlusion == "opengl" and self._software else None)
        return self._frame(name, decisions, pyramid, start, self.detail)

    def render(
        self,
        camera: Camera | View,
        framebuffer: moderngl.Framebuffer | None = None,
        *,
        depth: bool = False,
    ) -> Frame:
        """Cull and draw into the viewport of `framebuffer`, by default the one that is bound.

        With `depth`, its depth is written too, as the projection of `camera` would have.
        """
        output = framebuffer or self.ctx.fbo
        if output is None:
            raise InputError("no framebuffer is bound: pass one, or use draw() and picture()")
        frame = self.draw(camera, None if isinstance(camera, View) else output.viewport[2:])
        self.present(output, depth=camera if depth else None)
        return frame

    def present(
        self, framebuffer: moderngl.Framebuffer, *, depth: Camera | View | None = None
    ) -> None:
        """Hand over the last picture as `render` does, with depth to suit the projection of
        `depth`."""
        wanted = View(depth, self.canvas.size) if isinstance(depth, Camera) else depth
        views = None if wanted is None else (self._forward.view, wanted)
        self.canvas.present(
            framebuffer, antialias=self.antialias, outline=self.outline, depth=views
        )

    def settle(
        self, camera: Camera | View, size: Size | None = None, *, mode: str | None = None
    ) -> Frame:
        """As `draw`, for a camera that has been there for two frames already."""
        frame = self.draw(camera, size, mode=mode)
        for _ in range(MODES[frame.mode].settling):
            frame = self.draw(frame.view, mode=mode)
        return frame

    def draw_only(self, ranges: I32, camera: Camera | View, size: Size | None = None) -> Frame:
        """Draw just those ranges, with no culling. Given the same again, it skips batching."""
        start, changes = time.perf_counter(), self.scene.contents.changes
        view = self._view(camera, size)
        # Adding or removing objects can make the same ranges invalid.
        stale = changes.happened(Change.MESHES, self._only_revision)
        if stale or not np.array_equal(ranges, self._only):
            self._only, self._only_revision = self._checked(ranges).copy(), changes.revision
        only = self._only
        with self._forward.drawing(view, self.canvas, self.scene.sky):
            self._forward.draw_cached(only)
            self._forward.finish()
        return self._frame(
            "off", Decisions.given(self.scene.contents.table.membership, only), None, start
        )

    def paint(
        self,
        layers: Iterable[tuple[I32, Paint]],
        view: View,
        canvas: Canvas,
        *,
        sky: Sky | None = None,
        clear: bool = True,
    ) -> None:
        """Draw lists of ranges into `canvas` with no culling, each painted over in a colour.

        A paint is linear RGB and how much of it covers the surface's own colour, from 0 to 1. Where
        layers share a triangle, the first has it. `clear` starts afresh from the sky.
        """
        self.canvas.check_live()
        canvas.resize(view.size)
        forward, sky = self._painting, sky or self.scene.sky
        if clear:
            with forward.drawing(view, canvas, sky):
                forward.finish()
        for ranges, paint in layers:
            with forward.drawing(view, canvas, sky, paint):
                forward.draw(self._checked(ranges))
                forward.finish()

    def picture(self) -> U8:
        """What was last drawn, as (height, width, 3) sRGB bytes, top row first."""
        return self.canvas.picture()

    def depth(self) -> F64:
        """Of what was last drawn: (height, width), top row first, the nearest opaque surface's
        distance along the view's axis, or infinity."""
        if not self._forward.pictures or self.released:
            raise InputError("there is no picture: draw one first")
        return self._forward.view.distances(self.canvas.read_depth() / FARTHEST)[::-1]

    @cached_property
    def _gpu(self) -> GpuCulling:
        return self.own(GpuCulling(self._forward, self._visibility))

    @cached_property
    def _shadow_pass(self) -> ShadowPass:
        return self.own(ShadowPass(self._gpu_scene))

    @cached_property
    def _painting(self) -> ForwardPass:
        """A pass of its own, so that the last frame's draws are kept."""
        return self.own(ForwardPass(self._gpu_scene))

    def _view(self, camera: Camera | View, size: Size | None) -> View:
        """The view to draw, with the canvas made ready for it."""
        if isinstance(camera, View):
            if size is not None and check_size(size) != camera.size:
                raise InputError(f"the view's size is {camera.size}, so it cannot be {size} too")
            self.canvas.resize(camera.size)
            return camera
        if size is None:
            raise InputError("a Camera needs a size, as in draw(camera, (1280, 720))")
        view = self.scene.view(camera, size)
        self.canvas.resize(view.size)
        return view

    def _checked(self, ranges: I32) -> I32:
        self.scene.cull_data.check_ranges(ranges, self.scene.mesh_ids)
        self.scene.contents.table.checked(ranges[:, RANGE_OBJECT], "objects")
        return ranges

    def _frame(
        self,
        mode: str,
        decisions: Decisions | Pending,
        pyramid: Callable[[], Pyramid] | None,
        start: float,
        detail: float = 0,
    ) -> Frame:
        forward = self._forward
        cull_ms = (time.perf_counter() - start - forward.in_opengl.seconds) * 1e3
        pixels = Pixels(forward, self._ids, pyramid)
        casters = forward.shadows.casters if forward.shadows else None
        return Frame(mode, forward.view, decisions, pixels, cull_ms, detail, casters)
