"""Drawing a survey's objects, each in its verdict's colour."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from frustumcull.arrays import F32, I32, Mask
from frustumcull.culling.items import ITEM_OBJECT, no_items, whole_items
from frustumcull.culling.objects import INSIDE, OCCLUDED, OUTSIDE, PARTIAL, Outcome, cut_objects
from frustumcull.render.frame import Frame
from frustumcull.render.renderer import Paint, Renderer
from frustumcull.render.target import Target
from frustumcull.render.view import View
from frustumcull.scene.camera import Camera, triple
from frustumcull.scene.material import Sky

from .. import palette
from .coarse import CoarseMesh, coarsen
from .ink import Ink, paint
from .survey import BOX, COARSE, DOT, SHAPE, Survey

# Colours are faded towards the backdrop by these shares.
_FLOOR_FADE, _OUTSIDE_FLOOR_FADE, _CROWD_FADE, _BRANCH_FADE = 0.6, 0.8, 0.4, 0.6
# More objects outside than this, or the parts of a large mesh, would swamp the survivors.
_CROWD = 40
# How much of a shape's own colour and texture the paint covers.
_COVER, _FLOOR_COVER = 0.95, 0.98
_SHOWING_THROUGH = 0.3
_KEPT_COPIES = 64


def studio(sky: Sky, camera: Camera) -> Sky:
    """`sky` with a white light over the camera's shoulder, under which colours stay true."""
    right, _, back = camera.rotation[:3, :3]
    return replace(
        sky,
        sun_direction=triple(0.3 * back - 0.7 * right + (0, 0.7, 0)),
        sunlight=(0.85, 0.85, 0.85),
        light_from_above=(0.3, 0.3, 0.3),
        light_from_below=(0.16, 0.16, 0.16),
    )


@lru_cache
def verdict_paints(crowded: bool = False) -> F32:
    """(2, 4, 4): linear RGBA by whether the object is a floor, and then by its `Outcome`."""
    paints = np.empty((2, 4, 4), np.float32)
    for outcome, color in palette.VERDICTS.items():
        outside = outcome is Outcome.OUTSIDE
        fades = (_CROWD_FADE * crowded, _OUTSIDE_FLOOR_FADE) if outside else (0, _FLOOR_FADE)
        paints[:, outcome] = [paint(palette.mixed(color, palette.BACKDROP, by)) for by in fades]
    return paints


class Cast:
    """A drawn object shows what became of each triangle: kept, outside, or occluded."""

    def __init__(self, renderer: Renderer, ink: Ink) -> None:
        self._renderer, self._ink = renderer, ink
        self._copies: dict[tuple[int, int], CoarseMesh] = {}

    def draw(
        self, frame: Frame, survey: Survey, view: View, target: Target, triangles: int, scale: float
    ) -> None:
        """Add to what `target` holds. The coarse copies share about `triangles` between them."""
        scene, ink = self._renderer.scene, self._ink
        crowded = bool(
            np.count_nonzero(survey.outcomes == OUTSIDE) > _CROWD or COARSE in survey.forms
        )
        table = verdict_paints(crowded)
        self._renderer.sketch(self._layers(frame, survey, table), view, target, clear=False)

        paints = table[survey.floors.astype(np.intp), survey.outcomes]
        boxed, dotted = survey.forms == BOX, survey.forms == DOT
        with ink.on(view, target, scale, fog=True):
            ink.boxes(scene.box_corners(survey.objects[boxed]), paints[boxed])
            self._draw_coarse(frame, survey, table, triangles)
            faint = palette.mixed(palette.OUTSIDE, palette.BACKDROP, _BRANCH_FADE)
            ink.dots(survey.branches, paint(faint), 1)
            for rows, size in ((dotted & ~survey.drawn, 1.4), (dotted & survey.drawn, 2)):
                ink.dots(
                    scene.centers[survey.objects[rows]], paints[rows], size, through=size > 1.5
                )

    def _layers(self, frame: Frame, survey: Survey, table: F32) -> Iterator[tuple[I32, Paint]]:
        """The shapes. Of layers that share a triangle the first wins, so none is subtracted."""
        stage, shaped = self._renderer.stage, survey.forms == SHAPE
        kept = _items_of(frame, survey.objects[shaped & survey.drawn])
        split = shaped & survey.drawn & self._lost_triangles(survey.objects, kept, shaped)
        for floor, paints in enumerate(table):
            here = shaped & (survey.floors == floor)
            for outcome in (INSIDE, PARTIAL, OCCLUDED, OUTSIDE):
                objects = survey.objects[here & (survey.outcomes == outcome)]
                if outcome in (INSIDE, PARTIAL):
                    items = kept[np.isin(kept[:, ITEM_OBJECT], objects, kind="sort")]
                elif outcome == OCCLUDED:
                    whole = whole_items(stage.objects, stage.geometry, objects)
                    items = np.vstack([whole, self._hidden(frame, survey.objects[here & split])])
                else:
                    objects = np.concatenate([objects, survey.objects[here & split]])
                    items = whole_items(stage.objects, stage.geometry, objects)
                if len(items):
                    red, green, blue, _ = paints[outcome].tolist()
                    yield items, (red, green, blue, _FLOOR_COVER if floor else _COVER)

    def _lost_triangles(self, objects: I32, kept: I32, among: Mask) -> Mask:
        scene, lost = self._renderer.scene, np.zeros(len(objects), np.bool_)
        chosen = objects[among]
        order = np.argsort(chosen)
        rows = order[np.searchsorted(chosen, kept[:, ITEM_OBJECT], sorter=order)]
        drawn = np.bincount(rows, kept[:, -1], len(chosen))
        lost[among] = drawn < scene.mesh_triangles[scene.mesh_ids[chosen]]
        return lost

    def _hidden(self, frame: Frame, objects: I32) -> I32:
        """Items that cover every triangle of `objects` that occlusion may have dropped."""
        stage = self._renderer.stage
        if not (len(objects) and self._renderer.mode_named(frame.mode).remembers):
            return no_items()
        return cut_objects(stage.objects, stage.geometry, frame.frustum.padded_planes, objects)

    def _draw_coarse(self, frame: Frame, survey: Survey, table: F32, triangles: int) -> None:
        scene, origins = self._renderer.scene, self._renderer.stage.geometry.mesh_origins
        rows = np.flatnonzero(survey.forms == COARSE)
        # A power of two, so that a few copies of each mesh serve every view.
        share = 1 << max(triangles // max(len(rows), 1), 256).bit_length() - 1
        survivors = []
        for row in rows:
            which, outcome = survey.objects[row : row + 1], survey.outcomes[row]
            mesh = int(scene.mesh_ids[which[0]])
            copy, matrix = self._copy(mesh, share), scene.matrices[which[0]].copy()
            matrix[:, 3] += matrix[:, :3] @ origins[mesh]
            paints = table[int(survey.floors[row])].tolist()
            fates = np.full(len(copy.sources), outcome)
            if outcome in (INSIDE, PARTIAL):
                dropped = np.where(copy.among(self._hidden(frame, which)), OCCLUDED, OUTSIDE)
                fates = np.where(copy.among(_items_of(frame, which)), fates, dropped)
            for fate in np.flatnonzero(np.bincount(fates)):
                part = copy.positions, copy.triangles.compress(fates == fate, axis=0), matrix
                self._ink.surface(*part, tuple(paints[fate]))
                if fate in (INSIDE, PARTIAL) and len(part[1]) < len(fates):
                    survivors.append((part, (*paints[fate][:3], _SHOWING_THROUGH)))
        # A level's culled roof would otherwise hide all that was kept under it.
        for part, color in survivors:
            self._ink.surface(*part, color, hidden=True)

    def _copy(self, mesh: int, wanted: int) -> CoarseMesh:
        count = int(self._renderer.scene.mesh_triangles[mesh])
        key = mesh, min(wanted, count)
        if key not in self._copies:
            if len(self._copies) == _KEPT_COPIES:
                del self._copies[next(iter(self._copies))]
            self._copies[key] = coarsen(self._renderer.stage.geometry, mesh, count, wanted)
        return self._copies[key]


def _items_of(frame: Frame, objects: I32) -> I32:
    items = frame.decisions.items
    return items[np.isin(items[:, ITEM_OBJECT], objects, kind="sort")]
