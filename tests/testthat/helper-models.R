# Short ways to make a model and to check a refusal.

fit <- function(x, label, ..., nrounds = 3, weight = NULL) {
  fit_matrix(xgb.DMatrix(x, label = label, weight = weight), ..., nrounds = nrounds)
}

fit_matrix <- function(data, ..., nrounds = 3) xgb.train(list(...), data, nrounds)

# One deep tree with no shrinkage, which learns every label that the bins can tell apart.
memorise <- function(data) fit_matrix(data, eta = 1, lambda = 0, min_child_weight = 0, max_depth = 0, nrounds = 1)

forest_of <- function(model) model$state$forest

expect_same_model <- function(object, expected) expect_identical(forest_of(object), forest_of(expected))

# Messages are wrapped to the console's width, so a space in `words` stands for any white space.
loosely <- function(words) gsub(" ", "\\\\s+", words)

expect_refusal <- function(object, words) expect_error({{ object }}, loosely(words), class = "histboost_error")

expect_caution <- function(object, words) expect_warning({{ object }}, loosely(words), class = "histboost_warning")

# A table with fewer distinct values in each column than there are bins. No factor has its levels in sorted order.
few_valued_frame <- function(rows) {
  draw <- function(values, gaps = 0) replace(sample(values, rows, replace = TRUE), runif(rows) < gaps, NA)
  levels_of <- function(count, gaps = 0) factor(draw(letters[1:count], gaps), levels = letters[c(2:count, 1)])
  data.frame(
    real = draw(-5:6 / 4), count = draw(1:8), flag = draw(c(FALSE, TRUE)), gappy = draw(-2:4 / 2, gaps = 0.25),
    trio = levels_of(3), gappy_trio = levels_of(3, gaps = 0.2), dozen = levels_of(12),
    gappy_seven = levels_of(7, gaps = 0.15), grade = as.ordered(levels_of(5, gaps = 0.1))
  )
}

# For the rest of a test, a model with no split draws no warning.
allow_constant_models <- function(frame = parent.frame()) {
  namespace <- asNamespace("histboost")
  original <- namespace$check_learnt
  set <- function(value) utils::assignInNamespace("check_learnt", value, namespace)
  set(function(...) NULL)
  withr::defer(set(original), frame)
}

# A model that has been fitted with these derived features.
fit_derived <- function(x, y, derived, ..., nrounds = 5, weight = NULL) {
  data <- xgb.DMatrix(x, label = y, weight = weight)
  folds <- list(list(train = seq_along(y), derived = derived))
  new_booster(as.list(fit_rounds(data, folds, resolve_params(list(seed = 1, ...)), nrounds)[[1]]))
}

# Each kind of arithmetic on the first three columns.
triples <- function() {
  list(
    new_derived("product", 1:3), new_derived("ratio", 1:3), new_derived("sum", 1:3, values = c(1, -0.5, 2)),
    new_derived("ratio", 1:3, values = c(1, -1)), new_derived("product", 1:3, values = c(2, 1))
  )
}
