"""What is drawn over either view: the frustum, the guides, and the picked object."""

from typing import NamedTuple

import numpy as np

import frustumcull as fc
from frustumcull.measure.apparent import apparent_radii
from frustumcull.measure.explain import ObjectReport
from frustumcull.measure.triangles import corners_of, divide, numbers_in

from ...ui import palette, shapes
from ...ui.arrays import F64, I32, Mask
from ...ui.debug_draw import DebugDraw
from ...ui.palette import linear
from ..picked import Selection
from ..state import Guide, ViewerState
from .framing import filled_depth, screen_axes
from .proxies import Proxies
from .proxy_pass import verdict_colors
from .rooms import Room

# How many of each guide are drawn: the most prominent, or for nodes, the nearest.
_MOST_BOUNDS, _MOST_NODES = 300, 500
# A sphere with a radius of less than this share of the picture's height is ringed.
_TINY = 0.015
# A part is tinted up to this many triangles in view.
_MOST_TINTED = 100_000
_EDGE = (0.92, 0.96, 1.0)


class Label(NamedTuple):
    """Text for the HUD to write at a world-space point. With `ring`, the point is circled."""

    point: F64
    text: str
    color: palette.Color
    ring: bool = False


class Annotations:
    """Draws with `debug`, which must be `on` the same `view`, and collects `labels` to go along.

    Over a `bright` picture, the lines that matter most get a dark border. Given a `room`, the
    frustum is drawn as far as that reaches, and on its floor.
    """

    def __init__(
        self,
        debug: DebugDraw,
        frame: fc.Frame,
        view: fc.View,
        *,
        bright: bool = False,
        room: Room | None = None,
    ) -> None:
        self._scene, self._debug, self._frame, self._view = frame.scene, debug, frame, view
        self._corners = frame.camera.corners(frame.view.aspect)
        self._bright, self._indoors = bright, room is not None
        self._depth = filled_depth(frame.scene, frame.camera)
        self._ground = frame.scene.ground
        if room is not None:
            reach = max(room.reach, 1.2 * frame.camera.near)
            self._depth, self._ground = min(reach, frame.camera.far), room.floor
        # Lines are finer in a small picture.
        self._weight = min(0.5 + view.size[1] / debug.scale / 1200, 1.0)
        self.labels: list[Label] = []

    def frustum(self) -> None:
        """The culling camera's volume, faint past the scene, and where it meets the ground."""
        debug, corners, ground = self._debug, self._corners, self._ground
        camera, depth = self._frame.camera, self._depth
        filled, share = corners.copy(), (depth - camera.near) / (camera.far - camera.near)
        filled[4:] = corners[:4] + (corners[4:] - corners[:4]) * share
        debug.translucent(
            shapes.fan(filled[shapes.FACES]),
            linear(palette.ACCENT, 0.045 if self._indoors else 0.022),
        )
        if ground is not None:
            section = shapes.ground_section(corners, ground)
            self._stroke(shapes.rim(section), linear(palette.ACCENT), 2, hidden=0.6)
        edges = shapes.frustum_edges(filled)
        if depth < camera.far:
            debug.lines(shapes.frustum_edges(corners), linear(_EDGE, 0.12), self._weight)
            edges = edges[: shapes.FIRST_FAR_EDGE]
        self._stroke(edges, linear(_EDGE, 0.8), 1.3, hidden=0.25 if self._indoors else 0.1)
        if self._frame.camera.ortho_height is None:
            eye = self._frame.view.eye
            rays = np.array([(eye, corner) for corner in corners[:4]])
            debug.lines(rays, linear(_EDGE, 0.35), 1, hidden=0.3)
            debug.dots(eye[None], linear(_EDGE), 6, through=True)

    def guides(self, state: ViewerState, proxies: Proxies, among: Mask) -> None:
        """Those that `state` asks for. Bounds go round the proxies `among`."""
        scene, debug = self._scene, self._debug
        rows = np.flatnonzero(among)[:_MOST_BOUNDS]
        objects, colors = proxies.objects[rows], verdict_colors()[0, proxies.marks[rows]]
        if Guide.SPHERES in state.guides:
            sides = 64 if len(rows) < _MOST_BOUNDS // 4 else 32
            spheres = scene.centers[objects], scene.radii[objects]
            outlines = shapes.silhouettes(*spheres, self._view.eye, sides)
            debug.lines(outlines, colors.repeat(sides, axis=0), 1.3)
        if Guide.BOXES in state.guides:
            debug.lines(
                shapes.box_edges(scene.contents.box_corners(objects)),
                colors.repeat(12, axis=0),
                1.3,
            )
        if Guide.HIERARCHY in state.guides:
            self._hierarchy(min(state.hierarchy_level, scene.contents.culler.depth - 1))
        if Guide.NORMALS in state.guides:
            self._normals()
        if Guide.CASCADES in state.guides:
            self._cascades()

    def dropped(self, proxies: Proxies) -> None:
        """Outlines where the most prominent culled objects would have been."""
        rows = np.flatnonzero(~proxies.drawn & ~proxies.floors)[:_MOST_BOUNDS]
        edges = shapes.box_edges(self._scene.contents.box_corners(proxies.objects[rows]))
        colors = verdict_colors()[0, proxies.marks[rows]]
        colors[:, 3] = 0.75 * (1 - np.arange(len(rows)) / _MOST_BOUNDS) + 0.1
        self._debug.lines(edges, colors.repeat(12, axis=0))

    def picked(self, selection: Selection, *, with_plane: bool) -> None:
        """The piece of a level that was picked, or an object's bounds."""
        report, color = selection.report, linear(palette.PICKED)
        if report.surface is None or not selection.piece:
            self._bounds(report, with_plane=with_plane)
            return
        surface = report.surface
        self._tint(report.index, selection.ranges)
        edges = shapes.rim(surface.cluster_corners)
        self._debug.lines(edges, color, 1.2 * self._weight, hidden=0.25)
        self._debug.translucent(surface.corners[None], linear(palette.PICKED, 0.7))
        self._stroke(shapes.rim(surface.corners), color, 2, hidden=0.7)
        self.labels.append(Label(surface.corners.mean(axis=0), selection.name, palette.PICKED))

    def _tint(self, index: int, ranges: I32) -> None:
        in_view = divide(ranges, self._scene.draw_ranges([index], self._view.frustum))[0]
        corners = corners_of(self._scene, index, numbers_in(in_view)[:_MOST_TINTED])
        self._debug.translucent(corners, linear(palette.PICKED, 0.35))

    def _bounds(self, report: ObjectReport, *, with_plane: bool) -> None:
        """Its sphere, its box if that decided, and the plane that culled it."""
        debug, color = self._debug, linear(palette.PICKED)
        center, radius = report.center[None], np.array([report.radius])
        self._stroke(shapes.silhouettes(center, radius, self._view.eye, 64), color, 2, hidden=0.7)
        equator = shapes.circles(center, radius, np.array([(0.0, 1.0, 0.0)]), 64)
        debug.lines(equator, color, 1, hidden=0.2)
        if report.bound is not fc.Bound.SPHERE:
            debug.lines(shapes.box_edges(report.box_corners[None]), color, 1.2, hidden=0.35)
        pixels = apparent_radii(self._scene, self._view, [report.index])
        tiny = pixels[0] < _TINY * self._view.size[1]
        top = report.center + screen_axes(self._view)[1] * report.radius * (not tiny)
        self.labels.append(Label(top, report.name, palette.PICKED, ring=tiny))
        if with_plane and report.plane is not None:
            self._failed_plane(report, fc.PLANE_NAMES.index(report.plane))

    def _stroke(self, segments: F64, color: palette.Rgba, width: float, *, hidden: float) -> None:
        width *= self._weight
        if self._bright:
            width += 0.7
            self._debug.lines(segments, linear(palette.PANEL, 0.8), width + 2.4, hidden=hidden)
        self._debug.lines(segments, color, width, hidden=hidden)

    def _failed_plane(self, report: ObjectReport, number: int) -> None:
        debug, face = self._debug, self._corners[shapes.FACES[number]]
        length = np.linalg.norm(report.planes[number, :3])
        normal = report.planes[number, :3] / length
        foot = report.center - normal * report.distances[number] / length
        # The plane runs on past its face, so a patch of it is shown beside the object too.
        patch = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) @ shapes.square(normal)
        both = np.stack([face, foot + patch * 1.3 * report.radius])
        debug.translucent(shapes.fan(both), linear(palette.PICKED, 0.2))
        debug.lines(shapes.rim(both), linear(palette.PICKED), 1.8, hidden=0.3)
        debug.lines(np.array([(report.center, foot)]), linear(palette.PICKED), 2, hidden=1)
        self.labels.append(Label(self._on_face(number), f"{report.plane} plane", palette.PICKED))

    def _hierarchy(self, level: int) -> None:
        """Nodes are coloured by where their boxes lie, which is how the walk treats them."""
        view, levels = self._view, []

        def enter(mins: F64, maxs: F64) -> Mask:
            gaps = np.linalg.norm(view.eye.clip(mins, maxs) - view.eye, axis=1)
            nearest = np.zeros(len(mins), np.bool_)
            nearest[np.argsort(gaps)[:_MOST_NODES]] = True
            levels.append((mins[nearest], maxs[nearest]))
            return nearest & (len(levels) <= level)

        self._scene.contents.culler.descend(enter, view.frustum)
        if level < len(levels):
            colors = verdict_colors()[
                0, self._frame.view.padded_frustum.classify_boxes(*levels[level])
            ]
            edges = shapes.box_edges(shapes.aligned_corners(*levels[level]))
            self._debug.lines(edges, colors.repeat(12, axis=0), 1.3, hidden=0.12)

    def _cascades(self) -> None:
        """Each one's volume, and more boldly, where that meets the ground."""
        casters = self._frame.casters
        for number, cascade in enumerate(casters.cascades if casters else ()):
            color, corners = palette.CASCADES[number], cascade.corners
            self._debug.lines(shapes.frustum_edges(corners), linear(color, 0.55), 1, hidden=0.1)
            rim = (
                corners[:4]
                if self._ground is None
                else shapes.ground_section(corners, self._ground)
            )
            if len(rim):
                self._stroke(shapes.rim(rim), linear(color), 2, hidden=0.6)
                farthest = rim[(rim @ self._frame.view.forward).argmax()]
                self.labels.append(Label(farthest, f"cascade {number}", color))

    def _normals(self) -> None:
        normals = (self._frame.decisions.fault or self._frame.view.frustum).planes[:, :3]
        normals = normals / np.linalg.norm(normals, axis=1, keepdims=True)
        tails = np.array([self._on_face(number) for number in range(6)])
        length = 0.6 * self._frame.camera.half_height(self._face_depth())
        arrows = shapes.arrows(tails, normals, length)
        self._stroke(arrows, linear(palette.TEXT), 2, hidden=0.7)
        taken = {label.text for label in self.labels}
        for tail, name in zip(tails, fc.PLANE_NAMES, strict=True):
            if f"{name} plane" not in taken:
                self.labels.append(Label(tail, name, palette.TEXT))

    def _face_depth(self) -> float:
        """How far along the side faces their labels and arrows go."""
        camera = self._frame.camera
        return (camera.near + self._depth) / 2

    def _on_face(self, number: int) -> F64:
        camera, face = self._frame.camera, self._corners[shapes.FACES[number]]
        if number < 2:
            return np.asarray(face.mean(axis=0))
        share = (self._face_depth() - camera.near) / (camera.far - camera.near)
        return np.asarray(face[:2].mean(axis=0) * (1 - share) + face[2:].mean(axis=0) * share)
