"""The commands and their options."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from lineal import __version__
from lineal.cli import wording
from lineal.errors import LinealError, printable, quoted, suggestion

PLOT_KINDS = ("diagnostics", "fit", "coef", "av", "cr", "binned")
_FILES = {"bash": "_shtab_compgen_files", "zsh": "_files", "tcsh": "f"}


class _Parser(argparse.ArgumentParser):
    """Its complaints are one `LinealError` each, with no usage text around them."""

    def __init__(self, **settings: Any) -> None:
        layout = argparse.RawDescriptionHelpFormatter
        super().__init__(**settings, formatter_class=layout, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise LinealError(f"{printable(message)}. See `{self.prog} --help`.")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """The command and its options. Help, the version and completion scripts end the run here."""
    parser, commands = build()
    if not argv or argv[0].startswith("-"):
        parser.parse_args(argv or ["--help"])
        parser.error("a command must come first")
    if argv[0] not in commands:
        raise LinealError(f"There is no command {quoted(argv[0])}. {suggestion(argv[0], commands)}")
    command = commands[argv[0]]
    given, extra = command.parse_known_intermixed_args(_with_anova_type(argv[1:]))
    if extra:
        _refuse(extra, command)
    given.command = argv[0]
    if given.command == "completion":
        import shtab

        print(shtab.complete(parser, given.shell))
        sys.exit(0)
    return given


def _with_anova_type(words: Sequence[str]) -> list[str]:
    """A bare `--anova` must not take the file's name for its type."""
    return [
        "--anova=1" if word == "--anova" and not re.fullmatch(r"\d+|I{1,3}", following) else word
        for word, following in zip(words, [*words[1:], ""], strict=False)
    ]


def _anova_type(word: str) -> int | str:
    return len(word) if word in ("I", "II", "III") else int(word) if word.isdecimal() else word


def _refuse(extra: list[str], command: argparse.ArgumentParser) -> NoReturn:
    for word in extra:
        if word.startswith("--"):
            name = word.partition("=")[0]
            known = re.findall(r"--\w[\w-]*", command.format_help())
            raise LinealError(f"There is no option {quoted(name)}. {suggestion(name, known)}")
    raise LinealError(f"{quoted(extra[0])} is one argument too many. {wording.QUOTES}")


def build() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """The whole parser, and each command's own."""
    parser = _Parser(prog="lineal", description=wording.ABOUT, epilog=wording.EXAMPLES)
    parser.add_argument("--version", action="version", version=f"lineal {__version__}")
    group = parser.add_subparsers(title="commands", metavar="COMMAND", prog="lineal")
    commands: dict[str, argparse.ArgumentParser] = {}
    for name, declare in _DECLARATIONS.items():
        purpose, usage, examples = wording.COMMANDS[name]
        commands[name] = group.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            usage="\n       ".join(f"lineal {name} {form}" for form in usage),
            epilog="\n  ".join(["examples:", *examples]),
        )
        declare(commands[name])
    return parser, commands


def _path(group: Any, *names: str, metavar: str = "FILE", **settings: Any) -> None:
    group.add_argument(*names, metavar=metavar, **settings).complete = _FILES


def _model(command: argparse.ArgumentParser) -> None:
    """What every command that needs a fit takes."""
    _path(command, "file", help=wording.FILE)
    _path(command, "formula", metavar="FORMULA", nargs="?", help='in quotes, such as "y ~ x + g"')
    add = command.add_argument_group("the fit").add_argument
    add("--family", metavar="NAME", help=wording.FAMILIES)
    add("--link", metavar="NAME", help="such as log or probit; by default, R's for the family")
    add("--weights", metavar="EXPR", help='a column or an expression, such as "1/x^2"')
    add("--subset", metavar="EXPR", help='the rows to use, such as "year >= 2000"')
    add("--offset", metavar="EXPR", help="a known part of the mean")
    add("--na-action", choices=("omit", "exclude", "fail"), help="for rows with a missing value")
    add("--contrasts", metavar="FACTOR=KIND", action="append", help="such as wool=sum; repeatable")
    add("--scheduler", metavar="ADDRESS", help="read and fit on this Dask cluster")

    reading = command.add_argument_group("reading files", wording.READING)
    add, either = reading.add_argument, argparse.BooleanOptionalAction
    add("--format", help="csv, parquet, arrow, jsonl, xlsx, stata, spss or rds")
    add("--sep", metavar="CHAR", help="the separator: a character, tab or whitespace")
    add("--decimal", metavar="CHAR", help="the decimal mark: a point or a comma")
    add("--encoding", metavar="NAME", help="if not UTF-8, such as cp1252")
    add("--sheet", help="a workbook's sheet, by name or by number from 1")
    add("--skip", metavar="N", type=int, help="lines above the header")
    add("--footer", metavar="N", type=int, help="rows at the end that are not data")
    add("--header", action=either, help="whether the first row holds names")
    add("--names", metavar="A,B,C", type=_commas, help="names for all the columns")
    add("--na", metavar="TEXT", action="append", help="what means missing; repeatable")
    add("--text", metavar="COLUMN", action="append", help="keep as text; repeatable")
    add("--dayfirst", action=either, help="whether 01/02/2024 is the first of February")
    add("--date-format", metavar="PATTERN", help="such as %%d.%%m.%%y")


def _commas(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _numbers(text: str) -> list[int]:
    if not all(part.isdecimal() for part in _commas(text)):
        raise argparse.ArgumentTypeError(f"needs numbers such as 1,2,5, not {quoted(text)}")
    return [int(part) for part in _commas(text)]


_ERROR_TYPES = ("HC0", "HC1", "HC2", "HC3", "NW", "CR2", "classical")


def _error_type(text: str) -> str:
    return text.lower() if text.lower() in _ERROR_TYPES else text.upper()


def _errors(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("standard errors").add_argument
    add("--vcov", type=_error_type, choices=_ERROR_TYPES, help="the kind; CR2 is for few clusters")
    add("--lag", metavar="N", type=int, help="the longest lag for NW")
    add("--cluster", metavar="COLUMN", action="append", help="cluster by this; repeatable")


def _exponentiate(command: argparse.ArgumentParser) -> None:
    words = "give a glm's odds ratios or rate ratios"
    command.add_argument("--exponentiate", action="store_true", default=None, help=words)


def _fit(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--json", action="store_true", help="print JSON, at full precision")
    add(
        "--anova",
        metavar="TYPE",
        nargs="?",
        type=_anova_type,
        choices=(1, 2, 3),
        help="add the analysis of variance or deviance, of type 1 (the default), 2 or 3",
    )
    add("--confint", action="store_true", help="add the coefficients' confidence intervals")
    add("--level", type=float, help="of those intervals (default: 0.95)")
    _exponentiate(command)
    add("--by", metavar="COLUMN", action="append", help="one fit for each group; repeatable")
    _path(command, "--save", help="also save the fit, as JSON without the rows")
    _errors(command)
    _model(command)


def _stars(text: str) -> list[float]:
    try:
        return [] if text == "none" else [float(part) for part in _commas(text)]
    except ValueError:
        raise argparse.ArgumentTypeError("needs p-values such as 0.1,0.05, or none") from None


def _renaming(text: str) -> tuple[str, str]:
    if not (found := re.fullmatch(r"(.+?)=(?![^(]*\))(.*)", text)):  # `cut(x, right = F)=X`
        raise argparse.ArgumentTypeError(f"needs NAME=LABEL, not {quoted(text)}")
    return found[1].strip(), found[2].strip()


def _compare(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--to", choices=("text", "markdown", "html", "latex"), default="text", help="the format")
    add("--caption", metavar="TEXT", help="for LaTeX")
    add("--label", metavar="KEY", help="for LaTeX, with a caption")
    add("--headings", metavar="A,B", type=_commas, help="the columns' headings")
    add("--below", choices=("se", "t", "p", "ci"), help="what stands under each estimate")
    add("--level", type=float, help="of the intervals (default: 0.95)")
    add("--digits", metavar="N", type=int, help="decimals (default: 3)")
    add("--stars", metavar="P,P", type=_stars, help="such as 0.1,0.05,0.01, or none")
    add("--keep", metavar="NAME", action="append", help="show only this; repeatable")
    add("--drop", metavar="NAME", action="append", help="leave this out; repeatable")
    add("--rename", metavar="NAME=LABEL", type=_renaming, action="append", help="repeatable")
    _exponentiate(command)
    _errors(command)
    _model(command)
    _path(command, "more", metavar="MORE", nargs="*", default=(), help="further formulas or fits")


def _predict(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--interval", choices=("confidence", "prediction"), help="add the columns lwr and upr")
    add("--level", type=float, default=0.95, help="of the interval (default: 0.95)")
    add("--type", choices=("link", "response"), help="a glm's scale (default: link, as in R)")
    add("--se-fit", action="store_true", help="add the standard error of the mean")
    add("--new-weights", metavar="EXPR", help="the new rows' weights, for a prediction interval")
    add("--keep", metavar="COLUMN", action="append", help="copy this column too; repeatable")
    _path(command, "-o", "--output", help="a .csv or .parquet file, in place of standard output")
    _errors(command)
    _model(command)
    _path(command, "new", metavar="NEW", nargs="?", help="the new rows; by default the fit's own")


def _plot(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--kind", choices=PLOT_KINDS, default=PLOT_KINDS[0], help=wording.PLOT_KINDS)
    add("--which", metavar="1,2,3,5", type=_numbers, help="the diagnostic plots, by R's numbers")
    _exponentiate(command)
    add("--term", metavar="NAME", action="append", help="draw only this term; repeatable")
    _path(command, "-o", "--output", help="a .png, .svg or .pdf file (default: plot.png)")
    _errors(command)
    _model(command)


def _explain(command: argparse.ArgumentParser) -> None:
    command.add_argument("--topic", help=wording.TOPICS)
    command.add_argument("--markdown", action="store_true", help="print Markdown")
    _model(command)
    command.add_argument("last", metavar="TOPIC", nargs="?", help="the same as --topic")


def _check(command: argparse.ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print JSON")
    _model(command)


def _report(command: argparse.ArgumentParser) -> None:
    _path(command, "-o", "--output", help="the page to write (default: report.html)")
    _errors(command)
    _model(command)


def _lesson(command: argparse.ArgumentParser) -> None:
    command.add_argument("name", metavar="NAME", nargs="?", help="without it, list the lessons")
    _path(command, "-o", "--output", help="write it as .html, .md, .ipynb or .py")


def _completion(command: argparse.ArgumentParser) -> None:
    command.add_argument("shell", choices=("bash", "zsh", "fish", "tcsh"))


_DECLARATIONS = {
    "fit": _fit,
    "compare": _compare,
    "predict": _predict,
    "plot": _plot,
    "explain": _explain,
    "check": _check,
    "report": _report,
    "lesson": _lesson,
    "completion": _completion,
}
