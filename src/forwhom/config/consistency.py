"""Which of the config's keys can go together."""

from collections import Counter, defaultdict
from typing import TYPE_CHECKING

from forwhom.config.fields import KeyProblem
from forwhom.config.labels import check_labels
from forwhom.config.model import DEFAULT_THRESHOLD
from forwhom.errors import listed, quoted, suggestion
from forwhom.text import folded

if TYPE_CHECKING:
    from forwhom.config.schema import Config

_NEVER_ONE_COLUMN = (
    *(("label", key) for key in ("prediction", "score", "probabilities", "selected", "groups")),
    *(("prediction", "groups"), ("selected", "groups"), ("count", "selected")),
    *((key, "adjust_for") for key in ("label", "prediction", "score", "probabilities", "selected")),
)


def check_consistency(config: "Config") -> None:
    check_labels(config)
    _check_output(config)
    _check_selected(config)
    _check_time_and_factors(config)
    _check_budgets(config)
    if twice := [key for key, times in Counter(one.key for one in config.metrics).items() if times > 1]:
        raise KeyProblem("metrics", f"two are called {quoted(twice[0])}. Remove one, or give it a `name`")
    _refuse_double_roles(config)
    for key in ("costs", "recalibrate", "fit", "discover", "probabilities"):
        if config.label is None and getattr(config, key) and not (key == "probabilities" and config.vector):
            raise KeyProblem(key, "it needs true outcomes. Add `label`, or remove it")
    if config.recalibrate and config.recalibrate.wanted:
        has_classes = config.audited.probabilities and not config.audited.vector
        if has_classes or config.task in ("multiclass", "regression"):
            raise KeyProblem("recalibrate", "only a binary audit's score can be recalibrated. Remove it")
        if not (config.fit or config.audited.score or config.audited.vector):
            raise KeyProblem("recalibrate", "it applies to a score. Add `score`, or remove it")
    followed = config.handout.column if config.handout else None
    if followed and folded(followed) not in map(folded, config.groups):
        hint = suggestion(followed, config.groups) if config.groups else ""
        raise KeyProblem("handout", f"add {quoted(followed)} to `groups` too. {hint}")
    if config.scheduler and config.joins:
        raise KeyProblem(
            "scheduler", "it cannot go with `join`. Join the files first, as a Dask DataFrame can"
        )
    _check_groups(config)


def _check_output(config: "Config") -> None:
    sources = [*config.output_columns.values()][:1] + [
        key for key in ("models", "fit") if getattr(config, key)
    ]
    if not sources:
        raise ValueError("name the model's output with `score`, `prediction` or `probabilities`")
    if len(sources) > 1:
        raise KeyProblem(sources[1], f"it cannot go with `{sources[0]}`. Keep one of them")
    for name, model in config.models.items():
        if not model.output_columns:
            raise KeyProblem("models", f"give {quoted(name)} a `score`, `prediction` or `probabilities`")
    _refuse_twin_models(config)
    if config.top_k and not (config.fit or config.audited.probabilities):
        raise KeyProblem("top_k", "it needs each class's probability. Add `probabilities`, or remove it")


def _check_groups(config: "Config") -> None:
    if len(set(map(folded, config.groups))) < len(config.groups):
        raise KeyProblem("groups", f"a column is named twice among {listed(config.groups)}")
    for pair in config.intersections:
        if len(set(map(folded, pair))) != 2 or len(pair) != 2:
            raise KeyProblem("intersections", f"each is two columns, as in [[race, sex]], not {listed(pair)}")
        for column in pair:
            if folded(column) not in map(folded, config.groups):
                hint = suggestion(column, config.groups) if config.groups else ""
                raise KeyProblem("intersections", f"add {quoted(column)} to `groups` too. {hint}")


def _check_time_and_factors(config: "Config") -> None:
    if config.adjust_for and not any(
        {*map(folded, config.adjust_for)} - {folded(one)} for one in config.groups
    ):
        raise KeyProblem("adjust_for", "it compares groups. Name another column under `groups`, or remove it")
    if len(set(map(folded, config.adjust_for))) < len(config.adjust_for):
        raise KeyProblem("adjust_for", f"a column is named twice among {listed(config.adjust_for)}")
    if not config.time and any(gate.period for gate in config.gates):
        raise KeyProblem("gates", "`period` needs `time`. Name the column of dates there")


def _check_budgets(config: "Config") -> None:
    budgets = [model.budget for model in config.audited_models.values() if model.budget]
    if config.budget and config.budget not in budgets:
        raise KeyProblem("threshold", "each of `models` has its own threshold or decisions. Remove it")
    for budget in budgets:
        if config.label is None and budget.kind not in ("top", "selection_rate"):
            raise KeyProblem("threshold", f"`{budget.kind}` needs true outcomes. Add `label`")
        if config.weight and budget.top:
            raise KeyProblem("threshold", "`top` counts cases, and these are weighted. Use `selection_rate`")


def _check_selected(config: "Config") -> None:
    if config.selected and not config.count:
        raise KeyProblem("selected", "it needs `count`, the column of all the cases in a row")
    for key in ("score", "prediction", "probabilities", "discover") if config.selected else ():
        if getattr(config, key):
            raise KeyProblem(key, "it needs each case's own output, and `selected` gives totals. Keep one")


def _refuse_double_roles(config: "Config") -> None:
    """An audit of a column against itself finds a perfect model, or a total gap."""
    roles = [("label", config.label), ("selected", config.selected), ("count", config.count)]
    roles += [("groups", column) for column in config.group_columns]
    roles += [("adjust_for", column) for column in config.adjust_for]
    for model in config.audited_models.values():
        roles += [("prediction", model.prediction), ("score", model.score)]
        roles += [("probabilities", column) for column in (model.vector, *model.class_columns.values())]
    keys: dict[str | None, set[str]] = defaultdict(set)
    for key, column in roles:
        keys[column].add(key)
    for column, own in keys.items():
        for first, second in _NEVER_ONE_COLUMN:
            if column is not None and {first, second} <= own:
                raise KeyProblem(
                    second,
                    f"{quoted(column)} is also under `{first}`, and cannot be both. Name another column",
                )
    for column in config.vector_columns:
        if column in (
            *config.group_columns,
            *config.where,
            *config.discover,
            *config.training_rows,
            config.cluster,
            config.fold,
            config.time and config.time.column,
        ):
            raise KeyProblem("probabilities", f"{quoted(column)} holds vectors, so no other key can name it")


def _refuse_twin_models(config: "Config") -> None:
    seen: dict[object, str] = {}
    for name, model in config.with_shared_budget.items():
        columns = (
            str(model.join),
            model.score,
            model.prediction,
            model.vector,
            *sorted(map(str, (model.labels or model.class_columns).items())),
        )
        threshold = DEFAULT_THRESHOLD if model.threshold is None else model.threshold
        output = tuple(folded(one or "") for one in columns), None if model.prediction else threshold
        if (twin := seen.setdefault(output, name)) != name:
            raise KeyProblem(
                "models",
                f"{quoted(twin)} and {quoted(name)} both read {listed(model.output_columns)}, so they are one "
                "model. Give each its own column, or its own `threshold`",
            )
