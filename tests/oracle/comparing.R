source("tests/oracle/common.R")
suppressMessages(library(car))

# NULL where R refuses.
answer <- function(x) tryCatch(labelled(suppressMessages(suppressWarnings(x))), error = function(e) NULL)

with_sum_contrasts <- function(case) {
  old <- options(contrasts = c("contr.sum", "contr.poly"))
  on.exit(options(old))
  case$contrasts <- NULL
  fit_case(case)
}

answers <- function(case) {
  fit <<- fit_case(case)
  scope <- as.formula(if (is.null(case$scope)) "~ . + I(u^2) + factor(k) + year" else case$scope, globalenv())
  k <- if (is.null(case$k)) 2 else case$k
  list(
    type1 = answer(anova(fit)),
    type2 = answer(Anova(fit)),
    type3 = answer(Anova(with_sum_contrasts(case), type = 3)),
    drop1 = answer(drop1(fit, test = "F")),
    add1 = answer(add1(fit, scope, test = "Chisq")),
    backward = answer(coef(step(fit, k = k, trace = 0))),
    both = answer(coef(step(fit, scope, k = k, trace = 0))),
    nested = answer(anova(fit, update(fit, scope))),
    vif = answer(vif(fit))
  )
}

cases <- c(read_json("tests/oracle/shelf.json"), read_json("tests/oracle/comparing.json"))
long <- lm(y ~ x + z + u + g + h + k + firm + year + w + lone + y2 + I(x^2) + I(z^2) + I(u^2) + log(x), trial)
write_expected("comparing", c(lapply(cases, answers), list(
  text_type2 = printed(suppressMessages(Anova(shelf$aliased))),
  text_drop1 = printed(drop1(long, ~ x + g, test = "F")),
  text_add1 = printed(add1(shelf$weighted, ~ .^2, test = "F")),
  text_nested = printed(anova(long, shelf$multiple, shelf$simple)),
  text_trace = printed(invisible(step(lm(y ~ x + u + h + I(2 * x), trial), ~ . + z + g))),
  other_names = labelled(anova(shelf$simple, lm(y ~ poly(x, 3) + g, trial))),
  standardized = labelled(coef(lm(scale(y) ~ scale(x) * g + scale(log(z)), trial)))
)))
