"""Asking a drawn frame what is in each pixel, by issuing its own draws again."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import moderngl
import numpy as np

from frustumcull.arrays import F32, I32, Mask
from frustumcull.culling.items import ITEM_OBJECT
from frustumcull.render.batch import Batch, Drawable
from frustumcull.render.batching import plan_opaque
from frustumcull.render.context import Owner
from frustumcull.render.frame import Frame
from frustumcull.render.stage import ADD, Output, Stage
from frustumcull.render.target import AS_NEAR, EMPTY_DEPTH, NEARER

NOTHING = -1


class Probe(Owner):
    """Looks into frames of one size. Every array has its top row first.

    Ask before the scene moves: the draws are the frame's, but the placements are the present ones.
    """

    def __init__(self, stage: Stage, size: tuple[int, int]) -> None:
        super().__init__()
        ctx = stage.ctx
        self._stage, self.size = stage, size
        self._values = self.own(ctx.texture(size, 2, dtype="f4"))
        self._values.filter = (moderngl.NEAREST, moderngl.NEAREST)
        depth = self.own(ctx.depth_renderbuffer(size))
        self._framebuffer = self.own(ctx.framebuffer([self._values], depth))
        self._scratch = self.own(Batch(stage))

    def identities(self, frame: Frame, *, blended: bool = False) -> I32:
        """(height, width): the nearest object in each pixel, or `NOTHING`.

        Blended surfaces count only if asked for.
        """
        painter = frame.painter
        with self._looking(frame):
            self._nearest([*painter.opaque, painter.blended] if blended else painter.opaque)
            return self._read_objects()

    def census(self, frame: Frame) -> F32:
        """(height, width, 4): how many opaque fragments lie at each pixel's final depth and a
        checksum of their objects, then the same for the blended fragments that show."""
        painter = frame.painter
        with self._looking(frame):
            self._nearest(painter.opaque)
            self._overlay(painter.opaque, Output.CENSUS, "==")
            opaque = self._read()
            self._overlay([painter.blended], Output.CENSUS, AS_NEAR)
            return np.concatenate([opaque, self._read()], axis=2)

    def overdraw(self, frame: Frame) -> moderngl.Texture:
        """The probe's own texture, whose red is the number of fragments drawn at each pixel."""
        with self._looking(frame):
            self._nearest([])
            self._overlay([*frame.painter.opaque, frame.painter.blended], Output.CENSUS, AS_NEAR)
        return self._values

    def coverage(self, frame: Frame, items: I32) -> Mask:
        """(height, width): the pixels that `items` would cover if nothing else were there."""
        with self._looking(frame):
            self._nearest([self._planned(frame, items)])
            return np.asarray(self._read_objects() != NOTHING)

    def unhidden(self, frame: Frame, items: I32) -> Mask:
        """(height, width): where blended `items` lie in front of the frame's opaque surfaces."""
        with self._looking(frame):
            self._nearest(frame.painter.opaque if len(items) else [])
            self._overlay([self._planned(frame, items)], Output.IDENTITY, AS_NEAR)
            return np.asarray(self._read_objects() != NOTHING)

    def showing_through(self, frame: Frame, items: I32, where: Mask | None = None) -> I32:
        """The objects of blended `items` that lie in front of the frame's opaque surfaces, at any
        pixel or at those in `where`."""
        found = [np.empty(0, np.int32)]
        with self._looking(frame):
            self._nearest(frame.painter.opaque if len(items) else [])
            # Each round shows the last layer drawn, which is then taken away.
            while len(items):
                self._overlay([self._planned(frame, items)], Output.IDENTITY, AS_NEAR)
                objects = self._read_objects()
                layer = np.setdiff1d(objects if where is None else objects[where], [NOTHING])
                if not len(layer):
                    break
                found.append(layer.astype(np.int32))
                items = items[~np.isin(items[:, ITEM_OBJECT], layer)]
        return np.concatenate(found)

    def contributors(self, frame: Frame) -> I32:
        """The objects that give colour to at least one pixel, in order."""
        blended = self.showing_through(frame, frame.painter.blended_items)
        return np.setdiff1d(np.union1d(self.identities(frame), blended), [NOTHING]).astype(np.int32)

    @contextmanager
    def _looking(self, frame: Frame) -> Iterator[None]:
        with self._stage.drawing(frame.view):
            yield

    def _planned(self, frame: Frame, items: I32) -> Batch:
        self._scratch.load(
            plan_opaque(self._stage.pool, self._stage.objects, items, frame.view.eye)
        )
        return self._scratch

    def _nearest(self, batches: Iterable[Drawable]) -> None:
        ctx = self._stage.ctx
        self._framebuffer.depth_mask = True
        self._framebuffer.use()
        self._framebuffer.clear(depth=EMPTY_DEPTH)
        ctx.enable_only(moderngl.DEPTH_TEST)
        ctx.depth_func = NEARER
        for batch in batches:
            batch.draw(Output.IDENTITY)

    def _overlay(self, batches: Iterable[Drawable], output: Output, depth_test: str) -> None:
        """Clear the values but keep the depth, and draw against it."""
        ctx = self._stage.ctx
        self._framebuffer.depth_mask = False
        self._framebuffer.use()
        self._framebuffer.clear()
        ctx.enable_only(moderngl.DEPTH_TEST | (moderngl.BLEND if output is Output.CENSUS else 0))
        ctx.depth_func, ctx.blend_func = depth_test, ADD
        for batch in batches:
            batch.draw(output)

    def _read(self) -> F32:
        values = np.empty((*self.size[::-1], 2), np.float32)
        self._framebuffer.read_into(values, components=2, dtype="f4")
        return values[::-1]

    def _read_objects(self) -> I32:
        return self._read()[..., 0].astype(np.int32) - 1
