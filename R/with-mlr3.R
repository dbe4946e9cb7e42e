#' histboost as learners for mlr3
#'
#' `lrn("classif.histboost")` and `lrn("regr.histboost")` exist once histboost is loaded. They take factors, text,
#' dates, missing values and weights as they are, and have `$importance()`, which is each feature's share of the gain.
#'
#' Their parameters are the arguments of [histboost()], apart from the data. `nrounds` is 100 unless it is set, and is
#' not chosen by folds. To stop early, set `early_stopping_rounds` and the learner's `validate`; a tuner can then find
#' `nrounds` that way. As is usual in mlr3, `nthreads` starts at 1 and follows `set_threads()`, the seed comes from R's
#' generator, and the task's positive class is the event.
#'
#' A task's offset is used, and with two classes adds to the log-odds of the positive one. Its weights count in training
#' and in validation. Each of its groups is held out whole, by an `eval_set` that is a share and by [autoboost()].
#'
#' `lrn("classif.autoboost")` and `lrn("regr.autoboost")` are the same for [autoboost()].
#'
#' @examplesIf requireNamespace("mlr3", quietly = TRUE)
#' learner <- mlr3::lrn("classif.histboost", nrounds = 20, predict_type = "prob")
#' learner$train(mlr3::tsk("penguins"))
#' learner$importance()
#' @name histboost_mlr3
#' @aliases mlr_learners_classif.histboost mlr_learners_regr.histboost mlr_learners_classif.autoboost
#'   mlr_learners_regr.autoboost
NULL

utils::globalVariables(c("self", "super", "private"))

mlr3_ids <- c("classif.histboost", "regr.histboost", "classif.autoboost", "regr.autoboost")

register_mlr3 <- function() {
  for (engine in c("histboost", "autoboost")) {
    mlr3::mlr_learners$add(paste0("classif.", engine), mlr3_class("classif", engine, mlr3::LearnerClassif))
    mlr3::mlr_learners$add(paste0("regr.", engine), mlr3_class("regr", engine, mlr3::LearnerRegr))
  }
}

# The methods' environment leads to histboost's namespace, so a worker that receives a learner loads the package.
mlr3_class <- function(kind, engine, parent) {
  force(parent)
  R6::R6Class(
    paste(c("Learner", sub("^(.)", "\\U\\1", c(kind, engine), perl = TRUE)), collapse = ""), inherit = parent,
    public = list(
      initialize = function() do.call(super$initialize, mlr3_description(kind, engine)),
      importance = function() importance_of(self$model %||% fail("The learner has not been trained."))
    ),
    active = if (engine == "histboost") {
      list(
        validate = function(value) {
          if (!missing(value)) private$.validate <- mlr3::assert_validate(value)
          private$.validate
        },
        internal_valid_scores = function() self$state$internal_valid_scores,
        internal_tuned_values = function() self$state$internal_tuned_values
      )
    },
    private = list(
      .validate = NULL,
      .train = function(task) {
        mlr3_train(task, private$.get_weights, self$param_set$get_values(tags = "train"), engine)
      },
      .predict = function(task) mlr3_predict(self$model, task, self$predict_type),
      .extract_internal_valid_scores = function() {
        scores <- summary(self$model)$scores
        stats::setNames(as.list(scores["eval", ]), colnames(scores))
      },
      .extract_internal_tuned_values = function() drop_nulls(list(nrounds = self$model$state$best_round))
    )
  )
}

mlr3_train <- function(task, weights_of, arguments, engine) {
  rows_of <- function(part) {
    x <- part$data(cols = task$feature_names)
    drop_nulls(list(x = x, y = part$truth(), weights = weights_of(part), base_margin = mlr3_offset(part)))
  }
  arguments <- holding_out_groups(arguments, task$groups$group, engine)
  if (engine == "histboost" && !is.null(task$internal_valid_task)) {
    arguments$eval_set <- rows_of(task$internal_valid_task)
  }
  rows <- rows_of(task)
  arguments$offset <- rows$base_margin
  # A task's positive class comes first, and its offset is for that class.
  fit_for_framework(rows$x, with_event_second(rows$y), rows$weights, arguments, "second", engine = engine)
}

# Restates the arguments that would hold out rows at random, so that they hold out whole groups.
holding_out_groups <- function(arguments, groups, engine) {
  distinct <- unique(groups)
  if (length(distinct) < 2) return(arguments)
  seed <- arguments[["seed"]] %||% sample.int(.Machine$integer.max, 1)
  shuffled <- match(groups, distinct[order(core_uniforms(length(distinct), seed))])
  count <- arguments[["folds"]]
  share <- arguments[["eval_set"]]
  if (engine == "autoboost") {
    arguments$folds <- if (is.null(count)) shuffled else unname(split(seq_along(groups), shuffled %% count))
  } else if (is.numeric(share) && length(share) == 1 && isTRUE(share > 0 && share < 1)) {
    shares <- utils::head(cumsum(tabulate(shuffled)), -1) / length(groups)
    held <- which(shuffled <= which.min(abs(shares - share)))
    arguments$eval_set <- rep_len(held, max(2, length(held))) # since one number would be read as a share
  }
  arguments
}

# With more than two classes it is a column for each, of zeros where the task has none.
mlr3_offset <- function(task) {
  offset <- as.list(task$offset)[-1]
  if (length(offset) == 0) return(NULL)
  if (!"multiclass" %in% task$properties) return(offset[[1]])
  classes <- match(task$col_roles$offset, paste0("offset_", task$class_names))
  if (anyNA(classes)) fail("With more than two classes, an offset must be named for one, as {.var offset_class}.")
  margins <- matrix(0, task$nrow, length(task$class_names))
  margins[, classes] <- do.call(cbind, offset)
  margins
}

mlr3_description <- function(kind, engine) {
  is_classes <- kind == "classif"
  list(
    id = paste0(kind, ".", engine), param_set = if (engine == "autoboost") mlr3_automatic() else mlr3_parameters(),
    predict_types = c("response", if (is_classes) "prob"),
    feature_types = c("logical", "integer", "numeric", "character", "factor", "ordered", "POSIXct", "Date"),
    properties = c(
      "weights", "missings", "importance", "offset", if (is_classes) c("twoclass", "multiclass"),
      if (engine == "histboost") c("validation", "internal_tuning")
    ),
    packages = "histboost", label = "Gradient Boosted Trees", man = "histboost::histboost_mlr3"
  )
}

# Those that are worth tuning have types and bounds. histboost() checks them all.
mlr3_parameters <- function() {
  each <- function(names, make, ...) sapply(names, function(name) make(..., tags = "train"), simplify = FALSE)
  counts <- c("early_stopping_rounds", "num_parallel_tree", "max_cat_to_onehot", "max_cat_threshold")
  sizes <- c(
    "learning_rate", "min_child_weight", "min_split_loss", "reg_lambda", "reg_alpha", "max_delta_step",
    "scale_pos_weight", "huber_slope"
  )
  shares <- c("subsample", "colsample_bytree", "colsample_bylevel", "colsample_bynode", "rate_drop", "skip_drop")
  typed <- c(
    each(counts, paradox::p_int, 1), each(c("max_depth", "max_leaves"), paradox::p_int, 0),
    each("max_bin", paradox::p_int, 2, 65536), each(sizes, paradox::p_dbl, 0), each(shares, paradox::p_dbl, 0, 1),
    each("tweedie_variance_power", paradox::p_dbl, 1, 2),
    each("booster", paradox::p_fct, c("gbtree", "dart", "gblinear")),
    each("grow_policy", paradox::p_fct, c("depthwise", "lossguide")),
    list(nthreads = paradox::p_int(0, init = 1L, tags = c("train", "threads")), nrounds = mlr3_rounds())
  )
  data <- c("x", "y", "weights", "base_margin", "offset", "subset", "id", "na.action", "...")
  others <- setdiff(names(formals(histboost)), c(names(typed), data))
  do.call(paradox::ps, c(typed, each(others, paradox::p_uty)))
}

# Early stopping can tune them.
mlr3_rounds <- function() {
  paradox::p_int(
    1, tags = c("train", "internal_tuning"), aggr = function(rounds) as.integer(ceiling(mean(unlist(rounds)))),
    in_tune_fn = function(domain, param_vals) domain$upper, disable_in_tune = list(early_stopping_rounds = NULL)
  )
}

mlr3_automatic <- function() {
  paradox::ps(
    effort = paradox::p_fct(names(efforts), default = "normal", tags = "train"), text = paradox::p_uty(tags = "train"),
    time_limit = paradox::p_dbl(0, tags = "train"), max_trees = paradox::p_int(1, tags = "train"),
    objective = paradox::p_uty(tags = "train"), eval_metric = paradox::p_uty(tags = "train"),
    folds = paradox::p_int(2, tags = "train"), monotone_constraints = paradox::p_uty(tags = "train"),
    interaction_constraints = paradox::p_uty(tags = "train"), for_xgboost = paradox::p_lgl(tags = "train"),
    device = paradox::p_uty(tags = "train"), seed = paradox::p_int(tags = "train"),
    nthreads = paradox::p_int(0, init = 1L, tags = c("train", "threads"))
  )
}

# For predict_newdata_fast(), `task` is a list with only its data, features and classes.
mlr3_predict <- function(model, task, type) {
  predict_as <- function(type) predict(model, task$data(cols = task$feature_names), type, mlr3_offset(task))
  if (is.null(model$state$response$levels)) return(list(response = unname(predict_as("response"))))
  if (type == "prob") return(list(prob = class_chances(predict_as("response"), model, task$class_names)))
  list(response = factor(predict_as("class"), task$class_names))
}
