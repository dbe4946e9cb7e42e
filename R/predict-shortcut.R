# After a few rows have been predicted, a later call that differs only in its table's values can skip the checks and
# the matching, which take far longer than the trees. See src/shortcut.h.

shortcut_rows <- 64

leave_shortcut <- function(newdata, table, batch, job) {
  schema <- job$model$schema
  if (!suits_shortcut(job) || table$rows > shortcut_rows || !is_read_as_it_is(newdata, table, batch, schema)) return()
  batch$columns <- match_columns(table, schema, "newdata") # a data frame's batch has only these
  from_core(core_leave_shortcut(job$model$compiled, job$call, newdata, batch, as.list(schema$levels), job$request))
}

# A model that is for an absent GPU must go on warning of it.
suits_shortcut <- function(job) {
  !is.null(job$call) && (job$machine$device >= 0 || job$model$params$device == "cpu")
}

is_read_as_it_is <- function(newdata, table, batch, schema) {
  if (length(cappable(batch, schema)) > 0) return(FALSE)
  if (is_sparse(table)) return(inherits(newdata, c("dgCMatrix", "dgRMatrix")))
  if (!is.data.frame(newdata)) return(!is.object(newdata))
  if (length(newdata) != table$width) return(FALSE) # it holds a matrix
  given <- table$cells[match_columns(table, schema, "newdata")]
  is_converted <- vapply(given, inherits, NA, c("POSIXlt", "difftime", "integer64", labelled_classes))
  # A column of the wrong kind is let through for as long as it has no values.
  is_other <- schema_of(batch)$kinds != schema$kinds
  !any(is_converted, vapply(given[is_other], is_all_missing, NA))
}
