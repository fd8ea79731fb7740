"""`check()` beside the tests that it stands for; and `explain`, which has no peer."""

from functools import partial

import statsmodels.formula.api as smf
from harness import Case, Python, R, numeric_formula, simulate
from scipy import stats
from statsmodels.stats import diagnostic, stattools

import lineal

BATTERY = """list(lmtest::resettest(fit), lmtest::bptest(fit), lmtest::dwtest(fit, exact = FALSE),
shapiro.test(head(resid(fit), 5000)), car::outlierTest(fit), cooks.distance(fit), car::vif(fit))"""


def battery(fit):
    """Without studentized residuals or VIFs, for which statsmodels refits the model."""
    return (
        diagnostic.linear_reset(fit, 3, use_f=True).pvalue,
        diagnostic.het_breuschpagan(fit.resid, fit.model.exog),
        stattools.durbin_watson(fit.resid),
        stats.shapiro(fit.resid[:5000]),
        fit.get_influence().cooks_distance,
    )


def cases(n, p):
    formula, data = numeric_formula(p), partial(simulate, n, p)

    def ours(run):
        return Python(run, lambda _: 0, lambda inputs: lineal.lm(formula, inputs.pandas))

    peers = {
        "R": R(BATTERY, "0", f"fit <- lm({formula}, d, y = TRUE)"),
        "statsmodels": Python(battery, lambda _: 0, lambda i: smf.ols(formula, i.pandas).fit()),
    }
    # Each tool draws its own conclusions, so there is no one answer to compare.
    return [
        Case(
            f"check, {n:,} x {p}",
            data,
            ours(lambda fit: fit.check()),
            peers,
            rtol=None,
        ),
        Case(f"explain, {n:,} x {p}", data, ours(lambda fit: str(fit.explain("qr"))), rtol=None),
    ]


CASES = [*cases(50, 3), *cases(200_000, 10)]
