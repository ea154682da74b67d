"""The tables that gates and a comparison with earlier results add."""

from typing_extensions import TypedDict


class ReviewTables(TypedDict, total=False):
    pass
