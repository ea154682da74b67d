"""Limits that a model must meet."""

from forwhom.config.fields import Settings


class Gate(Settings):
    metric: str
