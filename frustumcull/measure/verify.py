"""Checking that a mode draws the same picture as `off`: depth, colour and object identity."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from frustumcull.arrays import F32, I32, U8, Mask
from frustumcull.culling.items import ITEM_COUNT, ITEM_OBJECT
from frustumcull.errors import InputError
from frustumcull.render.frame import Frame
from frustumcull.render.probe import NOTHING
from frustumcull.render.renderer import Renderer
from frustumcull.scene.camera import Camera
from frustumcull.scene.scene import Scene

# In 255ths. A driver may round after every blend, or only when it stores a tile.
_BLEND_ROUNDING = 2


def check_drawable(scene: Scene) -> None:
    """Refuse to pass judgement on a scene with no triangles, where every mode would look right."""
    if not scene.triangle_count:
        raise InputError(f"there is nothing to draw: {scene.name} has no triangles")


class Capture:
    """What the renderer has just drawn, read back. Rows run from the top."""

    def __init__(self, renderer: Renderer, frame: Frame) -> None:
        self.frame, self.probe = frame, renderer.probe(frame)
        self.color = renderer.target.read_color()
        self.depth = renderer.target.read_depth()[::-1]
        self.objects = self.probe.identities(frame)

    @cached_property
    def census(self) -> F32:
        return self.probe.census(self.frame)


@dataclass(frozen=True, eq=False)
class Comparison:
    """One frame against the same frame unculled. The masks are (height, width)."""

    frame: Frame
    unculled: U8
    culled: U8
    wrong: Mask
    tied: Mask
    missing: I32  # the objects that should have shown in a wrong pixel

    @cached_property
    def wrong_pixels(self) -> int:
        return int(np.count_nonzero(self.wrong))

    @property
    def tied_pixels(self) -> int:
        return int(np.count_nonzero(self.tied))


def compare(reference: Capture, capture: Capture) -> Comparison:
    """Sort the pixels that differ into tied and wrong.

    A pixel is tied only if both frames drew the very same two or more opaque fragments at its
    depth, and the same blended ones in front, so that nothing but their order can differ. Or if
    they drew the very same fragments, and a driver rounded their blend differently.
    """
    moved = capture.depth != reference.depth
    replaced = capture.objects != reference.objects
    channels = capture.color != reference.color
    differs = moved | replaced | channels[..., 0] | channels[..., 1] | channels[..., 2]
    tied, missing = np.zeros_like(differs), np.empty(0, np.int32)
    if differs.any():
        agree = capture.census == reference.census
        tied = differs & ~moved & agree.all(axis=2) & (reference.census[..., 0] >= 2)
        apart = np.abs(capture.color.astype(np.int16) - reference.color).max(axis=2)
        tied |= differs & ~moved & ~replaced & agree.all(axis=2) & (apart <= _BLEND_ROUNDING)
        changed = moved | (replaced & ~agree[..., :2].all(axis=2))
        lost = np.setdiff1d(reference.objects[changed], [NOTHING])
        unblended = differs & ~agree[..., 2:].all(axis=2)
        suspects = _not_all_drawn(reference.frame.painter.blended_items, capture.frame)
        blended = reference.probe.showing_through(reference.frame, suspects, unblended)
        missing = np.union1d(lost, blended).astype(np.int32)
    return Comparison(capture.frame, reference.color, capture.color, differs & ~tied, tied, missing)


def _not_all_drawn(blended: I32, frame: Frame) -> I32:
    """Those of the scene's `blended` items whose objects lost blended triangles in `frame`."""
    drawn, length = frame.painter.blended_items, len(frame.view.scene)
    has, got = (np.bincount(i[:, ITEM_OBJECT], i[:, ITEM_COUNT], length) for i in (blended, drawn))
    return blended[(got < has)[blended[:, ITEM_OBJECT]]]


def check_frame(
    renderer: Renderer, camera: Camera, size: tuple[int, int], modes: Iterable[str]
) -> dict[str, Comparison]:
    """Draw one view unculled and then in each mode. The last mode's picture is left in place."""
    reference = Capture(renderer, renderer.draw(camera, size, mode="off"))
    return {
        mode: compare(reference, Capture(renderer, renderer.draw(camera, size, mode=mode)))
        for mode in modes
    }


def check_settling(
    renderer: Renderer, camera: Camera, size: tuple[int, int], modes: Iterable[str]
) -> dict[str, Comparison]:
    """As `check_frame`, for the cut to a view and for each frame until a mode has settled there,
    which is when an occlusion culler drops the most. Gives each mode's worst."""
    reference = Capture(renderer, renderer.draw(camera, size, mode="off"))

    def looks(mode: str) -> Iterator[Comparison]:
        for _ in range(1 + renderer.mode_named(mode).settling):
            yield compare(reference, Capture(renderer, renderer.draw(camera, size, mode=mode)))

    return {mode: max(looks(mode), key=lambda look: look.wrong_pixels) for mode in modes}


@dataclass
class Tally:
    """One mode's results over many frames."""

    frames: int = 0
    wrong_pixels: int = 0
    tied_pixels: int = 0
    missing: set[int] = field(default_factory=set)


@dataclass
class Verification:
    """`worst` is the comparison with the most wrong pixels, drawn at `worst_time`."""

    names: Callable[[int], str]
    modes: dict[str, Tally]
    worst: Comparison | None = None
    worst_time: float = 0.0

    @property
    def ok(self) -> bool:
        return not any(tally.wrong_pixels for tally in self.modes.values())

    def add(self, time: float, comparisons: dict[str, Comparison]) -> None:
        for mode, comparison in comparisons.items():
            tally = self.modes[mode]
            tally.frames += 1
            tally.wrong_pixels += comparison.wrong_pixels
            tally.tied_pixels += comparison.tied_pixels
            tally.missing.update(comparison.missing.tolist())
            if self.worst is None or comparison.wrong_pixels > self.worst.wrong_pixels:
                self.worst, self.worst_time = comparison, time

    def to_json(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "modes": {
                mode: {
                    "frames": tally.frames,
                    "wrong_pixels": tally.wrong_pixels,
                    "tied_pixels": tally.tied_pixels,
                    "missing_objects": [self.names(index) for index in sorted(tally.missing)],
                }
                for mode, tally in self.modes.items()
            },
        }


def verify(
    renderer: Renderer,
    modes: Sequence[str],
    *,
    frames: int = 16,
    size: tuple[int, int] = (1280, 720),
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Verification:
    """Compare `modes` with `off` at evenly spaced times along the scene's tour.

    Each view is checked as `check_settling` does.
    """
    if isinstance(modes, str) or not modes:
        raise InputError(f"modes must be a list of at least one mode's name, not {modes!r}")
    scene = renderer.scene
    check_drawable(scene)
    result = Verification(scene.name_of, {mode: Tally() for mode in modes})
    for done, time in enumerate(scene.tour.sample_times(frames)):
        progress(done, frames)
        scene.set_time(time)
        result.add(time, check_settling(renderer, scene.camera_at(time), size, result.modes))
    progress(frames, frames)
    return result
