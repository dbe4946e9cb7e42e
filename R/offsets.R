# A base margin takes the place of the model's own start, so a model that was trained with one is far off without it.

has_offset <- function(state) !is.null(state$info[["base_margin"]])

caution_of_offset <- function(arg) {
  caution(
    "The model is trained with a {.arg base_margin}, but {.arg {arg}} has none.",
    i = "Give it the same kind of offset. For none, give zeros."
  )
}

check_run_offsets <- function(sets, earlier) {
  has_own <- vapply(sets, has_offset, NA)
  if (!has_own[[1]] && !isTRUE(earlier$needs_offset)) return(invisible())
  for (arg in names(which(!has_own))) caution_of_offset(arg)
}

# Returns a prediction's job, which warns only once, and then keeps no match that would skip the warning next time.
# An iterator's batches are checked as they come.
check_offset <- function(job, newdata, base_margin) {
  is_excused <- isTRUE(job$has_warned) || job$request$kind == "predleaf" || inherits(newdata, "xgb.DataIter")
  is_given <- !is.null(base_margin) || inherits(newdata, "histboost_matrix") && has_offset(newdata$state)
  if (!isTRUE(job$model$needs_offset) || is_excused || is_given) return(job)
  caution_of_offset("newdata")
  replace(job, c("has_warned", "call"), list(TRUE, NULL))
}
