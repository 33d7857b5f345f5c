"""Intervals and tests, against exact answers and by simulation."""

import itertools

import numpy as np
import pytest
from scipy import stats

from rewardsmith.scoring.statistics import bootstrap, credit, metrics
from rewardsmith.scoring.statistics.bootstrap import Mean
from tests.support.evaluations import RIGHT, WRONG, scored


def plain(values, each=1, **more):
    return [Mean([str(n // each) for n in range(len(values))], list(values), **more)]


def difference(cases, *outcomes):
    marked = (credit.mark(cases, side, "strict") for side in outcomes)
    return bootstrap.difference(*map(metrics.overall_statistic, marked), seed=0)


def ends(statistic):
    found = bootstrap.interval(statistic, 0)
    return found.low, found.high


@pytest.mark.parametrize(
    ("right", "count", "expected"),
    [
        (30, 50, (0.460, 0.728)),
        (5, 5, (0.05 ** (1 / 5), 1)),
        (0, 5, (0, 1 - 0.05 ** (1 / 5))),
        (1, 1, (0.05, 1)),
    ],
)
def test_right_or_wrong_items_get_the_mid_p_interval(right, count, expected):
    assert ends(plain([1] * right + [0] * (count - right))) == pytest.approx(expected, abs=0.012)


def test_copies_within_a_cluster_add_no_certainty():
    values = [1] * 12 + [0] * 8

    assert ends(plain(np.repeat(values, 30), 30)) == pytest.approx(ends(plain(values)), abs=1e-5)


def test_many_clusters_get_the_normal_interval():
    low, high = ends(plain(np.random.default_rng(0).random(10_000) < 0.5))

    assert high - low == pytest.approx(2 * 1.96 * 0.5 / 100, rel=0.06)


def test_one_tiny_subset_widens_the_mean_of_subsets():
    large = [Mean([f"large {n}" for n in range(500)], [1] * 500)]

    low, _ = ends(bootstrap.average([plain([1] * 3), large]))

    assert low < 0.8


def test_a_mean_of_many_tiny_subsets_has_its_full_variance():
    subsets = [[Mean([f"{n} a", f"{n} b"], [0, 1])] for n in range(200)]

    low, high = ends(bootstrap.average(subsets))

    assert high - low == pytest.approx(2 * 1.96 * (0.5 / 400) ** 0.5, rel=0.06)


@pytest.mark.parametrize(("clusters", "accuracy"), [(6, 0.9), (30, 0.6)])
def test_intervals_cover_the_truth_when_items_of_a_cluster_are_alike(clusters, accuracy):
    rng = np.random.default_rng(0)
    chances = rng.beta(accuracy, 1 - accuracy, (300, clusters, 1))
    samples = (rng.random((300, clusters, 8)) < chances).reshape(300, -1)

    covered = [low <= accuracy <= high for low, high in (ends(plain(s, 8)) for s in samples)]

    assert np.mean(covered) > 0.93


@pytest.mark.parametrize(("wins", "losses"), [(3, 2), (6, 0), (0, 9), (70, 40), (4, 4)])
def test_a_paired_difference_has_mcnemars_exact_p(wins, losses):
    cases, first = scored([RIGHT] * wins + [WRONG] * losses + [RIGHT] * 20)
    _, second = scored([WRONG] * wins + [RIGHT] * losses + [RIGHT] * 20)

    found = difference(cases, first, second[::-1])

    assert found.score == pytest.approx((wins - losses) / len(cases))
    assert found.p == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)
    assert (found.low < 0 < found.high) == (found.p > 0.05)


def test_equal_scorers_are_not_known_to_be_equal():
    cases, outcomes = scored([RIGHT] * 10)

    found = difference(cases, outcomes, outcomes)

    assert (found.score, found.p) == (0, 1)
    assert found.low < -0.2 < 0.2 < found.high


def test_the_test_swaps_whole_clusters():
    values = np.random.default_rng(1).choice([-0.25, 0, 0.25], 32, p=[0.2, 0.2, 0.6])
    leads = values.reshape(8, 4).sum(axis=1)
    swapped = np.array(list(itertools.product([-1, 1], repeat=8))) @ leads

    p = bootstrap.p_value(plain(values, 4, floor=-1))

    assert p == pytest.approx(np.mean(np.abs(swapped) >= abs(leads.sum())))


def test_one_heavy_item_does_not_round_the_others_away():
    light = [Mean([f"light {n}" for n in range(400)], [0.5] * 400, floor=-1)]

    assert bootstrap.p_value(bootstrap.average([plain([1], floor=-1), light])) < 1e-6


def test_holms_adjustment():
    assert bootstrap.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
