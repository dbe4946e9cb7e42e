# Finds the days of the year on which the response is unusual, such as holidays, for autoboost()'s trees.
#
# Trees are slow to find "the fourth Thursday of November" among the parts of the calendar. It takes four splits, of
# which the first gain nothing, and on the way they learn the weather of single days. So each such day is looked for
# directly. A *rule* names one day in every year:
#   - a fixed day, such as the fourth of July;
#   - a weekday within seven fixed days, such as the Thursday from 22 to 28 November; or
#   - a day at some distance from Easter.
# The rules that pass a test make one derived feature. It is their mean effect on their days, and 0 on all others.

# For each of the `folds` of some `data`, its features for the `columns` of dates or times.
holiday_features <- function(data, folds, columns, params, recipe) {
  dataset <- data$state
  calendars <- if (recipe$features > 0) drop_nulls(lapply(columns, holiday_calendar, dataset, recipe$standing))
  if (length(calendars) == 0) return(vector("list", length(folds)))
  # These scouts learn the level, the week and the other columns, and leave single days of the year alone.
  weekly <- Filter(function(feature) !feature$kind %in% c("day_of_month", "day_of_year"), recipe$standing)
  scouts <- fit_rounds(data, lapply(folds, c, list(derived = weekly)), params, recipe$scout_rounds)
  Map(function(fold, scout) {
    left <- derivatives_left(scout, data[fold$train, ], recipe$outputs)
    features_for <- function(calendar) {
      lapply(seq_len(ncol(left$grad)), function(k) {
        found <- find_holidays(calendar, calendar$places[fold$train], left$grad[, k], left$hess[, k])
        holiday_feature(calendar, found, k)
      })
    }
    drop_nulls(do.call(c, lapply(calendars, features_for)))
  }, folds, scouts)
}

# The `grad` and `hess` that a scout leaves in some rows. Those of a median or a quantile would only say on which side
# each label is, so there they are the errors themselves.
derivatives_left <- function(scout, data, outputs) {
  margins <- margins_of(new_booster(scout), data)
  info <- data$state$info
  if (predicts(scout$params$objective, "median", "quantile")) {
    weights <- matrix(info[["weight"]] %||% 1, nrow(margins))
    return(list(grad = weights * (margins[, 1] - info$label), hess = weights))
  }
  derivatives <- of_margins(core_gradients, data$state, seq_len(nrow(margins)), scoring_params(scout))(margins)
  lapply(derivatives, function(all) all[, seq_len(outputs), drop = FALSE])
}

# For a run of days from 25 years before a column's first to 75 after its last: the `rules` that name each, and the
# column's value at which each `starts`. The rows have their `places` in that run. It is NULL unless the column has
# many of the days of two years or more.
holiday_calendar <- function(column, dataset, standing) {
  part <- Find(function(feature) feature$kind == "day_of_year" && feature$inputs == column, standing)
  if (is.null(part)) return(NULL)
  is_time <- length(part$keys) > 0
  offset_at <- function(seconds) value_from_keys(part, seconds)
  times <- c(true_times(dataset, column))
  own <- floor(if (is_time) (times + offset_at(times)) / seconds_in_day else times)
  distinct <- unique(own[!is.na(own)])
  span <- if (length(distinct) >= 100) diff(range(distinct)) else 0
  if (span < 700 || span > 10 * length(distinct)) return(NULL)
  days <- as.double(seq(min(distinct) - 25 * 365, max(distinct) + 75 * 365))
  midnights <- days * seconds_in_day
  list(
    column = column, rules = rules_of_days(days), places = own - days[[1]] + 1,
    starts = if (is_time) midnights - offset_at(midnights - offset_at(midnights)) else days
  )
}

# The rules are numbered so that the likelier comes first, since a few years cannot tell some of them apart. Seven days
# are likeliest to be the first, second, third, fourth or last seven of a month.
month_lengths <- c(31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
week_numbers <- local({
  before <- cumsum(month_lengths) - month_lengths
  order(unique(c(outer(before, c(1, 8, 15, 22), "+"), cumsum(month_lengths) - 6, 1:366)))
})

last_rule <- 480 + 7 * 366 + 6

# Days x 9: the numbers of the rules that name each day, or NA.
rules_of_days <- function(days) {
  clock <- as.POSIXlt(.Date(days))
  day_of_year <- (cumsum(month_lengths) - month_lengths)[clock$mon + 1] + clock$mday
  year <- clock$year + 1900
  march_first <- days - clock$yday + 59 + (year %% 4 == 0 & (year %% 100 != 0 | year %% 400 == 0))
  from_easter <- days - (march_first + easter_in_march(year) - 1)
  from_easter[from_easter < -52 | from_easter > 60] <- NA # from Carnival to Corpus Christi
  weeks <- matrix(week_numbers[(outer(day_of_year, 0:6, "-") - 1) %% 366 + 1], ncol = 7)
  cbind(day_of_year, 366 + 53 + from_easter, 480 + 7 * weeks + clock$wday, deparse.level = 0)
}

# Easter Sunday in the Gregorian calendar, as a day of March that may be above 31. It follows the first full moon of
# spring by the Church's tables.
easter_in_march <- function(year) {
  century <- year %/% 100
  moon <- (19 * (year %% 19) + 15 + century - century %/% 4 - (8 * century + 13) %/% 25) %% 30
  full_moon <- 21 + moon - (moon == 29 | moon == 28 & year %% 19 > 10)
  full_moon + 7 - (year + year %/% 4 - century + century %/% 4 + 2 + full_moon) %% 7
}

# The `rules` that some rows bear out, and their `effects`. A day's effect is how far its level is from those of the
# days around it. The test is on the normal scores of the days' ranks, so that no one day can pass it for its rule,
# whatever the distribution. Of the rules that pass, the one that explains most is taken, and its days are set aside.
find_holidays <- function(calendar, places, grad, hess) {
  is_used <- !is.na(places) & hess > 0
  totals <- rowsum(cbind(grad, hess)[is_used, , drop = FALSE], places[is_used])
  found <- list(rules = integer(), effects = numeric())
  if (nrow(totals) < 100) return(found)
  weights <- totals[, 2]
  levels <- -totals[, 1] / weights
  effects <- levels - stats::runmed(levels, 15, endrule = "constant")
  scores <- stats::qnorm(rank(signif(effects * sqrt(weights), 9)) / (length(effects) + 1))
  rules <- calendar$rules[sort(unique(places[is_used])), ]
  amounts <- cbind(days = 1, score = scores, weight = weights, effect = weights * effects)
  sums_by_rule <- function(days) {
    cells <- cbind(rep(days, ncol(rules)), c(rules[days, ]))
    cells <- cells[!is.na(cells[, 2]), , drop = FALSE]
    sums <- matrix(0, last_rule, ncol(amounts), dimnames = list(NULL, colnames(amounts)))
    sums[unique(cells[, 2]), ] <- rowsum(amounts[cells[, 1], , drop = FALSE], cells[, 2], reorder = FALSE)
    sums
  }
  sums <- sums_by_rule(seq_along(effects))
  while (length(found$rules) < 50) {
    passing <- which(sums[, "days"] > 1 & sums[, "score"] * sign(sums[, "effect"]) > 3.3 * sqrt(sums[, "days"]))
    if (length(passing) == 0) break
    rule <- passing[[which.max(signif(sums[passing, "effect"]^2 / sums[passing, "weight"], 9))]]
    found <- Map(c, found, list(rule, signif(sums[[rule, "effect"]] / sums[[rule, "weight"]], 6)))
    days <- (which(rules == rule) - 1) %% nrow(rules) + 1
    sums <- sums - sums_by_rule(days)
    rules[days, ] <- NA
  }
  found
}

# NULL if no rule was `found`. A day that two rules name goes with the one that was found first.
holiday_feature <- function(calendar, found, output) {
  if (length(found$rules) == 0) return(NULL)
  ranks <- matrix(match(calendar$rules, found$rules, nomatch = length(found$rules) + 1L), ncol = ncol(calendar$rules))
  values <- c(found$effects, 0)[do.call(pmin, as.data.frame(ranks))]
  values[c(1, length(values))] <- 0
  changes <- c(TRUE, diff(values) != 0)
  replace(new_derived("holiday", calendar$column, output, values[changes]), "keys", list(calendar$starts[changes]))
}
