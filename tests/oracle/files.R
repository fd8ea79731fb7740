# Writes small files as R saves them, for tests/test_file_formats.py.
source("tests/oracle/common.R")

cars <- head(mtcars[c("mpg", "wt", "cyl")], 12)
rownames(cars)[2] <- 'Mazda "RX4" Wag'
cars$wt[3] <- NA
cars$size <- factor(rep(c("small", "very large", "large"), 4), c("small", "large", "very large"))
cars$sold <- as.Date("2024-01-01") + (1:12)^2
cars$new <- rep(c(TRUE, FALSE, FALSE, TRUE), 3)
saveRDS(cars, "tests/expected/cars.rds")

# Columns as bit64, haven and others make them, beside some that are not one value to a row.
as_integer64 <- function(low, high) {
  bits <- writeBin(as.vector(rbind(low, high)), raw(), endian = "little")
  structure(readBin(bits, "double", length(low), endian = "little"), class = "integer64")
}
haven <- c("haven_labelled", "vctrs_vctr", "double")
odd <- data.frame(y = cars$mpg[1:6], g = factor(rep(c("a", "b", "c"), 2)), count = 1:6)
odd$h <- odd$g
contrasts(odd$g) <- contr.sum(3)
contrasts(odd$h) <- "contr.helmert"
odd$scaled <- scale(cars$cyl[1:6])
odd$gappy <- factor(c("u", NA, "v", "u", "v", "u"), ordered = TRUE)
odd$word <- c("p", NA, "q", "p", "q", "NA")
odd$at <- as.POSIXct("2024-03-01 12:00", tz = "Europe/Paris") + c(0:4, NA) * 3600
odd$until <- as.Date(c("9999-12-31", rep("2024-01-01", 4), NA))
odd$nested <- I(as.list(1:6))
odd$pair <- matrix(1:12, 6)
odd$inner <- data.frame(a = 1:6)
odd$broken.down <- as.POSIXlt(odd$at)
odd <- structure(c(odd, list(
  big = as_integer64(c(1L, -2L, 0L, 5L, 0L, 7L), c(0L, -1L, 1L, 0L, NA, 2L)),
  answer = structure(c(2, 1, NA, 2, 1, 1), labels = c(yes = 1, no = 2), class = haven),
  age = structure(
    c(31, 98, 45, 99, 52, 28), labels = c(unsure = 98, refused = 99), na_values = 99,
    class = c("haven_labelled_spss", haven)
  )
)), class = c("tbl_df", "tbl", "data.frame"), row.names = c(NA, -6L))
saveRDS(odd, "tests/expected/odd.rds")
save(cars, file = "tests/expected/cars.RData")
for (version in c(6, 7, 10)) {
  foreign::write.dta(cars[c("mpg", "size")], sprintf("tests/expected/cars-%d.dta", version), version)
}

as_text <- transform(cars, size = as.character(size))
formula <- mpg ~ wt + factor(cyl) + size + sold + new
write_expected("files", list(
  write.table = printed(write.table(cars)),
  write.table.tabs = printed(write.table(cars, sep = "\t")),
  write.csv = printed(write.csv(cars)),
  write.csv2 = printed(write.csv2(cars)),
  coef = labelled(coef(lm(formula, cars))),
  coef.text = labelled(coef(lm(formula, as_text))),
  coef.size = labelled(coef(lm(mpg ~ size, cars))),
  contrasts = labelled(coef(lm(y ~ g, odd))),
  rows = I(names(residuals(lm(formula, cars))))
))
