# Loads the package's R code and returns its namespace. Documenting and linting need no compiled code.
load_source <- function(path = ".") {
  copy <- tempfile()
  dir.create(copy)
  file.copy(file.path(path, c("DESCRIPTION", "R")), copy, recursive = TRUE)
  directives <- readLines(file.path(path, "NAMESPACE"))
  # Exports go too, since NAMESPACE may still name a function that has been removed.
  writeLines(grep("^import", directives, value = TRUE), file.path(copy, "NAMESPACE"))
  pkgload::load_all(copy, compile = FALSE, quiet = TRUE)$env
}
