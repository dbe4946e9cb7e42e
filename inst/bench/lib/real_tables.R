# Real tables from the packages modeldata, mlbench and survival, as tasks: each a list of `x` and of the arguments that
# go with it in xgb.DMatrix(). A ranking task has the `qid` of each row.

# Needs only the package's folder, so another R's library will do.
real_table <- function(package, name, library = NULL, file = name) {
  found <- new.env()
  utils::data(list = file, package = package, lib.loc = c(library, .libPaths()), envir = found)
  table <- as.data.frame(found[[name]])
  table[] <- lapply(table, function(column) if (is.numeric(column)) column else factor(as.character(column)))
  table
}

real_tasks <- function(library) {
  modeldata <- function(name) real_table("modeldata", name, library)
  mlbench <- function(name) real_table("mlbench", name, library)
  survival <- function(name) real_table("survival", name, library, "cancer")
  task <- function(table, response, label = table[[response[[1]]]], ...) {
    if (is.factor(label)) label <- as.integer(label) - 1
    list(x = table[setdiff(names(table), response)], label = label, ...)
  }
  censored <- function(table, time, event, ...) {
    times <- table[[time]] / 365
    upper <- ifelse(table[[event]] == 1, times, Inf)
    task(table, c(time, event, ...), ifelse(is.finite(upper), times, -times),
         label_lower_bound = times, label_upper_bound = upper)
  }
  # Homes are ranked by price among their neighbours.
  ranked <- function(table, price, place) {
    table <- table[order(table[[place]]), ]
    grade <- stats::ave(table[[price]], table[[place]], FUN = function(x) floor(4 * rank(x) / (length(x) + 1)))
    task(table, c(price, place), grade, qid = as.integer(table[[place]]))
  }

  ames <- modeldata("ames")
  meats <- modeldata("meats")
  boston <- mlbench("BostonHousing")
  colon <- survival("colon")
  list(
    amounts = list(
      ames = task(ames, "Sale_Price", ames$Sale_Price / 1e5),
      concrete = with(list(table = modeldata("concrete")), task(table, "compressive_strength", table[[9]] / 30)),
      boston = task(boston, "medv", boston$medv / 20)
    ),
    counts = list(
      calls = task(modeldata("mlc_churn"), "number_customer_service_calls"),
      nodes = task(survival("rotterdam")[-1], "nodes")
    ),
    flags = list(
      credit = task(modeldata("credit_data"), "Status"), churn = task(modeldata("mlc_churn"), "churn"),
      pima = task(mlbench("PimaIndiansDiabetes2"), "diabetes")
    ),
    classes = list(vehicle = task(mlbench("Vehicle"), "Class"), jobs = task(modeldata("hpc_data"), "class")),
    targets = list(meats = task(meats, c("water", "fat", "protein"), as.matrix(meats[c("water", "fat", "protein")]))),
    times = list(
      rotterdam = censored(survival("rotterdam"), "dtime", "death", "pid", "rtime", "recur"),
      colon = censored(colon[colon$etype == 2, ], "time", "status", "id", "study", "etype")
    ),
    queries = list(
      ames = ranked(ames, "Sale_Price", "Neighborhood"), sacramento = ranked(modeldata("Sacramento"), "price", "zip")
    )
  )
}
