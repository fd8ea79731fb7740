"""Printed text equals R's, and users' text stays text."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matching import as_floats, expected
from shelf import SHELF, quiet_lm, shelf_fit, trial

import lineal
from lineal.inference.linear import residual_quantiles as quantiles
from lineal.present import escape
from lineal.present.numbers import format_numbers, format_p_values
from lineal.present.tables import anova_table

R = expected("printing")
CASES = SHELF | json.loads(
    (Path(__file__).parents[1] / "oracle" / "printing.json").read_text("utf-8")
)
MARKUP = "<script>$x$\x1b[2J"


def without_calls(lines):
    """Each echoed call runs to the first line on which its brackets balance."""
    kept, depth = [], 0
    for line in lines:
        if depth or line.startswith("lm("):
            depth += line.count("(") - line.count(")")
        else:
            kept.append(line)
    return kept


def assert_prints(got, want):
    assert without_calls(str(got).split("\n")) == without_calls(want["text"])


@pytest.mark.parametrize("name", CASES)
def test_fits_print_as_in_r(name):
    fit = quiet_lm(data=trial(), **CASES[name])
    assert_prints(fit, R[f"fit {name}"])
    assert_prints(fit.summary(), R[f"summary {name}"])
    if f"display {name}" in R:
        assert_prints(fit.display(digits=3), R[f"display {name}"])
    assert repr(fit.summary()) == str(fit.summary())
    assert "<table" in fit.summary()._repr_html_()


@pytest.mark.parametrize("want", R["calls"])
def test_long_calls_break_where_r_breaks_them(want):
    lines = str(quiet_lm(want["formula"], trial())).split("\n")
    assert lines[2 : lines.index("", 2)] == want["lines"]


def table_from_r(name):
    want = R[name]
    frame = pd.DataFrame(as_floats(want["values"]).T, want["index"], want["columns"])
    return anova_table(frame, want["heading"])


@pytest.mark.parametrize("name", [name for name in R if name.startswith("table")])
def test_anova_tables_print_as_in_r(name):
    assert str(table_from_r(name)).split("\n") == R[name]["text"]


def test_numbers_are_formatted_as_in_r():
    for case in R["numbers"]:
        assert format_numbers(case["x"], case["digits"]) == case["format"]
        assert format_p_values(case["p"], case["digits"]) == case["pval"]


def test_an_anova_table_is_a_data_frame():
    table = table_from_r("table sequential")
    assert str(pickle.loads(pickle.dumps(table))) == str(table)
    assert type(table.iloc[:2]) is type(table.T) is pd.DataFrame
    table["note"] = "text"
    assert "text" in str(table)


def test_the_call_is_echoed_and_wrapped():
    fit = lineal.lm("y~x+z+u+g+h+firm+log(year)+I(x^2)+I(z^2)", trial(), weights="1/w")
    assert str(fit).split("\n")[2:4] == [
        "lm(formula = y ~ x + z + u + g + h + firm + log(year) + I(x^2) + ",
        "    I(z^2), data = data, weights = 1/w)",
    ]


def test_a_summary_reads_no_rows_until_it_is_printed():
    data = pd.DataFrame(np.random.default_rng(1).normal(size=(200_000, 2)), columns=["x", "y"])
    columns = {name: data[name].to_numpy(copy=True) for name in data}
    fit = lineal.lm("y ~ x", columns)
    before = fit.summary().coefficients
    columns["y"] += 1
    pd.testing.assert_frame_equal(fit.summary().coefficients, before)
    assert "Residuals:\nNot shown. The data has changed since the fit" in str(fit.summary())


def test_the_parts_of_a_summary():
    fit = shelf_fit("aliased")
    summary = pickle.loads(pickle.dumps(fit.summary()))
    kept = fit.coef().dropna().index
    assert list(summary.coefficients.index) == list(kept)
    assert list(summary.aliased[summary.aliased].index) == ["I(2 * x)"]
    assert summary.df == (5, fit.nobs() - 5, 6)
    np.testing.assert_allclose(summary.cov_unscaled * summary.sigma**2, fit.vcov().loc[kept, kept])


def test_each_response_has_the_summary_of_its_own_fit():
    both, alone = (lineal.lm(f"{y} ~ x + g", trial()).summary() for y in ("cbind(y, y2)", "y2"))
    assert list(both) == ["y", "y2"]
    assert str(both["y2"]) == str(both["Response y2"]) == str(alone)
    np.testing.assert_allclose(both.coefficients.loc["y2:x"], alone.coefficients.loc["x"])
    np.testing.assert_allclose(both.fstatistic.loc["y2"], alone.fstatistic)
    assert both.r_squared["y2"] == pytest.approx(alone.r_squared)


def test_a_perfect_fit_prints_no_rounding_noise():
    text = str(quiet_lm("I(0.1 * x + 0.3) ~ x", trial()).summary())
    assert "     0      0      0      0      0 \n" in text
    assert "*" not in text.partition("Residuals:")[2]


@pytest.mark.parametrize("gathered", [10**6, 50, 2], ids=["sorted", "binned", "refined"])
@pytest.mark.parametrize("kind", ["normal", "ties", "outlier"])
def test_residual_quantiles_are_exact(monkeypatch, gathered, kind):
    monkeypatch.setattr("lineal.design.functions.quantiles.MAX_GATHERED", gathered)
    rng = np.random.default_rng(2)
    y = rng.integers(3, size=502) * 1.0 if kind == "ties" else rng.normal(size=502)
    y[7] += 1e9 * (kind == "outlier")
    weights = rng.integers(3, size=502) * 1.0
    weights[7] = 1
    with lineal.options(block_rows=97, threads=2):
        fit = quiet_lm("y ~ 1", {"y": y}, weights=weights)
        want = np.quantile(fit.residuals("pearson"), [0, 0.25, 0.5, 0.75, 1])
        np.testing.assert_allclose(quantiles.residual_quantiles(fit._model)[0], want, rtol=1e-15)


def test_names_cannot_become_markup_or_steer_a_terminal():
    data = trial().assign(g=lambda d: d.g.replace("low", f"z{MARKUP}"))
    fit = lineal.lm(f"`{MARKUP}` ~ g", data.rename(columns={"y": MARKUP}))
    for result in (fit, fit.summary(), fit.display(), fit.anova(), lineal.compare(fit)):
        assert "\x1b" not in str(result)
        assert "&lt;script&gt;<span>$</span>x" in result._repr_html_()
        assert "<script" not in result._repr_html_()


@pytest.mark.parametrize("text", ["=1+1", "+cmd", "-a", "@SUM(A1)", " =1", "\t1", "-1+2"])
def test_spreadsheets_get_no_formulas(text):
    assert escape.spreadsheet(text) == f"'{text}"


@pytest.mark.parametrize("digits", [-1, 2.5, "2", 99])
def test_digits_are_checked(digits):
    with pytest.raises(
        lineal.LinealError, match="`digits` must be a whole number( from 0 to 20|, not)"
    ):
        shelf_fit("simple").display(digits)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: lineal.compare(fit, digit=2), "`compare` has no .* Did you mean `digits`"),
        (lambda fit: lineal.anova(fit, fit, tests="F"), "`anova` has no .* Did you mean `test`"),
        (lambda fit: fit.bootstrap(9, seed=1).confint(levl=0.9), "Did you mean `level`"),
        (lambda fit: fit.emmeans("dens").pairs(adjustment="holm"), "Did you mean `adjust`"),
        (lambda fit: fit.boxcox().plot(axs=None), "Did you mean `ax`"),
        (lambda fit: fit.check().to_html(headings=False), "Did you mean `heading`"),
    ],
)
def test_a_misspelt_keyword_is_named(call, message):
    with pytest.raises(lineal.LinealError, match=message):
        call(lineal.lm("hardness ~ dens", lineal.dataset("janka")))
