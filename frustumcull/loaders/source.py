"""A model file on disk, the files it refers to, and what the files of one load share."""

import re
import stat
import unicodedata
from contextlib import ExitStack
from pathlib import Path

from frustumcull.arrays import U8
from frustumcull.errors import InputError
from frustumcull.limits import MAX_FILE_BYTES, check_limit
from frustumcull.loaders.compose import Axis
from frustumcull.loaders.native.guard import Guard, Progress
from frustumcull.loaders.records import Georeference
from frustumcull.scene.material import Texture

# The most names listed in a warning. A level can be missing a hundred textures.
_NAMES_LISTED = 8
# A URL, or a Windows share, which the system would fetch over the network.
_REMOTE = re.compile(r"[a-z][a-z0-9+.-]+://|//", re.IGNORECASE)
# What stands in a name for a byte that is not UTF-8.
_UNDECODED = re.compile("[\ud800-\udfff\ufffd]")


def file_size(path: Path) -> int:
    """The size of a regular file. Pipes and devices are refused unopened: they may never end."""
    try:
        status = path.stat()
    except (FileNotFoundError, ValueError) as error:
        raise InputError("there is no such file") from error
    if not stat.S_ISREG(status.st_mode):
        raise InputError("it is not a regular file")
    check_limit(status.st_size, MAX_FILE_BYTES, "bytes")
    return status.st_size


def is_garbled(name: str) -> bool:
    """Whether a name was written in another encoding than UTF-8."""
    return _UNDECODED.search(name) is not None


class LoadCache(ExitStack):
    """State shared by the files of one load, so that a texture they all use is decoded once."""

    def __init__(self, progress: Progress | None = None) -> None:
        super().__init__()
        self.files: dict[Path, None] = {}
        self.images: dict[object, U8] = {}
        self.pixel_count = 0
        self.textures: dict[object, Texture] = {}
        self.layers: set[Path] = set()  # Model files that others are composed of.
        self.georeference: Georeference | None = None  # That of the first file that has one.
        self.notes: list[str] = []  # Warnings about other things than what was left out.
        self.guard = Guard(progress)
        self.callback(self.guard.close)
        self._listings: dict[Path, dict[str, Path]] = {}
        self._left_out: dict[str, dict[str, None]] = {}

    def read(self, path: Path, most: int = MAX_FILE_BYTES) -> bytes:
        """Up to `most` bytes from the start of a regular file, which is added to `files`."""
        self.files[path.absolute()] = None
        size = min(most, file_size(path))
        with path.open("rb") as file:
            return file.read(size)

    def leave_out(self, kind: str, name: str) -> None:
        """Record that `name`, one of a `kind` (a plural), will not be drawn."""
        self._left_out.setdefault(kind, {})[_UNDECODED.sub("\ufffd", name)] = None

    def warnings(self) -> list[str]:
        """One sentence that names all that was left out, if anything was, and then the notes."""
        clauses = []
        for kind, names in self._left_out.items():
            rest = f" and {len(names) - _NAMES_LISTED} more" if len(names) > _NAMES_LISTED else ""
            clauses.append(f"{kind} ({', '.join(list(names)[:_NAMES_LISTED])}{rest})")
        return ([f"Not drawn: {'; '.join(clauses)}."] if clauses else []) + self.notes

    def entry(self, folder: Path, name: str) -> Path | None:
        """The entry of `folder` that Windows or macOS would take `name` to mean."""
        try:
            if (folder / name).exists():
                return folder / name
            if folder not in self._listings:
                self._listings[folder] = {_folded(p.name): p for p in sorted(folder.iterdir())}
        except OSError:
            return None
        return self._listings[folder].get(_folded(name))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class Source:
    """One model file. Readers raise `InputError` with the cause, and `load` adds the file.

    A reader gives its scene in the file's own coordinates. If the file declares them, it sets `up`
    to the vertical axis and `unit` to the length of one unit in metres, and `load` converts.
    """

    def __init__(self, path: Path, cache: LoadCache) -> None:
        self.path = path
        self.cache = cache
        self.size = file_size(path)
        self.incomplete = False
        self.up: Axis = "y"
        self.unit: float | None = None

    def read(self, most: int = MAX_FILE_BYTES) -> bytes:
        """The file, or its first `most` bytes."""
        return self.cache.read(self.path, most)

    def leave_out(self, kind: str, name: str = "") -> None:
        """Record something that will not be drawn, under `name` or else this file's name."""
        self.incomplete = True
        self.cache.leave_out(kind, name or self.path.name)

    def find(self, reference: str, folder: Path | None = None) -> Path | None:
        """The local file that `reference` names, relative to `folder` or else to the model.

        Backslashes and wrong letter case are accepted. So is a path from the author's machine, if
        the file is now beside the model or in its `textures` folder.
        """
        reference = reference.replace("\\", "/")
        if _REMOTE.match(reference) or not reference.strip("/"):
            return None
        steps = Path(reference).parts
        for route in (steps, steps[-1:], ("textures", *steps[-1:])):
            place: Path | None = folder or self.path.parent
            for step in route:
                place = place and self.cache.entry(place, step)
            if place is not None:
                return place
        return None
