# A member of autoboost()'s blend is one kind of trees: a list of its resolved `params`, the matrix of `data` that has
# its bins, and how many of a fold's ranked `features` it takes, besides those that are `derived` for every model.

# The members for some entries of a recipe, numbered from `first`. Those with as many bins share a matrix.
new_members <- function(entries, task, first = 1) {
  members <- Map(function(entry, number) {
    list(entry = entry, params = member_settings(task, entry, number), features = entry$features)
  }, entries, first - 1 + seq_along(entries))
  bins <- vapply(members, function(member) member$params$max_bin, 0)
  matrices <- lapply(unique(bins), function(count) `[[<-`(task$matrix, "state", rlang::env_clone(task$matrix$state)))
  Map(function(member, data) c(member, list(data = data)), members, matrices[match(bins, unique(bins))])
}

# The user's parameters overrule what the objective needs, and that overrules the recipe.
member_settings <- function(task, entry, number) {
  layers <- list(list(target_statistics = TRUE), entry[names(entry) != "features"], task$needs, task$params)
  params <- replace(Reduce(utils::modifyList, layers), "seed", task$params$seed %% 2^31 + 1000 * number)
  suppressWarnings(resolve_params(params))
}

# Returns the members with their results from run_trials(). Those with the same bins and features share a view.
train_members <- function(members, folds, limits, tick) {
  columns_of <- function(member) {
    params <- member$params
    paste(member$features, params$max_bin, if (params$target_statistics) params$max_cat_to_onehot)
  }
  columns <- vapply(members, columns_of, "")
  places <- unname(split(seq_along(members), match(columns, columns)))
  metrics <- deciding_metrics(members[[1]]$params)
  view_of <- function(alike) {
    own_of <- function(fold) {
      derived <- c(utils::head(fold[["features"]], alike[[1]]$features), fold[["derived"]])
      list(derived = derived, trend = fold[["trend"]])
    }
    settings <- lapply(alike, function(member) replace(member$params, "eval_metric", list(metrics)))
    list(settings = settings, data = alike[[1]]$data, own = lapply(folds, own_of))
  }
  order <- unlist(places)
  keep <- function(i, result) members[[order[[i]]]][names(result)] <<- result
  run_trials(lapply(places, function(at) view_of(members[at])), folds, limits[order], keep, tick, length(metrics))
  members
}

# Boosts each member on the folds until its held-out scores stop improving.
try_members <- function(members, folds, most_rounds, tick = invisible) {
  metrics <- deciding_metrics(members[[1]]$params)
  # A gain that is a tiny share of the loss does not repay its rounds. That share means nothing for a likelihood or an
  # AUC, which are not zero for a perfect fit.
  least_shares <- ifelse(metric_directions(metrics) < 0 | grepl("nloglik", metrics), 0, 3e-4)
  limits <- stopping_limits(most_rounds, patience = 20, patience_share = 0.1, least_shares)
  train_members(members, folds, rep(list(limits), length(members)), tick)
}

# Boosts each member for its own `rounds`.
fit_members <- function(members, folds, tick = invisible) {
  limits <- lapply(members, function(member) stopping_limits(member$rounds, least_shares = c(0, 0)))
  train_members(members, folds, limits, tick)
}

# The same two for one set of parameters. The second returns each fold's model.
try_params <- function(data, folds, params, most_rounds) {
  try_members(list(list(params = params, data = data, features = 0)), folds, most_rounds)[[1]]
}

fit_rounds <- function(data, folds, params, rounds, tick = invisible) {
  member <- list(params = params, data = data, features = 0, rounds = rounds)
  fit_members(list(member), lapply(folds, replace, "test", NULL), tick)[[1]]$states
}
