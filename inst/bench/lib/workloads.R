# The benchmark's workloads. Each returns x, y, params (XGBoost's names) and nrounds.
# `scale` multiplies the rows; the last fifth of the rows is held out for the score.

# Correlated, skewed and few-valued columns, so that bins fill unevenly, as in real tables.
dense_features <- function(n, p) {
  shared <- runif(n)
  vapply(seq_len(p), function(j) {
    u <- 0.8 * runif(n) + 0.2 * shared
    switch(j %% 4 + 1, round(u * 12), u, u^3, -log(u))
  }, numeric(n))
}

signal <- function(x, k = 24) {
  total <- 0
  for (term in seq_len(k)) {
    j <- sample.int(ncol(x), 3)
    z <- lapply(j, function(i) (x[, i] - mean(x[, i])) / sd(x[, i]))
    total <- total + (sin(z[[1]] + term) * (z[[2]] > 0) + 0.3 * z[[1]] * z[[3]]) / sqrt(term)
  }
  total
}

read_flights <- function() {
  path <- Sys.getenv("HISTBOOST_FLIGHTS")
  if (!file.exists(path)) {
    stop("The flights workload needs the full table: set HISTBOOST_FLIGHTS to its .rds file, ",
         "or name other workloads. See inst/bench/README.md.", call. = FALSE)
  }
  readRDS(path)
}

workloads <- list(
  flights = function(scale) {
    d <- read_flights()
    d <- d[sample.int(nrow(d), nrow(d) * scale, replace = scale > 1), ]
    list(x = d[-1], y = as.numeric(d$late), nrounds = 200,
         params = list(objective = "binary:logistic", max_depth = 8, learning_rate = 0.1))
  },
  tall = function(scale) {
    x <- dense_features(1e6 * scale, 28)
    list(x = x, y = as.numeric(signal(x) + rlogis(nrow(x), scale = 0.5) > 0), nrounds = 100,
         params = list(objective = "binary:logistic", max_depth = 8, learning_rate = 0.1))
  },
  wide = function(scale) {
    x <- dense_features(5e4 * scale, 500)
    list(x = x, y = signal(x) + rnorm(nrow(x), sd = 0.5), nrounds = 100,
         params = list(objective = "reg:squarederror", max_depth = 6, learning_rate = 0.1))
  },
  multiclass = function(scale) {
    x <- dense_features(2e5 * scale, 54)
    y <- max.col(replicate(7, signal(x, 6) + rnorm(nrow(x), sd = 0.3))) - 1
    list(x = x, y = y, nrounds = 30,
         params = list(objective = "multi:softprob", num_class = 7, max_depth = 6, learning_rate = 0.3))
  },
  sparse = function(scale) {
    n <- 2e5 * scale
    p <- 2e4
    words <- sample.int(p, n * 40, replace = TRUE, prob = 1 / (seq_len(p) + 10))
    x <- Matrix::sparseMatrix(rep(seq_len(n), each = 40), words, x = 1, dims = c(n, p))
    score <- as.vector(x %*% (rnorm(p) * (runif(p) < 0.2)))
    list(x = x, y = as.numeric(score - median(score) + rlogis(n, scale = 0.5) > 0), nrounds = 100,
         params = list(objective = "binary:logistic", max_depth = 6, learning_rate = 0.3))
  },
  small = function(scale) {
    x <- dense_features(5e3 * scale, 20)
    list(x = x, y = signal(x) + rnorm(nrow(x), sd = 0.5), nrounds = 1000,
         params = list(objective = "reg:squarederror", max_depth = 6, learning_rate = 0.03,
                       subsample = 0.8, colsample_bytree = 0.8))
  },
  # The last two test the precision of gradients rather than speed.
  rare = function(scale) {
    x <- dense_features(5e5 * scale, 28)
    score <- signal(x) + rlogis(nrow(x), scale = 0.5)
    list(x = x, y = as.numeric(score > quantile(score, 0.999)), nrounds = 100,
         params = list(objective = "binary:logistic", max_depth = 6, learning_rate = 0.1))
  },
  outliers = function(scale) {
    x <- dense_features(2e5 * scale, 28)
    y <- signal(x) + rnorm(nrow(x), sd = 0.5)
    huge <- seq_along(y) %in% round((1:10 - 0.5) / 10 * length(y)) # eight train and two are held out
    list(x = x, y = ifelse(huge, 1e7 * y, y), ordinary = !huge, nrounds = 100,
         params = list(objective = "reg:squarederror", max_depth = 6, learning_rate = 0.3))
  }
)

make_workload <- function(name, scale = 1, seed = 1) {
  if (!name %in% names(workloads)) stop("The workloads are ", toString(names(workloads)), ".", call. = FALSE)
  set.seed(seed)
  workloads[[name]](scale)
}

training_rows <- function(workload) seq_along(workload$y) <= 0.8 * length(workload$y)

samples_at_random <- function(workload) any(grepl("sample", names(workload$params)))
