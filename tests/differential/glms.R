# Fits each case as a glm. R stops short of the maximum, so it is restarted until it stands still.
source("tests/differential/cases.R")

settled <- function(x, frame, weights, family, start) {
  for (round in 1:300) {
    fit <- glm.fit(x, model.response(frame), weights, start, offset = model.offset(frame), family = family)
    found <- replace(fit$coefficients, is.na(fit$coefficients), 0)
    counted <- fit$prior.weights > 0
    moved <- if (is.null(start)) Inf else max(abs(x %*% (found - start))[counted])
    if (moved <= 1e-11 * max(1e-2, abs(fit$linear.predictors[counted]))) return(if (!fit$boundary) fit)
    if (round > 12 && max(abs(fit$linear.predictors[counted])) > 1e4 && family$link != "identity") break
    start <- found
  }
}

answer <- function(case) attempt({
  data <- data_of(case)
  arguments <- list(formula = as.formula(case$call$formula, globalenv()), data = data, method = "model.frame")
  for (name in intersect(c("subset", "weights", "offset"), names(case$call))) {
    arguments[[name]] <- str2lang(case$call[[name]])
  }
  frame <- do.call(glm, arguments)
  x <- model.matrix(attr(frame, "terms"), frame)
  family <- get(case$call$family)(link = make.link(case$call$link))
  weights <- if (is.null(model.weights(frame))) rep(1, nrow(x)) else model.weights(frame)
  least <- if (length(case$separated)) attempt(glm.fit(x, model.response(frame), weights,
    offset = model.offset(frame), family = family, control = list(maxit = 100))$deviance)
  weights[rownames(frame) %in% unlist(case$separated)] <- 0
  if (!any(weights > 0)) return(list(least = least))
  # From R's own start; and from lineal's answer, if that is better or R's fails.
  fit <- attempt(settled(x, frame, weights, family, NULL))
  if (!is.null(case$start) && !isTRUE(fit$deviance <= case$deviance * (1 + 1e-9) + 1e-12)) {
    fit <- attempt(settled(x, frame, weights, family, as.numeric(unlist(case$start))))
  }
  if (is.null(fit$deviance)) stop("no maximum")
  table <- coef(summary.glm(structure(fit, class = c("glm", "lm"))))
  counted <- fit$prior.weights > 0
  list(
    names = I(rownames(table)), estimate = I(table[, 1]), std_error = I(table[, 2]),
    deviance = fit$deviance, aic = fit$aic, df = fit$df.residual, least = least,
    condition = if (fit$rank) kappa(scale(qr.R(fit$qr)[1:fit$rank, 1:fit$rank, drop = FALSE], FALSE), exact = TRUE) else 1,
    spread = diff(range(log10(fit$weights[counted] / fit$prior.weights[counted])))
  )
})

answer_all(answer)
