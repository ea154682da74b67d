"""No output may give figures on fewer than `min_group_size` cases, by itself or by subtraction."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from helpers import audited, calibrated, counted
from worlds import WORLDS

import forwhom
from forwhom.analyses import bucket_sums
from forwhom.engine.bucketing import dealt
from forwhom.results.packing import unpacked
from forwhom.tallies import cells

FINGERPRINTS = re.compile(rb"[0-9a-f]{64}|<!-- forwhom:end .*")
SIZES_ONLY = ("groups", "left_out", "unaudited_groups", "groupings", "findings", "gate_checks")


def random_audit(seed):
    """Few rows in lopsided columns that are often nested, or nearly agree."""
    random = np.random.default_rng(seed)
    task = ("binary", "multiclass", "regression")[seed % 3]
    rows = int(random.choice([40, 80, 200, 400]))
    frame, columns = WORLDS[task][0](random, rows), ["u", "v", "x"][: random.integers(1, 4)]
    for column in columns:
        count = random.integers(2, 6)
        frame[column] = random.choice(
            count, rows, p=random.dirichlet(np.full(count, random.choice([0.5, 2])))
        )
    if "v" in columns and random.random() < 0.5:
        frame["v"] = frame.v.where(random.random(rows) < 0.03, frame.u % 2)
    if "x" in columns and random.random() < 0.5:
        frame["x"] = frame.x.where(random.random(rows) < 0.03, (frame.u == 0) * 1 + (frame.v == 1))
    frame[columns] = frame[columns].astype(str)
    settings = {"groups": columns, "min_group_size": int(random.choice([3, 5, 10]))}
    settings["intersections"] = [pair for pair in combinations(columns, 2) if random.random() < 0.4]
    return frame, {"label": "y", **WORLDS[task][2], **settings}


def published_groups(index):
    """Every group of which any table holds a figure, but for its size and its share scored."""
    found = {(): None}
    for name, table in index.results.items():
        for record in table if isinstance(table, list) and name not in SIZES_ONLY else ():
            if record.get("metric") not in ("n", "scored") and any(
                type(one) is float for one in record.values()
            ):
                found[tuple(record.get("group", {}).items())] = None
    return [dict(group) for group in found]


def members(frame, group):
    return (
        (frame[list(group)] == list(group.values())).all(axis=1).to_numpy()
        if group
        else np.ones(len(frame), bool)
    )


def audited_rows(frame, index, columns):
    """Which rows the figures cover, found from the outcomes: leaving rows out must have no other effect."""
    left_out = index.results["data"]["left_out"].get("exposed", 0)
    lost = {tuple(one["group"].items()): one["k"] for one in index.table("left_out")}
    sizes = frame.groupby(columns).size()
    small = [cell for cell, size in sizes.items() if size < index.config["min_group_size"]]

    def search(start, chosen, room):
        if not room:
            gone = frame.set_index(columns).index.isin(chosen)
            is_it = all((gone & members(frame, dict(group))).sum() == k for group, k in lost.items())
            return [~gone] if is_it and agrees(frame[~gone], index) else []
        fitting = (at for at in range(start, len(small)) if sizes[small[at]] <= room)
        return next(
            filter(None, (search(at + 1, [*chosen, small[at]], room - sizes[small[at]]) for at in fitting)),
            [],
        )

    return search(0, [], left_out)


def agrees(rows, index):
    if index.results["task"] == "regression":
        return (rows.d - rows.y).mean() == pytest.approx(index.metric("mean_error")["value"])
    if index.results["task"] == "binary":
        return (rows.p - rows.y).mean() == pytest.approx(index.metric("calibration_bias")["value"])
    given = [rows[name].iloc[at] for at, name in enumerate(rows.y)]
    return -np.log(given).mean() == pytest.approx(index.metric("log_loss")["value"])


def recoverable(design, sizes, room, start=0, residuals=None, budget=None):
    """A search over all sets of cells, up to a budget, for one that some combination of the groups isolates."""
    if residuals is None:
        residuals, budget = (
            np.eye(len(design)) - design @ np.linalg.pinv(design, rcond=1e-9),
            iter(range(3000)),
        )
    for at in np.flatnonzero(sizes <= room):
        if at < start or next(budget, None) is None:
            continue
        if residuals[at, at] < 1e-8:
            return True
        left = residuals - np.outer(residuals[at], residuals[at]) / residuals[at, at]
        if recoverable(design, sizes, room - sizes[at], at + 1, left, budget):
            return True
    return False


def cell_design(frame, groups, columns):
    by_cell = frame.groupby(columns).size().reset_index(name="size")
    return np.array([members(by_cell, group) for group in groups], float).T, by_cell["size"].to_numpy()


@pytest.mark.parametrize("seed", range(60))
def test_no_combination_of_published_groups_isolates_a_few_cases(seed):
    frame, settings = random_audit(seed)
    index, columns = audited(frame, **settings), settings["groups"]
    (kept,) = audited_rows(frame, index, columns)
    assert kept.mean() >= 0.95
    design, sizes = cell_design(frame[kept], published_groups(index), columns)
    assert not recoverable(design, sizes, settings["min_group_size"] - 1)


def test_the_search_would_succeed_if_only_small_groups_were_withheld():
    found = []
    for seed in range(60):
        frame, settings = random_audit(seed)
        fewest, columns = settings["min_group_size"], settings["groups"]
        shown = [
            {one: name}
            for one in columns
            for name, size in frame[one].value_counts().items()
            if size >= fewest
        ]
        found.append(recoverable(*cell_design(frame, [{}, *shown], columns), fewest - 1))
    assert sum(found) > 20


def test_the_outputs_do_not_depend_on_a_row_that_is_left_out(tmp_path):
    def outputs(outcome, value, **settings):
        frame = calibrated(300).assign(z=lambda rows: rows.p * 3)
        frame.loc[7] = outcome, value, "lone", value
        audit = forwhom.audit(frame, label="y", groups=["g"], **settings)
        names = {"html": "r.html", "json": "r.json", "card": "c.md", "summary": "s.md", "handout": "h.html"}
        written = audit.save(
            **{kind: tmp_path / f"{outcome}{next(iter(settings))}" / name for kind, name in names.items()}
        )
        return [FINGERPRINTS.sub(b"", path.read_bytes()) for path in written]

    for settings in ({"score": "p", "discover": "z"}, {"fit": {"features": ["z"]}}):
        assert outputs(1, 0.01, **settings) == outputs(0, 0.99, **settings)


def states(**groups):
    frame = counted(**{name: (size, 0, 0, 0) for name, size in groups.items()})
    index = audited(frame, label="y", prediction="d", count="k", groups=["g"])
    return [group["group"]["g"] for group in index.table("groups") if group["withheld"]], index.size()


def test_a_smallish_neighbour_goes_first_then_the_rows_and_then_any_neighbour():
    assert states(a=200, b=100, c=49, x=1) == (["c", "x"], 350)
    assert states(a=200, b=100, c=50, x=1) == (["x"], 350)
    assert states(a=200, c=20, x=1) == (["x"], 220)  # one group would be left
    assert states(a=60, b=50, x=6) == (["b", "x"], 116)  # over 5%
    assert states(a=200, b=100, x=5, y=5) == (["x", "y"], 310)
    assert states(a=200, b=100, **{"": 2}) == (["(missing)"], 302)
    assert states(a=200, b=100, x=1, **{"": 2}) == (["x", "(missing)"], 302)


def test_a_blank_does_not_excuse_a_person_whom_another_column_names():
    frame = calibrated(400).assign(port=["m", "n"] * 200)
    frame.loc[:1, "port"], frame.loc[0, "g"] = None, "lone"
    assert audited(frame, label="y", score="p", groups=["g", "port"]).size() == 399


def test_a_ratio_is_not_given_against_the_second_highest_when_the_highest_is_withheld():
    def ratio(selected):
        frame = counted(
            a=(100, 0, 100, 0), b=(80, 0, 120, 0), c=(selected, 0, 40 - selected, 0), x=(1, 0, 0, 0)
        )
        return audited(frame, prediction="d", count="k", groups=["g"]).metric("impact_ratio", {"g": "b"})

    assert (ratio(10)["value"], ratio(10)["against"]) == (0.8, {"g": "a"})
    assert ratio(35)["value"] is None and "highest rate is withheld" in ratio(35)["undefined"]


@pytest.mark.parametrize("task", ["ranks", "binary", "regression"])
def test_a_smallish_group_has_no_sweep_and_no_thin_bin(task):
    world = task.replace("ranks", "binary")
    frame = WORLDS[world][0](np.random.default_rng(0), 500).assign(g=["few"] * 49 + ["many"] * 451)
    settings = WORLDS[world][2] | ({"recalibrate": True} if world == "binary" else {})
    if task == "ranks":
        frame["p"] = (frame.p * 10).round()
    index, few = audited(frame, label="y", groups=["g"], **settings), {"g": "few"}
    assert not index.of("sweeps", few) and bool(index.of("sweeps", {"g": "many"})) == (world == "binary")
    sizes = [one["share"] * 49 for one in index.of("distributions", few)]
    assert sum(sizes) == pytest.approx(49) and min(sizes) > 9.99
    binned = [one["n"] for table in ("reliability", "along_range") for one in index.of(table, few)]
    assert sum(binned) == 49 and min(binned) >= 10
    assert all(one["n"] >= 10 for one in index.of("recalibrated_reliability", few))


def test_cells_are_counted_alike_when_there_are_too_many_for_a_table():
    random, shape = np.random.default_rng(0), (2000,) * 7
    codes = [random.choice([0, 1999], 500) for _ in shape]
    halves = [
        cells.CellCounts.of([own[part] for own in codes], shape, None)
        for part in (slice(200), slice(200, None))
    ]
    found = halves[0] + halves[1]
    assert dict(zip(map(tuple, found.codes.T.tolist()), found.cases, strict=True)) == dict(
        pd.DataFrame(codes).T.value_counts()
    )
    assert found.take(found.cases == 1).holds(codes).sum() == (found.cases == 1).sum()


def published_buckets(frame, monkeypatch, **settings):
    """The rows behind each saved sum, as columns of flags, for someone who knew how they were dealt out."""
    plans, summed = [], bucket_sums.summed_by_bucket
    monkeypatch.setattr(
        bucket_sums,
        "summed_by_bucket",
        lambda batch, plan: plans.append((batch, plan)) or summed(batch, plan),
    )
    index, found = audited(frame, **settings), []
    for record in index.table("bucket_sums"):
        batch, plan = next(one for one in plans if record["group"] in one[1].axis.keys)
        bucket = dealt(batch.identity.codes(slice(None)), plan.salt)[0]
        run = np.cumsum(np.unpackbits(unpacked(record["starts"], np.dtype(np.uint8))))[bucket]
        found += [batch.usable & members(frame, record["group"]) & (run == one) for one in np.unique(run)]
    kept = plans[0][0].usable if plans else np.ones(len(frame), bool)
    return index, [flags[kept] for flags in found], kept


@pytest.mark.parametrize("seed", range(24))
def test_the_sums_for_pairing_isolate_no_few_cases(seed, monkeypatch):
    frame, settings = random_audit(seed)
    frame = frame.sample(400, replace=True, random_state=seed).reset_index(drop=True)
    if seed % 2:
        frame["person_id"] = np.random.default_rng(seed).integers(0, 150, 400)
    index, buckets, kept = published_buckets(frame, monkeypatch, **settings)
    assert buckets and min(flags.sum() for flags in buckets) >= 10
    if seed % 2:
        assert min(frame.person_id[kept][flags].nunique() for flags in buckets) >= 5
    groups = [members(frame[kept], group) for group in published_groups(index)]
    design, sizes = np.unique(np.array([*groups, *buckets], float).T, axis=0, return_counts=True)
    assert not recoverable(design, sizes, settings["min_group_size"] - 1)


def test_the_search_would_succeed_if_groups_shared_their_buckets_with_the_total(monkeypatch):
    monkeypatch.setattr(bucket_sums, "salt_for", lambda key, columns: np.uint64(0))
    frame = calibrated(3000).assign(g=["few"] * 60 + ["many"] * 2940)
    _, buckets, _ = published_buckets(frame, monkeypatch, label="y", score="p", groups=["g"])
    assert recoverable(*np.unique(np.array(buckets, float).T, axis=0, return_counts=True), 9)
