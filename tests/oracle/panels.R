# Fixed effects as fixest fits them, and instruments as AER does, on a simulated panel of wages.
source("tests/oracle/common.R")
suppressMessages(library(fixest))
setFixest_notes(FALSE)

set.seed(20270104)
d <- expand.grid(year = 2011:2016, worker = 1:45)
n <- nrow(d)
d$firm <- letters[1 + (d$worker + cumsum(runif(n) < 0.25)) %% 9]
d$region <- c("north", "south", "east", "west", "coast")[1 + d$worker %% 5]
d$grade <- sample(c("a", "b", "c"), n, TRUE)
ability <- rnorm(45)[d$worker]
shock <- rnorm(n)
d <- within(d, {
  hours <- round(runif(n, 0.5, 2), 2)
  z1 <- round(rnorm(n), 3)
  z2 <- round(rnorm(n), 3)
  x <- round(rnorm(n) + ability / 2, 3)
  e <- round(z1 + z2 / 2 + shock + ability, 3)
  e2 <- round(z1 - z2 + rnorm(n) - shock / 2, 3)
  y <- round(x + e / 2 + ability + (year - 2011) / 5 + shock * (1 + abs(x)), 3)
  count <- rpois(n, exp(ability + x / 3 - 0.7))
  promoted <- rbinom(n, 1, plogis(2 * ability + x / 2))
})
d$x[c(4, 77)] <- NA
d <- d[runif(n) < 0.85 & (d$worker > 3 | d$year == 2012), ]
write.csv(d, "tests/expected/wages.csv", row.names = FALSE, quote = FALSE)

errors <- function(fit, ...) {
  tables <- list(
    classical = coeftable(fit, vcov = "iid", ...),
    HC1 = coeftable(fit, vcov = "hetero"),
    worker = coeftable(fit, cluster = ~worker),
    region = coeftable(fit, cluster = ~region),
    two_way = coeftable(fit, cluster = ~ worker + year)
  )
  lapply(tables, function(table) {
    labelled(`rownames<-`(table[, , drop = FALSE], sub("^fit_", "", rownames(table))))
  })
}

linear <- function(formula, weights = NULL) {
  by <- if (!is.null(weights)) d[[weights]]
  fit <- feols(as.formula(formula), d, weights = by, fixef.tol = 1e-11)
  list(
    formula = formula, weights = weights, errors = errors(fit), n = nobs(fit),
    df = degrees_freedom(fit, "resid", vcov = "iid"), residuals = I(head(resid(fit))),
    r_squared = r2(fit, "r2")[[1]], within = r2(fit, "wr2")[[1]]
  )
}

generalised <- function(formula, family, weights = NULL) {
  by <- if (!is.null(weights)) d[[weights]]
  fit <- feglm(
    as.formula(formula), d, family, weights = by, fixef.tol = 1e-11, glm.tol = 1e-12, glm.iter = 200
  )
  list(
    formula = formula, family = family, weights = weights, n = nobs(fit), deviance = deviance(fit),
    errors = errors(fit, ssc = ssc(K.adj = FALSE)), fitted = I(head(fitted(fit)))
  )
}

instrumented <- function(formula, weights = NULL) {
  d$by <- if (is.null(weights)) 1 else d[[weights]]
  fit <- AER::ivreg(as.formula(formula), data = d, weights = by)
  tests <- function(...) labelled(summary(fit, diagnostics = TRUE, ...)$diagnostics)
  list(
    formula = formula, weights = weights, coefficients = labelled(coef(summary(fit))[, ]),
    r_squared = summary(fit)$r.squared, HC1 = labelled(sandwich::vcovHC(fit, "HC1")),
    tests = tests(), HC1_tests = tests(vcov = function(fit) sandwich::vcovHC(fit, "HC1"))
  )
}

write_expected("panels", list(
  "lm one" = linear("y ~ x + e | worker"),
  "lm three" = linear("y ~ x * grade | worker + firm + year"),
  "lm weighted" = linear("y ~ x + log(hours) | year + worker", "hours"),
  "lm combined" = linear("y ~ x + offset(e) | firm^year"),
  "lm instruments" = linear("y ~ x + grade | worker + year | e ~ z1 + z2"),
  "lm weighted instruments" = linear("y ~ x | firm | e + e2 ~ z1 + z2", "hours"),
  "glm poisson" = generalised("count ~ x + offset(log(hours)) | worker + year", "poisson"),
  "glm weighted" = generalised("count ~ x + grade | worker + firm", "poisson", "hours"),
  "glm logit" = generalised("promoted ~ x + e | worker + year", "binomial"),
  "ivreg one" = instrumented("y ~ e + x + grade | z1 + z2 + x + grade"),
  "ivreg two" = instrumented("y ~ e + e2 + x | z1 + z2 + x + region", "hours")
))
