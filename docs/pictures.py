"""Render the screenshots in the README and the manual: `uv run python docs/pictures.py`."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from frustumcull.demo.cli.main import main as run
from frustumcull.demo.ui.gui import Gui
from frustumcull.demo.viewer import actions
from frustumcull.demo.viewer.state import Guide, Orbit, Picture
from frustumcull.demo.viewer.viewer import Viewer
from PIL import Image, ImageDraw, ImageFont

import frustumcull as fc
from frustumcull import scenes

IMAGES = Path(__file__).parent / "images"
SIZE, HALF = (1280, 720), (480, 360)
ORANGE = (1, 0.35, 0.05, 1)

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


def visible_pictures(ctx):
    """The pictures of visible.md, from the results of its examples."""
    page = (IMAGES.parent / "visible.md").read_text("utf-8")
    torus, street, building = results = {}, {}, {}
    for example, names in zip(re.findall(r"```python\n(.*?)```", page, re.S), results, strict=True):
        exec(example, names)

    def drawn(scene, view):
        with fc.Renderer(ctx, scene) as renderer:
            renderer.shadows = True
            renderer.draw(view)
            return renderer.picture()

    seen = np.isin(np.arange(len(torus["triangles"])), torus["faces"])
    parts = [
        fc.Part(torus["positions"], torus["triangles"][chosen], material=fc.Material(color))
        for chosen, color in ((seen, ORANGE), (~seen, (0.45, 0.47, 0.52, 1)))
    ]
    painted = fc.Scene(fc.Mesh(parts), [0], [np.eye(4)], vectors="column")
    eyes = torus["view"].camera.eye, (1, 5.5, 5)
    faces = [drawn(painted, fc.View(fc.Camera(eye, (0, -0.4, 0)), HALF)) for eye in eyes]

    labelled = Image.fromarray(drawn(street["scene"], street["view"]))
    pen, font = ImageDraw.Draw(labelled), ImageFont.load_default(15)
    for box, fraction in street["labels"]:
        pen.rectangle(box, outline="yellow", width=2)
        pen.text(box[:2], f"{fraction:.0%}", "yellow", font, "ld", stroke_width=2, stroke_fill=0)

    view, halves = fc.View(fc.Camera((13, 13, 17), (0, 4, 0), fov=42), HALF), []
    for name, color in (("shell", ORANGE[:3]), ("inside", (0.6, 0.62, 0.7))):
        matrices = building["scene"].matrices[building[name]]
        options = {"vectors": "column", "colors": [color] * len(matrices)}
        halves.append(
            drawn(fc.Scene(building["box"], [0] * len(matrices), matrices, **options), view)
        )
    return {
        "faces.jpg": np.hstack(faces),
        "labels.jpg": np.array(labelled),
        "shell.jpg": np.hstack(halves),
    }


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
        "inspector.jpg": viewer_picture(
            gui, city, picked=hidden_building(ctx, city), show_tools=True
        ),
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
    for name, pixels in (pictures | visible_pictures(ctx)).items():
        save(Image.fromarray(pixels), name)


if __name__ == "__main__":
    main()
