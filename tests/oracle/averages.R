source("tests/oracle/common.R")
suppressMessages({
  library(marginaleffects)
  library(emmeans)
})
options(marginaleffects_safe = FALSE)

trial$high <- as.numeric(trial$y2 > median(trial$y2))
trial$odd <- trial$year %% 2
trial$late <- trial$year > 2003
trial$fold <- (seq_len(nrow(trial)) - 1) %% 4

cases <- list(
  curves = list(formula = "y ~ x + I(x^2) + ns(z, 3) + log(w):g + scale(u) * h"),
  kinds = list(formula = "log(y) ~ odd * poly(x, 2) + late * z + factor(k) + g", weights = "w"),
  gaps = list(formula = "y ~ 0 + g * gappy + sqrt(x):z + offset(u / 2)", subset = "k != 2"),
  coded = list(formula = "y ~ g * h * x", contrasts = list(g = "helmert", h = "sum")),
  logit = list(formula = "high ~ x * g + I(z^2) + odd", family = "binomial"),
  probit = list(formula = "high ~ x * z + h", family = "binomial", link = "probit"),
  poisson = list(formula = "k ~ log(x) * h + g + offset(log(w))", family = "poisson"),
  gamma = list(formula = "y ~ x + g * z", family = "Gamma", weights = "w")
)

fitted_to <- function(case, data) {
  if (is.null(case$family)) return(fit_case(case, data))
  family <- do.call(case$family, as.list(c(link = case$link)))
  weights <- if (!is.null(case$weights)) data[[case$weights]]
  arguments <- list(as.formula(case$formula), family, data, weights, epsilon = 1e-14)
  start <- coef(do.call("glm", arguments))  # so that the last step's weights are the optimum's
  do.call("glm", c(arguments, list(start = start)))
}

table_of <- function(found, labels = "contrast") {
  list(labels = I(as.character(found[[labels]])), values = list(I(found$estimate), I(found$std.error)))
}

# Each name is the Python call.
answers <- function(case) {
  fit <- fitted_to(case, trial)
  used <- trial[names(resid(fit)), ]
  ask <- function(f, ..., newdata = used) f(fit, ..., newdata = newdata, numderiv = "richardson")
  found <- list()
  for (name in all.vars(formula(fit)[[3]])) {
    found[[sprintf("avg_slopes('%s')", name)]] <- table_of(ask(avg_slopes, variables = name))
    found[[sprintf("avg_comparisons('%s', by='h')", name)]] <-
      table_of(ask(avg_comparisons, variables = name, by = "h"))
  }
  found[["avg_slopes('x', by=['g', 'late'], vcov='HC1')"]] <-
    table_of(ask(avg_slopes, variables = "x", by = c("g", "late"), vcov = "HC1"))
  found[["avg_slopes('x', cluster='firm')"]] <-
    table_of(ask(avg_slopes, variables = "x", vcov = sandwich::vcovCL(fit, used$firm)))
  found[["avg_slopes('x', newdata=new)"]] <- table_of(ask(avg_slopes, variables = "x", newdata = used[1:7, ]))
  found[["avg_comparisons({'x': 2.5})"]] <- table_of(ask(avg_comparisons, variables = list(x = 2.5)))
  found[["avg_comparisons({'x': [4, 7]})"]] <- table_of(ask(avg_comparisons, variables = list(x = c(4, 7))))
  found[["avg_predictions('x')"]] <- table_of(ask(avg_predictions, variables = "x"), "x")
  found[["avg_predictions(by='g')"]] <- table_of(ask(avg_predictions, by = "g"), "none")
  if (!is.null(case$weights)) {
    found[["avg_slopes('x', wts=True)"]] <- table_of(ask(avg_slopes, variables = "x", wts = used$w))
  }
  observed <- fitted(fit) + resid(fit, "response")
  errors <- function(folds) {
    mean(unlist(lapply(unique(folds), function(j) {
      rest <- fitted_to(case, trial[!rownames(trial) %in% rownames(used)[folds == j], ])
      observed[folds == j] - predict(rest, used[folds == j, ], type = "response")
    }))^2)
  }
  set.seed(7)
  found[["cv(5, seed=7).mse"]] <- errors(sample(rep_len(1:5, nrow(used))))
  found[["cv(folds='fold').mse"]] <- errors(used$fold)
  found[["cv(fit.nobs()).mse"]] <- errors(seq_len(nrow(used)))
  list(arguments = case, answers = found)
}

delta <- function(text) I(unlist(car::deltaMethod(lm(y ~ x * h + I(x^2), trial), text)))
deltas <- c("-x / (2 * `I(x^2)`)", "exp(hq) - 1", "sqrt((Intercept)^2 + atan(`x:hq`))")

write_expected("averages", c(lapply(cases, answers), list(.delta = sapply(deltas, delta, simplify = FALSE))))
