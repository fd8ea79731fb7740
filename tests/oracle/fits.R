# Model matrices for the formula language, and each basic result on the shelf.
source("tests/oracle/common.R")
trial$o <- factor(trial$k, labels = c("S", "M", "L", "XL"), ordered = TRUE)
trial$word <- c("pear", "Apple", "apple", "éclair", "Fig", "10", "9", "a b", "a-b", "_x")[trial$year - 2000 + trial$k]

formulas <- c(
  "g * h * x - g:h:x", "(g + h + x)^2", "g/h/x", "h %in% g", "g:h", "x:g + x:h", "0 + x + g + h",
  "g:h + x - 1", "u:x:h + h + x", "(x + z):(g + h)", "0 + g + 1", "o * x", "ordered(year)", "word",
  "I(x > 10) * u", "0 + I(u > 0) + h", "I(-x^2 + 2^-u) + I(k %% 3) + I(year %/% 2) + I(1e-4 * x) + I(1e5 * u)",
  "I(k %in% 2:3 | !(u < 0) & g != 'low') + I(o >= 'L')", "log(x, 3) + log2(z) + expm1(u) + sign(u)",
  "round(x, 1) + round(k/2) + ceiling(u) + as.integer(3 * u) + pmin(u, 0) + pmax(x, 10, z * 9)",
  "ifelse(is.na(gappy), 0, gappy - mean(gappy, na.rm = TRUE)) + ifelse(u > 0, 'up', 'Down')",
  "I(x/sd(x)) + I(z > median(z)) + I(u/sum(z) - min(x) * max(u)/var(u))",
  "scale(x) + scale(z, scale = FALSE) + scale(u, FALSE) + scale(k, 1, 2)",
  "poly(x, 3) + poly(u, 2, raw = TRUE) + poly(z, 1)", "poly(x, z, degree = 2)", "poly(x, 2) * h",
  "poly(x, 2):g:poly(u, 2)", "ns(x, 4) + ns(u, knots = 0, Boundary.knots = c(-0.5, 0.5))",
  "ns(z, 3, intercept = TRUE) - 1", "bs(x, df = 5) + bs(u, knots = quantile(u, 0.4), degree = 2)",
  "ns(pmax(u, 0), 4)", "cut(x, 3) + cut(u, c(-Inf, 0, Inf), right = FALSE)",
  "cut(year, c(2001, 2003, 2006), include.lowest = TRUE) + cut(z, 2, labels = c('lo', 'hi'))",
  "factor(k * 5e4) + factor(k/3, labels = 'n') + relevel(factor(g), ref = 'low') + as.numeric(o)",
  "factor(h, levels = c('q', 'p'), labels = c('Q', 'P')) + interaction(g, h)"
)
first_rows <- function(x) labelled(x[1:5, , drop = FALSE])
matrices <- lapply(formulas, function(right) first_rows(model.matrix(as.formula(paste("~", right)), trial)))
names(matrices) <- paste("~", formulas)

contrasted <- lapply(c(sum = "sum", helmert = "helmert", poly = "poly", SAS = "SAS"), function(kind) {
  first_rows(model.matrix(~ o * x + g:h, trial, contrasts.arg = list(o = paste0("contr.", kind))))
})
contrasted$partial <- first_rows(model.matrix(~o, trial, contrasts.arg = list(o = cbind(c(-2, 0, -1, 3)))))
contrasted$vector <- first_rows(model.matrix(~o, trial, contrasts.arg = list(o = c(-2, 0, -1, 3))))

results <- lapply(shelf, function(fit) list(
  coef = labelled(coef(fit)),
  vcov = labelled(vcov(fit)),
  confint = labelled(confint(fit, level = 0.9)),
  residuals = labelled(residuals(fit)),
  fitted = labelled(fitted(fit)),
  effects = labelled(abs(effects(fit))[seq_len(fit$rank)]),
  scalars = labelled(c(sigma(fit), deviance(fit), nobs(fit), df.residual(fit), logLik(fit), AIC(fit), BIC(fit)))
))
write_expected("fits", c(matrices, setNames(contrasted, paste("contrasts", names(contrasted))), results))
