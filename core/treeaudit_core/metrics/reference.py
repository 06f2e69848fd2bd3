"""How far refits agree with the submitted model, which is the first model of each batch."""

from typing import Literal, NamedTuple

import numpy as np

from ..arrays import Array, Floats, Ints, Mask, kernel
from ..predict.ensemble_predictions import PredictionBatch
from .accumulators import mean_error

# The share of equal paths or decisions, or the mean absolute difference in values or probabilities.
Measure = Literal["paths", "decisions", "values", "probabilities"]


class Estimate(NamedTuple):
    """A mean over refits, and its standard error."""

    value: float | None = None
    error: float | None = None


def estimate(per_refit: Floats) -> Estimate:
    if not len(per_refit):
        return Estimate()
    return Estimate(float(per_refit.mean()), mean_error(per_refit))


@kernel()
def _sum_by_group(values: Array, valid: Mask, groups: Ints, sums: Floats) -> None:
    for model in range(len(values)):
        for row in range(len(groups)):
            sums[model, groups[row]] += values[model, row] * valid[model, row]


class ReferenceAgreement:
    """Sums for each refit and each group of rows, such as those with one decision."""

    def __init__(self, n_refits: int, n_groups: int) -> None:
        self.rows = np.zeros(n_groups, np.int64)
        self._taken = np.zeros((n_refits, n_groups))  # the rows that each refit does not refuse
        self._sums: dict[Measure, Floats] = {}

    def add(self, batch: PredictionBatch, groups: Ints) -> None:
        groups, valid = groups.astype(np.int32, copy=False), batch.valid[1:]
        self.rows += np.bincount(groups, minlength=len(self.rows))
        _sum_by_group(valid, valid, groups, self._taken)

        def tally(measure: Measure, per_row: Array) -> None:
            sums = self._sums.setdefault(measure, np.zeros_like(self._taken))
            _sum_by_group(per_row, valid, groups, sums)

        if batch.paths is not None:
            tally("paths", batch.paths[1:] == batch.paths[0])
        if batch.labels is not None:
            tally("decisions", batch.labels[1:] == batch.labels[0])
        if batch.values is not None:
            tally("values", np.abs(batch.values[1:] - batch.values[0]))
        if batch.probabilities is not None:
            differences = np.abs(batch.probabilities[1:] - batch.probabilities[0])
            tally("probabilities", differences.mean(axis=2))

    def mean(self, measure: Measure, groups: slice = slice(None)) -> Estimate:
        if measure not in self._sums:
            return Estimate()
        sums, rows = self._sums[measure][:, groups].sum(axis=1), self._taken[:, groups].sum(axis=1)
        return estimate(sums[rows > 0] / rows[rows > 0])

    def mape(self, groups: slice = slice(None)) -> Estimate:
        """The share of decisions that differ, or the mean absolute difference in values."""
        same, error = self.mean("decisions", groups)
        return self.mean("values", groups) if same is None else Estimate(1 - same, error)
