"""`view`: the viewer in a window or, with no display, a short tour offscreen."""

import gc
from contextlib import nullcontext

import frustumcull as fc

from ...ui.text import printable
from ...viewer.window import has_display, open_window
from .. import drawing
from ..empty_views import warn_if_empty, warn_if_tour_is_empty
from ..opening import announce_tour, open_scene
from ..options import CameraOptions, DrawOptions, SceneOptions
from ..outputs import save_picture
from ..progress import working
from ..terminal import note, print_json, say, warn
from ..tour_pictures import TourPictures, frame_json, settled

_TOUR_FRAMES = 8
# At Python's default threshold of 700, garbage collection takes a tenth of the compile time.
_OBJECTS_A_COLLECTION = 20_000


def run(
    options: SceneOptions,
    camera: CameraOptions,
    draw: DrawOptions,
    *,
    mode: str | None,
    vsync: bool,
) -> int:
    mode = drawing.chosen_mode(mode, draw.fault)
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    with fc.BackgroundWarmUp() if has_display() and not draw.as_json else nullcontext() as warming:
        return _view(options, camera, draw, mode, vsync, warming)


def _view(
    options: SceneOptions,
    camera: CameraOptions,
    draw: DrawOptions,
    mode: str,
    vsync: bool,
    warming: fc.BackgroundWarmUp | None,
) -> int:
    fault, size = draw.fault, draw.pixels
    scene = open_scene(options, camera)
    drawing.choose_detail(scene, draw.detail)
    if draw.as_json:
        with (
            drawing.offscreen() as ctx,
            drawing.rendering(ctx, scene, mode, fault, draw.shadows) as renderer,
            working("Drawing"),
        ):
            frame = settled(renderer, camera.moment, size)
            document = frame_json(frame)
            announce_tour(scene, options, camera)
            warn_if_empty([frame])
        print_json(document | {"time": camera.moment, "fault": fault})
        return 0
    try:
        window = open_window(f"frustumcull - {printable(scene.name)}", size, vsync=vsync)
    except fc.CapabilityError as error:
        if has_display():
            warn(str(error))
        return _tour_offscreen(scene, options, camera, mode, draw)

    from ...viewer.compiling import Compiling
    from ...viewer.viewer import run_viewer

    with window:
        fc.check_mode(window.ctx, mode)
        software = fc.driver_profile(window.ctx).software
        shadows = not software if draw.shadows is None else draw.shadows
        # The first frame waits for shadows to compile only if they were asked for.
        shadows_ready = shadows and (bool(draw.shadows) or warming is None or warming.done)
        drawing.warm_up(window.ctx, scene, mode, shadows_ready)
        ready = {mode, "shadows"} if shadows_ready else {mode}
        announce_tour(scene, options, camera)
        still = scene.camera_at(camera.moment) if camera.pose else None
        run_viewer(
            window,
            scene,
            mode=mode,
            fault=fault,
            shadows=shadows,
            camera=still,
            time=camera.moment,
            up=options.up,
            tell=say,
            on_first_frame=lambda frame: warn_if_empty([frame]),
            compiling=Compiling(warming, ready) if warming else None,
        )
    return 0


def _tour_offscreen(
    scene: fc.Scene, options: SceneOptions, camera: CameraOptions, mode: str, draw: DrawOptions
) -> int:
    from frustumcull.measure.bench import bench
    from frustumcull.measure.drawable import check_drawable

    from .bench import show_benchmark

    check_drawable(scene)
    fault, size = draw.fault, draw.pixels
    modes = ["off", fc.DEFAULT_MODE if mode == "off" else mode]
    with (
        drawing.offscreen() as ctx,
        drawing.rendering(ctx, scene, mode, fault, draw.shadows) as renderer,
    ):
        note("There is no display to open a window on, so here is a short tour, flown offscreen.")
        announce_tour(scene, options, camera)
        with (
            working("Drawing"),
            TourPictures(renderer, size, overlay=True, fault=fault) as tour_pictures,
        ):
            _, picture = tour_pictures.take(camera.moment)
        with working("Flying the tour") as progress:
            result = bench(renderer, modes, frames=_TOUR_FRAMES, size=size, progress=progress)
        warn_if_tour_is_empty(renderer, size)
    show_benchmark(scene.name, result)
    say("")
    try:
        with fc.new_file("frustumcull", ".png") as path:
            save_picture(path, picture)
    except (fc.InputError, OSError) as error:
        warn(f"no picture was saved: {error}")
    else:
        say(f"Saved a picture as {path}")
    return 0 if result.ok else 1
