"""The different values of a column, with their counts. Those of two chunks add up."""

from collections import Counter
from dataclasses import dataclass, replace

from forwhom.columns.column import Column
from forwhom.columns.numerals import Notation

MOST_SPELLINGS = 20_000


@dataclass(frozen=True)
class Vocabulary:
    name: str
    place: str
    notation: Notation
    counts: Counter[str]
    """Empty past MOST_SPELLINGS."""
    size: int
    """Past MOST_SPELLINGS, a value counts once for each chunk that holds it."""
    rows: int

    @staticmethod
    def of(column: Column) -> "Vocabulary":
        counts: Counter[str] = Counter()
        if (size := column.distinct_count) <= MOST_SPELLINGS:
            categories = column.categories()
            for name, rows in zip(categories.names, categories.sizes().tolist(), strict=True):
                if rows:
                    counts[name] += rows
            size = len(counts)
        return Vocabulary(column.name, column.place, column.notation, counts, size, len(column.values))

    @property
    def is_complete(self) -> bool:
        return self.size <= MOST_SPELLINGS

    @property
    def how_many(self) -> str:
        return f"{self.size:,}" if self.is_complete else f"over {MOST_SPELLINGS:,}"

    def __add__(self, other: "Vocabulary") -> "Vocabulary":
        counts = self.counts + other.counts
        size = len(counts) if self.is_complete and other.is_complete else self.size + other.size
        kept = counts if size <= MOST_SPELLINGS else Counter()
        return replace(self, counts=kept, size=size, rows=self.rows + other.rows)
