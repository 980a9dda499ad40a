"""The interactive viewer."""

from collections.abc import Callable

from frustumcull.render.modes import DEFAULT_MODE
from frustumcull.scene.camera import Camera
from frustumcull.scene.scene import Scene

from .. import actions
from ..window import Window
from .viewer import Viewer


def run_viewer(
    window: Window,
    scene: Scene,
    *,
    mode: str = DEFAULT_MODE,
    fault: str | None = None,
    camera: Camera | None = None,
    time: float = 0.0,
    up: str | None = None,
    tell: Callable[[str], None],
) -> None:
    """Fly through `scene` until the user quits: along its tour from `time`, or still at `camera`.

    `up` is passed to `load` for files that are dropped on the window. `tell` prints a line.
    """
    state = actions.begin(scene, mode=mode, fault=fault, camera=camera, time=time)
    state.vsync = window.vsync
    viewer = Viewer(window.gui, scene, state, window=window, up=up, tell=tell)
    window.run(viewer, finish=viewer.release)
