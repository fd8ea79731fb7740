"""`lineal.compare`: the table of several fits that a paper prints."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from lineal.api.base import FitBase
from lineal.errors import LinealError, check_choice, quoted, suggestion
from lineal.inference.estimates import Findings, findings
from lineal.present.numbers import checked_digits
from lineal.present.paper_cells import BELOW, coefficient_cells, footnote, measure_rows
from lineal.present.side_by_side import Comparison, word
from lineal.present.summary import Summary


def compare(
    *fits: Any,
    names: Sequence[str] | None = None,
    vcov: Any = None,
    cluster: Any = None,
    below: str = "se",
    level: float = 0.95,
    digits: int = 3,
    stars: bool = True,
    keep: Iterable[str] | None = None,
    drop: Iterable[str] = (),
    rename: Mapping[str, str] | None = None,
) -> Comparison:
    """Fits side by side: a column for each, and two rows for each coefficient.

    The result prints as text, and has `to_markdown()`, `to_html()`, `to_latex()` and `to_frame()`.

    Args:
        fits: Fits, or summaries. A summary brings its own standard errors.
        names: The columns' headings; by default (1), (2) and so on.
        vcov: The fits' standard errors, as in `Fit.summary`; or a list with a choice for each.
        cluster: The column or columns by which all the fits' standard errors are clustered.
        below: What stands under each estimate: `"se"`, `"t"`, `"p"`, or `"ci"` at `level`.
        digits: Decimals. A number too small for them gets two significant digits.
        stars: Whether to mark p < 0.05, 0.01 and 0.001.
        keep: The coefficients or terms to show, in this order.
        drop: Coefficients or terms to leave out. Such a term gets a row of Yes and No.
        rename: Other labels for coefficients, terms and responses.

    >>> curved = lineal.lm("hardness ~ dens + I(dens^2)", janka)
    >>> lineal.compare(fit, curved, digits=2, keep=["dens"], stars=False).to_frame()[1:3]
             (1)      (2)
    dens   57.51     9.43
          (2.28)  (14.94)
    """
    check_choice("below", below, BELOW)
    digits = checked_digits(digits)
    columns = _columns(fits, vcov, cluster)
    headings = [f"({j + 1})" for j in range(len(columns))] if names is None else _texts(names)
    if len(headings) != len(columns):
        raise LinealError(f"`names` needs one for each fit: {len(columns)}, not {len(headings)}.")
    own = _row_names(columns)
    every = list(dict.fromkeys(name for each in own for name in each))
    members = {name: [name] for name in every} | _by_term(columns, own)
    responses = [found.model.design.response_names[0] for found in columns]
    label = _renamer(rename or {}, [*members, *responses])
    shown = _expand("keep", keep, members) if keep is not None else every
    drop = _texts(drop)
    hidden = set(_expand("drop", drop, members))
    cells = [
        coefficient_cells(found, each, shown, below, level, digits, stars)
        for found, each in zip(columns, own, strict=True)
    ]
    terms = [
        [word("" if line else label(name)), *(column[name][line] for column in cells)]
        for name in shown
        if name not in hidden
        for line in (0, 1)
    ]
    present = [
        [word(label(term)), *(word("Yes" if _has(f, term) else "No") for f in columns)]
        for term in drop
        if any(_has(found, term) for found in columns)
    ]
    head = [[word(text) for text in ["", *row]] for row in (headings, map(label, responses))]
    note = footnote(below, level, stars)
    return Comparison(head, terms, [*present, *measure_rows(columns, digits)], note)


def _columns(fits: Sequence[Any], vcov: Any, cluster: Any) -> list[Findings]:
    if len(fits) == 1 and isinstance(fits[0], list | tuple):
        fits = fits[0]
    if not fits or not all(isinstance(fit, FitBase | Summary) for fit in fits):
        raise LinealError("`compare` takes fits or their summaries: `lineal.compare(fit1, fit2)`.")
    choices = vcov if isinstance(vcov, list | tuple) else [vcov] * len(fits)
    if len(choices) != len(fits):
        raise LinealError(
            f"A list for `vcov` needs one for each fit: {len(fits)}, not {len(choices)}."
        )
    columns = []
    for fit, choice in zip(fits, choices, strict=True):
        if isinstance(fit, FitBase):
            columns.append(findings(fit._model, choice, cluster)[0])
        elif choice is None and cluster is None:
            columns.append(fit._found)
        else:
            raise LinealError(
                "A summary has its standard errors already. Pass `vcov` or `cluster` to "
                "`summary`, or pass the fit itself."
            )
        columns[-1].model.require_one_response("`compare`")
    return columns


def _texts(given: Iterable[str]) -> list[str]:
    return [str(item) for item in ([given] if isinstance(given, str) else given)]


def _row_names(columns: list[Findings]) -> list[list[str]]:
    """Each fit's coefficients. Level b of `g` is "gb (g)" if some other term also has a "gb"."""
    pairs = [_names_and_terms(found) for found in columns]
    terms = Counter(name for name, _ in set().union(*pairs))
    return [
        [name if terms[name] == 1 or name == term else f"{name} ({term})" for name, term in each]
        for each in pairs
    ]


def _names_and_terms(found: Findings) -> list[tuple[str, str]]:
    design = found.model.design
    spans = zip(design.terms.labels, design.spans, strict=True)
    terms = {j: term for term, span in spans for j in span}
    return [(name, terms.get(j, name)) for j, name in enumerate(design.names)]


def _by_term(columns: list[Findings], own: list[list[str]]) -> dict[str, list[str]]:
    """The coefficients that each term's name stands for."""
    by_term: dict[str, list[str]] = {}
    for found, names in zip(columns, own, strict=True):
        design = found.model.design
        for term, span in zip(design.terms.labels, design.spans, strict=True):
            by_term.setdefault(term, []).extend(names[span.start : span.stop])
    return by_term


def _check_known(argument: str, names: Iterable[str], known: Iterable[str]) -> None:
    for name in names:
        if name not in known:
            raise LinealError(
                f"`{argument}` names {quoted(name)}, which no fit has. {suggestion(name, known)}"
            )


def _expand(argument: str, names: Iterable[str], members: dict[str, list[str]]) -> list[str]:
    names = _texts(names)
    _check_known(argument, names, members)
    return list(dict.fromkeys(member for name in names for member in members[name]))


def _renamer(rename: Mapping[str, str], known: list[str]) -> Callable[[str], str]:
    _check_known("rename", rename, known)
    return lambda name: str(rename.get(name, name))


def _has(found: Findings, term: str) -> bool:
    return term in found.model.design.terms.labels
