# Exports the bundled data sets that R also has: a CSV file each, and their columns' types.
# Run from the top of the repository. Descriptions and sources are in catalogue.py.

folder <- "src/lineal/bundled"
wanted <- list(
  datasets = c(
    "mtcars", "iris", "cars", "women", "trees", "faithful", "longley", "stackloss", "swiss",
    "attitude", "airquality", "LifeCycleSavings", "ToothGrowth", "PlantGrowth", "InsectSprays",
    "warpbreaks", "npk", "chickwts", "ChickWeight", "CO2", "esoph", "infert", "penguins"
  ),
  carData = c("Duncan", "Prestige"),
  MASS = c("hills", "forbes", "Animals", "mammals", "whiteside", "birthwt", "quine")
)

type_of <- function(x) {
  if (is.factor(x)) return(list(categories = I(levels(x)), ordered = is.ordered(x)))
  if (is.integer(x) && !anyNA(x)) "int64" else "float64"
}

lines <- character()
for (package in names(wanted)) for (name in wanted[[package]]) {
  data <- as.data.frame(getExportedValue(package, name))
  named <- !identical(rownames(data), as.character(seq_len(nrow(data))))
  path <- file.path(folder, paste0(name, ".csv"))
  write.csv(data, path, row.names = named, quote = FALSE)
  back <- read.csv(path, row.names = if (named) 1, check.names = FALSE)
  stopifnot(identical(dimnames(back), dimnames(data)))
  for (j in which(sapply(data, is.numeric))) {
    stopifnot(isTRUE(all.equal(back[[j]], data[[j]], tolerance = 1e-15)))
  }
  entry <- list(row_names = named, columns = lapply(data, type_of))
  lines <- c(lines, sprintf('"%s": %s', name, jsonlite::toJSON(entry, auto_unbox = TRUE)))
}
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), file.path(folder, "types.json"))
