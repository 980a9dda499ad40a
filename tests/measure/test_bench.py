import numpy as np
from props import SIZE, arrange, cube, sheet

from frustumcull.measure.bench import bench

CUBE, GLASS = cube(), sheet(color=(1, 1, 1, 0.5), alpha="blend")
PLACED = (
    ("wall", sheet(), (0, 0, -5), 6),
    ("pane", GLASS, (0, 0, -3), 2),
    ("pane behind the pane", GLASS, (0, 0, -4), 1),
    ("hidden pane", GLASS, (0, 0, -9), 1),
    ("hidden", CUBE, (0, 0, -20), 2),
    ("outside", CUBE, (0, 0, 20), 2),
)


def test_counts_and_the_limit(renderer_of):
    modes = ["off", "tree", "occlusion"]
    result = bench(renderer_of(arrange(*PLACED)), modes, frames=3, size=SIZE).to_json()
    assert [result["modes"][mode]["objects_drawn"] for mode in modes] == [6, 5, 3]
    assert (result["limit"]["objects_drawn"], result["limit"]["triangles_drawn"]) == (3, 6)
    off, tree = (result["modes"][mode] for mode in ("off", "tree"))
    assert tree["speedup"] == off["frame_ms"]["mean"] / tree["frame_ms"]["mean"]


def test_no_speed_up_without_off_or_for_a_wrong_picture(renderer_of):
    renderer = renderer_of(arrange(*PLACED))
    assert bench(renderer, ["tree"], frames=1, size=SIZE).speedup("tree") is None
    renderer.mode, renderer.fault = "sphere", "flip-left"
    result = bench(renderer, ["off", "sphere", "tree"], frames=1, size=SIZE)
    assert not result.ok
    assert result.speedup("sphere") is None
    assert result.speedup("tree") > 0


def test_modes_take_turns_in_rotating_order(renderer_of):
    order = []
    renderer = renderer_of(arrange(*PLACED))
    result = bench(
        renderer, ["off", "tree"], frames=2, size=SIZE, overlay=lambda f: order.append(f.mode)
    )
    assert order[-4:] == ["off", "tree", "tree", "off"]
    assert np.all(result.samples["limit"]["overlay_ms"] == 0)
