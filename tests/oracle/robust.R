# Influence measures, robust errors and predictions for the shelf of awkward fits.
source("tests/oracle/common.R")
library(sandwich)
options(warn = -1)

cases <- read_json("tests/oracle/shelf.json")
new <- trial[c(2, 5, 11), ]

# Rows 1 to 3, the last, and the one of most leverage.
some_rows <- function(table, fit) {
  h <- hatvalues(fit)
  chosen <- unique(c(head(names(h), 3), tail(names(h), 1), names(which.max(h))))
  labelled(table[chosen, , drop = FALSE])
}

influence_of <- function(fit) {
  fit$na.action <- NULL
  by_row <- cbind(
    hatvalues = hatvalues(fit), rstandard = rstandard(fit), rstudent = rstudent(fit),
    cooks_distance = cooks.distance(fit), dffits = dffits(fit), covratio = covratio(fit)
  )
  list(
    n = nrow(by_row), by_row = some_rows(by_row, fit), dfbeta = some_rows(dfbeta(fit), fit),
    measures = some_rows(influence.measures(fit)$infmat, fit),
    press = sum((weighted.residuals(fit) / (1 - hatvalues(fit)))^2)
  )
}

# sandwich counts rows of weight zero, so they are taken out for it.
errors_of <- function(case) {
  if (identical(case$weights, "w0")) case$subset <- "w0 > 0"
  case$na_action <- NULL
  fit <- fit_case(case)
  kept <- trial[names(resid(fit)), ]
  matrices <- c(
    sapply(paste0("HC", 0:3), function(type) vcovHC(fit, type), simplify = FALSE),
    list(
      firm = vcovCL(fit, kept$firm), firm_HC0 = vcovCL(fit, kept$firm, type = "HC0"),
      two_way = vcovCL(fit, kept[c("firm", "year")]),
      three_way = vcovCL(fit, kept[c("firm", "year", "k")]),
      NW3 = NeweyWest(fit, lag = 3, prewhite = FALSE),
      NW12 = NeweyWest(fit, lag = 12, prewhite = FALSE),
      NW = NeweyWest(fit, prewhite = FALSE)
    )
  )
  # The diagonal, and one number that depends on every entry.
  lapply(matrices, function(v) I(c(diag(v), sum(v * outer(1:nrow(v), 1:nrow(v))))))
}

predictions_of <- function(fit) {
  mean <- predict(fit, new, interval = "confidence", level = 0.9, se.fit = TRUE)
  list(
    confidence = labelled(cbind(mean$fit, se_fit = mean$se.fit)),
    prediction = labelled(predict(fit, new, interval = "prediction", weights = new$w)),
    terms = if (length(labels(terms(fit)))) labelled(predict(fit, new, type = "terms"))
  )
}

names <- c(
  "height", "poly(x, 2)1", "poly(x, 2)2", "I(x * z)", "log(Income)", "regionNorth East",
  "regionNorth West", "Air.Flow", "x1:x2", "factor(cyl)6", "factor(cyl)8", "aeiouae", "ABCDEFG",
  "a b c d e f", "woolB:tensionM", "woolB:tensionH", "dose10", "dose100", "dose1000", "x", "a b"
)

write_expected("robust", c(
  setNames(lapply(shelf, influence_of), paste("influence", names(shelf))),
  setNames(lapply(cases, errors_of), paste("errors", names(shelf))),
  setNames(lapply(shelf, predictions_of), paste("predict", names(shelf))),
  list(abbreviations = as.list(abbreviate(names)))
))
