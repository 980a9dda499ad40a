"""Checking an audit against budgets, and against the JSON of an earlier audit."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from frustumcull.camera.camera import Camera
from frustumcull.errors import InputError, LoadError
from frustumcull.limits import MAX_PATH_BYTES, check_limit
from frustumcull.measure.audit.engine import Engine, depth_size
from frustumcull.measure.audit.result import FORMAT_VERSION, Audit, MeshCost
from frustumcull.measure.audit.worst import WorstView

# A cost may grow by this fraction of the baseline's.
TOLERATED_GROWTH = 0.05
# The worst views that two searches find in much the same level differ by less than this fraction.
_SEARCH_NOISE = 0.15
_NAMED = 3
# Each cost's name in words, and its name in a worst view and in the JSON.
_COSTS = {"triangles": "triangles_drawn", "draw calls": "draw_calls"}


class _View(NamedTuple):
    camera: Camera
    moment: float


class Baseline(NamedTuple):
    """`views` are the worst ones. The three costs are by their names in the JSON."""

    views: list[_View]
    worst: dict[str, float]
    surveyed_worst: dict[str, float]
    mean: dict[str, float]
    meshes: dict[str, MeshCost]


class Failure(NamedTuple):
    """A cost that is too high. `view` is where it is highest, `causes` are the objects that cost
    most there, and `changes` say what has grown since the baseline."""

    summary: str
    view: WorstView
    causes: list[tuple[str, int]]
    changes: list[str]


def read_baseline(path: Path, scene_name: str, options: dict[str, Any]) -> Baseline:
    """Raises `LoadError` unless the file is an audit of that scene, with those options."""
    try:
        if not path.is_file():
            raise InputError("there is no such file")
        check_limit(path.stat().st_size, MAX_PATH_BYTES, "bytes")
        return _from_document(json.loads(path.read_bytes()), scene_name, options)
    except OSError as error:
        raise LoadError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise LoadError(f"{path}: {error}") from error
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise LoadError(f"{path}: the baseline is not valid JSON: {error}") from error
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise LoadError(
            f"{path}: the baseline is damaged, since a figure is missing or is no number; "
            "make it again with audit --json"
        ) from error


def _from_document(document: Any, scene_name: str, options: dict[str, Any]) -> Baseline:
    if not isinstance(document, dict) or "worst_views" not in document:
        raise InputError("a baseline must be the output of audit --json, and this is not")
    if "version" not in document:
        raise InputError(
            'the baseline has no "version", so it is from a release that measured other views; '
            "make it again with audit --json"
        )
    if document["version"] != FORMAT_VERSION:
        given = json.dumps(document["version"])[:40]
        raise InputError(f'"version" is {given}, but this release reads version {FORMAT_VERSION}')
    if document["scene"] != scene_name:
        raise InputError(f"the baseline is of {document['scene']!s:.200}, not of {scene_name}")
    for name in sorted(document["options"].keys() | options.keys()):
        if (then := document["options"].get(name)) != (now := options.get(name)):
            then, now = (f"no {name}" if v is None else f"{name} {v!s:.80}" for v in (then, now))
            raise InputError(f"the baseline was made with {then}, but this audit has {now}")
    views = document["worst_views"]
    return Baseline(
        [_View(Camera(v["eye"], v["target"]), _figure(v["moment"], -math.inf)) for v in views],
        {key: max(_figure(v[key]) for v in views) for key in _COSTS.values()},
        {key: _figure(document["surveyed_worst"][key]) for key in _COSTS.values()},
        {key: _figure(document[key]) for key in _COSTS.values()},
        {
            name: MeshCost._make(_figure(mesh[field]) for field in MeshCost._fields)
            for name, mesh in document["meshes"].items()
        },
    )


def _figure(value: Any, least: float = 0) -> float:
    if type(value) not in (int, float) or not (math.isfinite(value) and value >= least):
        raise ValueError(value)
    return float(value)


def failures(
    result: Audit, max_triangles: int | None, max_draw_calls: int | None, baseline: Baseline | None
) -> Iterator[Failure]:
    """One for each kind of cost that is over its budget in the worst view, or has grown."""
    for (what, key), budget in zip(_COSTS.items(), (max_triangles, max_draw_calls), strict=True):
        view = max(result.worst_views, key=lambda view: getattr(view, key))
        worst, problems = getattr(view, key), []
        if budget is not None and worst > budget:
            problems.append(f"The worst view has {worst:,} {what}, over the budget of {budget:,}.")
        for which, now, then in _grown(result, baseline, key, worst) if baseline else ():
            growth = f" by {now / then - 1:.1%}" if then else ""
            problems.append(
                f"The {which} view's {what} have grown{growth} since the baseline, from "
                f"{_count(then)} to {_count(now)}."
            )
        if problems:
            causes = view.costliest if what == "triangles" else view.most_draw_calls
            changes = _changes(result.meshes, baseline.meshes, what) if baseline else []
            yield Failure(" ".join(problems), view, causes, changes)


def _grown(
    result: Audit, baseline: Baseline, key: str, worst: int
) -> Iterator[tuple[str, float, float]]:
    """The worst and the mean cost, now and in the baseline, if each has grown by too much.

    After any edit, the search for the worst view may reach a peak that it missed before. So a small
    growth must also show in views that both audits have: the survey, or the baseline's worst.
    """
    cost, then, most = key.removesuffix("_drawn"), baseline.worst[key], 1 + TOLERATED_GROWTH
    if worst > most * then and (
        worst > (1 + _SEARCH_NOISE) * then
        or result.surveyed_worst(cost) > most * baseline.surveyed_worst[key]
        or any(_cost_at(result, view, key) > most * then for view in baseline.views)
    ):
        yield "worst", worst, then
    if (mean := result.mean(cost)) > most * baseline.mean[key]:
        yield "mean", mean, baseline.mean[key]


def _cost_at(result: Audit, view: _View, key: str) -> int:
    scene, engine = result.scene, Engine(result.scene)
    scene.set_time(view.moment)
    camera = scene.lens.moved(view.camera.eye, view.camera.target)
    meshes = scene.mesh_ids[engine.cull(scene.view(camera, depth_size(result.size))).drawn]
    each = engine.draw_calls if key == "draw_calls" else scene.contents.meshes.triangles
    return int(each[meshes].sum())


def _changes(now: dict[str, MeshCost], then: dict[str, MeshCost], what: str) -> list[str]:
    """The meshes whose cost in a mean frame has grown most, and those that have lost copies, since
    they may have been occluders."""
    none, key = MeshCost(0, 0, 0, 0, 0), _COSTS[what]
    growth = {n: getattr(cost, key) - getattr(then.get(n, none), key) for n, cost in now.items()}
    lines = []
    for name in sorted((n for n in now if growth[n] > 0), key=lambda n: -growth[n])[:_NAMED]:
        new, old = now[name], then.get(name, none)
        how = "is drawn in more views"
        if not old.copies:
            how = f"is new, with {new.triangles:,} triangles"
        elif new.copies != old.copies:
            how = f"has {new.copies:,} copies, where it had {old.copies:,.0f}"
        elif new.triangles != old.triangles:
            how = f"has {new.triangles:,} triangles, where it had {old.triangles:,.0f}"
        elif new.parts != old.parts:
            how = f"has {new.parts:,} parts, where it had {old.parts:,.0f}"
        lines.append(f"{name} {how}, and adds {_count(growth[name])} {what} to a mean frame.")
    if fewer := [name for name, old in then.items() if now.get(name, none).copies < old.copies]:
        more = f" and {len(fewer) - _NAMED:,} more" * (len(fewer) > _NAMED)
        lines.append(f"Removed, in whole or in part: {', '.join(fewer[:_NAMED])}{more}.")
    return lines


def _count(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
