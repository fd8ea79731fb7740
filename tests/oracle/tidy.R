source("tests/oracle/common.R")

rows <- 1:12
entries <- list()
for (name in names(shelf)) {
  fit <- shelf[[name]]
  tidied <- as.data.frame(broom::tidy(fit, conf.int = TRUE, conf.level = 0.9))
  entries[[paste("tidy", name)]] <- labelled(data.frame(tidied[-1], row.names = tidied$term))
  entries[[paste("glance", name)]] <- as.numeric(broom::glance(fit))
  if (name != "excluded") {  # broom fails on that one
    added <- as.data.frame(suppressWarnings(broom::augment(fit)))
    added <- added[c(".fitted", ".resid", ".hat", ".sigma", ".cooksd", ".std.resid")]
    entries[[paste("augment", name)]] <- labelled(added[rows, ])$values
  }
}

slopes <- function(fit) names(na.omit(coef(fit)))[names(na.omit(coef(fit))) != "(Intercept)"]
for (name in c("multiple", "weighted", "aliased", "no_intercept")) {
  fit <- shelf[[name]]
  b <- coef(fit)[slopes(fit)]
  wald <- function(v) drop(b %*% solve(v[names(b), names(b)], b)) / length(b)
  entries[[paste("wald", name)]] <- c(
    wald(sandwich::vcovHC(fit, type = "HC3")),
    wald(sandwich::vcovCL(fit, cluster = trial$firm, type = "HC1"))
  )
}

write_expected("tidy", entries)
