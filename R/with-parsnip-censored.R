# parsnip's mode "censored regression". parsnip hands over a formula and its data, since that is the only way in which
# it passes a Surv on whole.

# tune asks a fit for its predictions with fewer `trees`. Their curves need a baseline of their own, so the model keeps
# what it takes to be fitted again. The `seed` is for the rows that are held out.
fit_censored <- function(formula, data, weights, arguments, seed = draw_seed()) {
  force(seed)
  model <- withr::with_seed(seed, fit_for_framework(formula, data, weights, arguments))
  structure(model, refit = list(formula = formula, data = data, weights = weights, arguments = arguments, seed = seed))
}

with_fewer_trees <- function(model, trees) {
  if (is.null(submodel_range(model, trees, "trees"))) return(model)
  given <- attr(model, "refit")
  given$arguments$nrounds <- trees
  rlang::exec(fit_censored, !!!given)
}

count_features <- function(formula, data) {
  length(without_specials(formula_variables(formula, data), TRUE, environment(formula))$features)
}

# `prediction` registers one type.
register_censored_types <- function(prediction) {
  prediction("linear_pred", type = "raw")
  # parsnip can call only exported functions, so these two have it list the arguments, and do the work afterwards.
  afterwards <- function(work) function(arguments, object) rlang::exec(work, !!!arguments)
  prediction("survival", afterwards(parsnip_curves), times = quote(eval_time), fun = "list")
  prediction("time", afterwards(typical_times), fun = "list")
}

parsnip_curves <- function(object, newdata, times) {
  curves <- predict(object, newdata, type = "survival", times = times)
  all <- tibble::tibble(.eval_time = rep(times, nrow(curves)), .pred_survival = as.vector(t(curves)))
  tibble::tibble(.pred = vctrs::vec_chop(all, sizes = rep(length(times), nrow(curves))))
}

# Cox's curves may never fall to a half. So its time is the area under the curve up to the last event in training, as
# for parsnip's other engines.
typical_times <- function(object, newdata) {
  if (!is_cox(object$state$params$objective)) return(predict(object, newdata))
  baselines <- check_curves(object$state)
  risks <- cox_risks(object, newdata, NULL)
  times <- sort(unique(c(0, pmax(unlist(lapply(baselines, `[[`, "time")), 0))))
  hazards <- baselines_at(baselines, times)
  add_step <- function(area, k) area + (times[[k + 1]] - times[[k]]) * exp(-risks$risk * hazards[risks$stratum, k])
  Reduce(add_step, seq_len(length(times) - 1), numeric(nrow(risks)))
}

# nolint start: object_name_linter, object_length_linter. parsnip names the generic and the classes.

# In parsnip a linear predictor rises with the time to the event, unless it is asked not to. Cox's margins fall with it.
#' @rawNamespace S3method(parsnip::predict_linear_pred,"_histboost")
predict_linear_pred._histboost <- function(object, new_data, ..., increasing = TRUE) {
  margins <- NextMethod()
  if (check_flag(increasing, "increasing") == is_cox(object$fit$state$params$objective)) -margins else margins
}

#' @rawNamespace S3method(parsnip::predict_linear_pred,"_autoboost")
predict_linear_pred._autoboost <- predict_linear_pred._histboost

# nolint end
