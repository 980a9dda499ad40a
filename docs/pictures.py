"""Render every picture in the README and the manual: `uv run python docs/pictures.py`."""

from pathlib import Path

import numpy as np
from frustumcull.demo.cli.main import main as run
from frustumcull.demo.ui.gui import Gui
from frustumcull.demo.viewer import actions
from frustumcull.demo.viewer.state import Picture
from frustumcull.demo.viewer.viewer import Viewer
from PIL import Image

import frustumcull as fc
from frustumcull import scenes

IMAGES = Path(__file__).parent / "images"
SIZE = (1280, 720)

# Each picture's command line, and the exit status that it must have.
COMMANDS = {
    "tour.webp": ("render city --size 896x504 --time 5 --seconds 4", 0),
    "trio.jpg": ("render trio --mode triangle", 0),
    "lab.png": ("lab --point=-3,0,-2 --radius 1", 0),
    "fault.jpg": ("verify trio --fault center-only --size 640x360", 1),
}


def viewer_picture(gui, scene, size=SIZE, *, mode="occlusion", prepare=None, **settings):
    state = actions.begin(scene, mode=mode)
    vars(state).update(settings)
    if prepare:
        prepare(state)
    viewer = Viewer(gui, scene, state)
    pixels = viewer.picture(size)
    viewer.release()
    return pixels


def fly_out(state):
    actions.switch_freeze(state)
    eye = np.array(state.camera.eye)
    state.camera = state.camera.moved(np.add(eye, (150, 150, 110)), np.add(eye, (0, 0, -150)))


def hidden_building(ctx, scene):
    """The nearest house that is occluded at the start of the tour."""
    camera = scene.camera_at(0)
    with fc.Renderer(ctx, scene) as renderer:
        hidden = renderer.settle(camera, SIZE).decisions.having(fc.Outcome.OCCLUDED)
    hidden = hidden[[scene.name_of(index).startswith("terrace") for index in hidden]]
    return int(hidden[np.linalg.norm(scene.centers[hidden] - camera.eye, axis=1).argmin()])


def main():
    for name, (command, status) in COMMANDS.items():
        assert run([*command.split(), "-o", str(IMAGES / name)]) == status, command
    ctx, city = fc.headless_context(), scenes.build("city")
    gui = Gui(ctx)
    heat = {"picture": Picture.OVERDRAW, "show_inset": False}
    pictures = {
        "frozen.jpg": viewer_picture(gui, city, prepare=fly_out),
        "inspector.jpg": viewer_picture(gui, city, picked=hidden_building(ctx, city)),
        "overdraw.jpg": np.hstack(
            [
                viewer_picture(gui, city, (640, 480), mode=m, **heat)
                for m in ("off", "tree", "occlusion")
            ]
        ),
    }
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(IMAGES / name, quality=88)


if __name__ == "__main__":
    main()
