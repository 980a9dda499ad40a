"""Output files, written whole or not at all."""

import secrets
from pathlib import Path

from frustumcull.errors import InputError


def write_whole(path: Path, data: bytes) -> None:
    """Replace `path` with `data`. On any failure, whatever was there is left as it was."""
    real = path.resolve()
    draft = real.parent / f".frustumcull-{secrets.token_hex(6)}.part"
    try:
        if real.exists() and not real.is_file():
            raise InputError(f"cannot write {path}: it is not a regular file")
        try:
            draft.write_bytes(data)
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def unused_path(stem: str, suffix: str) -> Path:
    """The first of `stem-1.suffix`, `stem-2.suffix` and so on that is not in the working folder."""
    number = 1
    while (path := Path(f"{stem}-{number}{suffix}")).exists():
        number += 1
    return path
