source("tests/oracle/common.R")

# A split-plot experiment with repeated measures: `sex` varies between subjects, `a` and `b` within.
set.seed(18)
plots <- expand.grid(a = c("p", "q", "r"), b = c("lo", "hi"), subject = sprintf("s%02d", 1:10))
plots$sex <- ifelse(as.integer(plots$subject) %% 2 == 0, "f", "m")
plots$x <- round(runif(60, 0.1, 0.9), 3)
plots$w <- sample(1:4, 60, replace = TRUE)
plots$y <- round(as.integer(plots$a) + rnorm(10)[plots$subject] + rnorm(60, sd = 2 * plots$x), 4)
plots$z <- round(plots$y / 2 + rnorm(60), 4)
plots$gappy <- replace(plots$y, c(3, 8, 31), NA)
write.csv(plots, "tests/expected/split_plot.csv", row.names = FALSE)
plots <- read.csv("tests/expected/split_plot.csv", stringsAsFactors = TRUE)

entries <- list()
for (formula in c(
  "y ~ a * b", "gappy ~ x + a", "y ~ subject + sex + a", "y ~ 1", "cbind(y, z) ~ a + b",
  "y ~ sex * a + Error(subject)", "y ~ sex * a * b + Error(subject/(a * b))",
  "y ~ a * b + Error(subject/a)", "y ~ x + a + Error(subject + b)", "y ~ 0 + a + Error(subject)",
  "gappy ~ sex + a * b + Error(subject/a)", "cbind(y, z) ~ sex + a + Error(subject)"
)) {
  fit <- suppressWarnings(aov(as.formula(formula), plots))
  entries[[paste("aov", formula)]] <- list(fit = printed(fit), summary = printed(summary(fit)))
}
within <- summary(aov(y ~ x + a + Error(subject/b), plots))[["Error: Within"]][[1]]
entries[["within"]] <- labelled(within)$values

for (formula in c("cbind(y, z) ~ a * b + x", "cbind(y, z, x) ~ 0 + a + subject + sex")) {
  fit <- lm(as.formula(formula), plots)
  for (test in c("Pillai", "Wilks", "Hotelling-Lawley", "Roy")) {
    table <- anova(fit, test = test)
    entries[[paste("manova", test, formula)]] <- list(labelled(table), printed(table))
  }
}

fit <- lm(y ~ x + I(2 * x) + a + z, plots)
entries[["correlation"]] <- printed(summary(fit, correlation = TRUE))

chosen <- subset(plots, w > 1)
fit <- lm(y ~ a + z + offset(x), chosen)
weighted <- lm(y ~ a + z, plots, weights = w)
plain <- lm(y ~ a + z, plots)
entries[["variance"]] <- c(
  lmtest::bptest(plain, ~ log(x) + b, data = plots)$statistic,
  lmtest::bptest(plain, ~x, data = plots, studentize = FALSE)$statistic,
  car::ncvTest(fit)$ChiSquare, car::ncvTest(fit, ~ x * b)$ChiSquare,
  car::ncvTest(weighted)$ChiSquare, car::ncvTest(weighted, ~x)$ChiSquare
)
entries[["ncv_test"]] <- printed(car::ncvTest(plain, ~ x + b))

for (term in c(
  "C(a, sum)", "C(a, contr.helmert) * x", "C(a, base = 2):b", "C(a, treatment, base = 3) * b",
  "C(a, SAS)", "C(subject, poly, 2)", "C(a, contr = contr.treatment(3, base = 2))",
  "sinh(x) + cosh(x) + acosh(w)", "asinh(z) + atanh(x)", "qlogis(x) + plogis(z)",
  "rep(1:4, 15) + rep(c(2, 7), each = 3, times = 10) + rep(1:7, length.out = 60)",
  'rep(c("u", "t"), c(25, 35))'
)) entries[[paste("term", term)]] <- labelled(coef(lm(paste("y ~", term), plots)))

write_expected("textbook", entries)
