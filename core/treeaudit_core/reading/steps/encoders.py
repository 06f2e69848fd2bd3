"""Steps that turn categories into numbers, or numbers into bins."""

import math
from typing import Any

import numpy as np

from ...model.features import Feature
from ...model.operations import REQUIRE_PRESENT, Bin, Encode, Indicate
from ...reports.common import Label
from ..state import State, as_list
from .registry import reads_step
from .step_input import StepInput


def categories_of(state: State) -> list[list[Any]]:
    return [as_list(column) for column in state["categories_"]]


def encode(categories: list[Any], outputs: list[Any], unknown: float | None) -> Encode:
    """A file has one kind of empty cell. It is the category NaN, or None if there is no NaN."""
    labels: list[Label] = [math.nan if label is None else label for label in categories]
    return Encode(tuple(labels), tuple(map(float, outputs)), unknown)


def _groups(state: State, column: int, size: int) -> list[int] | None:
    """Each category's number once the infrequent ones are merged, which get the last."""
    if not state.get("_infrequent_enabled"):
        return None
    mapping = state["_default_to_infrequent_mappings"][column]
    if mapping is None:
        return None
    groups = [int(group) for group in as_list(mapping)]
    return groups + [0] * (size - len(groups))  # an ordinal encoder leaves out its missing one


def _one_hot(state: State, inputs: list[Feature]) -> list[Feature]:
    if state.get("feature_name_combiner", "concat") != "concat":
        raise ValueError("its names come from a function")
    dropped = state.get("_drop_idx_after_grouping", state["drop_idx_"])
    on_unknown = state["handle_unknown"]
    outputs = []
    for column, (feature, names) in enumerate(zip(inputs, categories_of(state), strict=True)):
        categories, unknown = names, None if on_unknown == "error" else -1.0
        groups = _groups(state, column, len(names))
        if groups is not None:
            rare = max(groups)
            names = [name for name, group in zip(names, groups, strict=True) if group < rare]
            names.append("infrequent_sklearn")
            if on_unknown in ("infrequent_if_exist", "warn"):
                unknown = float(rare)
        coded = feature.then(encode(categories, groups or list(range(len(names))), unknown))
        outputs += [
            coded.then(Indicate(group)).named(f"{feature.name}_{name}")
            for group, name in enumerate(names)
            if dropped is None or group != dropped[column]
        ]
    return outputs


@reads_step("OneHotEncoder")
def read_one_hot(state: State, incoming: StepInput) -> StepInput:
    sparse = state["sparse_output" if "sparse_output" in state else "sparse"]
    return incoming.holding(_one_hot(state, incoming.inputs_of(state)), bool(sparse))


def ordinal_codes(state: State, inputs: list[Feature]) -> list[Feature]:
    strict = state["handle_unknown"] == "error"
    unknown = None if strict else float(state["unknown_value"])
    missing = state["_missing_indices"]
    outputs = []
    for column, (feature, labels) in enumerate(zip(inputs, categories_of(state), strict=True)):
        codes: list[Any] = _groups(state, column, len(labels)) or list(range(len(labels)))
        if column in missing:
            codes[missing[column]] = state["encoded_missing_value"]
        outputs.append(feature.then(encode(labels, codes, unknown)))
    return outputs


@reads_step("OrdinalEncoder")
def read_ordinal(state: State, incoming: StepInput) -> StepInput:
    return incoming.holding(ordinal_codes(state, incoming.inputs_of(state)), sparse=False)


@reads_step("TargetEncoder")
def read_target(state: State, incoming: StepInput) -> StepInput:
    multiclass = state["target_type_"] == "multiclass"
    suffixes = [f"_{label}" for label in state.labels("classes_")] if multiclass else [""]
    means = np.atleast_1d(state["target_mean_"]).tolist()
    encodings = iter(state["encodings_"])
    outputs = [
        feature.then(encode(labels, as_list(encoding), float(mean))).named(feature.name + suffix)
        for feature, labels in zip(incoming.inputs_of(state), categories_of(state), strict=True)
        for suffix, mean, encoding in zip(suffixes, means, encodings, strict=False)
    ]
    return incoming.holding(outputs, sparse=False)


@reads_step("KBinsDiscretizer")
def read_bins(state: State, incoming: StepInput) -> StepInput:
    if getattr(state["dtype"], "name", "float64") != "float64":
        raise ValueError("it bins in float32")
    binned = [
        feature.then(REQUIRE_PRESENT, Bin(tuple(map(float, as_list(edges)[1:-1]))))
        for feature, edges in zip(incoming.inputs_of(state), state["bin_edges_"], strict=True)
    ]
    if state["encode"] == "ordinal":
        return incoming.holding(binned, sparse=False)
    return incoming.holding(_one_hot(state["_encoder"], binned), state["encode"] == "onehot")
