"""A planned list of draws with the buffers that it reads. It can be drawn any number of times."""

from typing import Protocol

import moderngl

from frustumcull.render.batching import COPIED, INSTANCED, Plan
from frustumcull.render.context import Owner, refill
from frustumcull.render.layout import OWNER
from frustumcull.render.stage import Output, Stage


class Drawable(Protocol):
    @property
    def draw_calls(self) -> int: ...

    def draw(self, output: Output) -> None: ...


class Batch(Owner):
    def __init__(self, stage: Stage) -> None:
        super().__init__()
        self._stage = stage
        self._ids, self._indices, self._vertices = (
            self.own(stage.ctx.buffer(reserve=4, dynamic=True)) for _ in range(3)
        )
        self._arrays: dict[tuple[int, int], moderngl.VertexArray] = {}
        self._draws: list[list[int]] = []

    @property
    def draw_calls(self) -> int:
        return len(self._draws)

    def load(self, plan: Plan) -> None:
        self._draws = plan.draws.tolist()
        refill(self._ids, plan.ids)
        refill(self._indices, plan.indices)
        refill(self._vertices, plan.vertices)

    def draw(self, output: Output) -> None:
        """Issue the draws, under whatever depth test and blending are set."""
        stage, applied, waiting = self._stage, None, 0
        flush_every = stage.driver.flush_every
        with stage.meshes():
            for kind, state, mirrored, first, count, first_id, instances in self._draws:
                if applied != (state, mirrored):
                    applied = (state, mirrored)
                    program = stage.apply(state, bool(mirrored), output)
                array = self._arrays.get((program.glo, kind)) or self._new_array(program, kind)
                step = -(-flush_every // count) if flush_every else instances
                for start in range(0, instances, step):
                    copies = min(step, instances - start)
                    if kind == INSTANCED:
                        array.bind(
                            OWNER, "i", self._ids, "1u4", 4 * (first_id + start), 4, divisor=1
                        )
                    array.render(moderngl.TRIANGLES, 3 * count, 3 * first, copies)
                    waiting += count * copies
                    if flush_every and waiting >= flush_every:
                        waiting = 0
                        stage.flush()

    def _new_array(self, program: moderngl.Program, kind: int) -> moderngl.VertexArray:
        stage = self._stage
        vertices = self._vertices if kind == COPIED else stage.vertex_buffer
        indices = stage.index_buffer if kind == INSTANCED else self._indices
        array = self._arrays[program.glo, kind] = stage.vertex_array(program, vertices, indices)
        return self.own(array)
