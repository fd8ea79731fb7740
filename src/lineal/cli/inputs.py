"""From the arguments to data and a fit."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from lineal.api.fit import Fit
from lineal.api.glm import glm, glm_nb
from lineal.api.lm import lm, load
from lineal.bundled import dataset
from lineal.bundled.catalogue import CATALOGUE
from lineal.cli import wording
from lineal.data.source import Source
from lineal.engine.sources import as_source
from lineal.errors import LinealError, printable, quoted
from lineal.estimators import standard_errors
from lineal.files import ReadOptions
from lineal.files.scanning import scan

_FIT_OPTIONS = ("family", "link", "weights", "subset", "offset", "na_action", "contrasts")


def is_formula(word: str | None) -> bool:
    return word is not None and "~" in word[1:] and not os.path.exists(word)


def is_saved_fit(name: str) -> bool:
    """Whether the file is meant as one; `load` says what is wrong if it is not."""
    if name.lower().endswith(".json"):
        return True
    with suppress(OSError):
        if os.path.isfile(name):
            with open(name, "rb") as file:
                return b'"lineal-fit"' in file.read(64)
    return False


def flag(name: str) -> str:
    return quoted(f"--{name.replace('_', '-')}")


def chosen(given: Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that the user gave."""
    return {name: value for name in names if (value := getattr(given, name, None)) is not None}


def refuse_options(given: Namespace, names: tuple[str, ...], reason: str) -> None:
    for name in chosen(given, *names):
        raise LinealError(f"{flag(name)} {reason}.")


class Inputs:
    """Opens what a command reads, and sees to it that none of that is the file it will write."""

    def __init__(self, given: Namespace, output: str | None = None) -> None:
        self.given, self.output = given, output
        self._opened: dict[str, Source] = {}  # standard input can be opened only once
        if output is not None and not Path(output).expanduser().parent.is_dir():
            raise LinealError(f"Cannot write {quoted(output)}: there is no such folder.")

    def _protect(self, path: str | int) -> None:
        with suppress(OSError):
            if self.output is not None and os.path.samestat(
                os.stat(path), os.stat(os.path.expanduser(self.output))
            ):
                raise LinealError(
                    f"{quoted(self.output)} is also the input, and would be overwritten. "
                    "Choose another name."
                )

    def reading_options(self) -> dict[str, Any]:
        return chosen(self.given, *(field.name for field in fields(ReadOptions)))

    def data(self, name: str) -> Source:
        if name in CATALOGUE and not os.path.isfile(name):
            bundled = as_source(dataset(name))
            bundled.title = name
            return bundled
        if name == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise LinealError("`-` reads standard input, but nothing is piped into it.")
            self._protect(0)
        source = scan(name, **self.reading_options())
        for path in source.paths or ():
            self._protect(path)
        return source

    def fit_options(self) -> dict[str, Any]:
        options = chosen(self.given, *_FIT_OPTIONS, *standard_errors.ARGUMENTS)
        if "contrasts" in options:
            options["contrasts"] = dict(map(_contrast, options["contrasts"]))
        return options

    def formula(self) -> str:
        given = self.given
        if given.formula is None:
            raise LinealError(
                "This needs a formula after the data, as in: "
                f'lineal {given.command} {printable(given.file)} "y ~ x"'
            )
        if is_formula(given.file) and not is_formula(given.formula):
            raise LinealError("The data comes first, and then the formula.")
        if "~" not in given.formula:
            raise LinealError(
                f"{quoted(given.formula)} is not a formula: it has no `~`. {wording.QUOTES}"
            )
        return str(given.formula)

    def fit(self) -> Fit:
        given = self.given
        if given.formula is None and is_saved_fit(given.file):
            refuse_options(given, _FIT_OPTIONS, "cannot change a saved fit")
            self._protect(os.path.expanduser(given.file))
            fit = load(given.file)
            if not (errors := chosen(given, *standard_errors.ARGUMENTS)):
                return fit
            if errors != {"vcov": "classical"}:
                raise LinealError(
                    "Other standard errors need the rows, which a saved fit does not hold. "
                    "Choose them when you fit and save it."
                )
            return type(fit)(replace(fit._model, spec=replace(fit._model.spec, errors=None)))
        formula, options = self.formula(), self.fit_options()
        if given.file not in self._opened:
            self._opened[given.file] = self.data(given.file)
        data = self._opened[given.file]
        if options.get("family", "").lower().replace("_", ".") in ("negative.binomial", "nb"):
            del options["family"]
            return glm_nb(formula, data, **options)
        return (glm if chosen(given, "family", "link") else lm)(formula, data, **options)

    def fits(self) -> Iterator[Fit]:
        """Each saved fit among the arguments, and each formula on the file before it."""
        given = self.given
        words = [given.file, *filter(None, [given.formula]), *given.more]
        for place, word in enumerate(words):
            if place and is_formula(word):
                given.formula = word
            else:
                given.file, given.formula = word, None
                if any(map(is_formula, words[place + 1 : place + 2])):
                    continue
                if not is_saved_fit(word):
                    raise LinealError(
                        f"{quoted(word)} is neither a saved fit nor a file with a formula after "
                        f"it. {wording.QUOTES}"
                    )
            yield self.fit()


def _contrast(text: str) -> tuple[str, str]:
    factor, _, kind = text.rpartition("=")
    if not factor:
        raise LinealError(f"`--contrasts` takes FACTOR=KIND, as in wool=sum, not {quoted(text)}.")
    return factor.strip(), kind.strip()
