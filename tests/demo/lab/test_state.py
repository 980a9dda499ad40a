import numpy as np
from frustumcull.demo.lab import wording
from frustumcull.demo.lab.state import PRESETS, LabState


def test_the_presets_show_what_they_say():
    readings = [LabState(preset.point, preset.radius).read() for preset in PRESETS]
    assert [reading.visible for reading in readings] == [True, False, True, True, True]
    assert [all(reading.within_clip) for reading in readings] == [True, False, False, True, False]
    assert wording.sides(readings[3])[1] == "touches"


def test_clip_space_agrees_with_sound_planes_only():
    points = np.random.default_rng(0).integers(-10, 11, (200, 3)) / 2
    assert all(" agree" in wording.agreement(LabState(tuple(p)).read()) for p in points)
    assert "disagree" in wording.agreement(LabState(fault="flip-left").read())


def test_the_occlusion_lessons_comparison_is_the_one_that_decides():
    state, verdicts = LabState().occlusion, set()
    for state.box in np.random.default_rng(0).uniform((-6, -11), (6, 0), (150, 2)).tolist():
        reading = state.read()
        verdicts.add(reading.sentence)
        if reading.rectangle is not None and abs(reading.farthest - reading.nearest) > 1e-3:
            assert reading.visible == (reading.farthest > reading.nearest)
    assert len(verdicts) == 5
