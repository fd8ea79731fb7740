# What users call on a glm: printed text, profiles, deviance tables, selection, and glm.nb.
source("tests/oracle/common.R")
suppressMessages(library(MASS))

set.seed(8)
n <- 150
d <- data.frame(
  x = round(rnorm(n), 2), z = round(runif(n), 2), years = round(runif(n, 1, 3), 1),
  g = sample(c("a", "b", "c"), n, TRUE), h = sample(c("p", "q"), n, TRUE),
  trials = sample(3:9, n, TRUE), w0 = sample(0:3, n, TRUE, c(1, 4, 4, 4)), stringsAsFactors = TRUE
)
eta <- with(d, 0.6 * x + 0.5 * (g == "b") - 0.6 * (g == "c") * (h == "q"))
d$ill <- factor(ifelse(runif(n) < plogis(eta), "yes", "no"))
d$hits <- rbinom(n, d$trials, plogis(eta))
d$count <- rnegbin(n, d$years * exp(eta / 2), 2)
d$cost <- round(rgamma(n, 4, 4 / exp(eta / 3)), 3)
d$gappy <- replace(round(d$x + rnorm(n), 2), sample(n, 9), NA)
rownames(d) <- seq_len(n) - 1
many <- data.frame(k = rep(1:210, 4), x = round(rnorm(840), 2), h = sample(c("p", "q"), 840, TRUE))
many$count <- rpois(840, exp(2 + many$x / 4 + rnorm(210, 0, 0.3)[many$k]))
write.csv(d, "tests/expected/glm_methods.csv", row.names = FALSE)
write.csv(many, "tests/expected/glm_methods_many.csv", row.names = FALSE)

cases <- list(
  logit = list(formula = "ill ~ x + g * h", family = "binomial"),
  gaps = list(formula = "ill ~ gappy + g", family = "binomial", link = "probit"),
  trials = list(formula = "cbind(hits, trials - hits) ~ x + z + g", family = "binomial"),
  proportions = list(formula = "hits / trials ~ x + h", family = "binomial", weights = "trials"),
  offset = list(formula = "count ~ x + g + offset(log(years))", family = "poisson"),
  zero_weights = list(formula = "count ~ x + g", family = "poisson", weights = "w0"),
  aliased = list(formula = "count ~ x + I(2 * x) + g", family = "poisson"),
  no_intercept = list(formula = "count ~ 0 + g + x", family = "poisson"),
  quasi = list(formula = "count ~ x + g * h", family = "quasipoisson"),
  gamma = list(formula = "cost ~ x + g", family = "Gamma"),
  gaussian = list(formula = "cost ~ x + z + g", family = "gaussian", link = "log", weights = "years")
)

# R's weights lag a step behind its coefficients, so it is started again from its own answer.
fit_glm <- function(case, data = quote(d)) {
  family <- as.call(c(as.name(case$family), case$link))
  arguments <- list(as.formula(case$formula, globalenv()), family, data, maxit = 200)
  arguments$epsilon <- if (grepl("2 * x", case$formula, fixed = TRUE)) 1e-10 else 1e-14  # R's rank rule follows it
  if (!is.null(case$weights)) arguments$weights <- as.name(case$weights)
  fit <- do.call("glm", arguments, envir = globalenv())
  again <- update(fit, start = replace(coef(fit), is.na(coef(fit)), 0))
  replace(again, "call", list(fit$call))
}
# R's `confint` interpolates along the profile, to about four digits. This solves for the limits.
fine_profile <- function(fit, which = seq_along(coef(fit))) {
  X <- model.matrix(fit)
  found <- summary(fit)
  limits <- t(sapply(which, function(j) sapply(c(-1, 1), function(side) {
    rise <- function(b) {
      offset <- X[, j] * b + if (is.null(fit$offset)) 0 else fit$offset
      held <- glm.fit(X[, -j, drop = FALSE], fit$y, fit$prior.weights, etastart = fit$linear.predictors,
                      offset = offset, family = family(fit), control = list(epsilon = 1e-13, maxit = 100))
      (held$deviance - deviance(fit)) / found$dispersion - qchisq(0.95, 1)
    }
    uniroot(rise, coef(fit)[j] + side * c(1.5, 2.6) * coef(found)[j, 2], tol = 1e-10)$root
  })))
  `dimnames<-`(limits, list(colnames(X)[which], c("2.5 %", "97.5 %")))
}
broomed <- function(table) labelled(`rownames<-`(as.matrix(setNames(table, chartr(".", "_", sub("^[.]", "", names(table))))), NULL))
new <- data.frame(x = c(-1, 0.5), z = 0.3, gappy = c(0, 1), years = 2, g = c("a", "c"), h = "q", row.names = 0:1)

answers <- function(name) suppressWarnings({
  fit <- fit_glm(cases[[name]])
  small <- update(fit, paste(". ~ . -", attr(terms(fit), "term.labels")[1 + (name == "no_intercept") + 2 * (name == "aliased")]), data = d[rownames(model.frame(fit)), ])
  found <- list(
    case = cases[[name]], small = deparse1(formula(small)),
    print = printed(fit), summary = printed(summary(fit)), sigma = sigma(fit),
    cov_scaled = labelled(summary(fit)$cov.scaled),
    anova = labelled(anova(fit)), anova_text = printed(anova(fit)),
    anova_rao = labelled(anova(fit, test = "Rao")), anova_f = labelled(anova(fit, test = "F")),
    nested = printed(anova(small, fit)), reversed = labelled(anova(fit, small, test = "Chisq")),
    drop1 = printed(drop1(fit, test = "Chisq")), drop1_f = labelled(drop1(fit, test = "F")),
    drop1_rao = labelled(drop1(fit, test = "Rao")),
    add1 = labelled(add1(fit, ~ . + years + w0, test = "Chisq")),
    add1_f = labelled(add1(fit, ~ . + years + w0, test = "F")),
    add1_rao = labelled(add1(fit, ~ . + years + w0, test = "Rao")),
    partial = labelled(residuals(fit, "partial")), terms = labelled(predict(fit, new, "terms")),
    mean = labelled(with(predict(fit, new, "response", se.fit = TRUE), cbind(fit, se_fit = se.fit))),
    dfbeta = labelled(dfbeta(fit)[1:5, ]), dfbetas = labelled(dfbetas(fit)[1:5, ]),
    dffits = labelled(dffits(fit)[1:5]), covratio = labelled(covratio(fit)[1:5]),
    matrix = labelled(model.matrix(fit)[1:5, ])
  )
  # R's score tests differ from its own in `anova` given an offset or no intercept, and lose digits
  # under the looser `epsilon`. Its penalty `k` counts rows of weight zero as coefficients.
  if (name %in% c("offset", "no_intercept", "aliased")) found[c("drop1_rao", "add1_rao")] <- NULL
  if (name == "aliased") found$anova_rao <- NULL
  if (name != "zero_weights") found$drop1_k <- labelled(drop1(fit, k = 3))
  if (name != "aliased") found <- c(found, list(
    confint = labelled(fine_profile(fit)), vif = labelled(car::vif(fit)),
    type2 = printed(car::Anova(fit)), type2_f = printed(car::Anova(fit, test.statistic = "F")),
    hypothesis = printed(car::linearHypothesis(fit, paste(names(coef(fit))[2], "= 0.5")))
  ))
  if (name %in% c("logit", "quasi")) {
    found$type3 <- labelled(car::Anova(update(fit, contrasts = list(g = "contr.sum", h = "contr.sum")), type = 3))
  }
  if (name %in% c("logit", "quasi", "gaussian")) found$display <- printed(arm::display(fit))
  if (name != "quasi") found$step <- list(text = I(capture.output(chosen <- step(fit, ~ . + z + years + h))))
  if (name %in% c("logit", "offset", "gamma")) found$augment <- broomed(tail(as.data.frame(broom::augment(fit))[1:5, ], c(5, 6)))
  if (name %in% c("proportions", "offset", "gaussian")) found$simulate <- labelled(as.matrix(simulate(fit, 2, 5)))
  if (name == "logit") found$simulate_levels <- as.character(simulate(fit, 2, 5)$sim_2)
  found
})

large <- fit_glm(list(formula = "count ~ x + factor(k) + h", family = "poisson"), quote(many))
nb <- glm.nb(count ~ x + g + offset(log(years)), d, epsilon = 1e-13, maxit = 200)
nb_weighted <- glm.nb(count ~ gappy + h, d, weights = trials, link = sqrt, epsilon = 1e-13, maxit = 200)
counts <- function(fit) suppressWarnings(list(
  print = printed(fit), summary = printed(summary(fit)),
  theta = c(fit$theta, attr(theta.ml(fit$y, fitted(fit), weights = fit$prior.weights, limit = 99, eps = 1e-11), "SE")),
  coefficients = labelled(coef(summary(fit))), anova = printed(anova(fit)),
  drop1 = labelled(drop1(fit, test = "Chisq")), confint = labelled(fine_profile(fit))
))
write_expected("glm_methods", c(sapply(names(cases), answers, simplify = FALSE), list(
  large = list(
    anova = labelled(anova(large)), drop1 = labelled(drop1(large, test = "Chisq")),
    vif = labelled(car::vif(large)), confint = labelled(fine_profile(large, c(1, 2, 9)))
  ),
  nb = c(counts(nb), list(
    ratio = as.numeric(anova(update(nb, . ~ . - g), nb)[2, 7:8]),
    step = list(text = I(capture.output(chosen <- step(nb, ~ . + z + h))))
  )),
  nb_weighted = counts(nb_weighted)
)))
