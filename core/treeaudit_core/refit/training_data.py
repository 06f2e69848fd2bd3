"""A training table as a fit takes it: inputs in their own types, labels, weights and groups."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Array, Floats, Ints
from ..model.features import Column
from ..model.model import Model
from ..reading.observations import Observations
from ..reading.tables import Table, Text
from ..reports.common import Label
from .templates import EstimatorTemplate

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class TrainingData:
    model: Model  # the submitted one, which says what type each column had
    template: EstimatorTemplate
    table: Table
    observations: Observations

    @property
    def classes(self) -> Ints | None:
        """Each row's position among a classifier's classes."""
        return self.observations.outcomes if self.model.classes else None

    @property
    def weights(self) -> Floats | None:
        return self.observations.weights

    @cached_property
    def labels(self) -> Array | None:
        """The target as the model knows it. An anomaly detector has none."""
        outcomes = self.observations.outcomes
        if outcomes is None or not self.model.classes:
            return outcomes
        labels: Array = np.array(self.model.classes[0])[outcomes]
        return labels

    @cached_property
    def inputs(self) -> "DataFrame | Array":
        import pandas as pd

        model, table = self.model, self.table
        labels: dict[Column, list[Label]] = {}
        for feature in {f.encoding(): f for f in model.features if f.encoding()}.values():
            labels[feature.column] = feature.labels()
        columns = {}
        for column in model.columns:
            values = table.columns.get(column.name, np.zeros(table.n_rows))  # one that it drops
            typed = _typed(values, labels.get(column, []))
            as_category = (
                self.template.takes_category_dtype
                and column.name in model.native_categories
                and model.has_names
            )
            columns[column.name] = pd.Series(
                typed, dtype="category" if as_category else typed.dtype
            )
        frame = pd.DataFrame(columns)
        return frame if model.has_names else frame.to_numpy()


def _typed(values: Array | Text, labels: list[Label]) -> Array:
    """A column in the type that it had in fitting, on which the names of its features depend."""
    if isinstance(values, Text):
        column: Array = values.values[values.codes]
        return column
    kind = type(labels[0]) if labels else float
    present = ~np.isnan(values)
    if kind is float or (values[present] != values[present].astype(kind)).any():
        return values
    if present.all():
        return values.astype(kind)
    column = values.astype(object)
    column[present] = values[present].astype(kind).tolist()
    return column
