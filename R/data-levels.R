# Finds and adds the levels of factors, for batches that each have a few of very many.
#
# match() hashes all the known levels on each call, and c() copies them, so many such batches would take quadratic time.
# An index therefore keeps a hash table for a feature with many levels, and appends its new ones a thousand at a time.
# It is an environment with two hash tables, by feature:
#   places    the place of each label, among the `known` levels and then the pending ones
#   pending   the new labels that have yet to be appended
new_level_index <- function() {
  index <- list2env(list(slow_calls = 0))
  # Most tables need neither, and they are slow to make.
  delayedAssign("places", utils::hashtab(), assign.env = index)
  delayedAssign("pending", utils::hashtab(), assign.env = index)
  index
}

# As match(labels, known). A feature's `known` levels may change only by add_levels().
find_levels <- function(index, f, labels, known) {
  if (is.null(index)) return(match(labels, known))
  if (is.null(index$places[[f]])) {
    is_slow <- length(known) > 20 * length(labels) + 500
    index$slow_calls <- index$slow_calls + is_slow
    # A table costs as much to make as some dozens of calls to match().
    if (!is_slow || index$slow_calls < 30) return(match(labels, known))
    utils::sethash(index$places, f, add_places(utils::hashtab(), known))
  }
  vapply(labels, utils::gethash, 0L, h = index$places[[f]], nomatch = NA_integer_, USE.NAMES = FALSE)
}

add_places <- function(places, labels) {
  before <- utils::numhash(places)
  for (i in seq_along(labels)) utils::sethash(places, labels[[i]], before + i)
  places
}

# Returns `known` with the `new` labels after it. Unless they are wanted `now`, they may be left for a later call.
add_levels <- function(index, f, known, new, now) {
  if (is.null(index$places[[f]])) return(c(known, new))
  add_places(index$places[[f]], new)
  pending <- c(index$pending[[f]], new)
  now <- now || length(pending) >= 1000 || length(known) + length(pending) > most_levels
  utils::sethash(index$pending, f, if (!now) pending)
  if (now) c(known, pending) else known
}
