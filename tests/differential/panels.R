# Fits each case with fixest, and gives its errors with and without the factor for K.
source("tests/differential/cases.R")
suppressMessages(library(fixest))
setFixest_nthreads(1)
setFixest_notes(FALSE)

answer <- function(case) attempt({
  data <- data_of(case)
  formula <- as.formula(case$call$formula, globalenv())
  weights <- if (!is.null(case$call$weights)) data[[case$call$weights]]
  fit <- if (is.null(case$call$family)) {
    feols(formula, data, weights = weights, fixef.tol = 1e-11, fixef.iter = 1e5)
  } else {
    feglm(formula, data, case$call$family, weights = weights, fixef.tol = 1e-11, glm.tol = 1e-12, glm.iter = 100)
  }
  variances <- function(chosen, ...) vcov(fit, vcov = chosen, vcov_fix = FALSE, attr = TRUE, ...)
  errors <- lapply(case$errors, function(chosen) attempt({
    if (startsWith(chosen, "~")) chosen <- as.formula(chosen, globalenv())
    usual <- variances(chosen)
    list(usual = I(diag(usual)), bare = I(diag(variances(chosen, ssc = ssc(K.adj = FALSE)))), k = attr(usual, "df.K"))
  }))
  list(names = I(sub("^fit_", "", names(coef(fit)))), estimate = I(coef(fit)), n = nobs(fit), errors = errors)
})

answer_all(answer)
