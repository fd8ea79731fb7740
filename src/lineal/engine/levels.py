"""From the labels that a pass has met to the model's design, with the checks on factors."""

from __future__ import annotations

import math
import operator
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lineal.arrays import Array
from lineal.data.columns import Factor
from lineal.design.design import ABSORB_FROM, Design, code_factor, contrast_choices, make_design
from lineal.design.frame import Frame
from lineal.design.functions.factors import MAX_LEVELS
from lineal.design.functions.indicators import REFERENCE, is_indicator
from lineal.design.layout import MAX_COLUMNS, Layout
from lineal.design.levels import as_declared, in_order, join_labels, read_number
from lineal.engine.rows import Rows
from lineal.engine.screening import Tally, check_tally, screen
from lineal.errors import DataError, listed, printable, quoted, warn
from lineal.formula.tree import Name

Labels = dict[int, tuple[str, ...]]

#: With a large factor, the model's columns, times those outside that factor, may not exceed this.
MAX_CELLS = 50_000_000
_ID_LEVELS, _ID_SHARE = 1000, 0.9


def bar_advice(factors: Sequence[str]) -> str:
    names = (re.sub(r"^(?:as\.factor|factor|C)\(([^,]*)\)$", r"\1", name) for name in factors)
    formula = quoted(f"y ~ x | {' + '.join(names)}")
    return f"Groups to control for need no columns if they follow a bar: {formula}."


def too_wide(layout: Layout, counts: Mapping[int, int], rows: int | None) -> DataError | None:
    """The error, if factors with at least `counts` levels in `rows` rows are past a limit."""
    if max(counts.values(), default=0) < 2:
        return None
    for v, count in counts.items():
        name = layout.terms.variables[v].text
        if count > MAX_LEVELS or (rows and count > max(_ID_LEVELS, _ID_SHARE * rows)):
            extent = f"in {rows:,} rows" if rows else f"where the limit is {MAX_LEVELS:,}"
            return DataError(
                f"{quoted(name)} has {count:,} levels {extent}, so it looks like an ID. "
                f"Leave it out or, if it holds numbers, convert it. {bar_advice([name])}",
                name,
            )
    widths = [
        len(term.covariates) * math.prod(max(1, counts[v] - 1) for v in term.factors)
        for term in layout.by_term
    ]
    lone = [
        t for t, term in enumerate(layout.by_term) if len(term.factors) == 1 and not term.numerics
    ]
    apart = max((widths[t] for t in lone if widths[t] >= ABSORB_FROM), default=0)
    others = sum(widths) - apart
    cells = max(
        math.prod(counts[v] for v in key) * len(pairs) for key, pairs in layout.tables.items()
    )
    if others <= MAX_COLUMNS and max(cells, bool(apart) * sum(widths) * others) <= MAX_CELLS:
        return None
    label, width = max(zip(layout.terms.labels, widths, strict=True), key=lambda term: term[1])
    advice = "If a column there is an ID, leave it out."
    if large := [layout.terms.labels[t] for t in lone if widths[t] >= ABSORB_FROM]:
        advice = bar_advice(large)
    return DataError(
        f"The model would have at least {sum(widths):,} columns, {width:,} of them from "
        f"{quoted(label)}. The limit is {MAX_COLUMNS:,} beside one large factor, and "
        f"{MAX_CELLS:,} for all the columns times those outside that factor. {advice}",
        label,
    )


def settle_design(
    rows: Rows, layout: Layout, used: Labels, tally: Tally, contrasts: Mapping[str, Any] | None
) -> Design:
    """The design, given the labels that occur in the complete rows."""
    choices = contrast_choices(layout, contrasts)
    if error := too_wide(layout, {v: len(labels) for v, labels in used.items()}, tally.complete):
        raise error
    codings = {}
    for v, labels in used.items():
        node, sample = layout.terms.variables[v], rows.sample().factor(v)
        if sample.kind == "declared" and labels != sample.labels:
            labels = as_declared(labels, sample.labels)
        if sample.kind == "text" and isinstance(node, Name):
            _refuse_stray_words(rows, v, node, labels)
        levels = in_order(labels, sample.kind)
        if is_indicator(node) and (first := sample.labels[0]).endswith(REFERENCE):
            _require_reference(node.text, first, levels)
        if len(levels) < 2:
            raise _one_level(node.text, levels[0], tally)
        if sample.kind in ("text", "collated"):
            _warn_of_lookalikes(node.text, levels)
        if sample.contrasts and isinstance(node, Name) and choices.get(v) is None:
            if len(levels) == sample.contrasts[0]:
                choices[v] = sample.contrasts[1]
            else:  # as in R
                warn(f"{quoted(node.text)} lacks some levels, so its own contrasts are dropped.")
        codings[v] = code_factor(levels, sample.kind, sample.ordered, choices.get(v), node.text)
    return make_design(layout, codings)


def find_design(
    rows: Rows, layout: Layout, contrasts: Mapping[str, Any] | None, fail: bool
) -> tuple[Design, Tally]:
    """The design alone, by a pass that only looks for levels."""

    def look(frame: Frame) -> tuple[Labels, Tally]:
        frame, tally = screen(frame, rows.recipe, fail)
        return {v: frame.factor(v).without_unused().labels for v in layout.factors}, tally

    def merge(a: tuple[Labels, Tally], b: tuple[Labels, Tally]) -> tuple[Labels, Tally]:
        return {v: join_labels(a[0][v], b[0][v]) for v in a[0]}, a[1] + b[1]

    used, tally = rows.fold(look, merge)
    check_tally(tally)
    return settle_design(rows, layout, used, tally, contrasts), tally


def _require_reference(name: str, reference: str, levels: Sequence[str]) -> None:
    """Or else the next level would silently take its place."""
    if reference not in levels:
        raise DataError(
            f"{quoted(name)} is measured from {quoted(reference.removesuffix(REFERENCE))}, but "
            "`subset` or missing values leave no such row. Choose another `ref`.",
            name,
        )


def _one_level(name: str, level: str, tally: Tally) -> DataError:
    lost = {
        "missing values": tally.missing,
        "`subset`": tally.read - tally.complete - tally.missing,
    }
    causes = " and ".join(f"{count:,} for {cause}" for cause, count in lost.items() if count)
    since = f" once rows are dropped ({causes})" if causes else ""
    return DataError(
        f"{quoted(name)} has only one level, {quoted(level)}{since}. "
        "A factor needs two or more; leave it out of the formula.",
        name,
        value=level,
    )


def _refuse_stray_words(rows: Rows, v: int, node: Name, labels: tuple[str, ...]) -> None:
    """Text that is nearly all numbers is a number column with mistakes, not a factor."""
    words = []
    for label in labels:
        number = read_number(label)
        if number is None or math.isnan(number):
            words.append(label)
            if 2 * len(words) > len(labels):
                return
    if not words or len(labels) - len(words) < 2:
        return
    if 4 * len(words) > len(labels) or len(labels) - len(words) < 4:
        # Few distinct values, as in 0, 1 and "oops": the words are strays only if rare.
        def count(frame: Frame) -> Array:
            codes = frame.factor(v).codes_among(words)
            return np.array([np.count_nonzero(codes >= 0), len(codes)])

        wordy, total = rows.fold(count, operator.add)
        if 20 * (wordy - 1) > total or total < 8:
            return

    def first_word(frame: Frame) -> tuple[str, object, str] | None:
        factor = frame.factor(v)
        found = np.flatnonzero(factor.codes_among(words) >= 0)
        return (
            (*frame.locate(found[0]), factor.labels[factor.codes[found[0]]]) if len(found) else None
        )

    found = (place for place in rows.map(first_word) if place)
    where, row, word = next(found, None) or ("some row", None, words[0])
    from lineal.files.options import option  # the reader loads only when needed

    na = option("na", sorted(words) if len(words) <= 6 else word)
    raise DataError(
        f"{quoted(node.name)} holds numbers, but {where} has {quoted(word)}. Correct it, or mark "
        f"it as missing: for a file, pass {na} to `lineal.scan`. "
        f"If these are categories, write `factor({printable(node.text)})`.",
        node.name,
        row,
        word,
    )


def _warn_of_lookalikes(name: str, levels: tuple[str, ...]) -> None:
    seen: dict[str, str] = {}
    for level in levels:
        plain = unicodedata.normalize("NFKC", level).casefold().rstrip(".")
        twin = seen.setdefault(" ".join(plain.split()), level)
        if twin != level:
            warn(
                f"{quoted(name)} has levels that differ only in case or spacing, such as "
                f"{listed([twin, level])}. They are kept apart."
            )
            return


def block_too_wide(factors: Mapping[int, Factor], layout: Layout) -> bool:
    """Whether sums by all of a block's labels would be past a limit.

    The rule on IDs is not one: a block of a sorted panel may well hold each level once.
    """
    counts = {v: len(factor.labels) for v, factor in factors.items()}
    return math.prod(counts.values()) > _ID_LEVELS and too_wide(layout, counts, None) is not None


def within_limits(frame: Frame, layout: Layout, whole_table: bool) -> dict[int, Factor]:
    """A complete frame's factors with only the labels in use, unless even those are too many."""
    factors = {v: frame.factor(v).without_unused() for v in layout.factors}
    counts = {v: len(factor.labels) for v, factor in factors.items()}
    if error := too_wide(layout, counts, len(frame) if whole_table else None):
        raise error
    return factors
