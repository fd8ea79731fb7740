"""Files whose columns have no types: delimited text, workbooks and JSON Lines.

A column's kind is decided from the first rows, when it is first asked for. A later cell that does
not fit is never bent to suit it. Read in pieces, that cell is an error; read whole, the column is
judged once more, with that cell and many others in view.
"""

from __future__ import annotations

import re
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from lineal.data.files.base import CAUTION, ROW_NAMES, TEXT, DataFile, Notes
from lineal.data.files.deciding import Habits, as_text, decide, present
from lineal.data.files.kinds import Cells, Kind, MisfitError, Number, Text, encode
from lineal.data.files.numerals import all_plain, mark_shown_by
from lineal.data.files.options import ReadOptions, option
from lineal.data.files.records import Row
from lineal.data.files.storage import Storage
from lineal.data.files.totals import LAST_ROWS, column_ending_in_its_sum, labelled_totals
from lineal.errors import DataError, quoted, warn

#: Kinds are first decided from this many rows.
HEAD_ROWS = 200
#: A second look at a column takes in about this many distinct cells.
_MOST_CELLS = 50_000

_DECIDING = threading.RLock()


class CellError(DataError):
    """A cell that does not fit its column. A second look may find a kind that it does fit."""

    place = 0
    stray = False


class UntypedFile(DataFile):
    #: The separator, if this is delimited text.
    sep: str | None = None
    #: The first rows of data, with a cell for each position.
    _first_rows: list[Row]

    def __init__(self, storage: Storage, options: ReadOptions) -> None:
        super().__init__(storage, options)
        self._kinds: dict[int, Kind] = {}
        self._reconsidered: set[int] = set()
        self._is_lenient = False
        self._fault: DataError | None = None

    @abstractmethod
    def _cells(self, piece: Any, places: list[int]) -> tuple[int, list[Cells]]:
        """The number of rows in a piece, and its columns at `places`."""

    @abstractmethod
    def _ends(self, piece: Any) -> tuple[bool, bool]:
        """Whether this piece is the first, and whether it is the last."""

    def _parsed_cells(self, piece: Any, places: list[int]) -> tuple[int, list[Cells]]:
        """As `_cells`, but free to use the columns' kinds to do some of the converting."""
        return self._cells(piece, places)

    def _read(self, piece: Any, places: list[int]) -> Any:
        n_rows, columns = self._parsed_cells(piece, places)
        (is_first, is_last), arrays, notes = self._ends(piece), [], []
        for place, cells in zip(places, columns, strict=True):
            try:
                array = self._convert(piece, place, cells)
            except CellError as error:
                if not (is_first and is_last and self._reconsider(error)):
                    raise
                array = self._convert(piece, place, cells)
            arrays.append(array)
            notes.append(self._notes(place, cells, array))
        table = self._table(places, arrays, notes, n_rows)
        if is_last and self.options.footer is None:
            self._refuse_sums(table, piece, places)
        return table

    def _convert(self, piece: Any, place: int, cells: Cells) -> Any:
        try:
            return self._kind(place).convert(cells)
        except MisfitError as misfit:
            raise self._explained(misfit, place, piece) from None

    def _read_all(self, places: list[int]) -> Any:
        while self._fault is None:
            try:
                return super()._read_all(places)
            except CellError as error:
                if not self._reconsider(error):
                    raise
            except DataError as error:  # a fault in a row holds for every column
                self._fault = error
        raise self._fault

    def read_leniently(self, names: Sequence[str] | None = None) -> Any:
        self._is_lenient = True
        while True:
            try:
                return self.read(names)
            except CellError as error:
                if not error.stray:
                    raise
                warn(f"{error} The column is kept as text.")
                self._kinds[error.place] = as_text(self.options)

    def _reconsider(self, error: Exception) -> bool:
        """Judge the column at fault from more of its cells. True if it is now read another way."""
        if not isinstance(error, CellError) or error.place in self._reconsidered:
            return False
        place = error.place
        self._reconsidered.add(place)
        before = self._kind(place)
        cells = [*self._first_cells(place), error.value]
        for later in self._later_cells(place):
            cells += later
            if len(cells) > _MOST_CELLS:
                break
        self._kinds[place] = self._judge(place, cells)
        return self._kinds[place] != before

    def _kind(self, place: int) -> Kind:
        if place not in self._kinds:
            with _DECIDING:
                if place not in self._kinds:
                    self._kinds[place] = self._decide(place)
        return self._kinds[place]

    def _decide(self, place: int) -> Kind:
        first = self._first_cells(place)
        kind = self._judge(place, first)
        for cells in () if kind.is_settled else self._later_cells(place):
            kind = self._judge(place, first + cells)
            if kind.is_settled:
                break
        return kind

    def _judge(self, place: int, cells: list[Any]) -> Kind:
        name = self._name_at[place]
        if name in self.options.text:
            return as_text(self.options)
        kind = decide(cells, Habits(self.options, self.sep, lambda: self._marks, self._is_lenient))
        if name == ROW_NAMES and not (isinstance(kind, Number) and kind.whole):
            return Text(frozenset())
        return kind

    def _first_cells(self, place: int) -> list[Any]:
        return [row.cells[place] for row in self._first_rows]

    def _later_cells(self, place: int) -> Iterator[list[Any]]:
        for piece in self.pieces():
            yield encode(self._cells(piece, [place])[1][0])[1]

    @cached_property
    def _marks(self) -> dict[str, list[str]]:
        marks: dict[str, list[str]] = {}
        for place in self._name_at:
            cells = [cell for cell in self._first_cells(place) if isinstance(cell, str)]
            joined = "".join(cells)
            if "," in joined or ("." in joined and "." not in marks):
                is_plain = all_plain(cells) or all_plain(cells, ",")
                cells = cells if is_plain else present(cells, self.options)
                if mark := mark_shown_by(cells):
                    marks.setdefault(mark, []).extend(cells)
        return marks

    def _explained(self, misfit: MisfitError, place: int, piece: Any) -> CellError:
        name, where = self._name_at[place], self.where_in(piece, misfit.row)
        value = str(misfit.cell).strip()
        shown = value if len(value) <= 60 else f"{value[:57]}..."
        words = {"name": quoted(name), "where": where, "value": quoted(shown)}
        words |= {"na": option("na", shown), "text": option("text", name)}
        message = f"{misfit.problem} {misfit.advice}".format(**words)
        error = CellError(message, name, where, misfit.cell)
        error.place, error.stray = place, misfit.stray
        return error

    def _notes(self, place: int, cells: Cells, array: Any) -> Notes:
        kind, name = self._kind(place), quoted(self._name_at[place])
        if isinstance(kind, Text):
            if self.options.na is not None or not _may_have_na_level(cells, array):
                return {TEXT: b""}
            caution = (
                f"{name} holds short codes, and `NA` among them is read as missing. "
                'If it is a real level, pass `na=""` (`--na ""`).'
            )
            return {TEXT: b"", CAUTION: caution.encode()}
        usual = "," if self.sep == ";" else "."
        unusual = isinstance(kind, Number) and kind.shows_mark and kind.mark != usual
        if unusual and usual in self._marks:
            caution = (
                f"{self.title} mixes decimal marks: other columns have `{usual}`, and {name} does "
                f"not. To hold them all to one, pass {option('decimal', usual)}."
            )
            return {CAUTION: caution.encode()}
        return {}

    def _refuse_sums(self, table: Any, last: Any, places: list[int]) -> None:
        """`table` is what has been read of the `last` piece."""

        def sum_of(j: int) -> float:
            total = 0.0
            for piece in self.pieces():
                array = self._convert(piece, places[j], self._cells(piece, [places[j]])[1][0])
                total += np.nansum(array.to_numpy(zero_copy_only=False), dtype=float)
            return total

        is_whole = all(self._ends(last))
        j = column_ending_in_its_sum(table, None if is_whole else sum_of)
        if j is not None and table.column_names[j] != ROW_NAMES:
            value, name = table.column(j)[-1].as_py(), table.column_names[j]
            clue = f"its {quoted(name)}, {value:.15g}, is the sum of those above"
            raise self._totals_error(self.where_in(last, table.num_rows - 1), clue, 1)

    def _refuse_totals(self, rows: list[Row], where: Callable[[int], str]) -> None:
        """`rows` are the file's first and last, and `where` words the position of one of them."""
        found = labelled_totals(rows) if self.options.footer is None else None
        if found is not None:
            i, label = found
            is_footer = 0 < i >= len(rows) - LAST_ROWS
            raise self._totals_error(
                where(i), f"it has {quoted(label)}", (len(rows) - i) * is_footer
            )

    def _totals_error(self, where: str, clue: str, count: int) -> DataError:
        leave = f"leave it out with {option('footer', count)}" if count else "delete it"
        return DataError(
            f"{where[0].upper()}{where[1:]} looks like a row of totals: {clue}. "
            f"If it is, {leave}; if it is data, pass {option('footer', 0)}.",
            row=where,
        )


def _may_have_na_level(cells: Cells, array: Any) -> bool:
    """Among EU and AS, or DE and FR, NA is likely North America or Namibia."""
    levels = (
        array.dictionary.to_pylist() if array.null_count and len(array.dictionary) < 700 else []
    )
    are_codes = all(re.fullmatch("[A-Z]{2,5}", level) for level in levels)
    return are_codes and any(len(level) == 2 for level in levels) and "NA" in encode(cells)[1]
