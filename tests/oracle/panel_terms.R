# `i()` as fixest has it, and CR2 as estimatr has it, on the panel that panels.R simulates.
source("tests/oracle/common.R")
suppressMessages(library(fixest))
setFixest_notes(FALSE)
d <- read.csv("tests/expected/wages.csv")

indicators <- function(right) {
  fit <- feols(as.formula(paste("y ~", right)), d, fixef.tol = 1e-11)
  list(right = right, table = labelled(coeftable(fit, vcov = "iid")[, 1:2, drop = FALSE]))
}
rights <- c(
  "i(grade)", "0 + i(grade) + i(year)", "x + i(year, 2013) | worker", "0 + i(grade, ref = 'b')",
  "i(grade, ref = 'b') + region - 1", "i(year, x)", "i(year, e, ref = c(2012, 2015)) | firm + year",
  "i(year, x > 0, keep = 2016)", "i(grade, region) | year", "i(grade, region, 'b', ref2 = 'east')",
  "i(grade, log(hours), ref = TRUE)", "i(grade):x", "i(year, keep = 2014:2016)"
)

few_clusters <- function(formula, cluster, weights = NULL, ours = formula) {
  d$g <- d[[cluster]]
  d$by <- if (is.null(weights)) 1 else d[[weights]]
  fitter <- if (grepl("|", formula, fixed = TRUE)) estimatr::iv_robust else estimatr::lm_robust
  fit <- fitter(as.formula(formula), d, weights = by, clusters = g, se_type = "CR2")
  table <- with(fit, cbind(std_error = std.error, df, p_value = p.value, conf_low = conf.low))
  list(formula = ours, cluster = cluster, weights = weights, table = labelled(table))
}

write_expected("panel_terms", c(setNames(lapply(rights, indicators), paste("i:", rights)), list(
  "CR2: plain" = few_clusters("y ~ x * grade", "region"),
  "CR2: weighted" = few_clusters("y ~ x + e + region", "firm", "hours"),
  "CR2: own indicators" = few_clusters("y ~ x + e + firm", "firm"),
  "CR2: weighted indicators" = few_clusters("y ~ x + e + firm", "firm", "hours"),
  "CR2: many" = few_clusters("y ~ 0 + x + e", "z1", "hours"),
  "CR2: nested effect" = few_clusters(
    "y ~ x + factor(year) + factor(worker)", "region", ours = "y ~ x + factor(year) | worker"
  ),
  "CR2: instruments" = few_clusters("y ~ e + x | z1 + z2 + x", "firm", ours = "y ~ x | e ~ z1 + z2"),
  "CR2: weighted instruments" = few_clusters("y ~ e | z1", "firm", "hours", "y ~ 1 | e ~ z1")
)))
