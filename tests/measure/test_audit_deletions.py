"""The audit never says to delete something that a camera could come to see."""

import numpy as np
import pytest
from audit_levels import BOX, QUICK, ball, joined, level

import frustumcull as fc
from frustumcull.measure.audit.run import audit

PLACE = np.array((15, 1, 0))


def deleted(scene):
    findings = audit(scene, **QUICK).findings
    return {scene.name_of(item.object) for finding in findings for item in finding.deleted}


def safe(hole):
    """Six slabs round a hollow 0.4 across, with a square hole of that size in the one at +x."""
    slabs = [(0.21 * way, 0.44 - 0.42 * abs(way)) for way in np.vstack([np.eye(3), -np.eye(3)])[1:]]
    middle, width = (0.22 + hole / 2) / 2, 0.22 - hole / 2
    for side in (-middle, middle):
        slabs += [((0.21, side, 0), (0.02, width, 0.44)), ((0.21, 0, side), (0.02, 0.44, width))]
    return joined(*(("steel", BOX, place, size) for place, size in slabs))


def shell(hole):
    """A closed surface with no thickness, less one small triangle if there is a `hole`."""
    [part] = ball(60).parts
    centers = part.positions[part.triangles].mean(axis=1)
    kept = np.argsort(np.linalg.norm(centers - (0.3, 0.35, 0.2), axis=1))[int(hole) :]
    material = fc.Material(double_sided=True)
    return fc.Mesh(fc.Part(part.positions, part.triangles[kept], material=material))


@pytest.mark.parametrize("case", [safe(0.01), shell(hole=True)], ids=["safe", "shell"])
def test_what_shows_only_through_a_keyhole_is_not_deleted(case):
    assert deleted(level(("case", case, PLACE, 1), ("gem", ball(8), PLACE, 0.3))) == set()


def test_what_is_inside_a_closed_shell_is_deleted():
    scene = level(("case", shell(hole=False), PLACE, 1), ("gem", ball(8), PLACE, 0.3))
    assert deleted(scene) == {"gem"}


def test_what_pokes_out_of_a_solid_by_one_corner_is_not_deleted():
    [part] = ball(20).parts
    positions = part.positions * 0.8
    positions[positions[:, 2].argmin(), 2] = -0.503
    thorn = fc.Mesh(fc.Part(positions, part.triangles))
    assert deleted(level(("block", BOX, PLACE, 1), ("thorn", thorn, PLACE, 1))) == set()


@pytest.mark.parametrize("name", ["crate", "copy"])
def test_what_an_animation_uncovers_for_a_moment_is_not_deleted(name):
    hidden = (
        ("copy", BOX, (8, 0.5, 0.5), 1) if name == "copy" else ("gem", ball(8), (8, 0.5, 0.5), 0.6)
    )
    scene = level(hidden)
    index, home = fc.find_object(scene, name), fc.transforms([(8, 0.5, 0.5)])

    def jump(scene, seconds):
        if 3.71 < seconds < 3.72:
            scene.move([index], fc.transforms([(8, 2, 0.5)]), vectors="column")
        elif scene.centers[index, 1] > 1:
            scene.move([index], home, vectors="column")

    assert deleted(scene) == {hidden[0]}
    scene.animation = jump
    assert deleted(scene) == set()
