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
from forwhom.starter.profile import profiles
from forwhom.starter.totals import totals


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
    else:
        labels = several_labels(free)
        free = [one for one in free if not (labels and one in labels.used)]
        counts = design.counts(free)
        free = [one for one in free if one not in counts]
        if labels:
            entries, readings = [*labels.entries, POSITIVE_IS], []
        else:
            verdict = find_outcome(free)
            entries, readings = (
                [*label_entries(verdict, free), *output_entries(verdict, free)],
                verdict.readings,
            )
        entries.append(group_entry(free, readings, rows_a_group=2))
        entries += [Entry("count", one.header, "how many cases a row stands for") for one in counts[:1]]
    return [
        *entries,
        *design.where_entries(split, runs),
        *(Entry("fold", one.header, "the cross-validation fold") for one in folds[:1]),
        *time_entries(columns),
        *(Entry("weight", one.header, "if these are sampling weights", True) for one in weights[:1]),
    ]
