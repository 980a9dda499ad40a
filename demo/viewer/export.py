"""Saving a view as options, as a picture, or as a camera path. No file is overwritten."""

import io
import shlex
from pathlib import Path

from PIL import Image

import frustumcull as fc

from ..ui.arrays import U8
from .state import ViewerState

_KEY_SECONDS = 0.1


def camera_options(state: ViewerState, size: tuple[int, int]) -> str:
    """Command-line options that give the culling camera's frame again, to the last digit."""
    camera = state.culling_camera
    options = [
        f"--eye={','.join(map(_exact, camera.eye))}",
        f"--target={','.join(map(_exact, camera.target))}",
        lens_options(camera),
        f"--size {size[0]}x{size[1]} --time {_exact(state.time)} --mode {state.mode}",
    ]
    if state.detail:
        options.append(f"--detail {_exact(state.detail)}")
    # The commands' defaults differ, so this is given either way.
    options.append("--shadows" if state.shadows else "--no-shadows")
    if state.fault is not None and state.mode == "sphere":
        options.append(f"--fault {state.fault}")
    if state.clip is not None:
        options.append(f"--clip={shlex.quote(state.clip)}")
    return " ".join(options)


def lens_options(camera: fc.Camera) -> str:
    lens = {"fov": camera.fov, "near": camera.near, "far": camera.far, "ortho": camera.ortho_height}
    chosen = {name: value for name, value in lens.items() if value and name not in camera.fitted}
    return " ".join(f"--{name} {_exact(value)}" for name, value in chosen.items())


def _exact(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")


def save_picture(picture: U8) -> Path:
    data = io.BytesIO()
    Image.fromarray(picture).save(data, "PNG")
    with fc.new_file("frustumcull", ".png") as path:
        fc.write_whole(path, data.getvalue())
    return path


class Recording:
    """A flight, as about ten keys a second from time 0."""

    def __init__(self, camera: fc.Camera) -> None:
        self.seconds = 0.0
        self._keys = [(0.0, camera)]

    def add(self, camera: fc.Camera, seconds: float) -> None:
        """The camera, `seconds` after the last call."""
        if seconds <= 0:
            return
        # The last key is always the latest camera, until it is far enough from the one before.
        if len(self._keys) > 1 and self._keys[-1][0] - self._keys[-2][0] < _KEY_SECONDS:
            self._keys.pop()
        self.seconds += seconds
        self._keys.append((self.seconds, camera))

    def save(self) -> Path:
        times, cameras = zip(*self._keys, strict=True)
        with fc.new_file("flight", ".json") as path:
            fc.CameraPath(times, [c.eye for c in cameras], [c.target for c in cameras]).save(path)
        return path
