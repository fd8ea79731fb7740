# A fit as plain least squares: no offset, aliased column or row of weight zero, and weights applied.
# lmtest and MASS ignore or refuse those, so they are given this instead.
plain <- function(fit) {
  frame <- model.frame(fit)
  w <- if (is.null(fit$weights)) rep(1, nrow(frame)) else fit$weights
  offset <- if (is.null(fit$offset)) 0 * w else fit$offset
  used <- w > 0
  X <- model.matrix(fit)[used, !is.na(coef(fit)), drop = FALSE]
  y <- model.response(frame)[used]
  root <- sqrt(w[used])
  list(X = X, y = y, offset = offset[used], root = root, wX = root * X, wy = root * (y - offset[used]))
}

# NULL where R has no answer.
attempt <- function(x) tryCatch(suppressMessages(suppressWarnings(x)), error = function(e) NULL)
