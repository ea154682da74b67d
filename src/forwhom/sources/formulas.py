"""Formulas that no spreadsheet has calculated, as programs write them. Calamine reads them as blank or as 0."""

import posixpath
import re
from collections import defaultdict
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

_BOOK = "xl/workbook.xml"
_ANY_FORMULA = re.compile(rb"[<:]f[ >/]")
_FORMULA_CELL = re.compile(
    rb"""<(?:\w+:)?c\s(?=[^>]*\br="(?P<letters>[A-Z]+)(?P<row>\d+)")(?P<attributes>[^>]*)>\s*
    <(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</[\w:]+>)\s*
    (?P<value><(?:\w+:)?v\b[^>]*>(?P<text>[^<\s]*))?""",
    re.VERBOSE,
)


def uncalculated(stream: IO[bytes], sheet: str, header_row: int) -> dict[int, str]:
    """The first such cell below the header, by the position of its column. Only `.xlsx` and `.xlsm` are searched."""
    if not is_zipfile(stream):
        return {}
    with ZipFile(stream) as archive:
        if _BOOK not in archive.namelist():
            return {}
        book = ElementTree.fromstring(archive.read(_BOOK))
        cells = archive.read(_part_of(sheet, book, archive))
    by_column = defaultdict(list)
    for cell in _FORMULA_CELL.finditer(cells) if _ANY_FORMULA.search(cells) else ():
        if int(cell["row"]) > header_row + 1:
            by_column[cell["letters"].decode()].append(cell)
    awaits_calculation = any(one.get("fullCalcOnLoad") in ("1", "true") for one in book.iterfind("{*}calcPr"))
    found = {}
    for letters, formulas in by_column.items():
        # XlsxWriter stores 0 for every formula, and asks the spreadsheet to calculate on opening.
        has_stand_ins = awaits_calculation and all(cell["text"] == b"0" for cell in formulas)
        if first := next((cell for cell in formulas if has_stand_ins or not _has_value(cell)), None):
            found[_position(letters)] = letters + first["row"].decode()
    return found


def _has_value(cell: re.Match[bytes]) -> bool:
    """Only text can be calculated to be empty."""
    return bool(cell["text"] or (cell["value"] and b't="str"' in cell["attributes"]))


def _part_of(sheet: str, book: ElementTree.Element, archive: ZipFile) -> str:
    entry = next(one for one in book.iterfind("{*}sheets/{*}sheet") if one.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(one.attrib["Target"] for one in links if one.get("Id") == link)
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def _position(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1])) - 1
