"""Files of Stata, SPSS and R, which their libraries read whole and typed."""

from __future__ import annotations

import io
import warnings
from abc import abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from lineal.data.columns import label_text
from lineal.data.from_arrow import is_text
from lineal.data.stated import with_labels, without
from lineal.errors import DataError, joined, quoted, require
from lineal.files.base import CAUTION, ROW_NAMES, DataFile, Notes
from lineal.files.options import ReadOptions, option
from lineal.files.storage import Storage

_PIECE_ROWS = 65_536


class _Variable(NamedTuple):
    """A column. Its `values` are None if they are not one to a row."""

    name: str
    values: Any
    labels: dict[Any, str] | None = None
    caution: str = ""
    contrasts: tuple[int, Any] | None = None


class StatisticalFile(DataFile):
    program: str

    @abstractmethod
    def _load(self, contents: bytes) -> list[_Variable]:
        """The columns."""

    def __init__(self, storage: Storage, options: ReadOptions) -> None:
        super().__init__(storage, options)
        with storage.unpacked() as file, storage.explaining(f"a file of {self.program}"):
            self._variables = self._load(file.read())
        lengths = (len(v.values) for v in self._variables if v.values is not None)
        self.n_rows: int = next(lengths, 0)
        self._name_columns([variable.name for variable in self._variables])
        named = ((self._name_at[j], variable) for j, variable in enumerate(self._variables))
        self.contrasts = {name: v.contrasts for name, v in named if v.contrasts}
        self._columns: dict[int, tuple[Any, Notes]] = {}

    def pieces(self) -> Iterator[range]:
        rows = range(self.n_rows)
        return (rows[at : at + _PIECE_ROWS] for at in range(0, max(1, len(rows)), _PIECE_ROWS))

    def _read(self, piece: range, places: list[int]) -> Any:
        self._columns |= {j: self._column(j) for j in places if j not in self._columns}
        arrays = [self._columns[j][0].slice(piece.start, len(piece)) for j in places]
        return self._table(places, arrays, [self._columns[j][1] for j in places], len(piece))

    def _column(self, place: int) -> tuple[Any, Notes]:
        name, (_, values, labels, caution, _) = self._name_at[place], self._variables[place]
        if values is None:
            raise DataError(f"{quoted(name)} does not hold single values.", name)
        if isinstance(values, np.ma.MaskedArray):
            values = pa.array(values.data, mask=pd.isna(values.data) | values.mask)
        column = pa.table([pa.array(values, from_pandas=True)], [name]).column(0)
        na = list(self.options.na or ()) if name != ROW_NAMES else []
        na += [label_text(code) for code, label in (labels or {}).items() if label in na]
        column, some = with_labels(without(column, na), labels)
        if some and not is_text(column.type):
            shown = [f"{label_text(code)} is {quoted(label)}" for code, label in some.items()]
            caution = (
                f"{quoted(name)} is read as numbers, as only some of its values have labels: "
                f"{joined(shown, 12)}. If a code means missing, name it, as in "
                f"{option('na', label_text(min(some) if min(some) < 0 else max(some)))}."
            )
        return column, {CAUTION: caution.encode()} if caution else {}


def _variables(read: Any, names: list[str], labels: dict[str, Any]) -> list[_Variable]:
    """`read` takes names, and whether to convert dates. One impossible date stops it: find that."""
    caution = ""
    try:
        frame = read(names, True)
    except (OverflowError, ValueError):
        if half := len(names) // 2:
            return _variables(read, names[:half], labels) + _variables(read, names[half:], labels)
        frame = read(names, False)
        caution = f"{quoted(names[0])} has an impossible date, so it is read as the stored numbers."
    # Stata and SPSS have no missing text but the empty string.
    columns = ((name, c.mask(c == "") if c.dtype.kind == "O" else c) for name, c in frame.items())
    return [_Variable(name, values, labels.get(name), caution) for name, values in columns]


class StataFile(StatisticalFile):
    program = "Stata"

    def _load(self, contents: bytes) -> list[_Variable]:
        def read(names: list[str], dates: bool) -> Any:
            load = partial(pd.read_stata, convert_categoricals=False)
            return load(io.BytesIO(contents), columns=names, convert_dates=dates)

        # pandas 2 would drop the labels of these, or call them damaged.
        if pd.__version__.startswith("2.") and contents and 102 <= contents[0] <= 110:
            raise DataError(
                "A file of Stata 7 or earlier needs pandas 3. Upgrade pandas, or save the file "
                "in a later format."
            )
        with pd.read_stata(io.BytesIO(contents), iterator=True) as reader:
            names, sets = list(reader.variable_labels()), reader.value_labels()
        labels = map(sets.get, _label_sets(contents, len(names)))
        return _variables(read, names, dict(zip(names, labels, strict=True)))


def _label_sets(contents: bytes, k: int) -> list[str]:
    """The name of each of the `k` columns' set of labels, which pandas does not tell."""
    version = int(contents[28:31]) if contents.startswith(b"<") else contents[0]
    width = 129 if version > 117 else 33 if version > 108 else 9
    if version > 116:
        start = contents.index(mark := b"</formats><value_label_names>") + len(mark)
    else:  # after the header come each column's type, name, place in the sorting, and format
        header = {102: 40, 103: 42, 104: 42, 105: 60}.get(version, 109)
        start = header + 2 + k * (3 + width + (49 if version > 113 else 12 if version > 104 else 7))
    names = (contents[at : at + width] for at in range(start, start + k * width, width))
    encoding = "utf-8" if version > 117 else "latin-1"
    return [name.partition(b"\0")[0].decode(encoding, "replace") for name in names]


class SpssFile(StatisticalFile):
    program = "SPSS"

    def _load(self, contents: bytes) -> list[_Variable]:
        def read(some: list[str], dates: bool) -> Any:
            return load(io.BytesIO(contents), usecols=some, disable_datetime_conversion=not dates)[
                0
            ]

        load = partial(require("pyreadstat", "formats").read_sav, encoding=self.options.encoding)
        about = load(io.BytesIO(contents), metadataonly=True)[1]
        return _variables(read, about.column_names, about.variable_value_labels)


class RdsFile(StatisticalFile):
    program = "R"

    def _load(self, contents: bytes) -> list[_Variable]:
        rdata = require("rdata", "formats")
        encoding = self.options.encoding or "utf-8"
        plain = partial(rdata.conversion.convert, constructor_dict={}, default_encoding=encoding)
        with warnings.catch_warnings(action="ignore"):  # of classes, which `_r_variable` heeds
            frame = rdata.parser.parse_data(contents, extension=".rds").object
            about = {name: plain(part) for name, part in _attributes(frame, plain).items()}
            if "data.frame" not in about.get("class", ()):
                raise DataError(f"{self.title} does not hold a data frame.")
            rows = about["row.names"]
            unnamed = np.ma.is_masked(rows)  # then they are NA and the count
            n_rows = abs(int(rows[1])) if unnamed else len(rows)
            variables = [
                _r_variable(str(name), part, n_rows, plain)
                for name, part in zip(about["names"], frame.value, strict=True)
            ]
        return variables + [_Variable(ROW_NAMES, np.asarray(rows))] * (not unnamed)


def _attributes(part: Any, plain: Any) -> dict[str, Any]:
    """An R object's attributes, not yet converted."""
    found, pair = {}, part.attributes
    while pair is not None and pair.tag is not None:
        found[plain(pair.tag)], pair = pair.value
    return found


def _r_variable(name: str, part: Any, n_rows: int, plain: Any) -> _Variable:
    def vector(part: Any) -> Any:
        return plain(part) if part.info.type.name == "STR" else part.value

    if part.info.type.name not in ("LGL", "INT", "REAL", "STR") or len(part.value) != n_rows:
        return _Variable(name, None)
    values, about, labels = vector(part), _attributes(part, plain), None
    classes = vector(about["class"]) if "class" in about else ()
    if "factor" in classes:
        levels = ["NA" if level is None else level for level in vector(about["levels"])]
        codes = np.ma.filled(values, 0) - 1
        values = pd.Categorical.from_codes(codes, pd.Index(levels), ordered="ordered" in classes)
        if stated := about.get("contrasts"):
            return _Variable(name, values, contrasts=(len(levels), _contrasts(stated, plain)))
    elif "integer64" in classes:  # their bits, in a double
        values = np.ma.masked_equal(values.view(np.int64), -(2**63))
    elif "Date" in classes or "POSIXct" in classes:
        seconds = np.ma.filled(values.astype(float), np.nan) * (86_400 if "Date" in classes else 1)
        micros = np.ma.masked_invalid(np.round(seconds * 1e6)).astype(np.int64)
        zone = str(vector(about["tzone"])[0]) if "tzone" in about else ""
        values = pa.array(micros, pa.timestamp("us", None if "Date" in classes else zone or "UTC"))
    elif "haven_labelled" in classes or "labelled" in classes:
        if "labels" in about:
            words = vector(_attributes(about["labels"], plain)["names"])
            labels = dict(zip(vector(about["labels"]).tolist(), words.tolist(), strict=True))
        if "na_values" in about:
            values = np.ma.masked_where(np.isin(values, vector(about["na_values"])), values)
        if "na_range" in about:
            values = np.ma.masked_inside(values, *vector(about["na_range"]))
    return _Variable(name, values, labels)


def _contrasts(part: Any, plain: Any) -> Any:
    """R keeps a factor's contrasts as a function's name or a matrix, whose columns may be named."""
    if part.info.type.name == "STR":
        return str(plain(part)[0])
    about = {name: plain(value) for name, value in _attributes(part, plain).items()}
    matrix = np.reshape(part.value, about["dim"], order="F")
    return pd.DataFrame(matrix, columns=about.get("dimnames", [None])[-1])
