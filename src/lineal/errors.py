"""The errors and warnings that lineal raises, and helpers for wording them."""

from __future__ import annotations

import importlib
import reprlib
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, wraps
from itertools import chain, repeat
from numbers import Integral, Number
from pathlib import Path
from types import FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple, ParamSpec, TypeVar

from lineal.argument_types import WRONG, Allowed, allowed_by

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
    """An argument that the function does not take, or one of the wrong type."""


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


class Parameters:
    """Holds a function's arguments to its annotations."""

    def __init__(self, function: Callable[..., Any]) -> None:
        import inspect

        self.name = function.__qualname__.removesuffix(".__init__").rpartition(".")[2]
        self.signature = inspect.signature(function)
        namespace = inspect.unwrap(function).__globals__
        self.by_name: dict[str, Allowed | None] = {}
        self.in_order: list[str] = []
        self.rest = ""  # the name of `*arguments`
        for name, parameter in self.signature.parameters.items():
            annotation = Any if parameter.annotation is parameter.empty else parameter.annotation
            if isinstance(annotation, str):  # not `get_type_hints`: results' types load lazily
                annotation = eval(annotation, namespace)
            if parameter.kind != parameter.VAR_KEYWORD:
                self.by_name[name] = allowed_by(annotation)
            if parameter.kind == parameter.VAR_POSITIONAL:
                self.rest = name
            elif parameter.kind == parameter.POSITIONAL_OR_KEYWORD:
                self.in_order.append(name)

    def checked(self, name: str, value: Any) -> Any:
        """`value` as the type that the parameter `name` declares."""
        allowed = self.by_name.get(name)
        if allowed is None or type(value) in allowed.exact:
            return value
        if (converted := allowed.convert(value)) is not WRONG:
            return converted
        message = f"In `{self.name}`, `{name}` must be {allowed.words}, not {_described(value)}."
        raise ArgumentError(f"{message} {allowed.advice}".rstrip())

    def check_call(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> None:
        """Raise if a keyword is unknown, or if there are too many arguments or too few."""
        try:
            self.signature.bind(*arguments, **keywords)
        except TypeError as error:
            known = [name for name in self.by_name if name not in ("self", self.rest)]
            message = f"In `{self.name}`: {error}. It takes {listed(known, 12) or 'no arguments'}."
            takes_any = len(self.by_name) < len(self.signature.parameters)  # `**keywords`
            if not takes_any and (unknown := [name for name in keywords if name not in known]):
                advice = suggestion(unknown[0], known) or "It takes none."
                message = f"`{self.name}` has no argument {quoted(unknown[0])}. {advice}"
            raise ArgumentError(message) from None


def _described(value: Any) -> str:
    """A short value itself, or else its kind: a table or a fit would fill the screen."""
    if isinstance(value, str | Number | list | tuple | dict | set | None):
        return printable(reprlib.repr(value))
    return getattr(type(value), "_noun", f"a value of type `{type(value).__name__}`")


#: Annotations are read at a function's first call, so that importing stays quick.
parameters_of = cache(Parameters)


def checks_arguments(function: Callable[P, T]) -> Callable[P, T]:
    """Make a value of the wrong type, or a misspelt keyword, an `ArgumentError`.

    The functions of `lineal` and the methods of a `ChecksArguments` get this by themselves.
    """

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> T:
        parameters = parameters_of(function)
        names = chain(parameters.in_order, repeat(parameters.rest))
        values = [*map(parameters.checked, names, arguments)]
        for name, value in keywords.items():
            keywords[name] = parameters.checked(name, value)
        try:
            return function(*values, **keywords)
        except TypeError:
            parameters.check_call(values, keywords)
            raise

    return checked


class ChecksArguments:
    """A class whose public methods, and those of its subclasses, check their arguments."""

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name, member in list(vars(cls).items()):
            if isinstance(member, FunctionType) and not name.startswith("_"):
                setattr(cls, name, checks_arguments(member))


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise LinealError(
            f"This needs the package `{module.partition('.')[0]}`. "
            f'In lineal\'s folder, run: pip install ".[{extra}]"'
        ) from error
