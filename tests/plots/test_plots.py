"""The plots' coordinates equal R's, and they stay readable whatever the fit, names or style."""

import io
import itertools
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matching import as_floats, assert_matches, expected
from matplotlib import pyplot as plt
from matplotlib.colors import to_hex
from matplotlib.text import Text
from scipy import stats
from shelf import SHELF, quiet_lm, shelf_fit, trial

import lineal
from lineal.inference.linear.assumptions.box_cox import Profile
from lineal.plots.boxcox import plot_boxcox
from lineal.plots.points import survey
from lineal.plots.points.diagnostic_points import diagnostics
from lineal.plots.points.fitted_curves import effects
from lineal.plots.points.lowess import lowess
from lineal.plots.points.partial_points import added_variables, components
from lineal.plots.points.residual_points import bubbles, quantiles, residuals_by_term

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("error")
R = expected("plots")
GLMS = ("logit", "poisson", "gamma")  # those are in the tests of a glm's plots
JANKA, ANSCOMBE = lineal.dataset("janka"), lineal.dataset("anscombe")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def parts(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def points(ax):
    return np.asarray(parts(ax, "points")[0].get_offsets()).T


def texts(ax, gid):
    return [text.get_text() for text in parts(ax, gid)]


def compared_fit(name):
    if name == "balanced":
        rows = np.arange(24)
        data = {"y": trial().y[:24], "a": rows % 2, "b": rows // 2 % 3}
        return lineal.lm("y ~ factor(a) * factor(b)", data)
    return lineal.lm("y ~ x", trial()[:9]) if name == "few" else shelf_fit(name)


@pytest.mark.parametrize(
    "case", [case for case in R if " " in case and case.split()[0] not in GLMS]
)
def test_diagnostics_draw_what_r_draws(case):
    name, which = case.split()
    want, (ax,) = R[case], compared_fit(name).plot(int(which)).axes
    xy = as_floats([want["x"], want["y"]])
    np.testing.assert_allclose(points(ax), xy[:, np.isfinite(xy).all(axis=0)], 1e-9, 1e-11)
    assert texts(ax, "row") == want["labels"]
    if "smooth" in want:
        assert_matches(parts(ax, "smooth")[0].get_ydata(), want["smooth"], floor=1e-9)
    if "line" in want:
        (line,) = parts(ax, "quartile line")
        assert_matches([line.get_xy1()[1], line.get_slope()], want["line"])


@pytest.mark.parametrize("case", R["lowess"])
@pytest.mark.parametrize("scale", [1, 1e160, 1e-160])
def test_lowess_equals_r(case, scale):
    data = trial()
    x, y, span = {
        "ties": (data.k, data.y, 2 / 3),
        "mostly_one_value": (data.lone, data.y, 2 / 3),
        "skewed": (np.exp(3 * data.z), data.y, 2 / 3),
        "narrow": (data.x, data.y, 0.1),
        "outlier": (ANSCOMBE.x3, ANSCOMBE.y3, 2 / 3),
        "three": (data.x[:3], data.y[:3], 2 / 3),
    }[case]
    smooth = lowess(x.to_numpy(float) * scale, y.to_numpy() * scale, span=span)
    assert_matches(smooth.y / scale, R["lowess"][case])


def test_lowess_counts_stand_for_repeated_points():
    data = trial()
    x, y, counts = data.x.to_numpy(), data.y.to_numpy(), data.k.to_numpy()
    repeated = lowess(x.repeat(counts), y.repeat(counts))
    counted = lowess(x, y, counts)
    np.testing.assert_allclose(counted.y, np.interp(counted.x, *repeated))


def test_cook_contours_have_their_distance():
    (ax,) = lineal.lm("hardness ~ dens", JANKA).plot(5).axes
    for line, distance in zip(parts(ax, "contour"), (0.5, 1), strict=True):
        h, r = line.get_data()
        np.testing.assert_allclose(r**2 * h / (2 * (1 - h)), distance)


def test_added_variable_and_partial_residuals_equal_cars():
    fit = shelf_fit("weighted")
    ax, _ = fit.av_plots("g").axes
    np.testing.assert_allclose(points(ax), R["added"]["values"], atol=1e-11)
    x, y = parts(ax, "fit")[0].get_data()
    np.testing.assert_allclose(y / x, fit.coef()["ghigh"])
    axes = fit.cr_plots().axes
    np.testing.assert_allclose([points(ax)[1] for ax in axes], R["partial"]["values"], atol=1e-11)
    np.testing.assert_array_equal(points(axes[0])[0], trial().x)


def test_added_variables_beside_an_absorbed_factor():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=750), "y": rng.normal(size=750)})
    data["g"] = [f"g{i % 250:03}" for i in range(750)]
    fit = lineal.lm("y ~ x + g", data)
    for panel in added_variables(fit._model, ["x", "gg007"], 0)[0]:
        others = fit.model_matrix()
        column = others.pop(panel.name)
        np.testing.assert_allclose(
            panel.cloud.x, lineal.lm_fit(others, column).residuals(), atol=1e-10
        )
    assert len(fit.plot_fit().axes[1].get_xticks()) < 12
    assert "210 more are not shown" in texts(fit.plot_coef().axes[0], "caption")[0]


def test_fit_has_the_data_the_curve_and_both_bands():
    fit = lineal.lm("hardness ~ poly(dens, 2)", JANKA, weights="1/dens^2")
    (panel,) = effects(fit._model, None, 0.9).panels
    (trace,), new = panel.traces, {"dens": panel.traces[0].x}
    np.testing.assert_allclose([panel.cloud.x, panel.cloud.y], JANKA[["dens", "hardness"]].T)
    confidence = fit.predict(new, "confidence", 0.9)
    np.testing.assert_allclose([trace.fit, *trace.confidence], confidence.T)
    prediction = fit.predict(new, "prediction", 0.9, weights="1/dens^2")
    np.testing.assert_allclose(trace.prediction, prediction[["lwr", "upr"]].T)


def test_effect_points_are_the_curve_plus_the_residual():
    fit, data = shelf_fit("slopes"), trial()
    by_g, by_x, by_z = effects(fit._model, None, 0.95).panels
    assert (by_g.colour, by_x.colour.name, by_z.colour) == (None, "g", None)
    held = data.assign(x=data.x.mean(), g=data.g.mode()[0])
    np.testing.assert_allclose(by_z.cloud.y, fit.predict(held) + fit.residuals())
    held = data.assign(z=data.z.mean())
    np.testing.assert_allclose(by_x.cloud.y, fit.predict(held) + fit.residuals())


def test_each_level_has_a_colour_and_an_equation():
    (ax,) = lineal.lm("y ~ g * x", trial()).plot_fit().axes
    assert len({to_hex(line.get_color()) for line in parts(ax, "fit")}) == 3
    assert ax.get_legend().get_texts()[0].get_text() == "g = ctl:  4.761 + 1.701 x"


def test_a_cell_without_data_has_no_mean():
    (panel,) = effects(quiet_lm("y ~ g * cell", trial())._model, None, 0.95).panels
    means = trial().pivot_table("y", "cell", "g")
    np.testing.assert_allclose([trace.fit for trace in panel.traces], means)
    assert means.isna().any(axis=None)


def test_typical_values_that_do_not_go_together_are_not_held():
    data = trial().assign(twice=lambda d: 2 * d.k)
    by_x, by_k, _ = quiet_lm("y ~ x + factor(k) + twice", data).plot_fit().axes
    assert texts(by_x, "caption") == ["Adjusted to k = 4, twice = 8"]
    assert points(by_x).shape == (2, 60)
    assert f"{(data.k != 4).sum()} rows not shown" in texts(by_k, "caption")[0]


def test_coefficient_intervals_are_confints():
    fit = shelf_fit("multiple")
    (ax,) = fit.plot_coef(level=0.9, vcov="HC3").axes
    ends = np.array(parts(ax, "interval")[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(ends, fit.confint(level=0.9, vcov="HC3")[1:])
    assert "HC3" in texts(ax, "caption")[0]


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ 0 + x", "y ~ 1"])
def test_abline_is_the_fit_and_leaves_the_limits(formula):
    fit, ax = lineal.lm(formula, trial()), trial().plot.scatter("x", "y")
    before = ax.get_xlim(), ax.get_ylim()
    line = fit.abline()
    x, y = line.get_xy1()
    np.testing.assert_allclose(y + line.get_slope() * (9 - x), fit.predict({"x": [9]}))
    assert (line.axes, ax.get_xlim(), ax.get_ylim()) == (ax, *before)


def test_times_are_drawn_as_dates():
    data = trial().assign(t=lambda d: pd.Timestamp("2024-01-01") + pd.to_timedelta(d.x, "h"))
    fit, (_, ax) = lineal.lm("y ~ t", data), plt.subplots()
    ax.plot(data.t, data.y)
    assert fit.abline(ax).get_slope() == pytest.approx(fit.coef()["t"] * 86400)
    days = ax.lines[0].get_xydata()[:, 0]
    np.testing.assert_allclose(points(fit.plot_fit().axes[0])[0], days, rtol=1e-14)


def awkward_fit(name):
    data = trial()
    if name in SHELF:
        return shelf_fit(name)
    if name == "arrays":
        return lineal.lm_fit(data[["x", "z"]].to_numpy(), data.y)
    formula, rows = AWKWARD[name]
    return quiet_lm(formula, data[:rows])


AWKWARD = {
    "perfect": ("I(2 * x) ~ x", 60),
    "saturated": ("y ~ x", 2),
    "huge": ("I(y * 1e160) ~ I(x * 1e160) + z", 60),
    "tiny": ("I(y * 1e-160) ~ I(x * 1e-160) + z", 60),
    "recoded": ("y ~ factor(round(x)) + cut(z, 12) + I(u > 0)", 60),
    "arrays": None,
}


@pytest.mark.parametrize("name", [*SHELF, *AWKWARD])
def test_every_fit_has_its_numbers_in_any_blocks(name, monkeypatch):
    """Whole, and then as densities from tiny blocks: the same rows are counted and picked out."""

    def clouds(model):
        found = list(diagnostics(model, range(1, 7), 3).clouds.values())
        found += [panel.cloud for panel in effects(model, None, 0.95).panels]
        if name not in ("perfect", "saturated"):
            found += [bubbles(model, 1).cloud, quantiles(model, 0.9, 2).cloud]
            found += [panel.cloud for panel in residuals_by_term(model, None, 3)[0]]
        if name != "intercept_only":
            found += [panel.cloud for panel in added_variables(model, None, 3)[0]]
            found += [panel.cloud for panel in components(model, None, 3)[0]]
        return found

    whole = clouds(awkward_fit(name)._model)
    assert whole[0].count == awkward_fit(name).nobs()
    monkeypatch.setattr(survey, "MOST_POINTS", 0)
    with lineal.options(block_rows=23, threads=2):
        folded = clouds(awkward_fit(name)._model)
    for a, b in zip(whole, folded, strict=True):
        assert a.count == b.count
        if name not in ("perfect", "saturated"):  # where the order is that of rounding noise
            np.testing.assert_allclose(a.y[a.marked], b.y[b.marked], 1e-7)


@pytest.mark.parametrize("name", ["empty_cell", "intercept_only", "saturated", "huge"])
def test_awkward_fits_are_drawn(name):
    fit = awkward_fit(name)
    _, axes = plt.subplots(2, 6, figsize=(24, 8))
    assert fit.plot(range(1, 7), ax=axes[0]) is fit.plot_fit(ax=axes[1])
    fit.plot_coef(ax=axes[1, 5]).draw_without_rendering()
    assert points(axes[0, 0]).shape == (2, fit.nobs())


@pytest.fixture(scope="module")
def many():
    rng, n = np.random.default_rng(1), 60_000
    data = pd.DataFrame({"x": rng.normal(size=n), "g": rng.choice(["a", "b"], n)})
    data["y"] = data.x + 0.3 * data.x**2 + (data.g == "b") + rng.standard_t(5, n)
    data.loc[[7, 50_000], "y"] = 40, -30
    data.loc[100:109] = 0.0, "a", 20.0
    return data


def test_many_rows_keep_their_extremes_and_their_shape(many):
    fit = lineal.lm("y ~ x + g", many)
    residuals, normal = fit.plot((1, 2)).axes
    assert texts(residuals, "row")[:2] == ["7", "50000"]
    assert len(parts(residuals, "density")) == 1
    assert points(residuals).shape[1] < 3000
    outlying = fit.residuals()[lambda e: (e.abs() > 12) & (e.index // 10 != 10)]
    assert np.isclose(outlying.to_numpy()[:, None], points(residuals)[1]).any(axis=1).all()
    knot = np.concatenate([dots.get_offsets()[:, 1] for dots in residuals.collections])
    assert np.isclose(knot, fit.residuals()[100]).any()

    exact = lowess(fit.fitted().to_numpy(), fit.residuals().to_numpy())
    x, y = parts(residuals, "smooth")[0].get_data()
    assert np.abs(y - np.interp(x, *exact)).max() < np.ptp(fit.residuals()) / 500  # a pixel

    ordered = np.sort(fit.rstandard())
    lower, upper = np.quantile(ordered, [0.25, 0.75])
    slope = parts(normal, "quartile line")[0].get_slope()
    assert slope == pytest.approx((upper - lower) / 1.3489795, 1e-3)
    np.testing.assert_allclose(np.sort(points(normal)[1])[:20], ordered[:20])
    assert points(normal)[0].max() == pytest.approx(4.305423)  # qnorm(ppoints(60000))


@pytest.mark.parametrize("source", ["file", "dask"])
def test_streams_give_the_same_picture(many, source, tmp_path):
    many.to_parquet(path := tmp_path / "many.parquet", row_group_size=9000)
    data = path if source == "file" else pytest.importorskip("dask.dataframe").from_pandas(many, 3)
    here, streamed = (lineal.lm("y ~ x * g", each)._model for each in (many, data))
    for make in (
        lambda model: diagnostics(model, 4, 3).clouds[4],
        lambda model: effects(model, None, 0.95).panels[0].cloud,
    ):
        a, b = make(here), make(streamed)
        np.testing.assert_array_equal(a.density.counts, b.density.counts)
        assert a.labels[a.marked].tolist() == b.labels[b.marked].tolist()


def test_a_row_of_leverage_one_is_noted():
    fitted, leverage = lineal.lm("y4 ~ x4", ANSCOMBE).plot((1, 5)).axes
    assert texts(fitted, "caption")[0].endswith("Row 7 has leverage 1: fitted exactly")
    assert texts(leverage, "caption")[0].endswith("Row 7 has leverage 1: not shown")


def test_labels_neither_overlap_nor_leave_the_axes():
    data = trial().rename(index="subject {}".format)
    data.loc[data.index[:5], ["x", "y"]] = 15, 60  # five outliers in one place
    figure = lineal.lm("y ~ x", data).plot((1, 5), id_n=6)
    for size in ((9, 4), (7, 3)):
        figure.set_size_inches(size)
        figure.draw_without_rendering()
        for ax in figure.axes:
            boxes = [Text.get_window_extent(label) for label in parts(ax, "row")]
            assert len(boxes) == 6
            assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
            assert all(ax.bbox.contains(*p) for box in boxes for p in box.corners())


def test_names_are_text_not_mathematics():
    data = trial().rename(columns={"y": "$y_^$", "g": "_$<b>^$"}, index="$r_{}^$".format)
    data["_$<b>^$"] = data["_$<b>^$"].map({"ctl": "$1_$2^", "low": "_low", "high": "a\nb"})
    fit = lineal.lm("`$y_^$` ~ x + `_$<b>^$`", data)
    figure, axes = plt.subplots(2, 3, figsize=(18, 9))
    for draw, ax in zip((fit.plot_fit, fit.plot_coef), axes[0], strict=False):
        draw(ax=ax)
    fit.plot(1, ax=axes[0, 2])
    fit.cr_plots(ax=axes[1, :2])
    fit.av_plots("x", ax=axes[1, 2])
    with plt.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg := io.StringIO(), format="svg")
    for text in (">$1_$2^<", ">a\\nb<", "_$&lt;b&gt;^$ = _low", ">$r_57^$<", "`$y_^$` | others"):
        assert text in svg.getvalue()


def test_the_users_style_is_used_and_left_alone():
    cycle = {"axes.prop_cycle": plt.cycler(color=["#112233", "#445566"])}
    with plt.style.context(["dark_background", cycle]):
        before = dict(plt.rcParams)
        (ax,) = shelf_fit("simple").plot(1).axes
        assert dict(plt.rcParams) == before
    assert to_hex(parts(ax, "points")[0].get_facecolor()[0]) == "#112233"
    assert to_hex(parts(ax, "smooth")[0].get_color()) == "#445566"
    assert {to_hex(text.get_color()) for text in ax.texts} == {"#ffffff"}


def test_a_notebook_shows_a_figure_once():
    pytest.importorskip("matplotlib_inline")
    script = """
from IPython.core.interactiveshell import InteractiveShell
shell, shown = InteractiveShell.instance(), []
shell.enable_gui = lambda gui=None: None
shell.display_pub.publish = lambda data, *_, **__: shown.append("image/png" in data)
shell.displayhook.write_format_data = lambda data, _: shown.append("image/png" in data)
shell.run_cell("%matplotlib inline\\nimport lineal")
shell.run_cell("fit = lineal.lm('hardness ~ dens', lineal.dataset('janka'))")
shell.run_cell("fit.plot(1)")
shell.run_cell("figure = fit.plot(1)")
shell.run_cell("import matplotlib.pyplot as plt\\nfit.plot_fit(ax=plt.subplots()[1])")
print(shown)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.endswith("[True, True, True]\n"), result.stdout + result.stderr


def test_boxcox_names_the_level_of_its_interval():
    profile = lineal.lm("hardness ~ dens", lineal.dataset("janka")).boxcox(level=0.8)
    assert "80% interval" in texts(profile.plot().axes[0], "caption")[0]


def test_numbers_made_into_text_are_plotted_as_levels():
    data = {"y": np.sin(np.arange(30)), "g": np.arange(30) % 3 * 1.5}
    text, factor = (
        effects(lineal.lm(f"y ~ {call}(g)", data)._model, None, 0.95).panels[0].traces[0]
        for call in ("as.character", "factor")
    )
    assert len(text.fit) == 3
    np.testing.assert_allclose(text.fit, factor.fit, rtol=1e-12)


def test_boxcox_marks_the_best_power():
    lambdas = np.linspace(-2, 2, 41)
    (ax,) = plot_boxcox(Profile("y", lambdas, -((lambdas - 0.3) ** 2), 0.3, (0.1, 0.5), 0.95)).axes
    assert texts(ax, "caption") == ["Best λ = 0.3; shaded: 95% interval, 0.1 to 0.5"]
    assert parts(ax, "best")[0].get_xdata()[0] == 0.3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.plot(7), "`which` must be numbers from 1 to 6"),
        (lambda fit: fit.plot(id_n=-1), "`id_n` must be a whole number from 0 to 50, not -1."),
        (lambda fit: fit.plot(ax=plt.gca()), "There are 4 panels to draw, but `ax` has room for 1"),
        (lambda fit: fit.plot_fit(ax="left"), "`ax` must be matplotlib axes"),
        (lambda fit: fit.plot_fit("xx"), "`xx` is not a variable .* Did you mean `x`?"),
        (lambda fit: fit.plot_fit(level=95), "`level` must lie between 0 and 1"),
        (lambda fit: fit.abline(), "`abline` needs a straight line"),
        (lambda _: shelf_fit("intercept_only").av_plots(), "no predictor"),
        (lambda _: lineal.lm("y ~ g * x", trial()).cr_plots(), "in no interaction"),
        (lambda _: lineal.lm("cbind(y, y2) ~ x", trial()).plot(), "needs a fit with one response"),
    ],
)
def test_mistakes_are_explained(call, message):
    with pytest.raises(lineal.LinealError, match=message):
        call(shelf_fit("multiple"))


def test_a_loaded_fit_draws_what_needs_no_rows(tmp_path):
    shelf_fit("simple").save(tmp_path / "fit.json")
    fit = lineal.load(tmp_path / "fit.json")
    assert fit.abline(fit.plot_coef().axes[0]).get_slope() == pytest.approx(fit.coef()["x"])
    for draw in (fit.plot, fit.plot_fit, fit.av_plots, fit.cr_plots):
        with pytest.raises(lineal.LinealError, match="a saved fit does not hold"):
            draw()


@pytest.mark.parametrize("most_points", [0, 10_000])
def test_logs_get_log_axes_in_the_datas_units(most_points, monkeypatch):
    monkeypatch.setattr(survey, "MOST_POINTS", most_points)
    fit = lineal.lm("log(hardness) ~ log2(dens)", JANKA)
    (ax,) = fit.plot_fit().axes
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert 20 < ax.get_xlim()[0] < JANKA.dens.min()
    np.testing.assert_allclose(points(ax)[:, 0], JANKA.loc[0, ["dens", "hardness"]])
    x, y = parts(ax, "fit")[0].get_data()
    np.testing.assert_allclose(np.log(y), fit.predict({"dens": x}))
    (ax,) = lineal.lm("log(hardness) ~ log(dens) + dens", JANKA).plot_fit().axes
    assert (ax.get_xscale(), ax.get_yscale()) == ("linear", "linear")


def test_an_interaction_of_numbers_has_a_line_for_a_few_values():
    fit, data = lineal.lm("y ~ x * z", trial()), trial()
    by_x, _ = effects(fit._model, None, 0.95).panels
    wanted = data.z.mean() + data.z.std() * np.array([-1, 0, 1])
    np.testing.assert_allclose(by_x.stops, wanted, atol=data.z.std() / 5)
    for stop, trace in zip(by_x.stops, by_x.traces, strict=True):
        np.testing.assert_allclose(trace.fit, fit.predict(pd.DataFrame({"x": trace.x, "z": stop})))
    moved = data.assign(z=np.take(by_x.stops, by_x.cloud.groups))
    np.testing.assert_allclose(by_x.cloud.y, fit.predict(moved) + fit.residuals())
    with lineal.options(block_rows=7):
        (folded,) = effects(lineal.lm("y ~ x * z", data)._model, "x", 0.95).panels
    assert folded.stops == by_x.stops


def test_a_dwarfed_coefficient_is_drawn_for_many_units():
    fit = lineal.lm("prestige ~ income + education", lineal.dataset("Prestige"))
    (ax,) = fit.plot_coef().axes
    assert ax.get_yticklabels()[0].get_text() == "income\nper 10,000"
    assert parts(ax, "points")[0].get_xdata()[0] == pytest.approx(1e4 * fit.coef()["income"])


def test_long_ticks_keep_clear_of_one_another():
    figure = lineal.lm("I(y * 40000) ~ g * x", trial()).plot_coef()
    figure.set_size_inches(3.5, 3)
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_xticklabels()]
    assert len(boxes) > 1
    assert not any(a.overlaps(b) for a, b in itertools.pairwise(boxes))


def test_cars_three_plots_of_duncans_occupations():
    data = lineal.dataset("Duncan")
    fit = lineal.lm("prestige ~ income + education", data)
    (ax,) = fit.influence_plot().axes
    np.testing.assert_allclose(points(ax), [fit.hatvalues(), fit.rstudent()])
    assert set(texts(ax, "row")) == {"minister", "reporter", "conductor", "RR.engineer"}
    (ax,) = fit.qq_plot().axes
    assert texts(ax, "row") == ["minister", "reporter"]
    wanted = [stats.t.ppf((np.arange(45) + 0.5) / 45, 41), np.sort(fit.rstudent())]
    np.testing.assert_allclose(np.sort(points(ax)), wanted, atol=1e-12)
    by_income, _, by_fitted = fit.residual_plots().axes
    np.testing.assert_allclose(points(by_fitted), [fit.fitted(), fit.residuals()])
    x, y = parts(by_income, "smooth")[0].get_data()
    np.testing.assert_allclose(y, np.polyval(np.polyfit(data.income, fit.residuals(), 2), x))


def test_the_envelope_holds_each_point_as_often_as_it_says():
    rng, inside = np.random.default_rng(0), []
    for _ in range(300):
        fit = lineal.lm("y ~ x", {"x": np.arange(30.0), "y": rng.normal(size=30)})
        found = quantiles(fit._model, 0.9, 0)
        low, high = (np.interp(found.cloud.x, found.x, limit) for limit in found.envelope)
        inside.append((low < found.cloud.y) & (found.cloud.y < high))
    assert np.mean(inside) == pytest.approx(0.9, abs=0.03)
