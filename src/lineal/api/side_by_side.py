"""`lineal.compare`: the table of several fits that a paper prints."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lineal.api.base import FitBase
from lineal.errors import LinealError, check_choice, check_level, quoted, suggestion
from lineal.estimators.glm.model import GlmModel
from lineal.estimators.panel.model import PanelModel
from lineal.inference.estimates import Findings, findings
from lineal.inference.glm.ratios import ratio_name
from lineal.inference.linear.goodness import linear_findings
from lineal.inference.panel.findings import PanelFindings
from lineal.present.numbers import checked_digits
from lineal.present.paper_cells import BELOW, Style
from lineal.present.paper_columns import Column, Entry, TermKey, fit_column
from lineal.present.side_by_side import Comparison, Row
from lineal.present.summary import Coefficients
from lineal.present.text import Word

_STARS = (0.05, 0.01, 0.001)  # R's, but for its dot
_MOST_STARS = 4


def compare(
    *fits: Any,
    names: Sequence[str] | None = None,
    vcov: Any = None,
    cluster: Any = None,
    lag: int | None = None,
    below: str = "se",
    level: float = 0.95,
    digits: int = 3,
    stars: bool | Sequence[float] = True,
    keep: Iterable[str] | None = None,
    drop: Iterable[str] = (),
    rename: Mapping[str, str] | None = None,
    rows: Mapping[str, Sequence[Any]] | None = None,
    exponentiate: bool | Sequence[bool] = False,
) -> Comparison:
    """Fits side by side: a column for each, and two rows for each coefficient.

    The result prints as text, and has `to_markdown()`, `to_html()`, `to_latex()` and `to_frame()`.

    Args:
        fits: Fits of any kind, summaries, or results of `avg_slopes` and its kin. The last two
            bring their own standard errors.
        names: The columns' headings; by default (1), (2) and so on.
        vcov: The fits' standard errors, as in `Fit.summary`; or a list with a choice for each.
        cluster: The column or columns by which all the fits' standard errors are clustered.
        lag: The longest lag, for the fits whose `vcov` is `"NW"`.
        below: What stands under each estimate: `"se"`, `"t"`, `"p"`, or `"ci"` at `level`.
        digits: Decimals. A number too small for them gets two significant digits.
        stars: Whether to mark p < 0.05, 0.01 and 0.001; or other thresholds.
        keep: The coefficients or terms to show, in this order.
        drop: Coefficients or terms to leave out. Such a term gets a row of Yes and No.
        rename: Other labels for coefficients, terms, fixed effects and responses.
        rows: Further rows: for each label, a value for each column.
        exponentiate: Whether to show exp(b) for the fits in which it is a ratio, such as a logit's
            odds ratio; or a list with a choice for each.

    >>> curved = lineal.lm("hardness ~ dens + I(dens^2)", janka)
    >>> lineal.compare(fit, curved, digits=2, keep=["dens"], stars=False).to_frame()[1:3]
             (1)      (2)
    dens   57.51     9.43
          (2.28)  (14.94)
    """
    check_choice("below", below, BELOW)
    check_level(level)
    style = Style(below, level, checked_digits(digits), _thresholds(stars))
    given = fits[0] if len(fits) == 1 and isinstance(fits[0], list | tuple) else fits
    columns = _columns(given, vcov, cluster, lag, style, exponentiate)
    headings = [f"({j + 1})" for j in range(len(columns))] if names is None else names
    table = _Table(columns, keep, list(drop), rename or {})
    head = [
        [Word(text) for text in ["", *row]]
        for row in (_one_each("`names`", headings, given), table.responses())
    ]
    own = [
        [Word(name), *map(style.own_cell, _one_each(f"The row {quoted(name)}", values, given))]
        for name, values in (rows or {}).items()
    ]
    measures = [*table.presence(), *own, *style.measure_rows(columns)]
    notes = style.notes(columns, exponentiate is True or any(exponentiate or ()))
    return Comparison(head, table.estimates(style), measures, notes)


def _thresholds(stars: bool | Sequence[float]) -> Sequence[float]:
    limits = _STARS * stars if isinstance(stars, bool) else sorted(set(stars), reverse=True)
    if len(limits) > _MOST_STARS or not all(0 < limit < 1 for limit in limits):
        raise LinealError(
            f"`stars` takes up to {_MOST_STARS} p-values between 0 and 1, as in [0.1, 0.05, 0.01]."
        )
    return limits


def _one_each(what: str, values: Sequence[Any], fits: Sequence[Any]) -> Sequence[Any]:
    if len(values) != len(fits):
        raise LinealError(f"{what} needs one for each fit: {len(fits)}, not {len(values)}.")
    return values


def _columns(
    fits: Sequence[Any],
    vcov: Any,
    cluster: Any,
    lag: int | None,
    style: Style,
    exponentiate: bool | Sequence[bool],
) -> list[Column]:
    from lineal.present.effects import AverageEffects

    if not fits or not all(isinstance(x, FitBase | Coefficients | AverageEffects) for x in fits):
        raise LinealError(
            "`compare` takes fits or their summaries, or whole tables from `avg_slopes` and its "
            "kin: `lineal.compare(fit1, fit2)`."
        )
    choices = vcov if isinstance(vcov, list | tuple) else [vcov] * len(fits)
    lagged = [isinstance(choice, str) and choice == "NW" for choice in choices]
    found = [
        _findings(fit, choice, cluster, lag if is_lagged or not any(lagged) else None)
        for fit, choice, is_lagged in zip(
            fits, _one_each("A list for `vcov`", choices, fits), lagged, strict=True
        )
    ]
    columns = [
        fit._column(style.level, style.below) if each is None else fit_column(each, style.level)
        for fit, each in zip(fits, found, strict=True)
    ]
    ratios = [None if each is None else ratio_name(each.model) for each in found]
    if isinstance(exponentiate, bool):
        exponentiate = [exponentiate and (bool(ratio) or not any(ratios)) for ratio in ratios]
    for j in np.flatnonzero(_one_each("A list for `exponentiate`", exponentiate, fits)):
        if (ratio := ratios[j]) is None:
            raise LinealError(
                f"In column {j + 1}, exp(b) is no ratio. `exponentiate` is for the coefficients of "
                "a fit with the link logit, cloglog or log, or with a response such as `log(y)`."
            )
        columns[j] = _as_ratios(columns[j], ratio)
    return columns


def _findings(fit: Any, *errors: Any) -> Findings | None:
    """None for a table of effects."""
    if not isinstance(fit, FitBase):
        if any(choice is not None for choice in errors):
            raise LinealError(
                "A summary has its standard errors already, as has a table of effects. Pass "
                "`vcov`, `cluster` and `lag` to the method that makes it, or pass the fit itself."
            )
        found = fit._found if isinstance(fit, Coefficients) else None
    elif isinstance(model := fit._model, PanelModel):
        found = PanelFindings(model, *errors)
    else:
        found = (findings if isinstance(model, GlmModel) else linear_findings)(model, *errors)[0]
    if found is not None:
        found.model.require_one_response("`compare`")
    return found


@np.errstate(all="ignore")
def _as_ratios(column: Column, ratio: str) -> Column:
    values = column.values.copy()
    values[[0, 4, 5]] = np.exp(values[[0, 4, 5]])
    values[1] *= values[0]
    plural = Word(ratio.replace("ratio", "ratios"))
    return replace(column, values=values, measures={**column.measures, "Estimates": plural})


class _Table:
    """Which estimates share a row, which rows are shown, and what each is called."""

    def __init__(
        self,
        columns: list[Column],
        keep: Iterable[str] | None,
        drop: list[str],
        rename: Mapping[str, str],
    ) -> None:
        self.columns, self.rename = columns, rename
        same = {e.difference: e.key for c in columns for e in c.entries if e.difference}
        self.places = [
            {same.get(e.key, e.key): j for j, e in enumerate(c.entries)} for c in columns
        ]
        #: For each row and each term, the names that the columns have for it.
        self.spellings: dict[Hashable, list[str]] = {}
        self.terms: dict[TermKey, list[str]] = {}
        #: The rows that each of those names stands for, and the rows of each term.
        members: dict[Hashable, list[Hashable]] = {}
        entries = [
            (key, column.entries[j], column.about.key_of(column.entries[j].term))
            for column, places in zip(columns, self.places, strict=True)
            for key, j in places.items()
        ]
        meanings = Counter(name for name, _ in {(entry.name, key) for key, entry, _ in entries})
        for key, entry, term in entries:
            name = _unambiguous(entry, meanings)
            self.spellings.setdefault(key, []).append(name)
            for each in (name, entry.term, term):
                members.setdefault(each, []).append(key)
        self.absorbed = {key: name for c in columns for name, key in c.about.absorbed.items()}
        for column in columns:
            for name, term in (*column.about.terms.items(), *column.about.absorbed.items()):
                self.terms.setdefault(term, []).append(name)
                members[name] = [*members.get(name, ()), *members.get(term, ())]
        known = [name for name in members if isinstance(name, str)]
        responses = [name for c in columns for name in (c.about.response, c.about.outcome)]
        _check_known("rename", rename, [*known, *responses, *map(_fixed, self.absorbed.values())])
        _check_known("drop", drop, known)
        hidden = {key for name in drop for key in members[name]}
        if keep is None:  # dummies for what another fit absorbs are told by the same Yes
            hidden.update(key for term in self.absorbed for key in members.get(term, ()))
        else:
            _check_known("keep", keep := list(keep), known)
        shown = self.spellings if keep is None else (k for name in keep for k in members[name])
        self.shown = [key for key in dict.fromkeys(shown) if key not in hidden]
        self.dropped = {t: name for name in drop for t in self.terms if name in self.terms[t]}

    def _label(self, names: Sequence[str]) -> Word:
        """What the user calls any of these; or else the first."""
        return Word(next((self.rename[name] for name in names if name in self.rename), names[0]))

    def responses(self) -> list[Word]:
        return [self._label([c.about.outcome, c.about.response]) for c in self.columns]

    def estimates(self, style: Style) -> list[Row]:
        rows: list[Row] = []
        for key in self.shown:
            cells = [
                style.cells(column, places[key]) if key in places else ("", "")
                for column, places in zip(self.columns, self.places, strict=True)
            ]
            rows += zip((self._label(self.spellings[key]), Word()), *cells, strict=True)
        return rows

    def presence(self) -> list[Row]:
        """A row of Yes and No for each term that was dropped, and each fixed effect."""
        held = [{*c.about.terms.values(), *c.about.absorbed.values()} for c in self.columns]
        names = self.dropped | {term: _fixed(name) for term, name in self.absorbed.items()}
        return [
            [self._label([name, *self.terms[term]])]
            + [Word("Yes" if term in each else "No") for each in held]
            for term, name in names.items()
        ]


def _fixed(name: str) -> str:
    return f"{name} effects"


def _unambiguous(entry: Entry, meanings: Mapping[str, int]) -> str:
    """Level b of `g` is "gb (g)" if some other term also has a "gb"."""
    is_clear = meanings[entry.name] == 1 or entry.name == entry.term
    return entry.name if is_clear else f"{entry.name} ({entry.term})"


def _check_known(argument: str, names: Iterable[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            raise LinealError(
                f"`{argument}` names {quoted(name)}, which no fit has. {suggestion(name, known)}"
            )
