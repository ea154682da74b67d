"""The only dates that an output may hold."""

import os
from datetime import UTC, date, datetime
from typing import Any

from forwhom.errors import AuditError, quoted


def source_date() -> date | None:
    seconds = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        return datetime.fromtimestamp(int(seconds), UTC).date() if seconds else None
    except (ValueError, OverflowError, OSError):
        raise AuditError(
            f"SOURCE_DATE_EPOCH is {quoted(seconds or '')}. Set it to whole seconds since 1970, or unset it."
        ) from None


def prepared_on(config: dict[str, Any]) -> str | None:
    """The clock is read only if the config names an author: otherwise the same input gives the same bytes."""
    if given := config.get("prepared_on"):
        return str(given)
    day = source_date() or (date.today() if config.get("prepared_by") else None)
    return day.isoformat() if day else None
