"""How far refits agree with the submitted model, which is the first of the models surveyed."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array, Floats, Mask
from ..predict.ensemble_predictions import PredictionBatch
from ..reports.common import Label
from ..reports.refits import AgainstModel, ClassAgreement
from .accumulators import mean_error

Estimate = tuple[float | None, float | None]  # a mean over refits, and its standard error


def estimate(per_refit: Floats | None) -> Estimate:
    return (None, None) if per_refit is None else (float(per_refit.mean()), mean_error(per_refit))


class ReferenceAgreement:
    """Sums for each refit, kept apart by the label that the submitted model gives the row."""

    def __init__(self, labels: Sequence[Label], own_labels: int) -> None:
        self._labels = labels[:own_labels]
        self._rows = np.zeros(max(len(self._labels), 1))
        self._sums: dict[str, Floats] = {}

    def add(self, answers: PredictionBatch) -> None:
        group = (
            np.zeros(len(answers.rows), np.int32) if answers.labels is None else answers.labels[0]
        )
        self._rows += np.bincount(group, minlength=len(self._rows))

        def tally(name: str, per_row: Array) -> None:
            sums = np.array([np.bincount(group, own, len(self._rows)) for own in per_row])
            self._sums[name] = self._sums.get(name, 0) + sums

        if answers.paths is not None:
            tally("paths", answers.paths[1:] == answers.paths[0])
        if answers.labels is not None:
            tally("decisions", answers.labels[1:] == answers.labels[0])
        if answers.values is not None:
            tally("values", np.abs(answers.values[1:] - answers.values[0]))
        if answers.probabilities is not None:
            differences = np.abs(answers.probabilities[1:] - answers.probabilities[0])
            tally("probabilities", differences.mean(axis=2))

    def _mean(self, name: str, groups: slice = slice(None)) -> Floats | None:
        rows = self._rows[groups].sum()
        return (
            self._sums[name][:, groups].sum(axis=1) / rows if name in self._sums and rows else None
        )

    def mape(self) -> Estimate:
        decisions = self._mean("decisions")
        return estimate(self._mean("values") if decisions is None else 1 - decisions)

    def probability_mape(self) -> Estimate:
        return estimate(self._mean("probabilities"))

    def section(self, same_root: Mask) -> AgainstModel:
        paths, path_error = estimate(self._mean("paths"))
        decisions, decision_error = estimate(self._mean("decisions"))
        return {
            "root_agreement": float(same_root.mean()),
            "path_agreement": paths,
            "decision_agreement": decisions,
            "per_class": [self._of_class(k) for k in range(len(self._labels))] or None,
            "standard_errors": {
                "root_agreement": mean_error(same_root.astype(np.float64)),
                "path_agreement": path_error,
                "decision_agreement": decision_error,
            },
        }

    def _of_class(self, k: int) -> ClassAgreement:
        paths, path_error = estimate(self._mean("paths", slice(k, k + 1)))
        decisions, decision_error = estimate(self._mean("decisions", slice(k, k + 1)))
        return {
            "label": self._labels[k],
            "rows": int(self._rows[k]),
            "decision_agreement": decisions,
            "path_agreement": paths,
            "standard_errors": {"decision_agreement": decision_error, "path_agreement": path_error},
        }
