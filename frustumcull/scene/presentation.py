"""How a scene is shown unless its author says otherwise: its framing, tour, lens and sky."""

import math
from functools import partial

import numpy as np

from frustumcull.arrays import F64, I32, real_array
from frustumcull.camera.camera import Camera
from frustumcull.camera.path import CameraPath
from frustumcull.errors import InputError
from frustumcull.geometry.bounds import BOX_SIGNS
from frustumcull.locks import Lock
from frustumcull.scene import tour_input
from frustumcull.scene.changes import Change, Derived
from frustumcull.scene.contents import Contents
from frustumcull.scene.material import Sky
from frustumcull.tour import framing
from frustumcull.tour.walk import Walk, find_walk

Box = tuple[F64, F64]

# The default lamp is half as bright this share of the way across the scene.
_EYE_LIGHT_SHARE = 0.08
# An orbit is fitted to the vertices of up to this many objects, and otherwise to their box.
_OUTLINE_OBJECTS = 256


class Presentation:
    """Each default is worked out when it is first needed, and then stays as it is.

    `given_tour`, `given_lens`, `given_speed` and `given_sky` are what the author has set. All but
    the lens also keep their default once it is found. `unit` is the length of one unit in metres,
    if a file declared it.
    """

    def __init__(self, contents: Contents) -> None:
        self._contents, self._lock = contents, Lock()
        self.unit: float | None = None
        self.given_tour: CameraPath | None = None
        self.given_lens: Camera | None = None
        self.given_speed: float | None = None
        self.given_sky: Sky | None = None
        self._lens: Camera | None = None
        self._spare_lens: Camera | None = None
        self._walk: Walk | None = None
        self._searched = False
        self._rough_extent = Derived[Box](contents.changes, Change.MEMBERSHIP)
        self._focus = Derived[Box](contents.changes, Change.MEMBERSHIP)

    def rough_extent(self) -> Box:
        return self._rough_extent.get(lambda: self._box_of(self._contents.shown_triangles()))

    def focus(self) -> Box:
        return self._focus.get(self._find_focus)

    def far_off(self) -> I32:
        """The numbers of the shown objects that lie far outside the bulk of the scene."""
        table = self._contents.table
        far = framing.far_off(table.centers, table.radii, self._contents.shown_triangles())
        return np.flatnonzero(far).astype(np.int32)

    def walk(self) -> Walk | None:
        """The walk through the level, or None if the scene is not walked."""
        with self._lock:
            # An author who gives both the tour and the lens has left nothing for a walk to decide.
            if not self._searched and (self.given_tour is None or self.given_lens is None):
                self._walk = self._find_walk()
            self._searched = True
        return self._walk

    def any_walk(self) -> Walk | None:
        """The walk that the level has, even if another tour was chosen. This may search again."""
        return self._walk or self._find_walk()

    def tour(self, animated: bool) -> CameraPath:
        if self.given_tour is None:
            self.given_tour = self._path(self.walk(), animated)
        return self.given_tour

    def lens(self) -> Camera:
        if self.given_lens is not None:
            return self.given_lens
        if self._lens is None:
            walk = self.walk()
            self._lens = framing.lens_for(*self.rough_extent(), walk.eye_height if walk else None)
        return self._lens

    def spare_lens(self) -> Camera:
        """The lens for a view with nothing in it. Finding it visits every object, so it is kept."""
        if self._spare_lens is None:
            self._spare_lens = framing.lens_for(*self.rough_extent())
        return self._spare_lens

    def speed(self) -> float:
        if self.given_speed is None:
            far, walk = self.lens().far, self.walk()
            eye_height = walk.eye_height if walk else None
            self.given_speed = framing.speed_for(*self.focus(), far, eye_height)
        return self.given_speed

    def sky(self) -> Sky:
        if self.given_sky is None:
            across = max(math.dist(*self.focus()), 1e-20)
            self.given_sky = Sky(eye_light=_EYE_LIGHT_SHARE * across)
        return self.given_sky

    def make_tour(
        self, kind: str, eye_height: float | None, name: str, animated: bool
    ) -> CameraPath:
        """See `Scene.make_tour`."""
        if kind not in ("walk", "orbit"):
            raise InputError(f'the tour must be "walk" or "orbit", not {kind!r}')
        if eye_height is not None:
            eye_height = float(real_array(eye_height, "eye_height", ()))
            if eye_height <= 0:
                raise InputError(f"eye_height must be above 0, not {eye_height:g}")
            if kind != "walk":
                raise InputError("eye_height is for a walk, and an orbit has none")
        walk = self._find_walk(insist=True, eye_height=eye_height) if kind == "walk" else None
        if kind == "walk" and walk is None:
            at = f" at an eye height of {eye_height:g}" if eye_height else ""
            raise InputError(
                f"there is nowhere to stand in {name}: it has no floor with room to walk on"
                f"{at}. Orbit it instead, or check which axis is up"
            )
        self._walk, self._searched, self._lens, self.given_speed = walk, True, None, None
        self.given_tour = self._path(walk, animated)
        return self.given_tour

    def _find_walk(self, *, insist: bool = False, eye_height: float | None = None) -> Walk | None:
        contents, kept = self._contents, self._contents.table.shown.copy()
        kept[self.far_off()] = False
        numbers = np.flatnonzero(kept).astype(np.int32)
        return find_walk(
            int(contents.shown_triangles()[kept].sum()),
            partial(tour_input.sample, contents, numbers),
            partial(tour_input.gather, contents, numbers),
            unit=self.unit,
            insist=insist,
            eye_height=eye_height,
        )

    def _path(self, walk: Walk | None, animated: bool) -> CameraPath:
        """The walk's path, or else an orbit. That keeps the vertices in `focus` in view, or its
        corners if the objects are many or may move."""
        if walk is not None:
            return walk.path
        contents, (low, high) = self._contents, self.focus()
        solid = np.flatnonzero(contents.shown_triangles()).astype(np.int32)
        if len(solid) <= _OUTLINE_OBJECTS and not animated:
            lows, highs = contents.boxes(solid)
            if len(inside := solid[((lows >= low) & (highs <= high)).all(axis=1)]):
                return framing.orbit(tour_input.outline(contents, inside))
        return framing.orbit(np.where(BOX_SIGNS > 0, high, low))

    def _find_focus(self) -> Box:
        contents, far = self._contents, self.far_off()
        triangles, table = contents.shown_triangles(), contents.table
        triangles[far] = 0
        found = framing.foreground(table.centers, table.radii, triangles, contents.boxes)
        return found or (self._box_of(triangles) if len(far) else self.rough_extent())

    def _box_of(self, triangles: np.ndarray) -> Box:
        """The box around the objects that have any of those (N,) `triangles`."""
        if not triangles.any():
            return np.full(3, -1.0), np.full(3, 1.0)
        low, high = self._contents.boxes(np.flatnonzero(triangles).astype(np.int32))
        return low.min(axis=0), high.max(axis=0)
