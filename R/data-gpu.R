#' Put a table on a GPU
#'
#' Copies a table to a GPU once, for work that would otherwise send it there again and again. [predict()] with a GPU
#' model then reads it in place, and [xgb.QuantileDMatrix()], [xgb.DMatrix()] and [xgb.DataBatch()] bin it there: only
#' its bins, and a sample for the cuts, come back. A model for the CPU has it copied back, with a warning.
#'
#' It takes 8 bytes a cell of the GPU's memory until R collects it, and does not survive [saveRDS()].
#'
#' @param x A data frame or a dense matrix, as [xgb.DMatrix()] takes them.
#' @param device `"cuda"`, or `"cuda:N"` for the GPU with that number.
#' @return A table with [dim()] and [colnames()]. With no GPU, `x` itself, with a warning.
#' @examples
#' if (length(histboost_info()$gpus) > 0) {
#'   cars <- to_gpu(mtcars[-1])
#'   model <- xgb.train(list(device = "cuda"), xgb.QuantileDMatrix(cars, label = mtcars$mpg), 10)
#'   head(predict(model, cars))
#' }
#' @export
to_gpu <- function(x, device = "cuda") {
  if (inherits(x, "histboost_gpu_table")) return(x)
  table <- as_table(x, "x")
  if (is_sparse(table)) {
    fail("{.arg x} is sparse, and would not stay so on the GPU.", i = "Pass it as it is: its bins do.")
  }
  if (check_device(device, "device") == "cpu") fail("{.arg device} must be a GPU, not {.val cpu}.")
  machine <- machine_for(device = device)
  if (machine$device < 0) return(x)

  table <- ready_table(table)
  # R's collector cannot see the GPU's memory, which tables that nobody uses may still hold.
  if (as.double(table$rows) * table$width > 2^24) gc()
  batch <- c(table[c("cells", "rows", "width")], list(missing = NaN, columns = seq_len(table$width), codes = list()))
  table$device <- list(pointer = from_core(core_upload(batch, machine)), columns = batch$columns)
  table$cells <- if (is_frame(table)) lapply(table$cells, stand_in) else matrix(0, 0, table$width)
  structure(list(table = table, row_names = rownames(x)), class = "histboost_gpu_table")
}

# Enough of a column to tell its kind, its levels, which of them it uses, and whether it has any values.
stand_in <- function(column) {
  take_rows(column, if (is.factor(column)) which(!duplicated(column)) else match(FALSE, is.na(column), 0L))
}

# A table that is on a GPU, copied back; and any other as it is.
host_table <- function(table) {
  device <- table[["device"]]
  if (is.null(device)) return(table)
  refuse_forked_gpu()
  fetch <- function(column) from_core(core_download(device$pointer, column))
  restore <- function(column, like) {
    values <- if (is.factor(like)) as.integer(fetch(column)) else fetch(column)
    if (!inherits(like, "integer64")) mostattributes(values) <- attributes(unname(like))
    values
  }
  table$cells <- if (is_frame(table)) {
    Map(restore, device$columns, table$cells)
  } else {
    `dim<-`(vapply(device$columns, fetch, numeric(table$rows)), c(table$rows, table$width))
  }
  table$device <- NULL
  table
}

#' @export
dim.histboost_gpu_table <- function(x) c(x$table$rows, x$table$width)

#' @export
dimnames.histboost_gpu_table <- function(x) list(x$row_names, x$table$names)

#' @export
print.histboost_gpu_table <- function(x, ...) {
  cat(sprintf("<table of %d x %d on a GPU>\n", nrow(x), ncol(x)))
  invisible(x)
}
