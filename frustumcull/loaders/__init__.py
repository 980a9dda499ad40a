"""Files in, a Scene out. A format's reader is imported when a file first needs it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from numbers import Integral
from pathlib import Path

import numpy as np

from frustumcull.arrays import I32
from frustumcull.errors import InputError, LoadError
from frustumcull.limits import MAX_OBJECTS, MAX_TRIANGLES, check_limit
from frustumcull.loaders import compose
from frustumcull.loaders.invisible import warn_if_invisible
from frustumcull.loaders.native.guard import Progress
from frustumcull.loaders.source import LoadCache, Source
from frustumcull.scene.scene import Scene

__all__ = ["SUFFIXES", "load"]

Location = str | os.PathLike[str]

_READERS = {
    ".gltf": "gltf",
    ".glb": "gltf",
    ".obj": "obj",
    ".stl": "stl",
    ".ply": "ply",
    ".off": "off",
    ".3mf": "threemf",
    ".fbx": "fbx",
    ".dae": "collada",
}
# Formats that a native library reads, with the name of its adapter.
_ADAPTERS = {
    **dict.fromkeys((".usd", ".usda", ".usdc", ".usdz"), "usd"),
    ".ifc": "ifc",
}
# The adapters that need an extra of the same name, and the module that it installs.
_EXTRAS = {"usd": "pxr", "ifc": "ifcopenshell"}
SUFFIXES = (*_READERS, *_ADAPTERS)
_UPS: dict[str, compose.Axis] = {"y": "y", "Y": "y", "z": "z", "Z": "z"}
_EXPORT_FIRST = {".blend": "Blender", ".step": "STEP", ".stp": "STEP"}
# A warning names at most this many objects.
_NAMED = 8


def load(
    source: Location | Iterable[Location],
    *,
    up: str | None = None,
    objects: int | None = None,
    clip: str | int | None = None,
    progress: Progress | None = None,
) -> Scene:
    """Open a model file, a folder of them, or several of either, as one scene.

    Every file keeps its own coordinates, so the parts of an assembly meet. With `objects`, that
    many copies in all are scattered over the ground instead. Files that declare a unit are brought
    to the first one declared. Each is stood up so that its vertical axis is +Y: that axis is `up`,
    "y" or "z", or else the one that the file declares, or else Y. Whatever could not be drawn is
    named in the scene's `warnings`, and every file that was opened is in its `files`. While an
    IFC file is converted, `progress` is called with the elements done and their total. `clip` is
    the name or the number of the one among the scene's `clips` that `set_time` is to play.

    Raises `LoadError`, naming the file and the cause, or `InputError` for a bad argument.
    """
    if up not in (None, *_UPS):
        raise InputError(f'up must be "y" or "z", not {up!r}')
    if objects is not None:
        if not isinstance(objects, Integral) or isinstance(objects, bool) or objects < 1:
            raise InputError(f"objects must be a whole number of at least 1, not {objects!r}")
        check_limit(objects, MAX_OBJECTS, "objects")
    given = _paths(source)
    more = f" and {len(given) - 1} more" if len(given) > 1 else ""

    opened, placed, stored = [], 0, 0
    unit: float | None = None
    with LoadCache(progress) as cache:
        for path in _model_files(given, cache):
            with _errors_named(str(path)):
                model = Source(path, cache)
                scene = _read(model)
                placed, stored = (
                    placed + len(scene),
                    stored + int(scene.contents.meshes.triangles.sum()),
                )
                check_limit(placed, MAX_OBJECTS, "objects, with the files before it,")
                check_limit(stored, MAX_TRIANGLES, "stored triangles, with the files before it,")
                unit = unit or model.unit
                scale = model.unit / unit if model.unit and unit else 1.0
                opened.append((path, compose.stand_up(scene, _UPS[up] if up else model.up, scale)))
    # Skip the files that a USD stage uses as layers, since the stage has already placed their
    # contents.
    scenes = [
        scene for path, scene in opened if path in given or path.resolve() not in cache.layers
    ] or [opened[0][1]]
    with _errors_named(f"{given[0]}{more}"):
        if objects is not None:
            scene = compose.scatter(scenes, int(objects))
        else:
            scene = compose.merge(scenes)
    scene.name = (given[0].name.strip(".") or given[0].resolve().name) + more
    scene.clip, scene.presentation.unit = clip, unit
    scene.warnings, scene.files = cache.warnings(), list(cache.files)
    scene.objects_argument = len(scenes) if objects is None else int(objects)
    if objects is None and len(far := scene.presentation.far_off()):
        scene.warnings.append(_far_off_warning(scene, far))
    if objects is None and compose.is_asset_kit(scenes):
        scene.warnings.append(
            f"The {len(scenes)} models overlap at the origin, where their files put them. "
            "Give a number of objects to scatter them."
        )
    return scene


def _far_off_warning(scene: Scene, far: I32) -> str:
    names = ", ".join(map(scene.name_of, far[:_NAMED].tolist()))
    more = f" and {len(far) - _NAMED:,} more" if len(far) > _NAMED else ""
    distance = np.linalg.norm(scene.centers[far] - np.mean(scene.focus, axis=0), axis=1).max()
    return (
        f"Far from the rest of the scene, and left out of the tour: {names}{more} "
        f"(up to {distance:,.6g} units away)."
    )


def _paths(source: Location | Iterable[Location]) -> list[Path]:
    single = isinstance(source, str | os.PathLike) or not isinstance(source, Iterable)
    given: list[object] = [source] if single else [*source]  # type: ignore[misc]
    paths = [Path(item) for item in given if isinstance(item, str | os.PathLike) and item != ""]
    if not given or len(paths) < len(given):
        raise InputError(f"give a path to a file or folder, or a list of them, not {source!r:.80}")
    return paths


@contextmanager
def _errors_named(file_name: str) -> Iterator[None]:
    """Prefix the file's name to any error that is raised inside."""
    try:
        # Non-finite results are rejected later, so NumPy's warnings are not needed.
        with np.errstate(all="ignore"):
            yield
    except InputError as error:
        raise LoadError(f"{file_name}: {error}") from error
    except OSError as error:
        raise LoadError(f"{file_name}: {error.strerror or error}") from error
    except MemoryError as error:
        raise LoadError(f"{file_name}: there is not enough memory to open it") from error


def _model_files(given: list[Path], cache: LoadCache) -> list[Path]:
    files = []
    for path in given:
        with _errors_named(str(path)):
            files += _folder_models(path, cache) if path.is_dir() else [path]
    return files


def _folder_models(folder: Path, cache: LoadCache) -> list[Path]:
    found, lacking = [], ""
    walk = os.walk(folder, onerror=lambda e: cache.leave_out("unreadable folders", str(e.filename)))
    for parent, folders, names in walk:
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if extra := _missing_extra(path):
                lacking = extra
                cache.leave_out(f"files that need {_installing(extra)}", path.name)
            elif path.suffix.lower() in SUFFIXES:
                found.append(path)
            elif path.suffix.lower() in _EXPORT_FIRST:
                cache.leave_out("files to export as glTF first", path.name)
    if not found and lacking:
        raise InputError(f"its {lacking.upper()} files need {_installing(lacking)}")
    if not found:
        raise InputError(
            f"the folder has no {', '.join(SUFFIXES)} file; export other formats as glTF"
        )
    return found


def _missing_extra(path: Path) -> str:
    adapter = _ADAPTERS.get(path.suffix.lower(), "")
    return adapter if adapter in _EXTRAS and not find_spec(_EXTRAS[adapter]) else ""


def _installing(extra: str) -> str:
    return (
        f'an extra: in the clone, run `pip install ".[{extra}]"`, '
        f"or start with `uv run --extra {extra} frustumcull`"
    )


def _read(source: Source) -> Scene:
    suffix = source.path.suffix.lower()
    if suffix in _EXPORT_FIRST:
        raise InputError(f"{_EXPORT_FIRST[suffix]} files are not read; export it as glTF (.glb)")
    if suffix not in SUFFIXES:
        raise InputError(f"unknown kind of file; the name must end in {', '.join(SUFFIXES)}")
    head = source.read(64)
    if not head:
        raise InputError("the file is empty")
    if head.startswith(b"version https://git-lfs"):
        raise InputError("it is a Git LFS pointer, not the model; run `git lfs pull`")
    if extra := _missing_extra(source.path):
        raise InputError(f"{extra.upper()} files need {_installing(extra)}")
    reader = import_module(f"{__name__}.{_READERS.get(suffix, 'converted')}")
    adapter = [_ADAPTERS[suffix]] if suffix in _ADAPTERS else []
    scene: Scene = reader.read(source, *adapter)
    scene.name = source.path.stem
    warn_if_invisible(source, scene)
    return scene
