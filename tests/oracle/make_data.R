# Writes tests/expected/trial.csv, the simulated data behind the shelf. Run from the project's root.
set.seed(20270102)
n <- 60
trial <- data.frame(
  x = round(rnorm(n, 10, 2), 3),
  z = round(rexp(n) + 0.2, 3),
  u = round(runif(n, -1, 1), 3),
  g = sample(c("ctl", "low", "high"), n, TRUE, c(0.45, 0.3, 0.25)),
  h = sample(c("p", "q"), n, TRUE),
  k = sample(1:4, n, TRUE),
  firm = paste0("f", sample(1:9, n, TRUE)),
  year = sample(2001:2006, n, TRUE),
  w = round(runif(n, 0.5, 3), 2),
  lone = c(rep(0, 6), 1, rep(0, n - 7))
)
trial$y <- with(trial, round(5 + 1.5 * x + 2 * z + 3 * (g == "high") + (h == "q") * u + rnorm(n, 0, 1 + z), 3))
trial$y2 <- with(trial, round(x - 4 * u + rnorm(n), 3))
trial$w0 <- replace(trial$w, c(3, 20, 41), 0)
trial$gappy <- replace(round(rnorm(n), 3), c(2, 17, 18, 55), NA)
trial$cell <- with(trial, ifelse(g == "low", "p", h))  # no row is both "low" and "q"
write.csv(trial, "tests/expected/trial.csv", row.names = FALSE, quote = FALSE)
