"""Who has model output: the share of each group that is scored, and the groups with nobody left to audit."""

import numpy as np

from forwhom.analyses.figures import figure
from forwhom.config.schema import Config
from forwhom.data.dataset import Dataset
from forwhom.inference.estimates import Estimate
from forwhom.metrics.selection import SCORED
from forwhom.results.records import EXPOSED, MetricRecord, Tables, UnauditedRecord


def coverage(dataset: Dataset, config: Config) -> Tables:
    census, records, unaudited = dataset.census, list[MetricRecord](), []
    for columns, audited in census.sizes.items():
        offered, exposed = census.offered(columns), census.lost[columns].get(EXPOSED, np.zeros_like(audited))
        for cell in map(tuple, np.argwhere(offered)):
            key = {name: dataset.groups[name].names[code] for name, code in zip(columns, cell, strict=False)}
            n, k = offered[cell], offered[cell] - census.unscored[columns][cell]
            share = Estimate(k / n, n=n, k=k)
            if columns and n < config.min_group_size:
                share = Estimate(undefined=f"withheld: fewer than {config.min_group_size} cases")
            records += [
                {"model": model["model"], "group": key, "metric": SCORED.key, **figure(share)}  # type: ignore[typeddict-item]
                for model in census.models
            ]
            if not (audited[cell] or exposed[cell]):
                is_unknown = any(dataset.groups[column].is_unknown(name) for column, name in key.items())
                unaudited.append(UnauditedRecord(group=key, n=round(n), is_unknown=is_unknown))
    return Tables(metrics=records, unaudited_groups=unaudited)
