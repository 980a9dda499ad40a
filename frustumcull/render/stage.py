"""A scene as OpenGL holds it, and the state that each kind of draw needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum

import moderngl
import numpy as np
from PIL import Image

from frustumcull.render import layout
from frustumcull.render.context import Owner, is_software, reset_state, unbind
from frustumcull.render.placements import Placements
from frustumcull.render.pool import Pool, State
from frustumcull.render.programs import Programs, set_uniforms
from frustumcull.render.view import View, light_defines
from frustumcull.scene.material import Texture
from frustumcull.scene.scene import Scene

_FRAMEBUFFER_SRGB = 0x8DB9
_CLIP_DISTANCE0 = 0x3000

# A software rasteriser takes a triangle's coverage from its snapped vertices but its depth from
# the true ones. So a sliver can cover a pixel centre 1/512 of a pixel beyond its edge, at a depth
# far nearer than any vertex, and show through the wall that hides it. Moving every fragment back by
# its depth's change over this share of a pixel keeps it behind its triangle's nearest vertex.
_SLOPE_OFFSET = 1 / 64

# Blend factors.
OVER = (moderngl.SRC_ALPHA, moderngl.ONE_MINUS_SRC_ALPHA)
ADD = (moderngl.ONE, moderngl.ONE)


class Output(Enum):
    """What a fragment writes. See mesh.frag."""

    COLOR = "WRITE_COLOR"
    PAINT = "WRITE_PAINT"
    IDENTITY = "WRITE_IDENTITY"
    CENSUS = "WRITE_CENSUS"


class Stage(Owner):
    """Everything that all modes share: geometry, placements, textures and programs."""

    def __init__(self, ctx: moderngl.Context, scene: Scene) -> None:
        super().__init__()
        self.ctx, self.scene = ctx, scene
        self.software = is_software(ctx)
        self.objects = scene.objects
        self.pool = Pool(scene)
        self.geometry = self.pool.geometry
        self.programs = self.own(Programs(ctx))
        self.placements = self.own(Placements(self.programs, scene, self.geometry.mesh_origins))
        self.vertex_buffer = self.own(self.buffer_of(self.pool.vertices))
        self.index_buffer = self.own(self.buffer_of(self.geometry.triangles))
        self._view_block = self.own(ctx.buffer(reserve=layout.VIEW.itemsize, dynamic=True))
        images = {state.texture for state in self.pool.states if state.texture is not None}
        self._textures = {image: self.own(self._upload(image)) for image in images}
        self.paint = (0.0, 0.0, 0.0, 0.0)
        # A software rasteriser loads each uniform again for every four pixels, so the light that
        # the scene starts with is compiled in. Any other light is read from the view.
        self._first_sky = scene.sky
        self._first_light = light_defines(scene.sky) if self.software else ()
        self._light: tuple[str, ...] = ()
        self._variants: dict[tuple[int, Output, bool], moderngl.Program] = {}
        self._nudge = self.own(ctx.framebuffer([self.own(ctx.renderbuffer((1, 1)))]))

    def buffer_of(self, array: np.ndarray) -> moderngl.Buffer:
        """A new buffer, which the caller owns. OpenGL has no empty ones."""
        return self.ctx.buffer(array.view(np.uint8) if len(array) else bytes(4))

    def _upload(self, image: Texture) -> moderngl.Texture:
        picture = Image.fromarray(image.pixels)
        longest = self.ctx.info["GL_MAX_TEXTURE_SIZE"]
        picture = picture.resize((min(picture.width, longest), min(picture.height, longest)))
        texture = self.ctx.texture(
            picture.size, 4, picture.tobytes(), internal_format=layout.SRGB8_ALPHA8
        )
        texture.build_mipmaps()
        software = self.software
        # Reading two levels doubles the cost of a textured pixel when the CPU draws it.
        smaller: int = moderngl.LINEAR_MIPMAP_NEAREST if software else moderngl.LINEAR_MIPMAP_LINEAR
        texture.filter = (smaller, moderngl.LINEAR if image.smooth else moderngl.NEAREST)
        texture.anisotropy = 1 if software or not image.smooth else 8
        texture.repeat_x, texture.repeat_y = (wrap == "repeat" for wrap in image.wrap)
        return texture

    @contextmanager
    def drawing(self, view: View, *, fog: bool = True) -> Iterator[None]:
        """Set up for drawing `view`. Afterwards the caller's framebuffer is bound again, nothing is
        enabled, and the depth, blend and winding settings are moderngl's defaults."""
        ctx, previous = self.ctx, self.ctx.fbo
        reset_state(ctx)
        self.placements.upload()
        self.placements.texture.use(layout.PLACEMENT_UNIT)
        self._view_block.orphan()
        self._view_block.write(view.uniforms(fog=fog))
        self._view_block.bind_to_uniform_block(layout.VIEW_BINDING)
        self._light = self._first_light if view.sky == self._first_sky else ()
        ctx.enable_direct(_FRAMEBUFFER_SRGB)
        try:
            yield
        finally:
            ctx.disable_direct(_FRAMEBUFFER_SRGB)
            ctx.enable_only(moderngl.NOTHING)
            ctx.depth_func, ctx.front_face, ctx.blend_func = "<", "ccw", OVER
            if previous is None or isinstance(previous.mglo, moderngl.InvalidObject):
                unbind(ctx)
            else:
                previous.use()

    @contextmanager
    def meshes(self) -> Iterator[None]:
        """Clip at the far plane, and offset depths. Neither suits other shaders."""
        self.ctx.enable_direct(_CLIP_DISTANCE0)
        self.ctx.polygon_offset = (-_SLOPE_OFFSET, 0.0)
        try:
            yield
        finally:
            self.ctx.disable_direct(_CLIP_DISTANCE0)
            self.ctx.polygon_offset = (0.0, 0.0)

    def apply(self, number: int, mirrored: bool, output: Output) -> moderngl.Program:
        """Set OpenGL up for one of the pool's states, and return the program that draws it."""
        state = self.pool.states[number]
        key = number, output, bool(self._light)
        if key not in self._variants:
            defines = (*_defines(state, output, self.software), *self._light)
            self._variants[key] = self.programs.get("mesh.vert", "mesh.frag", *defines)
        program = self._variants[key]
        self.ctx.front_face = "cw" if mirrored else "ccw"
        (self.ctx.disable if state.double_sided else self.ctx.enable)(moderngl.CULL_FACE)
        if state.texture is not None:
            self._textures[state.texture].use(layout.IMAGE_UNIT)
            set_uniforms(program, mirror=[wrap == "mirror" for wrap in state.texture.wrap])
        set_uniforms(program, cutoff=state.cutoff, paint=self.paint)
        return program

    def flush(self) -> None:
        """Have a software rasteriser's threads start on what has been drawn so far.

        They wait for a flush, which moderngl lacks, or for a change of framebuffer.
        """
        self._nudge.clear()
        # Clearing leaves the other framebuffer's depth mask in force.
        self.ctx.fbo.use()

    def vertex_array(
        self, program: moderngl.Program, vertices: moderngl.Buffer, indices: moderngl.Buffer
    ) -> moderngl.VertexArray:
        """A new array, which the caller owns, that reads `vertices` in the pool's layout."""
        content = [(vertices, layout.VERTEX_FORMAT, *(layout.VERTEX.names or ()))]
        return self.ctx.vertex_array(program, content, indices, skip_errors=True)


def _defines(state: State, output: Output, software: bool) -> list[str]:
    shaded = output in (Output.COLOR, Output.PAINT)
    texture = state.texture if shaded or state.alpha != "opaque" else None
    flags = {
        "TEXTURED": texture is not None,
        "MIRRORED_TEXTURE": texture is not None and "mirror" in texture.wrap,
        "STEADY_FACING": software and not state.double_sided,
        "MASKED": state.alpha == "mask",
        "BLENDED": state.alpha == "blend",
        "SMOOTH": state.smooth and shaded,
        "UNLIT": state.unlit and output is Output.COLOR,
    }
    return [output.value, *(name for name, wanted in flags.items() if wanted)]
