"""What each command does. Results go to standard output, and all else to standard error."""

from __future__ import annotations

import os
import sys
import textwrap
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lineal
from lineal.api.fit import Fit
from lineal.api.glm_fit import GlmFit
from lineal.cli.inputs import Inputs, chosen, is_formula, is_saved_fit, refuse_options
from lineal.cli.records import as_json, fit_record, records_of
from lineal.data.dask.scheduler import on_cluster
from lineal.errors import LinealError, check_level, listed, printable, quoted
from lineal.estimators.least_squares.error_terms import error_call
from lineal.files.atomic import written_whole
from lineal.formula.parser import parse_formula
from lineal.present.annotated import limits_text

_PICTURE_ENDINGS = (".png", ".svg", ".pdf")
_PLOTS = {
    "fit": "plot_fit",
    "coef": "plot_coef",
    "av": "av_plots",
    "cr": "cr_plots",
    "binned": "plot_binned",
}


def run(given: Namespace) -> None:
    with on_cluster(getattr(given, "scheduler", None)):
        _COMMANDS[given.command](given)


def _fit(given: Namespace) -> None:
    if not given.confint:
        refuse_options(given, ("level",), "goes only with `--confint`")
    if "~" in (given.formula or "") and error_call(parse_formula(given.formula)):
        _fit_strata(given)
        return
    if given.by is not None:
        _fit_by(given)
        return
    fit = Inputs(given, given.save).fit()
    text = as_json(_record(fit, given)) if given.json else _text(fit, given)
    if given.save is not None:
        fit.save(given.save)
    print(text)


def _fit_strata(given: Namespace) -> None:
    others = ("by", "save", "family", "link", "vcov", "cluster", "lag", "anova", "confint", "json")
    used = tuple(name for name in others if getattr(given, name) is not False)
    refuse_options(given, used, "cannot go with `Error()`, which gives each stratum's F tests")
    inputs = Inputs(given)
    print(lineal.aov(inputs.formula(), inputs.data(given.file), **inputs.fit_options()).summary())


def _text(fit: Fit, given: Namespace) -> str:
    parts = [str(fit.summary())]
    if options := _for_glm(fit, given):
        ratios = fit.tidy(True, _level(given), **options).set_index("term")
        ratios = ratios[["estimate", "conf_low", "conf_high"]].rename_axis(None)
        ratios.columns = ["exp(Estimate)", *fit.confint([], _level(given)).columns]
        parts.append(limits_text(ratios))
    elif given.confint:
        parts.append(limits_text(fit.confint(level=_level(given))))
    if given.anova is not None:
        parts.append(str(fit.anova(type=given.anova)))
    return "\n".join(parts)


def _for_glm(fit: Fit, given: Namespace) -> dict[str, Any]:
    if not isinstance(fit, GlmFit):
        refuse_options(given, ("exponentiate", "type"), "is for a glm; add `--family`")
    return chosen(given, "exponentiate", "type")


def _level(given: Namespace) -> float:
    level = 0.95 if given.level is None else float(given.level)
    check_level(level)
    return level


def _record(fit: Fit, given: Namespace) -> dict[str, Any]:
    record = fit_record(fit, _level(given) if given.confint else None, **_for_glm(fit, given))
    if given.anova is not None:
        record["anova"] = records_of(fit.anova(type=given.anova))
    return record


def _fit_by(given: Namespace) -> None:
    """A group that cannot be fitted says why, and does not stop the others."""
    refuse_options(given, ("save",), "keeps one fit, so it cannot go with `--by`")
    refuse_options(
        given, ("family", "link"), "cannot go with `--by`; fit each group with `--subset`"
    )
    inputs, view = Inputs(given), _record if given.json else _text
    fits = lineal.lm_by(inputs.formula(), inputs.data(given.file), given.by, **inputs.fit_options())
    results: list[tuple[dict[str, Any], Any]] = []
    for key in fits:
        group = dict(zip(given.by, key if len(given.by) > 1 else [key], strict=True))
        try:
            results.append((group, view(fits[key], given)))
        except LinealError as error:
            results.append((group, error))
    if all(isinstance(result, LinealError) for _, result in results):
        raise results[0][1]
    if given.json:
        print(as_json({"by": given.by, "groups": [_group_record(*pair) for pair in results]}))
    else:
        print(*_group_texts(results), sep="\n")


def _group_record(group: dict[str, Any], result: Any) -> dict[str, Any]:
    return {"group": group} | (result if isinstance(result, dict) else {"error": str(result)})


def _group_texts(results: list[tuple[dict[str, Any], Any]]) -> Iterator[str]:
    for group, result in results:
        title = printable(", ".join(f"{name} = {value}" for name, value in group.items()))
        yield f"== {title} ".ljust(80, "=")
        yield result if isinstance(result, str) else f"\nNo fit. {result}\n"


def _compare(given: Namespace) -> None:
    if given.to != "latex":
        refuse_options(given, ("caption", "label"), "goes only with `--to latex`")
    if given.below != "ci":
        refuse_options(given, ("level",), "goes only with `--below ci`")
    table = lineal.compare(
        list(Inputs(given).fits()),
        names=given.headings,
        rename=dict(given.rename or ()),
        **chosen(given, "below", "level", "digits", "stars", "keep", "drop", "exponentiate"),
    )
    print(getattr(table, f"to_{given.to}")(**chosen(given, "caption", "label")).rstrip())


def _after_model(given: Namespace, last: str | None) -> str | None:
    """The argument that follows the model. After a saved fit, it stands where a formula would."""
    if last is None and is_saved_fit(given.file) and not is_formula(given.formula):
        last, given.formula = given.formula, None
    return last


def _predict(given: Namespace) -> None:
    if not (given.interval or given.se_fit):
        refuse_options(
            given, ("vcov", "cluster", "lag"), "affects only `--interval` and `--se-fit`"
        )
    new = _after_model(given, given.new)
    if new == given.file == "-":
        raise LinealError("Standard input can give the data or the new rows, but not both.")
    if new is None and given.formula is None and is_saved_fit(given.file):
        raise LinealError(f"This needs new rows: lineal predict {printable(given.file)} NEW.csv")
    output = None if given.output == "-" else given.output
    inputs = Inputs(given, output)
    newdata = None if new is None else inputs.data(new)
    fit = inputs.fit()
    options = _for_glm(fit, given)
    if isinstance(fit, GlmFit):
        refuse_options(given, ("new_weights",), "is for a prediction interval, which a glm lacks")
    elif given.new_weights is not None:
        options["weights"] = given.new_weights
    fit.write_predictions(
        output or sys.stdout.buffer,
        newdata,
        keep=given.keep or (),
        **options,
        **chosen(given, "interval", "level", "se_fit"),
    )


def _output(given: Namespace, default: str) -> str:
    """Only a file that the user has named is replaced."""
    if given.output is None and os.path.lexists(default):
        raise LinealError(
            f"{quoted(default)} exists. Choose a name with `-o`; `-o {default}` replaces it."
        )
    return str(default if given.output is None else given.output)


def _say_written(path: str) -> None:
    print(f"Wrote {printable(path)}", file=sys.stderr)


def _plot(given: Namespace) -> None:
    output = _output(given, "plot.png")
    if Path(output).suffix.lower() not in _PICTURE_ENDINGS:
        raise LinealError(f"{quoted(output)} must end in one of {listed(_PICTURE_ENDINGS)}.")
    if given.kind in _PLOTS:
        refuse_options(given, ("which",), "is for the diagnostic plots; try `--term`")
    else:
        refuse_options(given, ("term",), "needs a `--kind` other than diagnostics")
    if given.kind not in ("coef", "fit"):
        refuse_options(
            given, ("vcov", "cluster", "lag"), "goes only with `--kind coef` or `--kind fit`"
        )
    if given.kind != "coef":
        refuse_options(given, ("exponentiate",), "goes only with `--kind coef`")
    fit = Inputs(given, output).fit()
    if given.kind in _PLOTS:
        figure = getattr(fit, _PLOTS[given.kind])(given.term, **chosen(given, "exponentiate"))
    else:
        figure = fit.plot(**chosen(given, "which"))
    with written_whole(output) as draft:
        figure.savefig(draft, dpi=150)
    _say_written(output)


def _explain(given: Namespace) -> None:
    topic = _after_model(given, given.last)
    if topic and given.topic:
        raise LinealError("Give one topic at a time.")
    explanation = Inputs(given).fit().explain(topic or given.topic)
    print(explanation.to_markdown() if given.markdown else explanation)


def _check(given: Namespace) -> None:
    checked = Inputs(given).fit().check()
    if given.json:
        found = [
            {"kind": f.kind, "message": f.message, "rows": f.rows, "cures": f.cures}
            for f in checked.findings
        ]
        print(as_json({"findings": found}))
    else:
        print(checked)


def _report(given: Namespace) -> None:
    output = _output(given, "report.html")
    Inputs(given, output).fit().report(output)
    _say_written(output)


def _lesson(given: Namespace) -> None:
    from lineal.learn import lessons

    if given.name is None:
        refuse_options(given, ("output",), "needs a lesson's name, which `lineal lesson` lists")
        for name, lesson in lessons.lessons().items():
            print(textwrap.fill(f"{name:13}{lesson.summary}", 80, subsequent_indent=" " * 13))
        print("\nRun one with `lineal lesson NAME`. Add `-o NAME.html` for a page with pictures.")
        return
    lesson = lessons.find(given.name)
    if given.output is None:
        print(lesson.run())
    else:
        lesson.write(given.output)
        _say_written(given.output)


_COMMANDS = {
    "fit": _fit,
    "compare": _compare,
    "predict": _predict,
    "plot": _plot,
    "explain": _explain,
    "check": _check,
    "report": _report,
    "lesson": _lesson,
}
