"""The order of a picture: opaque things, then the sky, then blended things from far to near."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import moderngl
import numpy as np

from frustumcull.arrays import I32
from frustumcull.culling.items import ITEM_SECTION, no_items
from frustumcull.render.batch import Batch, Drawable
from frustumcull.render.batching import plan_blended, plan_opaque
from frustumcull.render.context import Owner
from frustumcull.render.stage import OVER, Output, Stage
from frustumcull.render.target import AS_NEAR, EMPTY_DEPTH, NEARER, Target
from frustumcull.render.view import View

# The sky goes in behind whatever is there, by the alpha that fog has left, and makes it opaque.
_UNDER = (moderngl.ONE_MINUS_DST_ALPHA, moderngl.DST_ALPHA, moderngl.ONE, moderngl.ZERO)


class Painter(Owner):
    """Draws one picture at a time, and keeps its draws so that they can be issued again.

    Call `begin`, then `draw` as often as needed, then `finish`, all inside `Stage.drawing`.
    `gl_seconds` is the time spent in OpenGL, so the rest of a frame's time is culling.
    """

    view: View
    target: Target

    def __init__(self, stage: Stage) -> None:
        super().__init__()
        self.stage = stage
        self.opaque: list[Drawable] = []
        self.blended = self.own(Batch(stage))
        self.blended_items = no_items()
        self.gl_seconds = 0.0
        self._spare: list[Batch] = []
        self._any_blended = bool(stage.pool.blended.any())

    @property
    def draw_calls(self) -> int:
        return sum(batch.draw_calls for batch in (*self.opaque, self.blended))

    @contextmanager
    def in_opengl(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.gl_seconds += time.perf_counter() - start

    def begin(self, view: View, target: Target, *, clear: bool = True) -> None:
        self.view, self.target = view, target
        self.opaque, self.blended_items, self.gl_seconds = [], no_items(), 0.0
        if clear:
            with self.in_opengl():
                target.framebuffer.clear(depth=EMPTY_DEPTH)

    def split(self, items: I32) -> tuple[I32, I32]:
        """The opaque items and the blended ones."""
        if not self._any_blended:
            return items, no_items()
        blended = self.stage.pool.blended[items[:, ITEM_SECTION]]
        return items[~blended], items[blended]

    def draw(self, items: I32, output: Output = Output.COLOR) -> None:
        """Draw the opaque ones among `items` now, and keep the blended ones for `finish`."""
        opaque, blended = self.split(items)
        self.defer(blended)
        if len(opaque):
            while len(self._spare) <= len(self.opaque):
                self._spare.append(self.own(Batch(self.stage)))
            batch = self._spare[len(self.opaque)]
            batch.load(plan_opaque(self.stage.pool, self.stage.objects, opaque, self.view.eye))
            self.issue(batch, output)

    def defer(self, blended: I32) -> None:
        self.blended_items = np.concatenate([self.blended_items, blended])

    def issue(self, batch: Drawable, output: Output = Output.COLOR) -> None:
        """Draw opaque things that are planned already."""
        self.opaque.append(batch)
        with self.in_opengl():
            self._depth_test(self.target, NEARER)
            batch.draw(output)

    def finish(self, output: Output = Output.COLOR, *, sky: bool = True) -> None:
        stage, view = self.stage, self.view
        self.blended.load(
            plan_blended(
                stage.pool,
                stage.objects,
                self.blended_items,
                view.camera.view()[:3],
                view.window @ view.camera.rotation.T,
            )
        )
        with self.in_opengl():
            self._finish(view, self.target, output, sky)

    def repeat(self, view: View, target: Target) -> None:
        """Issue the last picture's draws again, as `view` sees them."""
        target.framebuffer.clear(depth=EMPTY_DEPTH)
        self._depth_test(target, NEARER)
        for batch in self.opaque:
            batch.draw(Output.COLOR)
        self._finish(view, target, Output.COLOR, sky=True)

    def _depth_test(self, target: Target, function: str) -> None:
        target.framebuffer.use()
        self.stage.ctx.enable_only(moderngl.DEPTH_TEST)
        self.stage.ctx.depth_func = function

    def _finish(self, view: View, target: Target, output: Output, sky: bool) -> None:
        ctx = self.stage.ctx
        # A driver may hold a tile at full precision until it is stored, as it is when its depth is
        # read. Storing it here in every mode gives them all the same values to blend with.
        if view.sky.fog or self.blended.draw_calls:
            target.framebuffer.use()
            self.stage.flush()
        target.framebuffer.depth_mask = False
        self._depth_test(target, AS_NEAR)
        ctx.enable(moderngl.BLEND)
        if sky:
            ctx.blend_func = _UNDER  # type: ignore[assignment]  # the stub lacks this form
            self.stage.programs.fill("sky.frag", clip_depth=view.fog_depth)
        ctx.blend_func = OVER
        self.blended.draw(output)
        target.framebuffer.depth_mask = True
