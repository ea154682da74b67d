"""Whether one outcome is so rare that a model has little of it to learn from."""

import numpy as np

from forwhom.engine.study import Study
from forwhom.findings.overall import IMBALANCED_BELOW
from forwhom.results.diagnosis import ImbalanceRecord
from forwhom.results.records import Tables


def imbalance(study: Study) -> Tables:
    """With more classes the limit shrinks with an even share, so that a hundred equal ones are balanced."""
    classes, sizes = study.model["classes"], study.overall.tally.outcomes[0]
    if study.config.label is None or not classes:
        return {}
    shares = sizes.weight / sizes.weight.sum()
    rarest = int(np.where(shares > 0, shares, np.inf).argmin())
    if shares[rarest] >= IMBALANCED_BELOW * 2 / len(classes):
        return {}
    found = ImbalanceRecord(
        rarest=classes[rarest], cases=round(sizes.cases[rarest]), share=float(shares[rarest])
    )
    return Tables(imbalance=[found])
