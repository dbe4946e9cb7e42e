# Errors and warnings. Messages are cli templates, so a user's text must come in through `{}`, never by pasting.

fail <- function(..., parent = NULL, env = parent.frame()) {
  cli::cli_abort(abridging(...), class = "histboost_error", parent = parent, call = entry_point(), .envir = env)
}

caution <- function(..., class = NULL, env = parent.frame()) {
  if (global_config$verbosity > 0) cli::cli_warn(abridging(...), class = c(class, "histboost_warning"), .envir = env)
}

# The same for a message that is no template.
caution_as_it_is <- function(message) {
  if (global_config$verbosity > 0) rlang::warn(message, class = "histboost_warning")
}

# The templates with all that they quote passed through abridge(), since a user's values may be whole documents.
abridging <- function(...) {
  templates <- c(...)
  templates[] <- gsub("\\{\\.(val|var|code|arg|field) \\{([^{}]+)\\}\\}", "{.\\1 {abridge(\\2)}}", templates)
  templates
}

# Values for cli to list: each is cut short, and the longer they are, the fewer are shown.
abridge <- function(values) {
  # Values that already have a style are the package's own choices, which are listed in full.
  if (!is.null(attr(values, "cli_style"))) return(values)
  # cli shows only the two ends of a long vector, but would first style all of it, which is slow.
  if (length(values) > 40) values <- values[-(21:(length(values) - 20))]
  if (!is_text(values)) return(values)
  values <- elide(as.character(values), 100)
  size <- max(nchar(values, "bytes"), 1, na.rm = TRUE)
  cli::cli_vec(values, list("vec-trunc" = min(max(600 %/% size, 5), 20)))
}

# As shorten(), for text that may not be valid in its encoding.
elide <- function(texts, most) {
  long <- which(nchar(texts, "bytes") > most)
  replace(texts, long, shorten(iconv(enc2utf8(texts[long]), "UTF-8", "UTF-8", sub = "byte"), most))
}

# The frame of the histboost function that the user called, for an error to name.
entry_point <- function() {
  frames <- seq_len(sys.nframe())
  is_ours <- vapply(frames, function(i) identical(topenv(environment(sys.function(i))), topenv()), NA)
  frame <- max(frames[is_ours])
  # Follows callers, not the stack, since an argument is evaluated inside the function that it was given to.
  entry <- frame
  while (frame > 0) {
    if (is_ours[[frame]]) entry <- frame
    # A condition's handler has no caller, so a function of ours goes with the frame that made it, if that is running.
    made_it <- function(i) identical(sys.frame(i), environment(sys.function(frame)))
    maker <- if (is_ours[[frame]]) Find(made_it, seq_len(frame - 1))
    frame <- maker %||% min(sys.parents()[[frame]], frame - 1)
  }
  sys.frame(entry)
}

# Evaluates a call into the core, and raises its faults like any other.
from_core <- function(call) {
  damaged <- function(fault) {
    fail("The model or matrix is damaged: a field is absent or of the wrong kind.", parent = fault)
  }
  withCallingHandlers(
    call,
    `histboost::Error` = function(fault) fail("{elide(conditionMessage(fault), 800)}"),
    `std::bad_alloc` = function(fault) fail_for_memory(),
    `Rcpp::index_out_of_bounds` = damaged,
    `Rcpp::not_compatible` = damaged
  )
}

# Without cli, which needs more memory than may be left, and on which R's regular expressions then crash.
fail_for_memory <- function() stop(errorCondition("There is not enough memory.", class = "histboost_error"))

# Evaluates `work`, and `undo` too if that ends in an error or an interrupt.
undo_on_error <- function(work, undo) {
  on.exit(undo)
  force(work)
  on.exit()
  work
}

# Returns the `value` of `code` and its `warnings`. Compiled code may not survive being left in the middle of one.
hold_warnings <- function(code) {
  warnings <- list()
  value <- withCallingHandlers(code, warning = function(raised) {
    warnings[[length(warnings) + 1]] <<- raised
    invokeRestart("muffleWarning")
  })
  list(value = value, warnings = warnings)
}

# Returns a function that moves a new progress bar, or NULL if nobody is watching. The bar ends with `env`.
new_progress_bar <- function(title, total, env = parent.frame()) {
  if (!rlang::is_interactive()) return(NULL)
  bar <- cli::cli_progress_bar(title, total = total, auto_terminate = FALSE, .envir = env)
  function(...) cli::cli_progress_update(..., id = bar, .envir = env)
}

# A short description of a value, for "must be ..., not ...".
describe <- function(x) {
  if (is.null(x)) return("NULL")
  if (!is.atomic(x) || is.object(x)) return(paste0("an object of class <", class(x)[[1]], ">"))
  if (is.matrix(x)) return(paste(if (is.integer(x)) "an" else "a", typeof(x), "matrix"))
  if (length(x) != 1) return(paste(length(x), mode(x), "values"))
  elide(deparse(unname(x), control = NULL)[[1]], 100)
}
