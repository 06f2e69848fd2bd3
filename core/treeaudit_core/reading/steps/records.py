"""DictVectorizer, whose dicts are read as the rows of a table with a column for each key."""

import math
from collections import defaultdict

from ...model.features import Feature
from ...model.operations import FLOAT32, Encode, Indicate, Operation, Rescale, StoreZero
from ..state import State
from .registry import reads_step
from .step_input import StepInput, number_type


@reads_step("DictVectorizer")
def read_dict_vectorizer(state: State, incoming: StepInput) -> StepInput:
    sparse, dtype = bool(state["sparse"]), number_type(state["dtype"])
    if not incoming.is_raw or dtype not in ("float32", "float64"):
        raise ValueError("its dicts come from another step, or it truncates their numbers")
    # A number under the key "age" is the feature "age", and the text "Oslo" is "city=Oslo".
    parts = [name.partition(state["separator"]) for name in state.labels("feature_names_")]
    categories: dict[str, dict[str, int]] = defaultdict(dict)
    for key, separator, text in parts:
        if separator:
            categories[key][text] = len(categories[key])
    keys = list(dict.fromkeys(key for key, _, _ in parts))
    columns = dict(zip(keys, incoming.features(len(keys), keys), strict=True))
    for key, codes in categories.items():
        encode = Encode((*codes, math.nan), (*map(float, codes.values()), math.nan), -1.0)
        columns[key] = columns[key].then(encode)
    as_number: list[Operation] = [FLOAT32] if dtype == "float32" else []
    as_number += [StoreZero(0.0, 0.0)] if sparse else []
    outputs: list[Feature] = []
    for key, separator, text in parts:
        if separator:
            indicator = columns[key].then(Indicate(categories[key][text]))
            outputs.append(indicator.named(key + separator + text))
        elif key in categories:  # a missing text became a feature: NaN if missing, and otherwise 0
            outputs.append(columns[key].then(Rescale(multiply=0.0)))
        else:
            outputs.append(columns[key].then(*as_number))
    incoming.context.note(
        "keys_read_as_columns",
        "The model takes dicts, so each of their keys is a column of the table. An empty cell in "
        "a column of numbers is read as NaN, whereas DictVectorizer gives 0 for a key that a dict "
        "leaves out. Write 0 where that is meant."
        + (" XGBoost alone takes such a key as missing, so leave it empty there." * sparse),
    )
    return incoming.holding(outputs, sparse, dtype)
