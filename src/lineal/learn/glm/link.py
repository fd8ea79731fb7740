"""From a straight line to a mean that the response can have."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lineal.arrays import Array
from lineal.engine.blocks import FitBlock
from lineal.estimators.glm.model import GlmBlock, GlmModel
from lineal.learn.blocks import Equation, Table, code
from lineal.learn.explanation import Step
from lineal.learn.glm.meanings import mean_in_words
from lineal.learn.maths import number, operand
from lineal.learn.worksheet import Sheet

TITLE = "The link: from a line to a mean"

#: Each link as eta in terms of mu, its inverse, and why it is used.
_LINKS = {
    "identity": ("μ", "η", "It changes nothing: effects add to the mean itself."),
    "log": ("log(μ)", "exp(η)", "Every mean is then positive, and effects multiply it."),
    "logit": (
        "log(μ / (1 − μ))",
        "⟨1⟩/⟨1 + exp(−η)⟩",
        "The odds $μ / (1 − μ)$ can be any positive number, and their logarithm any number at all.",
    ),
    "probit": ("Φ⁻¹(μ)", "Φ(η)", "$Φ(η)$ is the chance that a standard normal draw is below $η$."),
    "cloglog": (
        "log(−log(1 − μ))",
        "1 − exp(−exp(η))",
        "That is the chance of at least one event, if they come at the rate $exp(η)$.",
    ),
    "cauchit": ("tan(π (μ − 0.5))", "0.5 + ⟨arctan(η)⟩/⟨π⟩", "It nears 0 and 1 very slowly."),
    "inverse": ("⟨1⟩/⟨μ⟩", "⟨1⟩/⟨η⟩", "So a positive coefficient lowers the mean."),
    "sqrt": ("√⟨μ⟩", "η²", "On this scale, Poisson counts have about the same spread everywhere."),
    "1/mu^2": ("⟨1⟩/⟨μ²⟩", "⟨1⟩/⟨√⟨η⟩⟩", "So a positive coefficient lowers the mean."),
}
_VARIANCES = {
    "gaussian": "1",
    "binomial": "μ (1 − μ)",
    "poisson": "μ",
    "Gamma": "μ²",
    "inverse.gaussian": "μ × μ²",
    "negative.binomial": "μ + μ² / θ",
}


def steps(sheet: Sheet[GlmModel]) -> Iterator[Step]:
    model = sheet.model
    link, family = model.link, model.family
    forward, back, why = _LINKS[link.name]
    yield Step(
        "The link",
        link.name,
        f"Write $μ$ for {mean_in_words(model)}, and $η$ for the linear predictor: each column "
        f"times its coefficient, added up{', plus the offset' * bool(model.recipe.offsets)}. A "
        f"glm does not take $μ$ itself to be straight, but its {link.name} link. {why}",
        Equation("η", forward),
        Equation("μ", back),
    )
    if model.rows is not None:
        yield _rows(sheet)
    variance = _VARIANCES[family.name.removeprefix("quasi")]
    dispersion = "The dispersion $φ$ is fixed at 1."
    if family.theta:
        dispersion += f" $θ$ is estimated, as {number(family.theta)}."
    if family.estimates_dispersion:
        dispersion = (
            f"The dispersion $φ$ is estimated from the residuals, as {number(model.dispersion)}."
        )
    yield Step(
        "The family",
        family.name,
        f"The link says where the mean lies. The {family.name} family says how far a response "
        "strays from it, and so how much each row should count.",
        Equation("V", variance),
        Equation("var(y)", "φ V" + " / w" * model.is_weighted),
        dispersion
        + " For a proportion, $w$ is its number of trials."
        * (model.is_weighted and family.is_binomial),
    )


def _by_row(block: FitBlock) -> Array:
    assert isinstance(block, GlmBlock)
    return np.array([block.working.y, block.linear_predictor[0], block.working.mean.slope])


def _rows(sheet: Sheet[GlmModel]) -> Step:
    link, rows = sheet.model.link, sheet.rows(_by_row)
    y, eta, slope = rows.values.T
    mu, worked = link.mean(eta), np.isfinite(eta).argmax()
    table = zip(
        map(code, rows.labels.tolist()), eta, mu, y, np.where(np.isinf(eta), 0, slope), strict=True
    )
    back = (
        _LINKS[link.name][1]
        .replace("(η)", f"({number(eta[worked])})")
        .replace("η", operand(eta[worked]))
    )
    return Step(
        "Row by row",
        mu,
        f"For row {code(rows.labels[worked])}, $η$ is {number(eta[worked])}. Undoing the link "
        "gives its fitted value:",
        Equation("μ", back, mu[worked]),
        Table(["row", "$η$", "$μ$", "$y$", "slope $m$"], table),
        "The last column is how fast $μ$ moves with $η$ there. So one coefficient can mean a "
        "large change in one row, and a small one in another. `predict()` gives $η$, and "
        '`predict(type="response")` gives $μ$.',
    )
