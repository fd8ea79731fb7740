# Wald tests of terms under robust errors.
source("tests/oracle/common.R")
suppressMessages(library(car))
library(sandwich)

fit <- lm(y ~ g * x + h * z + g:h, trial, weights = w)
summed <- update(fit, contrasts = list(g = "contr.sum", h = "contr.sum"))
wald <- function(fit, type, v, ...) labelled(Anova(fit, type = type, vcov. = v, ...))
write_expected("term_tests", suppressMessages(list(
  white_2 = wald(fit, 2, vcovHC(fit, "HC3")),
  white_3 = wald(summed, 3, vcovHC(summed, "HC3")),
  serial_2 = wald(fit, 2, NeweyWest(fit, lag = 2, prewhite = FALSE)),
  clustered_2 = wald(fit, 2, vcovCL(fit, ~firm))
)))
