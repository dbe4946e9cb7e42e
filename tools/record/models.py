"""Trains small models of every kind that this XGBoost has, and prints them and their results for models.R."""

import base64
import json
import sys

import numpy as np
import pandas as pd
import scipy.sparse
import xgboost as xgb

VERSION = tuple(int(part) for part in xgb.__version__.split(".")[:2])
ROWS, NEW_ROWS = 300, 24
NUMBERS = ["real", "count", "gappy"]

random = np.random.RandomState(1)
size = ROWS + NEW_ROWS


def with_gaps(values, share):
    return pd.Series(values).mask(random.uniform(size=size) < share)


table = pd.DataFrame({
    "real": random.normal(size=size).round(3),
    "count": random.poisson(1, size=size),
    "gappy": with_gaps(random.normal(size=size).round(1), 0.25),
    "word": with_gaps(pd.Categorical(random.choice(list("gfedcba"), size), list("gfedcba")), 0.15),
    "size": pd.Categorical(random.choice([5, 10, 200], size)),
})
signal = (table["real"] + (table["count"] == 0) + 3 * table["gappy"].isna() + 2 * table["word"].isin(["b", "f"]) +
          2 * (table["size"] == 5)).to_numpy()[:ROWS]
labels = {
    "real": signal, "reals": np.c_[signal, table["gappy"].fillna(0)[:ROWS]], "flag": signal > 2,
    "class": np.digitize(signal, [1, 3]), "size": np.exp(signal / 4),
}


def record(label, columns=tuple(table), since=(1, 7), sparse=False, stop=False, **params):
    if VERSION < since:
        return None
    x = table[list(columns)]
    x = scipy.sparse.csr_matrix(x.fillna(0)) if sparse else x
    train = xgb.DMatrix(x[:ROWS], labels[label], enable_categorical=True)
    train.set_info(label_lower_bound=labels["size"], label_upper_bound=2 * labels["size"])
    if params.get("objective", "").startswith("rank:"):
        train.set_group([10] * (ROWS // 10))
    params = {"tree_method": "hist", "max_depth": 3, "nthread": 1, "verbosity": 0, **params}
    evals = [(xgb.DMatrix(x[:ROWS], -signal, enable_categorical=True), "opposite")] if stop else []
    model = xgb.train(params, train, 3, evals=evals, early_stopping_rounds=2 if stop else None, verbose_eval=False)
    model.set_attr(note='a "café" at a/b')

    new = xgb.DMatrix(x[ROWS:], enable_categorical=True)
    results = {"predictions": model.predict(new), "margins": model.predict(new, output_margin=True)}
    if params.get("booster") != "gblinear" and "multi_strategy" not in params:
        results["leaves"] = model.predict(new, pred_leaf=True)
        results["contributions"] = model.predict(new, pred_contribs=True)
    formats = ["ubj", "json"] + (["deprecated"] if sparse and VERSION < (3, 0) else [])
    return {
        "columns": columns, "sparse": sparse, **{name: values.tolist() for name, values in results.items()},
        "files": {name: base64.b64encode(model.save_raw(name)).decode() for name in formats},
    }


def objective(name, label, **params):
    return {name: record(label, objective=name, **{"max_depth": 2, **params})}


models = {
    "factors": record("real", max_depth=4),
    "sparse": record("real", NUMBERS, sparse=True),
    "stopped": record("real", stop=True),
    "pruned": record("real", NUMBERS, tree_method="exact", max_depth=5, gamma=8),
    "forest": record("class", objective="multi:softprob", num_class=3, num_parallel_tree=2, subsample=0.5, max_depth=2),
    "dart": record("real", booster="dart", rate_drop=0.5, one_drop=1),
    "linear": record("class", NUMBERS, booster="gblinear", objective="multi:softprob", num_class=3),
    "targets": record("reals"),
    "vector leaves": record("reals", NUMBERS, since=(2, 0), multi_strategy="multi_output_tree"),
    "vector leaves of classes": record(
        "class", since=(3, 4), multi_strategy="multi_output_tree", objective="multi:softprob", num_class=3
    ),
    **objective("reg:squaredlogerror", "size"),
    **objective("reg:logistic", "flag", base_score=0.3),
    **objective("reg:pseudohubererror", "real", huber_slope=2.5),
    **objective("reg:absoluteerror", "real"),
    **objective("reg:quantileerror", "real", since=(2, 0), quantile_alpha=np.array([0.1, 0.7])),
    **objective("reg:expectileerror", "real", since=(3, 3), expectile_alpha=[0.1, 0.7]),
    **objective("reg:gamma", "size"),
    **objective("reg:tweedie", "size", tweedie_variance_power=1.2),
    **objective("count:poisson", "class"),
    **objective("binary:logistic", "flag", scale_pos_weight=3),
    **objective("binary:logitraw", "flag", base_score=0.3),
    **objective("binary:hinge", "flag"),
    **objective("multi:softmax", "class", num_class=3),
    **objective("rank:pairwise", "class"),
    **objective("rank:ndcg", "class", lambdarank_unbiased=True, lambdarank_num_pair_per_sample=4),
    **objective("rank:map", "flag"),
    **objective("survival:cox", "size"),
    **objective("survival:aft", "size", aft_loss_distribution="logistic", aft_loss_distribution_scale=0.8),
}

new_rows = table[ROWS:]
json.dump({
    "version": xgb.__version__, "x": json.loads(new_rows.to_json(orient="records")),
    "levels": {name: table[name].cat.categories.astype(str).tolist() for name in ("word", "size")},
    "models": {name: model for name, model in models.items() if model},
}, sys.stdout)
