# Ways for three ranks to go wrong. Each has the `words` that every rank's error must hold, and its `code`.

small_share <- function(x = mtcars[-1], label = mtcars$mpg, ...) xgb.DMatrix(x, label = label, ...)

small_run <- function(..., data = small_share(), nrounds = 3, callbacks = list()) {
  xgb.train(list(...), data, nrounds, callbacks = callbacks)
}

small_columns <- function(columns = 2 + mpi_rank(), ...) small_share(mtcars[columns], ..., data_split_mode = "col")

# `value` on one rank, and `otherwise` on the others.
on_rank <- function(rank, value, otherwise = NULL) if (mpi_rank() == rank) value else otherwise

in_round <- function(round, act) {
  xgb.Callback(f_after_iter = function(env, model, data, evals, iteration, scores) if (iteration == round) act(model))
}

rank_fault <- function(words, code) list(words = words, code = substitute(code))

rank_faults <- list(
  rank_fault("Rank 1 failed: No \\{such\\} file", {
    on_rank(1, stop("No {such} file"))
    small_run()
  }),
  rank_fault("Rank 2 failed: Too late", {
    small_run()
    on_rank(2, stop("Too late"))
  }),
  rank_fault("Rank 0 failed: Midway", small_run(callbacks = in_round(2, function(model) on_rank(0, stop("Midway"))))),
  rank_fault("Ranks 0 and 2 failed: Even\nRank 1 failed: Odd", stop(on_rank(1, "Odd", "Even"))),
  rank_fault("Rank 1 failed: It was interrupted", on_rank(1, rlang::interrupt(), small_run())),
  rank_fault("Rank 2 failed: The labels .* row 1 has 2", {
    small_run(objective = "binary:logistic", data = small_share(label = mtcars$am + on_rank(2, 1, 0)))
  }),
  rank_fault("Rank 0: starting to train.\nRanks 1 and 2: leaving with_mpi", on_rank(0, small_run())),
  rank_fault("Rank 1: starting to bin a matrix", on_rank(1, xgb.QuantileDMatrix(mtcars), small_run())),
  rank_fault("Ranks 0 and 2: hearing the callbacks.\nRank 1: starting to train", {
    try(small_run(callbacks = in_round(1, function(model) on_rank(1, stop("Hidden")))), silent = TRUE)
    try(small_run(), silent = TRUE)
  }),
  rank_fault("Rank 2 and rank 0 disagree on `max_depth`.* 4 on rank 2", small_run(max_depth = on_rank(2, 4, 3))),
  rank_fault("Rank 1 and rank 0 disagree on `seed`", small_run(seed = mpi_rank())),
  rank_fault("Rank 1 and rank 0 disagree on `nrounds`", small_run(nrounds = on_rank(1, 4, 3))),
  rank_fault("Rank 1 and rank 0 disagree on `max_bin`", xgb.QuantileDMatrix(mtcars, max_bin = on_rank(1, 16))),
  rank_fault("Rank 1 and rank 0 disagree on `eta`, after the callbacks", {
    small_run(callbacks = in_round(1, function(model) on_rank(1, `xgb.model.parameters<-`(model, list(eta = 1)))))
  }),
  rank_fault("Rank 2 and rank 0 disagree on `xgb_model`", {
    earlier <- small_run()
    xgb.train(list(), small_share(), 1, xgb_model = on_rank(2, earlier[1:2], earlier))
  }),
  rank_fault("on rank 1 do not match.* lacks the column `wt`", xgb.QuantileDMatrix(mtcars[-on_rank(1, 6, 12)])),
  rank_fault("on rank 2 do not match.*`cyl` .* is a factor", {
    small_run(data = small_share(transform(mtcars, cyl = on_rank(2, factor(cyl), cyl))))
  }),
  rank_fault("Rank 1 and rank 0 disagree on `weight`", small_run(data = small_share(weight = on_rank(1, mtcars$wt)))),
  rank_fault("has no rows on any rank", xgb.QuantileDMatrix(mtcars[0, ])),
  rank_fault("Every `weight` of `data` is zero", small_run(data = small_share(weight = double(32)))),
  rank_fault("other columns or cuts on rank 1", small_run(data = binned_alone)),
  rank_fault("those of 1 are on ranks 0, 1, and 2", small_run(data = small_share(qid = rep(1:2, each = 16)))),
  rank_fault("rank:ndcg\" needs the `group`", small_run(objective = "rank:ndcg")),
  rank_fault("survival:cox\"` cannot be used with the rows split", small_run(objective = "survival:cox")),
  rank_fault("gblinear\"` cannot be used", small_run(booster = "gblinear")),
  rank_fault("exact\"` cannot be used", small_run(tree_method = "exact")),
  rank_fault("refresh\"` cannot be used", small_run(updater = "grow_quantile_histmaker,refresh")),
  rank_fault("`custom_metric` cannot be used", small_run(eval_metric = function(margins, data) NULL)),
  rank_fault("`xgb.cv\\(\\)` cannot be used", xgb.cv(list(), small_share(), 1, nfold = 2)),
  rank_fault("`eval_set` cannot be used", histboost(mtcars[-1], mtcars$mpg, eval_set = 0.2)),
  rank_fault("Rank 1 and rank 0 disagree on `levels` of `y`", histboost(mtcars, factor(mtcars$am + mpi_rank()))),
  rank_fault("disagree on `data_split_mode`", small_run(data = on_rank(1, small_columns(), small_share()))),
  rank_fault("`cyl` is on ranks 0 and 2", small_run(data = small_columns(on_rank(1, 3, 2)))),
  rank_fault("Rank 2 and rank 0 disagree on `label`", small_run(data = small_columns(label = on_rank(2, 1:32, 32:1)))),
  rank_fault("approx\"` cannot be used with the columns", small_run(tree_method = "approx", data = small_columns())),
  rank_fault("Rank 1 has other gradients", {
    small_run(objective = function(margins, data) list(grad = 1:32 + mpi_rank(), hess = 1:32), data = small_columns())
  }),
  rank_fault("must have been trained on the same `data`", {
    xgb.train(list(max_bin = 2), small_columns(), 1, xgb_model = small_run(data = small_columns()))
  })
)

# Each fault's message, and then a model to show that the ranks are still in step.
run_rank_faults <- function() {
  binned_alone <- xgb.QuantileDMatrix(mtcars[-1] + launched_rank(), label = mtcars$mpg)
  suffer <- function(fault) {
    code <- function() eval(fault$code, list(binned_alone = binned_alone))
    tryCatch(paste("No error, but", class(with_mpi(code()))[[1]]), histboost_error = conditionMessage)
  }
  list(messages = vapply(rank_faults, suffer, ""), after = with_mpi(small_run(seed = 1))$state$forest)
}

# A job that goes on from its checkpoint if there is one, and whose rank 1 may be killed in some round.
run_resumable <- function(path, killed_in = 0) {
  table <- shared_table()
  with_mpi({
    data <- do.call(xgb.QuantileDMatrix, own_rows(table$x, list(label = table$y)))
    earlier <- if (file.exists(path)) xgb.load(path)
    done <- if (is.null(earlier)) 0 else xgb.get.num.boosted.rounds(earlier)
    kill <- in_round(killed_in, function(model) on_rank(1, tools::pskill(Sys.getpid(), tools::SIGKILL)))
    model <- xgb.train(
      sampled, data, 8 - done, xgb_model = earlier, save_period = 2, save_name = path, callbacks = kill
    )
    list(done = done, forest = model$state$forest)
  })
}
