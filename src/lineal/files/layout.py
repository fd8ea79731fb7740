"""Where the table is among a file's first rows: its header, its width and its row names."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from lineal.data.columns import label_text
from lineal.errors import DataError
from lineal.files.base import ROW_NAMES
from lineal.files.kinds import ENCODING_ADVICE, MISSING, tidy
from lineal.files.options import ReadOptions, option
from lineal.files.records import Row

#: The header is looked for among this many rows.
_ROWS = 60
_REMARK = re.compile(r"#+[^\W\d](?!/A)")
_VALUE = re.compile(r"[^\w;|\t]*\d[\d .,:/'+%$€£)eETZ\u00a0\u202f-]*")


def is_value(cell: Any) -> bool:
    """Whether a cell looks like a number or a date, and so not like a name."""
    return _VALUE.fullmatch(cell) is not None if isinstance(cell, str) else True


def is_filled(cell: Any) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else True


def _filled_at(cells: list[Any], places: list[int]) -> list[Any]:
    return [cells[j] for j in places if j < len(cells) and is_filled(cells[j])]


def usual_width(rows: list[Row]) -> int:
    """The commonest number of cells, going by the later rows, which are surely data."""
    return Counter(len(row.cells) for row in rows[len(rows) // 2 :]).most_common(1)[0][0]


def _value_columns(rows: list[Row]) -> list[int]:
    """The columns in which the later rows mostly hold numbers or dates."""
    balance: Counter[int] = Counter()
    for row in rows[len(rows) // 2 :][-7:]:
        for j, cell in enumerate(row.cells):
            if is_value(cell):
                balance[j] += 1
            elif cell.strip().lower() not in MISSING:
                balance[j] -= 1
    return [j for j, lead in balance.items() if lead > 0]


def find_header(rows: list[Row]) -> tuple[int, bool]:
    """The position of the header, and whether it has words where the data has numbers.

    It is the first row to fill over half the table's width. A later row of words takes its place
    if it is fuller, or follows a gap or a row with numbers, so long as no data comes before it.
    """
    rows = rows[:_ROWS]
    valued = _value_columns(rows)
    later = rows[len(rows) // 2 :][-7:]
    width = sorted(sum(map(is_filled, row.cells)) for row in later)[len(later) // 2]
    best, best_fill, best_wordy = None, 0, False
    for i, (line, cells) in enumerate(rows):
        fill = sum(map(is_filled, cells))
        lacks_corner = fill == 1 and width == 2 and not is_filled(cells[0])
        if 2 * fill <= width and not lacks_corner:
            continue
        over = _filled_at(cells, valued)
        words = [c for c in over if not is_value(c) and c.strip().lower() not in MISSING]
        wordy = bool(over) and 2 * len(words) > len(over)
        if best is None:
            best, best_fill, best_wordy = i, fill, wordy
        elif wordy or not valued:
            after_gap = line > rows[i - 1].line + 1 and fill >= best_fill and wordy
            after_comment = wordy and str(rows[best].cells[0]).startswith("#")
            is_better = fill > best_fill or after_gap or after_comment or wordy > best_wordy
            if len(words) == len(over) and is_better:
                best, best_fill, best_wordy = i, fill, wordy
            if not valued:
                break
        elif len(over) > len(words):
            break
    return best or 0, best_wordy


def find_layout(
    rows: list[Row], options: ReadOptions, title: str, short_header_allowed: bool = False
) -> tuple[list[str | None], int]:
    """A name for each cell of a row (None for an empty column), and the first row of data.

    `short_header_allowed`: whether a header that is one name short means row names, as in R.
    """
    if not rows:
        raise DataError(f"{title} is empty.")
    remarks = 0
    while options.skip is None and len(rows) > 1 and _is_remark(rows, options):
        rows, remarks = rows[1:], remarks + 1
    if options.header is False:
        full = [len(row.cells) for row in rows].index(usual_width(rows))
        at = full if options.skip is None else 0
        return _named([""] * usual_width(rows[at:]), rows[at:]), remarks + at
    at, wordy = find_header(rows) if options.skip is None else (0, False)
    header, body = rows[at], rows[at + 1 :]
    if options.header is None and not wordy and is_data(header, body):
        raise DataError(
            f"{title} seems to have no header: line {header.line:,} holds numbers. "
            f"Pass {option('header', False)} to have columns V1, V2 and so on, "
            f"or {option('header', True)} if the names are these, or in a comment just above."
        )
    try:
        names = [" ".join(label_text(tidy(cell)).splitlines()) for cell in header.cells]
    except UnicodeError:
        raise DataError(
            f"Line {header.line:,} of {title} is not UTF-8. {ENCODING_ADVICE}"
        ) from None
    if body:
        width = usual_width(body)
        last_is_used = any(is_filled(row.cells[-1]) for row in body if len(row.cells) == width)
        if width == len(names) + 1 and last_is_used and short_header_allowed:
            names.insert(0, "")
        elif width > len(names) and not last_is_used:
            names += [""] * (width - len(names))
        while len(names) > width and not names[-1]:
            names.pop()
    return _named(names, body, may_label_rows=True), remarks + at + 1


def _is_remark(rows: list[Row], options: ReadOptions) -> bool:
    """Whether the top row is a `#comment`, and not a header like `#CHROM POS`, or a value."""
    marked = [_REMARK.match(str(row.cells[0])) for row in (rows[0], rows[-1])]
    if not marked[0] or marked[1]:
        return False
    return options.header is False or len(rows[0].cells) != usual_width(rows)


def is_data(header: Row, body: list[Row]) -> bool:
    """Whether the top row has numbers above numbers. Years, or 0 1 2, may well be names."""
    over = _filled_at(header.cells, sorted(_value_columns(body)))
    if not over or not all(map(is_value, over)):
        return False
    names = [label_text(cell).strip() for cell in over]
    counts = len(names) > 2 and names == [str(j) for j in range(len(names))]
    years = all(re.fullmatch(r"(19|20)\d\d", name) for name in names)
    return not (counts or (years and len(over) < len(header.cells)))


def _named(names: list[str], body: list[Row], may_label_rows: bool = False) -> list[str | None]:
    """A column without a name is dropped if empty, labels the rows if first, or else is V3."""
    result: list[str | None] = list(names)
    for j in [j for j, name in enumerate(names) if not name]:
        cells = [cell for row in body for cell in _filled_at(row.cells, [j])]
        is_first = not any(result[:j])
        if not cells:
            result[j] = None
        elif may_label_rows and is_first and len(set(cells)) == len(body):
            result[j] = ROW_NAMES
        else:
            result[j] = f"V{j + 1}"
    return result
