"""The kinds of column in a file without types, and how each turns cells into an Arrow array.

A cell is text, or a value that a workbook or JSON has typed already. Each kind says what one
cell means, which is the definition, and may offer a quicker way with a whole clean column.
"""

from __future__ import annotations

import re
import unicodedata
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lineal.data.columns import label_text
from lineal.errors import quoted
from lineal.files import dates
from lineal.files.fields import WHOLE, Fields
from lineal.files.numerals import is_ambiguous, is_numeral, read_numeral
from lineal.files.options import option

#: A column as it is written, or as an Arrow array that a parser has converted, or cell by cell.
Cells: TypeAlias = Fields | pa.ChunkedArray | list[Any]

#: What means "missing" in a text column, unless the user says otherwise.
MISSING_TEXT = frozenset(
    {"", ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"}
)
#: What means "missing" in any other column, in lower case.
MISSING = frozenset({s.lower() for s in MISSING_TEXT} | {"none", "nat", "n.a.", "#null!", "\\n"})
#: As C prints it, and as Arrow reads it: `-nan`, `-nan(ind)`.
_NAN = re.compile(r"[+-]?nan(?:\(\w*\))?", re.IGNORECASE | re.ASCII)
#: Text with none of this is tidy as it stands. It pays to look only in a long column.
_UNTIDY, _MANY_FIELDS = r"[^ !#-~]|^ | $", 2000
#: Padding that `str.strip` leaves: from fixed-width exports, and from files joined end to end.
_UNSEEN = "\0\ufeff"
_YEAR_ONE = pa.scalar(datetime.min, pa.timestamp("us")).value
TRUTHS = {"true": True, "t": True, "false": False, "f": False}


@dataclass(eq=False)
class MisfitError(Exception):
    """A cell that its column's kind cannot read. `problem` has {name}, {where} and {value}."""

    problem: str
    advice: str = ""
    #: Whether the cell is simply of another kind, so that the column could be kept as text.
    stray: bool = False
    row: int = 0
    cell: object = None


def tidy(cell: Any) -> Any:
    """A cell without padding, and with one spelling for each accent and line break."""
    if not isinstance(cell, str):
        return "" if cell is None else cell
    text = cell.strip().strip(_UNSEEN).strip()
    if not text.isascii():
        text.encode()  # raises if the file's bytes were not UTF-8
        text = unicodedata.normalize("NFC", text.replace("\u00a0", " "))
    return text.replace("\r\n", "\n")


def is_code(text: str) -> bool:
    """Whether `text` is digits with a leading zero, which a number would lose."""
    return len(text) > 1 and text[0] == "0" and text.isdigit()


def _stray(holds: str) -> MisfitError:
    return MisfitError(f"{{name}} holds {holds}, but {{where}} has {{value}}.", stray=True)


@dataclass(frozen=True)
class Kind(ABC):
    #: The user's own spellings of "missing".
    na: frozenset[str]
    #: False if the cells that decided this kind were all missing, or could not be read for sure.
    is_settled: bool = field(default=True, kw_only=True)

    def continues(self, guess: Kind) -> bool:
        """Whether the cells that `guess` could read still mean the same."""
        return self == guess

    @property
    def plain_form(self) -> str | None:
        """How the cells are written, if they are numbers that a parser can read unaided."""
        return None

    @abstractmethod
    def _value(self, cell: Any) -> Any:
        """What a tidy cell that is not missing means."""

    @abstractmethod
    def _array(self, values: list[Any]) -> Any:
        """Values, and None for missing, as an Arrow array."""

    def _quickly(self, cells: Cells) -> Any:
        """The array, if the column is clean enough for Arrow alone; else None or ArrowInvalid."""
        return None

    def _trimmed(self, fields: Fields) -> Any:
        """The fields as Arrow strings, without padding, and null where missing."""
        text = pc.ascii_trim_whitespace(fields.array.cast(pa.string()))
        return pc.if_else(pc.is_in(text, pa.array([*MISSING_TEXT, *self.na])), None, text)

    def is_missing(self, cell: Any) -> bool:
        if isinstance(cell, str):
            return cell.lower() in MISSING or cell in self.na or bool(_NAN.fullmatch(cell))
        return cell != cell or (bool(self.na) and label_text(cell) in self.na)

    def _read(self, raw: Any) -> Any:
        try:
            return None if self.is_missing(cell := tidy(raw)) else self._value(cell)
        except UnicodeError:
            problem = "{name} has text that is not UTF-8 in {where}."
            raise MisfitError(problem, ENCODING_ADVICE) from None

    def convert(self, cells: Cells) -> Any:
        with suppress(pa.ArrowInvalid):
            if (array := self._quickly(cells)) is not None:
                return array
        codes, raws = encode(cells)
        values: list[Any] = []
        try:
            values.extend(map(self._read, raws))
        except MisfitError as misfit:
            misfit.row, misfit.cell = int(np.argmax(codes == len(values))), raws[len(values)]
            raise
        array = self._array(values)
        return array if len(values) == len(codes) else array.take(codes)

    def fits(self, raw: Any) -> bool:
        with suppress(MisfitError):
            self._read(raw)
            return True
        return False


def encode(cells: Cells, most: int | None = None) -> tuple[Any, list[Any]]:
    """Each row's position among the distinct cells, and the first `most` of those."""
    if isinstance(cells, Fields):
        codes, raws = cells.distinct
        return codes, [raw.decode(errors="surrogateescape") for raw in raws[:most].to_pylist()]
    if not isinstance(cells, list):
        encoded = cells.combine_chunks().dictionary_encode(null_encoding="encode")
        return encoded.indices.to_numpy(), encoded.dictionary[:most].to_pylist()
    seen: dict[tuple[type, Any], int] = {}  # by type too, because True == 1
    places = [seen.setdefault((type(cell), cell), len(seen)) for cell in cells]
    return np.array(places, dtype=np.int32), [cell for _, cell in seen][:most]


ENCODING_ADVICE = (
    f"Say how the file is encoded, such as {option('encoding', 'cp1252')} for Windows in "
    'Western Europe and the Americas, or "utf-16" for Excel\'s Unicode text.'
)


@dataclass(frozen=True)
class Text(Kind):
    """Here `na` is every spelling of "missing"."""

    def is_missing(self, cell: Any) -> bool:
        return cell == "" or label_text(cell) in self.na

    def _value(self, cell: Any) -> str:
        return label_text(cell)

    def _array(self, values: list[Any]) -> Any:
        return pa.array(values, pa.string()).dictionary_encode()

    def _quickly(self, cells: Cells) -> Any:
        if not isinstance(cells, Fields) or len(cells.array) < _MANY_FIELDS:
            return None
        codes, labels = cells.distinct
        if pc.any(pc.match_substring_regex(labels, _UNTIDY)).as_py():
            return None
        labels = labels.cast(pa.string())
        missing = pc.is_in(labels, pa.array(["", *self.na]))
        return pc.if_else(missing, None, labels).dictionary_encode().take(codes)


@dataclass(frozen=True)
class Logical(Kind):
    def _value(self, cell: Any) -> bool:
        truth = TRUTHS.get(str(cell).lower())
        if truth is None:
            raise _stray("TRUE and FALSE")
        return truth

    def _array(self, values: list[Any]) -> Any:
        return pa.array(values, pa.bool_())


@dataclass(frozen=True)
class Duration(Kind):
    """Written as 26:10:00. A workbook may have some as their number of seconds."""

    def _value(self, cell: Any) -> timedelta:
        span = timedelta(seconds=cell) if type(cell) is float else dates.duration(str(cell))
        if span is None:
            raise _stray("durations")
        return span

    def _array(self, values: list[Any]) -> Any:
        return pa.array(values, pa.duration("us"))


@dataclass(frozen=True)
class Number(Kind):
    #: The decimal mark; empty so long as no cell has had a point or a comma.
    mark: str = ""
    #: The characters that could be a decimal mark or a thousands separator, for all we know.
    doubtful: str = ""
    unit: str = ""
    whole: bool = False
    #: Whether the column's own cells gave the mark away.
    shows_mark: bool = False

    def continues(self, guess: Kind) -> bool:
        if not isinstance(guess, Number) or (guess.mark and guess.mark != self.mark):
            return False
        is_surer = not guess.mark or set(self.doubtful) <= set(guess.doubtful)
        return is_surer and (guess.unit == self.unit or (not guess.unit and self.unit != "%"))

    def _value(self, cell: Any) -> int | float | None:
        number = self._number(cell)
        return None if self.na and label_text(number) in self.na else number  # -999.0 is -999

    def _number(self, cell: Any) -> int | float:
        if not isinstance(cell, str):
            if type(cell) not in (int, float):
                raise _stray("numbers")
            return int(cell) if self.whole and abs(cell) < 2**53 and cell == int(cell) else cell
        if self.whole and is_code(cell):
            raise MisfitError(
                "{name} holds numbers, but {where} has {value}, a code with a leading zero.",
                "To keep the column as text, pass {text}.",
            )
        numeral = read_numeral(cell, self.mark or ".")
        is_first_mark = not self.mark and ("." in cell or "," in cell)
        if is_first_mark or (numeral is None and not is_numeral(cell)):
            raise _stray("numbers")
        if numeral is None:
            problem = f"{{name}} has the decimal mark `{self.mark}`, but {{where}} has {{value}}."
            other = option("decimal", "," if self.mark == "." else ".")
            advice = "" if self.shows_mark else f"If that is right, pass {other}. "
            raise MisfitError(problem, advice, stray=True)
        if any(sign in cell for sign in self.doubtful) and is_ambiguous(cell):
            raise MisfitError(
                "{name} has {value} in {where}, and the file does not show whether that is "
                "a decimal mark or a thousands separator.",
                f"Give the decimal mark: {option('decimal', '.')} or {option('decimal', ',')}.",
            )
        digits, unit = numeral
        # A bare 5 among dollars is five dollars, but a bare 0.05 among percentages could be 5%.
        if unit != self.unit and (unit or (self.unit == "%" and float(digits))):
            holds = f"amounts in {quoted(self.unit)}" if self.unit else "plain numbers"
            raise _stray(holds)
        is_int = self.whole and len(digits) < 21 and digits.lstrip("-").isdigit()
        return int(digits) if is_int else float(digits)

    def _array(self, values: list[Any]) -> Any:
        if self.whole and not any(isinstance(value, float) for value in values):
            with suppress(OverflowError):
                return pa.array(values, pa.int64())
        return pa.array([None if value is None else float(value) for value in values], pa.float64())

    @property
    def plain_form(self) -> str | None:
        if self.unit or self.na:
            return None
        return WHOLE if self.whole else None if self.mark in self.doubtful else self.mark

    def _quickly(self, cells: Cells) -> Any:
        if isinstance(cells, Fields):
            return self._cast(cells)
        if isinstance(cells, list) and set(map(type, cells)) == {float}:
            cells = pa.array(cells, pa.float64())
        own = pa.int64() if self.whole else pa.float64()
        return cells if not self.na and getattr(cells, "type", None) == own else None

    def _cast(self, fields: Fields) -> Any:
        if self.unit or "." in self.doubtful or any(map(is_numeral, self.na)):
            return None
        text = self._trimmed(fields)
        if self.whole:
            zeros = pc.binary_length(text.filter(pc.starts_with(text, "0")))
            return None if (zeros.to_numpy() > 1).any() else text.cast(pa.int64())
        if self.mark == ",":
            if "," in self.doubtful or pc.any(pc.match_substring(text, ".")).as_py():
                return None
            text = pc.replace_substring(text, ",", ".")
        return text.cast(pa.float64()) if self.mark else None


@dataclass(frozen=True)
class Moment(Kind):
    #: None if the file does not show it.
    dayfirst: bool | None = None
    zoned: bool = False
    pattern: str | None = None

    def continues(self, guess: Kind) -> bool:
        return guess in (self, replace(self, dayfirst=None))

    def _value(self, cell: Any) -> datetime:
        if isinstance(cell, date):
            value = cell if isinstance(cell, datetime) else datetime(*cell.timetuple()[:3])
        else:
            value = self._parsed(label_text(cell))
        if (value.tzinfo is not None) != self.zoned:
            raise _stray(f"times {'with' if self.zoned else 'without'} a time zone")
        return value

    def _parsed(self, text: str) -> datetime:
        if self.pattern is not None:
            with suppress(ValueError):
                return datetime.strptime(text, self.pattern)
        parts = dates.date_parts(text)
        if parts is None:
            raise _stray("dates")
        if "first" in parts and self.dayfirst is None:
            pattern, shown = dates.year_first_pattern(parts), dates.dayfirst_shown_by(parts)
            offers = [option("dayfirst", way) for way in (True, False) if shown in (None, way)]
            offers += [option("date_format", pattern)] if pattern else []
            raise MisfitError(
                "{name} has {value} in {where}, and the file does not show whether the "
                f"{'year, the ' * bool(pattern)}day or the month comes first.",
                f"Pass {' or '.join(offers)}; or, if these are no dates, {{text}}.",
            )
        if dates.has_doubtful_century(parts):
            problem = "{name} has {value} in {where}, whose year could be in either century."
            raise MisfitError(problem, "Save the file with four-digit years.")
        try:
            return dates.moment(parts, bool(self.dayfirst))
        except ValueError:
            order = f" with the {'day' if self.dayfirst else 'month'} first"
            raise _stray("dates" + order * ("first" in parts)) from None

    def _array(self, values: list[Any]) -> Any:
        return pa.array(values, pa.timestamp("us", "UTC" if self.zoned else None))

    def _quickly(self, cells: Cells) -> Any:
        if not isinstance(cells, Fields) or self.pattern:
            return None
        array = self._trimmed(cells).cast(self._array([]).type)
        earliest = pc.min(array).value or 0
        return array if earliest >= _YEAR_ONE else None  # Arrow accepts the placeholder year 0000
