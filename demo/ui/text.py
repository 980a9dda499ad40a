"""Text for people to read, wherever it is shown."""

import unicodedata
from collections.abc import Iterable

# Controls, lone surrogates, and the separators and overrides that move the text around them.
_UNSAFE = ("Cc", "Cs", "Zl", "Zp")
_REORDERING = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


def printable(text: str) -> str:
    """`text` with each character that could steer a terminal spelled out, as in `\\x1b`."""
    return "".join(
        ascii(letter)[1:-1]
        if unicodedata.category(letter) in _UNSAFE
        or unicodedata.bidirectional(letter) in _REORDERING
        else letter
        for letter in text
    )


def counted(count: float, noun: str) -> str:
    """As in "1 object" and "2,500 objects"."""
    return f"{count:,.0f} {noun}{'s' * (round(count) != 1)}"


def point_text(values: Iterable[float]) -> str:
    return ", ".join(f"{value + 0.0:.6g}" for value in values)


def memory_text(size: int) -> str:
    return f"{size / 2**20:,.1f} MiB" if size >= 2**20 else f"{-(-size // 1024)} KiB"
