"""The different values of a column, with their counts. Those of two chunks add up."""

from collections import Counter
from dataclasses import dataclass

from forwhom.columns.column import Column

MOST_SPELLINGS = 20_000


@dataclass(frozen=True)
class Vocabulary:
    name: str
    place: str
    counts: Counter[str]
    """Empty past MOST_SPELLINGS."""
    size: int
    """Past MOST_SPELLINGS, a value counts once for each chunk that holds it."""
    rows: int

    @staticmethod
    def of(column: Column) -> "Vocabulary":
        counts: Counter[str] = Counter()
        if column.distinct_count > MOST_SPELLINGS:
            return Vocabulary(column.name, column.place, counts, column.distinct_count, len(column.values))
        categories = column.categories()
        for name, size in zip(categories.names, categories.sizes().tolist(), strict=True):
            if size:
                counts[name] += size
        return Vocabulary(column.name, column.place, counts, len(counts), len(column.values))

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
        return Vocabulary(self.name, self.place, kept, size, self.rows + other.rows)
