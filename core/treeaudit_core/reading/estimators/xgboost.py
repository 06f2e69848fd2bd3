"""XGBoost's scikit-learn classes, read from the serialised booster. XGBoost is not imported."""

import math
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import InputError, quote
from ...model.features import Feature
from ...model.operations import FLOAT32, TRUNCATE, Encode, Operation, Replace
from ...model.trees import LEAF, Nodes, TreeSource, category_sets
from ...reports.common import Label
from ..state import State
from ..steps import StepInput
from . import ubjson
from .additive import Additive, boosted
from .parsed import (
    Classes,
    ParsedEstimator,
    blocked,
    classes_of,
    final_features,
    reads,
    unreproducible,
)

_LINKS = {
    **dict.fromkeys(
        (
            "reg:squarederror", "reg:squaredlogerror", "reg:pseudohubererror", "reg:absoluteerror",
            "reg:quantileerror", "rank:pairwise", "rank:ndcg", "rank:map",
        ),
        "identity",
    ),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox"), "exp"),
    **dict.fromkeys(("binary:logistic", "reg:logistic"), "sigmoid"),
    **dict.fromkeys(("multi:softprob", "multi:softmax"), "softmax"),
}  # fmt: skip
_DELETED = 2**31 - 1  # the feature of a node that pruning removed


def _load(tree: dict[str, Any], kept: Array) -> Nodes:
    left, right = (np.asarray(tree[side], np.int64) for side in ("left_children", "right_children"))
    right = np.where(left == LEAF, LEAF, right)
    missing_left = np.asarray(tree["default_left"]) != 0
    conditions = np.asarray(tree["split_conditions"], np.float32)
    categories = {}
    spans = (tree[f"categories_{field}"] for field in ("nodes", "segments", "sizes"))
    for node, start, size in zip(*spans, strict=True):
        if left[node] != LEAF:  # listed categories go right in XGBoost, so swap the sides
            categories[node] = np.asarray(tree["categories"][start : start + size], np.int64)
            left[node], right[node] = right[node], left[node]
            missing_left[node], conditions[node] = not missing_left[node], 0
    position = np.full(len(left), len(kept))
    position[kept] = np.arange(len(kept))

    def renumbered(children: Array) -> Array:
        inside = (children >= 0) & (children < len(left))
        return np.where(inside, position[np.where(inside, children, 0)], children)[kept]

    cover = np.asarray(tree.get("sum_hessian", np.zeros(len(left))), np.float64)[kept]
    return Nodes(
        renumbered(left),
        renumbered(right),
        np.asarray(tree["split_indices"])[kept],
        np.nextafter(conditions[kept].astype(np.float64), -np.inf),  # x < c, as x <= threshold
        missing_left[kept],
        cover,
        cover,
        np.where(_has_vector_leaves(tree) | (left != LEAF), 0, conditions)[kept].reshape(-1, 1, 1),
        category_sets({int(position[node]): codes for node, codes in categories.items()}),
        kept,
    )


def _has_vector_leaves(tree: dict[str, Any]) -> bool:
    return int(tree["tree_param"]["size_leaf_vector"]) > 1


def _source(tree: dict[str, Any], incoming: StepInput, features: Array) -> TreeSource:
    kept = np.flatnonzero(np.asarray(tree["split_indices"]) != _DELETED)
    incoming.context.budget.spend("max_nodes", len(kept))
    return TreeSource(len(kept), (1, 1), partial(_load, tree, kept), features)


def _stored_labels(column: dict[str, Any]) -> list[Label]:
    if "offsets" not in column:
        return list(np.asarray(column["values"]).tolist())
    # XGBoost counts characters where it means bytes, and so cuts other names short.
    text = np.asarray(column["values"]).astype(np.uint8).tobytes().decode("ascii")
    return [text[start:stop] for start, stop in pairwise(column["offsets"])]


def _features(state: State, learner: Any, model: Any, incoming: StepInput) -> list[Feature]:
    names = learner["feature_names"] or None
    width = int(learner["learner_model_param"]["num_feature"])
    if names and names[0] == "0" and names == [str(i) for i in range(len(names))]:
        names = None  # a data frame without names
    features = final_features(incoming, width, names)
    stored = model.get("cats", {}).get("enc")
    for column in (i for i, kind in enumerate(learner["feature_types"]) if kind == "c"):
        incoming.context.native_categories.add(features[column].column.name)
        try:
            labels = _stored_labels(stored[column]) if stored else []
        except UnicodeDecodeError:
            why = "XGBoost stores category names cut short unless they are ASCII"
            return blocked(
                incoming, features, state.kind, f"{why} (encode them in a pipeline step)"
            )
        if labels:
            codes = tuple(map(float, range(len(labels))))
            encode = Encode((*labels, math.nan), (*codes, math.nan), None)
            features[column] = features[column].then(encode)
        elif learner["feature_names"] and not features[column].operations and stored is None:
            why = "XGBoost before 3.1 does not store category names (refit with a later one)"
            return blocked(incoming, features, state.kind, why)
        else:
            features[column] = features[column].then(TRUNCATE)
    operations: list[Operation] = [FLOAT32]
    if incoming.sparse:  # what a sparse matrix leaves out is missing to XGBoost
        operations.insert(0, Replace(0.0, math.nan))
    if (marker := state["missing"]) is not None and marker == marker:
        operations.append(Replace(float(np.float32(marker)), math.nan))
    return [feature.then(*operations) for feature in features]


def _start(learner: Any, link: str) -> Array:
    parameters = learner["learner_model_param"]
    width = max(int(parameters["num_class"]), int(parameters.get("num_target", 1)), 1)
    scores = np.array(parameters["base_score"].strip("[]").split(","), np.float32)
    if link == "sigmoid":
        scores = -np.log(1 / scores - 1)
    elif link == "exp":
        scores = np.log(scores)
    return np.broadcast_to(scores, min(width, 2**20)).copy()


def _rates(booster: Any, model: Any) -> Any:
    """Each tree's weight, which only dropout makes other than 1."""
    return model.get("weight_drop", booster.get("weight_drop", np.ones(len(model["trees"]))))


def _classes(state: State) -> Classes | None:
    if not state.kind.endswith("Classifier"):
        return None
    count = state["n_classes_"]
    return classes_of(state["classes_"] if "classes_" in state else list(range(min(count, 2**20))))


def _rounds_in_use(learner: Any, model: Any, incoming: StepInput) -> int:
    """The number of trees that predict uses, which early stopping can make fewer than all."""
    best = learner["attributes"].get("best_iteration")
    if best is None:
        return len(model["trees"])
    if "iteration_indptr" in model:
        count = int(model["iteration_indptr"][int(best) + 1])
    else:
        per_round = int(model["gbtree_model_param"].get("num_parallel_tree", 1))
        count = (int(best) + 1) * per_round * (int(max(model["tree_info"])) + 1)
    if count < len(model["trees"]):
        incoming.context.note(
            "early_stopping",
            f"Only the {count} trees up to the best iteration are reported, as only they predict.",
        )
    return count


@reads(
    "xgboost.XGBClassifier", "xgboost.XGBRegressor", "xgboost.XGBRanker",
    "xgboost.XGBRFClassifier", "xgboost.XGBRFRegressor",
    fitted="_Booster",
)  # fmt: skip
def read_xgboost(state: State, incoming: StepInput) -> ParsedEstimator:
    document = ubjson.parse(state["_Booster"]["handle"])["Model"]
    incoming.context.versions["xgboost"] = ".".join(map(str, document["version"]))
    learner = document["learner"]
    booster = learner["gradient_booster"]
    if booster["name"] == "gblinear":
        raise InputError(
            "unsupported_model", "The booster is gblinear, which has no trees. Use gbtree or dart."
        )
    model = booster.get("gbtree", booster)["model"]
    features = _features(state, learner, model, incoming)
    count, identity = _rounds_in_use(learner, model, incoming), np.arange(len(features))
    sources = [_source(tree, incoming, identity) for tree in model["trees"][:count]]
    incoming.context.note(
        "hessian_weighting",
        "XGBoost stores no row counts, so depth and explanation size weight each leaf by its sum "
        "of hessians (its cover). That is the row count only for unweighted squared error.",
    )
    classes, objective = _classes(state), learner["objective"]["name"]
    link = _LINKS.get(objective)
    start = _start(learner, link or "identity")
    if not isinstance(state["objective"], str) or link is None:
        why = f"the objective {quote(objective if link is None else 'custom')} is not reproduced"
    elif any(map(_has_vector_leaves, model["trees"])):
        why = "the trees hold several outputs in each leaf"
    elif (link == "softmax") != bool(classes and len(start) > 1) or (
        classes and link not in ("sigmoid", "softmax")
    ):
        why = f"the objective {quote(objective)} is unusual for a {state.kind} with these labels"
    else:
        rates = np.asarray(_rates(booster, model), np.float64)[:count]
        groups = np.asarray(model["tree_info"], np.int64)[:count]
        n_classes = len(classes[0]) if classes else 0
        predictor = Additive(start, groups, rates, link, n_classes, has_margins=False)
        return boosted(sources, features, classes, predictor)
    unreproducible(incoming, why)
    return boosted(sources, features, classes, None)
