"""What is drawn over either view: the frustum, the guides, and the picked object."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, Mask
from frustumcull.culling.frustum import PLANE_NAMES
from frustumcull.culling.objects import Bound
from frustumcull.measure.explain import ObjectReport
from frustumcull.measure.sabotage import sphere_test
from frustumcull.render.frame import Frame
from frustumcull.render.renderer import Paint, Renderer
from frustumcull.render.view import View

from .. import palette
from ..state import Guide, State
from . import figures
from .cast import verdict_paints
from .framing import filled_depth
from .ink import Ink, paint
from .survey import Survey, apparent_radii

# How many of each guide are drawn: the most prominent, or for nodes, the nearest.
_MOST_BOUNDS, _MOST_NODES = 300, 500
# A sphere with a radius of less than this share of the picture's height is ringed.
_TINY = 0.015
_EDGE = (0.92, 0.96, 1.0)


class Label(NamedTuple):
    """Text for the HUD to write at a world-space point. With `ring`, the point is circled."""

    point: F64
    text: str
    color: palette.Color
    ring: bool = False


class Marks:
    """Draws with `ink`, which must be `on` the same `view`, and collects `labels` to go along.

    Over a `bright` picture, the lines that matter most get a dark border.
    """

    def __init__(
        self, renderer: Renderer, ink: Ink, frame: Frame, view: View, *, bright: bool = False
    ) -> None:
        self._renderer, self._ink, self._frame, self._view = renderer, ink, frame, view
        self._corners = frame.camera.corners(frame.view.aspect)
        self._bright = bright
        # Lines are finer in a small picture.
        self._weight = min(0.5 + view.size[1] / ink.scale / 1200, 1.0)
        self.labels: list[Label] = []

    def frustum(self) -> None:
        """The culling camera's volume, faint past the scene, and where it meets the ground."""
        ink, corners, ground = self._ink, self._corners, self._renderer.scene.ground
        camera = self._frame.camera
        depth = filled_depth(self._renderer.scene, camera)
        filled = replace(camera, far=depth).corners(self._frame.view.aspect)
        ink.veil(figures.fan(filled[figures.FACES]), paint(palette.ACCENT, 0.022))
        if ground is not None:
            cut = figures.ground_cut(corners, ground)
            self._stroke(figures.rim(cut), paint(palette.ACCENT), 2, hidden=0.6)
        edges = figures.frustum_edges(filled)
        if depth < camera.far:
            ink.lines(figures.frustum_edges(corners), paint(_EDGE, 0.12), self._weight)
            edges = np.delete(edges, figures.FAR_EDGES, axis=0)
        self._stroke(edges, paint(_EDGE, 0.8), 1.3, hidden=0.1)
        if self._frame.camera.ortho_height is None:
            eye = self._frame.view.eye
            rays = np.stack(np.broadcast_arrays(eye, corners[:4]), axis=1)
            ink.lines(rays, paint(_EDGE, 0.35), 1, hidden=0.3)
            ink.dots(eye[None], paint(_EDGE), 6, through=True)

    def guides(self, state: State, survey: Survey, among: Mask) -> None:
        """Those that `state` asks for. Bounds go round the survey's objects `among`."""
        scene, ink = self._renderer.scene, self._ink
        rows = np.flatnonzero(among)[:_MOST_BOUNDS]
        objects, paints = survey.objects[rows], verdict_paints()[0, survey.outcomes[rows]]
        if Guide.SPHERES in state.guides:
            sides = 64 if len(rows) < _MOST_BOUNDS // 4 else 32
            spheres = scene.centers[objects], scene.radii[objects]
            outlines = figures.silhouettes(*spheres, self._view.eye, sides)
            ink.lines(outlines, paints.repeat(sides, axis=0), 1.3)
        if Guide.BOXES in state.guides:
            ink.lines(figures.box_edges(scene.box_corners(objects)), paints.repeat(12, axis=0), 1.3)
        if Guide.HIERARCHY in state.guides:
            self._hierarchy(min(state.hierarchy_level, scene.culler.depth - 1))
        if Guide.NORMALS in state.guides:
            self._normals()

    def dropped(self, survey: Survey) -> None:
        """Outlines where the most prominent culled objects would have been."""
        rows = np.flatnonzero(~survey.drawn & ~survey.floors)[:_MOST_BOUNDS]
        edges = figures.box_edges(self._renderer.scene.box_corners(survey.objects[rows]))
        paints = verdict_paints()[0, survey.outcomes[rows]]
        paints[:, 3] = 0.75 * (1 - np.arange(len(rows)) / _MOST_BOUNDS) + 0.1
        self._ink.lines(edges, paints.repeat(12, axis=0))

    def picked(self, report: ObjectReport, *, with_plane: bool) -> None:
        """Its sphere, its box if that decided, and the plane that culled it."""
        ink, color = self._ink, paint(palette.PICKED)
        center, radius = report.center[None], np.array([report.radius])
        self._stroke(figures.silhouettes(center, radius, self._view.eye, 64), color, 2, hidden=0.7)
        equator = figures.circles(center, radius, np.array([(0.0, 1.0, 0.0)]), 64)
        ink.lines(equator, color, 1, hidden=0.2)
        if report.bound is not Bound.SPHERE:
            ink.lines(figures.box_edges(report.box_corners[None]), color, 1.2, hidden=0.35)
        pixels = apparent_radii(
            self._renderer.scene, self._view, np.array([report.index], np.int32)
        )
        tiny = pixels[0] < _TINY * self._view.size[1]
        top = report.center + self._view.camera.rotation[1, :3] * report.radius * (not tiny)
        self.labels.append(Label(top, report.name, palette.PICKED, ring=tiny))
        if with_plane and report.plane is not None:
            self._failed_plane(report, PLANE_NAMES.index(report.plane))

    def _stroke(self, segments: F64, color: Paint, width: float, *, hidden: float) -> None:
        width *= self._weight
        if self._bright:
            width += 0.7
            self._ink.lines(segments, paint(palette.PANEL, 0.8), width + 2.4, hidden=hidden)
        self._ink.lines(segments, color, width, hidden=hidden)

    def _failed_plane(self, report: ObjectReport, number: int) -> None:
        ink, face = self._ink, self._corners[figures.FACES[number]]
        length = np.linalg.norm(report.planes[number, :3])
        normal = report.planes[number, :3] / length
        foot = report.center - normal * report.distances[number] / length
        # The plane runs on past its face, so a patch of it is shown beside the object too.
        patch = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) @ figures.square(normal)
        both = np.stack([face, foot + patch * 1.3 * report.radius])
        ink.veil(figures.fan(both), paint(palette.PICKED, 0.2))
        ink.lines(figures.rim(both), paint(palette.PICKED), 1.8, hidden=0.3)
        ink.lines(np.array([(report.center, foot)]), paint(palette.PICKED), 2, hidden=1)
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

        self._renderer.scene.culler.descend(enter, view.frustum)
        if level < len(levels):
            paints = verdict_paints()[0, self._frame.frustum.classify_boxes(*levels[level])]
            edges = figures.box_edges(figures.aligned_corners(*levels[level]))
            self._ink.lines(edges, paints.repeat(12, axis=0), 1.3, hidden=0.12)

    def _normals(self) -> None:
        normals = sphere_test(self._renderer, self._frame).planes[:, :3]
        normals = normals / np.linalg.norm(normals, axis=1, keepdims=True)
        tails = np.array([self._on_face(number) for number in range(6)])
        length = 0.6 * self._frame.camera.half_height(self._face_depth())
        arrows = figures.arrows(tails, normals, length)
        self._stroke(arrows, paint(palette.TEXT), 2, hidden=0.7)
        taken = {label.text for label in self.labels}
        for tail, name in zip(tails, PLANE_NAMES, strict=True):
            if f"{name} plane" not in taken:
                self.labels.append(Label(tail, name, palette.TEXT))

    def _face_depth(self) -> float:
        """How far along the side faces their marks go."""
        camera = self._frame.camera
        return (camera.near + filled_depth(self._renderer.scene, camera)) / 2

    def _on_face(self, number: int) -> F64:
        camera, face = self._frame.camera, self._corners[figures.FACES[number]]
        if number < 2:
            return np.asarray(face.mean(axis=0))
        share = (self._face_depth() - camera.near) / (camera.far - camera.near)
        return np.asarray(face[:2].mean(axis=0) * (1 - share) + face[2:].mean(axis=0) * share)
