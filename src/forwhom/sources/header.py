"""Where the table starts and ends among the rows of a spreadsheet or a text file."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from forwhom.columns.arrays import flags, text_array, whole
from forwhom.errors import AuditError, quoted
from forwhom.text import folded

MOST_ROWS_ABOVE = 200
_TOTALS = frozenset({"total", "totals", "grand total", "sum", "subtotal"})

Row = Sequence[str]


def names_held(row: Row, wanted: Collection[str]) -> int:
    return len(set(map(folded, row)) & set(map(folded, wanted)))


def width(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def header_position(rows: Sequence[Row], wanted: Collection[str]) -> int:
    """The row that holds most of the wanted names; failing that, the first that is as wide as the table."""
    # A title may be a column's name too, so a row of several cells wins a tie.
    ranks, names = [], set(map(folded, wanted))
    for row in rows if wanted else ():
        ranks.append((len(names.intersection(map(folded, row))), width(row) > 1))
        if ranks[-1] == (len(names), True):
            break
    if ranks and max(ranks)[0]:
        return ranks.index(max(ranks))
    widths = Counter(width(row) for row in rows if width(row))
    usual = max(widths, key=lambda cells: cells * widths[cells], default=0)
    # pandas and R leave the first header blank, above the row numbers.
    return next(
        position
        for position, row in enumerate(rows)
        if width(row) + (width(row) > 1 and not row[0].strip()) >= usual
    )


def refuse_totals(last: str, first_column: Iterable[pa.ChunkedArray], source: str) -> None:
    """A row of totals would be audited as one enormous case. The column is read only if its last cell is suspect."""
    if folded(last).rstrip(":") in _TOTALS:
        found = [pc.is_in(cells.cast(pa.large_string()), whole(text_array([last]))) for cells in first_column]
        if sum(int(flags(one).sum()) for one in found) == 1 < sum(map(len, found)):
            raise AuditError(
                f"The last row of {source} starts with {quoted(last)}, so it is not a case. Delete that row."
            )
