"""The command line: in this process for its answers, and as a process for pipes and signals."""

import io
import json
import os
import signal
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from shelf import trial

import lineal
from lineal.cli.main import main
from lineal.cli.parser import build
from lineal.files import ReadOptions

LINEAL = [sys.executable, "-m", "lineal"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trial().to_csv("data.csv", index=False)
    trial()[:5].assign(note=["=1+1", "@a", "-b", "plain", "c,d"]).to_csv("new.csv", index=False)


@pytest.fixture
def run(capsys):
    """Standard output, after a success."""

    def succeed(*words):
        status, (out, err) = main(words), capsys.readouterr()
        assert status == 0, err
        return out

    return succeed


def test_fit_prints_strata(run, capsys):
    formula = "yield ~ N * P + Error(block)"
    assert run("fit", "npk", formula) == f"{lineal.aov(formula, lineal.dataset('npk')).summary()}\n"
    assert main(["fit", "npk", formula, "--json"])
    assert "--json cannot go with" in capsys.readouterr().err.replace("`", "")


def test_fit_prints_the_librarys_summary(run):
    fit = lineal.lm("y ~ x + g", "data.csv", weights="w", subset="k != 2", contrasts={"g": "sum"})
    options = ["--weights", "w", "--subset", "k != 2", "--contrasts", "g=sum"]
    assert run("fit", "data.csv", "y ~ x + g", *options) == f"{fit.summary()}\n"
    assert run("fit", "--anova", "data.csv", *options, "y ~ x + g").endswith(f"{fit.anova()}\n")
    assert "data = janka)" in run("fit", "janka", "hardness ~ dens")


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ([], {}),
        (["--vcov", "hc3"], {"vcov": "HC3"}),
        (["--vcov", "NW", "--lag", "2"], {"vcov": "NW", "lag": 2}),
        (["--cluster", "firm", "--cluster", "year"], {"cluster": ["firm", "year"]}),
    ],
)
def test_json_has_every_digit(run, words, options):
    record = json.loads(run("fit", "data.csv", "y ~ x + gappy", "--json", *words))
    fit = lineal.lm("y ~ x + gappy", "data.csv")
    assert record["coefficients"] == fit.tidy(**options).to_dict("records")
    assert (record["nobs"], record["sigma"]) == (fit.nobs(), fit.sigma())
    assert record["r_squared"] == fit.summary().r_squared


def test_warnings_go_to_standard_error_and_nan_is_null(capsys):
    assert main(["fit", "data.csv", "y ~ x + I(2 * x)", "--json", "--anova", "I"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["coefficients"][2]["estimate"] is None
    assert json.loads(out)["anova"][-1]["term"] == "Residuals"
    assert err.startswith("lineal: warning: ")
    assert "I(2 * x)" in err


def test_groups_are_fitted_apart(run):
    words = "fit", "data.csv", "y ~ x + h", "--by", "lone"
    many, alone = json.loads(run(*words, "--json"))["groups"]
    assert many["group"] == {"lone": 0}
    assert many["sigma"] == pytest.approx(lineal.lm(words[2], trial(), subset="lone == 0").sigma())
    assert "only one level" in alone["error"]
    assert "== lone = 1 ==" in run(*words)


def test_reading_options_reach_the_reader(run):
    offered = build()[1]["fit"].format_help()
    assert all(f"--{field.name.replace('_', '-')}" in offered for field in fields(ReadOptions))
    Path("odd.txt").write_bytes("1|2,5\n2|4,5\n3|?\n4|8,5\n".encode("utf-16"))
    words = ["--encoding", "utf-16", "--sep", "|", "--decimal", ",", "--na", "?", "--no-header"]
    record = json.loads(run("fit", "odd.txt", "y ~ x", *words, "--names", "x,y", "--json"))
    assert [row["estimate"] for row in record["coefficients"]] == pytest.approx([0.5, 2])


def test_a_saved_fit_predicts_as_the_library_does(run):
    summary = run("fit", "data.csv", "y ~ poly(x, 2) + g", "--save", "m.json")
    assert run("fit", "m.json") == summary
    out = run("predict", "m.json", "new.csv", "--interval", "prediction", "--keep", "note")
    got = pd.read_csv(io.StringIO(out), dtype=str)
    want = lineal.lm("y ~ poly(x, 2) + g", "data.csv").predict("new.csv", "prediction")
    np.testing.assert_array_equal(got[["fit", "lwr", "upr"]].map(float), want)
    assert list(got.note) == ["'=1+1", "'@a", "'-b", "plain", "c,d"]


def test_predict_from_data_to_a_file(run):
    assert run("predict", "data.csv", "y ~ x", "--se-fit", "-o", "out.parquet") == ""
    want = lineal.lm("y ~ x", "data.csv").predict(se_fit=True)
    np.testing.assert_array_equal(pd.read_parquet("out.parquet")[["fit", "se_fit"]], want)


def test_pictures_and_pages(run, capsys):
    run("plot", "janka", "hardness ~ dens", "--which", "1")
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
    assert main(["plot", "janka", "hardness ~ dens"]) == 2
    assert "`plot.png` exists" in capsys.readouterr().err
    run("plot", "data.csv", "y ~ x + z", "--kind", "coef", "--vcov", "HC1", "-o", "coef.svg")
    assert "<svg" in Path("coef.svg").read_text("utf-8")
    run("report", "janka", "hardness ~ dens", "-o", "janka.html")
    assert "57.5" in Path("janka.html").read_text("utf-8")


def test_learning(run):
    fit = lineal.lm("hardness ~ dens", lineal.dataset("janka"))
    assert run("explain", "janka", "hardness ~ dens", "qr") == f"{fit.explain('qr')}\n"
    assert run("check", "janka", "hardness ~ dens") == f"{fit.check()}\n"
    found = json.loads(run("check", "anscombe", "y3 ~ x3", "--json"))["findings"]
    assert [2] in [finding["rows"] for finding in found if finding["kind"] == "outlier"]
    assert "anscombe" in run("lesson")
    run("lesson", "janka", "-o", "janka.py")
    assert "lineal.lm(" in Path("janka.py").read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("ft", "There is no command `ft`. Did you mean `fit`?"),
        ("fit", "the following arguments are required: FILE"),
        ("fit data.csv", "This needs a formula after the data"),
        ("fit y~x data.csv", "The data comes first, and then the formula."),
        ("fit data.csv y /home/me x", "Put a formula or a pattern in quotes"),
        ("fit data.csv y~xx", "no column `xx`"),
        ("fit absent.csv y~x", "absent.csv"),
        ("fit data.csv y~x --wieghts w", "no option `--wieghts`. Did you mean `--weights`?"),
        ("fit data.csv y~x --anova 4", "--anova: invalid choice"),
        ("fit data.csv y~g --contrasts sum", "takes FACTOR=KIND"),
        ("fit data.csv y~x --by g --save m.json", "cannot go with `--by`"),
        ("fit data.csv y~x --by g --cluster frim", "`frim`"),
        ("fit m.json --weights w", "`--weights` cannot change a saved fit."),
        ("fit data.csv y~x --save absent/m.json", "there is no such folder"),
        ("fit data.csv y~x --save ./data.csv", "`./data.csv` is also the input"),
        ("fit n*.csv y~x --save new.csv", "`new.csv` is also the input"),
        ("predict data.csv y~x new.csv -o new.csv", "`new.csv` is also the input"),
        ("predict data.csv y~x new.csv -o out.csv --keep nte", "Did you mean `note`?"),
        ("predict - y~x -", "not both"),
        ("predict m.json", "This needs new rows"),
        ("report data.csv y~x -o data.csv", "is also the input"),
        ("plot data.csv y~x -o out.txt", "must end in one of `.png`, `.svg` and `.pdf`"),
        ("plot data.csv y~x --vcov HC3", "`--vcov` goes only with `--kind coef` or `--kind fit`."),
        ("lesson jnka", "Did you mean `janka`?"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_no_file(capsys, words, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(words.split()) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("lineal: error: ")) == ("", 1)
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish", "tcsh"])
def test_completion_knows_the_options(capsys, shell):
    with pytest.raises(SystemExit, match="0"):
        main(["completion", shell])
    assert "new-weights" in capsys.readouterr().out


def test_help_loads_no_numerical_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *LINEAL[1:], "fit", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "examples:" in done.stdout
    assert "numpy" not in done.stderr


@posix
def test_standard_input_and_a_closed_pipe():
    with Path("data.csv").open("rb") as data:
        pipes = {"stdin": data, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([*LINEAL, "fit", "-", "y ~ x", "--save", "m.json"], **pipes) as child:
            child.stdout.close()
            assert (child.stderr.read(), child.wait()) == (b"", 141)
    assert lineal.load("m.json").nobs() == len(trial())


@posix
def test_an_interrupt_is_quiet_and_leaves_no_file():
    words = [*LINEAL, "predict", "-", "y ~ x", "-o", "out.csv"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdin.write(b"x,y\n" + b"1,2\n" * 500_000)  # returns once the command is reading
        child.stdin.flush()
        child.send_signal(signal.SIGINT)
        assert (child.communicate()[1], child.returncode) == (b"", 130)
    assert sorted(os.listdir()) == ["data.csv", "new.csv"]


def test_confint_is_printed_and_recorded(run):
    limits = lineal.lm("y ~ x", "data.csv").confint(level=0.9, vcov="HC3")
    words = ["fit", "data.csv", "y ~ x", "--confint", "--level", "0.9", "--vcov", "HC3"]
    assert run(*words).split()[-2:] == [f"{limit:.6f}" for limit in limits.loc["x"]]
    slope = json.loads(run(*words, "--json"))["coefficients"][1]
    assert [slope["conf_low"], slope["conf_high"]] == pytest.approx(limits.loc["x"].tolist())
    assert main(["fit", "data.csv", "y ~ x", "--level", "0.9"]) != 0


def test_groups_echo_the_files_name(run):
    assert 'data = "data.csv")' in run("fit", "data.csv", "y ~ x", "--by", "h")


def test_a_family_makes_every_command_a_glms(run):
    model = "data.csv", "k ~ x + g", "--family", "poisson", "--link", "log"
    fit = lineal.glm("k ~ x + g", trial(), "poisson")
    record = json.loads(run("fit", *model, "--json", "--exponentiate", "--anova"))
    assert (record["family"], record["link"]) == ("poisson", "log")
    assert [row["estimate"] for row in record["coefficients"]] == pytest.approx(
        np.exp(fit.coef()).tolist()
    )
    assert record["anova"][-1]["residual_deviance"] == pytest.approx(fit.deviance())
    assert "r_squared" not in record
    assert "exp(Estimate)" in run("fit", *model, "--exponentiate")
    means = pd.read_csv(io.StringIO(run("predict", *model, "--type", "response")))
    assert means["fit"].tolist() == pytest.approx(fit.fitted().tolist())
    assert run("check", *model).startswith(str(fit.check()).splitlines()[0])
    assert "weighted `lm`" in run("explain", *model, "reweighting")
    run("plot", *model, "--kind", "binned")
    assert Path("plot.png").stat().st_size
    counts = json.loads(
        run("fit", "quine", "Days ~ Eth", "--family", "negative.binomial", "--json")
    )
    assert counts["theta"] == pytest.approx(1.157165)


def test_json_has_a_fits_effects_and_instruments(run):
    record = json.loads(run("fit", "mtcars", "mpg ~ hp | cyl | wt ~ disp + drat", "--json"))
    assert record["fixed_effects"] == {"cyl": 3}
    assert [row["test"] for row in record["iv_tests"]][1:] == ["Wu-Hausman", "Sargan"]
