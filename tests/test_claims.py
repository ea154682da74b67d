"""Every claim of absence or direction, held against the tables and the rows of random small audits.

Each test also counts its claim, so that it cannot pass on a sample that never makes it.
"""

import re
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from helpers import audited
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from forwhom.render.commentary import remark
from forwhom.render.words import Words
from forwhom.results.index import Index

ALPHA, DIFFERENCE, RATIO, TIE = 0.05, 0.05, 0.8, 1e-9
NAMES = ["ash", "elm", "fir", "oak"]
SCORES = np.arange(1, 20) / 20
TESTED = ("gaps", "widest_gaps", "same_score", "compounding")
MAIN_FIGURES = {
    "selection": ["selection_rate"],
    "binary": ["selection_rate", "fpr", "fnr"],
    "multiclass": ["accuracy"],
    "regression": ["mae", "rmse"],
}


class Case(NamedTuple):
    """Rows have the groups `g` and `h`, a count `k`, a decision or prediction `d`, and perhaps an outcome `y`."""

    rows: pd.DataFrame
    index: Index
    remarks: list

    def of(self, group):
        return self.rows[(self.rows[list(group)] == pd.Series(group)).all(axis=1)] if group else self.rows

    def figure(self, metric, group, of_class=None):
        rows = self.of(group)
        if of_class:
            rows = rows.assign(y=1 * (rows.y == of_class), d=1 * (rows.d == of_class))
        return FORMULAS[metric](rows)


def mean(rows, values):
    return np.average(values(rows), weights=rows.k)


FORMULAS = {
    "selection_rate": lambda rows: mean(rows, lambda one: one.d),
    "base_rate": lambda rows: mean(rows, lambda one: one.y),
    "fpr": lambda rows: mean(rows[rows.y == 0], lambda one: one.d),
    "fnr": lambda rows: mean(rows[rows.y == 1], lambda one: 1 - one.d),
    "precision": lambda rows: mean(rows[rows.d == 1], lambda one: one.y),
    "npv": lambda rows: mean(rows[rows.d == 0], lambda one: 1 - one.y),
    "accuracy": lambda rows: mean(rows, lambda one: one.d == one.y),
    "auc": lambda rows: roc_auc_score(rows.y, rows.p, sample_weight=rows.k),
    "mae": lambda rows: mean(rows, lambda one: abs(one.d - one.y)),
    "rmse": lambda rows: mean(rows, lambda one: (one.d - one.y) ** 2) ** 0.5,
    "mape": lambda rows: mean(rows, lambda one: abs(one.d / one.y - 1)),
    "mean_error": lambda rows: mean(rows, lambda one: one.d - one.y),
    "calibration_bias": lambda rows: mean(rows, lambda one: one.p - one.y),
}


def cells(random, sizes):
    """Each (g, h) with its size and its shift in log-odds: none, slight or large, and at times through `h` alone."""
    names = NAMES[: random.integers(2, 5)] + ["Unknown"] * (random.random() < 0.3)
    size, of_g, of_h = random.choice(sizes), random.choice([0, 0, 0.05, 0.6]), random.choice([0, 0, 1.2])
    for name in names:
        share, shift = random.uniform(0.2, 1), random.normal(0, 1 if name == "Unknown" else of_g)
        mix, twist = random.uniform(0.1, 0.9), random.normal(0, 0.5) * (of_g * of_h > 0)
        for side, sign, part in (("x", 1, mix), ("y", -1, 1 - mix)):
            yield name, side, int(size * share * part) + 12, shift + sign * (of_h + twist)


def selections(random):
    level, rows = random.choice([-6, -1, 0, 0, 2]), []
    for g, h, size, shift in cells(random, [150, 20_000, 2_000_000]):
        selected = random.binomial(size, expit(level + shift))
        rows += [(g, h, 1, selected), (g, h, 0, size - selected)]
    settings = {"prediction": "d", "positive_is": random.choice([None, "harm", "benefit"])}
    return pd.DataFrame(rows, columns=["g", "h", "d", "k"]), settings


def admissions(random):
    """`h` sets the rate, and the groups are spread differently over it. Within it, their gap is anything."""
    size, rows = random.choice([400, 100_000]), []
    shift, twist = random.choice([0, -0.3, 0.3]), random.choice([0, 0, 0.5])
    for (g, share), (h, sign) in product((("ash", 0.8), ("elm", 0.2)), (("x", 1), ("y", -1))):
        cases = int(size * (share if h == "x" else 1 - share))
        selected = random.binomial(cases, expit(1.2 * sign + (shift + twist * sign) * (g == "elm")))
        rows += [(g, h, 1, selected), (g, h, 0, cases - selected)]
    return pd.DataFrame(rows, columns=["g", "h", "d", "k"]), {"prediction": "d"}


def scores(random):
    rows, bias = [], random.choice([0, 0, 0.4])
    for g, h, size, shift in cells(random, [200, 5000, 300_000]):
        density = np.exp(-((np.log(SCORES / (1 - SCORES)) - shift) ** 2) / 4)
        counts = random.multinomial(size, density / density.sum())
        positives = random.binomial(counts, SCORES ** np.exp(bias * (g == "elm")))
        for y, found in ((1, positives), (0, counts - positives)):
            rows += [(g, h, p, y, k) for p, k in zip(SCORES, found, strict=True)]
    settings = {"label": "y", "score": "p", "threshold": random.choice([0.3, 0.5, 0.7]), "recalibrate": False}
    settings["positive_is"] = random.choice([None, "harm", "benefit"])
    if random.random() < 0.5:
        settings["costs"] = {"false_positive": 1, "false_negative": int(random.choice([1, 2, 9]))}
    frame = pd.DataFrame(rows, columns=["g", "h", "p", "y", "k"])
    return frame.assign(d=1 * (frame.p >= settings["threshold"])), settings


def amounts(random):
    parts, power, bias = [], random.choice([0, 0.5, 1]), random.choice([0, 0, 0.5])
    for g, h, size, shift in cells(random, [100, 1500]):
        y = np.exp(random.normal(4 + shift, 0.3, size))
        error = 4 * (y / 55) ** power * random.normal(bias * (g == "elm"), 1, size)
        parts.append(pd.DataFrame({"g": g, "h": h, "y": y, "d": y + error, "k": 1}))
    return pd.concat(parts, ignore_index=True), {"task": "regression", "label": "y", "prediction": "d"}


def classes(random):
    rows, pairs = [], list(product("uvw", repeat=2))
    for g, h, size, shift in cells(random, [200, 5000, 300_000]):
        weights = np.array([6 * np.exp(shift) if y == d else 1 for y, d in pairs])
        counts = random.multinomial(size, weights / weights.sum())
        rows += [(g, h, *pair, k) for pair, k in zip(pairs, counts, strict=True)]
    settings = {"task": "multiclass", "label": "y", "prediction": "d"}
    return pd.DataFrame(rows, columns=["g", "h", "y", "d", "k"]), settings


def case(rows, **settings):
    index = audited(rows, **settings)
    return Case(rows, index, [remark(found, Words(index), None) for found in index.table("findings")])


@cache
def sample():
    cases = []
    for world, count in ((selections, 90), (admissions, 48), (scores, 36), (amounts, 20), (classes, 10)):
        for seed in range(count):
            random = np.random.default_rng(seed)
            rows, settings = world(random)
            settings["groups"] = [["g"], ["g", "h"], ["h", "g"]][seed % 3]
            if seed % 6 == 1:
                settings["intersections"] = [["g", "h"]]
            cases.append(case(rows[rows.k > 0], count="k", **settings))
    return cases


def saying(pattern, at_least):
    """The cases and remarks whose headline matches."""
    found = [(one, said) for one in sample() for said in one.remarks if re.search(pattern, said.headline)]
    assert len(found) >= at_least, f"only {len(found)} headlines match {pattern!r}"
    return found


def is_named(*groups):
    return all("Unknown" not in group.values() for group in groups)


def named_tests(index):
    return [
        one for table in TESTED for one in index.table(table) if one["verdict"] and is_named(one["group"])
    ]


def groups_in(text):
    """Those of single columns, in the order that the sentence names them."""
    found = re.findall(r"cases where ([gh]) is “(\w+)”(?: and ([gh]) is “(\w+)”)?", text, re.IGNORECASE)
    return [{column: name} | ({other: second} if other else {}) for column, name, other, second in found]


def test_a_gap_excludes_zero_and_is_significant():
    gaps = [one for each in sample() for one in named_tests(each.index) if one["verdict"] == "gap"]
    assert len(gaps) > 500
    assert all(gap["low"] * gap["high"] > 0 and gap["p_adjusted"] <= ALPHA for gap in gaps)


def test_groups_that_are_alike_are_within_the_tolerance_of_each_other():
    for one, _ in saying("are alike|by less than the tolerance on every", at_least=12):
        task, settings = one.index.results["task"], one.index.config
        for column in settings["groups"]:
            groups = [{column: name} for name in one.rows[column].unique() if name != "Unknown"]
            for metric in MAIN_FIGURES[task]:
                figures = np.array([one.figure(metric, group) for group in groups])
                assert figures.min() / figures.max() >= RATIO
                assert task == "regression" or np.ptp(figures) <= DIFFERENCE
            ratios = filter(None, (one.index.defined("impact_ratio", group) for group in groups))
            assert all(ratio["value"] >= RATIO for ratio in ratios)


def test_nothing_is_called_chance_or_alike_where_a_test_found_a_difference():
    for one, said in saying("stands out from chance|are alike", at_least=30):
        tests = [test for table in ("gaps", "widest_gaps", "same_score") for test in one.index.table(table)]
        covered = [
            test
            for test in tests
            if test["verdict"] and ("named" not in said.headline or is_named(test["group"]))
        ]
        assert min(test["p_adjusted"] for test in covered) > ALPHA


def test_a_small_difference_is_called_real_only_if_it_is():
    for one, _ in saying("by less than the tolerance|may or may not be past", at_least=8):
        tests = named_tests(one.index)
        assert min(test["p_adjusted"] for test in tests) <= ALPHA
        assert all(test["verdict"] != "gap" for test in tests)


def gaps_within(one, finding):
    """By stratum: the group's rate minus the reference's."""
    gap, within = finding["gap"], finding["inside"]["within"]
    sides = (gap["group"], gap["reference"])
    rates = [
        [one.figure(gap["metric"], side | {within: name}) for side in sides]
        for name in one.rows[within].unique()
    ]
    return np.array([own - other for own, other in rates])


def test_a_gap_that_disappears_is_small_in_every_stratum():
    for one, said in saying("disappears", at_least=8):
        assert abs(gaps_within(one, said.finding)).max() <= DIFFERENCE


def test_a_gap_that_narrows_or_reverses_does():
    for one, said in saying("narrows|reverses", at_least=8):
        gap, inside = (said.finding[key]["difference"] for key in ("gap", "inside"))
        strata = gaps_within(one, said.finding)
        assert strata.min() - TIE <= inside <= strata.max() + TIE
        assert inside / gap < 0 if "reverses" in said.headline else abs(inside / gap) <= 1 / 3


DIRECTIONS = [
    ("are wrongly (flagged|selected|predicted positive) (?!more often than either)", "fpr", 1, 10),
    ("^[^,]*are wrongly (cleared|turned down|predicted negative) (?!more often than either)", "fnr", 1, 10),
    ("are (selected|predicted positive) less often than cases", "selection_rate", -1, 20),
    ("are flagged .*(more|as) often (than|as) cases", "selection_rate", 1, 10),
    ("“(Flagged|Selected|Predicted positive)” is right less often", "precision", -1, 5),
    ("The model is right less often", "accuracy", -1, 3),
    ("The score ranks .* less well than", "auc", -1, 1),
    ("errors are larger", "mae", 1, 5),
    ("RMSE is worse", "rmse", 1, 5),
    ("MAPE is worse", "mape", 1, 5),
]


@pytest.mark.parametrize(("pattern", "metric", "sign", "at_least"), DIRECTIONS)
def test_the_group_that_is_named_first_differs_the_way_that_is_said(pattern, metric, sign, at_least):
    for one, said in saying(f"^[^,]*?{pattern}", at_least):
        first, second = (one.figure(metric, group) for group in groups_in(said.headline)[:2])
        assert (first - second) * sign > 0
        if multiple := re.match(r"[^,]*? ([\d.]+) times as often", said.headline):
            assert float(multiple[1]) == pytest.approx(first / second, rel=0.1)


def test_predictions_run_the_way_that_is_said():
    for one, said in saying("Predictions run", at_least=8):
        groups, metric = groups_in(said.headline), said.finding["metric"]
        first, second = (one.figure(metric, group) for group in groups)
        if said.detail.startswith("The outcome happens"):
            first, second = (one.figure(metric, group) / one.figure("base_rate", group) for group in groups)
        assert (first > second) == ("run higher" in said.headline)


def test_relative_errors_run_the_way_that_is_said():
    for one, said in saying("also as a share|other way round", at_least=4):
        first, second = (one.figure("mape", group) for group in groups_in(said.headline))
        assert (first > second) == ("also as a share" in said.headline)


def test_a_selection_gap_that_matches_the_outcomes_does():
    for one, said in saying("matches the gap in their outcomes", at_least=3):
        groups = groups_in(said.headline)
        selected, outcomes = (
            np.array([one.figure(key, group) for group in groups]) for key in ("selection_rate", "base_rate")
        )
        shares = [np.diff(scale(outcomes)) / np.diff(scale(selected)) for scale in (np.array, np.log)]
        assert min(abs(share - 1) for share in shares) <= 0.25
        assert "four-fifths" not in said.detail


def test_the_worst_off_of_the_confirmed_gaps_is_the_one_told():
    contested = 0
    for one, said in saying("are wrongly .* (than|as) cases|errors are larger", at_least=30):
        metric, columns = said.finding["metric"], said.finding["columns"]
        tests = [
            test for test in named_tests(one.index) if "reference" in test and list(test["group"]) == columns
        ]
        gaps = [test for test in tests if test["verdict"] == "gap" and test.get("metric") == metric]
        gaps = [gap for gap in gaps if gap.get("class") == said.finding["worse"].get("class")]
        of_class = said.finding["worse"].get("class")
        figures = {one.figure(metric, gap[side], of_class) for gap in gaps for side in ("group", "reference")}
        if figures:
            assert one.figure(metric, groups_in(said.headline)[0], of_class) == max(figures)
            contested += len(figures) > 2
    assert contested >= 10


def test_an_error_that_favours_a_group_is_worded_so():
    spared = {"harm": "wrongly cleared", "benefit": "wrongly selected"}
    found = [
        (
            "in their favour" in said.headline,
            spared.get(one.index.config["positive_is"], "-") in said.headline,
        )
        for one, said in saying("are wrongly", at_least=30)
    ]
    assert sum(is_spared for _, is_spared in found) >= 10
    assert all(is_said == is_spared for is_said, is_spared in found)


def test_unknown_groups_lead_nothing_and_set_no_bar():
    with_gap = 0
    for one in sample():
        with_gap += any(
            gap["verdict"] == "gap" and not is_named(gap["group"]) for gap in one.index.table("gaps")
        )
        assert not any("Unknown" in said.headline for said in one.remarks if said.finding["lead"])
        assert all(is_named(figure.get("against", {})) for figure in one.index.table("metrics"))
    assert with_gap >= 20


def test_each_column_has_a_place_before_any_has_a_second():
    contested = 0
    for one in sample():
        leads = [found for found in one.index.table("findings") if found["lead"] and "columns" in found]
        with_gap = {
            column
            for test in named_tests(one.index)
            for column in test["group"]
            if test["verdict"] == "gap" and len(test["group"]) == 1
        }
        firsts = leads[: len(with_gap)]
        assert sorted(found["columns"] for found in firsts) == sorted([column] for column in with_gap)
        if len(firsts) == 2 and firsts[0]["severity"] == firsts[1]["severity"]:
            assert [found["columns"][0] for found in firsts] == list(one.index.config["groups"])
        contested += len(with_gap) == 2 and len(leads) > 2
    assert contested >= 15


def test_cost_is_set_against_the_cheaper_trivial_rule():
    for one, said in saying("with no model|At the configured costs", at_least=10):
        rows, price = one.rows, one.index.config["costs"]["false_negative"]
        losses = (d * (1 - rows.y) + price * (1 - d) * rows.y for d in (rows.d, 0, 1))
        own, *trivial = (np.average(loss, weights=rows.k) for loss in losses)
        assert said.finding["baseline"] == pytest.approx(min(trivial))
        if "not shown" not in said.headline:
            assert (own > min(trivial)) == ("costs more" in said.headline)


def gap_and_worth(one, column, metric, threshold):
    rows = one.rows.assign(d=1 * (one.rows.p >= threshold))
    decided, costs = one._replace(rows=rows), one.index.config["costs"]
    rates = [FORMULAS[metric](own) for name, own in rows.groupby(column) if name != "Unknown"]
    fpr, fnr, base_rate = (decided.figure(key, {}) for key in ("fpr", "fnr", "base_rate"))
    loss = fpr * (1 - base_rate) + costs["false_negative"] * fnr * base_rate if costs else fpr + fnr
    return np.ptp(rates), -loss


def test_no_offered_threshold_is_beaten_on_gap_and_worth_or_widens_the_gap():
    offered = 0
    large = [one for one in sample() if one.index.table("operating_points") and one.index.size() > 3000]
    for one in large[:12]:
        for point in (point for point in one.index.table("operating_points") if point["column"]):
            about = one, point["column"], point["goal"].split("_")[1]
            gap, worth = gap_and_worth(*about, point["threshold"])
            assert gap <= gap_and_worth(*about, one.index.config["threshold"])[0] + TIE
            rivals = (gap_and_worth(*about, threshold) for threshold in SCORES[2:-2])
            assert not any(other < gap - TIE and its_worth > worth + TIE for other, its_worth in rivals)
            offered += 1
    assert offered >= 15


def rivals(seed):
    random = np.random.default_rng(seed)
    truth = random.normal(0, 1.5, 500)
    rows = pd.DataFrame({"y": 1 * (random.random(500) < expit(truth))})
    noises = [truth + random.normal(0, 1, 500) * spread for spread in (0.1, 0.3, 3)]
    for name in NAMES[: random.integers(3, 5)]:
        rows[name] = expit(noises[random.integers(3)])
    costs = {"false_positive": 1, "false_negative": 3} if seed % 2 else None
    models = {name: {"score": name} for name in rows.columns[1:]}
    return case(rows, label="y", models=models, costs=costs, recalibrate=False)


def test_the_best_of_several_models_is_the_best():
    headlines = []
    for one in map(rivals, range(14)):
        (headline,) = (said.headline for said in one.remarks if said.finding["kind"] == "best_model")
        y, columns = one.rows.y, one.rows.drop(columns="y")
        if one.index.config["costs"]:
            metric, merit = "cost", columns.apply(lambda p, y=y: -np.where(p >= 0.5, 1 - y, 3 * y).sum())
        else:
            metric, merit = "auc", columns.apply(lambda p, y=y: roc_auc_score(y, p))
        best = set(merit.index[merit >= merit.max() - TIE])
        assert set(re.findall("“(\\w+)”", re.split(" has | share ", headline)[0])) == best
        if "by more than chance" in headline:
            others = set(merit.index[1:]) if "ash" in best else best
            tests = [test for test in one.index.table("comparisons") if test["metric"] == metric]
            assert others <= {test["model"] for test in tests if test["p_adjusted"] <= ALPHA}
        headlines.append(headline)
    for claim in ("share the", "by more than chance", "cannot tell"):
        assert sum(claim in headline for headline in headlines) >= 2
