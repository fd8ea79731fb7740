source("tests/oracle/common.R")
source("tests/oracle/plain_fit.R")
suppressMessages(library(emmeans))

# emmeans puts the labels first, and five columns of numbers last.
means_table <- function(grid) {
  table <- as.data.frame(if (is.data.frame(grid)) grid else summary(grid))
  labels <- do.call(paste, c(table[head(names(table), -5)], sep = " | "))
  list(labels = I(labels), values = labelled(table[tail(names(table), 5)])$values)
}

pairs_table <- function(grid, adjust = "tukey") means_table(pairs(grid, adjust = adjust))

# The best power, its interval, and the profile at -1, 0 and 1.
box_cox <- function(fit) {
  p <- plain(fit)
  centre <- exp(mean(log(p$y)))
  loglik <- function(lambda) {
    y <- if (lambda == 0) log(p$y / centre) else expm1(lambda * log(p$y / centre)) / lambda
    -length(y) / 2 * log(sum(lm.fit(p$wX, p$root * (y - p$offset / centre^lambda))$residuals^2))
  }
  peak <- optimize(loglik, c(-2, 2), maximum = TRUE, tol = 1e-9)
  drop <- function(lambda) loglik(lambda) - peak$objective + qchisq(0.95, 1) / 2
  end <- function(to) if (drop(to) > 0) to else uniroot(drop, sort(c(peak$maximum, to)), tol = 1e-10)$root
  I(c(peak$maximum, end(-2), end(2), sapply(-1:1, loglik)))
}

# Each name is the Python call.
answers <- function(fit) {
  grid <- attempt(emmeans(fit, "g"))
  list(
    `emmeans("g")` = attempt(means_table(grid)),
    `emmeans("g").pairs()` = attempt(pairs_table(grid)),
    `tukey_hsd("g")` = if (is.null(fit$weights)) attempt(labelled(TukeyHSD(aov(fit), "g")$g)),
    `boxcox()` = attempt(box_cox(fit))
  )
}

trial$unit <- paste0(trial$g, ifelse(trial$g != "low" & trial$k > 2, "B", "A"))
trial$day <- as.Date("2024-01-01") + round(10 * trial$x)
case <- function(formula, call, want) list(formula = formula, call = call, want = attempt(want(lm(formula, trial))))
means <- function(...) function(fit) means_table(emmeans(fit, ...))
compared <- function(adjust, ...) function(fit) pairs_table(emmeans(fit, ...), adjust)
# lineal puts the limits last.
with_limits <- function(method, adjust, ...) function(fit) {
  found <- contrast(emmeans(fit, ...), method, adjust = adjust)
  table <- means_table(found)
  table$values <- c(table$values, tail(means_table(confint(found, level = 0.9))$values, 2))
  table
}
planned <- list(a = c(1, -0.5, -0.5), b = c(0, 2, -2))
tukey <- function(term) function(fit) labelled(TukeyHSD(aov(fit), term)[[1]])
cases <- list(
  case("y ~ g * h + x", 'emmeans("g", by="h")', means("g", by = "h")),
  case("y ~ g * h + x", 'emmeans("~ h | g", level=0.9)', means(~ h | g, level = 0.9)),
  case("y ~ g * h + x", 'emmeans(["g", "h"]).pairs()', compared("tukey", c("g", "h"))),
  case("y ~ g * h + x", 'emmeans("g", vcov="HC3")', means("g", vcov. = function(fit, ...) sandwich::vcovHC(fit))),
  case("y ~ g * h + x", 'emmeans("g", vcov="HC3").pairs()', compared("tukey", "g", vcov. = function(fit, ...) sandwich::vcovHC(fit))),
  case("y ~ g * cell", 'emmeans("g", by="cell").pairs()', compared("tukey", "g", by = "cell")),
  case("y ~ g * cell", 'emmeans("g", by="cell").pairs("bonferroni")', compared("bonferroni", "g", by = "cell")),
  case("y ~ factor(k) + x", 'emmeans("k").pairs("holm")', compared("holm", "k")),
  case("y ~ factor(k) + x", 'emmeans("factor(k)").pairs("sidak")', compared("sidak", "k")),
  case("y ~ factor(k) + k:x", 'emmeans("k").pairs("fdr")', compared("fdr", "k")),
  case("y ~ g * log(x) + I(z > 2)", 'emmeans("g")', means("g")),
  case("y ~ g * ns(x, 3) + scale(z)", 'emmeans("g", "x", {"x": [8, 11.5]})', means("g", by = "x", at = list(x = c(8, 11.5)))),
  case("y ~ g * h", 'emmeans("h", at={"g": ["ctl", "low"]})', means("h", at = list(g = c("ctl", "low")))),
  case("y ~ g + x + offset(log(z))", 'emmeans("g")', means("g")),
  case("y ~ g * lone", 'emmeans("g", "lone")', means("g", by = "lone")),
  case("y ~ interaction(g, h) + x", 'emmeans("g")', means("g")),
  case("y ~ g + day", 'emmeans("g")', means("g")),
  case("y ~ g + unit + h", 'emmeans("g")', means("g")),
  case("y ~ g + unit + h", 'emmeans("h")', means("h")),
  case("y ~ g + unit + h", 'emmeans("unit")', means("unit")),
  case("y ~ g / cell + unit", 'emmeans("g")', means("g")),
  case("y ~ g / cell", 'emmeans("g")', means("g")),
  case("y ~ g * h + x", 'emmeans("g | h").pairs(level=0.9)', with_limits("pairwise", "tukey", ~ g | h)),
  case("y ~ g + h", 'emmeans("g").pairs("holm", 0.9)', with_limits("pairwise", "holm", "g")),
  case("y ~ g * h + x", 'emmeans("g", "h").contrast({"a": [1, -0.5, -0.5], "b": [0, 2, -2]}, "sidak", 0.9)', with_limits(planned, "sidak", ~ g | h)),
  case("y ~ g * cell", 'emmeans("g", "cell").contrast({"a": [1, -0.5, -0.5], "b": [0, 2, -2]}, level=0.9)', with_limits(planned, "none", ~ g | cell)),
  case("y ~ g + x", 'emmeans("g", vcov="HC3").contrast({"a": [1, -0.5, -0.5], "b": [0, 2, -2]}, level=0.9)', with_limits(planned, "none", "g", vcov. = function(fit, ...) sandwich::vcovHC(fit))),
  case("y ~ g * h", 'tukey_hsd("h : g")', tukey("g:h")),
  case("y ~ g * cell", 'tukey_hsd("g:cell")', tukey("g:cell")),
  case("y ~ h + factor(k)", 'tukey_hsd("k")', tukey("factor(k)"))
)

points <- expand.grid(q = c(0.5, 3, 6), k = c(3, 10, 100), df = c(5, 40, 1000))
write_expected("effects", c(lapply(shelf, answers), list(
  cases = cases,
  ptukey = labelled(cbind(points, p = with(points, ptukey(q, k, df, lower.tail = FALSE)))),
  mass = MASS::boxcox(y ~ x + z + u, data = trial, plotit = FALSE)$y
)))
