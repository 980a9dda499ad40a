"""Every tool gives the right answer on a scene that is edited, hidden in part and posed."""

import base64
import json

import numpy as np
import pytest
from props import cube

import frustumcull as fc
from frustumcull.measure.audit.plan import floor_plan
from frustumcull.measure.audit.run import audit
from frustumcull.measure.bench import bench
from frustumcull.measure.triangles import triangle_counts
from frustumcull.measure.verify import verify
from frustumcull.scene.search import find_object, matching_objects

SIZE = (320, 180)
BOX = cube()


def morphing_cube(path):
    """A cube of side 2 that is stored at (−4, 0, −10). Its clip morphs it to (4, 0, −10)."""
    [part] = BOX.parts
    points = 2 * part.positions[part.triangles.ravel()] + (-4, 0, -10)
    arrays = [points, np.tile((8, 0, 0), (36, 1)), np.array([[0], [100]]), np.ones((2, 1))]
    blobs = [array.astype("f4").tobytes() for array in arrays]
    uris = ["data:;base64," + base64.b64encode(blob).decode() for blob in blobs]
    kinds = ["VEC3", "VEC3", "SCALAR", "SCALAR"]
    channel = {"sampler": 0, "target": {"node": 0, "path": "weights"}}
    document = {
        "asset": {"version": "2.0"},
        "buffers": [{"uri": uris[n], "byteLength": len(blobs[n])} for n in range(4)],
        "bufferViews": [{"buffer": n, "byteLength": len(blobs[n])} for n in range(4)],
        "accessors": [
            {"bufferView": n, "componentType": 5126, "count": len(arrays[n]), "type": kinds[n]}
            for n in range(4)
        ],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "targets": [{"POSITION": 1}]}]}],
        "nodes": [{"name": "dancer", "mesh": 0}],
        "animations": [{"channels": [channel], "samplers": [{"input": 2, "output": 3}]}],
    }
    path.write_text(json.dumps(document))
    return fc.load(path)


def put(scene, name, place, scale=1.0, mesh=BOX):
    matrices = fc.transforms([place], scale=[np.broadcast_to(scale, 3)])
    return int(scene.add(mesh, matrices, vectors="column", names=[name])[0])


@pytest.fixture
def edited(tmp_path):
    """The scene and its objects' numbers. The eye is at the origin and looks down −z."""
    scene = morphing_cube(tmp_path / "dancer.gltf")
    rows = [
        ("removed wall", (0, 0, -3), (30, 30, 1)),
        ("removed tower", (90, 0, 0), (1, 500, 1)),
        ("hidden wall", (0, 0, -5), (30, 30, 1)),
        ("hidden twin", (0, 0, -10), 2),
        ("crate", (0, 0, -10), 2),
        ("statue", (-4, 0, -10), 2),  # where the dancer is stored
        ("buried", (4, 0, -10), 0.5),  # inside the posed dancer
        ("moved", (50, 0, 0), 1),
        ("behind", (0, 0, 6), 1),
    ]
    at = {"dancer": 0} | {row[0]: put(scene, *row) for row in rows}
    scene.tour = fc.CameraPath([0, 2], [(0, 0, 0)] * 2, [(0, 0, -1)] * 2)
    scene.lens = fc.Camera((0, 0, 0), (0, 0, -1), fov=60, near=0.5, far=40)
    scene.raycast((0, 0, 0), (0, 0, -1))  # Builds the structures that the edits must update.
    scene.remove([at["removed wall"], at["removed tower"]])
    scene.hide([at["hidden wall"], at["hidden twin"]])
    scene.move([at["moved"]], fc.transforms([(0, 3, -10)]), vectors="column")
    scene.set_time(1)
    return scene, at


def findings_of(result):
    return {(each["kind"], *sorted(each["objects"])) for each in result.to_json()["findings"]}


def test_every_tool_sees_the_scene_as_it_is_now(edited, renderer_of, culling_modes, open_viewer):
    scene, at = edited
    seen = sorted(at[name] for name in ("dancer", "crate", "statue", "moved"))
    view, renderer = scene.view(scene.camera_at(1), SIZE), renderer_of(scene)

    assert np.allclose(scene.extent(), [(-5, -1, -11), (5, 3.5, 6.5)])
    for name, x in (("statue", -4), ("crate", 0), ("dancer", 4)):
        hit = scene.raycast((x, 0.1, 0), (0, 0, -1))
        assert (hit.object, hit.distance) == (at[name], pytest.approx(9))
    assert find_object(scene, "behind") == at["behind"]
    assert matching_objects(scene, "wall", 9) == [at["hidden wall"]]

    assert fc.judge(scene, view, [], renderer.ctx).missing.tolist() == seen
    assert at["hidden wall"] in fc.judge(scene, view, scene.numbers, renderer.ctx).wasted
    assert verify(renderer, culling_modes, frames=1, size=SIZE).ok
    timed = bench(renderer, ["off", "occlusion"], frames=1, checked=1, size=SIZE)
    assert timed.ok and timed.summary("off")["objects_drawn"] == 6
    assert timed.summary("limit")["objects_drawn"] == len(seen)
    assert triangle_counts(renderer.settle(view))[:3] == (48, 12, 12)

    def explained(name):
        return fc.explain(scene, name, view, ctx=renderer.ctx)

    assert explained("buried").occluders == ("dancer",)
    assert explained("hidden twin").outcome is fc.Outcome.HIDDEN
    assert np.allclose(explained("dancer").center, (4, 0, -10), atol=0.01)

    result = audit(renderer, frames=2, size=SIZE, only_tour=True)
    assert findings_of(result) == {("never_seen", "buried")}
    assert result.off_path.tolist() == [at["behind"]] and [
        view.triangles for view in result.views
    ] == [48, 48]
    [storey] = floor_plan(renderer, result).storeys
    x, z = storey.walls.reshape(-1, 2).T
    assert np.allclose([x.min(), x.max()], (-5, 5)) and not ((z > -8) & (z < 5)).any()

    user = open_viewer(scene, time=1)
    user.click_on((4, 0, -9), user.viewer.frame.view)
    assert user.viewer.diagnostics.report.name == "dancer"
    added = [put(scene, "new", (x, -3, -10)) for x in (-2, 0, 2)]
    user.press("o")
    observer = user.observer
    assert set(added) <= set(observer.proxies.objects) <= set(np.flatnonzero(scene.shown))
    x, y = observer.view.project([(4, 1, -10)])[0] / observer.view.size
    assert observer.pick(x, y).object == at["dancer"]
    scene.remove([at["dancer"], *added])
    assert observer.pick(x, y) != at["dancer"]
    user.run(2)
    assert user.state.picked is None

    # A tour is as it would be for the shown objects alone.
    put(scene, "floor", (0, -2, -2), (24, 1, 24))
    shown = np.flatnonzero(scene.shown)
    alone = fc.Scene(BOX, [0] * len(shown), scene.matrices[shown], vectors="column")
    alone.animation = lambda scene, seconds: None  # An animated scene gets a wider orbit.
    for kind, height in (("orbit", None), ("walk", 1.5)):
        ours, expected = (each.make_tour(kind, eye_height=height) for each in (scene, alone))
        assert np.allclose(ours.eyes, expected.eyes)


def test_the_audit_finds_copies_and_see_through_walls_in_the_present_pose(edited, renderer_of):
    scene, at = edited
    scene.show([at["hidden twin"]])
    put(scene, "screen", (-4, 0, -7), (4, 4, 0.1), cube(alpha="blend"))
    result = audit(renderer_of(scene), frames=2, size=SIZE, only_tour=True)
    assert findings_of(result) == {
        ("duplicate", "crate", "hidden twin"),
        ("see_through", "screen"),
        ("never_seen", "buried"),
    }
    assert [view.triangles for view in result.views] == [72, 72]


def test_a_hidden_box_seals_nothing_in(edited):
    scene, _ = edited
    case = put(scene, "case", (0, 3, -10), 2)
    assert ("never_seen", "moved") in findings_of(audit(scene, frames=2, size=SIZE))
    scene.hide([case])
    assert ("never_seen", "moved") not in findings_of(audit(scene, frames=2, size=SIZE))


def test_an_animation_may_add_and_remove_objects_during_an_audit(edited, renderer_of):
    scene, at = edited
    sparks = [at["behind"]]

    def animation(scene, seconds):
        scene.remove(sparks)
        sparks[:] = [put(scene, "spark", (x, -3, -10), mesh=cube()) for x in range(0, 8, 2)]

    scene.animation = animation
    result = audit(renderer_of(scene), frames=3, size=SIZE, only_tour=True)
    assert findings_of(result) == {("never_seen", "buried")}
    assert [view.triangles for view in result.views] == [96] * 3 and not len(result.off_path)
