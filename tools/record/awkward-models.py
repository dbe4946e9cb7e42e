"""Prints small models whose files are easy to misread, and their predictions, for awkward-models.R."""

import base64
import json

import numpy as np
import pandas as pd
import xgboost as xgb

VERSION = tuple(int(part) for part in xgb.__version__.split(".")[:2])
random = np.random.RandomState(1)
x = random.normal(size=(200, 2)).round(3)
y = x[:, 0] + random.normal(size=200)


def record(model, new, **more):
    files = {name: base64.b64encode(model.save_raw(name)).decode() for name in ("ubj", "json")}
    return {"files": files, "predictions": model.predict(new).tolist(), **more}


def labelled(labels):
    def matrix(codes):
        frame = pd.DataFrame({"c": pd.Categorical.from_codes(codes, pd.Index(labels))})
        return xgb.DMatrix(frame, codes, enable_categorical=True)

    model = xgb.train({"eta": 1}, matrix(np.arange(200) % len(labels)), 1)
    return record(model, matrix(np.arange(len(labels))), labels=[str(label) for label in labels])


def numeric(label, rounds=2, **params):
    model = xgb.train({"max_depth": 2, **params}, xgb.DMatrix(x, label), rounds)
    return record(model, xgb.DMatrix(x))


def pruned(label=y, rounds=2, **params):
    """A model, with what it predicts once XGBoost has pruned it."""
    params = {"eta": 0.07, "lambda": 5, "max_depth": 4, **params}
    data = xgb.DMatrix(x, label)
    model = xgb.train(params, data, rounds)
    pruning = {**params, "process_type": "update", "updater": "prune", "gamma": 1e-9, "max_depth": 2}
    pruning.pop("tree_method", None)
    return record(model, data, pruned=xgb.train(pruning, data, rounds, xgb_model=model.copy()).predict(data).tolist())


models = {
    "umlaut": labelled(["Berlin", "München", "Paris", "Roma"]),
    "chinese": labelled(["上海", "北京", "广州", "深圳市"]),
    "round integers": labelled(np.array([-100000, 7, 3000000])),
    "all zeros": numeric(0 * y, objective="binary:logistic"),
    "all ones": numeric(0 * y + 1, objective="binary:logistic"),
    "no counts": numeric(0 * y, objective="count:poisson"),
    "quantiles": numeric(y, 5, objective="reg:quantileerror", quantile_alpha=np.array([0.45, 0.5, 0.55])),
    "pruned hist": pruned(),
    "pruned with alpha": pruned(alpha=2, eta=0.8),
    "pruned exact": pruned(tree_method="exact"),
    "pruned and clipped": pruned(random.poisson(np.exp(x[:, 0])), 6, objective="count:poisson", eta=0.5),
    "pruned logistic": pruned(y > 0, objective="binary:logistic", **{"lambda": 0.2}),
}
# Before 3.4, XGBoost cannot save the wider unsigned types.
unsigned = ["uint16", "uint32", "uint64"] if VERSION >= (3, 4) else []
for kind in ["int8", "uint8", "int16", "int32", "int64", *unsigned]:
    highest = min(np.iinfo(kind).max, 2**63 - 1)
    models[kind] = labelled(np.array([np.iinfo(kind).min, 5, highest - 1, highest], dtype=kind))

print(json.dumps({"version": xgb.__version__, "x": x.tolist(), "models": models}))
