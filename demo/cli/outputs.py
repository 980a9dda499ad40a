"""The files that commands write: checked before any long work, and written whole."""

import io
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from PIL import Image

import frustumcull as fc

from .file_kinds import is_replaceable

STILLS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
ANIMATIONS = {".gif": "GIF", ".webp": "WEBP"}
_JPEG_QUALITY = 92


def check_output(path: Path | None, kinds: str | Mapping[str, str]) -> None:
    """Refuse a file that could not be written, or that would replace one of another kind.

    `kinds` is the kind that is written under any name, or the kind for each suffix that is allowed.
    """
    if path is None:
        return
    try:
        real = path.resolve()
        if real.is_dir():
            raise fc.InputError(f"cannot write {path}: it is a folder; give a file's name")
        kind = kinds if isinstance(kinds, str) else kinds.get(path.suffix.lower())
        if kind is None:
            raise fc.InputError(f"cannot write {path}: its name must end in {', '.join(kinds)}")
        if not real.parent.is_dir():
            raise fc.InputError(f"cannot write {path}: there is no folder {path.parent}")
        if real.exists() and not real.is_file():
            raise fc.InputError(f"cannot write {path}: it is not a regular file")
        if real.exists() and not os.access(real, os.W_OK):
            raise fc.InputError(f"cannot write {path}: it is read-only")
        if real.exists() and not is_replaceable(real, kind):
            raise fc.InputError(
                f"cannot write {path}: it would replace a file that is not {kind}; "
                "choose another name"
            )
        tempfile.TemporaryFile(dir=real.parent).close()
    except OSError as error:
        raise fc.InputError(f"cannot write {path}: {error.strerror}") from error
    except RuntimeError as error:  # how Python 3.11 reports a loop of links
        raise fc.InputError(f"cannot write {path}: {error}") from error


def spare_inputs(outputs: Sequence[Path | None], inputs: Sequence[Path]) -> None:
    """Refuse any of `outputs` that is one of the `inputs`, under whatever name."""
    for path in outputs:
        if path and path.exists() and any(read.exists() and path.samefile(read) for read in inputs):
            raise fc.InputError(
                f"cannot write {path}: it is one of the inputs; choose another name"
            )


def encoded(picture: Image.Image, kind: str, **settings: Any) -> bytes:
    """The bytes of a file of that `kind`, with Pillow's own `settings`."""
    stream = io.BytesIO()
    picture.save(stream, kind, **settings)
    return stream.getvalue()


def save(path: Path, kind: str, data: bytes) -> None:
    """Write an output. It is checked again, since another file may have taken its name by now."""
    check_output(path, kind)
    fc.write_whole(path, data)


def save_picture(path: Path, picture: Image.Image) -> None:
    """Write one picture, in the format that the name's suffix, one of `STILLS`, asks for."""
    kind = STILLS[path.suffix.lower()]
    save(path, kind, encoded(picture, kind, quality=_JPEG_QUALITY))
