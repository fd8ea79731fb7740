"""Dates and times as people write them: 2024-01-31, 1/31/24 2:05 PM, 31 Jan 2024."""

from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_DAYS = (
    r"(?P<year>\d{4})(?P<s>[-/.])(?P<month>\d\d?)(?P=s)(?P<day>\d\d?)",
    r"(?P<first>\d\d?)(?P<s>[-/.]) ?(?P<second>\d\d?)(?P=s) ?(?P<year>\d{4}|\d\d)",
    r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<month>[a-z]{3,9})[.,]?[-/ ]?(?P<year>\d{4}|\d\d)",
    r"(?P<month>[a-z]{3,9})\.?[-/ ](?P<day>\d\d?)(?:st|nd|rd|th)?,?[-/ ](?P<year>\d{4})",
    r"(?P<year>\d{4})[-/ ](?P<month>[a-z]{3,9})[-/ ](?P<day>\d\d?)",
    r"(?P<year>\d{4})[年년] ?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일]",
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_CLOCK = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?)"
    r"(?::(?P<minute>\d\d)(?::(?P<seconds>\d\d)(?:[.,](?P<part>\d+))?)?"
    r"|(?<=\d{4}-\d\d-\d\d[T ]\d\d))"  # ISO 8601 allows an hour alone
    r"(?:\s?(?P<half>[ap])\.?m\.?)? ?(?P<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?"
)
_PATTERNS = [f"(?i){_WEEKDAY}{day}{_CLOCK}" for day in _DAYS]
_DURATION = re.compile(r"(-?)(\d{1,7}):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_DIGITS_APART = re.compile(r"\d\D+\d")

#: Two-digit years up to the first of these are after 2000, and from the second on before it.
_LATEST, _EARLIEST = 39, 69


def has_doubtful_century(parts: dict[str, str]) -> bool:
    return len(parts["year"]) == 2 and _LATEST < int(parts["year"]) < _EARLIEST


def date_parts(text: str) -> dict[str, str] | None:
    """The named parts of something shaped like a date."""
    if _DIGITS_APART.search(text):
        for pattern in _PATTERNS:
            if found := re.fullmatch(pattern, text):
                parts = found.groupdict("")
                return parts if _month(parts.get("month", "1")) else None
    return None


def dayfirst_shown_by(parts: dict[str, str]) -> bool | None:
    """Whether the day comes first, if a number over 12 gives that away."""
    if "first" not in parts or (int(parts["first"]) > 12) == (int(parts["second"]) > 12):
        return None
    return int(parts["first"]) > 12


def year_first_pattern(parts: dict[str, str]) -> str | None:
    """The `strptime` pattern, if this could also be read as 24/01/31 is, with the year first."""
    short = len(parts.get("first", "")) == len(parts["year"]) == len(parts.get("second", "")) == 2
    if not (short and int(parts["second"]) <= 12 and 0 < int(parts["year"]) <= 31):
        return None
    clock = " %H:%M" * bool(parts["minute"]) + ":%S" * bool(parts["seconds"])
    return parts["s"].join(["%y", "%m", "%d"]) + clock


def duration(text: str) -> timedelta | None:
    if found := _DURATION.fullmatch(text):
        span = timedelta(hours=int(found[2]), minutes=int(found[3]), seconds=float(found[4]))
        return -span if found[1] else span
    return None


def moment(parts: dict[str, str], dayfirst: bool) -> datetime:
    """The moment that the parts name. A ValueError means that there is none."""
    if "first" in parts:
        pair = parts["first"], parts["second"]
        day, month = pair if dayfirst else pair[::-1]
    else:
        day, month = parts["day"], parts["month"]
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year <= _LATEST else 1900
    hour, minute, seconds = (int(parts[name] or 0) for name in ("hour", "minute", "seconds"))
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] in "pP")
    micro = int(parts["part"][:6].ljust(6, "0"))
    return datetime(
        year, _month(month), int(day), hour, minute, seconds, micro, _zone(parts["zone"])
    )


def _month(text: str) -> int:
    if text.isdecimal():
        return int(text) or 13
    return next((i + 1 for i, name in enumerate(_MONTHS) if name.startswith(text.lower())), 0)


def _zone(text: str) -> timezone | None:
    if not text:
        return None
    digits = "0" if text.isalpha() else text[1:].replace(":", "")
    offset = timedelta(hours=int(digits[:2]), minutes=int(digits[2:] or 0))
    return timezone(-offset if text[0] == "-" else offset)
