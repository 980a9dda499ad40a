"""Opening a USD stage from local, regular files only.

USD opens or looks for whatever a layer names, and so do its helpers for editing asset paths. So
each layer is first opened alone, and its unsafe paths are removed in memory by the code here.
"""

import codecs
import glob
import re
import zipfile
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from pxr import Ar, Sdf, Tf, Usd

from frustumcull.errors import InputError
from frustumcull.loaders.native.budget import ChildBudget
from frustumcull.loaders.records import FileRecord

# A URL, a Windows share or device, or an expression that could work out to one of them.
_NOT_LOCAL = re.compile(r"[a-z][a-z0-9+.-]+:|//|/\?\?/|`", re.IGNORECASE)
_TEXT, _BINARY, _PACKAGE = b"#usda", b"PXR-USDC", b"PK\3\4"
_SUFFIXES = {_TEXT: (".usda", ".usd"), _BINARY: (".usdc", ".usd"), _PACKAGE: (".usdz",)}


def open_stage(budget: ChildBudget, contents: FileRecord, path: Path) -> tuple[Any, list[Any]]:
    """The composed stage, and its cleaned layers.

    Keep the layers while the stage is in use. USD opens a value clip only when it is needed, and
    would read the file again if the cleaned layer had been released.
    """
    budget.allow(10, 1 << 30)
    _check_signature(path)
    opener = _Opener(budget, contents)
    try:
        root = opener.open(str(path))
    except Tf.ErrorException as error:
        cause = " ".join(error.args[0].commentary.replace(str(path), path.name).split())
        cause = re.sub(r"^:(\d+):\d+", r"line \1", cause)
        raise InputError(f"it is cut short, damaged or too new to read ({cause:.160})") from error
    if not root:
        raise InputError("it is damaged, or is a package whose first file is not USD")
    for layer in opener.layers:  # The list grows as layers name others.
        opener.clean(layer)
    stage = Usd.Stage.Open(root)
    for problem in stage.GetCompositionErrors():
        contents.leave_out("references that cannot be followed", problem.rootSite.path.name)
    return stage, opener.layers


def _signature(path: Path) -> bytes:
    with path.open("rb") as file:
        head = file.read(16).removeprefix(codecs.BOM_UTF8)
    return next(filter(head.startswith, _SUFFIXES), b"")


def _check_signature(path: Path) -> None:
    signature, suffix = _signature(path), path.suffix.lower()
    if not signature:
        raise InputError("it is not a USD file")
    if suffix not in _SUFFIXES[signature]:
        raise InputError(
            f"it is not a {suffix[1:].upper()} file; "
            f"if it is USD, rename it to end in {_SUFFIXES[signature][0]}"
        )
    # USD would open a truncated package without an error, and lose its textures.
    if signature == _PACKAGE and not zipfile.is_zipfile(path):
        raise InputError("the package is cut short")


class _Opener:
    def __init__(self, budget: ChildBudget, contents: FileRecord) -> None:
        self._budget, self._contents = budget, contents
        self.layers: list[Any] = []
        self._opened: dict[str, Any] = {}
        self._files: set[Path] = set()

    def open(self, identifier: str) -> Any:
        """The layer, which is added to `layers`, or None if it is not in a regular file."""
        if identifier in self._opened:
            return self._opened[identifier]
        self._opened[identifier] = None
        file = Path(Ar.SplitPackageRelativePathOuter(identifier)[0])
        if not file.is_file():
            return None
        if file not in self._files:
            self._files.add(file)
            self._contents.files.append(file)
            size = file.stat().st_size
            self._budget.allow(4e-6 * size, 400 * size)
        is_text = _signature(file) == _TEXT
        layer = None
        with suppress(Tf.ErrorException) if is_text else nullcontext():
            layer = Sdf.Layer.FindOrOpen(identifier)
        if is_text and not layer:
            # USD refuses a byte-order mark and CR line endings. A layer that is made in memory
            # under the file's identifier is the one that composition will find.
            layer = Sdf.Layer.New(Sdf.FileFormat.FindById("usda"), identifier)
            layer.ImportFromString(file.read_text("utf-8-sig", "replace"))
        if layer:
            self._opened[identifier] = layer
            self.layers.append(layer)
        return layer

    def clean(self, layer: Any) -> None:
        """Remove the paths that are unsafe to follow, and open the layers that the others name."""
        given = list(layer.subLayerPaths)
        paths = [self._layer_path(layer, reference) for reference in given]
        if paths != given:
            offsets = dict(zip(paths, layer.subLayerOffsets, strict=True))
            offsets.pop("", None)
            layer.subLayerPaths = list(offsets)
            for index, offset in enumerate(offsets.values()):
                layer.subLayerOffsets[index] = offset
        specs: list[Any] = []
        layer.Traverse(Sdf.Path.absoluteRootPath, specs.append)
        for path in specs:
            if path.IsPropertyPath():
                # Reading an attribute that holds an asset path makes USD look for the file.
                attribute = layer.GetAttributeAtPath(path)
                if attribute and attribute.GetInfo("typeName") in ("asset", "asset[]"):
                    self._clean_attribute(layer, attribute)
            elif prim := layer.GetPrimAtPath(path):
                self._budget.step()
                self._clean_prim(layer, prim)

    def _clean_prim(self, layer: Any, prim: Any) -> None:
        def cleaned(arc: Any) -> Any:
            safe = self._layer_path(layer, arc.assetPath)
            if safe == arc.assetPath:
                return arc
            return type(arc)(safe, arc.primPath, arc.layerOffset) if safe else None

        for field, arcs in (("references", "referenceList"), ("payload", "payloadList")):
            if prim.HasInfo(field):
                getattr(prim, arcs).ModifyItemEdits(cleaned)
        if prim.HasInfo("clips"):
            sets = prim.GetInfo("clips").items()
            prim.SetInfo(
                "clips", {k: self._clips(layer, v) for k, v in sets if isinstance(v, dict)}
            )

    def _clean_attribute(self, layer: Any, attribute: Any) -> None:
        if attribute.HasDefaultValue():
            attribute.default = self._assets(attribute.default)
        for time in layer.ListTimeSamplesForPath(attribute.path):
            value = layer.QueryTimeSample(attribute.path, time)
            layer.SetTimeSample(attribute.path, time, self._assets(value))

    def _assets(self, value: Any) -> Any:
        if isinstance(value, Sdf.AssetPathArray):
            return Sdf.AssetPathArray([self._assets(each) for each in value])
        return Sdf.AssetPath(self._local(value.path)) if isinstance(value, Sdf.AssetPath) else value

    def _clips(self, layer: Any, clips: dict[str, Any]) -> dict[str, Any]:
        """One set of value clips, less its unsafe paths."""

        def cleaned(asset: Any) -> Any:
            return Sdf.AssetPath(self._layer_path(layer, asset.path))

        if isinstance(clips.get("assetPaths"), Sdf.AssetPathArray):
            clips["assetPaths"] = Sdf.AssetPathArray(list(map(cleaned, clips["assetPaths"])))
        if isinstance(clips.get("manifestAssetPath"), Sdf.AssetPath):
            clips["manifestAssetPath"] = cleaned(clips["manifestAssetPath"])
        template = clips.pop("templateAssetPath", None)
        if isinstance(template, str) and (template := self._local(template)):
            # USD puts a frame number in place of each run of # in the file's name.
            folder, slash, name = template.rpartition("/")
            pattern = re.sub("#+", "[-0-9]*", glob.escape(name))
            if Ar.IsPackageRelativePath(layer.identifier) or layer.GetFileFormat().IsPackage():
                self._contents.leave_out("value clip templates in a package", name)
                return clips
            frames = sorted(Path(layer.realPath).parent.joinpath(folder + slash).glob(pattern))
            if not frames:
                self._contents.leave_out("missing or unreadable layers", name)
            elif all(self._layer_path(layer, folder + slash + frame.name) for frame in frames):
                # Without the dot, USD would look in the working directory too.
                anchored = Path(template).is_absolute() or template.startswith(("/", "./", "../"))
                clips["templateAssetPath"] = template if anchored else f"./{template}"
        return clips

    def _local(self, reference: str) -> str:
        """The path with forward slashes, or nothing if it could lead to another machine."""
        reference = reference.replace("\\", "/")
        if _NOT_LOCAL.match(reference):
            self._contents.leave_out("files that are not local", reference)
            return ""
        return reference

    def _layer_path(self, layer: Any, reference: str) -> str:
        """As `_local`, for a path to a layer. It is opened, or else the result is nothing."""
        if not (reference := self._local(reference)):
            return ""
        try:
            found = self.open(Sdf.ComputeAssetPathRelativeToLayer(layer, reference))
        except (Tf.ErrorException, OSError):
            found = None
        if not found:
            self._contents.leave_out("missing or unreadable layers", reference.rpartition("/")[2])
        return reference if found else ""
