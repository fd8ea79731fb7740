"""What a user can tell the reader about a file."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

from lineal.errors import LinealError, check_choice, parameters_of, quoted, suggestion

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " "}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. Whatever is None is worked out from the file, if the file settles it."""

    #: The kind of file. "csv" is any delimited text.
    format: str | None = None
    #: One character, "tab", or "whitespace" for any run of spaces and tabs.
    sep: str | None = None
    #: The decimal mark, "." or ",".
    decimal: str | None = None
    #: The text encoding, if it is not UTF-8.
    encoding: str | None = None
    #: A workbook's sheet, by name or by number from 1.
    sheet: str | int | None = None
    #: The number of lines above the header.
    skip: int | None = None
    #: The number of rows at the end that are not data. 0 keeps a row that looks like totals.
    footer: int | None = None
    #: Whether the first row holds the columns' names.
    header: bool | None = None
    #: Names for all the columns, in place of the file's own.
    names: tuple[str, ...] | None = None
    #: What means "missing". In text columns this replaces the usual spellings, such as NA.
    na: tuple[str, ...] | None = None
    #: Columns to keep as text, whatever they look like.
    text: tuple[str, ...] = ()
    #: Whether 01/02/2024 is the first of February.
    dayfirst: bool | None = None
    #: A `strptime` pattern for dates that are spelled in some other way.
    date_format: str | None = None

    def __post_init__(self) -> None:
        check_choice("decimal", self.decimal, (None, ".", ","))
        for name in ("skip", "footer"):
            if ((count := getattr(self, name)) or 0) < 0:
                raise LinealError(f"`{name}` must be a whole number from 0, not {count}.")
        if self.sep is not None:
            sep = _SEPARATOR_NAMES.get(self.sep, self.sep)
            if len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0':
                raise LinealError(
                    f'`sep` must be one ASCII character, "tab" or "whitespace", not {sep!r:.80}.'
                )
            object.__setattr__(self, "sep", sep)
        if self.encoding is not None:
            try:
                io.TextIOWrapper(io.BytesIO(), self.encoding)
            except (LookupError, ValueError):
                raise LinealError(
                    f"There is no encoding {quoted(self.encoding)}. "
                    'Common ones are "utf-8", "cp1252" and "utf-16".'
                ) from None

    @classmethod
    def given(cls, options: dict[str, Any]) -> ReadOptions:
        """From a user's keyword arguments, which may be misspelt or of the wrong type."""
        known, checked = [field.name for field in fields(cls)], {}
        for name, value in options.items():
            if name not in known:
                raise LinealError(f"There is no option {quoted(name)}. {suggestion(name, known)}")
            if name not in ("names", "na", "text"):
                checked[name] = parameters_of(cls.__init__).checked(name, value)
            elif value is not None:
                many = isinstance(value, Iterable) and not isinstance(value, str)
                checked[name] = tuple(map(str, value if many else [value]))
        return cls(**checked)


def option(name: str, value: object) -> str:
    """An option as a message offers it, to users of Python and of the command line at once."""
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"`{name}={value}` (`--{'' if value else 'no-'}{flag}`)"
    values = value if isinstance(value, list) else [value]
    shown = [json.dumps(each, ensure_ascii=False) for each in values]
    keyword = f"{name}={shown[0]}" if len(shown) == 1 else f"{name}=[{', '.join(shown)}]"
    flags = (f"--{flag}" + ("=" if each.startswith('"-') else " ") + each for each in shown)
    return f"{quoted(keyword)} ({quoted(' '.join(flags))})"
