"""Output files, written whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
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


@contextmanager
def new_file(stem: str, suffix: str) -> Iterator[Path]:
    """Claim the first free name of `stem-1.suffix`, `stem-2.suffix` and so on, to be written.

    It is created empty in the working folder, so that no other program takes it meanwhile, and it
    is removed if the block fails.
    """
    for number in count(1):
        path = Path(f"{stem}-{number}{suffix}")
        try:
            path.touch(exist_ok=False)
            break
        except OSError as error:
            # Windows says "permission denied" of a name that a folder has.
            if not (isinstance(error, FileExistsError) or os.path.lexists(path)):
                raise InputError(f"cannot write {path}: {error.strerror}") from error
    try:
        yield path
    except BaseException:
        path.unlink(missing_ok=True)
        raise
