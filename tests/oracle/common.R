# What every oracle script starts from. Run them from the project's root, as `make oracles` does.
suppressMessages({
  library(splines)
  library(jsonlite)
})
options(useFancyQuotes = FALSE, width = 80)
icuSetCollate(locale = "en_US")

trial <- read.csv("tests/expected/trial.csv", stringsAsFactors = TRUE)
rownames(trial) <- seq_len(nrow(trial)) - 1  # as pandas labels them

# A fit from arguments as lineal takes them.
fit_case <- function(case, data = quote(trial)) {
  arguments <- list(formula = as.formula(case$formula, globalenv()), data = data)
  for (name in intersect(c("subset", "weights", "offset"), names(case))) {
    arguments[[name]] <- str2lang(case[[name]])
  }
  if (!is.null(case$na_action)) arguments$na.action <- as.name(paste0("na.", case$na_action))
  if (!is.null(case$contrasts)) {
    arguments$contrasts <- lapply(case$contrasts, function(kind) paste0("contr.", kind))
  }
  do.call("lm", arguments, envir = globalenv())
}

# The awkward fits that every method must face.
shelf <- lapply(read_json("tests/oracle/shelf.json"), fit_case)

# A vector or a table with its labels, in the form that tests/matching.py reads.
labelled <- function(x) {
  if (is.null(dim(x))) return(list(index = if (!is.null(names(x))) I(names(x)), values = I(as.numeric(x))))
  list(
    index = if (!is.null(rownames(x))) I(rownames(x)),
    columns = I(colnames(x)),
    values = lapply(seq_len(ncol(x)), function(j) I(as.numeric(x[, j, drop = TRUE])))
  )
}

printed <- function(x) list(text = I(capture.output(x)))

as_json <- function(x) toJSON(x, digits = I(17), auto_unbox = TRUE, na = "string", null = "null")

# Writes tests/expected/NAME.json, with a line for each entry.
write_expected <- function(name, entries) {
  entries <- c(list(.r_version = R.version.string), entries)
  lines <- paste0(vapply(names(entries), as_json, ""), ": ", vapply(entries, as_json, ""))
  writeLines(c("{", paste(lines, collapse = ",\n"), "}"), file.path("tests/expected", paste0(name, ".json")))
}
