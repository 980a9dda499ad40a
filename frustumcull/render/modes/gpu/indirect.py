"""One phase's indirect commands and the object ids that they step through."""

import moderngl

from frustumcull.render import layout
from frustumcull.render.context import Owner
from frustumcull.render.modes.gpu.tables import Tables
from frustumcull.render.stage import Output, Stage


class IndirectBatch(Owner):
    """The culling shader fills it. It draws with one call for each state and winding."""

    def __init__(self, stage: Stage, tables: Tables) -> None:
        super().__init__()
        self._stage, self._runs, self._chunks = stage, tables.runs, len(tables.chunks)
        self._commands = self.own(stage.ctx.buffer(reserve=max(4, tables.commands.nbytes)))
        self._ids = self.own(stage.ctx.buffer(reserve=4 * max(1, len(tables.units))))
        self._arrays: dict[int, moderngl.VertexArray] = {}
        self._windings = 1

    @property
    def draw_calls(self) -> int:
        return self._windings * len(self._runs)

    def open(self, blank_commands: moderngl.Buffer) -> None:
        """Empty the commands, and bind them for the shader to fill."""
        self._stage.ctx.copy_buffer(self._commands, blank_commands)
        self._commands.bind_to_storage_buffer(layout.Storage.COMMANDS)
        self._ids.bind_to_storage_buffer(layout.Storage.IDS)
        self._windings = 2 if self._stage.placements.windings else 1

    def draw(self, output: Output) -> None:
        with self._stage.meshes():
            for mirrored in range(self._windings):
                for state, first, count in self._runs:
                    program = self._stage.apply(state, bool(mirrored), output)
                    array = self._arrays.get(program.glo) or self._new_array(program)
                    start = mirrored * self._chunks + first
                    array.render_indirect(self._commands, moderngl.TRIANGLES, count, start)

    def _new_array(self, program: moderngl.Program) -> moderngl.VertexArray:
        stage = self._stage
        array = self.own(stage.vertex_array(program, stage.vertex_buffer, stage.index_buffer))
        array.bind(layout.OWNER, "i", self._ids, "1u4", 0, 4, divisor=1)
        self._arrays[program.glo] = array
        return array
