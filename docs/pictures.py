"""Render every picture in the README and the manual: `uv run python docs/pictures.py`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from frustumcull.demo.cli.main import main as run
from frustumcull.demo.ui.gui import Gui
from frustumcull.demo.viewer import actions
from frustumcull.demo.viewer.state import Guide, Orbit, Picture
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
    "fault.jpg": ("verify trio --fault center-only --shadows --size 640x360", 1),
}


def viewer_picture(gui, scene, size=SIZE, *, mode="occlusion", prepare=None, **settings):
    state = actions.begin(scene, mode=mode)
    vars(state).update(settings, shadows=True)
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


def save(picture, name):
    if name.endswith(".png"):
        picture = picture.quantize(
            method=Image.Quantize.MAXCOVERAGE, kmeans=100, dither=Image.Dither.NONE
        )
    picture.save(IMAGES / name, quality=85, optimize=True)


def run_command(name):
    """A still is saved again, smaller than the commands make it."""
    (command, status), still = COMMANDS[name], not name.endswith(".webp")
    with TemporaryDirectory() as folder:
        output = Path(folder, "still.png") if still else IMAGES / name
        assert run([*command.split(), "-o", str(output)]) == status, command
        if still:
            with Image.open(output) as picture:
                save(picture, name)


def main():
    for name in COMMANDS:
        run_command(name)
    ctx, city = fc.headless_context(), scenes.build("city")
    gui = Gui(ctx)
    heat = {"picture": Picture.OVERDRAW, "show_inset": False}
    pictures = {
        "frozen.jpg": viewer_picture(gui, city, prepare=fly_out),
        "inspector.jpg": viewer_picture(gui, city, picked=hidden_building(ctx, city)),
        "casters.jpg": viewer_picture(
            gui, city, (1024, 576), observed=True, guides={Guide.CASCADES}, orbit=Orbit(zoom=0.35)
        ),
        "overdraw.jpg": np.hstack(
            [
                viewer_picture(gui, city, (640, 480), mode=m, **heat)
                for m in ("off", "tree", "occlusion")
            ]
        ),
    }
    for name, pixels in pictures.items():
        save(Image.fromarray(pixels), name)


if __name__ == "__main__":
    main()
