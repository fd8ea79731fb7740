"""The kinds of column in a file without types, and how each turns cells into an Arrow array.

A cell is text, or a value that a workbook or JSON has typed already. Each kind says what one
cell means, which is the definition, and may offer a quicker way with a whole clean column.
"""

from __future__ import annotations

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lineal.data.columns import label_text
from lineal.errors import quoted
from lineal.files import dates
from lineal.files.fields import WHOLE, Fields, Parsed
from lineal.files.numerals import is_ambiguous, is_numeral, read_numeral
from lineal.files.options import option

Cells = Fields | Parsed | list[Any]

#: What means "missing" in a text column, unless the user says otherwise.
MISSING_TEXT = frozenset(
    {"", ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"}
)
#: What means "missing" in any other column, in lower case.
MISSING = frozenset({s.lower() for s in MISSING_TEXT} | {"none", "nat", "n.a.", "#null!", "\\n"})
#: As C prints it, and as the quick parsers read it: `-nan`, `-nan(ind)`.
_NAN = re.compile(r"[+-]?nan(?:\(\w*\))?", re.IGNORECASE | re.ASCII)
#: Text with none of this is tidy as it stands. It pays to look only in a long column.
_UNTIDY, _MANY_FIELDS = r"[^ !#-~]|^ | $", 2000
#: Padding that `str.strip` leaves: from fixed-width exports, and from files joined end to end.
_UNSEEN = "\0\ufeff"
_YEAR_ONE = pa.scalar(datetime.min, pa.timestamp("us")).value
TRUTHS = {"true": True, "t": True, "false": False, "f": False}


class MisfitError(Exception):
    """A cell that its column's kind cannot read. `problem` has {name}, {where} and {value}."""

    def __init__(self, problem: str, advice: str = "", stray: bool = False) -> None:
        self.problem = problem
        self.advice = advice
        #: Whether the cell is simply of another kind, so that the column could be kept as text.
        self.stray = stray
        self.row = 0
        self.cell: object = None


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

    def _quickly(self, fields: Fields) -> Any:
        """The array, if the column is clean enough for Arrow alone; else None or ArrowInvalid."""
        return None

    def _accepts(self, kind: Any) -> bool:
        """Whether an array of this Arrow type needs no converting."""
        return False

    def is_missing(self, cell: Any) -> bool:
        if isinstance(cell, str):
            return cell.lower() in MISSING or cell in self.na or bool(_NAN.fullmatch(cell))
        return cell != cell or (bool(self.na) and label_text(cell) in self.na)

    def convert(self, cells: Cells) -> Any:
        if isinstance(cells, Fields):
            with suppress(pa.ArrowInvalid):
                if (array := self._quickly(cells)) is not None:
                    return array
        if (
            isinstance(cells, list)
            and self._accepts(pa.float64())
            and set(map(type, cells)) == {float}
        ):
            return pa.array(cells, pa.float64())
        if isinstance(cells, Parsed) and self._accepts(cells.array.type):
            return cells.array
        codes, raws = encode(cells)
        values = []
        for code, raw in enumerate(raws):
            try:
                cell = tidy(raw)
                values.append(None if self.is_missing(cell) else self._value(cell))
            except (MisfitError, UnicodeError) as error:
                misfit = error if isinstance(error, MisfitError) else _not_utf8()
                misfit.row, misfit.cell = int(np.argmax(codes == code)), raw
                raise misfit from None
        array = self._array(values)
        return array if len(values) == len(codes) else array.take(codes)

    def misfits(self, cells: Iterable[Any]) -> Iterator[str]:
        """Those cells that this kind cannot read."""
        for raw in cells:
            try:
                if not self.is_missing(cell := tidy(raw)):
                    self._value(cell)
            except (MisfitError, UnicodeError):
                yield label_text(raw).strip()


def distinct(cells: Cells, most: int | None = None) -> list[Any]:
    return (cells.encode(most) if isinstance(cells, Fields) else encode(cells))[1][:most]


def encode(cells: Cells) -> tuple[Any, list[Any]]:
    """The distinct cells in order of appearance, and each row's position among them."""
    if isinstance(cells, Fields):
        return cells.encode()
    if isinstance(cells, Parsed):
        encoded = cells.array.dictionary_encode(null_encoding="encode")
        return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
    seen: dict[tuple[type, Any], int] = {}  # by type too, because True == 1
    codes = [seen.setdefault((type(cell), cell), len(seen)) for cell in cells]
    return np.array(codes, dtype=np.int32), [cell for _, cell in seen]


def _not_utf8() -> MisfitError:
    return MisfitError("{name} has text that is not UTF-8 in {where}.", ENCODING_ADVICE)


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

    def _quickly(self, fields: Fields) -> Any:
        if len(fields) < _MANY_FIELDS:
            return None
        codes, labels = fields.distinct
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
        if not self.mark and ("." in cell or "," in cell):
            raise _stray("numbers")
        if numeral is None and not is_numeral(cell):
            raise _stray("numbers")
        if numeral is None:
            problem = f"{{name}} has the decimal mark `{self.mark}`, but {{where}} has {{value}}."
            other = (
                f"If that is right, pass {option('decimal', ',' if self.mark == '.' else '.')}. "
            )
            raise MisfitError(problem, other * (not self.shows_mark), stray=True)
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
        short = len(digits) < 21
        return (
            int(digits) if self.whole and short and digits.lstrip("-").isdigit() else float(digits)
        )

    def _array(self, values: list[Any]) -> Any:
        if self.whole and not any(isinstance(value, float) for value in values):
            with suppress(OverflowError):
                return pa.array(values, pa.int64())
        return pa.array([None if value is None else float(value) for value in values], pa.float64())

    def _accepts(self, kind: Any) -> bool:
        return not self.na and kind == (pa.int64() if self.whole else pa.float64())

    @property
    def plain_form(self) -> str | None:
        if self.unit or self.na:
            return None
        return WHOLE if self.whole else None if self.mark in self.doubtful else self.mark

    def _quickly(self, fields: Fields) -> Any:
        if self.unit or "." in self.doubtful or any(map(is_numeral, self.na)):
            return None
        if self.whole:
            if fields.has_leading_zero():
                return None
            with suppress(pa.ArrowInvalid):
                return fields.cast(pa.int64())
        if self.mark == ".":
            with suppress(pa.ArrowInvalid):
                return fields.cast(pa.float64())
        text = pc.ascii_trim_whitespace(fields.text())
        text = pc.if_else(pc.is_in(text, pa.array([*MISSING_TEXT, *self.na])), None, text)
        if self.mark == ",":
            if "," in self.doubtful or pc.any(pc.match_substring(text, ".")).as_py():
                return None
            text = pc.replace_substring(text, ",", ".")
        return None if self.whole or not self.mark else text.cast(pa.float64())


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
        try:
            return dates.moment(parts, bool(self.dayfirst))
        except dates.CenturyError:
            raise MisfitError(
                "{name} has {value} in {where}, whose year could be in either century.",
                "Save the file with four-digit years.",
            ) from None
        except ValueError:
            order = f" with the {'day' if self.dayfirst else 'month'} first"
            raise _stray("dates" + order * ("first" in parts)) from None

    @property
    def _type(self) -> Any:
        return pa.timestamp("us", "UTC" if self.zoned else None)

    def _array(self, values: list[Any]) -> Any:
        return pa.array(values, self._type)

    def _quickly(self, fields: Fields) -> Any:
        if self.na or self.pattern:
            return None
        array = fields.cast(self._type)
        earliest = pc.min(array).value or 0
        return array if earliest >= _YEAR_ONE else None  # Arrow accepts the placeholder year 0000
