"""What each command does. Results go to standard output, and all else to standard error."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

from lineal.cli.inputs import Inputs, chosen, on_cluster
from lineal.cli.records import anova_records, as_json, fit_record
from lineal.inference.summary import findings
from lineal.model.fit import Fit


def run(given: Namespace) -> None:
    with on_cluster(getattr(given, "scheduler", None)):
        _COMMANDS[given.command](given)


def _errors(given: Namespace) -> dict[str, Any]:
    return chosen(given, "vcov", "cluster", "lag")


def _fit(given: Namespace) -> None:
    inputs = Inputs(given, given.save)
    fit = inputs.fit()
    text = as_json(_record(fit, given)) if given.json else _text(fit, given)
    if given.save is not None:
        fit.save(given.save)
    print(text)


def _text(fit: Fit, given: Namespace) -> str:
    summary = str(fit.summary(**_errors(given)))
    return summary if given.anova is None else f"{summary}\n{fit.anova(type=given.anova)}"


def _record(fit: Fit, given: Namespace) -> dict[str, Any]:
    record = fit_record(findings(fit._model, **_errors(given)))
    if given.anova is not None:
        record["anova"] = anova_records(fit.anova(type=given.anova))
    return record


_COMMANDS = {"fit": _fit}
