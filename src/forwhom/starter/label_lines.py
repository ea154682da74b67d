"""The draft's `task`, `label` and `positive`."""

from collections.abc import Iterator

from forwhom.errors import listed, quoted
from forwhom.starter.entries import Entry, one_of
from forwhom.starter.outcome import Verdict
from forwhom.starter.outputs import is_named_as_output
from forwhom.starter.profile import Profile
from forwhom.starter.relations import correlation

TASKS = {"multiclass": "the outcome has several classes", "regression": "the outcome is a quantity"}
MEANING = "the true outcome"


def label_entries(verdict: Verdict, columns: list[Profile]) -> Iterator[Entry]:
    tasks = {model.task for reading in verdict.readings for model in reading.models}
    if any(one.is_reversible and not one.is_output_sure for one in verdict.readings[:1]):
        tasks.add("binary")
    if len(tasks) != 1 or None in tasks:
        either = "`multiclass` if the numbers are classes, or `regression` if they are quantities"
        is_either = tasks and "binary" not in tasks
        yield Entry("task", None, either if is_either else "`binary`, `multiclass` or `regression`")
    else:
        yield from (Entry("task", task, TASKS[task]) for task in tasks if task in TASKS)
    yield _label(verdict, columns, "binary" in tasks or not tasks)
    if tasks == {"binary"}:
        yield from _positive(verdict)


def _label(verdict: Verdict, columns: list[Profile], can_lack: bool) -> Entry:
    labels = [reading.label for reading in verdict.readings if reading.label]
    if verdict.is_settled:
        return Entry("label", labels[0].header, MEANING)
    used = {column for reading in verdict.readings for model in reading.models for column in model.columns}
    unused = [one for one in columns if one not in used and not is_named_as_output(one)]
    labels += [one for one in unused if one.name.says("truth", "label")]
    varied = [
        one for one in unused if (one.class_count > 1 or one.is_quantity) and not one.name.says("person")
    ]
    if verdict.readings and not labels and not varied:
        return Entry("label", "", f"{MEANING}. No column looks like it, so only selection is audited", True)
    note = f"{MEANING}, {one_of(labels)}" if labels else f"{MEANING}. No column looks like it"
    if verdict.readings and verdict.readings[0].is_decision:
        note += f". {quoted(labels[0].header)} follows from the output, so it is the decision or the model is perfect"
    if can_lack:
        note += ". If the file has none, delete the line: only selection is then audited"
    return Entry("label", None, note)


def _positive(verdict: Verdict) -> Iterator[Entry]:
    """It is never guessed, since a score that runs the wrong way would hide behind the guess."""
    reading = verdict.readings[0]
    model = reading.models[0]
    if (classes := reading.label or model.decision) is None:
        return
    note = f"the positive class, one of {listed(classes.levels.values())}"
    is_for_no = False
    score = model.columns[0].numbers
    if model.keys.get("score") == model.columns[0].header and model.keys.get("score_is") != "confidence":
        assert score is not None
        if (rise := correlation(classes.code_numbers, score)).is_clear:
            note += f". {quoted(model.columns[0].header)} is higher for {quoted(classes.spelt(rise.strength > 0))}"
            is_for_no = rise.strength < 0 and len(verdict.readings) == len(reading.models) == 1
    if not verdict.is_settled and reading.label:
        note += ". Delete the line if the classes are 0 and 1, or yes and no"
    if not classes.are_plain_answers or (is_for_no and (verdict.is_settled or not reading.label)):
        yield Entry("positive", None, note)
