source("tests/oracle/common.R")
suppressMessages(library(emmeans))

trial$high <- as.numeric(trial$y2 > median(trial$y2))
trial$odd <- trial$year %% 2

cases <- list(
  log = list(formula = "log(y) ~ g * (h + odd) + h:odd + g * ns(x, 2)", weights = "w"),
  log10 = list(formula = "log10(y) ~ g * log(x) + h * x:z + offset(x / 9)"),
  shifted = list(formula = "log(y + 3) ~ g + factor(k) + x"),
  root = list(formula = "sqrt(y) ~ g * x + h"),
  logit = list(formula = "high ~ g * x + h", family = "binomial"),
  counts = list(formula = "cbind(k, 5 - k) ~ g + x + h", family = "binomial"),
  poisson = list(formula = "k ~ g + h * x", family = "poisson"),
  gamma = list(formula = "y ~ g + h + x", family = "Gamma", weights = "w")
)

numbers <- function(table, columns) lapply(unname(as.list(as.data.frame(table)[columns])), I)

# Each name is the Python call, and then the columns that are compared.
answers <- function(case) {
  if (is.null(case$family)) {
    fit <- fit_case(case)
  } else {
    arguments <- list(as.formula(case$formula), case$family, quote(trial), epsilon = 1e-14)
    if (!is.null(case$weights)) arguments$weights <- as.name(case$weights)
    fit <- do.call("glm", c(arguments, list(start = coef(do.call("glm", arguments)))))
  }
  means <- emmeans(fit, "g", type = "response")
  trends <- emtrends(fit, "g", var = "x", delta.var = 1e-7)
  list(arguments = case, answers = list(
    "emmeans('g', type='response').iloc[:, [0, 1, 3, 4]]" = numbers(means, c(2, 3, 5, 6)),
    "emmeans('g', weights='proportional').iloc[:, :2]" =
      numbers(emmeans(fit, "g", weights = "proportional"), 2:3),
    "emmeans('g', type='response').pairs('none', 0.95, reverse=True).iloc[:, [0, 1, 5, 6]]" =
      numbers(confint(pairs(means, reverse = TRUE, adjust = "none")), c(2, 3, 5, 6)),
    "emtrends('g', 'x').iloc[:, :2]" = numbers(trends, 2:3)
  ), pairs = I(as.data.frame(pairs(means, reverse = TRUE))$contrast))
}

write_expected("means", lapply(cases, function(case) suppressMessages(answers(case))))
