"""R's `update` on formulas: a `.` stands for what was on that side before."""

from __future__ import annotations

from dataclasses import replace

from lineal.formula.parser import parse_formula
from lineal.formula.terms import Terms, expand
from lineal.formula.tree import Name, Node, spell_formula


def update_terms(old: Terms, change: str) -> Terms:
    """The terms of `change`, such as `. ~ . + x`, simplified as R would write them.

    Effects and instruments stay as they were, unless `change` has some.
    """
    as_in_aer = old.formula.as_in_aer
    before, after = parse_formula(old.text, as_in_aer), parse_formula(change, as_in_aer)
    left = before.left.text if before.left else ""
    if after.left is not None:
        whole = isinstance(after.left, Name | type(None)) or isinstance(before.left, Name)
        left = _fill_dots(after.left, left if whole or _is_argument(after.left) else f"({left})")
    parts = (
        _updated(getattr(before, part), getattr(after, part))
        for part in ("right", "effects", "endogenous", "instruments")
    )
    new = expand(parse_formula(spell_formula(left, *parts), as_in_aer))
    return replace(expand(parse_formula(new.spell(new.labels), as_in_aer)), cautions=new.cautions)


def _updated(old: Node | None, change: Node | None) -> str:
    if change is None:
        return old.text if old else ""
    return _fill_dots(change, f"({old.text if old else 0})")


def _is_argument(side: Node) -> bool:
    """Whether every `.` is a whole argument of a call, and so needs no parentheses."""
    source = side.span.source
    return all(
        source[: dot.span.start].rstrip()[-1:] in ("(", ",")
        and source[dot.span.end :].lstrip()[:1] in (")", ",")
        for dot in side.names
        if dot.name == "."
    )


def _fill_dots(side: Node, filling: str) -> str:
    source, position, end = side.span
    pieces = []
    for dot in side.names:
        if dot.name == ".":
            pieces += [source[position : dot.span.start], filling]
            position = dot.span.end
    return "".join(pieces) + source[position:end]
