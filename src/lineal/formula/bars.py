"""What may follow the bars of a formula: fixed effects and instruments.

y ~ w | firm + industry^year | x ~ z      as in fixest; either part may be left out
y ~ x + w | z + w                         as in AER, for `ivreg`: all instruments, `w` too
"""

from __future__ import annotations

from lineal.errors import FormulaError, Span, quoted
from lineal.formula.tree import Chain, Effect, Formula, Group, Literal, Name, Node

SPELLINGS = 'To instrument `x` by `z`, write `lm("y ~ w | x ~ z")` or `ivreg("y ~ x + w | z + w")`.'
ONLY_SOME_TAKE_BARS = "Only `lm`, `glm` and `ivreg` take fixed effects or instruments after a bar."


def split_at_bars(
    span: Span, left: Node | None, right: Node, instruments: Node | None, as_in_aer: bool
) -> Formula:
    """The formula whose right side is `right`, followed by `~ instruments` if there are any."""
    parts = [right]
    if isinstance(right, Chain) and right.rest[0][0] == "|":
        parts = list(right.children)
    if instruments is None and as_in_aer:
        if len(parts) > 2:
            raise FormulaError(
                "Here `ivreg` takes one bar. For fixed effects as well, write "
                "`y ~ w | firm | x ~ z`.",
                parts[2].span,
            )
        return Formula(span, left, parts[0], instruments=parts[1] if len(parts) > 1 else None)
    if instruments is not None and len(parts) == 1:
        raise FormulaError(f"A second `~` needs a bar before it. {SPELLINGS}", instruments.span)
    if isinstance(instruments, Chain) and instruments.rest[0][0] == "|":
        raise FormulaError(
            "Instruments come last, as in `y ~ w | firm | x ~ z`.", instruments.rest[0][1].span
        )
    endogenous = None if instruments is None else parts.pop()
    if len(parts) > 2:
        raise FormulaError(
            f"Fixed effects follow one bar, as in `y ~ x | firm + year`. {SPELLINGS}", parts[2].span
        )
    effects = parts[1] if len(parts) > 1 else None
    return Formula(span, left, parts[0], effects, endogenous, instruments)


def effects_in(node: Node | None) -> tuple[Effect, ...]:
    """The effects that a sum names. `a^b` is one effect, with a level for each pair."""
    match node:
        case None | Literal(value=0 | 1):
            return ()
        case Group():
            return effects_in(node.inner)
        case Chain(rest=(("+" | "-", _), *_)):
            found: dict[frozenset[str], Effect] = {}
            for operator, operand in (("+", node.first), *node.rest):
                for effect in effects_in(operand):
                    key = frozenset(part.text for part in effect.parts)
                    found.setdefault(key, effect)
                    if operator == "-":
                        del found[key]
            return tuple(found.values())
    return (Effect(node.span, _combined(node)),)


def _combined(node: Node) -> tuple[Node, ...]:
    match node:
        case Chain(rest=(("^" | ":", _), *_)):
            return tuple(part for child in node.children for part in _combined(child))
        case Chain(rest=(("*" | "/" | "+" | "-" | "%in%", _), *_)) | Literal() | Name(name="."):
            raise FormulaError(
                f"{quoted(node.text)} is not a fixed effect. Name columns, as in `| firm + year`, "
                "or write `industry^year` for a level for each pair.",
                node.span,
            )
        case Group():
            return _combined(node.inner)
    return (node,)
