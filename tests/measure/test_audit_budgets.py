"""A baseline fails when the worst view has grown, and not when the search was merely luckier."""

import json

import pytest
from buildings import house

from frustumcull.measure.audit.budgets import failures, read_baseline
from frustumcull.measure.audit.run import audit


@pytest.fixture(scope="module")
def result():
    return audit(house(1).scene(), frames=120, size=(160, 90))


@pytest.mark.parametrize(
    ("growth", "elsewhere", "in_survey", "fails"),
    [(1.1, True, 1, False), (1.1, False, 1, True), (1.1, True, 1.1, True), (1.2, True, 1, True)],
)
def test_a_small_growth_must_show_in_views_that_both_audits_have(
    result, tmp_path, growth, elsewhere, in_survey, fails
):
    earlier, cheapest = result.to_json(), min(result.views, key=lambda view: view.triangles).camera
    earlier["surveyed_worst"]["triangles_drawn"] /= in_survey
    for view in earlier["worst_views"]:
        view["triangles_drawn"] /= growth
        if elsewhere:
            view.update(eye=cheapest.eye, target=cheapest.target)
    (path := tmp_path / "baseline.json").write_text(json.dumps(earlier))
    baseline = read_baseline(path, result.scene.name, {})
    assert len(list(failures(result, None, None, baseline))) == fails
