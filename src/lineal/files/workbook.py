"""Excel and OpenDocument workbooks."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import time, timedelta
from functools import partial
from typing import IO, Any
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

import python_calamine as calamine

from lineal.errors import DataError, listed, quoted, suggestion, warn
from lineal.files.fields import Plan
from lineal.files.kinds import Cells
from lineal.files.layout import find_layout, is_filled, is_value
from lineal.files.options import ReadOptions, option
from lineal.files.records import Chunk, Row
from lineal.files.storage import Storage
from lineal.files.untyped import HEAD_ROWS, UntypedFile

_PLAIN: dict[type, Any] = {timedelta: timedelta.total_seconds, time: time.isoformat}


class WorkbookFile(UntypedFile):
    unit = "row"
    _first = Chunk(b"", 0, True)  # the only piece, since the sheet is in memory

    def __init__(self, storage: Storage, options: ReadOptions) -> None:
        super().__init__(storage, options)
        with storage.explaining("a workbook"), storage.open() as file:
            self._is_ods = is_zipfile(file) and "content.xml" in ZipFile(file).namelist()
            file.seek(0)
            book = self._open(file)
            sheet, rows = self._choose(book)
            merged = _spans(file, sheet.name) if self._is_ods else sheet.merged_cell_ranges
        if len(book.sheet_names) > 1:
            self.title = f"sheet {quoted(sheet.name)} of {self.title}"
        rows = [row for row in rows if row.line > (options.skip or 0)]
        header, top = find_layout(rows, options, self.title)
        self._name_columns(header)
        self._rows = rows[top : max(0, len(rows) - (options.footer or 0))]
        self._fill_merged(merged)
        self._first_rows = self._rows[:HEAD_ROWS]
        self.n_rows = len(self._rows)
        self._refuse_totals(self._rows)

    def _open(self, file: IO[bytes]) -> Any:
        try:
            try:
                return calamine.CalamineWorkbook.from_filelike(file)
            except calamine.CalamineError:
                if self.storage.path is None:
                    raise
                return calamine.CalamineWorkbook.from_path(self.storage.path)  # names the cause
        except calamine.PasswordError:
            message = f"{self.title} is locked with a password. Save a copy without one."
            raise DataError(message) from None

    def _choose(self, book: Any) -> tuple[Any, list[Row]]:
        """The sheet that was asked for, or else the first visible one that holds a table."""
        wanted, names = self.options.sheet, book.sheet_names
        load = partial(book.get_sheet_by_name, load_merged_cells=not self._is_ods)
        if wanted is not None:
            numbered = {str(i + 1): name for i, name in enumerate(names)}
            name = str(wanted) if wanted in names else numbered.get(str(wanted))
            if name is None:
                hint = suggestion(wanted, names) + " Sheets are numbered from 1." * (wanted == 0)
                raise DataError(f"{self.title} has no sheet {quoted(wanted)}. {hint}")
            sheet = load(name)
            return sheet, _rows_of(sheet)
        plain = (calamine.SheetVisibleEnum.Visible, calamine.SheetTypeEnum.WorkSheet)
        sheets = [load(s.name) for s in book.sheets_metadata if (s.visible, s.typ) == plain]
        tables = [sheet for sheet in sheets if len(sheets) == 1 or _holds_table(sheet)]
        sheet = (tables or sheets)[0]
        if len(tables) > 1:
            warn(
                f"{self.title} has data on the sheets {listed(table.name for table in tables)}. "
                f"The first is read; choose with {option('sheet', tables[1].name)}."
            )
        return sheet, _rows_of(sheet)

    def _fill_merged(self, merged: list[Any]) -> None:
        """A label that is merged down over several rows belongs to each of them."""
        by_line = {row.line: row.cells for row in self._rows} if merged else {}
        for (top, left), (bottom, _) in merged:
            if left < len(by_line.get(top + 1, [])):
                for line in range(top + 2, bottom + 2):
                    if line in by_line:
                        by_line[line][left] = by_line[top + 1][left]

    def pieces(self) -> Iterator[Chunk]:
        yield self._first

    def _cells(self, piece: Chunk, places: list[int], forms: Plan) -> tuple[int, list[Cells]]:
        return len(self._rows), [[row.cells[j] for row in self._rows] for j in places]

    def row_numbers(self, piece: Chunk) -> Iterator[int]:
        return (row.line for row in self._rows)


def _spans(file: IO[bytes], sheet: str) -> list[Any]:
    """The corners of an OpenDocument sheet's cells that are merged down, which calamine omits."""
    content = ZipFile(file).read("content.xml")
    ns = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
    if b"number-rows-spanned" not in content:
        return []
    tables = ElementTree.fromstring(content).iter(f"{ns}table")
    spans, top = [], 0
    for row in next(t for t in tables if t.get(f"{ns}name") == sheet).iter(f"{ns}table-row"):
        left = 0
        for cell in row:
            bottom = top + int(cell.get(f"{ns}number-rows-spanned", 1)) - 1
            if bottom > top:
                spans.append(((top, left), (bottom, left)))
            left += int(cell.get(f"{ns}number-columns-repeated", 1))
        top += int(row.get(f"{ns}number-rows-repeated", 1))
    return spans


def _simple(cells: list[Any]) -> list[Any]:
    """A duration counts in seconds, as it does in a data frame; a time of day is text."""
    if _PLAIN.keys().isdisjoint(map(type, cells)):
        return cells
    return [_PLAIN[type(cell)](cell) if type(cell) in _PLAIN else cell for cell in cells]


def _rows_of(sheet: Any, most: int | None = None) -> list[Row]:
    grid = sheet.to_python(skip_empty_area=False, nrows=most)
    return [Row(n, _simple(cells)) for n, cells in enumerate(grid, 1) if any(map(is_filled, cells))]


def _holds_table(sheet: Any) -> bool:
    """Whether several rows have a number and something beside it, unlike a page of notes."""
    rows = [[cell for cell in row.cells if is_filled(cell)] for row in _rows_of(sheet, HEAD_ROWS)]
    return sum(len(cells) > 1 and any(map(is_value, cells)) for cells in rows) > 2
