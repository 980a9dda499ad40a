"""The cameras that an audit measures: an even survey, and then a search for the costliest."""

import math
from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64
from frustumcull.camera.camera import Camera
from frustumcull.scene.scene import Scene

# A walked level gets this many views for each square eye height of floor, within these limits.
_DENSITY, FEWEST_VIEWS, MOST_VIEWS = 2.5, 1000, 8000
# The headings at each surveyed place. Four cover the horizon with the walk's lens.
_HEADINGS = 4
# The survey looks up and down by this much at most, and the search by this much.
_SURVEY_PITCH, _STEEPEST = math.radians(15), math.radians(89)
# A camera that circles a model stays above it, up to this angle.
_HIGHEST_ORBIT = math.radians(70)
# A search step turns by about one of these angles, and moves to one of this many nearest places.
_TURNS, _NEIGHBOURS = np.radians([3, 10, 40]), (1, 9, 40)
# The search may stand at this many points of a tour.
_TOUR_PLACES = 2048
# Multiples of these, modulo 1, are evenly spread over a grid (M. Roberts's R2 sequence) or a line.
_R2, _GOLDEN = np.array([0.7548776662466927, 0.5698402909980532]), 0.6180339887498949


class Pose(NamedTuple):
    """A camera at one of the places. The angles are in radians, and None is the tour's own view."""

    place: int
    angles: tuple[float, float] | None = None  # the heading about the vertical, and the pitch


class Viewpoints:
    """The places that a camera can be: where one can stand, or else points of the scene's tour.

    `kind` is "floor" for the first, "tour" for the second, and "path" if only the tour's own views
    are wanted. Each place has one of `eyes`, and one of `moments` for the scene's animation.
    """

    def __init__(self, scene: Scene, *, only_tour: bool) -> None:
        self._scene, tour, walk = scene, scene.tour, scene.presentation.walk()
        only_tour |= tour.start == tour.end or (walk is not None and tour is not walk.path)
        self._walk = None if only_tour else walk
        self.kind = "path" if only_tour else "floor" if walk else "tour"
        self._place_on_tour([])
        if self._walk:
            self.eyes, self._cells = self._walk.places.eyes, _cells(*self._walk.places)
            self.moments = tour.start + (tour.end - tour.start) * (self._cells @ _R2[::-1] % 1)

    @property
    def views_for_area(self) -> int | None:
        """The views that the floor's area calls for, with no upper limit, if there is a floor."""
        if self._walk is None:
            return None
        area = len(self.eyes) * (self._walk.places.spacing / self._walk.eye_height) ** 2
        return max(round(_DENSITY * area), FEWEST_VIEWS)

    def survey(self, count: int) -> list[Pose]:
        """That many poses, spread evenly. Poses from an earlier call are no longer valid."""
        if self._walk:
            return self._over_floor(count, self._walk.eye_height)
        tour = self._scene.tour
        more = tour.sample_times(_TOUR_PLACES) if self.kind == "tour" else []
        self._place_on_tour([*tour.sample_times(count), *more])
        # Every second view is turned away from the tour's own direction.
        turned = range(1, count, 2) if self.kind == "tour" else ()
        angles = {n: (math.tau * (n // 2 * _GOLDEN % 1), self._pitch(n, n)) for n in turned}
        return [Pose(n, angles.get(n)) for n in range(count)]

    def near(self, pose: Pose, rng: np.random.Generator) -> Pose:
        """A random pose that is a small step or turn away."""
        x, y, z = self.camera(pose).forward.tolist()
        heading, pitch = (math.atan2(z, x), math.asin(y)) + rng.choice(_TURNS) * rng.normal(size=2)
        distances = np.linalg.norm(self.eyes - self.eyes[pose.place], axis=1)
        place = int(rng.choice(np.argsort(distances, kind="stable")[: rng.choice(_NEIGHBOURS)]))
        low, high = (-_HIGHEST_ORBIT, 0) if self._circles(place) else (-_STEEPEST, _STEEPEST)
        return Pose(place, (float(heading), min(max(float(pitch), low), high)))

    def camera(self, pose: Pose) -> Camera:
        eye, lens = self.eyes[pose.place], self._scene.lens
        if pose.angles is None:
            return lens.moved(eye, self._targets[pose.place])
        heading, pitch = pose.angles
        level = math.cos(pitch)
        forward = np.array([math.cos(heading) * level, math.sin(pitch), math.sin(heading) * level])
        if self._walk:
            return lens.moved(eye, eye + 2 * self._walk.eye_height * forward)
        target = self._targets[pose.place]
        step = math.dist(eye, target) * forward
        if self._circles(pose.place):
            return lens.moved(target - step, target)
        return lens.moved(eye, eye + step)

    def _place_on_tour(self, moments: list[float]) -> None:
        keys = np.array([self._scene.tour.at(moment) for moment in moments]).reshape(-1, 2, 3)
        self.moments, self.eyes, self._targets = np.array(moments), keys[:, 0], keys[:, 1]
        low, high = self._scene.focus
        self._outside = np.asarray(((self.eyes < low) | (self.eyes > high))[:, ::2].any(axis=1))

    def _circles(self, place: int) -> bool:
        """Whether the eye is outside the scene. It then goes round its target, since turning on
        the spot would show nothing."""
        return self.kind == "tour" and bool(self._outside[place])

    def _pitch(self, place: int, seed: float) -> float:
        share = seed * _R2[0] % 1
        return float(
            -_HIGHEST_ORBIT * share if self._circles(place) else _SURVEY_PITCH * (2 * share - 1)
        )

    def _over_floor(self, count: int, eye_height: float) -> list[Pose]:
        """A place's rank and angles come from its position alone. So after an edit to the level,
        nearly all the views are the same, and the mean cost can be compared."""
        heights = np.round(self.eyes[:, 1] / eye_height)
        ranks = (self._cells @ _R2 + _GOLDEN * heights) % 1
        order, poses = np.argsort(ranks, kind="stable").tolist(), []
        for number in range(count):
            visit, side = divmod(number, _HEADINGS)
            lap, place = visit // len(order), order[visit % len(order)]
            seed = float(self._cells[place] @ (31, 17) + heights[place]) + lap
            heading = math.tau * (side + seed * _GOLDEN % 1) / _HEADINGS
            poses.append(Pose(place, (heading, self._pitch(place, _HEADINGS * seed + side))))
        return poses


def _cells(eyes: F64, spacing: float) -> F64:
    """(N, 2): each eye's column and row on its grid, counted from the world's origin."""
    steps = eyes[:, ::2] / spacing
    return np.asarray(np.round(steps - steps[0] % 1))
