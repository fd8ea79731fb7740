"""From a data frame to a picture in a PNG file of 900 by 770 pixels, and to a report.

The peers draw every row, so the large cases stop at a size that they can bear. The answers compared
are the coefficients; tests/test_plots.py holds the drawn coordinates to R's.
"""

from functools import partial

import matplotlib
from harness import Case, Python, R, numeric_formula, simulate
from matplotlib import pyplot

import lineal

matplotlib.use("agg")


def ours(formula, draw):
    def run(inputs):
        fit = lineal.lm(formula, inputs.pandas)
        figure = draw(fit, inputs.pandas)
        figure.set_size_inches(9, 7.7)
        figure.savefig(inputs.folder / "plot.png", dpi=100)
        pyplot.close(figure)
        return fit.coef()

    return Python(run)


def in_r(formula, drawing):
    opening = f'f <- lm({formula}, d); png(tempfile(), 900, 770, res = 100, type = "cairo")'
    return R(f"{{{opening}; {drawing}; dev.off(); coef(f)}}")


def with_line(fit, data):
    _, ax = pyplot.subplots()
    ax.plot(data.x1, data.y, "o")
    return fit.abline(ax).figure


def report(inputs):
    fit = lineal.lm(numeric_formula(4), inputs.pandas)
    fit.report(inputs.folder / "report.html")
    return fit.coef()


BANDS = (
    "plot(y ~ x1, d); new <- data.frame(x1 = seq(min(d$x1), max(d$x1), length = 150)); "
    'for (kind in c("confidence", "prediction")) matlines(new$x1, predict(f, new, interval = kind))'
)
PICTURES = {  # predictors, ours, R's
    "plot": (4, lambda fit, _: fit.plot(), "par(mfrow = c(2, 2)); plot(f)"),
    "plot_fit": (1, lambda fit, _: fit.plot_fit(), BANDS),
    "abline": (1, with_line, "plot(y ~ x1, d); abline(f)"),
    "plot_coef": (4, lambda fit, _: fit.plot_coef(), "arm::coefplot(f)"),
    "av_plots": (4, lambda fit, _: fit.av_plots(), "car::avPlots(f)"),
    "cr_plots": (4, lambda fit, _: fit.cr_plots(), "car::crPlots(f, smooth = FALSE)"),
}

CASES = [
    Case(
        f"{name}, {n:,} x {p}",
        partial(simulate, n, p),
        ours(numeric_formula(p), draw),
        {"R": in_r(numeric_formula(p), drawing)},
        must=None if n > 100 else 0,
    )
    for name, (p, draw, drawing) in PICTURES.items()
    for n in (100, 30_000)
] + [Case(f"report, {n:,} x 4", partial(simulate, n, 4), Python(report)) for n in (100, 1_000_000)]
