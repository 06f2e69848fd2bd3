"""LightGBM's scikit-learn classes, read from the text model. LightGBM is not imported."""

import json
import math
import re
from functools import partial
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import quote
from ...model.features import Feature
from ...model.operations import TRUNCATE, Encode, Flush, Replace
from ...model.trees import LEAF, Nodes, TreeSource, category_sets
from ..state import State
from ..steps import StepInput
from .additive import Additive, boosted
from .category_splits import bit_positions
from .parsed import ParsedEstimator, blocked, classes_of, final_features, reads, unreproducible

_LINKS = {
    **dict.fromkeys(
        (
            "regression", "regression_l1", "huber", "fair", "quantile", "mape", "lambdarank",
            "rank_xendcg",
        ),
        "identity",
    ),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), "exp"),
    **dict.fromkeys(("binary", "cross_entropy", "multiclassova"), "sigmoid"),
    "multiclass": "softmax",
}  # fmt: skip
_FLUSH = Flush(float(np.float32(1e-35)))  # LightGBM takes anything smaller for zero
_ZERO_IS_MISSING = Replace(0.0, math.nan)
_NONE, _ZERO = 0, 1  # what a split treats as missing; the third kind is NaN

Block = dict[str, str]


def _block(text: str) -> Block:
    return dict(line.partition("=")[::2] for line in text.split("\n"))


def _numbers(block: Block, key: str, dtype: type = np.int64) -> Array:
    return np.array(block[key].split(), dtype)


def _load(block: Block) -> Nodes:
    """LightGBM numbers splits and leaves apart. Here the leaves follow the splits."""
    kinds = _numbers(block, "decision_type")
    splits, leaves = len(kinds), int(block["num_leaves"])
    thresholds = _numbers(block, "threshold", np.float64)
    is_categorical = kinds & 1 == 1
    categories = {}
    if is_categorical.any():
        words, bounds = _numbers(block, "cat_threshold"), _numbers(block, "cat_boundaries")
        for node in np.flatnonzero(is_categorical).tolist():
            start, stop = bounds[int(thresholds[node]) :][:2]
            categories[node] = bit_positions(words[start:stop])
    missing_left = np.where(kinds >> 2 & 3 == _NONE, thresholds >= 0, kinds & 2 == 2)

    def padded(values: Array, fill: float) -> Array:
        return np.concatenate([values, np.full(leaves, fill, values.dtype)])

    def children(side: str) -> Array:
        numbers = _numbers(block, side)
        return padded(np.where(numbers < 0, splits + ~numbers, numbers), LEAF)

    counts = np.concatenate([_numbers(block, key) for key in ("internal_count", "leaf_count")])
    counts = counts if splits or counts.any() else np.ones(1)  # a lone leaf has no count
    values = np.concatenate([np.zeros(splits), _numbers(block, "leaf_value", np.float64)])
    return Nodes(
        children("left_child"),
        children("right_child"),
        padded(_numbers(block, "split_feature"), LEAF),
        padded(thresholds, 0),
        padded(missing_left & ~is_categorical, 0),
        counts,
        counts,
        values.reshape(-1, 1, 1),
        category_sets(categories),
        np.arange(-splits, leaves),
    )


def _source(block: Block, incoming: StepInput, features: Array) -> TreeSource:
    size = 2 * int(block["num_leaves"]) - 1
    if size != 2 * len(block["leaf_value"].split()) - 1:
        raise ValueError("a tree's leaf count disagrees with its leaves")
    incoming.context.budget.spend("max_nodes", size)
    return TreeSource(size, (1, 1), partial(_load, block), features)


def _categorical_columns(booster: State, infos: list[str], tail: str) -> list[int]:
    """A column that was too uniform to use has the info "none", so prefer the parameters."""
    listed = booster["params"].get("categorical_column")
    if listed is None and (found := re.search(r"\[categorical_feature: ([\d,]+)\]", tail)):
        listed = found[1].split(",")
    if listed is None:
        return [i for i, info in enumerate(infos) if info != "none" and not info.startswith("[")]
    return sorted(map(int, listed))


def _features(
    state: State, header: Block, trees: list[Block], tail: str, incoming: StepInput
) -> list[Feature]:
    names: list[str] | None = header["feature_names"].split(" ")
    if names and all(name in (f"Column_{i}", str(i)) for i, name in enumerate(names)):
        names = None
    features = final_features(incoming, int(header["max_feature_idx"]) + 1, names)
    infos = header["feature_infos"].split(" ")
    columns = _categorical_columns(state["_Booster"], infos, tail)
    stored = state["_Booster"].get("pandas_categorical")
    if stored is None and (found := re.search(r"\npandas_categorical:(.*)", tail)):
        stored = json.loads(found[1])
    if stored and len(stored) != len(columns):
        why = "LightGBM does not store which columns its ordered pandas categories belong to"
        return blocked(incoming, features, state.kind, f"{why} (encode them in a pipeline step)")
    for position, column in enumerate(columns):
        incoming.context.native_categories.add(features[column].column.name)
        features[column] = _coded(features[column], stored and stored[position], infos[column])
    tested = np.concatenate([_numbers(tree, "split_feature") for tree in trees])
    kinds = np.concatenate([_numbers(tree, "decision_type") for tree in trees])
    numeric, on_zero = kinds & 1 == 0, kinds >> 2 & 3 == _ZERO
    zero_is_missing = set(tested[numeric & on_zero].tolist())
    if zero_is_missing.intersection(tested[numeric & ~on_zero].tolist()):
        return blocked(
            incoming, features, state.kind, "its trees differ on whether zero is missing"
        )
    return [
        feature.then(_FLUSH, *[_ZERO_IS_MISSING] * (column in zero_is_missing))
        for column, feature in enumerate(features)
    ]


def _coded(feature: Feature, labels: list[Any] | None, info: str) -> Feature:
    if labels:
        codes = tuple(map(float, range(len(labels))))
        return feature.then(Encode(tuple(labels), codes, math.nan))
    seen = sorted(code for code in map(int, re.findall(r"-?\d+", info)) if code >= 0)
    return feature.then(TRUNCATE, Encode(tuple(seen), tuple(map(float, seen)), math.nan))


@reads(
    "lightgbm.LGBMClassifier", "lightgbm.LGBMRegressor", "lightgbm.LGBMRanker", fitted="_Booster"
)
def read_lightgbm(state: State, incoming: StepInput) -> ParsedEstimator:
    booster = state["_Booster"]
    text = booster["_handle" if "_handle" in booster else "handle"]
    body, tail = text.split("\nend of trees", 1)
    header, *trees = map(_block, body.split("\nTree="))
    incoming.context.versions["lightgbm"] = header["version"]  # of the format: no release is stored
    width = int(header["num_tree_per_iteration"])
    if booster["best_iteration"] > 0:
        trees = trees[: booster["best_iteration"] * width]
    if not 0 < width <= len(trees):
        raise ValueError("it has fewer trees than outputs")
    features = _features(state, header, trees, tail, incoming)
    identity = np.arange(len(features))
    sources = [_source(tree, incoming, identity) for tree in trees]
    classes = classes_of(state["_classes"]) if state.kind.endswith("Classifier") else None
    objective, *options = header.get("objective", "custom").split(" ")
    link = "signed_square" if "sqrt" in options else _LINKS.get(objective)
    if link is None or (classes and link not in ("sigmoid", "softmax")):
        why = f"the objective {quote(objective)} is not reproduced for a {state.kind}"
    elif classes and max(width, 2) != len(classes[0]):
        why = "its objective does not match its classes"
    elif any(tree.get("is_linear", "0") != "0" for tree in trees):
        why = "its leaves hold linear models"
    elif state.get("_other_params", {}).get("pred_early_stop"):
        why = "with `pred_early_stop` it skips trees once it is sure enough of a row"
    else:
        steepness = float(_block("\n".join(options).replace(":", "=")).get("sigmoid", 1))
        rate = width / len(trees) if "average_output" in header else 1.0
        predictor = Additive(
            np.zeros(width),
            np.arange(len(trees)) % width,
            np.full(len(trees), rate),
            link,
            len(classes[0]) if classes else 0,
            steepness,
        )
        return boosted(sources, features, classes, predictor)
    unreproducible(incoming, why)
    return boosted(sources, features, classes, None)
