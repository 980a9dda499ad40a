"""Checking that a mode draws the same picture as `off`: depth, colour and object identity."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from frustumcull.arrays import F32, I32, U8, Mask
from frustumcull.camera.camera import Camera
from frustumcull.camera.view import Size, View
from frustumcull.errors import InputError
from frustumcull.geometry.ranges import RANGE_COUNT, RANGE_OBJECT
from frustumcull.measure.bound import BoundCheck
from frustumcull.measure.drawable import check_drawable
from frustumcull.measure.shadows import lost_casters
from frustumcull.render.frame import Frame
from frustumcull.render.pixels import NOTHING
from frustumcull.render.viewport import Viewport
from frustumcull.visibility.modes import DEFAULT_MODE, mode_named

# The colour tolerance for blending, in 8-bit steps. A driver may round after every blend, or only
# when it stores a tile.
_BLEND_ROUNDING = 2


class Capture:
    """A frame's pixels, read back. It can be compared only until its viewport draws again."""

    def __init__(self, frame: Frame) -> None:
        self.frame, pixels = frame, frame.pixels
        self.color, self.depth, self.objects = (
            pixels.color(),
            pixels.stored_depth(),
            pixels.objects(),
        )

    @cached_property
    def fragments(self) -> tuple[F32, F32]:
        return self.frame.pixels.fragments()


@dataclass(frozen=True, eq=False)
class Comparison:
    """One frame against the same frame unculled. The masks are (height, width)."""

    frame: Frame
    unculled: U8
    culled: U8
    wrong: Mask
    tied: Mask
    missing: I32  # the objects that should have shown in a wrong pixel, or shaded it

    @cached_property
    def wrong_pixels(self) -> int:
        return int(np.count_nonzero(self.wrong))

    @property
    def tied_pixels(self) -> int:
        return int(np.count_nonzero(self.tied))


def compare(reference: Capture, capture: Capture) -> Comparison:
    """Classify the pixels that differ as tied or wrong.

    A pixel is tied only if both frames drew the same opaque fragments at its depth, and the same
    blended fragments in front. The difference can then come only from z-fighting between opaque
    fragments, or from how the driver rounded the blend.
    """
    moved = capture.depth != reference.depth
    replaced = capture.objects != reference.objects
    channels = capture.color != reference.color
    differs = moved | replaced | channels[..., 0] | channels[..., 1] | channels[..., 2]
    tied, missing = np.zeros_like(differs), np.empty(0, np.int32)
    if differs.any():
        same_opaque, same_blended = (
            (ours == theirs).all(axis=2)
            for ours, theirs in zip(capture.fragments, reference.fragments, strict=True)
        )
        z_fighting = reference.fragments[0][..., 0] >= 2
        apart = np.abs(capture.color.astype(np.int16) - reference.color).max(axis=2)
        rounded = ~replaced & (apart <= _BLEND_ROUNDING)
        tied = differs & ~moved & same_opaque & same_blended & (z_fighting | rounded)
        lost = np.setdiff1d(reference.objects[moved | (replaced & ~same_opaque)], [NOTHING])
        suspects = _not_all_drawn(reference.frame.pixels.blended_ranges, capture.frame)
        blended = reference.frame.pixels.showing_through(suspects, differs & ~same_blended)
        pictures, relit = (reference.color, capture.color), differs & ~(tied | moved | replaced)
        casters = lost_casters(reference.frame, capture.frame, pictures, relit)
        missing = np.unique(np.concatenate([lost, blended, casters])).astype(np.int32)
    return Comparison(capture.frame, reference.color, capture.color, differs & ~tied, tied, missing)


def _not_all_drawn(blended: I32, frame: Frame) -> I32:
    """Those of the scene's `blended` ranges whose objects lost blended triangles in `frame`."""
    has, got = (
        np.bincount(ranges[:, RANGE_OBJECT], ranges[:, RANGE_COUNT], len(frame.scene.mesh_ids))
        for ranges in (blended, frame.pixels.blended_ranges)
    )
    return blended[(got < has)[blended[:, RANGE_OBJECT]]]


def check_view(
    viewport: Viewport,
    camera: Camera | View,
    size: Size | None,
    modes: Iterable[str],
    *,
    settling: bool = False,
    unculled: Viewport | None = None,
) -> Iterator[tuple[str, Comparison]]:
    """Draw one view in each mode, and yield its comparison with `off` while it is on the canvas.

    With `settling`, the view is drawn repeatedly until the mode has settled, which is when
    occlusion culling drops the most, and the worst of those frames is reported. `unculled` is a
    second viewport to draw `off` in, for a caller that checks many views.
    """
    with ExitStack() as stack:
        unculled = unculled or stack.enter_context(viewport.viewport())
        unculled.detail = viewport.detail
        unculled.shadows = viewport.shadows
        reference = Capture(unculled.draw(camera, size, mode="off"))
        for mode in modes:
            frames = range(1 + settling * mode_named(mode).settling)
            draws = (viewport.draw(reference.frame.view, mode=mode) for _ in frames)
            comparisons = [compare(reference, Capture(frame)) for frame in draws]
            yield (
                mode,
                replace(
                    max(comparisons, key=lambda each: each.wrong_pixels),
                    frame=comparisons[-1].frame,
                ),
            )


@dataclass
class ModeResult:
    """One mode's results over many frames."""

    frames: int = 0
    wrong_pixels: int = 0
    tied_pixels: int = 0
    missing: set[int] = field(default_factory=set)


@dataclass
class Verification:
    """The result of `verify`. `worst` is the comparison with the most wrong pixels, drawn at
    `worst_time`. With detail on, `bound` compares the picture with LODs against the exact one."""

    names: Callable[[int], str]
    modes: dict[str, ModeResult]
    worst: Comparison | None = None
    worst_time: float = 0.0
    bound: BoundCheck | None = None
    # Names are recorded immediately, since the scene's animation may remove an object later.
    _named: dict[int, str] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        return self.culling_ok and not (self.bound and self.bound.beyond)

    @property
    def culling_ok(self) -> bool:
        return not any(tally.wrong_pixels for tally in self.modes.values())

    def add(self, time: float, comparisons: dict[str, Comparison]) -> None:
        for mode, comparison in comparisons.items():
            tally = self.modes[mode]
            tally.frames += 1
            tally.wrong_pixels += comparison.wrong_pixels
            tally.tied_pixels += comparison.tied_pixels
            tally.missing.update(comparison.missing.tolist())
            self._named |= {index: self.names(index) for index in comparison.missing.tolist()}
            if self.worst is None or comparison.wrong_pixels > self.worst.wrong_pixels:
                self.worst, self.worst_time = comparison, time

    def to_json(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "detail": self.bound and asdict(self.bound),
            "modes": {
                mode: {
                    "frames": tally.frames,
                    "wrong_pixels": tally.wrong_pixels,
                    "tied_pixels": tally.tied_pixels,
                    "missing_objects": [self._named[index] for index in sorted(tally.missing)],
                }
                for mode, tally in self.modes.items()
            },
        }


def verify(
    renderer: Viewport,
    modes: Sequence[str],
    *,
    frames: int = 16,
    size: tuple[int, int] = (1280, 720),
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Verification:
    """Compare `modes` with `off` at evenly spaced times along the scene's tour.

    Each view is checked on every frame from the camera cut until the mode has settled. With
    `renderer.detail`, `off` draws the same LODs, and is also checked against the exact picture.
    """
    if isinstance(modes, str) or not modes:
        raise InputError(f"modes must be a list of at least one mode's name, not {modes!r}")
    scene = renderer.scene
    check_drawable(scene)
    result = Verification(scene.name_of, {mode: ModeResult() for mode in modes})
    result.bound = BoundCheck(renderer.detail) if renderer.detail else None
    with renderer.viewport() as unculled, renderer.viewport(mode=DEFAULT_MODE) as exact:
        exact.detail, exact.shadows = 0, False
        for done, time in enumerate(scene.tour.sample_times(frames)):
            progress(done, frames)
            scene.set_time(time)
            camera = scene.camera_at(time)
            checks = check_view(
                renderer, camera, size, result.modes, settling=True, unculled=unculled
            )
            result.add(time, dict(checks))
            if result.bound is not None:
                simplified = unculled.draw(camera, size, mode="off")
                result.bound.add(simplified, exact.draw(simplified.view))
    progress(frames, frames)
    return result
