"""Files whose columns have no types: delimited text, workbooks and JSON Lines.

A column has one kind, which its distinct cells decide, in all the files of a table. To save a
pass, the first rows make a guess. A cell that does not fit is never bent to suit it: the column is
judged again from the whole table, and what has been read is read again if that changes its meaning.
"""

from __future__ import annotations

import re
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import Any, cast

import numpy as np

from lineal.data.columns import label_text
from lineal.data.pieces import KindChangedError
from lineal.errors import DataError, printable, quoted, warn
from lineal.files.base import CAUTION, ROW_NAMES, TEXT, DataFile, Notes
from lineal.files.deciding import Context, as_text, decide, marks_among
from lineal.files.fields import Plan
from lineal.files.kinds import Cells, Kind, MisfitError, Number, Text, encode
from lineal.files.options import ReadOptions, option
from lineal.files.records import Chunk, Row, chunks, line_at
from lineal.files.storage import Storage
from lineal.files.totals import LAST_ROWS, column_ending_in_its_sum, labelled_totals
from lineal.spelling import name_text

#: Kinds are first decided from this many rows.
HEAD_ROWS = 200
#: A column is judged from this many distinct cells at most, and from any that did not fit.
_MOST_CELLS = 10_000
#: The search of other columns for a decimal mark takes in about this many distinct cells.
_MOST_MARKED = 20_000
#: With more stray words than these, they are no spellings of "missing".
_MOST_STRAYS = 6
#: Text without this is no number, date or truth.
_NO_WORD = re.compile(r"\d|^(?:t|f|true|false|[+-]?inf.*)$", re.IGNORECASE | re.MULTILINE)

#: A column in any of a table's files: its name, and how many of that name stand before it.
Key = tuple[str, int]

_DECIDING = threading.RLock()


class CellError(DataError):
    """A cell that does not fit its column, even when that is judged from the whole table."""

    key: Key
    stray = False


class UntypedFile(DataFile):
    #: The separator, if this is delimited text.
    sep: str | None = None
    #: The first rows of data, with a cell for each position.
    _first_rows: list[Row]
    #: The piece that holds those rows.
    _first: Chunk
    unit = "line"

    def __init__(self, storage: Storage, options: ReadOptions) -> None:
        super().__init__(storage, options)
        #: The table's first file, if this is a later one. It decides the kinds for all.
        self.leader: UntypedFile | None = None
        #: In the first file, what opens each of the others.
        self.others: Sequence[Callable[[], DataFile]] = ()
        #: How often a kind has changed so that rows must be read again.
        self.revisions = 0
        # By column: its kind so far, its distinct cells, and the kind that the whole table gives.
        self._kinds: dict[Key, Kind] = {}
        self._seen: dict[Key, dict[tuple[type, Any], None]] = {}
        self._whole_kinds: dict[Key, Kind] = {}
        self._marks_found: dict[bool, dict[str, list[str]]] = {}
        self._is_lenient = False

    @abstractmethod
    def _cells(self, piece: Chunk, places: list[int], forms: Plan) -> tuple[int, list[Cells]]:
        """The number of rows in a piece, and its columns at `places`, parsed if `forms` allow."""

    def _head(self) -> Chunk:
        return self._first

    def _chunks(self, offset: int, size: int) -> Iterator[Chunk]:
        return chunks(self.storage, self.options.encoding, self.sep, offset, size)

    def _line(self, piece: Chunk) -> int:
        return line_at(self.storage, self.options.encoding, piece.offset)

    def lead(self, others: Sequence[Callable[[], DataFile]]) -> None:
        """Become the first file of a table."""
        self.others = others

    def follow(self, leader: UntypedFile) -> None:
        self.leader = leader

    def _read(self, piece: Chunk, places: list[int]) -> Any:
        n_rows, columns = self._cells(piece, places, {j: self._kind(j).plain_form for j in places})
        arrays = [self._convert(piece, j, cells) for j, cells in zip(places, columns, strict=True)]
        notes = list(map(self._notes, places, columns, arrays))
        table = self._table(places, arrays, notes, n_rows)
        if piece.is_last and self.options.footer is None:
            self._refuse_sums(table, piece, places)
        return table

    def _convert(self, piece: Chunk, place: int, cells: Cells) -> Any:
        judge, key, tried = self.leader or self, self._key(place), []
        while True:
            kind = self._kind(place)
            try:
                array = kind.convert(cells)
            except MisfitError as misfit:
                judge._reconsider(key, [misfit.cell])
                tried.append(kind)
                if self._kind(place) in tried:
                    raise self._explained(misfit, key, piece) from None
                cells = self._cells(piece, [place], {})[1][0]
            else:
                if isinstance(kind, Text):
                    judge._recheck_text(key, cells)
                return array

    def read(self, names: Sequence[str] | None = None) -> Any:
        while True:
            try:
                return super().read(names)
            except KindChangedError as change:
                (self.leader or self).revise(change)

    def read_leniently(self, names: Sequence[str] | None = None) -> Any:
        self._is_lenient = True
        while True:
            try:
                return self.read(names)
            except CellError as error:
                if not error.stray:
                    raise
                warn(f"{error} The column is kept as text.")
                self._kinds[error.key] = self._whole_kinds[error.key] = as_text(self.options)

    def _key(self, place: int) -> Key:
        name = self._name_at[place]
        return name, self._places_of[name].index(place)

    def _kind(self, place: int) -> Kind:
        judge, key = self.leader or self, self._key(place)
        if key not in judge._kinds:
            with _DECIDING:
                if key not in judge._kinds:
                    judge._kinds[key] = judge._guess(key)
        return judge._kinds[key]

    def _guess(self, key: Key) -> Kind:
        """From the first rows, and more if they leave the matter open."""
        self._note_cells(key, self._first_cells(self._places_of[key[0]][key[1]]))
        kind, later = self._judge(key), self._all_cells([key])
        while not kind.is_settled and (cells := next(later, None)):
            kind = self._judge(key) if self._note_cells(key, cells[0]) else kind
        return kind

    def _recheck_text(self, key: Key, cells: Cells) -> None:
        """Any cell fits a column of text, so see whether the words are still the most."""
        with _DECIDING:
            if key not in self._whole_kinds and len(self._seen[key]) < _MOST_CELLS:
                new = self._note_cells(key, encode(cells, _MOST_CELLS)[1])
                is_doubtful = _NO_WORD.search("\n".join(map(str, new)))
                if is_doubtful and self._judge(key) != self._kinds[key]:
                    self._judge_whole(key)
            if key in self._whole_kinds:
                self._reconsider(key, [])

    def _reconsider(self, key: Key, misfits: list[Any]) -> None:
        """Judge a column from the whole table."""
        with _DECIDING:
            if key not in self._whole_kinds:
                self._judge_whole(key)
            if self._note_cells(key, misfits):
                self._whole_kinds[key] = self._judge(key)
            if not self._whole_kinds[key].continues(self._kinds[key]):
                raise KindChangedError(
                    f"The first rows of {self.title} mislead about what {quoted(key[0])} holds. "
                    f"To keep it as text, pass {option('text', key[0])}; "
                    "or read the file with `lineal.read` first.",
                    key[0],
                    value=(key, self._whole_kinds[key], self._seen[key]),
                )
            self._kinds[key] = self._whole_kinds[key]

    def revise(self, change: KindChangedError) -> None:
        """Take up the kind that a pass has found, perhaps on another machine."""
        key, self._kinds[key], self._seen[key] = cast("Any", change.value)
        self._whole_kinds[key] = self._kinds[key]
        self.revisions += 1

    def _judge_whole(self, key: Key) -> None:
        later = self._all_cells([key])
        while len(self._seen[key]) < _MOST_CELLS and (cells := next(later, None)):
            self._note_cells(key, cells[0])
        self._whole_kinds[key] = self._judge(key)

    def _note_cells(self, key: Key, cells: list[Any]) -> list[Any]:
        """Note some cells of a column, and give those that are new."""
        seen = self._seen.setdefault(key, {})
        before = len(seen)
        seen.update(dict.fromkeys(zip(map(type, cells), cells, strict=True)))  # since True == 1
        return [cell for _, cell in islice(seen, before, None)]

    def _judge(self, key: Key) -> Kind:
        if key[0] in self.options.text:
            return as_text(self.options)
        context = Context(self.options, self.sep, self._marks, self._is_lenient)
        kind = decide([cell for _, cell in self._seen[key]], context)
        if isinstance(kind, Text) and (str, key[0]) in self._seen[key]:  # a header again, perhaps
            rest = decide([cell for _, cell in self._seen[key] if cell != key[0]], context)
            kind = rest if isinstance(rest, Number) and rest.is_settled else kind
        if key[0] == ROW_NAMES and not (isinstance(kind, Number) and kind.whole):
            return Text(frozenset())
        return kind

    def _first_cells(self, place: int) -> list[Any]:
        return [row.cells[place] for row in self._first_rows]

    def _all_cells(self, keys: list[Key], most: int = _MOST_CELLS) -> Iterator[list[list[Any]]]:
        """For each piece of each of the table's files, distinct cells of these columns."""
        for file in chain([self], (reopen() for reopen in self.others)):
            if isinstance(file, UntypedFile):
                known = [(name, k) for name, k in keys if k < len(file._places_of.get(name, ()))]
                places = [file._places_of[name][k] for name, k in known]
                for piece in file.pieces() if places else ():
                    yield [encode(cells, most)[1] for cells in file._cells(piece, places, {})[1]]

    def _marks(self, throughout: bool) -> dict[str, list[str]]:
        """The decimal marks that columns show in the first rows, or `throughout` the table."""
        if throughout not in self._marks_found:
            columns = list(map(self._first_cells, self._name_at))
            keys = list(map(self._key, self._name_at))
            for later in self._all_cells(keys, _MOST_MARKED // len(keys)) if throughout else ():
                columns = [a + b for a, b in zip_longest(columns, later, fillvalue=list[Any]())]
                if sum(map(len, columns)) > _MOST_MARKED // 2:
                    break
            self._marks_found[throughout] = marks_among(columns, self.options)
        return self._marks_found[throughout]

    def _explained(self, misfit: MisfitError, key: Key, piece: Chunk) -> CellError:
        judge, name, where = self.leader or self, key[0], self.where_in(piece, misfit.row)
        value = str(misfit.cell).strip()
        shown = value if len(value) <= 60 else f"{value[:57]}..."
        advice = misfit.advice
        if value == name:
            advice = f"That looks like a second header. {self._leave_out(piece, misfit.row)}"
        elif misfit.stray:
            kind, seen = judge._kinds[key], list(judge._seen[key])
            strays = sorted({label_text(cell).strip() for _, cell in seen if not kind.fits(cell)})
            na = option("na", [*(self.options.na or ()), *strays])
            is_short = len(strays) <= _MOST_STRAYS and len(na) < 400
            advice += f"Correct it{f', or declare it missing with {na}' * is_short}; "
            advice += f"or, if these are categories, pass {option('text', name)}"
            advice += f" and write `factor({printable(name_text(name))})`."
        problem = misfit.problem.format(name=quoted(name), where=where, value=quoted(shown))
        advice = advice.replace("{text}", option("text", name))
        error = CellError(f"{problem} {advice}", name, where, misfit.cell)
        error.key, error.stray = key, misfit.stray
        return error

    def _rows_from(self, piece: Chunk) -> int | None:
        """The number of rows in this piece and after it, with any footer, if quick to count."""
        return self.n_rows and self.n_rows + (self.options.footer or 0)

    def _leave_out(self, piece: Chunk, row: int) -> str:
        if (count := self._rows_from(piece)) is None:
            return "Correct or delete it."
        footer = option("footer", count - row)
        return f"Correct or delete it; or, if the table ends above it, pass {footer}."

    def _notes(self, place: int, cells: Cells, array: Any) -> Notes:
        judge, key = self.leader or self, self._key(place)
        kind, name = self._kind(place), quoted(key[0])
        if isinstance(kind, Text):
            is_open = self.options.na is None and array.null_count and len(array.dictionary) < 700
            spellings = {"NA", "NULL", "null"}.intersection(encode(cells)[1] if is_open else ())
            if spellings and (level := _level_among(spellings, list(judge._seen[key]))):
                caution = (
                    f"`{level}` among the levels of {name} is read as missing. "
                    f"If it is a real level, pass {option('na', '')}."
                )
                return {TEXT: b"", CAUTION: caution.encode()}
            return {TEXT: b""}
        usual = "," if judge.sep == ";" else "."
        unusual = isinstance(kind, Number) and kind.shows_mark and kind.mark != usual
        if unusual and usual in judge._marks(False):
            caution = (
                f"{judge.title} mixes decimal marks: other columns have `{usual}`, and {name} does "
                f"not. To hold them all to one, pass {option('decimal', usual)}."
            )
            return {CAUTION: caution.encode()}
        return {}

    def _refuse_sums(self, table: Any, last: Chunk, places: list[int]) -> None:
        """`table` is what has been read of the `last` piece."""

        def sum_of(j: int) -> float:
            columns = ((p, self._cells(p, [places[j]], {})[1][0]) for p in self.pieces())
            arrays = (self._convert(piece, places[j], cells) for piece, cells in columns)
            return float(sum(np.nansum(np.asarray(array), dtype=float) for array in arrays))

        is_whole = last.offset == self._first.offset
        j = column_ending_in_its_sum(table, None if is_whole else sum_of)
        if j is not None and table.column_names[j] != ROW_NAMES:
            value, name = table.column(j)[-1].as_py(), table.column_names[j]
            clue = f"its {quoted(name)}, {value:.15g}, is the sum of those above"
            raise self._totals_error(self.where_in(last, table.num_rows - 1), clue, 1)

    def _refuse_totals(self, rows: list[Row], number: Callable[[int], int] | None = None) -> None:
        """`rows` are the file's first and last. `number` gives one's line, if it has not that."""
        if self.options.footer is None and (found := labelled_totals(rows)):
            i, label = found
            where = self._place(number(i) if number else rows[i].line)
            count = len(rows) - i if 0 < i >= len(rows) - LAST_ROWS else 0
            raise self._totals_error(where, f"it has {quoted(label)}", count)

    def _totals_error(self, where: str, clue: str, count: int) -> DataError:
        leave = f"leave it out with {option('footer', count)}" if count else "delete it"
        return DataError(
            f"{where[0].upper()}{where[1:]} looks like a row of totals: {clue}. "
            f"If it is, {leave}; if it is data, pass {option('footer', 0)}.",
            row=where,
        )


def _level_among(spellings: set[str], seen: list[tuple[type, Any]]) -> str | None:
    """`null` is a genotype and a hypothesis. Among EU and AS, NA is likely North America."""
    levels = [str(cell) for _, cell in seen if cell and cell not in spellings]
    if "null" in spellings:
        return "null"
    if not all(re.fullmatch("[A-Z]{2,}", level) for level in levels):
        return None
    lengths = set(map(len, levels))
    if "NA" in spellings and 2 in lengths and max(lengths) <= 5:
        return "NA"
    return "NULL" if "NULL" in spellings else None
