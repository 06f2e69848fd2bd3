"""How far models agree on each row, summed a chunk of rows at a time.

Each tally also keeps what its means would be without each one model, for the jackknife.
"""

import numpy as np

from ..arrays import Floats, Ints, kernel


def jackknife(without_each: Floats) -> float | None:
    """The standard error of a figure, from its values with each model left out in turn."""
    if len(without_each) < 3:
        return None
    return float(np.sqrt((len(without_each) - 1) * without_each.var()))


def mean_error(per_model: Floats) -> float:
    return float(per_model.std(ddof=1) / np.sqrt(len(per_model)))


def pairwise_error(totals: Floats) -> float | None:
    """For a mean over all pairs, from each model's total over its own pairs."""
    others = len(totals) - 1
    return jackknife((totals.sum() - 2 * totals) / max(others * (others - 1), 1))


class ModeAccumulator:
    """For answers that are the same or not: labels, paths and roots."""

    def __init__(self, n_models: int, n_answers: int) -> None:
        self._counts = np.zeros(n_answers, np.int32)
        self._allies = np.zeros(n_models, np.int64)  # others with a model's answer, over all rows
        self._decisive = np.zeros(n_models, np.int64)  # rows on which it is in the only mode
        self._modes: list[Ints] = []

    def add(self, answers: Ints) -> None:
        """``answers`` has a row per model and a column per case."""
        self._modes.append(np.empty(answers.shape[1], np.int32))
        _tally(answers, self._counts, self._modes[-1], self._allies, self._decisive)

    def modal_shares(self) -> Floats:
        return np.asarray(np.concatenate(self._modes) / len(self._allies))

    def per_row(self) -> Floats:
        """The share of answers off the mode."""
        models = len(self._allies)
        return np.asarray((models - np.concatenate(self._modes)) / models)

    def pairwise_agreement(self) -> float:
        models, rows = len(self._allies), sum(map(len, self._modes))
        return float(self._allies.sum() / (rows * models * (models - 1)))

    def pairwise(self) -> float:
        return 1 - self.pairwise_agreement()

    def errors(self) -> tuple[float | None, float | None]:
        """Of the mean over rows, and of the pairwise mean."""
        models, rows = len(self._allies), sum(map(len, self._modes))
        return jackknife(self._decisive / rows / (models - 1)), pairwise_error(self._allies / rows)


@kernel()
def _tally(answers: Ints, counts: Ints, modes: Ints, allies: Ints, decisive: Ints) -> None:
    models = answers.shape[0]
    block = np.empty((16, models), np.uint32)  # transposed a cache line at a time
    alike = np.empty(models, np.int32)
    for first in range(0, answers.shape[1], 16):
        size = min(16, answers.shape[1] - first)
        for model in range(models):
            for i in range(size):
                block[i, model] = answers[model, first + i]
        for i in range(size):
            row = block[i]
            top = in_modes = 0
            if len(counts) == 2:  # a sum, where counting would wait on one cell again and again
                ones = np.int64(row.sum())
                for model in range(models):
                    alike[model] = ones if row[model] else models - ones
            else:
                for model in range(models):
                    counts[row[model]] += 1
                for model in range(models):
                    alike[model] = counts[row[model]]
                for model in range(models):
                    counts[row[model]] = 0
            for model in range(models):  # plain loops over `alike`, which the compiler vectorises
                top = max(top, alike[model])
                allies[model] += alike[model] - 1
            for model in range(models):
                in_modes += alike[model] == top
            if in_modes == top:
                for model in range(models):
                    decisive[model] += alike[model] == top
            modes[first + i] = top


class VarianceAccumulator:
    """For answers that are numbers: values, or probabilities with their variances summed."""

    def __init__(self, n_models: int, weight: int = 1) -> None:
        self._weight = weight  # how many numbers each one stands for
        self._squares = np.zeros(n_models)  # a model's squared distance from the mean, all rows
        self._variances: list[Floats] = []
        self._means: list[Floats] = []

    def add(self, answers: Floats) -> None:
        """``answers`` has the shape (models, rows, numbers)."""
        models, rows, width = answers.shape
        means, variances = np.zeros(rows * width), np.zeros(rows * width)
        _deviations(answers.reshape(models, -1), means, variances, self._squares)
        self._variances.append(
            variances.reshape(rows, width).sum(axis=1) * self._weight / (models - 1)
        )
        self._means.append(means[::width].copy())

    def per_row(self) -> Floats:
        return np.concatenate(self._variances)

    def pairwise(self) -> float:
        return float(2 * self.per_row().mean())

    def share_of_variance(self) -> float:
        """The part of all variation in the predictions that is between models, not between rows."""
        between = float(self.per_row().mean())
        return between and between / (between + float(np.concatenate(self._means).var()))

    def errors(self) -> tuple[float | None, float | None]:
        models, rows = len(self._squares), sum(map(len, self._variances))
        error = jackknife(
            self._squares * self._weight * models / (models - 1) / max(models - 2, 1) / rows
        )
        return error, error and 2 * error


@kernel()
def _deviations(answers: Floats, means: Floats, sums: Floats, per_model: Floats) -> None:
    models, size = answers.shape
    for model in range(1, models):  # from the first model, so that equal answers give exactly 0
        for i in range(size):
            means[i] += answers[model, i] - answers[0, i]
    for i in range(size):
        means[i] = answers[0, i] + means[i] / models
    for model in range(models):
        total = 0.0
        for i in range(size):
            square = (answers[model, i] - means[i]) ** 2
            sums[i] += square
            total += square
        per_model[model] += total
