source("tests/oracle/common.R")
source("tests/oracle/plain_fit.R")
suppressMessages({
  library(car)
  library(lmtest)
})

numbers <- function(test) I(unname(c(test$statistic, test$parameter, test$p.value)))

# Each name is the Python call.
answers <- function(fit) {
  p <- list2DF(list(), nobs(fit))
  for (name in c("X", "wX", "wy", "root")) p[[name]] <- plain(fit)[[name]]
  rownames(p) <- rownames(p$X)
  white <- lm(wy ~ 0 + wX, p)
  spread <- cbind(1, p$X)
  spread <- spread[, qr(spread)$pivot[seq_len(qr(spread)$rank)], drop = FALSE]
  reset <- function(power) {
    fitted <- fitted(white) / p$root
    if (sd(fitted) < 1e-9) return(NULL)
    table <- anova(white, lm(wy ~ 0 + wX + I(root * outer(fitted, power, "^")), p))
    if (table$Df[2] > 0) I(c(table$F[2], table$Df[2], table$Res.Df[2], table$`Pr(>F)`[2]))
  }
  wald <- function(hypothesis, ...) {
    table <- linearHypothesis(fit, hypothesis, singular.ok = TRUE, ...)
    I(c(table$F[2], table$Df[2], table$Res.Df[2], table$`Pr(>F)`[2]))
  }
  two <- c("x + 2*(Intercept) = 3", "x = 1.2")
  list(
    `bptest()` = attempt(numbers(bptest(wy ~ 0 + wX, ~ 0 + spread, data = p))),
    `bptest(studentize=False)` = attempt(numbers(bptest(wy ~ 0 + wX, ~ 0 + spread, data = p, studentize = FALSE))),
    `dwtest()` = numbers(dwtest(white, iterations = 200)),
    `dwtest("two.sided", exact=False)` = numbers(dwtest(white, alternative = "two.sided", exact = FALSE)),
    `bgtest()` = numbers(bgtest(white)),
    `bgtest(9, "F")` = attempt(numbers(bgtest(white, 9, type = "F"))),
    `resettest()` = attempt(reset(2:3)),
    `resettest(3)` = attempt(reset(3)),
    `shapiro_test()` = numbers(shapiro.test(resid(white))),
    `linear_hypothesis("x = 1")` = attempt(wald("x = 1")),
    `linear_hypothesis(["x + 2*(Intercept) = 3", "x = 1.2"])` = attempt(wald(two)),
    `outlier_test()` = labelled(with(outlierTest(white), cbind(rstudent, `unadjusted p-value` = p, `Bonferroni p` = bonf.p)))
  )
}

fit <- shelf$multiple
set.seed(1)
samples <- lapply(c(3, 4, 5, 6, 11, 12, 5000), function(n) list(n = n, want = numbers(shapiro.test(rnorm(n)^3))))
write_expected("tests", c(lapply(shelf, answers), list(
  text = list(
    `bptest()` = printed(bptest(fit)), `dwtest()` = printed(dwtest(fit)),
    `bgtest(2)` = printed(bgtest(fit, 2)), `resettest()` = printed(resettest(fit)),
    `shapiro_test()` = printed(shapiro.test(resid(fit))), `outlier_test()` = printed(outlierTest(fit)),
    `linear_hypothesis(["x = z", "u = 1"])` = printed(linearHypothesis(fit, c("x = z", "u = 1")))
  ),
  samples = samples,
  mild = printed(outlierTest(lm(k ~ x, trial))),
  mild_bound = unname(outlierTest(lm(k ~ x, trial))$bonf.p),
  robust = c(
    linearHypothesis(fit, c("x = z", "u = 1"), vcov. = sandwich::vcovHC(fit, "HC3"))$F[2],
    linearHypothesis(fit, c("x = z", "u = 1"), vcov. = sandwich::vcovCL(fit, ~firm))$F[2]
  )
)))
