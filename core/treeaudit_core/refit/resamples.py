"""Fit a template on bootstrap samples. Every sample has its own seed, so order does not matter."""

import copy
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array, Ints
from ..errors import InputError, LimitError, quote
from ..limits import Budget, Limits
from ..memo import Memo
from ..model.features import Column
from ..model.model import Model
from ..options import Progress
from ..parent_watch import exit_with_parent
from ..reading.estimators.assemble import read_model
from ..reading.state import Live
from ..reading.steps.opaque import quietly
from ..reading.tables import Table, Text
from ..reports.common import Label
from .templates import CannotRefit, EstimatorTemplate

_NODES_PER_PLANNED_TREE = 30  # what a tree that is yet to be grown counts for, at least


@dataclass(frozen=True)
class _Work:
    estimator: Any
    inputs: Any
    labels: Array | None
    limits: Limits

    def fit(self, seed: int) -> Model:
        rows = _sample(seed, len(self.inputs))
        inputs = self.inputs.take(rows, axis=0)
        inputs = inputs.reset_index(drop=True) if hasattr(inputs, "iloc") else inputs
        generator = np.random.get_state()  # noqa: NPY002 - what random_state=None draws from
        np.random.seed(seed ^ 0x5EED)  # noqa: NPY002
        try:
            with quietly():
                labels = None if self.labels is None else self.labels[rows]
                fitted = copy.deepcopy(self.estimator).fit(inputs, labels)
            return read_model("refit", Live(fitted), Budget(self.limits), Memo(), {})
        except (MemoryError, LimitError):
            raise
        except Exception as error:  # the libraries raise many types
            raise CannotRefit(f"a refit failed with {str(error).splitlines()[0][:300]!r}") from None
        finally:
            np.random.set_state(generator)  # noqa: NPY002


def _sample(seed: int, size: int) -> Ints:
    return np.random.RandomState(seed).randint(0, size, size)


def _seeds(seed: int, count: int, size: int, classes: Ints | None) -> list[int]:
    """The samples of stable-cart's bootstrap, so that the two can be checked against each other."""
    generator, seeds = np.random.default_rng(seed), []
    for _ in range(11 * count + 100):
        drawn = int(generator.integers(np.iinfo(np.int32).max))
        if classes is None or np.ptp(classes[_sample(drawn, size)]) > 0:
            seeds.append(drawn)
        if len(seeds) == count:
            return seeds
    raise CannotRefit("nearly every sample of the training rows has a single class")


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


def _inputs(model: Model, template: EstimatorTemplate, table: Table) -> Any:
    import pandas as pd

    labels: dict[Column, list[Label]] = {}
    for feature in {f.encoding(): f for f in model.features if f.encoding()}.values():
        labels[feature.column] = feature.labels()
    columns = {}
    for column in model.columns:
        values = table.columns.get(column.name, np.zeros(table.n_rows))  # one that it drops
        typed = _typed(values, labels.get(column, []))
        as_category = (
            template.takes_category_dtype
            and column.name in model.native_categories
            and model.has_names
        )
        columns[column.name] = pd.Series(typed, dtype="category" if as_category else typed.dtype)
    frame = pd.DataFrame(columns)
    return frame if model.has_names else frame.to_numpy()


def _labels(model: Model, table: Table) -> tuple[Array | None, Ints | None]:
    """The target as the model knows it, and for a classifier each row's class number."""
    if table.target is None:
        return None, None
    classes = list(model.classes[0]) if model.classes else []
    labels = _typed(table.columns[table.target], classes)
    number = {label: index for index, label in enumerate(classes)}
    codes = np.array([number.get(label, -1) for label in labels.tolist()]) if classes else None
    bad = np.isnan(labels) if codes is None else codes < 0
    if bad.any():
        row = int(bad.argmax())
        found = "nothing" if labels[row] != labels[row] else quote(labels.tolist()[row])
        valid = f"one of the model's classes, {quote(classes)}" if classes else "a number"
        raise InputError(
            "unusable_target",
            f"The target {quote(table.target)} has {found} in row {row} (counting from 0), and "
            f"{int(bad.sum()):,} rows are like that. Each label must be {valid}.",
        )
    return (labels if codes is None else np.array(classes)[codes]), codes


_inherited: _Work


def _start_child(work: _Work) -> None:
    global _inherited
    _inherited = work
    exit_with_parent()


def _fit_inherited(seed: int) -> Model:
    return _inherited.fit(seed)


def _fits(work: _Work, seeds: list[int], workers: int) -> Iterator[Model]:
    if workers == 1 or "fork" not in multiprocessing.get_all_start_methods():
        yield from map(work.fit, seeds)
        return
    forking = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(min(workers, len(seeds)), forking, _start_child, (work,))
    try:
        yield from pool.map(_fit_inherited, seeds)
    finally:
        pool.shutdown(cancel_futures=True)


def refit(
    model: Model,
    template: EstimatorTemplate,
    table: Table,
    budget: Budget,
    *,
    count: int,
    seed: int,
    workers: int,
    progress: Progress | None,
) -> list[Model]:
    from threadpoolctl import threadpool_limits

    labels, classes = _labels(model, table)
    work = _Work(template.estimator, _inputs(model, template, table), labels, budget.limits)
    seeds = _seeds(seed, count, table.n_rows, classes)
    refits: list[Model] = []
    try:
        planned = max(model.trees.n_nodes // 2, template.trees_per_fit * _NODES_PER_PLANNED_TREE)
        budget.check("max_nodes", count * planned, "Lower `n_refits`")
        # One thread each: sums then round alike, and OpenMP is safe after a fork.
        with threadpool_limits(1), closing(_fits(work, seeds, workers)) as fits:  # type: ignore[type-var]
            for fitted in fits:
                budget.spend("max_nodes", fitted.trees.n_nodes, "Lower `n_refits`")
                if not refits:
                    _require_same_categories(model, fitted)
                refits.append(fitted)
                if progress:
                    progress(len(refits), count)
    except LimitError as error:
        raise CannotRefit(f"the refits would be too large. {error.cause.rstrip('.')}") from None
    return refits


def _require_same_categories(model: Model, fitted: Model) -> None:
    """Arguments of fit, such as LightGBM's categorical_feature, are not hyperparameters."""
    if lost := model.native_categories - fitted.native_categories:
        raise CannotRefit(f"{quote(min(lost))} was made categorical by an argument of fit")
