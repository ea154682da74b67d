"""Whether the audited rows share clusters with the training rows, so that a model could gain by recognising them."""

from collections.abc import Callable, Iterator
from functools import partial

from forwhom.columns.table import Table
from forwhom.config.schema import Config
from forwhom.dataset.classes import class_codes
from forwhom.dataset.clusters import Clusters, share_in_common
from forwhom.dataset.selection import in_training, trains_the_fit
from forwhom.execution.chunks import Chunks
from forwhom.results.diagnosis import SharedClustersRecord, Split
from forwhom.results.records import Tables
from forwhom.tallies.mass import Flags
from forwhom.text import folded_value

HELD_OUT = ("test", "testing", "holdout", "validation", "valid", "val", "dev", "eval", "oof")
FITTED_ON = ("train", "training")
"""What a column of splits calls its rows."""
NEGLIGIBLE = 0.05


def shared_clusters(config: Config, tables: Chunks[Table], clusters: Clusters) -> Tables:
    """Of the first split that shares a notable part of the audited rows."""
    for split, trains in _splits(config):
        share = share_in_common(tables, clusters, partial(_is_audited, config), trains)
        if share >= NEGLIGIBLE:
            return {
                "shared_clusters": [SharedClustersRecord(column=clusters.column, split=split, share=share)]
            }
    return {}


def _splits(config: Config) -> Iterator[tuple[Split, Callable[[Table], Flags]]]:
    """Each with its training rows: the model's, and then the recalibration's."""
    if config.fit and config.fit.train:
        yield "fit", partial(trains_the_fit, config)
    for name, values in config.where.items() if config.fit is None else ():
        if isinstance(values, list) and all(folded_value(value) in HELD_OUT for value in values):
            yield "where", partial(_is_marked_as_training, name)
    if config.training_rows:
        yield "recalibrate", lambda table: in_training(table, config)


def _is_marked_as_training(column: str, table: Table) -> Flags:
    marked: Flags = class_codes(table[column], dict.fromkeys(FITTED_ON, 1)) == 1
    return marked


def _is_audited(config: Config, table: Table) -> Flags:
    return table.matches(config.where) & ~in_training(table, config) & ~trains_the_fit(config, table)
