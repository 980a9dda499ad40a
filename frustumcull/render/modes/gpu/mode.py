"""The frame of `gpu` mode. The CPU issues a fixed list of commands and waits for nothing."""

from collections import deque
from functools import partial

import moderngl
import numpy as np

from frustumcull.arrays import I32, U8
from frustumcull.culling.items import node_items, triangles_in, whole_items
from frustumcull.culling.objects import (
    BOX,
    INSIDE,
    OCCLUDED,
    OUTSIDE,
    PARTIAL,
    TRIANGLES,
    classify_objects,
)
from frustumcull.culling.pyramid import row_lengths
from frustumcull.render import layout
from frustumcull.render.context import largest_storage_block
from frustumcull.render.frame import Decisions, Result
from frustumcull.render.layout import Storage
from frustumcull.render.modes.base import Mode
from frustumcull.render.modes.frustum import in_frustum
from frustumcull.render.modes.gpu.indirect import IndirectBatch
from frustumcull.render.modes.gpu.pyramid import GpuPyramid
from frustumcull.render.modes.gpu.tables import build_tables
from frustumcull.render.programs import set_uniforms
from frustumcull.render.stage import Stage
from frustumcull.render.view import View

# A tally is read this many frames after it was written, by when the GPU has long finished with it.
_LATENCY = 2
# Frame numbers share a word with the flags.
_LAST_FRAME = (1 << 32 - layout.FLAG_BITS) - 1


class Gpu(Mode):
    """Blended triangles need ordering, so the CPU culls those, by the frustum alone. It also
    counts the objects that have any."""

    settling = 2

    @staticmethod
    def lacks(ctx: moderngl.Context) -> str | None:
        if ctx.version_code >= 430:
            return None
        version = f"{ctx.version_code // 100}.{ctx.version_code // 10 % 10}"
        return f"OpenGL 4.3 (compute shaders and indirect draws), and this driver has {version}"

    def __init__(self, stage: Stage) -> None:
        ctx, scene = stage.ctx, stage.scene
        tables = self._tables = build_tables(scene, stage.pool, largest_storage_block(ctx))
        super().__init__(stage)
        self._blended = np.flatnonzero(stage.pool.blended_meshes[scene.mesh_ids]).astype(np.int32)
        self._storage = {
            Storage.UNITS: self.own(stage.buffer_of(tables.units)),
            Storage.CHUNKS: self.own(stage.buffer_of(tables.chunks)),
            Storage.IN_VIEW: self.own(stage.buffer_of(np.zeros(len(tables.units), np.uint32))),
            Storage.MARKS: self.own(stage.buffer_of(np.zeros(len(scene), np.uint32))),
        }
        self._blank_commands = self.own(stage.buffer_of(tables.commands.reshape(-1)))
        blank = np.zeros(1, layout.TALLY)
        blank["groups_y"] = blank["groups_z"] = 1
        self._blank_tally = self.own(stage.buffer_of(blank))
        self._tallies = deque(self.own(stage.buffer_of(blank)) for _ in range(_LATENCY + 1))
        self._sight = self.own(ctx.buffer(reserve=layout.SIGHT.itemsize, dynamic=True))
        self._early, self._late = (self.own(IndirectBatch(stage, tables)) for _ in range(2))
        self._cull_early = self.own(stage.programs.compute("cull.comp"))
        self._cull_late = self.own(stage.programs.compute("cull.comp", "LATE"))
        self._pyramid = self.own(GpuPyramid(stage.programs))
        # A unit that was never seen holds 0, which must not be the frame before the first.
        self._frame = 1

    def draw(self, view: View) -> Result:
        painter, units = self.painter, len(self._tables.units)
        self._begin(view)
        with painter.in_opengl():
            self._early.open(self._blank_commands)
            self._cull_early.run(min(-(-units // layout.GROUP_SIZE), layout.MAX_GROUPS))
            self.stage.ctx.memory_barrier(layout.DRAW_BARRIER)
        painter.issue(self._early)
        with painter.in_opengl():
            self.stage.detach()
            self._pyramid.build(painter.target)
            self._late.open(self._blank_commands)
            self._cull_late.run_indirect(self._tallies[-1])
            self.stage.ctx.memory_barrier(layout.DRAW_BARRIER)
        painter.issue(self._late)
        blended = self._draw_blended(view)
        decisions = partial(self._read_decisions, view, blended)
        return Result(decisions, self._pyramid.read, self._recent(blended))

    def _begin(self, view: View) -> None:
        if self._frame == _LAST_FRAME:
            self._frame = 1
            self._storage[Storage.MARKS].clear()
        self._frame += 1
        self._pyramid.resize(view.size)
        self._tallies.rotate(-1)
        self.stage.ctx.copy_buffer(self._tallies[-1], self._blank_tally)
        self._tallies[-1].bind_to_storage_buffer(Storage.TALLY)
        for binding, buffer in self._storage.items():
            buffer.bind_to_storage_buffer(binding)

        sight, window, levels = np.zeros((), layout.SIGHT), view.window, self._pyramid.levels
        sight["planes"], sight["window"] = view.relative_planes, window
        sight["lengths"], sight["picture"][:2] = row_lengths(window), view.size
        sight["levels"][: len(levels), :3] = levels
        self._sight.orphan()
        self._sight.write(sight.tobytes())
        self._sight.bind_to_uniform_block(layout.SIGHT_BINDING)
        counts = {"unit_count": len(self._tables.units), "chunk_count": len(self._tables.chunks)}
        for shader in (self._cull_early, self._cull_late):
            set_uniforms(shader, frame=self._frame, **counts)

    def _draw_blended(self, view: View) -> Decisions:
        stage, planes = self.stage, view.frustum.padded_planes
        outcomes, bounds = classify_objects(stage.objects, stage.geometry, planes, self._blended)
        kept = outcomes != OUTSIDE
        whole = whole_items(stage.objects, stage.geometry, self._blended[kept])
        items = self.painter.split(whole)[1]
        self.painter.defer(items)
        return Decisions(self._blended[kept], outcomes[kept], bounds[kept], items)

    def _recent(self, blended: Decisions) -> tuple[int, int, int, int] | None:
        if self._frame <= 1 + _LATENCY:
            return None
        tally = np.frombuffer(self._tallies[0].read(), layout.TALLY)[0]
        drawn, partly = int(tally["objects_drawn"]), int(tally["objects_partial"])
        triangles = int(tally["triangles_high"]) << 32 | int(tally["triangles_low"])
        return (
            drawn - partly + len(blended.having(INSIDE)),
            partly + len(blended.having(PARTIAL)),
            int(tally["objects_in_view"]) - drawn,
            triangles + triangles_in(blended.items),
        )

    def _read_decisions(self, view: View, blended: Decisions) -> Decisions:
        """Wait for the GPU, and read what it did with each unit in the frustum."""
        count = int(np.frombuffer(self._tallies[-1].read(), layout.TALLY)["in_view"][0])
        listed = self._storage[Storage.IN_VIEW].read(4 * count) if count else b""
        entries = np.sort(np.frombuffer(listed, np.uint32))
        units = self._tables.units[entries >> layout.FLAG_BITS]
        owners, drawn = units["object"].astype(np.int32), entries & layout.IS_DRAWN != 0
        nodes = self._tables.nodes[units["chunk"][drawn]]
        items = node_items(self.stage.geometry, owners[drawn], nodes)
        verdicts = np.where(entries & layout.IS_PARTIAL, PARTIAL, INSIDE).astype(np.uint8)

        # The GPU lists nothing that it found outside. The spheres that reach in all the same are
        # looked up only to say which bound kept them out.
        near, near_outcomes, near_bounds = in_frustum(self.stage, view)
        near_bounds[near_outcomes != OUTSIDE] = TRIANGLES
        layers: list[tuple[I32, U8 | int, U8 | int]] = [
            (near, OUTSIDE, near_bounds),
            (owners, OCCLUDED, BOX),
            (owners[drawn], verdicts[drawn], BOX),
            (blended.objects, blended.outcomes, blended.bounds),
        ]
        objects = np.unique(np.concatenate([layer[0] for layer in layers]))
        outcomes, bounds = np.empty((2, len(objects)), np.uint8)
        for indices, outcome, bound in layers:
            rows = np.searchsorted(objects, indices)
            outcomes[rows], bounds[rows] = outcome, bound
        return Decisions(objects, outcomes, bounds, np.concatenate([items, blended.items]))
