"""How far other models' reasons agree with a reference model's, on the same rows."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats, Ints, Mask, kernel
from ..explain.reasons import NONE, Ranking
from ..reports.reasons import ColumnImportance, ReasonAgreement
from .accumulators import mean_error

TOP = 3  # the reasons that `reason_overlap` compares
_TAIL = 0.05  # of the models, on each side of a range of ranks


class Strata(NamedTuple):
    """Rows drawn from each class apart, so that a rare decision is measured too."""

    rows: Ints  # positions in the table
    classes: Ints  # the reference model's decision for each; 0 for a regressor
    sizes: Ints  # per class: its rows in the table

    def drawn(self) -> Ints:
        return np.bincount(self.classes, minlength=len(self.sizes))

    def weights(self) -> Floats:
        """For each class, the rows of the table that one drawn row stands for."""
        return np.asarray(self.sizes / np.maximum(self.drawn(), 1))


def draw_strata(decisions: Ints, n_classes: int, size: int, seed: int) -> Strata:
    """About ``size`` of the rows whose decision is not -1. Small classes get extra."""
    sizes = np.bincount(decisions + 1, minlength=n_classes + 1)[1:]
    rows = np.flatnonzero(decisions >= 0)
    if len(rows) > size:
        least = -(-size // (2 * int(np.count_nonzero(sizes))))
        wanted = np.minimum(np.maximum(-(-sizes * size // len(rows)), max(least, 2)), sizes)
        generator = np.random.default_rng(seed)
        drawn = [
            generator.choice(np.flatnonzero(decisions == label), wanted[label], replace=False)
            for label in np.flatnonzero(sizes)
        ]
        rows = np.sort(np.concatenate(drawn))
    return Strata(rows, decisions[rows], sizes)


class ReasonTallies:
    """Sums by model and sums by row, but nothing by model and row. Model 0 is the reference."""

    def __init__(self, strata: Strata, names: list[str], n_models: int) -> None:
        size = len(strata.rows)
        self.names, self._strata = names, strata
        self._weights = strata.weights()[strata.classes]
        self._own = np.full((TOP, size), NONE, np.int32)
        # The last axis holds comparisons made, same top reasons, and overlaps.
        self._by_model = np.zeros((n_models, len(strata.sizes), 3))
        self._by_row = np.zeros((size, 3))
        self._tops = np.zeros((len(names), size), np.int32)  # how often each is a row's top reason
        self._importance = np.zeros((n_models, len(names)))
        self.summed_contributions = np.zeros((len(names), size), np.float32)

    def add(self, models: slice, rows: slice, columns: Ints, ranking: Ranking, valid: Mask) -> None:
        """Add the reference model first, and alone. ``columns`` places theirs among ``names``."""
        count, size = models.stop - models.start, len(valid)
        values = ranking.contributions.values.reshape(count, len(columns), size)
        reasons = np.append(columns, NONE).astype(np.int32)[ranking.columns]
        weights, sums = self._weights[rows] * valid, self.summed_contributions
        _accumulate(values, columns, weights, rows.start, self._importance[models], sums)
        if models.start == 0:
            self._own[:, rows] = reasons
            return
        others, classes = reasons.reshape(count, TOP, size), self._strata.classes
        by_model = self._by_model[models]
        _compare(self._own, others, valid, rows.start, classes, by_model, self._by_row, self._tops)

    def agreement(self, label: int | None = None) -> ReasonAgreement:
        """Among the rows of one class, or among all."""
        strata = self._strata
        weights = strata.weights()
        if label is not None:
            weights = weights * (np.arange(len(weights)) == label)
        among = weights[strata.classes] > 0
        sums = weights @ self._by_model
        sums = sums[sums[:, 0] > 0]
        top, top_error = self._estimate(sums, weights, 1)
        overlap, overlap_error = self._estimate(sums, weights, 2)
        return {
            "top_reason_agreement": top,
            "reason_overlap": overlap,
            "standard_errors": {"top_reason_agreement": top_error, "reason_overlap": overlap_error},
            "rows": int((among & (self._by_row[:, 0] > 0)).sum()),
            "rows_without_reason": int((among & (self._own[0] == NONE)).sum()),
        }

    def _estimate(
        self, sums: Floats, weights: Floats, figure: int
    ) -> tuple[float | None, float | None]:
        if not len(sums):
            return None, None
        per_model = sums[:, figure] / sums[:, 0]
        mean = float(per_model.mean())
        if (error := mean_error(per_model)) is None:
            return mean, None
        # The sampling variance of a ratio, from each row's residual, summed over the strata.
        residuals = (self._by_row[:, figure] - mean * self._by_row[:, 0]) / sums[:, 0].sum()
        variance = error**2
        for label in np.flatnonzero(weights > 1):
            own, weight = residuals[self._strata.classes == label], weights[label]
            variance += weight * (weight - 1) * len(own) * own.var(ddof=1)
        return mean, float(np.sqrt(variance))

    def shares(self) -> Floats:
        """(models, columns): each column's share of the model's mean absolute contribution."""
        totals = self._importance.sum(axis=1, keepdims=True)
        return np.asarray(self._importance / np.where(totals > 0, totals, 1))

    def importance(self) -> list[ColumnImportance]:
        """Columns that tie, as unused ones do, could take any of the places that they span."""
        shares = self.shares()
        keys = -shares.round(12)
        best, worst = np.empty((2, *shares.shape), np.int64)
        for model, (own, ordered) in enumerate(zip(keys, np.sort(keys), strict=True)):
            best[model] = ordered.searchsorted(own) + 1
            worst[model] = ordered.searchsorted(own, "right")
        left_out = int(_TAIL * (len(shares) - 1))
        lower, upper = np.sort(best[1:], 0)[left_out], np.sort(worst[1:], 0)[-1 - left_out]
        return [
            {
                "name": self.names[column],
                "share": float(shares[0, column]),
                "rank": int(best[0, column]),
                "rank_lower": int(lower[column]),
                "rank_upper": int(upper[column]),
            }
            for column in np.lexsort([keys.sum(axis=0), keys[0]])
        ]

    def swapped(self, one: int, other: int) -> float:
        """The share of comparisons in which the top reason moves between these two columns."""
        top = self._own[0]
        swaps = self._tops[other] * (top == one) + self._tops[one] * (top == other)
        return float(swaps @ self._weights / (self._by_row[:, 0] @ self._weights or 1))


@kernel()
def _accumulate(
    values: Floats, columns: Ints, weights: Floats, first: int, importance: Floats, sums: Array
) -> None:
    for model in range(len(values)):
        for index, column in enumerate(columns):
            own, into, total = values[model, index], sums[column, first:], 0.0
            for row in range(len(weights)):
                into[row] += own[row] * (weights[row] > 0)
                total += abs(own[row]) * weights[row]
            importance[model, column] += total


@kernel()
def _compare(
    own: Ints,
    others: Ints,
    valid: Mask,
    first: int,
    classes: Ints,
    by_model: Floats,
    by_row: Floats,
    tops: Ints,
) -> None:
    for model, other in enumerate(others):
        for case in range(len(valid)):
            row = first + case
            if not valid[case] or own[0, row] == NONE:
                continue
            given = shared = 0
            for place in range(TOP):
                if own[place, row] != NONE:
                    given += 1
                    for other_place in range(TOP):
                        shared += own[place, row] == other[other_place, case]
            figures = (1.0, 1.0 * (own[0, row] == other[0, case]), shared / given)
            for figure in range(3):
                by_model[model, classes[row], figure] += figures[figure]
                by_row[row, figure] += figures[figure]
            if other[0, case] != NONE:
                tops[other[0, case], row] += 1
