"""The ways that only long arrays take give what the plain definitions do."""

import numpy as np
import pytest
from helpers import audited, calibrated
from scipy import stats
from scipy.optimize import isotonic_regression
from test_metrics import binary_oracle, values

from forwhom.engine import pairs
from forwhom.metrics.curve import Curve
from forwhom.tallies import mass, scores
from forwhom.tallies.distribution import Distribution


def long_sample(seed, rows):
    random = np.random.default_rng(seed)
    frame = calibrated(rows, seed, mean=[-0.3, -3, 2][seed % 3])
    p = frame.p.where(random.random(rows) < 0.5, frame.p.round(2)) if seed % 2 else frame.p
    return frame.assign(
        p=p.clip(0.001, 0.999),
        q=(p + random.random(rows)) / 2,
        w=random.lognormal(0, 1, rows),
        person=random.integers(0, 40, rows),
    )


def placements(frame, score):
    """From midranks, as DeLong's are usually computed."""
    among_all, sizes = stats.rankdata(frame[score]), np.bincount(frame.y)
    return [
        (among_all[frame.y == outcome] - stats.rankdata(frame[score][frame.y == outcome]))
        / sizes[1 - outcome]
        for outcome in (0, 1)
    ]


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("seed", range(6))
def test_a_curve_in_stretches_equals_scikit_learns(seed, weight, monkeypatch):
    frame, settings = (
        long_sample(seed, 4000),
        {"label": "y", "score": "p", "groups": ["g"], "metrics": ["ks"]},
    )
    settings |= {"weight": weight, "costs": {"false_positive": 2, "false_negative": 7}, "recalibrate": False}
    whole = audited(frame, **settings)
    monkeypatch.setattr(scores, "BLOCK", 97)
    monkeypatch.setattr(mass, "BLOCK", 500)
    index = audited(frame, **settings)
    for group, rows in [({}, frame), ({"g": "b"}, frame[frame.g == "b"])]:
        expected = binary_oracle(rows.y, rows.p, rows.w if weight else rows.w * 0 + 1)
        assert {key: values(index, group)[key] for key in expected} == pytest.approx(expected)
        assert index.metric("auc", group)["se"] == pytest.approx(whole.metric("auc", group)["se"])
        if not weight:
            assert index.metric("auc", group)["se"] == pytest.approx(
                np.hypot(*map(stats.sem, placements(rows, "p")))
            )
            assert values(index, group)["ks"] == pytest.approx(
                stats.ks_2samp(rows.p[rows.y == 0], rows.p[rows.y == 1])[0]
            )


@pytest.mark.parametrize("seed", range(10))
def test_many_isotonic_fits_at_once_equal_scipys(seed):
    random = np.random.default_rng(seed)
    weight = random.poisson(0.8, (30, 2, 60)) * random.lognormal(0, seed % 2, (30, 2, 60))
    weight[:, 1] *= np.linspace(0.1, 3, 60) ** (seed % 3 - 1)
    weight[seed] = 0
    for own, fitted in zip(weight, Curve(weight).isotonic, strict=True):
        if (filled := own.sum(0) > 0).any():
            totals = own.sum(0)[filled]
            assert fitted[filled] == pytest.approx(
                isotonic_regression(own[1, filled] / totals, weights=totals).x
            )


@pytest.mark.parametrize("seed", range(12))
def test_many_values_are_placed_as_a_plain_search_would(seed):
    random = np.random.default_rng(seed)
    levels = np.sort(random.normal(seed - 6, 1, [1, 40, 30_000][seed % 3]).round(seed % 4 + 1))
    rising = np.sort([-np.inf, np.inf, *random.normal(0, 2, 2500 + seed).round(3)])
    expected = [np.searchsorted(levels, rising, side).tolist() for side in ("left", "right")]
    assert Distribution(levels).runs_of(rising).tolist() == expected


@pytest.mark.parametrize("seed", range(3))
def test_the_paired_auc_of_many_rows_has_delongs_standard_error(seed):
    frame = long_sample(seed, 40_000)
    index = audited(frame, label="y", models={"a": {"score": "p"}, "b": {"score": "q"}})
    shifts = (
        second - first for first, second in zip(placements(frame, "p"), placements(frame, "q"), strict=True)
    )
    found = next(one for one in index.of("comparisons", model="b") if one["metric"] == "auc")
    assert (found["high"] - found["low"]) / 2 == pytest.approx(
        1.96 * np.hypot(*map(stats.sem, shifts)), rel=1e-3
    )


@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"cluster": "person", "weight": "w"}])
def test_models_compare_alike_in_crossed_cells_and_row_by_row(design, monkeypatch):
    frame = long_sample(0, 24_000).assign(h=lambda rows: np.where(rows.index % 900, rows.index % 2, 2))
    models, found = {"a": {"score": "p"}, "b": {"score": "q"}}, []
    frame["person"] %= 8
    for entries in (pairs.JOINT_ENTRIES, 10**9):
        crossings = []
        monkeypatch.setattr(pairs, "JOINT_ENTRIES", entries)
        monkeypatch.setattr(pairs, "_pooled", _noting(crossings))
        index = audited(frame, label="y", models=models, groups=["g", "h"], min_group_size=30, **design)
        assert bool(crossings) == (entries < 10**9)
        found.append(
            [[one[end] for end in ("low", "high", "p_value")] for one in index.table("group_comparisons")]
        )
    assert np.array(found[0]) == pytest.approx(np.array(found[1]), rel=1e-6)


def _noting(calls, pooled=pairs._pooled):
    return lambda *arguments: calls.append(1) or pooled(*arguments)
