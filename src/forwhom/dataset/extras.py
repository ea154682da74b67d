"""Reads the columns that belong to no model: each row's cost, and the columns to average."""

from dataclasses import replace

import numpy as np

from forwhom.columns.table import Table
from forwhom.config.decisions import Costs
from forwhom.config.schema import Config
from forwhom.metrics.rows import Rows
from forwhom.tallies.mass import Floats


def with_extras(models: list[Rows], table: Table, config: Config) -> list[Rows]:
    prices = _prices(table, config.costs, models[0]) if config.costs and config.costs.columns else None
    columns = {one.mean: table[one.mean].numbers() for one in config.metrics if one.mean}
    uniforms = table.uniforms() if any(one.function for one in config.metrics) else models[0].uniforms
    return [replace(rows, price=prices, columns=columns, uniforms=uniforms) for rows in models]


def _prices(table: Table, costs: Costs, rows: Rows) -> Floats:
    """Each row can suffer one kind of error alone, so the other kind's column may be blank there."""
    prices = np.zeros(len(table))
    for outcome, (key, price) in enumerate(costs):
        applies = rows.outcome == outcome
        if isinstance(price, str):
            column, price = table[price], table[price].numbers()
            column.refuse(applies & (price < 0), "is negative. A cost is zero or more.")
            column.refuse(applies & np.isnan(price), f"is no cost, and `{key}` needs one here. Fill it in.")
        prices = np.where(applies, price, prices)
    return prices
