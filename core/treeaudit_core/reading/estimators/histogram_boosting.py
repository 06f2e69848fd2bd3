"""scikit-learn's histogram gradient boosting, which has its own node layout and column order."""

import math
from functools import partial
from typing import Any

import numpy as np

from ...arrays import Ints
from ...model.features import Feature
from ...model.trees import LEAF, Nodes, TreeSource
from ..state import State, as_list
from ..steps import StepInput
from ..steps.encoders import encode
from .additive import Additive, boosted
from .cart import with_category_codes
from .category_splits import bitset_splits
from .parsed import ParsedEstimator, classes_of, inputs_of, reads, unreproducible
from .untested import checks_attributes, require_known_fields

_FIELDS = {
    "value",
    "count",
    "feature_idx",
    "num_threshold",
    "missing_go_to_left",
    "left",
    "right",
    "gain",
    "depth",
    "is_leaf",
    "bin_threshold",
    "is_categorical",
    "bitset_idx",
}
_LINKS = {
    "IdentityLink": "identity",
    "LogLink": "exp",
    "LogitLink": "sigmoid",
    "MultinomialLogit": "softmax",
}


def _load(packed: Any, predictor: State) -> Nodes:
    nodes = np.asarray(packed)
    is_leaf = nodes["is_leaf"] != 0
    categorical = np.flatnonzero((nodes["is_categorical"] != 0) & ~is_leaf)
    categories = None
    if len(categorical):
        bitsets = predictor["raw_left_cat_bitsets"][nodes["bitset_idx"][categorical]]
        categories = bitset_splits(categorical, bitsets)
    return Nodes(
        np.where(is_leaf, LEAF, nodes["left"].astype(np.int64)),
        np.where(is_leaf, LEAF, nodes["right"].astype(np.int64)),
        nodes["feature_idx"],
        np.where(nodes["is_categorical"] != 0, 0.0, nodes["num_threshold"]),
        nodes["missing_go_to_left"],
        nodes["count"],
        nodes["count"],
        nodes["value"].reshape(-1, 1, 1),
        categories,
    )


def _source(predictor: State, incoming: StepInput, order: Ints) -> TreeSource:
    nodes = predictor.peek("nodes")
    require_known_fields(nodes.dtype.names, _FIELDS)
    (size,) = nodes.shape
    incoming.context.budget.spend("max_nodes", size)
    return TreeSource(size, (1, 1), partial(_load, nodes, predictor), order)


def _coded(state: State, features: list[Feature]) -> tuple[list[Feature], Ints]:
    """The features with categories coded, and the order in which the trees number them."""
    order = np.arange(len(features))
    if state["is_categorical_"] is None:
        return features, order
    is_categorical = np.asarray(state["is_categorical_"], np.bool_)
    if state.get("_preprocessor") is not None:
        return with_category_codes(state, features), np.argsort(~is_categorical, kind="stable")
    features, known = list(features), state["_bin_mapper"]["bin_thresholds_"]
    for column in order[is_categorical].tolist():  # before 1.4 the caller did the coding
        codes = as_list(known[column])
        features[column] = features[column].then(encode(codes, codes, math.nan))
    return features, order


@reads(
    "sklearn.HistGradientBoostingClassifier",
    "sklearn.HistGradientBoostingRegressor",
    fitted="_predictors",
)
@checks_attributes
def read_histogram_boosting(state: State, incoming: StepInput) -> ParsedEstimator:
    features, order = _coded(state, inputs_of(state, incoming))
    sources = [_source(tree, incoming, order) for trees in state["_predictors"] for tree in trees]
    classes = classes_of(state["classes_"]) if state.kind.endswith("Classifier") else None
    link = state["_loss"].get("link")
    if link is None or link.package != "sklearn" or link.kind not in _LINKS:
        unreproducible(incoming, "the booster has a loss of its own")
        return boosted(sources, features, classes, None)
    if classes and len(classes[0]) == 1:
        unreproducible(incoming, "the booster was fitted on a single class")
        return boosted(sources, features, classes, None)
    start = np.asarray(state["_baseline_prediction"], np.float64).ravel()
    predictor = Additive(
        start,
        np.arange(len(sources)) % max(len(start), 1),
        np.ones(len(sources)),
        _LINKS[link.kind],
        len(classes[0]) if classes else 0,
    )
    return boosted(sources, features, classes, predictor, not state["do_early_stopping_"])
