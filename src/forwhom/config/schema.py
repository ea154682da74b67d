"""The config's own keys, with their defaults and meanings, and the columns that they name."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PrivateAttr,
    field_validator,
    model_validator,
)

from forwhom.config.card import Card
from forwhom.config.consistency import check_consistency
from forwhom.config.decisions import Costs
from forwhom.config.fields import Selection, Settings, Text, Texts, as_list
from forwhom.config.fit import Fit
from forwhom.config.gates import Gate
from forwhom.config.groups import GroupColumn, by_column
from forwhom.config.handout import Handout
from forwhom.config.measures import Measure
from forwhom.config.model import Model
from forwhom.config.periods import PERIOD, Time
from forwhom.config.ranges import Where
from forwhom.config.source import Join, Source
from forwhom.text import folded

Section = Literal[
    "summary", "performance", "groups", "time", "thresholds", "calibration", "comparison", "causes", "method"
]
MOST_MODELS = 20


class Tolerance(Settings):
    difference: float = Field(0.05, ge=0, lt=1, description="For figures on a 0..1 scale.")
    ratio: float = Field(0.8, gt=0, le=1, description="For rates and error sizes, either way: 0.8 to 1.25.")


class Recalibration(Settings):
    wanted: bool = Field(True, description="`false` never recalibrates.")
    train: Selection = Field({}, description="The rows to fit on, which the audit then leaves out.")

    @model_validator(mode="before")
    @classmethod
    def _from_flag(cls, value: Any) -> Any:
        return {"wanted": value} if isinstance(value, str | bool) else value


class Terms(Settings):
    rows: Text = Field("cases", description="What the rows are, in the plural: `defendants`.")
    who: Text = Field("who", description="Their relative pronoun: `who` or `that`.")
    positive_label: Text | None = Field(None, description="Completes “those who …”: `reoffended`.")
    negative_label: Text | None = Field(None, description="Its opposite: `did not reoffend`.")
    positive_decision: Text | None = Field(None, description="Completes “they were …”: `rated high risk`.")
    negative_decision: Text | None = Field(None, description="Its opposite: `rated low risk`.")


def _as_entries(value: Any) -> Any:
    return [value] if isinstance(value, dict) else as_list(value)


class Config(Model):
    title: Text | None = Field(None, description="The heading of every output.")
    data: Source | None = Field(None, description="The file of predictions, relative to the config.")
    where: Where = Field(
        {},
        description="The rows to keep: `{split: test}`, `{fold: [1, 2]}`, or a range of numbers or dates with "
        "both ends included, `{seen: {from: 2024-03-01, to: 2024-03-31}}`.",
    )
    task: Literal["binary", "multiclass", "regression"] | None = Field(
        None,
        description="Unset: binary with a `score`, vectors of two, or two label values; "
        "multiclass with other `probabilities`.",
    )
    label: Text | None = Field(
        None, description="The column of true outcomes. Unset: only selection is audited."
    )
    positive: Text | None = Field(
        None, description="The positive class. Needed unless the classes are 0/1, -1/1, true/false or yes/no."
    )
    positive_is: Literal["benefit", "harm"] | None = Field(
        None, description="What a positive decision does to a person. Unset: neutral wording."
    )
    top_k: Annotated[list[Annotated[int, Field(ge=1)]], BeforeValidator(as_list)] = Field(
        [],
        max_length=10,
        description="With `probabilities`: `[5]` adds `top_5_accuracy`, how often the outcome is among the five "
        "likeliest classes.",
    )
    metrics: Annotated[list[Measure], BeforeValidator(_as_entries)] = Field(
        [],
        description="Further figures: `[ks, {mean: latency, better: lower}]`. A gate on a built-in one adds it too.",
    )
    models: dict[Text, Model] = Field(
        {},
        max_length=MOST_MODELS,
        description="Several models by name. The first is audited, and the rest compared with it.",
    )
    fold: Text | None = Field(
        None, description="The column that names each prediction's cross-validation fold."
    )
    time: Time | None = Field(
        None, description="A column of dates, to follow the figures from period to period."
    )
    count: Text | None = Field(
        None, description="The column that says how many identical cases a row stands for."
    )
    selected: Text | None = Field(
        None,
        description="With `count`, in place of a model's output: the column that says how many of a row's cases got "
        "the positive decision.",
    )
    weight: Text | None = Field(None, description="The column of sampling weights.")
    cluster: Text | Literal[False] | None = Field(
        None,
        description="The column whose rows go together: a patient, a customer, a site, or the column of `time` for its "
        "periods. Intervals and tests allow for it. "
        "Unset: an identifier such as `patient_id` that the config does not name, if it has at least 20 values "
        "and some repeat. `false`: none.",
    )
    groups: Annotated[dict[Text, GroupColumn], BeforeValidator(by_column)] = Field(
        {}, description="A list of columns, or each column with its settings."
    )
    intersections: list[Texts] = Field([], description="Pairs of group columns to cross: `[[race, sex]]`.")
    adjust_for: Texts = Field(
        [],
        max_length=10,
        description="Columns to hold equal, so that each gap is also shown among like cases.",
    )
    min_group_size: int = Field(
        10, ge=1, le=10**12, description="A smaller group shows its name and size, and nothing else."
    )
    confidence: float = Field(0.95, ge=0.5, le=0.999, description="The level of every interval and test.")
    tolerance: Tolerance = Field(Tolerance(), description="The gap that matters.")
    costs: Costs | None = Field(None, description="What each kind of error costs, in your own units.")
    recalibrate: Recalibration | None = Field(
        None,
        description="`true`, `false` or `{train: {split: calibration}}`. Unset: if miscalibration is found.",
    )
    fit: Fit | None = Field(None, description="Choose and fit a scikit-learn model, then audit it.")
    discover: Texts = Field([], description="Columns to search for slices where the model does badly.")
    gates: list[Gate] = Field([], description="Limits that the model must meet, which set the exit code.")
    card: Card = Field(Card(), description="Your own text for the model card.")
    handout: Handout | None = Field(None, description="Your choices for the course handout.")
    terms: Terms = Field(Terms(), description="Your domain's words, for the commentary.")
    notes: dict[Section, Text] = Field({}, description="Your own Markdown, by section of the report.")
    prepared_by: Text | None = Field(
        None, description="Who prepared the audit, for a line under the report's title."
    )
    prepared_on: Text | None = Field(
        None,
        description="That line's date. Unset: `SOURCE_DATE_EPOCH`, or with `prepared_by` the day of writing.",
    )
    scripts: bool = Field(True, description="`false` leaves all JavaScript out of the report.")
    scheduler: Text | None = Field(
        None,
        exclude=True,
        description="A Dask scheduler's address, or `local`. Its workers read and tally the data.",
    )

    _identifiers: list[str] = PrivateAttr([])
    _widths: dict[str, int] = PrivateAttr({})

    @field_validator("cluster")
    @classmethod
    def _column_or_false(cls, value: str | Literal[False] | None) -> str | Literal[False] | None:
        return False if value and folded(value) in ("false", "no") else value

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        check_consistency(self)
        return self

    @property
    def with_shared_budget(self) -> dict[str, Model]:
        return {
            name: model.model_copy(update={"threshold": self.budget})
            if self.budget and model.threshold is None and not model.prediction
            else model
            for name, model in self.models.items()
        }

    @property
    def audited_models(self) -> dict[str, Model]:
        """By name. The first is the one under audit."""
        models = {name: model.apart(name) for name, model in self.with_shared_budget.items()}
        return models or {self.score or self.vector or self.prediction or self.selected or "model": self}

    @property
    def requested(self) -> set[str]:
        """The keys of the built-in metrics that `metrics` or a gate names."""
        named = {one.key for one in self.metrics} | {folded(gate.metric) for gate in self.gates}
        return named - {one.key for one in self.metrics if one.is_own}

    @property
    def joins(self) -> dict[str | None, Join]:
        """The config's own under None, and each model's under its name."""
        return {name: one.join for name, one in [(None, self), *self.models.items()] if one.join}

    @property
    def audited(self) -> Model:
        return next(iter(self.audited_models.values()))

    @property
    def outcome_columns(self) -> list[str]:
        return [self.label] if self.label else list(self.audited.labels or ())

    @property
    def group_columns(self) -> list[str]:
        """Those of the data."""
        return [one for name, settings in self.groups.items() for one in settings.any_of or [name]]

    @property
    def crossed(self) -> list[tuple[str, ...]]:
        """Each intersection once, spelt as under `groups`."""
        spelling = {folded(column): column for column in self.groups}
        pairs = [tuple(spelling[folded(column)] for column in pair) for pair in self.intersections]
        return list({frozenset(pair): pair for pair in reversed(pairs)}.values())[::-1]

    @property
    def splits(self) -> dict[Literal["fold", "period"], str]:
        """The columns that split the rows without being groups."""
        return {**({"fold": self.fold} if self.fold else {}), **({"period": PERIOD} if self.time else {})}

    def by_period(self, column: str) -> str:
        """As a cluster or a factor, the column of `time` stands for its periods."""
        return PERIOD if self.time and folded(column) == folded(self.time.column) else column

    @property
    def training_rows(self) -> Selection:
        return self.recalibrate.train if self.recalibrate else {}

    @property
    def identifiers(self) -> list[str]:
        """The data's columns that could be the cluster, once it is opened."""
        return self._identifiers

    def with_identifiers(self, columns: list[str]) -> Self:
        found = self.model_copy()
        found._identifiers = columns
        return found

    @property
    def vector_columns(self) -> list[str]:
        return [model.vector for model in self.audited_models.values() if model.vector]

    @property
    def widths(self) -> dict[str, int]:
        """The length of the vectors in each such column, once the data is opened."""
        return self._widths

    def with_widths(self, widths: dict[str, int]) -> Self:
        found = self.model_copy()
        found._widths = widths
        return found

    def outputs_a_row(self, model: Model) -> int:
        return self.widths.get(model.vector or "") or len(model.labels or model.class_columns) or 1

    def columns(self) -> dict[str, str]:
        """Every column that the audit reads, with the first key that names it."""
        return dict(reversed(self.named_columns()))

    def named_columns(self) -> list[tuple[str, str]]:
        """Each column with each key that names it."""
        named = [(getattr(self, key), key) for key in ("label", "count", "weight", "fold")]
        named += [(column, "cluster") for column in (self.cluster or None, *self.identifiers)]
        for model in self.audited_models.values():
            named += model.output_columns.items()
        lists: dict[str, Iterable[str]] = {
            "labels": self.audited.labels or (),
            "groups": self.group_columns,
            "where": self.where,
            "recalibrate": self.training_rows,
            "discover": self.discover,
            "adjust_for": self.adjust_for,
            "time": [self.time.column] if self.time else [],
            "costs": self.costs.columns if self.costs else [],
            "metrics": [one.mean for one in self.metrics if one.mean],
        }
        lists["fit"] = [*self.fit.features, *self.fit.train] if self.fit else []
        named += [(column, key) for key, columns in lists.items() for column in columns]
        return [(column, key) for column, key in named if column is not None]
