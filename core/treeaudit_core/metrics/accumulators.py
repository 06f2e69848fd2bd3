"""How far models agree on each row, summed a chunk of rows at a time.

A row is measured on the models that take it, which must be two or more. For standard errors each
accumulator also sums how its means would move if each model in turn were left out (the jackknife).
A move that is the same for every model has no effect on the error, so it may be omitted.
"""

import numpy as np

from ..arrays import Floats, Ints, Mask, kernel

Z_95 = 1.959963984540054  # 95% of a normal distribution lies within so many standard errors


def jackknife(without_each: Floats) -> float | None:
    """The standard error of a figure, from its values with each model left out in turn."""
    if len(without_each) < 3:
        return None
    return float(np.sqrt((len(without_each) - 1) * without_each.var()))


def mean_error(per_model: Floats) -> float | None:
    return float(per_model.std(ddof=1) / np.sqrt(len(per_model))) if len(per_model) > 1 else None


def pairwise_error(totals: Floats) -> float | None:
    """For a mean over all pairs, from each model's total over its own pairs."""
    others = len(totals) - 1
    return jackknife((totals.sum() - 2 * totals) / max(others * (others - 1), 1))


class ModeAccumulator:
    """For answers that are the same or not: labels, paths and roots."""

    def __init__(self, n_models: int, n_answers: int) -> None:
        self._counts = np.zeros(n_answers, np.int32)
        self._modal_moves, self._pairwise_moves = np.zeros(n_models), np.zeros(n_models)
        self._agreement = 0.0  # the share of pairs that agree, summed over rows
        self._off_mode: list[Floats] = []

    def add(self, answers: Ints, valid: Mask | None = None) -> None:
        """Both have a row per model and a column per case."""
        if valid is not None and not valid.all():
            return self._add_masked(answers, valid)
        models = len(answers)
        modes = np.empty(answers.shape[1], np.int32)
        allies = np.zeros(models, np.int64)  # other models with a model's answer, over all rows
        decisive = np.zeros(models, np.int64)  # rows on which it is in the only mode
        _tally(answers, self._counts, modes, allies, decisive)
        self._off_mode.append((models - modes) / models)
        self._agreement += allies.sum() / (models * (models - 1))
        self._modal_moves -= decisive / (models - 1)
        self._pairwise_moves -= 2 * allies / max((models - 1) * (models - 2), 1)
        return None

    def _add_masked(self, answers: Ints, valid: Mask) -> None:
        alike = np.zeros(answers.shape, np.int32)  # models with this one's answer, itself included
        _count_alike(answers, valid, self._counts, alike)
        models, top = valid.sum(axis=0), alike.max(axis=0)
        decisive = (alike == top) & ((alike == top).sum(axis=0) == top)
        allies = alike - valid
        pairs = allies.sum(axis=0)
        agreement = pairs / (models * (models - 1))
        self._off_mode.append((models - top) / models)
        self._agreement += agreement.sum()
        self._modal_moves += ((top - decisive) / (models - 1) - top / models).sum(1, where=valid)
        without = (pairs - 2 * allies) / np.maximum((models - 1) * (models - 2), 1)
        self._pairwise_moves += (without - agreement).sum(axis=1, where=valid & (models > 2))

    def per_row(self) -> Floats:
        """The share of answers off the mode."""
        return np.concatenate(self._off_mode)

    def modal_shares(self) -> Floats:
        return 1 - self.per_row()

    def pairwise_agreement(self) -> float:
        return float(self._agreement / sum(map(len, self._off_mode)))

    def pairwise(self) -> float:
        return 1 - self.pairwise_agreement()

    def errors(self) -> tuple[float | None, float | None]:
        """Of the mean over rows, and of the pairwise mean."""
        rows = sum(map(len, self._off_mode))
        return jackknife(self._modal_moves / rows), jackknife(self._pairwise_moves / rows)


@kernel()
def _count_alike(answers: Ints, valid: Mask, counts: Ints, alike: Ints) -> None:
    for row in range(answers.shape[1]):
        for model in range(len(answers)):
            counts[answers[model, row]] += valid[model, row]
        for model in range(len(answers)):
            alike[model, row] = counts[answers[model, row]] * valid[model, row]
        for model in range(len(answers)):
            counts[answers[model, row]] = 0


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
        self._moves = np.zeros(n_models)
        self._variances: list[Floats] = []
        self._means: list[Floats] = []

    def add(self, answers: Floats, valid: Mask | None = None) -> None:
        """``answers`` has the shape (models, rows, numbers), and ``valid`` (models, rows)."""
        if valid is not None and not valid.all():
            return self._add_masked(answers, valid)
        models, rows, width = answers.shape
        means, sums, squares = np.zeros(rows * width), np.zeros(rows * width), np.zeros(models)
        _deviations(answers.reshape(models, -1), means, sums, squares)
        self._variances.append(sums.reshape(rows, width).sum(axis=1) * self._weight / (models - 1))
        self._means.append(means[::width].copy())
        self._moves -= squares * self._weight * models / (models - 1) / max(models - 2, 1)
        return None

    def _add_masked(self, answers: Floats, valid: Mask) -> None:
        models = valid.sum(axis=0)
        # Measured from one model's answer, so that equal answers give exactly 0.
        origins = answers[valid.argmax(axis=0), np.arange(len(models))]
        shifted = (answers - origins) * valid[:, :, None]
        means = shifted.sum(axis=0) / models[:, None]
        squares = ((shifted - means) ** 2).sum(axis=2) * valid * self._weight
        sums = squares.sum(axis=0)
        self._variances.append(sums / (models - 1))
        self._means.append((origins + means)[:, 0])
        without = (sums - squares * models / (models - 1)) / np.maximum(models - 2, 1)
        self._moves += (without - self._variances[-1]).sum(axis=1, where=valid & (models > 2))

    def per_row(self) -> Floats:
        return np.concatenate(self._variances)

    def pairwise(self) -> float:
        return float(2 * self.per_row().mean())

    def share_of_variance(self) -> float:
        """The part of all variation in the predictions that is between models, not between rows."""
        between = float(self.per_row().mean())
        return between and between / (between + float(np.concatenate(self._means).var()))

    def errors(self) -> tuple[float | None, float | None]:
        error = jackknife(self._moves / sum(map(len, self._variances)))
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
