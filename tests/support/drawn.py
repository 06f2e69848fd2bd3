"""Models and pipelines drawn at random, and what their own library says of some rows.

It also runs under old scikit-learn versions, to write fixtures:

    python tests/support/drawn.py FOLDER COUNT
"""

import importlib.util
import json
import random
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn
import skops.io
from sklearn import ensemble, preprocessing, tree
from sklearn import feature_selection as select
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline

VERSION = tuple(int(part) for part in sklearn.__version__.split(".")[:2])


@dataclass
class Case:
    model: object
    train: pd.DataFrame
    y: np.ndarray
    rows: pd.DataFrame


def table(rng, size, step):
    """Numbers on a grid, so that rows drawn on a finer one fall exactly on thresholds."""

    def grid(scale, centre):
        return np.round(rng.normal(centre, scale, size) / step) * step

    def with_gaps(values):
        return pd.Series(values).mask(rng.random(size) < 0.15)

    cities = np.array(["Oslo", "Lima", "none", "Accra, Ghana", "Quito"], object)
    return pd.DataFrame(
        {
            "age": grid(12, 45),
            "debt ratio": grid(9, 0) / 10,
            "income": with_gaps(grid(8, 42) * 1000),
            "score": np.where(rng.random(size) < 0.1, -999.0, grid(4, 0)),
            "city": with_gaps(rng.choice(cities, size, p=[0.4, 0.3, 0.2, 0.06, 0.04])).astype(
                object
            ),
            "zip": pd.Series(rng.choice(["007", "7", "070"], size), dtype=object),
            "grade": rng.choice([1, 2, 5, 40], size),
            "owner": rng.random(size) < 0.4,
        }
    )


def target(rng, X, task):
    score = (
        (X["age"] - 45) / 12 + X["debt ratio"] - X["income"].fillna(30_000) / 8000
        + 1.5 * (X["city"] == "Lima") - 2 * X["city"].isna() + 2 * (X["city"] == "Quito")
        + (X["zip"] == "007") + (X["grade"] == 5) + X["owner"] + 1.5 * (X["score"] < 0)
    ).to_numpy(float) + rng.normal(0, 0.5, len(X))  # fmt: skip
    if task == "regression":
        return np.exp(score / 3) * 100
    cuts = np.quantile(score, [0.5] if task == "binary" else [0.3, 0.7])
    return np.digitize(score, cuts)


def scaler(pick):
    flag = [True, False]
    return pick(
        [
            preprocessing.StandardScaler(with_mean=pick(flag), with_std=pick(flag)),
            preprocessing.MinMaxScaler(feature_range=(-1, 3), clip=pick(flag)),
            preprocessing.MaxAbsScaler(),
            preprocessing.RobustScaler(with_centering=pick(flag), with_scaling=pick(flag)),
        ]
    )


def encoder(pick, task):
    dense = {"sparse_output" if VERSION >= (1, 2) else "sparse": pick([True, False])}
    rare = pick([{}, {"min_frequency": 25}, {"max_categories": 3}])
    drop = None if rare and VERSION < (1, 3) else pick([None, "first", "if_binary"])
    unknown = pick(["ignore", "infrequent_if_exist"])
    options = [
        preprocessing.OneHotEncoder(drop=drop, handle_unknown=unknown, **rare, **dense),
        preprocessing.OneHotEncoder(handle_unknown="ignore", **dense),
        preprocessing.OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2,
            **(rare if VERSION >= (1, 3) else {}),
        ),
    ]  # fmt: skip
    if VERSION >= (1, 4):
        kind = "continuous" if task == "regression" else "auto"
        options.append(preprocessing.TargetEncoder(target_type=kind))
    return pick(options)


def selector(pick, task):
    score = select.f_regression if task == "regression" else select.f_classif
    forest = ensemble.RandomForestRegressor(3, max_depth=3, random_state=0)
    boosting = ensemble.GradientBoostingRegressor(n_estimators=3, random_state=0)
    return pick(
        [
            select.SelectKBest(score, k=4),
            select.SelectPercentile(score, percentile=70),
            select.GenericUnivariateSelect(score, mode=pick(["fpr", "fdr", "fwe"]), param=0.3),
            select.VarianceThreshold(0.01),
            select.SelectFromModel(
                pick([forest, boosting]), threshold=pick(["median", "0.5*mean"])
            ),
            select.SelectFromModel(Lasso(alpha=0.001), max_features=5),
            select.RFE(tree.DecisionTreeRegressor(max_depth=3, random_state=0), step=3),
        ]
    )


def preparation(pick, task):
    bins = preprocessing.KBinsDiscretizer(4, encode=pick(["ordinal", "onehot", "onehot-dense"]))
    both = FeatureUnion(
        [("plain", scaler(pick)), ("binned", bins)], transformer_weights={"plain": -2}
    )
    imputer = SimpleImputer(strategy=pick(["mean", "median"]), add_indicator=pick([True, False]))
    logged = preprocessing.FunctionTransformer(np.log1p, feature_names_out="one-to-one")
    fill = pick([SimpleImputer(strategy="most_frequent"), SimpleImputer(strategy="constant")])
    parts = [
        ("plain", pick(["passthrough", scaler(pick), bins, both]), ["age", "debt ratio"]),
        ("gaps", make_pipeline(imputer, pick([scaler(pick), logged])), ["income"]),
        ("marked", SimpleImputer(missing_values=-999, add_indicator=True), ["score"]),
        ("city", pick([encoder(pick, task), make_pipeline(fill, encoder(pick, task))]), ["city"]),
        ("codes", encoder(pick, task), pick([["zip", "grade", "owner"], ["zip", "owner"]])),
    ]
    columns = ColumnTransformer(
        parts, remainder=pick(["drop", "passthrough"]), sparse_threshold=pick([0, 1])
    )
    later = pick([[], [], [selector(pick, task)], [preprocessing.MaxAbsScaler()]])
    return [("columns", columns), *(("later", step) for step in later)]


def scikit_learn_model(pick, task, seed):
    kind = "Regressor" if task == "regression" else "Classifier"
    shape = pick([{"max_depth": 5}, {"max_leaf_nodes": 12}, {"ccp_alpha": 0.003, "max_depth": 7}])
    few = {"n_estimators": 4, "random_state": seed}

    def make(module, name, *arguments, **settings):
        return getattr(module, name + kind)(*arguments, **settings)

    single = make(tree, pick(["DecisionTree", "ExtraTree"]), random_state=seed, **shape)
    if task != "regression":
        single.set_params(
            class_weight=pick([None, "balanced"]), criterion=pick(["gini", "entropy"])
        )
    losses = {
        "regression": ["squared_error", "absolute_error", "huber", "quantile"],
        "binary": ["log_loss", "exponential"],
        "multiclass": ["log_loss"],
    }[task]
    adaboost = make(ensemble, "AdaBoost", make(tree, "DecisionTree", max_depth=2), **few)
    if task != "regression" and VERSION < (1, 6):
        adaboost.set_params(algorithm=pick(["SAMME", "SAMME.R"]))
    forest = make(ensemble, pick(["RandomForest", "ExtraTrees"]), **few, **shape)
    return pick(
        [
            single,
            single,
            forest,
            make(
                ensemble, "Bagging", pick([single, single, forest]), max_features=0.7,
                bootstrap_features=pick([True, False]), **few,
            ),
            adaboost,
            make(ensemble, "GradientBoosting", loss=pick(losses), init=pick([None, "zero"]), **few),
        ]
    )  # fmt: skip


def booster(pick, task, seed, categories):
    kind = "Regressor" if task == "regression" else "Classifier"
    histogram = {"max_iter": 4, "min_samples_leaf": 5, "max_leaf_nodes": 8, "random_state": seed}
    if task == "regression":
        histogram["loss"] = pick(["squared_error", "poisson", "absolute_error"])
    if categories:
        histogram["categorical_features"] = "from_dtype"
    options = [getattr(ensemble, f"HistGradientBoosting{kind}")(**histogram)]
    few = {"n_estimators": 4, "max_depth": 3, "n_jobs": 1, "random_state": seed}
    if importlib.util.find_spec("xgboost"):
        import xgboost

        settings = pick(
            [
                {},
                {"booster": "dart", "rate_drop": 0.5},
                {"num_parallel_tree": 2},
                {"missing": -999.0},
            ]
        )
        if categories:
            settings |= {"enable_categorical": True, "max_cat_to_onehot": pick([1, 9])}
        else:
            settings |= pick([{}, {"tree_method": "exact", "gamma": 3}])
        if task == "regression":
            settings["objective"] = pick(["reg:squarederror", "count:poisson", "reg:gamma"])
        if not categories or tuple(map(int, xgboost.__version__.split(".")[:2])) >= (3, 1):
            options.append(getattr(xgboost, f"XGB{kind}")(**few, **settings))
    if importlib.util.find_spec("lightgbm"):
        import lightgbm

        bagged = {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}
        settings = pick([{}, bagged, {"zero_as_missing": True}, {"use_missing": False}])
        objectives = {
            "regression": [
                {},
                {"objective": "tweedie"},
                {"reg_sqrt": True},
                {"objective": "huber"},
            ],
            "binary": [{}, {"sigmoid": 0.7}],
            "multiclass": [{}, {"objective": "multiclassova"}],
        }
        settings |= pick(objectives[task]) | {"min_data_per_group": 5, "min_child_samples": 5}
        options.append(getattr(lightgbm, f"LGBM{kind}")(verbose=-1, **few, **settings))
    return pick(options)


def wrapped(pick, task, model):
    searches = [GridSearchCV(model, {}, cv=2), RandomizedSearchCV(model, {}, n_iter=1, cv=2)]
    if task == "regression":
        transform = pick(
            [{"transformer": scaler(pick)}, {"func": np.log1p, "inverse_func": np.expm1}]
        )
        final = model[-1] if isinstance(model, Pipeline) else model
        if "transformer" in transform and not is_plain(final):
            return model  # scaled targets can be negative, which some losses refuse
        other = TransformedTargetRegressor(model, **transform, check_inverse=False)
    else:
        other = CalibratedClassifierCV(model, method=pick(["sigmoid", "isotonic"]), cv=2)
    return pick([model, model, model, other, pick(searches)])


def is_plain(model):
    return type(model).__module__.startswith("sklearn") and "Hist" not in type(model).__name__


def draw(seed):
    rng, pick = np.random.default_rng(seed), random.Random(seed).choice
    task = pick(["binary", "multiclass", "regression"])
    train, rows = table(rng, 240, 1), table(rng, 60, 0.5)
    rows = pd.concat([rows, train[:20]], ignore_index=True)
    y = target(rng, train, task)
    style = pick(["pipeline"] * 3 + ["numbers", "categories"])
    if style == "categories" and VERSION >= (1, 4):
        kinds = {
            name: pd.CategoricalDtype(train[name].dropna().sort_values().unique())
            for name in ("city", "zip", "grade")
        }
        train, rows = train.astype(kinds), rows.astype(kinds)
        model = booster(pick, task, seed, categories=True)
    else:
        final = pick(
            [scikit_learn_model(pick, task, seed)] * 2 + [booster(pick, task, seed, False)]
        )
        if style == "pipeline":
            rows.loc[::11, "city"] = "Atlantis"
            rows.loc[::13, "grade"] = 3
            steps = preparation(pick, task)
            if "Hist" in type(final).__name__:
                steps[0][1].set_params(sparse_threshold=0)
            model = Pipeline([*steps, ("final", final)])
        else:
            has_gaps = not is_plain(final) or (
                "Boost" not in type(final).__name__ and VERSION >= (1, 6)
            )
            numbers = ["age", "debt ratio", "score", "grade", *["income"] * has_gaps]
            train, rows, model = train[numbers], rows[numbers], final
        if is_plain(final):
            model = wrapped(pick, task, model)
    if task != "regression" and "XGB" not in repr(type(final_of(model))):
        named = y if "later" in str(model.get_params()) else np.array(["low", "mid", "high"])[y]
        y = pick([y, named, y * 10 - 3])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        np.random.seed(seed)  # noqa: NPY002 - for the steps that have no random_state
        return Case(model.fit(train, y), train, y, rows)


def final_of(model):
    return model[-1] if isinstance(model, Pipeline) else model


def feature_names(model, X):
    """What the trees are fed. Each fold of a calibration has its own, so those are joined."""
    if isinstance(model, Pipeline):
        return model[:-1].get_feature_names_out().tolist()
    for inner in ("best_estimator_", "regressor_"):
        if hasattr(model, inner):
            return feature_names(getattr(model, inner), X)
    if isinstance(model, CalibratedClassifierCV):
        folds = [feature_names(fold.estimator, X) for fold in model.calibrated_classifiers_]
        return list(dict.fromkeys(name for names in folds for name in names))
    return list(X.columns)


def leaves(model, X):
    """A list of leaves for each tree, from the library's own apply."""
    kind = type(model).__name__
    if isinstance(model, Pipeline):
        return leaves(model[-1], model[:-1].transform(X))
    for inner in ("best_estimator_", "regressor_"):
        if hasattr(model, inner):
            return leaves(getattr(model, inner), X)
    if kind == "CalibratedClassifierCV":
        inner = "estimator" if VERSION >= (1, 2) else "base_estimator"
        return [
            t for fold in model.calibrated_classifiers_ for t in leaves(getattr(fold, inner), X)
        ]
    if kind.startswith("Hist"):
        return hist_leaves(model, X)
    if kind.startswith("LGBM"):
        return model.predict(X, pred_leaf=True).T.tolist()
    if kind.startswith("XGB"):
        return model.apply(X).reshape(X.shape[0], -1).T.astype(int).tolist()
    X = np.asarray(X.toarray() if hasattr(X, "toarray") else X, float)
    if hasattr(model, "estimators_features_"):
        members = zip(model.estimators_, model.estimators_features_, strict=True)
        return [t for member, columns in members for t in leaves(member, X[:, columns])]
    if kind.startswith("AdaBoost"):
        return [t for member in model.estimators_ for t in leaves(member, X)]
    return model.apply(X).reshape(len(X), -1).T.astype(int).tolist()


def hist_leaves(model, X):
    """It has no apply, so each predictor is made to predict its own node numbers."""
    prepare = getattr(model, "_preprocessor", None)
    X = np.asarray(prepare.transform(X) if prepare else X, float)
    found = []
    for predictor in (one for trees in model._predictors for one in trees):
        values = predictor.nodes["value"].copy()
        predictor.nodes["value"] = np.arange(len(values))
        known = model._bin_mapper.make_known_categories_bitsets()
        found.append(predictor.predict(X, *known, n_threads=1).astype(int).tolist())
        predictor.nodes["value"] = values
    return found


def truth(model, rows):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = {"leaves": leaves(model, rows), "predictions": model.predict(rows).tolist()}
        if hasattr(model, "predict_proba"):
            expected["probabilities"] = model.predict_proba(rows).tolist()
        if isinstance(model, Pipeline):
            expected["feature_names"] = feature_names(model, rows)
    return expected


def main(folder, count):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(100 * VERSION[1], 100 * VERSION[1] + count):
        try:
            case = draw(seed)
            expected, content = truth(case.model, case.rows), skops.io.dumps(case.model)
        except Exception as error:  # an old version may lack a setting, or fail on a mix of them
            print(f"skipped {seed}: {error!r:.100}")
            continue
        (folder / f"drawn_{seed}.skops").write_bytes(content)
        (folder / f"drawn_{seed}.json").write_text(json.dumps(expected))
        case.rows.to_csv(folder / f"drawn_{seed}.csv", index=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
