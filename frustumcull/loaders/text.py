"""Lines of numbers, parsed by NumPy many thousands at a time."""

import codecs
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from frustumcull.arrays import F64, I64, U8
from frustumcull.errors import InputError

Number = TypeVar("Number", np.float64, np.int64)

# Lines per block: enough to amortise NumPy's overhead, and few enough to stay in the cache.
_BLOCK_LINES = 1 << 14
_NEWLINE, _SPACE = ord("\n"), ord(" ")
# Tabs and other control characters, such as the end-of-file mark of DOS, count as spaces.
_TO_SPACES = bytes(_SPACE if byte < _SPACE and byte != _NEWLINE else byte for byte in range(256))
_INDENT = re.compile(rb"\n +")
# How older Windows programs print NaN and infinity. These must not parse as 1 and a comment.
_WINDOWS_NAN = re.compile(rb"1\.#(?:IN[DF]|[QS]NAN)\d*(?:e\+0+)?", re.IGNORECASE)
_COMMENT = re.compile(rb"#[^\n]*")


def as_text(data: bytes) -> str:
    """A name from a file. Bytes that are not UTF-8 show as replacement marks."""
    return data.decode("utf-8", "replace")


def as_reference(data: bytes) -> str:
    """A path from a file. Bytes that are not UTF-8 are kept, to match a name that has them too."""
    return data.decode("utf-8", "surrogateescape")


class Table(NamedTuple):
    """The numbers on some lines: all the `values` in order, and the `counts` on each line."""

    values: F64
    counts: I64

    @property
    def starts(self) -> I64:
        return np.cumsum(self.counts) - self.counts

    def columns(self, first: int | I64, width: int) -> F64:
        """(N, width) numbers from column `first` on, with 0 where a line is too short."""
        if isinstance(first, int) and len(self.counts):
            shortest = self.counts.min()
            if first + width <= shortest == self.counts.max():
                return self.values.reshape(-1, shortest)[:, first : first + width]
        wanted = np.asarray(first)[..., None] + np.arange(width)
        found = np.append(self.values, 0).take(self.starts[:, None] + wanted, mode="clip")
        return np.where(wanted < self.counts[:, None], found, 0)


class Lines:
    """A text file as numbered lines, less their indentation. `rows` are line numbers from 0."""

    def __init__(self, data: bytes) -> None:
        if b"\0" in data[:1024].rstrip(b"\0"):
            raise InputError("it is not plain text; if it is UTF-16, save it as UTF-8")
        data = data.removeprefix(codecs.BOM_UTF8).replace(b"\xc2\xa0", b" ")
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").translate(_TO_SPACES)
        self._data = _INDENT.sub(b"\n", data.lstrip(b" ")) + b"\n"
        self._bytes = np.frombuffer(self._data, np.uint8)
        self._ends = np.flatnonzero(self._bytes == _NEWLINE)
        self._starts = np.concatenate([[0], self._ends[:-1] + 1])
        self._initials = self._bytes[self._starts]

    def __len__(self) -> int:
        return len(self._ends)

    def __getitem__(self, row: int) -> bytes:
        return self._data[self._starts[row] : self._ends[row]].rstrip()

    def filled(self) -> I64:
        """The rows that are neither blank nor comments."""
        return np.flatnonzero((self._initials != _NEWLINE) & (self._initials != ord("#")))

    def starting(self, word: bytes, *, joined: bool = False) -> I64:
        """The rows whose first word is `word`, or if `joined` starts with it, in either case."""
        rows = np.flatnonzero(self._initials | 0x20 == word[0])
        for offset, letter in enumerate(word[1:], 1):
            rows = rows[self._bytes[self._starts[rows] + offset] | 0x20 == letter]
        if joined:
            return rows
        return rows.compress(self._bytes[self._starts[rows] + len(word)] <= _SPACE)

    def error(self, row: int, cause: str) -> InputError:
        """An error that quotes the line."""
        return InputError(f"line {row + 1}, {as_text(self[row][:60])!r}: {cause}")

    def require(self, rows: I64, good: NDArray[np.bool_], cause: str) -> None:
        """Refuse the first of `rows` that is not `good`."""
        if not good.all():
            raise self.error(rows[good.argmin()], cause)

    def blocks(self, rows: I64, skip: int) -> Iterator[tuple[I64, bytes]]:
        """Ascending `rows` a block at a time, with their text less comments and `skip` letters."""
        for first in range(0, len(rows), _BLOCK_LINES):
            some = rows[first : first + _BLOCK_LINES]
            starts, ends = self._starts[some] + skip, self._ends[some] + 1
            runs = np.diff(np.stack([starts, ends], axis=1).ravel())
            wanted = np.repeat(np.arange(len(runs)) % 2 == 0, runs)
            block = self._bytes[starts[0] : ends[-1]][wanted].tobytes()
            if b"#" in block:
                block = _COMMENT.sub(b"", _WINDOWS_NAN.sub(b"nan", block))
            yield some, block

    def parse(
        self, rows: I64, block: bytes, kind: type[Number], separator: bytes = b" "
    ) -> tuple[NDArray[Number], I64, U8]:
        """A block's numbers, how many are on each row, and the character before each number."""
        letters = np.frombuffer(b" " + block, np.uint8)
        gaps = (letters <= _SPACE) | (letters == ord(separator))
        before = np.flatnonzero(gaps[:-1] & ~gaps[1:])
        counts = np.diff(np.searchsorted(before, np.flatnonzero(letters == _NEWLINE)), prepend=0)
        block = block.replace(separator, b" ")
        values = _numbers(block, kind, len(before))
        if values is None:
            wanted = "whole number" if kind is np.int64 else "number"
            for row, line in zip(rows, block.split(b"\n"), strict=False):
                if _numbers(line, kind, len(line.split())) is None:
                    word = next((w for w in line.split() if _numbers(w, kind, 1) is None), line)
                    hint = "; use a decimal point, and spaces between" if b"," in word else ""
                    raise self.error(row, f"{as_text(word[:30])!r} is not a {wanted}{hint}")
            raise self.error(rows[0], f"something from here on is not a {wanted}")
        return values, counts, letters[before]

    def table(self, rows: I64, skip: int = 0) -> Table:
        """The numbers on `rows`, after the first `skip` letters of each."""
        parsed = [self.parse(*block, np.float64)[:2] for block in self.blocks(rows, skip)]
        return Table(
            np.concatenate([np.empty(0), *(values for values, _ in parsed)]),
            np.concatenate([np.empty(0, np.int64), *(counts for _, counts in parsed)]),
        )

    def points(self, rows: I64, skip: int = 0) -> tuple[F64, Table]:
        """The (N, 3) positions that start `rows`, and all the numbers on them."""
        table = self.table(rows, skip)
        self.require(rows, table.counts >= 3, "a vertex needs x, y and z")
        return np.ascontiguousarray(table.columns(0, 3)), table

    def require_finite(self, rows: I64, points: F64, used: NDArray[Any]) -> None:
        """Refuse the first of the `points` on `rows` that is `used` and is not finite."""
        if not np.isfinite(points).all():
            unused = ~np.isin(np.arange(len(rows)), used)
            self.require(rows, np.isfinite(points).all(1) | unused, "a position is NaN or infinite")


def listed_numbers(text: bytes, name: str) -> F64:
    """The numbers between spaces in the list called `name`. There may be none."""
    if b"#" in text:
        text = _WINDOWS_NAN.sub(b"nan", text)
    try:
        return np.fromstring(text, sep=" ") if text and not text.isspace() else np.empty(0)
    except ValueError as error:
        raise InputError(f"{name} has something that is not a number") from error


def _numbers(text: bytes, kind: type[Number], count: int) -> NDArray[Number] | None:
    if not count:
        return np.empty(0, kind)
    try:
        values = np.fromstring(text, kind, sep=" ")
    except ValueError:
        return None
    return values if len(values) == count else None
