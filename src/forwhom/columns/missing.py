"""The words that stand for a missing value, in lower case."""

MISSING_WORDS = frozenset({"", "na", "nan", "null", "#n/a", "<na>"})
NO_VALUE = MISSING_WORDS | {"n/a", "none"}
"""Among identifiers and dates. The further words may be the names of classes."""
NO_NUMBER = NO_VALUE | {"\\n", ".", "?"}
