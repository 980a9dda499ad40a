"""Choosing a proxy for each object in a second view, within a fixed budget.

The work follows the objects in the culling frustum and a bounded number around it, however many
the scene has. Every outcome is the frame's own.
"""

import math
from typing import NamedTuple

import numpy as np

import frustumcull as fc
from frustumcull.measure.apparent import apparent_radii

from ...ui.arrays import F64, I32, I64, U8, Mask

# How an object is drawn: as it is, as a coarser copy, as its box, or as a dot.
SHAPE, COARSE, BOX, DOT = range(4)

# A mesh with more triangles than this is never drawn as it is.
_HEAVY = 8192
_MOST_COARSE = 24
# The least radius on the screen, in pixels, at which each form is worth its cost.
_SHAPE_PIXELS, _COARSE_PIXELS, _BOX_PIXELS = 9.0, 14.0, 1.1
# An object is marked with its `Outcome`, or with this if it was drawn only for its shadow.
SHADOW_ONLY = 4
# By mark: an object competes for a place as if it looked this many times as large.
_WEIGHTS = np.array([1.0, 4.0, 4.0, 1.6, 3.0])
# A floor is no thicker than this share of its radius.
_FLAT = 0.05
# An object sprawls if its radius is over this fraction of the scene's diagonal.
_SPRAWL = 0.1


class Budget(NamedTuple):
    triangles: int
    boxes: int
    dots: int
    leaves: int  # of the hierarchy, opened to find the culled objects around the frustum


class Proxies(NamedTuple):
    """The chosen objects, the most prominent first. Each array has a row for each."""

    objects: I32
    outcomes: U8
    marks: U8
    forms: U8
    pixels: F64  # radius on the screen
    floors: Mask  # flat and lying on the ground, so a background to the rest
    # (B, 3): the middles of branches that are wholly outside, and too far off to open.
    branches: F64
    # In a cutaway, only the triangles within this are drawn, or counted against the budget.
    within: fc.Frustum | None = None

    @property
    def drawn(self) -> Mask:
        return _drawn(self.outcomes)

    def survivors(self) -> "Proxies":
        """The objects that were drawn, each in its own shape."""
        rows = self.drawn
        forms = np.full(np.count_nonzero(rows), SHAPE, np.uint8)
        return Proxies(
            self.objects[rows],
            self.outcomes[rows],
            self.marks[rows],
            forms,
            self.pixels[rows],
            self.floors[rows],
            self.branches[:0],
        )


class ProxySelector:
    def __init__(self, scene: fc.Scene) -> None:
        self._scene = scene
        # All False between calls.
        self._marked = np.zeros(0, np.bool_)

    def select(
        self, frame: fc.Frame, view: fc.View, focus: F64, budget: Budget, *, cut: bool = False
    ) -> Proxies:
        """What `view` should show of `frame`. Culled objects are sought around `focus` (3,).
        With `cut`, the view is a cutaway."""
        scene, verdicts = self._scene, frame.decisions.verdicts
        around, branches = self._around(frame, view, focus, budget.leaves)
        around = around[~self._among(around, verdicts.objects)]
        objects = np.concatenate([verdicts.objects, around])
        outcomes = np.concatenate(
            [verdicts.outcomes, np.full(len(around), fc.Outcome.OUTSIDE, np.uint8)]
        )

        pixels, drawn = apparent_radii(scene, view, objects), _drawn(outcomes)
        marks = outcomes.copy()
        # With no mask nearly everything nearby casts, and would bury the verdicts.
        if frame.casters is not None and not frame.casters.mask_skipped:
            marks[~drawn & self._among(objects, frame.casters.drawn)] = SHADOW_ONLY
        scores = pixels * _WEIGHTS.take(marks)
        large = pixels >= _BOX_PIXELS
        if scene.ground is None and len(objects) > budget.boxes:
            # In a full volume, the culled things that look largest stand before the survivors.
            large &= drawn | (pixels >= _SHAPE_PIXELS)
        solid = _best(scores, large, budget.boxes)
        solid = solid[np.argsort(-scores[solid], kind="stable")]
        rest = pixels > 0
        rest[solid] = False
        dots = _best(pixels, rest & drawn, budget.dots)
        # Among many solids, specks of what was culled would only be noise.
        spare = int(budget.dots * max(0, 1 - 2 * np.count_nonzero(~drawn[solid]) / budget.boxes))
        culled_dots = _best(scene.radii.take(objects), rest & ~drawn, spare) if spare else dots[:0]

        rows = np.concatenate([solid, dots, culled_dots])
        forms, floors = np.full(len(rows), DOT, np.uint8), np.zeros(len(rows), np.bool_)
        floors[: len(solid)] = self._floors(objects[solid])
        within = view.frustum if cut else None
        forms[: len(solid)] = (
            self._forms(objects[solid], pixels[solid], floors[: len(solid)], budget.triangles)
            if within is None
            else self._cutaway_forms(objects[solid], pixels[solid], within, budget.triangles)
        )
        boxed = np.flatnonzero((forms == BOX) & ~floors)
        forms[boxed[self._sprawling(objects[rows[boxed]])]] = DOT
        return Proxies(
            objects[rows],
            outcomes[rows],
            marks[rows],
            forms,
            pixels[rows],
            floors,
            branches,
            within,
        )

    def _among(self, objects: I32, others: I32) -> Mask:
        """As `np.isin`, at a cost that does not depend on how many objects the scene has."""
        if len(self._marked) < len(self._scene.mesh_ids):
            self._marked = np.zeros(len(self._scene.mesh_ids), np.bool_)
        marked = others.astype(np.intp)
        self._marked[marked] = True
        found = self._marked.take(objects)
        self._marked[marked] = False
        return found

    def _around(self, frame: fc.Frame, view: fc.View, focus: F64, most: int) -> tuple[I32, F64]:
        closed = [np.empty((0, 3))]

        def enter(mins: F64, maxs: F64) -> Mask:
            opened = np.ones(len(mins), np.bool_)
            if len(mins) > most:
                gaps = focus.clip(mins, maxs) - focus
                opened[np.argpartition(_squares(gaps), most)[most:]] = False
                mins, maxs = mins[~opened], maxs[~opened]
                outside = frame.view.padded_frustum.classify_boxes(mins, maxs) == fc.Outcome.OUTSIDE
                closed.append((mins + maxs)[outside] / 2)
            return opened

        around = self._scene.contents.culler.descend(enter, view.frustum)
        # With culling off, or a broken test, a branch outside the frustum may have been drawn.
        return around, closed[0] if frame.mode in ("off", "sphere") else np.concatenate(closed)

    def _floors(self, objects: I32) -> Mask:
        scene, floors = self._scene, np.zeros(len(objects), np.bool_)
        radii = scene.radii.take(objects)
        if scene.ground is None:
            # A sheet that is wider than all the rest of the scene is its ground.
            low = np.flatnonzero(radii > math.dist(*scene.focus))
        else:
            heights = scene.centers.take(objects, axis=0)[:, 1] - scene.ground
            low = np.flatnonzero(np.abs(heights) <= _FLAT * radii)
        if len(low):
            upward = np.abs(scene.matrices.take(objects[low], axis=0)[:, 1, :3])
            halves = scene.contents.meshes.halves.take(scene.mesh_ids.take(objects[low]), axis=0)
            floors[low] = 2 * np.einsum("ij,ij->i", upward, halves) <= _FLAT * radii[low]
        return floors

    def _sprawling(self, objects: I32) -> Mask:
        """Those that run through much of the scene, whose boxes would bury all the rest."""
        scene = self._scene
        large = scene.radii[objects] > _SPRAWL * math.dist(*scene.focus)
        return np.asarray(large & (scene.contents.meshes.triangles[scene.mesh_ids[objects]] > 12))

    def _forms(self, objects: I32, pixels: F64, floors: Mask, triangles: int) -> U8:
        counts = self._scene.contents.meshes.triangles[self._scene.mesh_ids[objects]]
        # A coarse copy has only the stored pose.
        rigid = ~self._scene.posed(objects)
        heavy = rigid & (counts > _HEAVY)
        # A floor's box is as good as its shape, until it is large enough to show where it is cut.
        wanted = ~heavy & (pixels >= _SHAPE_PIXELS * np.where(floors, 12, 1))
        if counts.sum() <= triangles:
            wanted = ~heavy
        shaped = wanted & ((counts * wanted).cumsum() <= triangles)
        shaped |= wanted & ~rigid & ((wanted & ~rigid).cumsum() == 1)
        coarse = rigid & ~shaped & (counts > _HEAVY // 8) & (pixels >= _COARSE_PIXELS)
        coarse &= coarse.cumsum() <= _MOST_COARSE
        return np.where(shaped, SHAPE, np.where(coarse, COARSE, BOX)).astype(np.uint8)

    def _cutaway_forms(self, objects: I32, pixels: F64, within: fc.Frustum, triangles: int) -> U8:
        """A wall's box would fill its room, so shapes get the coarse copies' budget too, and the
        plainest for their size go first."""
        wanted = np.flatnonzero(pixels >= _SHAPE_PIXELS / 2)
        wanted = wanted[np.argsort(objects[wanted])]
        ranges = self._scene.draw_ranges(objects[wanted], within)
        rows = np.searchsorted(objects[wanted], ranges[:, fc.Range.OBJECT])
        counts = np.bincount(rows, ranges[:, fc.Range.COUNT], len(wanted))
        order = np.argsort(counts / pixels[wanted])
        fits = counts[order].cumsum() <= 1.5 * triangles
        forms = np.full(len(objects), BOX, np.uint8)
        forms[wanted[order[fits]]] = SHAPE
        forms[np.sort(wanted[order[~fits]])[:_MOST_COARSE]] = COARSE
        forms[(forms == COARSE) & self._scene.posed(objects)] = SHAPE
        return forms


def _squares(vectors: F64) -> F64:
    return np.asarray(np.einsum("ij,ij->i", vectors, vectors))


def _drawn(outcomes: U8) -> Mask:
    # To compare them with an enum, NumPy would first widen the outcomes to 64 bits.
    return np.asarray((outcomes == int(fc.Outcome.INSIDE)) | (outcomes == int(fc.Outcome.PARTIAL)))


def _best(scores: F64, among: Mask, count: int) -> I64:
    """The rows of at most `count` of the highest scores, in any order."""
    rows = np.flatnonzero(among)
    if len(rows) > count:
        rows = rows[np.argpartition(scores.take(rows), -count)[len(rows) - count :]]
    return rows
