"""Why a file or a scheduler could not be reached, in words that give away no secret of its URL."""

import pyarrow as pa

from forwhom.config.source import readable


def reason(error: Exception, url: str | None) -> str:
    """A file system's own words may repeat any piece of a URL, so one with secrets gets only the kind of error."""
    if url and readable(url) != url and not isinstance(error, ImportError | pa.ArrowException):
        status = getattr(error, "status", None)
        return f"HTTP status {status}" if isinstance(status, int) else type(error).__name__
    return readable(str(getattr(error, "strerror", None) or error).strip().rstrip(".")) or "it is cut short"
