# Makes one ordinary model of autoboost()'s bags. The core merges their trees, and these return the model's fields.

# One model that predicts the weighted sum of the members' bags. Its target statistics are those of `all` the rows,
# which know rare levels better than a fold's do. Counts stay each fold's own, since they would grow.
merge_members <- function(members, weights, all) {
  parts_of <- function(member, weight) {
    share <- weight / length(member$states)
    lapply(member$states, function(state) list(model = state, rounds = member$rounds, weight = share, first_output = 0))
  }
  first <- members[[1]]$states[[1]]
  starts <- do.call(cbind, lapply(members[[1]]$states, `[[`, "start"))
  # The start of a fold that has no row of a class, or no count above zero, is far too low.
  is_in_logs <- link_of(first$params$objective) %in% c("logit", "softmax", "log")
  if (is_in_logs) starts <- pmax(starts, apply(starts, 1, max) - 1)
  start <- c(Reduce(`+`, asplit(starts, 2))) / ncol(starts)
  fields <- with_parts(as.list(first), start, do.call(c, Map(parts_of, members[weights > 0], weights[weights > 0])))
  fields$schema$derived <- with_references(refit_statistics(fields, all$state), all$state)
  fields
}

# One model with an output for each of these.
merge_targets <- function(models) {
  as_part <- function(model, k) list(model = model, rounds = model$rounds, weight = 1, first_output = k - 1)
  first <- with_trend(models[[1]], merge_trends(models))
  with_parts(first, vapply(models, `[[`, 0, "start"), Map(as_part, models, seq_along(models)))
}

with_parts <- function(fields, start, parts) {
  blend <- from_core(core_blend_forests(as.list(parts), fields$schema$width, length(start)))
  fields[c("start", "forest", "rounds")] <- list(start, blend$forest, blend$rounds)
  fields$schema$derived <- if (length(blend$derived) > 0) blend$derived
  fields
}

# The model's derived features, with its statistics fitted to all of some data.
refit_statistics <- function(fields, dataset) {
  derived <- fields$schema[["derived"]]
  statistics <- which(vapply(derived, function(feature) feature$kind == "statistic", NA))
  if (length(statistics) == 0) return(derived)
  machine <- machine_for(fields$params$nthread)
  fields$params <- core_params(fields$params, fields$schema)
  fitted <- from_core(core_fit_tables(fields, as_dataset(dataset, "data", fields, machine), machine))
  replace(derived, statistics, fitted[statistics])
}
