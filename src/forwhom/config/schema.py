"""Every config key, with its default and its meaning."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, field_validator, model_validator

from forwhom.config.card import Card
from forwhom.config.fields import KeyProblem, Selection, Settings, Text, Texts, as_list
from forwhom.config.fit import Fit
from forwhom.config.gates import Gate
from forwhom.config.handout import Handout
from forwhom.config.source import Join, Source
from forwhom.errors import listed, quoted, suggestion
from forwhom.text import folded

Section = Literal[
    "summary", "performance", "groups", "thresholds", "calibration", "comparison", "causes", "method"
]
MOST_BINS = 100
MOST_MODELS = 20
LARGEST_NUMBER = 1e15
DEFAULT_THRESHOLD = 0.5


class Model(Settings):
    score: Text | None = Field(None, description="The column of scores. Higher means positive.")
    score_is: Literal["probability", "rank"] | None = Field(
        None, description="Unset: a probability if all scores lie within 0..1, else a rank."
    )
    prediction: Text | None = Field(
        None,
        description="The column of decided classes or predicted numbers. A `score` beside it still gives the curves.",
    )
    probabilities: dict[Text, Text] | None = Field(
        None, min_length=2, description="Multiclass: each class, with the column of its probability."
    )
    threshold: float | None = Field(
        None, description="Positive when `score >= threshold`. Unset: 0.5 for probabilities, none for ranks."
    )

    @model_validator(mode="after")
    def _score_keys_need_a_score(self) -> Self:
        for key in ("threshold", "score_is"):
            if getattr(self, key) is not None and self.score is None and not getattr(self, "fit", None):
                raise KeyProblem(key, "it applies to a score. Add `score`, or remove it")
        if self.score and self.probabilities:
            raise KeyProblem("probabilities", "give either this, for multiclass, or `score`, for binary")
        return self

    @property
    def output_columns(self) -> dict[str, str]:
        """The columns of the model's output, with the key that names each."""
        named = {self.score: "score", self.prediction: "prediction"}
        named |= dict.fromkeys((self.probabilities or {}).values(), "probabilities")
        return {column: key for column, key in named.items() if column is not None}


class GroupColumn(Settings):
    reference: Text | None = Field(
        None, description="The group that the others are compared with. Unset: the largest named one."
    )
    bins: list[float] | int | Literal[False] | None = Field(
        None,
        description="For numbers: the edges to cut at, or how many equal-sized bins. "
        "Unset: quartiles, if there are over 20 values. `false`: every value is a group.",
    )
    names: dict[Text, Text] = Field({}, description="Names for coded values, such as `{0: Male, 1: Female}`.")
    unknown: Texts | None = Field(
        None,
        description="Values that say nothing about the person. Like `(missing)`, they are shown, but are not the "
        "default reference or the bar of an impact ratio, and lead no finding. "
        "Unset: the ordinary words, such as `Unknown`, `Not stated`, `Declined` and `Prefer not to say`.",
    )
    title: Text | None = Field(None, description="What the report calls the column.")
    phrase: Text | None = Field(
        None, description="How a sentence names a group, with `{}` for its name: `defendants aged {}`."
    )

    @field_validator("bins", mode="plain", json_schema_input_type=list[float] | int | Literal[False] | None)
    @classmethod
    def _edges_or_count(cls, value: Any) -> Any:
        if value is None or folded(str(value)) in ("false", "no"):
            return None if value is None else False
        try:
            if not isinstance(value, list | tuple):
                if 2 <= int(value) <= MOST_BINS:
                    return int(value)
            elif (edges := [float(edge) for edge in value]) and edges == sorted(set(edges)):
                return [edge for edge in edges if abs(edge) < float("inf")]
        except (TypeError, ValueError):
            pass
        raise ValueError(
            f"give rising edges such as [25, 45], a number of bins from 2 to {MOST_BINS}, or false"
        )

    @field_validator("phrase")
    @classmethod
    def _has_a_place_for_the_name(cls, phrase: str | None) -> str | None:
        if phrase is not None and "{}" not in phrase:
            raise ValueError("put {} where the group's name goes")
        return phrase


class Tolerance(Settings):
    difference: float = Field(0.05, ge=0, lt=1, description="For figures on a 0..1 scale.")
    ratio: float = Field(0.8, gt=0, le=1, description="For rates and error sizes, either way: 0.8 to 1.25.")


class Costs(Settings):
    false_positive: float = Field(
        ge=0, le=LARGEST_NUMBER, description="What one wrong positive decision costs."
    )
    false_negative: float = Field(ge=0, le=LARGEST_NUMBER, description="What one missed positive costs.")

    @model_validator(mode="after")
    def _something_costs(self) -> Self:
        if not (self.false_positive or self.false_negative):
            raise ValueError("give at least one cost above zero")
        return self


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


def _by_column(groups: Any) -> Any:
    """Accepts a column, a list of columns and mappings, or a mapping whose settings may be empty."""
    merged: dict[Any, Any] = {}
    for item in [groups] if isinstance(groups, dict) else as_list(groups):
        if isinstance(item, list | tuple):
            raise ValueError("list single columns here, and pairs of them under `intersections`")
        merged |= item if isinstance(item, dict) else {item: None}
    return {column: {} if settings is None else settings for column, settings in merged.items()}


class Config(Model):
    title: Text | None = Field(None, description="The heading of every output.")
    data: Source | None = Field(None, description="The file of predictions, relative to the config.")
    join: Join | None = Field(None, description="A second file that holds the model's output.")
    where: Selection = Field({}, description="The rows to keep: `{split: test}`, `{fold: [1, 2]}`.")
    task: Literal["binary", "multiclass", "regression"] | None = Field(
        None, description="Unset: multiclass with `probabilities`; binary with a `score` or two label values."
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
    models: dict[Text, Model] = Field(
        {},
        max_length=MOST_MODELS,
        description="Several models by name. The first is audited, and the rest compared with it.",
    )
    fold: Text | None = Field(
        None, description="The column that names each prediction's cross-validation fold."
    )
    count: Text | None = Field(
        None, description="The column that says how many identical cases a row stands for."
    )
    weight: Text | None = Field(None, description="The column of sampling weights.")
    cluster: Text | Literal[False] | None = Field(
        None,
        description="The column whose rows go together: a patient, a customer, a site. Intervals and tests allow for "
        "it. Unset: an identifier such as `patient_id` that the config does not name, if it has at least 20 values "
        "and some repeat. `false`: none.",
    )
    groups: Annotated[dict[Text, GroupColumn], BeforeValidator(_by_column)] = Field(
        {}, description="A list of columns, or each column with its settings."
    )
    intersections: list[Texts] = Field([], description="Pairs of group columns to cross: `[[race, sex]]`.")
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

    @field_validator("cluster")
    @classmethod
    def _column_or_false(cls, value: str | Literal[False] | None) -> str | Literal[False] | None:
        return False if value and folded(value) in ("false", "no") else value

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        sources = [*set(self.output_columns.values())][:1] + [
            key for key in ("models", "fit") if getattr(self, key)
        ]
        if not sources:
            raise ValueError("name the model's output with `score`, `prediction` or `probabilities`")
        if len(sources) > 1:
            raise KeyProblem(sources[1], f"it cannot go with `{sources[0]}`. Keep one of them")
        for name, model in self.models.items():
            if not model.output_columns:
                raise KeyProblem("models", f"give {quoted(name)} a `score`, `prediction` or `probabilities`")
        self._refuse_twin_models()
        for key in ("costs", "recalibrate", "fit", "discover", "probabilities"):
            if self.label is None and getattr(self, key):
                raise KeyProblem(key, "it needs true outcomes. Add `label`, or remove it")
        if self.recalibrate and self.recalibrate.wanted:
            if self.audited.probabilities or self.task in ("multiclass", "regression"):
                raise KeyProblem("recalibrate", "only a binary audit's score can be recalibrated. Remove it")
            if not (self.fit or self.audited.score):
                raise KeyProblem("recalibrate", "it applies to a score. Add `score`, or remove it")
        if (followed := self.handout and self.handout.column) and folded(followed) not in map(
            folded, self.groups
        ):
            hint = suggestion(followed, self.groups) if self.groups else ""
            raise KeyProblem("handout", f"add {quoted(followed)} to `groups` too. {hint}")
        if self.scheduler and self.join:
            raise KeyProblem(
                "scheduler", "it cannot go with `join`. Join the files first, as a Dask DataFrame can"
            )
        if len(set(map(folded, self.groups))) < len(self.groups):
            raise KeyProblem("groups", f"a column is named twice among {listed(self.groups)}")
        for pair in self.intersections:
            if len(set(map(folded, pair))) != 2 or len(pair) != 2:
                raise KeyProblem(
                    "intersections", f"each is two columns, as in [[race, sex]], not {listed(pair)}"
                )
            for column in pair:
                if folded(column) not in map(folded, self.groups):
                    hint = suggestion(column, self.groups) if self.groups else ""
                    raise KeyProblem("intersections", f"add {quoted(column)} to `groups` too. {hint}")
        return self

    def _refuse_twin_models(self) -> None:
        seen: dict[object, str] = {}
        for name, model in self.models.items():
            columns = (model.score, model.prediction, *sorted(map(str, (model.probabilities or {}).items())))
            threshold = DEFAULT_THRESHOLD if model.threshold is None else model.threshold
            output = tuple(folded(one or "") for one in columns), None if model.prediction else threshold
            if (twin := seen.setdefault(output, name)) != name:
                raise KeyProblem(
                    "models",
                    f"{quoted(twin)} and {quoted(name)} both read {listed(model.output_columns)}, so they are one "
                    "model. Give each its own column, or its own `threshold`",
                )

    @property
    def audited_models(self) -> dict[str, Model]:
        """By name. The first is the one under audit."""
        return self.models or {self.score or self.prediction or "model": self}

    @property
    def audited(self) -> Model:
        return next(iter(self.audited_models.values()))

    @property
    def crossed(self) -> list[tuple[str, ...]]:
        """Each intersection once, spelt as under `groups`."""
        spelling = {folded(column): column for column in self.groups}
        pairs = [tuple(spelling[folded(column)] for column in pair) for pair in self.intersections]
        return list({frozenset(pair): pair for pair in reversed(pairs)}.values())[::-1]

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

    def columns(self) -> dict[str, str]:
        """Every column that the audit reads, with a key that names it."""
        named = [(getattr(self, key), key) for key in ("label", "count", "weight", "fold")]
        named += [(column, "cluster") for column in (self.cluster or None, *self.identifiers)]
        for model in self.audited_models.values():
            named += model.output_columns.items()
        lists: dict[str, Iterable[str]] = {
            "groups": self.groups,
            "where": self.where,
            "recalibrate": self.training_rows,
            "discover": self.discover,
        }
        lists["fit"] = [*self.fit.features, *self.fit.train] if self.fit else []
        named += [(column, key) for key, columns in lists.items() for column in columns]
        return {column: key for column, key in reversed(named) if column is not None}
