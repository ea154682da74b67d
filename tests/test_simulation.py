"""A quick, seeded run of benchmarks/simulate.py. The bounds leave room for the noise of so few runs."""

import pytest
import simulate
from worlds import WORLDS


@pytest.mark.parametrize(
    ("task", "runs", "crossed"), [("binary", 60, False), *((task, 40, True) for task in WORLDS)]
)
def test_a_fair_model_seldom_shows_a_gap(task, runs, crossed):
    assert simulate.false_alarms(task, runs, crossed) <= 0.05


def test_a_planted_gap_is_found():
    assert simulate.power(40) >= 0.9


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("task", WORLDS)
def test_intervals_cover_the_truth(task, weighted):
    covered = simulate.coverage(task, 1000, 100, weighted)
    assert all(0.91 <= share <= 0.99 for share in covered.values()), covered
    assert 0.93 <= sum(covered.values()) / len(covered) <= 0.98


def test_a_calibrated_model_is_left_alone():
    assert simulate.called_miscalibrated(100, 2000) <= 0.05
    assert simulate.needless_repairs(8) == 0


@pytest.mark.parametrize("distortion", simulate.DISTORTIONS)
def test_a_repair_comes_within_two_percent_of_the_truth(distortion):
    assert simulate.repaired_excess(distortion, 2) <= 0.02
