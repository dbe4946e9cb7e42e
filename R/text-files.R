# From a file to a data frame, whole and as it was meant, or else an error that names the file.

read_frame <- function(path, read, ...) {
  check_file(path)
  naming_file(path, {
    result <- hold_warnings(read(path, ...))
    for (raised in Filter(Negate(is_about_last_fread), result$warnings)) {
      if (is_from_fread(raised)) fail("{conditionMessage(raised)}") else warning(raised)
    }
    if (!is.data.frame(result$value)) fail("{.arg read} must return a data frame, not {describe(result$value)}.")
    list2DF(lapply(result$value, empty_to_missing), nrow(result$value))
  })
}

# fread() only warns when it drops rows or shifts columns.
is_from_fread <- function(condition) "fread" %in% all.names(conditionCall(condition)[[1]])

# It also warns if its last call ended in an error or an interrupt, which says nothing of this file.
is_about_last_fread <- function(condition) {
  text <- "Previous fread() session was not cleaned up properly. Cleaned up ok at the beginning of this fread() call.\n"
  startsWith(conditionMessage(condition), trimws(gettext(text, domain = "data.table")))
}

empty_to_missing <- function(column) {
  if (is.character(column)) column[!nzchar(column)] <- NA
  if (is.factor(column) && "" %in% levels(column)) levels(column)[levels(column) == ""] <- NA
  column
}

# `...` is for fread().
read_delimited <- function(path, ..., delimiter = NULL) {
  # Even as `file`, fread() would take such a path for the data itself.
  if (grepl("[\r\n]", path)) fail("Its name has a line break in it.", i = "Rename it.")
  layout <- find_layout(path, delimiter)
  frame <- data.table::fread(
    file = path, sep = layout$delimiter, dec = layout$decimal, skip = layout$skip, blank.lines.skip = layout$width > 1,
    na.strings = c("", "NA"), integer64 = "double", encoding = "UTF-8", data.table = FALSE, showProgress = FALSE, ...
  )
  check_utf8(names(frame))
  for (j in which(vapply(frame, is.character, NA))) check_truly_text(frame[[j]], names(frame)[[j]])
  drop_trailing_blank(frame)
}

# A delimiter at the end of every line makes an empty column, for which fread() makes up a name.
drop_trailing_blank <- function(frame) {
  last <- length(frame)
  is_made_up <- names(frame) == paste0("V", seq_len(last))
  if (is_made_up[[last]] && !all(is_made_up) && all(is.na(frame[[last]]))) frame[[last]] <- NULL
  frame
}

check_utf8 <- function(text) {
  if (!all(validUTF8(text))) fail("It is not text in UTF-8.", i = "Save it as {.val CSV UTF-8}.")
  text
}
