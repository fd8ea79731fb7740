"""What to compare: each check's Python, its R, and when the two are meant to agree."""

from collections.abc import Callable
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from matching import assert_matches, without_call

import lineal

ONE_LEVEL = "only to factors with 2 or more levels"


class Check(NamedTuple):
    python: Callable
    r: str
    applies: Callable = lambda model: True
    rtol: float = 1e-7


def has_noise(model):
    """R makes errors and p-values out of rounding noise; lineal does not."""
    return not model.is_perfect


def r_counts_rows(model):
    """With no coefficient at all, R's summary counts rows of weight zero as observations."""
    return has_noise(model) and (model.design.width or not model.tally.zero_weight)


FIT = {
    "coef": Check(lambda fit, _: fit.coef(), "coef(fit)"),
    "model_matrix": Check(
        lambda fit, _: fit.model_matrix().pipe(lambda x: x * (x.abs() > 1e-15)),
        "{x <- model.matrix(fit); x * (abs(x) > 1e-15)}",
    ),
    "fitted": Check(lambda fit, _: fit.fitted(), "fitted(fit)"),
    "df": Check(lambda fit, _: [fit.nobs(), fit.df_residual()], "c(nobs(fit), df.residual(fit))"),
    "residuals": Check(lambda fit, _: fit.residuals(), "resid(fit)", has_noise),
    "vcov": Check(lambda fit, _: fit.vcov(), "vcov(fit)", has_noise),
    "coefficients": Check(
        lambda fit, _: fit.summary().coefficients, "coef(summary(fit))", has_noise
    ),
    "aic": Check(lambda fit, _: fit.aic(), "AIC(fit)", has_noise),
    "print": Check(lambda fit, _: str(fit), "printed(fit)", has_noise),
    "summary": Check(lambda fit, _: str(fit.summary()), "printed(summary(fit))", r_counts_rows),
    "predict": Check(
        lambda fit, _: fit.predict(se_fit=True),
        "with(predict(fit, se.fit = TRUE), cbind(fit, se_fit = se.fit))",
        lambda model: has_noise(model) and not model.tally.zero_weight and model.rank,
    ),
}


def when(*conditions):
    """Every method needs some noise, some spare degrees of freedom, and some coefficient."""
    return lambda m: (
        not m.is_perfect and m.df_residual > 2 and m.rank and all(c(m) for c in conditions)
    )


def full_rank(model):
    return model.rank == model.design.width


def no_zero_weights(model):
    """sandwich counts such rows as observations."""
    return not model.tally.zero_weight


def not_padded(model):
    """R pads the leverages with 0, and sandwich and car mishandle the padding."""
    return model.spec.na_action != "exclude"


def no_leverage_one(model):
    """There, whether R gives NaN, Inf or a number is decided by its rounding errors."""
    return lineal.Fit(model).hatvalues().max() < 1 - 1e-5


def plain(model):
    """lmtest ignores weights and offsets, counts aliased columns, and assumes an intercept."""
    simple = not model.is_weighted and not model.recipe.offsets and model.design.intercept
    return simple and full_rank(model) and not_padded(model) and model.rank > 1


def has_terms(model):
    return bool(model.design.spans)


def never_only_offset(model):
    """If a drop leaves no column, R's drop1 forgets the offset."""
    return model.design.intercept or len(model.design.spans) > 1 or not model.recipe.offsets


def by_lmtest(call):
    """lmtest rebuilds the matrix with default contrasts, which without margins is another model."""
    same = "all.equal(deviance(update(fit, contrasts = NULL)), deviance(fit))"
    return f"{{stopifnot({same}); lmtest::{call}}}"


def one_way(model):
    """`a` enters as itself only, beside plain numbers and factors."""
    variables = [node.text for node in model.design.terms.variables[1:]]
    simple = {"a", "b", "o", "word", "x", "z", "u", "gappy", "log(z)", "I(x^2)", "poly(x, 2)"}
    whole = model.design.terms.labels.count("a") and not model.recipe.offsets
    return whole and set(variables) <= simple and full_rank(model) and no_zero_weights(model)


def same_name(method, r, *conditions):
    return Check(lambda fit, _: getattr(fit, method)(), r, when(*conditions), 1e-6)


def result_of(method, r, *conditions, rtol=1e-6):
    def python(fit, _):
        result = getattr(fit, method)()
        return [result.statistic, result.p_value]

    return Check(python, f"with({r}, unname(c(statistic, p.value)))", when(*conditions), rtol)


def robust(r, **options):
    conditions = when(no_zero_weights, not_padded, no_leverage_one, full_rank)
    return Check(lambda fit, _: fit.vcov(**options), f"sandwich::{r}", conditions, 1e-6)


def last_coefficient_is_one(fit, _):
    return fit.linear_hypothesis(f"{fit.coef().index[-1]} = 1").statistic


EACH_ROW = (not_padded, no_leverage_one)
WITH_SUM_CONTRASTS = """{
    factors <- names(attr(model.matrix(fit), "contrasts"))
    sums <- if (length(factors)) sapply(factors, function(f) "contr.sum", simplify = FALSE)
    refit <- eval(bquote(update(fit, contrasts = .(sums))))
    stopifnot(all.equal(deviance(refit), deviance(fit), scale = deviance(fit)))
    car::Anova(refit, type = 3)
}"""
# car can misjudge a term's rank in a poorly conditioned fit.
CHECKED_TYPE_2 = "{table <- car::Anova(fit); stopifnot(table$Df == anova(fit)$Df); table}"
# R's add1 can lose or recode a term when it rewrites the formula; its first row then shows that.
CHECKED_ADD1 = """{
    table <- add1(fit, ~ . + w + firm)
    stopifnot(all.equal(table$RSS[1], deviance(fit), scale = deviance(fit)))
    table[c("Df", "RSS", "AIC")]
}"""

METHODS = {
    "hatvalues": same_name("hatvalues", "hatvalues(fit)", not_padded),
    "rstandard": same_name("rstandard", "rstandard(fit)", *EACH_ROW),
    "rstudent": same_name("rstudent", "rstudent(fit)", *EACH_ROW),
    "cooks_distance": same_name("cooks_distance", "cooks.distance(fit)", *EACH_ROW),
    "dffits": same_name("dffits", "dffits(fit)", *EACH_ROW),
    "dfbetas": same_name("dfbetas", "dfbetas(fit)", *EACH_ROW),
    "covratio": same_name("covratio", "covratio(fit)", *EACH_ROW),
    "confint": same_name("confint", "confint(fit)"),
    "anova": same_name("anova", "anova(fit)"),
    "anova text": Check(lambda fit, _: fit.anova(), "printed(anova(fit))", when()),
    "anova 2": Check(
        lambda fit, _: fit.anova(type=2), CHECKED_TYPE_2, when(full_rank, has_terms), 1e-6
    ),
    "anova 3": Check(
        lambda fit, _: fit.anova(type=3), WITH_SUM_CONTRASTS, when(full_rank, has_terms), 1e-6
    ),
    "drop1": Check(
        lambda fit, _: fit.drop1(test="F")[["Df", "RSS", "AIC"]],
        'drop1(fit, test = "F")[c("Df", "RSS", "AIC")]',
        when(no_zero_weights, never_only_offset),
    ),
    "add1": Check(
        lambda fit, _: fit.add1("~ . + w + firm")[["Df", "RSS", "AIC"]],
        CHECKED_ADD1,
        when(no_zero_weights, lambda model: model.df_residual > 9),
    ),
    "step": Check(
        lambda fit, _: fit.step().coef(),
        "coef(step(fit, trace = 0))",
        when(no_zero_weights, full_rank, lambda model: not model.tally.missing),
    ),
    "vif": same_name(
        "vif",
        "car::vif(fit)",
        full_rank,
        lambda model: model.design.intercept and len(model.design.spans) > 1,
    ),
    "glance": Check(
        lambda fit, _: fit.glance().to_numpy(float)[0],
        "unname(unlist(broom::glance(fit)))",
        when(has_terms),
    ),
    "HC1": robust('vcovHC(fit, "HC1")', type="HC1"),
    "HC3": robust('vcovHC(fit, "HC3")', type="HC3"),
    "cluster": robust(
        "vcovCL(fit, cluster = data[rownames(model.frame(fit)), 'firm'])", cluster="firm"
    ),
    "NW": robust("NeweyWest(fit, lag = 2, prewhite = FALSE)", type="NW", lag=2),
    "hypothesis": Check(
        last_coefficient_is_one,
        "car::linearHypothesis(fit, diag(fit$rank)[fit$rank, ], 1)$F[2]",
        when(full_rank),
        1e-6,
    ),
    "bptest": result_of("bptest", by_lmtest("bptest(fit)"), plain),
    "bgtest": result_of("bgtest", by_lmtest("bgtest(fit)"), plain),
    "dwtest": Check(
        lambda fit, _: fit.dwtest().statistic, by_lmtest("dwtest(fit)$statistic[[1]]"), when(plain)
    ),
    "shapiro": result_of(
        "shapiro_test", "shapiro.test(resid(fit))", lambda m: not m.is_weighted, rtol=1e-4
    ),
    "emmeans": Check(
        lambda fit, _: fit.emmeans("a")[["emmean", "se"]],
        """with(summary(emmeans::emmeans(fit, "a", nesting = NULL)),
                data.frame(emmean, se = SE, row.names = a))""",
        when(one_way),
    ),
    "terms": Check(
        lambda fit, _: fit.predict(type="terms"),
        'predict(fit, type = "terms")',
        when(has_terms, full_rank, not_padded),
        1e-6,
    ),
    "simulate": Check(
        lambda fit, _: fit.simulate(2, seed=1),
        "simulate(fit, 2, seed = 1)",
        when(no_zero_weights, not_padded),
    ),
}


def compare(check, fit, data, want):
    got = check.python(fit, data)
    if "text" not in want:
        assert_matches(got, want if np.ndim(got) else want["values"][0], check.rtol, 1e-8)
        return
    ours, theirs = str(got), "\n".join(want["text"])
    if "Residuals:" in theirs and has_zero_residuals(fit):
        ours, theirs = (text[text.index("Coefficients") :] for text in (ours, theirs))
    for line, wanted in zip_longest(without_call(ours), without_call(theirs)):
        assert line == wanted, f"\n        {line}\n        {wanted}"


def has_zero_residuals(fit):
    """If a summary lists every residual, it prints the rounding noise in these."""
    return 0 < fit.df_residual() <= 5 and fit.residuals("pearson").abs().min() < 1e-8 * fit.sigma()
