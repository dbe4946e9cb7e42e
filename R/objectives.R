# What the core declares of each objective. Code elsewhere asks these what an objective does, and not what it is called,
# so a new one needs no change there. The fields are those of ObjectiveSpec, in src/core/objective/spec.h.

# An empty list for anything that is no objective's name, such as a function, or an argument that is yet to be checked.
spec_of <- function(objective) {
  (if (is.character(objective) && length(objective) == 1) objectives[[objective]]) %||% list()
}

# Whether an objective's predictions are of any of some kinds, such as "mean" or "quantile".
predicts <- function(objective, ...) isTRUE(spec_of(objective)$predicts %in% c(...))

is_for <- function(objective, purpose) identical(spec_of(objective)$task, purpose)

is_cox <- function(objective) predicts(objective, "hazard ratio")

is_aft <- function(objective) predicts(objective, "time")

# Whether only its first output is a predictor, and the others are its "spread" or its "cut points"; by default either.
has_later_outputs <- function(objective, kinds = c("spread", "cut points")) {
  isTRUE(spec_of(objective)$later_outputs %in% kinds)
}

is_ordinal <- function(objective) has_later_outputs(objective, "cut points")

# For a distribution, the objective that fits only its mean. Any other stands for itself.
mean_objective <- function(objective) {
  if (predicts(objective, "distribution")) spec_of(objective)$stages[[1]] else objective
}

# Whether its labels are "counts" or "costs", or by default either.
has_amounts <- function(objective, kinds = c("counts", "costs")) isTRUE(spec_of(objective)$labels %in% kinds)

# What a margin means.
link_of <- function(objective) objectives[[objective]]$margins

# The link of each of so many outputs.
output_links <- function(objective, outputs) {
  links <- objectives[[objective]]$links
  links[pmin(seq_len(outputs), length(links))]
}

# What a model's margins are called, if they have names. A cut point is named for the classes on either side of it.
margin_names <- function(state) {
  own <- spec_of(state$params$objective)$output_names
  if (length(own) == 0) return(state$response$names)
  if (!is_ordinal(state$params$objective)) return(own)
  classes <- state$response$levels %||% (seq_len(state$params$num_class) - 1)
  c(own, paste0(classes[-length(classes)], "|", classes[-1]))
}

# The level of each quantile or expectile, or NULL for any other objective.
output_levels <- function(objective, params) {
  name <- objectives[[objective]]$level_param
  if (nzchar(name)) check_parameter(params[[name]], name)
}

# The objective by whose metrics a model is scored. A custom one has none of its own.
scored_objective <- function(params) {
  if (!is_for(params$objective, "custom")) return(params$objective)
  if (params$num_class > 1) "multi:softprob" else "reg:squarederror"
}

own_metric <- function(params) from_core(core_default_metrics(replace(params, "disable_default_eval_metric", FALSE)))

# The objective's own metric, and then the others that are usual for it.
usual_metrics <- function(params) {
  own <- own_metric(params)
  c(own, sub("@$", sub("^[^@]*", "", own), objectives[[params$objective]]$usual_metrics))
}
