"""The draft's lines, from a file's first rows."""

from forwhom.columns.table import Table
from forwhom.starter import design
from forwhom.starter.entries import Entry
from forwhom.starter.groups import group_entry
from forwhom.starter.label_lines import label_entries
from forwhom.starter.labels import several_labels
from forwhom.starter.outcome import find_outcome
from forwhom.starter.output_lines import POSITIVE_IS, output_entries
from forwhom.starter.periods import time_entries
from forwhom.starter.profile import Profile, profiles
from forwhom.starter.totals import totals


def _count_entries(counts: list[Profile]) -> list[Entry]:
    return [Entry("count", one.header, "how many cases a row stands for") for one in counts[:1]]


def guess_entries(table: Table) -> list[Entry]:
    columns = profiles(table)
    if split := design.split_of(columns):
        # On the rows that it was fitted on, a model may be so good that the outcome looks like its decision.
        columns = [one for one in profiles(split.held_out(table)) if one.header != split.header]
    folds, weights, runs = design.folds(columns), design.weights(columns), design.stacked_runs(columns)
    free = [
        one
        for one in columns
        if one not in (*folds, *weights, runs) and not (one.is_identifier or one.is_date)
    ]
    if entries := totals(free):
        entries += [
            POSITIVE_IS,
            group_entry([one for one in free if one.numbers is None], [], rows_a_group=1),
        ]
    elif labels := several_labels(free):
        free = [one for one in free if one not in labels.used]
        counts = design.counts(free)
        entries = [
            *labels.entries,
            POSITIVE_IS,
            group_entry([one for one in free if one not in counts], [], rows_a_group=2),
            *_count_entries(counts),
        ]
    else:
        counts = design.counts(free)
        free = [one for one in free if one not in counts]
        verdict = find_outcome(free)
        entries = [
            *label_entries(verdict, free),
            *output_entries(verdict, free),
            group_entry(free, verdict.readings, rows_a_group=2),
            *_count_entries(counts),
        ]
    return [
        *entries,
        *design.where_entries(split, runs),
        *(Entry("fold", one.header, "the cross-validation fold") for one in folds[:1]),
        *time_entries(columns),
        *(Entry("weight", one.header, "if these are sampling weights", True) for one in weights[:1]),
    ]
