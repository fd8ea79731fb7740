"""Draws the headline fits' times."""

from matplotlib.figure import Figure

STYLES = {
    "lineal": ("#0072b2", "o"),
    "polars-ds": ("#e69f00", "s"),
    "fixest": ("#009e73", "D"),
    "pyfixest": ("#56b4e9", "v"),
    "R": ("#d55e00", "^"),
    "statsmodels": ("#777777", "x"),
}


def draw(results, picture):
    cases = [case for case in results if case["subject"] == "fitting"]
    figure = Figure(figsize=(9, 5.2), layout="constrained")
    axes = figure.subplots()
    for name, (colour, marker) in STYLES.items():
        points = [(1000 * c["times"][name], i) for i, c in enumerate(cases) if name in c["times"]]
        size = 70 if name == "lineal" else 28
        axes.scatter(*zip(*points, strict=True), size, colour, marker, label=name, zorder=2)
    axes.set(xscale="log", xlabel="milliseconds, from a data frame to the coefficient table")
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:,g}")
    axes.set_yticks(range(len(cases)), [case["name"] for case in cases])
    axes.invert_yaxis()
    axes.grid(color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=len(STYLES), frameon=False, columnspacing=1)
    figure.savefig(picture, dpi=110)


def draw_map(results, worth_timing, picture):
    """Each random draw's ratio by its rows, with a panel for each kind of model."""
    kinds = sorted({result["kind"] for result in results}, key=str.lower)
    figure = Figure(figsize=(9, 5.2), layout="constrained")
    panels = figure.subplots(
        2, -(-len(kinds) // 2), sharex=True, sharey=True, squeeze=False
    ).ravel()
    for axes, kind in zip(panels, kinds, strict=False):
        for result in (result for result in results if result["kind"] == kind):
            fill = "#0072b2" if result["peer"] >= worth_timing else "none"
            size, ratio = 8 + 5 * result["columns"] ** 0.5, result["peer"] / result["lineal"]
            axes.scatter(
                result["rows"], ratio, size, facecolors=fill, edgecolors="#0072b2", alpha=0.7
            )
        axes.axhline(1, color="0.3", linewidth=0.8)
        axes.set(xscale="log", yscale="log", title=kind)
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:g}x")
        axes.grid(color="0.9")
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(
        "rows (a larger dot has more columns; for a hollow one, the peer took under 10 ms)", size=10
    )
    figure.supylabel("the fastest peer's time over lineal's", size=10)
    figure.savefig(picture, dpi=110)
