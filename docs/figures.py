"""Draw the figures of tutorial.md and culling.md: `uv run python docs/figures.py`.

The verdicts in them come from the library or from the tutorial's own functions. Plans are seen from
above, with the camera looking up the page: the plan's point (x, y) is the world's (x, 0, −y).
"""

import io
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import moderngl_window as mglw
import numpy as np
import tutorial
from frustumcull.demo.ui import palette
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Circle, Patch, Polygon, Rectangle
from PIL import Image
from pyrr import matrix44

import frustumcull as fc
from frustumcull.geometry.bounds import BOX_SIGNS, BOX_TRIANGLES

IMAGES = Path(__file__).parent / "images"
INK, FAINT, WRONG = "#1c2230", "#e4e7ec", "#d92c20"
COLORS = palette.VERDICTS
FRUSTUM_KEY = {
    "inside: drawn": palette.INSIDE,
    "partial: drawn": palette.PARTIAL,
    "outside: culled": palette.OUTSIDE,
}
DEPTH = LinearSegmentedColormap.from_list("depth", palette.DEPTH)
CUBE = fc.Mesh(fc.Part(BOX_SIGNS, BOX_TRIANGLES))
SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
STYLE = {
    "font.size": 11,
    "axes.titlesize": 11,
    "text.color": INK,
    "lines.color": INK,
    "patch.edgecolor": INK,
    "patch.force_edgecolor": True,
    "patch.linewidth": 0.8,
    "legend.frameon": False,
}


def panels(titles, height, limits=None, *, rows=1, key=None, **options):
    """A figure with a panel for each title. `limits` is left, right, bottom and top."""
    figure, axes = plt.subplots(
        rows, len(titles) // rows, figsize=(8, height), dpi=150, layout="constrained", **options
    )
    for panel, title in zip(axes.flat, titles, strict=True):
        panel.set(title=title, aspect="equal", xticks=[], yticks=[])
        panel.spines[:].set_visible(False)
        if limits:
            panel.axis(limits)
    if key:
        patches = [Patch(facecolor=color, label=label) for label, color in key.items()]
        figure.legend(handles=patches, loc="outside lower center", ncols=len(key))
    return figure, axes.ravel()


def save(figure, name):
    figure.savefig(file := io.BytesIO(), bbox_inches="tight", pad_inches=0.08)
    picture = Image.open(file).convert("RGB")
    picture = picture.quantize(128, Image.Quantize.MAXCOVERAGE, 8, dither=Image.Dither.NONE)
    picture.save(IMAGES / f"{name}.png", optimize=True)
    plt.close(figure)


def label(panel, place, text, **options):
    panel.text(*place, text, **{"ha": "center", "va": "center"} | options)


def arrow(panel, start, end, style="-|>"):
    shape = {"arrowstyle": style, "color": INK, "shrinkA": 0, "shrinkB": 0, "lw": 1.2}
    panel.annotate("", end, start, arrowprops=shape)


def show(panel, picture, **options):
    panel.imshow(picture, **options)
    panel.spines[:].set(visible=True, color=palette.MUTED)


def to_world(points):
    x, y = np.asarray(points, float).T
    return np.stack([x, np.zeros_like(x), -y], axis=-1)


def to_plan(points):
    return np.asarray(points)[..., ::2] * (1, -1)


def draw_frustum(panel, camera, aspect=1.0):
    outline = to_plan(camera.corners(aspect)[[0, 1, 5, 4]])
    panel.add_patch(Polygon(outline, fc=(*palette.INSIDE, 0.1), ec="none", zorder=0))
    panel.add_patch(Polygon(outline, fill=False, lw=1.4, zorder=3))
    panel.plot(*to_plan(camera.eye), "o", color=INK, ms=4)
    return outline


def plan_camera(fov, near, far):
    """A camera at the origin, and the tutorial's planes for it."""
    camera = fc.Camera((0, 0, 0), (0, 0, -1), fov=fov, near=near, far=far)
    return camera, tutorial.frustum_planes((camera.projection(1) @ camera.view()).T)


def tutorial_pictures():
    """Steps 1, 5 and 6, drawn by the tutorial's program."""
    width, height = 1280, 960
    options = {"backend": "egl"} if sys.platform == "linux" else {}
    window = mglw.get_local_window_cls("headless")(size=(2 * width, height), **options)
    mglw.activate_context(window=window)
    app = tutorial.Observed(ctx=window.ctx, wnd=window)
    window.ctx.line_width = 3

    def halves():
        pixels = np.frombuffer(window.fbo.read(), np.uint8).reshape(height, -1, 3)
        return np.hsplit(pixels[::-1], 2)

    def frame(culling):
        app.culling = culling
        window.clear(*app.clear_color)
        app.on_render(1.6, 0.0)
        return *halves(), window.title

    def still(objects, eye, target):
        window.clear(*app.clear_color)
        window.ctx.viewport = (0, 0, width, height)
        matrix = tutorial.camera(eye, target, width / height, 1.0, 300.0)
        app.program["view_projection"].write(matrix.astype("f4"))
        for mesh, model in objects:
            app.draw(app.arrays[mesh], model, palette.MUTED)
        return halves()[0]

    figure, axes = panels(["Three meshes", f"{len(tutorial.OBJECTS)} objects"], 2.6)
    row = [(i, matrix44.create_from_translation((2.7 * i - 2.7, 0.0, 0.0))) for i in range(3)]
    axes[0].imshow(still(row, (0.0, 4.0, 7.0), (0.0, 1.0, 0.0))[150:-100])
    axes[1].imshow(still(tutorial.OBJECTS, (0.0, 52.0, 82.0), (0.0, -4.0, 5.0))[150:-100])
    save(figure, "tutorial-scene")

    (unculled, _, all_drawn), (culled, observed, counts) = frame(False), frame(True)
    figure, axes = panels([f"Culling off: {all_drawn}", f"Culling on: {counts}"], 3.3)
    show(axes[0], unculled)
    show(axes[1], culled)
    save(figure, "tutorial-frame")

    key = {"drawn": palette.INSIDE, "culled": palette.OUTSIDE}
    figure, axes = panels(["The camera", "The observer"], 3.6, key=key)
    show(axes[0], culled)
    show(axes[1], observed)
    save(figure, "tutorial-observer")
    window.destroy()


def tutorial_bounds():
    titles = [
        "The mesh and its sphere",
        "Scaled, with the old radius:\ntoo small",
        "Scaled, with the radius\ntimes the largest stretch",
    ]
    figure, axes = panels(titles, 3.1, (-2.5, 2.5, -2.45, 2.45))
    outline = np.array([(-1.1, -0.8, 0), (0.8, -0.8, 0), (1.1, 0.2, 0), (-0.2, 0.8, 0)])
    center, radius = tutorial.bounding_sphere(outline)
    model = matrix44.create_from_scale((1.7, 0.9, 1.0)) @ matrix44.create_from_z_rotation(-0.4)
    placed, grown = tutorial.place_sphere(center, radius, model)
    scaled = outline @ model[:3, :3]
    shapes = [(outline, center, radius), (scaled, placed, radius), (scaled, placed, grown)]
    for panel, (points, middle, size) in zip(axes, shapes, strict=True):
        holds = (np.linalg.norm(points - middle, axis=1) <= size).all()
        color = palette.INSIDE if holds else WRONG
        panel.add_patch(Polygon(points[:, :2], fc=FAINT))
        panel.add_patch(Circle(middle[:2], size, fill=False, ec=color, lw=2))
        panel.plot(*middle[:2], "o", color=INK, ms=4)
    low, high = outline.min(axis=0)[:2], outline.max(axis=0)[:2]
    axes[0].add_patch(Rectangle(low, *(high - low), fill=False, ls="--"))
    axes[0].plot(*np.transpose([low, high]), "o", color=INK, ms=4)
    arrow(axes[0], center[:2], high)
    label(axes[0], low - 0.3, "low")
    label(axes[0], np.add(high, (0.4, 0.3)), "high")
    label(axes[0], (0.05, 0.33), "r", style="italic")
    save(figure, "tutorial-bounds")


def tutorial_planes():
    titles = ["Clip space, divided by w", "The world, from above, with inward normals"]
    figure, (clip, world) = panels(titles, 3.6)
    clip.axis((-2.1, 2.1, -1.7, 1.7))
    clip.add_patch(Polygon(SQUARE, fc=(*palette.INSIDE, 0.1), lw=1.4))
    world.axis((-6.2, 6.2, -0.9, 9.14))
    camera, planes = plan_camera(60, 2.5, 7.6)
    a, b, c, d = draw_frustum(world, camera)
    world.plot(*np.transpose([a, (0, 0), b]), ":", color=INK, lw=1)
    label(world, (0, -0.55), "camera")
    sides = [
        ("near", "w + z ≥ 0", (0, -1.3), a + b),
        ("far", "w − z ≥ 0", (0, 1.3), c + d),
        ("left", "w + x ≥ 0", (-1.58, 0), a + d),
        ("right", "w − x ≥ 0", (1.58, 0), b + c),
    ]
    for (name, inequality, place, ends), plane in zip(sides, planes, strict=False):
        label(clip, place, f"{name}\n{inequality}")
        middle, normal = ends / 2, to_plan(plane[:3])
        arrow(world, middle, middle + 1.2 * normal)
        label(world, middle - normal * (0.9 if plane[0] else 0.5), name)
    save(figure, "tutorial-planes")


def tutorial_test():
    titles = ["Three spheres and one plane", "A corner of the frustum"]
    key = {"drawn": palette.INSIDE, "culled": palette.OUTSIDE}
    figure, (one, corner) = panels(titles, 3.9, key=key)

    def sphere(panel, planes, place):
        kept = tutorial.in_frustum(planes, to_world([place]), np.ones(1))[0]
        panel.add_patch(Circle(place, 1, fc=key["drawn" if kept else "culled"]))
        panel.plot(*place, "o", color=INK, ms=4)

    one.axis((-3.4, 5.6, -4, 3.6))
    one.axvspan(0, 9, fc=(*palette.INSIDE, 0.1), ec="none")
    one.axvline(0, color=INK, lw=1.4)
    label(one, (-1.3, -3.7), "outside", style="italic")
    label(one, (1.2, -3.7), "inside", style="italic")
    cases = [(-1.8, "distance < −r"), (-0.6, "−r ≤ distance < r"), (1.25, "distance ≥ r")]
    for (x, text), y in zip(cases, (2.3, 0.05, -2.2), strict=True):
        sphere(one, np.array([(1.0, 0, 0, 0)]), (x, y))
        arrow(one, (0, y), (x, y))
        label(one, (max(x + 1.2, 0.3), y), text, ha="left")

    camera, planes = plan_camera(90, 1, 8)
    corner.axis((2.9, 11.9, 3.4, 11))
    draw_frustum(corner, camera)
    corner.plot((8, 12), (8, 8), (8, 11), (8, 11), ls="--", color=INK, lw=1)
    for place in ((9.55, 8.65), (5.3, 9.6), (8.3, 5.3)):
        sphere(corner, planes, place)
    label(corner, (4.3, 7.6), "far")
    label(corner, (4.75, 5.5), "right", rotation=45)
    label(corner, (10.2, 7.0), "out of view,\nbut kept")
    save(figure, "tutorial-test")


def spheres_and_boxes():
    titles = ["First each object's sphere", "Then the box, where the sphere is partial"]
    figure, axes = panels(titles, 3.7, (-8.6, 8.6, -0.6, 12.6), key=FRUSTUM_KEY)
    camera = fc.Camera((0, 0, 0), (0, 0, -1), fov=64, near=1, far=10)
    places = [(-0.9, 7.7), (-5.3, 6.0), (3.4, 5.4), (5.8, 1.9), (-3.6, 1.3), (3.0, 10.9), (0, 3.9)]
    halves = [(1, 0.7), (2.0, 0.35), (1.1, 0.8), (1, 0.7), (0.7, 0.7), (1.5, 0.3), (0.2, 1.0)]
    turns = fc.quaternions((0, 1, 0), [20, -58, -15, 30, 10, 0, 0])
    scale = np.insert(halves, 1, 0.1, axis=1)
    meshes = [fc.Mesh(fc.Part(BOX_SIGNS * half, BOX_TRIANGLES)) for half in scale]
    matrices = fc.transforms(to_world(places), rotation=turns)
    scene = fc.Scene(meshes, np.arange(len(meshes)), matrices, vectors="column")
    for panel, mode in zip(axes, ("sphere", "tree"), strict=True):
        draw_frustum(panel, camera)
        decisions = fc.Visibility(scene, mode).cull(fc.View(camera, (100, 100)))
        for index, matrix in enumerate(matrices):
            outcome, bound, _ = decisions.reason(index)
            box = places[index] + to_plan(to_world(SQUARE * halves[index]) @ matrix[:3, :3].T)
            sphere = places[index], scene.radii[index]
            if bound == fc.Bound.BOX:
                panel.add_patch(Circle(*sphere, fill=False, ls=":"))
                panel.add_patch(Polygon(box, fc=COLORS[outcome]))
            else:
                panel.add_patch(Circle(*sphere, fc=COLORS[outcome]))
                panel.add_patch(Polygon(box, fill=False))
    save(figure, "sphere-and-box")


def hierarchy():
    # 8 nodes of 8 leaves of 32 spheres.
    places = np.random.default_rng(0).uniform(-50, 50, (2048, 2))
    culler = fc.Culler(to_world(places), 0.6)
    camera = fc.Camera((-40, 0, 24), (-22, 0, -20), fov=48, near=3, far=58)
    frustum = camera.frustum(1)
    nodes, leaves = culler.boxes(1), culler.boxes(2)
    of_nodes, of_leaves = frustum.classify_boxes(*nodes), frustum.classify_boxes(*leaves)
    opened = np.repeat(of_nodes == fc.Verdict.PARTIAL, 8)
    partial = of_leaves == fc.Verdict.PARTIAL
    # Leaves overlap by less than a radius, so a sphere's is the one that it lies deepest in.
    centers = to_world(places)[:, None]
    margins = np.minimum(centers - leaves[0], leaves[1] - centers)[..., ::2].min(axis=2)
    tested = partial[margins.argmax(axis=1)]
    assert tested.sum() == 32 * partial.sum()
    titles = [
        f"{len(of_nodes)} nodes are tested,",
        f"then {opened.sum()} of {len(opened)} leaves,",
        f"then {tested.sum()} of {len(tested):,} spheres",
    ]
    key = {
        "inside: all kept": palette.INSIDE,
        "partial": palette.PARTIAL,
        "outside: all culled": palette.OUTSIDE,
        "not tested": FAINT,
    }
    figure, axes = panels(titles, 3.3, (-53, 53, -53, 53), key=key)
    levels = [(nodes, of_nodes, np.full(8, True)), (leaves, of_leaves, opened)]
    for panel, (boxes, verdicts, reached) in zip(axes, levels, strict=False):
        for low, high, verdict, seen in zip(*map(to_plan, boxes), verdicts, reached, strict=True):
            color = COLORS[verdict] if seen else FAINT
            panel.add_patch(Rectangle(low, *(high - low), fc=color, ec="white", lw=1.5))
    verdicts = frustum.classify_spheres(to_world(places), 0.6)
    axes[2].scatter(*places[~tested].T, s=7, color=FAINT, lw=0)
    axes[2].scatter(*places[tested].T, s=11, color=[COLORS[v] for v in verdicts[tested]], lw=0)
    for panel in axes:
        draw_frustum(panel, camera)
    save(figure, "hierarchy")


def blocks(rows):
    """A scene of boxes on the ground, from rows of plan x and y, half width, half depth, height."""
    x, y, across, deep, height = np.array(rows, float).T
    places, scale = np.c_[x, height / 2, -y], np.c_[across, height / 2, deep]
    matrices = fc.transforms(places, scale=scale)
    return fc.Scene(CUBE, np.zeros(len(rows), int), matrices, vectors="column")


def corners_of(scene, index):
    matrix = scene.matrices[index]
    return BOX_SIGNS @ matrix[:3, :3].T + matrix[:3, 3]


def show_depth(panel, distances, far, **options):
    show(panel, np.minimum(distances, far), cmap=DEPTH, vmin=0, vmax=far, **options)


def depth_pyramid(ctx):
    scene = blocks(
        [(-2.4, 9, 2.9, 0.5, 5.6), (4.6, 13, 2, 1, 3.4), (-3.6, 18, 1.3, 1, 4), (5, 19, 1.2, 1, 7)]
    )
    camera, size = fc.Camera((0, 2.4, 0), (0, 2.4, -1), fov=50, near=1, far=28), (128, 96)
    figure, axes = panels([""] * 3, 2.1)
    with fc.Renderer(ctx, scene) as renderer:
        frame = renderer.settle(camera, size, mode="occlusion")
        for panel, level in zip(axes, (0, 2, 4), strict=True):
            distances = frame.pixels.pyramid_level(level)[0]
            panel.set_title("Level {}: {} × {} texels".format(level, *distances.shape[::-1]))
            show_depth(panel, distances, 28, extent=(0, *size, 0), interpolation="nearest")
            for index, name in ((2, "A"), (3, "B")):
                pixels = frame.view.project(corners_of(scene, index))
                low, high = pixels.min(axis=0), pixels.max(axis=0)
                panel.add_patch(Rectangle(low, *(high - low), fill=False, ec=palette.PICKED, lw=2))
                tag = {"fc": palette.PICKED, "ec": "none", "pad": 2}
                label(panel, ((low + high)[0] / 2, low[1] - 5), name, weight="bold", bbox=tag)
        assert frame.decisions.having(fc.Outcome.OCCLUDED).tolist() == [2]
    bar = figure.colorbar(axes[0].images[0], ax=axes, shrink=0.8, aspect=12, pad=0.02)
    bar.set_ticks((0, 28), labels=["near", "far"])
    save(figure, "depth-pyramid")


def two_passes(ctx):
    walls = [(-4.6, 8, 3.4, 0.6, 5), (5.4, 8, 2.6, 0.6, 5)]
    scene = blocks(walls + [(x, y, 1, 1, 3) for x in range(-12, 13, 4) for y in (13.5, 18.5, 23.5)])
    before, now = (fc.Camera((x, 2, 0), (x, 2, -1), fov=42, near=1, far=27) for x in (-1.5, 0.8))
    size = (320, 180)
    with fc.Renderer(ctx, scene) as renderer:
        last = renderer.settle(before, size, mode="occlusion")
        last_depth = renderer.depth()
        frame = renderer.draw(now, size, mode="occlusion")
        final_depth = renderer.depth()
        early = np.intersect1d(last.decisions.drawn, frame.decisions.drawn)
        renderer.draw_only(frame.draw_ranges(early), now, size)
        early_depth = renderer.depth()
    key = {
        "drawn": palette.INSIDE,
        "drawn late": palette.PICKED,
        "occluded": palette.OCCLUDED,
        "outside": palette.OUTSIDE,
        "not tested yet": FAINT,
    }
    titles = ["Last frame", "Early pass: draw the same\nfrom the new position"]
    titles += ["Late pass: test the rest,\nand draw what shows", "", "", ""]
    figure, axes = panels(titles, 4.5, rows=2, key=key, height_ratios=(4, 3))

    def colors(decisions):
        outcomes = [decisions.reason(index).outcome for index in range(len(scene))]
        return [palette.INSIDE if o == fc.Outcome.PARTIAL else COLORS[o] for o in outcomes]

    first = [palette.INSIDE if index in early else FAINT for index in range(len(scene))]
    second = colors(frame.decisions)
    for index in frame.decisions.entered:
        second[index] = palette.PICKED
    plans = [(before, colors(last.decisions)), (now, first), (now, second)]
    for panel, (camera, fills) in zip(axes, plans, strict=False):
        panel.axis((-20.5, 20.5, -1, 28))
        draw_frustum(panel, camera, size[0] / size[1])
        for index, fill in enumerate(fills):
            panel.add_patch(Polygon(to_plan(corners_of(scene, index)[[0, 1, 5, 4]]), fc=fill))
    for panel, distances in zip(axes[3:], (last_depth, early_depth, final_depth), strict=True):
        show_depth(panel, distances, 32)
    axes[3].set_ylabel("depth buffer")
    save(figure, "two-passes")


def main():
    plt.switch_backend("agg")
    plt.rcParams.update(STYLE)
    tutorial_pictures()
    tutorial_bounds()
    tutorial_planes()
    tutorial_test()
    spheres_and_boxes()
    hierarchy()
    ctx = fc.headless_context()
    depth_pyramid(ctx)
    two_passes(ctx)


if __name__ == "__main__":
    main()
