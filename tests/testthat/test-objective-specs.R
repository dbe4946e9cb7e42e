test_that("each objective's declared links and joins give the core's own predictions", {
  links <- list(
    identity = identity, logit = plogis, log = exp, step = function(x) as.double(x > 0),
    gap = function(x) 1e-6 + log1p(exp(x))
  )
  set.seed(1)
  for (name in names(Filter(function(spec) spec$task != "custom", objectives))) {
    spec <- objectives[[name]]
    params <- list(objective = name, num_class = if ("num_class" %in% spec$params) 3)
    if (nzchar(spec$level_param)) params[[spec$level_param]] <- c(0.1, 0.5, 0.9)
    outputs <- if (length(drop_nulls(params)) > 1) 3 else max(1, length(spec$output_names))
    margins <- matrix(rnorm(4 * outputs), 4)
    linked <- mapply(function(link, k) links[[link]](margins[, k]), output_links(name, outputs), seq_len(outputs))
    expected <- switch(spec$joins,
      softmax = , argmax = proportions(exp(linked), 1), "running sum" = t(apply(linked, 1, cumsum)),
      "cumulative logit" = t(apply(linked, 1, function(row) diff(c(0, plogis(cummax(row[-1]) - row[[1]]), 1)))), linked
    )
    expect_equal(core_responses(resolve_params(drop_nulls(params)), margins), unname(expected), info = name)
  }
})
