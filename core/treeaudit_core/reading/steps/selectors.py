"""Steps that keep some columns. Most store scores rather than a mask, so the choice is redone."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...arrays import Array, Floats, Mask
from ..state import State
from .registry import reads_step
from .step_input import StepInput


def _scores(state: State) -> Floats:
    scores = np.asarray(state["scores_"], np.float64)
    return np.where(np.isnan(scores), np.finfo(np.float64).min, scores)


def _k_best(state: State, k: Any) -> Mask:
    order = np.argsort(_scores(state), kind="stable")
    kept = order if k == "all" else order[max(len(order) - k, 0) :]
    return np.isin(np.arange(len(order)), kept)


def _percentile(state: State, percentile: Any) -> Mask:
    scores = _scores(state)
    if percentile in (0, 100):
        return np.full(len(scores), bool(percentile))
    cutoff = np.percentile(scores, 100 - percentile)
    mask: Mask = scores > cutoff
    room = int(len(scores) * percentile / 100) - mask.sum()
    mask[np.flatnonzero(scores == cutoff)[:room]] = True
    return mask


def _false_discovery_rate(state: State, alpha: Any) -> Mask:
    p_values = state["pvalues_"]
    ranked = np.sort(p_values)
    passing = ranked[ranked <= alpha / len(ranked) * np.arange(1, len(ranked) + 1)]
    return np.asarray(p_values <= passing.max(initial=-1))


_MODES: dict[str, Callable[[State, Any], Mask]] = {
    "k_best": _k_best,
    "percentile": _percentile,
    "fpr": lambda state, alpha: state["pvalues_"] < alpha,
    "fdr": _false_discovery_rate,
    "fwe": lambda state, alpha: state["pvalues_"] < alpha / len(state["pvalues_"]),
}


def _impurity_gains(tree: State) -> Floats:
    nodes = tree["tree_"]["nodes"]
    splits = nodes[nodes["left_child"] >= 0]
    mass = nodes["impurity"] * nodes["weighted_n_node_samples"]
    gains = splits["impurity"] * splits["weighted_n_node_samples"]
    gains = gains - mass[splits["left_child"]] - mass[splits["right_child"]]
    totals = np.zeros(tree["n_features_in_"])
    np.add.at(totals, splits["feature"], gains)
    return np.asarray(totals / nodes["weighted_n_node_samples"][0])


def _shares(values: Array) -> Floats:
    return values / values.sum() if values.sum() > 0 else values


def _importances(estimator: State, norm: Any) -> Floats:
    if "coef_" in estimator:
        return np.asarray(np.linalg.norm(np.atleast_2d(estimator["coef_"]), norm, axis=0))
    if "tree_" in estimator:
        return _shares(_impurity_gains(estimator))
    members = estimator["estimators_"]
    if estimator.kind.startswith("GradientBoosting"):
        return _shares(np.sum([_impurity_gains(tree) for row in members for tree in row], axis=0))
    if estimator.kind.startswith(("RandomForest", "ExtraTrees")):
        return _shares(np.sum([_shares(_impurity_gains(tree)) for tree in members], axis=0))
    raise ValueError("its importances are not stored")


def _is_l1(estimator: State) -> bool:
    """Whether SelectFromModel's default is to keep every coefficient that is not zero."""
    if estimator.get("penalty") == "l1" or "Lasso" in estimator.kind:
        return True
    # From these versions on, scikit-learn also takes l1_ratio=1 for an L1 penalty.
    since = {"ElasticNet": (1, 2), "LogisticRegression": (1, 8)}.get(
        estimator.kind.removesuffix("CV")
    )
    ratio = estimator.get("l1_ratio_" if estimator.kind.endswith("CV") else "l1_ratio")
    if since is None or estimator.version < since or ratio is None:
        return False
    return bool(np.allclose(ratio, 1))


def _from_model(state: State) -> Mask:
    if state["importance_getter"] != "auto":
        raise ValueError("its importances come from a function")
    estimator = state["estimator_" if "estimator_" in state else "estimator"]
    scores = _importances(estimator, state["norm_order"])
    cutoff = state["threshold"]
    if cutoff is None:
        cutoff = 1e-5 if _is_l1(estimator) else "mean"
    if isinstance(cutoff, str):
        factor, _, reference = cutoff.rpartition("*")
        average = {"mean": scores.mean(), "median": np.median(scores)}[reference.strip()]
        cutoff = float(factor or 1) * average
    most = state.get("max_features_", state["max_features"])
    best = np.argsort(-scores, kind="stable")[:most]
    return np.asarray(np.isin(np.arange(len(scores)), best) & (scores >= cutoff))


_MASKS: dict[str, Callable[[State], Mask]] = {
    "SelectKBest": lambda state: _k_best(state, state["k"]),
    "SelectPercentile": lambda state: _percentile(state, state["percentile"]),
    "SelectFpr": lambda state: _MODES["fpr"](state, state["alpha"]),
    "SelectFdr": lambda state: _MODES["fdr"](state, state["alpha"]),
    "SelectFwe": lambda state: _MODES["fwe"](state, state["alpha"]),
    "GenericUnivariateSelect": lambda state: _MODES[state["mode"]](state, state["param"]),
    "VarianceThreshold": lambda state: state["variances_"] > state["threshold"],
    "SelectFromModel": _from_model,
    "RFE": lambda state: state["support_"],
    "RFECV": lambda state: state["support_"],
    "SequentialFeatureSelector": lambda state: state["support_"],
}


@reads_step(*_MASKS)
def read_selector(state: State, incoming: StepInput) -> StepInput:
    incoming = incoming.settled_by(state)
    mask = _MASKS[state.kind](state).tolist()
    inputs = incoming.features(len(mask))
    incoming.context.deselected += [f for f, keep in zip(inputs, mask, strict=True) if not keep]
    return incoming.holding([feature for feature, keep in zip(inputs, mask, strict=True) if keep])
