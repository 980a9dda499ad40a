"""`audit` finds each planted fault in a generated level, and blames nothing else."""

import numpy as np
import pytest
from audit_checks import applied, costs_of, edits, random_cameras
from audit_levels import (
    BOX,
    EVERYWHERE,
    QUICK,
    ball,
    faulty_level,
    joined,
    lattice,
    level,
    merged,
    with_stray,
)
from buildings import STOREY, house
from props import arrange, cube, sheet, texture

import frustumcull as fc
from frustumcull.measure.audit.duplicates import originals
from frustumcull.measure.audit.plan import floor_plan
from frustumcull.measure.audit.run import audit
from frustumcull.measure.audit.splits import splits_of


def blamed(result):
    return sorted((f["kind"], *sorted(f["objects"])) for f in result.to_json()["findings"])


@pytest.mark.parametrize("scale", [1, 300])
def test_every_planted_fault_is_found_once(scale):
    result = audit(faulty_level(scale), **QUICK)
    assert blamed(result) == [
        ("duplicate", "baked bust", "bust"),
        ("heavy", "jewel"),
        ("never_seen", "boxed"),
        ("never_seen", "buried"),
        ("never_seen", "walled in"),
        ("oversized", "lamps"),
        ("oversized", "spiked"),
        ("see_through", "partition"),
    ]
    saved = [finding.net_saving for finding in result.findings]
    assert saved == sorted(saved, reverse=True)
    drawn = [view.triangles_drawn for view in result.worst_views]
    assert drawn == sorted(drawn, reverse=True) and drawn[0] == max(
        v.triangles for v in result.views
    )
    assert all(0 < view.triangles_shown < view.triangles_drawn for view in result.worst_views)


def test_a_clean_level_has_no_findings_though_the_path_misses_a_room():
    result = audit(level(), **QUICK)
    assert result.findings == []
    assert {"vase 23", "vase 27"} <= set(map(result.scene.name_of, result.off_path))


@pytest.mark.parametrize(
    ("fault", "mended"),
    [
        ({"wall": cube(alpha="blend")}, {}),
        ({"wall": lattice("blend")}, {"wall": lattice("mask")}),
        ({"extra": [("copy", ball(12), (13, 0.4, -2.5), 0.8)]}, {}),
        (
            {"extra": [("both", merged(ball(10), [(0, 0, 0), (25, 0, 0)]), (2, 1, -1), 1)]},
            {"extra": [(f"at {x}", ball(10), (x, 1, -1), 1) for x in (2, 27)]},
        ),
    ],
)
def test_the_saving_is_what_mending_it_saves(fault, mended):
    before, after = (
        audit(level(*how.get("extra", ()), wall=how.get("wall", BOX)), **QUICK)
        for how in (fault, mended)
    )
    [finding] = before.findings
    saved = [before.mean(cost) - after.mean(cost) for cost in ("triangles", "draw_calls")]
    assert [finding.triangles_saved, finding.draw_calls_saved] == pytest.approx(saved)
    assert finding.triangles_saved > 0


def test_one_fault_made_many_times_is_a_few_findings():
    places = np.linspace((4, 1, -1), (9, 2, 1), 30)
    meshes = [ball(4) for _ in places]
    pairs = [(f"{n}{twin}", meshes[n], places[n], 0.2) for n in range(30) for twin in "ab"]
    findings = audit(level(*pairs), **QUICK).findings
    assert len(findings) == 4 and sum(len(finding.objects) for finding in findings) == 60


def test_only_an_empty_bound_falls_into_pieces():
    [flat] = sheet().parts
    ground = fc.Part(flat.positions * 100, flat.triangles)
    [box] = BOX.parts
    pole = fc.Part(box.positions * (0.05, 8, 0.05) - (0, 4, 0), box.triangles)
    full = [
        fc.Mesh([pole, *ball(12).parts]),
        *(BOX, sheet(20), ball(12), fc.Mesh([ground, *ball(12).parts])),
        merged(sheet(4), [(0, 0, 0), (0, 0, 0.3)]),
        merged(BOX, [(1.5 * x, 0, 1.5 * z) for x in range(5) for z in range(5)]),
    ]
    empty = [with_stray(BOX, (40, 30, 0)), merged(BOX, [(0, 0, 0), (30, 0, 0), (30, 0, 9)])]
    assert not [s for mesh in full for s in splits_of(mesh, 0, wide=False) if s.how != "end"]
    [spiked], [apart] = (splits_of(mesh, 0, wide=False) for mesh in empty)
    assert (spiked.stray.tolist(), apart.triangles.tolist()) == ([40, 30, 0], [12, 12, 12])


def test_a_duplicate_may_be_stored_any_way_but_must_face_the_same_way():
    [part] = sheet(3, 0.1).parts
    soup = part.positions[part.triangles[::-1]].reshape(-1, 3) * 2 + 1000
    scene = arrange(
        ("first", fc.Mesh(part), (1000, 1000, 1000), 2),
        ("soup", fc.Mesh(fc.Part(soup.astype("f4"), np.arange(54).reshape(-1, 3))), (0, 0, 0), 1),
        ("back", fc.Mesh(fc.Part(part.positions, part.triangles[:, ::-1])), (1000, 1000, 1000), 2),
        ("beside", fc.Mesh(part), (1000, 1000, 1000.01), 2),
        ("around", fc.Mesh(part), (1000, 1000, 1000), 2.1),
        ("coat", sheet(3, 0.1, alpha="blend", color=(1, 1, 1, 0.5)), (1000, 1000, 1000), 2),
        ("again", fc.Mesh(part), (1000, 1000, 1000), 2),
    )
    assert originals(scene).tolist() == [0, 0, 2, 3, 4, 5, 0]


def test_only_what_is_packed_in_is_to_be_deleted_and_the_rest_are_questions():
    closet = [("closet", ball(8, inward=True), (25, 1.2, 1), 2), ("case", BOX, (25, 1.2, 1), 2.1)]
    scene = faulty_level()
    for name, mesh, place, scale in (*closet, ("broom", ball(7), (25, 1.2, 1), 0.3)):
        scene.add(mesh, fc.transforms([place], scale=scale), vectors="column", names=[name])
    found = [f for f in audit(scene, **QUICK).findings if f.kind == "never_seen"]
    advice = {scene.name_of(f.objects[0]): (bool(f.deleted), f.advice) for f in found}
    for name in ("boxed", "walled in"):
        assert advice[name][0] and "Views aimed at them" in advice[name][1]
    for name, reason in (("buried", "under the level"), ("broom", "a door or a gap")):
        assert not advice[name][0] and "needed?" in advice[name][1] and reason in advice[name][1]


def test_what_shows_through_a_mask_or_lies_just_above_the_ground_is_not_blamed():
    holes = texture([[(255, 90, 0, 255), (0, 0, 0, 0)]])
    [part], coat = BOX.parts, fc.Material(texture=holes, alpha="mask")
    uvs = part.positions[:, :2] + 0.5
    masked = fc.Mesh(fc.Part(part.positions, part.triangles, uvs=uvs, material=coat))
    extra = (
        ("coat", masked, (8, 0.5, 0.5), 1),
        ("paving", cube(color=(0.2, 0.2, 0.2, 1)), (0, -0.49, 0), (200, 1, 200)),
    )
    result = audit(level(*extra), **QUICK)
    assert not any(finding.deleted for finding in result.findings)


def test_two_layers_of_glass_are_a_question():
    glass = cube(color=(0.6, 0.8, 1, 0.3), alpha="blend")
    [finding] = audit(level(("second", glass, (6, 1, -2), (0.05, 2, 2))), **QUICK).findings
    assert finding.kind == "duplicate" and not finding.deleted and "denser" in finding.advice


@pytest.mark.parametrize(("translucent", "kinds"), [(0, ["cut_out"]), (12, [])])
def test_a_blended_material_is_a_cut_out_only_if_none_of_it_is_like_glass(translucent, kinds):
    findings = audit(level(wall=lattice("blend", translucent)), **QUICK).findings
    assert [finding.kind for finding in findings] == kinds
    assert all("lattice alpha-tested" in finding.advice for finding in findings)


def test_a_far_off_object_is_a_stray():
    result = audit(level(("lost", ball(4), (9e4, 0, 0), 1)), **QUICK)
    assert blamed(result) == [("stray", "lost")] and "90,000 units" in result.findings[0].advice


def test_a_merged_mesh_has_findings_by_part_and_material():
    props = joined(
        ("oak", BOX, (4, 0.5, 1), 1),
        ("inner", ball(6), (4, 0.5, 1), 0.5),
        ("gold", ball(70), (8, 2.9, -1), 0.05),
        ("tin", ball(5), (9, 1, -3), 1),
        ("tin", ball(5), (9, 1, -3), 1),
    )
    findings = audit(level(("props", props, (0, 0, 0), 1)), **QUICK).to_json()["findings"]
    parts = {f["kind"]: [(p["part"], p["material"]) for p in f["parts"]] for f in findings}
    assert parts["never_seen"] == [(1, "inner")] and parts["duplicate"] == [(3, "tin"), (4, "tin")]
    assert sorted(each["part"] for f in findings for each in f["delete"]) == [1, 4]
    assert parts["heavy"] == [(2, "gold")]


def test_a_split_that_costs_more_in_draw_calls_than_it_saves_is_not_advised():
    def advised(cells):
        bulbs = merged(ball(cells), [(x, 0, z) for x in range(2, 19, 2) for z in (-3, 3)], 0.2)
        soup = np.concatenate([part.positions[part.triangles.ravel()] for part in bulbs.parts])
        return blamed(audit(level(("bulbs", fc.Mesh(fc.Part(soup)), (0, 2.5, 0), 1)), **QUICK))

    assert advised(3) == [] and advised(30) == [("oversized", "bulbs")]


def test_what_is_wholly_behind_a_floor_is_not_counted_unless_its_box_comes_through():
    def drawn(bottom):
        ceiling = ("ceiling", BOX, (0, 3, 0), (60, 0.1, 60))
        scene = arrange(ceiling, ("desk", ball(20), (0, bottom + 1.5, -1), (7, 3, 7)))
        return costs_of(scene, [fc.Camera((0, 1.7, 0), (0, 2.7, -1))])[0, 1]

    assert (drawn(6), drawn(3.1), drawn(2.9)) == (1, 1, 2)


@pytest.mark.parametrize("merge", [False, True])
def test_a_walked_house_is_clean_and_its_plan_is_hottest_at_the_worst_view(renderer_of, merge):
    renderer = renderer_of(house(2).on_ground().scene(merged=merge))
    result = audit(renderer, **EVERYWHERE)
    assert result.findings == [] and len(result.views) == EVERYWHERE["frames"]
    assert all(view.time is None for view in result.worst_views)
    plan = floor_plan(renderer, result)
    below, above = plan.storeys
    assert above.height - below.height == pytest.approx(STOREY, abs=0.3)
    assert all(np.nanmin(storey.costs) > 0 and len(storey.walls) for storey in plan.storeys)
    if not result.merged:
        worst = result.worst_views[0]
        there = plan.storeys[plan.storey_of(np.array(worst.eye[1]))]
        assert (
            np.nanmax(there.costs) == np.nanmax([below.costs, above.costs]) == worst.triangles_drawn
        )


def test_the_number_of_views_follows_the_floor_up_to_a_cap(monkeypatch):
    def views(width):
        scene = arrange(("floor", BOX, (0, 0, 0), (width, 1, 40)))
        scene.make_tour("walk", eye_height=1.6)
        result = audit(scene, size=(16, 9))
        return len(result.views), result.capped

    monkeypatch.setattr("frustumcull.measure.audit.viewpoints._DENSITY", 0.1)
    monkeypatch.setattr("frustumcull.measure.audit.viewpoints.FEWEST_VIEWS", 20)
    monkeypatch.setattr("frustumcull.measure.audit.run.MOST_VIEWS", 150)
    small, medium, double, vast = map(views, (8, 40, 80, 160))
    assert (small, vast) == ((20, False), (150, True))
    assert double[0] == pytest.approx(2 * medium[0], rel=0.15)


def test_a_model_is_judged_along_and_around_its_orbit_and_always_faces_it():
    scene = arrange(("globe", ball(12), (5, 5, 5), 2))
    scene.make_tour("orbit")
    result = audit(scene, **EVERYWHERE)
    heights = {round(view.camera.forward[1], 1) for view in result.views}
    assert result.viewed_from == "tour" and len(heights) > 5
    assert all(view.triangles == 288 for view in result.views) and result.findings == []


def test_a_fine_surface_is_not_heavy_for_what_lies_beyond_the_picture():
    scene = arrange(("land", sheet(40), (27, 0, -20), 20), ("grain", sheet(40), (0, 0, -20), 2))
    scene.tour = fc.CameraPath([0], [(0, 0, 0)], [(0, 0, -1)])
    assert blamed(audit(scene, size=(96, 96))) == [("heavy", "grain")]


def test_a_coat_of_another_look_is_no_duplicate():
    holes = texture([[(255, 90, 0, 255), (0, 0, 0, 0)]])
    [part] = sheet(texture=holes).parts
    turned = fc.Part(part.positions, part.triangles, uvs=part.uvs / 2, material=part.material)
    scene = arrange(
        ("ground", sheet(), (0, 0, 0), 100),
        ("paving", sheet(color=(0.2, 0.2, 0.2, 1)), (0, 0, 0.01), 100),
        ("masked coat", sheet(texture=holes, alpha="mask"), (0, 0, 0), 100),
        ("poster", fc.Mesh(part), (0, 0, 0), 100),
        ("another part of the image", fc.Mesh(turned), (0, 0, 0), 100),
        ("the poster again", sheet(texture=holes), (0, 0, 0), 100),
    )
    assert originals(scene).tolist() == [0, 1, 2, 3, 4, 3]


def test_moving_a_level_far_from_the_origin_makes_no_duplicates(models):
    scene = fc.load(models / "scenes" / "bookstore.glb")
    before, matrices = originals(scene), scene.matrices.copy()
    matrices[:, :, 3] += 500_000
    scene.move(scene.numbers, matrices, vectors="column")
    assert (originals(scene) == before).all()


def test_what_is_sealed_from_the_path_but_shows_from_outside_is_not_blamed():
    # The cell's walls face inwards, so an eye outside sees through them.
    cell = ("cell", ball(8, inward=True), (15, 2, -30), 3)
    result = audit(level(cell, ("prisoner", ball(9), (15, 2, -30), 1)), **QUICK)
    assert not any("prisoner" in names for names in blamed(result))
    assert not any("under the level" in finding.advice for finding in result.findings)


def test_what_one_can_walk_up_to_gets_a_level_of_detail_and_is_not_simplified():
    scene = house(1).on_ground().scene()
    eyes = scene.standing_places.eyes
    places = eyes - (0, 0.3, 0)
    room = scene.cast_rays(places, (1, 0, 0)).distances
    place = places[np.flatnonzero(np.isfinite(room) & (room > 3))[0]]
    scene.add(ball(40), fc.transforms([place], scale=0.3), vectors="column", names=["vase"])
    scene.tour = fc.CameraPath([0], [np.add(place, (2.5, 0, 0))], [place])
    [finding] = audit(scene, size=(320, 180)).findings
    assert finding.kind == "heavy" and finding.advice.startswith("Give it a level of detail")


def test_what_is_simplified_keeps_more_triangles_than_the_pixels_that_it_ever_covers():
    scene = level(("lamp", ball(90), (8, 2.8, -1), 0.3))
    [finding] = audit(scene, **QUICK).findings
    kept = int(finding.advice.split()[6].strip(".").replace(",", ""))
    below = fc.View(scene.lens.moved((8, 1.7, -1.01), (8, 2.8, -1)), QUICK["size"])
    covered = fc.VisibilityBuffer(scene, below).pixel_counts[fc.find_object(scene, "lamp")]
    assert finding.advice.startswith("Simplify") and covered < kept < 8 * covered


LEVELS = (
    "hospital.glb bookstore.glb room.glb zdm2.glb pandora/pandora.obj truck_town/town_model.gltf"
)


@pytest.mark.parametrize("name", LEVELS.split())
def test_taking_the_advice_on_a_real_level_saves_what_it_says_and_changes_no_pixel(models, name):
    scene = fc.load(models / "scenes" / name)
    result = audit(scene, frames=160)
    edited, advice = applied(scene, edits(result)), edits(result)
    assert bool(advice) == (name not in ("bookstore.glb", "room.glb"))
    cameras = [view.camera for view in result.views[: result.surveyed]]
    saved = np.array([result.mean("triangles"), result.mean("draw_calls")])
    saved -= costs_of(edited, cameras).mean(axis=0)
    promised = [sum(f.triangles_saved for f in advice), sum(f.draw_calls_saved for f in advice)]
    assert saved == pytest.approx(promised, rel=0.1, abs=1e-6)
    for camera in random_cameras(scene, 24, seed=5):
        view = scene.view(camera, (320, 180))
        before, after = (fc.VisibilityBuffer(each, view).depth for each in (scene, edited))
        assert np.allclose(before, after, rtol=1e-4)
    if name == "hospital.glb":
        assert "nursesstation" in result.findings[0].items[0].name(scene)
        for view in result.worst_views:
            stations = [fc.find_object(scene, n) for n, _ in view.costliest if "station" in n]
            assert (abs(scene.centers[stations, 1] - view.eye[1]) < 4.5).all()


def test_a_flat_panel_keeps_enough_triangles_for_the_corner_of_the_picture():
    [part], place = sheet(150).parts, (5, 2.95, 0)
    facing_down = fc.Mesh(fc.Part(part.positions[:, [0, 2, 1]], part.triangles))
    scene = level(("panel", facing_down, place, 0.2), ("unused", facing_down, (6, 1, 0), 0))
    [finding] = audit(scene, **QUICK).findings
    kept = int(finding.advice.split()[6].strip(".").replace(",", ""))
    rng, panel, most = np.random.default_rng(0), fc.find_object(scene, "panel"), 0
    for target in rng.normal(place, 1, (300, 3)):
        view = fc.View(scene.lens.moved((5, 1.6, 0), target), QUICK["size"])
        most = max(most, fc.VisibilityBuffer(scene, view).pixel_counts[panel])
    assert finding.advice.startswith("Simplify") and 0 < most <= kept


def test_what_the_given_camera_flies_up_to_is_not_simplified():
    scene = level(("lamp", ball(90), (8, 2.8, -1), 0.3))
    scene.tour = fc.CameraPath([0], [(8, 2.8, -0.7)], [(8, 2.8, -1)])
    assert audit(scene, size=(320, 180)).findings == []


@pytest.mark.parametrize("mesh", [ball(70), sheet(70)], ids=["ball", "sheet"])
def test_a_level_of_detail_has_a_triangle_for_each_pixel(mesh):
    scene = arrange(("prop", mesh, (0, 0, -6), 1))
    [finding] = audit(scene, size=(320, 320)).findings
    covered = fc.VisibilityBuffer(scene, fc.View(scene.lens, (320, 320))).pixel_counts[0]
    assert int(finding.advice.split()[7].replace(",", "")) >= covered > 500
