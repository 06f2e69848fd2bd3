"""Steps that change each number and keep its column."""

from collections.abc import Iterable

import numpy as np

from ...model.features import Feature
from ...model.operations import CURVES, Clip, Curve, Operation, Rescale
from ..state import Named, State
from .registry import reads_step
from .step_input import StepInput


def _each(
    incoming: StepInput, inputs: list[Feature], steps: Iterable[Rescale], *after: Operation
) -> StepInput:
    features = []
    for feature, step in zip(inputs, steps, strict=True):
        if not np.isfinite([step.divide, step.multiply]).all():
            step = Rescale(add=np.nan)  # fitted on a column with no values
        if step.divide == 0 or step.multiply == 0:
            raise ValueError("a scale is zero")
        features.append(feature.then(step, *after))
    return incoming.holding(features)


def _centre_and_scale(
    state: State, incoming: StepInput, centre: str | None, scaled: bool, *after: Operation
) -> StepInput:
    inputs = incoming.inputs_of(state)
    size = len(inputs)
    centres = state.floats(centre, size).tolist() if centre else [0.0] * size
    scales = state.floats("scale_", size).tolist() if scaled else [1.0] * size
    steps = (
        Rescale(multiply=1 / scale) if incoming.sparse else Rescale(subtract=centre, divide=scale)
        for centre, scale in zip(centres, scales, strict=True)
    )
    return _each(incoming, inputs, steps, *after)


@reads_step("StandardScaler")
def read_standard(state: State, incoming: StepInput) -> StepInput:
    return _centre_and_scale(
        state, incoming, "mean_" if state["with_mean"] else None, state["with_std"]
    )


@reads_step("RobustScaler")
def read_robust(state: State, incoming: StepInput) -> StepInput:
    centre = "center_" if state["with_centering"] else None
    return _centre_and_scale(state, incoming, centre, state["with_scaling"])


@reads_step("MaxAbsScaler")
def read_max_abs(state: State, incoming: StepInput) -> StepInput:
    clip = [Clip(-1.0, 1.0)] if state.get("clip") else []
    return _centre_and_scale(state, incoming, None, True, *clip)


@reads_step("MinMaxScaler")
def read_min_max(state: State, incoming: StepInput) -> StepInput:
    inputs = incoming.inputs_of(state)
    scales, offsets = (state.floats(name, len(inputs)).tolist() for name in ("scale_", "min_"))
    steps = (Rescale(multiply=a, add=b) for a, b in zip(scales, offsets, strict=True))
    clip = [Clip(*map(float, state["feature_range"]))] if state["clip"] else []
    return _each(incoming, inputs, steps, *clip)


def known_curve(function: object, arguments: object) -> Curve | None:
    """Our own operation for one of NumPy's increasing functions. The named one is not imported."""
    if isinstance(function, Named) and function.package == "numpy" and not arguments:
        return Curve(function.name) if function.name in CURVES else None
    return None


@reads_step("FunctionTransformer")
def read_function(state: State, incoming: StepInput) -> StepInput:
    if "n_features_in_" in state:
        incoming = incoming.holding(incoming.inputs_of(state))
    if state["func"] is None:
        return incoming
    curve = known_curve(state["func"], state["kw_args"])
    if curve is None:
        raise ValueError("not a known increasing function")
    if state.get("feature_names_out") == "one-to-one":
        return incoming.map(lambda inputs: [feature.then(curve) for feature in inputs])
    incoming.note_positions(f"FunctionTransformer({curve.name})")
    return incoming.map(lambda inputs: [f.then(curve).named(f"x{i}") for i, f in enumerate(inputs)])
