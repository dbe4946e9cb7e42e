# The entries that tell parsnip of the engine in parsnip.R.

register_parsnip <- function() {
  for (mode in c("regression", "classification")) register_parsnip_mode(mode)
  main <- function(name, original, fun = name, ...) {
    func <- list(pkg = "dials", fun = fun, ...)
    parsnip::set_model_arg("boost_tree", "histboost", name, original, func, has_submodel = name == "trees")
  }
  main("tree_depth", "max_depth")
  main("trees", "nrounds")
  main("learn_rate", "learning_rate", range = c(-3, -0.5))
  main("mtry", "mtry")
  main("min_n", "min_child_weight")
  main("loss_reduction", "min_split_loss")
  main("sample_size", "subsample", "sample_prop", range = c(0.5, 1))
  main("stop_iter", "early_stopping_rounds")

  # tunable() finds ranges in the same table. set_engine() would drop an argument that is listed there as an original,
  # so these are listed under a name that no argument has.
  engine <- function(name, fun) main(name, paste(name, "(engine)"), fun)
  for (name in c("reg_lambda", "lambda")) engine(name, "penalty_L2")
  for (name in c("reg_alpha", "alpha")) engine(name, "penalty_L1")
  engine("scale_pos_weight", "scale_pos_weight")
  engine("max_leaves", "num_leaves")
}

register_parsnip_mode <- function(mode) {
  parsnip::set_model_engine("boost_tree", mode, "histboost")
  parsnip::set_dependency("boost_tree", "histboost", "histboost", mode)
  parsnip::set_fit("boost_tree", mode, "histboost", list(
    interface = "data.frame", protect = c("x", "y", "weights"), func = c(pkg = "histboost", fun = "histboost_parsnip"),
    defaults = list()
  ))
  parsnip::set_encoding("boost_tree", mode, "histboost", list(
    predictor_indicators = "none", compute_intercept = FALSE, remove_intercept = FALSE, allow_sparse_x = TRUE
  ))
  prediction <- function(name, post = NULL, ...) {
    args <- list(object = quote(object$fit), newdata = quote(new_data), ...)
    value <- list(pre = NULL, post = post, func = c(fun = "predict"), args = args)
    parsnip::set_pred("boost_tree", mode, "histboost", name, value)
  }
  prediction("raw")
  if (mode == "regression") return(prediction("numeric"))
  prediction("class", type = "class")
  prediction("prob", post = parsnip_chances)
}

parsnip_chances <- function(chances, object) as.data.frame(class_chances(chances, object$fit, object$lvl))
