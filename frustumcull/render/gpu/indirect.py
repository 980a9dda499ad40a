"""One pass's indirect commands and the object ids that they step through."""

import moderngl

from frustumcull.render import layout
from frustumcull.render.context import ResourceOwner
from frustumcull.render.geometry_buffer import vertex_array
from frustumcull.render.gpu.tables import Tables
from frustumcull.render.gpu_scene import GpuScene
from frustumcull.render.materials import Style


class IndirectBatch(ResourceOwner):
    """The culling shader fills it. It draws with one call for each state and winding."""

    def __init__(self, gpu_scene: GpuScene, tables: Tables) -> None:
        super().__init__()
        self._gpu_scene, self._runs, self._clusters = gpu_scene, tables.runs, len(tables.clusters)
        self._commands = self.own(gpu_scene.ctx.buffer(reserve=max(4, tables.commands.nbytes)))
        self._ids = self.own(gpu_scene.ctx.buffer(reserve=4 * max(1, len(tables.occludees))))
        self._arrays: dict[int, moderngl.VertexArray] = {}
        self._winding_count = 1

    @property
    def draw_calls(self) -> int:
        return self._winding_count * len(self._runs)

    def open(self, blank_commands: moderngl.Buffer) -> None:
        """Empty the commands, and bind them for the shader to fill."""
        self._gpu_scene.ctx.copy_buffer(self._commands, blank_commands)
        self._commands.bind_to_storage_buffer(layout.Storage.COMMANDS)
        self._ids.bind_to_storage_buffer(layout.Storage.IDS)
        self._winding_count = 2 if self._gpu_scene.instances.winding_revision else 1

    def draw(self, style: Style) -> None:
        with self._gpu_scene.materials.meshes():
            for mirrored in range(self._winding_count):
                for state, first, count in self._runs:
                    program = self._gpu_scene.materials.apply(state, bool(mirrored), style)
                    array = self._arrays.get(program.glo) or self._new_array(program)
                    start = mirrored * self._clusters + first
                    array.render_indirect(self._commands, moderngl.TRIANGLES, count, start)

    def _new_array(self, program: moderngl.Program) -> moderngl.VertexArray:
        geometry = self._gpu_scene.geometry
        array = self.own(vertex_array(program, geometry.vertex_buffer, geometry.index_buffer))
        array.bind(layout.OWNER, "i", self._ids, "1u4", 0, 4, divisor=1)
        self._arrays[program.glo] = array
        return array
