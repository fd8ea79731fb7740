# Times one job from harness.py, and writes its best time and its answer as raw doubles.
suppressMessages(library(splines))
job <- jsonlite::fromJSON(file("stdin"), simplifyVector = FALSE)
d <- list()
for (column in job$columns) {
  values <- readBin(column$file, "double", job$n)
  values[is.nan(values)] <- NA
  if (!is.null(column$levels)) {
    values <- structure(as.integer(values), levels = as.character(unlist(column$levels)), class = "factor")
    if (column$text) values <- as.character(values)
  }
  d[[column$name]] <- values
}
d <- as.data.frame(d, check.names = FALSE)
if (grepl("fixest|feols|feglm", paste(job$setup, job$run))) {
  suppressMessages(library(fixest))
  setFixest_nthreads(0)
  setFixest_notes(FALSE)
}
invisible(eval(parse(text = job$setup)))
code <- parse(text = job$run)
times <- c()
while (length(times) < job$runs || sum(times[-1]) < job$seconds) {
  start <- Sys.time()
  result <- eval(code)
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  if (times[length(times)] > job$long && (length(times) > 1 || times[1] > 3 * job$long)) break
}
writeBin(c(min(times), as.double(unlist(eval(parse(text = job$answer))))), job$out)
