destination: site
template:
  bootstrap: 5

reference:
- title: Fit a model
  contents: [autoboost, histboost, histboost_cv, histboost_tune, update.histboost_booster]
- title: Predict
  contents: [predict.histboost, predict.histboost_booster, simulate.histboost_booster, histboost_sql]
- title: Look at a model
  contents:
  - print.autoboost
  - additive_models
  - print.histboost
  - print.histboost_tuned
  - print.histboost_booster
  - plot.histboost_booster
  - coef.histboost_booster
  - xgb.importance
  - xgb.dump
  - xgb.model.dt.tree
  - starts_with("xgb.plot")
- title: Save and change a model
  contents: [xgb.save, xgb.attr, xgb.config, xgb.slice.Booster, getinfo.histboost_booster, xgb.create.features]
- title: XGBoost's training functions
  contents:
  - xgb.train
  - xgb.cv
  - xgb.params
  - xgb.Callback
  - starts_with("xgb.cb")
  - histboost_unfinished
  - xgboost-options
- title: Data
  contents:
  - xgb.DMatrix
  - xgb.DMatrix.save
  - xgb.slice.DMatrix
  - getinfo
  - xgb.get.DMatrix.data
  - xgb.DataIter
  - xgb.ExtMemDMatrix
  - batches_from_files
  - agaricus.train
- title: Threads, GPUs and clusters
  contents: [histboost_info, xgb.set.config, to_gpu, with_mpi]
- title: With other packages
  contents: [histboost_parsnip, histboost_caret, histboost_mlr3, histboost_tidiers, histboost_explainers]

articles:
- title: Modelling
  navbar: ~
  contents: [histboost, autoboost, counts-and-survival, pricing, explaining, deployment]
- title: Large tables
  contents: [large-data, gpu, mpi]
- title: With other packages
  contents: [xgboost, tidymodels]
