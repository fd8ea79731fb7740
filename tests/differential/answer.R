# Answers the cases in the JSON file named first, a line each, into the file named second.
source("tests/oracle/common.R")
paths <- commandArgs(TRUE)
job <- read_json(paths[1])
data <- fit <- NULL

as_column <- function(column) {
  values <- unlist(lapply(column$values, function(value) if (is.null(value)) NA else value))
  if (is.null(column$levels)) values else factor(values, unlist(column$levels), ordered = column$ordered)
}

attempt <- function(code) {
  tryCatch(suppressMessages(suppressWarnings(code)), error = function(e) list(error = conditionMessage(e)))
}

answer <- function(case) {
  data <<- as.data.frame(lapply(case$data, as_column))
  rownames(data) <<- seq_len(nrow(data)) - 1
  fit <<- attempt(fit_case(case$call, quote(data)))
  if (!inherits(fit, "lm")) return(fit)
  lapply(job$checks[unlist(case$checks)], function(code) attempt({
    value <- eval(str2lang(code), globalenv())
    if (is.list(value) && !is.data.frame(value)) value else labelled(value)
  }))
}

writeLines(vapply(job$cases, function(case) as_json(answer(case)), ""), paths[2])
