"""A `Culler` whose spheres or boxes come and go, against the flat tests of the same bounds."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from frustumcull import Culler, Frustum, InputError

seeds = st.integers(0, 2**32)
EVERYWHERE = Frustum([(0, 0, 0, np.inf)])


def volume(rng, count=None):
    count = count or rng.choice([1, 2, 5, 6, 7, 9, 17, 32])
    normals = rng.normal(size=(count, 3))
    offsets = rng.uniform(20, 120, count) * np.linalg.norm(normals, axis=1)
    return Frustum(np.column_stack([normals, offsets])).translated(rng.uniform(-50, 50, 3))


def random_bounds(rng, count, boxes):
    centers = rng.uniform(-100, 100, (count, 3)) * rng.choice([1, 1, 1, 0.01, 0], 3)
    if boxes:
        return centers, centers + rng.uniform(0, 4, (count, 3)) * rng.integers(2, size=(count, 3))
    return centers, rng.uniform(0, 2, count)


def check(culler, frustum, numbers, first, second):
    flat = frustum.classify_boxes if second.ndim == 2 else frustum.classify_spheres
    expected = {n: v for n, v in zip(numbers.tolist(), flat(first, second), strict=True) if v}
    assert sorted(culler.cull(frustum)) == sorted(expected)
    for enter in (None, lambda mins, maxs: np.ones(len(mins), bool)):
        found, verdicts = culler.classify(frustum, enter)
        assert sorted(zip(found, verdicts, strict=True)) == sorted(expected.items())


@settings(max_examples=25)
@given(seeds, st.booleans(), st.sampled_from([0, 3, 250, 2048]))
def test_any_sequence_of_changes_matches_the_flat_test(seed, boxes, count):
    rng = np.random.default_rng(seed)
    first, second = random_bounds(rng, 30_000, boxes)
    culler = (Culler.from_boxes if boxes else Culler)(first[:count], second[:count])
    add, update = (culler.add_boxes, culler.update_boxes) if boxes else (culler.add, culler.update)
    held = np.arange(len(first)) < count
    for _ in range(40):
        numbers, size = np.flatnonzero(held), int(rng.integers(rng.choice([3, 60, 700])))
        # Neighbours go together as often as not, which empties whole branches.
        order = np.argsort(first[numbers, 0]) if rng.integers(2) else rng.permutation(len(numbers))
        some, action = numbers[order[:size]], rng.integers(3)
        if action == 0:
            culler.remove(np.tile(some, 2))
            held[some] = False
        else:
            some = np.flatnonzero(~held)[:size] if action == 1 else some
            first[some], second[some] = new = random_bounds(rng, len(some), boxes)
            if action == 1:
                assert add(*new).tolist() == some.tolist()
            else:
                update(some, *new)
            held[some] = True
        for _ in range(rng.choice([0, 0, 20, 70])):
            culler.cull(EVERYWHERE)
        assert len(culler) == held.sum()
        check(culler, volume(rng), np.flatnonzero(held), first[held], second[held])


@given(seeds, st.integers(-250, 250), st.sampled_from([0, 1e3, 1e8, 1e13, 1e17]))
def test_boxes_that_graze_planes_at_any_scale_and_distance(seed, exponent, distance):
    rng, scale = np.random.default_rng(seed), 10.0**exponent
    planes = volume(rng).planes * (1, 1, 1, scale)
    frustum = Frustum(planes).translated(np.full(3, distance * scale))
    mins = (rng.uniform(-100, 100, (2000, 3)) + distance) * scale
    sizes = rng.uniform(0, 3, (2000, 3)) * scale
    planes = frustum.planes[rng.integers(len(planes), size=2000)]
    heights = ((mins + sizes * (planes[:, :3] > 0)) * planes[:, :3]).sum(axis=1) + planes[:, 3]
    heights += rng.choice([-1, 0, 1], 2000) * scale * 10 ** rng.uniform(-15, 1, 2000)
    mins -= planes[:, :3] * heights[:, None]
    culler = Culler.from_boxes(mins[:1500], (mins + sizes)[:1500])
    culler.add_boxes(mins[1500:], (mins + sizes)[1500:])
    check(culler, frustum, np.arange(2000), mins, mins + sizes)


@pytest.mark.parametrize("count", range(1, 33))
def test_any_number_of_planes_matches_float64(count):
    rng = np.random.default_rng(count)
    frustum, centers = volume(rng, count), rng.uniform(-150, 150, (3000, 3))
    distances = frustum.signed_distances(centers)
    assert distances.shape == (3000, count) and frustum.planes.shape == (count, 4)
    nearest = distances.min(axis=1)
    expected = (nearest >= -2).astype(int) + (nearest >= 2)
    assert frustum.classify_spheres(centers, 2).tolist() == expected.tolist()
    reach = np.abs(frustum.planes[:, :3]).sum(axis=1)
    kept = (distances + reach >= 0).all(axis=1)
    assert (frustum.classify_boxes(centers - 1, centers + 1) > 0).tolist() == kept.tolist()
    check(Culler(centers, 2), frustum, np.arange(3000), centers, np.full(3000, 2))
    worst = nearest.argmin()
    assert frustum.explain(centers[worst]).plane == frustum.names[(distances[worst] < 0).argmax()]


@pytest.mark.parametrize("count", [0, 33])
def test_too_few_or_too_many_planes(count):
    with pytest.raises(InputError, match="from 1 to 32"):
        Frustum(np.ones((count, 4)))


def test_bounds_that_overflow_can_be_added():
    rng, largest = np.random.default_rng(0), np.finfo(np.float64).max
    centers, radii = rng.uniform(-100, 100, (900, 3)), np.ones(900)
    radii[::3], centers[1::6] = largest, largest / 4
    culler = Culler([], [])
    for start in range(0, 900, 10):
        culler.add(centers[start : start + 10], radii[start : start + 10])
    frustum = volume(rng, 6)
    assert (
        sorted(culler.cull(frustum))
        == np.flatnonzero(frustum.classify_spheres(centers, radii)).tolist()
    )


def test_a_stream_of_bounds_takes_bounded_memory_and_stays_in_the_hierarchy():
    rng, culler, batches, sizes = np.random.default_rng(0), Culler([], []), [], []
    for frame in range(1200):
        batches.append(culler.add(rng.uniform(0, 20, (50, 3)) + np.array([frame, 0, 0]), 1))
        if len(batches) > 40:
            culler.remove(batches.pop(0))
        culler.cull(EVERYWHERE)
        sizes.append(culler.nbytes)
    assert sizes[-1] <= 2 * sizes[200] and culler.depth <= 5
    assert len(culler.descend(lambda mins, maxs: np.zeros(len(mins), bool))) < len(culler) / 10


def test_chosen_numbers_leave_the_gaps_for_later():
    culler = Culler([(0, 0, 0)], 1)
    assert culler.add([(1, 0, 0), (2, 0, 0)], 1, numbers=[5, 2]).tolist() == [5, 2]
    assert culler.holds([0, 1, 2, 5, 6]).tolist() == [True, False, True, True, False]
    assert culler.add(np.zeros((4, 3)), 1).tolist() == [1, 3, 4, 6]


def test_stored_bounds_come_back_as_boxes():
    mins, maxs = Culler([(0, 0, 0), (1, 2, 3)], [1, 0.5]).bounds([1])
    assert (mins <= (0.5, 1.5, 2.5)).all() and (maxs >= (1.5, 2.5, 3.5)).all()
    assert maxs - mins == pytest.approx(np.ones((1, 3)))
    boxes = Culler.from_boxes([(0, 1, 2)], [(3, 4, 5)]).bounds([0, 0])
    assert np.hstack(boxes).tolist() == [[0, 1, 2, 3, 4, 5]] * 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda culler: culler.remove([0, 1]), "removed"),
        (lambda culler: culler.remove([0, 3]), "out of range"),
        (lambda culler: culler.update([0, 1], np.ones((2, 3)), 1), "removed"),
        (lambda culler: culler.bounds([1]), "removed"),
        (lambda culler: culler.add([(0, 0, np.nan)], 1), "finite"),
        (lambda culler: culler.add(np.ones((2, 3)), 1, numbers=[1, 2]), "in use"),
        (lambda culler: culler.add(np.ones((2, 3)), 1, numbers=[7, 7]), "differ"),
        (lambda culler: culler.add(np.ones((1, 3)), 1, numbers=[2**30]), "out of range"),
        (lambda culler: culler.add_boxes([(0, 0, 0)], [(1, 1, 1)]), "holds spheres"),
        (lambda culler: culler.update_boxes([0], [(0, 0, 0)], [(1, 1, 1)]), "holds spheres"),
        (lambda culler: Culler.from_boxes([], []).add([(0, 0, 0)], 1), "holds boxes"),
        (lambda culler: Culler.from_boxes([(1, 0, 0)], [(0, 0, 0)]), "at most"),
    ],
)
def test_a_refused_call_changes_nothing(call, message):
    culler = Culler(np.zeros((3, 3)), 1)
    culler.remove([1])
    with pytest.raises(InputError, match=message):
        call(culler)
    assert sorted(culler.cull(EVERYWHERE)) == [0, 2] and len(culler) == 2


def test_enter_may_not_change_the_culler():
    culler = Culler(np.zeros((100, 3)), 1)
    with pytest.raises(InputError, match="must not use"):
        culler.descend(lambda mins, maxs: culler.add(mins, 1) >= 0)
