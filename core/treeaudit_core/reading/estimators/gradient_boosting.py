"""scikit-learn's GradientBoostingClassifier and GradientBoostingRegressor."""

import numpy as np

from ...arrays import Floats
from ...errors import quote
from ..state import State
from ..steps import StepInput
from .additive import Additive, boosted
from .cart import as_cart_sees, require_values, tree_source
from .parsed import ParsedEstimator, classes_of, reads, unreproducible
from .untested import checks_attributes

_CLASSIFIER_LOSSES = ("log_loss", "deviance", "exponential")
_REGRESSOR_LOSSES = ("squared_error", "ls", "absolute_error", "lad", "huber", "quantile")


def _start(state: State, width: int, steepness: float) -> Floats | None:
    """The margins before any tree, if they are the same for every row."""
    init = state["init_"]
    if not isinstance(init, State):
        return np.zeros(width)
    if init.key == "sklearn.DummyRegressor":
        return np.asarray(init["constant_"], np.float64).ravel()
    if init.key != "sklearn.DummyClassifier" or init["strategy"] != "prior":
        return None
    tiny = np.finfo(np.float64 if state.version >= (1, 8) else np.float32).eps
    logs = np.log(np.clip(np.asarray(init["class_prior_"], np.float64), tiny, 1 - tiny))
    if width == 1:
        return np.asarray((logs[1:] - logs[:1]) / steepness)
    return np.asarray(logs - logs.mean() if state.version >= (1, 4) else logs)


@reads(
    "sklearn.GradientBoostingClassifier", "sklearn.GradientBoostingRegressor", fitted="estimators_"
)
@checks_attributes
def read_gradient_boosting(state: State, incoming: StepInput) -> ParsedEstimator:
    features = as_cart_sees(state, incoming, takes_missing=False)
    rounds, identity = state["estimators_"], np.arange(len(features))
    sources = [tree_source(tree, incoming, identity) for trees in rounds for tree in trees]
    require_values(sources, (1, 1))
    classes = classes_of(state["classes_"]) if state.kind.endswith("Classifier") else None
    width = len(rounds[0])
    if state["loss"] not in (_CLASSIFIER_LOSSES if classes else _REGRESSOR_LOSSES):
        unreproducible(incoming, f"the loss {quote(state['loss'])} is not reproduced")
        return boosted(sources, features, classes, None)
    steepness = 2.0 if state["loss"] == "exponential" else 1.0
    start = _start(state, width, steepness)
    if start is None:
        unreproducible(incoming, "the booster starts from another estimator (`init`)")
        if not state["init_"].key.startswith("sklearn.Dummy"):
            incoming.context.beside_trees += features
        return boosted(sources, features, classes, None)
    predictor = Additive(
        start,
        np.arange(len(sources)) % width,
        np.full(len(sources), float(state["learning_rate"])),
        "identity" if not classes else "sigmoid" if width == 1 else "softmax",
        len(classes[0]) if classes else 0,
        steepness,
        ties_go_up=steepness == 2 or state.version >= (1, 4),
    )
    sees_every_row = state["subsample"] == 1 and state["n_iter_no_change"] is None
    return boosted(sources, features, classes, predictor, sees_every_row)
