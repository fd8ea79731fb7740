"""The profile likelihood of the Box-Cox power."""

from __future__ import annotations

from typing import Any

from matplotlib.figure import Figure

from lineal.inference.linear.assumptions.box_cox import Profile
from lineal.plots.canvas import axes_for, figure_of
from lineal.plots.style import colours, guide, head, name_axes, number

_FAMILIAR = {-2: "1/y²", -1: "1/y", -0.5: "1/√y", 0: "log y", 0.5: "√y", 1: "y", 2: "y²"}


def plot_boxcox(profile: Profile, ax: Any = None) -> Figure:
    """The curve, with the best power marked and its interval shaded."""
    (ax,) = axes_for(1, ax)
    lambdas, best, interval = profile.lambdas, profile.best, profile.interval
    curve, accent = colours(2)
    ax.plot(lambdas, profile.loglik, "-", color=curve, gid="profile")
    ax.axvspan(*interval, color=accent, alpha=0.15, linewidth=0, gid="interval")
    ax.axvline(best, gid="best", **guide(color=accent, alpha=1, linewidth=1.2))
    ax.margins(x=0.01)
    familiar = [power for power in _FAMILIAR if lambdas[0] <= power <= lambdas[-1]]
    if len(familiar) >= 4 and lambdas[-1] - lambdas[0] <= 5:
        ax.set_xticks(familiar, [f"{number(power)}\n{_FAMILIAR[power]}" for power in familiar])
    name_axes(ax, "Power λ", "Log-likelihood")
    best_text, *ends = (number(round(value, 2)) for value in (best, *interval))
    shaded = f"{100 * profile.level:g}% interval, {' to '.join(ends)}"
    head(ax, "Box-Cox", [f"Best λ = {best_text}; shaded: {shaded}"])
    return figure_of([ax])
