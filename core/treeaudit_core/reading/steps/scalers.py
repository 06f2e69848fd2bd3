"""Steps that change each number and keep its column."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ...model.operations import CURVES, Clip, Curve, Operation, Rescale, RescaleFloat32
from ..state import Named, State
from .registry import reads_step
from .step_input import StepInput


def in_dtype(rescale: Rescale, dtype: str, rounds_constants: bool) -> Rescale:
    """``rescale`` as it works on an array of this type."""
    if dtype != "float32":
        return rescale
    constants = rescale.subtract, rescale.divide, rescale.multiply, rescale.add
    return RescaleFloat32(*constants, rounds_constants)


def _rounds_constants(state: State, incoming: StepInput) -> bool:
    """Whether the scaler's own numbers are float32 when it is given a float32 array."""
    if state.kind == "StandardScaler" and not incoming.sparse:
        return state.version >= (1, 8)
    return getattr(state.get("scale_"), "dtype", None) == np.float32


def _each(
    state: State, incoming: StepInput, steps: Iterable[Rescale], *after: Operation
) -> StepInput:
    features, rounds = [], _rounds_constants(state, incoming)
    for feature, step in zip(incoming.inputs_of(state), steps, strict=True):
        if not np.isfinite([step.divide, step.multiply]).all():
            step = Rescale(add=np.nan)  # fitted on a column with no values
        if step.divide == 0 or step.multiply == 0:
            raise ValueError("a scale is zero")
        features.append(feature.then(in_dtype(step, incoming.dtype, rounds), *after))
    return incoming.holding(features, dtype=incoming.float_dtype)


def _centre_and_scale(
    state: State, incoming: StepInput, centre: str | None, scaled: bool, *after: Operation
) -> StepInput:
    inputs = incoming.inputs_of(state)
    incoming, size = replace(incoming, source=inputs), len(inputs)
    centres = state.floats(centre, size).tolist() if centre else [0.0] * size
    scales = state.floats("scale_", size).tolist() if scaled else [1.0] * size
    # A sparse matrix cannot be centred, and is multiplied by the reciprocal rather than divided.
    steps = (
        Rescale(multiply=1 / scale) if incoming.sparse else Rescale(subtract=centre, divide=scale)
        for centre, scale in zip(centres, scales, strict=True)
    )
    return _each(state, incoming, steps, *after)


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
    return _each(state, replace(incoming, source=inputs), steps, *clip)


def known_curve(function: object, arguments: object) -> Curve | None:
    """The operation for a NumPy function such as log1p, found by name and never imported."""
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
    curve = replace(curve, dtype=np.result_type(incoming.dtype, np.float16).name)
    incoming = replace(incoming, dtype=curve.dtype)
    if state.get("feature_names_out") == "one-to-one":
        return incoming.map(lambda inputs: [feature.then(curve) for feature in inputs])
    incoming.note_positions(f"FunctionTransformer({curve.name})")
    return incoming.map(lambda inputs: [f.then(curve).named(f"x{i}") for i, f in enumerate(inputs)])
