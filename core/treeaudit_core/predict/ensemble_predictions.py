"""What several models say of the same rows, with paths and labels numbered alike."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats, Ints, kernel
from ..model.feature_index import FeatureIndex
from ..model.model import Model
from ..reading.tables import Table
from ..reports.common import Label, Note, note
from .path_numbers import number_paths
from .routing import Router, predict


class PredictionBatch(NamedTuple):
    """Arrays with a row per model and a column per case. Each is None where it is undefined."""

    rows: Ints  # the cases, as numbered in the table
    paths: Ints | None
    labels: Ints | None
    values: Floats | None
    probabilities: Floats | None  # (models, cases, labels), but of two labels only the second


def _why_incomparable(models: Sequence[Model]) -> str | None:
    if any(model.predictor is None for model in models):
        return "some model's predictions cannot be reproduced"
    if len({model.task for model in models}) > 1:
        return "the models do different tasks"
    if any(model.n_outputs > 1 for model in models):
        return "the models have several outputs"
    labels = [set(model.classes[0]) for model in models if model.classes]
    widest = max(labels, key=len, default=set())
    if not all(own & widest for own in labels):
        return "the models have no class label in common"
    return None


@kernel()
def _look_up(table: Array, leaves: Ints, into: Array) -> None:
    """np.take for flat rows of any width, without its conversion and check of the indices."""
    width = np.uint64(len(into) // len(leaves))
    for k in range(width):
        for row in range(len(leaves)):
            into[np.uint64(row) * width + k] = table[np.uint64(leaves[row]) * width + k]


def _own_or_last_leaf(model: Model) -> Ints:
    nodes = np.arange(model.trees.n_nodes, dtype=np.int32)
    return np.where(model.trees.feature < 0, nodes, nodes[-1])[None]


class EnsemblePredictions:
    """Routes a table through models. Rows that any of them refuses are left out, and counted."""

    def __init__(self, feature_index: FeatureIndex, table: Table) -> None:
        self._models = models = feature_index.models
        self._table = table
        self._router = Router(models, table)
        self._paths, self.n_paths = list[Ints](), 0
        if all(len(model.trees) == 1 for model in models):
            self._paths, self.n_paths = number_paths(feature_index)
        self._obstacle = _why_incomparable(models)
        own = [model.classes[0] for model in models if model.classes and not self._obstacle]
        self.labels: list[Label] = list(dict.fromkeys(label for one in own for label in one))
        number = {label: index for index, label in enumerate(self.labels)}
        self._positions = [np.array([number[label] for label in one], np.int32) for one in own]
        self._has_probabilities = bool(own) and models[0].task == "classification"
        # The first of two probabilities mirrors the second, so it is left out and counted in.
        self.mirrors = 2 if len(self.labels) == 2 else 1
        self._width = len(self.labels) // self.mirrors
        self.n_rows = 0
        # A tree with fewer nodes than there are rows predicts once for each leaf.
        self._by_leaf = {
            index: self._predict(index, _own_or_last_leaf(model))
            for index, model in enumerate(models)
            if len(model.trees) == 1 and model.trees.n_nodes < table.n_rows and not self._obstacle
        }

    def __iter__(self) -> Iterator[PredictionBatch]:
        cells = len(self._models) * (1 + len(self.labels))
        for rows in self._router.chunks(range(self._table.n_rows), cells):
            answers = self._ask(rows)
            self.n_rows += len(answers.rows)
            if len(answers.rows):
                yield answers
        if not self.n_rows:
            raise self._router.nothing_accepted()

    def _predict(self, index: int, leaves: Ints) -> tuple[Array, Floats | None]:
        prediction = predict(self._models[index], leaves)
        if not self.labels:
            return prediction.values[:, 0], None
        positions, shares = self._positions[index], None
        if prediction.probabilities is not None:
            shares = np.zeros((leaves.shape[1], len(self.labels)))
            shares[:, positions] = prediction.probabilities[:, 0]
            shares = np.ascontiguousarray(shares[:, -self._width :])
        return positions[prediction.values[:, 0]], shares

    def _ask(self, rows: slice) -> PredictionBatch:
        shape = (len(self._models), rows.stop - rows.start)
        paths = np.empty(shape, np.int32) if self._paths else None
        outcomes: Array = np.empty(shape, np.int32 if self.labels else np.float64)
        probabilities = np.empty((*shape, self._width)) if self._has_probabilities else None
        refused = np.zeros(shape[1], np.bool_)
        for index, routed in enumerate(self._router.route(rows)):
            refused |= routed.refused
            if paths is not None:
                _look_up(self._paths[index], routed.leaves[0], paths[index])
            if self._obstacle:
                continue
            if index in self._by_leaf:
                for table, into in zip(
                    self._by_leaf[index], (outcomes, probabilities), strict=True
                ):
                    if table is not None and into is not None:
                        _look_up(table.ravel(), routed.leaves[0], into[index].ravel())
            else:
                outcomes[index], shares = self._predict(index, routed.leaves)
                if probabilities is not None:
                    probabilities[index] = shares

        def kept(array: Array | None) -> Array | None:
            return array if array is None or not refused.any() else array.compress(~refused, axis=1)

        labels = outcomes if self.labels else None
        values = None if self._obstacle or self.labels else outcomes
        accepted = rows.start + np.flatnonzero(~refused)
        return PredictionBatch(
            accepted, kept(paths), kept(labels), kept(values), kept(probabilities)
        )

    def notes(self) -> list[Note]:
        notes = [*self._table.notes, *self._router.notes("They are left out of every measure.")]
        if not self._paths:
            message = "Path measures are null, because an ensemble gives a row many paths."
            notes.append(note("paths_undefined", message))
        if self._obstacle:
            message = f"Prediction measures are null, because {self._obstacle}."
            notes.append(note("prediction_undefined", message))
        elif not self._has_probabilities:
            message = "`probability` is null, because the models give no class probabilities."
            notes.append(note("probability_undefined", message))
        return notes
