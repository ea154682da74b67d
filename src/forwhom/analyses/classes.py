"""Which classes a multiclass model takes for which."""

import numpy as np

from forwhom.engine.study import Study
from forwhom.results.records import ConfusionRecord, Tables


def confusion_cells(study: Study) -> Tables:
    table, classes = study.overall.tally.tables["confusion"].mass[0], study.model["classes"]
    shares = table.weight / table.weight.sum(1, keepdims=True).clip(min=1e-300)
    found = [
        ConfusionRecord(
            model=study.model["model"],
            actual=classes[actual],
            predicted=classes[predicted],
            n=round(table.cases[actual, predicted]),
            share=float(shares[actual, predicted]),
        )
        for actual, predicted in np.argwhere(table.cases).tolist()
    ]
    return {"confusion": found}
