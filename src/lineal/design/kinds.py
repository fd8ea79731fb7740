"""Making sure that new rows hold what the training rows held, column by column."""

from __future__ import annotations

from collections.abc import Mapping

from lineal.data.columns import Column, Factor, Time, is_missing
from lineal.data.source import Source
from lineal.design.evaluate import Scope
from lineal.errors import DataError, quoted
from lineal.spelling import name_text

_WORDS = {
    "numbers": "numbers",
    "text": "text",
    "categories": "categories",
    "logical": "TRUE and FALSE",
    "naive": "dates or times without a zone",
    "zoned": "times with a zone",
    "span": "durations",
}
_TIMES = ("naive", "zoned", "span")


def kind_of(column: Column) -> str:
    if isinstance(column, Factor):
        return {"logical": "logical", "declared": "categories"}.get(column.kind, "text")
    return column.kind if isinstance(column, Time) else "numbers"


def conform(source: Source, columns: Mapping[str, str], scope: Scope, strict: bool) -> Source:
    """The source, read as the fit's was; `columns` gives its column for each name in the formula.

    A time for a number, or the reverse, would give an answer in the wrong units, and is refused.
    Other mismatches show as unknown levels or as text among numbers, and are refused if `strict`.
    """
    wanted = {name: scope.kinds[name] for name in columns if name in scope.kinds}
    sample = source.sample(list(columns.values())).columns
    if retyped := [
        columns[name]
        for name, kind in wanted.items()
        if kind == "text" and kind_of(sample[columns[name]]) not in ("text", "categories")
    ]:
        source = source.keeping_text(retyped)  # a few rows of "1.10" or "T" do not look like text
        sample = source.sample(list(columns.values())).columns
    for name, old in wanted.items():
        column = sample[columns[name]]
        new = kind_of(column)
        if new == old or {old, new} == {"text", "categories"} or is_missing(column).all():
            continue
        if {old, new} == {"naive", "zoned"} and _are_dates(column, name, scope):
            continue
        if strict or old in _TIMES or new in _TIMES:
            raise DataError(
                f"{quoted(name)} held {_WORDS[old]} in the fit, but holds {_WORDS[new]} here. "
                f"Convert it{', as with `pandas.to_datetime`' * (old in _TIMES[:2])}.",
                name,
            )
    for name, old in wanted.items():
        column = sample[columns[name]]
        in_days = scope.state.get(name_text(name), {}).get("in_days")
        if old == "zoned" == kind_of(column) and in_days and not _are_dates(column, name, scope):
            raise DataError(
                f"{quoted(name)} held dates in the fit: midnights in their own zone. These are "
                "not midnights in theirs. Convert them to the fit's zone, or to plain dates.",
                name,
            )
    return source


def _are_dates(column: Column, name: str, scope: Scope) -> bool:
    """Whether the fit counted this column in days, and these are whole days too."""
    assert isinstance(column, Time)
    in_days = scope.state.get(name_text(name), {}).get("in_days")
    return bool(in_days) and not column.has_time_of_day()
