"""A scene as OpenGL holds it, and the state that each kind of draw needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from enum import Enum

import moderngl
import numpy as np

from frustumcull.render import layout
from frustumcull.render.context import Owner, reset_state, unbind
from frustumcull.render.driver import DriverProfile, driver_profile
from frustumcull.render.placements import Placements
from frustumcull.render.pool import Pool
from frustumcull.render.programs import Programs, set_uniforms
from frustumcull.render.textures import upload
from frustumcull.render.view import View, light_defines
from frustumcull.scene.cull_data import DrawState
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
        self.driver = driver_profile(ctx)
        self.objects = scene.objects
        self.pool = Pool(scene)
        self.geometry = self.pool.geometry
        self.programs = self.own(Programs(ctx))
        self.placements = self.own(Placements(self.programs, scene, self.geometry.mesh_origins))
        self.vertex_buffer = self.own(self.buffer_of(self.pool.vertices))
        self.index_buffer = self.own(self.buffer_of(self.geometry.triangles))
        self._view_block = self.own(ctx.buffer(reserve=layout.VIEW.itemsize, dynamic=True))
        images = {(state.texture, state.texture_cutoff) for state in self.pool.states}
        images |= {(state.emissive_texture, 0.0) for state in self.pool.states}
        self._textures = {
            (image, cutoff): self.own(upload(ctx, image, cutoff, self.driver))
            for image, cutoff in images
            if image is not None
        }
        self.paint = (0.0, 0.0, 0.0, 0.0)
        # Only the light that the scene starts with is compiled in. Any other is read from the view.
        self._first_sky = replace(scene.sky, fog=None)
        self._first_light = light_defines(scene.sky) if self.driver.compile_light_in else ()
        self._light: tuple[str, ...] = ()
        self._variants: dict[tuple[int, Output, bool], moderngl.Program] = {}
        self._nudge = self.own(ctx.framebuffer([self.own(ctx.renderbuffer((1, 1)))]))

    def buffer_of(self, array: np.ndarray) -> moderngl.Buffer:
        """A new buffer, which the caller owns. OpenGL has no empty ones."""
        return self.ctx.buffer(array.view(np.uint8) if len(array) else bytes(4))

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
        self._light = self._first_light if replace(view.sky, fog=None) == self._first_sky else ()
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
            defines = (*_defines(state, output, self.driver), *self._light)
            self._variants[key] = self.programs.get("mesh.vert", "mesh.frag", *defines)
        program = self._variants[key]
        self.ctx.front_face = "cw" if mirrored else "ccw"
        (self.ctx.disable if state.double_sided else self.ctx.enable)(moderngl.CULL_FACE)
        if state.texture is not None:
            self._textures[state.texture, state.texture_cutoff].use(layout.IMAGE_UNIT)
        if state.emissive_texture is not None:
            self._textures[state.emissive_texture, 0.0].use(layout.EMISSION_UNIT)
        if state.texture or state.emissive_texture:
            set_uniforms(program, mirror=_mirrored_axes(state))
        set_uniforms(program, cutoff=state.cutoff, paint=self.paint, emissive=state.emissive)
        return program

    def flush(self) -> None:
        """Have a software rasteriser's threads start on what has been drawn so far.

        They wait for a flush, which moderngl lacks, or for a change of framebuffer.
        """
        self._nudge.clear()
        # Clearing leaves the other framebuffer's depth mask in force.
        self.ctx.fbo.use()

    def detach(self) -> None:
        """Bind a framebuffer that holds none of the textures that a shader is about to read."""
        self._nudge.use()

    def vertex_array(
        self, program: moderngl.Program, vertices: moderngl.Buffer, indices: moderngl.Buffer
    ) -> moderngl.VertexArray:
        """A new array, which the caller owns, that reads `vertices` in the pool's layout."""
        content = [(vertices, layout.VERTEX_FORMAT, *(layout.VERTEX.names or ()))]
        return self.ctx.vertex_array(program, content, indices, skip_errors=True)


def _mirrored_axes(state: DrawState) -> list[bool]:
    images = state.texture, state.emissive_texture
    return [bool(image and image.wrap[axis] == "mirror") for image in images for axis in (0, 1)]


def _defines(state: DrawState, output: Output, driver: DriverProfile) -> list[str]:
    shaded = output in (Output.COLOR, Output.PAINT)
    texture = state.texture if shaded or state.alpha != "opaque" else None
    flags = {
        "TEXTURED": texture is not None,
        "MIRRORED_TEXTURE": any(_mirrored_axes(state)),
        "EMISSIVE": any(state.emissive) and output is Output.COLOR,
        "EMISSIVE_TEXTURE": state.emissive_texture is not None and output is Output.COLOR,
        "STEADY_FACING": driver.steady_facing and not state.double_sided,
        "MASKED": state.alpha == "mask",
        "BLENDED": state.alpha == "blend",
        "SMOOTH": state.smooth and shaded,
        "UNLIT": state.unlit and output is Output.COLOR,
    }
    return [output.value, *(name for name, wanted in flags.items() if wanted)]
