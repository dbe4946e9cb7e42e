# DART (Rashmi and Gilad-Bachrach, 2015): each round is grown with some of the earlier trees dropped, and then shares
# their weight. Only the dropped trees are walked again, so a round's cost goes with their number.

boost_dart <- function(run, model, objective) {
  state <- run$models[[model]]$state
  places <- dropped_trees(state$params, state$forest$weight, state$rounds)
  if (length(places) == 0) {
    state$forest <- join_forests(list(state$forest, grow_round(run, model, objective)))
    return(invisible())
  }
  shares <- if (state$params$normalize_type == "tree") length(places) else 1
  weight <- 1 / (shares + state$params$eta / trees_per_round(state))
  kept <- shares * weight

  dropped <- take_trees(state$forest, places)
  add_dropped <- function(set, factor) add_trees(run, set, model, with_weights(dropped, factor * dropped$weight))
  add_dropped(1L, -1)
  trees <- grow_round(run, model, objective, weight)
  for (set in seq_along(run$sets)) add_dropped(set, if (set == 1) kept else kept - 1)
  state$forest$weight[places] <- kept * dropped$weight
  state$forest <- join_forests(list(state$forest, trees))
}

# The places of the trees that a round drops, among those with these weights.
dropped_trees <- function(params, weights, round) {
  if (length(weights) == 0) return(integer())
  draws <- core_draw(params$seed, round, length(weights) + 2L)
  if (draws[[1]] < params$skip_drop) return(integer())
  chances <- if (params$sample_type == "weighted") weights else rep(1, length(weights))
  # R's own sums are in long double, whose width depends on the processor.
  passed <- Reduce(`+`, chances, accumulate = TRUE)
  total <- passed[[length(passed)]]
  places <- which(draws[-(1:2)] < params$rate_drop * length(chances) * chances / total)
  if (length(places) == 0 && params$one_drop) match(TRUE, passed >= draws[[2]] * total) else places
}
