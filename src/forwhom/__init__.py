"""Audit a model's predictions: where it is wrong, for whom, and how sure that is."""

from forwhom.api import Audit, audit, load
from forwhom.errors import AuditError

__all__ = ["Audit", "AuditError", "audit", "load"]
