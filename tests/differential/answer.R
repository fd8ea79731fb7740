# Fits each case by least squares, and answers its checks.
source("tests/differential/cases.R")
data <- fit <- NULL

answer <- function(case) {
  data <<- data_of(case)
  fit <<- attempt(fit_case(case$call, quote(data)))
  if (!inherits(fit, "lm")) return(fit)
  lapply(job$checks[unlist(case$checks)], function(code) attempt({
    value <- eval(str2lang(code), globalenv())
    if (is.list(value) && !is.data.frame(value)) value else labelled(value)
  }))
}

answer_all(answer)
