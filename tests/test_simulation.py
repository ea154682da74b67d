"""A quick, seeded run of the simulations in benchmarks/. The bounds leave room for the noise of so few runs."""

import numpy as np
import pytest
import simulate
import uncertainty
from designs import DESIGNS
from helpers import audited
from worlds import WORLDS


@pytest.mark.parametrize(
    ("task", "runs", "crossed"), [("binary", 60, False), *((task, 40, True) for task in WORLDS)]
)
def test_a_fair_model_seldom_shows_a_gap(task, runs, crossed):
    assert simulate.false_alarms(task, runs, crossed) <= 0.05


@pytest.mark.parametrize("design", list(DESIGNS)[2:])
def test_clusters_and_weights_invent_no_gap_or_slice_and_keep_coverage(design):
    gaps = [uncertainty.false_alarms(world, design, 10)[0] for world in WORLDS]
    assert np.mean(gaps) < 4 / 30  # at a rate of 5%, four of thirty would be rare
    covered = [share for world in WORLDS for share in uncertainty.coverage(world, design, 20).values()]
    assert 0.91 <= np.mean(covered) <= 0.98
    assert np.mean([uncertainty.false_slices(world, design, 7) for world in WORLDS]) <= 0.05


def test_the_same_clusters_invent_gaps_if_they_are_ignored():
    samples = uncertainty.samples("binary", "20 rows a person", 5)
    ignoring = (audited(frame, **keys | {"cluster": False}, groups=["g"]) for _, frame, keys in samples)
    assert all(map(uncertainty.has_gap, ignoring))


def test_a_group_whose_few_sites_differ_borrows_little_certainty_from_steady_ones():
    covered, gaps = uncertainty.unusual_sites(4, 100)
    assert covered >= 0.87 and gaps <= 0.08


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
