"""Steps that hold other steps."""

from dataclasses import replace
from typing import Any

from ...model.features import Feature
from ...model.operations import Rescale
from ..state import State
from .registry import read_step, reads_step
from .step_input import StepInput


@reads_step("Pipeline")
def read_pipeline(state: State, incoming: StepInput) -> StepInput:
    for name, step in state["steps"]:
        incoming = read_step(name, step, incoming)
    return incoming


@reads_step("FrozenEstimator")
def read_frozen(state: State, incoming: StepInput) -> StepInput:
    return read_step("frozen", state["estimator"], incoming)


@reads_step("ColumnTransformer")
def read_column_transformer(state: State, incoming: StepInput) -> StepInput:
    inputs = incoming.inputs_of(state)
    indices, spans = state["_transformer_to_input_indices"], state["output_indices_"]
    outputs: list[Feature] = []
    for name, step, selection in state["transformers_"]:
        chosen = [inputs[index] for index in indices[name]]
        if _is_dropped(step) or not chosen:
            continue
        part = replace(incoming.holding(chosen), is_vector=isinstance(selection, str | int))
        features = read_step(name, step, part).features(spans[name].stop - spans[name].start)
        outputs += _labelled(state, name, features)
    return incoming.holding(outputs, sparse=bool(state["sparse_output_"]))


@reads_step("FeatureUnion")
def read_feature_union(state: State, incoming: StepInput) -> StepInput:
    steps = [(name, step) for name, step in state["transformer_list"] if not _is_dropped(step)]
    if not isinstance(incoming.source, list):  # a union does not record its input, but its parts do
        incoming = replace(
            incoming, source=incoming.inputs_of(_first_recorder([s for _, s in steps]))
        )
    outputs: list[Feature] = []
    sparse = False
    for name, step in steps:
        part = read_step(name, step, incoming)
        if not isinstance(part.source, list):
            raise TypeError("the width of one part is unknown")
        outputs += _labelled(state, name, part.source)
        sparse |= part.sparse
    return incoming.holding(outputs, sparse)


def _first_recorder(steps: list[Any]) -> State:
    for step in steps:
        if isinstance(step, State) and "n_features_in_" in step:
            return step
        if isinstance(step, State) and (inner := step.get("steps") or step.get("transformer_list")):
            return _first_recorder([part for _, part in inner])
    raise ValueError("no part recorded its input")


def _is_dropped(step: Any) -> bool:
    return isinstance(step, str) and step == "drop"


def _labelled(state: State, part: str, features: list[Feature]) -> list[Feature]:
    """One part's outputs, with the container's weight and naming."""
    weight = (state.get("transformer_weights") or {}).get(part)
    if weight is not None:
        rescale = Rescale(multiply=float(weight))
        features = [feature.then(rescale) for feature in features]
    style = state.get("verbose_feature_names_out", True)
    if style is False:
        return features
    if not isinstance(style, str):
        style = "{transformer_name}__{feature_name}"
    # Not str.format, which would follow attribute names from the file.
    before, _, after = style.replace("{transformer_name}", part).partition("{feature_name}")
    return [feature.named(before + feature.name + after) for feature in features]
