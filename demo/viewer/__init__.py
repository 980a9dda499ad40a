"""The interactive viewer."""

from frustumcull.render.modes import DEFAULT_MODE
from frustumcull.scene.camera import Camera
from frustumcull.scene.scene import Scene

from ..window import Window


def run_viewer(
    window: Window,
    scene: Scene,
    *,
    mode: str = DEFAULT_MODE,
    fault: str | None = None,
    camera: Camera | None = None,
    time: float = 0.0,
    up: str = "y",
) -> None:
    """Fly through `scene` until the user quits: along its tour from `time`, or still at `camera`.

    `up` is passed to `load` for files that are dropped on the window.
    """
    raise NotImplementedError
