"""Excel and OpenDocument workbooks."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from forwhom.columns.arrays import text_array
from forwhom.config.source import Source
from forwhom.errors import AuditError, listed, quoted, suggestion
from forwhom.sources.formulas import uncalculated
from forwhom.sources.header import MOST_ROWS_ABOVE, Row, header_position, names_held, refuse_totals, width
from forwhom.sources.sheet import Batches, Segment, Sheet, UnusableColumn, Wanted
from forwhom.sources.streams import File, open_seekable
from forwhom.text import folded


@dataclass(frozen=True)
class _Tab:
    cells: CalamineSheet
    header_row: int
    headers: Row


def open_workbook(file: File, source: Source, wanted: Wanted) -> Sheet:
    book_name = file.shown
    knows_merges = ".ods" not in file.name.lower()
    try:
        with open_seekable(file) as stream:
            book = CalamineWorkbook.from_filelike(stream)
        names = _offered(book, source.sheet, book_name)
        sheets = [book.get_sheet_by_name(name, load_merged_cells=knows_merges) for name in names]
    except CalamineError as error:
        raise AuditError(
            f"Cannot read {book_name} as a workbook: {error}. "
            "Save it again as .xlsx with no password, or as CSV."
        ) from None
    tab = _chosen([_tab(cells, wanted) for cells in sheets if cells.height], wanted, book_name)
    name = f"{book_name}, sheet {quoted(tab.cells.name)}"
    grid: list[list[Any]] = tab.cells.to_python(skip_empty_area=False)
    if knows_merges:
        _unmerge(grid, tab)
    rows = [row for row in grid[tab.header_row + 1 :] if any(_text(cell).strip() for cell in row)]
    first = next((place for place, header in enumerate(tab.headers) if header.strip()), 0)
    with open_seekable(file) as stream:
        formulas = uncalculated(stream, tab.cells.name, tab.header_row)

    def load(positions: list[int]) -> Batches:
        if cells := [formulas[position] for position in positions if position in formulas]:
            raise UnusableColumn(
                f"{name}, cell {cells[0]} holds a formula that was never calculated. "
                "Recalculate the workbook in a spreadsheet program and save it, or write values."
            )
        for place in {0, first} if rows else ():
            refuse_totals(_text(rows[-1][place]), [text_array(_text(row[place]) for row in rows)], name)
        yield [text_array(_text(row[position]) for row in rows) for position in positions]

    return Sheet(
        name, tab.headers, [Segment(load, len(rows))], tab=tab.cells.name if len(sheets) > 1 else None
    )


def _offered(book: CalamineWorkbook, asked: str | None, book_name: str) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if asked is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    names = [sheet.name for sheet in sheets]
    if matching := [name for name in names if folded(name) == folded(asked)]:
        return [asked] if asked in names else matching
    raise AuditError(
        f"{book_name} has no sheet {quoted(asked)}, which `sheet` names. {suggestion(asked, names)}"
    )


def _tab(cells: CalamineSheet, wanted: Collection[str]) -> _Tab:
    head = [
        list(map(_text, row)) for row in cells.to_python(skip_empty_area=False, nrows=MOST_ROWS_ABOVE + 1)
    ]
    position = header_position(head, wanted)
    return _Tab(cells, position, head[position])


def _chosen(tabs: list[_Tab], wanted: Collection[str], book_name: str) -> _Tab:
    """The sheet that holds the wanted columns; with none wanted, the largest."""
    if not tabs:
        raise AuditError(f"{book_name} is empty. Check the export, and the key `sheet`.")
    complete = [
        tab for tab in tabs if wanted and names_held(tab.headers, wanted) == len(set(map(folded, wanted)))
    ]
    if len(complete) > 1:
        raise AuditError(
            f"{book_name} has the named columns on the sheets {listed(tab.cells.name for tab in complete)}. "
            "Add `sheet` and one of these names beside its `path`."
        )
    return max(tabs, key=lambda tab: (names_held(tab.headers, wanted), width(tab.headers) * tab.cells.height))


def _unmerge(grid: list[list[Any]], tab: _Tab) -> None:
    """A cell merged down several rows stores its value in the first alone."""
    for (top, left), (bottom, _) in tab.cells.merged_cell_ranges or ():
        if top > tab.header_row and left < len(tab.headers):
            for row in grid[top + 1 : bottom + 1]:
                row[left] = grid[top][left]


def _text(cell: Any) -> str:
    """A workbook stores every number as a float, and shows a whole one without a point."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
