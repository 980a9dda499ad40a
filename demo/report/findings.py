"""What a benchmark means, in plain words. Every claim is worked out from its own figures."""

from collections.abc import Iterable

import frustumcull as fc
from frustumcull.measure.bench import LIMIT, Benchmark

from ..ui.text import counted
from .bottleneck import bounds, too_light
from .figures import percent, short_count, three_figures, times_as

_FRUSTUM_MODES = [name for name, mode in fc.MODES.items() if not mode.occlusion]
_OCCLUSION_MODES = [name for name, mode in fc.MODES.items() if mode.occlusion]
# A smaller gain than this is within the noise of most machines.
_WORTHWHILE = 1.1
# Drawing more than this share of the triangles leaves nothing worth saving.
_NEARLY_ALL = 0.85
# Objects mislead when a mode draws this many times the share of them that it does of triangles.
_MISLEADING = 3.0


def findings(result: Benchmark) -> list[str]:
    """Paragraphs: any wrong picture first, what helped and why, what bounds it, and the rest."""
    tellers = (_wrong, too_light, _gain, bounds, _detail, _shown, _overlay)
    return [text for tell in tellers if (text := tell(result))]


def fastest(result: Benchmark, modes: Iterable[str] | None = None) -> str | None:
    """The quickest culling mode that drew the right picture, of those `modes` or of all."""
    sound = [mode for mode, wrong in result.wrong_pixels.items() if not wrong]
    among = [mode for mode in sound if modes is None or mode in modes]
    return min(among, key=lambda mode: _mean(result, mode), default=None)


def _mean(result: Benchmark, mode: str, figure: str = "frame_ms") -> float:
    return float(result.samples[mode][figure].mean())


def _share(result: Benchmark, mode: str) -> float:
    """How much of the scene's triangles the mode drew."""
    return _mean(result, mode, "triangles") / result.triangles if result.triangles else 1.0


def _wrong(result: Benchmark) -> str:
    return " ".join(
        f"Mode {mode} drew {counted(count, 'wrong pixel')} in the frames that were "
        "checked, so it gets no speed-up; verify names what it lost."
        for mode, count in result.wrong_pixels.items()
        if count
    )


def _gain(result: Benchmark) -> str:
    best = fastest(result)
    if best is None:
        return "" if result.wrong_pixels else "No culling mode was run, so nothing is compared."
    drawn = percent(_share(result, best))
    speedup = result.speedup(best)
    if speedup is None:
        return (
            f"The fastest mode here is {best}, which draws {drawn} of the triangles. "
            "Add off to --modes to see what that gains."
        )
    if speedup < _WORTHWHILE:
        return (
            f"Culling did not help here: the best mode, {best}, runs at {speedup:.2f}× the speed "
            f"of off. {_why_not(result, best)}"
        )
    gain = f"{best} is {times_as(speedup)} as fast as off"
    if _share(result, best) > _NEARLY_ALL:
        return (
            f"Mode {gain}, though it still draws {drawn} of the triangles. So the gain is from the "
            "order of drawing, or is noise, and not from what was culled."
        )
    lead = f"Culling helped: {gain}, because it draws {drawn} of the triangles."
    return " ".join(filter(None, [lead, _sources(result), _headroom(result, best)]))


def _detail(result: Benchmark) -> str:
    if (other := result.simplified) is None:
        return ""
    if wrong := _wrong(other):
        return f"With levels of detail: {wrong}"
    mode = fastest(other) or next(iter(other.samples))
    if (gain := result.detail_gain(mode)) is None:
        return ""
    before, after = (short_count(_mean(each, mode, "triangles")) for each in (result, other))
    return (
        f"With --detail {other.detail:g}, {mode} draws {after} triangles in place of {before}, "
        f"and runs at {times_as(gain)} its exact speed."
    )


def _why_not(result: Benchmark, best: str) -> str:
    leanest = min(result.wrong_pixels, key=lambda mode: _share(result, mode))
    share, cull = _share(result, leanest), _mean(result, best, "cull_ms")
    if not result.triangles:
        return "The scene has no triangles to cull."
    if share > _NEARLY_ALL:
        return (
            f"Even {leanest} keeps {percent(share)} of the triangles, so there is little to drop."
        )
    drops = f"It drops {percent(1 - _share(result, best))} of the triangles"
    extra = cull - _mean(result, "off", "cull_ms")
    if _mean(result, "off") >= _WORTHWHILE * (_mean(result, best) - extra):
        return f"{drops}, but deciding that takes {three_figures(extra)} ms, which undoes the gain."
    return (
        f"{drops}, but the frame's time goes on its pixels and its fixed costs: drawing only the "
        f"clusters that show runs at {result.speedup(LIMIT):.2f}×."
    )


def _sources(result: Benchmark) -> str:
    """How the saving divides between the frustum and occlusion, where both were run."""
    frustum, occlusion = fastest(result, _FRUSTUM_MODES), fastest(result, _OCCLUSION_MODES)
    if frustum is None or occlusion is None:
        return ""
    kept, left = _share(result, frustum), _share(result, occlusion)
    further = max(0.0, 1 - left / kept) if kept else 0.0
    ratio = _mean(result, frustum) / _mean(result, occlusion)
    alone = result.speedup(frustum) or 1
    first = f"for {times_as(alone)}" if alone >= _WORTHWHILE else "which gains no time"
    second = f"for {times_as(ratio)}" if ratio >= _WORTHWHILE else "which gains no time"
    more = " more" * (min(alone, ratio) >= _WORTHWHILE)
    return (
        f"The frustum alone ({frustum}) drops {percent(1 - kept)} of them, {first}. "
        f"Testing what is hidden drops {percent(further)} of the rest, {second}{more}."
    )


def _headroom(result: Benchmark, best: str) -> str:
    ratio = (_mean(result, best) - _mean(result, best, "overlay_ms")) / _mean(result, LIMIT)
    if ratio < _WORTHWHILE:
        return "A perfect, free culler (limit) would do no better."
    return f"A perfect, free culler (limit) would be {times_as(ratio)} as fast again."


def _shown(result: Benchmark) -> str:
    """The triangles that show, and a warning where the count of objects hides what was culled."""
    if result.triangles_shown is None:
        return ""
    share = percent(result.triangles_shown / max(result.triangles, 1))
    text = (
        f"Triangles that show in a pixel: {short_count(result.triangles_shown)} a frame, "
        f"or {share} of the scene."
    )
    leanest = min(result.samples.keys() - {LIMIT}, key=lambda m: (_share(result, m), m), default="")
    objects = _mean(result, leanest or LIMIT, "objects") / result.objects
    if leanest and objects > _MISLEADING * _share(result, leanest) and objects > 1 / _MISLEADING:
        text += (
            f" Go by triangles here, not objects: {leanest} draws some part of {percent(objects)} "
            f"of the objects, but only {percent(_share(result, leanest))} of the triangles."
        )
    return text


def _overlay(result: Benchmark) -> str:
    shares = [
        f"{overlay_share(result, mode):.0%} to {mode}"
        for mode in result.samples
        if _mean(result, mode, "overlay_ms")
    ]
    return f"The overlay is in these times. It adds {', '.join(shares)}." if shares else ""


def overlay_share(result: Benchmark, mode: str) -> float:
    """The overlay's mean time, as a share of the mode's frame without it."""
    overlay = _mean(result, mode, "overlay_ms")
    return overlay / (_mean(result, mode) - overlay)
