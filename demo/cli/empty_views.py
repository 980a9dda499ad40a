"""The warning for a command whose views show almost nothing, and whose result means little."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

import frustumcull as fc

from .terminal import warn

# A view is almost empty if objects cover less than this fraction of it: 43 by 43 pixels at 720p.
_LEAST_COVERAGE = 0.002
# A tour is checked at up to this many times, in pictures of at most this many pixels a side.
_TOUR_VIEWS, _SIDE = 9, 256


def warn_if_empty(frames: Iterable[fc.Frame]) -> None:
    """Warn if every frame is almost empty. Each must be the last that its viewport has drawn."""
    warn_of_coverage(any(map(_shows_something, frames)))


def warn_of_coverage(most: float) -> None:
    """Warn if the `most` that objects cover of any picture, as a fraction, is almost nothing."""
    if most < _LEAST_COVERAGE:
        warn(
            f"the camera sees almost nothing: objects cover under {_LEAST_COVERAGE:.1%} of the "
            "picture. frustumcull info says where the scene is, and --eye and --target aim at it"
        )


def warn_if_tour_is_empty(
    renderer: fc.Renderer, size: tuple[int, int], times: list[float] | None = None
) -> None:
    """The same for some of those times along the tour, or for all of it. This changes the scene's
    time. It usually draws one small frame, since it stops at the first that shows something."""
    scene, shrink = renderer.scene, min(_SIDE / max(size), 1)
    width, height = (max(1, round(side * shrink)) for side in size)
    times = times or scene.tour.sample_times(_TOUR_VIEWS)
    with renderer.viewport(antialias=False) as viewport:
        viewport.shadows = False

        def frame_at(moment: float) -> fc.Frame:
            scene.set_time(moment)
            return viewport.draw(scene.camera_at(moment, size[0] / size[1]), (width, height))

        warn_if_empty(map(frame_at, times[:: len(times) // (_TOUR_VIEWS + 1) + 1]))


def _shows_something(frame: fc.Frame) -> bool:
    # The depth buffer nearly always settles it. Blended surfaces need a pass of their own.
    depth = frame.pixels.stored_depth()
    return bool(
        np.mean(depth < depth.max()) >= _LEAST_COVERAGE
        or np.mean(frame.pixels.objects(blended=True) >= 0) >= _LEAST_COVERAGE
    )
