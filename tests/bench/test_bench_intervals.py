"""The arithmetic behind the benchmark's ratios and verdicts."""

import math

import pytest
from harness.intervals import Ratio, critical_t, median_ratio, paired_ratio
from harness.tables import judged


@pytest.mark.parametrize(
    ("freedom", "published"),
    [(1, 12.706), (2, 4.303), (3, 3.182), (8, 2.306), (9, 2.262), (30, 2.042), (1000, 1.962)],
)
def test_critical_t_matches_the_published_table(freedom, published):
    assert critical_t(freedom) == pytest.approx(published, abs=0.0005)


def test_interval_is_taken_on_logarithms():
    ratio = paired_ratio([({1: 1.0, 2: 2.0, 3: 4.0}, {1: 1.0, 2: 1.0, 3: 1.0})])
    spread = 2 ** (4.30265 / math.sqrt(3))
    assert ratio.mean == pytest.approx(2)
    assert ratio.interval == pytest.approx((2 / spread, 2 * spread), rel=1e-4)


def test_pairing_cancels_a_slow_round_and_skips_an_incomplete_one():
    ratio = paired_ratio([({1: 1.1, 2: 55.0, 3: 9.0}, {2: 50.0, 1: 1.0})])
    assert ratio.interval == pytest.approx((1.1, 1.1))


def test_several_workloads_give_one_sample_for_each_round():
    ones = {1: 1.0, 2: 1.0}
    ratio = paired_ratio([({1: 2.0, 2: 8.0}, ones), ({1: 8.0, 2: 2.0}, ones)])
    assert ratio.interval == pytest.approx((4, 4))


def test_too_few_rounds_give_no_interval():
    assert paired_ratio([({1: 1.0}, {1: 1.0})]) == Ratio(1.0, None)
    assert paired_ratio([({1: 1.0}, {2: 1.0})]) is None


@pytest.mark.parametrize(
    ("ratio", "is_time", "expected"),
    [
        (Ratio(1.00, (0.96, 1.04)), True, "met"),
        (Ratio(1.10, (1.06, 1.14)), True, "**missed**"),
        (Ratio(1.10, (1.04, 1.16)), True, "cannot tell"),
        (Ratio(1.00, (0.94, 1.06)), True, "cannot tell"),
        (Ratio(1.00, (0.94, 1.06)), False, "cannot tell"),
        (Ratio(1.04, None), False, "met in one round"),
        (Ratio(1.04, None), True, "cannot tell in one round"),
        (None, True, "not measured"),
    ],
)
def test_a_verdict_needs_the_whole_interval_on_one_side(ratio, is_time, expected):
    assert judged(ratio, 1.05, is_time=is_time)[-1] == expected


@pytest.mark.parametrize(
    ("count", "published"), [(5, None), (6, (1, 6)), (10, (2, 9)), (20, (6, 15)), (100, (40, 61))]
)
def test_the_medians_interval_has_the_published_ranks(count, published):
    assert median_ratio(range(count, 0, -1)) == Ratio((count + 1) / 2, published)
