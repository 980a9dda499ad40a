import numpy as np
import pytest

import frustumcull as fc
from frustumcull.measure.lab import examine, lab_test, witness
from frustumcull.visibility.faults import PLANE_FAULTS


def test_the_planes_come_out_as_the_textbook_has_them():
    h = 0.5**0.5
    sides = [(h, 0, -h, 0), (-h, 0, -h, 0), (0, -h, -h, 0), (0, h, -h, 0)]
    np.testing.assert_allclose(
        lab_test().planes, [(0, 0, -1, -1), (0, 0, 1, 4), *sides], atol=1e-14
    )


@pytest.mark.parametrize(
    ("point", "radius", "plane"),
    [
        ((0, 0, -4), 0, None),
        ((-3, 0, -2), 0.5, "left"),
        ((-3, 0, -2), 1, None),
        ((4.9, 0, -4.9), 1, None),
        ((-9, 0, 0), 0, "near"),
    ],
)
def test_verdicts(point, radius, plane):
    reading = examine(point, radius, lab_test())
    assert (reading.plane, reading.visible) == (plane, plane is None)


def test_planes_and_clip_space_agree_on_a_grid_that_touches_every_face():
    for point in np.mgrid[-5:6, -5:6, -5:2].reshape(3, -1).T:
        reading = examine(point, 0, lab_test())
        assert reading.visible == all(reading.within_clip), point


def test_the_witness_is_green_only_without_a_fault():
    assert witness(lab_test()) == []
    assert all(witness(lab_test(fault)) for fault in PLANE_FAULTS)
    assert witness(lab_test("unnormalized")) == ["a sphere that only just pokes in"]


def test_bad_input():
    with pytest.raises(fc.InputError, match="radius"):
        examine((0, 0, -2), -1, lab_test())
    with pytest.raises(fc.InputError, match="choose from flip-left"):
        lab_test("flip")
