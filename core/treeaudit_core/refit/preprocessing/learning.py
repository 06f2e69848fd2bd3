"""What each common step learns from a sample, under scikit-learn's names and with its arithmetic.

Each function is given the step as the library fitted it on the whole table, and returns the
attributes that a fit on the sample would give other values.
"""

import math
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any, Literal, NamedTuple

import numpy as np

from ...arrays import Array, Floats, Ints, Mask
from ...model.features import Feature
from ...model.operations import Indicate
from ...reading.state import State, as_list
from ...reading.steps.encoders import encode
from .columns import Columns, NotCovered

_EPSILON = float(np.finfo(np.float64).eps)

Layout = Literal["C", "F"]
Attributes = dict[str, Any]


class Drawn(NamedTuple):
    """A sample, as one step receives it."""

    columns: Columns
    inputs: Sequence[Feature]
    rows: Ints
    counts: Floats
    layout: Layout  # NumPy adds up in another order, and so rounds otherwise, in each

    def matrix(self) -> Floats:
        matrix = np.empty((len(self.rows), len(self.inputs)), order=self.layout)
        for place, feature in enumerate(self.inputs):
            matrix[:, place] = self.columns.numbers(feature).take(self.rows)
        return matrix


class Learnt(NamedTuple):
    attributes: Attributes  # plain lists, so that they can be compared
    stored: int = 0  # how many cells a sparse output holds


class Overlay(State):
    """A fitted step with some attributes replaced."""

    def __init__(self, base: State, attributes: Attributes) -> None:
        self.module, self.kind = base.module, base.kind
        self._base, self._attributes = base, dict(attributes)

    def keys(self) -> Any:
        return self._base.keys()

    def __contains__(self, name: str) -> bool:
        return name in self._base

    def __getitem__(self, name: str) -> Any:
        if name not in self._attributes:
            self._attributes[name] = self._base[name]
        return self._attributes[name]

    def peek(self, name: str) -> Any:
        return self[name]

    def revive(self) -> Any:
        raise NotCovered(f"its {self.kind} has a setting that only the library can apply")


def _unless_zero(scales: Floats) -> Floats:
    return np.where(scales < 10 * _EPSILON, 1.0, scales)


def standard_scaler(state: State, drawn: Drawn) -> Learnt:
    if not (state["with_mean"] or state["with_std"]):
        return Learnt({})
    matrix = drawn.matrix()
    missing = np.isnan(matrix)
    size = len(matrix) - missing.sum(0)
    np.copyto(matrix, 0.0, where=missing)
    mean = matrix.sum(0) / size
    if not state["with_std"]:
        return Learnt({"mean_": mean.tolist()})
    matrix -= mean
    np.copyto(matrix, 0.0, where=missing)
    correction = matrix.sum(0)
    matrix *= matrix
    variance = (matrix.sum(0) - correction**2 / size) / size
    is_constant = variance <= size * _EPSILON * variance + (size * mean * _EPSILON) ** 2
    scale = np.where(is_constant, 1.0, np.sqrt(variance))
    return Learnt({"mean_": mean.tolist(), "scale_": scale.tolist()})


def min_max_scaler(state: State, drawn: Drawn) -> Learnt:
    matrix, (low, high) = drawn.matrix(), state["feature_range"]
    least = np.fmin.reduce(matrix)
    scale = (float(high) - float(low)) / _unless_zero(np.fmax.reduce(matrix) - least)
    return Learnt({"scale_": scale.tolist(), "min_": (low - least * scale).tolist()})


def max_abs_scaler(state: State, drawn: Drawn) -> Learnt:
    return Learnt({"scale_": _unless_zero(np.fmax.reduce(np.abs(drawn.matrix()))).tolist()})


def robust_scaler(state: State, drawn: Drawn) -> Learnt:
    matrix, learnt, ends = drawn.matrix(), {}, state["quantile_range"]
    if state["with_centering"]:
        learnt["center_"] = _medians(matrix, np.isnan(matrix))
    if state["with_scaling"]:
        if np.isnan(matrix).all(0).any():
            raise NotCovered("its RobustScaler is given a column with no values")
        percentile = np.nanpercentile if np.isnan(matrix).any() else np.percentile
        low, high = percentile(matrix, ends, axis=0)
        scale = _unless_zero(high - low)
        if state["unit_variance"]:
            from scipy.special import ndtri

            scale /= ndtri(ends[1] / 100) - ndtri(ends[0] / 100)
        learnt["scale_"] = scale.tolist()
    return Learnt(learnt)


def _medians(matrix: Floats, missing: Mask) -> list[float]:
    ranked = np.sort(np.where(missing, np.nan, matrix), axis=0)  # NaN comes last
    size, each = len(matrix) - missing.sum(0), np.arange(matrix.shape[1])
    return list(((ranked[(size - 1) // 2, each] + ranked[size // 2, each]) / 2).tolist())


def simple_imputer(state: State, drawn: Drawn) -> Learnt:
    marker = state["missing_values"]
    flag = Indicate(marker if isinstance(marker, str | int | float) else math.nan)
    if state["strategy"] in ("mean", "median"):
        matrix = drawn.matrix()
        missing = flag.marked(matrix)
        n_missing = missing.sum(0).tolist()
        np.copyto(matrix, 0.0, where=missing)
        fills = (
            _medians(matrix, missing)
            if state["strategy"] == "median"
            else (matrix.sum(0) / (len(matrix) - missing.sum(0))).tolist()
        )
    elif state["strategy"] in ("most_frequent", "constant"):
        modes = [_mode(flag, *drawn.columns.tally(one, drawn.counts)) for one in drawn.inputs]
        fills, n_missing = map(list, zip(*modes, strict=True))
    else:
        raise NotCovered("its SimpleImputer has a strategy of its own")
    before = state.labels("statistics_")
    for place, count in enumerate(n_missing):
        is_empty = count == len(drawn.rows)
        if is_empty and not state["keep_empty_features"]:
            fills[place] = math.nan
        elif state["strategy"] == "constant":
            fills[place] = before[place]
        elif is_empty:
            fills[place] = 0
        else:  # a table holds floats where the library was given integers
            fills[place] = type(before[place])(fills[place])
    learnt: Attributes = {"statistics_": fills}
    if state["add_indicator"]:
        if state["indicator_"].labels("features_") and not any(n_missing):
            raise NotCovered("a sample has no missing value")  # the output changes its layout
        learnt["indicator_.features_"] = np.flatnonzero(n_missing).tolist()
    return Learnt(learnt)


def _mode(flag: Indicate, values: Array, counts: Floats) -> tuple[Any, float]:
    """The most frequent value, the least of them if there are several, and the missing count."""
    missing = flag.marked(values)
    return values[np.where(missing, -1, counts).argmax()], float(counts @ missing)


class _Categories:
    """Learns an encoder. A sample's categories are among those of the whole table."""

    def __init__(self, state: State) -> None:
        self._all = [as_list(own) for own in state["categories_"]]
        self._coders = [encode(own, list(range(len(own))), None) for own in self._all]
        self._places: dict[tuple[int, Feature], Ints] = {}
        self._are_given = not isinstance(state["categories"], str)

    def _counts(self, column: int, feature: Feature, drawn: Drawn) -> list[float]:
        values, by_value = drawn.columns.tally(feature, drawn.counts)
        if (column, feature) not in self._places:
            self._places[column, feature] = self._coders[column].positions(values) + 1
        places = self._places[column, feature]
        unknown, *counts = np.bincount(places, by_value, len(self._all[column]) + 1).tolist()
        if unknown and not self._are_given:
            raise NotCovered("a step before its encoder gives each sample other categories")
        return list(counts)

    def __call__(self, state: State, drawn: Drawn) -> Learnt:
        if len(drawn.inputs) != len(self._all):
            raise NotCovered("a step before its encoder gives each sample other columns")
        categories, tallies = [], []
        for column, (own, feature) in enumerate(zip(self._all, drawn.inputs, strict=True)):
            counts = self._counts(column, feature, drawn)
            if not (self._are_given or all(counts)):
                own, counts = list(compress(own, counts)), list(filter(None, counts))
            categories.append(own)
            tallies.append(counts)
        learnt: Attributes = {"categories_": categories}
        if state.kind == "OrdinalEncoder":
            missing = {i: len(own) - 1 for i, own in enumerate(categories) if own[-1] != own[-1]}
            learnt["_missing_indices"] = missing
            tallies = [own[: missing.get(i)] for i, own in enumerate(tallies)]
        groups: list[list[int] | None] = [None] * len(tallies)
        if state["_infrequent_enabled"]:
            groups = [_merged(state, np.array(own), len(drawn.rows)) for own in tallies]
            learnt["_default_to_infrequent_mappings"] = groups
        stored = sum(map(sum, tallies))
        if state.get("drop") is not None:
            dropped = learnt["_drop_idx_after_grouping"] = self._dropped(state, tallies, groups)
            for own, merged, drop in zip(tallies, groups, dropped, strict=True):
                stored -= sum(compress(own, (n == drop for n in merged or range(len(own)))))
        return Learnt(learnt, int(stored))

    def _dropped(
        self, state: State, tallies: list[list[float]], groups: list[list[int] | None]
    ) -> list[int | None]:
        widths = [max(g) + 1 if g else len(own) for own, g in zip(tallies, groups, strict=True)]
        if isinstance(state["drop"], str):
            return [0 if state["drop"] == "first" or width == 2 else None for width in widths]
        if widths != list(map(len, self._all)):
            raise NotCovered("its OneHotEncoder drops named categories, and some are rare")
        return as_list(state["_drop_idx_after_grouping"])


def _merged(state: State, counts: Floats, n_rows: int) -> list[int] | None:
    """Each category's number, with the infrequent ones last and together. None if none are."""
    least, most = state["min_frequency"] or 0, state["max_categories"]
    is_rare = counts < (least if isinstance(least, int) else n_rows * least)
    if most is not None and most < len(counts) - is_rare.sum() + 1:
        is_rare[np.argsort(counts, kind="stable")[: len(counts) - most + 1]] = True
    numbers = np.where(is_rare, (~is_rare).sum(), (~is_rare).cumsum() - 1)
    return list(numbers.tolist()) if is_rare.any() else None


def of_column(attributes: Attributes, column: int) -> Attributes:
    """What a step would have learnt if it had been given only this one of its columns."""
    own: Attributes = {}
    for name, values in attributes.items():
        if name == "_missing_indices":
            own[name] = {0: values[column]} if column in values else {}
        elif name == "indicator_.features_":
            own[name] = [0] * (column in values)
        else:
            own[name] = [values[column]]
    return own


Learner = Callable[[State, Drawn], Learnt]
# For each class of step, what makes its learner.
LEARNERS: dict[str, Callable[[State], Learner]] = {
    "StandardScaler": lambda _: standard_scaler,
    "MinMaxScaler": lambda _: min_max_scaler,
    "MaxAbsScaler": lambda _: max_abs_scaler,
    "RobustScaler": lambda _: robust_scaler,
    "SimpleImputer": lambda _: simple_imputer,
    "OneHotEncoder": _Categories,
    "OrdinalEncoder": _Categories,
    "FunctionTransformer": lambda _: lambda state, drawn: Learnt({}),
}
