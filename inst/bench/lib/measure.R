# What the benchmark's scripts share: arguments, child processes, time and loss.

given <- function(position, default = stop("Too few arguments: see inst/bench/README.md.", call. = FALSE)) {
  arguments <- commandArgs(TRUE)
  if (length(arguments) >= position) arguments[[position]] else default
}

given_list <- function(position, default) strsplit(given(position, paste(default, collapse = ",")), ",")[[1]]

# The last line that a program prints.
run <- function(program, ...) {
  lines <- suppressWarnings(system2(program, shQuote(c(...)), stdout = TRUE))
  if (!is.null(attr(lines, "status"))) stop("This failed: ", paste(c(program, ...), collapse = " "), call. = FALSE)
  tail(lines, 1)
}

run_r <- function(...) run(file.path(R.home("bin"), "Rscript"), ...)

# Calls work(1), ..., work(count) at the same time, each in a process of its own.
in_children <- function(count, work) {
  results <- parallel::mccollect(lapply(seq_len(count), function(i) parallel::mcparallel(work(i))))
  for (result in results) {
    if (inherits(result, "try-error")) stop(attr(result, "condition"))
    if (is.null(result)) stop("A child process died.", call. = FALSE)
  }
  unname(results)
}

in_child <- function(work) in_children(1, function(i) work)[[1]]

# system.time() counts whole milliseconds, and some predictions take only a few.
seconds <- function(work) {
  gc()
  start <- Sys.time()
  force(work)
  as.numeric(Sys.time() - start, units = "secs")
}

geometric_means <- function(table) exp(colMeans(log(table), na.rm = TRUE))

# The mean NDCG at 10 of the queries that have a relevant row.
ndcg <- function(p, y, qid) {
  dcg <- function(grades) sum(head((2^grades - 1) / log2(seq_along(grades) + 1), 10))
  of_query <- function(rows) dcg(y[rows][order(-p[rows])]) / dcg(sort(y[rows], decreasing = TRUE))
  mean(vapply(split(seq_along(y), qid), of_query, 0), na.rm = TRUE)
}

# One less NDCG for queries, log loss for classes, and root mean squared error otherwise.
loss <- function(p, y, qid = NULL) {
  if (!is.null(qid)) return(1 - ndcg(p, y, qid))
  if (is.matrix(p) && !is.matrix(y)) return(-mean(log(p[cbind(seq_along(y), y + 1)])))
  if (all(y %in% 0:1)) -mean(log(ifelse(y == 1, p, 1 - p))) else sqrt(mean((p - y)^2))
}

memory_mb <- function(field) {
  as.numeric(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE))) / 1024
}
