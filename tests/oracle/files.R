# Writes small files as R saves them, for tests/test_file_formats.py.
source("tests/oracle/common.R")

cars <- head(mtcars[c("mpg", "wt", "cyl")], 12)
rownames(cars)[2] <- 'Mazda "RX4" Wag'
cars$wt[3] <- NA
cars$size <- factor(rep(c("small", "very large", "large"), 4), c("small", "large", "very large"))
cars$sold <- as.Date("2024-01-01") + (1:12)^2
cars$new <- rep(c(TRUE, FALSE, FALSE, TRUE), 3)
saveRDS(cars, "tests/expected/cars.rds")

as_text <- transform(cars, size = as.character(size))
formula <- mpg ~ wt + factor(cyl) + size + sold + new
write_expected("files", list(
  write.table = printed(write.table(cars)),
  write.table.tabs = printed(write.table(cars, sep = "\t")),
  write.csv = printed(write.csv(cars)),
  write.csv2 = printed(write.csv2(cars)),
  coef = labelled(coef(lm(formula, cars))),
  coef.text = labelled(coef(lm(formula, as_text))),
  rows = I(names(residuals(lm(formula, cars))))
))
