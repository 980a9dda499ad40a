"""Dear ImGui drawn with moderngl, into a window or any other framebuffer."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import moderngl
import numpy as np
from slimgui import imgui

import frustumcull as fc

from .events import Blur, Button, Event, Key, Motion, Typed, Wheel
from .gl import OVER, upload
from .theme import add_font, apply_theme

_BUTTONS = {"left": 0, "right": 1, "middle": 2}
_MODIFIERS = ("ctrl", "shift", "alt", "super")
_KEYS = {
    **{name: imgui.Key[f"KEY_{name.upper()}_ARROW"] for name in ("left", "right", "up", "down")},
    **{name: imgui.Key[f"MOD_{name.upper()}"] for name in _MODIFIERS},
    **{
        name: imgui.Key[f"KEY_{name.upper()}"]
        for name in (*"acvxyz", "tab", "home", "end", "delete", "backspace", "enter", "escape")
    },
}
_TEXTURE_UNIT = 0
_LONGEST_TEXT = 400
# The most frames that keys wait for a text box: after a click, which may have been on something
# else, and when it is sure to change but may have queued input to work through first.
_FRAMES_AFTER_A_CLICK, _FRAMES_FOR_FOCUS = 3, 30
# ImGui takes this many frames to size a new window.
_SETTLING_FRAMES = 4


class _Command(NamedTuple):
    scissor: tuple[int, int, int, int]  # in pixels, from the viewport's bottom left
    texture: moderngl.Texture
    indices: int
    first: int


def plain(text: str, longest: int = _LONGEST_TEXT) -> str:
    """Someone else's text, made safe to show: what cannot be printed is spelt as an escape.

    Pass the result to `imgui.text` and its kin, and never as a label, where `##` has a meaning.
    """
    shown = text[: longest + 1]
    if not shown.isprintable():
        shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in shown)
    return shown if len(shown) <= longest else shown[: longest - 1] + "…"


class Gui(fc.ResourceOwner):
    """One ImGui context. It writes no settings file.

    Layout is in points, and a point is `scale` pixels. Colours are written as they are, so the
    framebuffer is taken to hold sRGB values. `regular` and `bold` are for `imgui.push_font`.
    """

    def __init__(self, ctx: moderngl.Context) -> None:
        super().__init__()
        self.ctx, self.scale = ctx, 1.0
        self._context = imgui.create_context()
        self.io = imgui.get_io()
        self.io.ini_filename = self.io.log_filename = None
        self.io.backend_flags |= imgui.BackendFlags.RENDERER_HAS_TEXTURES
        self.regular, self.bold = add_font("DejaVuSans.ttf"), add_font("DejaVuSans-Bold.ttf")
        apply_theme()
        self._program = self.own(fc.Programs(ctx)).get("gui.vert", "gui.frag")
        self._program["image"] = _TEXTURE_UNIT
        self._vertices = self.own(ctx.buffer(reserve=imgui.VERTEX_SIZE, dynamic=True))
        self._indices = self.own(ctx.buffer(reserve=4, dynamic=True))
        content = [(self._vertices, "2f 2f 4f1", "position", "uv", "color")]
        self._array = self.own(ctx.vertex_array(self._program, content, self._indices))
        self._atlases: dict[int, moderngl.Texture] = {}
        self._images: dict[int, moderngl.Texture] = {}
        self._typing_expected, self._frames_to_wait = False, 0
        self._commands: list[_Command] = []
        self._frames_awake = 0

    def release(self) -> None:
        if not self.released:
            imgui.set_current_context(self._context)
            imgui.destroy_context(self._context)
        super().release()

    @property
    def awake(self) -> bool:
        """Whether input or a recent change needs another `frame`. If not, `draw` will do."""
        return bool(self._frames_awake or self._frames_to_wait or self.io.want_text_input)

    def wake(self) -> None:
        """Stay `awake` until the layout has settled."""
        self._frames_awake = max(self._frames_awake, _SETTLING_FRAMES)

    def expect_typing(self, typing: bool = True, frames: int = _FRAMES_FOR_FOCUS) -> None:
        """A text box is about to take the keyboard, or give it up, so keys should wait for that."""
        self._typing_expected, self._frames_to_wait = typing, frames

    def ready_for(self, event: Event) -> bool:
        """Whether `event` can be fed yet. If not, hold it and what follows for another frame."""
        if isinstance(event, Key) and event.down:
            return not self._frames_to_wait
        if not isinstance(event, Button):
            return True
        # ImGui learns what is under the pointer, and where a drag ended, only during a frame.
        self.feed(Motion(event.x, event.y))
        self.wake()
        x, y = self.io.mouse_pos
        return max(abs(event.x / self.scale - x), abs(event.y / self.scale - y)) <= 1

    def feed(self, event: Event) -> bool:
        """Pass input on. True if a widget takes it, so that the application should not.

        ImGui works through some events at one a frame, so it is spared those it has no use for.
        """
        io = self.io
        imgui.set_current_context(self._context)
        # Dragging the view is the usual way to look around, and no widget responds to it.
        if not isinstance(event, Motion) or io.want_capture_mouse or not any(io.mouse_down):
            # Each event but a motion may need a frame of its own.
            self._frames_awake += not isinstance(event, Motion)
            self.wake()
        match event:
            case Motion(x, y):
                io.add_mouse_pos_event(x / self.scale, y / self.scale)
            case Button(name, down, x, y):
                io.add_mouse_pos_event(x / self.scale, y / self.scale)
                io.add_mouse_button_event(_BUTTONS[name], down)
                if down and (io.want_capture_mouse or io.want_text_input):
                    self.expect_typing(not io.want_text_input, _FRAMES_AFTER_A_CLICK)
                return down and io.want_capture_mouse
            case Wheel(steps) if io.want_capture_mouse:
                io.add_mouse_wheel_event(0, steps)
                return True
            case Key(name, down):
                if name in _KEYS and (io.want_text_input or name in _MODIFIERS or not down):
                    io.add_key_event(_KEYS[name], down)
                if down and io.want_text_input and name in ("enter", "escape"):
                    self.expect_typing(False)
                return down and io.want_text_input
            case Typed(text) if io.want_text_input:
                io.add_input_characters_utf8(text)
                return True
            case Blur():
                io.clear_input_keys()
        return False

    def image(self, texture: moderngl.Texture) -> int:
        """The handle by which this frame's `imgui.image` or `add_image` can show `texture`."""
        self._images[texture.glo] = texture
        return texture.glo

    @contextmanager
    def frame(
        self,
        framebuffer: moderngl.Framebuffer,
        *,
        scale: float = 1.0,
        seconds: float = 1 / 60,
        show: bool = True,
    ) -> Iterator[None]:
        """Make ImGui calls inside. They are then drawn over the viewport of `framebuffer`.

        `seconds` is the time since the last frame. `io.display_size` is the viewport in points.
        """
        imgui.set_current_context(self._context)
        width, height = framebuffer.viewport[2:]
        self.scale = scale
        self.io.display_size = (width / scale, height / scale)
        self.io.display_framebuffer_scale = (scale, scale)
        self.io.delta_time = max(seconds, 1e-6)
        imgui.new_frame()  # type: ignore[no-untyped-call]
        arrived = self.io.want_text_input == self._typing_expected
        self._frames_to_wait = 0 if arrived else max(self._frames_to_wait - 1, 0)
        self._frames_awake = max(self._frames_awake - 1, 0)
        yield
        imgui.render()
        data = imgui.get_draw_data()
        for atlas in data.textures or ():
            self._update(atlas)
        if show:
            self._load(data, height)
            self.draw(framebuffer)
        self._images.clear()

    def still(
        self, framebuffer: moderngl.Framebuffer, build: Callable[[], None], *, scale: float = 1.0
    ) -> None:
        """Draw what `build` lays out, complete."""
        for left in reversed(range(_SETTLING_FRAMES)):
            with self.frame(framebuffer, scale=scale, show=not left):
                build()

    def draw(self, framebuffer: moderngl.Framebuffer) -> None:
        """Draw the last `frame` again, over a viewport of the same size. Its images must still
        exist, and are shown as they are now."""
        ctx, (left, bottom, _, _) = self.ctx, framebuffer.viewport
        framebuffer.use()
        ctx.enable_only(moderngl.BLEND)
        # Alpha has factors of its own, so that an opaque picture stays opaque.
        ctx.blend_func = (*OVER, moderngl.ONE, moderngl.ONE_MINUS_SRC_ALPHA)  # type: ignore[assignment]
        for (x, y, width, height), texture, indices, first in self._commands:
            framebuffer.scissor = (left + x, bottom + y, width, height)
            texture.use(_TEXTURE_UNIT)
            self._array.render(moderngl.TRIANGLES, indices, first)
        framebuffer.scissor = None  # type: ignore[assignment]
        ctx.enable_only(moderngl.NOTHING)
        ctx.blend_func = OVER

    def _update(self, atlas: imgui.TextureData) -> None:
        status = imgui.TextureStatus
        if atlas.status == status.WANT_CREATE:
            texture = self.own(self.ctx.texture((atlas.width, atlas.height), 4))
            self._atlases[texture.glo] = texture
            atlas.set_tex_id(texture.glo)
        if atlas.status in (status.WANT_CREATE, status.WANT_UPDATES):
            self._atlases[atlas.get_tex_id()].write(atlas.get_pixels())
            atlas.set_status(status.OK)
        elif atlas.status == status.WANT_DESTROY and atlas.unused_frames:
            self.disown(self._atlases.pop(atlas.get_tex_id()))
            atlas.set_tex_id(0)
            atlas.set_status(status.DESTROYED)

    def _load(self, data: imgui.DrawData, height: int) -> None:
        """Join the draw lists in one pair of buffers, and keep the commands that draw them."""
        textures, self._commands = self._atlases | self._images, []
        vertices, indices, base, first = [], [], 0, 0
        for part in data.commands_lists:
            vertex_bytes = part.vtx_buffer_size * imgui.VERTEX_SIZE
            index_bytes = part.idx_buffer_size * imgui.INDEX_SIZE
            vertices.append(ctypes.string_at(part.vtx_buffer_data, vertex_bytes))
            own = ctypes.string_at(part.idx_buffer_data, index_bytes)
            indices.append((np.frombuffer(own, f"u{imgui.INDEX_SIZE}") + np.uint32(base)).tobytes())
            for command in part.commands:
                x0, y0, x1, y1 = (round(edge * self.scale) for edge in command.clip_rect)
                if command.elem_count and x1 > x0 and y1 > y0:
                    scissor = x0, height - y1, x1 - x0, y1 - y0
                    texture = textures[command.tex_ref.get_tex_id()]
                    self._commands.append(
                        _Command(scissor, texture, command.elem_count, first + command.idx_offset)
                    )
            base, first = base + part.vtx_buffer_size, first + part.idx_buffer_size
        upload(self._vertices, b"".join(vertices))
        upload(self._indices, b"".join(indices))
        self._program["display_size"] = self.io.display_size
