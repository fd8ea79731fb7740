"""The report, as text and in a real browser."""

import math
import re
import shutil

import browsers
import numpy as np
import pandas as pd
import pytest
from shelf import SHELF, quiet_lm, shelf_fit, trial

import lineal
from lineal.api.reporting import _simple_effects
from lineal.present.html_tables import in_one_style
from lineal.present.report import page as report_page
from lineal.present.report.figures import Picture

pytestmark = pytest.mark.filterwarnings("error")
JANKA = lineal.dataset("janka")
HOSTILE = "</script><img src=x onerror=alert(1)>"


def words(path):
    body = path.read_text(encoding="utf-8").partition("<main>")[2]
    return " ".join(re.sub("<[^>]*>", "", body).split())


@pytest.fixture
def no_pictures(monkeypatch):
    """Drawing is most of a report's time, and has its own tests."""
    monkeypatch.setattr(report_page, "picture", lambda *_, **__: Picture("<svg></svg>", None))


@pytest.fixture(scope="module")
def janka_report(tmp_path_factory):
    return lineal.lm("hardness ~ dens", JANKA).report(tmp_path_factory.mktemp("report") / "j.html")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=browsers.OFFLINE)


@pytest.fixture
def visit(browser):
    """Opens a report, and fails the test if the page complains or asks for anything else."""
    pages, trouble = [], []

    def opened(path, **options):
        pages.append(page := browser.new_page(offline=True, **options))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda message: trouble.append(message))
        page.on("request", lambda r: r.url == path.as_uri() or trouble.append(r.url))
        page.goto(path.as_uri())
        return page

    yield opened
    for page in pages:
        page.close()
    assert trouble == []


def centre(locator):
    box = locator.bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def most_extreme_dot(figure):
    """The first ring that matplotlib drew: here, row 31's."""
    return figure.locator("use[style*='fill-opacity: 0; stroke: currentColor']").first


def readout(page):
    names, values = (page.locator(f"#readout {tag}").all_inner_texts() for tag in ("dt", "dd"))
    return dict(zip(names, values, strict=True))


def test_it_says_what_the_model_is(janka_report):
    assert (
        "Across 36 rows, hardness is on average 57.51 higher for each unit of dens (95% interval "
        "for the slope: 52.88 to 62.14). The model accounts for 94.9% of the variation, and "
        "misses a typical row by about 183."
    ) in words(janka_report)


def test_pointing_at_a_row_marks_it_everywhere(visit, janka_report):
    page = visit(janka_report)
    figures = page.locator("#diagnostics figure").all()
    figures[0].scroll_into_view_if_needed()
    page.mouse.move(*centre(most_extreme_dot(figures[0])))
    assert len(figures) == 6
    for figure in figures:
        assert np.hypot(*centre(figure.locator(".mark")) - centre(most_extreme_dot(figure))) < 1.5
    shown = readout(page)
    assert [shown[key] for key in ("row", "hardness", "dens", "residual", "Cook's distance")] == [
        *("31", "3260", "66", "625.1", "0.6455")
    ]
    page.mouse.move(1, 1)
    assert page.locator(".mark:visible, #readout:visible").count() == 0
    figures[0].press("ArrowRight")
    assert readout(page)["row"] == "0"


def test_on_a_phone_in_the_dark_and_in_print(visit, janka_report):
    phone = {"viewport": {"width": 360, "height": 720}, "has_touch": True, "color_scheme": "dark"}
    page = visit(janka_report, **phone)
    dot = most_extreme_dot(page.locator("#diagnostics figure").first)
    dot.scroll_into_view_if_needed()
    page.touchscreen.tap(*centre(dot))
    assert readout(page)["row"] == "31"
    assert page.locator("details[open]").count() == 0
    page.evaluate("document.querySelectorAll('details').forEach((d) => (d.open = true))")
    assert page.locator("details math").first.is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    def ink():
        return page.locator("figure text").first.evaluate("(e) => getComputedStyle(e).fill")

    assert ink() == "rgb(226, 230, 235)"
    page.emulate_media(media="print")
    assert ink() == "rgb(28, 33, 39)"
    assert not page.locator("#readout").is_visible()


def test_names_and_levels_stay_text(visit, tmp_path):
    data = trial().rename(columns={"y": "$y_1$", "g": "<b>"}, index=lambda i: f"<i>{i}&amp;")
    data["<b>"] = data["<b>"].map({"ctl": "_$a_b$", "low": HOSTILE, "high": "~{{ 7 * 7 }} 日本"})
    page = visit(lineal.lm("`$y_1$` ~ x + `<b>`", data).report(tmp_path / "r.html"))
    assert page.title() == "`$y_1$` ~ x + `<b>`"
    assert page.locator("img, i").count() == 0
    assert page.locator("script").count() == 2
    terms = " ".join(page.locator("#coefficients tbody th").all_inner_texts())
    assert HOSTILE in terms
    assert "{{ 7 * 7 }} 日本" in terms
    assert "$a_b$" in " ".join(page.locator("header text").all_text_contents())
    page.locator("#diagnostics figure").first.press("ArrowUp")
    assert readout(page)["row"] == "<i>57&amp;"


@pytest.mark.parametrize("name", SHELF)
def test_every_fit_has_a_report(name, tmp_path, no_pictures):
    fit = shelf_fit(name)
    path = fit.report(tmp_path / "r.html")
    text = words(path)
    assert f"Across {fit.nobs()} rows" in text
    assert all(term in text for term in fit.coef().index)
    assert 'class="absent"' not in path.read_text(encoding="utf-8")


def test_a_perfect_fit_has_no_invented_tests(tmp_path, no_pictures):
    text = words(quiet_lm("I(2 * x) ~ x", trial()).report(tmp_path / "r.html"))
    assert "The fit passes through every point" in text
    assert "0.0001" not in text.partition("Look inside")[0]


def test_a_loaded_fit_says_what_it_cannot_show(tmp_path):
    shelf_fit("factors").save(tmp_path / "fit.json")
    text = words(lineal.load(tmp_path / "fit.json").report(tmp_path / "r.html"))
    assert "Diagnostics This needs the rows of the data, which a saved fit does not hold." in text
    assert "Each term is tested after those above it." in text


def test_many_rows_make_a_small_file(tmp_path):
    rng, n = np.random.default_rng(0), 20_000
    data = pd.DataFrame({"x": rng.normal(size=n), "y": rng.standard_t(4, size=n)})
    path = lineal.lm("y ~ x", data).report(tmp_path / "r.html")
    assert "Shading shows the density of the 20,000 rows" in words(path)
    assert path.stat().st_size < 1.5e6


def test_a_failed_report_leaves_the_old_one(tmp_path):
    path = tmp_path / "r.html"
    path.write_text("before")
    data = {"x": np.arange(30_000.0), "y": np.sin(np.arange(30_000))}
    fit = lineal.lm("y ~ x", data)
    data["y"][5000] = 9
    with pytest.raises(lineal.DataError, match="The data has changed"):
        fit.report(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["before"]


def test_a_page_is_not_written_under_another_formats_name(tmp_path):
    with pytest.raises(lineal.LinealError, match="End the name in"):
        lineal.lm("hardness ~ dens", lineal.dataset("janka")).report(tmp_path / "r.pdf")
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def tab(request, tmp_path_factory):
    if request.param == "chromium":
        yield browsers.Chromium(request.getfixturevalue("browser"))
    else:
        with browsers.firefox(tmp_path_factory.mktemp("profile")) as firefox:
            yield firefox


def staff():
    rng, n = np.random.default_rng(3), 120
    data = pd.DataFrame({"yrs.service": rng.integers(0, 40, n)})
    data["rank"] = rng.choice(["AssocProf", "AsstProf", "Prof"], n)
    data["sex"] = rng.choice(["Female", "Male"], n)
    data["salary"] = 9e4 + 4e4 * (data["rank"] == "Prof") + rng.normal(0, 2e4, n).round()
    data.loc[43, "salary"] = 4e5
    return data


@pytest.fixture(scope="module")
def staff_report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("staff")
    staff().to_csv(folder / "staff.csv", index=False)
    fit = lineal.lm("salary ~ rank * sex + poly(yrs.service, 2)", folder / "staff.csv")
    return fit.report(folder / "staff.html")


#: Each text with a digit that is hidden, broken across lines, or beyond an edge that cuts it.
CLIPPED = """(() => {
  document.querySelectorAll("details").forEach((each) => (each.open = true));
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const clipped = [], range = document.createRange();
  for (let text; (text = texts.nextNode()); ) {
    if (!/\\d/.test(text.data) || text.parentElement.closest("style, thead")) continue;
    range.selectNode(text);
    const box = range.getBoundingClientRect();
    let lost = !box.width || box.right > document.documentElement.clientWidth;
    lost ||= text.parentElement.matches("td") && !/ /.test(text.data) && box.height > 30;
    for (let e = text.parentElement; e; e = e.parentElement) {
      const edge = e.getBoundingClientRect(), cuts = getComputedStyle(e).overflowX !== "visible";
      lost ||= cuts && (box.left < edge.left - 1 || box.right > edge.right + 1);
    }
    if (lost) clipped.push(text.data);
  }
  return clipped;
})()"""


@pytest.fixture(scope="module")
def logit_report(tmp_path_factory):
    fit = lineal.glm("low ~ lwt * smoke", lineal.dataset("birthwt"), "binomial")
    return fit.report(tmp_path_factory.mktemp("logit") / "logit.html")


def test_a_glm_is_reported_in_its_own_terms(logit_report):
    page = logit_report.read_text(encoding="utf-8")
    for words in ("binomial, logit link", "Odds ratio", "Analysis of deviance", "Binned Residuals"):
        assert words in page
    assert "R²" not in page
    assert "95% prediction" not in page


def test_effects_and_instruments_are_reported_without_the_parts_they_lack(tmp_path):
    fit = lineal.lm("mpg ~ hp | cyl | wt ~ disp + drat", lineal.dataset("mtcars"))
    page = fit.report(tmp_path / "iv.html").read_text(encoding="utf-8")
    for words in ("Two-stage least squares", "Levels of cyl", "Within R²", "Wu-Hausman"):
        assert words in page
    assert 'id="explanations"' not in page
    counts = lineal.glm("breaks ~ wool | tension", lineal.dataset("warpbreaks"), "poisson")
    page = counts.report(tmp_path / "counts.html").read_text(encoding="utf-8")
    assert "Rate ratio" in page
    assert "Null deviance" not in page


def test_no_number_is_clipped(tab, staff_report, janka_report, logit_report):
    for path in (staff_report, janka_report, logit_report):
        tab.open(path)
        for width in (360, 390, 1024, 1280):
            tab.resize(width)
            assert tab.evaluate(CLIPPED) == [], (path.name, width)


@pytest.mark.parametrize("way", ["click", "tap", "keys"])
@pytest.mark.parametrize("target", ["#findings button", "#diagnostics figure"])
def test_a_mark_stays_until_escape_or_the_next_click(tab, staff_report, way, target):
    def marked():
        marks = tab.evaluate("document.querySelectorAll('#diagnostics .mark:not([hidden])').length")
        row = tab.evaluate("document.querySelector('#readout:not([hidden]) dd')?.textContent")
        assert marks == (6 if row else 0)
        return row

    def choose():
        element = f"document.querySelector('{target}')"
        tab.evaluate(f"{element}.scrollIntoView({{block: 'center'}})")
        if way == "keys":
            tab.evaluate(f"{element}.focus()")
            return tab.press("Enter" if "button" in target else "ArrowRight")
        dot = f"""({element}.querySelector("use[style*='fill-opacity: 0;']") ?? {element})"""
        box = tab.evaluate(f"{dot}.getBoundingClientRect().toJSON()")
        return getattr(tab, way)(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    tab.resize(1024)
    tab.open(staff_report)
    choose()
    row = marked()
    assert row == "line 45 of staff.csv" or (row and way == "keys" and "figure" in target)
    tab.move(2, 2)
    tab.evaluate("scrollTo(0, 0)")
    assert marked() == row
    tab.press("Escape")
    assert marked() is None
    choose()
    assert marked() == row
    (tab.tap if way == "tap" else tab.click)(2, 2)
    assert marked() is None


def section(path, name):
    return path.read_text(encoding="utf-8").partition(f'id="{name}"')[2].partition("</section>")[0]


def test_plots_and_findings_number_rows_as_the_file_does(staff_report):
    assert re.search(r"line <button[^>]*>45<", section(staff_report, "findings"))
    assert not re.search(r"ows? (<code>)?43\b", section(staff_report, "findings"))
    assert section(staff_report, "diagnostics").count(">45</text>") == 6


@pytest.mark.parametrize("block_rows", [None, 17])
@pytest.mark.parametrize("kind", ["gaps", "named", "parquet", "two"])
def test_a_row_is_found_in_its_file(kind, block_rows, tmp_path, no_pictures):
    data, path = staff(), tmp_path / "a.csv"
    data.loc[3, "salary"] = np.nan
    if kind == "gaps":
        lines = data.to_csv(index=False).splitlines(keepends=True)
        path.write_text("".join(["Staff\n\n", *lines[:9], "\n", *lines[9:]]))
    elif kind == "named":
        data.rename(index="p{}".format).to_csv(path)
    elif kind == "parquet":
        data.to_parquet(path := tmp_path / "a.parquet", row_group_size=20)
    else:
        data[:40].to_csv(path, index=False)
        data[40:].to_csv(tmp_path / "b.csv", index=False)
        path = tmp_path / "*.csv"
    with lineal.options(block_rows=block_rows):
        text = words(lineal.lm("salary ~ rank", path).report(tmp_path / "r.html"))
    wanted = {"gaps": "line 48", "named": "p43 (line 45)", "parquet": "row 44", "two": "b.csv:5"}
    assert wanted[kind] in text.partition("Findings")[2].partition("Diagnostics")[0]


@pytest.mark.parametrize("weights", [None, "k"])
def test_effects_within_groups_are_coefficients_of_the_nested_model(weights):
    def within(formula):
        return {
            e.focus: e for e in _simple_effects(lineal.lm(formula, trial(), weights=weights)._model)
        }

    def check(table, formula, names):
        fit = lineal.lm(formula, trial(), weights=weights)
        np.testing.assert_allclose(table[0], fit.coef()[names])
        np.testing.assert_allclose(table[4:].T, fit.confint().loc[names])

    slopes = within("y ~ g * x + z")["x"]
    check(slopes.table, "y ~ g / x + z", [f"g{name[4:]}:x" for name in slopes.names])
    levels = within("y ~ g * x + z")["g"]
    at = levels.names[0].partition(":")[0].removeprefix("x = ")
    names = [f"g{name.split()[-3]}" for name in levels.names[:2]]
    check(levels.table[:, :2], f"y ~ g * I(x - {at}) + z", names)
    numbers = within("y ~ x * z")["x"]
    check(numbers.table[:, :1], f"y ~ x * I(z - {numbers.names[0][4:]})", ["x"])


def test_a_column_has_one_style_and_zero_is_zero(staff_report):
    assert in_one_style([1234.5, -0.25, 0.0]) == ["1234.50", "−0.25", "0.00"]
    assert in_one_style([1e15, 2.0, math.nan]) == ["1.000e+15", "2.000e+00", "–"]
    assert not re.search(r"\de[-−]\d", words(staff_report).partition("Made by")[0])
    assert "sex = Male: Prof − AssocProf" in words(staff_report)


def test_groups_may_be_nested_cut_from_numbers_or_dated():
    data = trial().assign(t=pd.date_range("2020", periods=60), day=np.arange(60))
    data["sub"] = data.g.astype(str) + (data.day % 2).astype(str)

    def within(formula):
        return _simple_effects(quiet_lm(formula, data)._model)

    (nested,) = within("y ~ g / sub")
    assert (nested.focus, len(nested.names)) == ("sub", 3)
    assert len(within("y ~ cut(x, 3) * g")[0].names) == 6
    np.testing.assert_allclose(within("y ~ t * g")[0].table, within("y ~ day * g")[0].table)
