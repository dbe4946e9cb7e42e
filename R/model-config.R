#' Read and change a model's configuration
#'
#' The configuration is every parameter in force, as text, in the nested lists that XGBoost has them in. To change a few
#' parameters, [`xgb.model.parameters<-`] is simpler.
#'
#' @param object A model from [xgb.train()]. Assignment changes it in place.
#' @param value A list from `xgb.config()`, of histboost or XGBoost, or part of one. The parameters in it that differ
#'   from the model's are set, under whichever of their names. What the model has learnt or counted (`base_score`,
#'   `num_feature`, `num_target`, `num_trees`) stays as it is, and entries for XGBoost's internals are passed over.
#' @return A list of `learner`, and the `version` of XGBoost whose layout it has.
#' @examples
#' model <- xgb.train(list(max_depth = 3), xgb.DMatrix(mtcars[-1], label = mtcars$mpg), 5)
#' config <- xgb.config(model)
#' config$learner$gradient_booster$tree_train_param$max_depth
#' config$learner$generic_param$nthread <- "1"
#' xgb.config(model) <- config
#' @export
xgb.config <- function(object) {
  local_decimal_point()
  state <- check_booster(object, "object")$state
  params <- state$params
  section <- config_writer(state)
  facts <- list(
    base_score = bracketed(base_scores(state)), num_class = params$num_class, num_feature = state$schema$width,
    num_target = if (params$num_class > 1) 1 else length(state$start)
  )
  learner <- list(
    generic_param = section(
      "device", "n_jobs", "nthread", "random_state", "seed", "seed_per_iteration", "validate_parameters"
    ),
    gradient_booster = booster_config(state, section),
    learner_model_param = lapply(facts, exact_text),
    learner_train_param = section("booster", "disable_default_eval_metric", "multi_strategy", "objective"),
    metrics = if (length(params$eval_metric) > 0) data.frame(name = params$eval_metric) else list(),
    objective = list(name = params$objective)
  )
  kind <- objectives[[params$objective]]
  if (nzchar(kind$file_block)) learner$objective[[kind$file_block]] <- section(kind$params)
  list(learner = learner, version = c(3L, 2L, 0L))
}

# How XGBoost writes a count that was not given.
unset_count <- "4294967295"

config_aliases <- c(n_jobs = "nthread", random_state = "seed", updater_seq = "updater")

# Returns a function from names of parameters to a list of their values as text.
config_writer <- function(state) {
  params <- resolve_constraints(state$params, state$schema)
  params$monotone_constraints <- directions_text(params$monotone_constraints)
  params$interaction_constraints <- sets_text(params$interaction_constraints)
  for (name in c("quantile_alpha", "expectile_alpha")) params[[name]] <- bracketed(params[[name]])
  params$updater <- paste(params$updater %||% implied_updater(params), collapse = ",")
  params$max_bin <- params$max_bin %||% default_max_bin
  params$lambdarank_num_pair_per_sample <- params$lambdarank_num_pair_per_sample %||% unset_count
  function(...) lapply(stats::setNames(params[c(parameter_names, config_aliases)[c(...)]], c(...)), exact_text)
}

implied_updater <- function(params) {
  if (!has_trees(params)) return("shotgun")
  switch(params$tree_method, approx = "grow_histmaker", exact = "grow_colmaker,prune", "grow_quantile_histmaker")
}

# A number gets the digits that it needs to be read back the same.
exact_text <- function(values) if (is.character(values)) values else core_exact_text(as.double(values))

bracketed <- function(values) paste0("[", paste(exact_text(values), collapse = ","), "]")

base_scores <- function(state) {
  objective <- state$params$objective
  if (predicts(objective, "distribution")) return(c(as_parameters(rbind(state$start), objective)))
  link <- objectives[[objective]]$link
  switch(link, logit = stats::plogis, log = exp, expectile = expectiles_of, identity)(state$start)
}

# As in expectile_error.h, all margins but the first stand for gaps.
expectiles_of <- function(margins) cumsum(c(margins[[1]], 1e-6 - stats::plogis(-margins[-1], log.p = TRUE)))

booster_config <- function(state, section) {
  penalties <- c("alpha", "eta", "lambda", "learning_rate", "reg_alpha", "reg_lambda")
  if (is_linear(state)) {
    updater <- list(linear_train_param = section(penalties, "feature_selector"), coordinate_param = section("top_k"))
    return(list(gblinear_train_param = section("updater"), name = "gblinear", updater = updater))
  }
  trees <- list(
    gbtree_model_param = c(section("num_parallel_tree"), num_trees = exact_text(length(state$forest$size))),
    gbtree_train_param = section("process_type", "tree_method", "updater", "updater_seq"),
    name = "gbtree", specified_updater = !is.null(state$params$updater),
    tree_train_param = section(sort(method = "radix", c(
      penalties, "colsample_bylevel", "colsample_bynode", "colsample_bytree", "gamma", "grow_policy",
      "interaction_constraints", "max_bin", "max_cat_threshold", "max_cat_to_onehot", "max_delta_step", "max_depth",
      "max_leaves", "min_child_weight", "min_split_loss", "monotone_constraints", "refresh_leaf", "sampling_method",
      "subsample"
    ))),
    updater = data.frame(name = strsplit(section("updater")$updater, ",", fixed = TRUE)[[1]])
  )
  if (state$params$booster == "gbtree") return(trees)
  dropout <- section("normalize_type", "one_drop", "rate_drop", "sample_type", "skip_drop")
  list(dart_train_param = dropout, gbtree = trees, name = "dart")
}

#' @rdname xgb.config
#' @export
`xgb.config<-` <- function(object, value) {
  local_decimal_point()
  is_config <- is_plain_list(value) && is.list(value[["learner"]])
  check_argument(value, "value", is_config, "a list like that from {.fn xgb.config}")
  present <- config_entries(xgb.config(object)$learner)
  given <- config_entries(value$learner)
  changed <- given[!paste(names(given), given) %in% paste(names(present), present) & !names(given) %in% not_parameters]
  # Unless the user chose the updater, it only restates the tree method.
  if ("FALSE" %in% given[names(given) == "specified_updater"] && "tree_method" %in% names(changed)) {
    changed <- changed[!names(changed) %in% c("updater", "updater_seq")]
  }
  is_alias <- names(changed) %in% names(config_aliases)
  names(changed)[is_alias] <- config_aliases[names(changed)[is_alias]]
  params <- Map(read_config_entry, changed, canonical_names(names(changed)))
  if (length(value$learner[["metrics"]]) > 0) params$eval_metric <- unlist(value$learner$metrics, use.names = FALSE)
  `xgb.model.parameters<-`(object, params)
}

not_parameters <- c(
  "name", "specified_updater", "base_score", "num_feature", "num_target", "num_trees", "boost_from_average",
  "fail_on_invalid_gpu_id", "sparse_threshold", "debug_synchronize", "max_cached_hist_node", "max_row_perbatch",
  "tolerance", "default_direction", "opt_dense_col"
)

# The single values in nested lists, as text, each under its own innermost name.
config_entries <- function(x, name = "") {
  if (is.list(x)) return(unlist(unname(Map(config_entries, x, rlang::names2(x)))))
  if (length(x) > 0) stats::setNames(if (is.numeric(x)) toString(exact_text(x)) else toString(x), name)
}

read_config_entry <- function(text, name) {
  if (parameters[[name]]$kind == "flag") return(as.logical(switch(text, "0" = FALSE, "1" = TRUE, text)))
  switch(name,
    quantile_alpha = , expectile_alpha = numbers_in(text),
    interaction_constraints = if (nzchar(text)) text else list(),
    lambdarank_num_pair_per_sample = if (text != unset_count) text,
    text
  )
}
