# What the plots share.

plot_colours <- c(main = "#3B75AF", against = "#D9822B", line = "grey45")

#' @importFrom rlang .data
ggplot_of <- function(data, ...) {
  rlang::check_installed("ggplot2")
  ggplot2::ggplot(data, ...) + ggplot2::theme_minimal() + ggplot2::theme(panel.grid.minor = ggplot2::element_blank())
}

# Calls a base graphics function with the user's arguments, and with those of ours that they do not replace.
draw_with <- function(draw, ours, theirs) {
  if (!is.null(theirs[["log"]])) ours[c("xlim", "ylim")] <- NULL # ours may start at zero
  do.call(draw, c(ours[!names(ours) %in% setdiff(names(theirs), "")], theirs), quote = TRUE)
}

# Evaluates `drawing` with these graphical parameters. Setting `mfrow` resets `cex`, so that is put back after it.
with_par <- function(parameters, drawing) {
  before <- graphics::par(c(names(parameters), "cex"), no.readonly = TRUE)
  on.exit(graphics::par(before))
  graphics::par(parameters)
  drawing
}

whole_breaks <- function(range) unique(round(pretty(range)))
