"""Estimators that stand for the one model inside them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Floats, Ints
from ..errors import InputError, quote
from ..features import Column, Feature
from ..model import Prediction, Predictor
from ..operations import Clip, Operation, Rescale
from ..preprocessing import Frame, read_step
from ..preprocessing.opaque import load, quietly
from ..preprocessing.scalers import known_curve
from ..state import State
from ..tree import Trees
from .part import Part, read_part, reads, unreproducible


@reads("sklearn.Pipeline", fitted="steps")
def read_pipeline(state: State, frame: Frame) -> Part:
    *steps, (_, final) = state["steps"]
    for name, step in steps:
        frame = read_step(name, step, frame)
    return read_part(final, frame)


@reads(
    "sklearn.GridSearchCV", "sklearn.RandomizedSearchCV",
    "sklearn.HalvingGridSearchCV", "sklearn.HalvingRandomSearchCV",
    fitted="cv_results_",
)  # fmt: skip
def read_search(state: State, frame: Frame) -> Part:
    if "best_estimator_" not in state:
        raise InputError(
            "not_fitted",
            f"The {state.kind} kept no fitted model. Run the search again with refit=True.",
        )
    return read_part(state["best_estimator_"], frame.settled_by(state))


@reads("sklearn.FrozenEstimator", fitted="estimator")
def read_frozen(state: State, frame: Frame) -> Part:
    return read_part(state["estimator"], frame)


@reads("stable_cart.RepresentativeEstimator", fitted="selected_estimator_")
def read_representative(state: State, frame: Frame) -> Part:
    frame = frame.settled_by(state)
    selected = read_part(state["selected_estimator_"], frame)
    selected = replace(selected, training_rows=None, sees_every_row=False)
    if not frame.context.with_members:
        return selected
    return replace(selected, members=[read_part(one, frame) for one in state["candidates_"]])


@dataclass(frozen=True)
class Untransformed:
    """Maps a regressor's output back to the units of the target."""

    inner: Predictor
    forward: tuple[tuple[Operation, ...], ...] = ()  # per output, to be undone
    backward: Operation | None = None
    transformer: Any = None

    def fingerprint_values(self) -> tuple[object, ...]:
        return (self.inner, self.forward, self.backward, self.transformer)

    def __call__(self, trees: Trees, leaves: Ints) -> Prediction:
        values: Floats = self.inner(trees, leaves).values.astype(np.float64)
        for output, operations in enumerate(self.forward[: values.shape[1]]):
            for operation in reversed(operations):
                values[:, output] = operation.invert(values[:, output])
        if self.backward is not None:
            values = self.backward.apply(values)
        if self.transformer is not None:
            try:
                with quietly():
                    values = np.asarray(self.transformer.inverse_transform(values), np.float64)
            except Exception as error:
                raise InputError(
                    "step_failed",
                    f"The target's transformer raised {quote(str(error))}. Refit the model with "
                    "the service's version of scikit-learn.",
                ) from None
        return Prediction(values)


def _untransformed(inner: Predictor, step: State, frame: Frame) -> Untransformed:
    if step.key == "sklearn.FunctionTransformer":
        curve = known_curve(step["inverse_func"], step["inv_kw_args"])
        if curve or step["inverse_func"] is None:
            return Untransformed(inner, backward=curve)
    elif step.package == "sklearn" and step.kind.endswith("Scaler"):
        targets = frame.holding(lambda _, width: [Feature("y", Column("y", 0))] * width, False)
        scaled = read_step("target", step, targets).features(step["n_features_in_"])
        chains = tuple(feature.operations for feature in scaled)
        if all(chain and isinstance(chain[-1], Rescale | Clip) for chain in chains):
            return Untransformed(inner, forward=chains)
    return Untransformed(inner, transformer=load(f"'target' ({step.kind})", step, frame.context))


@reads("sklearn.TransformedTargetRegressor", fitted="regressor_")
def read_transformed_target(state: State, frame: Frame) -> Part:
    step = state["transformer_"]

    def restored(part: Part) -> Part:
        predictor = None
        if part.task != "regression":
            raise ValueError("its regressor is not one")
        try:
            predictor = part.predictor and _untransformed(part.predictor, step, frame)
        except ValueError as error:
            unreproducible(frame, f"the target's {step.kind} is not run: {error}")
        return replace(part, predictor=predictor)

    inner = read_part(state["regressor_"], frame.settled_by(state))
    return replace(restored(inner), members=[restored(member) for member in inner.members])
