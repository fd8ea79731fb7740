"""`explain` for a fit with a bar: subtracting means is adding dummies, and the two stages."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.engine.blocks import FitBlock
from lineal.errors import LinealError, counted, joined, quoted
from lineal.estimators.panel.model import PanelModel, Scoring
from lineal.inference.covariance.factored import classical
from lineal.inference.panel.instruments import WEAK, iv_tests
from lineal.learn.blocks import Equation, Table, code
from lineal.learn.explanation import Explanation, Step
from lineal.learn.maths import number

_SHOWN = 6
_MOST_DUMMIES = 4_000_000  # rows times columns
_TITLES = {"fixed-effects": "Subtracting means is adding dummies", "two-stages": "The two stages"}


def explain(model: PanelModel, topic: str | None) -> Explanation:
    """With no topic, each that applies."""
    sheet, terms = _Sheet(model), model.design.terms
    topics = ["fixed-effects"] * bool(terms.effects) + ["two-stages"] * bool(len(sheet.endogenous))
    name = topic and topic.strip().lower().replace("_", "-").replace(" ", "-")
    if not (topics and len(sheet.slopes)):
        raise LinealError("This fit has no slope that the bar changes, so nothing to explain.")
    if name is not None and name not in topics:
        raise LinealError(
            f"There is no topic {quoted(topic)} for this fit, which has "
            f"{joined(list(map(quoted, topics)))}. The others are for a formula without a bar."
        )
    model.require_rows()
    topics, steps = [name] if name else topics, list[Step]()
    with np.errstate(all="ignore"):
        for each in topics:
            steps += _fixed_effects(sheet) if each == "fixed-effects" else _two_stages(sheet)
    lead = f"The fit is {code(terms.text[:200])}, on {counted(model.n, 'row')}."
    lead += " Every mean and sum below is weighted." * model.is_weighted
    return Explanation(name, "; ".join(_TITLES[each] for each in topics), lead, steps)


@dataclass(frozen=True, eq=False)
class _Sheet:
    """Columns are numbered as in `Columns`: regressors, other instruments, and the response."""

    model: PanelModel

    @cached_property
    def regressors(self) -> Array:
        return np.flatnonzero(~self.model.aliased)

    @cached_property
    def slopes(self) -> Array:
        return self.regressors[self.regressors >= self.model.design.intercept]

    @cached_property
    def endogenous(self) -> Array:
        return np.flatnonzero(self.model.stages.is_endogenous if self.model.stages else [])

    @cached_property
    def instruments(self) -> Array:
        stages = self.model.stages
        return self.regressors if stages is None else stages.instruments[stages.first.kept]

    @cached_property
    def names(self) -> list[str]:
        design = self.model.design
        return list(map(code, (*design.names, *self.model.instruments, *design.response_names)))

    @cached_property
    def scoring(self) -> Scoring:
        assert self.model.predictor.scoring is not None
        return self.model.predictor.scoring

    @cached_property
    def sums(self) -> Array:
        """The cross-products of the columns, less their means or their effects."""
        return np.asarray(self.model.fold(partial(_products, self.scoring), operator.add))

    def regress(self, on: Array) -> Array:
        """Every column on these, by the normal equations."""
        return np.linalg.lstsq(*_scaled(self.sums, on))[0] / np.sqrt(self.sums[on, on])[:, None]

    @cached_property
    def second_stage(self) -> Array:
        """The regressors' coefficients. As their own instruments, they give least squares."""
        x, fitted = self.regressors, self.regress(self.instruments)[:, self.regressors]
        products = fitted.T @ self.sums[self.instruments]
        return np.linalg.solve(products[:, x], products[:, -1])

    def step(self, title: str, coef: Array, *words: str) -> Step:
        """One that shows the slopes among these coefficients, and compares them with the fit's."""
        coef, model = coef[-len(self.slopes) :], self.model
        own = model.estimate.coef[self.slopes, 0]
        rows = zip((self.names[j] for j in self.slopes[:_SHOWN]), coef, own, strict=False)
        value = pd.Series(coef, [model.design.names[j] for j in self.slopes])
        scale = np.fmax(np.abs(own), classical(model).standard_errors()[self.slopes])
        table = Table(["", "this way", "the fit"], rows)
        return Step(title, value, *words, table).compared("`coef()`", own, scale)


def _scaled(sums: Array, on: Array) -> tuple[Array, Array]:
    lengths = np.sqrt(sums[on, on])[:, None]
    return sums[np.ix_(on, on)] / lengths / lengths.T, sums[on] / lengths


def _products(scoring: Scoring, block: FitBlock) -> Array:
    columns = scoring.demeaned(block.frame)[1:] * block.root_weights
    return np.asarray(columns @ columns.T)


def _first_rows(model: PanelModel, scoring: Scoring, j: int) -> list[list[str | float]]:
    """Some rows of one level: column j and the response, each before and after."""
    frame, v = model.require_rows().sample().complete(), model.design.terms.effects[0]
    codes = frame.factor(v).codes
    frame = frame.take(np.flatnonzero(codes == codes[:1])[:_SHOWN]) if len(frame) else frame
    before = scoring.columns.centred(frame)[1:] + scoring.columns.centre[:, None]
    after = scoring.demeaned(frame)[1:]
    return [
        [code(frame.locate(i)[1])]
        + [x for k in (j, -1) for x in (before[k, i], before[k, i] - after[k, i], after[k, i])]
        for i in range(len(frame))
    ]


def _fixed_effects(sheet: _Sheet) -> Iterator[Step]:
    model, j = sheet.model, int(sheet.slopes[0])
    names = [code(model.design.terms.variables[v].text) for v in model.design.terms.effects]
    how = f"From each column, subtract its mean in the row's level of {names[0]}."
    if len(names) > 1:
        how += (
            f" Do so for {joined(names[1:])} too. That disturbs the first means, so go round until "
            "all are zero; lineal solves for where that ends. Call all that was subtracted $m$."
        )
    rows = _first_rows(model, sheet.scoring, j)
    headings = ["row", "$x$", "$m_x$", "$x̃$", "$y$", "$m_y$", "$ỹ$"]
    yield Step(
        "Subtract the means",
        pd.DataFrame([row[1:] for row in rows], columns=["x", "m_x", "x̃", "y", "m_y", "ỹ"]),
        f"{how} With $x$ for {sheet.names[j]} and $y$ for {sheet.names[-1]}, in one level:",
        Table(headings, rows),
        "Whatever is constant within a level has become zero, measured or not. So it cannot bias "
        "a slope, and cannot have one.",
    )
    way = "two-stage least squares" if len(sheet.endogenous) else "least squares"
    yield sheet.step(
        "Fit what is left",
        sheet.second_stage,
        f"Fit $ỹ$ to the columns $x̃$ by {way}, with no intercept. It uses changes within levels.",
    )
    levels = sum(model.panel_recipe.sizes.values())
    theorem = (
        "A regression on dummies fits the levels' means, so $x̃$ is the residual of $x$ on them. "
        "Fitting residuals to residuals gives the whole model's slopes (Frisch and Waugh 1933)."
    )
    if model.tally.complete * (levels + len(sheet.names)) <= _MOST_DUMMIES:
        words = f"Now subtract nothing, and fit with a column of 0 and 1 for all {levels:,} levels."
        yield sheet.step("Add dummies instead", _with_dummies(sheet), words, theorem)
    else:
        words = f"The {levels:,} dummies are too many to write out here, but would change nothing."
        yield Step("Add dummies instead", levels, words, theorem)
    yield Step(
        "Count the effects",
        model.df_residual,
        f"The means were estimated too, and cost {model.effects.rank:,} degrees of freedom:",
        Equation("df", f"{model.n} − {model.rank} − {model.effects.rank}", model.df_residual),
        "`lm` on columns that you demeaned yourself would not know that. Its standard errors would "
        f"be {number((model.df_residual / (model.n - model.rank)) ** 0.5, 3)} of the right ones.",
    )


def _written_out(scoring: Scoring, sizes: dict[int, int], block: FitBlock) -> Array:
    dummies = [np.arange(size)[:, None] == block.frame.factor(v).codes for v, size in sizes.items()]
    columns = scoring.columns.centred(block.frame)[1:]
    return np.asarray((np.concatenate([columns, *dummies]) * block.root_weights).T)


def _with_dummies(sheet: _Sheet) -> Array:
    task = partial(_written_out, sheet.scoring, sheet.model.panel_recipe.sizes)
    columns, dummies = np.hsplit(np.concatenate(list(sheet.model.map(task))), [len(sheet.names)])
    lengths = np.linalg.norm(columns[:, sheet.regressors], axis=0)
    x = columns[:, sheet.regressors] / lengths
    if len(sheet.endogenous):
        z = np.hstack([columns[:, sheet.instruments], dummies])
        x = z @ np.linalg.lstsq(z, x)[0]
    coef = np.linalg.lstsq(np.hstack([x, dummies]), columns[:, -1])[0]
    return np.asarray(coef[: len(lengths)] / lengths)


def _two_stages(sheet: _Sheet) -> Iterator[Step]:
    model, z, x = sheet.model, sheet.instruments, sheet.regressors
    assert model.stages is not None
    shown, first = sheet.endogenous[:3], sheet.regress(z)
    outside = np.flatnonzero(~np.isin(z, x))
    strengths = iv_tests(model, "classical")["statistic"].iloc[: len(shown)]
    table = [[sheet.names[z[k]], *first[k, shown]] for k in outside[:_SHOWN]]
    yield Step(
        "The first stage",
        pd.DataFrame(first[outside][:, shown], columns=[model.design.names[j] for j in shown]),
        f"Least squares is biased if {joined([sheet.names[j] for j in shown], word='or')} moves "
        "with the error. So regress it on the instruments and all the other regressors, and keep "
        "the fitted values $x̂$: the part that the instruments account for.",
        Table(["", *(sheet.names[j] for j in shown)], [*table, ["$F$", *strengths]]),
        f"$F$ tests these coefficients together. Under about {WEAK}, $x̂$ is too largely noise.",
    )
    coef, j = sheet.second_stage, int(shown[0])
    plain = sheet.regress(x)[np.searchsorted(x, j), -1]
    yield sheet.step(
        "The second stage",
        coef,
        f"Regress the response on $x̂$ in place of $x$. With $x$ itself, the slope of "
        f"{sheet.names[j]} would be {number(plain)}.",
    )
    if len(outside) == 1:
        (k,) = outside
        yield Step(
            "A ratio of two slopes",
            first[k, -1] / first[k, j],
            f"With one instrument, that is the slope of the response on {sheet.names[z[k]]}, over "
            "the first stage's: how far it moves $y$, for each unit that it moves $x$.",
            Equation.ratio("b", "", first[k, -1], first[k, j]),
        ).compared("`coef()`", model.estimate.coef[j, 0])
    right, wrong = np.zeros((2, len(sheet.sums)))
    right[x], wrong[z], right[-1], wrong[-1] = -coef, -first[:, x] @ coef, 1, 1
    rss, naive = (float(each @ sheet.sums @ each) for each in (right, wrong))
    yield Step(
        "The right residuals",
        rss,
        "The model is about $x$, so its residuals take the observed $x$, and not $x̂$:",
        Equation("RSS", "Σ(y − xb)²", rss),
        f"Two calls of `lm` would use $x̂$, find {number(naive)}, and give standard errors "
        f"{number(np.sqrt(naive / np.float64(rss)), 3)} times the right ones.",
    ).compared("`deviance()`", model.estimate.deviance)
