# Reads the cases in the JSON file named first, and writes a line for each into the file named second.
source("tests/oracle/common.R")
paths <- commandArgs(TRUE)
job <- read_json(paths[1])

as_column <- function(column) {
  values <- unlist(lapply(column$values, function(value) if (is.null(value)) NA else value))
  if (is.null(column$levels)) values else factor(values, unlist(column$levels), ordered = column$ordered)
}

data_of <- function(case) {
  data <- as.data.frame(lapply(case$data, as_column))
  rownames(data) <- seq_len(nrow(data)) - 1
  data
}

attempt <- function(code) {
  tryCatch(suppressMessages(suppressWarnings(code)), error = function(e) list(error = conditionMessage(e)))
}

answer_all <- function(answer) writeLines(vapply(job$cases, function(case) as_json(answer(case)), ""), paths[2])
