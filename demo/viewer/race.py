"""A short comparison of the modes from one camera, a frame at a time so the window stays alive."""

import time
from collections.abc import Generator, Sequence
from statistics import median

from frustumcull.measure.verify import Capture, compare
from frustumcull.render.frame import Frame
from frustumcull.render.renderer import Renderer
from frustumcull.scene.camera import Camera

from ..state import Lap

# After the first round, which is not timed, rounds go on for about this long.
_SECONDS = 2.5
_FEWEST_ROUNDS, _MOST_ROUNDS = 2, 9

Race = Generator[tuple[Frame, float], None, list[Lap]]


def race(renderer: Renderer, camera: Camera, size: tuple[int, int], modes: Sequence[str]) -> Race:
    """Yields each frame as it is drawn, with the share that is done, and returns the results.

    `modes` starts with `off`. The first round checks each one's picture against it, and the rest
    are timed, the modes taking turns. Nothing else may draw with `renderer` or move its scene.
    """
    wrong, counts = {}, {}
    for done, mode in enumerate(modes):
        capture = Capture(renderer, renderer.settle(camera, size, mode=mode))
        if not done:
            reference = capture
        wrong[mode], counts[mode] = compare(reference, capture).wrong_pixels, capture.frame.counts
        yield capture.frame, (done + 1) / len(modes) / 2

    times: dict[str, list[float]] = {mode: [] for mode in modes}
    began = time.perf_counter()
    for rounds in range(1, _MOST_ROUNDS + 1):
        for done, mode in enumerate(modes):
            renderer.ctx.finish()
            start = time.perf_counter()
            frame = renderer.draw(camera, size, mode=mode)
            renderer.ctx.finish()
            end = time.perf_counter()
            times[mode].append((end - start) * 1e3)
            laps, spent = rounds - 1 + (done + 1) / len(modes), (end - began) / _SECONDS
            share = max(laps / _MOST_ROUNDS, min(spent, laps / _FEWEST_ROUNDS))
            yield frame, min((1 + share) / 2, 1)
        if share >= 1:
            break
    medians = {mode: median(samples) for mode, samples in times.items()}
    return [
        Lap(
            mode,
            medians[mode],
            counts[mode].drawn,
            counts[mode].triangles_drawn,
            wrong[mode],
            None if wrong[mode] else medians["off"] / medians[mode],
        )
        for mode in modes
    ]
