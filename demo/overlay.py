"""The HUD and the observer, drawn over a frame's picture with no window."""

import moderngl
from slimgui import imgui

from frustumcull.render.context import Owner
from frustumcull.render.frame import Frame
from frustumcull.render.renderer import Renderer

from .gui import Gui


class Overlay(Owner):
    def __init__(self, renderer: Renderer, *, fault: str | None = None) -> None:
        super().__init__()
        self._gui = self.own(Gui(renderer.ctx))

    def draw(self, frame: Frame, framebuffer: moderngl.Framebuffer) -> None:
        def build() -> None:
            imgui.begin("hud", flags=imgui.WindowFlags.ALWAYS_AUTO_RESIZE)
            imgui.text(f"{frame.mode}: {frame.recent_counts.drawn:,} drawn")
            imgui.end()

        self._gui.still(framebuffer, build)
