"""The longer texts of `--help`."""

ABOUT = "Fit linear and generalised linear models with R's formulas, answers and printed output."
EXAMPLES = """\
examples:
  lineal fit janka "hardness ~ dens"
  lineal fit data.csv "y ~ x + group" --save model.json
  lineal predict model.json new.csv --interval prediction
  lineal report sales.xlsx "log(sales) ~ price * region" -o report.html

`lineal COMMAND --help` lists a command's options."""

FILE = (
    "a data file, a folder, a pattern in quotes, - for standard input, or a bundled data set "
    "such as janka; or, without a formula, a saved fit"
)
READING = "Each is worked out from the file, if the file settles it."
QUOTES = 'Put a formula or a pattern in quotes: lineal fit "data/*.csv" "y ~ x + z"'
PLOT_KINDS = (
    "R's diagnostic plots (the default), the fit through the data, the coefficients, "
    "added-variable plots, component-plus-residual plots, or binned residuals"
)
TOPICS = (
    "formulas, matrices, qr, solvers, standard-errors, r-squared, standardized, reverse, "
    "leverage, design or source; for a glm, design, link, reweighting, deviance or source"
)

FAMILIES = (
    "fit a glm: binomial, poisson, Gamma, gaussian, inverse.gaussian, quasibinomial, "
    "quasipoisson or negative.binomial"
)

_ON_DATA = "FILE FORMULA [options]"

#: For each command: its purpose, its forms, and examples.
COMMANDS = {
    "fit": (
        "fit a model and print its summary",
        [_ON_DATA, "SAVED [options]"],
        [
            'lineal fit janka "hardness ~ dens + I(dens^2)" --anova',
            'lineal fit mtcars "am ~ wt" --family binomial --exponentiate',
            'lineal fit wages.dta "log(wage) ~ school" --cluster firm --json',
            'lineal fit "events/*.parquet" "y ~ x + g" --save model.json',
            'cat data.csv | lineal fit - "y ~ x" --by region',
        ],
    ),
    "compare": (
        "set several fits side by side, as in a paper",
        ["FILE FORMULA [FORMULA ...] [options]", "SAVED [SAVED ...] [options]"],
        [
            'lineal compare mtcars "mpg ~ wt" "mpg ~ wt + hp | cyl" --stars 0.1,0.05,0.01',
            'lineal compare linear.json logit.json --to latex --caption "Wages" > wages.tex',
        ],
    ),
    "predict": (
        "predict for new rows, as CSV",
        ["SAVED NEW [options]", "FILE FORMULA [NEW] [options]"],
        [
            "lineal predict model.json new.csv --interval prediction",
            'lineal predict data.csv "y ~ x" new.csv --keep id -o predictions.csv',
        ],
    ),
    "plot": (
        "draw a fit or its diagnostics",
        [_ON_DATA, "SAVED --kind coef [options]"],
        [
            'lineal plot janka "hardness ~ dens" -o diagnostics.png',
            'lineal plot janka "hardness ~ dens" --kind fit -o line.svg',
        ],
    ),
    "explain": (
        "work through a fit, step by step",
        ["FILE FORMULA [TOPIC] [options]", "SAVED [TOPIC] [options]"],
        [
            'lineal explain janka "hardness ~ dens"',
            'lineal explain janka "hardness ~ dens" qr --markdown > qr.md',
        ],
    ),
    "check": (
        "say what may be wrong with a fit",
        [_ON_DATA],
        ['lineal check anscombe "y3 ~ x3"'],
    ),
    "report": (
        "write a report as one HTML page",
        [_ON_DATA],
        ['lineal report janka "hardness ~ dens" -o report.html'],
    ),
    "lesson": (
        "list the lessons, or run one",
        ["[NAME] [options]"],
        ["lineal lesson", "lineal lesson janka -o janka.html"],
    ),
    "completion": (
        "print a shell's script for tab completion",
        ["SHELL"],
        ['eval "$(lineal completion bash)"', "lineal completion zsh > ~/.zfunc/_lineal"],
    ),
}
