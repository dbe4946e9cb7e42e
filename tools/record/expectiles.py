"""Records what XGBoost makes of expectiles, for tests/testthat/test-xgboost.R to compare with.

Usage: python tools/record/expectiles.py   (in the repository's root, with XGBoost 3.4 installed)
"""

import json

import numpy as np
import xgboost

assert xgboost.__version__.startswith("3.4.")
random = np.random.default_rng(1)
x = random.integers(0, 8, size=(80, 3))
label = np.round(16 * (x[:, 0] + 2 * np.sin(x[:, 1]) + random.exponential(1 + x[:, 2] / 2))) / 16
weight = random.integers(8, 65, size=len(x)) / 32


def record(alphas, weighted, **more):
    params = dict(objective="reg:expectileerror", expectile_alpha=alphas, max_depth=3, **more)
    data = xgboost.DMatrix(x, label, weight=weight if weighted else None)
    log = {}
    model = xgboost.train(params, data, 4, evals=[(data, "own")], evals_result=log, verbose_eval=False)
    predictions = np.round(model.predict(data).astype(float), 6).tolist()
    return dict(params=params, weighted=weighted, predictions=predictions, scores=log["own"]["expectile"])


cases = [
    record([0.8], False),
    record([0.25], True, base_score=float(label[0])),
    record([0.1, 0.5, 0.9], False),
    record([0.3, 0.4], True),
]
with open("tests/testthat/fixtures/expectiles.json", "w") as file:
    table = dict(x=x.tolist(), label=label.tolist(), weight=weight.tolist())
    json.dump(dict(version=xgboost.__version__, **table, cases=cases), file, separators=(",", ":"))
    file.write("\n")
