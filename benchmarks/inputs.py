"""Seeded models and tables for the benchmarks."""

import io
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import skops.io
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import resample


@cache
def table(size=10_000):
    return make_classification(size, 30, n_informative=12, flip_y=0.1, random_state=0)


@cache
def forest(trees=100):
    """About 3,000 nodes to a tree."""
    return RandomForestClassifier(trees, n_jobs=2, random_state=0).fit(*table(15_600))


@cache
def refits(count=100, depth=8):
    samples = (resample(*table(), n_samples=5000, random_state=seed) for seed in range(count))
    trees = (DecisionTreeClassifier(max_depth=depth, random_state=0).fit(*s) for s in samples)
    return [skops.io.dumps(tree) for tree in trees]


def as_csv(X):
    """Every digit of every number, as pandas writes them."""
    buffer = io.BytesIO()
    pyarrow.csv.write_csv(pa.table({f"x{i}": X[:, i] for i in range(X.shape[1])}), buffer)
    return buffer.getvalue()


def credit(size=1000):
    """A made-up table in the shape of German credit: 7 numbers and 13 categories."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({f"number_{i}": rng.integers(1, 10 ** (1 + i % 4), size) for i in range(7)})
    for i in range(13):
        X[f"category_{i}"] = rng.choice([f"level {k}" for k in range(2 + i % 6)], size)
    risk = X["number_1"] / 40 + X["number_3"] / 8000 + (X["category_2"] == "level 0") * 1.5
    y = np.where(risk + rng.normal(0, 1, size) > 3, "bad", "good")
    prepare = make_column_transformer(
        (StandardScaler(), list(X.columns[:7])),
        (OneHotEncoder(handle_unknown="ignore"), list(X.columns[7:])),
    )
    model = make_pipeline(prepare, DecisionTreeClassifier(max_depth=4, random_state=0))
    return model.fit(X, y), X, y
