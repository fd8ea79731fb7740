"""Which of a model's variables, terms or coefficients a figure shows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from lineal.design.design import Design
from lineal.errors import LinealError, quoted, suggestion

MOST_PANELS = 12


def chosen(
    known: Sequence[str], names: str | Sequence[str] | None, kind: str, most: int = MOST_PANELS
) -> tuple[list[int], int]:
    """The positions of `names`; or else of the first `most`, and how many that leaves out."""
    if names is None:
        return list(range(min(most, len(known)))), max(0, len(known) - most)
    wanted = _listed(names)
    if not 1 <= len(wanted) <= 4 * most:
        raise LinealError(f"`terms` must have from 1 to {4 * most} names, not {len(wanted):,}.")
    place = {name.replace(" ", ""): i for i, name in enumerate(known)}
    place |= {name: i for i, name in enumerate(known)}
    picked = []
    for name in wanted:
        spellings = [each for each in (name, name.replace(" ", ""), f"`{name}`") if each in place]
        if not spellings:
            message = f"{quoted(name)} is not a {kind} that this plot can show."
            raise LinealError(f"{message} {suggestion(name, known)}".strip())
        picked.append(place[spellings[0]])
    return picked, 0


def as_columns(design: Design, names: str | Sequence[str] | None) -> list[str] | None:
    """`names`, with each term among them, such as a factor, replaced by its columns."""
    if names is None:
        return None
    spans = zip(design.terms.labels, design.spans, strict=True)
    columns = {label: design.names[span.start : span.stop] for label, span in spans}
    return [column for name in _listed(names) for column in columns.get(name, [name])]


def _listed(names: object) -> list[str]:
    if isinstance(names, Iterable) and not isinstance(names, str):
        return list(map(str, names))
    return [str(names)]
