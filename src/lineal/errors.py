"""The errors and warnings that lineal raises, and helpers for wording them."""

from __future__ import annotations

import importlib
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from numbers import Integral
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NamedTuple, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_PACKAGE = str(Path(__file__).with_name("_"))[:-1]
_CONTEXT = 60  # characters of a long formula shown on each side of a mistake


class Span(NamedTuple):
    """A stretch of formula text: `source[start:end]`."""

    source: str
    start: int
    end: int

    def underlined(self) -> str:
        """The text around the span, over a line of carets."""
        source = "".join(" " if c.isspace() else c for c in self.source)
        left = max(0, self.start - _CONTEXT)
        end = min(self.end, self.start + 2 * _CONTEXT)
        before = ("..." if left else "") + printable(source[left : self.start])
        inside = printable(source[self.start : end])
        after = printable(source[end : end + _CONTEXT]) + "..." * (end + _CONTEXT < len(source))
        return f"  {before}{inside}{after}\n  {' ' * len(before)}{'^' * max(1, len(inside))}"


class LinealError(ValueError):
    """A mistake in a formula, in data or in arguments."""


class FormulaError(LinealError):
    """A mistake at a place in a formula, which `span` holds."""

    def __init__(self, message: str, span: Span) -> None:
        super().__init__(message, span)
        self.message = message
        self.span = span

    def __str__(self) -> str:
        return f"{self.message}\n{self.span.underlined()}"


class DataError(LinealError):
    """A problem in the data, with the `column`, `row` and `value` at fault where known."""

    def __init__(
        self, message: str, column: str | None = None, row: object = None, value: object = None
    ) -> None:
        super().__init__(message)
        self.column = column
        self.row = row
        self.value = value


class ArgumentError(LinealError, TypeError):
    """A keyword that the function does not take."""


class LinealWarning(UserWarning):
    """Something about a result that its user should know."""


def warn(message: str) -> None:
    """Issue a `LinealWarning` that points at the user's own line."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, LinealWarning, stacklevel=level)


def printable(text: object) -> str:
    """`text` with control characters escaped, so that data cannot steer a terminal."""
    text = str(text)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def quoted(name: object) -> str:
    """A name as messages show it."""
    text = printable(name)
    return text if text.startswith("`") and text.endswith("`") else f"`{text}`"


def joined(items: Sequence[str], most: int = 6, total: int | None = None, word: str = "and") -> str:
    """As in "a, b and c", or "a, b and 12 more". `total` counts items that were not passed too."""
    shown, total = list(items[:most]), total or len(items)
    if total > len(shown):
        shown.append(f"{total - len(shown):,} more")
    return f" {word} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def listed(names: Iterable[object], most: int = 8) -> str:
    """Names for a message: "`a`, `b` and 3 more"."""
    everything = list(names)
    return joined([quoted(name) for name in everything[:most]], most, len(everything))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def suggestion(name: object, known: Iterable[str]) -> str:
    """A sentence that offers the closest of the `known` names, or else lists them."""
    import difflib

    by_case = {candidate.casefold(): candidate for candidate in known}
    wanted = str(name).casefold()
    close = difflib.get_close_matches(wanted, by_case, n=3)
    likeness = {match: difflib.SequenceMatcher(None, match, wanted).ratio() for match in close}
    if close := [match for match in close if likeness[match] > likeness[close[0]] - 0.05]:
        return f"Did you mean {' or '.join(quoted(by_case[match]) for match in close)}?"
    return f"The choices are {listed(by_case.values())}." if by_case else ""


def check_choice(argument: str, value: object, choices: Iterable[object]) -> None:
    """Raise unless `value`, given for `argument`, is one of `choices`."""
    allowed = list(choices)
    if not (isinstance(value, str | int | float | None) and value in allowed):
        options = ", ".join(map(repr, allowed))
        raise LinealError(f"`{argument}` must be one of {options}, not {value!r:.80}.")


def check_level(level: float) -> None:
    """Raise unless `level` is a confidence level."""
    if not (isinstance(level, float) and 0 < level < 1):
        raise LinealError(f"`level` must lie between 0 and 1, such as 0.95, not {level!r:.80}.")


def whole_number(argument: str, value: Any, least: int, most: int | None = None) -> int:
    """`value` as an int, or an error that names `argument`."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if whole and not isinstance(value, bool) and least <= value and (most is None or value <= most):
        return int(value)
    bounds = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
    raise LinealError(f"`{argument}` must be a whole number {bounds}, not {value!r:.80}.")


def checks_keywords(function: Callable[P, T]) -> Callable[P, T]:
    """Make a misspelt keyword an `ArgumentError` that offers the right one."""

    @wraps(function)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> T:
        try:
            return function(*arguments, **keywords)
        except TypeError as error:
            import inspect

            parameters = inspect.signature(function).parameters.values()
            known = [p.name for p in parameters if p.name != "self" and p.kind != p.VAR_POSITIONAL]
            unknown = [keyword for keyword in keywords if keyword not in known]
            if not unknown or (error.__traceback__ and error.__traceback__.tb_next):
                raise
            advice = suggestion(unknown[0], known) or "It takes none."
            message = f"`{function.__name__}` has no argument {quoted(unknown[0])}. {advice}"
            raise ArgumentError(message) from None

    return checked


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise LinealError(
            f"This needs the package `{module.partition('.')[0]}`. "
            f'In lineal\'s folder, run: pip install ".[{extra}]"'
        ) from error
