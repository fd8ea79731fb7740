# What R's plots draw, read back from the graphics device's record of each one.
source("tests/oracle/common.R")
suppressMessages(library(car))

operations <- function(drawing) {
  pdf(NULL)
  dev.control("enable")
  suppressWarnings(force(drawing))
  record <- recordPlot()
  dev.off()
  lapply(record[[1]], function(operation) as.list(operation[[2]]))
}

drawn <- function(fit, which) {
  all <- operations(plot(fit, which = which))
  named <- function(name) Filter(function(o) identical(o[[1]]$name, name), all)
  of_type <- function(types) Filter(function(o) o[[3]] %in% types, named("C_plotXY"))[[1]][[2]]
  points <- of_type(c("p", "h"))
  texts <- named("C_text")
  found <- list(x = points$x, y = unname(points$y), labels = texts[[length(texts)]][[3]])
  found$x <- unname(found$x)
  if (which == 2) found$line <- unname(unlist(named("C_abline")[[1]][2:3]))
  if (which %in% c(1, 3, 5, 6)) found$smooth <- of_type("l")$y
  found
}

entries <- list()
for (name in c("zero_weights", "leverage_one", "excluded")) {
  for (which in 1:6) entries[[paste(name, which)]] <- drawn(shelf[[name]], which)
}
balanced <- data.frame(y = trial$y[1:24], a = gl(2, 1, 24), b = gl(3, 2, 24), row.names = 0:23)
entries[["balanced 5"]] <- drawn(lm(y ~ a * b, balanced), 5)
entries[["few 2"]] <- drawn(lm(y ~ x, trial[1:9, ]), 2)

glms <- list(
  logit = glm(I(y2 > median(y2)) ~ x + z, binomial, trial),
  poisson = glm(k ~ x + g + offset(log(w)), poisson, trial),
  gamma = glm(y ~ x + z, Gamma, trial, weights = w)
)
for (name in names(glms)) {
  fit <- update(glms[[name]], epsilon = 1e-14)
  for (which in 1:6) entries[[paste(name, which)]] <- drawn(fit, which)
}

entries$lowess <- list(
  ties = lowess(trial$k, trial$y)$y,
  mostly_one_value = lowess(trial$lone, trial$y)$y,
  skewed = lowess(exp(3 * trial$z), trial$y)$y,
  narrow = lowess(trial$x, trial$y, f = 0.1)$y,
  outlier = lowess(anscombe$x3, anscombe$y3)$y,
  three = lowess(trial$x[1:3], trial$y[1:3])$y
)

fit <- shelf$weighted
pdf(NULL)
entries$added <- labelled(avPlot(fit, "ghigh"))
entries$partial <- labelled(residuals(fit, "partial"))
write_expected("plots", entries)
