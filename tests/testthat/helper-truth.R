# Tables that are simulated from a known truth, for each objective, and what autoboost() must get right on them.

# Each family turns a `signal` with a standard deviation near 1 into a response, given the case and the rows' offsets.
# It may say what the `mean` of that response is, and what its `survival` curve is.
truth_families <- local({
  additive <- function(objective, ..., noise = stats::rnorm) {
    list(params = list(objective = objective, ...), takes_offset = TRUE, draw = function(signal, offset, case) {
      mean <- case$scale * (signal + offset)
      list(y = mean + case$scale * case$noise * noise(length(signal)), offset = case$scale * offset,
           mean = if (objective == "reg:squarederror") mean)
    })
  }
  of_log_mean <- function(objective, level, draw) {
    list(params = list(objective = objective), takes_offset = TRUE, draw = function(signal, offset, case) {
      mean <- case[[level]] * exp(0.6 * signal + offset)
      list(y = draw(mean, case), offset = offset, mean = mean)
    })
  }
  with_offset <- function(objective, draw) list(params = list(objective = objective), takes_offset = TRUE, draw = draw)
  timed <- function(params, noise, beyond) {
    list(params = params, draw = function(signal, offset, case) {
      spread <- if (params$objective == "survival:cox") 1 else case$noise
      life <- exp(signal + spread * noise(length(signal)))
      end <- exp(stats::rnorm(length(signal), 0.5 + 0.5 * signal * case$has_dependent_ends))
      list(y = survival::Surv(case$scale * pmin(life, end), life <= end),
           survival = function(times) beyond(outer(-signal, log(times / case$scale), "+") / spread))
    })
  }
  aft <- function(name, ...) timed(list(objective = "survival:aft", aft_loss_distribution = name), ...)
  log_exponential <- function(n) log(stats::rexp(n))
  list(
    squared = additive("reg:squarederror"),
    absolute = additive("reg:absoluteerror", noise = function(n) stats::rt(n, 3)),
    huber = additive("reg:pseudohubererror", noise = function(n) stats::rt(n, 3)),
    quantile = additive("reg:quantileerror", quantile_alpha = 0.8),
    expectile = additive("reg:expectileerror", expectile_alpha = 0.8),
    log_error = list(params = list(objective = "reg:squaredlogerror"), draw = function(signal, offset, case) {
      list(y = max(case$scale, 1) * exp(signal + case$noise * stats::rnorm(length(signal))))
    }),
    poisson = of_log_mean("count:poisson", "rate", function(mean, case) {
      stats::rnbinom(length(mean), 10 / case$noise^2, mu = mean)
    }),
    gamma = of_log_mean("reg:gamma", "scale", function(mean, case) {
      mean * case$noise^2 * stats::rgamma(length(mean), 1 / case$noise^2)
    }),
    tweedie = of_log_mean("reg:tweedie", "scale", function(mean, case) {
      claims <- case$rate * sqrt(mean / case$scale)
      mean / claims / 2 * stats::rgamma(length(mean), 2 * stats::rpois(length(mean), claims))
    }),
    binary = list(takes_offset = TRUE, draw = function(signal, offset, case) {
      mean <- stats::plogis(signal / sqrt(case$noise) + offset + log(min(case$rate, 1)))
      list(y = stats::runif(length(signal)) < mean, offset = offset, mean = mean)
    }),
    classes = list(params = list(objective = "multi:softprob"), draw = function(signal, offset, case) {
      list(y = cut(signal + case$noise * stats::rlogis(length(signal)), c(-Inf, -0.7, 0, 0.7, Inf)))
    }),
    cox = timed(list(objective = "survival:cox"), log_exponential, function(z) exp(-exp(z))),
    aft_normal = aft("normal", stats::rnorm, function(z) stats::pnorm(-z)),
    aft_logistic = aft("logistic", stats::rlogis, function(z) stats::plogis(-z)),
    aft_extreme = aft("extreme", log_exponential, function(z) exp(-exp(z))),
    normal = with_offset("dist:normal", function(signal, offset, case) {
      mean <- case$scale * (signal + offset)
      sd <- case$scale * case$noise * exp(signal / 3)
      list(y = stats::rnorm(length(mean), mean, sd), offset = case$scale * offset, mean = mean)
    }),
    gamma_shape = of_log_mean("dist:gamma", "scale", function(mean, case) {
      mean * case$noise^2 * stats::rgamma(length(mean), 1 / case$noise^2)
    }),
    negbin = of_log_mean("dist:negbin", "rate", function(mean, case) {
      stats::rnbinom(length(mean), 1 / case$noise^2, mu = mean)
    }),
    ordinal = with_offset("ordinal:logistic", function(signal, offset, case) {
      score <- signal / case$noise + offset
      list(y = cut(score + stats::rlogis(length(score)), c(-Inf, -2, 0, 1, Inf)), offset = offset)
    })
  )
})

draw_truth_case <- function(seed, most_rows) {
  set.seed(seed)
  pick <- function(values) values[[sample.int(length(values), 1)]]
  family <- names(truth_families)[[seed %% length(truth_families) + 1]]
  list(
    family = family, rows = round(exp(stats::runif(1, log(600), log(most_rows)))),
    useful = sample(c("number", "number", "whole", "factor"), pick(1:4)), useless = pick(c(0, 1, 3, 12)),
    interacts = pick(c(FALSE, TRUE)), noise = pick(c(0.1, 0.4, 1, 1.4)), scale = 10^pick(-3:6),
    rate = pick(c(0.2, 1, 30)), has_weights = pick(c(FALSE, FALSE, TRUE)), has_dependent_ends = pick(c(FALSE, TRUE)),
    has_offset = isTRUE(truth_families[[family]]$takes_offset) && pick(c(FALSE, TRUE)),
    layout = pick(c("plain", "plain", "groups", "copies")), effort = pick(c("quick", "quick", "normal")),
    waves = stats::runif(4, 2, 7), effects = stats::rnorm(20)
  )
}

# The table as `data`, beside what its family says of it. In groups, five rows share their useful columns and a part of
# their signal that no column shows.
draw_truth_rows <- function(case, rows) {
  size <- if (case$layout == "groups") 5 else 1
  group <- ceiling(seq_len(rows) / size)
  count <- max(group)
  column <- function(kind, n) {
    switch(kind, number = stats::runif(n), whole = sample(8, n, TRUE), factor = factor(sample(20, n, TRUE), 1:20))
  }
  useful <- lapply(case$useful, function(kind) column(kind, count)[group])
  effect <- function(x, wave) if (is.factor(x)) case$effects[x] else 1.4 * sin(wave * if (is.integer(x)) x / 8 else x)
  effects <- Map(effect, useful, case$waves[seq_along(useful)])
  signal <- Reduce(`+`, effects) / sqrt(length(effects))
  if (case$interacts && length(effects) > 1) signal <- 0.7 * signal + 0.5 * effects[[1]] * effects[[2]]
  signal <- signal - 0.4 + (size > 1) * stats::rnorm(count, 0, 0.3)[group]
  useless <- lapply(rep_len(c("number", "factor", "whole"), case$useless), column, rows)
  truth <- truth_families[[case$family]]$draw(signal, case$has_offset * stats::runif(rows, -1.5, 1.5), case)
  names <- c(sprintf("a%d", seq_along(useful)), sprintf("z%d", seq_along(useless)))
  data <- data.frame(stats::setNames(c(useful, useless), names))
  data$y <- truth$y
  data[c("o", "group", "w")] <- list(truth$offset %||% 0, group, if (case$has_weights) stats::runif(rows, 1, 5) else 1)
  c(truth, list(data = data))
}

# Returns what is wrong with autoboost() on one case, as sentences.
check_truth <- function(seed, most_rows) {
  case <- draw_truth_case(seed, most_rows)
  train <- draw_truth_rows(case, case$rows)
  new <- draw_truth_rows(case, 10000)
  data <- train$data[rep(seq_len(case$rows), if (case$layout == "copies") 3 else 1), ]
  features <- grep("^[az][0-9]", names(data), value = TRUE)
  formula <- stats::reformulate(c(features, if (case$has_offset) "offset(o)"), "y")
  given <- list(formula, data, nthreads = 1, weights = if (case$has_weights) quote(w))
  given <- c(given, truth_families[[case$family]]$params)
  folds <- if (case$layout == "groups") data$group
  model <- do.call(autoboost, c(given, list(effort = case$effort, folds = folds)))
  stopping <- list(eval_set = which(data$group %% 5 == 0), nrounds = 500, early_stopping_rounds = 10, verbosity = 0)
  plain <- suppressWarnings(do.call(histboost, c(given, stopping)))

  # Errors of sampling go with the number of independent rows.
  slack <- 1 / sqrt(case$rows / if (case$layout == "groups") 2.5 else 1)
  faults <- c(
    faults_in_scores(model, plain, new$data, case, slack),
    faults_in_credit(model, plain, new$data[1:200, ], slack),
    if (!is.null(train$mean)) faults_in_totals(model, train, new, slack),
    if (!is.null(train$survival)) faults_in_curves(list(model, plain), train, new, slack),
    if (!is.null(model$state$spread)) faults_in_intervals(model, new$data, case, slack)
  )
  about <- case[lengths(case) == 1 & names(case) != "useful"]
  sprintf("Seed %d (%s; %s): %s", seed, toString(case$useful), toString(paste(names(about), about)), faults)
}

fault_unless <- function(is_right, text, ...) {
  if (!isTRUE(all(is_right))) do.call(sprintf, c(text, lapply(list(...), function(x) toString(signif(x, 3)))))
}

faults_in_scores <- function(model, plain, new, case, slack) {
  held <- model$state$held_out
  # Likelihoods are compared at the same scale of noise.
  own <- c("aft_loss_distribution_scale", "huber_slope")
  plain$state$params[own] <- model$state$params[own]
  scores <- summary(model, new)$newdata_scores[, held$metric]
  theirs <- summary(plain, new)$newdata_scores["model", held$metric]
  ours <- scores[["model"]]
  theirs <- min(theirs, scores[["constant"]], na.rm = TRUE)
  gain <- scores[["constant"]] - min(ours, theirs)
  # A held-out row is predicted by one model of the bag, so its score may be a little the worse.
  error <- 5 * held$error + (0.01 + 2 * slack) * gain
  allowed <- (0.02 + slack) * gain + held$error / 4
  # The likelihood of an event has the log of its time in it, and that of a censored row does not.
  if (held$metric == "aft-nloglik") error <- error + slack * (2 + abs(log(case$scale)))
  is_honest <- held$score > ours - error && held$score < ours + error + 0.02 * gain
  c(
    # Cox's likelihood goes with the number of rows.
    fault_unless(is_honest || held$metric == "cox-nloglik", "it scored %s, but new rows %s", held$score, ours),
    fault_unless(ours - theirs < allowed, "its loss is %s, a plain fit's %s", ours, theirs)
  )
}

# Where the signal is weak, any trees fit some noise, so the plain fit's share is allowed too.
faults_in_credit <- function(model, plain, new, slack) {
  useless_share <- function(model) {
    credit <- abs(predict.histboost_booster(model, new, predcontrib = TRUE, strict_shape = TRUE))
    credit <- colMeans(credit, dims = 2)[-dim(credit)[[3]]]
    max(credit[startsWith(names(credit), "z")], 0) / sum(credit)
  }
  share <- useless_share(model)
  allowed <- max(0.03 + 2 * slack, useless_share(plain), na.rm = TRUE) + slack
  fault_unless(share < allowed, "a useless column has %s of the credit", share)
}

# The predictions for new rows should be as far from the truth as the training labels happen to be.
faults_in_totals <- function(model, train, new, slack) {
  luck <- stats::weighted.mean(train$data$y - train$mean, train$data$w)
  excess <- mean(predict(model, new$data) - new$mean) - luck
  size <- if (link_of(model$state$params$objective) == "identity") stats::sd(new$mean) else mean(new$mean)
  fault_unless(abs(excess) < (0.015 + 1.2 * slack) * size, "its mean is off by %s of the truth", excess / size)
}

faults_in_curves <- function(models, train, new, slack) {
  times <- stats::quantile(train$data$y[, "time"], c(0.2, 0.5, 0.8), names = FALSE)
  unlist(lapply(models, function(model) {
    errors <- predict(model, new$data, type = "survival", times = times) - new$survival(times)
    allowed <- slack * if (inherits(model, "autoboost")) 1 else 2
    is_right <- c(abs(colMeans(errors)) < 0.02 + 2 * allowed, mean(abs(errors)) < 0.05 + 4 * allowed)
    text <- paste(class(model)[[1]], "has curves that are off by %s, and their mean by %s")
    fault_unless(is_right, text, mean(abs(errors)), colMeans(errors))
  }))
}

# A band for whole numbers, or one that is nearly all zeros, cannot help covering more than it must.
faults_in_intervals <- function(model, new, case, slack) {
  band <- predict(model, new, interval = "prediction", level = 0.8)
  third <- ceiling(3 * rank(band[, "fit"], ties.method = "first") / nrow(band))
  covered <- tapply(new$y >= band[, "lwr"] & new$y <= band[, "upr"], third, mean)
  may_exceed <- all(new$y == round(new$y)) || mean(new$y == 0) > 0.5
  # They rest on the errors of single models, which are well above the bag's where there is little noise.
  most <- if (may_exceed) 1 else 0.84 + 2.5 * slack + 0.08 * (case$noise < 0.4)
  fault_unless(covered > 0.76 - 2.5 * slack & covered <= most, "its 80%% intervals cover %s", covered)
}
