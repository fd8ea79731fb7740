"""What the page calls each row, and the links from a finding's words to the plots."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from html import escape, unescape

import pandas as pd

from lineal.errors import printable
from lineal.files.locating import Location
from lineal.plots.points.cloud_points import Cloud
from lineal.plots.points.diagnostic_points import Diagnostics
from lineal.plots.points.survey import POSITION

_NAMED = re.compile(r"\b([Rr]ow)(s?) ((?:(?:,? and |, )?<code>[^<]*</code>)+)")
_IN_HEADING = re.compile(r'(data-heading="[^"]*)\brow (\d+)')  # a phone shows these
_LABEL = re.compile("<code>([^<]*)</code>")


class RowNames:
    """A row goes by its label; but one that has none, and comes from a file, by its line there."""

    def __init__(self, locations: Mapping[int, Location], labelled: bool) -> None:
        self.locations = locations
        self.by_location = bool(locations) and not labelled
        self.files = sorted({location.file for location in locations.values()})
        units = {location.unit for location in locations.values()}
        self.unit = units.pop() if len(units) == 1 else "row"

    def place(self, position: int) -> str:
        file, unit, number = self.locations[position]
        return f"{unit} {number} of {printable(file)}"

    def label(self, position: int) -> str:
        file, _, number = self.locations[position]
        return f"{printable(file)}:{number}" if len(self.files) > 1 else str(number)

    def renumbered(self, found: Diagnostics) -> Diagnostics:
        if not self.by_location:
            return found
        positions = found.rows[POSITION].tolist()
        labels = pd.Index([self.label(position) for position in positions])
        clouds: dict[int, Cloud] = {k: replace(c, labels=labels) for k, c in found.clouds.items()}
        exact = [self.label(position) for position in found.exact_labels]
        found = replace(found, clouds=clouds, exact_labels=exact, unit=self.unit)
        if len(self.files) == 1 and clouds[4].density is None:
            numbers = pd.Index([self.locations[position].number for position in positions])
            clouds[4] = replace(clouds[4], x=numbers.to_numpy(float))
            found = replace(found, numbering=f"{self.unit.title()} of {self.files[0]}")
        return found

    def linked(self, html: str, labels: Sequence[object], positions: Sequence[int]) -> str:
        """`html`, in which each row that it names is a button, if it is among the plots' rows."""
        texts = list(map(printable, labels))
        repeats = Counter(texts)
        plotted = {text: i for i, text in enumerate(texts) if repeats[text] == 1}

        def is_located(text: str) -> bool:
            return self.by_location and text.isdecimal() and int(text) in self.locations

        def one(match: re.Match[str]) -> str:
            text = unescape(match[1])
            shown = escape(self.label(int(text))) if self.by_location else match[1]
            if text not in plotted:
                return f"<code>{shown}</code>"
            button = f'<button type="button" data-row="{plotted[text]}">{shown}</button>'
            if self.by_location or not self.locations:
                return button
            return f"{button} ({self.unit} {escape(self.label(positions[plotted[text]]))})"

        def several(match: re.Match[str]) -> str:
            word, plural, names = match.groups()
            if self.by_location:
                if not all(map(is_located, _LABEL.findall(names))):
                    return match[0]
                word = self.unit.title() if word.istitle() else self.unit
            return f"{word}{plural} {_LABEL.sub(one, names)}"

        def heading(match: re.Match[str]) -> str:
            if not is_located(match[2]):
                return match[0]
            return f"{match[1]}{self.unit} {escape(self.label(int(match[2])))}"

        return _NAMED.sub(several, _IN_HEADING.sub(heading, html))
