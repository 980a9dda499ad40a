"""Opening a USD stage from local, regular files only."""

import re
import zipfile
from pathlib import Path
from typing import Any

from pxr import Ar, Sdf, Tf, Usd, UsdUtils

from frustumcull.errors import InputError
from frustumcull.loaders.native.budget import ChildBudget
from frustumcull.loaders.records import FileRecord

# A URL, a Windows share or device, or an expression that could work out to one of them.
_NOT_LOCAL = re.compile(r"[a-z][a-z0-9+.-]+:|//|/\?\?/|`", re.IGNORECASE)


def open_stage(budget: ChildBudget, contents: FileRecord, path: Path) -> Any:
    """The composed stage.

    USD opens whatever a layer refers to. So each layer is first opened alone, and its unsafe
    references are removed in memory.
    """

    def local(reference: str) -> str:
        reference = reference.replace("\\", "/")
        if _NOT_LOCAL.match(reference):
            contents.leave_out("files that are not local", reference)
            return ""
        return reference

    def opened(identifier: str) -> Any:
        file = Path(Ar.SplitPackageRelativePathOuter(identifier)[0])
        if file not in sizes:
            sizes[file] = file.stat().st_size
            budget.allow(4e-6 * sizes[file], 400 * sizes[file])
        return Sdf.Layer.FindOrOpen(identifier)

    budget.allow(10, 1 << 30)
    sizes: dict[Path, int] = {}
    # USD would open a truncated package without an error, and lose its textures.
    if path.suffix.lower() == ".usdz" and not zipfile.is_zipfile(path):
        raise InputError("it is not a USDZ package, or it is cut short")
    try:
        layers = [opened(str(path))]
    except Tf.ErrorException as error:
        cause = " ".join(error.args[0].commentary.replace(str(path), path.name).split())
        raise InputError(f"it is not USD, or it is damaged ({cause:.160})") from error
    if not layers[0]:
        raise InputError("it is not USD, or it is damaged")
    seen = {layers[0].identifier}
    for layer in layers:
        UsdUtils.ModifyAssetPaths(layer, local)
        for reference in filter(None, layer.GetCompositionAssetDependencies()):
            identifier = Sdf.ComputeAssetPathRelativeToLayer(layer, reference)
            if identifier in seen:
                continue
            seen.add(identifier)
            try:
                regular = Path(Ar.SplitPackageRelativePathOuter(identifier)[0]).is_file()
                found = regular and opened(identifier)
            except (Tf.ErrorException, OSError):
                found = None
            if found:
                layers.append(found)
            else:
                contents.leave_out("missing or unreadable layers", reference.rpartition("/")[2])
                layer.UpdateCompositionAssetDependency(reference, "")
    contents.files += sizes
    stage = Usd.Stage.Open(layers[0])
    for problem in stage.GetCompositionErrors():
        contents.leave_out("references that cannot be followed", problem.rootSite.path.name)
    return stage
