"""The figures that gates compare with another model's, or with a baseline's."""

from collections.abc import Iterator

from forwhom.engine.pairs import Figure
from forwhom.engine.study import Breakdown, Study
from forwhom.inference.pairing import can_be_paired
from forwhom.text import folded, folded_value


def gated_figures(study: Study, breakdown: Breakdown) -> Iterator[tuple[Figure, str | None]]:
    """Each with the model that it is held against, if that is not the baseline's. The review refuses bad gates."""
    columns, card = sorted(map(folded, breakdown.axis.keys[0])), study.scorecard
    for gate in study.config.gates:
        if not gate.compares or sorted(map(folded, gate.each)) != columns:
            continue
        wanted = getattr(gate, "class")
        whole, by_class = (
            [one for one in metrics if folded(one.key) == folded(gate.metric) and can_be_paired(one)]
            for metrics in (card.metrics, card.per_class)
        )
        if whole and wanted is None:
            yield Figure(whole[0]), gate.against
            continue
        for code, name in enumerate(study.model["classes"] if by_class else ()):
            if wanted is None or folded_value(wanted) == folded_value(name):
                yield Figure(by_class[0], code), gate.against
