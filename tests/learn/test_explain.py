"""Each topic's values are the fit's, and its three views are sound."""

import re
import sys
import threading
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from numpy.testing import assert_allclose
from shelf import SHELF, quiet_lm, shelf_fit, trial

import lineal
from lineal.learn.explain import TOPICS, topics_for
from lineal.learn.maths import to_latex, to_lines
from lineal.present.text import width

JANKA = lineal.lm("hardness ~ dens", lineal.dataset("janka"))


def values(fit, topic):
    return {step.title: step.value for step in fit.explain(topic).steps}


def words(page):
    return " ".join(str(page).split())


def well_formed(html):
    return ElementTree.fromstring(html)


@pytest.mark.parametrize("name", SHELF)
def test_every_topic_agrees_with_the_fit_and_fits_a_terminal(name):
    fit = shelf_fit(name)
    for topic in topics_for(fit._model):
        explanation = fit.explain(topic)
        digits = [step.digits for step in explanation.steps if step.digits is not None]
        assert topic == "solvers" or min(digits) > 11, topic
        text = str(explanation)
        assert topic == "source" or max(map(width, text.splitlines())) <= 80, topic
        assert not re.search(r"[⟨⟦\x02$]|\bnan\b", text) or topic == "source", topic


@pytest.mark.parametrize("name", ["simple", "multiple", "zero_weights", "factors", "offset"])
def test_values_are_those_of_the_public_methods(name):
    fit = shelf_fit(name)
    with lineal.options(block_rows=7, threads=2):
        in_blocks = shelf_fit(name)
        found = {topic: values(in_blocks, topic) for topic in TOPICS}
    summary, coef = fit.summary(), fit.coef()
    x = summary.coefficients.loc["x"].to_numpy()
    errors = found["standard-errors"]
    pairs = [
        (found["design"]["One row, put together"], fit.fitted().iloc[0]),
        (found["formulas"]["The slope"], coef["x"]),
        (found["formulas"]["The intercept"], coef.iloc[0]),
        (found["matrices"]["The coefficients"], coef),
        (found["matrices"]["The inverse"], summary.cov_unscaled),
        (found["qr"]["Back-substitution"], coef),
        (found["qr"]["R and Q'y"].iloc[:, :-1].abs(), fit.qr().r.abs()),
        (found["qr"]["The residual sum of squares comes free"], fit.deviance()),
        (found["solvers"]["The answer to beat"], coef),
        (errors["The residual standard error"], fit.sigma()),
        (errors["The standard error of the slope"], x[1]),
        (errors["The t value"], x[2]),
        (errors["The p-value"], x[3]),
        (found["r-squared"]["One less the share left over"], summary.r_squared),
        (found["r-squared"]["The share explained"], summary.r_squared),
        (found["r-squared"]["A squared correlation"], summary.r_squared),
        (found["r-squared"]["Adjusted R²"], summary.adj_r_squared),
        (found["standardized"]["Back to the data's units"], coef.iloc[1:].squeeze()),
        (
            found["reverse"]["Their product is r², not 1"],
            x[2] ** 2 / (x[2] ** 2 + fit.df_residual()),
        ),
        (found["leverage"]["The hat matrix"], fit.hatvalues()),
        (found["leverage"]["Leverage is distance from the mean"], fit.hatvalues()),
    ]
    for ours, theirs in pairs:
        assert_allclose(ours, theirs, rtol=1e-9, atol=1e-11 * np.abs(np.asarray(theirs)).max())
    assert found["leverage"]["The hat matrix"].index.equals(fit.hatvalues().index)


def test_a_weighted_line_has_weights_in_its_sums():
    data = trial()
    fit = lineal.lm("y ~ x", data, weights="w")
    x, y, w = data.x, data.y, data.w
    expected = [w.sum(), w @ x, w @ y, w @ x**2, w @ (x * y)]
    assert_allclose(values(fit, "formulas")["Five sums"], expected)
    covariance = np.cov(x, y, aweights=w)
    r = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
    assert values(fit, "standardized")["The slope in those units"] == pytest.approx(r)
    assert "x̄ = Σwx / Σw" in str(fit.explain("formulas"))
    for topic in topics_for(fit._model):
        assert all(step.digits is None or step.digits > 11 for step in fit.explain(topic).steps)


@pytest.mark.parametrize("others", ["", " + g + z"])
def test_the_reverse_slope_is_that_of_the_reverse_fit(others):
    forward, backward = (
        lineal.lm(f"{f}{others}", trial(), weights="w") for f in ("y ~ x", "x ~ y")
    )
    assert values(forward, "reverse")["The slope of x on y"] == pytest.approx(backward.coef()["y"])


def test_the_wording_of_a_derivation():
    assert "    b = Sxy / Sxx = 371186 / 6454.66 = 57.5067\n" in str(JANKA.explain("formulas"))
    assert (
        "    X'X = ⎡  n   Σx ⎤ = ⎡     36  1646.4 ⎤\n          ⎣ Σx  Σx² ⎦   ⎣ 1646.4   81750 ⎦\n"
    ) in str(JANKA.explain("matrices"))
    assert r"b = \frac{S_{xy}}{S_{xx}} = \frac{371186}{6454.66} = 57.5067" in (
        JANKA.explain("formulas").to_markdown()
    )


def test_notation():
    formula = "s √⟨⟨1⟩/⟨n − p⟩ + x̄²⟩ × 1.5e-07"
    assert to_lines(formula) == ["s √(1 / (n - p) + x̄²) × 1.5e-07"]
    assert to_latex(formula) == r"s \sqrt{\frac{1}{n - p} + \bar{x}^{2}} \times 1.5{\times }10^{-7}"


@pytest.mark.parametrize(
    ("formula", "contrasts", "sentence"),
    [
        ("y ~ g * x", None, "for one more unit of `x` where `g` is `ctl`."),
        ("y ~ g * x", None, "as `g` goes from `ctl` to `high` where `x` is 0."),
        ("y ~ g * x", None, "how much the slope of `x` changes as `g` goes from `ctl` to `low`."),
        ("y ~ g / x", None, "for one more unit of `x` where `g` is `high`."),
        ("y ~ 0 + g", None, "is ŷ where `g` is `ctl`."),
        ("y ~ g", {"g": "SAS"}, "That makes `low` the baseline"),
        ("y ~ g", {"g": "sum"}, "is ŷ, averaged over the levels of `g`."),
        ("y ~ g", {"g": "sum"}, "from the average of the levels of `g` to `high`."),
        ("y ~ x + I(x^2)", None, "Other columns move with this one"),
        ("y ~ x + I(2 * x)", None, "`I(2 * x)` has no coefficient: it can be made from `x`,"),
        ("y ~ g * cell", None, "`glow:cellq` has no coefficient: it is zero in every row."),
    ],
)
def test_coefficients_in_words(formula, contrasts, sentence):
    assert sentence in words(quiet_lm(formula, trial(), contrasts=contrasts).explain("design"))


def test_lost_digits_are_admitted_and_measured():
    year = np.arange(1990, 2021)
    fit = lineal.lm("y ~ t + I(t^2) + I(t^3)", {"t": year, "y": np.sin(year)})
    step = fit.explain("matrices").steps[-1]
    assert step.digits < 4
    assert re.search(
        r"! (Not one digit|Only \d digit|This route breaks)", str(fit.explain("matrices"))
    )
    digits = values(fit, "solvers")["The digits that each method keeps"]
    assert digits["inverse"] < 4 < digits["qr"] < 11 < 14 < digits["fit"]
    assert "That is Cholesky-QR." in words(fit.explain("qr"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e160, 1e-160])
def test_overflow_is_told_not_raised(scale):
    fit = lineal.lm("y ~ x", trial().assign(x=lambda d: d.x * scale))
    assert "! This route breaks down here" in str(fit.explain("matrices"))
    assert_allclose(values(fit, "qr")["Back-substitution"], fit.coef())
    assert all(fit.explain(topic).to_markdown() for topic in TOPICS)


def test_a_large_factor_shows_a_corner():
    rng = np.random.default_rng(1)
    data = {"x": rng.normal(size=6000), "g": np.arange(6000) // 3, "y": rng.normal(size=6000)}
    fit = lineal.lm("y ~ x + factor(g)", data)
    for topic in set(topics_for(fit._model)) - {"source"}:
        explanation = fit.explain(topic)
        assert len(str(explanation).splitlines()) < 160
        assert all(step.digits is None or step.digits > 10 for step in explanation.steps)
    assert values(fit, "formulas")["The slope"] == pytest.approx(fit.coef()["x"])
    assert "1,999 columns of `factor(g)` were absorbed" in words(fit.explain("qr"))


def test_a_saved_fit_explains_what_it_can(tmp_path):
    fit = shelf_fit("weighted")
    fit.save(tmp_path / "fit")
    loaded = lineal.load(tmp_path / "fit")
    assert set(TOPICS) - set(topics_for(loaded._model)) == {"solvers", "leverage", "source"}
    for topic in ("formulas", "standard-errors", "r-squared", "standardized", "reverse"):
        for ours, theirs in zip(loaded.explain(topic).steps, fit.explain(topic).steps, strict=True):
            assert_allclose(ours.value, theirs.value, rtol=1e-9)


def test_topics_that_do_not_apply_name_one_that_does():
    with pytest.raises(lineal.LinealError, match=r'no predictor.*Try `explain\("matrices"\)`'):
        shelf_fit("intercept_only").explain("r-squared")
    with pytest.raises(lineal.LinealError, match="no topic `matrix`. Did you mean `matrices`"):
        JANKA.explain("matrix")
    with pytest.raises(lineal.LinealError, match="needs a fit with one response"):
        lineal.lm("cbind(y, y2) ~ x", trial()).explain()
    assert JANKA.explain().steps[-1].value == tuple(TOPICS)


@pytest.mark.parametrize("block_rows", [None, 7])
def test_the_source_is_the_code_that_ran(block_rows):
    tracers = sys.gettrace(), threading.gettrace()
    with lineal.options(block_rows=block_rows):
        explanation = lineal.lm("y ~ x + g", trial(), weights=trial().w.to_numpy()).explain(
            "source"
        )
    assert (sys.gettrace(), threading.gettrace()) == tracers
    chain = explanation.steps[0].value
    assert chain.function[0] == "lm"
    assert (chain.depth[1:] > 0).all()
    for function, file, line in chain[["function", "file", "line"]].to_numpy():
        lines = Path(file).read_text(encoding="utf-8").splitlines()[line - 1 : line + 2]
        assert f"def {function.rpartition('.')[2]}(" in "".join(lines)
    assert "lapack.dpotrf" in str(explanation)
    assert re.search(r"→ +\d+ .*np\.(dot|matmul)", str(explanation))


def test_the_source_of_a_fit_on_the_callers_variables():
    x, y, g, power, level = trial().x, trial().y, trial().g, 2, "ctl"  # noqa: F841
    assert lineal.lm("y ~ I(x^power) + I(g == level)").explain("source").steps[1].digits == 15


def test_names_stay_text():
    name, level = "<img src=x> $a_1$ | *b*", "</code><script>\x1b[2J`\\frac{$"
    data = trial().rename(columns={"x": name}).assign(g=lambda d: d.g.replace("low", level))
    data.index = pd.Index([f"<i>{k}" for k in range(len(data))])
    fit = lineal.lm(f"y ~ `{name}` * g", data)
    markdown = MarkdownIt().enable("table")
    pages = [fit.check(), *(fit.explain(topic) for topic in [None, *TOPICS])]
    for page in pages:
        assert "\x1b" not in str(page)
        for html in (page.to_html(), f"<div>{markdown.render(page.to_markdown())}</div>"):
            assert {"img", "script", "i"}.isdisjoint(n.tag for n in well_formed(html).iter())
    design = fit.explain("design")
    for html in (design.to_html(), f"<div>{markdown.render(design.to_markdown())}</div>"):
        shown = {node.text for node in well_formed(html).iter("code")}
        assert {name, level.replace("\x1b", r"\x1b")} <= shown
    assert well_formed(JANKA.explain("matrices")._repr_html_()).findall(".//mtable")


@pytest.mark.parametrize("name", ["simple", "multiple", "zero_weights", "factors", "offset"])
def test_intervals_and_the_f_test_are_the_fits(name):
    fit = shelf_fit(name)
    _, coefficient, _, mean, case = (step.value for step in fit.explain("intervals").steps)
    assert_allclose(coefficient, fit.confint().loc["x"])
    first = fit.hatvalues().index[0]
    assert_allclose(mean, fit.predict(interval="confidence").loc[first, ["lwr", "upr"]])
    assert_allclose(case, fit.predict(interval="prediction").loc[first, ["lwr", "upr"]])
    found, table = values(fit, "anova"), fit.anova().iloc[:-1]
    assert_allclose(found["The p-value"], fit.summary().p_value)
    if len(table) > 1:
        assert_allclose(found["Term by term"], table["Sum Sq"])


@pytest.mark.parametrize(
    ("formula", "reading"),
    [
        ("I(3 * log2(x)) ~ log(x)", "doubling `x` changes ŷ by 3."),
        ("log10(1.25^x) ~ x", "multiplies `1.25^x` by 1.25, a rise of 25%."),
        ("log(1/x) ~ log(x, 10)", "elasticity is -1: 1% more `x` goes with about 1% less"),
        ("log(0.8^(x > 2)) ~ I(x > 2)", "by 0.8, a fall of 20%."),
    ],
)
def test_logs_are_read_in_the_datas_own_terms(formula, reading):
    assert reading in words(quiet_lm(formula, {"x": [1.0, 2, 3, 5, 8]}).explain())


def test_a_worked_example_takes_the_plainest_column():
    fit = lineal.lm("mpg ~ poly(disp, 2) + wt * am + log(hp) + qsec", lineal.dataset("mtcars"))
    assert "We find the coefficient of `qsec`" in words(fit.explain("formulas"))


def test_qr_says_what_the_triangle_is_without_the_rows(tmp_path):
    JANKA.save(tmp_path / "fit.json")
    text = words(lineal.load(tmp_path / "fit.json").explain("qr"))
    assert "R is a triangle" in text
    assert "same triangle" not in text
