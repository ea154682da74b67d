"""Whether one outcome is so rare that a model has little of it to learn from."""

import numpy as np

from forwhom.data.dataset import Rows
from forwhom.findings.overall import IMBALANCED_BELOW
from forwhom.results.diagnosis import ImbalanceRecord
from forwhom.results.records import Tables
from forwhom.tallies.mass import cross_tabulate


def imbalance(rows: Rows) -> Tables:
    """With more classes the limit shrinks with an even share, so that a hundred equal ones are balanced."""
    classes = rows.model["classes"]
    if rows.truth is None or rows.truth.dtype.kind == "f":
        return {}
    sizes = cross_tabulate([rows.truth], (len(classes),), rows.mass)
    shares = sizes.weight / sizes.weight.sum()
    rarest = int(np.where(shares > 0, shares, np.inf).argmin())
    if shares[rarest] >= IMBALANCED_BELOW * 2 / len(classes):
        return {}
    found = ImbalanceRecord(
        rarest=classes[rarest], cases=round(sizes.cases[rarest]), share=float(shares[rarest])
    )
    return Tables(imbalance=[found])
