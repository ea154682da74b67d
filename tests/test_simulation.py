"""A quick, seeded run of the simulations in benchmarks/. The bounds leave room for the noise of so few runs."""

import numpy as np
import pandas as pd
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


def test_a_group_whose_few_sites_differ_borrows_no_certainty_from_steady_ones():
    random, covered = np.random.default_rng(0), []
    site = np.arange(6000) // 100
    for _ in range(150):
        chance = np.where(np.arange(60) < 4, random.uniform(0.3, 0.9, 60), 0.6)[site]
        frame = pd.DataFrame({"y": 1, "d": random.random(6000) < chance, "g": site < 4, "site": site}).astype(
            int
        )
        settings = {"label": "y", "prediction": "d", "cluster": "site", "groups": ["g"]}
        _, low, high = uncertainty.measured(frame, settings).breakdowns[1].estimates["recall"].interval
        covered.append(low[1] <= 0.6 <= high[1])
    assert np.mean(covered) >= 0.92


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
