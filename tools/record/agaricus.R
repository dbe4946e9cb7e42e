# Writes data/agaricus.*.rda: the UCI mushroom data in the encoding and split that XGBoost's tutorials use.
# Start it in the repository's root, with an R that has xgboost.
for (name in c("agaricus.train", "agaricus.test")) {
  utils::data(list = name, package = "xgboost")
  save(list = name, file = file.path("data", paste0(name, ".rda")), compress = "xz", version = 2)
}
