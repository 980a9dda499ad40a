"""A scene whose objects come and go, against one built afresh with the same objects."""

from dataclasses import replace

import numpy as np
import pytest
from props import (
    CAMERA,
    SIZE,
    arrange,
    cube,
    exact_frame,
    jumble,
    random_camera,
    random_matrices,
    sheet,
    texture,
)

import frustumcull as fc
from frustumcull import scenes
from frustumcull.measure.verify import Capture, compare, verify
from frustumcull.scene import mesh_table

EMPTY = fc.Mesh([])


def at(*places):
    return fc.transforms(places)


def new_mesh(rng):
    color = (*rng.uniform(0.2, 1, 3), 1)
    match rng.integers(4):
        case 0:
            return cube(color=color)
        case 1:
            image = texture(rng.integers(256, size=(2, 2, 4)))
            return sheet(int(rng.integers(1, 9)), texture=image, alpha="mask", double_sided=True)
        case 2:
            return sheet(3, 0.1, color=(*color[:3], 0.5), alpha="blend", double_sided=True)
    return sheet(int(rng.integers(8, 36)), 0.1, color=color, double_sided=True)


class Script:
    """Changes a scene at random, and keeps its own record of the objects."""

    def __init__(self, scene, rng):
        self.scene, self.rng, self.hidden, self.known = scene, rng, set(), list(scene.meshes)
        self.objects = {
            number: [
                scene.meshes[mesh],
                scene.matrices[number].copy(),
                (scene.contents.table.tints[number] / 255) ** 2,
            ]
            for number, mesh in enumerate(scene.mesh_ids)
        }

    def step(self):
        scene, rng, objects = self.scene, self.rng, self.objects
        count = int(rng.choice([1, 1, 2, 9]))
        # The latest meshes have the fewest copies, so these often leave one or none.
        latest = sorted(objects, key=lambda number: -self.known.index(objects[number][0]))
        some = rng.permutation(latest[: rng.choice([12, 999])]).astype(int)[:count].tolist()
        matrices = random_matrices(rng, count)[:, :3]
        matrices[:, :, :3] *= 2
        match rng.integers(7):
            case 0 | 1:
                if not self.known or rng.random() < 0.4:
                    self.known.append(new_mesh(rng))
                mesh, colors = (
                    rng.choice(self.known[-rng.choice([1, 3, 99]) :]),
                    rng.random((count, 3)),
                )
                numbers = scene.add(mesh, matrices, vectors="column", colors=colors).tolist()
                assert numbers == [n for n in range(999) if n not in objects][:count]
                objects |= {
                    n: [mesh, *row] for n, *row in zip(numbers, matrices, colors, strict=True)
                }
            case 2 | 3:
                scene.remove(some * 2)
                self.hidden -= set(some)
                for number in some:
                    del objects[number]
            case 4:
                scene.hide(some)
                self.hidden |= set(some)
            case 5:
                scene.show(some := [*some, *sorted(self.hidden)[:2]])
                self.hidden -= set(some)
            case 6:
                scene.move(some, matrices[: len(some)], vectors="column")
                for number, matrix in zip(some, matrices, strict=False):
                    objects[number][1] = matrix

    def fresh(self):
        """The shown objects under the same numbers, with an empty one for each other number."""
        shown, gap = self.objects.keys() - self.hidden, (EMPTY, np.eye(4)[:3], np.ones(3))
        numbers = range(max(self.objects, default=0) + 1)
        meshes, matrices, colors = zip(
            *(self.objects[n] if n in shown else gap for n in numbers), strict=True
        )
        distinct = list(dict.fromkeys(meshes))
        ids = [distinct.index(mesh) for mesh in meshes]
        fresh = fc.Scene(distinct, ids, matrices, vectors="column", colors=colors)
        fresh.sky = self.scene.sky
        return fresh, sorted(shown)


@pytest.mark.parametrize("seed", range(4))
def test_random_changes_match_a_fresh_scene(seed, renderer_of, culling_modes, monkeypatch):
    monkeypatch.setattr(mesh_table, "_SPARE_BYTES", -(1 << 30) if seed % 2 else 1 << 30)
    rng = np.random.default_rng(seed)
    scene = jumble(seed, count=30) if seed < 2 else fc.Scene([cube()], [], [], vectors="column")
    script, first, second = Script(scene, rng), renderer_of(scene), renderer_of(scene)
    viewports = [first.viewport(mode=mode) for mode in ("off", *culling_modes)]
    for turn in range(8):
        camera = random_camera(rng)
        for viewport in viewports:
            viewport.draw(camera, SIZE)
        for _ in range(rng.integers(1, 14)):
            script.step()
        fresh, shown = script.fresh()
        assert len(scene) == len(script.objects) and scene.numbers.tolist() == sorted(
            script.objects
        )
        assert np.array_equal(scene.extent(), fresh.extent())
        assert not shown or scene.fit(camera.fitting(), 1).far > 0
        for target in fresh.centers[shown[:4]]:
            hits = (each.raycast(camera.eye, target - camera.eye) for each in (scene, fresh))
            assert len({hit and hit[:4] for hit in hits}) == 1
        with fc.Renderer(first.ctx, fresh) as plain, plain.viewport() as unculled:
            reference = Capture(unculled.draw(camera, SIZE, mode="off"))
            # The second renderer falls several changes behind.
            for viewport in viewports + [second] * (turn % 3 == 2):
                frame = viewport.draw(camera, SIZE)
                assert compare(reference, Capture(frame)).wrong_pixels == 0, viewport.mode
                check_decisions(frame, plain, script, shown)


def check_decisions(frame, plain, script, shown):
    decisions, counts = frame.decisions, frame.counts
    lists = [decisions.having(outcome).tolist() for outcome in fc.Outcome]
    assert sorted(number for numbers in lists for number in numbers) == sorted(script.objects)
    assert lists[fc.Outcome.HIDDEN] == sorted(script.hidden)
    tallies = counts.outside, counts.partial, counts.inside, counts.occluded, counts.hidden
    assert tallies == tuple(map(len, lists)) and counts.total == len(script.objects)
    assert counts.triangles_total == sum(row[0].triangle_count for row in script.objects.values())
    if not fc.MODES[frame.mode].occlusion:
        expected = plain.draw(frame.view, mode=frame.mode)
        assert counts.triangles_drawn == expected.counts.triangles_drawn
        assert all(decisions.reason(n) == expected.decisions.reason(n) for n in shown)


def test_fitted_planes_and_extents_follow():
    scene, camera = arrange(("near", cube(), (0, 0, -5), 1)), CAMERA.fitting()
    far = scene.fit(camera, 1).far, scene.rough_extent[0][2]
    numbers = scene.add(cube(), at((0, 0, -700)), vectors="column")
    assert (scene.fit(camera, 1).far, scene.rough_extent[0][2]) == (1000, -700.5)
    scene.hide(numbers)
    assert (scene.fit(camera, 1).far, scene.rough_extent[0][2]) == far
    assert scene.raycast((0, 0, -600), (0, 0, -1), among=numbers) is None


def test_a_mesh_passes_from_one_only_object_to_another(renderer_of):
    box = cube()
    scene = arrange(("left", box, (-3, 0, -5), 1))
    renderer = renderer_of(scene, mode="off")
    for change, seen in (
        (lambda: scene.add(box, at((3, 0, -5)), vectors="column"), [0, 1]),
        (lambda: scene.remove([0]), [1]),
        (lambda: (scene.add(box, at((0, 0, -5)), vectors="column"), scene.remove([1])), [0]),
    ):
        change()
        assert np.unique(renderer.draw(CAMERA, SIZE).pixels.objects()).tolist() == [-1, *seen]


def test_the_instance_texture_grows(renderer_of):
    box = cube()
    scene = arrange(("first", box, (0, 0, 5), 1))
    renderer = renderer_of(scene)
    for count in (1500, 3000):
        scene.add(box, at(*[(0, 0, 5)] * count), vectors="column")
        last = scene.add(box, at((0, 0, -5)), vectors="column")
        assert exact_frame(renderer, frames=1).pixels.pick(48, 48) == last[0]
        # Two objects far apart in the texture are scattered into it.
        scene.move([0, *last], at((0, 0, -5), (0, 0, 5)), vectors="column")
        assert exact_frame(renderer, frames=1).pixels.pick(48, 48) == 0
        scene.move([0], at((0, 0, 5)), vectors="column")


def test_a_removed_occluder_hides_nothing(occluding):
    scene = arrange(("wall", sheet(20), (0, 0, -5), 30), ("box", cube(), (0, 0, -9), 1))
    renderer = occluding(scene)
    for take_away, bring_back in (
        (scene.hide, scene.show),
        (scene.remove, lambda _: scene.add(cube(), at((0, 0, 9)), vectors="column")),
    ):
        assert exact_frame(renderer).decisions.drawn.tolist() == [0]
        take_away([0])
        assert exact_frame(renderer, frames=1).decisions.drawn.tolist() == [1]
        bring_back([0])
    assert exact_frame(renderer, frames=1).decisions.drawn.tolist() == [1]


def test_decisions_and_counts_are_values(renderer_of, culling_modes):
    for mode in ("off", *culling_modes):
        scene = arrange(*((str(x), cube(), (x, 0, -9), 1) for x in (-4, 0, 4, 2)))
        scene.hide([1])
        scene.remove([3])
        frame = renderer_of(scene, mode=mode).draw(CAMERA, SIZE)
        scene.show([1])
        scene.remove([0])
        scene.add(sheet(9), at(*[(0, 0, -3)] * 3), vectors="column")
        assert (frame.counts.total, frame.counts.culled, frame.counts.hidden) == (3, 1, 1)
        assert frame.decisions.drawn.tolist() == [0, 2] and frame.counts.triangles_drawn == 24
        assert frame.decisions.reason(1).outcome is fc.Outcome.HIDDEN
        with pytest.raises(fc.InputError, match="removed"):
            frame.decisions.reason(3)


def test_names_search_and_explain_follow(ctx):
    scene = arrange(("old", cube(), (0, 0, -5), 1), ("kept", cube(), (2, 0, -5), 1))
    assert fc.find_object(scene, "old") == 0
    scene.remove([0])
    assert fc.matching_objects(scene, "", 9) == [1] and fc.matching_objects(scene, "0", 9) == []
    for which, message in (("old", "no object is named"), ("", "no object"), (0, "removed")):
        with pytest.raises(fc.InputError, match=message):
            fc.find_object(scene, which)
    scene.add(cube(), at((0, 0, -5)), vectors="column")
    scene.hide(scene.add(cube(), at((0, 0, -3)), vectors="column", names=["new"]))
    assert scene.names == ["object 0", "kept", "new"]
    report = fc.explain(scene, "new", CAMERA, size=SIZE, ctx=ctx)
    assert (report.sentence, report.to_json()["verdict"]) == (
        "Culled: the program hid it.",
        "hidden",
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda scene: scene.remove([0, 1]), "removed"),
        (lambda scene: scene.hide([0, 1]), "removed"),
        (lambda scene: scene.show([1]), "removed"),
        (lambda scene: scene.hide([0, 2]), "out of range"),
        (lambda scene: scene.move([1], at((0, 0, 0)), vectors="column"), "removed"),
        (lambda scene: scene.name_of(1), "removed"),
        (lambda scene: scene.draw_ranges([1]), "removed"),
        (lambda scene: scene.draw_ranges([0], fc.Frustum(np.ones((7, 4)))), "at most 6"),
        (lambda scene: scene.raycast((0, 0, 0), (0, 0, 1), [1]), "removed"),
        (lambda scene: scene.add(cube().parts, at((0, 0, 0)), vectors="column"), "Meshes"),
        (lambda scene: scene.add(cube(), np.eye(4), vectors="column"), "for one object"),
        (lambda scene: scene.add(cube(), at((1, 2, 3)), vectors="row"), "affine"),
        (lambda scene: scene.add(cube(), at((1e19, 0, 0)), vectors="column"), "limit"),
        (lambda scene: scene.add(cube(), at((0, 0, 0)), vectors="column", names="a"), "list"),
        (lambda scene: scene.add(cube(), at((0, 0, 0)), vectors="column", colors=[1]), "shape"),
    ],
)
def test_a_refused_call_changes_nothing(call, message):
    scene = arrange(("a", cube(), (0, 0, -5), 1), ("b", cube(), (0, 0, -9), 1))
    scene.remove([1])
    with pytest.raises(fc.InputError, match=message):
        call(scene)
    assert (scene.revision, len(scene.meshes), scene.shown.tolist()) == (1, 2, [True, False])


def test_ranges_of_a_removed_object_are_refused(renderer_of):
    scene = arrange(("a", cube(), (0, 0, -5), 1))
    ranges = scene.draw_ranges([0], within=fc.Frustum([(0, 0, -1, -5.1)]))
    assert ranges[:, fc.Range.COUNT].sum() == 10
    fresh, drew_them = renderer_of(scene), renderer_of(scene)
    drew_them.draw_only(ranges, CAMERA, SIZE)
    scene.remove([0])
    for renderer in (fresh, drew_them):
        with pytest.raises(fc.InputError, match="removed"):
            renderer.draw_only(ranges, CAMERA, SIZE)


def test_the_limit_counts_only_meshes_in_use(monkeypatch):
    monkeypatch.setattr(mesh_table, "MAX_TRIANGLES", 30)
    scene = arrange(("a", cube(), (0, 0, -5), 1), ("b", cube(), (0, 0, -9), 1))
    with pytest.raises(fc.InputError, match="stored triangles"):
        scene.add(cube(), at((0, 0, 0)), vectors="column")
    scene.remove([0])
    scene.add(cube(), at((0, 0, -3)), vectors="column")
    assert len(scene.meshes) == 2 and scene.raycast((0, 0, -7), (0, 0, -1)).object == 1


def test_memory_is_bounded_as_meshes_come_and_go(renderer_of, monkeypatch):
    monkeypatch.setattr(mesh_table, "_SPARE_BYTES", 100_000)
    scene = arrange(("stays", cube(), (3, 0, -5), 1))
    renderer, sizes = renderer_of(scene), []
    for _ in range(60):
        mesh = sheet(8, texture=texture(np.full((32, 32, 4), 255)))
        numbers = scene.add(mesh, at((0, 0, -5)), vectors="column")
        assert renderer.draw(CAMERA, SIZE).pixels.pick(48, 48) == 1
        scene.remove(numbers)
        held = renderer._gpu_scene
        sizes.append(
            (len(scene.meshes), held.geometry.vertex_buffer.size, len(held.materials._owned))
        )
    assert (np.max(sizes[30:], axis=0) <= np.max(sizes[:20], axis=0)).all()


def test_the_city_drives_on_and_verifies_after_changes(renderer_of):
    scene = scenes.build("city", 450)
    scene.remove([449])
    parked = scene.add(cube(), at((0, 0, 0), (1, 0, 0)), vectors="column")
    scene.hide(range(0, 440, 3))
    scene.lens = replace(scene.lens, far=300)
    assert verify(renderer_of(scene), ["tree", "occlusion"], frames=2, size=(64, 48)).ok
    assert scene.centers[parked].tolist() == [[0, 0, 0], [1, 0, 0]]
