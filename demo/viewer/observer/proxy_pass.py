"""Drawing the proxies, each in its verdict's colour."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

import frustumcull as fc

from ...ui import palette
from ...ui.arrays import F32, I32, Mask, triple
from ...ui.debug_draw import DebugDraw
from ...ui.palette import linear
from .coarse import CoarseMesh, coarsen
from .framing import screen_axes
from .proxies import BOX, COARSE, DOT, SHAPE, Proxies

# Colours are faded towards the backdrop by these shares.
_FLOOR_FADE, _OUTSIDE_FLOOR_FADE, _CROWD_FADE, _BRANCH_FADE = 0.6, 0.8, 0.4, 0.6
# More objects outside than this, or the parts of a large mesh, would swamp the survivors.
_CROWD = 40
# How much of a shape's own colour and texture the paint covers.
_COVER, _FLOOR_COVER = 0.95, 0.98
_SHOWING_THROUGH = 0.3
_KEPT_COPIES = 64
_DRAWN = (fc.Outcome.INSIDE, fc.Outcome.PARTIAL)


def neutral_light(sky: fc.Sky, view: fc.View) -> fc.Sky:
    """`sky` with a white light over the camera's shoulder, under which colours stay true."""
    right, back = screen_axes(view)[0], -view.forward
    return replace(
        sky,
        sun_direction=triple(0.3 * back - 0.7 * right + (0, 0.7, 0)),
        sunlight=(0.85, 0.85, 0.85),
        light_from_above=(0.3, 0.3, 0.3),
        light_from_below=(0.16, 0.16, 0.16),
    )


@lru_cache
def verdict_colors(crowded: bool = False) -> F32:
    """(2, 4, 4): linear RGBA by whether the object is a floor, and then by its `Outcome`."""
    colors = np.empty((2, 4, 4), np.float32)
    for outcome, color in palette.VERDICTS.items():
        outside = outcome is fc.Outcome.OUTSIDE
        fades = (_CROWD_FADE * crowded, _OUTSIDE_FLOOR_FADE) if outside else (0, _FLOOR_FADE)
        colors[:, outcome] = [linear(palette.mixed(color, palette.BACKDROP, by)) for by in fades]
    return colors


class ProxyPass:
    """A drawn object shows what became of each triangle: kept, outside, or occluded."""

    def __init__(self, renderer: fc.Renderer, debug: DebugDraw, canvas: fc.Canvas) -> None:
        self._renderer, self._debug, self._canvas = renderer, debug, canvas
        self._copies: dict[tuple[int, int], CoarseMesh] = {}

    def draw(
        self,
        frame: fc.Frame,
        proxies: Proxies,
        view: fc.View,
        sky: fc.Sky,
        triangles: int,
        scale: float,
    ) -> None:
        """Add to what the canvas holds. The coarse copies share about `triangles` between them."""
        scene, debug = self._renderer.scene, self._debug
        crowded = bool(
            np.count_nonzero(proxies.outcomes == fc.Outcome.OUTSIDE) > _CROWD
            or COARSE in proxies.forms
        )
        table = verdict_colors(crowded)
        layers = self._layers(frame, proxies, table)
        self._renderer.paint(layers, view, self._canvas, sky=sky, clear=False)

        colors = table[proxies.floors.astype(np.intp), proxies.outcomes]
        boxed, dotted = proxies.forms == BOX, proxies.forms == DOT
        with debug.on(self._canvas, view, sky, scale):
            debug.boxes(scene.box_corners(proxies.objects[boxed]), colors[boxed])
            self._draw_coarse(frame, proxies, table, triangles)
            faint = palette.mixed(palette.OUTSIDE, palette.BACKDROP, _BRANCH_FADE)
            debug.dots(proxies.branches, linear(faint), 1)
            for rows, size in ((dotted & ~proxies.drawn, 1.4), (dotted & proxies.drawn, 2)):
                debug.dots(
                    scene.centers[proxies.objects[rows]], colors[rows], size, through=size > 1.5
                )

    def _layers(
        self, frame: fc.Frame, proxies: Proxies, table: F32
    ) -> Iterator[tuple[I32, palette.Rgba]]:
        """The shapes. Of layers that share a triangle the first wins, so none is subtracted."""
        scene, shaped = frame.scene, proxies.forms == SHAPE
        kept = _ranges_of(frame, proxies.objects[shaped & proxies.drawn])
        split = shaped & proxies.drawn & self._lost_triangles(proxies.objects, kept, shaped)
        for floor, colors in enumerate(table):
            here = shaped & (proxies.floors == floor)
            for outcome in (*_DRAWN, fc.Outcome.OCCLUDED, fc.Outcome.OUTSIDE):
                objects = proxies.objects[here & (proxies.outcomes == outcome)]
                if outcome in _DRAWN:
                    ranges = kept[np.isin(kept[:, fc.Range.OBJECT], objects, kind="sort")]
                elif outcome == fc.Outcome.OCCLUDED:
                    whole = scene.draw_ranges(objects)
                    ranges = np.vstack([whole, self._hidden(frame, proxies.objects[here & split])])
                else:
                    objects = np.concatenate([objects, proxies.objects[here & split]])
                    ranges = scene.draw_ranges(objects)
                if len(ranges):
                    red, green, blue, _ = colors[outcome].tolist()
                    yield ranges, (red, green, blue, _FLOOR_COVER if floor else _COVER)

    def _lost_triangles(self, objects: I32, kept: I32, among: Mask) -> Mask:
        scene, lost = self._renderer.scene, np.zeros(len(objects), np.bool_)
        chosen = objects[among]
        order = np.argsort(chosen)
        rows = order[np.searchsorted(chosen, kept[:, fc.Range.OBJECT], sorter=order)]
        drawn = np.bincount(rows, kept[:, fc.Range.COUNT], len(chosen))
        lost[among] = drawn < scene.mesh_triangles[scene.mesh_ids[chosen]]
        return lost

    def _hidden(self, frame: fc.Frame, objects: I32) -> I32:
        """Ranges that cover every triangle of `objects` that occlusion may have dropped."""
        if not (len(objects) and fc.MODES[frame.mode].occlusion):
            return np.empty((0, len(fc.Range)), np.int32)
        return frame.scene.draw_ranges(objects, frame.view.padded_frustum)

    def _draw_coarse(self, frame: fc.Frame, proxies: Proxies, table: F32, triangles: int) -> None:
        scene = frame.scene
        rows = np.flatnonzero(proxies.forms == COARSE)
        # A power of two, so that a few copies of each mesh serve every view.
        share = 1 << max(triangles // max(len(rows), 1), 256).bit_length() - 1
        survivors = []
        for row in rows:
            which, outcome = proxies.objects[row : row + 1], proxies.outcomes[row]
            mesh = int(scene.mesh_ids[which[0]])
            copy, matrix = self._copy(mesh, share), scene.matrices[which[0]].copy()
            matrix[:, 3] += matrix[:, :3] @ copy.origin
            colors = table[int(proxies.floors[row])].tolist()
            outcomes = np.full(len(copy.sources), outcome)
            if outcome in _DRAWN:
                dropped = np.where(
                    copy.among(self._hidden(frame, which)), fc.Outcome.OCCLUDED, fc.Outcome.OUTSIDE
                )
                outcomes = np.where(copy.among(_ranges_of(frame, which)), outcomes, dropped)
            for each in np.flatnonzero(np.bincount(outcomes)):
                part = copy.positions, copy.triangles.compress(outcomes == each, axis=0), matrix
                self._debug.surface(*part, tuple(colors[each]))
                if each in _DRAWN and len(part[1]) < len(outcomes):
                    survivors.append((part, (*colors[each][:3], _SHOWING_THROUGH)))
        # A level's culled roof would otherwise hide all that was kept under it.
        for part, color in survivors:
            self._debug.surface(*part, color, hidden=True)

    def _copy(self, mesh: int, wanted: int) -> CoarseMesh:
        count = int(self._renderer.scene.mesh_triangles[mesh])
        key = mesh, min(wanted, count)
        if key not in self._copies:
            if len(self._copies) == _KEPT_COPIES:
                del self._copies[next(iter(self._copies))]
            self._copies[key] = coarsen(self._renderer.scene, mesh, wanted)
        return self._copies[key]


def _ranges_of(frame: fc.Frame, objects: I32) -> I32:
    ranges = frame.decisions.ranges
    return ranges[np.isin(ranges[:, fc.Range.OBJECT], objects, kind="sort")]
