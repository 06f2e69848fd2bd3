"""Chains of preprocessing steps drawn at random, before every family of model.

A chain grows one step at a time, and a step stays only if scikit-learn can fit it on what the
chain gives so far. So no rule here decides what may follow what.
"""

import random
import warnings

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn import preprocessing
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer
from sklearn.model_selection import KFold
from sklearn.pipeline import FeatureUnion, Pipeline

from tests.support import drawn

WORDS = ["late", "paid", "moved", "called", "twice", "never"]
_TRIES = 30


def table(rng, size, step):
    """The drawn table, and an empty column, a nearly empty one, one with None, and free text."""
    X = drawn.table(rng, size, step)
    return X.assign(
        empty=np.nan,
        rare=np.where(np.arange(size) == 3, 1.0, np.nan),
        job=pd.Series(rng.choice(np.array(["cook", "nurse", None]), size), dtype=object),
        remark=pd.Series([" ".join(rng.choice(WORDS, 3)) for _ in range(size)], dtype=object),
    )


def imputer(pick):
    return SimpleImputer(
        strategy=pick(["mean", "median", "most_frequent", "constant"]),
        add_indicator=pick([True, False]),
        keep_empty_features=pick([False, False, True]),
    )


def opaque(pick):
    return pick(
        [
            TruncatedSVD(2, random_state=0),
            PCA(2, random_state=0),
            preprocessing.Normalizer(),
            preprocessing.Binarizer(threshold=0.5),
            preprocessing.PolynomialFeatures(interaction_only=True, include_bias=False),
            preprocessing.QuantileTransformer(n_quantiles=20, random_state=0),
            KNNImputer(n_neighbors=2),
        ]
    )


def numeric_step(pick, task):
    weights = pick([None, {"a": -2}, {"b": 0.1}])
    parts = [("a", drawn.scaler(pick)), ("b", pick([opaque(pick), MissingIndicator()]))]
    return pick(
        [
            drawn.scaler(pick),
            drawn.scaler(pick),
            imputer(pick),
            imputer(pick),
            opaque(pick),
            opaque(pick),
            drawn.selector(pick, task),
            FeatureUnion(parts, transformer_weights=weights),
            preprocessing.KBinsDiscretizer(3, encode=pick(["ordinal", "onehot", "onehot-dense"])),
            preprocessing.FunctionTransformer(np.log1p, feature_names_out="one-to-one"),
        ]
    )


def encoder(pick, task):
    step = drawn.encoder(pick, task)
    if "dtype" in step.get_params():
        step.set_params(dtype=pick([np.float64, np.float64, np.float32, int]))
    return step


def _values(matrix):
    return np.asarray(matrix.toarray() if issparse(matrix) else matrix, float)


def grown(steps, candidates, count, X, y, rows):
    """``steps``, and up to ``count`` more of ``candidates`` that work after them."""
    for _ in range(_TRIES):
        if count == 0:
            break
        longer = [*steps, (f"step{len(steps)}", candidates())]
        try:
            with np.errstate(invalid="raise", divide="raise"):  # a logarithm out of its domain
                chain = clone(Pipeline(longer))
                outputs = [chain.fit_transform(X, y), chain.transform(rows)]
        except (ValueError, TypeError, IndexError, FloatingPointError):
            continue
        if 0 < outputs[0].shape[1] <= 60 and all(map(_is_tame, outputs)):
            steps, count = longer, count - 1
    return steps


def _is_tame(matrix):
    return not (np.abs(_values(matrix)) > 1e15).any()


def preparation(pick, task, X, y, rows):
    def numeric():
        return numeric_step(pick, task)

    def part(columns, *first):
        steps = [(f"step{place}", step) for place, step in enumerate(first)]
        steps = grown(steps, numeric, pick([0, 0, 1, 2]), X[columns], y, rows[columns])
        return Pipeline(steps) if steps else "passthrough", columns

    def categories(columns):
        fill = SimpleImputer(strategy=pick(["most_frequent", "constant"]))
        return part(columns, *pick([[], [fill]]), encoder(pick, task))

    gaps = pick([["income"], ["income", "empty"], ["rare", "income", "score"]])
    parts = [
        part(["age", "debt ratio"]),
        part(gaps, *pick([[], [imputer(pick)], [imputer(pick)]])),
        categories(pick([["city"], ["job"], ["city", "job"]])),
        categories(pick([["zip"], ["grade", "owner"]])),
    ]
    if pick([True, False, False]):
        parts.append(part("remark", pick([CountVectorizer(), TfidfVectorizer()])))
    columns = ColumnTransformer(
        [(f"part{place}", *entry) for place, entry in enumerate(parts)],
        sparse_threshold=pick([0, 1, 1]),
    )
    return grown([("columns", columns)], numeric, pick([0, 1, 2, 3]), X, y, rows)


def draw(seed):
    rng, pick = np.random.default_rng(seed), random.Random(seed).choice
    task = pick(["binary", "multiclass", "regression"])
    train, rows = table(rng, 160, 1), table(rng, 40, 0.5)
    rows.loc[::11, "city"] = "Atlantis"
    rows = pd.concat([rows, train[:20]], ignore_index=True)
    y = drawn.target(rng, train, task)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for _ in range(_TRIES):
            try:
                steps = preparation(pick, task, train, y, rows)
                final = pick(
                    [
                        drawn.scikit_learn_model(pick, task, seed),
                        drawn.booster(pick, task, seed, categories=False),
                    ]
                )
                model = seeded(Pipeline([*steps, ("final", final)]))
                model.fit(train, y).predict(rows)
            except (
                ValueError,
                TypeError,
                IndexError,
            ):  # this family takes no gaps, or no sparse matrix
                continue
            return drawn.Case(model, train, y, rows)
    raise AssertionError(f"seed {seed} gave no chain that scikit-learn can fit")


def seeded(model):
    """With every seed set, so that two fits on one table are the same."""
    settings = model.get_params()
    unset = [name for name in settings if name.endswith("random_state") and settings[name] is None]
    for step in settings.values():
        if isinstance(step, preprocessing.TargetEncoder):  # it shuffles its folds without a seed
            step.set_params(cv=KFold(3))
    return model.set_params(**dict.fromkeys(unset, 0))
