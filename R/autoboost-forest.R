# Makes one ordinary model of autoboost()'s members. The core merges their trees, and these return the model's fields.

# One model that predicts the weighted sum of the members, each of which is the mean of its models. Those were all
# fitted to the rows of `data`, and so have the same start.
merge_members <- function(members, weights, data) {
  parts_of <- function(member, weight) {
    share <- weight / length(member$states)
    lapply(member$states, function(state) list(model = state, rounds = member$rounds, weight = share, first_output = 0))
  }
  first <- members[[1]]$states[[1]]
  fields <- with_parts(first, first$start, do.call(c, Map(parts_of, members[weights != 0], weights[weights != 0])))
  fields$schema$derived <- with_references(fields$schema[["derived"]], data$state)
  fields
}

# The same as a model that can predict.
merged_model <- function(members, weights, data) {
  new_booster(replace(merge_members(members, weights, data), "params", list(members[[1]]$params)))
}

# The members with only their models of the k-th fold.
members_of_fold <- function(members, k) {
  lapply(members, function(member) replace(member, "states", list(member$states[k])))
}

# One model with an output for each of these.
merge_targets <- function(models) {
  if (is_additive(models[[1]])) return(merge_tables(models))
  as_part <- function(model, k) list(model = model, rounds = model$rounds, weight = 1, first_output = k - 1)
  first <- with_trend(models[[1]], merge_trends(models))
  with_parts(first, vapply(models, `[[`, 0, "start"), Map(as_part, models, seq_along(models)))
}

with_parts <- function(fields, start, parts) {
  machine <- machine_for(fields$params$nthread)
  blend <- from_core(core_blend_forests(as.list(parts), fields$schema$width, length(start), machine))
  fields[c("start", "forest", "rounds")] <- list(start, blend$forest, blend$rounds)
  fields$schema$derived <- if (length(blend$derived) > 0) blend$derived
  fields
}
