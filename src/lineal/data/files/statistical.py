"""Files of Stata, SPSS and R, which their libraries read whole and typed."""

from __future__ import annotations

import io
import warnings
from abc import abstractmethod
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lineal.data.columns import label_text
from lineal.data.files.base import ROW_NAMES, TypedFile
from lineal.data.files.options import ReadOptions
from lineal.data.files.storage import Storage
from lineal.errors import DataError, quoted, require

_PIECE_ROWS = 65_536


class StatisticalFile(TypedFile):
    program: str

    @staticmethod
    @abstractmethod
    def load(file: IO[bytes], encoding: str | None) -> Any:
        """What the file holds."""

    def __init__(self, storage: Storage, options: ReadOptions) -> None:
        super().__init__(storage, options)
        with storage.unpacked() as file, storage.explaining(f"a file of {self.program}"):
            frame = self.load(io.BytesIO(file.read()), options.encoding)
        if not isinstance(frame, pd.DataFrame):
            raise DataError(f"{self.title} does not hold a data frame.")
        names = [str(name) for name in frame.columns]
        self._columns = [frame.iloc[:, j] for j in range(len(names))]
        if not isinstance(frame.index, pd.RangeIndex):
            names.append(ROW_NAMES)
            self._columns.append(frame.index.to_series())
        self._name_columns(names)
        self.n_rows: int = len(frame)

    def pieces(self) -> Iterator[range]:
        rows = range(self.n_rows)
        return (rows[at : at + _PIECE_ROWS] for at in range(0, max(1, len(rows)), _PIECE_ROWS))

    def _read(self, piece: range, places: list[int]) -> Any:
        arrays = []
        for place in places:
            try:
                arrays.append(pa.array(self._columns[place].iloc[piece.start : piece.stop]))
            except pa.ArrowException:
                name = self._name_at[place]
                raise DataError(f"{quoted(name)} does not hold single values.", name) from None
        return self._table(places, arrays, [{}] * len(places), len(piece))


def _with_labels(values: pd.Series[Any], labels: dict[Any, str]) -> pd.Series[Any]:
    """A factor, in the order of its codes, if every value has a label.

    If only some have, as when 99 is "refused" among ages, it would be wrong as plain numbers too.
    So it becomes text of numbers and words, which a fit reports.
    """
    codes = sorted(values.dropna().unique())
    if not any(code in labels for code in codes):
        return values
    names = {code: labels.get(code, label_text(code)) for code in codes}
    if all(code in labels for code in codes):
        levels = list(dict.fromkeys(names.values()))
        return values.map(names).astype(pd.CategoricalDtype(levels))
    inside = [code in labels for code in codes[1:-1]]
    is_scale = codes[0] in labels and codes[-1] in labels and not any(inside) and len(codes) <= 11
    return values if is_scale else values.map(names).astype("str")


def _blanks_missing(frame: pd.DataFrame) -> pd.DataFrame:
    """Stata and SPSS have no missing text but the empty string."""
    for name in frame.select_dtypes(["str", "object"]):
        frame[name] = frame[name].mask(frame[name] == "")
    return frame


class StataFile(StatisticalFile):
    program = "Stata"

    @staticmethod
    def load(file: IO[bytes], encoding: str | None) -> pd.DataFrame:
        reader: Any = pd.read_stata(file, iterator=True, convert_categoricals=False)
        with reader:
            frame, labels = reader.read(), reader.value_labels()
            label_sets = reader._lbllist  # pandas has no public way to match labels to columns
        for name, label_set in zip(list(frame), label_sets, strict=True):
            if label_set in labels:
                frame[name] = _with_labels(frame[name], labels[label_set])
        return _blanks_missing(frame)


class SpssFile(StatisticalFile):
    program = "SPSS"

    @staticmethod
    def load(file: IO[bytes], encoding: str | None) -> pd.DataFrame:
        frame, about = require("pyreadstat", "formats").read_sav(file, encoding=encoding)
        for name, labels in about.variable_value_labels.items():
            frame[name] = _with_labels(frame[name], labels)
        return _blanks_missing(frame)


class RdsFile(StatisticalFile):
    program = "R"

    @staticmethod
    def load(file: IO[bytes], encoding: str | None) -> Any:
        rdata = require("rdata", "formats")

        def moments(scale: float, zoned: bool) -> Any:
            def convert(values: Any, attributes: Any) -> Any:
                seconds = np.ma.filled(np.ma.asarray(values).astype(float), np.nan) * scale
                times = pd.to_datetime(np.round(seconds * 1e6), unit="us", utc=zoned)
                zone = str(attributes.get("tzone", [""])[0])
                return times.tz_convert(zone).array if zoned and zone else times.array

            return convert

        classes = {**rdata.conversion.DEFAULT_CLASS_MAP}
        classes |= {"Date": moments(86_400, False), "POSIXct": moments(1, True)}
        with warnings.catch_warnings(
            action="ignore"
        ):  # of classes, such as tibble, that add nothing
            parsed = rdata.parser.parse_data(file.read(), extension=".rds")
            return rdata.conversion.convert(parsed, classes, default_encoding=encoding or "utf-8")
