"""What a formula function is.

Most work row by row. One that needs the whole column, such as `scale`, has two halves: `train`
folds over the blocks once and returns its state, and `apply` replays that state on any block,
of the training rows or of new ones.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any, TypeVar

from lineal.data.columns import Column
from lineal.design.values import UnsuitableError
from lineal.errors import quoted, suggestion

T = TypeVar("T")
V = TypeVar("V")


@dataclass(frozen=True)
class Stream:
    """An argument that varies by row, as `train` sees it: a sample, and a fold over its blocks."""

    sample: Column
    fold: Callable[[Callable[[Column], Any], Callable[[Any, Any], Any]], Any]


def stream(value: Stream | Column) -> Stream:
    """An argument as a stream, even if it is a constant."""
    if isinstance(value, Stream):
        return value
    return Stream(value, lambda task, merge: reduce(merge, [task(value)]))


@dataclass(frozen=True)
class Function:
    """`parameters` are R's, in order. Python gets them in lower case, dots as underscores.

    `...` collects the remaining unnamed arguments as `more`. If there is a `train`, it gets
    every argument and returns JSON-ready state; `apply` then gets that state, and the
    arguments that it replays: `x`, `var` and `more`. A `summary` is a constant: it replays none.
    """

    parameters: str
    apply: Callable[..., Column]
    train: Callable[..., Any] | None = None
    required: int = 1
    summary: bool = False
    spells: bool = False  # whether `train` also gets `spelled`, the text of each argument
    learns_levels: bool = (
        False  # and nothing else, so that more rows of those levels change nothing
    )

    def match(self, arguments: Sequence[tuple[str | None, V]]) -> dict[str, V | list[V]]:
        """Arguments by parameter, as R matches them: by name or its start, then by position."""
        names = self.parameters.split()
        matched: dict[str, V | list[V]] = {}
        for keyword, value in arguments:
            if keyword is not None:
                fits = (
                    [keyword] if keyword in names else [n for n in names if n.startswith(keyword)]
                )
                if len(fits) != 1 or fits[0] == "...":
                    known = suggestion(keyword, (name for name in names if name != "..."))
                    raise UnsuitableError(f"There is no argument {quoted(keyword)}. {known}")
                if fits[0] in matched:
                    raise UnsuitableError(f"The argument `{fits[0]}` is given twice.")
                matched[fits[0]] = value
        unnamed = [value for keyword, value in arguments if keyword is None]
        for name in names:
            if name == "...":
                matched[name], unnamed = unnamed, []
            elif unnamed and name not in matched:
                matched[name] = unnamed.pop(0)
        if unnamed:
            raise UnsuitableError(f"Too many arguments: this takes `{', '.join(names)}`.")
        for name in names[: self.required]:
            if name not in matched:
                raise UnsuitableError(f"The argument `{name}` is missing.")
        return {_python_name(name): value for name, value in matched.items()}


@cache
def _python_name(parameter: str) -> str:
    return {"...": "more", "from": "start"}.get(parameter) or parameter.lower().replace(".", "_")
