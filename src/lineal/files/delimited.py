"""CSV, TSV and whitespace-separated text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

from lineal.data.settings import SETTINGS
from lineal.errors import DataError, quoted
from lineal.files import records
from lineal.files.fields import Plan, matches, split
from lineal.files.kinds import Cells
from lineal.files.layout import find_header, find_layout, is_data, is_filled, is_value, usual_width
from lineal.files.numerals import is_numeral
from lineal.files.options import ReadOptions
from lineal.files.records import Chunk, Row, UnclosedQuoteError, lines_of, rows_of
from lineal.files.storage import Storage
from lineal.files.totals import LAST_ROWS
from lineal.files.untyped import HEAD_ROWS, UntypedFile

#: In order of preference, when several fit.
_SEPARATORS = "\t;|, "
_ONE_BREAK = re.compile(rb"[^\r\n\x1a]\r?\n\Z")
_HEAD_BYTES, _FEW_ROWS = 1 << 18, 64
_PIECE_ROWS, _LEAST_BYTES, _MOST_BYTES = 65_536, 4 << 20, 8 << 20


class DelimitedFile(UntypedFile):
    sep: str

    def __init__(self, storage: Storage, options: ReadOptions) -> None:
        super().__init__(storage, options)
        raw, start, is_whole = self._first_lines()
        lines, skip = lines_of(b"".join(raw)), options.skip or 0
        hint = re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None  # Excel's own way
        skip = max(skip, bool(hint))
        self.sep = options.sep or (
            hint[1] if hint and hint[1].isascii() else _separator(lines[skip:])
        )
        rows, unread = [], len(lines)
        try:
            for line, cells in rows_of(lines[skip:], self.sep):
                rows.append(Row(line + skip + 1, cells))
        except UnclosedQuoteError as error:  # perhaps only because the head ends here
            unread, is_whole = error.line + skip, False
            if not rows:
                raise self._unclosed(unread + 1) from None
        if options.header and rows and (above := rows[0].line - 2) >= skip:
            # As NumPy's savetxt writes names: in a comment, right above the numbers.
            names = [row.cells for row in rows_of([lines[above].lstrip("# ")], self.sep)]
            if names and len(names[0]) == len(rows[0].cells) and is_data(rows[0], rows[1:]):
                rows.insert(0, Row(above + 1, names[0]))
        # An extra cell in a row of numbers and commas is more likely a decimal comma.
        labelled = self.sep != "," or (bool(rows) and lines[rows[-1].line - 1].startswith('"'))
        header, top = find_layout(rows, options, self.title, short_header_allowed=labelled)
        self._name_columns(header)
        self._width = len(header)
        self._needed = 1 + max(self._name_at, default=0)
        body = rows[top:]
        if is_whole and options.footer:
            body = body[: -options.footer]
        self._first_rows = [Row(n, cells + [""] * (self._width - len(cells))) for n, cells in body]
        first = rows[top].line - 1 if top < len(rows) else unread
        data = b"".join(raw[first:unread])
        self._first = Chunk(data, start + sum(map(len, raw[:first])), is_whole)
        self._row_bytes = 1 + len(data) // max(1, len(body))

    def _first_lines(self) -> tuple[list[bytes], int, bool]:
        """The first lines, where they start, and whether they are the whole file."""
        skip = self.options.skip or 0
        # In a small file a column can cheaply be judged again, so fewer rows will do.
        rows = _FEW_ROWS if self.storage.size < _HEAD_BYTES else HEAD_ROWS
        size = _HEAD_BYTES // 8
        while True:
            data, start = records.first_bytes(self.storage, self.options.encoding, size)
            is_whole = start + len(data) < size
            lines = data.splitlines(keepends=True)
            comments = takewhile(lambda line: line.lstrip()[:1] in b"#", lines[skip:])
            above = skip + len(list(comments))
            wanted = above + rows
            if is_whole:
                return lines[:wanted], start, len(lines) <= wanted
            enough = wanted if size < _HEAD_BYTES else above + 20
            if len(lines) > enough or size > records.MAX_RECORD_BYTES:
                return lines[:-1][:wanted], start, False
            size *= 8

    def pieces(self) -> Iterator[Chunk]:
        rows = SETTINGS.get().block_rows
        size = min(max(_PIECE_ROWS * self._row_bytes, _LEAST_BYTES), _MOST_BYTES)
        if rows is not None:
            size = min(rows * self._row_bytes, _MOST_BYTES)
        elif self._first.is_last:
            return iter([self._first])
        elif self.storage.size > size:  # in equal parts, since a short end would have to be joined
            size = self.storage.size // (self.storage.size // size + 1)
        size = max(size, 16 * LAST_ROWS, 4 * (self.options.footer or 0) * self._row_bytes)
        return self._chunks(self._first.offset, size)

    def _head(self) -> Chunk:
        if self.options.footer and not self._first.is_last:  # the footer may start in the head
            return next(self.pieces())
        return self._first

    def _cells(self, piece: Chunk, places: list[int], forms: Plan) -> tuple[int, list[Cells]]:
        if piece.is_last:
            piece = self._trimmed(piece)
        if (quick := split(piece.data, self.sep, self._width, places, forms)) is not None:
            return quick
        rows = [self._checked(row, piece) for row in self._rows(piece)]
        return len(rows), [[cells[j] for cells in rows] for j in places]

    def _rows_from(self, piece: Chunk) -> int | None:
        if self.storage.size - piece.offset <= 4 * _MOST_BYTES:
            with suppress(DataError):
                return sum(1 for p in self._chunks(piece.offset, 1 << 20) for _ in self._rows(p))
        return None

    def _rows(self, piece: Chunk) -> Iterator[Row]:
        try:
            yield from rows_of(lines_of(piece.data), self.sep)
        except UnclosedQuoteError as error:
            raise self._unclosed(self._line(piece) + error.line) from None

    def _trimmed(self, piece: Chunk) -> Chunk:
        """The last piece without its footer, ending in one line break, and free of totals."""
        data, footer = piece.data, self.options.footer
        if not _ONE_BREAK.search(data[-3:]):
            data = data.rstrip(b"\r\n\x1a") + b"\n"
        trimmed = Chunk(data, piece.offset, False)
        if piece is self._first and footer is None:
            self._refuse_totals(self._first_rows)
            return trimmed
        tail: list[Row] = []
        end = len(data)
        while end and len(tail) < (LAST_ROWS if footer is None else footer):
            start = records.record_end(data, self.sep, end - 1 - data.endswith(b"\r\n", 0, end))
            tail[:0] = self._rows(Chunk(data[start:end], piece.offset + start, False))
            end = start
        if footer is not None:
            if len(tail) < footer and piece.offset > self._first.offset:
                raise DataError(f"The footer of {self.title} is too long to leave out.")
            return Chunk(data[:end], piece.offset, False)
        head = self._first_rows[:-LAST_ROWS]  # in a short file, they run into the last
        if piece.offset == self._first.offset and end < _HEAD_BYTES and matches(data, "(?i)total"):
            head, tail = [], list(self._rows(trimmed))

        def line(i: int) -> int:
            if i < len(head):
                return head[i].line
            return list(self.row_numbers(trimmed))[i - len(head) - len(tail)]

        self._refuse_totals(head + tail, line)
        return trimmed

    def _checked(self, row: Row, piece: Chunk) -> list[str]:
        cells = row.cells
        if len(cells) == self._width or (
            len(cells) >= self._needed and not any(map(is_filled, cells[self._needed :]))
        ):
            return cells
        line = self._line(piece) + row.line
        text = self.sep.join(cells)
        shown = quoted(text if len(text) <= 70 else f"{text[:67]}...")
        if len(cells) < self._width:
            advice = "The row may be cut off. "
        else:
            advice = f"A value that holds {quoted(self.sep)} must be in quotes. "
        advice += self._leave_out(piece, sum(r.line < row.line for r in self._rows(piece)))
        raise DataError(
            f"Line {line:,} of {self.title} has {len(cells)} value{'s' * (len(cells) != 1)}, but "
            f"the header has {self._width}: {shown}. {advice} If the header or the separator was "
            "mistaken, give `skip=` or `sep=` (`--skip`, `--sep`).",
            row=self._place(line),
            value=text,
        )

    def _unclosed(self, line: int) -> DataError:
        return DataError(
            f"A quote in {self._place(line)} is never properly closed. "
            "The file may be cut off, or the quote may be a stray one.",
            row=self._place(line),
        )

    def row_numbers(self, piece: Chunk) -> Iterator[int]:
        first = self._line(piece)
        return (first + row.line for row in self._rows(piece))


def _separator(lines: list[str]) -> str:
    """The separator that gives the first rows one width, a header, and the most numbers."""
    lines = [line for line in lines if not records.COMMENT.match(line)][:60]
    text = "".join(lines)
    found = [sep for sep in _SEPARATORS if sep in text or (sep == " " and "\t" in text)]
    if lines and "," not in lines[0] and not set(found) & set("\t;|"):
        cells = list(filter(None, map(str.strip, lines[1:])))
        if " " not in "".join(cells) and all(map(is_numeral, cells)):
            return ";"  # one column, whose commas are part of its numbers
    strong = [sep for sep in found if sep != " "]
    if len(strong) == 1 and strong != ["\t"] and all(strong[0] in line for line in lines[:3]):
        return strong[0]
    scores = {}
    for sep in found:
        rows: list[Row] = []
        with suppress(UnclosedQuoteError):
            rows.extend(rows_of(lines, sep))
        if rows and (width := usual_width(rows)) > 1:
            at, wordy = find_header(rows)
            body = rows[at + 1 :] or rows
            even = sum(len(row.cells) == width for row in body) / len(body)
            surplus = len(rows[at].cells) - width
            fits = -1 <= surplus <= (0 if sep == " " else 1)
            cells = [cell for row in body[-5:] for cell in row.cells if is_filled(cell)]
            clean = sum(is_value(c) and " " not in c.strip() for c in cells) / len(cells)
            if sep != " " or (fits and even > 0.5 and (wordy or clean > 0.9)):
                splits_header = sep != " " and len(rows[at].cells) > 1
                scores[sep] = even > 0.6, fits, wordy, splits_header, clean
    return max(scores, key=scores.__getitem__, default=",")
