source("tests/oracle/common.R")

# Long draws are kept as their ends and a sum that depends on their order.
digest <- function(x) I(c(head(x, 4), tail(x, 4), sum(x * (seq_along(x) %% 97))))
calls <- c(
  "rnorm(40000)", "runif(20000, -2, 7)", "rnorm(7, 1:3, c(1, 0))", "runif(5, 1, c(1, 3))",
  "sample(1, 1)", "sample(2, 2)", "sample(64, 64)", "sample(65, 30)", "sample(70000, 70000)",
  "sample(32768, 50, TRUE)", "sample(65536, 40000, TRUE)", "sample(6, 1000, TRUE)",
  "sample(10000000, 5000)", "sample(10000001, 30000)", "sample(1e12, 9)", "sample(4e15, 9, TRUE)"
)
streams <- lapply(c(first = 1, negative = -7, largest = 2147483647), function(seed) {
  set.seed(seed)
  list(seed = seed, draws = sapply(calls, function(call) digest(as.numeric(eval(str2lang(call)))), simplify = FALSE))
})
simulated <- lapply(shelf, function(fit) labelled(tail(suppressWarnings(simulate(fit, 2, seed = 3)), 12)))

write_expected("simulation", list(streams = streams, simulated = simulated))
