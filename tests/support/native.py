"""Models that split on categories themselves, which need scikit-learn 1.10 or XGBoost 3.3.

Run it to write fixtures, for the models whose names start with PREFIX:

    python -m tests.support.native FOLDER [PREFIX]
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import skops.io
from sklearn import ensemble, tree
from xgboost import XGBClassifier, XGBRegressor

from tests.support import drawn

BOTH = {"categorical_features": ["town", "grade"], "random_state": 0}
FEW = {"n_estimators": 3, "max_depth": 5}
XGBOOST = {"enable_categorical": True, "n_estimators": 5, "max_depth": 3, "n_jobs": 1}

# Each model, and its number of towns. A best split stores a bitset, and a random one a hash seed.
MODELS = {
    "tree": (lambda: tree.DecisionTreeClassifier(**BOTH), 200),
    "tree_regressor": (lambda: tree.DecisionTreeRegressor(max_depth=5, **BOTH), 40),
    "extra_tree": (lambda: tree.ExtraTreeClassifier(**BOTH), 5),
    "extra_tree_wide": (lambda: tree.ExtraTreeClassifier(max_leaf_nodes=60, **BOTH), 2000),
    "forest": (lambda: ensemble.RandomForestClassifier(**FEW, **BOTH), 40),
    "forest_regressor": (lambda: ensemble.RandomForestRegressor(**FEW, **BOTH), 40),
    "extra_trees": (lambda: ensemble.ExtraTreesClassifier(**FEW, **BOTH), 2000),
    "extra_trees_regressor": (lambda: ensemble.ExtraTreesRegressor(**FEW, **BOTH), 40),
    "histogram": (lambda: ensemble.HistGradientBoostingClassifier(max_iter=3, **BOTH), 12),
    "xgboost": (lambda: XGBClassifier(**XGBOOST), 40),
    "xgboost_dart": (lambda: XGBRegressor(booster="dart", rate_drop=0.5, **XGBOOST), 12),
}


def table(seed, towns, size=400):
    rng = np.random.default_rng(seed)
    town = rng.integers(towns, size=size)
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 80, size).astype(float),
            "town": pd.Series([f"t{code}" for code in town]).mask(rng.random(size) < 0.05),
            "grade": rng.choice([10, 20, 35, 40], size),
        }
    )
    y = (town % 3 == 0) ^ (X["grade"] == 35) ^ (rng.random(size) < X["age"] / 300)
    return X, y.to_numpy(int)


def case(name):
    make, towns = MODELS[name]
    X, y = table(0, towns)
    if name.startswith("xgboost"):  # it refuses a town that it has not seen
        X = X.astype({"town": "category", "grade": "category"})
        rows = X[:80]
    else:
        rows = pd.concat([X[:40], table(1, 2 * towns, 40)[0]])
    model = make()
    y = y + X["age"].to_numpy() / 100 if type(model).__name__.endswith("Regressor") else y
    return drawn.Case(model.fit(X, y), X, y, rows)


def truth(model, rows):
    if type(model).__module__.startswith("xgboost") or not hasattr(model, "apply"):
        return drawn.truth(model, rows)
    expected = {
        "leaves": model.apply(rows).reshape(len(rows), -1).T.tolist(),
        "predictions": model.predict(rows).tolist(),
    }
    if hasattr(model, "predict_proba"):
        expected["probabilities"] = model.predict_proba(rows).tolist()
    return expected


def main(folder, prefix=""):
    for name in (name for name in MODELS if name.startswith(prefix)):
        fitted, stem = case(name), Path(folder) / f"native_{name}"
        skops.io.dump(fitted.model, stem.with_suffix(".skops"))
        stem.with_suffix(".json").write_text(json.dumps(truth(fitted.model, fitted.rows)))
        fitted.rows.to_csv(stem.with_suffix(".csv"), index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
