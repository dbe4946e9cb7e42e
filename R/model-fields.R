# The fields of a model's state, and which of them survive slicing, further training and saving to a file. A name with
# a $ is part of a field. Any other plain data that a state has survives all three. docs/formats.md has the details.
model_fields <- utils::read.table(header = TRUE, text = '
  field                  slicing  training  saving  holds
  format                 TRUE     TRUE      FALSE   "the version of the state; a file has its own"
  params                 TRUE     TRUE      TRUE    "every parameter, resolved"
  chosen                 TRUE     TRUE      TRUE    "the parameters that were set to their defaults"
  schema                 TRUE     TRUE      TRUE    "what the features are"
  start                  TRUE     TRUE      TRUE    "the starting margins"
  intercept              TRUE     TRUE      TRUE    "what is added to every base margin"
  rounds                 TRUE     TRUE      TRUE    "the number of rounds"
  averaged_rounds        TRUE     TRUE      TRUE    "how many of those are a random forest"
  forest                 TRUE     TRUE      TRUE    "the trees"
  coefficients           TRUE     TRUE      TRUE    "the linear terms"
  centres                TRUE     TRUE      TRUE    "what the linear term of a trend is measured from"
  trend_share            TRUE     TRUE      TRUE    "the importance of a trend"
  position_bias          TRUE     TRUE      TRUE    "what unbiased ranking has learnt"
  sorts_quantiles        TRUE     TRUE      TRUE    "whether a model from XGBoost sorts its quantiles"
  missing                TRUE     TRUE      TRUE    "the number that stood for a missing value"
  needs_offset           TRUE     TRUE      TRUE    "whether training had a base margin"
  from_sparse            TRUE     TRUE      TRUE    "whether training had sparse data"
  response               TRUE     TRUE      TRUE    "the kind of response, and its labels"
  formula                TRUE     TRUE      TRUE    "the terms of a formula, as text"
  formula_env            TRUE     TRUE      FALSE   "the functions and objects that those need"
  masked_functions       TRUE     TRUE      TRUE    "the common functions that those cannot call"
  attributes             TRUE     TRUE      TRUE    "named pieces of text"
  attributes$best_score  FALSE    FALSE     TRUE    "the score at which training stopped early"
  best_round             FALSE    FALSE     TRUE    "the round of that score"
  blend                  FALSE    FALSE     TRUE    "the members of a blend"
  tables                 FALSE    FALSE     TRUE    "the terms of an additive model"
  held_out               FALSE    FALSE     TRUE    "the held-out score"
  held_out$margins       FALSE    FALSE     FALSE   "the held-out margins of each training row"
  held_out$omitted       FALSE    FALSE     FALSE   "the training rows that were left out"
  tuning                 FALSE    FALSE     FALSE   "the settings that were tried, and their scores"
  spread                 FALSE    FALSE     TRUE    "what prediction intervals need"
  survival               FALSE    FALSE     TRUE    "what survival curves need"
  compiled               FALSE    FALSE     FALSE   "the trees as the core last compiled them"
  compiled_spread        FALSE    FALSE     FALSE   "the same for the model in spread"
')

# A list of those of a state's fields that survive an `event`: "slicing", "training" or "saving".
surviving_fields <- function(state, event) {
  fields <- as.list(state, sorted = TRUE)
  for (path in strsplit(model_fields$field[!model_fields[[event]]], "$", fixed = TRUE)) {
    if (length(path) == 1 || is.list(fields[[path[[1]]]])) fields[[path]] <- NULL
  }
  fields
}
