"""Who has model output: the share of each group that is scored, and the groups with nobody left to audit."""

import numpy as np

from forwhom.analyses.figures import without_figure
from forwhom.config.schema import Config
from forwhom.dataset.preparation import Dataset
from forwhom.metrics.selection import SCORED
from forwhom.results.records import EXPOSED, Tables, UnauditedRecord


def coverage(dataset: Dataset, config: Config) -> Tables:
    census, found, unaudited = dataset.census, [], []
    for columns, audited in census.sizes.items():
        offered, exposed = census.offered(columns), census.lost[columns].get(EXPOSED, np.zeros_like(audited))
        for cell in map(tuple, np.argwhere(offered).tolist()):
            key = {name: dataset.groups[name].names[code] for name, code in zip(columns, cell, strict=False)}
            n, k = round(offered[cell]), round(offered[cell] - census.unscored[columns][cell])
            share = without_figure(
                {"group": key, "metric": SCORED.key}, f"withheld: fewer than {config.min_group_size} cases"
            )
            if not columns or n >= config.min_group_size:
                share |= {"value": k / n, "n": n, "undefined": None, "k": k}
            found += [{"model": model["model"], **share} for model in census.models]
            if not (audited[cell] or exposed[cell]):
                is_unknown = any(dataset.groups[column].is_unknown(name) for column, name in key.items())
                unaudited.append(UnauditedRecord(group=key, n=n, is_unknown=is_unknown))
    return Tables(metrics=found, unaudited_groups=unaudited)  # type: ignore[typeddict-item]
