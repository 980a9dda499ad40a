"""Input as plain data. Positions are in framebuffer pixels, from the top left."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

ButtonName = Literal["left", "right", "middle"]


@dataclass(frozen=True)
class Key:
    """`name` is lower case: "w", "1", "f1", "space", "escape", "left", "shift", "ctrl"."""

    name: str
    down: bool = True


@dataclass(frozen=True)
class Typed:
    text: str


@dataclass(frozen=True)
class Motion:
    x: float
    y: float


@dataclass(frozen=True)
class Button:
    name: ButtonName
    down: bool
    x: float
    y: float


@dataclass(frozen=True)
class Wheel:
    """`steps` is positive away from the user."""

    steps: float
    x: float
    y: float


@dataclass(frozen=True)
class Drop:
    paths: tuple[Path, ...]


@dataclass(frozen=True)
class Blur:
    """The window lost the keyboard, so keys that are down will never be heard to come up."""


Event = Key | Typed | Motion | Button | Wheel | Drop | Blur
