#' @rdname batches_from_files
#' @section Arrow datasets:
#' Rows come in the order of the dataset's files, and partition columns are features like any other. Arrow reads some
#' dozens of batches ahead and has a few files' row groups open, so memory depends on `batch_rows` and on the size of a
#' row group, but not on the size of the dataset.
#'
#' @param dataset A dataset from `arrow::open_dataset()`, or an Arrow table.
#' @examplesIf rlang::is_installed("arrow") && arrow::arrow_with_dataset() && arrow::arrow_with_parquet()
#' folder <- tempfile()
#' dir.create(folder)
#' arrow::write_parquet(mtcars, file.path(folder, "cars.parquet"))
#' xgb.QuantileDMatrix.from_iterator(batches_from_arrow(arrow::open_dataset(folder), label = "mpg"))
#' unlink(folder, recursive = TRUE)
#' @export
batches_from_arrow <- function(dataset, label = NULL, batch_rows = 10000) {
  rlang::check_installed("arrow")
  if (!inherits(dataset, c("Dataset", "ArrowTabular"))) {
    fail(
      "{.arg dataset} must be made by {.fn arrow::open_dataset} or be an Arrow table, not {describe(dataset)}.",
      i = if (inherits(dataset, "arrow_dplyr_query")) {
        "A query's rows have no fixed order: save them with {.fn arrow::write_dataset} and open that."
      }
    )
  }
  label <- check_label_columns(label)
  batch_rows <- check_number(batch_rows, "batch_rows", from = 1, whole = TRUE)

  cursor_batches(
    open = function() scan_in_order(dataset, batch_rows), fetch = next_arrow_frame,
    close = function(reader) reader$Close(), label = label, noun = "the dataset"
  )
}

# A scanner keeps the order of the files, which as_record_batch_reader() does not.
scan_in_order <- function(dataset, batch_rows) {
  is_parquet <- inherits(dataset, "FileSystemDataset") && dataset$format$type == "parquet"
  # Buffering would hold whole files in memory.
  options <- if (is_parquet) arrow::FragmentScanOptions$create("parquet", pre_buffer = FALSE)
  scanner <- arrow::Scanner$create(
    dataset, use_threads = FALSE, batch_size = batch_rows, fragment_scan_options = options
  )
  scanner$ToRecordBatchReader()
}

next_arrow_frame <- function(reader) {
  batch <- reader$read_next_batch()
  if (is.null(batch)) return(NULL)
  # R's collector does not see Arrow's memory, so copying the columns is what prompts it to free spent batches.
  rlang::local_options(arrow.use_altrep = FALSE)
  as.data.frame(batch)
}
