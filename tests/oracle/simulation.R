source("tests/oracle/common.R")
source("tests/oracle/plain_fit.R")

# Long draws are kept as their ends and a sum that depends on their order.
digest <- function(x) I(c(head(x, 4), tail(x, 4), sum(x * (seq_along(x) %% 97))))
calls <- c(
  "rnorm(40000)", "runif(20000, -2, 7)", "rnorm(7, 1:3, c(1, 0))", "runif(5, 1, c(1, 3))",
  "sample(1, 1)", "sample(2, 2)", "sample(64, 64)", "sample(65, 30)", "sample(70000, 70000)",
  "sample(32768, 50, TRUE)", "sample(65536, 40000, TRUE)", "sample(6, 1000, TRUE)",
  "sample(10000000, 5000)", "sample(10000001, 30000)", "sample(1e12, 9)", "sample(4e15, 9, TRUE)"
)
streams <- lapply(c(first = 1, negative = -7, largest = 2147483647), function(seed) {
  set.seed(seed)
  list(seed = seed, draws = sapply(calls, function(call) digest(as.numeric(eval(str2lang(call)))), simplify = FALSE))
})
simulated <- lapply(shelf, function(fit) labelled(tail(suppressWarnings(simulate(fit, 2, seed = 3)), 12)))

# Three replicates of each kind, by refitting. What a resample cannot determine is NA.
resampled <- function(fit, kind) {
  p <- plain(fit)
  white <- lm(p$wy ~ 0 + p$wX)
  n <- length(p$y)
  free <- hatvalues(white) < 1 - 1e-9
  e <- ifelse(free, resid(white) / sqrt(abs(1 - hatvalues(white))), 0)
  set.seed(4)
  values <- replicate(3, {
    rows <- if (kind == "cases") sample(n, n, TRUE) else seq_len(n)
    y <- switch(kind,
      cases = p$wy[rows],
      residuals = fitted(white) + sample(e[free] - mean(e[free]), n, TRUE),
      wild = fitted(white) + e * sample(c(-1, 1), n, TRUE)
    )
    X <- p$wX[rows, , drop = FALSE]
    known <- vapply(seq_len(ncol(X)), function(j) qr(X[, -j, drop = FALSE])$rank < qr(X)$rank, TRUE)
    ifelse(known, lm.fit(X, y)$coefficients, NA)
  })
  labelled(t(matrix(values, ncol = 3, dimnames = list(colnames(p$X), NULL))))
}
kinds <- c("cases", "residuals", "wild")
replicates <- lapply(shelf, function(fit) sapply(kinds, resampled, fit = fit, simplify = FALSE))

# boot's intervals for the slope, from replicates drawn in lineal's order.
slope <- function(rows) coef(lm(y ~ x, trial[rows, ]))[[2]]
set.seed(4)
drawn <- replicate(1999, slope(sample(60, 60, TRUE)))
jackknife <- slope(1:60) - sapply(-(1:60), slope)
limits <- boot::boot.ci(list(R = 1999, sim = "ordinary", call = quote(boot())), type = c("perc", "bca"), t0 = slope(1:60), t = drawn, L = jackknife)
intervals <- list(percentile = limits$percent[4:5], bca_places = limits$bca[2:3], sd = sd(drawn))

write_expected("simulation", list(streams = streams, simulated = simulated, replicates = replicates, intervals = intervals))
