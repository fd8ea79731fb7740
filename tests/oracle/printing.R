source("tests/oracle/common.R")

fits <- c(shelf, lapply(read_json("tests/oracle/printing.json"), fit_case))
entries <- list()
for (name in names(fits)) {
  fit <- fits[[name]]
  entries[[paste("fit", name)]] <- printed(print(fit))
  entries[[paste("summary", name)]] <- printed(print(summary(fit)))
  if (!inherits(fit, "mlm")) entries[[paste("display", name)]] <- printed(arm::display(fit, digits = 3))
}

# Tables with R's own numbers, so that only the printing is on trial.
tables <- suppressWarnings(list(
  sequential = anova(fits$factors),
  wrapped = drop1(fits$long_names, test = "F"),
  tiny = anova(fits$tiny),
  huge = anova(fits$huge),
  saturated = anova(fits$no_residuals),
  aliased = drop1(fits$aliased, test = "Chisq"),
  shrinking = anova(fits$multiple, fits$simple, fits$intercept_only),
  untested = drop1(fits$mixed_sizes)
))
for (name in names(tables)) {
  table <- tables[[name]]
  entries[[paste("table", name)]] <- c(
    labelled(table), printed(print(table)), list(heading = I(attr(table, "heading")))
  )
}

set.seed(1)
entries$numbers <- lapply(1:60, function(i) {
  x <- signif(rnorm(3) * 10^sample(-6:6, 1) * 10^rnorm(3, 0, i %% 3), sample(1:8, 1))
  if (i %% 10 == 0) x <- c(9996, 99999.5, 0) * sample(c(-1, 1), 1)
  p <- 10^-(rexp(3) * sample(c(1, 4, 20), 1))
  digits <- sample(1:7, 1)
  list(x = x, p = p, digits = digits, format = format(x, digits = digits), pval = format.pval(p, digits))
})

entries$calls <- lapply(c("x", "log(y)", "sqrt(abs(y))"), function(first) {
  formula <- paste("z ~", paste(c(first, sprintf("I(u^%d)", 2:20)), collapse = " + "))
  call <- str2lang(sprintf("lm(formula = %s, data = data)", formula))
  list(formula = formula, lines = deparse(call))
})

write_expected("printing", entries)
