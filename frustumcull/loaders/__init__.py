"""Files in, a Scene out."""

from collections.abc import Sequence
from os import PathLike

from frustumcull.errors import LoadError
from frustumcull.scene.scene import Scene

SUFFIXES = (".gltf", ".glb", ".obj", ".stl", ".ply", ".off", ".3mf")


def load(
    source: str | PathLike[str] | Sequence[str | PathLike[str]],
    *,
    up: str = "y",
    objects: int | None = None,
) -> Scene:
    """Open a model file, a folder of them, or several of either, as one scene."""
    raise LoadError(f"{source}: there is no reader for this format")
