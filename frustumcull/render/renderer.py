"""The renderer: a scene, a camera and a mode in; a picture and its counts out."""

import time
from collections.abc import Iterable

import moderngl

from frustumcull.arrays import I32, U8
from frustumcull.errors import CapabilityError, InputError
from frustumcull.render.context import Owner
from frustumcull.render.driver import driver_profile
from frustumcull.render.frame import Frame
from frustumcull.render.modes import DEFAULT_MODE, MODES, check_mode_name
from frustumcull.render.modes.base import Mode
from frustumcull.render.painter import Painter
from frustumcull.render.probe import Probe
from frustumcull.render.stage import Output, Stage
from frustumcull.render.target import Target, check_size
from frustumcull.render.view import View
from frustumcull.scene.camera import Camera
from frustumcull.scene.scene import Scene

Paint = tuple[float, float, float, float]


def check_mode(ctx: moderngl.Context, name: str) -> None:
    """Refuse a mode that does not exist, or that `ctx` cannot run."""
    check_mode_name(name)
    if missing := MODES[name].lacks(ctx):
        raise CapabilityError(f"mode {name} needs {missing}")


class Renderer(Owner):
    """Draws a `Scene` with the caller's own moderngl context, which must be OpenGL 3.3 or later.

    `antialias` smooths edges when a picture is handed over. It is on by default, except on a
    software rasteriser. Call `release`, or use `with`, to free the OpenGL objects.
    """

    def __init__(
        self,
        ctx: moderngl.Context,
        scene: Scene,
        *,
        mode: str = DEFAULT_MODE,
        antialias: bool | None = None,
    ) -> None:
        super().__init__()
        check_mode(ctx, mode)
        self.ctx, self.mode = ctx, mode
        self.antialias = driver_profile(ctx).antialias if antialias is None else antialias
        self.stage = self.own(Stage(ctx, scene))
        self.target = self.own(Target(self.stage.programs, (1, 1)))
        self._modes: dict[str, Mode] = {}
        self._probe: Probe | None = None
        self._sketcher = self.own(Painter(self.stage))

    @property
    def scene(self) -> Scene:
        return self.stage.scene

    @scene.setter
    def scene(self, scene: Scene) -> None:
        raise InputError("a Renderer keeps its scene for life: release it, and make a new one")

    def render(self, camera: Camera, framebuffer: moderngl.Framebuffer | None = None) -> Frame:
        """Cull and draw into the viewport of `framebuffer`, by default the one that is bound."""
        output = framebuffer or self.ctx.fbo
        if output is None:
            raise InputError("no framebuffer is bound: pass one, or use draw() and picture()")
        frame = self.draw(camera, output.viewport[2:])
        self.target.present(output, antialias=self.antialias)
        return frame

    def draw(self, camera: Camera, size: tuple[int, int], *, mode: str | None = None) -> Frame:
        """Cull and draw into the renderer's own `target`, in `mode` or else in `self.mode`."""
        name = mode or self.mode
        target, culling = self._target(size), self.mode_named(name)
        start = time.perf_counter()
        view, painter = View(self.scene, camera, target.size), culling.painter
        with self.stage.drawing(view):
            painter.begin(view, target)
            result = culling.draw(view)
            painter.finish()
        return Frame(
            name, painter, result, (time.perf_counter() - start - painter.gl_seconds) * 1e3
        )

    def settle(self, camera: Camera, size: tuple[int, int], *, mode: str | None = None) -> Frame:
        """As `draw`, for a camera that has been there for two frames already."""
        for _ in range(self.mode_named(mode or self.mode).settling):
            self.draw(camera, size, mode=mode)
        return self.draw(camera, size, mode=mode)

    def probe(self, frame: Frame) -> Probe:
        """The means to ask `frame` which object is in a pixel, and the like."""
        if self._probe is None or self._probe.size != frame.size:
            if self._probe is not None:
                self.disown(self._probe)
            self._probe = self.own(Probe(self.stage, frame.size))
        return self._probe

    def picture(self) -> U8:
        """What `draw` last drew, as (height, width, 3) sRGB bytes, top row first."""
        return self.target.read_color()

    def redraw(self, frame: Frame, view: Camera | View, target: Target) -> None:
        """Draw exactly what `frame` drew, as another camera sees it."""
        view = view if isinstance(view, View) else View(self.scene, view, target.size)
        with self.stage.drawing(view):
            frame.painter.repeat(view, target)

    def sketch(
        self,
        layers: Iterable[tuple[I32, Paint]],
        view: View,
        target: Target,
        *,
        clear: bool = True,
    ) -> None:
        """Draw lists of items with no culling, each painted over in a colour.

        A paint is linear RGB and how much of it covers the surface's own colour, from 0 to 1. Where
        layers share a triangle, the first has it. `clear` starts afresh from the view's sky.
        """
        painter = self._sketcher
        with self.stage.drawing(view):
            if clear:
                painter.begin(view, target)
                painter.finish()
            for items, self.stage.paint in layers:
                painter.begin(view, target, clear=False)
                painter.draw(items, Output.PAINT)
                painter.finish(Output.PAINT, sky=False)

    def install(self, name: str, mode: Mode | None) -> None:
        """Use `mode` wherever `name` is asked for. None brings the standard one back."""
        if name in self._modes:
            self.disown(self._modes.pop(name))
        if mode is not None:
            self._modes[name] = self.own(mode)

    def mode_named(self, name: str) -> Mode:
        if name not in self._modes:
            check_mode(self.ctx, name)
            self.install(name, MODES[name](self.stage))
        return self._modes[name]

    def _target(self, size: tuple[int, int]) -> Target:
        if not self._owned:
            raise InputError("this renderer has been released")
        size = check_size(self.ctx, size)
        if self.target.size != size:
            resized = Target(self.stage.programs, size)
            self.disown(self.target)
            self.target = self.own(resized)
        return self.target
