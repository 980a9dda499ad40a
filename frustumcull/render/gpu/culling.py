"""The frame of `gpu` mode. The CPU issues a fixed list of commands and waits for nothing."""

from collections import deque
from functools import partial

import numpy as np

from frustumcull.arrays import I32
from frustumcull.culling.objects import BOX, INSIDE, OCCLUDED, OUTSIDE, PARTIAL, TRIANGLES, Verdicts
from frustumcull.culling.pyramid import Pyramid, row_lengths
from frustumcull.culling.ranges import node_ranges, triangles_in
from frustumcull.errors import InputError
from frustumcull.render import layout
from frustumcull.render.context import ResourceOwner, buffer_of, largest_storage_block
from frustumcull.render.forward_pass import ForwardPass
from frustumcull.render.frame import Pending, Tally
from frustumcull.render.gpu.indirect import IndirectBatch
from frustumcull.render.gpu.pyramid import GpuPyramid
from frustumcull.render.gpu.tables import build_tables
from frustumcull.render.layout import Storage
from frustumcull.render.programs import set_uniforms
from frustumcull.scene.object_table import Roster
from frustumcull.scene.view import View
from frustumcull.visibility.decisions import Decisions
from frustumcull.visibility.visibility import Visibility

# A tally is read this many frames after it was written, by when the GPU has long finished with it.
_LATENCY = 2
# Frame numbers share a word with the flags.
_LAST_FRAME = (1 << 32 - layout.FLAG_BITS) - 1


class GpuCulling(ResourceOwner):
    """The early and late passes in compute shaders, for one viewport.

    Blended triangles need ordering, so `visibility` culls those, by the frustum alone. The CPU also
    counts the objects that have any.
    """

    def __init__(self, forward: ForwardPass, visibility: Visibility) -> None:
        super().__init__()
        self._forward, self._visibility = forward, visibility
        gpu_scene = self._gpu_scene = forward.gpu_scene
        ctx, programs = gpu_scene.ctx, gpu_scene.programs
        self._roster: Roster | None = None
        blank = np.zeros(1, layout.TALLY)
        blank["groups_y"] = blank["groups_z"] = 1
        with self.building():
            self._loaded = self.own(ResourceOwner())
            self._blank_tally = self.own(buffer_of(ctx, blank))
            self._tallies = deque(self.own(buffer_of(ctx, blank)) for _ in range(_LATENCY + 1))
            size = layout.CULL_PARAMETERS.itemsize
            self._parameters = self.own(ctx.buffer(reserve=size, dynamic=True))
            self._cull_early = self.own(programs.compute("cull.comp"))
            self._cull_late = self.own(programs.compute("cull.comp", "LATE"))
            self._pyramid = self.own(GpuPyramid(programs))
        # An occludee that was never seen holds 0, which must not be the frame before the first.
        self._frame = 1

    def cull_and_draw(self, view: View) -> Pending:
        forward, ctx = self._forward, self._gpu_scene.ctx
        self._begin(view)
        with forward.in_opengl():
            self._early.open(self._blank_commands)
            groups = -(-len(self._tables.occludees) // layout.GROUP_SIZE)
            self._cull_early.run(min(groups, layout.MAX_GROUPS))
            ctx.memory_barrier(layout.DRAW_BARRIER)
        forward.issue(self._early)
        with forward.in_opengl():
            self._gpu_scene.detach()
            self._pyramid.build(forward.canvas)
            self._late.open(self._blank_commands)
            self._cull_late.run_indirect(self._tallies[-1])
            ctx.memory_barrier(layout.DRAW_BARRIER)
        forward.issue(self._late)
        blended = self._defer_blended(view)
        revision = self._gpu_scene.scene.revision
        return Pending(
            partial(self._read_decisions, self._frame, revision, view, *blended),
            partial(self._read_recent_tally, self._frame, *blended),
        )

    def read_pyramid(self) -> Pyramid:
        return self._pyramid.read()

    def _load(self) -> None:
        """Make the tables afresh, for the objects that the scene now shows."""
        gpu_scene = self._gpu_scene
        ctx, scene = gpu_scene.ctx, gpu_scene.scene
        tables = self._tables = build_tables(scene, largest_storage_block(ctx))
        self._geometry = scene.cull_data.geometry
        blended = scene.cull_data.blended_meshes[scene.mesh_ids] & scene.shown
        self._blended = np.flatnonzero(blended).astype(np.int32)
        contents = {
            Storage.OCCLUDEES: tables.occludees,
            Storage.CLUSTERS: tables.clusters,
            Storage.IN_VIEW: np.zeros(len(tables.occludees), np.uint32),
            Storage.MARKS: np.zeros(len(blended), np.uint32),
        }
        self._loaded.release()
        self._loaded = self.own(ResourceOwner())
        own = self._loaded.own
        self._storage = {at: own(buffer_of(ctx, array)) for at, array in contents.items()}
        self._blank_commands = own(buffer_of(ctx, tables.commands.reshape(-1)))
        self._early, self._late = (own(IndirectBatch(gpu_scene, tables)) for _ in range(2))
        self._roster = scene.roster

    def _begin(self, view: View) -> None:
        if self._frame == _LAST_FRAME:
            self._frame = 1
            self._storage[Storage.MARKS].clear()
        self._frame += 1
        if self._roster is not self._gpu_scene.scene.roster:
            self._load()
        self._pyramid.resize(view.size)
        self._tallies.rotate(-1)
        self._gpu_scene.ctx.copy_buffer(self._tallies[-1], self._blank_tally)
        self._tallies[-1].bind_to_storage_buffer(Storage.TALLY)
        for binding, buffer in self._storage.items():
            buffer.bind_to_storage_buffer(binding)

        parameters, window, levels = (
            np.zeros((), layout.CULL_PARAMETERS),
            view.window,
            self._pyramid.levels,
        )
        parameters["planes"], parameters["window"] = np.minimum(view.relative_planes, 1e38), window
        parameters["lengths"], parameters["picture"][:2] = row_lengths(window), view.size
        parameters["levels"][: len(levels), :3] = levels
        self._parameters.orphan()
        self._parameters.write(parameters.tobytes())
        self._parameters.bind_to_uniform_block(layout.CULL_BINDING)
        counts = {
            "occludee_count": len(self._tables.occludees),
            "cluster_count": len(self._tables.clusters),
        }
        for shader in (self._cull_early, self._cull_late):
            set_uniforms(shader, frame=self._frame, **counts)

    def _defer_blended(self, view: View) -> tuple[Verdicts, I32]:
        verdicts = self._visibility.classify(view, self._blended)
        kept = verdicts.take(verdicts.outcomes != OUTSIDE)
        ranges = self._forward.split(self._gpu_scene.scene.draw_ranges(kept.objects))[1]
        self._forward.defer(ranges)
        return kept, ranges

    def _read_tally(self, frame: int, position: int) -> np.void:
        if frame != self._frame or self.released:
            raise InputError(
                "this frame's decisions were not read from the GPU before its buffers were reused"
            )
        tally: np.void = np.frombuffer(self._tallies[position].read(), layout.TALLY)[0]
        return tally

    def _read_recent_tally(self, frame: int, blended: Verdicts, ranges: I32) -> Tally | None:
        if frame <= 1 + _LATENCY:
            return None
        tally = self._read_tally(frame, 0)
        drawn, partly = int(tally["objects_drawn"]), int(tally["objects_partial"])
        triangles = int(tally["triangles_high"]) << 32 | int(tally["triangles_low"])
        return Tally(
            drawn - partly + int(np.count_nonzero(blended.outcomes == INSIDE)),
            partly + int(np.count_nonzero(blended.outcomes == PARTIAL)),
            int(tally["objects_in_view"]) - drawn,
            triangles + triangles_in(ranges),
        )

    def _read_decisions(
        self, frame: int, revision: int, view: View, blended: Verdicts, blended_ranges: I32
    ) -> Decisions:
        """Wait for the GPU, and read what it did with each occludee in the frustum."""
        scene, count = self._gpu_scene.scene, int(self._read_tally(frame, -1)["in_view"])
        listed = self._storage[Storage.IN_VIEW].read(4 * count) if count else b""
        entries = np.sort(np.frombuffer(listed, np.uint32))
        occludees = self._tables.occludees[entries >> layout.FLAG_BITS]
        owners, drawn = occludees["object"].astype(np.int32), entries & layout.IS_DRAWN != 0
        nodes = self._tables.nodes[occludees["cluster"][drawn]]
        ranges = node_ranges(self._geometry, owners[drawn], nodes)

        # The GPU lists nothing that it found outside, and names no plane. The CPU's test of the
        # same bounds supplies those, for the objects that have not moved since.
        reaching = scene.culler.cull(view.padded_frustum)
        reaching = np.setdiff1d(reaching, scene.changed_since(revision))
        objects = np.unique(np.concatenate([reaching, owners, blended.objects]))
        verdicts = self._visibility.classify(view, objects)
        crossed = verdicts.planes * (verdicts.outcomes == PARTIAL)
        verdicts.record(np.flatnonzero(verdicts.outcomes != OUTSIDE), OUTSIDE, TRIANGLES)
        verdicts.record(np.searchsorted(objects, owners), OCCLUDED, BOX)
        rows, partly = np.searchsorted(objects, owners[drawn]), entries[drawn] & layout.IS_PARTIAL
        verdicts.outcomes[rows] = np.where(partly, PARTIAL, INSIDE)
        verdicts.planes[rows] = np.where(partly, crossed[rows], 0)
        rows = np.searchsorted(objects, blended.objects)
        verdicts.outcomes[rows], verdicts.bounds[rows], verdicts.planes[rows] = blended[1:]
        ranges = np.concatenate([ranges, blended_ranges])
        return self._visibility.decisions(view, verdicts, ranges, revision, self._roster)
