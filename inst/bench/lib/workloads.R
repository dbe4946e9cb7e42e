# The benchmark's workloads. Each returns x, y, params (XGBoost's names) and nrounds, and some also `qid`, the query of
# each row; `watch`, to score the training and held-out rows every round; or `nfold`, to cross-validate before the fit.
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

noisy_flags <- function(score) as.numeric(score + rlogis(length(score), scale = 0.5) > 0)

# A few levels are common and most are rare, as with shops, postcodes and products.
skewed_factor <- function(n, levels) {
  labels <- sprintf("%05d", sample.int(levels))
  factor(sample(labels, n, replace = TRUE, prob = 1 / (seq_len(levels) + 10)), sort(labels))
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
    list(x = x, y = noisy_flags(signal(x)), nrounds = 100,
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
    list(x = x, y = noisy_flags(score - median(score)), nrounds = 100,
         params = list(objective = "binary:logistic", max_depth = 6, learning_rate = 0.3))
  },
  small = function(scale) {
    x <- dense_features(5e3 * scale, 20)
    list(x = x, y = signal(x) + rnorm(nrow(x), sd = 0.5), nrounds = 1000,
         params = list(objective = "reg:squarederror", max_depth = 6, learning_rate = 0.03,
                       subsample = 0.8, colsample_bytree = 0.8))
  },
  lossguide = function(scale) {
    x <- dense_features(2e5 * scale, 40)
    list(x = x, y = noisy_flags(signal(x)), nrounds = 50,
         params = list(objective = "binary:logistic", grow_policy = "lossguide", max_leaves = 255, max_depth = 0,
                       learning_rate = 0.2))
  },
  deep = function(scale) {
    x <- dense_features(1e5 * scale, 30)
    list(x = x, y = signal(x) + rnorm(nrow(x), sd = 0.5), nrounds = 20,
         params = list(objective = "reg:squarederror", max_depth = 12, learning_rate = 0.2))
  },
  sampled = function(scale) {
    x <- dense_features(2e5 * scale, 100)
    list(x = x, y = noisy_flags(signal(x)), nrounds = 100,
         params = list(objective = "binary:logistic", max_depth = 6, learning_rate = 0.1,
                       subsample = 0.3, colsample_bytree = 0.3))
  },
  missing = function(scale) {
    x <- dense_features(2e5 * scale, 60)
    y <- noisy_flags(signal(x))
    for (j in seq_len(ncol(x))) x[runif(nrow(x)) < runif(1, 0.1, 0.9), j] <- NA
    list(x = x, y = y, nrounds = 100, params = list(objective = "binary:logistic", max_depth = 6, learning_rate = 0.1))
  },
  factors = function(scale) {
    x <- dense_features(2e5 * scale, 12)
    factors <- lapply(c(product = 5000, postcode = 2000, shop = 1000, region = 30), skewed_factor, n = nrow(x))
    effects <- vapply(factors, function(f) rnorm(nlevels(f), sd = 0.6)[f], numeric(nrow(x)))
    list(x = data.frame(x, factors), y = noisy_flags(signal(x) + rowSums(effects)), nrounds = 100,
         params = list(objective = "binary:logistic", max_depth = 6, learning_rate = 0.1))
  },
  ranking = function(scale) {
    x <- dense_features(1.5e5 * scale, 50)
    qid <- cumsum(seq_len(nrow(x)) == 1 | runif(nrow(x)) < 1 / 100)
    score <- signal(x) + rnorm(max(qid), sd = 0.5)[qid] + rnorm(nrow(x), sd = 0.5)
    list(x = x, y = findInterval(score, quantile(score, c(0.5, 0.8, 0.95, 0.99))), qid = qid, nrounds = 50,
         params = list(objective = "rank:ndcg", max_depth = 6, learning_rate = 0.1))
  },
  targets = function(scale) {
    x <- dense_features(5e4 * scale, 40)
    y <- replicate(4, signal(x, 6)) %*% matrix(rnorm(4 * 16, sd = 0.5), 4) + rnorm(nrow(x) * 16, sd = 0.5)
    list(x = x, y = y, nrounds = 20, params = list(objective = "reg:squarederror", max_depth = 6, learning_rate = 0.3))
  },
  evaluation = function(scale) {
    x <- dense_features(1.5e5 * scale, 28)
    list(x = x, y = noisy_flags(signal(x)), nrounds = 80, watch = TRUE,
         params = list(objective = "binary:logistic", max_depth = 6, learning_rate = 0.1,
                       eval_metric = c("logloss", "auc")))
  },
  folds = function(scale) {
    x <- dense_features(2500 * scale, 20)
    list(x = x, y = signal(x) + rnorm(nrow(x), sd = 0.5), nrounds = 100, nfold = 10,
         params = list(objective = "reg:squarederror", max_depth = 6, learning_rate = 0.1))
  },
  # For the GPU, where `missing` is too small to time.
  gaps = function(scale) {
    w <- workloads$tall(scale)
    for (j in seq_len(ncol(w$x))) w$x[runif(nrow(w$x)) < 0.1, j] <- NA
    w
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

raced_workloads <- function() setdiff(names(workloads), c("gaps", "rare", "outliers"))

training_rows <- function(workload) seq_len(NROW(workload$y)) <= 0.8 * NROW(workload$y)

some_rows <- function(workload, rows) {
  for (name in intersect(c("x", "y", "qid", "ordinary"), names(workload))) {
    whole <- workload[[name]]
    workload[[name]] <- if (is.null(dim(whole))) whole[rows] else whole[rows, , drop = FALSE]
  }
  workload
}

# What a fit is given: the training rows, and the others as `held_out` if it is to watch them.
training_task <- function(workload) {
  is_train <- training_rows(workload)
  c(some_rows(workload, is_train), if (isTRUE(workload$watch)) list(held_out = some_rows(workload, !is_train)))
}

samples_at_random <- function(workload) any(grepl("sample", names(workload$params)))
