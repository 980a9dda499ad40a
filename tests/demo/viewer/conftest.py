from types import SimpleNamespace

import moderngl
import numpy as np
import pytest
from frustumcull.demo.ui.events import Button, Key
from frustumcull.demo.ui.gui import Gui
from frustumcull.demo.viewer import actions
from frustumcull.demo.viewer.compiling import Compiling
from frustumcull.demo.viewer.hud import cards
from frustumcull.demo.viewer.viewer import Viewer
from slimgui import imgui

import frustumcull as fc

_CORNERS = (np.arange(8)[:, None] >> np.arange(3) & 1) - 0.5
_QUADS = np.array(
    [(0, 4, 6, 2), (1, 3, 7, 5), (0, 1, 5, 4), (2, 6, 7, 3), (0, 2, 3, 1), (4, 5, 7, 6)]
)


@pytest.fixture
def boxes():
    """Makes a scene of cubes, with a tour that starts at the origin and looks down −z."""

    def build(places, scales=1.0, names=None):
        cube = fc.Mesh(fc.Part(_CORNERS, _QUADS[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)))
        matrices = fc.transforms(places, scale=scales)
        scene = fc.Scene([cube], [0] * len(places), matrices, vectors="column", names=names)
        scene.lens = fc.Camera((0, 0, 0), (0, 0, -1), fov=60, near=0.5, far=40)
        scene.tour = fc.CameraPath([0, 10], [(0, 0, 0), (0, 0, 5)], [(0, 0, -5), (0, 0, 0)])
        return scene

    return build


@pytest.fixture
def yard(boxes):
    """A wall with a crate behind it, a post beside it, a bin out of view and a bench half in."""
    return boxes(
        [(0, 0, -10), (0, 0, -18), (7, 0, -12), (-22, 0, -10), (-10.8, 0, -10)],
        [(8, 6, 1), (3, 3, 3), (2, 4, 2), (3, 3, 3), (3, 2, 2)],
        ["wall", "crate", "post", "bin", "bench"],
    )


@pytest.fixture
def house():
    """Makes two storeys as one mesh, 3 high and 40 across, with a wall across the lower at z = −6.
    The camera stands downstairs and faces the wall."""

    def build(unit=1.0, cells=32):
        def panel(name, corner, right, up):
            u, v = np.meshgrid(*[np.linspace(0, 1, cells + 1)] * 2)
            points = corner + u.reshape(-1, 1) * right + v.reshape(-1, 1) * up
            a = np.arange(u.size).reshape(u.shape)[:-1, :-1].reshape(-1, 1)
            quads = a + np.array([0, 1, cells + 2, 0, cells + 2, cells + 1])
            return fc.Part(points * unit, quads.reshape(-1, 3), material=fc.Material(name=name))

        wide, deep = (40, 0, 0), (0, 0, -40)
        parts = [
            panel("tiles", (-20, 0, 20), wide, deep),
            panel("brick", (-20, 0, -6), wide, (0, 3, 0)),
            panel("plaster", (-20, 2.9, 20), deep, wide),
            panel("boards", (-20, 3, 20), wide, deep),
            panel("slate", (-20, 6, 20), wide, deep),
        ]
        scene = fc.Scene(fc.Mesh(parts), [0], [np.eye(4)], vectors="column", names=["house"])
        scene.tour = fc.CameraPath([0], [(0, 1.6 * unit, 0)], [(0, 1.6 * unit, -unit)])
        return scene

    return build


class OffscreenViewer(fc.ResourceOwner):
    """A viewer with no window, and the means to use it."""

    def __init__(self, ctx, scene, size, **options):
        super().__init__()
        self.size, self.told = size, []
        self.gui = self.own(Gui(ctx))
        self.framebuffer = self.own(fc.Canvas(ctx, size, encoded=True)).framebuffer
        state = actions.begin(scene, **{"camera": scene.camera_at(0), **options})
        self.viewer = self.own(Viewer(self.gui, scene, state, tell=self.told.append))
        self.run()

    @property
    def state(self):
        return self.viewer.state

    @property
    def observer(self):
        return self.viewer._opened.overlay.observer

    def run(self, frames=1, seconds=0.1):
        for _ in range(frames):
            self.viewer.draw(self.framebuffer, seconds)

    def send(self, *events):
        """As a window does, with a frame after each event."""
        for event in events:
            self._deliver(event)
            self.run()

    def burst(self, *events):
        """As a window does with events that all came during one slow frame."""
        for event in events:
            self._deliver(event)
        self.run(len(events))

    def _deliver(self, event):
        while not self.gui.ready_for(event):
            self.run()
        if not self.gui.feed(event):
            self.viewer.handle(event)

    def start_compiling(self):
        """As on the very first run. Returns a stand-in for the background warm-up."""
        warming = SimpleNamespace(done=False, rays_done=False)
        self.viewer._compiling = Compiling(warming, {self.state.mode})
        return warming

    def press(self, *names):
        for name in names:
            self.send(Key(name), Key(name, False))

    def click(self, x, y):
        self.send(Button("left", True, x, y), Button("left", False, x, y))

    def click_on(self, point, view):
        self.click(*view.project([point])[0])

    def picture(self):
        return self.viewer.picture(self.size)

    def bare_picture(self):
        self.state.show_hud = self.state.show_inset = False
        return self.picture()


@pytest.fixture
def open_viewer(ctx, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    viewers = fc.ResourceOwner()
    yield lambda scene, size=(400, 225), **options: viewers.own(
        OffscreenViewer(ctx, scene, size, **options)
    )
    viewers.release()
    assert ctx.error == "GL_NO_ERROR"


@pytest.fixture
def written(monkeypatch):
    """The text that the HUD's cards have shown since."""
    texts = []

    def recording(show):
        return lambda text, *rest: (texts.append(text), show(text, *rest))

    for name in ("note", "wrapped"):
        monkeypatch.setattr(cards, name, recording(getattr(cards, name)))
    return texts


@pytest.fixture
def alive(monkeypatch):
    """Counts the OpenGL objects that have been made since, and not released."""
    made = []

    def recording(make):
        def record(*arguments, **options):
            made.append(make(*arguments, **options))
            return made[-1]

        return record

    for name in (
        *("buffer", "texture", "depth_texture", "depth_renderbuffer"),
        *("framebuffer", "vertex_array", "program", "compute_shader"),
    ):
        monkeypatch.setattr(moderngl.Context, name, recording(getattr(moderngl.Context, name)))
    return lambda: sum(not isinstance(each.mglo, moderngl.InvalidObject) for each in made)


@pytest.fixture
def hued():
    """Makes the mask of a picture's pixels that have a colour's hue, however they are lit."""

    def mask(picture, color):
        pixels = picture.astype(np.float64)
        lengths = np.linalg.norm(pixels, axis=-1)
        return (pixels @ color > 0.992 * lengths * np.linalg.norm(color)) & (lengths > 110)

    return mask


@pytest.fixture
def controls(monkeypatch):
    """The middle of each control that has been laid out since, in points, by its label's id."""
    places = {}

    def recording(control):
        def record(label, *arguments, **options):
            result = control(label, *arguments, **options)
            middle = np.mean([imgui.get_item_rect_min(), imgui.get_item_rect_max()], axis=0)
            places[label.rpartition("##")[2]] = middle.tolist()
            return result

        return record

    kinds = "button small_button collapsing_header selectable slider_float slider_int"
    for name in (*kinds.split(), "input_text_with_hint"):
        monkeypatch.setattr(imgui, name, recording(getattr(imgui, name)))
    return places
