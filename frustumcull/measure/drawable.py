"""Refusing to measure a scene that has nothing to draw."""

from frustumcull.errors import InputError
from frustumcull.scene.scene import Scene


def check_drawable(scene: Scene) -> None:
    """Raise `InputError` if there is nothing to draw, since every check would then pass."""
    if not scene.triangle_count:
        raise InputError(f"there is nothing to draw: {scene.name} has no triangles")
    if scene.animation is None and not scene.contents.shown_triangles().any():
        raise InputError(f"there is nothing to draw: every object of {scene.name} is hidden")
