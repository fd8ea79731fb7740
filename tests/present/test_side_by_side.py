"""`compare` with fits of several kinds. Its numbers are held to the fits' own, which R checks."""

import pickle

import numpy as np
import pandas as pd
import pytest

import lineal
from lineal import compare, glm, lm


@pytest.fixture(scope="module")
def d():
    rng, n = np.random.default_rng(1), 300
    z, noise = rng.normal(size=(2, n))
    x = z + rng.normal(size=n)
    columns = {"x": x, "z": z, "y": x + noise, "b": (x + noise > 0) * 1, "w": rng.uniform(1, 2, n)}
    columns |= {"firm": rng.integers(0, 20, n), "year": rng.integers(2000, 2004, n)}
    columns |= {"g": rng.choice(list("abc"), n), "k": rng.poisson(np.exp(x / 3 + noise / 2))}
    return pd.DataFrame(columns)


def cells(*fits, **options):
    return compare(*fits, **{"stars": False} | options).to_frame()


def pair(table, row, column):
    """An estimate and what stands below it."""
    at = list(table.index).index(row)
    return table.iloc[at : at + 2, column].tolist()


def test_each_kind_of_fit_has_its_own_measures(d):
    within, iv = lm("y ~ x | firm + year", d, cluster="firm"), lm("y ~ w | year | x ~ z", d)
    logit, counts = glm("b ~ x", d, "binomial"), lineal.glm_nb("k ~ x", d)
    quasi = glm("k ~ x | firm", d, "quasipoisson")
    table = cells(lm("y ~ x", d, weights="w"), within, iv, logit, counts, quasi)
    expected = {
        "Within R²": {1: within.summary().within_r_squared, 2: iv.summary().within_r_squared},
        "First-stage F": {2: iv.iv_tests()["statistic"].iloc[0]},
        "Log-likelihood": {3: logit.loglik(), 4: counts.loglik()},
        "AIC": {3: logit.aic(), 4: counts.aic()},
        "Deviance": {3: logit.deviance(), 4: counts.deviance(), 5: quasi.deviance()},
        "Theta": {4: counts.summary().theta},
    }
    for row, values in expected.items():
        assert list(table.loc[row]) == [f"{values[j]:.3f}" if j in values else "" for j in range(6)]
    assert list(table.loc["firm effects"]) == ["No", "Yes", "No", "No", "No", "Yes"]
    assert list(table.loc["Weights"]) == ["w"] + ["No"] * 5
    assert list(table.loc["Model"])[1:4] == ["least squares", "2SLS", "logit"]
    assert pair(table, "x", 1)[1] == f"({within.tidy().std_error[0]:.3f})"


def test_summaries_and_saved_fits_make_the_same_table(d, tmp_path):
    fits = [
        lm("y ~ w | year | x ~ z", d, cluster="firm"),
        lm("y ~ x + factor(year)", d, weights=d.w.to_numpy()),
        glm("b ~ x + g", d, "binomial", vcov="HC1"),
        glm("k ~ x | firm", d, "poisson"),
    ]
    for j, fit in enumerate(fits):
        fit.save(tmp_path / f"{j}.json")
    loaded = [lineal.load(tmp_path / f"{j}.json") for j in range(len(fits))]
    assert str(compare(loaded)) == str(compare(fits)) == str(compare([f.summary() for f in fits]))
    assert list(cells(fits).loc["Weights"]) == ["No", "Yes", "No", "No"]


def test_the_first_stage_follows_the_chosen_errors(d):
    iv = lm("y ~ 1 | x + w ~ z + g", d)
    table, tests = cells(iv, cluster="firm"), iv.iv_tests(cluster="firm")["statistic"]
    assert table.loc["First-stage F (w)", "(1)"] == f"{tests['Weak instruments (w)']:.3f}"


def test_effects_are_the_same_however_they_are_written(d):
    spellings = ["+ factor(year)", "+ C(year, sum)", "| year", "+ year", "| year^g"]
    fits = [lm(f"y ~ x {each}", d) for each in [*spellings, "+ interaction(g, year)"]]
    table = cells(fits, rename={"year^g": "Cells"})
    assert list(table.loc["year effects"]) == ["Yes", "Yes", "Yes", "No", "No", "No"]
    assert list(table.loc["Cells"]) == ["No"] * 4 + ["Yes"] * 2
    assert [name for name in table.index if "year" in name] == ["year", "year effects"]
    assert "factor(year)2001" in cells(fits, keep="factor(year)").index
    dummies = fits[0], lm("y ~ C(year)", d), fits[3]
    assert list(cells(dummies, drop="C(year)").loc["C(year)"]) == ["Yes", "Yes", "No"]
    assert pair(cells(dummies), "factor(year)2001", 1)[0] == f"{dummies[1].coef().iloc[1]:.3f}"


def test_an_interaction_has_one_row_in_either_order(d):
    d = d.assign(s=d.g.map({"a": "1:1", "b": "1:2", "c": "2:1"}), t=np.resize(["0:0", "2:1"], 300))
    table = cells(lm("y ~ x * s * t", d), lm("y ~ t * s * x", d), rename={"t2:1:x": "Both"})
    assert table.iloc[1:, 0].tolist() == table.iloc[1:, 1].tolist()
    assert "Both" in table.index


def test_separation_leaves_no_number(d):
    with pytest.warns(lineal.LinealWarning, match="Separation"):
        fit = glm("b ~ x + g", d.assign(b=d.b | (d.g == "c")), "binomial")
    assert pair(cells(fit, exponentiate=True), "gc", 0) == ["no finite estimate", ""]


def test_ratios(d):
    logit, line = glm("b ~ x", d, "binomial"), lm("b ~ x", d)
    b, error = logit.summary().coefficients.loc["x"].iloc[:2]
    table = cells(line, logit, exponentiate=True)
    assert pair(table, "x", 0) == pair(cells(line), "x", 0)
    assert pair(table, "x", 1) == [f"{np.exp(b):.3f}", f"({np.exp(b) * error:.3f})"]
    assert list(table.loc["Estimates"]) == ["coefficients", "odds ratios"]
    both = compare(logit, logit, exponentiate=[False, True], below="ci", level=0.9)
    limits = np.exp(logit.confint("x", 0.9, method="wald").iloc[0])
    assert pair(both.to_frame(), "x", 1)[1] == "[{:.3f}, {:.3f}]".format(*limits)
    assert "90% Wald confidence intervals" in str(both)


def test_effects_stand_beside_coefficients(d):
    logit = glm("b ~ x + g + factor(year)", d, "binomial", cluster="firm")
    slopes, by = logit.avg_slopes(), logit.avg_slopes("x", by="g")
    means = pickle.loads(pickle.dumps(logit.avg_predictions("g", newdata=d[:50])))
    table = cells(lm("b ~ x + g | year", d), slopes, by, means)
    rows = ["x", "gb", "gc", "x | g = a", "x | g = b", "x | g = c", "g: a", "g: b", "g: c"]
    assert list(table.index[1:19:2]) == rows
    for row, column, found in (("gc", 1, slopes.query("contrast == 'c - a'")), ("g: a", 3, means)):
        estimate, error = found[["estimate", "std_error"]].iloc[0]
        assert pair(table, row, column) == [f"{estimate:.3f}", f"({error:.3f})"]
    assert list(table.loc["year effects"]) == ["Yes"] * 4
    assert list(table.loc["Averaged over"]) == ["", "", "", "50"]
    assert list(table.loc["Standard errors"]) == ["classical"] + ["by firm"] * 3
    with pytest.raises(lineal.LinealError, match="same `level`"):
        compare(slopes, below="ci", level=0.9)
    with pytest.raises(lineal.LinealError, match="has its standard errors already"):
        compare(slopes, vcov="HC1")


def test_stars_and_lags(d):
    fit = lm("y ~ x + w", d)
    p = fit.tidy().p_value[2]
    table = compare(fit, stars=[p / 2, 0.999, p * 1.01])
    assert table.to_frame().loc["w", "(1)"].count("*") == 2
    assert str(compare(fit, stars=[0.1, 0.05])).endswith(". * p < 0.1, ** p < 0.05")
    lagged = compare(fit, fit, vcov=["HC1", "NW"], lag=2)
    assert str(lagged) == str(compare(fit.summary("HC1"), fit.summary("NW", lag=2)))


def test_own_rows_and_captions_stay_text(d):
    fit = lm("y ~ x", d)
    table = compare([fit] * 5, rows={"R&D": ["<b>-5%*", 0.12345, 2001, True, None]})
    assert list(table.to_frame().loc["R&D"]) == ["<b>-5%*", "0.123", "2001", "Yes", ""]
    assert "&lt;b&gt;-5%*</td>" in table.to_html()
    assert r"&lt;b&gt;-5%\*" in table.to_markdown()
    latex = table.to_latex("100% of $y_i", "tab:a_1")
    assert r"R\&D & \textless{}b\textgreater{}-5\%{*} &" in latex
    assert (
        "\\caption{100\\% of \\$y\\_i}\n\\label{tab:a_1}\n\\medskip\n" + table.to_latex() in latex
    )
    for caption, label in ((None, "tab:a"), ("A", r"a}\input{x")):
        with pytest.raises(lineal.LinealError, match="must go with a `caption`"):
            table.to_latex(caption, label)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stars": [10, 5, 1]}, "between 0 and 1"),
        ({"rows": {"Sample": ["all"]}}, "The row `Sample` needs one for each fit: 2, not 1"),
        ({"exponentiate": True}, r"In column 1, exp\(b\) is no ratio"),
        ({"exponentiate": [False]}, "`exponentiate` needs one for each fit"),
        ({"lag": 2}, "lag"),
    ],
)
def test_mistakes(d, options, message):
    with pytest.raises(lineal.LinealError, match=message):
        compare(lm("y ~ x", d), glm("b ~ x", d, "binomial", link="probit"), **options)
