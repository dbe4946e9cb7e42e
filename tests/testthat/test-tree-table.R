for_recorded("the table of nodes is XGBoost's", "nodes", function(model, case, data) {
  expect_table(xgb.model.dt.tree(model), case$nodes)
  expect_table(xgb.model.dt.tree(model, trees = 2, use_int_id = TRUE), case$second_tree)
})

# The sum for each row of the leaves that the table sends it to.
sum_by_table <- function(table, x) {
  table <- as.data.frame(table)
  sums <- function(id, rows) {
    node <- table[table$ID == id, ]
    if (is.na(node$Yes)) return(replace(numeric(nrow(x)), rows, node$Gain))
    value <- x[rows, node$Feature]
    is_yes <- if (is.na(node$Split)) value %in% node$Categories[[1]] else as.double(value) < node$Split
    way <- ifelse(is.na(value), node$Missing, ifelse(is_yes, node$Yes, node$No))
    sums(node$Yes, rows[way == node$Yes]) + sums(node$No, rows[way == node$No])
  }
  Reduce(`+`, lapply(table$ID[table$Node == 0], sums, seq_len(nrow(x))))
}

test_that("the table routes rows exactly as the model does", {
  withr::local_seed(1)
  draw <- function(rows) {
    cbind(few_valued_frame(rows), fine = rnorm(rows), day = as.Date("2024-01-01") + sample(30, rows, replace = TRUE))
  }
  x <- draw(300)
  model <- fit(x, target_for(x[1:10]) + 2 * (x$day > "2024-01-12") + 3 * (x$grade %in% c("b", "c")), max_depth = 5)
  table <- xgb.model.dt.tree(model)
  expect_true(all(c("fine", "day", "grade", "dozen", "gappy_seven") %in% table$Feature))

  # New rows, with values on each threshold and a hair to either side.
  new <- draw(1500)
  for (name in c("real", "count", "fine", "gappy")) {
    splits <- table$Split[table$Feature == name]
    new[[name]] <- sample(c(NA, splits, splits * (1 - 2e-16), splits * (1 + 2e-16)), 1500, replace = TRUE)
  }
  expect_equal(model$state$start + sum_by_table(table, new), unname(predict(model, new)), tolerance = 1e-12)
})

test_that("categories are listed by label, or else by code", {
  label <- c(0, 9, 0, 9, 0)
  root <- function(...) xgb.model.dt.tree(memorise(xgb.DMatrix(..., label = label)))$Categories[[1]]
  sides <- function(x) list(as.character(x[label == 0]), as.character(x[label == 9]))
  expect_true(list(root(data.frame(x = factor(awkward_names[1:5], awkward_names[1:5])))) %in% sides(awkward_names[1:5]))
  expect_true(list(root(cbind(x = 0:4), feature_types = "c")) %in% sides(0:4))
})

test_that("names in the table are intact", {
  expect_setequal(xgb.model.dt.tree(awkward_model())$Feature, c(awkward_names, "Leaf"))
})

test_that("vector leaves have a column of their own", {
  model <- fit(mtcars[1], as.matrix(mtcars[2:3]), multi_strategy = "multi_output_tree", max_depth = 1, nrounds = 1)
  table <- xgb.model.dt.tree(model)
  expect_identical(is.na(table$Gain), c(FALSE, TRUE, TRUE))
  expect_null(table$Value[[1]])
  expect_equal(model$state$start + table$Value[[2]], as.vector(predict(model, data.frame(mpg = 0))))
})

test_that("trees are listed once each and in order", {
  model <- fit(mtcars[-1], mtcars$mpg)
  expect_identical(xgb.model.dt.tree(model, trees = c(3, 1, 1, 9)), xgb.model.dt.tree(model, trees = c(1, 3)))
  expect_identical(unique(xgb.model.dt.tree(model, trees = c(1, 3))$Tree), c(0L, 2L))
  expect_refusal(xgb.model.dt.tree(model, trees = 0), "`trees` must be whole numbers")
  expect_refusal(xgb.model.dt.tree(model, trees = 4), "none of the model's 3 trees")
  expect_refusal(xgb.model.dt.tree(fit(mtcars[-1], mtcars$mpg, booster = "gblinear")), "Non-tree model")
})
