"""Which kind a column is, judged from its distinct cells."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from lineal.data.columns import label_text
from lineal.files import dates
from lineal.files.kinds import (
    MISSING_TEXT,
    TRUTHS,
    Duration,
    Kind,
    Logical,
    Moment,
    Number,
    Text,
    is_code,
    tidy,
)
from lineal.files.numerals import all_plain, is_ambiguous, is_numeral, mark_shown_by, read_numeral
from lineal.files.options import ReadOptions

#: With more distinct values than these, fractions and whole numbers are not meant as categories.
_FEW, _MANY = 20, 100
_MEASUREMENT = re.compile(
    r"[-+]?\d[\d.,]*(?: [^\W\d]|(?<=[.,]\d)[^\W\d]|(?<=[.,]\d\d)[^\W\d])\D{0,7}"
)
_FRACTIONAL = re.compile(r"[^\d+-]")
_SURE_COMMA = re.compile(r"\.\d{3},|^0,|^-|,0\d|,\d{4}")


@dataclass(frozen=True)
class Context:
    """What the rest of a file says about how to read one of its columns."""

    options: ReadOptions
    sep: str | None
    #: The decimal marks that the file's number columns show, each with such a column's cells:
    #: in the first rows, or if told so, throughout.
    marks: Callable[[bool], dict[str, list[str]]]
    #: Whether a few words among numbers are to be reported, there being no formula to ask.
    report_strays: bool


def as_text(options: ReadOptions) -> Text:
    return Text(MISSING_TEXT if options.na is None else frozenset(options.na))


def present(cells: list[Any], options: ReadOptions) -> list[Any]:
    """The distinct cells that are not missing, tidied. Undecodable ones are met again later."""
    blank, kept = Number(frozenset(options.na or ())), {}
    for _, cell in dict.fromkeys(zip(map(type, cells), cells, strict=True)):
        try:
            cell = tidy(cell)
        except UnicodeError:
            cell = "\ufffd"
        if not blank.is_missing(cell):
            kept[type(cell), cell] = cell
    return list(kept.values())


def decide(cells: list[Any], context: Context) -> Kind:
    """The kind that most of the cells are. The rest are reported when they are converted."""
    options = context.options
    na, text = frozenset(options.na or ()), as_text(options)
    if not na and set(map(type, cells)) == {str} and (all_plain(cells) or all_plain(cells, ",")):
        return text if _are_codes(cells) else _number(cells, [], context)
    if not na and set(map(type, cells)) == {float}:
        return _number([], cells, context)
    values = present(cells, options)
    if not values:
        kept = options.na is not None and not all(text.is_missing(tidy(c)) for c in cells)
        return text if kept else Number(na, is_settled=False)
    if options.date_format and (moment := _by_pattern(values, options)):
        return moment
    strings = [cell for cell in values if isinstance(cell, str)]
    typed = [cell for cell in values if type(cell) in (int, float)]
    if 2 * sum(":" in cell and dates.duration(cell) is not None for cell in strings) > len(strings):
        return Duration(na)
    numerals = strings if all_plain(strings) else [cell for cell in strings if is_numeral(cell)]
    count = len(numerals) + len(typed)
    if 2 * count >= len(values):
        if _are_codes(numerals):
            return text
        number = _number(numerals, typed, context)
        # The formula decides between factor(x) and an error, if the numbers could be categories.
        words = len(values) - count
        most = min(_MANY * words, 1000) if number.whole else _FEW
        is_stray = context.report_strays and 3 * words <= count
        return text if words and count <= most and all_plain(numerals) and not is_stray else number
    spelled = {str(cell).lower() for cell in values}
    if spelled <= TRUTHS.keys() and spelled not in ({"t"}, {"f"}):
        return Logical(na)
    if len(values) > _FEW and 2 * len(list(filter(_MEASUREMENT.fullmatch, strings))) > len(values):
        return Number(na, ".")  # "12.5 kg" is then reported, and does not become a level
    return _moment(values, options) or text


def _are_codes(numerals: list[str]) -> bool:
    """Whether numbers would lose something: a leading zero, or the last digits of a long ID."""
    if not numerals or not "".join(numerals).isdigit():
        return False
    lengths = set(map(len, numerals))
    too_long = len(lengths) == 1 and 18 < len(numerals[0]) < 99 and int(max(numerals)) >= 2**63
    return too_long or any(map(is_code, numerals))


def _number(numerals: list[str], typed: list[float], context: Context) -> Number:
    options = context.options
    marked = [cell for cell in numerals if "." in cell or "," in cell]
    shown = None if options.decimal else mark_shown_by(marked)
    mark, doubtful = options.decimal or shown or "", ""
    if marked and not mark:
        mark, doubtful = _mark_of_file(context, any("," in cell for cell in marked))
    if all_plain(numerals, mark or "."):
        digits, unit = numerals, ""
    else:
        read = [found for cell in numerals if (found := read_numeral(cell, mark or "."))]
        digits = [plain for plain, _ in read]
        units = Counter(unit for _, unit in read if unit)
        unit = max(units, key=units.__getitem__, default="")
        if unit == "%" and 2 * units[unit] < len(numerals) + len(typed):
            unit = ""
    whole = not _FRACTIONAL.search("".join(digits)) and all(t % 1 == 0 for t in typed)
    unsure = any(sign in cell and is_ambiguous(cell) for sign in doubtful for cell in marked)
    na = frozenset(options.na or ())
    return Number(na, mark, doubtful, unit, whole, bool(shown), is_settled=not unsure)


def marks_among(columns: list[list[Any]], options: ReadOptions) -> dict[str, list[str]]:
    """Each decimal mark that some of these columns show, with the cells of such columns."""
    marks: dict[str, list[str]] = {}
    for column in columns:
        cells = [cell for cell in column if isinstance(cell, str)]
        joined = "".join(cells)
        if "," in joined or ("." in joined and "." not in marks):
            is_plain = all_plain(cells) or all_plain(cells, ",")
            cells = cells if is_plain else present(cells, options)
            if mark := mark_shown_by(cells):
                marks.setdefault(mark, []).extend(cells)
    return marks


def _mark_of_file(context: Context, has_commas: bool) -> tuple[str, str]:
    """The decimal mark for a column that shows none, and which signs remain in doubt."""
    semicolons = context.sep == ";"
    if not (has_commas or semicolons) and "." in context.marks(False):
        return ".", ","  # whatever later rows show
    marks = context.marks(True)
    if marks.keys() == {"."}:
        return ".", ""
    if marks.keys() == {","}:
        # Cells such as 1,2 might be lists, and must not turn 1.234 into a thousand and more.
        sure = semicolons or any(map(_SURE_COMMA.search, marks[","]))
        return ",", "" if sure and context.sep != "," else "."
    return (",", ".,") if semicolons else (".", ",")


def _moment(values: list[Any], options: ReadOptions) -> Moment | None:
    shaped, others = [], 0
    for cell in values:
        if isinstance(cell, str) and (parts := dates.date_parts(cell)):
            shaped.append(parts)
        elif not isinstance(cell, date):
            others += 1
            if 2 * others > len(values):
                return None
    dayfirst = options.dayfirst
    either_way = [parts for parts in shaped if "first" in parts]
    if dayfirst is None and not all(map(dates.year_first_pattern, either_way)):
        votes = Counter(map(dates.dayfirst_shown_by, either_way))
        dayfirst = votes[True] >= votes[False] if votes[True] or votes[False] else None
    zoned = 2 * sum(bool(parts["zone"]) for parts in shaped) > len(values)
    unsure = dayfirst is None and bool(either_way)
    return Moment(frozenset(options.na or ()), dayfirst, zoned, is_settled=not unsure)


def _by_pattern(values: list[Any], options: ReadOptions) -> Moment | None:
    read = []
    for cell in values:
        with suppress(ValueError, re.error):
            read.append(datetime.strptime(label_text(cell), options.date_format or ""))
    if 2 * len(read) <= len(values):
        return None
    na, zoned = frozenset(options.na or ()), read[0].tzinfo is not None
    return Moment(na, options.dayfirst, zoned, options.date_format)
