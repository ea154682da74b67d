"""Every config key, with its default and its meaning."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    FiniteFloat,
    PrivateAttr,
    TypeAdapter,
    field_validator,
    model_validator,
)

from forwhom.config.card import Card
from forwhom.config.decisions import Budget, Costs
from forwhom.config.fields import KeyProblem, Selection, Settings, Text, Texts, as_list
from forwhom.config.fit import Fit
from forwhom.config.gates import Gate
from forwhom.config.handout import Handout
from forwhom.config.labels import MOST_LABELS, check_labels
from forwhom.config.measures import Measure
from forwhom.config.periods import PERIOD, Time
from forwhom.config.ranges import Where
from forwhom.config.source import Join, Source
from forwhom.errors import listed, quoted, suggestion
from forwhom.text import folded, folded_value

Section = Literal[
    "summary", "performance", "groups", "time", "thresholds", "calibration", "comparison", "causes", "method"
]
MOST_BINS = 100
MOST_MODELS = 20
DEFAULT_THRESHOLD = 0.5
_NEVER_ONE_COLUMN = (
    *(("label", key) for key in ("prediction", "score", "probabilities", "selected", "groups")),
    *(("prediction", "groups"), ("selected", "groups"), ("count", "selected")),
    *((key, "adjust_for") for key in ("label", "prediction", "score", "probabilities", "selected")),
)


class Model(Settings):
    score: Text | None = Field(None, description="The column of scores. Higher means positive.")
    score_is: Literal["probability", "rank", "logit", "confidence"] | None = Field(
        None,
        description="Unset: a probability if all scores lie within 0..1, else a rank. A `logit`, under `score` or "
        "`probabilities`, is turned into probabilities, and figures and thresholds are those of these. "
        "`confidence` is the probability of the class in `prediction`.",
    )
    prediction: Text | None = Field(
        None,
        description="The column of decided classes or predicted numbers. A `score` beside it still gives the curves.",
    )
    probabilities: dict[Text, Text] | Text | None = Field(
        None,
        description="Each class, with the column of its probability. Or one column with a vector in each row, "
        "such as `[0.1, 0.9]`; vectors of two make a binary audit.",
    )
    labels: dict[Text, Text] | None = Field(
        None,
        description="For several yes-or-no labels a row: each outcome column, with the column of its probability.",
    )
    classes: Texts | None = Field(
        None, min_length=2, description="The names of a vector's classes, in its order. Unset: 0, 1, 2…"
    )
    threshold: float | Budget | None = Field(
        None,
        description="Positive when `score >= threshold`. Unset: 0.5 for probabilities, none for ranks. A budget, such "
        "as `{fpr: 0.01}`, finds it from the rows; at the top level, it holds for each of `models` that has none.",
    )
    join: Join | None = Field(None, description="A second file that holds the model's output.")

    @field_validator("probabilities", mode="before")
    @classmethod
    def _column_or_classes(cls, value: Any) -> Any:
        is_mapping = isinstance(value, dict) and len(value) > 1
        if any(
            isinstance(one, list | tuple | dict | None)
            for one in (value.values() if is_mapping else [value or ""])
        ):
            raise ValueError(
                "write one column of vectors, or two or more classes as in {cat: p_cat, dog: p_dog}"
            )
        return value

    @field_validator("labels", mode="before")
    @classmethod
    def _outcomes_with_scores(cls, value: Any) -> Any:
        if value is not None and not (isinstance(value, dict) and 2 <= len(value) <= MOST_LABELS):
            raise ValueError(
                f"give 2 to {MOST_LABELS} outcome columns with their scores, as in {{spam: p_spam, rude: p_rude}}. "
                "One outcome goes under `label`"
            )
        return value

    @field_validator("threshold", mode="wrap")
    @classmethod
    def _number_or_budget(cls, value: Any, _: Any) -> Any:
        """Told apart here, so that a fault gets one message and not one for each form."""
        if value is None or isinstance(value, dict | Budget):
            return value if value is None else Budget.model_validate(value)
        return TypeAdapter(FiniteFloat).validate_python(value)

    @field_validator("classes")
    @classmethod
    def _each_once(cls, classes: list[str] | None) -> list[str] | None:
        names = Counter(map(folded_value, classes or ()))
        if twice := [name for name in classes or () if names[folded_value(name)] > 1]:
            raise ValueError(f"two classes are called {quoted(twice[0])}. Give each a name of its own")
        return classes

    @model_validator(mode="after")
    def _score_keys_need_a_score(self) -> Self:
        is_fitted = bool(getattr(self, "fit", None))
        is_shared = bool(self.budget and getattr(self, "models", None))
        if self.budget and self.prediction:
            raise KeyProblem("threshold", "a budget makes the decisions itself. Remove it, or `prediction`")
        if self.threshold is not None and not (
            self.score or self.vector or self.labels or is_fitted or is_shared
        ):
            raise KeyProblem("threshold", "it applies to a score. Add `score`, or remove it")
        if self.score and self.probabilities:
            raise KeyProblem("probabilities", "give either this, for multiclass, or `score`, for binary")
        if self.score_is and not (self.score or self.labels):
            fitting = ("probability", "rank") * is_fitted + ("probability", "logit") * bool(
                self.probabilities
            )
            if self.score_is not in fitting:
                raise KeyProblem(
                    "score_is", f"`{self.score_is}` applies to a score. Add `score`, or remove it"
                )
        if self.score_is == "confidence" and not (self.prediction or self.labels):
            raise KeyProblem("score_is", "a confidence is in a decision. Name that column under `prediction`")
        if self.classes and not any(one.vector for one in (self, *getattr(self, "models", {}).values())):
            raise KeyProblem(
                "classes", "it names the numbers of a vector. Name that column under `probabilities`"
            )
        return self

    @property
    def budget(self) -> Budget | None:
        return self.threshold if isinstance(self.threshold, Budget) else None

    @property
    def fixed_threshold(self) -> float | None:
        return None if isinstance(self.threshold, Budget) else self.threshold

    @property
    def vector(self) -> str | None:
        """The column of vectors."""
        return self.probabilities if isinstance(self.probabilities, str) else None

    @property
    def class_columns(self) -> dict[str, str]:
        return self.probabilities if isinstance(self.probabilities, dict) else {}

    @property
    def output_columns(self) -> dict[str, str]:
        """The columns of the model's output, with the key that names each."""
        named = {self.score: "score", self.prediction: "prediction"}
        named |= dict.fromkeys([self.vector, *self.class_columns.values()], "probabilities")
        named |= dict.fromkeys((self.labels or {}).values(), "labels")
        named[getattr(self, "selected", None)] = "selected"
        return {column: key for column, key in named.items() if column is not None}

    def apart(self, name: str) -> Self:
        """Under `models`, the columns of a file of its own take its name, since other files may have the same."""

        def renamed(columns: Any) -> Any:
            if isinstance(columns, dict):
                return {key: renamed(one) for key, one in columns.items()}
            return f"{columns} of {name}"

        keys = set(self.output_columns.values()) if self.join else ()
        return self.model_copy(update={key: renamed(getattr(self, key)) for key in keys})


class GroupColumn(Settings):
    any_of: Texts | None = Field(
        None,
        min_length=1,
        description="0/1 columns, each of which is a group. A row may be in several or none, and each group is "
        "compared with the rows outside it. A column of lists does the same.",
    )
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

    @model_validator(mode="after")
    def _has_nothing_to_cut(self) -> Self:
        if self.any_of and self.bins is not None:
            raise KeyProblem("bins", "the columns under `any_of` hold 0 or 1, and cannot be cut. Remove it")
        return self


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


def _by_column(groups: Any) -> Any:
    """Accepts a column, a list of columns and mappings, or a mapping whose settings may be empty."""
    merged: dict[Any, Any] = {}
    for item in [groups] if isinstance(groups, dict) else as_list(groups):
        if isinstance(item, list | tuple):
            raise ValueError("list single columns here, and pairs of them under `intersections`")
        merged |= item if isinstance(item, dict) else {item: None}
    return {column: {} if settings is None else settings for column, settings in merged.items()}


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
    groups: Annotated[dict[Text, GroupColumn], BeforeValidator(_by_column)] = Field(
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
        check_labels(self)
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
        if self.top_k and not (self.fit or self.audited.probabilities):
            raise KeyProblem("top_k", "it needs each class's probability. Add `probabilities`, or remove it")
        self._check_selected()
        self._check_time_and_factors()
        self._check_budgets()
        if twice := [key for key, times in Counter(one.key for one in self.metrics).items() if times > 1]:
            raise KeyProblem("metrics", f"two are called {quoted(twice[0])}. Remove one, or give it a `name`")
        self._refuse_double_roles()
        for key in ("costs", "recalibrate", "fit", "discover", "probabilities"):
            if self.label is None and getattr(self, key) and not (key == "probabilities" and self.vector):
                raise KeyProblem(key, "it needs true outcomes. Add `label`, or remove it")
        if self.recalibrate and self.recalibrate.wanted:
            has_classes = self.audited.probabilities and not self.audited.vector
            if has_classes or self.task in ("multiclass", "regression"):
                raise KeyProblem("recalibrate", "only a binary audit's score can be recalibrated. Remove it")
            if not (self.fit or self.audited.score or self.audited.vector):
                raise KeyProblem("recalibrate", "it applies to a score. Add `score`, or remove it")
        followed = self.handout.column if self.handout else None
        if followed and folded(followed) not in map(folded, self.groups):
            hint = suggestion(followed, self.groups) if self.groups else ""
            raise KeyProblem("handout", f"add {quoted(followed)} to `groups` too. {hint}")
        if self.scheduler and self.joins:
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

    def _check_time_and_factors(self) -> None:
        if self.adjust_for and not any(
            {*map(folded, self.adjust_for)} - {folded(one)} for one in self.groups
        ):
            raise KeyProblem(
                "adjust_for", "it compares groups. Name another column under `groups`, or remove it"
            )
        if len(set(map(folded, self.adjust_for))) < len(self.adjust_for):
            raise KeyProblem("adjust_for", f"a column is named twice among {listed(self.adjust_for)}")
        if not self.time and any(gate.period for gate in self.gates):
            raise KeyProblem("gates", "`period` needs `time`. Name the column of dates there")

    def _check_budgets(self) -> None:
        budgets = [model.budget for model in self.audited_models.values() if model.budget]
        if self.budget and self.budget not in budgets:
            raise KeyProblem("threshold", "each of `models` has its own threshold or decisions. Remove it")
        for budget in budgets:
            if self.label is None and budget.kind not in ("top", "selection_rate"):
                raise KeyProblem("threshold", f"`{budget.kind}` needs true outcomes. Add `label`")
            if self.weight and budget.top:
                raise KeyProblem(
                    "threshold", "`top` counts cases, and these are weighted. Use `selection_rate`"
                )

    def _check_selected(self) -> None:
        if self.selected and not self.count:
            raise KeyProblem("selected", "it needs `count`, the column of all the cases in a row")
        for key in ("score", "prediction", "probabilities", "discover") if self.selected else ():
            if getattr(self, key):
                raise KeyProblem(
                    key, "it needs each case's own output, and `selected` gives totals. Keep one"
                )

    def _refuse_double_roles(self) -> None:
        """An audit of a column against itself finds a perfect model, or a total gap."""
        roles = [("label", self.label), ("selected", self.selected), ("count", self.count)]
        roles += [("groups", column) for column in self.group_columns]
        roles += [("adjust_for", column) for column in self.adjust_for]
        for model in self.audited_models.values():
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
        for column in self.vector_columns:
            if column in (
                *self.group_columns,
                *self.where,
                *self.discover,
                *self.training_rows,
                self.cluster,
                self.fold,
                self.time and self.time.column,
            ):
                raise KeyProblem(
                    "probabilities", f"{quoted(column)} holds vectors, so no other key can name it"
                )

    def _refuse_twin_models(self) -> None:
        seen: dict[object, str] = {}
        for name, model in self._with_shared_budget.items():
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

    @property
    def _with_shared_budget(self) -> dict[str, Model]:
        return {
            name: model.model_copy(update={"threshold": self.budget})
            if self.budget and model.threshold is None and not model.prediction
            else model
            for name, model in self.models.items()
        }

    @property
    def audited_models(self) -> dict[str, Model]:
        """By name. The first is the one under audit."""
        models = {name: model.apart(name) for name, model in self._with_shared_budget.items()}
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
