"""What an annotation allows as an argument, and how to say so in words.

NumPy's scalars count as Python's, a whole float as an integer, an array or a generator as a list,
and one text as a list of one. Each is converted, so that a function gets what it declares.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

WRONG: Any = object()
_MOST_ITEMS = 1_000_000  # so that an endless iterator is refused

_NOUNS = {
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "text",
    NoneType: "None",
    os.PathLike: "a path",
}


class Allowed(NamedTuple):
    """`convert` gives the value to use, or `WRONG`. Values of the `exact` types need no look."""

    words: str
    convert: Callable[[Any], Any]
    exact: frozenset[type] = frozenset()
    advice: str = ""


def allowed_by(annotation: Any) -> Allowed | None:
    """None if anything goes. `Annotated[type, "A sentence."]` adds advice to the refusal."""
    kind, parts = get_origin(annotation) or annotation, get_args(annotation)
    if kind in (Any, object):
        return None
    if kind is Annotated:
        allowed = allowed_by(parts[0])
        return allowed and allowed._replace(advice=parts[1])
    if kind in (Union, UnionType):
        return _any_of(parts)
    if kind in (Sequence, Iterable):
        item = allowed_by(parts[0])
        words = f"a list of {_plural(item)}" if item else "a list"
        return Allowed(words, partial(_as_list, item, kind is Sequence))
    if kind is Mapping:
        key, entry = map(allowed_by, parts)
        words = f"a dict of {_plural(entry)}" if entry else "a dict"
        words += " by name" * (parts[0] is str)
        return Allowed(words, partial(_as_mapping, key, entry))
    kind = NoneType if kind is None else kind
    words = _NOUNS.get(kind) or getattr(kind, "_noun", f"a `{kind.__name__}`")
    convert = {bool: _as_bool, int: _as_int, float: _as_float}.get(kind, partial(_as_is, kind))
    return Allowed(words, convert, frozenset([kind]))


def _plural(allowed: Allowed) -> str:
    if " or " in allowed.words:
        return "such values"
    return "strings" if allowed.words == "text" else allowed.words.removeprefix("a ") + "s"


def _any_of(annotations: Sequence[Any]) -> Allowed | None:
    options = [allowed for allowed in map(allowed_by, annotations) if allowed]
    if len(options) < len(annotations):
        return None

    def convert(value: Any) -> Any:
        for option in options:
            if (converted := option.convert(value)) is not WRONG:
                return converted
        return WRONG

    words = [option.words for option in options if option.words != "None"]
    return Allowed(
        " or ".join(words) if len(words) < 3 else f"{', '.join(words[:-1])} or {words[-1]}",
        convert,
        frozenset().union(*(option.exact for option in options)),
        max(option.advice for option in options),
    )


def _as_is(kind: type, value: Any) -> Any:
    return value if isinstance(value, kind) else WRONG


def _unboxed(value: Any) -> Any:
    """A NumPy scalar as Python's, without importing NumPy."""
    is_scalar = type(value).__module__ == "numpy" and getattr(value, "shape", None) == ()
    return value.item() if is_scalar else value


def _as_bool(value: Any) -> Any:
    return _as_is(bool, _unboxed(value))


def _as_float(value: Any) -> Any:
    value = _unboxed(value)
    if isinstance(value, bool) or not isinstance(value, Real):
        return WRONG
    return int(value) if isinstance(value, Integral) else float(value)


def _as_int(value: Any) -> Any:
    number = _as_float(value)
    return _as_is(int, int(number) if isinstance(number, float) and number.is_integer() else number)


def _as_list(item: Allowed | None, in_order: bool, value: Any) -> Any:
    if isinstance(value, str):
        value = [value]
    elif isinstance(value, bytes) or (in_order and isinstance(value, set | frozenset | Mapping)):
        return WRONG
    try:
        given = iter(value)
    except TypeError:
        return WRONG
    items = []
    for each in given:
        items.append(item.convert(each) if item else each)
        if items[-1] is WRONG or len(items) > _MOST_ITEMS:
            return WRONG
    return items


def _as_mapping(key: Allowed | None, entry: Allowed | None, value: Any) -> Any:
    if not isinstance(value, Mapping) or (key and any(key.convert(k) is WRONG for k in value)):
        return WRONG
    if entry is None:
        return value
    converted = {name: entry.convert(each) for name, each in value.items()}
    return WRONG if any(each is WRONG for each in converted.values()) else converted
